#include "solvers/descent/batch.h"

#include "base/order.h"
#include "problem/kinks.h"
#include "problem/route_cost.h"

/* A feature is a candidate if its gradient is this near to letting it in; or, while the weights
 * still have far to go, this near. */
static const double NEAR = 0.95, ROUGHLY_NEAR = 0.75;
/* A working set takes at most so many candidates for each active feature, and a few more. */
static const double CANDIDATES_PER_ACTIVE = 1;
enum { FEW = 500 };

typedef struct {
    const lg_descent *d;
    lg_matrix whole; /* all the gradients */
    double *scores;  /* each feature's greatest gradient, over the one at which it enters */
} scoring;

LG_VECTORISED static void score_part(void *context, int part, int parts) {
    const scoring *s = context;
    const lg_problem *problem = s->d->problem;
    const lg_range own = lg_share(problem->cols, LG_LANES, part, parts);
    const int64_t end = own.first + own.count;
    double *restrict scores = s->scores;
    memset(scores + own.first, 0, (size_t)own.count * sizeof *scores);
    for (int64_t k = s->d->count - s->whole.cols; k < s->d->count; k++) {
        const double *gradient = lg_column(s->whole, s->whole.cols > 1 ? k : 0);
        const double per_lambda = 1 / s->d->lambdas[k];
        for (int64_t j = own.first; j < end && !problem->options->lower && !problem->options->upper;
             j++) {
            scores[j] = lg_max(scores[j], fabs(gradient[j]) * per_lambda);
        }
        for (int64_t j = own.first; j < end && (problem->options->lower || problem->options->upper);
             j++) {
            const lg_penalty p = lg_penalty_of(problem, j, lg_is_general(problem));
            scores[j] = lg_max(scores[j], fabs(lg_unbound(p, 0, 0, gradient[j])) * per_lambda);
        }
    }
    for (int64_t j = own.first; j < end; j++) {
        scores[j] = problem->penalty[j] > 0 ? scores[j] / problem->penalty[j] : INFINITY;
    }
}

/* Gives the active features an infinite score, and returns the score that others must exceed. */
static double find_threshold(const lg_descent *d, double *scores, double *spare) {
    memset(spare, 0, (size_t)d->working * sizeof *spare);
    for (int64_t k = 0; k < d->w.cols; k++) {
        for (int64_t slot = 0; slot < d->working; slot++) {
            spare[slot] += fabs(lg_column(d->w, k)[slot]);
        }
    }
    const double least = d->is_far ? ROUGHLY_NEAR : NEAR;
    int64_t active = 0, near = 0;
    for (int64_t slot = 0; slot < d->working; slot++) {
        active += spare[slot] != 0;
        scores[d->features[slot]] = spare[slot] != 0 ? INFINITY : scores[d->features[slot]];
    }
    for (int64_t j = 0; j < d->problem->cols; j++) {
        spare[near] = -scores[j];
        near += (int)(scores[j] > least) & (int)(scores[j] < INFINITY);
    }
    const int64_t most = (int64_t)(CANDIDATES_PER_ACTIVE * (double)active) + FEW;
    return near > most ? -lg_select_smallest(spare, near, most) * (1 - DBL_EPSILON) : least;
}

/* Moves to the features that score over the threshold. `slots` has room for two lists of them. */
static bool renew_working_set(lg_descent *d, const scoring *s, double threshold, int32_t *slots) {
    const int64_t cols = d->problem->cols;
    int32_t *features = slots + cols;
    int64_t count = 0;
    for (int32_t j = 0, old = 0; j < cols; j++) {
        const bool was_working = (int)(old < d->working) & (int)(d->features[old] == j);
        features[count] = j;
        slots[count] = was_working ? old : -1;
        count += s->scores[j] > threshold;
        old += was_working;
    }
    d->is_packed =
        d->is_packed && count == d->working && lg_lists_same(d->features, features, count);
    memcpy(d->features, features, (size_t)count * sizeof *features);
    d->working = count;
    const lg_matrix old = d->w;
    d->w = lg_device_room(&d->pool, &d->w_rooms[++d->turn % 2], count, d->count);
    d->gradients = lg_device_room(&d->pool, &d->gradient_room, count, d->count);
    for (int64_t k = 0; k < d->count && lg_healthy(d->pool.backend); k++) {
        const double *from = lg_column(old, old.cols > 1 ? k : 0);
        const double *whole = lg_column(s->whole, old.cols > 1 ? k : 0);
        double *restrict w = lg_column(d->w, k), *restrict gradient = lg_column(d->gradients, k);
        for (int64_t slot = 0; slot < count; slot++) {
            const double kept = from[lg_imax(slots[slot], 0)];
            w[slot] = slots[slot] >= 0 ? kept : 0;
            gradient[slot] = whole[features[slot]];
        }
    }
    return lg_healthy(d->pool.backend);
}

static bool certify(lg_descent *d, const double *squares) {
    const lg_problem *problem = d->problem;
    lg_backend *backend = problem->backend;
    lg_comparison alone[LG_MOST_IN_BATCH];
    lg_measures measures[LG_MOST_IN_BATCH];
    for (int32_t k = 0; k < d->count; k++) {
        alone[k] = (lg_comparison){{k, k, 0}, d->lambdas[k]};
    }
    const lg_matrix terms = lg_upload_terms(problem, &d->pool, &d->term_room, &d->scratch_room,
                                            d->features, d->working);
    if (!backend->ops->measure(backend, d->w, d->gradients, 0, terms, alone, measures)) {
        return false;
    }
    for (int64_t k = 0; k < d->count; k++) {
        lg_point *point = &d->points[k];
        point->lambda = d->lambdas[k];
        point->measures = measures[k];
        lg_certify_by_residual(point, problem, squares[k]);
        d->gaps[k] = lg_relative_gap(point, problem, 0);
    }
    return true;
}

bool lg_check_batch(lg_descent *d) {
    const lg_problem *problem = d->problem;
    const int64_t cols = problem->cols, columns = d->w.cols;
    const lg_matrix residuals = lg_device_room(&d->pool, &d->residual_room, problem->rows, columns);
    scoring s = {d, lg_device_room(&d->pool, &d->whole_room, cols, columns),
                 lg_host_room(&d->pool, &d->score_room, 2 * cols, sizeof(double))};
    double squares[LG_MOST_IN_BATCH];
    if (!s.scores || !lg_poll(problem->backend)) {
        return false;
    }
    lg_find_gradients(problem, d->features, d->w, residuals, NULL, s.whole);
    if (!problem->backend->ops->sum_squares(problem->backend, residuals, (lg_matrix){.cols = 1},
                                            squares)) {
        return false;
    }
    lg_run(lg_team(problem->backend->config.threads, 10 * (double)(cols * columns)), score_part,
           &s);
    const double threshold = find_threshold(d, s.scores, s.scores + cols);
    d->is_complete = threshold < 1;
    d->seconds += lg_check_seconds(problem, columns);
    return renew_working_set(d, &s, threshold, (int32_t *)(s.scores + cols)) &&
           (columns < d->count || certify(d, squares));
}
