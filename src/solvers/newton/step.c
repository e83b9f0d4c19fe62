/* One Newton step for many λ. */
#include "solvers/newton/state.h"

static const double LEAST_BLEND = 0.2, MOST_BLEND = 4; /* of two responses in a row */
/* Of the gap that is wanted, for a model that is iterated. */
static const double INNER_SHARE = 0.1, GROUP_SHARE = 0.25, FIT_SHARE = 0.5;
static const double WHOLE_SHARE = 0.7; /* where it is the loss itself */

/* New members have weights of 0, which change nothing. */
static bool are_known(const lg_newton *n, lg_matrix w) {
    const lg_matrix old = n->known.w;
    bool same = old.data && old.cols == w.cols && n->known.thinnings == n->set.thinnings &&
                (old.rows == w.rows || n->set.width == 1);
    for (int64_t j = 0; same && j < w.cols; j++) {
        same = memcmp(lg_column(old, j), lg_column(w, j), (size_t)old.rows * sizeof(double)) == 0;
        for (int64_t i = old.rows; same && i < w.rows; i++) {
            same = lg_column(w, j)[i] == 0;
        }
    }
    return same;
}

/* Only a lone λ, or a solver that gives fits, asks for them again. */
static void keep_fits(lg_newton *n, lg_matrix w, lg_matrix fits) {
    lg_known_fits *known = &n->known;
    if (w.cols > 1 && !lg_gives_fits(&n->model)) {
        return;
    }
    const size_t size = (size_t)(w.rows * w.cols);
    double *room = lg_host_room(&n->pool, &known->weight_room, (int64_t)size, sizeof *room);
    known->w = lg_dense(room ? memcpy(room, w.data, size * sizeof *room) : NULL, w.rows, w.cols);
    known->fits = lg_fit_room(&n->pool, &known->fit_room, &n->loss, w.cols);
    known->thinnings = n->set.thinnings;
    n->pool.backend->ops->gather(n->pool.backend, known->fits, fits, NULL, NULL);
}

static void multiply_out(lg_newton *n, lg_matrix w, lg_matrix fits) {
    const lg_matrix negated = lg_slot_room(&n->pool, &n->weight_room, &n->set, w.cols);
    double *room = lg_host_room(&n->pool, &n->measure_room, w.rows * w.cols, sizeof *room);
    for (int64_t i = 0; room && i < w.rows * w.cols; i++) {
        room[i] = -w.data[i];
    }
    n->pool.backend->ops->upload(n->pool.backend, negated, room);
    lg_negated_fits(&n->set, negated, fits);
    keep_fits(n, w, fits);
}

static void find_fits(lg_newton *n, lg_matrix w, lg_matrix fits) {
    if (are_known(n, w)) {
        n->pool.backend->ops->gather(n->pool.backend, fits, n->known.fits, NULL, NULL);
    } else {
        multiply_out(n, w, fits);
    }
}

bool lg_prepare_for(lg_newton *n, lg_matrix w, double beyond) {
    double *ends = lg_host_room(&n->pool, &n->ends_room, 2 * w.rows, sizeof *ends);
    for (int64_t i = 0; ends && i < w.rows; i++) {
        ends[i] = w.data[i];
        ends[w.rows + i] = lg_mix(w.data[i], lg_column(w, w.cols - 1)[i], beyond);
        for (int64_t j = 1; j < w.cols - 1; j++) {
            ends[w.rows + i] = lg_column(w, j)[i] * w.data[i] > 0 ? ends[w.rows + i] : 0;
        }
    }
    lg_enter_phase(n->job, LASSOGRID_PHASE_GRAM);
    return ends && lg_prepare_model(&n->model, lg_dense(ends, w.rows, 2));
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
            points->sums[j].loss +
            points->lambdas[j] * lg_penalty_of_point(n, lg_column(points->w, j));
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
    if (n->model.uses_kernel) {
        for (int32_t j = 0; j < points->count; j++) {
            const int32_t latest = half_of(points, true) + j;
            points->blends[j].response = (lg_blend){latest, latest, 1};
        }
        return lg_healthy(n->pool.backend);
    }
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
                            .is_alone = n->model.is_alone,
                            .is_guess = !certifies && points->standings->steps == 0,
                            points->bends,
                            .is_answer = is_whole && points->target <= tol,
                            .has_bends = certifies && points->bends.data};
    points->bends.data = certifies ? NULL : points->bends.data;
    lg_enter_phase(n->job, LASSOGRID_PHASE_SOLVE);
    return lg_solve_model(&n->model, points->lambdas, points->linear, w);
}

static bool solve_by_kernel(lg_newton *n, lg_points *points, lg_matrix from) {
    const lg_matrix responses = lg_fit_room(&n->pool, &n->gradient_room, &n->loss, points->count);
    for (int64_t j = 0; j < points->count; j++) {
        n->pool.backend->ops->interpolate(n->pool.backend, lg_columns(responses, j, 1), from,
                                          &points->blends[j].response);
    }
    return responses.data &&
           lg_solve_by_kernel(&n->model, points->lambdas, responses, points->w, points->duals);
}

static bool solve_by_route(lg_newton *n, lg_points *points, lg_matrix from) {
    lg_model *model = &n->model;
    if (model->is_factored) {
        const double goal = model->aim.goal;
        const double slack = model->aim.is_rough ? sqrt(goal) : goal;
        return lg_solve_factored(&model->factored, n->pool.backend, slack, points->lambdas,
                                 points->linear, points->w);
    }
    find_fits(n, points->w, points->duals);
    return model->uses_kernel
               ? solve_by_kernel(n, points, from)
               : lg_cycle_model(model, points->lambdas, points->linear, points->w, points->duals);
}

/* Leaves the fits in the duals' place. A certificate rests on a product, and not on the sum of many
 * steps. If the cycles run out, the model is prepared for another route. */
static bool solve_with_fits(lg_newton *n, lg_points *points, lg_matrix from, bool certifies) {
    const double tol = n->request->tol, known = points->standings[points->count - 1].objective;
    lg_model *model = &n->model;
    model->aim = (lg_aim){lg_min(n->now.standing.objective, known > 0 ? known : INFINITY),
                          FIT_SHARE * exp(-n->caution) * lg_max(tol, points->target),
                          .is_rough = !certifies};
    points->bends.data = NULL;
    lg_enter_phase(n->job, LASSOGRID_PHASE_SOLVE);
    while (lg_gives_fits(model) && lg_healthy(n->pool.backend)) {
        if (points->duals.data && solve_by_route(n, points, from)) {
            (certifies || model->is_factored ? multiply_out : keep_fits)(n, points->w,
                                                                         points->duals);
            return true;
        }
        lg_tire_of_route(model);
        lg_prepare_for(n, points->w, 1);
    }
    return false;
}

/* Such a solver only estimates its part of a gap. Where that has kept one open, it aims lower. */
static void learn_caution(lg_newton *n, const lg_points *points) {
    const double rise = 1, fall = 0.2, most = 7, tol = n->request->tol;
    bool has_missed = false;
    for (const lg_standing *s = points->standings; s < points->standings + points->count; s++) {
        lg_standing own = *s;
        own.sums.gap = own.sums.stray = 0;
        lg_find_gap(n, points->lambdas[s - points->standings], &own);
        has_missed |= !lg_is_done(s, tol) && own.gap - own.floor > 0.7 * tol;
    }
    n->caution = lg_max(0, lg_min(most, n->caution + (has_missed ? rise : -fall)));
}

/* Without a certificate, it needs no gradients. */
static void judge_by_fits(lg_newton *n, lg_points *points, bool certifies) {
    for (int64_t j = 0; j < points->count; j++) {
        const lg_pass_sums sums = points->sums[j];
        const double penalty = certifies ? 0 : lg_penalty_of_point(n, lg_column(points->w, j));
        points->standings[j] =
            (lg_standing){sums, .objective = sums.loss + points->lambdas[j] * penalty, .gap = 1,
                          .steps = points->standings[j].steps + 1, LASSOGRID_METHOD_NEWTON};
    }
    if (certifies) {
        lg_judge_points(n, points, true);
    }
    if (certifies && !n->model.has_paused) {
        learn_caution(n, points);
    }
}

bool lg_take_step(lg_newton *n, lg_points *points, const lg_points *source, bool certifies) {
    const lg_references *r = &n->references;
    const bool is_fixed = lg_is_quadratic(&n->loss);
    const bool is_own = source == points && !is_fixed;
    const lg_matrix from = is_fixed ? n->loss.response : is_own ? points->both : source->responses;
    n->model.has_paused = false;
    const bool has_fits = lg_gives_fits(&n->model) && solve_with_fits(n, points, from, certifies);
    if (!has_fits && lg_is_too_wide(&n->model)) {
        lg_cut_points(points, 0);
        return lg_healthy(n->pool.backend);
    }
    if (!has_fits && !(lg_healthy(n->pool.backend) && solve_model(n, points, certifies))) {
        return false;
    }
    lg_enter_phase(n->job, LASSOGRID_PHASE_CERTIFY);
    if (lg_weigh_by_hessian(n, points) && !lg_judge_points(n, points, false)) {
        return lg_poll(n->pool.backend);
    }
    for (int32_t j = 0; j < points->count; j++) {
        lg_pass_blends *blends = &points->blends[j];
        blends->response = is_fixed ? (lg_blend){0} : blends->response;
        blends->reference = r->duals.cols > 0
                                ? lg_blend_at(r->lambdas, r->duals.cols, points->lambdas[j])
                                : blends->response;
    }
    if (!has_fits) {
        multiply_out(n, points->w, points->duals);
    }
    points->responses =
        is_own ? lg_columns(from, half_of(points, false), points->count) : (lg_matrix){0};
    const lg_pass pass = {points->duals, points->responses, from,
                          r->duals.cols > 0 ? r->duals : from};
    const lg_allowance allowance = allowance_for(n, points, certifies);
    if (!lg_weigh_loss(&n->loss, pass, points->blends, &allowance, points->sums)) {
        return false;
    }
    if (has_fits) {
        judge_by_fits(n, points, certifies);
    } else if (lg_judge_points(n, points, false) && certifies) {
        lg_judge_points(n, points, true);
    }
    return lg_poll(n->pool.backend);
}
