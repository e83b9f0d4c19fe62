/* The logistic loss. It works with the smaller of the two probabilities, which has all its digits.
 */
#ifndef LG_BINOMIAL_H
#define LG_BINOMIAL_H

#include "families/elementary.h"

LG_INLINE double lg_binomial_constant(double y) {
    return y > 0 && y < 1 ? y * log(y) + (1 - y) * log1p(-y) : 0;
}

LG_INLINE lg_row_fit lg_binomial_fit(double y, double constant, double eta) {
    const double odds = lg_exp(-fabs(eta)), larger = 1 / (1 + odds), smaller = odds * larger;
    const lg_row_fit fit = {lg_log1p(odds) + fabs(eta) * (eta > 0 ? 1 - y : y) + constant,
                            eta > 0 ? larger : smaller, eta > 0 ? (y - 1) + smaller : y - smaller,
                            smaller * larger};
    return fit;
}

/* The larger probability is at least a half. */
LG_INLINE lg_row_dual lg_binomial_dual(double eta, double shift) {
    const double odds = lg_exp(-fabs(eta)), larger = 1 / (1 + odds);
    const double rise = eta > 0 ? -shift : shift, taken = lg_min(larger, rise);
    lg_row_dual dual = lg_divergence(odds * larger, fabs(eta) + LG_LOG_2, taken);
    dual.gap += 2 * taken * taken;
    dual.stray += rise - taken;
    return dual;
}

#endif
