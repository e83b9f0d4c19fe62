/* Several problems side by side, so that one vector operation serves them all. */
#ifndef LG_BASE_LANES_H
#define LG_BASE_LANES_H

enum { LG_LANES = 8 }; /* a line of them is then one of the cache */

typedef double lg_lanes __attribute__((vector_size(8 * LG_LANES), aligned(8), may_alias));

/* Sums that keep what each addition lost, by Kahan's method. Start them at 0. */
typedef struct {
    lg_lanes sum, lost;
} lg_careful_lanes;

__attribute__((always_inline)) static inline void lg_add_carefully(lg_careful_lanes *to,
                                                                   const lg_lanes *terms) {
    const lg_lanes step = *terms + to->lost, sum = to->sum + step;
    to->lost = step - (sum - to->sum);
    to->sum = sum;
}

/* In pairs, which is exact where the lanes are alike. */
__attribute__((always_inline)) static inline double lg_total_of(const lg_lanes *lanes) {
    const lg_lanes v = *lanes;
    return ((v[0] + v[4]) + (v[2] + v[6])) + ((v[1] + v[5]) + (v[3] + v[7]));
}

#endif
