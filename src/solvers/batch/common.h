/* The work on X that all targets share, for all the rows or for one fold.
 *
 * Its problem is staged for a made-up target of norm 1. A real target that is centred and weighted,
 * but not scaled, then has the same penalties and bounds, and differs only in its linear terms. So
 * weights, gradients and λ in this folder are a sweep's, times the target's norm.
 */
#ifndef LG_COMMON_H
#define LG_COMMON_H

#include "problem/batch_cost.h"
#include "solvers/ridge/decomposition.h"

typedef struct {
    double least, most;
} lg_lambda_range;

/* Ridge's Gram matrix and penalty in its basis, which are the diagonals a and b; on the host. */
typedef struct {
    double *a, *b;
    /* For a basis from pencil.c, its μ and each vector's squared norm. Otherwise the shift is 0. */
    double shift, *squares;
} lg_pencil;

/* Do not move it, and close it whether or not any step worked. */
typedef struct {
    lassogrid_options options;
    double lambda_factor; /* a grid's λ means this times as much here: 1, except in a fold */
    lg_batch_route route;
    lg_problem problem;
    lassogrid_matrix made_up;

    lg_matrix terms; /* on the device, as `measure` takes them */
    /* The unpenalised features, and G_free⁻¹·G[free, :] on the device. */
    const int32_t *free;
    lg_matrix explained;

    lg_matrix host_gram;  /* dense, for the homotopies */
    const double *fields; /* for FISTA */

    /* Ridge's weights are coordinates·(a + λ·b)⁻¹ in a basis, with a and b in `spectrum`. The
     * unpenalised features' come first, and have b = 0. By rows, the basis is of the dual. */
    lg_ridge *ridge; /* also for targets that go one by one; or NULL */
    /* The ends of the grid, in the user's units. Preparing finds them if they are negative, and
     * makes the least infinite if no basis serves it. */
    lg_lambda_range wanted;
    bool by_rows;
    lg_matrix basis, spectrum;
    lg_pencil pencil;
    double low;                    /* at most K's least eigenvalue, on the basis's side */
    const double *squared_factors; /* by feature, from the dual's correlations to the weights */
    /* By rows: from the coordinates to the unpenalised weights, and those features' columns of −I.
     */
    lg_matrix free_weights, free_places;

    lg_buffer terms_room, host_room, free_room, explained_room, route_room, basis_room,
        spectrum_room, pencil_room;
} lg_common;

/* The arrays that the options point to must outlive it. */
bool lg_stage_common(lg_common *common, lg_backend *backend, const lassogrid_matrix *x,
                     const lassogrid_options *options, bool form_gram);
/* Lets it outlive the worker that staged it. */
void lg_hand_over_common(lg_common *common, lg_backend *backend);
void lg_close_common(lg_common *common);

lg_lambda_range lg_ends_of(const double *lambdas, int64_t count);

/* From a λ of the grid, in the user's units. */
static inline double lg_batch_lambda(const lg_common *common, double lambda) {
    return lambda * common->lambda_factor / common->problem.lambda_unit;
}
static inline double lg_ridge_lambda(const lg_common *common, double lambda) {
    return lambda * common->lambda_factor / common->ridge->lambda_unit;
}

#endif
