/* A path's three parts: the start, which holds down to λmax; the walk; and λ = 0. And its refits.
 */
#include "solvers/least_squares/least_squares.h"
#include "solvers/newton/state.h"

#include <stdlib.h>

/* Pulls below this share of the null residual are rounding. */
static const double LEAST_PULL = 1e-9;
/* Over the null curvature: it stops weights that separate the rows from running further. */
static const double DAMPING = 1e-8;

lg_role lg_role_of(const lg_newton *n, int64_t variable) {
    const lg_penalty p = lg_penalty_of_variable(&n->set, variable);
    const bool is_last =
        n->loss.rows.family == LASSOGRID_MULTINOMIAL && variable >= n->set.total - n->problem->cols;
    return p.l1 >= LG_EXCLUDED                           ? LG_HELD
           : p.l1 + p.l2 > 0                             ? LG_PENALISED
           : is_last && isinf(p.lower) && isinf(p.upper) ? LG_HELD
                                                         : LG_UNPENALISED;
}

void lg_admit_all(lg_newton *n, lg_role role) {
    for (int64_t v = 0; v < n->set.total; v++) {
        if (n->set.slot[v] < 0 && lg_role_of(n, v) == role) {
            (role == LG_PENALISED ? lg_add_group : lg_add_variable)(&n->set, v);
        }
    }
    lg_order_slots(&n->set);
}

static bool open_places(lg_newton *n) {
    const int64_t all = n->set.total + n->loss.rows.outputs;
    double *room = lg_host_room(&n->pool, &n->place_room, all, 5 * sizeof(double) + sizeof(bool));
    if (room) {
        memset(room, 0, 5 * (size_t)all * sizeof *room);
        n->now = (lg_place){.w = room, room + all, room + 2 * all, room + 3 * all};
        n->start.w = room + 4 * all;
        n->marks = (bool *)(room + 5 * all);
    }
    return room != NULL;
}

/* The largest pull over its l1 term or, for ridge, over its own. */
static double find_top(const lg_newton *n) {
    const double least = LEAST_PULL * sqrt(n->null_curvature * n->null_loss);
    double top = 0, strongest = 0;
    for (int64_t v = 0; v < n->set.total; v++) {
        const lg_penalty p = lg_penalty_of_variable(&n->set, v);
        const double pull = lg_pull(p, n->references.gradients.data[v]);
        if (p.l1 + p.l2 > 0 && p.l1 < LG_EXCLUDED) {
            top = lg_max(top, p.l1 > 0 ? n->references.tightness[v] : pull / p.l2);
            strongest = lg_max(strongest, pull);
        }
    }
    return strongest > least ? top : -top;
}

static bool find_start(lg_newton *n, double *lambda_max) {
    if (!lg_solve_one(n, 0)) {
        return false;
    }
    n->null_loss = lg_max(0, n->now.standing.sums.loss);
    lg_admit_all(n, LG_UNPENALISED);
    if ((n->set.count > n->set.intercepts && !lg_solve_one(n, 0)) || !lg_refer_to(n, &n->anchors)) {
        return false;
    }
    lg_stand_at(n, &n->anchors, 0, 0);
    const double top = find_top(n);
    const bool is_ridge = n->problem->options->l1_ratio == 0;
    n->is_separated = n->now.standing.method == LASSOGRID_METHOD_SEPARATED;
    n->model.free_damping = n->is_separated ? DAMPING * n->null_curvature : 0;
    n->start.lambda = n->now.lambda = is_ridge && top != 0 ? INFINITY : fabs(top);
    n->start.standing = n->now.standing;
    n->start.standing.measures.ratio = fabs(top);
    memcpy(n->start.w, n->now.w, (size_t)(n->set.total + n->set.intercepts) * sizeof(double));
    *lambda_max = lg_max(0, top) * (is_ridge ? LG_RIDGE_HEAD : 1) * n->problem->lambda_unit;
    return true;
}

bool lg_open_newton(lg_newton **newton, lg_job *job, const lg_request *request,
                    lassogrid_result *result, double *lambda_max) {
    lg_problem *problem = request->problem;
    const lg_pool pool = {problem->backend, NULL};
    lg_newton *n = *newton = lg_allocate(&job->error, 1, sizeof *n);
    if (!n) {
        return false;
    }
    *n = (lg_newton){pool,
                     job,
                     request,
                     problem,
                     .loss = {.pool = pool},
                     .set = {.pool = pool, problem, &n->loss},
                     .model = {.pool = pool, &n->set}};
    return lg_open_loss(&n->loss, problem) && lg_restage_options(problem) &&
           lg_open_variables(&n->set) && lg_set_outputs(result, n->loss.classes, &job->error) &&
           open_places(n) && lg_find_norm_units(n) && find_start(n, lambda_max);
}

void lg_close_newton(lg_newton *n) {
    if (n) {
        lg_release_pool(&n->model.pool);
        lg_close_variables(&n->set);
        lg_close_loss(&n->loss);
        lg_release_pool(&n->pool);
        free(n);
    }
}

/* The only anchor is the start. */
static bool add_start_row(lg_newton *n, lassogrid_result *result, double lambda) {
    lg_standing s = n->start.standing;
    lg_find_gap(n, lambda, &s);
    s.gap = n->start.standing.gap < 1 ? s.gap : 1;
    s.method = LASSOGRID_METHOD_ZERO;
    s.steps = 0;
    return lg_add_newton_row(n, result, n->anchors.w.data, &s);
}

static bool walk(lg_newton *n, lassogrid_result *result, const double *lambdas, int64_t count) {
    lg_problem *problem = n->problem;
    /* A twin's error adds to the gap in proportion to the residual over the penalty. */
    const double resolution = 0.1 * n->request->tol * lambdas[count - 1] * problem->min_penalty /
                              sqrt(n->start.standing.sums.squares);
    if (!lg_has_ridge(problem) && !n->set.has_groups && !lg_exclude_twins(problem, resolution)) {
        return false;
    }
    for (int64_t v = 0; v < n->set.total; v++) {
        n->candidates += lg_role_of(n, v) != LG_HELD;
    }
    if (problem->options->l1_ratio == 0) {
        lg_admit_all(n, LG_PENALISED);
    }
    return lg_follow_path(n, result, lambdas, count);
}

static bool add_least_squares(lg_newton *n, lassogrid_result *result) {
    const int64_t first = result->count;
    const bool done = lg_add_least_squares(result, n->problem, result->view.n_lambdas - first);
    for (int64_t row = first; done && row < result->count; row++) {
        lg_count_group_norms(n, result, row);
    }
    return done;
}

/* The last output's variables may be members by now, and then the homotopy has them as ties. */
static bool add_unpenalised_rows(lg_newton *n, lassogrid_result *result) {
    lg_admit_all(n, LG_PENALISED);
    bool going = lg_solve_one(n, 0) && lg_list_members(n);
    while (going && result->count < result->view.n_lambdas) {
        going = lg_add_newton_row(n, result, n->anchors.w.data, n->anchors.standings);
    }
    return going;
}

bool lg_add_newton_rows(lg_newton *n, lassogrid_result *result) {
    const int64_t count = result->view.n_lambdas;
    const double unit = n->problem->lambda_unit;
    double *staged = lg_host_room(&n->pool, &n->grid_room, count, sizeof *staged);
    int64_t walked = 0;
    bool going = staged && lg_list_members(n);
    for (int64_t i = result->count; going && i < count && result->lambdas[i] > 0; i++) {
        staged[walked] = result->lambdas[i] / unit;
        if (result->lambdas[i] >= n->start.lambda * unit || staged[walked] >= n->start.lambda) {
            going = add_start_row(n, result, lg_max(staged[walked], n->start.lambda));
        } else {
            walked++;
        }
    }
    return going && (walked == 0 || walk(n, result, staged, walked)) &&
           (result->count == count || lg_has_enough(n->request, result) ||
            (lg_is_least_squares(n->problem->options) ? add_least_squares
                                                      : add_unpenalised_rows)(n, result));
}

/* ---- Refits ---- */

static bool has_support_of_last(const lassogrid_result *result, int64_t row) {
    const int32_t *features = result->coef_feature + result->coef_start[row];
    const int64_t count = lg_nonzeros_at(result, row);
    return row > 0 && count == lg_nonzeros_at(result, row - 1) &&
           memcmp(features, features - count, (size_t)count * sizeof *features) == 0;
}

/* It starts from the last refit, unless that ran away. */
static bool refit(lg_newton *n, const lassogrid_result *result, int64_t row) {
    const int64_t cols = n->problem->cols, total = n->set.total;
    const double *from = row == 0 || n->now.standing.gap >= 1 ? n->start.w : n->now.w;
    memset(n->marks, 0, (size_t)total * sizeof *n->marks);
    for (int64_t at = result->coef_start[row]; at < result->coef_start[row + 1]; at++) {
        const int32_t place = result->coef_feature[at];
        n->marks[n->loss.output_of[place / cols] * cols + place % cols] = true;
    }
    for (int64_t v = 0; v < total + n->set.intercepts; v++) {
        const lg_role role = v < total ? lg_role_of(n, v) : LG_UNPENALISED;
        n->marks[v] = role == LG_UNPENALISED || (role == LG_PENALISED && n->marks[v]);
        n->now.w[v] = n->marks[v] ? from[v] : 0;
    }
    lg_thin_variables(&n->set, n->marks);
    for (int64_t v = 0; v < total; v++) {
        if (n->marks[v] && n->set.slot[v] < 0) {
            lg_add_variable(&n->set, v);
        }
    }
    lg_order_slots(&n->set);
    return lg_solve_one(n, 0) && lg_list_members(n);
}

bool lg_refit_newton_rows(lg_newton *n, lassogrid_result *result) {
    lassogrid_result *refits = lg_new_result_like(result, result->view.n_lambdas, &n->job->error);
    bool going = refits != NULL;
    n->is_refitting = true;
    for (int64_t row = 0; going && row < result->count; row++) {
        going = (has_support_of_last(result, row) || refit(n, result, row)) &&
                lg_add_newton_row(n, refits, n->anchors.w.data, n->anchors.standings);
        if (going) {
            const bool misses = refits->gap[row] > result->tol;
            refits->lambdas[row] = result->lambdas[row];
            refits->objective[row] = result->objective[row];
            refits->gap[row] = lg_max(result->gap[row], misses ? refits->gap[row] : 0);
            refits->converged[row] = refits->gap[row] <= result->tol;
        }
    }
    if (!going) {
        lassogrid_result_free(refits);
        return false;
    }
    lg_replace_result(result, refits);
    return true;
}
