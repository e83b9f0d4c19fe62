/* The top of the path, where only the unpenalised features are fitted. */
#ifndef LG_START_H
#define LG_START_H

#include "problem/request.h"
#include "solvers/double_double/fallback.h"

/* Their Gram matrix is factored on the host, so there is a limit unless the factor is sparse. */
enum { LG_MAX_UNPENALISED = 10000 };

/* The longest residual that counts as none where λ is positive, however large the weights are. */
static const double LG_EXACT_RESIDUAL = 1e-11;

/* Whether the unpenalised features fit y to rounding. */
static inline bool lg_is_exact_fit(const lg_point *point) {
    return sqrt(point->squares) <= lg_min(1e-13 * (1 + point->measures.size), LG_EXACT_RESIDUAL);
}

/* For the current target. Also sets problem->inverse_norm, and excludes the unpenalised features
 * that add nothing to the earlier ones. */
bool lg_find_start(lg_problem *problem, lg_start *start);
/* The same, leaving the fallback open if the start needed it. */
bool lg_find_start_with(lg_problem *problem, lg_fallback *fallback, lg_start *start);

/* Fails, for an ill-conditioned start that the double-double solver cannot take on. */
bool lg_refuse_start(int32_t column, lassogrid_error *error);

#endif
