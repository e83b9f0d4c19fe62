/* The constants were tuned on the race's workloads for these families. */
#include "solvers/newton/plan.h"

#include "base/order.h"

static const double FIRST_SPAN = 0.4, LEAST_SPAN = 0.02, MOST_SPAN = 2.5, LONGEST_STRIDE = 0.5;
static const double GROUP_STRIDE = 1.3; /* over ⁴√tol: it keeps blends near enough to be polished */
/* For each λ: about how many products with H, and with all of X. */
static const double ITERATED = 6, SCREENED = 0.2;
static const double AIM = 0.1; /* the blends' gap, over tol */
/* A variable joins if it is forecast to come within this share of its penalty, for each unit of
 * span. */
static const double MARGIN = 0.05, GROUP_MARGIN = 0.02, REWEIGHTING_MARGIN = 0.08;
static const double PER_ENTRANT = 1.3, PER_ACTIVE = 0.1; /* candidates, at most */
enum { FEW_CANDIDATES = 12 };
static const double MOST_IDLE = 0.6;                /* of a set whose Hessian is worth keeping */
static const double STAGE = 1.4, GROUP_STAGE = 0.7; /* the shortest fall on the way to a lone λ */
enum {
    FEW_VIOLATORS = 32,
    ROWS_EACH = 25
};                                      /* more, for the rows, could lead Newton's method astray */
enum { FEW_OUTSIDE = 8 };               /* variables that are not worth screening */
enum { FEW_STEPS = 3, MANY_STEPS = 4 }; /* between these, the span stays */

lg_plan lg_first_plan(double tol) {
    return (lg_plan){FIRST_SPAN, lg_min(LONGEST_STRIDE, 2 * pow(tol, 0.25)), .is_fresh = true};
}

/* Anchors are on the grid, unless it is too coarse. */
static void place_anchors(lg_plan *p, const lg_newton *n, const double *grid, int64_t count) {
    const double end = n->now.lambda * exp(-p->span), longest = lg_min(LONGEST_STRIDE, p->span);
    const double stride =
        lg_min(lg_min(p->stride, longest),
               n->set.has_groups ? GROUP_STRIDE * pow(n->request->tol, 0.25) : INFINITY);
    p->lambdas[0] = n->now.lambda;
    p->targets[0] = LG_LOOSE;
    p->count = 1;
    const int most = n->model.is_led_by_cycles ? (int)LG_LANES : (int)LG_MOST_ANCHORS;
    for (int64_t at = 0; p->count < most && at < count; p->count++) {
        const double last = p->lambdas[p->count - 1], fall = log(last / grid[at]);
        const double strides = ceil(fall / longest - 1e-9);
        const double reach = lg_min(grid[at], last * exp(-stride));
        const int64_t first = at;
        while (strides <= 1 && at < count && grid[at] >= reach) {
            at++;
        }
        p->lambdas[p->count] = at > first ? grid[at - 1] : last * exp(-fall / strides);
        if (p->count > 1 && p->lambdas[p->count] < end) {
            break;
        }
        p->targets[p->count] = at > first ? n->request->tol : LG_LOOSE;
        p->targets[p->count - 1] = at > first + 1 ? n->request->tol : p->targets[p->count - 1];
    }
}

/* Each variable's pull over its penalty, here or at the window's end. Counts those that will enter.
 * Groups near their penalties are many, and hold each other back, so their forecast is shorter.
 */
LG_VECTORISED static int64_t forecast(const lg_plan *plan, lg_newton *n, double *tightness) {
    const double top = plan->lambdas[0], end = n->set.has_groups ? top / (1 + lg_planned_span(plan))
                                                                 : plan->lambdas[plan->count - 1];
    memset(tightness, 0, (size_t)n->set.total * sizeof *tightness);
    lg_tighten(n, n->now.gradient, n->now.slope, 0, 1 / top, tightness);
    lg_tighten(n, n->now.gradient, n->now.slope, top - end, 1 / end, tightness);
    int64_t entrants = 0;
    for (int64_t v = 0; v < n->set.total; v++) {
        entrants += (int)(tightness[v] > 1) & (int)(n->now.w[v] == 0);
    }
    return entrants;
}

/* The homotopy's work grows as their square, and that of a window's passes with the rows. With
 * groups or a large set, a window's factors cost more than either. Cycles lose little by them. */
static int64_t most_entrants(const lg_newton *n) {
    const int64_t members = lg_count_members(n);
    if (n->model.bears_many || n->set.has_groups) {
        return 32 + (n->model.bears_many ? 4 * members : members / 5);
    }
    const int64_t by_passes = lg_imin(members / 2, lg_imin(48 + n->loss.length / 100, 256));
    const lg_condensed *c = &n->model.condensed;
    return 24 + lg_imax(by_passes, (c->settled > 0 ? c->core : members) / 6);
}

/* The squared loss's Hessian lasts, so with many rows a column of it is worth keeping. */
static void drop_idle(lg_newton *n, const double *tightness, double likely) {
    const lg_variables *set = &n->set;
    int64_t idle = 0;
    for (int64_t i = set->intercepts; i < set->count; i++) {
        const int32_t v = set->variable[i], leader = lg_leader_of(set, v);
        n->marks[v] = n->now.w[leader] != 0 || tightness[leader] > likely ||
                      lg_penalty_of_variable(set, v).l1 == 0;
        idle += !n->marks[v];
    }
    if (lg_is_quadratic(&n->loss) &&
        (16 * idle <= set->count ||
         (n->problem->rows > 4 * set->count && (double)idle <= MOST_IDLE * (double)set->count))) {
        return;
    }
    for (int64_t i = set->intercepts; i < set->count; i++) {
        const int32_t v = set->variable[i];
        n->now.w[v] = n->marks[v] ? n->now.w[v] : 0;
        n->now.rate[v] = n->marks[v] ? n->now.rate[v] : 0;
    }
    if (!lg_is_quadratic(&n->loss)) { /* its curvature is about to change */
        n->set.hessian = (lg_matrix){0};
    }
    lg_thin_variables(&n->set, n->marks);
}

/* Idle groups slow the splitting. Reweighting bears them, and a late one costs it a new factor. */
static double margin_of(const lg_newton *n) {
    enum { LARGE_FACTOR = 250 };
    const lg_grouped *g = &n->model.grouped;
    const bool is_dear = g->reweighting.lambda > 0 && g->resolvent.factor.rows > LARGE_FACTOR;
    return !n->set.has_groups ? MARGIN : is_dear ? REWEIGHTING_MARGIN : GROUP_MARGIN;
}

/* Where columns are alike, thousands stay near their penalties and never enter. So the candidates
 * are kept in proportion to the entrants. */
static double raise_threshold(lg_newton *n, const double *tightness, double threshold,
                              int64_t entrants) {
    double *negated =
        lg_host_room(&n->pool, &n->references.pick_room, n->set.total, sizeof *negated);
    int64_t count = 0, active = 0;
    for (int64_t v = 0; negated && v < n->set.total; v++) {
        negated[count] = -tightness[v];
        count += (int)(tightness[v] > threshold) & (int)(n->now.w[v] == 0);
        active += (int)(tightness[v] > threshold) & (int)(n->now.w[v] != 0);
    }
    const int64_t most =
        FEW_CANDIDATES + (int64_t)(PER_ENTRANT * (double)entrants + PER_ACTIVE * (double)active);
    return negated && count > most ? -lg_select_smallest(negated, count, most) : threshold;
}

/* Whether all features should join, so that the squared loss makes no more passes over X. */
static bool is_tall(const lg_newton *n) {
    const double cols = (double)n->problem->cols, units = (double)lg_count_units(&n->set);
    const bool is_band = n->model.is_factored && n->model.factored.gram.band > 0;
    return lg_is_quadratic(&n->loss) &&
           (is_band ? lg_traits_of(n->problem->x).entries * (units / cols + SCREENED) >
                          10 * (cols - units)
                    : n->problem->has_gram && (double)n->problem->rows * (units + SCREENED * cols) >
                                                  ITERATED * cols * cols);
}

bool lg_plan_window(lg_plan *plan, lg_newton *n, const double *grid, int64_t count) {
    n->model.bears_many = lg_bears_many(&n->model) && !plan->is_narrow;
    const int64_t most = most_entrants(n);
    double *tightness = lg_host_room(&n->pool, &n->references.tightness_room, n->set.total, 8);
    plan->worst = plan->steps = 0;
    plan->wasted = plan->is_fresh ? 0 : plan->wasted;
    place_anchors(plan, n, grid, count);
    if (!tightness || lg_count_outside(n) == 0) {
        return tightness != NULL;
    }
    int64_t entrants = 0;
    while ((entrants = forecast(plan, n, tightness)) > most && plan->span > LEAST_SPAN) {
        plan->span = lg_max(LEAST_SPAN, 0.6 * lg_min(plan->span, lg_planned_span(plan)));
        place_anchors(plan, n, grid, count);
    }
    const double margin = margin_of(n) * lg_min(1, 0.1 + lg_planned_span(plan));
    const double likely = raise_threshold(n, tightness, 1 - margin, entrants);
    if (plan->is_fresh) {
        drop_idle(n, tightness, likely);
    }
    lg_admit_tightest(n, tightness, likely, 2 * most);
    if (is_tall(n) || lg_count_outside(n) <= FEW_OUTSIDE + n->set.count / 8) {
        lg_admit_all(n, LG_PENALISED);
    }
    return lg_healthy(n->pool.backend);
}

/* Each variable's pull now, over its penalty at this λ. NULL if there is none to screen. */
static const double *tighten_at(lg_newton *n, double lambda) {
    double *tightness = lg_host_room(&n->pool, &n->references.tightness_room, n->set.total, 8);
    if (!tightness || lg_count_outside(n) == 0) {
        return NULL;
    }
    memset(tightness, 0, (size_t)n->set.total * sizeof *tightness);
    lg_tighten(n, n->now.gradient, n->now.slope, 0, 1 / lambda, tightness);
    return tightness;
}

/* It is the lowest whose violators are few, or else the highest. */
double lg_plan_stage(lg_newton *n, double lambda) {
    const double *tightness = tighten_at(n, lambda);
    const double fall = tightness ? log(n->now.lambda / lambda) : 0;
    const int stages = (int)ceil(
        fall /
        (n->set.has_groups && lg_traits_of(n->problem->x).has_cheap_blocks ? GROUP_STAGE : STAGE));
    const int64_t most = lg_imin(lg_most_admitted(n), FEW_VIOLATORS + n->problem->rows / ROWS_EACH);
    double ratio = 1;
    for (int left = stages; left > 1; left--, ratio *= exp(fall / stages)) {
        int64_t violators = 0;
        for (int64_t v = 0; v < n->set.total; v++) {
            violators += (int)(tightness[v] > ratio) & (int)(n->set.slot[v] < 0);
        }
        if (violators <= most) {
            break;
        }
    }
    return lambda * ratio;
}

void lg_plan_alone(lg_newton *n, double lambda) {
    const double *tightness = tighten_at(n, lambda);
    if (tightness) {
        const int64_t most = lg_most_admitted(n);
        drop_idle(n, tightness, lg_max(1, n->now.lambda / lambda));
        lg_admit_tightest(n, tightness, 1, most);
        if (is_tall(n)) {
            lg_admit_all(n, LG_PENALISED);
        }
    }
}

/* A Hessian costs a product for each member. It is bought once stale curvature has wasted a good
 * part of that; at once if it is small, or if X is so wide that a window's factors cost more. */
static bool wants_curvature(const lg_plan *plan, const lg_newton *n) {
    const double size = (double)n->set.count, small = 100;
    const double factors = 4 * size * size / (double)n->loss.length;
    return lg_is_quadratic(&n->loss) || !lg_has_whole_hessian(&n->set) ||
           plan->wasted + factors >= 0.4 * (size - small);
}

void lg_learn_from_window(lg_plan *plan, const lg_newton *n) {
    const int64_t count = n->anchors.count;
    const bool was_cut = count < plan->count;
    const double span = log(plan->lambdas[0] / plan->lambdas[count - 1]);
    if (plan->worst > 0) { /* it grows as the fourth power of the stride */
        const double factor =
            lg_max(0.5, lg_min(1.3, pow(AIM * n->request->tol / plan->worst, 0.25)));
        plan->stride =
            lg_min(LONGEST_STRIDE, factor * lg_max(plan->stride, 0.5 * span / (double)(count - 1)));
    }
    if (!was_cut) {
        const double growth = n->model.is_led_by_cycles && count < LG_LANES ? 2.5 : 1.4;
        const double factor = plan->steps < FEW_STEPS    ? growth
                              : plan->steps > MANY_STEPS ? 0.75
                                                         : 1;
        plan->span = lg_max(LEAST_SPAN, lg_min(MOST_SPAN, factor * lg_min(plan->span, 2 * span)));
    } else if (plan->is_fresh) {
        plan->span = lg_max(LEAST_SPAN, span);
    }
    plan->wasted += 4 * (double)(lg_imax(0, plan->steps - 1) * lg_imax(count, LG_MOST_REFERENCES));
    plan->is_fresh = was_cut || wants_curvature(plan, n);
}

bool lg_plan_retreat(lg_plan *plan) {
    const bool has_room = !plan->is_fresh || (plan->count > 2 && plan->span > LEAST_SPAN);
    plan->span = plan->is_fresh ? lg_max(LEAST_SPAN, lg_min(plan->span, lg_planned_span(plan)) / 2)
                                : plan->span;
    plan->is_fresh = true;
    return has_room;
}
