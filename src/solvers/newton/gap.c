/* The objective and the duality gap of a step's answers. */
#include "solvers/newton/state.h"

/* The error of a gradient, over the sizes of its terms: ten times what is seen. */
static const double ROUNDING = 5e-16;
/* Where unpenalised columns are dependent to H's rounding, their gradients must be this near to its
 * noise, or the columns differ after all. */
static const double TIED = 10, MOST_TIED = 1e-13;
static const double LOST = 1e-10;  /* the share of a loss that may go to cancellation */
static const double EXACT = 1e-14; /* an objective, over the null curvature */

static double *cell_room(lg_newton *n, int64_t parts) {
    return lg_host_room(&n->pool, &n->cell_room, parts * LG_CELL_ROOM * lg_count_units(&n->set), 8);
}

double lg_penalty_of_point(lg_newton *n, const double *w) {
    if (n->set.has_groups) {
        double *room = cell_room(n, 1);
        return room ? lg_group_penalty(&n->model.grouped.cells, w, room) : 0;
    }
    double sum = 0;
    for (int64_t i = 0; i < n->set.count; i++) {
        const lg_penalty p = n->model.q.penalties[i];
        sum += fabs(w[i]) * (p.l1 + 0.5 * p.l2 * fabs(w[i]));
    }
    return sum;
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
     * step in those weights, and changes the other gradients. The part that may be rounding changes
     * them only as it would a twin's. */
    const double count =
        sqrt((double)lg_imin(model->unpenalised, model->unpenalised - n->set.intercepts + 1));
    const double loose = sqrt(s->measures.loose),
                 excess = lg_max(0, loose - count * TIED * by_hessian);
    const double spread = count > 0 ? sqrt(n->set.curvature / model->q.least_pivot) : 0;
    const double curved =
        count > 0 ? 2 * pow(loose + count * (noise + stray), 2) / model->q.least_pivot : 0;
    const double error = noise + stray + (loose - excess) + spread * (excess + count * stray);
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
    if (n->model.is_cycling || n->model.is_held || !lg_has_whole_hessian(&n->set) ||
        (n->set.has_groups && lambda > 0)) {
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
           !model->is_cycling && model->set->count > 0;
}

bool lg_judge_points(lg_newton *n, lg_points *points, bool directly) {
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

/* With nothing left to screen, the squared loss needs no pass over X: it is ½(‖y‖² − (c + g)·w). */
LG_VECTORISED bool lg_weigh_by_hessian(const lg_newton *n, lg_points *points) {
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
