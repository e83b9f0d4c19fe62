/* The ways of solving a chunk. Each fills in w, and the points' method and iterations, for the
 * targets that are marked as solved, and may unmark them. The others' weights are finite. */
#ifndef LG_ROUTES_H
#define LG_ROUTES_H

#include "solvers/batch/chunk.h"

/* Whether grids of this length are solved in chunks, for their models or only for their errors. */
bool lg_suits_chunks(const lg_common *common, int64_t lambdas, bool for_models);

/* Start it zeroed but for the grids, which suit. Returns false after the last, and on failure. */
bool lg_next_chunk(lg_batch *batch, lg_chunk *chunk);

/* The λ that the batch's target k is solved at. From λmax up all answers are the same, and one that
 * is far from it has no feature on the edge of entering. */
static inline double lg_solving_lambda(const lg_batch *batch, const lg_grids *grids, int64_t k,
                                       int64_t rank) {
    const double lambda = lg_ranked_lambda(grids, k, rank) * batch->common->lambda_factor;
    const double unit = batch->common->problem.lambda_unit, top = batch->lambda_max[k];
    return lambda >= top * unit ? 2 * top : lambda / unit;
}

/* ---- prepare.c ---- */

/* Completes a staged one, which has any Gram matrix that the plan needs. */
bool lg_prepare_common(lg_common *common, lg_job *job, const lg_job_size *size,
                       lg_batch_route route);

/* ---- homotopies.c ---- */

void lg_prepare_homotopies(lg_common *common);
bool lg_solve_by_homotopies(lg_batch *batch, lg_chunk *chunk);

/* ---- fista.c ---- */

/* Returns false if exact answers are wanted and may not be unique. */
bool lg_prepare_batch_fista(lg_common *common);
bool lg_solve_by_fista(lg_batch *batch, lg_chunk *chunk);

/* Shares of ridge's least eigenvalue plus λ that its rounding, ten times what is seen, may be. By
 * columns, the Gram matrix does not suffer from the penalties' scales, and refines the weights. */
#define LG_MOST_RIDGE_ERROR 1e-6
#define LG_MOST_UNREFINED 1e-8

/* ---- pencil.c ---- */

/* Gives the common its basis, pencil and `low`, if their error at the wanted λ is under this. */
bool lg_form_pencil(lg_common *common, double most_error);
/* As such a share, at a λ on ridge's scale. On any interval it is largest at an end. */
double lg_pencil_error(const lg_common *common, double lambda);

/* ---- basis.c ---- */

/* Returns false if the decomposition cannot serve. */
bool lg_prepare_batch_ridge(lg_common *common);

/* ---- ridge.c ---- */

/* Whether the eigenvectors keep enough digits at this λ of a grid, for models or only errors. */
bool lg_ridge_serves(const lg_common *common, double lambda, bool for_models);
bool lg_solve_by_eigenvectors(lg_batch *batch, lg_chunk *chunk);
/* The relative gap of a point by rows, given the sum of |weight| × lg_rounding_unit. */
double lg_gap_by_rows(const lg_common *common, const lg_point *point, double lambda,
                      double rounding);

#endif
