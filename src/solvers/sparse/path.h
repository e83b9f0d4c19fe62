/* The path where the Gram matrix has a sparse factor. docs/method.md explains it. */
#ifndef LG_SPARSE_PATH_H
#define LG_SPARSE_PATH_H

#include "problem/request.h"

/* Adds rows for these staged, falling λ, from any weights by feature within the bounds, or NULL for
 * 0. It stops, with no error, at a λ that it cannot certify, and at once if the factor is not
 * sparse. */
bool lg_factor_path(lg_job *job, const lg_request *request, lassogrid_result *result,
                    const double *w, const double *lambdas, int64_t count);

/* Some features, by rising number, with any others held. w and its gradients have a column for each
 * λ. */
typedef struct {
    const int32_t *features;
    lg_matrix w, gradients;
} lg_subproblem;

/* Solves it from w, and adds to each point's iterations. Its factor is too dense if it would take
 * over `most_work`; then w is as it was. */
typedef enum { LG_SOLVED, LG_STALLED, LG_TOO_DENSE } lg_factor_outcome;
lg_factor_outcome lg_solve_by_factor(const lg_problem *problem, lg_subproblem part,
                                     const double *lambdas, double most_work, lg_point *points);

#endif
