/* Columns rounded to 16 bits, and their products. With a norm of 2¹⁵, no element overflows 16 bits
 * and no product of two columns 32, so the products are exact. */
#include "cpu/simd.h"

#include <string.h>
#if defined(LG_ISA_AVX512) || defined(LG_ISA_AVX2)
#include <immintrin.h>
#elif defined(LG_ISA_NEON)
#include <arm_neon.h>
#endif

enum { WORDS = 2 * LANES, TILE_WIDTH = 2 * WORDS };
static const double LEAST_NORM = 1e-100; /* so that a column of zeros has a unit too */

/* Each word is two rows of one column. */
typedef int32_t words __attribute__((vector_size(sizeof(vector)), aligned(4), may_alias));

/* Adds to each total the inner product of its word of `a` with `b`. */
LG_INLINE words add_products(words totals, words a, int32_t b) {
#if defined(LG_ISA_AVX512)
    return totals + (words)_mm512_madd_epi16((__m512i)a, _mm512_set1_epi32(b));
#elif defined(LG_ISA_AVX2)
    return totals + (words)_mm256_madd_epi16((__m256i)a, _mm256_set1_epi32(b));
#elif defined(LG_ISA_NEON)
    const int16x4_t both = vreinterpret_s16_s32(vdup_n_s32(b));
    return vmlal_lane_s16(vmlal_lane_s16(totals, vmovn_s32(a), both, 0), vshrn_n_s32(a, 16), both,
                          1);
#else
    return totals + (((a & 0xffff) ^ 0x8000) - 0x8000) * (int16_t)b + (a >> 16) * (b >> 16);
#endif
}

/* The places that interleave two vectors' words, from `at` on. */
#define ZIPPED_2(at) (at), (at) + WORDS, (at) + 1, (at) + 1 + WORDS
#if defined(LG_ISA_AVX512)
#define ZIPPED(at) ZIPPED_2(at), ZIPPED_2((at) + 2), ZIPPED_2((at) + 4), ZIPPED_2((at) + 6)
#elif defined(LG_ISA_AVX2)
#define ZIPPED(at) ZIPPED_2(at), ZIPPED_2((at) + 2)
#else
#define ZIPPED(at) ZIPPED_2(at)
#endif

/* Interleaving the first half of the rows with the second, log₂ WORDS times, transposes them. */
LG_INLINE void transpose(words rows[WORDS]) {
    UNROLLED for (int span = 1; span < WORDS; span *= 2) {
        words mixed[WORDS];
        UNROLLED for (int64_t i = 0; i < LANES; i++) {
            mixed[2 * i] = SHUFFLE(words, rows[i], rows[i + LANES], ZIPPED(0));
            mixed[2 * i + 1] = SHUFFLE(words, rows[i], rows[i + LANES], ZIPPED(LANES));
        }
        _Pragma("GCC unroll 16") for (int i = 0; i < WORDS; i++) { rows[i] = mixed[i]; }
    }
}

/* Returns what 1 stands for. Reads on to a whole number of vectors, which must end in zeros. */
LG_INLINE double round_column(const double *column, int64_t rows, int16_t *restrict rounded) {
    vector even = {0}, odd = {0};
    for (int64_t i = 0; i < rows; i += WORDS) {
        even += load(column + i) * load(column + i);
        odd += load(column + i + LANES) * load(column + i + LANES);
    }
    const double unit = lg_max(sqrt(sum_of_lanes(even + odd)), LEAST_NORM) * (1.0 / INT16_MAX);
    const double per_unit = 1 / unit;
    for (int64_t i = 0; i < rows; i += 2 * (int64_t)WORDS) {
#pragma omp simd
        for (int64_t k = i; k < i + 2 * (int64_t)WORDS; k++) {
            /* The sum's last place is 1, so its low bits are the nearest integer. */
            const double sum = column[k] * per_unit + 0x1.8p52;
            int64_t bits = 0;
            memcpy(&bits, &sum, sizeof bits);
            rounded[k] = (int16_t)bits;
        }
    }
    return unit;
}

void LG_ISA(lg_round)(const double *panel, int64_t rows, lg_rough_block *block) {
    _Alignas(64) int16_t rounded[WORDS][LG_ROUGH_ROWS];
    for (int64_t left = 0; left < LG_ROUGH_COLS; left += WORDS) {
        for (int64_t j = 0; j < WORDS; j++) {
            block->units[left + j] =
                round_column(panel + (left + j) * LG_ROUGH_ROWS, rows, rounded[j]);
        }
        for (int64_t pair = 0; 2 * pair < rows; pair += WORDS) {
            words square[WORDS];
            _Pragma("GCC unroll 16") for (int j = 0; j < WORDS; j++) {
                square[j] = *(const words *)&rounded[j][2 * pair];
            }
            transpose(square);
            for (int64_t i = 0; i < WORDS && 2 * (pair + i) < rows; i++) {
                *(words *)&block->pairs[pair + i][left] = square[i];
            }
        }
    }
}

LG_INLINE void add_tile(const lg_rough_block *a, int64_t left, const lg_rough_block *b,
                        int64_t first, int64_t rows, double sums[restrict][LG_ROUGH_COLS]) {
    enum { AHEAD = 32 }; /* pairs of rows */
    words totals[TILE_COLS][2] = {{{0}}};
    for (int64_t pair = 0; 2 * pair < rows; pair++) {
        const words *line = (const words *)&a->pairs[pair][left];
        __builtin_prefetch(&a->pairs[pair + AHEAD][left]);
        __builtin_prefetch(&a->pairs[pair + AHEAD][left + WORDS]);
        UNROLLED for (int k = 0; k < TILE_COLS; k++) {
            const int32_t other = b->pairs[pair][first + k];
            totals[k][0] = add_products(totals[k][0], line[0], other);
            totals[k][1] = add_products(totals[k][1], line[1], other);
        }
    }
    UNROLLED for (int k = 0; k < TILE_COLS; k++) {
        int32_t total[TILE_WIDTH];
        *(words *)total = totals[k][0];
        *(words *)(total + WORDS) = totals[k][1];
#pragma omp simd
        for (int64_t j = 0; j < TILE_WIDTH; j++) {
            sums[first + k][left + j] += total[j] * a->units[left + j] * b->units[first + k];
        }
    }
}

void LG_ISA(lg_add_rough)(const lg_rough_block *a, const lg_rough_block *b, int64_t rows,
                          int64_t cols, double sums[][LG_ROUGH_COLS]) {
    for (int64_t first = 0; first < cols; first += TILE_COLS) {
        for (int64_t left = 0; left < LG_ROUGH_COLS; left += TILE_WIDTH) {
            add_tile(a, left, b, first, rows, sums);
        }
    }
}
