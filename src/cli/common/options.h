/* Command-line options, parsed and explained from tables. */
#ifndef LG_CLI_COMMON_OPTIONS_H
#define LG_CLI_COMMON_OPTIONS_H

#include "io/common/names.h"

/* Each kind, and the type of the field that it sets. */
typedef enum {
    LG_OPTION_ON,      /* bool, set to true */
    LG_OPTION_OFF,     /* bool, set to false */
    LG_OPTION_TEXT,    /* const char * */
    LG_OPTION_CHOICE,  /* int or enum: the index in `choices` */
    LG_OPTION_COUNT,   /* int64_t in [low, high] */
    LG_OPTION_REAL,    /* double in [low, high], or strictly between them if `open` */
    LG_OPTION_NUMBERS, /* lg_numbers, each as for LG_OPTION_REAL */
    LG_OPTION_NAMES    /* lg_strings; repeating the option adds to them */
} lg_option_kind;

typedef struct {
    double *values; /* from malloc */
    int64_t count;
} lg_numbers;

typedef struct {
    const char *name;  /* without the dashes; NULL ends a table */
    const char *value; /* what help calls the value; NULL for a flag */
    lg_option_kind kind;
    uint32_t offset; /* of the field, in the group's struct */
    const char *help;
    double low, high;
    bool open;
    bool once; /* a text that users may expect to add to the first, and not to replace it */
    const char *const *choices; /* ends in NULL */
} lg_option;

/* A table of options, and where its struct lies in the command's settings. */
typedef struct {
    const char *title; /* empty to go on under the last; NULL ends a list of groups */
    const lg_option *options;
    size_t offset;
} lg_option_group;

/* Applies the arguments to `settings`. Up to `most` that are not options become the operands, of
 * which the rest are NULL. */
bool lg_parse_arguments(const lg_option_group *groups, char **arguments, void *settings,
                        const char **operands, int most, lassogrid_error *error);

/* Frees the lists in `settings`, even after a failure. */
void lg_free_options(const lg_option_group *groups, void *settings);

void lg_print_options(const lg_option_group *groups);

/* Appends the items of "A,B,C", or of "@FILE", which holds such a line or one item a line. */
bool lg_parse_list(const char *text, lg_strings *items, lassogrid_error *error);

/* A file with a zero byte is not refused, but gives no items. */
bool lg_parse_list_unless_binary(const char *text, lg_strings *items, lassogrid_error *error);

/* Whether all of `text` is one finite number. */
bool lg_parse_real(const char *text, double *value);

#endif
