#include "solvers/descent/batch.h"

#include "base/order.h"
#include "base/vectors.h"
#include "problem/kinks.h"
#include "problem/route_cost.h"

/* A feature is a candidate if its gradient is this near to letting it in; or, while the weights
 * still have far to go, this near. */
static const double NEAR = 0.95, ROUGHLY_NEAR = 0.75;
/* Over this share of the features, one pass over all is the quicker. */
static const double MOST_DOUBTFUL = 0.5;

typedef struct {
    const lg_descent *d;
    lg_matrix whole; /* all the gradients */
    double *scores;  /* each feature's greatest gradient, over the one at which it enters */
} scoring;

LG_VECTORISED static void score_part(void *context, int part, int parts) {
    const scoring *s = context;
    const lg_problem *problem = s->d->problem;
    const lg_range own = lg_share(problem->cols, LG_FLOAT_LANES, part, parts);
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
    const int64_t most = lg_descent_candidates(d->problem, active, d->count);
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
        if (problem->has_gram && d->count == 1) {
            lg_certify_by_gram(point, problem);
        } else {
            lg_certify_by_residual(point, problem, squares[k]);
        }
        d->gaps[k] = lg_relative_gap(point, problem, 0);
    }
    return true;
}

/* Lists the features whose gradients may be near enough to count, after the residual's drift. */
static int64_t list_doubtful(const lg_descent *d, double *whole, int32_t *features) {
    const double lambda = d->lambdas[0], drift = (1 + 1e-6) * d->drift + 4 * DBL_EPSILON;
    int64_t count = 0;
    for (int64_t slot = 0; slot < d->working; slot++) {
        whole[d->features[slot]] = INFINITY;
    }
    for (int32_t j = 0; j < d->problem->cols; j++) {
        features[count] = j;
        count += !(lg_max(fabs(whole[j]) + drift, fabs(whole[j]) / ROUGHLY_NEAR) <
                   lambda * d->problem->penalty[j]);
    }
    return count;
}

/* For a lone λ. Columns have norm 1, so no gradient moves further than the residual does, and most
 * of those in s->whole can stay as they are. Returns the share of them that it took again. */
static double renew_gradients(lg_descent *d, const scoring *s, lg_matrix residual) {
    const lg_problem *problem = d->problem;
    int32_t *features = (int32_t *)(s->scores + problem->cols);
    int64_t count = problem->cols;
    if (isfinite(d->drift)) {
        double *last = d->residual_rooms[(d->turn + 1) % 2].data;
        lg_axpy(problem->rows, -1, residual.data, last);
        d->drift += sqrt(lg_dot(problem->rows, last, last));
        count = list_doubtful(d, s->whole.data, features);
    }
    if ((double)count > MOST_DOUBTFUL * (double)problem->cols) {
        problem->design->ops->correlate(problem->design, NULL, residual, s->whole);
        d->drift = 0;
        return 1;
    }
    problem->design->ops->correlate(problem->design, features, residual,
                                    lg_dense(s->scores, count, 1));
    for (int64_t i = 0; i < count; i++) {
        s->whole.data[features[i]] = s->scores[i];
    }
    return (double)count / (double)problem->cols;
}

static bool take_gradients(lg_descent *d, const scoring *s, double *squares) {
    const lg_problem *problem = d->problem;
    lg_backend *backend = problem->backend;
    const bool by_gram = problem->has_gram && d->count == 1;
    if (by_gram || d->working == 0) {
        lg_repeat(backend, s->whole, problem->linear);
        squares[0] = 1;
        d->drift = INFINITY;
        if (d->working > 0) {
            backend->ops->subtract_product(
                backend, s->whole, lg_part(problem->gram.room, 0, 0, problem->cols, problem->cols),
                d->features, d->w);
        }
        return lg_healthy(backend);
    }
    const lg_matrix residuals = lg_device_room(
        &d->pool, &d->residual_rooms[d->count > 1 ? 0 : d->turn % 2], problem->rows, d->w.cols);
    if (!residuals.data) {
        return false;
    }
    lg_find_residuals(problem, d->features, d->w, residuals);
    double share = 1;
    if (d->count == 1) {
        share = renew_gradients(d, s, residuals);
    } else {
        problem->design->ops->correlate(problem->design, NULL, residuals, s->whole);
        d->drift = INFINITY;
    }
    d->seconds += share * lg_check_seconds(problem, d->w.cols);
    return backend->ops->sum_squares(backend, residuals, (lg_matrix){.cols = 1}, squares);
}

bool lg_check_batch(lg_descent *d) {
    const lg_problem *problem = d->problem;
    const int64_t cols = problem->cols, columns = d->w.cols;
    scoring s = {d, lg_device_room(&d->pool, &d->whole_room, cols, columns),
                 lg_host_room(&d->pool, &d->score_room, 2 * cols, sizeof(double))};
    double squares[LG_MOST_IN_BATCH] = {0};
    if (!s.scores || !s.whole.data || !lg_poll(problem->backend) ||
        !take_gradients(d, &s, squares)) {
        return false;
    }
    lg_run(lg_team(problem->backend->config.threads, 10 * (double)(cols * columns)), score_part,
           &s);
    const double threshold = find_threshold(d, s.scores, s.scores + cols);
    d->is_complete = threshold < 1;
    return renew_working_set(d, &s, threshold, (int32_t *)(s.scores + cols)) &&
           (columns < d->count || certify(d, squares));
}
