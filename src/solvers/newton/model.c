#include "solvers/newton/model.h"

/* In products with one column, which go at the speed of memory, and take some microseconds however
 * small. */
static double cost_of_factor(const lg_variables *set) {
    const double size = (double)set->count, outputs = (double)set->loss->rows.outputs;
    const double by_memory = set->columns <= set->most_kept ? 8 : 24;
    const double least = 5e5, hessian = lg_member_entries(set) * size * outputs;
    return (hessian + size * size * size / 3) /
           (least + 4 * lg_member_entries(set) * (outputs + by_memory));
}

/* A window takes a few factors, or else some hundreds of products with each of its anchors. One
 * step of ridge takes one, or about as many products as the last did. */
static bool is_worth_factoring(lg_model *model) {
    const double products = 5000, with_kinks = 4, matrices = 4, fewest = 15;
    const lg_variables *set = model->set;
    lg_backend *backend = model->pool.backend;
    const bool is_ridge = set->problem->options->l1_ratio == 0;
    const double size = (double)model->q.count;
    const double flops = products * lg_member_entries(set) * (double)set->loss->rows.outputs *
                         (is_ridge ? 1 : with_kinks);
    const double held = (double)(set->hessian_room.buffer.capacity + model->q.factor_room.capacity);
    const bool can = model->is_unpenalised ||
                     (size * size * size < flops &&
                      !(set->has_groups && set->width == 1 && lg_prefers_rows(set)) &&
                      (size < 1000 || 8 * matrices * size * size <
                                          held + (double)backend->ops->available(backend)));
    const bool may_wait =
        can && model->is_alone && is_ridge && !model->is_unpenalised && !set->has_groups;
    model->most_products = may_wait ? cost_of_factor(set) : INFINITY;
    return can && (!may_wait || model->most_products <= lg_max(fewest, model->products));
}

static void upload_terms(lg_model *model) {
    const int64_t count = model->q.count;
    double *terms = lg_host_room(&model->pool, &model->host_room, LG_TERMS * count, sizeof *terms);
    model->terms = lg_device_room(&model->pool, &model->terms_room, count, LG_TERMS);
    for (int64_t i = 0; terms && i < count; i++) {
        const lg_penalty p = model->q.penalties[i];
        const double values[LG_TERMS] = {0, p.l1, p.l2, p.lower, p.upper};
        for (int term = 0; term < LG_TERMS; term++) {
            terms[term * count + i] = values[term];
        }
    }
    model->pool.backend->ops->upload(model->pool.backend, model->terms, terms);
}

static bool prepare_groups(lg_model *model) {
    lg_grouped *g = &model->grouped;
    const bool is_held = model->damping + model->free_damping > 0 || model->has_dependents;
    g->pool = &model->pool;
    g->set = model->set;
    g->shifts = is_held ? model->q.shifts : NULL;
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
    if (!lg_extend_hessian(model->set, is_worth_factoring(model) ? q->count : unpenalised)) {
        return false;
    }
    q->hessian = set->hessian;
    q->curvature = set->curvature;
    q->scale = lg_max(set->curvature, model->least_scale);
    if (!set->has_groups) {
        upload_terms(model);
    }
    return lg_hold_dependents(model) && (!set->has_groups || prepare_groups(model));
}

bool lg_solve_model(lg_model *model, const double *lambdas, lg_matrix linear, lg_matrix w) {
    const lg_variables *set = model->set;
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
