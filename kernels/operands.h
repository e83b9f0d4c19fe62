/* What the kernels of both back ends work on. */
#ifndef LG_OPERANDS_H
#define LG_OPERANDS_H

#include "arithmetic.h"
#include "base/support.h"
#include "families/pass.h"

/* Column-major doubles: element (i, j) is data[i + j * ld]. */
typedef struct {
    double *data;
    int64_t rows, cols, ld;
} lg_matrix;

static inline lg_matrix lg_dense(double *data, int64_t rows, int64_t cols) {
    return (lg_matrix){data, rows, cols, rows > 0 ? rows : 1};
}

static inline double *lg_column(lg_matrix m, int64_t col) { return m.data + col * m.ld; }

static inline lg_matrix lg_part(lg_matrix m, int64_t row, int64_t col, int64_t rows, int64_t cols) {
    return (lg_matrix){lg_column(m, col) + row, rows, cols, m.ld};
}

static inline lg_matrix lg_rows(lg_matrix m, int64_t first, int64_t count) {
    return lg_part(m, first, 0, count, m.cols);
}

static inline lg_matrix lg_columns(lg_matrix m, int64_t first, int64_t count) {
    return lg_part(m, 0, first, m.rows, count);
}

/* Which of a product's two factors is transposed. */
typedef enum { LG_NEITHER, LG_FIRST, LG_SECOND } lg_transposed;

/* That of a square matrix, as one row. */
static inline lg_matrix lg_diagonal_of(lg_matrix m) {
    return (lg_matrix){m.data, 1, m.cols, m.ld + 1};
}

/* Some elements of a caller's dense array: (i, j) is (from(rows[i], cols[j]) − shifts[j]) ×
 * factors[i], or the square of that. A NULL list is 0, 1, 2, ..., and other NULLs change nothing.
 */
typedef struct {
    const int32_t *rows, *cols;
    const double *shifts;
    bool squared;
    const double *factors; /* a device vector */
} lg_picking;

LG_INLINE double lg_picked(const lg_picking *picking, double given, int64_t i, int64_t j) {
    const double value = (given - (picking->shifts ? picking->shifts[j] : 0)) *
                         (picking->factors ? picking->factors[i] : 1);
    return picking->squared ? value * value : value;
}

/* FISTA's unit of work: min ½wᵀGw − (constant + λ·slope + offset)·w + penalties, for a batch of λ.
 */
typedef struct {
    lg_matrix gram;           /* G: features × features, both triangles */
    lg_matrix features;       /* features × LG_PLAIN_FIELDS or LG_FEATURE_FIELDS */
    lg_matrix columns;        /* LG_FISTA_FIELDS × batch: one lg_fista_column each */
    lg_matrix w, q;           /* features × batch: the iterates, and room for G·w */
    lg_matrix last_w, last_q; /* features × batch; any finite values at the start */
    lg_matrix offsets;        /* features × batch; read only with all LG_FEATURE_FIELDS */
} lg_block;

/* Columns of a pass over the rows. Each has an lg_pass_column, from blends of the last two. */
typedef struct {
    lg_matrix fits, next; /* `next` may have no data */
    lg_matrix responses, references;
} lg_pass;

typedef struct {
    lg_blend response, reference;
} lg_pass_blends;

LG_INLINE lg_mixture lg_mixture_of(lg_matrix m, lg_blend blend) {
    const lg_mixture mixture = {m.data + blend.from * m.ld, m.data + blend.to * m.ld, blend.t};
    return mixture;
}

LG_INLINE lg_pass_column lg_column_of_pass(const lg_pass *pass, lg_pass_blends blends, int64_t j) {
    const lg_pass_column column = {pass->fits.data + j * pass->fits.ld,
                                   pass->next.data ? pass->next.data + j * pass->next.ld
                                                   : pass->next.data,
                                   lg_mixture_of(pass->responses, blends.response),
                                   lg_mixture_of(pass->references, blends.reference)};
    return column;
}

/* How the columns of a dense X are to be staged. */
typedef struct {
    bool centred;
    const double *root_weights; /* √v by row, on the host, or NULL for ones; outlives the design */
    int64_t shift_rows[LG_SHIFT_SAMPLES]; /* spread evenly over the weight, so none has weight 0 */

    /* A part of a larger X has one of these, by column and on the host, until it is staged. */
    const double *shifts;       /* in place of those from shift_rows */
    const lg_scaling *scalings; /* in place of the moments: stage gets no y, probe or moments */
} lg_weighting;

/* A sparse X, staged on the host: Z = S − root_weights·offsetsᵀ, with S in CSC by rising row. A
 * column that would lose digits that way is centred in S itself, and has offset 0. */
typedef struct {
    int64_t rows, cols;
    int64_t *start;
    int32_t *row;
    double *value;
    double *offsets;
    double *root_weights; /* never NULL */
} lg_sparse;

#endif
