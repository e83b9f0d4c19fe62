/* The register tile under `product` and `solve`. */
#ifndef LG_CPU_TILE_H
#define LG_CPU_TILE_H

#include "cpu/simd.h"

/* c(i, j) −= Σ_k a(i, k)·b[k·b_row_step + j·b_col_step]. Column k of a begins at
 * a + a_offsets[k] when gathered, and at a + k·a_step otherwise. */
typedef struct {
    int64_t depth;
    const double *a;
    const int64_t *a_offsets;
    int64_t a_step;
    const double *b;
    int64_t b_row_step, b_col_step;
    double *c;
    int64_t ldc;
} lg_tile;

LG_INLINE void subtract_fixed_tile(const lg_tile *tile, bool gathered, int64_t vectors,
                                   int64_t cols) {
    vector sums[TILE_COLS][TILE_VECTORS] = {{{0}}};
    const double *b = tile->b;
    for (int64_t k = 0; k < tile->depth; k++, b += tile->b_row_step) {
        const double *a = tile->a + (gathered ? tile->a_offsets[k] : k * tile->a_step);
        vector column[TILE_VECTORS];
        UNROLLED for (int64_t v = 0; v < vectors; v++) {
            column[v] = in_register(load(a + v * LANES));
            if (gathered) { /* too many streams for the hardware prefetcher */
                __builtin_prefetch(a + (v + 2 * vectors) * LANES, 0, 2);
            }
        }
        UNROLLED for (int64_t j = 0; j < cols; j++) {
            const vector factor = in_register(b[j * tile->b_col_step] - (vector){0});
            UNROLLED for (int64_t v = 0; v < vectors; v++) { sums[j][v] += column[v] * factor; }
        }
    }
    double *const c = tile->c;
    const int64_t ldc = tile->ldc;
    UNROLLED for (int64_t j = 0; j < cols; j++) {
        UNROLLED for (int64_t v = 0; v < vectors; v++) {
            double *to = c + j * ldc + v * LANES;
            store(to, load(to) - sums[j][v]);
        }
    }
}

LG_INLINE void subtract_tile_columns(const lg_tile *tile, bool gathered, int64_t vectors,
                                     int64_t cols) {
    switch (cols) {
    case 1:
        subtract_fixed_tile(tile, gathered, vectors, 1);
        break;
    case 2:
        subtract_fixed_tile(tile, gathered, vectors, 2);
        break;
    case 3:
        subtract_fixed_tile(tile, gathered, vectors, 3);
        break;
#ifdef LG_ISA_AVX512
    case 4:
        subtract_fixed_tile(tile, gathered, vectors, 4);
        break;
    case 5:
        subtract_fixed_tile(tile, gathered, vectors, 5);
        break;
    case 6:
        subtract_fixed_tile(tile, gathered, vectors, 6);
        break;
    case 7:
        subtract_fixed_tile(tile, gathered, vectors, 7);
        break;
#endif
    default:
        subtract_fixed_tile(tile, gathered, vectors, TILE_COLS);
    }
}

/* Expands to one loop for each shape, so that every accumulator is a register. */
LG_INLINE void subtract_tile(const lg_tile *tile, bool gathered, int64_t vectors, int64_t cols) {
    if (vectors == 3) {
        subtract_tile_columns(tile, gathered, 3, cols);
    } else if (vectors == 2) {
        subtract_tile_columns(tile, gathered, 2, cols);
    } else {
        subtract_tile_columns(tile, gathered, 1, cols);
    }
}

#endif
