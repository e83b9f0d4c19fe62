/* Products of X's columns with a few residuals, in one pass over X at the speed of memory. */
#include "cpu/reader.h"

#include <string.h>

enum {
    RUN = 512,   /* rows whose residuals stay in L1 while columns go by */
    SPAN = 384,  /* columns whose sums stay in L1 while rows go by */
    NARROW = 72, /* columns of a run that stay in L2 while tiles of residuals go by */
    BAND = 16,   /* rows read side by side */
    SLAB = 64,   /* rows of a span that stay in L2 */
    AT_ONCE = 32 /* residuals that share one reading of X */
};

typedef struct {
    const void *data;
    int64_t corner, stride; /* where the part begins in X, and the stride that is not 1 */
    int64_t rows;
    const double *centre;
    const double *residuals[TILE_COLS];
} part;

/* Adds one vector of rows, from `row` on, times the residuals' vectors from `at` on. */
LG_INLINE void add_rows(const part *p, lassogrid_type type, int64_t cols, int64_t row,
                        const double *const residuals[TILE_COLS], int64_t at,
                        vector partial[TILE_COLS][TILE_VECTORS]) {
    vector x[TILE_VECTORS];
    UNROLLED for (int64_t j = 0; j < cols; j++) {
        x[j] = read_vector(p->data, type, p->corner + j * p->stride + row) - p->centre[j];
        read_ahead(p->data, type, p->corner + (j + cols) * p->stride + row);
    }
    UNROLLED for (int64_t k = 0; k < TILE_COLS; k++) {
        const vector residual = in_register(load(residuals[k] + at));
        UNROLLED for (int64_t j = 0; j < cols; j++) { partial[k][j] += x[j] * residual; }
    }
}

/* Adds the products of `cols` columns to sums[k][col ...], with vectors down the columns. The last
 * vector overlaps the one before, and `tails` has zeros for the rows that it repeats. */
LG_INLINE void dot_down(const part *p, lassogrid_type type, int64_t col, int64_t cols,
                        const double *const tails[TILE_COLS], double sums[TILE_COLS][SPAN]) {
    vector partial[TILE_COLS][TILE_VECTORS] = {{{0}}};
    for (int64_t i = 0; i + LANES < p->rows; i += LANES) {
        add_rows(p, type, cols, i, p->residuals, i, partial);
    }
    add_rows(p, type, cols, p->rows - LANES, tails, 0, partial);
    UNROLLED for (int64_t k = 0; k < TILE_COLS; k++) {
        UNROLLED for (int64_t j = 0; j < cols; j++) {
            sums[k][col + j] += sum_of_lanes(partial[k][j]);
        }
    }
}

/* The same for one column with no vectors. */
LG_INLINE void dot_scalar(const part *p, lassogrid_type type, int64_t col, int64_t top,
                          int64_t step, double sums[TILE_COLS][SPAN]) {
    for (int64_t i = 0; i < p->rows; i++) {
        const double x = read_one(p->data, type, top + i * step) - p->centre[col];
        UNROLLED for (int64_t k = 0; k < TILE_COLS; k++) { sums[k][col] += x * p->residuals[k][i]; }
    }
}

LG_INLINE void span_down(part p, lassogrid_type type, int64_t cols, double sums[TILE_COLS][SPAN]) {
    if (p.rows < LANES) {
        for (int64_t col = 0; col < cols; col++) {
            dot_scalar(&p, type, col, p.corner + col * p.stride, 1, sums);
        }
        return;
    }
    double room[TILE_COLS][LANES];
    const double *tails[TILE_COLS];
    const int64_t repeated = lg_round_up(p.rows, LANES) - p.rows;
    for (int64_t k = 0; k < TILE_COLS; k++) {
        tails[k] = room[k];
        for (int64_t i = 0; i < LANES; i++) {
            room[k][i] = i < repeated ? 0 : p.residuals[k][p.rows - LANES + i];
        }
    }
    for (int64_t col = 0; col < cols;) {
        const int64_t width = cols - col >= TILE_VECTORS ? TILE_VECTORS : 1;
        if (width == TILE_VECTORS) {
            dot_down(&p, type, col, TILE_VECTORS, tails, sums);
        } else {
            dot_down(&p, type, col, 1, tails, sums);
        }
        p.corner += width * p.stride;
        p.centre += width;
        col += width;
    }
}

/* The same with vectors across the rows, for `vectors` vectors of columns from `col` on. */
LG_INLINE void dot_across(const part *p, lassogrid_type type, int64_t col, int64_t vectors,
                          double sums[TILE_COLS][SPAN]) {
    vector partial[TILE_COLS][TILE_VECTORS] = {{{0}}};
    for (int64_t i = 0; i < p->rows; i++) {
        vector x[TILE_VECTORS];
        UNROLLED for (int64_t v = 0; v < vectors; v++) {
            const int64_t at = p->corner + i * p->stride + col + v * LANES;
            x[v] = read_vector(p->data, type, at) - load(p->centre + col + v * LANES);
            read_ahead(p->data, type, at + BAND * p->stride);
        }
        UNROLLED for (int64_t k = 0; k < TILE_COLS; k++) {
            const vector residual = in_register(p->residuals[k][i] - (vector){0});
            UNROLLED for (int64_t v = 0; v < vectors; v++) { partial[k][v] += x[v] * residual; }
        }
    }
    UNROLLED for (int64_t k = 0; k < TILE_COLS; k++) {
        UNROLLED for (int64_t v = 0; v < vectors; v++) {
            double *to = sums[k] + col + v * LANES;
            store(to, load(to) + partial[k][v]);
        }
    }
}

LG_INLINE void span_across(part p, lassogrid_type type, int64_t cols,
                           double sums[TILE_COLS][SPAN]) {
    int64_t col = 0;
    for (; col + TILE_ROWS <= cols; col += TILE_ROWS) {
        dot_across(&p, type, col, TILE_VECTORS, sums);
    }
    for (; col + LANES <= cols; col += LANES) {
        dot_across(&p, type, col, 1, sums);
    }
    for (; col < cols; col++) {
        dot_scalar(&p, type, col, p.corner + col, p.stride, sums);
    }
}

/* Weighting a part's residuals costs far less than weighting its rows of X. */
LG_INLINE void weigh_residuals(part *p, const double *root_weights,
                               double room[TILE_COLS][RUN + LANES]) {
    for (int64_t k = 0; k < TILE_COLS; k++) {
#pragma omp simd
        for (int64_t i = 0; i < p->rows; i++) {
            room[k][i] = root_weights[i] * p->residuals[k][i];
        }
        p->residuals[k] = room[k];
    }
}

/* sums = the centred region's products with up to TILE_COLS residuals; the last is repeated to
 * fill the tile. */
LG_INLINE void correlate_span(lassogrid_type type, lg_region r, const double *centre,
                              lg_matrix residuals, double sums[TILE_COLS][SPAN]) {
    const bool across = r.x->row_stride != 1;
    const int64_t step = across ? BAND : RUN;
    _Alignas(64) double weighted[TILE_COLS][RUN + LANES]; /* padded, so they share no cache set */
    for (int64_t row = 0; row < r.rows; row += step) {
        part p = {r.x->data,
                  place_of(r.x, r.first_row + row, r.first_col),
                  across ? r.x->row_stride : r.x->col_stride,
                  lg_imin(step, r.rows - row),
                  centre,
                  {NULL}};
        for (int64_t k = 0; k < TILE_COLS; k++) {
            p.residuals[k] = lg_column(residuals, lg_imin(k, residuals.cols - 1)) + row;
        }
        if (r.root_weights) {
            weigh_residuals(&p, r.root_weights + r.first_row + row, weighted);
        }
        if (across) {
            span_across(p, type, r.cols, sums);
        } else {
            span_down(p, type, r.cols, sums);
        }
    }
}

/* Inlined, its loops run short of registers under AVX2. */
__attribute__((noinline)) static void correlate_slab(lg_region slab, const double *centre,
                                                     lg_matrix residuals,
                                                     double sums[restrict TILE_COLS][SPAN]) {
    LG_FOR_TYPE(slab.x->type, correlate_span, slab, centre, residuals, sums);
}

/* Takes the span in slabs that stay in L2 while each tile of residuals goes by. */
static void correlate_slabs(lg_region span, const double *centre, lg_matrix residuals,
                            double sums[AT_ONCE][SPAN]) {
    const int64_t height = residuals.cols <= TILE_COLS ? span.rows
                           : span.x->row_stride == 1   ? RUN
                                                       : SLAB;
    for (int64_t row = 0; row < span.rows; row += height) {
        lg_region slab = span;
        slab.first_row += row;
        slab.rows = lg_imin(height, span.rows - row);
        for (int64_t k = 0; k < residuals.cols; k += TILE_COLS) {
            const lg_matrix some =
                lg_part(residuals, row, k, slab.rows, lg_imin(TILE_COLS, residuals.cols - k));
            correlate_slab(slab, centre, some, sums + k);
        }
    }
}

void LG_ISA(lg_correlate)(lg_region region, const double *centre, const double *scale,
                          lg_matrix residuals, lg_matrix out) {
    static const double zeros[SPAN];
    const int64_t width = residuals.cols > TILE_COLS && region.x->row_stride == 1 ? NARROW : SPAN;
    for (int64_t col = 0; col < region.cols; col += width) {
        lg_region span = region;
        span.first_col += col;
        span.cols = lg_imin(width, region.cols - col);
        for (int64_t first = 0; first < residuals.cols; first += AT_ONCE) {
            const lg_matrix some =
                lg_columns(residuals, first, lg_imin(AT_ONCE, residuals.cols - first));
            _Alignas(64) double sums[AT_ONCE][SPAN];
            for (int64_t k = 0; k < some.cols || k % TILE_COLS != 0; k++) {
                memset(sums[k], 0, (size_t)span.cols * sizeof(double));
            }
            correlate_slabs(span, centre ? centre + span.first_col : zeros, some, sums);
            for (int64_t k = 0; k < some.cols; k++) {
                double *to = lg_column(out, first + k) + col;
                for (int64_t j = 0; j < span.cols; j++) {
                    to[j] += sums[k][j] * (scale ? scale[span.first_col + j] : 1);
                }
            }
        }
    }
}
