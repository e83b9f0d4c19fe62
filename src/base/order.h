/* Order statistics. */
#ifndef LG_ORDER_H
#define LG_ORDER_H

#include <stdint.h>

/* The k-th smallest of `count` values, counting from 0. Reorders them. */
static inline double lg_select_smallest(double *values, int64_t count, int64_t k) {
    for (int64_t low = 0, high = count; high - low > 1;) {
        const double pivot = values[low + (high - low) / 2];
        int64_t below = low;
        for (int64_t i = low; i < high; i++) { /* branch-free partition */
            const double value = values[i];
            values[i] = values[below];
            values[below] = value;
            below += value < pivot;
        }
        if (k < below) {
            high = below;
        } else if (below > low) {
            low = below;
        } else { /* the pivot is the least: take out its copies */
            for (int64_t i = low; i < high; i++) {
                if (values[i] == pivot) {
                    values[i] = values[low];
                    values[low++] = pivot;
                }
            }
            if (k < low) {
                return pivot;
            }
        }
    }
    return values[k];
}

#endif
