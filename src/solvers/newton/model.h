/* Solves the quadratic model on the working set, for many λ and linear terms c at once:
 *
 *     min ½wᵀHw − c·w + λ Σ (l1·|w| + ½·l2·w²),   lower ≤ w ≤ upper
 *
 * Members whose signs are *settled* are eliminated by one Cholesky factor, and the homotopy solves
 * for the *open* ones that are left. The factor has the ridge terms of one λ; the rest of them lags
 * a step behind, as the loss's own curvature does. */
#ifndef LG_MODEL_H
#define LG_MODEL_H

#include "problem/basis.h"
#include "solvers/lasso/homotopy.h"
#include "solvers/newton/variables.h"

typedef struct {
    lg_pool pool;
    lg_variables *set;
    bool is_unpenalised; /* λ is 0, so no weight has a kink there */
    double ridge_lambda;
    /* Without a factor: about the objective, and the share of it that a solution may miss. */
    double objective, goal;
    bool is_rough; /* that is judged by the step that is left, since it will not be certified */
    double least_scale; /* of the terms that H and c are differences of, where that can be above
                           theirs */
    /* Curvatures that hold all weights, or the unpenalised ones, near their last values. */
    double damping, free_damping;

    int64_t count, settled;
    lg_penalty *penalties; /* by slot */
    int8_t *signs;         /* by slot, and 0 for an open one */
    int32_t *order;        /* the settled slots, and then the open */
    lg_matrix terms;       /* on the device, as `measure` takes them */
    double *shifts;        /* by slot: what the factor adds to H's diagonal */

    /* The members with no penalty: how many, the least pivot of their Hessian, and whether some of
     * them depend on the others, as far as it can tell. Those stay where they are. */
    int64_t unpenalised;
    double least_pivot;
    bool has_dependents;
    lg_basis basis;

    bool is_factored, is_started;
    lg_matrix eliminated; /* H in that order: the factor, the coupling and the Schur complement */
    lg_small_lasso lasso;
    double *start;
    lg_homotopy homotopy;

    lg_buffer slot_room, terms_room, factor_room, lasso_room, side_room, host_room, value_room;
} lg_model;

/* Takes the set as it is now, and extends its Hessian. The two columns of w, on the host and by
 * slot, are weights near the first solution and about the farthest that they may go. */
bool lg_prepare_model(lg_model *model, lg_matrix w);

/* All on the host. w comes in with the lagged weights. */
bool lg_solve_model(lg_model *model, const double *lambdas, lg_matrix linear, lg_matrix w);

/* descend.c: what that does where the Hessian is not whole. */
bool lg_descend_model(lg_model *model, const double *lambdas, lg_matrix linear, lg_matrix w);

static inline double lg_model_scale(const lg_model *model) {
    return lg_max(model->set->curvature, model->least_scale);
}

#endif
