/* A file's columns, and what becomes of each. */
#ifndef LG_IO_TABLE_SCHEMA_H
#define LG_IO_TABLE_SCHEMA_H

#include "io/common/lookup.h"

typedef enum {
    LG_COLUMN_FEATURE = 0,
    LG_COLUMN_TARGET,
    LG_COLUMN_WEIGHT,
    LG_COLUMN_LABEL, /* groups or folds */
    LG_COLUMN_OFFSET,
    LG_COLUMN_EVENT,
    LG_COLUMN_START,
    LG_COLUMN_STRATUM,
    LG_COLUMN_ID,
    LG_COLUMN_IGNORED,
    LG_COLUMN_BLANK /* unnamed and empty, as after a trailing separator; it must stay empty */
} lg_variable_role;

enum { LG_USED_ROLES = LG_COLUMN_IGNORED };

/* For messages, such as "the weights". */
const char *lg_role_title(lg_variable_role role);

typedef struct {
    lg_variable_role role;
    bool as_text;            /* its numbers are words too */
    bool as_classes;         /* it may hold words in place of numbers */
    bool has_words;          /* found by reading */
    bool is_faulty;          /* likewise; its values are then of no use */
    bool is_idle;            /* a model gives it no weight, so it may lack values */
    int64_t slot;            /* its place among the columns of its role */
    const lg_strings *known; /* the only levels that it may have, or NULL */
    const char *reference;   /* the level to leave without an indicator; "" is the first; or NULL */
    lg_strings levels;       /* of a text column, once it is read */
} lg_variable;

typedef struct {
    const char *path; /* for messages */
    lg_strings names; /* empty for row names and blank columns */
    lg_variable *items;
    bool named;     /* by a header or by the user, not just numbered */
    bool in_memory; /* it has no lines, and counts its rows from 0 */
    bool row_names; /* the first column holds them, and starts as ignored */
    int64_t width[LG_USED_ROLES];
    lg_name_index index; /* made when it is first needed */
} lg_schema;

void lg_schema_free(lg_schema *columns);

/* Sets `row_names`, with a note, if the first column has no name or the one that pandas gives it.
 */
bool lg_schema_find_row_names(lg_schema *columns, lg_strings *notes, lassogrid_error *error);

/* Replaces the names, before any is looked up. */
bool lg_schema_rename(lg_schema *columns, const lg_strings *names, lassogrid_error *error);

/* Sets *j to the first column called `wanted`: exactly, or else in another letter case; or to −1.
 */
bool lg_schema_find_name(lg_schema *columns, const char *wanted, int64_t *j,
                         lassogrid_error *error);

/* The same, or else in a file by a number from 1. That there is none is an error, with a
 * suggestion. */
bool lg_schema_find(lg_schema *columns, const char *wanted, int64_t *j, lassogrid_error *error);

/* Gives column j a role and, if that is a used one, its next slot. */
void lg_schema_set_role(lg_schema *columns, int64_t j, lg_variable_role role);

/* Gives `role` to the column that lg_schema_find finds. Only columns to ignore may share a name.
 */
bool lg_schema_assign(lg_schema *columns, const char *wanted, lg_variable_role role,
                      lassogrid_error *error);

/* Gives `role` to all the columns that have none yet, in their order. */
void lg_schema_assign_rest(lg_schema *columns, lg_variable_role role);

/* The columns of a role by slot, to be freed with free(); NULL after a failure. */
int64_t *lg_schema_with_role(const lg_schema *columns, lg_variable_role role,
                             lassogrid_error *error);

/* Some of the names, for a message. */
typedef struct {
    char text[240];
} lg_listing;
lg_listing lg_list_names(const lg_strings *names);

#endif
