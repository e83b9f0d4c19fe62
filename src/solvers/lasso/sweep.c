/* The sweep's main loop. */
#include "solvers/lasso/sweep.h"

#include "tasks/rounds.h"

#include <string.h>

enum {
    FEWEST_POINTS = 8,   /* a window closes with fewer free columns than this */
    FIRST_BUDGET = 2000, /* FISTA iterations, before a wrong forecast is ruled out as the cause */
    /* By then every feature is open, so only arithmetic that has broken down can stall. */
    MOST_STALLS = 100
};

/* Penalties below this are lost in the gradients' rounding, so the sweep stops there. */
static const double UNRESOLVED = 1e-13;
/* The growth of the support is measured as λ falls by this factor. */
static const double GROWTH_SPAN = 1.15;

int64_t lg_grid_below(const lg_sweep *sweep, double lambda) {
    int64_t low = sweep->emitted, high = sweep->grid_count;
    while (low < high) {
        const int64_t middle = low + (high - low) / 2;
        if (sweep->grid[middle] < lambda) {
            high = middle;
        } else {
            low = middle + 1;
        }
    }
    return low;
}

static bool allocate_features(lg_sweep *sweep) {
    const int64_t cols = sweep->problem->cols;
    const size_t per_feature = 5 * sizeof(double) + 5 * sizeof(int32_t) + 2;
    double *reals = lg_host_room(&sweep->pool, &sweep->arrays, cols, per_feature);
    if (!reals) {
        return false;
    }
    sweep->at.w = reals;
    sweep->at.w_rate = reals + cols;
    sweep->at.gradient_rate = reals + 2 * cols;
    sweep->at.gradient = reals + 3 * cols;
    sweep->risk = reals + 4 * cols;
    int32_t *lists = (int32_t *)(reals + 5 * cols);
    sweep->every_feature = lists;
    sweep->set.slot = lists + cols;
    sweep->set.features = lists + 2 * cols;
    sweep->reduced.members = lists + 3 * cols;
    sweep->reduced.slots = lists + 4 * cols;
    sweep->role = (uint8_t *)(lists + 5 * cols);
    sweep->suspect = sweep->role + cols;
    memset(reals, 0, 3 * (size_t)cols * sizeof *reals);
    memset(sweep->role, 0, 2 * (size_t)cols);
    return true;
}

/* The sweep starts at λmax, where only unpenalised features are fitted. Ridge has none, so it
 * starts from the same weights, and its first leg mends them. */
static bool begin(lg_sweep *sweep) {
    const lg_problem *problem = sweep->problem;
    if (!allocate_features(sweep)) {
        return false;
    }
    const lg_start *start = &sweep->request->start;
    sweep->at.point = start->point;
    sweep->at.point.lambda =
        isinf(start->point.lambda) ? 1.01 * sweep->grid[0] : start->point.lambda;
    double max_penalty = 0;
    for (int32_t j = 0; j < problem->cols; j++) {
        sweep->at.gradient[j] = start->gradient[j];
        sweep->at.w[j] = start->w ? start->w[j] : 0;
        /* Below λmax, a guess at the rates tells the forecast which weights are small. */
        sweep->at.w_rate[j] =
            start->point.method == LASSOGRID_METHOD_ZERO ? 0 : sweep->at.w[j] / start->point.lambda;
        const lg_penalty p = lg_sweep_penalty(sweep, j);
        max_penalty = lg_max(max_penalty, p.l1 < LG_EXCLUDED ? lg_max(p.l1, p.l2) : 0);
        sweep->every_feature[j] = j;
        sweep->set.slot[j] = -1;
        if (problem->has_gram) {
            lg_enlist(&sweep->set, j);
        }
    }
    sweep->last = lg_max(sweep->grid[sweep->grid_count - 1], UNRESOLVED / max_penalty);
    sweep->set.gram = problem->gram.room;
    return !problem->has_gram || lg_extend_working_set(sweep, problem->cols);
}

/* Puts the position in column 0, with fresh gradients for the features that have just joined. */
static bool open_window(lg_sweep *sweep) {
    lg_backend *backend = sweep->backend;
    lg_window *window = &sweep->window;
    const lg_working_set *set = &sweep->set;
    const int64_t slots = set->count, cols = sweep->problem->cols;
    const lg_matrix none = {0};
    window->capacity = lg_window_capacity(backend, slots, !sweep->on_data);
    window->w = lg_grow(&sweep->pool, &window->w_room, none, slots, 1, cols, 1);
    window->gradients = lg_grow(&sweep->pool, &window->gradient_room, none, slots, 1, cols, 1);
    window->points =
        lg_host_room(&sweep->pool, &window->point_room, window->capacity, sizeof(lg_point));
    double *w = lg_host_room(&sweep->pool, &sweep->scratch.host, slots, sizeof *w);
    if (!lg_healthy(backend)) {
        return false;
    }
    for (int64_t slot = 0; slot < slots; slot++) {
        w[slot] = sweep->at.w[set->features[slot]];
    }
    backend->ops->upload(backend, window->w, w);
    if (sweep->on_data) {
        lg_gradients_from_data(sweep, set->features, window->w, set->features, window->gradients,
                               NULL);
    } else {
        lg_repeat(backend, window->gradients, set->terms.data);
        backend->ops->subtract_product(backend, window->gradients, set->gram, NULL, window->w);
    }
    window->points[0] = sweep->at.point;
    window->count = 1;
    return lg_move_to(sweep, 0, 0);
}

static bool is_stuck(const lg_sweep *sweep) {
    return sweep->leg_trust.stalls > MOST_STALLS || sweep->window_trust.stalls > MOST_STALLS;
}

/* Asked after each leg, so that it can follow the growth of the support. */
static bool should_hand_over(lg_sweep *sweep) {
    const lg_point *at = &sweep->at.point;
    const int64_t active = (int64_t)at->measures.nonzeros, next = lg_grid_below(sweep, at->lambda);
    lg_outlook *mark = &sweep->mark;
    if (at->lambda * GROWTH_SPAN <= mark->lambda || mark->active == 0) {
        const double growth = mark->active == 0 ? 1
                                                : log((double)active / (double)mark->active) /
                                                      log(mark->lambda / at->lambda);
        *mark = (lg_outlook){at->lambda, active, .growth = lg_max(growth, 0)};
    }
    return next < sweep->grid_count &&
           lg_hands_over(sweep->problem, sweep->handover,
                         &(lg_outlook){at->lambda, active, mark->growth, sweep->grid + next,
                                       sweep->grid_count - next, true});
}

/* A window closes early rather than end with a sliver of a leg. */
static bool fill_window(lg_sweep *sweep) {
    const lg_window *window = &sweep->window;
    const bool is_last = window->end == sweep->last;
    for (;;) {
        const double from = sweep->at.point.lambda;
        if (!lg_run_leg(sweep)) {
            return false;
        }
        lg_report_progress(sweep->job);
        const double lambda = sweep->at.point.lambda;
        if (lambda - window->end <= (is_last ? 0 : 0.3 * (from - lambda)) ||
            window->count + FEWEST_POINTS > window->capacity || is_stuck(sweep) ||
            should_hand_over(sweep) ||
            sweep->at.point.measures.nonzeros > (double)sweep->request->max_nonzeros) {
            return true;
        }
    }
}

static bool run_window(lg_sweep *sweep) {
    lg_job *job = sweep->job;
    lg_enter_phase(job, LASSOGRID_PHASE_SCREEN);
    lg_span span = lg_choose_working_set(sweep);
    sweep->window.end = span.end;
    if (!lg_healthy(sweep->backend) || !open_window(sweep) || !fill_window(sweep)) {
        return false;
    }
    if (!lg_has_all_features(sweep) && sweep->window.count > 1) {
        span.end = sweep->at.point.lambda;
        lg_enter_phase(job, LASSOGRID_PHASE_SCREEN);
        if (!lg_verify_window(sweep, sweep->changes - span.changes)) {
            return false;
        }
        lg_update_trust(sweep, &sweep->window_trust, &span);
    }
    sweep->windows++;
    lg_enter_phase(job, LASSOGRID_PHASE_STORE);
    return lg_emit_window(sweep);
}

bool lg_sweep_path(lg_job *job, const lg_request *request, lassogrid_result *result,
                   const double *lambdas, int64_t count, lg_handover *handover) {
    lg_problem *problem = request->problem;
    lg_sweep sweep = {.job = job,
                      .request = request,
                      .result = result,
                      .problem = problem,
                      .backend = problem->backend,
                      .pool = {problem->backend, NULL},
                      .size = {problem->rows, problem->cols, 1, lg_traits_of(problem->x).entries, 0,
                               lg_traits_of(problem->x).is_serial},
                      .reduced = {.ridge_share = 1},
                      .grid = lambdas,
                      .grid_count = count,
                      .handover = handover,
                      .leg_trust = {.reach = 1},
                      .window_trust = {.reach = 1},
                      .caution = 1,
                      .budget = lg_imin(FIRST_BUDGET, problem->options->max_iter)};
    bool going = begin(&sweep), hands_over = false;
    while (going && !hands_over && sweep.at.point.lambda > sweep.last && !is_stuck(&sweep) &&
           !lg_has_enough(request, result)) {
        const int64_t before = result->count; /* a window that fails may leave rows half made */
        going = run_window(&sweep);
        lg_save_rows(job, result, going ? result->count : before);
        hands_over = going && should_hand_over(&sweep);
    }
    if (hands_over) {
        handover->lambda = sweep.at.point.lambda;
        memcpy(handover->w, sweep.at.w, (size_t)problem->cols * sizeof *handover->w);
    }
    going = going && (hands_over || lg_has_enough(request, result) || lg_emit_remainder(&sweep));
    lg_release_pool(&sweep.pool);
    return going;
}
