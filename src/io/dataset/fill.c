#include "io/dataset/fill.h"

#include <math.h>
#include <stdlib.h>

enum { BLOCK = 256 }; /* rows and columns: few enough to sum in doubles, on the stack */

typedef struct {
    long double sum;
    int64_t gaps;
} column_sum;

static bool add_value(void *sums, int64_t i, int64_t j, double value) {
    (void)i;
    column_sum *column = (column_sum *)sums + j;
    column->sum += isfinite(value) ? value : 0;
    column->gaps += !isfinite(value);
    return true;
}

/* The same sums for a table's doubles, in vectors. A block's sum is of differences from its first
 * value, so that a constant column has that mean exactly, and is scaled so as not to overflow. */
static void add_block(const double *cells, int64_t stride, int64_t rows, int64_t cols,
                      column_sum *sums) {
    const double scale = 0.5 / BLOCK;
    double first[BLOCK], sum[BLOCK] = {0}, count[BLOCK] = {0};
    for (int64_t j = 0; j < cols; j++) {
        int64_t i = 0;
        while (i < rows && !isfinite(cells[i * stride + j])) {
            i++;
        }
        first[j] = i < rows ? scale * cells[i * stride + j] : 0;
    }
    for (int64_t i = 0; i < rows; i++) {
        const double *row = cells + i * stride;
#pragma omp simd
        for (int64_t j = 0; j < cols; j++) {
            const double difference = scale * row[j] - first[j];
            const bool is_finite = fabs(difference) < INFINITY;
            sum[j] += is_finite ? difference : 0;
            count[j] += is_finite ? 1.0 : 0.0;
        }
    }
    for (int64_t j = 0; j < cols; j++) {
        sums[j].sum += ((long double)first[j] * count[j] + sum[j]) / scale;
        sums[j].gaps += rows - (int64_t)count[j];
    }
}

static void add_columns(const lassogrid_matrix *x, column_sum *sums) {
    if (x->layout != LASSOGRID_DENSE || x->type != LASSOGRID_FLOAT64 || x->covariates ||
        x->col_stride != 1 || x->row_stride < x->cols) {
        lg_visit_values(x, add_value, sums);
        return;
    }
    for (int64_t i = 0; i < x->rows; i += BLOCK) {
        for (int64_t j = 0; j < x->cols; j += BLOCK) {
            add_block((const double *)x->data + i * x->row_stride + j, x->row_stride,
                      lg_imin(BLOCK, x->rows - i), lg_imin(BLOCK, x->cols - j), sums + j);
        }
    }
}

bool lg_find_column_means(const lassogrid_matrix *x, double *means, lassogrid_error *error) {
    lassogrid_matrix covariates;
    if (x->type == LASSOGRID_BED) {
        const int64_t markers = lg_array_columns(x);
        memcpy(means, x->fill, (size_t)markers * sizeof *means);
        means += markers;
        covariates = lg_corner_of(x, 0, x->covariates ? markers : 0);
        if (markers == x->cols) {
            return true;
        }
        x = &covariates;
    }
    column_sum *sums = lg_allocate_zeroed(1, x->cols, sizeof *sums, error);
    if (!sums) {
        return false;
    }
    add_columns(x, sums);
    for (int64_t j = 0; j < x->cols; j++) {
        means[j] = (double)(sums[j].sum / (long double)lg_imax(1, x->rows - sums[j].gaps));
    }
    free(sums);
    return true;
}

static bool note_filled(const char *path, const lg_strings *features, const int64_t *counts,
                        bool has_means, lg_strings *notes, lassogrid_error *error) {
    lg_gaps gaps = {0};
    bool ok = true;
    for (int64_t j = 0; ok && j < features->count; j++) {
        ok = lg_add_gaps(&gaps, features->items[j], counts[j], error);
    }
    if (ok && gaps.total > 0) {
        ok = has_means
                 ? lg_strings_add(notes, error, "%s: %lld gap%s in numbers %s the training mean",
                                  path, (long long)gaps.total, lg_plural(gaps.total),
                                  gaps.total == 1 ? "takes" : "take") &&
                       lg_append_gaps(notes, &gaps, error)
                 : lg_refuse(error,
                             "%.100s: column '%.80s' has a missing value, and only a model that "
                             "was fitted with --missing fill has means "
                             "to fill it (--missing drop leaves such rows out)",
                             path, gaps.items[0].column);
    }
    free(gaps.items);
    return ok;
}

/* A file's own bytes are never written to. */
static bool own_values(lg_held_matrix *x, lassogrid_error *error) {
    if (x->view.layout != LASSOGRID_DENSE || (x->allocation && x->view.type == LASSOGRID_FLOAT64)) {
        return true;
    }
    lg_held_matrix copy = {0};
    const bool ok = lg_copy_columns(&x->view, NULL, x->view.cols, &copy, error);
    lg_release_matrix(x);
    *x = copy;
    return ok;
}

static void put_means(const lassogrid_matrix *x, const double *means) {
    double *values = (double *)x->data;
    for (int64_t i = 0; x->layout == LASSOGRID_DENSE && i < x->rows; i++) {
        for (int64_t j = 0; j < x->cols; j++) {
            double *cell = &values[i * x->row_stride + j * x->col_stride];
            *cell = isnan(*cell) ? means[j] : *cell;
        }
    }
    for (int64_t j = 0, k = 0; x->layout != LASSOGRID_DENSE && j < x->cols; j++) {
        for (; k < lg_index_at(x, x->start, j + 1); k++) {
            values[k] = isnan(values[k]) ? means[j] : values[k];
        }
    }
}

bool lg_fill_features(const lg_data_request *request, const bool *dropped, lg_dataset *data,
                      lassogrid_error *error) {
    const int64_t cols = data->x.view.cols, notes = data->notes.count;
    double **own = &data->encodings.means;
    if (!request->features && !*own &&
        !((*own = lg_allocate_zeroed(1, cols, sizeof **own, error)) &&
          lg_find_column_means(&data->x.view, *own, error))) {
        return false;
    }
    if (dropped && !lg_drop_rows(&data->x, dropped, error)) {
        return false;
    }
    const double *means = request->features ? request->encodings->means : *own;
    int64_t *counts = lg_allocate_zeroed(1, cols, sizeof *counts, error);
    if (!counts) {
        return false;
    }
    lg_mark_missing_rows(&data->x.view, NULL, counts);
    bool ok = note_filled(lg_file_title(request->path), &data->features, counts, means != NULL,
                          &data->notes, error);
    if (ok && means && data->notes.count > notes && (ok = own_values(&data->x, error))) {
        put_means(&data->x.view, means);
    }
    free(counts);
    return ok;
}

bool lg_find_own_rows(const lg_dataset *data, lassogrid_matrix y, const lassogrid_options *options,
                      lg_own_rows *own, lassogrid_error *error) {
    *own = (lg_own_rows){y, *options, NULL};
    if (!data->has_own_rows) {
        return true;
    }
    double *values = own->room = lg_allocate_zeroed(2, y.rows, sizeof *values, error);
    if (!values) {
        return false;
    }
    double *weights = values + y.rows;
    for (int64_t i = 0; i < y.rows; i++) {
        const double value = lg_matrix_element(&y, i, 0);
        values[i] = isnan(value) ? 0 : value;
        weights[i] = isnan(value) ? 0 : options->weights ? options->weights[i] : 1;
    }
    own->y = lg_hold_doubles(values, y.rows, 1).view;
    own->options.weights = weights;
    return true;
}
