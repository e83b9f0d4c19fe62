/* What jansson lacks. Each builder returns NULL when out of memory, and passes a NULL on. */
#ifndef LG_IO_COMMON_JSON_H
#define LG_IO_COMMON_JSON_H

#include "io/common/names.h"

#include <jansson.h>

/* These two take over both arguments. */
json_t *lg_json_append(json_t *array, json_t *item);
json_t *lg_json_merge(json_t *object, json_t *more);

json_t *lg_json_strings(const lg_strings *strings);

/* Appends the items of an array, if it is one. It records no failure for one that is not text. */
bool lg_json_read_strings(const json_t *array, lg_strings *strings, lassogrid_error *error);

/* Or "" if the value is not text. */
const char *lg_json_text(const json_t *value);

/* Leaves *copy NULL if the value is not text. */
bool lg_json_copy_text(const json_t *value, char **copy, lassogrid_error *error);

/* The place of a text among names that end in NULL; 0 if there is no value, or else −1. */
int lg_json_choice(const json_t *value, const char *const *names);

/* A file's name need not be UTF-8, and JSON cannot hold one that is not. */
static inline const char *lg_printable(const char *text) {
    return text && lg_is_utf8(text) ? text : NULL;
}

#endif
