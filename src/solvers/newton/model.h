/* The loss's quadratic model on the working set, with the penalty, for many λ at once. */
#ifndef LG_MODEL_H
#define LG_MODEL_H

#include "problem/basis.h"
#include "solvers/newton/condensed.h"
#include "solvers/newton/coordinates.h"
#include "solvers/newton/grouped.h"

/* Ridge's kernel, which lasts for the whole path. All on the host. */
typedef struct {
    lg_matrix matrix; /* without data until it is needed */
    lg_matrix factor; /* with no columns if it failed */
    double looseness; /* an intercept's Λ⁻¹ */
    lg_buffer room;
} lg_kernel;

typedef struct {
    lg_pool pool;
    lg_variables *set;
    bool is_unpenalised; /* λ is 0, so no weight has a kink there */
    /* Its solver, if that is one of these. The kernel's takes no linear terms. */
    bool is_cycling, is_factored, is_condensed, uses_kernel;
    double ridge_lambda;
    lg_aim aim;
    bool is_alone; /* its Hessian will serve one step of one λ */
    double products,
        most_products;  /* in the last descent, and that would cost more than a factor */
    double least_scale; /* of the terms that H and c are differences of, where that can be above
                           theirs */
    /* Curvatures that hold all weights, or the unpenalised ones, near their last values. */
    double damping, free_damping;
    bool is_held, has_cycled; /* the former by a slight one, after the latter */

    /* Coordinate descent serves while it is forecast to cost less than the Hessian. */
    int64_t anchors, answers;          /* that the present curvature is for */
    double cycles, most_cycles;        /* taken for those so far, and allowed in one solve */
    double rough_cycles, final_cycles; /* that a bundle of each usually takes */
    int pauses;                        /* of a lone λ's cycles, for a new model */
    bool has_paused;                   /* in the last solve */
    bool splitting_creeps;             /* on these groups, so cycles are taken if they can be */
    bool is_led_by_cycles;             /* they found the anchors */
    bool will_condense;                /* now, or for the answers */
    bool bears_many; /* the set was planned for a route whose cost grows only as its entries */
    lg_coordinates coordinates;

    lg_factored factored;
    lg_condensed condensed;
    lg_kernel kernel;

    lg_quadratic q; /* by unit */
    lg_grouped grouped;
    lg_matrix terms; /* on the device, as `measure` takes them; not with groups */

    /* The members with no penalty: how many, and whether some of them depend on the others, as far
     * as their Hessian can tell. Those stay where they are. */
    int64_t unpenalised;
    bool has_dependents;
    bool has_near_dependents; /* which differ after all, so that nothing can be claimed */
    lg_basis basis;

    lg_buffer terms_room, side_room, step_room, fit_room, host_room;
} lg_model;

static inline bool lg_bears_many(const lg_model *model) {
    return (model->is_led_by_cycles || model->is_factored) &&
           (model->is_alone || !model->will_condense);
}

/* Whether a window had better be planned again, with fewer entrants. */
static inline bool lg_is_too_wide(const lg_model *model) {
    return model->bears_many && model->will_condense && !model->is_alone;
}

static const double LG_MOST_CYCLES = 20000; /* for a bundle of λ */

/* Whether its solver leaves the fits, and cannot tell the gradients from a Hessian. */
static inline bool lg_gives_fits(const lg_model *model) {
    return model->is_cycling || model->uses_kernel ||
           (model->is_factored && !model->set->has_groups);
}

/* Says what the coming solves are for: so many λ to iterate, and so many more to answer from those.
 * One that is alone has none of the latter. */
void lg_expect_solves(lg_model *model, int64_t anchors, int64_t answers);
/* Says that only the answers are left, or that the next step of a lone λ may be its last. */
void lg_expect_answers(lg_model *model);

/* Takes the set as it is now, and extends its Hessian. The two columns of w, on the host and by
 * slot, are weights near the first solution and about the farthest that they may go. */
bool lg_prepare_model(lg_model *model, lg_matrix w);

/* All on the host. w comes in with the lagged weights. */
bool lg_solve_model(lg_model *model, const double *lambdas, lg_matrix linear, lg_matrix w);

/* dependents.c: finds them; and, after a solve that is not exact, brings the others to their
 * optimum. */
bool lg_hold_dependents(lg_model *model);
bool lg_solve_unpenalised(lg_model *model, lg_matrix linear, lg_matrix w);
/* Puts back at 0 those that rounding has moved from there. */
void lg_clear_dependents(const lg_model *model, lg_matrix w);

/* cycles.c: what stands in for lg_solve_model while it is cycling. The fits are those of w, before
 * and after. Returns false if it ran out of cycles, or failed. */
bool lg_cycle_model(lg_model *model, const double *lambdas, lg_matrix linear, lg_matrix w,
                    lg_matrix fits);

/* kernel.c: the same while it uses the kernel, from the responses. False only on failure. */
bool lg_solve_by_kernel(lg_model *model, const double *lambdas, lg_matrix responses, lg_matrix w,
                        lg_matrix fits);

/* route.c: sets its solver, and returns whether the whole Hessian is wanted. */
bool lg_choose_route(lg_model *model);
/* Makes the next choice count on many more cycles, or do without a sparse factor. */
void lg_tire_of_route(lg_model *model);

/* descend.c: what lg_solve_model does, without groups, where the Hessian is not whole. */
bool lg_descend_model(lg_model *model, const double *lambdas, lg_matrix linear, lg_matrix w);

#endif
