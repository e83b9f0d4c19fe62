/* The next window of a path: its anchors, its working set, and whether its curvature is fresh.
 * Plans change only the speed. Lengths are in log λ. */
#ifndef LG_PLAN_H
#define LG_PLAN_H

#include "solvers/newton/state.h"

enum { LG_MOST_ANCHORS = 16 };
static const double LG_LOOSE = 1e-3; /* the gap of an anchor that only leads the way */

typedef struct {
    double span, stride; /* of a window, and between anchors */
    double wasted; /* work that fresh curvature would have saved, in products with one column */
    bool is_fresh;
    bool is_narrow; /* the last was too wide for its route */

    int64_t count; /* the first anchor is where the path is */
    double lambdas[LG_MOST_ANCHORS], targets[LG_MOST_ANCHORS];

    /* For the window to fill in: its anchors' steps after the first, and its blends' largest gap.
     */
    int steps;
    double worst;
} lg_plan;

lg_plan lg_first_plan(double tol);

static inline double lg_planned_span(const lg_plan *plan) {
    return log(plan->lambdas[0] / plan->lambdas[plan->count - 1]);
}

/* For a grid that is below now's λ. It changes the set. */
bool lg_plan_window(lg_plan *plan, lg_newton *n, const double *grid, int64_t count);

/* The next λ on the way to a lone one, which may be that one. */
double lg_plan_stage(lg_newton *n, double lambda);
/* Changes the set for a λ that is solved alone. */
void lg_plan_alone(lg_newton *n, double lambda);

/* After a window that kept at least two anchors. */
void lg_learn_from_window(lg_plan *plan, const lg_newton *n);
/* After one that did not. Returns whether another plan may do better. */
bool lg_plan_retreat(lg_plan *plan);

#endif
