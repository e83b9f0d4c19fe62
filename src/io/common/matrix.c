#include "io/common/matrix.h"

#include "io/common/gather.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Hashed features come in up to 2²⁴ columns, however few of them are used. */
#ifndef FREE_EXTENT /* the fuzzer lowers it, or it would spend its time naming columns */
#define FREE_EXTENT (1 << 24)
#endif
enum { EXTENT_PER_ENTRY = 16 };

double lg_matrix_element(const lassogrid_matrix *matrix, int64_t row, int64_t column) {
    return lg_element(matrix, row, column);
}

lassogrid_matrix lg_matrix_column(const lassogrid_matrix *matrix, int64_t column) {
    lassogrid_matrix view = lg_corner_of(matrix, 0, column);
    view.cols = 1;
    return view;
}

lassogrid_matrix lg_matrix_rows(const lassogrid_matrix *matrix, int64_t first, int64_t count) {
    lassogrid_matrix view = lg_corner_of(matrix, first, 0);
    view.rows = count;
    return view;
}

lg_held_matrix lg_hold_doubles(double *values, int64_t rows, int64_t cols) {
    return (lg_held_matrix){
        {.data = values, .rows = rows, .cols = cols, .row_stride = cols, .col_stride = 1},
        .allocation = values};
}

lg_held_matrix lg_move_matrix(lg_held_matrix *matrix) {
    const lg_held_matrix moved = *matrix;
    *matrix = (lg_held_matrix){0};
    return moved;
}

lg_sparse_builder lg_sparse_begin(lg_held_matrix *matrix, int64_t rows, int64_t cols,
                                  int64_t entries, lassogrid_error *error) {
    double *value = lg_allocate_zeroed(1, 2 * entries + cols + 2, sizeof *value, error);
    if (!value) {
        return (lg_sparse_builder){0};
    }
    int64_t *row = (int64_t *)(value + entries);
    *matrix = (lg_held_matrix){{.data = value,
                                .rows = rows,
                                .cols = cols,
                                .layout = LASSOGRID_CSC,
                                .start = row + entries,
                                .index = row,
                                .wide_indices = true,
                                .entries = entries},
                               .allocation = value};
    return (lg_sparse_builder){value, row, row + entries, cols, false};
}

bool lg_check_sparse_shape(const char *path, int64_t rows, int64_t cols, int64_t entries,
                           lassogrid_error *error) {
    const int64_t most =
        lg_imin(lg_imax(FREE_EXTENT, EXTENT_PER_ENTRY * entries), LASSOGRID_MAX_DIMENSION);
    return (rows >= 1 && cols >= 1 && rows <= most && cols <= most) ||
           lg_refuse(
               error,
               "%s claims %lld rows and %lld columns; with its %lld entries it may have from 1 "
               "to %lld of each",
               path, (long long)rows, (long long)cols, (long long)entries, (long long)most);
}

bool lg_copy_columns(const lassogrid_matrix *from, const int64_t *columns, int64_t count,
                     lg_held_matrix *to, lassogrid_error *error) {
    double *out = lg_allocate_zeroed(from->rows, count, sizeof *out, error);
    *to = lg_hold_doubles(out, from->rows, count);
    for (int64_t i = 0; out && from->layout == LASSOGRID_DENSE && i < from->rows; i++) {
        for (int64_t c = 0; c < count; c++) {
            out[i * count + c] = lg_matrix_element(from, i, columns ? columns[c] : c);
        }
    }
    const int64_t *start = from->start, *row = from->index;
    for (int64_t c = 0; out && from->layout != LASSOGRID_DENSE && c < count; c++) {
        for (int64_t k = start[columns[c]]; k < start[columns[c] + 1]; k++) {
            out[row[k] * count + c] += ((const double *)from->data)[k];
        }
    }
    return out != NULL;
}

static bool gather_sparse(const lassogrid_matrix *from, const int64_t *columns, int64_t count,
                          lg_held_matrix *to, lassogrid_error *error) {
    const int64_t *start = from->start, *row = from->index;
    int64_t entries = 0;
    for (int64_t c = 0; c < count; c++) {
        entries += start[columns[c] + 1] - start[columns[c]];
    }
    lg_sparse_builder builder = lg_sparse_begin(to, from->rows, count, entries, error);
    if (!builder.value) {
        return false;
    }
    builder.has_counted = true; /* the columns come in order */
    for (int64_t c = 0; c < count; c++) {
        builder.start[c + 1] = builder.start[c];
        for (int64_t k = start[columns[c]]; k < start[columns[c] + 1]; k++) {
            lg_sparse_add(&builder, row[k], c, ((const double *)from->data)[k]);
        }
    }
    return true;
}

static bool is_by_rows(const lassogrid_matrix *m) { return m->col_stride <= m->row_stride; }

bool lg_keep_columns(lg_held_matrix *matrix, const int64_t *columns, int64_t count,
                     lassogrid_error *error) {
    lassogrid_matrix *x = &matrix->view;
    const bool dense = x->layout == LASSOGRID_DENSE;
    bool adjacent = true;
    for (int64_t c = 1; c < count; c++) {
        adjacent &= columns[c] == columns[0] + c;
    }
    if (adjacent && (dense || count == x->cols)) {
        *x = dense ? lg_corner_of(x, 0, columns[0]) : *x;
        x->cols = count;
        return true;
    }
    if (dense) {
        return lg_gather_matrix(matrix, (lg_lines_wanted){NULL, x->rows},
                                (lg_lines_wanted){columns, count}, error);
    }
    lg_held_matrix kept = {0};
    const bool ok = gather_sparse(x, columns, count, &kept, error);
    lg_release_matrix(matrix);
    *matrix = kept;
    return ok;
}

int64_t lg_index_at(const lassogrid_matrix *matrix, const void *indices, int64_t k) {
    return matrix->wide_indices ? ((const int64_t *)indices)[k] : ((const int32_t *)indices)[k];
}

double lg_entry_at(const lassogrid_matrix *matrix, int64_t k) {
    return lg_value_at(matrix->data, matrix->type, k);
}

/* Inlined where the visitor is known, so that a pass over X makes no calls. */
__attribute__((always_inline)) static inline void
visit_values(const lassogrid_matrix *m, lg_value_visitor *visit, void *context) {
    const bool dense = m->layout == LASSOGRID_DENSE;
    const bool by_rows = dense ? is_by_rows(m) : m->layout == LASSOGRID_CSR;
    const int64_t lines = by_rows ? m->rows : m->cols, length = by_rows ? m->cols : m->rows;
    for (int64_t line = 0, k = 0; line < lines; line++) {
        const int64_t end =
            dense ? length : lg_imin(lg_index_at(m, m->start, line + 1), m->entries);
        for (k = dense ? 0 : k; k < end; k++) {
            const int64_t along = dense ? k : lg_index_at(m, m->index, k);
            const int64_t i = by_rows ? line : along, j = by_rows ? along : line;
            const bool goes_on =
                along >= 0 && along < length &&
                visit(context, i, j, dense ? lg_matrix_element(m, i, j) : lg_entry_at(m, k));
            k = goes_on || by_rows ? k : end - 1;
        }
    }
}

void lg_visit_values(const lassogrid_matrix *matrix, lg_value_visitor *visit, void *context) {
    visit_values(matrix, visit, context);
}

static bool may_hold_nan(const lassogrid_matrix *m) {
    return lg_value_bytes(m) > 1 || m->covariates;
}

static bool add_transposed(void *builder, int64_t i, int64_t j, double value) {
    lg_sparse_add(builder, j, i, value);
    return true;
}

bool lg_transpose_matrix(lg_held_matrix *matrix, lassogrid_error *error) {
    const lassogrid_matrix x = matrix->view;
    if (x.layout == LASSOGRID_DENSE) {
        matrix->view.rows = x.cols;
        matrix->view.cols = x.rows;
        matrix->view.row_stride = x.col_stride;
        matrix->view.col_stride = x.row_stride;
        return true;
    }
    lg_held_matrix turned;
    lg_sparse_builder builder = lg_sparse_begin(&turned, x.cols, x.rows, x.entries, error);
    if (!builder.value) {
        return false;
    }
    do {
        lg_visit_values(&x, add_transposed, &builder);
    } while (lg_sparse_end_pass(&builder));
    lg_release_matrix(matrix);
    *matrix = turned;
    return true;
}

typedef struct {
    bool *marked;
    int64_t *counts;
} marking;

static bool mark_row(void *context, int64_t i, int64_t j, double value) {
    const marking *m = context;
    if (m->marked) {
        m->marked[i] |= isnan(value) != 0;
    }
    if (m->counts) {
        m->counts[j] += isnan(value) != 0;
    }
    return true;
}

void lg_mark_missing_rows(const lassogrid_matrix *matrix, bool *marked, int64_t *counts) {
    if (may_hold_nan(matrix)) {
        visit_values(matrix, mark_row, &(marking){marked, counts});
    }
}

static void drop_sparse_rows(lassogrid_matrix *x, const bool *dropped, int64_t *new_row) {
    int64_t *start = (int64_t *)x->start, *row = (int64_t *)x->index, kept = 0;
    double *value = (double *)x->data;
    for (int64_t i = 0; i < x->rows; i++) {
        new_row[i] = kept;
        kept += !dropped[i];
    }
    x->rows = kept;
    x->entries = 0;
    for (int64_t j = 0, k = 0; j < x->cols; j++) {
        for (; k < start[j + 1]; k++) {
            if (!dropped[row[k]]) {
                value[x->entries] = value[k];
                row[x->entries++] = new_row[row[k]];
            }
        }
        start[j + 1] = x->entries;
    }
}

static bool drop_dense_rows(lg_held_matrix *matrix, const bool *dropped, int64_t *old_row,
                            lassogrid_error *error) {
    lassogrid_matrix *x = &matrix->view;
    int64_t kept = 0;
    for (int64_t i = 0; i < x->rows; i++) {
        old_row[kept] = i;
        kept += !dropped[i];
    }
    if (matrix->allocation && x->col_stride == 1 && x->row_stride >= x->cols) {
        for (int64_t i = 0; i < kept; i++) {
            memmove((void *)lg_address_of(x, i, 0), lg_address_of(x, old_row[i], 0),
                    (size_t)(x->cols * lg_value_bytes(x)));
        }
        x->rows = kept;
        return true;
    }
    return lg_gather_matrix(matrix, (lg_lines_wanted){old_row, kept},
                            (lg_lines_wanted){NULL, x->cols}, error);
}

bool lg_drop_rows(lg_held_matrix *matrix, const bool *dropped, lassogrid_error *error) {
    int64_t *rows = lg_allocate_zeroed(matrix->view.rows, 1, sizeof *rows, error);
    bool ok = rows != NULL;
    if (ok && matrix->view.layout == LASSOGRID_DENSE) {
        ok = drop_dense_rows(matrix, dropped, rows, error);
    } else if (ok) {
        drop_sparse_rows(&matrix->view, dropped, rows);
    }
    free(rows);
    return ok;
}

typedef struct {
    int64_t row, column, missing;
    double value;
} first_fault;

static bool note_fault(void *context, int64_t i, int64_t j, double value) {
    first_fault *first = context;
    if (!isfinite(value)) {
        first->missing += isnan(value) != 0;
        *first = i < first->row ? (first_fault){i, j, first->missing, value} : *first;
    }
    return true;
}

long long lg_file_row(const bool *dropped, int64_t row) {
    for (int64_t i = 0; dropped && i <= row; i++) {
        row += dropped[i];
    }
    return row + 1;
}

bool lg_check_cells(const char *path, const lassogrid_matrix *matrix, const lg_strings *names,
                    const bool *dropped, lassogrid_error *error) {
    first_fault first = {.row = INT64_MAX};
    if (may_hold_nan(matrix)) {
        visit_values(matrix, note_fault, &first);
    }
    if (first.row == INT64_MAX) {
        return true;
    }
    char cause[128] = "infinite";
    if (isnan(first.value)) {
        (void)snprintf(cause, sizeof cause, "NaN, of %lld missing in all " LG_MISSING_HINT,
                       (long long)first.missing);
    }
    return lg_refuse(error, "%s, row %lld (counting from 1), column '%s': the value is %s", path,
                     lg_file_row(dropped, first.row), names->items[first.column], cause);
}
