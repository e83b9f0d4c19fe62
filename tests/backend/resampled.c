#include "resampled.h"

lassogrid_validation *try_cv(const problem *p, int64_t folds) {
    lassogrid_resampling resampling = lassogrid_default_resampling();
    resampling.folds = folds;
    lassogrid_validation *validation = NULL;
    lassogrid_cv(&p->x, &p->y, &p->options, &resampling, &validation, &failure);
    return validation;
}

lassogrid_frequencies *try_stability(const problem *p, int64_t resamples) {
    lassogrid_resampling resampling = lassogrid_default_resampling();
    resampling.resamples = resamples;
    lassogrid_frequencies *frequencies = NULL;
    lassogrid_stability(&p->x, &p->y, &p->options, &resampling, &frequencies, &failure);
    return frequencies;
}

problem run_on(problem p, const char *device, int threads) {
    p.options.device = device;
    p.options.threads = threads;
    p.options.min_ratio = p.options.min_ratio > 0 ? p.options.min_ratio : 0.05;
    return p;
}

problem problem_for_halves(void) { return random_problem(5000, 100, 30, LASSOGRID_SOLVER_AUTO); }
