/* Reading a curve of held-out errors, whose λ may be in any order. */
#ifndef LG_CURVE_H
#define LG_CURVE_H

#include "lassogrid.h"

/* The share of the error that is worth a longer grid. */
static const double LG_LEAST_GAIN = 1e-3;
/* A gain that is this small beside the largest error may only polish an exact fit. */
static const double LG_NEGLIGIBLE = 1e-10;

/* Takes one more fold's errors into their weighted mean and variance, given its share of the weight
 * so far. */
static inline void lg_add_fold(double *mean, double *variance, const double *errors, int64_t count,
                               double share) {
    for (int64_t i = 0; i < count; i++) {
        const double step = errors[i] - mean[i];
        mean[i] += share * step;
        variance[i] = (1 - share) * (variance[i] + share * step * step);
    }
}

/* From the variance among so many, to the standard error; and both out of their unit. */
void lg_finish_errors(double *mean, double *variance, int64_t count, int64_t among, double unit);

/* For errors that are shares of a count, where rounding may have broken ties for the least. */
void lg_restore_ties(double *mean, int64_t count);

/* The row of the least error. Ties go to the larger λ, or the smaller radius. */
int64_t lg_least_error(const lassogrid_solutions *path, const double *mean);

/* The row of the largest λ whose error is at most this one's plus its standard error. */
int64_t lg_within_one_se(const lassogrid_solutions *path, const double *mean, const double *se,
                         int64_t at_min);

typedef enum { LG_NEITHER_END, LG_SMALL_END, LG_LARGE_END } lg_end;

/* The end of a grid of λ, if any, that has the least error within this share of the grid from it,
 * and still falling: by more than `negligible` times the largest error. */
lg_end lg_falling_end(const lassogrid_solutions *path, const double *mean, int64_t at_min,
                      double share, double negligible);

#endif
