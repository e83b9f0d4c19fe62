/* Pairs of columns in 16 bits, and the two products of fused.c with them, in single precision. */
#include "cpu/simd.h"

#include <string.h>

enum { WORDS = 2 * LANES, TOGETHER = LG_GROUP / 2, AHEAD = 256 }; /* rows, pairs, and rows */

typedef float singles __attribute__((vector_size(sizeof(vector)), aligned(4), may_alias));
typedef int32_t words __attribute__((vector_size(sizeof(vector)), aligned(4), may_alias));
typedef uint32_t bits __attribute__((vector_size(sizeof(vector)), aligned(4), may_alias));

/* What 1 stands for, with a step to spare for the other column's bits. */
LG_INLINE double unit_of(const double *column, int64_t length) {
    int64_t largest = 0; /* sizes are in the order of their bits */
#pragma omp simd reduction(max : largest)
    for (int64_t i = 0; i < length; i++) {
        int64_t size = 0;
        memcpy(&size, column + i, sizeof size);
        largest = lg_imax(largest, size & INT64_MAX);
    }
    double size = 0;
    memcpy(&size, &largest, sizeof size);
    return lg_max(size, 1e-100) / (INT16_MAX - 1);
}

/* The sum's last place is 1, so its low bits are the nearest integer. */
LG_INLINE uint32_t low_half_of(float value) {
    const float sum = value + 0x1.8p23F;
    uint32_t word = 0;
    memcpy(&word, &sum, sizeof word);
    return word & UINT16_MAX;
}

/* The second column is read as the whole word, so its half makes up for the first one's. */
void LG_ISA(lg_coarsen)(const double *columns, int64_t length, uint32_t *pairs, double units[2]) {
    const double *first = columns, *second = columns + length;
    const double one = unit_of(first, length), other = unit_of(second, length);
    const double per_one = 1 / one, per_other = 1 / other;
#pragma omp simd
    for (int64_t i = 0; i < length; i++) {
        const uint32_t low = low_half_of((float)(first[i] * per_one));
        const float rest = (float)(second[i] * per_other) - (float)(int32_t)low * 0x1p-16F;
        pairs[i] = low_half_of(rest) << 16 | low;
    }
    units[0] = one * 0x1p-16;
    units[1] = other * 0x1p-16;
}

LG_INLINE singles first_of(const uint32_t *pairs) {
    return __builtin_convertvector((words)(*(const bits *)pairs << 16), singles);
}

LG_INLINE singles second_of(const uint32_t *pairs) {
    return __builtin_convertvector(*(const words *)pairs, singles);
}

LG_INLINE double total_of(singles value) {
    typedef float half __attribute__((vector_size(sizeof value / 2)));
    half halves[2];
    memcpy(halves, &value, sizeof value);
    return sum_of_lanes(__builtin_convertvector(halves[0] + halves[1], vector));
}

LG_INLINE void read_and_add(const lg_coarse_fusion *f, const uint32_t *fresh, const uint32_t *old,
                            const float weights[LG_GROUP], double dots[LG_GROUP]) {
    const int64_t length = f->length;
    const float *in = f->in;
    float *out = f->out;
    singles partial[LG_GROUP] = {{0}}, by[LG_GROUP];
    UNROLLED for (int k = 0; k < LG_GROUP; k++) { by[k] = weights[k] - (singles){0}; }
    for (int64_t i = 0; i < length; i += WORDS) {
        const singles factor = *(const singles *)(in + i);
        singles even = *(singles *)(out + i), odd = {0};
        UNROLLED for (int64_t k = 0; k < TOGETHER; k++) {
            __builtin_prefetch(fresh + k * length + i + AHEAD);
            partial[2 * k] += first_of(fresh + k * length + i) * factor;
            partial[2 * k + 1] += second_of(fresh + k * length + i) * factor;
            even += first_of(old + k * length + i) * by[2 * k];
            odd += second_of(old + k * length + i) * by[2 * k + 1];
        }
        *(singles *)(out + i) = even + odd;
    }
    UNROLLED for (int k = 0; k < LG_GROUP; k++) { dots[k] = total_of(partial[k]); }
}

void LG_ISA(lg_fuse_coarse)(const lg_coarse_fusion *f) {
    const int64_t end = f->first + f->count;
    const uint32_t *old = f->pairs + f->first / 2 * f->length;
    float weights[LG_GROUP] = {0};
    for (int64_t first = f->first; f->count > 0 && first <= end; first += LG_GROUP) {
        const uint32_t *fresh = first < end ? f->pairs + first / 2 * f->length : old;
        double dots[LG_GROUP];
        read_and_add(f, fresh, old, weights, dots);
        for (int64_t k = 0, j = first; first < end && k < LG_GROUP; k++, j++) {
            f->values[j] += f->slopes[j] * f->units[j] * dots[k];
            weights[k] = (float)(f->values[j] * f->units[j] * f->gain);
        }
        old = fresh;
    }
}
