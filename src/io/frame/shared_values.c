#include "io/frame/shared_values.h"

#include "io/table/preview.h"
#include "io/table/spelling.h"

#include <math.h>
#include <stdlib.h>

enum { MOST_TRIED = 8 }; /* of the data's columns: each takes a pass over both tables */

/* The part of its cells that must differ for a column to be names, some of them perhaps twice. */
static const double NEARLY_ALL = 0.9;

/* The values of one of the data's columns. */
typedef struct {
    lg_vocabulary names;
    int64_t rows;
    double largest;     /* infinite if any is a word */
    bool is_headed;     /* as names are */
    bool may_be_header; /* of a table before it was transposed */
} candidate;

static bool may_be_name(lg_cell cell, double *value) {
    const lg_cell_kind kind = lg_cell_guess(cell, value);
    *value = kind == LG_CELL_TEXT ? INFINITY : *value;
    return kind == LG_CELL_TEXT || (kind == LG_CELL_NUMBER && *value == floor(*value));
}

static size_t length_of(lg_cell cell) {
    return strnlen(cell.start, (size_t)(cell.end - cell.start));
}

static bool list_names(const lg_body *body, int64_t j, candidate *own, lassogrid_error *error) {
    bool ok = true;
    for (lg_cursor row = lg_data_row(body, 0); ok && row.at < row.end;
         lg_next_data_row(body, &row)) {
        lg_cursor cursor = row;
        lg_cell cell;
        for (int64_t k = 0; lg_read_cell(&cursor, &cell) && k < j; k++) {
        }
        double value = 0;
        lg_number room;
        cell = lg_as_row_name(cell, &room);
        own->rows++;
        if (may_be_name(cell, &value)) {
            own->largest = fmax(own->largest, value);
            ok = lg_vocabulary_add(&own->names, cell.start, length_of(cell), error) >= 0;
        }
    }
    return ok;
}

/* What a column of the second table has of those. */
typedef struct {
    int64_t rows, cells, names, in_place;
    bool has_first;
} overlap;

/* Takes the next cell of each row. `seen` holds the last column, from 1, that had each name. */
static overlap compare_column(const candidate *own, lg_cursor *rows, int64_t count, int64_t k,
                              int64_t *seen) {
    overlap found = {.rows = count};
    for (int64_t i = 0; i < count; i++) {
        lg_cell cell;
        if (rows[i].at == rows[i].end) {
            continue;
        }
        if (!lg_read_cell(&rows[i], &cell)) {
            rows[i].at = rows[i].end;
        }
        lg_number room;
        cell = lg_as_row_name(cell, &room);
        const int64_t name = lg_vocabulary_find(&own->names, cell.start, length_of(cell));
        if (name >= 0) {
            found.cells++;
            found.in_place += name == i;
            found.names += seen[name] <= k;
            found.has_first |= name == 0;
            seen[name] = k + 1;
        }
    }
    return found;
}

/* Measurements may well be among small whole numbers, so those must match almost throughout. */
static bool is_key(const candidate *own, overlap found, bool is_headed) {
    if (own->is_headed && found.has_first && (is_headed || isinf(own->largest))) {
        return true;
    }
    const double names = (double)own->names.words.count, shared = (double)found.names,
                 most = fmin(names, (double)found.rows);
    const bool are_small = own->largest <= 2 * names && !(own->is_headed && is_headed);
    if (found.in_place == found.rows && found.rows == own->rows && !own->may_be_header &&
        (are_small || !own->is_headed)) {
        return false; /* it may be a target that the data has too, and would move no row */
    }
    return names >= NEARLY_ALL * (double)own->rows && shared >= NEARLY_ALL * (double)found.cells &&
           shared > 1 && shared >= (are_small ? NEARLY_ALL * most : most / 2);
}

/* Sets *best to the column that has the most of the names, among those that may be the key. */
static bool find_column(const candidate *own, const lg_frame *other, const bool *wanted,
                        int64_t *best, lassogrid_error *error) {
    const lg_body *body = &other->table.body;
    const lg_schema *theirs = &other->columns;
    lg_cursor *rows = NULL;
    int64_t count = 0, capacity = 0, most = 0;
    int64_t *seen = lg_allocate_zeroed(1, own->names.words.count, sizeof *seen, error);
    bool ok = seen != NULL;
    for (lg_cursor row = lg_data_row(body, 0); ok && row.at < row.end;
         lg_next_data_row(body, &row)) {
        if ((ok = lg_make_room((void **)&rows, count, &capacity, sizeof row, error))) {
            rows[count++] = row;
        }
    }
    for (int64_t k = 0; ok && k < (theirs->row_names ? 1 : theirs->names.count); k++) {
        const overlap found = compare_column(own, rows, count, k, seen);
        if (!wanted[k] && found.names > most &&
            is_key(own, found, lg_names_an_identifier(theirs->names.items[k]))) {
            *best = k;
            most = found.names;
        }
    }
    free(rows);
    free(seen);
    return ok;
}

/* Whether any column that has no other use begins as names do. That spares most files the pass. */
static bool may_have_names(const lg_frame *other, const bool *wanted) {
    lg_cursor cursor = lg_data_row(&other->table.body, 0);
    bool any = false;
    for (int64_t k = 0, more = true; more && k < other->columns.names.count; k++) {
        lg_cell cell;
        double value = 0;
        more = lg_read_cell(&cursor, &cell);
        any |= !wanted[k] &&
               (may_be_name(cell, &value) || lg_cell_guess(cell, &value) != LG_CELL_NUMBER);
    }
    return any && other->columns.names.count > 1;
}

bool lg_find_key_by_value(const lg_frame *data, const lg_frame *other, lg_key_hints hints,
                          lg_key *key, lassogrid_error *error) {
    const lg_schema *columns = &data->columns;
    bool ok = true;
    int left = may_have_names(other, hints.wanted) ? MOST_TRIED : 0;
    for (int64_t j = 0; ok && left > 0 && key->other < 0 && j < columns->names.count; j++) {
        candidate own = {.is_headed = (j == 0 && columns->row_names) ||
                                      lg_names_an_identifier(columns->names.items[j])};
        own.may_be_header = j == 0 && data->is_transposed;
        if (own.is_headed || own.may_be_header || hints.spare[j]) {
            int64_t k = -1;
            left--;
            ok = list_names(&data->table.body, j, &own, error) &&
                 (!own.names.words.count || find_column(&own, other, hints.wanted, &k, error));
            *key = k < 0 ? *key : (lg_key){j, k, .is_guess = other->columns.row_names};
            lg_vocabulary_free(&own.names);
        }
    }
    return ok;
}
