#include "io/frame/row_names.h"

#include "io/common/numbers.h"
#include "io/frame/plink.h"
#include "io/frame/samples.h"
#include "io/frame/shared_values.h"
#include "io/table/preview.h"
#include "io/table/spelling.h"

#include <math.h>
#include <stdlib.h>

#define BY_PLACE "to match them by place, save one without names"

/* ---- Finding the columns ---- */

/* A column that both have is a key if it may hold names, unless it is one of several targets that
 * the data has too. The second file's first column may also answer to the data's row names. */
static lg_key find_named_key(const lg_frame *data, const lg_frame *other,
                             const lg_name_index *own_names) {
    const lg_schema *theirs = &other->columns;
    int64_t count = 0, shared = 0;
    for (int64_t k = 0; k < theirs->names.count; k++) {
        const bool has_values = theirs->items[k].role == LG_COLUMN_FEATURE;
        count += has_values;
        shared += has_values && lg_find_name(own_names, theirs->names.items[k]) >= 0;
    }
    lg_cursor cursor = lg_data_row(&other->table.body, 0);
    for (int64_t k = 0, more = count > 1; more && k < theirs->names.count; k++) {
        lg_cell cell;
        double value = 0;
        more = lg_read_cell(&cursor, &cell);
        const lg_cell_kind kind = lg_cell_guess(cell, &value);
        const char *name = theirs->names.items[k];
        const int64_t j = lg_find_name(own_names, name);
        const bool names = kind == LG_CELL_TEXT || lg_names_an_identifier(name);
        const bool may_name = kind == LG_CELL_NUMBER && value == floor(value) && shared < count;
        if (theirs->items[k].role == LG_COLUMN_FEATURE &&
            (j >= 0 ? names || may_name : names && k == 0 && data->columns.row_names)) {
            return (lg_key){lg_imax(j, 0), .other = k};
        }
    }
    return (lg_key){-1, .other = -1};
}

/* Where either is PLINK's: the column of the samples' names in a table, or −1. */
static bool find_samples(const lg_frame *data, lg_frame *table, int64_t *j,
                         lassogrid_error *error) {
    *j = table->plink.is_plink ? table->plink.has_families : -1;
    if (*j < 0 && !lg_schema_find_name(&table->columns, LG_SAMPLE_TITLE, j, error)) {
        return false;
    }
    return !data->row_names.count || lg_find_sample_column(data, table, j, error);
}

/* Leaves no key unless both name their samples. Families count only where they must. */
static bool find_sample_key(lg_frame *data, lg_frame *other, lg_key *key, lassogrid_error *error) {
    int64_t own = 0, theirs = -1;
    const bool ok = find_samples(data, other, &theirs, error) &&
                    (data->row_names.count || find_samples(other, data, &own, error));
    if (!ok || own < 0 || theirs < 0) {
        return ok;
    }
    *key = (lg_key){own, .other = theirs};
    if (other->plink.has_families && !lg_samples_recur(data, &key->by_family, error)) {
        return false;
    }
    if (key->by_family) {
        lg_schema_set_role(&other->columns, 0, LG_COLUMN_ID);
    }
    lg_schema_set_role(&other->columns, theirs, LG_COLUMN_ID);
    if (!data->row_names.count) {
        lg_schema_set_role(&data->columns, own, LG_COLUMN_IGNORED);
    }
    other->plink.is_plink |= data->row_names.count > 0;
    return true;
}

bool lg_find_key(lg_frame *data, lg_frame *other, lg_key_hints hints, lg_key *key,
                 lg_strings *notes, lassogrid_error *error) {
    lg_schema *own = &data->columns, *theirs = &other->columns;
    *key = (lg_key){-1, .other = -1};
    if (other->table.file && (data->plink.is_plink || other->plink.is_plink) &&
        !find_sample_key(data, other, key, error)) {
        return false;
    }
    if (key->other >= 0 || data->row_names.count) {
        return true;
    }
    if (data->table.file && own->named && other->table.file && theirs->named) {
        lg_name_index names;
        if (!lg_index_names(&names, &own->names, error)) {
            return false;
        }
        *key = find_named_key(data, other, &names);
        lg_name_index_free(&names);
        if (key->other < 0 && !(own->row_names && theirs->row_names) &&
            !lg_find_key_by_value(data, other, hints, key, error)) {
            return false;
        }
    }
    const bool is_named = key->other >= 0 && !key->is_guess;
    if (key->other < 0 && theirs->row_names) {
        *key = (lg_key){own->row_names ? 0 : -1, .other = 0};
    }
    if (key->other >= 0) {
        lg_schema_set_role(theirs, key->other, LG_COLUMN_ID);
    }
    if (key->own >= 0 && !key->is_guess) {
        lg_schema_set_role(own, key->own, LG_COLUMN_IGNORED);
    }
    return !is_named ||
           lg_strings_add(notes, error, "%s: column '%s' is taken as the names of the rows of %s",
                          theirs->path, theirs->names.items[key->other], own->path);
}

void lg_read_key(lg_frame *data, lg_key *key) {
    lg_schema *own = &data->columns;
    /* The guess is an identifier that is left out, or else a first column that is. */
    if (key->is_guess && own->items[key->own].role < LG_COLUMN_ID) {
        *key = (lg_key){-1, .other = key->other};
    }
    const bool may_guess = key->other >= 0 && data->table.file;
    for (int64_t j = own->names.count - 1; may_guess && key->own < 0 && j >= 0; j--) {
        const lg_variable_role role = own->items[j].role;
        if ((j == 0 || lg_names_an_identifier(own->names.items[j])) &&
            (role == LG_COLUMN_IGNORED || role == LG_COLUMN_ID)) {
            *key = (lg_key){j, key->other, .is_guess = true};
        }
    }
    if (key->own >= 0 && !data->row_names.count && own->items[key->own].role == LG_COLUMN_IGNORED) {
        lg_schema_set_role(own, key->own, LG_COLUMN_ID);
    }
}

/* ---- Comparing the names ---- */

typedef struct {
    const lg_frame *frame;
    const lg_variable *column; /* NULL where there are `names` */
    const char *path;
    int64_t rows;
    bool is_unnamed; /* the column is row names, which a program may have numbered */
    const lg_strings *names;
} name_list;

static name_list list_of(const lg_frame *frame, int64_t j) {
    if (frame->row_names.count) {
        return (name_list){frame, .path = frame->columns.path, .rows = frame->row_names.count,
                           .names = &frame->row_names};
    }
    const lg_variable *column = &frame->columns.items[j];
    return (name_list){frame, column, frame->columns.path, frame->values[column->role].view.rows,
                       .is_unnamed = j == 0 && frame->columns.row_names};
}

static const char *name_at(const name_list *list, int64_t row) {
    const lg_variable *column = list->column;
    if (!column) {
        return list->names->items[row];
    }
    const double k = lg_matrix_element(&list->frame->values[column->role].view, row, column->slot);
    return isnan(k) ? "" : column->levels.items[(int64_t)k];
}

/* A column that once had a gap is saved as 309.0, for 309. */
static lg_cell key_at(const name_list *list, int64_t row, lg_number *room) {
    return lg_as_row_name(lg_cell_of(name_at(list, row)), room);
}

static bool are_same(lg_cell a, lg_cell b) {
    return a.end - a.start == b.end - b.start &&
           memcmp(a.start, b.start, (size_t)(a.end - a.start)) == 0;
}

/* As pandas and R number the rows of what has no names. */
static bool only_counts(const name_list *list) {
    const int64_t first = strcmp(name_at(list, 0), "1") == 0;
    bool counts = list->is_unnamed;
    for (int64_t i = 0; counts && i < list->rows; i++) {
        char text[LG_NUMBER_SIZE];
        *lg_format_count(text, first + i) = '\0';
        counts = strcmp(name_at(list, i), text) == 0;
    }
    return counts;
}

static int64_t count_alike(const name_list *a, const name_list *b) {
    int64_t i = 0;
    lg_number room[2];
    while (i < lg_imin(a->rows, b->rows) && are_same(key_at(a, i, room), key_at(b, i, room + 1))) {
        i++;
    }
    return i;
}

static bool refuse_name(const name_list *list, int64_t row, const char *cause, const char *path,
                        const char *remedy, lassogrid_error *error) {
    const lg_table *table = &list->frame->table;
    const char *name = name_at(list, row);
    return lg_refuse(error, "%.100s, %s %lld: the row's name, '%.*s', %s %.100s; %s, or " BY_PLACE,
                     list->path, table->file ? "line" : "row",
                     table->file ? lg_line_number(table->file, lg_data_row(&table->body, row).at)
                                 : row + 1,
                     lg_cell_excerpt(lg_cell_of(name)), name, cause, path, remedy);
}

/* How far the two lists may differ. */
typedef enum { SAME_NAMES, OTHER_HAS_MORE, ANY_NAMES } overlap;

/* Numbers the other's names by their rows, and then looks up each of the data's. */
static bool look_up(const name_list *own, const name_list *other, overlap allowed,
                    lg_vocabulary *names, bool *taken, int64_t *source, lassogrid_error *error) {
    for (int64_t i = 0; i < other->rows + own->rows; i++) {
        const name_list *list = i < other->rows ? other : own;
        const int64_t row = i < other->rows ? i : i - other->rows;
        lg_number room;
        const lg_cell name = key_at(list, row, &room);
        const int64_t number =
            lg_vocabulary_add(names, name.start, (size_t)(name.end - name.start), error);
        if (number < 0) {
            return false;
        }
        if (number >= other->rows && allowed == ANY_NAMES) {
            source[row] = -1;
            continue;
        }
        if (number >= other->rows) {
            return refuse_name(own, row, "is not in", other->path,
                               allowed == SAME_NAMES ? "give both the same names"
                                                     : "--missing drop leaves such rows out",
                               error);
        }
        if (list == other ? number != row : taken[number]) {
            return refuse_name(list, row, "recurs, so it cannot be matched with",
                               (list == other ? own : other)->path, "name each row once", error);
        }
        if (list == own) {
            taken[source[row] = number] = true;
        }
    }
    return true;
}

static bool join(const name_list *own, const name_list *other, overlap allowed, int64_t **source,
                 lassogrid_error *error) {
    if (allowed == SAME_NAMES && own->rows != other->rows) {
        return lg_refuse(error, "%s names %lld rows, but %s names %lld", own->path,
                         (long long)own->rows, other->path, (long long)other->rows);
    }
    lg_vocabulary names = {0};
    bool *taken = lg_allocate_zeroed(other->rows, 1, sizeof *taken, error);
    *source = lg_allocate_zeroed(own->rows, 1, sizeof **source, error);
    const bool ok = taken && *source && look_up(own, other, allowed, &names, taken, *source, error);
    lg_vocabulary_free(&names);
    free(taken);
    return ok;
}

static bool note_match(const name_list *own, const name_list *other, const int64_t *source,
                       lg_strings *notes, lassogrid_error *error) {
    long long shared = 0;
    for (int64_t i = 0; i < own->rows; i++) {
        shared += source[i] >= 0;
    }
    if (shared == 0) {
        return refuse_name(own, 0, "like all the others is not in", other->path,
                           "give both the same names", error);
    }
    return shared == own->rows && shared == other->rows
               ? lg_strings_add(notes, error,
                                "%s has its rows in another order, so they are matched by name",
                                other->path)
               : lg_strings_add(
                     notes, error,
                     "%lld of the %lld rows of %s are matched by name with the %lld of %s", shared,
                     (long long)other->rows, other->path, (long long)own->rows, own->path);
}

static bool match_lists(name_list own, name_list theirs, lg_key key, int64_t **source,
                        const lg_frame_settings *settings, lassogrid_error *error) {
    if (own.column && !own.column->levels.count) {
        return lg_refuse(error,
                         "%s names its rows, but the names in %s have another use; " BY_PLACE,
                         theirs.path, own.path);
    }
    const int64_t alike = count_alike(&own, &theirs);
    const bool same = alike == own.rows && alike == theirs.rows;
    if (key.is_guess && only_counts(&theirs)) {
        return true;
    }
    if (same && theirs.is_unnamed) { /* then they may recur, as in a bootstrap sample */
        *source = lg_allocate_zeroed(own.rows, 1, sizeof **source, error);
        for (int64_t i = 0; *source && i < own.rows; i++) {
            (*source)[i] = i;
        }
        return *source != NULL;
    }
    /* Some names in common may be two counts that start apart. */
    const bool counts = only_counts(&own) || only_counts(&theirs);
    const overlap allowed = counts || key.is_guess                  ? SAME_NAMES
                            : settings->missing == LG_MISSING_ERROR ? OTHER_HAS_MORE
                                                                    : ANY_NAMES;
    lassogrid_error refusal = {0};
    if (!join(&own, &theirs, allowed, source, &refusal)) {
        free(*source);
        *source = NULL;
        return (key.is_guess && refusal.status == LASSOGRID_INVALID) ||
               lg_fail(error, refusal.status, "%s", refusal.message);
    }
    if (same) {
        return true;
    }
    /* A count may be what the rows were called before one file was shuffled, or a fresh one. */
    if (counts) {
        return refuse_name(&own, alike, "is in another place in", theirs.path,
                           "one file only counts its rows, so sort both by name", error);
    }
    return note_match(&own, &theirs, *source, settings->notes, error);
}

/* Puts each row's family before its name. */
static bool qualify(name_list *list, lg_strings *room, lassogrid_error *error) {
    name_list families = list_of(list->frame, 0);
    families.names = &list->frame->families;
    bool ok = true;
    for (int64_t i = 0; ok && i < list->rows; i++) {
        ok = lg_strings_add(room, error, "%s %s", name_at(&families, i), name_at(list, i));
    }
    list->column = NULL;
    list->names = room;
    return ok;
}

bool lg_match_row_names(const lg_frame *data, const lg_frame *other, lg_key key, int64_t **source,
                        const lg_frame_settings *settings, lassogrid_error *error) {
    if (key.own < 0) {
        return true;
    }
    name_list own = list_of(data, key.own), theirs = list_of(other, key.other);
    lg_strings own_room = {0}, their_room = {0};
    const bool ok = (!key.by_family ||
                     (qualify(&own, &own_room, error) && qualify(&theirs, &their_room, error))) &&
                    match_lists(own, theirs, key, source, settings, error);
    lg_strings_free(&own_room);
    lg_strings_free(&their_room);
    return ok;
}

bool lg_check_row_names(const lg_frame *first, lg_key first_key, const lg_frame *second,
                        lg_key second_key, lassogrid_error *error) {
    if (first_key.other < 0 || second_key.other < 0) {
        return true;
    }
    const name_list a = list_of(first, first_key.other), b = list_of(second, second_key.other);
    const int64_t alike = count_alike(&a, &b);
    return alike == lg_imin(a.rows, b.rows) ||
           refuse_name(&a, alike, "is not in the same place in", b.path,
                       "put both in the order of X", error);
}
