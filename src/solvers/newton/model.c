#include "solvers/newton/model.h"

#include "problem/kinks.h"

/* Over the least pivot: a curvature that holds weights near their last values. Cycles leave many
 * that depend on each other, and with it those stay settled unless a sign must change. */
static const double HOLD = 3;

static void upload_terms(lg_model *model) {
    const int64_t count = model->q.count;
    double *terms = lg_host_room(&model->pool, &model->host_room, LG_TERMS * count, sizeof *terms);
    model->terms = lg_device_room(&model->pool, &model->terms_room, count, LG_TERMS);
    for (int64_t i = 0; terms && i < count; i++) {
        lg_put_penalty(lg_dense(terms, count, LG_TERMS), i, model->q.penalties[i]);
    }
    model->pool.backend->ops->upload(model->pool.backend, model->terms, terms);
}

static bool prepare_groups(lg_model *model) {
    lg_grouped *g = &model->grouped;
    const bool is_held = model->damping + model->free_damping > 0 || model->has_dependents;
    g->pool = &model->pool;
    g->set = model->set;
    g->shifts = is_held ? model->q.shifts : NULL;
    g->factored = model->is_factored ? &model->factored : NULL;
    g->least_pivot = model->q.least_pivot;
    return lg_prepare_groups(g, model->q.penalties);
}

bool lg_prepare_model(lg_model *model, lg_matrix w) {
    const lg_variables *set = model->set;
    lg_quadratic *q = &model->q;
    if (!lg_open_quadratic(q, &model->pool, lg_count_units(set))) {
        return false;
    }
    const double ridge_lambda = set->has_groups ? 0 : model->ridge_lambda;
    int64_t unpenalised = 0; /* they are among the units below this */
    for (int64_t i = 0; i < q->count; i++) {
        lg_penalty p = lg_penalty_of_variable(set, set->variable[i]);
        p.l1 = model->is_unpenalised ? 0 : p.l1;
        p.l2 = model->is_unpenalised ? 0 : p.l2;
        lg_place_weight(q, i, p, w.data[i], lg_column(w, 1)[i]);
        unpenalised = p.l1 + p.l2 > 0 ? unpenalised : i + 1;
        q->ranks[i] = set->variable[i];
        q->shifts[i] =
            model->damping + (p.l1 + p.l2 > 0 ? ridge_lambda * p.l2 : model->free_damping);
    }
    if (!lg_extend_hessian(model->set, lg_choose_route(model) ? q->count : unpenalised)) {
        return false;
    }
    q->hessian = set->hessian;
    q->curvature = set->curvature;
    q->scale = lg_max(set->curvature, model->least_scale);
    if (!set->has_groups) {
        upload_terms(model);
    }
    if (!lg_hold_dependents(model)) {
        return false;
    }
    model->is_held = !set->has_groups && (model->is_condensed || model->has_cycled);
    model->has_cycled |= model->is_cycling;
    for (int64_t i = 0; model->is_held && i < q->count; i++) {
        q->shifts[i] += q->penalties[i].l1 > 0 ? HOLD * lg_least_settled_pivot(q) : 0;
    }
    return (!set->has_groups || prepare_groups(model)) &&
           (!model->is_cycling ||
            lg_find_coordinates(&model->coordinates, &model->pool, model->set,
                                set->has_groups ? &model->grouped.cells : NULL));
}

bool lg_solve_model(lg_model *model, const double *lambdas, lg_matrix linear, lg_matrix w) {
    const lg_variables *set = model->set;
    if (model->is_condensed) {
        const bool done = lg_solve_condensed(&model->condensed, &model->q, lambdas, linear, w);
        lg_clear_dependents(model, w);
        return done;
    }
    if (model->is_unpenalised || (!set->has_groups && lg_has_whole_hessian(set))) {
        const bool done = lg_solve_quadratic(&model->q, model->is_unpenalised ? NULL : lambdas,
                                             lg_by_unit(set, linear), lg_by_unit(set, w));
        lg_clear_dependents(model, w);
        return done;
    }
    const bool is_tied = model->has_dependents && model->damping + model->free_damping == 0;
    return (set->has_groups ? lg_solve_groups(&model->grouped, model->aim, lambdas, linear, w)
                            : lg_descend_model(model, lambdas, linear, w)) &&
           (!is_tied || lg_solve_unpenalised(model, linear, w));
}
