/* Matrices that the readers hold. A sparse one is always CSC, of doubles with 64-bit indices. */
#ifndef LG_IO_COMMON_MATRIX_H
#define LG_IO_COMMON_MATRIX_H

#include "io/common/held.h"
#include "io/common/names.h"

#define LG_MISSING_HINT                                                                            \
    "(--missing drop leaves such rows out; --missing fill fills gaps in features)"

/* Takes over rows × cols doubles from malloc, laid out row by row. */
lg_held_matrix lg_hold_doubles(double *values, int64_t rows, int64_t cols);

/* Returns the matrix and leaves an empty one. */
lg_held_matrix lg_move_matrix(lg_held_matrix *matrix);

/* A sparse matrix being filled: do { add every entry } while (lg_sparse_end_pass(...)). The first
 * pass only counts each column's entries. */
typedef struct {
    double *value;
    int64_t *row, *start, cols;
    bool has_counted;
} lg_sparse_builder;

/* Its `value` is NULL after a failure. */
lg_sparse_builder lg_sparse_begin(lg_held_matrix *matrix, int64_t rows, int64_t cols,
                                  int64_t entries, lassogrid_error *error);

static inline bool lg_sparse_end_pass(lg_sparse_builder *builder) {
    for (int64_t j = 2; !builder->has_counted && j <= builder->cols; j++) {
        builder->start[j] += builder->start[j - 1];
    }
    builder->has_counted = !builder->has_counted;
    return builder->has_counted;
}

/* Column j fills from start[j + 1], which so ends as the start of the next. */
static inline void lg_sparse_add(const lg_sparse_builder *builder, int64_t i, int64_t j,
                                 double value) {
    const int64_t at = builder->start[j + 2 - builder->has_counted]++;
    if (builder->has_counted) {
        builder->row[at] = i;
        builder->value[at] = value;
    }
}

/* Refuses a shape that is out of all proportion to the entries: a small file can claim any. */
bool lg_check_sparse_shape(const char *path, int64_t rows, int64_t cols, int64_t entries,
                           lassogrid_error *error);

/* Of a dense matrix. */
double lg_matrix_element(const lassogrid_matrix *matrix, int64_t row, int64_t column);
lassogrid_matrix lg_matrix_column(const lassogrid_matrix *matrix, int64_t column);

/* Some rows of a dense matrix, or all those of any. */
lassogrid_matrix lg_matrix_rows(const lassogrid_matrix *matrix, int64_t first, int64_t count);

/* Of a sparse matrix of any kind: element k of its `start` or `index`, and its value k. */
int64_t lg_index_at(const lassogrid_matrix *matrix, const void *indices, int64_t k);
double lg_entry_at(const lassogrid_matrix *matrix, int64_t k);

/* Visits what a matrix of any layout holds, in the order in memory. After `visit` returns false,
 * the rest of that column may be skipped. Damaged indices are left out, for the library to name. */
typedef bool lg_value_visitor(void *context, int64_t i, int64_t j, double value);
void lg_visit_values(const lassogrid_matrix *matrix, lg_value_visitor *visit, void *context);

/* Copies the listed columns, as lg_hold_doubles takes them. Of a dense matrix, NULL lists all. */
bool lg_copy_columns(const lassogrid_matrix *from, const int64_t *columns, int64_t count,
                     lg_held_matrix *to, lassogrid_error *error);

/* Narrows the matrix to the listed columns. Adjacent ones of a dense matrix are not even read. */
bool lg_keep_columns(lg_held_matrix *matrix, const int64_t *columns, int64_t count,
                     lassogrid_error *error);

/* A dense one is not even read. */
bool lg_transpose_matrix(lg_held_matrix *matrix, lassogrid_error *error);

/* Sets marked[i] for each row that holds a NaN, and adds each column's NaNs to its count. Either
 * may be NULL. */
void lg_mark_missing_rows(const lassogrid_matrix *matrix, bool *marked, int64_t *counts);
bool lg_drop_rows(lg_held_matrix *matrix, const bool *dropped, lassogrid_error *error);

/* The file's number, from 1, for a row of those that were not `dropped`, which may be NULL. */
long long lg_file_row(const bool *dropped, int64_t row);

/* Names the first NaN or infinity by file, row and column. The row is the file's, before those in
 * `dropped`, which may be NULL, were dropped. */
bool lg_check_cells(const char *path, const lassogrid_matrix *matrix, const lg_strings *names,
                    const bool *dropped, lassogrid_error *error);

#endif
