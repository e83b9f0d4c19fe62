/* Small problems, solved whole through the public interface. */
#ifndef BACKEND_SWEEPS_H
#define BACKEND_SWEEPS_H

#include "fixture.h"

typedef struct {
    lassogrid_matrix x, y;
    lassogrid_options options;
} problem;

/* Column-major, with each column correlated to the one before and a sparse true model. */
problem random_problem(int64_t rows, int64_t cols, int64_t n_lambdas, lassogrid_solver solver);

/* These return the problem with one more option, or with `density` of its X kept, in CSC. */
problem with_weights(problem p);
problem with_ridge(problem p);
problem with_bounds(problem p);
problem with_factors(problem p); /* feature 1 is unpenalised, and feature 5 excluded */
problem made_sparse(problem p, double density);
/* Its y is noisier, and rounded to two or three values. */
problem with_family(problem p, lassogrid_family family);
problem with_groups(problem p); /* runs of four columns */
/* Its y gains columns, each a mix of the first and a column of X. */
problem with_joint_targets(problem p, int64_t targets);

/* NULL, with the reason in `failure`, if the sweep fails. */
lassogrid_result *try_sweep(const problem *p, const char *device);
/* Asserts that it ran on that device and converged everywhere. */
lassogrid_result *sweep(const problem *p, const char *device);

/* Sweeps on the CPU and on the device under test. The objectives must agree, and with the default
 * solver also the supports and the coefficients. */
void assert_devices_agree(const problem *p);

#endif
