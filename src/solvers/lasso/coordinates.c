#include "solvers/lasso/coordinates.h"

/* It passes over features with less. */
static const double LEAST_CURVATURE = 1e-4;

LG_VECTORISED static lg_small_pass pass(const lg_small_lasso *given, double lambda,
                                        double *restrict w, double *restrict gradient) {
    const lg_small_lasso lasso = *given;
    lg_small_pass made = {0};
    for (int64_t j = 0; j < lasso.size; j++) {
        const double *column = lasso.gram + j * lasso.size, penalty = lambda * lasso.penalty[j];
        const double added = lasso.diagonal ? lasso.diagonal[j] : 0, old = w[j];
        if (((int)(old == 0) & (int)(fabs(gradient[j]) <= penalty)) ||
            !(column[j] + added >= LEAST_CURVATURE)) {
            continue;
        }
        const double curvature = column[j] + added;
        const double free = lg_soft_threshold(old * curvature + gradient[j], penalty) / curvature;
        w[j] = lasso.lower ? lg_min(lasso.upper[j], lg_max(lasso.lower[j], free)) : free;
        const double step = w[j] - old;
        for (int64_t i = 0; i < lasso.size; i++) {
            gradient[i] -= step * column[i];
        }
        gradient[j] -= step * added;
        made.longest = lg_max(made.longest, fabs(step));
        made.moves++;
        made.changes += (int)((old > 0) != (w[j] > 0)) | (int)((old < 0) != (w[j] < 0));
    }
    return made;
}

lg_small_pass lg_pass_over_lasso(const lg_small_lasso *lasso, double lambda, double *w,
                                 double *gradient) {
    return pass(lasso, lambda, w, gradient);
}
