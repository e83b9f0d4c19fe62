/* One leg: forecast, eliminate, solve, certify on the working set, and keep what passed. */
#include "solvers/lasso/sweep.h"

enum { MOST_REFINEMENTS = 5 };
/* FISTA's supports are exact only where the solution is unique and well conditioned. */
static const double UNIQUE_PIVOT = 1e-6;
static const double MOST_CAUTION = 1e6;

typedef struct {
    lg_plan plan;
    lg_point *points;
    lg_matrix solution;     /* the members' rows */
    lg_matrix w, gradients; /* the window's new columns */
    int64_t passed;         /* leading points where the forecast held */
    int32_t *failures;      /* by slot: the first point where it did not */
} leg;

static lg_plan plan_leg(const lg_sweep *sweep) {
    const lg_point *at = &sweep->at.point;
    const bool exact = sweep->request->solver == LASSOGRID_SOLVER_AUTO;
    if (sweep->on_data) {
        return (lg_plan){sweep->set.count, true};
    }
    /* FISTA would have to reach its exact gap again in each pass over the ridge terms. */
    const bool needs_homotopy =
        sweep->homotopy_only || sweep->refining || lg_has_ridge(sweep->problem);
    const lg_workload workload = {.active = (int64_t)at->measures.nonzeros,
                                  .working = sweep->set.count,
                                  .points_per_change = (double)lg_grid_below(sweep, at->lambda) /
                                                       (1 + at->measures.nonzeros),
                                  .iterations = sweep->iterations,
                                  .may_fista = !exact || !needs_homotopy,
                                  .may_homotopy = exact};
    return lg_plan_leg(&sweep->backend->rates, &workload);
}

static bool extend_window(lg_sweep *sweep, leg *s) {
    lg_window *window = &sweep->window;
    const int64_t rows = window->w.rows, count = window->count + s->solution.cols;
    window->w.cols = window->gradients.cols = window->count;
    window->w =
        lg_grow(&sweep->pool, &window->w_room, window->w, rows, count, rows, window->capacity);
    window->gradients = lg_grow(&sweep->pool, &window->gradient_room, window->gradients, rows,
                                count, rows, window->capacity);
    if (!lg_healthy(sweep->backend)) {
        return false;
    }
    s->w = lg_columns(window->w, window->count, s->solution.cols);
    s->gradients = lg_columns(window->gradients, window->count, s->solution.cols);
    return true;
}

static bool measure_points(lg_sweep *sweep, leg *s) {
    lg_backend *backend = sweep->backend;
    const lg_window *window = &sweep->window;
    const int64_t count = s->w.cols;
    lg_comparison *before = lg_host_room(&sweep->pool, &sweep->scratch.host, count, sizeof *before);
    lg_measures *measures =
        lg_host_room(&sweep->pool, &sweep->scratch.by_point, count, sizeof *measures);
    if (!before || !measures) {
        return false;
    }
    for (int64_t j = 0; j < count; j++) {
        const int32_t column = (int32_t)(window->count + j - 1);
        before[j] = (lg_comparison){{column, column, 0}, s->points[j].lambda};
    }
    backend->ops->scatter(backend, s->w, s->solution, sweep->reduced.slots);
    if (!backend->ops->measure(backend, window->w, window->gradients, window->count,
                               sweep->set.terms, before, measures)) {
        return false;
    }
    for (int64_t j = 0; j < count; j++) {
        lg_point *point = &s->points[j];
        point->measures = measures[j];
        if (sweep->refining || sweep->on_data) {
            lg_certify_by_residual(point, sweep->problem, point->squares);
        } else {
            lg_certify_by_gram(point, sweep->problem);
        }
    }
    return true;
}

/* Lower bounds, then upper: of idle features' gradients by slot, then of settled weights. */
static void fill_bounds(const lg_sweep *sweep, double *lower) {
    const lg_reduction *r = &sweep->reduced;
    const int64_t slots = sweep->set.count;
    double *upper = lower + slots + r->settled;
    for (int64_t slot = 0; slot < slots; slot++) {
        const lg_interval slopes = lg_slopes(lg_sweep_penalty(sweep, sweep->set.features[slot]), 0);
        lower[slot] = slopes.low;
        upper[slot] = slopes.high;
    }
    for (int64_t i = 0; i < r->settled + r->open; i++) {
        lower[r->slots[i]] = -INFINITY;
        upper[r->slots[i]] = INFINITY;
    }
    for (int64_t i = r->settled + r->open; i < r->settled + r->open + r->held; i++) {
        const lg_penalty p = lg_sweep_penalty(sweep, r->members[i]);
        const double w = sweep->at.w[r->members[i]];
        lower[r->slots[i]] = lg_slopes(p, w).low + p.l2 * w;
        upper[r->slots[i]] = lg_slopes(p, w).high + p.l2 * w;
    }
    for (int64_t i = 0; i < r->settled; i++) {
        const int32_t feature = r->members[i];
        const lg_interval interval =
            lg_smooth_interval(lg_sweep_penalty(sweep, feature), sweep->at.w[feature]);
        lower[slots + i] = interval.low;
        upper[slots + i] = interval.high;
    }
}

/* Checks that idle features stayed within their bounds and settled ones within their intervals. */
static bool check_forecast(lg_sweep *sweep, leg *s) {
    lg_backend *backend = sweep->backend;
    const lg_reduction *r = &sweep->reduced;
    const int64_t slots = sweep->set.count, rows = slots + r->settled, count = s->w.cols;
    const lg_matrix bounds = lg_device_room(&sweep->pool, &sweep->scratch.device, rows, 2);
    double *host_bounds =
        lg_host_room(&sweep->pool, &sweep->scratch.host, 2 * rows, sizeof(double));
    lg_limit *limits =
        lg_host_room(&sweep->pool, &sweep->scratch.by_point, 2 * count, sizeof *limits);
    s->failures = lg_host_room(&sweep->pool, &sweep->scratch.by_feature, rows, sizeof *s->failures);
    if (!lg_healthy(backend)) {
        return false;
    }
    fill_bounds(sweep, host_bounds);
    for (int64_t j = 0; j < count; j++) {
        limits[j] = lg_limit_at(sweep, &s->points[j]);
        limits[count + j] = (lg_limit){1, s->points[j].noise};
    }
    backend->ops->upload(backend, bounds, host_bounds);
    const double *lower = bounds.data, *upper = lg_column(bounds, 1);
    if (!backend->ops->screen(backend, s->gradients, limits, lower, upper, s->failures) ||
        !backend->ops->screen(backend, lg_rows(s->solution, 0, r->settled), limits + count,
                              lower + slots, upper + slots, s->failures + slots)) {
        return false;
    }
    for (int64_t i = 0; i < r->settled; i++) {
        s->failures[r->slots[i]] = s->failures[slots + i];
    }
    s->passed = count;
    for (int64_t slot = 0; slot < slots; slot++) {
        s->passed = lg_imin(s->passed, s->failures[slot]);
    }
    return true;
}

/* The leading points, among those that passed, whose gaps are within `tol`. */
static int64_t count_converged(const lg_sweep *sweep, const leg *s, double tol) {
    int64_t count = 0;
    while (count < s->passed && lg_relative_gap(&s->points[count], sweep->problem, 0) <= tol) {
        count++;
    }
    return count;
}

/* Interpolated λ are about as good as their neighbours, so exact points leave them some room. */
static double goal_of(const lg_sweep *sweep, const leg *s) {
    return sweep->request->tol * (s->plan.fista ? 0.95 : 0.5);
}

/* The working set's gradients, to a Gram matrix's accuracy or better. */
static void take_gradients(lg_sweep *sweep, const leg *s) {
    lg_backend *backend = sweep->backend;
    const lg_working_set *set = &sweep->set;
    if (!lg_gradients_cheaper_on_data(&backend->rates, &sweep->size, set->count,
                                      s->solution.rows)) {
        lg_repeat(backend, s->gradients, set->terms.data);
        backend->ops->subtract_product(backend, s->gradients, set->gram, sweep->reduced.slots,
                                       s->solution);
        return;
    }
    for (int64_t first = 0; first < s->solution.cols; first += LG_RESIDUALS) {
        const int64_t count = lg_imin(LG_RESIDUALS, s->solution.cols - first);
        lg_gradients_from_data(sweep, sweep->reduced.members, lg_columns(s->solution, first, count),
                               set->features, lg_columns(s->gradients, first, count), NULL);
    }
}

static bool certify(lg_sweep *sweep, leg *s) {
    if (sweep->on_data) {
        const int32_t *features = sweep->set.features;
        return lg_gradients_from_data(sweep, features, s->solution, features, s->gradients,
                                      s->points) &&
               measure_points(sweep, s) && check_forecast(sweep, s);
    }
    if (!sweep->refining) {
        take_gradients(sweep, s);
        return measure_points(sweep, s) && check_forecast(sweep, s);
    }
    for (int pass = 0; pass < MOST_REFINEMENTS; pass++) {
        if (!lg_refine(sweep, s->solution, s->points, s->gradients) || !measure_points(sweep, s) ||
            !check_forecast(sweep, s)) {
            return false;
        }
        if (s->plan.fista || count_converged(sweep, s, goal_of(sweep, s)) == s->passed) {
            break;
        }
    }
    return true;
}

/* Whether the open features that are ever active are independent, by a clear margin. */
static bool is_unique(lg_sweep *sweep, const leg *s) {
    lg_backend *backend = sweep->backend;
    const lg_reduction *r = &sweep->reduced;
    const int64_t points = lg_imax(s->passed, 1);
    double *host_bounds =
        lg_host_room(&sweep->pool, &sweep->scratch.host, 2 * r->open, sizeof(double));
    lg_limit *limits = lg_host_room(&sweep->pool, &sweep->scratch.by_point, points, sizeof *limits);
    int32_t *used = lg_host_room(&sweep->pool, &sweep->scratch.list, r->open, sizeof *used);
    const lg_matrix room =
        lg_device_room(&sweep->pool, &sweep->scratch.device, r->open, r->open + 2);
    if (!lg_healthy(backend)) {
        return false;
    }
    for (int64_t i = 0; i < 2 * r->open; i++) {
        host_bounds[i] = i < r->open ? -DBL_MIN : DBL_MIN;
    }
    for (int64_t j = 0; j < points; j++) {
        limits[j] = (lg_limit){1, 0};
    }
    backend->ops->upload(backend, lg_columns(room, 0, 2), host_bounds);
    if (!backend->ops->screen(backend, lg_part(s->solution, r->settled, 0, r->open, points), limits,
                              room.data, lg_column(room, 1), used)) {
        return false;
    }
    int64_t count = 0, good = 0;
    for (int32_t i = 0; i < r->open; i++) {
        if (used[i] < points) {
            used[count++] = i;
        }
    }
    const lg_matrix gram = lg_part(room, 0, 0, count, count);
    backend->ops->gather(backend, gram, r->lasso, used, used);
    return backend->ops->cholesky(backend, gram, UNIQUE_PIVOT, &good) && good == count;
}

/* Whether rounding, rather than the solver, is what keeps this point from converging. */
static bool is_at_floor(const lg_sweep *sweep, const lg_point *point) {
    lg_point exact = *point;
    exact.measures.ratio = exact.lambda;
    exact.measures.gain = exact.lambda * exact.measures.l1;
    exact.measures.fenchel = exact.measures.loose = 0;
    return lg_relative_gap(&exact, sweep->problem, 0) > 0.25 * sweep->request->tol;
}

/* How many points to keep. An unconverged point is kept, and so flagged, only when nothing better
 * is left to try; otherwise this arranges for the next leg to try that. */
static int64_t judge(lg_sweep *sweep, const leg *s) {
    const lg_request *request = sweep->request;
    const int64_t converged = count_converged(sweep, s, goal_of(sweep, s));
    if (s->plan.fista && request->solver == LASSOGRID_SOLVER_AUTO && !sweep->on_data) {
        sweep->homotopy_only = converged < s->passed || !is_unique(sweep, s);
        sweep->iterations = 0;
        for (int64_t j = 0; j < s->w.cols; j++) {
            sweep->iterations = lg_imax(sweep->iterations, s->points[j].iterations);
            sweep->homotopy_only |= j < s->passed && s->points[j].iterations >= sweep->budget;
        }
        return sweep->homotopy_only ? 0 : s->passed;
    }
    if (converged == s->passed) {
        sweep->caution = lg_max(0.7 * sweep->caution, 1);
        return converged;
    }
    const lg_point *point = &s->points[converged];
    if (!sweep->refining && !sweep->on_data && (!s->plan.fista || is_at_floor(sweep, point))) {
        sweep->refining = true;
        return converged;
    }
    if (!s->plan.fista || point->iterations >= request->problem->options->max_iter) {
        return s->passed;
    }
    if (point->iterations >= sweep->budget) {
        sweep->budget = converged > 0
                            ? sweep->budget
                            : lg_imin(4 * sweep->budget, request->problem->options->max_iter);
        return converged;
    }
    /* FISTA met its own test, which sees only the open features. */
    if (sweep->caution >= MOST_CAUTION && converged == 0) {
        return s->passed;
    }
    sweep->caution = lg_min(10 * sweep->caution, MOST_CAUTION);
    return converged;
}

/* The next leg opens the features that failed soonest, and all that failed first. Suspects add
 * up while no point is kept, so the sweep cannot go round in circles. */
static void mark_suspects(lg_sweep *sweep, const leg *s, bool progressed) {
    const int64_t soon = lg_imin(s->passed + 1 + s->w.cols / 4, s->w.cols);
    int64_t count = 0;
    for (int64_t slot = 0; slot < sweep->set.count; slot++) {
        count += s->failures[slot] < soon;
    }
    const int64_t before = count > s->plan.open / 2 ? s->passed + 1 : soon;
    for (int64_t slot = 0; slot < sweep->set.count; slot++) {
        uint8_t *suspect = &sweep->suspect[sweep->set.features[slot]];
        *suspect = (!progressed && *suspect) || s->failures[slot] < before;
    }
}

/* Splits the working set, and returns the span that the split should last for. */
static lg_span reduce(lg_sweep *sweep, const lg_plan *plan) {
    if (sweep->on_data) {
        lg_open_all(sweep);
        return (lg_span){sweep->at.point.lambda, sweep->window.end, DBL_MAX, sweep->changes};
    }
    lg_span span = lg_forecast(sweep, &sweep->leg_trust, sweep->set.features, sweep->set.count,
                               plan->open, true);
    span.end = lg_max(span.end, sweep->window.end);
    const double ridge_lambda = lg_has_ridge(sweep->problem) ? lg_plan_ridge(sweep, &span.end) : 0;
    /* That may have cut the span short, so that fewer need be open. A GPU would pay in launches. */
    if (ridge_lambda > 0 && !sweep->backend->rates.has_own_memory) {
        const double length = span.from / span.end - 1;
        span.horizon = lg_min(span.horizon, length / lg_min(1, sweep->leg_trust.reach));
    }
    if (lg_healthy(sweep->backend)) {
        lg_eliminate(sweep, span.horizon, ridge_lambda);
    }
    return span;
}

bool lg_run_leg(lg_sweep *sweep) {
    lg_window *window = &sweep->window;
    leg s = {.plan = plan_leg(sweep), .points = window->points + window->count};

    lg_enter_phase(sweep->job, LASSOGRID_PHASE_ELIMINATE);
    lg_span span = reduce(sweep, &s.plan);
    if (!lg_healthy(sweep->backend)) {
        return false;
    }
    lg_enter_phase(sweep->job, LASSOGRID_PHASE_SOLVE);
    s.solution = lg_solve_leg(sweep, &s.plan, span.end);
    lg_enter_phase(sweep->job, LASSOGRID_PHASE_CERTIFY);
    if (!lg_healthy(sweep->backend) || !extend_window(sweep, &s) || !certify(sweep, &s)) {
        return false;
    }
    const int64_t kept = judge(sweep, &s);
    mark_suspects(sweep, &s, kept > 0);
    window->count += kept;
    window->w.cols = window->gradients.cols = window->count;
    /* Rates come from about a checkpoint back: nearer points may be too close to tell. */
    if (kept > 0) {
        lg_move_to(sweep, window->count - 1, window->count - 2 - kept / 16);
    }
    span.end = s.points[s.w.cols - 1].lambda;
    lg_update_trust(sweep, &sweep->leg_trust, &span);
    return lg_healthy(sweep->backend);
}
