/* Reads X as doubles. Kernels pass a constant `type`, and so expand once for each. */
#ifndef LG_CPU_READER_H
#define LG_CPU_READER_H

#include "base/elements.h"
#include "cpu/simd.h"

#include <string.h>
#if defined(LG_ISA_AVX512) || defined(LG_ISA_AVX2)
#include <immintrin.h>
#elif defined(LG_ISA_NEON)
#include <arm_neon.h>
#endif

typedef float narrow_vector
    __attribute__((vector_size(LANES * sizeof(float)), aligned(4), may_alias));

LG_INLINE int64_t place_of(const lassogrid_matrix *x, int64_t row, int64_t col) {
    return row * x->row_stride + col * x->col_stride;
}

LG_INLINE double read_one(const void *data, lassogrid_type type, int64_t at) {
    return lg_value_at(data, type, at);
}

/* The compiler would convert a vector of bytes one lane at a time. */
LG_INLINE vector read_bytes(const void *data, lassogrid_type type, int64_t at) {
#if defined(LG_ISA_AVX512)
    const __m128i bytes = _mm_loadu_si64((const char *)data + at);
    return _mm512_cvtepi64_pd(type == LASSOGRID_INT8 ? _mm512_cvtepi8_epi64(bytes)
                                                     : _mm512_cvtepu8_epi64(bytes));
#elif defined(LG_ISA_AVX2)
    const __m128i bytes = _mm_loadu_si32((const char *)data + at);
    return _mm256_cvtepi32_pd(type == LASSOGRID_INT8 ? _mm_cvtepi8_epi32(bytes)
                                                     : _mm_cvtepu8_epi32(bytes));
#elif defined(LG_ISA_NEON)
    /* Each byte goes to the top of its lane, which is read as a fixed-point number. */
    enum { NONE = 0xff, FRACTION_BITS = 56 };
    const uint8x16_t places = {NONE, NONE, NONE, NONE, NONE, NONE, NONE, 0,
                               NONE, NONE, NONE, NONE, NONE, NONE, NONE, 1};
    uint16_t both;
    memcpy(&both, (const char *)data + at, sizeof both);
    const uint8x16_t tops = vqtbl1q_u8(vreinterpretq_u8_u16(vdupq_n_u16(both)), places);
    return type == LASSOGRID_INT8 ? vcvtq_n_f64_s64(vreinterpretq_s64_u8(tops), FRACTION_BITS)
                                  : vcvtq_n_f64_u64(vreinterpretq_u64_u8(tops), FRACTION_BITS);
#else
    return (vector){read_one(data, type, at), read_one(data, type, at + 1)};
#endif
}

/* The same for bytes that are `stride` apart. */
LG_INLINE vector read_spaced_bytes(const void *data, lassogrid_type type, int64_t at,
                                   int64_t stride) {
    if (stride == 1) {
        return read_bytes(data, type, at);
    }
    uint64_t word = 0;
    UNROLLED for (int64_t i = 0; i < LANES; i++) {
        word |= (uint64_t)((const uint8_t *)data)[at + i * stride] << 8 * i;
    }
    return read_bytes(&word, type, 0);
}

LG_INLINE vector read_vector(const void *data, lassogrid_type type, int64_t at) {
    if (type == LASSOGRID_FLOAT32) {
        const narrow_vector narrow = *(const narrow_vector *)((const float *)data + at);
#ifdef LG_ISA_NEON /* for which GCC would convert each lane by itself */
        return vcvt_f64_f32(narrow);
#else
        return __builtin_convertvector(narrow, vector);
#endif
    }
    return type == LASSOGRID_FLOAT64 ? load((const double *)data + at) : read_bytes(data, type, at);
}

LG_INLINE void read_ahead(const void *data, lassogrid_type type, int64_t at) {
    __builtin_prefetch((const char *)data + at * lg_type_bytes(type), 0, 2);
}

/* Kernels pass a constant `weighted` too, so that without weights no product is left. */
LG_INLINE double root_weight(lg_region r, bool weighted, int64_t row) {
    return weighted ? r.root_weights[row] : 1;
}

LG_INLINE vector root_weights(lg_region r, bool weighted, int64_t row) {
    if (weighted) {
        return load(r.root_weights + row);
    }
    return 1 - (vector){0};
}

/* Whether neighbours in memory are in the same row. */
LG_INLINE bool runs_across(const lassogrid_matrix *x) {
    return x->col_stride == 1 && x->row_stride != 1 && x->cols > 1;
}

#endif
