/* One Newton step for many λ, and the certificate that it leaves. */
#include "solvers/newton/state.h"

#include <float.h>

/* The error of a gradient, over the sizes of its terms: ten times what is seen. */
static const double ROUNDING = 5e-16;
/* Over the largest: a combination of unpenalised columns with less counts as dependent. */
static const double LEAST_CURVATURE = 1e-12;
static const double EXACT = 1e-14; /* an objective, over the null curvature */

bool lg_open_points(lg_newton *n, lg_points *points, int64_t count) {
    const int64_t rows = n->set.count;
    points->lambdas =
        lg_host_room(&n->pool, &points->column_room, count,
                     8 + sizeof(lg_standing) + sizeof(lg_pass_blends) + sizeof(lg_pass_sums));
    points->w = lg_dense(lg_host_room(&n->pool, points->rooms, rows * count, 8), rows, count);
    points->linear =
        lg_dense(lg_host_room(&n->pool, &points->linear_room, rows * count, 8), rows, count);
    points->duals = lg_device_room(&n->pool, &points->dual_room, n->loss.length, count);
    if (!lg_healthy(n->pool.backend)) {
        return false;
    }
    points->count = count;
    points->standings = memset(points->lambdas + count, 0, (size_t)count * sizeof(lg_standing));
    points->blends = (lg_pass_blends *)(points->standings + count);
    points->sums = (lg_pass_sums *)(points->blends + count);
    memset(points->w.data, 0, (size_t)(rows * count) * sizeof(double));
    return true;
}

void lg_cut_points(lg_points *points, int64_t count) {
    points->count = points->w.cols = points->linear.cols = count;
    points->responses.cols = points->duals.cols = count;
}

bool lg_widen_points(lg_newton *n, lg_points *points) {
    const lg_matrix old = points->w;
    const int64_t rows = n->set.count, size = rows * points->count;
    lg_buffer *spare = &points->rooms[points->rooms[0].data == old.data];
    points->w = lg_dense(lg_host_room(&n->pool, spare, size, 8), rows, points->count);
    points->linear =
        lg_dense(lg_host_room(&n->pool, &points->linear_room, size, 8), rows, points->count);
    for (int64_t j = 0; points->w.data && j < points->count; j++) {
        memcpy(lg_column(points->w, j), lg_column(old, j), (size_t)old.rows * sizeof(double));
        memset(lg_column(points->w, j) + old.rows, 0, (size_t)(rows - old.rows) * sizeof(double));
    }
    return lg_healthy(n->pool.backend);
}

static void find_fits(lg_newton *n, lg_matrix w, lg_matrix fits) {
    const lg_matrix negated = lg_device_room(&n->pool, &n->weight_room, w.rows, w.cols);
    double *room = lg_host_room(&n->pool, &n->measure_room, w.rows * w.cols, sizeof *room);
    for (int64_t i = 0; room && i < w.rows * w.cols; i++) {
        room[i] = -w.data[i];
    }
    n->pool.backend->ops->upload(n->pool.backend, negated, room);
    lg_negated_fits(&n->set, negated, fits);
}

double lg_freeze_at(lg_newton *n, lg_matrix w) {
    const lg_matrix fit = lg_device_room(&n->pool, &n->gradient_room, n->loss.length, 1);
    lg_enter_phase(n->job, LASSOGRID_PHASE_GRAM);
    find_fits(n, w, fit);
    n->set.hessian = (lg_matrix){0};
    return lg_freeze_loss(&n->loss, fit);
}

static double penalty_at(const lg_newton *n, const double *w) {
    double sum = 0;
    for (int64_t i = 0; i < n->set.count; i++) {
        const lg_penalty p = lg_penalty_of_variable(&n->set, n->set.variable[i]);
        sum += fabs(w[i]) * (p.l1 + 0.5 * p.l2 * fabs(w[i]));
    }
    return sum;
}

bool lg_linearise(lg_newton *n, lg_points *points) {
    lg_enter_phase(n->job, LASSOGRID_PHASE_CERTIFY);
    points->responses =
        lg_device_room(&n->pool, &points->response_room, n->loss.length, points->count);
    for (int32_t j = 0; j < points->count; j++) {
        points->blends[j].response = points->blends[j].reference = (lg_blend){j, j, 0};
    }
    find_fits(n, points->w, points->duals);
    const lg_pass pass = {points->duals, points->responses, points->duals, points->duals};
    if (!lg_weigh_loss(&n->loss, pass, points->blends, NULL, points->sums)) {
        return false;
    }
    for (int64_t j = 0; j < points->count; j++) {
        points->standings[j].objective =
            points->sums[j].loss + points->lambdas[j] * penalty_at(n, lg_column(points->w, j));
    }
    return true;
}

bool lg_find_linear_terms(lg_newton *n, lg_points *points) {
    lg_backend *backend = n->pool.backend;
    const lg_matrix linear =
        lg_device_room(&n->pool, &n->gradient_room, n->set.count, points->count);
    lg_enter_phase(n->job, LASSOGRID_PHASE_CERTIFY);
    lg_correlate_members(&n->set, points->responses, linear);
    return backend->ops->download(backend, points->linear.data, linear);
}

/* `fit_gap` is the rows' part, and `error` bounds that of each gradient. */
static double absolute_gap(const lg_newton *n, double lambda, const lg_standing *s, double fit_gap,
                           double error) {
    const lg_problem *problem = n->problem;
    const lg_measures *m = &s->measures;
    double gap = fit_gap;
    if (lambda > 0 && problem->options->l1_ratio > 0) {
        /* The dual objective is concave and not negative at 0, so shrinking costs at most a share.
         */
        const double shrink = lambda / lg_max(lambda, m->ratio + error / problem->min_penalty);
        gap += (1 - shrink) * s->objective + lg_max(0, lambda * m->l1 - m->gain) + error * m->size;
    }
    if (lambda > 0 && lg_has_ridge(problem)) { /* which makes any dual point feasible */
        const double stiffness = problem->stiffness * (double)n->loss.rows.outputs;
        const double root = sqrt(m->fenchel) + error * sqrt(stiffness);
        gap =
            lg_min(problem->options->l1_ratio > 0 ? gap : LG_HUGE, fit_gap + root * root / lambda);
    }
    /* The unpenalised gradients should be 0. What is left of them gains at most its product with
     * the way to the optimum, which is short by either measure. */
    const double loose = sqrt(m->loose) + error * sqrt((double)n->model.unpenalised);
    const double curved = 2 * loose * loose / (LEAST_CURVATURE * n->set.curvature);
    return gap + (loose > 0 ? lg_min(loose * (1 + m->size), curved + 2 * sqrt(gap * curved)) : 0);
}

void lg_find_gap(const lg_newton *n, double lambda, lg_standing *s) {
    const double norm = sqrt(s->sums.squares);
    const double noise = ROUNDING * (norm + n->set.curvature * s->measures.size) +
                         (lambda > 0 ? n->problem->twin_error * norm : 0);
    s->objective = s->sums.loss + lambda * (s->measures.l1 + 0.5 * s->measures.ridge);
    const double gap = absolute_gap(n, lambda, s, s->sums.gap, noise + sqrt(s->sums.stray));
    /* Lagging ridge terms leave a violation that further steps do remove. */
    lg_standing best = *s;
    if (lg_has_ridge(n->problem)) {
        best.measures.fenchel = 0;
    }
    const double floor = absolute_gap(n, lambda, &best, 0, noise);
    const bool is_exact = fabs(s->objective) <= EXACT * n->null_curvature;
    s->gap = is_exact ? 0 : gap < s->objective ? gap / s->objective : 1;
    s->floor = floor < s->objective ? floor / s->objective : 0;
}

static bool measure_weights(lg_newton *n, lg_points *points) {
    lg_backend *backend = n->pool.backend;
    const int64_t rows = n->set.count, count = points->count;
    const lg_matrix w = lg_device_room(&n->pool, &n->weight_room, rows, count);
    const lg_matrix gradients = lg_device_room(&n->pool, &n->gradient_room, rows, count);
    lg_measures *measures = lg_host_room(&n->pool, &n->measure_room, count,
                                         sizeof(lg_measures) + sizeof(lg_comparison));
    if (!lg_healthy(backend)) {
        return false;
    }
    lg_comparison *comparisons = (lg_comparison *)(measures + count);
    for (int32_t j = 0; j < count; j++) {
        comparisons[j] = (lg_comparison){{j, j, 0}, points->lambdas[j]};
    }
    backend->ops->upload(backend, w, points->w.data);
    backend->ops->upload(backend, gradients, points->linear.data);
    backend->ops->subtract_product(backend, gradients, n->set.hessian, NULL, w);
    backend->ops->measure(backend, w, gradients, 0, n->model.terms, comparisons, measures);
    for (int64_t j = 0; lg_healthy(backend) && j < count; j++) {
        points->standings[j].measures = measures[j];
    }
    return lg_healthy(backend);
}

/* A stray costs about its ratio to the least penalty, or to the objective. */
static lg_allowance allowance_for(const lg_newton *n, const lg_points *points, bool certifies) {
    const double tol = n->request->tol, lambda = points->lambdas[points->count - 1];
    const double scale = lg_min(lambda * n->problem->min_penalty, n->null_loss);
    return (lg_allowance){certifies ? 0.01 * tol * scale : INFINITY, 10 * tol * n->null_loss};
}

bool lg_take_step(lg_newton *n, lg_points *points, const lg_points *source, bool certifies) {
    const lg_references *r = &n->references;
    lg_enter_phase(n->job, LASSOGRID_PHASE_SOLVE);
    if (!lg_solve_model(&n->model, points->lambdas, points->linear, points->w)) {
        return false;
    }
    lg_enter_phase(n->job, LASSOGRID_PHASE_CERTIFY);
    for (int32_t j = 0; j < points->count; j++) {
        lg_pass_blends *blends = &points->blends[j];
        blends->response = source == points ? (lg_blend){j, j, 0} : blends->response;
        blends->reference = r->duals.cols > 0
                                ? lg_blend_at(r->lambdas, r->duals.cols, points->lambdas[j])
                                : blends->response;
    }
    find_fits(n, points->w, points->duals);
    const lg_pass pass = {points->duals, source == points ? points->responses : (lg_matrix){0},
                          source->responses, r->duals.cols > 0 ? r->duals : source->responses};
    const lg_allowance allowance = allowance_for(n, points, certifies);
    if (!lg_weigh_loss(&n->loss, pass, points->blends, &allowance, points->sums) ||
        !measure_weights(n, points)) {
        return false;
    }
    for (int64_t j = 0; j < points->count; j++) {
        lg_standing *s = &points->standings[j];
        s->sums = points->sums[j];
        s->steps++;
        s->method = LASSOGRID_METHOD_NEWTON;
        lg_find_gap(n, points->lambdas[j], s);
    }
    return lg_poll(n->pool.backend);
}
