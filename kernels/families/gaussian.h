/* The squared loss, for groups. Its quadratic model is the loss itself. */
#ifndef LG_GAUSSIAN_H
#define LG_GAUSSIAN_H

#include "families/elementary.h"

LG_INLINE lg_row_fit lg_gaussian_fit(double y, double eta) {
    const lg_row_fit fit = {0.5 * (y - eta) * (y - eta), eta, y - eta, 1};
    return fit;
}

LG_INLINE lg_row_dual lg_gaussian_dual(double shift) {
    const lg_row_dual dual = {0.5 * shift * shift, 0};
    return dual;
}

#endif
