/* The features whose Gram matrix is kept. */
#include "solvers/lasso/sweep.h"

/* A feature is stale when its risk is this many horizons away. They go once they are a fair share
 * of the set, since each one that returns costs a new column of the Gram matrix. */
static const double STALE_HORIZONS = 2;
static const double STALE_SHARE = 0.2;
/* Of the set. So few features near their bounds would mostly have joined the next window's. */
static const double MOST_ADMITTED = 0.2;
/* The last window provides for this multiple of its length, for the forecast's error. */
static const double PAST_THE_END = 1.5;

/* With more for each active feature, columns are so alike that most never enter, though all seem
 * about to. */
enum { CANDIDATES_EACH = 10 };

/* Where passes are cheap, more and shorter windows save on the Gram matrix and on lost legs. */
static const double CHEAP_PASS_CANDIDATES = 0.6;
/* Iterations on X pay for every candidate and every point that is lost, so windows are cautious. */
static const double ON_DATA_CANDIDATES = 0.4, ON_DATA_REACH = 0.5;

bool lg_extend_working_set(lg_sweep *sweep, int64_t known) {
    lg_working_set *set = &sweep->set;
    lg_problem *problem = sweep->problem;
    const int64_t count = set->count, cols = problem->cols;
    const lassogrid_phase phase = sweep->job->phase;
    lg_enter_phase(sweep->job, LASSOGRID_PHASE_GRAM);
    set->terms = lg_upload_terms(problem, &sweep->pool, &set->terms_room, &sweep->scratch.host,
                                 set->features, count);
    if (!sweep->on_data) {
        set->gram.rows = set->gram.cols = known;
        set->gram = lg_grow(&problem->pool, &problem->gram, set->gram, count, count, cols, cols);
        problem->design->ops->extend_gram(problem->design, set->features, known, set->gram);
    }
    lg_enter_phase(sweep->job, phase);
    return lg_healthy(sweep->backend);
}

bool lg_gradients_from_data(lg_sweep *sweep, const int32_t *members, lg_matrix w,
                            const int32_t *features, lg_matrix gradients, lg_point *points) {
    const lg_problem *problem = sweep->problem;
    const lg_matrix residuals =
        lg_device_room(&sweep->pool, &sweep->residual_room, problem->rows, w.cols);
    if (!lg_healthy(sweep->backend)) {
        return false;
    }
    lg_find_gradients(problem, members, w, residuals, features, gradients);
    for (int64_t first = 0; points && first < w.cols; first += LG_RESIDUALS) {
        const int64_t count = lg_imin(LG_RESIDUALS, w.cols - first);
        double squares[LG_RESIDUALS] = {0};
        lg_squared_norms(problem, lg_columns(residuals, first, count), squares);
        for (int64_t j = 0; j < count; j++) {
            points[first + j].squares = squares[j];
        }
    }
    return lg_healthy(sweep->backend);
}

static bool outgrows_gram(const lg_sweep *sweep, int64_t working) {
    const lg_problem *problem = sweep->problem;
    const int64_t most_active =
        lg_has_ridge(problem) ? problem->cols : lg_imin(problem->cols, problem->rows);
    return sweep->on_data || lg_iterate_on_data(sweep->backend, &sweep->size, working, most_active);
}

bool lg_admit_features(lg_sweep *sweep, const int32_t *features, int64_t count) {
    const int64_t known = sweep->set.count;
    if ((double)count > MOST_ADMITTED * (double)known || outgrows_gram(sweep, known + count)) {
        return false;
    }
    for (int64_t i = 0; i < count; i++) {
        lg_enlist(&sweep->set, features[i]);
    }
    return lg_extend_working_set(sweep, known);
}

static bool is_stale(const lg_sweep *sweep, int32_t feature, double horizon) {
    return sweep->at.w[feature] == 0 &&
           (sweep->on_data ? sweep->risk[feature] > horizon
                           : sweep->role[feature] == LG_IDLE &&
                                 sweep->risk[feature] / STALE_HORIZONS > horizon);
}

static void evict_stale(lg_sweep *sweep, double horizon) {
    lg_working_set *set = &sweep->set;
    const int64_t before = set->count;
    int64_t stale = 0;
    for (int64_t slot = 0; slot < before; slot++) {
        stale += is_stale(sweep, set->features[slot], horizon);
    }
    int32_t *kept = lg_host_room(&sweep->pool, &sweep->scratch.host, before, sizeof *kept);
    if (!kept || (!sweep->on_data && (double)stale <= STALE_SHARE * (double)before)) {
        return;
    }
    /* The last features fill the gaps, so that most of the Gram matrix stays where it is. */
    for (int32_t slot = 0; slot < before; slot++) {
        kept[slot] = slot;
    }
    for (int64_t slot = before - 1; slot >= 0; slot--) {
        const int32_t feature = set->features[slot];
        if (is_stale(sweep, feature, horizon)) {
            kept[slot] = kept[--set->count];
            set->features[slot] = set->features[set->count];
            set->slot[set->features[slot]] = (int32_t)slot;
            set->slot[feature] = -1;
        }
    }
    if (!sweep->on_data) {
        lg_keep_square(&sweep->pool, &sweep->scratch.device, set->gram, kept, set->count);
    }
}

/* The features that the window wants, and with them those that the path's end is likely to. */
typedef struct {
    int64_t working, likely;
} demand;

LG_INLINE demand count_as(const lg_sweep *sweep, double horizon, bool general) {
    const lg_problem problem = *sweep->problem;
    const lg_position at = sweep->at;
    const double last = sweep->last, fall = at.point.lambda - last, *risk = sweep->risk;
    const int32_t *slot = sweep->set.slot;
    int64_t working = 0, likely = 0;
    for (int64_t j = 0; j < problem.cols; j++) {
        const int64_t wanted = (int64_t)(slot[j] >= 0) | (int64_t)(risk[j] <= horizon);
        working += wanted;
        const double gradient = at.gradient[j] + fall * at.gradient_rate[j];
        const lg_interval slopes = lg_slopes(lg_penalty_of(&problem, j, general), 0);
        likely += wanted | (int64_t)(gradient > last * slopes.high) |
                  (int64_t)(gradient < last * slopes.low);
    }
    return (demand){working, likely};
}

LG_VECTORISED static bool should_take_all(const lg_sweep *sweep, double horizon) {
    const demand d = lg_is_general(sweep->problem) ? count_as(sweep, horizon, true)
                                                   : count_as(sweep, horizon, false);
    /* The Gram matrix of a sparse X is dear, and another method may yet take the path over. */
    const int64_t active = (int64_t)sweep->at.point.measures.nonzeros;
    const bool may_leave = sweep->problem->copy.start &&
                           sweep->handover->least_active < INT64_MAX && lg_is_few(active);
    const bool are_alike = CANDIDATES_EACH * active < d.working;
    return lg_take_all_features(&sweep->backend->rates, &sweep->size, d.working,
                                may_leave || are_alike ? 0 : d.likely, sweep->windows);
}

static bool has_cheap_passes(const lg_sweep *sweep) {
    enum { IN_CACHE = 500000 }; /* values of X */
    return sweep->has_estimated || (!sweep->backend->rates.has_own_memory &&
                                    sweep->problem->rows * sweep->problem->cols <= IN_CACHE);
}

lg_span lg_choose_working_set(lg_sweep *sweep) {
    lg_working_set *set = &sweep->set;
    const int64_t cols = sweep->problem->cols;
    const lg_span to_the_end = {sweep->at.point.lambda, sweep->last, DBL_MAX, 0};
    if (lg_has_all_features(sweep)) {
        return to_the_end;
    }
    int64_t wanted = lg_window_candidates(cols, (int64_t)sweep->at.point.measures.nonzeros);
    if (sweep->on_data) {
        wanted = (int64_t)(ON_DATA_CANDIDATES * (double)wanted) + 1;
        sweep->window_trust.reach = lg_min(sweep->window_trust.reach, ON_DATA_REACH);
    } else if (has_cheap_passes(sweep)) {
        wanted = (int64_t)(CHEAP_PASS_CANDIDATES * (double)wanted) + 1;
    }
    lg_span span =
        lg_forecast(sweep, &sweep->window_trust, sweep->every_feature, cols, wanted, false);
    if (!lg_healthy(sweep->backend)) {
        return span;
    }
    /* No candidate is needed far beyond the grid's end. */
    const double remaining = span.from / to_the_end.end - 1;
    span.horizon = lg_min(span.horizon, PAST_THE_END * remaining / sweep->window_trust.reach);
    const bool all = should_take_all(sweep, span.horizon);
    if (!all) {
        evict_stale(sweep, span.horizon);
    }
    const int64_t known = set->count;
    for (int32_t j = 0; j < cols; j++) {
        if ((all || sweep->risk[j] <= span.horizon || sweep->at.w[j] != 0) && set->slot[j] < 0) {
            lg_enlist(set, j);
        }
    }
    sweep->on_data = outgrows_gram(sweep, set->count);
    lg_extend_working_set(sweep, known);
    return all ? to_the_end : span;
}
