#include "io/table/schema.h"

#include <stdlib.h>
#include <string.h>

enum { NAMES_LISTED = 12 };

void lg_schema_free(lg_schema *columns) {
    for (int64_t j = 0; columns->items && j < columns->names.count; j++) {
        lg_strings_free(&columns->items[j].levels);
    }
    lg_name_index_free(&columns->index);
    lg_strings_free(&columns->names);
    free(columns->items);
    *columns = (lg_schema){0};
}

lg_listing lg_list_names(const lg_strings *names) {
    lg_listing listing = {""};
    size_t used = 0;
    for (int64_t j = 0; j < names->count; j++) {
        const char *name = names->items[j];
        const bool last = j == names->count - 1;
        const char *before = !used ? "" : j >= NAMES_LISTED ? ", ..., " : ", ";
        if (*name && (j < NAMES_LISTED - 1 || last)) {
            const bool fits = used + strlen(name) + 2 * sizeof ", ..., " < sizeof listing.text;
            used += (size_t)snprintf(listing.text + used, sizeof listing.text - used, "%s%s",
                                     before, fits ? name : "...");
            j = fits ? j : names->count;
        }
    }
    return listing;
}

bool lg_schema_find_row_names(lg_schema *columns, lg_strings *notes, lassogrid_error *error) {
    const char *name = columns->names.count ? columns->names.items[0] : NULL;
    if (!name || (*name && strcmp(name, "Unnamed: 0") != 0) ||
        columns->items[0].role == LG_COLUMN_BLANK) {
        return true;
    }
    columns->row_names = true;
    columns->items[0].role = LG_COLUMN_IGNORED;
    return lg_strings_add(notes, error,
                          "%s: the first column has no name, so it is left out as row names",
                          columns->path);
}

bool lg_schema_rename(lg_schema *columns, const lg_strings *names, lassogrid_error *error) {
    const int64_t count = columns->names.count;
    int64_t listed = 0;
    for (int64_t j = 0; j < count; j++) {
        listed += columns->items[j].role == LG_COLUMN_FEATURE;
    }
    if (names->count != count && names->count != listed) {
        return lg_refuse(error, "--names has %lld names, but %s has %lld columns",
                         (long long)names->count, columns->path, (long long)listed);
    }
    for (int64_t j = 0, k = 0; j < count; j++) {
        if (names->count == count || columns->items[j].role == LG_COLUMN_FEATURE) {
            free(columns->names.items[j]);
            if (!(columns->names.items[j] = strdup(names->items[k++]))) {
                return lg_out_of_memory(error);
            }
        }
    }
    columns->named = true;
    return true;
}

bool lg_schema_find_name(lg_schema *columns, const char *wanted, int64_t *j,
                         lassogrid_error *error) {
    const bool ok = columns->index.first || lg_index_names(&columns->index, &columns->names, error);
    *j = ok ? lg_find_name(&columns->index, wanted) : -1;
    return ok;
}

bool lg_schema_find(lg_schema *columns, const char *wanted, int64_t *j, lassogrid_error *error) {
    if (!lg_schema_find_name(columns, wanted, j, error) || *j >= 0) {
        return *j >= 0;
    }
    char *stop = NULL;
    const long long number = strtoll(wanted, &stop, 10);
    if (!columns->in_memory && *stop == '\0' && number >= 1 && number <= columns->names.count) {
        *j = number - 1;
        return true;
    }
    const char *closest = lg_closest_name(&columns->names, wanted);
    return closest ? lg_refuse(error, "%s has no column '%s'; did you mean '%s'?", columns->path,
                               wanted, closest)
                   : lg_refuse(error, "%s has no column '%s'; its columns are %s", columns->path,
                               wanted, lg_list_names(&columns->names).text);
}

void lg_schema_set_role(lg_schema *columns, int64_t j, lg_variable_role role) {
    lg_variable *column = &columns->items[j];
    column->role = role;
    column->as_text |= role == LG_COLUMN_LABEL || role == LG_COLUMN_STRATUM || role == LG_COLUMN_ID;
    column->slot = role < LG_COLUMN_IGNORED ? columns->width[role]++ : 0;
}

const char *lg_role_title(lg_variable_role role) {
    static const char *const TITLES[] = {
        "a feature",  "the target", "the weights", "the groups or folds", "the offsets",
        "the events", "the starts", "the strata",  "the identifiers",     "ignored"};
    return TITLES[role];
}

static bool change_role(lg_schema *columns, int64_t j, lg_variable_role role,
                        lassogrid_error *error) {
    const lg_variable_role old = columns->items[j].role;
    if (old == LG_COLUMN_FEATURE || old >= LG_COLUMN_IGNORED) {
        lg_schema_set_role(columns, j, role);
        return true;
    }
    return old == role || (old >= LG_COLUMN_LABEL && role == LG_COLUMN_IGNORED) ||
           lg_refuse(error, "column '%s' is %s, and cannot be %s%s", columns->names.items[j],
                     lg_role_title(old), lg_role_title(role),
                     role == LG_COLUMN_IGNORED ? "" : " too");
}

bool lg_schema_assign(lg_schema *columns, const char *wanted, lg_variable_role role,
                      lassogrid_error *error) {
    int64_t j = -1;
    bool ok = lg_schema_find(columns, wanted, &j, error) && change_role(columns, j, role, error);
    while (ok && (j = lg_find_name_again(&columns->index, wanted, j)) >= 0) {
        ok = role == LG_COLUMN_IGNORED
                 ? change_role(columns, j, role, error)
                 : lg_refuse(error,
                             "%s has several columns named '%s'; give the number of one, such as "
                             "%lld",
                             columns->path, wanted, (long long)j + 1);
    }
    return ok;
}

void lg_schema_assign_rest(lg_schema *columns, lg_variable_role role) {
    for (int64_t j = 0; j < columns->names.count; j++) {
        if (columns->items[j].role == LG_COLUMN_FEATURE) {
            lg_schema_set_role(columns, j, role);
        }
    }
}

int64_t *lg_schema_with_role(const lg_schema *columns, lg_variable_role role,
                             lassogrid_error *error) {
    int64_t *list = lg_allocate_zeroed(1, columns->width[role], sizeof *list, error);
    for (int64_t j = 0; list && j < columns->names.count; j++) {
        if (columns->items[j].role == role) {
            list[columns->items[j].slot] = j;
        }
    }
    return list;
}
