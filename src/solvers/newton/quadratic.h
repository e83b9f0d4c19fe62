/* Exact solutions, for many λ and linear terms c at once, of
 *
 *     min ½wᵀHw − c·w + λ Σ (l1·|w| + ½·l2·w²),   lower ≤ w ≤ upper
 *
 * Weights whose signs are *settled* are eliminated by one Cholesky factor, and the homotopy solves
 * for the *open* ones that are left. The factor has the ridge terms of one λ; the rest of them lags
 * a step behind, as the loss's own curvature does. */
#ifndef LG_QUADRATIC_H
#define LG_QUADRATIC_H

#include "solvers/lasso/homotopy.h"

/* Start it zeroed. The caller fills in the first two paragraphs. */
typedef struct {
    lg_matrix hessian;
    double curvature;   /* its largest element */
    double scale;       /* of the terms that H and c are differences of; at least the curvature */
    double least_pivot; /* of the weights with no penalty */

    lg_penalty *penalties;
    double *start;  /* near the first solution */
    double *shifts; /* what the factor adds to H's diagonal; its excess holds the lagged weights */
    int32_t *ranks; /* of weights that tie, the lowest enters */
    int8_t *signs;  /* 0 for an open one */

    lg_pool *pool;
    int64_t count, settled;
    int32_t *order; /* the settled, and then the open; with room for one more */
    bool is_factored, is_started;
    lg_matrix eliminated; /* H in that order: the factor, the coupling and the Schur complement */
    lg_small_lasso lasso;
    lg_homotopy homotopy;
    lg_buffer array_room, factor_room, lasso_room, side_room, host_room;
} lg_quadratic;

/* Makes room for so many weights. */
bool lg_open_quadratic(lg_quadratic *q, lg_pool *pool, int64_t count);

/* Sets a weight's penalty, start and sign. `far` is about the farthest that it may go. */
void lg_place_weight(lg_quadratic *q, int64_t i, lg_penalty p, double near, double far);

/* A settled weight's pivot must be over this. */
double lg_least_settled_pivot(const lg_quadratic *q);

/* What a weight's sign, and its lagged value w, add to its linear term. */
LG_INLINE double lg_settled_side(const lg_quadratic *q, int64_t i, double lambda, double w) {
    const lg_penalty p = q->penalties[i];
    return (q->shifts[i] - lambda * p.l2) * w - lambda * q->signs[i] * p.l1;
}

/* Whether a solution is near the right one, although so many settled weights left their pieces. */
static inline bool lg_are_few_strays(int64_t strays, int64_t settled) {
    return strays <= 2 + settled / 16;
}

/* All on the host. w comes in with the lagged weights. NULL λ are all 0. */
bool lg_solve_quadratic(lg_quadratic *q, const double *lambdas, lg_matrix linear, lg_matrix w);

#endif
