/* One λ by Newton's method with fresh curvature and a damped step. It starts a path, solves λ = 0
 * and the refits, and takes over wherever a window fails. */
#include "solvers/newton/plan.h"

enum {
    MOST_STEPS = 200,
    MOST_HALVINGS = 50,
    FEW_HALVINGS = 20,
    MOST_IDLE = 4,
    MOST_STALE = 2,
    MANY_STEPS = 16,
    MOST_TRIMS = 50 /* after which the set only grows, and so is soon complete */
};
static const double RISE = 1e-12; /* of the objective, that rounding may cause */
/* A step that runs away may have met a singular model, so the next has more curvature. */
static const double LEAST_DAMPING = 1e-12, DAMPING_STEP = 10;
static const double FORCING = 1e-2; /* of the last step's gap, for a model that is iterated */
/* The rows' gap over the objective. Below the first, a step's gradients are worth screening; below
 * the second, its curvature serves a step or two more. */
static const double NEAR = 1e-2, SHORT = 1e-4;
static const double TIGHT =
    1e-7; /* a tol below this asks for the digits that fresh curvature gives */
static const double ROWS_SHARE = 1e-3; /* of such a tol, for the rows' gap with groups */
/* Without a penalty, steps go on until they move η by less than this. */
static const double SETTLED = 1e-9;
/* Steps that move η by the first, and meet less than this share of the null curvature, are running
 * off to infinity. */
static const double LONG_STEP = 1e-7, VANISHED = 1e-10;
static const double SHORTEST_LEAP = 3; /* a ratio of λ, below which steps are damped instead */
static const double PERFECT = 1e-8; /* a share of the null loss, which then has no curvature left */

void lg_stand_at(lg_newton *n, const lg_points *points, int64_t column, int64_t earlier) {
    const lg_references *r = &n->references;
    lg_place *now = &n->now;
    const double *w = lg_column(points->w, column), *before = lg_column(points->w, earlier);
    const double lambda = points->lambdas[column];
    const double per_log = earlier < column ? 1 / log(points->lambdas[earlier] / lambda) : 0;
    now->lambda = lambda;
    now->standing = points->standings[column];
    for (int64_t i = 0; i < n->set.count; i++) {
        now->w[n->set.variable[i]] = w[i];
        now->rate[n->set.variable[i]] = (w[i] - before[i]) * per_log;
    }
    if (r->duals.cols > 0) {
        const lg_blend at = lg_blend_at(r->lambdas, r->duals.cols, lambda);
        const int64_t back = lg_blend_at(r->lambdas, r->duals.cols, points->lambdas[earlier]).from;
        const double *from = lg_column(r->gradients, at.from), *to = lg_column(r->gradients, at.to);
        const double *old = lg_column(r->gradients, back);
        const double per_lambda = back < at.to ? 1 / (r->lambdas[back] - r->lambdas[at.to]) : 0;
        for (int64_t v = 0; v < n->set.total; v++) {
            now->gradient[v] = lg_mix(from[v], to[v], at.t);
            now->slope[v] = (to[v] - old[v]) * per_lambda;
        }
    }
}

/* `old` has two columns, and receives the weights in both. */
static bool step_afresh(lg_newton *n, lg_points *point, lg_matrix *old, double *objective,
                        int *stale_steps) {
    const int64_t count = n->set.count;
    *old = lg_dense(lg_host_room(&n->pool, &n->old_room, 2 * count, sizeof(double)), count, 2);
    if (!old->data) {
        return false;
    }
    memcpy(old->data, point->w.data, (size_t)count * sizeof(double));
    memcpy(lg_column(*old, 1), point->w.data, (size_t)count * sizeof(double));
    const lg_standing *last = point->standings;
    const int most_stale = lg_gives_fits(&n->model) || n->model.is_factored ? 0
                           : lg_has_whole_hessian(&n->set)                  ? MOST_STALE
                                                                            : 1;
    const bool is_stale = *stale_steps < most_stale && n->request->tol >= TIGHT &&
                          point->lambdas[0] > 0 && last->sums.gap > 0 &&
                          last->sums.gap < SHORT * last->objective;
    *stale_steps = is_stale ? *stale_steps + 1 : 0;
    if (!is_stale) {
        lg_freeze_at(n, point->w);
    }
    n->null_curvature = n->null_curvature > 0 ? n->null_curvature : n->loss.mean_curvature;
    const lassogrid_family family = n->loss.rows.family;
    n->model.least_scale =
        family == LASSOGRID_MULTINOMIAL || family == LASSOGRID_COX ? n->null_curvature : 0;
    n->model.ridge_lambda = point->lambdas[0];
    n->references.duals.cols = 0;
    lg_expect_solves(&n->model, 1, 0);
    point->target = FORCING * (last->steps > 0 ? lg_min(1, last->sums.gap / last->objective) : 1);
    if (lg_is_quadratic(&n->loss) && n->candidates > 0 && lg_count_outside(n) == 0) {
        point->target = 0; /* since the model will not change */
    }
    if (point->target <= n->request->tol) {
        lg_expect_answers(&n->model);
    }
    if (!lg_prepare_model(&n->model, *old) || !lg_linearise(n, point)) {
        return false;
    }
    *objective = point->standings->objective;
    n->null_loss = n->null_loss > 0 ? n->null_loss : *objective;
    const bool certifies = !lg_gives_fits(&n->model) || point->target <= n->request->tol;
    if (!lg_find_linear_terms(n, point, false) || !lg_take_step(n, point, point, certifies)) {
        return false;
    }
    if (!certifies) {
        point->standings->gap = 1;
        point->standings->floor = 0;
    }
    return true;
}

static bool has_risen(const lg_newton *n, const lg_points *point, double objective) {
    return !(point->standings->objective <= objective + RISE * (objective + n->null_curvature));
}

/* Leaves the point with no certificate. Returns the halvings that it took. */
static int damp(lg_newton *n, lg_points *point, lg_matrix old, double objective) {
    int halving = 1;
    for (; halving <= MOST_HALVINGS && has_risen(n, point, objective); halving++) {
        for (int64_t i = 0; i < old.rows; i++) {
            const double w = point->w.data[i];
            point->w.data[i] =
                halving < MOST_HALVINGS && isfinite(w) ? lg_mix(old.data[i], w, 0.5) : old.data[i];
        }
        if (!lg_linearise(n, point)) {
            return halving;
        }
    }
    point->standings->sums = point->sums[0];
    point->standings->sums.gap = objective; /* it is far from its model */
    point->standings->gap = 1;
    point->standings->floor = 0;
    return halving - 1;
}

/* Writes the step's length in η, and the curvature that it met. It spoils `old`. */
static bool measure_step(lg_newton *n, const lg_points *point, lg_matrix old, double *length,
                         double *curvature) {
    lg_backend *backend = n->pool.backend;
    const lg_matrix step = lg_slot_room(&n->pool, &n->weight_room, &n->set, 1);
    const lg_matrix fits = lg_fit_room(&n->pool, &n->gradient_room, &n->loss, 2);
    const lg_matrix fit = lg_columns(fits, 0, 1), bent = lg_columns(fits, 1, 1);
    const lg_matrix products = lg_device_room(&n->pool, &n->references.near_room, 1, 2);
    for (int64_t i = 0; i < old.rows; i++) {
        old.data[i] -= point->w.data[i];
    }
    backend->ops->upload(backend, step, old.data);
    lg_negated_fits(&n->set, step, fit);
    backend->ops->gather(backend, bent, fit, NULL, NULL);
    lg_bend_loss(&n->loss, bent);
    backend->ops->multiply(backend, products, fit, true, fits);
    double sums[2] = {0};
    backend->ops->download(backend, sums, products);
    const double squares = sums[0], bend = sums[1];
    *length = sqrt(squares);
    *curvature = squares > 0 ? bend / squares : 0;
    return lg_healthy(backend);
}

typedef struct {
    double best; /* the least gap, or step */
    int idle;    /* steps since that fell */
} progress;

static bool has_stalled(progress *p, double value, bool may_stall) {
    p->idle = value < 0.5 * p->best || !may_stall ? 0 : p->idle + 1;
    p->best = may_stall ? lg_min(p->best, value) : INFINITY;
    return p->idle >= MOST_IDLE;
}

static bool has_ended(lg_newton *n, lg_points *point, lg_matrix old, double objective,
                      progress *p) {
    lg_standing *s = point->standings;
    const bool is_level = s->objective >= objective - RISE * (objective + n->null_curvature);
    if (point->lambdas[0] > 0) {
        const double tol = n->request->tol;
        const bool lacks_digits = tol < TIGHT && n->set.has_groups && !lg_gives_fits(&n->model) &&
                                  s->sums.gap > ROWS_SHARE * tol * s->objective;
        const bool is_far =
            s->sums.gap > lg_max(SHORT, tol) * s->objective; /* as a floor may hide */
        return (lg_is_done(s, (lg_gives_fits(&n->model) ? 1 : 0.3) * tol) && !lacks_digits &&
                !is_far) ||
               has_stalled(p, s->gap, is_level && !n->model.has_paused);
    }
    double length = 0, curvature = 0;
    const bool is_perfect = s->objective < PERFECT * n->null_loss &&
                            n->set.curvature < sqrt(PERFECT) * n->null_curvature;
    if (measure_step(n, point, old, &length, &curvature) &&
        (is_perfect || (length > LONG_STEP && curvature < VANISHED * n->null_curvature))) {
        s->method = LASSOGRID_METHOD_SEPARATED;
        s->gap = 1;
        return true;
    }
    return length <= SETTLED ||
           has_stalled(p, length,
                       is_level &&
                           (length < LONG_STEP || s->sums.gap < SETTLED * SETTLED * s->objective));
}

static bool solve(lg_newton *n, double lambda, bool is_final, bool *has_overshot) {
    lg_points *point = &n->anchors;
    if (lambda > 0) {
        lg_plan_alone(n, lambda);
    }
    if (!lg_open_points(n, point, 1)) {
        return false;
    }
    point->lambdas[0] = lambda;
    for (int64_t i = 0; i < n->set.count; i++) {
        point->w.data[i] = n->now.w[n->set.variable[i]];
    }
    n->model.is_unpenalised = lambda == 0;
    n->model.pauses = 0;
    progress p = {INFINITY, 0};
    bool is_screened = false, is_growing = true;
    int stale_steps = 0;
    const int64_t most = lg_imin(MOST_STEPS, n->problem->options->max_iter);
    for (int64_t step = 0; step < most && !is_screened; step++) {
        lg_matrix old;
        double objective = 0;
        if (!step_afresh(n, point, &old, &objective, &stale_steps)) {
            return false;
        }
        if (has_overshot && !lg_is_sane(n, point->standings)) {
            return *has_overshot = true;
        }
        if (has_risen(n, point, objective)) {
            /* Damping ends the cycles, so they are given more room. */
            const bool ran_away = !n->model.is_cycling && !lg_is_sane(n, point->standings);
            if (damp(n, point, old, objective) > FEW_HALVINGS || ran_away) {
                n->model.damping =
                    lg_max(LEAST_DAMPING * n->set.curvature, DAMPING_STEP * n->model.damping);
            }
            continue;
        }
        n->model.damping /= DAMPING_STEP;
        n->model.splitting_creeps |=
            step >= MANY_STEPS && n->set.has_groups && point->target <= n->request->tol;
        const bool ends =
            has_ended(n, point, old, objective, &p) || (lambda > 0 && step == most - 1);
        const bool is_near = lambda > 0 && point->standings->sums.gap < NEAR * objective;
        if (!is_final && (ends || is_near)) {
            is_screened = lg_count_outside(n) == 0 || lg_refer_to(n, point);
        } else if (ends || (is_near && (is_growing || step % MANY_STEPS == MANY_STEPS - 1))) {
            is_growing = lg_admit_violators(n, point);
            is_screened = ends && !is_growing;
            p = (progress){INFINITY, 0};
            if (!lg_widen_points(n, point) ||
                ((!ends || (is_growing && step < MOST_TRIMS)) && !lg_trim_anchors(n))) {
                return false;
            }
        }
    }
    n->model.damping = 0;
    point->standings->gap = is_screened ? point->standings->gap : 1;
    if (lg_healthy(n->pool.backend)) {
        lg_stand_at(n, point, 0, 0);
    }
    return lg_healthy(n->pool.backend);
}

bool lg_solve_one(lg_newton *n, double lambda) { return solve(n, lambda, true, NULL); }

bool lg_try_leap(lg_newton *n, double lambda, bool is_final, bool *has_overshot) {
    *has_overshot = false;
    return solve(n, lambda, is_final, n->now.lambda > SHORTEST_LEAP * lambda ? has_overshot : NULL);
}
