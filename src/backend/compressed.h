/* Matrices in compressed columns, on the host: the S of an lg_sparse. */
#ifndef LG_COMPRESSED_H
#define LG_COMPRESSED_H

#include "backend/backend.h"

#include <math.h>
#include <string.h>

/* Uninitialised room for S. Free the matrix whether or not this worked. */
bool lg_allocate_sparse(lg_sparse *m, int64_t rows, int64_t cols, int64_t entries,
                        lassogrid_error *error);

/* Frees every array, and leaves the matrix all zero. */
void lg_free_sparse(lg_sparse *m);

/* The entries in `count` listed columns; NULL is 0, 1, 2, ... */
int64_t lg_listed_entries(const lg_sparse *m, const int32_t *cols, int64_t count);

/* *to = from[:, cols]ᵀ, for `count` columns; NULL is 0, 1, 2, ... The entries of `from` may be in
 * any order. Those of `to` rise, and entries at one place stay in order. Free `to` in any case. */
bool lg_transpose_sparse(lg_sparse *to, const lg_sparse *from, const int32_t *cols, int64_t count,
                         const lg_backend_config *config);

/* For loops over columns: adds a column's entries to *unpolled, which starts at 0, and polls when
 * they are many. Returns whether the job goes on. */
static inline bool lg_pace(const lg_backend_config *config, int64_t *unpolled, int64_t entries) {
    enum { ENTRIES_PER_POLL = 1 << 21 };
    *unpolled += entries + 1;
    if (*unpolled >= ENTRIES_PER_POLL) {
        *unpolled = 0;
        lg_goes_on(config);
    }
    return config->error->status == LASSOGRID_OK;
}

static inline int64_t lg_column_entries(const lg_sparse *m, int64_t col) {
    return m->start[col + 1] - m->start[col];
}

/* The multiple of the root weights, scaled to norm 1, that centring takes from a column. */
static inline double lg_centring_of(const lg_sparse *z, int64_t col) {
    return z->offsets[col] * sqrt((double)z->rows);
}

/* out[i·step] = factor·Z(rows.first + i, col). */
static inline void lg_write_column(const lg_sparse *z, int64_t col, double factor, lg_range rows,
                                   double *out, int64_t step) {
    const double offset = z->offsets[col];
    for (int64_t i = 0; i < rows.count; i++) {
        out[i * step] = -z->root_weights[rows.first + i] * offset * factor;
    }
    int64_t at = z->start[col];
    at += lg_count_below(z->row + at, lg_column_entries(z, col), rows.first);
    for (; at < z->start[col + 1] && z->row[at] < rows.first + rows.count; at++) {
        out[(z->row[at] - rows.first) * step] += z->value[at] * factor;
    }
}

/* Whether `list`, which is not NULL, names the same columns as `cols`. */
static inline bool lg_lists_same(const int32_t *list, const int32_t *cols, int64_t count) {
    int64_t k = 0;
    while (!cols && k < count && list[k] == k) {
        k++;
    }
    return cols ? memcmp(list, cols, (size_t)count * sizeof *cols) == 0 : k == count;
}

#endif
