/* Threads take neighbouring λ, so each follows the path on a coarser grid of its own. */
#include "solvers/sparse/path.h"

#include "problem/kinks.h"
#include "problem/route_cost.h"
#include "solvers/sparse/steps.h"
#include "tasks/rounds.h"

enum { FEWEST_LAMBDAS_EACH = 12 };
static const double EXACT = 1e-11; /* how far a gradient may be off, over its penalty */

typedef struct {
    const lg_problem *problem;
    lg_pool pool;
    lg_sparse_gram gram;
    lg_steppers team;
    const double *lambdas;
    int64_t next;     /* the λ of the first thread */
    lg_matrix before; /* each one's answer before its last */
    double *by_feature;
    lg_buffer before_room, feature_room;
} walk;

/* It starts on the line through its last two answers. */
static void step_part(void *job, int part, int parts) {
    (void)parts;
    walk *t = job;
    lg_stepper *s = &t->team.each[part];
    const int64_t stride = t->team.count;
    const double *lambda = t->lambdas + t->next + part;
    const double fallen = t->next > stride ? lambda[-2 * stride] - lambda[-stride] : 0;
    const double ahead = fallen > 0 ? (lambda[-stride] - *lambda) / fallen : 0;
    double *before = lg_column(t->before, part);
    for (int64_t k = 0; k < t->gram.size; k++) {
        const double w = s->w[k];
        if (w != 0) {
            const lg_interval piece =
                lg_smooth_interval(lg_penalty_at(s->terms, t->gram.size, k, true), w);
            s->w[k] = lg_min(piece.high, lg_max(piece.low, w + ahead * (w - before[k])));
        }
        before[k] = w;
    }
    lg_solve_by_steps(s, lg_column(t->team.terms, LG_TERM_LINEAR), *lambda, EXACT);
}

static void spread_weights(const walk *t, const lg_stepper *s) {
    for (int64_t k = 0; k < t->gram.size - 1; k++) {
        t->by_feature[t->gram.features[k]] = s->w[k];
    }
}

static bool add_row(const walk *t, const lg_stepper *s, double tol, lassogrid_result *result) {
    const lg_problem *problem = t->problem;
    const int64_t count = t->gram.size - 1;
    lg_point point = {
        .lambda = s->lambda, .iterations = s->steps, .method = LASSOGRID_METHOD_NEWTON};
    const lg_comparison alone = {.lambda = s->lambda};
    problem->backend->ops->measure(problem->backend, lg_dense(s->w, count, 1),
                                   lg_dense(s->gradient, count, 1), 0,
                                   lg_rows(t->team.terms, 0, count), &alone, &point.measures);
    lg_certify_by_gram(&point, problem);
    spread_weights(t, s);
    const lg_weights w = {NULL, t->by_feature, problem->cols};
    const double gap = lg_relative_gap(&point, problem, lg_slack_of(problem, w));
    return gap <= tol && lg_add_listed_row(result, problem, &point, gap, w);
}

static void place_features(const walk *t) {
    const lg_problem *problem = t->problem;
    const int64_t intercept = t->gram.size - 1;
    double *start = t->before.data;
    start[intercept] = 0;
    for (int64_t k = 0; k < intercept; k++) {
        const int32_t j = t->gram.features[k];
        lg_put_penalty(t->team.terms, k, lg_penalty_of(problem, j, lg_is_general(problem)));
        lg_column(t->team.terms, LG_TERM_LINEAR)[k] = problem->linear[j];
        start[k] = t->by_feature[j];
        start[intercept] -= start[k] * lg_column(t->gram.border, intercept - t->gram.head)[k];
    }
    lg_put_penalty(t->team.terms, intercept, lg_plain_penalty(0));
    for (int i = 0; i < t->team.count; i++) {
        memcpy(t->team.each[i].w, start, (size_t)t->gram.size * sizeof *start);
        memmove(lg_column(t->before, i), start, (size_t)t->gram.size * sizeof *start);
    }
}

/* Starts from these weights, of which it takes the features that are not excluded. */
static bool prepare(walk *t, lg_weights w, int64_t lambdas, double most_work) {
    const lg_problem *problem = t->problem;
    t->by_feature =
        lg_host_room(&t->pool, &t->feature_room, problem->cols, sizeof(double) + sizeof(int32_t));
    if (!t->by_feature) {
        return false;
    }
    int32_t *features = (int32_t *)(t->by_feature + problem->cols);
    int64_t count = 0;
    for (int64_t i = 0; i < w.count; i++) {
        const int32_t j = features[count] = (int32_t)lg_listed(w.features, i);
        t->by_feature[j] = w.values ? w.values[i] : 0;
        count += problem->penalty[j] < LG_EXCLUDED;
    }
    if (!lg_form_sparse_gram(&t->gram, &t->pool, problem, features, count, NULL) ||
        !lg_open_steppers(&t->team, &t->pool, &t->gram, 1 + lambdas / FEWEST_LAMBDAS_EACH,
                          most_work)) {
        return false;
    }
    const int64_t size = t->gram.size, team = t->team.count;
    t->before = lg_dense(lg_host_room(&t->pool, &t->before_room, size * team, 8), size, team);
    if (t->before.data) {
        place_features(t);
    }
    return t->before.data != NULL;
}

bool lg_solve_by_factor(const lg_problem *problem, const int32_t *features, lg_matrix w,
                        double most_work, lg_point *point) {
    walk t = {problem, .pool = {problem->backend, NULL}};
    lg_stepper *s = t.team.each;
    const bool is_open = prepare(&t, (lg_weights){features, w.data, w.rows}, 1, most_work);
    if (is_open) {
        lg_solve_by_steps(s, lg_column(t.team.terms, LG_TERM_LINEAR), point->lambda, EXACT);
        spread_weights(&t, s);
        for (int64_t i = 0; i < w.rows; i++) {
            w.data[i] = t.by_feature[features[i]];
        }
    }
    point->iterations += s->steps;
    lg_release_pool(&t.pool);
    return is_open;
}

bool lg_factor_path(lg_job *job, const lg_request *request, lassogrid_result *result,
                    const double *w, const double *lambdas, int64_t count) {
    walk t = {request->problem, {request->problem->backend, NULL}, .lambdas = lambdas};
    lg_enter_phase(job, LASSOGRID_PHASE_GRAM);
    bool going = prepare(&t, (lg_weights){NULL, w, request->problem->cols}, count,
                         lg_most_factor_work(request->problem));
    lg_enter_phase(job, LASSOGRID_PHASE_SOLVE);
    for (int64_t i = 0; going && i < count && !lg_has_enough(request, result); i++) {
        if (i % t.team.count == 0) {
            t.next = i;
            lg_run((int)lg_imin(t.team.count, count - i), step_part, &t);
        }
        going = lg_poll(t.pool.backend) && lg_healthy(t.pool.backend) &&
                add_row(&t, &t.team.each[i % t.team.count], request->tol, result);
        lg_save_rows(job, result, result->count);
    }
    lg_release_pool(&t.pool);
    return lg_healthy(t.pool.backend);
}
