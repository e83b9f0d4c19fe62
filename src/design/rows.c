#include "design/rows.h"

#include "design/gpu.h"
#include "design/sparse.h"

#include <float.h>

enum { TILE = 256 };

/* The first row of this column that is not finite, or m.rows. */
LG_VECTORISED static int64_t count_finite(lassogrid_matrix m, int64_t col) {
    int64_t finite = 0, first = 0;
    for (int64_t i = 0; i < m.rows; i++) {
        finite +=
            fabs(lg_value_at(m.data, m.type, i * m.row_stride + col * m.col_stride)) <= DBL_MAX;
    }
    while (finite < m.rows && isfinite(lg_element(&m, first, col))) {
        first++;
    }
    return finite < m.rows ? first : m.rows;
}

/* An array whose corner is at (top, left) of the matrix named. A left of −1 names no column. */
static bool check_array(const lassogrid_matrix *m, const char *name, int64_t top, int64_t left,
                        lassogrid_error *error) {
    const bool turned = m->cols > 1 && llabs(m->col_stride) < llabs(m->row_stride);
    const lassogrid_matrix lines =
        turned ? (lassogrid_matrix){m->data, m->type,       m->cols,
                                    m->rows, m->col_stride, .col_stride = m->row_stride}
               : *m;
    for (int64_t line = 0; line < lines.cols; line++) {
        const int64_t at = count_finite(lines, line);
        if (at < lines.rows) {
            const char *kind = isnan(lg_element(&lines, at, line)) ? "NaN" : "infinite";
            const int64_t row = top + (turned ? line : at), col = left + (turned ? at : line);
            return left >= 0
                       ? lg_fail(error, LASSOGRID_INVALID, "%s is %s at row %ld, column %ld", name,
                                 kind, row, col)
                       : lg_fail(error, LASSOGRID_INVALID, "%s is %s at row %ld", name, kind, row);
        }
    }
    return true;
}

bool lg_check_finite(const lassogrid_matrix *m, const char *name, lassogrid_error *error) {
    const int64_t corner = m->cols > 1 ? 0 : -1;
    if (lg_source_of(m) == &lg_dense_source) {
        const lassogrid_matrix array = lg_array_of(m);
        const lassogrid_matrix covariates = lg_corner_of(m, 0, m->covariates ? array.cols : 0);
        return (!lg_is_plain(&array) || check_array(&array, name, 0, corner, error)) &&
               (array.cols == m->cols || check_array(&covariates, name, 0, array.cols, error));
    }
    if (m->device && lg_gpu_finds_finite(m, error)) {
        return true;
    }
    double *room =
        lg_traits_of(m).has_cheap_blocks ? lg_allocate(error, TILE, TILE * sizeof *room) : NULL;
    for (int64_t top = 0; room && top < m->rows; top += TILE) {
        for (int64_t left = 0; left < m->cols && error->status == LASSOGRID_OK; left += TILE) {
            const lg_matrix tile =
                lg_dense(room, lg_imin(TILE, m->rows - top), lg_imin(TILE, m->cols - left));
            const lassogrid_matrix view = lg_view_of(tile);
            lg_read_block(m, (lg_picks){NULL, top, tile.rows}, (lg_picks){NULL, left, tile.cols},
                          tile);
            check_array(&view, name, top, corner + left, error);
        }
    }
    free(room);
    return error->status == LASSOGRID_OK;
}

bool lg_read_finite(const lassogrid_matrix *m, const char *name, int64_t col, bool names_column,
                    double *out, lassogrid_error *error) {
    const lassogrid_matrix view = lg_view_of(lg_dense(out, m->rows, 1));
    lg_read(m, (lg_reading){{NULL, 0, m->rows}, {NULL, col, 1}, out, 1, m->rows});
    return check_array(&view, name, 0, names_column ? col : -1, error);
}

bool lg_copy_rows(const lassogrid_matrix *x, lg_sparse *copy, const lg_backend_config *config) {
    return lg_traits_of(x).has_cheap_blocks || lg_copy_sparse_rows(copy, x, config);
}

LG_VECTORISED static void multiply_entries(const lg_sample *sample, int64_t first,
                                           const int32_t *slots, lg_matrix table, lg_matrix fits) {
    const lg_sparse *by_rows = sample->copy;
    for (int64_t i = 0; i < fits.cols; i++) {
        const int64_t row = lg_sample_row(sample, first + i);
        double *restrict fit = lg_column(fits, i);
        for (int64_t at = by_rows->start[row]; at < by_rows->start[row + 1]; at++) {
            const int32_t slot = slots[by_rows->row[at]];
            const double value = by_rows->value[at];
            for (int64_t model = 0; slot >= 0 && model < fits.rows; model++) {
                fit[model] += value * lg_column(table, slot)[model];
            }
        }
    }
}

/* The clones of a function that is not static would be exported. */
void lg_multiply_sample(const lg_sample *sample, int64_t first, const int32_t *slot,
                        lg_matrix table, lg_matrix fits) {
    multiply_entries(sample, first, slot, table, fits);
}

lassogrid_matrix lg_fetch_rows(const lassogrid_matrix *x, lg_range rows, double *room) {
    const int64_t down = lg_lies_by_rows(x) ? x->cols : 1,
                  across = lg_lies_by_rows(x) ? 1 : rows.count;
    lg_read(x,
            (lg_reading){{NULL, rows.first, rows.count}, {NULL, 0, x->cols}, room, down, across});
    return (lassogrid_matrix){room, LASSOGRID_FLOAT64,   rows.count, x->cols,
                              down, .col_stride = across};
}
