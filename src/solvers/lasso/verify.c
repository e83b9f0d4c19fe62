/* The check of the features outside the working set, in one pass over X.
 *
 * That pass gives gradients, exact or within a known error, at a few of the window's points, the
 * anchors. Between anchors, |gradient| ≤ |interpolated gradient| + ‖residual − interpolated
 * residual‖ for a unit column. Features that this does not clear are checked exactly at every
 * point. */
#include "solvers/lasso/sweep.h"

/* Anchors come in the groups that a pass takes at once, one group for so many changes of support.
 */
enum { ANCHOR_GROUP = 8, ANCHORS = LG_ESTIMATES, POINTS_AT_ONCE = 128 };
static const double CHANGES_PER_GROUP = 250;
/* An idle feature this close to its bound may tie with an active one, so the solver must see it. */
static const double TIE = 1e-9;
/* Estimated gradients serve if their error is under this share of the least penalty, and the
 * window is long enough for their differences to stand out from it. */
static const double MOST_ESTIMATE_MARGIN = 0.1, LEAST_ESTIMATED_FALL = 1.01;
static const double FEWEST_ESTIMATED = 2e5; /* values of X; a pass over fewer takes some 30 µs */

lg_limit lg_limit_at(const lg_sweep *sweep, const lg_point *point) {
    /* At a λ that is lost in rounding no margin can be asked; the gap reports that instead. */
    const bool resolved = point->noise < 0.05 * point->lambda * sweep->problem->min_penalty;
    return (lg_limit){point->lambda * (1 - TIE), resolved ? point->noise : -point->noise};
}

/* The same for gradients that are no better than the Gram matrix's, whatever the point's are. */
static lg_limit rough_limit_at(const lg_sweep *sweep, lg_point *point) {
    lg_point rough = *point;
    rough.noise = lg_max(point->noise, lg_gram_noise(point->measures.size));
    const lg_limit limit = lg_limit_at(sweep, &rough);
    if (limit.margin < 0) {
        point->noise = 2 * rough.noise;
    }
    return limit;
}

typedef struct {
    int64_t count;
    int32_t column[ANCHORS];
    lg_limit limits[ANCHORS];
    lg_matrix gradients; /* features × anchors */
    int32_t *doubtful;
    int64_t doubts, first_in_doubt;
} anchors;

/* Gives each anchor a margin for the largest deviation on either side of it. */
static bool place_anchors(lg_sweep *sweep, int64_t changes, anchors *a) {
    lg_window *window = &sweep->window;
    /* Each also takes a residual, and those must stay small beside X. */
    const int64_t wanted = ANCHOR_GROUP * (1 + (int64_t)((double)changes / CHANGES_PER_GROUP));
    const int64_t most = lg_imin(window->count, lg_imin(ANCHORS, sweep->problem->cols / 4));
    a->count = lg_imax(2, lg_imin(wanted, most));
    lg_comparison *lines =
        lg_host_room(&sweep->pool, &sweep->scratch.host, window->count, sizeof *lines);
    lg_measures *measures =
        lg_host_room(&sweep->pool, &sweep->scratch.by_point, window->count, sizeof *measures);
    if (!lines || !measures) {
        return false;
    }
    for (int64_t i = 0; i < a->count; i++) {
        a->column[i] = (int32_t)(i * (window->count - 1) / (a->count - 1));
    }
    for (int64_t i = 1; i < a->count; i++) {
        const int32_t from = a->column[i - 1], to = a->column[i];
        const double upper = window->points[from].lambda, lower = window->points[to].lambda;
        for (int32_t j = from; j <= to; j++) {
            const double lambda = window->points[j].lambda;
            lines[j] = (lg_comparison){{from, to, (upper - lambda) / (upper - lower)}, lambda};
        }
    }
    if (!sweep->backend->ops->measure(sweep->backend, window->w, window->gradients, 0,
                                      sweep->set.terms, lines, measures)) {
        return false;
    }
    for (int64_t i = 0; i < a->count; i++) {
        double squares = 0;
        for (int32_t j = a->column[lg_imax(i - 1, 0)]; j <= a->column[lg_imin(i + 1, a->count - 1)];
             j++) {
            const double error = 4 * lg_gram_noise(measures[j].size) * measures[j].apart;
            squares = lg_max(squares, measures[j].distance + error);
        }
        a->limits[i] = rough_limit_at(sweep, &window->points[a->column[i]]);
        a->limits[i].margin += sqrt(squares);
    }
    return true;
}

LG_INLINE void fill_slopes(const lg_problem *problem, const int32_t *features, int64_t count,
                           bool general, double *restrict lower) {
    for (int64_t i = 0; i < count; i++) {
        const lg_interval slopes =
            lg_slopes(lg_penalty_of(problem, lg_listed(features, i), general), 0);
        lower[i] = slopes.low;
        lower[count + i] = slopes.high;
    }
}

/* Screens `values` against the penalties of the listed features (NULL for all), except those in the
 * first `exempt` slots of the working set. */
static int32_t *screen_features(lg_sweep *sweep, lg_matrix values, const lg_limit *limits,
                                const int32_t *features, int64_t exempt) {
    lg_backend *backend = sweep->backend;
    const int64_t count = values.rows;
    const lg_matrix bounds = lg_device_room(&sweep->pool, &sweep->scratch.device, count, 2);
    double *lower = lg_host_room(&sweep->pool, &sweep->scratch.host, 2 * count, sizeof *lower);
    int32_t *failures =
        lg_host_room(&sweep->pool, &sweep->scratch.by_feature, count, sizeof *failures);
    if (!lg_healthy(backend)) {
        return NULL;
    }
    if (!features && !lg_is_general(sweep->problem)) {
        fill_slopes(sweep->problem, NULL, count, false, lower);
    } else {
        fill_slopes(sweep->problem, features, count, lg_is_general(sweep->problem), lower);
    }
    for (int64_t slot = 0; slot < exempt; slot++) {
        lower[sweep->set.features[slot]] = -INFINITY;
        lower[count + sweep->set.features[slot]] = INFINITY;
    }
    backend->ops->upload(backend, bounds, lower);
    return backend->ops->screen(backend, values, limits, bounds.data, lg_column(bounds, 1),
                                failures)
               ? failures
               : NULL;
}

/* Whether gradients with that error will clear nearly as many features, and still give rates; and
 * whether enough windows are to come for the first estimate to pay. */
static bool should_estimate(const lg_sweep *sweep) {
    const lg_point *first = &sweep->window.points[0], *last = &sweep->at.point;
    const double fall = first->lambda / last->lambda;
    return sweep->problem->design->ops->estimate && sweep->size.values >= FEWEST_ESTIMATED &&
           fall > LEAST_ESTIMATED_FALL &&
           (sweep->has_estimated || last->lambda > fall * sweep->last) &&
           LG_ESTIMATE_ERROR * sqrt(first->squares) <
               MOST_ESTIMATE_MARGIN * last->lambda * sweep->problem->min_penalty;
}

/* Every feature's gradient at the anchors' weights. Its error goes into their margins. */
static void find_anchor_gradients(lg_sweep *sweep, lg_matrix w, anchors *a) {
    lg_backend *backend = sweep->backend;
    lg_design *design = sweep->problem->design;
    const lg_matrix residuals =
        lg_device_room(&sweep->pool, &sweep->residual_room, design->rows, w.cols);
    lg_find_residuals(sweep->problem, sweep->set.features, w, residuals);
    double squares[ANCHORS];
    if (should_estimate(sweep) &&
        backend->ops->sum_squares(backend, residuals, (lg_matrix){0}, squares) &&
        design->ops->estimate(design, residuals, a->gradients)) {
        sweep->has_estimated = true;
        for (int64_t i = 0; i < a->count; i++) {
            a->limits[i].margin += LG_ESTIMATE_ERROR * sqrt(squares[i]);
        }
    } else {
        design->ops->correlate(design, NULL, residuals, a->gradients);
    }
}

/* Lists the features that the anchors do not clear, and the first point that is in doubt. */
static bool screen_anchors(lg_sweep *sweep, anchors *a) {
    const int64_t cols = sweep->problem->cols;
    const lg_matrix w =
        lg_device_room(&sweep->pool, &sweep->scratch.device, sweep->set.count, a->count);
    a->doubtful = lg_host_room(&sweep->pool, &sweep->scratch.list, cols, sizeof *a->doubtful);
    sweep->backend->ops->gather(sweep->backend, w, sweep->window.w, NULL, a->column);
    a->gradients = lg_device_room(&sweep->pool, &sweep->anchor_room, cols, a->count);
    if (!lg_healthy(sweep->backend)) {
        return false;
    }
    find_anchor_gradients(sweep, w, a);
    const int32_t *failures =
        screen_features(sweep, a->gradients, a->limits, NULL, sweep->set.count);
    if (!failures || !a->doubtful) {
        return false;
    }
    int64_t first = a->count;
    for (int32_t j = 0; j < cols; j++) {
        if (failures[j] < a->count) {
            a->doubtful[a->doubts++] = j;
            first = lg_imin(first, failures[j]);
        }
    }
    a->first_in_doubt = a->column[lg_imax(first - 1, 0)] + 1;
    return true;
}

/* The gradients of the features that have joined the working set since the window began. */
static void find_admitted_gradients(lg_sweep *sweep, lg_matrix w, lg_matrix gradients) {
    const lg_working_set *set = &sweep->set;
    lg_repeat(sweep->backend, gradients, lg_column(set->terms, LG_TERM_LINEAR) + w.rows);
    sweep->backend->ops->subtract_product(sweep->backend, gradients,
                                          lg_rows(set->gram, w.rows, gradients.rows), NULL, w);
}

/* Returns how many of the window's points the doubtful features pass. Those that fail the next are
 * suspects, and so join the working set. */
static int64_t check_doubtful(lg_sweep *sweep, const anchors *a) {
    const lg_window *window = &sweep->window;
    /* Residuals and gradients must both stay small beside X. */
    const int64_t batch = lg_imin(
        POINTS_AT_ONCE, lg_imax(ANCHOR_GROUP, (int64_t)(sweep->size.values / 8) /
                                                  lg_imax(sweep->problem->rows, a->doubts)));
    lg_limit limits[POINTS_AT_ONCE];
    /* A GPU makes residuals about as fast as it launches the other operations. */
    const bool admitted = a->doubts > 0 && !sweep->backend->rates.has_own_memory &&
                          lg_admit_features(sweep, a->doubtful, a->doubts);
    for (int64_t first = a->first_in_doubt; a->doubts > 0 && first < window->count;
         first += batch) {
        const int64_t count = lg_imin(batch, window->count - first);
        for (int64_t j = 0; j < count; j++) {
            limits[j] = rough_limit_at(sweep, &window->points[first + j]);
        }
        const lg_matrix gradients =
            lg_device_room(&sweep->pool, &sweep->doubt_room, a->doubts, count);
        const lg_matrix w = lg_columns(window->w, first, count);
        if (admitted) {
            find_admitted_gradients(sweep, w, gradients);
        } else {
            lg_gradients_from_data(sweep, sweep->set.features, w, a->doubtful, gradients, NULL);
        }
        const int32_t *failures = screen_features(sweep, gradients, limits, a->doubtful, 0);
        int64_t passed = failures ? count : 0;
        for (int64_t i = 0; failures && i < a->doubts; i++) {
            passed = lg_imin(passed, failures[i]);
        }
        if (passed < count) {
            for (int64_t i = 0; failures && i < a->doubts; i++) {
                sweep->suspect[a->doubtful[i]] = failures[i] == passed;
            }
            return first + passed;
        }
    }
    return window->count;
}

/* Gives the features outside the window their gradients and rates at the position, from the anchors
 * on either side of it. */
LG_VECTORISED static bool forecast_outside(lg_sweep *sweep, const anchors *a) {
    int64_t i = 0;
    while (i + 2 < a->count && a->column[i + 1] < sweep->window.count) {
        i++;
    }
    const lg_matrix pair =
        lg_host_view(&sweep->pool, &sweep->scratch.host, lg_columns(a->gradients, i, 2));
    if (!pair.data) {
        return false;
    }
    const double upper = sweep->window.points[a->column[i]].lambda;
    const double per_fall = 1 / (upper - sweep->window.points[a->column[i + 1]].lambda);
    const double fall = upper - sweep->at.point.lambda, *before = pair.data;
    const double *after = lg_column(pair, 1);
    const int32_t *slot = sweep->set.slot;
    const uint32_t slots = (uint32_t)sweep->window.w.rows;
    double *gradient = sweep->at.gradient, *rate = sweep->at.gradient_rate;
#pragma omp simd
    for (int64_t j = 0; j < pair.rows; j++) {
        const bool is_inside = (uint32_t)slot[j] < slots;
        const double slope = (after[j] - before[j]) * per_fall;
        rate[j] = is_inside ? rate[j] : slope;
        gradient[j] = is_inside ? gradient[j] : before[j] + fall * slope;
    }
    return true;
}

bool lg_verify_window(lg_sweep *sweep, int64_t changes) {
    lg_window *window = &sweep->window;
    anchors a = {0};
    if (!place_anchors(sweep, changes, &a) || !screen_anchors(sweep, &a)) {
        return false;
    }
    const int64_t passed = check_doubtful(sweep, &a);
    if (!lg_healthy(sweep->backend) ||
        (passed < window->count && !lg_move_to(sweep, passed - 1, passed > 1 ? passed - 2 : 1))) {
        return false;
    }
    window->count = passed;
    return forecast_outside(sweep, &a);
}
