/* Each λ alternates a pass of coordinate descent, which lets features enter, with a Newton step on
 * those that move, cut off at their kinks. Every step lowers the objective. */
#include "solvers/sparse/path.h"

#include "base/vectors.h"
#include "problem/kinks.h"
#include "problem/route_cost.h"
#include "solvers/sparse/factor.h"
#include "tasks/rounds.h"

enum { MOST_STEPS = 200, MOST_HALVINGS = 20 };
/* A λ is solved when no gradient is off by more than this share of its penalty, or by rounding. */
static const double EXACT = 1e-11, ROUNDINGS = 16;
/* A weight's curvature is raised by this × |net gradient / distance to its kink|. So weights near a
 * kink do not overshoot far, dependent columns are no obstacle, and it vanishes at the answer. */
static const double MOST_DAMPING = 0.1, LEAST_DAMPING = 1e-4, EASING = 0.01;
static const double LEAST_PIVOT = 1e-13;

typedef struct {
    const lg_problem *problem;
    lg_pool pool;
    lg_sparse_gram gram;
    lg_sparse_factor factor;
    int64_t size;
    double lambda, damping;
    /* By place. The terms are as lg_penalty_at takes them. */
    double *terms, *w, *gradient, *trial, *trial_gradient, *step, *shift, *before;
    double *by_feature;
    lg_buffer room, feature_room;
} solver;

LG_INLINE lg_penalty penalty_at(const solver *s, int64_t k) {
    return lg_penalty_at(s->terms, s->size, k, true);
}

static void find_gradient(const solver *s, const double *w, double *gradient) {
    memcpy(gradient, s->terms + LG_TERM_LINEAR * s->size, (size_t)s->size * sizeof *gradient);
    lg_subtract_gram_product(&s->gram, w, gradient);
}

LG_INLINE double violation_at(const solver *s, int64_t k) {
    const lg_penalty p = penalty_at(s, k);
    const double w = s->w[k], net = s->gradient[k] - s->lambda * p.l2 * w;
    return lg_violation(p, s->lambda, w, lg_unbound(p, s->lambda, w, net));
}

LG_VECTORISED static bool is_solved(const solver *s) {
    double largest = 1;
    const double in_border = ROUNDINGS + sqrt((double)s->size);
    int64_t off = 0;
#pragma omp simd reduction(max : largest)
    for (int64_t k = 0; k < s->size; k++) {
        largest = lg_max(largest, fabs(s->w[k]));
    }
    for (int64_t k = 0; k < s->size; k++) {
        const double penalty = s->lambda * penalty_at(s, k).l1;
        const double rounding = DBL_EPSILON * largest * (k < s->gram.head ? ROUNDINGS : in_border);
        off += !(violation_at(s, k) <= EXACT * penalty + rounding);
    }
    return off == 0;
}

LG_VECTORISED static void descend(const solver *s) {
    const lg_sparse_gram *gram = &s->gram;
    double *moved = memset(s->step, 0, (size_t)s->size * sizeof *s->step);
    for (int64_t k = 0; k < s->size; k++) {
        if (k == gram->head) {
            lg_add_dots(s->gradient + k, -1, gram->border.data, gram->head, gram->border.cols,
                        gram->border.ld, moved);
        }
        const lg_penalty p = penalty_at(s, k);
        if ((int)(s->w[k] == 0) & (int)(fabs(s->gradient[k]) <= s->lambda * p.l1)) {
            continue;
        }
        const double curvature = lg_gram_diagonal(gram, k);
        const double free =
            lg_soft_threshold(curvature * s->w[k] + s->gradient[k], s->lambda * p.l1) /
            (curvature + s->lambda * p.l2);
        const double w = lg_min(p.upper, lg_max(p.lower, free));
        moved[k] = w - s->w[k];
        s->w[k] = w;
        lg_subtract_column(gram, k, moved[k], s->gradient);
    }
}

LG_INLINE double net_gradient(lg_penalty p, double lambda, double side, double w, double gradient) {
    return gradient - lambda * (p.l2 * w + copysign(p.l1, side));
}

LG_VECTORISED static void find_step(solver *s) {
    const double damping = s->damping >= LEAST_DAMPING ? s->damping : 0;
#pragma omp simd
    for (int64_t k = 0; k < s->size; k++) {
        const lg_penalty p = penalty_at(s, k);
        const double w = s->w[k], net = net_gradient(p, s->lambda, w, w, s->gradient[k]);
        const lg_interval piece = lg_smooth_interval(p, w);
        const double room = lg_min(w - piece.low, piece.high - w);
        const bool moves = (int)(room > 0) & ((int)(w != 0) | (int)(p.l1 == 0));
        s->step[k] = moves ? net : 0;
        s->shift[k] = moves ? s->lambda * p.l2 + damping * fabs(net) / room : INFINITY;
    }
    lg_factor_sparse(&s->factor, s->shift, LEAST_PIVOT);
    lg_solve_sparse(&s->factor, s->step);
}

/* Sets the trial to this share of the step. Returns how many weights a kink stopped. */
LG_VECTORISED static int64_t place_trial(const solver *s, double share) {
    int64_t stopped = 0;
#pragma omp simd reduction(+ : stopped)
    for (int64_t k = 0; k < s->size; k++) {
        const lg_interval piece = lg_smooth_interval(penalty_at(s, k), s->w[k]);
        const double free = s->w[k] + share * s->step[k];
        s->trial[k] = lg_min(piece.high, lg_max(piece.low, free));
        stopped += s->trial[k] != free;
    }
    return stopped;
}

/* The objective is quadratic from w to the trial, so it falls by the mean of the two slopes. */
LG_VECTORISED static double fall_to_trial(const solver *s) {
    double fall = 0;
#pragma omp simd reduction(+ : fall)
    for (int64_t k = 0; k < s->size; k++) {
        const double w = s->w[k], trial = s->trial[k];
        fall += (trial - w) * net_gradient(penalty_at(s, k), s->lambda, w, 0.5 * (w + trial),
                                           0.5 * (s->gradient[k] + s->trial_gradient[k]));
    }
    return fall;
}

static void swap(double **a, double **b) {
    double *kept = *a;
    *a = *b;
    *b = kept;
}

/* A step that meets no kink needs no test. */
static void take_step(solver *s) {
    for (int halving = 0; halving < MOST_HALVINGS; halving++) {
        const bool is_whole = place_trial(s, ldexp(1, -halving)) == 0;
        find_gradient(s, s->trial, s->trial_gradient);
        s->damping =
            halving > 0 || s->factor.weak > 0 ? MOST_DAMPING : s->damping * (is_whole ? EASING : 1);
        if (is_whole || fall_to_trial(s) >= 0) {
            swap(&s->w, &s->trial);
            swap(&s->gradient, &s->trial_gradient);
            return;
        }
    }
}

/* Returns the steps that it took. */
static int64_t solve(solver *s) {
    int64_t steps = 0;
    for (; steps < MOST_STEPS && !is_solved(s) && lg_poll(s->pool.backend); steps++) {
        descend(s);
        find_step(s);
        take_step(s);
    }
    return steps;
}

/* Goes on along the line from the answer before, by this multiple of the way from it. */
static void extrapolate(solver *s, double ahead) {
    for (int64_t k = 0; k < s->size; k++) {
        s->step[k] = s->w[k] == 0 ? 0 : s->w[k] - s->before[k];
        s->before[k] = s->w[k];
    }
    place_trial(s, ahead);
    swap(&s->w, &s->trial);
    find_gradient(s, s->w, s->gradient);
}

/* Z's gradients are those at the best intercept, which is one more step. */
static lg_point certify(solver *s, int64_t steps) {
    const int64_t intercept = s->size - 1;
    s->w[intercept] += s->gradient[intercept];
    lg_subtract_column(&s->gram, intercept, s->gradient[intercept], s->gradient);
    lg_point point = {.lambda = s->lambda, .iterations = steps, .method = LASSOGRID_METHOD_NEWTON};
    lg_backend *backend = s->pool.backend;
    const lg_comparison alone = {.lambda = s->lambda};
    backend->ops->measure(
        backend, lg_dense(s->w, intercept, 1), lg_dense(s->gradient, intercept, 1), 0,
        lg_rows(lg_dense(s->terms, s->size, LG_TERMS), 0, intercept), &alone, &point.measures);
    lg_certify_by_gram(&point, s->problem);
    return point;
}

static bool add_row(const solver *s, const lg_point *point, double tol, lassogrid_result *result) {
    const lg_problem *problem = s->problem;
    for (int64_t k = 0; k < s->size - 1; k++) {
        s->by_feature[s->gram.features[k]] = s->w[k];
    }
    const lg_weights w = {NULL, s->by_feature, problem->cols};
    const double gap = lg_relative_gap(point, problem, lg_slack_of(problem, w));
    return gap <= tol && lg_add_listed_row(result, problem, point, gap, w);
}

static void place_features(solver *s, const double *w) {
    const lg_problem *problem = s->problem;
    const int64_t size = s->size;
    for (int64_t k = 0; k < size; k++) {
        const int32_t j = s->gram.features[k];
        const lg_penalty p =
            j < 0 ? lg_plain_penalty(0) : lg_penalty_of(problem, j, lg_is_general(problem));
        const double terms[LG_TERMS] = {j < 0 ? 0 : problem->linear[j], p.l1, p.l2, p.lower,
                                        p.upper};
        for (int term = 0; term < LG_TERMS; term++) {
            s->terms[term * size + k] = terms[term];
        }
        s->w[k] = s->before[k] = j < 0 || !w ? 0 : w[j];
    }
    find_gradient(s, s->w, s->gradient);
    s->w[size - 1] = s->before[size - 1] = s->gradient[size - 1];
    memset(s->by_feature, 0, (size_t)problem->cols * sizeof *s->by_feature);
}

static bool prepare(solver *s, const double *w) {
    const lg_problem *problem = s->problem;
    s->by_feature = lg_host_room(&s->pool, &s->feature_room, problem->cols, sizeof(double));
    int32_t *features = (int32_t *)s->by_feature;
    int64_t count = 0;
    for (int32_t j = 0; features && j < problem->cols; j++) {
        features[count] = j;
        count += problem->penalty[j] < LG_EXCLUDED;
    }
    if (!features || !lg_form_sparse_gram(&s->gram, &s->pool, problem, features, count) ||
        !lg_open_sparse_factor(&s->factor, &s->pool, &s->gram, lg_most_factor_work(problem))) {
        return false;
    }
    double **vectors[] = {&s->w,    &s->gradient, &s->trial,  &s->trial_gradient,
                          &s->step, &s->shift,    &s->before, &s->terms};
    const int64_t listed = sizeof vectors / sizeof *vectors, size = s->size = s->gram.size;
    double *room = lg_host_room(&s->pool, &s->room, (listed - 1 + LG_TERMS) * size, sizeof *room);
    for (int64_t i = 0; room && i < listed; i++) {
        *vectors[i] = room + i * size;
    }
    if (room) {
        place_features(s, w);
    }
    return room != NULL;
}

bool lg_factor_path(lg_job *job, const lg_request *request, lassogrid_result *result,
                    const double *w, const double *lambdas, int64_t count) {
    solver s = {.problem = request->problem, .pool = {request->problem->backend, NULL}};
    lg_enter_phase(job, LASSOGRID_PHASE_GRAM);
    bool going = prepare(&s, w);
    lg_enter_phase(job, LASSOGRID_PHASE_SOLVE);
    for (int64_t i = 0; going && i < count && !lg_has_enough(request, result); i++) {
        const double fallen = i > 1 ? lambdas[i - 2] - lambdas[i - 1] : 0;
        s.lambda = lambdas[i];
        extrapolate(&s, fallen > 0 ? (lambdas[i - 1] - lambdas[i]) / fallen : 0);
        const int64_t steps = solve(&s);
        const lg_point point = certify(&s, steps);
        going = lg_healthy(s.pool.backend) && add_row(&s, &point, request->tol, result);
        lg_save_rows(job, result, result->count);
    }
    lg_release_pool(&s.pool);
    return lg_healthy(s.pool.backend);
}
