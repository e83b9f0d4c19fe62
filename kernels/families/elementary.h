/* What the families share. The C library's exp and log are calls, which keep a loop from
 * vectorising; these are within a few roundings of them. */
#ifndef LG_ELEMENTARY_H
#define LG_ELEMENTARY_H

#include "arithmetic.h"

#include <string.h>

/* e to this power can be squared, and so can its inverse. */
#define LG_MOST_EXPONENT 300.0
#define LG_LOG_2 0.6931471805599453

LG_INLINE double lg_from_bits(uint64_t bits) {
    double value = 0;
    memcpy(&value, &bits, sizeof value);
    return value;
}

LG_INLINE uint64_t lg_bits_of(double value) {
    uint64_t bits = 0;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

/* Of x clamped to ±LG_MOST_EXPONENT: 2^k times a Taylor series in what is left of x. */
LG_INLINE double lg_exp(double x) {
    const double whole = 0x1.8p52; /* adding it leaves the nearest integer in the last bits */
    x = lg_max(-LG_MOST_EXPONENT, lg_min(LG_MOST_EXPONENT, x));
    const double shifted = x * (1 / LG_LOG_2) + whole, k = shifted - whole;
    const double r = (x - k * 0x1.62e42fee00000p-1) - k * 0x1.a39ef35793c76p-33;
    const double r2 = r * r, r4 = r2 * r2;
    const double low = (1.0 / 2 + r * (1.0 / 6)) + r2 * (1.0 / 24 + r * (1.0 / 120));
    const double middle = (1.0 / 720 + r * (1.0 / 5040)) + r2 * (1.0 / 40320 + r * (1.0 / 362880));
    const double high =
        (1.0 / 3628800 + r * (1.0 / 39916800)) + r2 * (1.0 / 479001600 + r * (1.0 / 6227020800));
    return (1 + (r + r2 * (low + r4 * (middle + r4 * high)))) *
           lg_from_bits((lg_bits_of(shifted) + 1023) << 52);
}

/* log((1 + s)/(1 − s)), for |s| ≤ 0.172. */
LG_INLINE double lg_log_ratio(double s) {
    const double z = s * s, z2 = z * z, z4 = z2 * z2;
    const double low = (2.0 / 3 + z * (2.0 / 5)) + z2 * (2.0 / 7 + z * (2.0 / 9));
    const double high = (2.0 / 11 + z * (2.0 / 13)) + z2 * (2.0 / 15 + z * (2.0 / 17));
    return s * (2 + z * (low + z4 * (high + z4 * (2.0 / 19))));
}

/* log(1 + t), for t from 0 to 1. */
LG_INLINE double lg_log1p(double t) {
    const double halved = t > 0.414 ? 1 : 0;
    return halved * LG_LOG_2 + lg_log_ratio((t - halved) / (t + 2 + halved));
}

/* For a positive x that is finite and not subnormal. */
LG_INLINE double lg_log(double x) {
    const uint64_t one = 0x3ff0000000000000, root_half = 0x3fe6a09e667f3bcd;
    const uint64_t exponent = (lg_bits_of(x) + one - root_half) >> 52;
    const double m = lg_from_bits(lg_bits_of(x) + one - (exponent << 52));
    const double k = lg_from_bits(lg_bits_of(0x1p52) + exponent) - (0x1p52 + 1023);
    return k * LG_LOG_2 + lg_log_ratio((m - 1) / (m + 1));
}

/* One row at its η, for a weight of 1. */
typedef struct {
    double loss;       /* half the deviance */
    double mean, miss; /* y − mean, without cancellation */
    double curvature;
} lg_row_fit;

/* A dual point gives each row another mean. `stray` of the shift to it would leave the means that
 * the family can have, and is not taken. `gap` bounds the Fenchel–Young gap of the rest. */
typedef struct {
    double gap, stray;
} lg_row_dual;

/* For q·log(q/p) − q + p, with q = p + shift and depth ≥ |log p|. The χ² bound is twice that near
 * p, and the second serves where p has vanished. */
LG_INLINE lg_row_dual lg_divergence(double p, double depth, double shift) {
    const double taken = lg_max(-p, shift), q = p + taken;
    const lg_row_dual dual = {lg_min(p + q * (q + depth), taken * taken / p), shift - taken};
    return dual;
}

#endif
