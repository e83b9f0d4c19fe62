/* c += alpha·a[:, cols]·b, reading a's columns where they lie. */
#include "cpu/tile.h"

#include <string.h>

enum {
    DEPTH = 32, /* columns of a in flight: their tile stays in L1 while b's columns go by */
    WIDTH = 64  /* columns of b per pass over a */
};

/* Up to DEPTH non-zero rows of −alpha·b, and the columns of a that they multiply. */
typedef struct {
    int64_t depth;
    int64_t offsets[DEPTH];
    double b[DEPTH][WIDTH];
} slab;

/* Tiles are of nearly equal widths, since one of a column or two waits for its own sums. */
static void subtract_strip(lg_tile tile, int64_t vectors, int64_t cols) {
    while (cols > 0) {
        const int64_t width = cols >= 2 * (int64_t)TILE_COLS ? TILE_COLS
                              : cols > TILE_COLS             ? cols / 2
                                                             : cols;
        subtract_tile(&tile, true, vectors, width);
        tile.b += width;
        tile.c += width * tile.ldc;
        cols -= width;
    }
}

/* The rows from `first` on, which are less than a vector, by one that overlaps those before. */
static void subtract_last_rows(lg_matrix c, int64_t first, const double *a, const slab *s) {
    double change[WIDTH][LANES];
    const int64_t top = c.rows - LANES;
    memset(change, 0, (size_t)c.cols * sizeof *change);
    subtract_strip((lg_tile){s->depth, a + top, s->offsets, 0, s->b[0], WIDTH, 1, change[0], LANES},
                   1, c.cols);
    for (int64_t j = 0; j < c.cols; j++) {
        store(lg_column(c, j) + top,
              load(lg_column(c, j) + top) + load(last_lanes(c.rows - first)) * load(change[j]));
    }
}

static void subtract_slab(lg_matrix c, const double *a, const slab *s) {
    int64_t row = 0;
    while (row + LANES <= c.rows) {
        const int64_t vectors = lg_imin(TILE_VECTORS, (c.rows - row) / LANES);
        const lg_tile tile = {s->depth, a + row, s->offsets,   0,   s->b[0],
                              WIDTH,    1,       c.data + row, c.ld};
        subtract_strip(tile, vectors, c.cols);
        row += vectors * LANES;
    }
    if (row > 0 && row < c.rows) {
        subtract_last_rows(c, row, a, s);
        return;
    }
    for (; row < c.rows; row++) { /* so few rows go in vectors across b */
        for (int64_t j = 0; j < c.cols; j += LANES) {
            vector sums = {0};
            for (int64_t k = 0; k < s->depth; k++) {
                /* NOLINTNEXTLINE(*OperatorResult): `depth` of them are set */
                sums += load(&s->b[k][j]) * a[s->offsets[k] + row];
            }
            for (int64_t lane = 0; lane < lg_imin(LANES, c.cols - j); lane++) {
                lg_column(c, j + lane)[row] -= sums[lane];
            }
        }
    }
}

static void add_narrow_product(lg_matrix c, double alpha, lg_matrix a, const int32_t *cols,
                               lg_matrix b) {
    slab s;
    s.depth = 0;
    for (int64_t k = 0; k < b.rows; k++) {
        double *packed = s.b[s.depth];
        int used = 0;
        store(packed + (b.cols - 1) / LANES * LANES, (vector){0});
        for (int64_t j = 0; j < b.cols; j++) {
            packed[j] = -alpha * lg_column(b, j)[k];
            used |= packed[j] != 0;
        }
        s.offsets[s.depth] = (cols ? cols[k] : k) * a.ld;
        s.depth += used;
        if (s.depth == DEPTH || (k == b.rows - 1 && s.depth > 0)) {
            subtract_slab(c, a.data, &s);
            s.depth = 0;
        }
    }
}

void LG_ISA(lg_product)(lg_matrix c, double alpha, lg_matrix a, const int32_t *cols, lg_matrix b) {
    for (int64_t j = 0; j < c.cols; j += WIDTH) {
        const int64_t width = lg_imin(WIDTH, c.cols - j);
        add_narrow_product(lg_columns(c, j, width), alpha, a, cols, lg_columns(b, j, width));
    }
}
