/* The Poisson loss. */
#ifndef LG_POISSON_H
#define LG_POISSON_H

#include "families/elementary.h"

LG_INLINE double lg_poisson_constant(double y) { return y > 0 ? log(y) : 0; }

/* Where lg_exp clamps the mean, the loss still rises. */
LG_INLINE lg_row_fit lg_poisson_fit(double y, double constant, double eta) {
    const double mean = lg_exp(eta), miss = y - mean;
    const lg_row_fit fit = {y * (constant - eta) - miss + mean * lg_max(0, eta - LG_MOST_EXPONENT),
                            mean, miss, mean};
    return fit;
}

LG_INLINE lg_row_dual lg_poisson_dual(double eta, double shift) {
    return lg_divergence(lg_exp(eta), fabs(eta), shift);
}

#endif
