/* The path, a window of λ at a time.
 *
 * Within a window the curvature is frozen. Only its *anchors* are iterated. Every λ of the grid
 * then takes a blend of their responses, solves the model once, and is certified by one product
 * with X. */
#include "solvers/newton/plan.h"
#include "tasks/rounds.h"

/* The share of a window at which curvature is taken. Too much on a row makes its dual point stray.
 */
static const double FROZEN_AT = 0.65;
static const double STALL = 0.15;   /* two steps must multiply a gap by less */
static const double SETTLED = 3e-5; /* the gap at which anchors' gradients are worth screening */
/* A weight is settled if it could go so many times its forecast, or as far as the anchors have. */
static const double BEYOND = 2.5, NEAR_BEYOND = 1.1;
/* A grid that falls by more than the first or second, in log λ, is taken in leaps. Once one has
 * overshot, they divide λ by at most the third. */
static const double COARSE = 0.9, CROWDED_COARSE = 0.5, SAFE_LEAP = 5;
enum { MOST_STEPS = 30 };
/* The grid's λ are taken so many at once, or so many bytes of fits; on a card, so many times more.
 */
enum { MOST_BETWEEN = 128, BETWEEN_BYTES = 8 << 20, ON_A_CARD = 64 };

typedef struct {
    lg_newton *n;
    lassogrid_result *result;
    const double *grid; /* what is left of it */
    int64_t left;
    lg_plan plan;
    bool is_stuck; /* there is no solution to go on from */
    double lowest; /* λ that the next leap may try */
} walk;

/* Weights keep their rates, but stop at their bounds, and at 0 unless they are a group's. */
static void extrapolate(const lg_newton *n, double fall, double *w) {

    for (int64_t i = 0; i < n->set.count; i++) {
        const int32_t v = n->set.variable[i];
        const lg_penalty p = lg_penalty_of_variable(&n->set, v);
        const double next = n->now.w[v] + fall * n->now.rate[v];
        const bool stops = n->set.has_groups ? n->now.w[v] == 0 : next * n->now.w[v] <= 0;
        w[i] = p.l1 > 0 && stops ? 0 : lg_max(p.lower, lg_min(p.upper, next));
    }
}

static int64_t count_down_to(const walk *k, double lambda) {
    int64_t count = 0;
    while (count < k->left && k->grid[count] >= lambda) {
        count++;
    }
    return count;
}

static bool open_window(walk *k) {
    lg_newton *n = k->n;
    const lg_plan *plan = &k->plan;
    lg_points *anchors = &n->anchors;
    if (!lg_plan_window(&k->plan, n, k->grid, k->left) ||
        !lg_open_points(n, anchors, plan->count)) {
        return false;
    }
    if (plan->is_fresh) {
        extrapolate(n, FROZEN_AT * lg_planned_span(plan), anchors->w.data);
        lg_freeze_at(n, lg_columns(anchors->w, 0, 1));
    }
    anchors->target = INFINITY;
    for (int64_t a = 0; a < plan->count; a++) {
        anchors->lambdas[a] = plan->lambdas[a];
        anchors->target = lg_min(anchors->target, plan->targets[a]);
        extrapolate(n, log(plan->lambdas[0] / plan->lambdas[a]), lg_column(anchors->w, a));
    }
    n->model.is_unpenalised = false;
    lg_expect_solves(&n->model, plan->count, count_down_to(k, plan->lambdas[plan->count - 1]));
    /* Nearer the top, where too little ridge would overshoot. */
    n->model.ridge_lambda = plan->lambdas[0] * exp(-0.35 * lg_planned_span(plan));
    n->references.duals.cols = 0;
    return lg_prepare_for(n, anchors->w, BEYOND) &&
           (lg_is_quadratic(&n->loss) || lg_linearise(n, anchors)) &&
           lg_find_linear_terms(n, anchors, false);
}

/* ---- Iterating ---- */

/* What further steps would remove of a gap, as far as it is known without a certificate. */
static double excess_of(const lg_newton *n, const lg_standing *s, double lambda, bool certifies) {
    const double lagged = n->set.has_groups ? 0 : s->measures.fenchel / lambda;
    return !lg_is_sane(n, s) ? INFINITY
           : certifies       ? s->gap - s->floor
                             : (s->sums.gap + lagged) / s->objective;
}

static bool take_in_members(lg_newton *n, lg_points *points) {
    return lg_widen_points(n, &n->anchors) &&
           (points == &n->anchors || lg_widen_points(n, points)) &&
           lg_prepare_for(n, n->anchors.w, NEAR_BEYOND) &&
           lg_find_linear_terms(n, &n->anchors, false);
}

/* Each point's excess after the last two steps, since the set last grew. */
typedef struct {
    int steps;
    double excess[2][MOST_BETWEEN];
    double largest;
} record;

/* Cuts the points off from the first that has stalled, and returns whether the rest are good:
 * anchors at their targets, and the others when they are certified. */
static bool review(const walk *k, lg_points *points, record *r) {
    const lg_newton *n = k->n;
    const bool certifies = points != &n->anchors;
    double *earlier = r->excess[r->steps++ % 2];
    bool are_good = true;
    r->largest = 0;
    for (int64_t j = 0; j < points->count; j++) {
        const lg_standing *s = &points->standings[j];
        const double excess = excess_of(n, s, points->lambdas[j], certifies);
        const bool stalls =
            !(excess < (r->steps > 2 ? STALL * earlier[j] : 2)) || r->steps == MOST_STEPS;
        const bool is_good = certifies
                                 ? lg_is_done(s, n->request->tol) || (stalls && excess <= s->floor)
                                 : excess <= k->plan.targets[j];
        if (stalls && !is_good) {
            lg_cut_points(points, j);
            break;
        }
        earlier[j] = excess;
        r->largest = lg_max(r->largest, excess);
        are_good = are_good && is_good;
    }
    return are_good;
}

/* They are screened as soon as that can tell, and not again: they are no answers. */
static bool iterate_anchors(walk *k) {
    lg_newton *n = k->n;
    lg_points *anchors = &n->anchors;
    record r = {0};
    for (bool is_screened = false; lg_take_step(n, anchors, anchors, false); k->plan.steps++) {
        const bool are_good = review(k, anchors, &r);
        const bool screens =
            !is_screened && anchors->count > 1 && (are_good || r.largest < SETTLED);
        if (screens && lg_admit_violators(n, anchors)) {
            r.steps = 0;
            k->plan.steps--;
            take_in_members(n, anchors);
            continue;
        }
        is_screened = is_screened || screens;
        if (are_good || anchors->count < 2) {
            break;
        }
        lg_find_linear_terms(n, anchors, true);
    }
    return lg_healthy(n->pool.backend);
}

/* Most are good after the step from their blends. Otherwise they all go on as anchors do. */
static bool certify_blends(walk *k) {
    lg_newton *n = k->n;
    lg_points *points = &n->between;
    record r = {0};
    for (const lg_points *source = &n->anchors; lg_take_step(n, points, source, true);
         source = points) {
        const bool are_good = review(k, points, &r);
        for (int64_t j = 0; source != points && j < points->count; j++) {
            k->plan.worst = lg_max(k->plan.worst,
                                   points->standings[j].sums.gap / points->standings[j].objective);
        }
        if (points->count == 0 || (are_good && !lg_admit_violators(n, points))) {
            break;
        }
        r.steps = are_good ? 0 : r.steps;
        k->plan.wasted += 4 * (double)points->count;
        if ((are_good && !take_in_members(n, points)) ||
            (source != points && !lg_is_quadratic(&n->loss) && !lg_linearise(n, points))) {
            break;
        }
        lg_find_linear_terms(n, points, false);
    }
    return lg_healthy(n->pool.backend);
}

/* ---- The grid's own λ ---- */

static bool add_rows(walk *k, const lg_points *points, bool repeats) {
    lg_newton *n = k->n;
    lg_enter_phase(n->job, LASSOGRID_PHASE_STORE);
    bool going = lg_list_members(n);
    for (int64_t j = 0;
         going && j < points->count && k->left > 0 && k->grid[0] == points->lambdas[j];
         j += !repeats) {
        going = lg_add_newton_row(n, k->result, lg_column(points->w, j), &points->standings[j]);
        k->grid++;
        k->left = lg_has_enough(n->request, k->result) ? 0 : k->left - 1;
    }
    lg_save_rows(n->job, k->result, k->result->count);
    return going;
}

LG_VECTORISED static void blend_anchors(lg_newton *n, lg_points *points) {
    const lg_points *anchors = &n->anchors;
    const lg_matrix w = points->w;
    if (anchors->bends.data) {
        points->bends = lg_dense(lg_host_room(&n->pool, &points->bend_room, w.rows * w.cols, 8),
                                 w.rows, w.cols);
    }
    for (int64_t j = 0; j < points->count; j++) {
        const lg_blend b = points->blends[j].response =
            lg_blend_at(anchors->lambdas, anchors->count, points->lambdas[j]);
        const lg_matrix from[] = {anchors->w, anchors->linear, anchors->bends};
        const lg_matrix to[] = {w, points->linear, points->bends};
        for (int part = 0; part < (n->model.uses_kernel ? 1 : points->bends.data ? 3 : 2); part++) {
            const double *above = lg_column(from[part], b.from),
                         *below = lg_column(from[part], b.to);
            double *out = lg_column(to[part], j);
            for (int64_t i = 0; i < points->w.rows; i++) {
                out[i] = lg_mix(above[i], below[i], b.t);
            }
        }
        points->standings[j].objective = anchors->standings[b.to].objective;
        points->standings[j].steps = b.t == 1 ? anchors->standings[b.to].steps : 0;
    }
}

/* Cycles soon find rough anchors, and may be slow to certify. Those anchors then spare another
 * route its idle members and wrong signs. */
static bool hand_over(lg_newton *n) {
    lg_expect_answers(&n->model);
    return lg_trim_anchors(n) && lg_prepare_for(n, n->anchors.w, NEAR_BEYOND);
}

/* Rough anchors lag in the directions that cycles are slow to follow. The next window starts from
 * them, so they take the answers at their λ. */
static void improve_anchors(lg_newton *n) {
    const lg_points *answers = &n->between;
    for (int64_t j = 0; j < answers->count; j++) {
        const lg_blend b = lg_blend_at(n->anchors.lambdas, n->anchors.count, answers->lambdas[j]);
        if (b.t == 1) {
            memcpy(lg_column(n->anchors.w, b.to), lg_column(answers->w, j),
                   (size_t)answers->w.rows * sizeof(double));
        }
    }
}

/* Returns false on failure, and stops early at a λ that will not converge. */
static bool fill_window(walk *k) {
    lg_newton *n = k->n;
    const double end = n->anchors.lambdas[n->anchors.count - 1];
    const int64_t values =
        (int64_t)BETWEEN_BYTES / 8 * (n->pool.backend->rates.has_own_memory ? ON_A_CARD : 1);
    const int64_t most = lg_imax(
        LG_MOST_ANCHORS, lg_imin(MOST_BETWEEN, values / lg_imax(n->loss.length, n->set.count)));
    int64_t rows = count_down_to(k, end);
    bool going = rows == 0 || ((!n->model.is_cycling || hand_over(n)) &&
                               lg_find_linear_terms(n, &n->anchors, false));
    for (int64_t parts = (rows + most - 1) / most; going && parts > 0 && k->left > 0; parts--) {
        const int64_t count = (rows + parts - 1) / parts;
        if (!lg_open_points(n, &n->between, count)) {
            return false;
        }
        memcpy(n->between.lambdas, k->grid, (size_t)count * sizeof *k->grid);
        blend_anchors(n, &n->between);
        going = certify_blends(k) && add_rows(k, &n->between, false) && n->between.count == count;
        if (n->model.is_led_by_cycles) {
            improve_anchors(n);
        }
        rows -= count;
    }
    return lg_healthy(n->pool.backend);
}

/* ---- The walk ---- */

static bool add_lone_rows(walk *k) {
    const lg_standing *s = &k->n->now.standing;
    k->is_stuck = s->gap - s->floor > LG_LOOSE;
    k->plan.is_fresh = true;
    return add_rows(k, &k->n->anchors, true);
}

static bool solve_alone(walk *k, double lambda) {
    return lg_solve_one(k->n, lambda) && add_lone_rows(k);
}

/* A λ far below is reached in stages, which keep the working set near the support, and the loss
 * near its model. */
static bool leap(walk *k) {
    lg_newton *n = k->n;
    const double lambda = lg_max(lg_plan_stage(n, k->grid[0]), k->lowest);
    const bool is_final = lambda <= k->grid[0];
    bool has_overshot = false;
    if (!lg_try_leap(n, lambda, is_final, &has_overshot)) {
        return false;
    }
    k->lowest = has_overshot    ? lg_min(SAFE_LEAP * lambda, sqrt(lambda * n->now.lambda))
                : k->lowest > 0 ? lambda / SAFE_LEAP
                                : 0;
    return has_overshot || !is_final || add_lone_rows(k);
}

static bool take_window(walk *k) {
    lg_newton *n = k->n;
    const lg_points *anchors = &n->anchors;
    if (!open_window(k) || !(lg_is_too_wide(&n->model) || iterate_anchors(k))) {
        return false;
    }
    k->plan.is_narrow = lg_is_too_wide(&n->model);
    if (k->plan.is_narrow) {
        return k->plan.is_fresh = true;
    }
    if (anchors->count < 2) {
        return lg_plan_retreat(&k->plan) || solve_alone(k, k->plan.lambdas[1]);
    }
    if (!fill_window(k)) {
        return false;
    }
    lg_learn_from_window(&k->plan, n);
    const int64_t last = anchors->count - 1;
    if (k->left > 0 && k->grid[0] >= anchors->lambdas[last]) {
        const lg_blend around = lg_blend_at(anchors->lambdas, anchors->count, k->grid[0]);
        k->plan.is_narrow = lg_is_too_wide(&n->model);
        const int64_t nearest = k->plan.is_narrow ? around.from : around.to;
        lg_stand_at(n, anchors, nearest, nearest);
        return k->plan.is_narrow || solve_alone(k, k->grid[0]);
    }
    lg_stand_at(n, anchors, last, 4 * last / 5);
    return true;
}

/* Groups, and a wide elastic net's many entrants, keep the windows of a dense X short. */
static double least_leap(const lg_newton *n) {
    const lg_problem *problem = n->problem;
    const bool is_wide = problem->rows < problem->cols,
               is_elastic = lg_has_ridge(problem) && problem->options->l1_ratio > 0;
    if (!lg_traits_of(problem->x).has_cheap_blocks) {
        return COARSE;
    }
    if (is_wide &&
        n->pool.backend->rates.has_own_memory) { /* where a factor must serve several λ */
        return n->set.has_groups ? INFINITY : COARSE;
    }
    return n->set.has_groups || (is_wide && is_elastic) ? CROWDED_COARSE : COARSE;
}

bool lg_follow_path(lg_newton *n, lassogrid_result *result, const double *lambdas, int64_t count) {
    walk k = {n, result, lambdas, count, lg_first_plan(n->request->tol), isinf(n->now.lambda), 0};
    const double fall =
        count > 1 ? log(lambdas[0] / lambdas[count - 1]) / (double)(count - 1) : INFINITY;
    const bool leaps = fall > least_leap(n);
    bool going = true;
    while (going && k.left > 0) {
        going = leaps ? leap(&k) : k.is_stuck ? solve_alone(&k, k.grid[0]) : take_window(&k);
    }
    return going;
}
