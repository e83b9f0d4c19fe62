/* Threads take neighbouring λ, so each follows the path on a coarser grid of its own. */
#include "solvers/sparse/path.h"

#include "base/vectors.h"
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
    int64_t next;                /* the λ of the first thread */
    lg_matrix before;            /* each one's answer before its last */
    lg_matrix w;                 /* the features' weights */
    lg_matrix gradients, linear; /* a subproblem's, and each thread's linear terms for it */
    int32_t *slots;              /* by place: its row there */
    lg_point *points;
    bool has_stalled[LG_MOST_STEPPERS];
    lg_buffer slot_room, weight_room;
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

static void spread_weights(const walk *t, const lg_stepper *s, double *w) {
    for (int64_t k = 0; k < t->gram.size - 1; k++) {
        w[t->slots[k]] = s->w[k];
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
    spread_weights(t, s, t->w.data);
    const lg_weights w = {NULL, t->w.data, problem->cols};
    const double gap = lg_relative_gap(&point, problem, lg_slack_of(problem, w));
    return gap <= tol && lg_add_listed_row(result, problem, &point, gap, w);
}

static void start_at(const walk *t, const lg_stepper *s, const double *w) {
    const int64_t intercept = t->gram.size - 1;
    for (int64_t k = 0; k < intercept; k++) {
        s->w[k] = w ? w[t->slots[k]] : 0;
    }
    s->w[intercept] = -lg_dot(intercept, s->w, lg_column(t->gram.border, intercept - t->gram.head));
}

/* For the listed features that are not excluded; NULL lists all. */
static bool prepare(walk *t, const int32_t *listed, int64_t count, int64_t threads,
                    double most_work) {
    const lg_problem *problem = t->problem;
    int32_t *features = t->slots =
        lg_host_room(&t->pool, &t->slot_room, count + 1, sizeof *t->slots);
    int64_t kept = 0;
    for (int64_t i = 0; features && i < count; i++) {
        features[kept] = (int32_t)lg_listed(listed, i);
        kept += problem->penalty[features[kept]] < LG_EXCLUDED;
    }
    if (!features ||
        !lg_form_sparse_gram(&t->gram, &t->pool, problem, features, kept, NULL, most_work) ||
        !lg_open_steppers(&t->team, &t->pool, &t->gram, threads, most_work)) {
        return false;
    }
    for (int64_t k = 0; k < kept; k++) {
        const int32_t j = t->gram.features[k];
        t->slots[k] = listed ? (int32_t)lg_count_below(listed, count, j) : j;
        lg_put_penalty(t->team.terms, k, lg_penalty_of(problem, j, lg_is_general(problem)));
        lg_column(t->team.terms, LG_TERM_LINEAR)[k] = problem->linear[j];
    }
    lg_put_penalty(t->team.terms, kept, lg_plain_penalty(0));
    return true;
}

static void solve_part(void *job, int part, int parts) {
    walk *t = job;
    lg_stepper *s = &t->team.each[part];
    for (int64_t i = part; i < t->w.cols && !t->has_stalled[part]; i += parts) {
        double *linear = lg_column(t->linear, part);
        start_at(t, s, lg_column(t->w, i));
        for (int64_t k = 0; k < t->gram.size; k++) {
            linear[k] = k < t->gram.size - 1 ? -lg_column(t->gradients, i)[t->slots[k]] : 0;
        }
        lg_subtract_gram_product(&t->gram, s->w, linear);
        lg_rescale(t->gram.size, -1, linear);
        t->has_stalled[part] = !lg_solve_by_steps(s, linear, t->lambdas[i], EXACT);
        spread_weights(t, s, lg_column(t->w, i));
        t->points[i].iterations += s->steps;
        t->points[i].method = LASSOGRID_METHOD_NEWTON;
    }
}

lg_factor_outcome lg_solve_by_factor(const lg_problem *problem, lg_subproblem part,
                                     const double *lambdas, double most_work, lg_point *points) {
    walk t = {problem,     .pool = {problem->backend, NULL}, .lambdas = lambdas,
              .w = part.w, .gradients = part.gradients,      .points = points};
    const bool is_open = prepare(&t, part.features, t.w.rows, t.w.cols, most_work);
    t.linear = lg_device_room(&t.pool, &t.weight_room, t.gram.size, is_open ? t.team.count : 0);
    lg_run(is_open && t.linear.data ? t.team.count : 0, solve_part, &t);
    lg_release_pool(&t.pool);
    return !is_open                                            ? LG_TOO_DENSE
           : memchr(t.has_stalled, true, sizeof t.has_stalled) ? LG_STALLED
                                                               : LG_SOLVED;
}

static bool begin_path(walk *t, const double *w, int64_t lambdas) {
    const int64_t cols = t->problem->cols;
    if (!prepare(t, NULL, cols, 1 + lambdas / FEWEST_LAMBDAS_EACH,
                 lg_most_factor_work(t->problem))) {
        return false;
    }
    const int64_t size = t->gram.size, team = t->team.count;
    double *room = lg_host_room(&t->pool, &t->weight_room, cols + size * team, sizeof *room);
    if (!room) {
        return false;
    }
    t->w = lg_dense(memset(room, 0, (size_t)cols * sizeof *room), cols, 1);
    t->before = lg_dense(room + cols, size, team);
    for (int i = 0; i < team; i++) {
        start_at(t, &t->team.each[i], w);
        memcpy(lg_column(t->before, i), t->team.each[i].w, (size_t)size * sizeof *room);
    }
    return true;
}

bool lg_factor_path(lg_job *job, const lg_request *request, lassogrid_result *result,
                    const double *w, const double *lambdas, int64_t count) {
    walk t = {request->problem, {request->problem->backend, NULL}, .lambdas = lambdas};
    lg_enter_phase(job, LASSOGRID_PHASE_GRAM);
    bool going = begin_path(&t, w, count);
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
