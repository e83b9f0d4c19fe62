/* Cross-validation and stability selection of small problems, on the device in their options. */
#ifndef BACKEND_RESAMPLED_H
#define BACKEND_RESAMPLED_H

#include "sweeps.h"

/* Both give NULL, with the reason in `failure`, if the call fails. */
lassogrid_validation *try_cv(const problem *p, int64_t folds);
lassogrid_frequencies *try_stability(const problem *p, int64_t resamples);

/* On this device with so many threads, and on a grid that stays as it is. */
problem run_on(problem p, const char *device, int threads);

/* Just large enough for halves to share their passes. */
problem problem_for_halves(void);

#endif
