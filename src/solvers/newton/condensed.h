/* The model of quadratic.h on a sparse X. Most settled weights are eliminated sparsely, so that
 * only the others need a dense Hessian. All on the host. */
#ifndef LG_CONDENSED_H
#define LG_CONDENSED_H

#include "solvers/newton/quadratic.h"
#include "solvers/newton/terms.h"

/* Start it zeroed. */
typedef struct {
    const lg_variables *set;
    lg_elimination elimination;
    lg_quadratic whole;    /* by variable, with no Hessian */
    lg_quadratic rest;     /* by place */
    int64_t settled, core; /* in the last plan, and those of them that were left */
    bool is_planned, is_eliminated;
    lg_buffer rest_room, side_room;
} lg_condensed;

/* On one core, going by the last plan, and otherwise as lg_factored_nanoseconds. If it may split,
 * that is the cost in as many windows as would suit it. */
double lg_condensed_nanoseconds(const lg_condensed *c, const lg_variables *set,
                                const lg_quadratic *q, double entries, int64_t anchors,
                                int64_t answers, bool may_split);

/* Takes q's weights and the present D, and plans the elimination. */
bool lg_plan_condensed(lg_condensed *c, const lg_variables *set, const lg_quadratic *q);

/* As lg_solve_quadratic. It takes q's scales and shifts. */
bool lg_solve_condensed(lg_condensed *c, const lg_quadratic *q, const double *lambdas,
                        lg_matrix linear, lg_matrix w);

#endif
