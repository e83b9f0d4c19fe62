/* The degrees of freedom of a path's coefficients. One that is 0 or at a bound has none. */
#ifndef LG_FREEDOM_H
#define LG_FREEDOM_H

#include "problem/columns.h"
#include "tasks/call.h"

static inline bool lg_is_movable(const lassogrid_solutions *path, const lassogrid_options *options,
                                 int64_t at) {
    const double value = path->coef_value[at],
                 *bounds = value > 0 ? options->upper : options->lower;
    return value != 0 && (!bounds || value != bounds[path->coef_feature[at]]);
}

/* Whether ridge terms act on the coefficients where λ is above 0. */
static inline bool lg_shares_freedom(const lg_problem *problem) {
    return lg_has_ridge(problem) && !problem->options->relax;
}

/* Where none do, the others have the rank of their columns, and this writes those rows alone.
 * `null` is a basis of the null space of `columns`, dense on the host. */
bool lg_rank_freedom(const lassogrid_solutions *path, lg_selection columns, lg_matrix null,
                     double *freedom);

/* With ridge terms they share tr G(G + λ·ridge)⁻¹, G being their Gram matrix. `gram` is that of
 * `columns`, on the host; no other feature has a coefficient. */
bool lg_trace_freedom(const lassogrid_solutions *path, lg_selection columns, lg_matrix gram,
                      double *freedom);

/* Likewise for the other families, with their loss's Hessian for G. It writes only the rows with λ
 * above 0 and a coefficient that can move. */
bool lg_trace_curvature(lg_call *call, const lassogrid_solutions *path, double *freedom);

#endif
