/* Least squares on many sparse columns, such as the indicators of fixed effects. */
#ifndef LG_SPARSE_BASIS_H
#define LG_SPARSE_BASIS_H

#include "solvers/sparse/factor.h"

typedef struct {
    lg_sparse_gram gram;
    lg_sparse_factor factor;
    int32_t *listed; /* by place: where the column is in the caller's list */
    double *shift, *x;
    double inverse_trace; /* bounds that of the independent columns' Gram matrix */
    lg_buffer room;
} lg_sparse_basis;

/* For rising features. Sets dependent[i] to 1 for those that seem to be combinations of earlier
 * ones, which the caller must confirm, and to 0 for the rest. False, with no error, if a dense
 * factor is the better tool. */
bool lg_find_sparse_basis(lg_sparse_basis *basis, lg_pool *pool, const lg_problem *problem,
                          const int32_t *features, int64_t count, double *dependent);

/* Adds the independent columns' least-squares step at these gradients to w. Returns the squared
 * norm of the fit's step. */
double lg_add_basis_step(lg_sparse_basis *basis, const double *gradient, double *w);

#endif
