/* The working set, and the products of X that a Newton step takes on it.
 *
 * A *variable* is a feature's weight for one output, numbered output × features + feature. The
 * intercepts follow those, each the weight of a column of roots. Members have *slots*, in the order
 * in which they joined, and the intercepts have the first. */
#ifndef LG_VARIABLES_H
#define LG_VARIABLES_H

#include "solvers/newton/loss.h"

/* Start it zeroed but for the first three fields. */
typedef struct {
    lg_pool pool;
    const lg_problem *problem;
    lg_loss *loss;

    int64_t total; /* variables, without the intercepts */
    int64_t intercepts, count;
    int32_t *variable; /* by slot */
    int32_t *slot;     /* by variable, or −1 */
    /* Each output's members, in a stretch with a place for each feature. */
    int32_t *features, *slots, *counts;

    lg_matrix hessian; /* ZᵀDZ, on the leading slots */
    double curvature;  /* its largest element */
    lg_matrix kept; /* the leading members' columns, where a copy on the host is worth its room */
    int64_t most_kept;

    lg_growing hessian_room;
    lg_buffer list_room, order_room, kept_room, sorted_room, panel_room, identity_room,
        diagonal_room;
} lg_variables;

/* Leaves only the intercepts in it. The multinomial's last output has none, since only differences
 * between outputs count. */
bool lg_open_variables(lg_variables *set);

static inline lg_penalty lg_penalty_of_variable(const lg_variables *set, int64_t variable) {
    const lg_problem *problem = set->problem;
    lg_penalty p = variable < set->total
                       ? lg_penalty_of(problem, (int32_t)variable % (int32_t)problem->cols,
                                       lg_is_general(problem))
                       : lg_plain_penalty(0);
    p.general = true;
    return p;
}

void lg_add_variable(lg_variables *set, int64_t variable);
/* Drops the Hessian, and the features for which `stays` is false. It is by variable, or NULL to
 * drop them all. */
void lg_thin_variables(lg_variables *set, const bool *stays);

/* fits = −Z·w, for the leading w.rows slots. */
void lg_negated_fits(lg_variables *set, lg_matrix w, lg_matrix fits);
/* out = Zᵀ·columns, for the leading out.rows slots. */
void lg_correlate_members(lg_variables *set, lg_matrix columns, lg_matrix out);

/* Brings the Hessian up to all the members, with the loss's present D. */
bool lg_extend_hessian(lg_variables *set);

#endif
