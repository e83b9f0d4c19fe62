/* c += alpha·aᵀ·b, with vectors down the columns of both. To pack them first would, for a Gram
 * matrix of a few hundred columns, take half as long as the product. */
#include "base/team.h"
#include "cpu/simd.h"

#include <string.h>

/* A tile's accumulators, a vector for each of its columns of a, and one of b fill the registers. */
#ifdef LG_ISA_AVX512
enum { DOWN = 4, ACROSS = 6 };
#else
enum { DOWN = 3, ACROSS = 4 };
#endif
enum {
    DEPTH = 512,       /* rows at once, so that a tile's columns of b stay in L1 ... */
    BLOCK = 40 * 1024, /* ... while so many values of a stay in L2 */
    AHEAD = 32,
    TILE = DOWN * ACROSS /* a multiple of 4 */
};

/* The sums of the lanes of four vectors. */
LG_INLINE void sum_four(const vector v[4], double *out) {
#if defined(LG_ISA_AVX512)
    typedef int64_t places __attribute__((vector_size(sizeof(vector)), unused));
    const vector ab = SHUFFLE(places, v[0], v[1], 0, 8, 2, 10, 4, 12, 6, 14) +
                      SHUFFLE(places, v[0], v[1], 1, 9, 3, 11, 5, 13, 7, 15);
    const vector cd = SHUFFLE(places, v[2], v[3], 0, 8, 2, 10, 4, 12, 6, 14) +
                      SHUFFLE(places, v[2], v[3], 1, 9, 3, 11, 5, 13, 7, 15);
    const vector all = SHUFFLE(places, ab, cd, 0, 1, 8, 9, 4, 5, 12, 13) +
                       SHUFFLE(places, ab, cd, 2, 3, 10, 11, 6, 7, 14, 15);
    const vector sums = all + SHUFFLE(places, all, all, 4, 5, 6, 7, 0, 1, 2, 3);
    memcpy(out, &sums, 4 * sizeof *out);
#else
    UNROLLED for (int i = 0; i < 4; i++) { out[i] = sum_of_lanes(v[i]); }
#endif
}

typedef struct {
    const double *a[DOWN], *b[ACROSS];
    const double *later; /* a column to fetch meanwhile */
} tile;

LG_INLINE void add_rows(const tile *t, int across, int64_t row, const double *mask,
                        vector sums[TILE]) {
    vector a[DOWN];
    __builtin_prefetch(t->later + row, 0, 2);
    UNROLLED for (int i = 0; i < DOWN; i++) {
        a[i] = load(t->a[i] + row);
        if (LANES == 8) { /* L2 cannot keep up unasked */
            __builtin_prefetch(t->a[i] + row + AHEAD);
        }
        if (mask) {
            a[i] *= load(mask);
        }
    }
    UNROLLED for (int j = 0; j < across; j++) {
        const vector b = in_register(load(t->b[j] + row));
        UNROLLED for (int i = 0; i < DOWN; i++) { sums[j * DOWN + i] += a[i] * b; }
    }
}

/* The last vector overlaps the one before, and the rows that it repeats are masked. */
LG_INLINE void multiply_tile(const tile *t, int across, int64_t depth, double products[TILE]) {
    vector sums[TILE] = {{0}};
    int64_t row = 0;
    for (; row + LANES <= depth; row += LANES) {
        add_rows(t, across, row, NULL, sums);
    }
    if (row < depth) {
        add_rows(t, across, depth - LANES, last_lanes(depth - row), sums);
    }
    UNROLLED for (int i = 0; i < DOWN * across; i += 4) { sum_four(sums + i, products + i); }
}

/* Columns that are still to be fetched, one in every few tiles so that memory keeps up. */
typedef struct {
    lg_matrix columns;
    int64_t pace, wait;
} queue;

/* Where none is due, a strip's first tiles fetch the next strip's columns of b. */
LG_INLINE const double *next_to_fetch(queue *q, lg_matrix b, int64_t tiles) {
    if (q->columns.cols > 0 && --q->wait <= 0) {
        q->wait = q->pace;
        return lg_column(q->columns, --q->columns.cols);
    }
    return lg_column(b, lg_imin(ACROSS + lg_imin(tiles, ACROSS - 1), b.cols - 1));
}

/* Tiles at the edges repeat their last columns. */
__attribute__((noinline)) static void add_strip(lg_matrix c, double alpha, lg_matrix a, lg_matrix b,
                                                int64_t below, queue *q) {
    tile t;
    UNROLLED for (int j = 0; j < ACROSS; j++) { t.b[j] = lg_column(b, lg_imin(j, c.cols - 1)); }
    for (int64_t top = 0; top < c.rows; top += DOWN) {
        UNROLLED for (int i = 0; i < DOWN; i++) {
            t.a[i] = lg_column(a, lg_imin(top + i, c.rows - 1));
        }
        t.later = next_to_fetch(q, b, top / DOWN);
        for (int64_t j = 0; j < c.cols; j++) {
            __builtin_prefetch(lg_column(c, j) + top + DOWN - 1);
        }
        double products[TILE];
        if (DOWN % 2 == 0 && c.cols <= 2) {
            multiply_tile(&t, 2, b.rows, products);
        } else if (c.cols <= 4) {
            multiply_tile(&t, 4, b.rows, products);
        } else {
            multiply_tile(&t, ACROSS, b.rows, products);
        }
        for (int64_t j = 0; j < c.cols; j++) {
            double *restrict to = lg_column(c, j) + top;
            const int64_t count = lg_imin(c.rows, j + below + 1) - top;
            if (count >= DOWN) {
#pragma omp simd
                for (int i = 0; i < DOWN; i++) {
                    to[i] += alpha * products[j * DOWN + i];
                }
            } else {
                for (int64_t i = 0; i < count; i++) {
                    to[i] += alpha * products[j * DOWN + i];
                }
            }
        }
    }
}

/* Columns shorter than a vector are transposed, and vectors run down c. */
static void add_shallow(lg_matrix c, double alpha, lg_matrix a, lg_matrix b, int64_t below) {
    enum { HEIGHT = 128 };
    double rows[LANES][HEIGHT];
    for (int64_t top = 0; top < c.rows; top += HEIGHT) {
        const int64_t height = lg_imin(HEIGHT, c.rows - top);
        for (int64_t k = 0; k < b.rows; k++) {
            for (int64_t i = 0; i < height; i++) {
                rows[k][i] = alpha * lg_column(a, top + i)[k];
            }
        }
        for (int64_t j = 0; j < c.cols; j++) {
            double *restrict to = lg_column(c, j) + top;
            const int64_t count = lg_imin(height, j + below + 1 - top);
            for (int64_t k = 0; k < b.rows; k++) {
                const double factor = lg_column(b, j)[k];
                for (int64_t i = 0; i < count; i++) {
                    to[i] += rows[k][i] * factor;
                }
            }
        }
    }
}

void LG_ISA(lg_inner)(lg_matrix c, double alpha, lg_matrix a, lg_matrix b, int64_t below,
                      lg_matrix upcoming) {
    if (b.rows < LANES) {
        add_shallow(c, alpha, a, b, below);
        return;
    }
    queue q = {upcoming, c.rows * c.cols / (2 * (int64_t)TILE) / lg_imax(upcoming.cols, 1), 0};
    const int64_t runs = (b.rows + DEPTH - 1) / DEPTH;
    for (int64_t run = 0; run < runs; run++) {
        const lg_range rows = lg_share(b.rows, 8, run, runs);
        const int64_t height = BLOCK / lg_imax(rows.count, LANES) / DOWN * DOWN;
        for (int64_t top = 0; top < c.rows; top += height) {
            const lg_matrix some = lg_part(a, rows.first, top, rows.count, 0);
            for (int64_t left = 0, width = 0; left < c.cols; left += width) {
                const int64_t rest = c.cols - left; /* two strips of 4 beat one of 6 and one of 2 */
                width = rest > ACROSS && rest <= 8 ? 4 : lg_imin(ACROSS, rest);
                const int64_t bottom = lg_imin(lg_imin(top + height, c.rows), left + width + below);
                add_strip(lg_part(c, top, left, bottom - top, width), alpha, some,

                          lg_part(b, rows.first, left, rows.count, b.cols - left),
                          left + below - top, &q);
            }
        }
    }
}
