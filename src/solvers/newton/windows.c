/* The path, a window of λ at a time.
 *
 * Within a window the curvature is frozen. Only its *anchors* are iterated. Every λ of the grid
 * then takes a blend of their responses, solves the model once, and is certified by one product
 * with X. */
#include "solvers/newton/state.h"

#include "tasks/rounds.h"

#include <stdlib.h>

#define T(name, value) (getenv(name) ? atof(getenv(name)) : (value))

/* Lengths are in log λ. */
static const double FIRST_SPAN = 0.4, LEAST_SPAN = 0.02, MOST_SPAN = 2.5, LONGEST_STRIDE = 0.3;
static const double LOOSE = 1e-4; /* the gap of an anchor that only leads the way */
enum { MOST_ANCHORS = 16, MOST_BETWEEN = 128, MOST_STEPS = 30 };
enum { FEW_OUTSIDE = 8 }; /* variables that are not worth screening */
static const double BETWEEN_BYTES = 8e6;

typedef struct {
    lg_newton *n;
    lassogrid_result *result;
    const double *grid; /* what is left of it */
    int64_t left;

    double span, stride;
    double wasted; /* work that fresh curvature would have saved, in products with one column */
    bool is_stale, is_fresh, is_stuck;

    int64_t count; /* of anchors; the first is where the path is */
    double lambdas[MOST_ANCHORS], targets[MOST_ANCHORS];
    int steps;
    double worst; /* of the blends' first gaps */
} walk;

/* ---- Planning ---- */

static void place_anchors(walk *k) {
    const double end = k->n->now.lambda * exp(-k->span), tight = T("TIGHT", 1) * k->n->request->tol;
    const double longest = lg_min(T("LONG", LONGEST_STRIDE), k->span);
    k->lambdas[0] = k->n->now.lambda;
    k->targets[0] = T("LOOSE", LOOSE);
    k->count = 1;
    for (int64_t at = 0; k->count < MOST_ANCHORS && at < k->left; k->count++) {
        const double last = k->lambdas[k->count - 1], fall = log(last / k->grid[at]);
        const double strides = ceil(fall / longest - 1e-9),
                     reach = last * exp(-lg_min(k->stride, longest));
        const int64_t first = at;
        while (strides <= 1 && at < k->left &&
               (at == first || k->grid[at] >= lg_min(reach, k->grid[first]))) {
            at++;
        }
        k->lambdas[k->count] = at > first ? k->grid[at - 1] : last * exp(-fall / strides);
        if (k->count > 1 && k->lambdas[k->count] < end) {
            break;
        }
        k->targets[k->count] = at > first ? tight : T("LOOSE", LOOSE);
        k->targets[k->count - 1] = at > first + 1 ? tight : k->targets[k->count - 1];
    }
}

/* Each variable's pull over its penalty, here or at the window's end. Returns how many will enter.
 */
LG_VECTORISED static int64_t forecast(const walk *k, double *restrict tightness) {
    const lg_newton *n = k->n;
    const lg_problem *problem = n->problem;
    const double *lower = problem->lower, *upper = problem->upper, *penalty = problem->penalty;
    const double fall = k->lambdas[0] - k->lambdas[k->count - 1];
    const double per_top = 1 / k->lambdas[0], per_end = 1 / k->lambdas[k->count - 1];
    int64_t entrants = 0;
    for (int64_t first = 0; first < n->set.total; first += problem->cols) {
        const double *g = n->now.gradient + first, *slope = n->now.slope + first,
                     *w = n->now.w + first;
        for (int64_t j = 0; j < problem->cols; j++) {
            const lg_penalty p = {.lower = lower ? lower[j] : -1, upper ? upper[j] : 1};
            const double pull =
                lg_max(lg_pull(p, g[j]) * per_top, lg_pull(p, g[j] + fall * slope[j]) * per_end);
            tightness[first + j] = penalty[j] > 0 ? pull / penalty[j] : 0;
            entrants += (int)(tightness[first + j] > 1) & (int)(w[j] == 0);
        }
    }
    return entrants;
}

/* Shortens the window until few enough variables enter in it, and admits them. */
static bool plan_window(walk *k) {
    lg_newton *n = k->n;
    lg_variables *set = &n->set;
    const int64_t most = (int64_t)T("MOST", 32) + lg_imin(set->count / 2, (int64_t)T("MOST2", 96));

    double *tightness = lg_host_room(&n->pool, &n->references.tightness_room, set->total, 8);
    place_anchors(k);
    if (!tightness || set->count - set->intercepts >= n->candidates) {
        return tightness != NULL;
    }
    while (forecast(k, tightness) > most && k->span > LEAST_SPAN) {
        k->span = lg_max(LEAST_SPAN,
                         0.6 * lg_min(k->span, log(k->lambdas[0] / k->lambdas[k->count - 1])));
        place_anchors(k);
    }
    const double likely =
        1 -
        T("LIKELY", 0.06) * lg_min(1, T("L0", 0.1) + log(k->lambdas[0] / k->lambdas[k->count - 1]));
    if (k->is_stale) {
        for (int64_t i = set->intercepts; i < set->count; i++) {
            const int32_t v = set->variable[i];
            n->marks[v] =
                n->now.w[v] != 0 || tightness[v] > likely || lg_penalty_of_variable(set, v).l1 == 0;
            n->now.rate[v] = n->marks[v] ? n->now.rate[v] : 0;
        }
        lg_thin_variables(set, n->marks);
    }
    lg_admit_tightest(n, tightness, likely, 2 * most);
    if (n->candidates - set->count <= FEW_OUTSIDE + set->count / 8) {
        lg_admit_all(n, LG_PENALISED);
    }
    return lg_healthy(n->pool.backend);
}

/* Weights keep their rates, but stop at 0 and at their bounds. */
static void extrapolate(const lg_newton *n, double fall, double *w) {
    for (int64_t i = 0; i < n->set.count; i++) {
        const int32_t v = n->set.variable[i];
        const lg_penalty p = lg_penalty_of_variable(&n->set, v);
        const double next = n->now.w[v] + fall * n->now.rate[v];
        w[i] = p.l1 > 0 && next * n->now.w[v] <= 0 ? 0 : lg_max(p.lower, lg_min(p.upper, next));
    }
}

/* From the anchors' first and last weights, with room beyond the last for errors of forecast. */
static bool prepare_model(lg_newton *n, double beyond) {
    const lg_matrix w = n->anchors.w;
    double *ends = lg_host_room(&n->pool, &n->ends_room, 2 * w.rows, sizeof *ends);
    for (int64_t i = 0; ends && i < w.rows; i++) {
        ends[i] = w.data[i];
        ends[w.rows + i] = lg_mix(w.data[i], lg_column(w, w.cols - 1)[i], beyond);
    }
    lg_enter_phase(n->job, LASSOGRID_PHASE_GRAM);
    return ends && lg_prepare_model(&n->model, lg_dense(ends, w.rows, 2));
}

static bool open_window(walk *k) {
    lg_newton *n = k->n;
    lg_points *anchors = &n->anchors;
    if (!plan_window(k) || !lg_open_points(n, anchors, k->count)) {
        return false;
    }
    const double span = log(k->lambdas[0] / k->lambdas[k->count - 1]);
    if ((k->is_fresh = k->is_stale)) {
        extrapolate(n, T("MID", 0.55) * span, anchors->w.data);
        lg_freeze_at(n, lg_columns(anchors->w, 0, 1));
        k->wasted = k->is_stale = false;
    }
    for (int64_t a = 0; a < k->count; a++) {
        anchors->lambdas[a] = k->lambdas[a];
        extrapolate(n, log(k->lambdas[0] / k->lambdas[a]), lg_column(anchors->w, a));
    }
    n->model.is_unpenalised = false;
    anchors->target = INFINITY;
    for (int64_t a = 0; a < k->count; a++) {
        anchors->target = lg_min(anchors->target, k->targets[a]);
    }
    n->model.ridge_lambda = k->lambdas[0] * exp(-0.35 * span);
    n->references.duals.cols = 0;
    return prepare_model(n, T("BEYOND", 2)) && lg_linearise(n, anchors) &&
           lg_find_linear_terms(n, anchors, false);
}

/* ---- Iterating ---- */

/* What further steps would remove of a gap, as far as it is known without a certificate. */
static double excess_of(const lg_newton *n, const lg_standing *s, double lambda, bool certifies) {
    return !lg_is_sane(n, s) ? INFINITY
           : certifies       ? s->gap - s->floor
                             : (s->sums.gap + s->measures.fenchel / lambda) / s->objective;
}

static bool take_in_members(lg_newton *n, lg_points *points) {
    return lg_widen_points(n, &n->anchors) &&
           (points == &n->anchors || lg_widen_points(n, points)) && prepare_model(n, 1.1) &&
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
        const bool stalls = !(excess < (r->steps > 2 ? T("STALL", 0.25) * earlier[j] : 2)) ||
                            r->steps == MOST_STEPS;
        const bool is_good = certifies
                                 ? lg_is_done(s, n->request->tol) || (stalls && excess <= s->floor)
                                 : excess <= k->targets[j];
        if (stalls && !is_good) {
            lg_cut_points(points, j);
            break;
        }
        earlier[j] = excess;
        r->largest = lg_max(r->largest, excess);
        are_good = are_good && is_good;
    }
    if (getenv("TRACE"))
        fprintf(stderr, "   %s step %d count %ld excess %.1e fy %.1e stray %.1e V %ld open %ld\n",
                certifies ? "between" : "anchors", r->steps, points->count, r->largest, 0., 0.,
                n->set.count, n->model.count - n->model.settled);
    return are_good;
}

/* They are screened as soon as that can tell, and not again: they are no answers. */
static bool iterate_anchors(walk *k) {
    lg_newton *n = k->n;
    lg_points *anchors = &n->anchors;
    record r = {0};
    for (bool is_screened = false; lg_take_step(n, anchors, anchors, false); k->steps++) {
        const bool are_good = review(k, anchors, &r);
        const bool screens =
            !is_screened && anchors->count > 1 && (are_good || r.largest < T("EARLY", 3e-5));
        if (screens && lg_admit_violators(n, anchors)) {
            r.steps = 0;
            k->steps--;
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
            k->worst =
                lg_max(k->worst, points->standings[j].sums.gap / points->standings[j].objective);
        }
        if (points->count == 0 || (are_good && !lg_admit_violators(n, points))) {
            break;
        }
        r.steps = are_good ? 0 : r.steps;
        k->wasted += 4 * (double)points->count;
        if ((are_good && !take_in_members(n, points)) ||
            (source != points && !lg_linearise(n, points))) {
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

static void blend_anchors(const lg_points *anchors, lg_points *points) {
    for (int64_t j = 0; j < points->count; j++) {
        const lg_blend b = points->blends[j].response =
            lg_blend_at(anchors->lambdas, anchors->count, points->lambdas[j]);
        const lg_matrix from[] = {anchors->w, anchors->linear}, to[] = {points->w, points->linear};
        for (int part = 0; part < 2; part++) {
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

/* Returns false on failure, and stops early at a λ that will not converge. */
static bool fill_window(walk *k) {
    lg_newton *n = k->n;
    const double end = n->anchors.lambdas[n->anchors.count - 1];
    const double bytes = BETWEEN_BYTES * (n->pool.backend->rates.has_own_memory ? 64 : 1);
    const int64_t most =
        lg_imax(MOST_ANCHORS, lg_imin(MOST_BETWEEN, (int64_t)(bytes / 8) /
                                                        lg_imax(n->loss.length, n->set.count)));
    int64_t rows = 0;
    while (rows < k->left && k->grid[rows] >= end) {
        rows++;
    }
    bool going = rows == 0 || lg_find_linear_terms(n, &n->anchors, false);
    for (int64_t parts = (rows + most - 1) / most; going && parts > 0 && k->left > 0; parts--) {
        const int64_t count = (rows + parts - 1) / parts;
        if (!lg_open_points(n, &n->between, count)) {
            return false;
        }
        memcpy(n->between.lambdas, k->grid, (size_t)count * sizeof *k->grid);
        blend_anchors(&n->anchors, &n->between);
        going = certify_blends(k) && add_rows(k, &n->between, false) && n->between.count == count;
        rows -= count;
    }
    return lg_healthy(n->pool.backend);
}

/* ---- The walk ---- */

static bool solve_alone(walk *k, double lambda) {
    if (getenv("TRACE"))
        fprintf(stderr, "ALONE %g\n", lambda);
    lg_newton *n = k->n;
    const bool done = lg_solve_one(n, lambda) && add_rows(k, &n->anchors, true);
    k->is_stuck = n->now.standing.gap - n->now.standing.floor > LOOSE;
    k->is_stale = true;
    return done;
}

/* The blends' gap grows as the fourth power of the stride. */
static void learn(walk *k) {
    const lg_newton *n = k->n;
    const int64_t count = n->anchors.count;
    const double span = log(k->lambdas[0] / k->lambdas[count - 1]);
    if (k->worst > 0) {
        const double factor = pow(T("AIM", 0.1) * n->request->tol / k->worst, 0.25);
        k->stride = lg_min(LONGEST_STRIDE, lg_max(k->stride, 0.5 * span / (double)(count - 1)) *
                                               lg_max(0.5, lg_min(1.3, factor)));
    }
    const int usual = (int)T("USUAL", 2);
    k->wasted += 4 * lg_max(0, k->steps - usual + 1) * (double)lg_imax(count, 8);
    const double size = (double)n->set.count,
                 entries = (double)n->problem->rows * (double)n->loss.rows.outputs;
    /* A window's factors and steps, beside which a Hessian of wide X is small. */
    k->is_stale = count < k->count || !lg_has_whole_hessian(&n->set) ||
                  k->wasted + T("WIDE", 2) * size * size / entries >= T("RENT", 0.5) * (size - 100);
    const int many = (int)T("MANY", 5);
    const double factor = count < k->count      ? 1
                          : k->steps < many - 1 ? 1.4
                          : k->steps > many     ? 0.75
                                                : 1;
    if (k->is_fresh || count == k->count) {
        k->span = lg_max(
            LEAST_SPAN,
            lg_min(MOST_SPAN, factor * (count < k->count ? span : lg_min(k->span, 2 * span))));
    }
}

static bool take_window(walk *k) {
    lg_newton *n = k->n;
    lg_points *anchors = &n->anchors;
    k->worst = k->steps = 0;
    if (!open_window(k))
        return false;
    if (getenv("TRACE"))
        fprintf(stderr, "window %g..%g span %.2f stride %.3f fresh %d\n", k->lambdas[0],
                k->lambdas[k->count - 1], k->span, k->stride, k->is_fresh);
    if (!iterate_anchors(k)) {
        return false;
    }
    if (anchors->count < 2) {
        k->is_stale = true;
        const bool may_retry = !k->is_fresh || (k->count > 2 && k->span > LEAST_SPAN);
        k->span = k->is_fresh ? lg_max(LEAST_SPAN, k->span / 2) : k->span;
        return may_retry || solve_alone(k, k->lambdas[1]);
    }
    if (!fill_window(k)) {
        return false;
    }
    learn(k);
    const int64_t last = anchors->count - 1;
    if (k->left > 0 && k->grid[0] >= k->lambdas[last]) {
        const int64_t nearest = lg_blend_at(k->lambdas, anchors->count, k->grid[0]).to;
        lg_stand_at(n, anchors, nearest, nearest);
        return solve_alone(k, k->grid[0]);
    }
    lg_stand_at(n, anchors, last, lg_imin(last - 1, (int64_t)(T("BACK", 0.67) * (double)last)));
    return true;
}

bool lg_follow_path(lg_newton *n, lassogrid_result *result, const double *lambdas, int64_t count) {
    const double stride = lg_min(LONGEST_STRIDE, 2 * pow(n->request->tol, 0.25));
    walk k = {n, result, lambdas, count, T("FIRST", FIRST_SPAN), stride, .is_stale = true};
    k.is_stuck = isinf(n->now.lambda); /* ridge has no start to go on from */
    bool going = true;
    while (going && k.left > 0) {
        going = k.is_stuck ? solve_alone(&k, k.grid[0]) : take_window(&k);
    }
    return going;
}
