#include "selection/cv/curve.h"

#include <math.h>

/* The error is still falling if the last factor of STEP in λ took LG_LEAST_GAIN off it. Near a
 * limit the excess is at most linear in λ, so about as much again is all that is left to gain. */
static const double STEP = 2;

void lg_finish_errors(double *mean, double *variance, int64_t count, int64_t among, double unit) {
    const double others = fmax((double)among - 1, 1);
    for (int64_t i = 0; i < count; i++) {
        mean[i] = mean[i] / unit / unit;
        variance[i] = sqrt(variance[i] / others) / unit / unit;
    }
}

void lg_restore_ties(double *mean, int64_t count) {
    const double rounding = 1e-13;
    double least = INFINITY;
    for (int64_t i = 0; i < count; i++) {
        least = fmin(least, mean[i]);
    }
    for (int64_t i = 0; i < count; i++) {
        mean[i] = mean[i] <= least + rounding ? least : mean[i];
    }
}

static double strength(const lassogrid_solutions *path, int64_t row) {
    return path->radii ? -path->radii[row] : path->lambdas[row];
}

int64_t lg_least_error(const lassogrid_solutions *path, const double *mean) {
    int64_t best = 0;
    for (int64_t row = 1; row < path->n_lambdas; row++) {
        const bool wins_tie = mean[row] == mean[best] && strength(path, row) > strength(path, best);
        best = mean[row] < mean[best] || wins_tie || isnan(mean[best]) ? row : best;
    }
    return best;
}

int64_t lg_within_one_se(const lassogrid_solutions *path, const double *mean, const double *se,
                         int64_t at_min) {
    int64_t best = at_min;
    for (int64_t row = 0; row < path->n_lambdas; row++) {
        if (mean[row] <= mean[at_min] + se[at_min] && strength(path, row) > strength(path, best)) {
            best = row;
        }
    }
    return best;
}

/* `sign` is 1 for the small end and −1 for the large one, so that sign × λ rises inwards. */
static bool falls_towards(const lassogrid_solutions *path, const double *mean, int64_t at_min,
                          double share, double negligible, double sign) {
    const double here = sign * path->lambdas[at_min], step_back = here * pow(STEP, sign);
    int64_t beyond = 0, back = at_min;
    double largest = 0;
    for (int64_t row = 0; row < path->n_lambdas; row++) {
        const double place = sign * path->lambdas[row], so_far = sign * path->lambdas[back];
        beyond += place < here;
        /* The nearest λ that is a whole step back, or else the farthest. */
        back = (so_far < step_back ? place > so_far : place >= step_back && place < so_far) ? row
                                                                                            : back;
        largest = fmax(largest, mean[row]);
    }
    const double gain = mean[back] - mean[at_min];
    return (double)beyond < share * (double)path->n_lambdas &&
           gain > fmax(LG_LEAST_GAIN * mean[at_min], negligible * largest);
}

lg_end lg_falling_end(const lassogrid_solutions *path, const double *mean, int64_t at_min,
                      double share, double negligible) {
    if (falls_towards(path, mean, at_min, share, negligible, 1)) {
        return LG_SMALL_END;
    }
    return falls_towards(path, mean, at_min, share, negligible, -1) ? LG_LARGE_END : LG_NEITHER_END;
}
