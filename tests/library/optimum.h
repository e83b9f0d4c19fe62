/* A second opinion, in quadruple precision, where the referee's dual points are too crude. */
#ifndef LIBRARY_OPTIMUM_H
#define LIBRARY_OPTIMUM_H

#include "data.h"

/* How far a row's objective is above the least, as a fraction. It solves on from the row to the
 * optimum, and gives 1 if it cannot. */
double excess_over_optimum(const problem *p, const lassogrid_solutions *s, int64_t row);

/* Whether a row's residual is the rounding of its terms, and at most 1e-10 of y's squares. */
bool is_exact_fit(const problem *p, const lassogrid_solutions *s, int64_t row);

/* 1 − R² of a row's coefficients and intercept, as they are stored. */
double share_unexplained(const problem *p, const lassogrid_solutions *s, int64_t row);

#endif
