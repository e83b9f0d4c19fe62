/* A growing list of strings, for names and notes. */
#ifndef LG_IO_COMMON_NAMES_H
#define LG_IO_COMMON_NAMES_H

#include "io/common/memory.h"

/* Owns its items. All zeros is the empty list. */
typedef struct {
    char **items;
    int64_t count, capacity;
} lg_strings;

/* Appends `item`, which the list then owns. NULL stands for an allocation that failed. */
bool lg_strings_take(lg_strings *list, char *item, lassogrid_error *error);

__attribute__((format(printf, 3, 4))) bool lg_strings_add(lg_strings *list, lassogrid_error *error,
                                                          const char *format, ...);

/* Appends copies. */
bool lg_strings_extend(lg_strings *list, const lg_strings *more, lassogrid_error *error);

/* Fills the list up to `count` with the names of columns that have none: x1, x2 and so on. */
bool lg_add_default_names(lg_strings *list, int64_t count, lassogrid_error *error);

/* Fills an empty list with the names of an array's targets: STEM, or STEM1, STEM2 and so on. */
bool lg_name_targets(lg_strings *list, const char *stem, int64_t count, lassogrid_error *error);

void lg_strings_free(lg_strings *list);

bool lg_is_utf8(const char *text);

static inline const char *lg_plural(int64_t count) { return count == 1 ? "" : "s"; }

#endif
