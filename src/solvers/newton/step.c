/* One Newton step for many λ, and the certificate that it leaves. */
#include "solvers/newton/state.h"

#include <float.h>

/* The error of a gradient, over the sizes of its terms: ten times what is seen. */
static const double ROUNDING = 5e-16;
/* Where unpenalised columns are dependent to H's rounding, their gradients must be this near to its
 * noise, or the columns differ after all. */
static const double TIED = 10, MOST_TIED = 1e-13;
static const double LEAST_BLEND = 0.2, MOST_BLEND = 4; /* of two responses in a row */
/* Of the gap that is wanted, for a model that is iterated. */
static const double INNER_SHARE = 0.1, GROUP_SHARE = 0.25;
static const double WHOLE_SHARE = 0.7; /* where it is the loss itself */
static const double LOST = 1e-10;      /* the share of a loss that may go to cancellation */
static const double EXACT = 1e-14;     /* an objective, over the null curvature */

bool lg_open_points(lg_newton *n, lg_points *points, int64_t count) {
    const int64_t rows = n->set.count;
    points->lambdas =
        lg_host_room(&n->pool, &points->column_room, count,
                     8 + sizeof(lg_standing) + sizeof(lg_pass_blends) + sizeof(lg_pass_sums));
    points->w = lg_dense(lg_host_room(&n->pool, points->rooms, rows * count, 8), rows, count);
    points->linear =
        lg_dense(lg_host_room(&n->pool, &points->linear_room, rows * count, 8), rows, count);
    points->duals = lg_fit_room(&n->pool, &points->dual_room, &n->loss, count);
    if (!lg_healthy(n->pool.backend)) {
        return false;
    }
    points->count = count;
    points->target = 0;
    points->bends.data = NULL;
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
    points->bends.data = NULL;
    const int64_t rows = n->set.count, size = rows * points->count;
    lg_buffer *spare = &points->rooms[points->rooms[0].data == old.data];
    points->w = lg_dense(lg_host_room(&n->pool, spare, size, 8), rows, points->count);
    points->linear =
        lg_dense(lg_host_room(&n->pool, &points->linear_room, size, 8), rows, points->count);
    const lg_matrix from = lg_by_unit(&n->set, old), to = lg_by_unit(&n->set, points->w);
    for (int64_t j = 0; to.data && j < to.cols; j++) {
        memcpy(lg_column(to, j), lg_column(from, j), (size_t)from.rows * sizeof(double));
        memset(lg_column(to, j) + from.rows, 0, (size_t)(to.rows - from.rows) * sizeof(double));
    }
    return lg_healthy(n->pool.backend);
}

static void find_fits(lg_newton *n, lg_matrix w, lg_matrix fits) {
    const lg_matrix negated = lg_slot_room(&n->pool, &n->weight_room, &n->set, w.cols);
    double *room = lg_host_room(&n->pool, &n->measure_room, w.rows * w.cols, sizeof *room);
    for (int64_t i = 0; room && i < w.rows * w.cols; i++) {
        room[i] = -w.data[i];
    }
    n->pool.backend->ops->upload(n->pool.backend, negated, room);
    lg_negated_fits(&n->set, negated, fits);
}

void lg_freeze_at(lg_newton *n, lg_matrix w) {
    if (lg_is_quadratic(&n->loss)) {
        return;
    }
    const lg_matrix fit = lg_fit_room(&n->pool, &n->gradient_room, &n->loss, 1);
    lg_enter_phase(n->job, LASSOGRID_PHASE_GRAM);
    find_fits(n, w, fit);
    n->set.hessian = (lg_matrix){0};
    lg_freeze_loss(&n->loss, fit);
}

static double *cell_room(lg_newton *n, int64_t parts) {
    return lg_host_room(&n->pool, &n->cell_room, parts * LG_CELL_ROOM * lg_count_units(&n->set), 8);
}

static double penalty_at(lg_newton *n, const double *w) {
    if (n->set.has_groups) {
        double *room = cell_room(n, 1);
        return room ? lg_group_penalty(&n->model.grouped.cells, w, room) : 0;
    }
    double sum = 0;
    for (int64_t i = 0; i < n->set.count; i++) {
        const lg_penalty p = lg_penalty_of_variable(&n->set, n->set.variable[i]);
        sum += fabs(w[i]) * (p.l1 + 0.5 * p.l2 * fabs(w[i]));
    }
    return sum;
}

bool lg_linearise(lg_newton *n, lg_points *points) {
    lg_enter_phase(n->job, LASSOGRID_PHASE_CERTIFY);
    points->both = lg_fit_room(&n->pool, &points->response_room, &n->loss, 2 * points->count);
    points->responses = lg_columns(points->both, 0, points->count);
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

/* Where the latest responses begin in `both`, or else the others. */
static int32_t half_of(const lg_points *points, bool latest) {
    return (points->responses.data == points->both.data) == latest ? 0
                                                                   : (int32_t)points->both.cols / 2;
}

/* `terms` come in as the last step's. Returns the weight of `found` beside the one found before. */
static double extrapolate(const lg_newton *n, const double *w, double *terms, const double *found,
                          double *last_found, double *last_change, bool has_history) {
    const double *diagonal = n->set.diagonal, floor = 1e-6 * n->set.curvature;
    double along = 0, squares = 0;
    for (int64_t i = 0; i < n->set.count; i++) {
        const double change = found[i] - terms[i], turn = has_history ? change - last_change[i] : 0;
        along += (w[i] != 0) * change * turn / (diagonal[i] + floor);
        squares += (w[i] != 0) * turn * turn / (diagonal[i] + floor);
        last_change[i] = change;
    }
    const double t = squares > 0 ? lg_max(LEAST_BLEND, lg_min(MOST_BLEND, 1 - along / squares)) : 1;
    for (int64_t i = 0; i < n->set.count; i++) {
        terms[i] = has_history ? lg_mix(last_found[i], found[i], t) : found[i];
        last_found[i] = found[i];
    }
    return t;
}

static void repeat_linear_terms(const lg_newton *n, lg_matrix linear) {
    for (int64_t i = 0; i < linear.rows; i++) {
        linear.data[i] = n->loss.linear[n->set.variable[i]];
    }
    for (int64_t j = 1; j < linear.cols; j++) {
        memcpy(lg_column(linear, j), linear.data, (size_t)linear.rows * sizeof(double));
    }
}

bool lg_find_linear_terms(lg_newton *n, lg_points *points, bool extrapolates) {
    lg_enter_phase(n->job, LASSOGRID_PHASE_CERTIFY);
    if (lg_is_quadratic(&n->loss)) {
        repeat_linear_terms(n, points->linear);
        return lg_healthy(n->pool.backend);
    }
    const int64_t rows = n->set.count;
    const lg_matrix linear = lg_device_room(&n->pool, &n->gradient_room, rows, points->count);
    double *history = lg_host_room(&n->pool, &points->history_room, 2 * rows * points->count, 8);
    lg_correlate_members(&n->set, points->responses, linear);
    const lg_matrix found = lg_host_view(&n->pool, &n->measure_room, linear);
    points->renewals = extrapolates ? points->renewals + 1 : 0;
    for (int32_t j = 0; found.data && j < points->count; j++) {
        double *terms = lg_column(points->linear, j), *own = history + 2 * rows * j;
        const int32_t latest = half_of(points, true) + j;
        points->blends[j].response =
            (lg_blend){points->renewals > 1 ? half_of(points, false) + j : latest, latest, 1};
        if (extrapolates) {
            points->blends[j].response.t =
                extrapolate(n, lg_column(points->w, j), terms, lg_column(found, j), own, own + rows,
                            points->renewals > 1);
        } else {
            memcpy(terms, lg_column(found, j), (size_t)rows * sizeof *terms);
        }
    }
    return found.data != NULL;
}

/* `fit_gap` is the rows' part of it. */
static double absolute_gap(const lg_newton *n, double lambda, const lg_standing *s, double fit_gap,
                           double stray) {
    const lg_model *model = &n->model;
    const double norm = sqrt(s->sums.squares), scale = model->q.scale;
    const double by_hessian = ROUNDING * (norm + scale * (1 + s->measures.size));
    const double noise = (s->is_direct ? ROUNDING * norm : by_hessian) +
                         (lambda > 0 ? n->problem->twin_error * norm : 0);
    /* The unpenalised gradients should be 0. Moving the dual point until they are is worth a Newton
     * step in those weights, and changes the other gradients, unless it is only a matter of
     * rounding. */
    const double count =
        sqrt((double)lg_imin(model->unpenalised, model->unpenalised - n->set.intercepts + 1));
    const double loose = sqrt(s->measures.loose),
                 excess = lg_max(0, loose - count * TIED * by_hessian);
    const double spread = count > 0 ? sqrt(n->set.curvature / model->q.least_pivot) : 0;
    const double curved =
        count > 0 ? 2 * pow(loose + count * (noise + stray), 2) / model->q.least_pivot : 0;
    const double error = noise + stray + spread * (excess + count * stray);
    if (model->has_dependents) { /* their curvature is unknown, so the weights' own size must serve
                                  */
        if (model->has_near_dependents ||
            loose > count * TIED * lg_min(by_hessian, MOST_TIED * scale)) {
            return LG_HUGE;
        }
        fit_gap += TIED * (loose + count * noise) * (1 + s->measures.size);
    }
    const lg_problem *problem = n->problem;
    const lg_measures *m = &s->measures;
    const double reach = n->set.has_groups ? model->grouped.cells.reach : 1 / problem->min_penalty;
    double gap = fit_gap;
    if (lambda > 0 && problem->options->l1_ratio > 0) {
        /* The dual objective is concave and not negative at 0, so shrinking costs at most a share.
         */
        const double shrink = lambda / lg_max(lambda, m->ratio + error * reach);
        gap += (1 - shrink) * s->objective + lg_max(0, lambda * m->l1 - m->gain) + error * m->size;
    }
    if (lambda > 0 && lg_has_ridge(problem)) { /* which makes any dual point feasible */
        const double stiffness = problem->stiffness * (double)n->loss.rows.outputs;
        const double root = sqrt(m->fenchel) + error * sqrt(stiffness);
        gap =
            lg_min(problem->options->l1_ratio > 0 ? gap : LG_HUGE, fit_gap + root * root / lambda);
    }
    return gap + curved + 2 * sqrt(gap * curved);
}

void lg_find_gap(const lg_newton *n, double lambda, lg_standing *s) {
    s->objective = s->sums.loss + lambda * (s->measures.l1 + 0.5 * s->measures.ridge);
    const double gap = absolute_gap(n, lambda, s, s->sums.gap, sqrt(s->sums.stray));
    /* Further steps do remove the violations that lagging ridge terms or an iterated model leave.
     */
    lg_standing best = *s;
    best.measures.fenchel = 0;
    if (!lg_has_whole_hessian(&n->set) || (n->set.has_groups && lambda > 0)) {
        best.measures.ratio = lg_min(lambda, s->measures.ratio);
        best.measures.loose = best.measures.l1 = best.measures.gain = 0;
    }
    const double floor = absolute_gap(n, lambda, &best, 0, 0);
    const bool is_exact = fabs(s->objective) <= EXACT * n->null_curvature;
    s->gap = is_exact ? 0 : gap < s->objective && lg_is_sane(n, s) ? gap / s->objective : 1;
    s->floor = lg_is_sane(n, s) && s->objective > 0 ? lg_min(1, floor / s->objective) : 0;
}

typedef struct {
    const lg_cells *cells;
    const lg_points *points;
    lg_matrix gradients;
    double *room;
    lg_measures *out;
} measuring;

static void measure_part(void *job, int part, int parts) {
    const measuring *m = job;
    const lg_range some = lg_share(m->points->count, 1, part, parts);
    for (int64_t j = some.first; j < some.first + some.count; j++) {
        m->out[j] = lg_measure_groups(m->cells, lg_column(m->points->w, j),
                                      lg_column(m->gradients, j), m->points->lambdas[j],
                                      m->room + part * LG_CELL_ROOM * m->cells->units)
                        .measures;
    }
}

static void measure_groups(lg_newton *n, const lg_points *points, lg_matrix gradients,
                           lg_measures *out) {
    const int team = lg_team(n->pool.backend->config.threads,
                             LG_CELL_COST * (double)(gradients.rows * gradients.cols));
    measuring job = {&n->model.grouped.cells, points,
                     lg_host_view(&n->pool, &n->gradient_view, gradients), cell_room(n, team), out};
    lg_run(lg_healthy(n->pool.backend) ? team : 0, measure_part, &job);
}

static bool measure_points(lg_newton *n, const lg_points *points, bool directly, lg_measures *out) {
    lg_backend *backend = n->pool.backend;
    const int64_t count = points->count;
    const lg_matrix w = lg_slot_room(&n->pool, &n->weight_room, &n->set, count);
    const lg_matrix both = lg_slot_room(&n->pool, &n->gradient_room, &n->set, 2 * count);
    const lg_matrix gradients = lg_columns(both, 0, count), bends = lg_columns(both, count, count);
    lg_comparison *comparisons = (lg_comparison *)(out + count);
    for (int32_t j = 0; j < count; j++) {
        comparisons[j] = (lg_comparison){{j, j, 0}, points->lambdas[j]};
    }
    backend->ops->upload(backend, w, points->w.data);
    if (directly) {
        lg_correlate_members(&n->set, points->duals, gradients);
    } else {
        backend->ops->upload(backend, gradients, points->linear.data);
        lg_negated_bends(&n->set, w, bends);
        backend->ops->add(backend, gradients, bends);
    }
    if (n->set.has_groups) {
        measure_groups(n, points, gradients, out);
    } else {
        backend->ops->measure(backend, w, gradients, 0, n->model.terms, comparisons, out);
    }
    return lg_healthy(backend);
}

/* Whether the model's solver has left the measures that its Hessian would give. */
static bool is_measured(const lg_model *model) {
    return model->set->has_groups && !model->is_unpenalised && !model->grouped.shifts &&
           model->set->count > 0;
}

/* Returns whether rounding keeps some gap above tol. */
static bool judge_points(lg_newton *n, lg_points *points, bool directly) {
    lg_measures *measures = n->model.grouped.measures;
    if (directly || !is_measured(&n->model)) {
        measures = lg_host_room(&n->pool, &n->measure_room, points->count,
                                sizeof(lg_measures) + sizeof(lg_comparison));
        if (!measures || !measure_points(n, points, directly, measures)) {
            return false;
        }
    }
    bool is_limited = false;
    for (int64_t j = 0; j < points->count; j++) {
        lg_standing *s = &points->standings[j];
        *s = (lg_standing){points->sums[j], measures[j], .is_direct = directly,
                           s->steps + !directly, LASSOGRID_METHOD_NEWTON};
        lg_find_gap(n, points->lambdas[j], s);
        is_limited |= s->floor > 0.5 * n->request->tol;
    }
    return is_limited;
}

/* With nothing left to screen, the squared loss needs no pass over X: it is ½(‖y‖² − (c + g)·w).
 * Returns false if that would lose too many digits, or does not apply. */
LG_VECTORISED static bool weigh_by_hessian(const lg_newton *n, lg_points *points) {
    bool serves = lg_is_quadratic(&n->loss) && is_measured(&n->model) && lg_count_outside(n) == 0;
    for (int64_t j = 0; serves && j < points->count; j++) {
        const lg_measures *m = &n->model.grouped.measures[j];
        const double *w = lg_column(points->w, j), *linear = lg_column(points->linear, j);
        double fit = m->gain + points->lambdas[j] * m->ridge;
#pragma omp simd reduction(+ : fit)
        for (int64_t i = 0; i < points->w.rows; i++) {
            fit += linear[i] * w[i];
        }
        const double loss = n->null_loss - 0.5 * fit;
        const double error = ROUNDING * (n->null_loss + m->size * m->size / (double)n->set.width);
        points->sums[j] = (lg_pass_sums){loss, .squares = 2 * loss};
        serves = error < LOST * loss;
    }
    return serves;
}

/* A stray costs about its ratio to the least penalty, or to the objective. */
static lg_allowance allowance_for(const lg_newton *n, const lg_points *points, bool certifies) {
    const double tol = n->request->tol, lambda = points->lambdas[points->count - 1];
    const double scale = lg_min(lambda * n->problem->min_penalty, n->null_loss);
    return (lg_allowance){certifies ? 0.01 * tol * scale : INFINITY, 10 * tol * n->null_loss};
}

/* Anchors of groups leave their products with H, since a blend of those is their blend's. */
static bool solve_model(lg_newton *n, lg_points *points, bool certifies) {
    const bool has_groups = n->set.has_groups,
               is_whole = lg_is_quadratic(&n->loss) && !n->model.is_alone;
    const double tol = n->request->tol, known = points->standings[points->count - 1].objective;
    const double share = !has_groups ? INNER_SHARE : is_whole ? WHOLE_SHARE : GROUP_SHARE;
    const lg_matrix w = points->w;
    if (!certifies && has_groups && !n->model.grouped.shifts) {
        points->bends = lg_dense(lg_host_room(&n->pool, &points->bend_room, w.rows * w.cols, 8),
                                 w.rows, w.cols);
    }
    n->model.aim = (lg_aim){lg_min(n->now.standing.objective, known > 0 ? known : INFINITY),
                            share * lg_max(tol, points->target),
                            .is_rough = points->target > tol || (has_groups && !certifies),
                            .is_guess = !certifies && points->standings->steps == 0,
                            points->bends,
                            .has_bends = certifies && points->bends.data};
    points->bends.data = certifies ? NULL : points->bends.data;
    lg_enter_phase(n->job, LASSOGRID_PHASE_SOLVE);
    return lg_solve_model(&n->model, points->lambdas, points->linear, w);
}

bool lg_take_step(lg_newton *n, lg_points *points, const lg_points *source, bool certifies) {
    const lg_references *r = &n->references;
    const bool is_fixed = lg_is_quadratic(&n->loss);
    if (!solve_model(n, points, certifies)) {
        return false;
    }
    lg_enter_phase(n->job, LASSOGRID_PHASE_CERTIFY);
    if (weigh_by_hessian(n, points) && !judge_points(n, points, false)) {
        return lg_poll(n->pool.backend);
    }
    for (int32_t j = 0; j < points->count; j++) {
        lg_pass_blends *blends = &points->blends[j];
        blends->response = is_fixed ? (lg_blend){0} : blends->response;

        blends->reference = r->duals.cols > 0
                                ? lg_blend_at(r->lambdas, r->duals.cols, points->lambdas[j])
                                : blends->response;
    }
    find_fits(n, points->w, points->duals);
    const bool is_own = source == points && !is_fixed;
    const lg_matrix from = is_fixed ? n->loss.response : is_own ? points->both : source->responses;
    points->responses =
        is_own ? lg_columns(from, half_of(points, false), points->count) : (lg_matrix){0};
    const lg_pass pass = {points->duals, points->responses, from,
                          r->duals.cols > 0 ? r->duals : from};
    const lg_allowance allowance = allowance_for(n, points, certifies);
    if (lg_weigh_loss(&n->loss, pass, points->blends, &allowance, points->sums) &&
        judge_points(n, points, false) && certifies) {
        judge_points(n, points, true);
    }
    return lg_poll(n->pool.backend);
}
