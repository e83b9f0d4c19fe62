/* What differs between instruction sets, and the kernels' names within one of them. */
#ifndef LG_CPU_SIMD_H
#define LG_CPU_SIMD_H

#include "base/support.h"
#include "cpu/kernels.h"

/* A tile of TILE_VECTORS × TILE_COLS accumulators, with its operands, fills the registers. */
#if defined(LG_ISA_AVX512)
#define LG_ISA(name) name##_avx512
#define LG_ISA_NAME "AVX-512"
enum { LANES = 8, TILE_COLS = 8 };
#elif defined(LG_ISA_AVX2)
#define LG_ISA(name) name##_avx2
#define LG_ISA_NAME "AVX2"
enum { LANES = 4, TILE_COLS = 4 };
#else
#define LG_ISA(name) name##_baseline
#ifdef __aarch64__ /* where every processor has these vectors, with fused multiply-adds */
#define LG_ISA_NEON
#define LG_ISA_NAME "NEON"
#else
#define LG_ISA_NAME "baseline"
#endif
enum { LANES = 2, TILE_COLS = 4 };
#endif
enum { TILE_VECTORS = 3, TILE_ROWS = TILE_VECTORS * LANES };

#define UNROLLED _Pragma("GCC unroll 8")
#define ROLLED _Pragma("GCC unroll 1") /* for what is left after the vectors */

typedef double vector __attribute__((vector_size(LANES * sizeof(double)), aligned(8), may_alias));

/* Picks lanes from two vectors side by side. `places` is a vector type with integers of their size,
 * which GCC before 12 needs. */
#ifdef __clang__
#define SHUFFLE(places, a, b, ...) __builtin_shufflevector(a, b, __VA_ARGS__)
#else
#define SHUFFLE(places, a, b, ...) __builtin_shuffle(a, b, (places){__VA_ARGS__})
#endif

LG_INLINE vector load(const double *from) { return *(const vector *)from; }
LG_INLINE void store(double *to, vector value) { *(vector *)to = value; }

/* A vector that is 1 in its last `count` lanes, and 0 in the others. */
LG_INLINE const double *last_lanes(int64_t count) {
    static const double STEP[16] = {0, 0, 0, 0, 0, 0, 0, 0, 1, 1, 1, 1, 1, 1, 1, 1};
    return STEP + 8 - LANES + count;
}

/* Keeps the compiler from loading a value again for each product that uses it. */
LG_INLINE vector in_register(vector value) {
#ifdef LG_ISA_AVX512
    __asm__("" : "+v"(value));
#endif
    return value;
}

LG_INLINE double sum_of_lanes(vector value) {
#if defined(LG_ISA_AVX512)
    value +=
        (vector){value[4], value[5], value[6], value[7], value[0], value[1], value[2], value[3]};
    value +=
        (vector){value[2], value[3], value[0], value[1], value[6], value[7], value[4], value[5]};
#elif defined(LG_ISA_AVX2)
    value += (vector){value[2], value[3], value[0], value[1]};
#endif
    return value[0] + value[1];
}

void LG_ISA(lg_product)(lg_matrix c, double alpha, lg_matrix a, const int32_t *cols, lg_matrix b);
void LG_ISA(lg_inner)(lg_matrix c, double alpha, lg_matrix a, lg_matrix b, int64_t below,
                      lg_matrix upcoming);
void LG_ISA(lg_packed)(lg_matrix c, double alpha, lg_matrix a, lg_transposed which, lg_matrix b,
                       int64_t below);
void LG_ISA(lg_solve)(lg_matrix factor, bool transposed, lg_matrix b, double *scratch);
void LG_ISA(lg_fold)(lg_matrix panel, int64_t from, int64_t to, lg_matrix spill,
                     lg_matrix reflectors);
void LG_ISA(lg_shifts)(lg_region region, const int64_t *shift_rows, lg_moments *moments);
void LG_ISA(lg_moments)(lg_region region, const double *y, const double *probe,
                        lg_moments *moments);
void LG_ISA(lg_stage)(lg_region region, const int32_t *features, const double *centre,
                      const double *scale, lg_matrix out);
void LG_ISA(lg_correlate)(lg_region region, const double *centre, const double *scale,
                          lg_matrix residuals, lg_matrix out);
void LG_ISA(lg_round)(const double *panel, int64_t rows, lg_rough_block *block);
void LG_ISA(lg_add_rough)(const lg_rough_block *a, const lg_rough_block *b, int64_t rows,
                          int64_t cols, double sums[][LG_ROUGH_COLS]);
void LG_ISA(lg_fuse)(const lg_fusion *fusion);
void LG_ISA(lg_coarsen)(const double *columns, int64_t length, uint32_t *pairs, double units[2]);
void LG_ISA(lg_fuse_coarse)(const lg_coarse_fusion *fusion);
void LG_ISA(lg_interleave)(lg_matrix from, lg_bundle to, const double *factors, lg_line *sum);
void LG_ISA(lg_deinterleave)(lg_bundle from, lg_matrix to);
void LG_ISA(lg_gather)(const lg_sparse_window *window, lg_bundle from, const lg_line *weighted_sum,
                       double *out, lg_line *out_sum);
void LG_ISA(lg_scatter)(const lg_sparse *z, const int32_t *features, lg_matrix w, lg_bundle to);
void LG_ISA(lg_fista_step)(const lg_block *block, int64_t col);
lg_measures LG_ISA(lg_measure)(lg_matrix w, lg_matrix gradients, int64_t col, lg_matrix terms,
                               lg_comparison comparison);
void LG_ISA(lg_screen)(lg_matrix values, const lg_limit *limits, const double *lower,
                       const double *upper, int32_t *first_failure);

#endif
