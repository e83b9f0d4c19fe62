#include "io/dataset/indicators.h"

#include "io/frame/frame.h"
#include "io/table/spelling.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    COLUMNS_NOTED = 8,
    /* A sparse X pays once there are this many features for each column, and many of them. */
    SPARSE_RATIO = 8,
    SPARSE_FEATURES = 100
};

bool lg_prune_levels(lg_held_matrix *matrix, int64_t column, lg_strings *levels,
                     lassogrid_error *error) {
    int64_t *place = lg_allocate_zeroed(1, levels->count, sizeof *place, error);
    if (!place) {
        return false;
    }
    double *cells = (double *)matrix->allocation + column;
    const int64_t rows = matrix->view.rows, stride = matrix->view.cols;
    for (int64_t i = 0; i < rows; i++) {
        if (!isnan(cells[i * stride])) {
            place[(int64_t)cells[i * stride]] = 1;
        }
    }
    int64_t kept = 0;
    for (int64_t k = 0; k < levels->count; k++) {
        if (place[k]) {
            levels->items[kept] = levels->items[k];
            place[k] = kept++;
        } else {
            free(levels->items[k]);
        }
    }
    for (int64_t i = 0; kept < levels->count && i < rows; i++) {
        double *cell = &cells[i * stride];
        *cell = isnan(*cell) ? *cell : (double)place[(int64_t)*cell];
    }
    levels->count = kept;
    free(place);
    return true;
}

static bool note_encoding(const char *path, const lg_encoding *encoding, lg_strings *notes,
                          lassogrid_error *error) {
    const char *first = encoding->levels.items[0];
    const int length = lg_cell_excerpt(lg_cell_of(first));
    const long long levels = encoding->levels.count;
    if (!encoding->has_reference) {
        return lg_strings_add(notes, error, "%s: '%s' has %lld level%s with an indicator", path,
                              encoding->column, levels, levels == 1 ? "," : "s, each");
    }
    return levels == 1
               ? lg_strings_add(notes, error, "%s: '%s' is always '%.*s', so it is no feature",
                                path, encoding->column, length, first)
               : lg_strings_add(notes, error,
                                "%s: '%s' has %lld levels, each with an indicator but the "
                                "reference, '%.*s'",
                                path, encoding->column, levels, length, first);
}

bool lg_note_encodings(const char *path, const lg_encodings *encodings, lg_strings *notes,
                       lassogrid_error *error) {
    bool ok = true;
    for (int64_t k = 0; ok && k < lg_imin(encodings->count, COLUMNS_NOTED); k++) {
        ok = note_encoding(path, &encodings->items[k], notes, error);
    }
    return ok && (encodings->count <= COLUMNS_NOTED ||
                  lg_strings_add(notes, error,
                                 "%s: summary.json lists the levels of %lld more text columns",
                                 path, (long long)(encodings->count - COLUMNS_NOTED)));
}

/* Encodings are saved by name. */
static bool check_names(const char *path, const lg_encodings *encodings, lassogrid_error *error) {
    lg_vocabulary names = {0};
    bool ok = true;
    for (int64_t k = 0; ok && k < encodings->count; k++) {
        const char *name = encodings->items[k].column;
        ok = lg_vocabulary_add(&names, name, strlen(name), error) == k ||
             lg_refuse(error, "%s has several text columns named '%s'; rename or ignore one", path,
                       name);
    }
    lg_vocabulary_free(&names);
    return ok;
}

/* Moves the column's reference to the front of the levels. */
static bool lead_with_reference(const char *path, const lg_variable *column, lg_held_matrix *x,
                                lg_encoding *encoding, lassogrid_error *error) {
    lg_strings *levels = &encoding->levels;
    char *wanted = lg_cell_text(lg_as_level(lg_cell_of(column->reference)));
    lg_name_index index = {0};
    const bool ok = wanted && lg_index_names(&index, levels, error);
    const int64_t place = ok ? lg_find_name(&index, wanted) : -1;
    lg_name_index_free(&index);
    free(wanted);
    if (place < 0) {
        return !ok ? lg_out_of_memory(error)
                   : lg_refuse(error,
                               "--reference: column '%.60s' of %.60s has no level '%.60s', only %s",
                               encoding->column, path, column->reference,
                               lg_list_names(levels).text);
    }
    char *reference = levels->items[place];
    memmove(levels->items + 1, levels->items, (size_t)place * sizeof *levels->items);
    levels->items[0] = reference;
    for (int64_t i = 0; i < x->view.rows; i++) {
        double *cell = (double *)x->allocation + i * x->view.cols + column->slot;
        *cell = *cell == (double)place ? 0 : *cell + (*cell < (double)place);
    }
    return true;
}

/* A penalty pulls every level towards a reference, so its choice would change the model. With an
 * intercept and two levels it does not: either indicator is the other's complement. */
static bool choose_indicators(const char *path, const lg_variable *column, lg_held_matrix *x,
                              bool intercept, lg_encoding *encoding, lassogrid_error *error) {
    const bool ok = column->known || lg_prune_levels(x, column->slot, &encoding->levels, error);
    encoding->has_reference = column->reference || (intercept && encoding->levels.count <= 2);
    return ok && (!column->reference || !*column->reference ||
                  lead_with_reference(path, column, x, encoding, error));
}

bool lg_name_features(lg_schema *columns, lg_held_matrix *x, bool intercept, lg_strings *features,
                      lg_encodings *encodings, lassogrid_error *error) {
    int64_t texts = 0;
    for (int64_t j = 0; j < columns->names.count; j++) {
        texts += columns->items[j].levels.count > 0;
    }
    encodings->items = lg_allocate_zeroed(1, texts, sizeof *encodings->items, error);
    bool ok = encodings->items != NULL;
    for (int64_t j = 0; ok && j < columns->names.count; j++) {
        lg_variable *column = &columns->items[j];
        if (column->role != LG_COLUMN_FEATURE) {
            continue;
        }
        char *name = columns->names.items[j];
        if (column->reference && column->levels.count == 0) {
            return lg_refuse(
                error,
                "--reference: column '%.80s' holds numbers (--categorical makes each of "
                "its values a level)",
                name);
        }
        columns->names.items[j] = NULL;
        if (column->levels.count == 0) {
            ok = lg_strings_take(features, name, error);
            continue;
        }
        lg_encoding *encoding = &encodings->items[encodings->count++];
        *encoding = (lg_encoding){name, column->levels, .first_feature = features->count};
        column->levels = (lg_strings){0};
        ok = choose_indicators(columns->path, column, x, intercept, encoding, error);
        for (int64_t k = encoding->has_reference; ok && k < encoding->levels.count; k++) {
            ok = lg_strings_add(features, error, "%s=%s", name, encoding->levels.items[k]);
        }
    }
    return ok && check_names(columns->path, encodings, error);
}

/* Where a column of the file goes in X. */
typedef struct {
    int64_t feature; /* for text, that of level 0, as if it had one */
    bool text;
    double blank; /* the cell that sets no feature; NaN if all do */
} destination;

static void find_destinations(const lg_encodings *encodings, int64_t columns, destination *to) {
    for (int64_t c = 0, feature = 0, k = 0; c < columns; c++) {
        const lg_encoding *text =
            k < encodings->count && encodings->items[k].first_feature == feature
                ? &encodings->items[k++]
                : NULL;
        to[c] =
            text ? (destination){feature - text->has_reference, true, text->has_reference ? 0 : NAN}
                 : (destination){.feature = feature};
        feature += text ? lg_count_indicators(text) : 1;
    }
}

static bool sets_feature(destination to, double cell) {
    return cell != to.blank && !(to.text && cell == LG_NO_LEVEL);
}

/* The feature that such a cell sets, and to what. */
static int64_t feature_of(destination to, double cell) {
    return to.feature + (to.text ? (int64_t)cell : 0);
}

static double value_of(destination to, double cell) { return to.text ? 1 : cell; }

static bool expand_sparse(lg_held_matrix *x, const destination *to, int64_t features,
                          lassogrid_error *error) {
    const double *cells = x->allocation;
    const int64_t rows = x->view.rows, columns = x->view.cols;
    int64_t entries = 0;
    for (int64_t k = 0; k < rows * columns; k++) {
        entries += sets_feature(to[k % columns], cells[k]);
    }
    lg_held_matrix sparse;
    lg_sparse_builder builder = lg_sparse_begin(&sparse, rows, features, entries, error);
    if (!builder.value) {
        return false;
    }
    do {
        for (int64_t i = 0; i < rows; i++) {
            for (int64_t c = 0; c < columns; c++) {
                const double cell = cells[i * columns + c];
                if (sets_feature(to[c], cell)) {
                    lg_sparse_add(&builder, i, feature_of(to[c], cell), value_of(to[c], cell));
                }
            }
        }
    } while (lg_sparse_end_pass(&builder));
    lg_release_matrix(x);
    *x = sparse;
    return true;
}

/* In place: rows that grow are moved from the last, and rows that shrink from the first. */
static bool expand_dense(lg_held_matrix *x, const destination *to, int64_t features,
                         lassogrid_error *error) {
    const int64_t rows = x->view.rows, columns = x->view.cols;
    double *row = lg_allocate_zeroed(1, columns, sizeof *row, error);
    const bool grows = features > columns;
    const bool ok =
        row && (!grows || lg_resize(&x->allocation, rows, features, sizeof *row, error));
    double *cells = x->allocation;
    for (int64_t k = 0; ok && k < rows; k++) {
        const int64_t i = grows ? rows - 1 - k : k;
        memcpy(row, cells + i * columns, (size_t)columns * sizeof *row);
        memset(cells + i * features, 0, (size_t)features * sizeof *row);
        for (int64_t c = 0; c < columns; c++) {
            if (sets_feature(to[c], row[c])) {
                cells[i * features + feature_of(to[c], row[c])] = value_of(to[c], row[c]);
            }
        }
    }
    if (ok) {
        *x = lg_hold_doubles(cells, rows, features);
    }
    free(row);
    return ok;
}

bool lg_indicators_are_sparse(int64_t columns, int64_t features) {
    return features > SPARSE_RATIO * columns && features > SPARSE_FEATURES;
}

bool lg_expand_indicators(lg_held_matrix *x, const lg_encodings *encodings, int64_t features,
                          lassogrid_error *error) {
    const int64_t columns = x->view.cols;
    if (encodings->count == 0) {
        return true;
    }
    destination *to = lg_allocate_zeroed(1, columns, sizeof *to, error);
    if (!to) {
        return false;
    }
    find_destinations(encodings, columns, to);
    const bool sparse = lg_indicators_are_sparse(columns, features);
    const bool ok = (sparse ? expand_sparse : expand_dense)(x, to, features, error);
    free(to);
    return ok;
}
