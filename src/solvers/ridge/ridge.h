/* The path for l1_ratio 0. */
#ifndef LG_RIDGE_H
#define LG_RIDGE_H

#include "problem/request.h"

/* What the targets of one problem share. */
typedef struct lg_ridge lg_ridge;

/* For a problem with ridge terms. It decomposes only if the automatic grid needs that. Free
 * *shared in any case. */
bool lg_open_ridge(lg_job *job, const lg_request *request, bool for_batches, lg_ridge **shared);
/* For so many targets that will borrow it, at λ between these: factors or decomposes, unless Krylov
 * methods solve the problem's own target in its share of the time. */
bool lg_share_ridge(lg_job *job, const lg_request *request, lg_ridge *ridge, double least_lambda,
                    double most_lambda, int64_t targets);
/* Finds its eigenvectors, for batches, if they are of any use and fit. */
bool lg_find_ridge_vectors(lg_job *job, lg_ridge *ridge);
bool lg_ridge_has_bounds(const lg_ridge *ridge);

/* Opens *shared if it is NULL, and writes the automatic grid unless the options have their own. */
bool lg_begin_ridge_path(lg_job *job, const lg_request *request, double *lambdas,
                         lg_ridge **shared);
/* Then adds a row for each λ. */
bool lg_add_ridge_path(lg_job *job, const lg_request *request, lassogrid_result *result,
                       lg_ridge *shared);
void lg_free_ridge(lg_ridge *shared); /* accepts NULL */

#endif
