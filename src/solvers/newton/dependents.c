/* Unpenalised members that depend on the others. */
#include "solvers/newton/model.h"

static const double LEAST_FREE_PIVOT = 1e-13; /* below it, an unpenalised member is dependent */

static const double DEPENDENT = 1e-13; /* what rounding may leave of a blend that is 0 */
enum { REFINEMENTS = 3 };

static bool is_bounded(lg_penalty p) { return isfinite(p.lower) || isfinite(p.upper); }

/* H cannot tell columns that agree to seven digits from ones that are dependent, but X can. A
 * random blend of the held ones, less its fit by the basis, must vanish. */
static bool check_dependence(lg_model *model, int64_t count) {
    lg_variables *set = model->set;
    lg_backend *backend = model->pool.backend;
    const int64_t rank = model->basis.rank;
    double *blend = lg_host_room(&model->pool, &model->host_room, 2 * count, sizeof *blend);
    const lg_matrix both = lg_slot_room(&model->pool, &model->side_room, set, 2);
    const lg_matrix w = lg_columns(both, 0, 1), gradient = lg_columns(both, 1, 1);
    const lg_matrix fit = lg_fit_room(&model->pool, &model->fit_room, set->loss, 1);
    const lg_matrix listed = lg_device_room(&model->pool, &model->step_room, count, 2);
    const lg_matrix values = lg_columns(listed, 0, 1), step = lg_part(listed, 0, 1, rank, 1);
    if (!lg_healthy(backend)) {
        return false;
    }
    lg_fill_noise(blend, count, 1);
    for (int64_t i = 0; i < count; i++) {
        const bool is_held = i >= rank && !is_bounded(model->q.penalties[model->q.order[i]]);
        blend[i] = !is_held ? 0 : 1 + 0.5 * blend[i] * sqrt((double)count / 3);
    }
    backend->ops->upload(backend, values, blend);
    for (int pass = 0;; pass++) {
        backend->ops->scatter(backend, w, values, model->q.order);
        lg_negated_fits(set, w, fit);
        lg_bend_loss(set->loss, fit);
        if (pass == REFINEMENTS) {
            break;
        }
        lg_correlate_members(set, fit, gradient);
        backend->ops->gather(backend, step, gradient, model->q.order, NULL);
        lg_solve_basis(&model->basis, backend, step);
        backend->ops->add(backend, lg_rows(values, 0, rank), step);
    }
    double left = 0, size = 0;
    backend->ops->sum_squares(backend, fit, (lg_matrix){0}, &left);
    backend->ops->sum_squares(backend, values, (lg_matrix){0}, &size);
    model->has_near_dependents = !(left <= pow(DEPENDENT * model->q.scale, 2) * size);
    return lg_healthy(backend);
}

/* A bounded dependent may have to stand in for another, so those come last and are left free. */
bool lg_hold_dependents(lg_model *model) {
    const double scale = model->q.scale;
    int64_t count = 0;
    for (int bounded = 0; bounded < 2; bounded++) {
        for (int32_t i = 0; i < model->q.count; i++) {
            const lg_penalty p = model->q.penalties[i];
            model->q.order[count] = i;
            count += p.l1 + p.l2 == 0 && is_bounded(p) == bounded;
        }
    }
    if (!lg_find_basis(&model->basis, &model->pool, model->set->hessian, model->q.order, count,
                       LEAST_FREE_PIVOT * scale)) {
        return false;
    }
    model->unpenalised = count * model->set->width;
    model->has_near_dependents = false;
    model->has_dependents = model->basis.rank < count;
    model->q.least_pivot = scale;
    for (int64_t i = 0; i < count; i++) {
        if (i < model->basis.rank) {
            model->q.least_pivot = lg_min(model->q.least_pivot, model->basis.pivots[i]);
        } else if (!is_bounded(model->q.penalties[model->q.order[i]])) {
            model->q.shifts[model->q.order[i]] = scale;
        }
    }
    return !model->has_dependents || check_dependence(model, count);
}

/* Only an exact solve for the unpenalised members shows whether the dependents are left with no
 * gradient. */
bool lg_solve_unpenalised(lg_model *model, lg_matrix linear, lg_matrix w) {
    lg_variables *set = model->set;
    lg_backend *backend = model->pool.backend;
    const lg_matrix both = lg_slot_room(&model->pool, &model->side_room, set, 2 * w.cols);
    const lg_matrix own = lg_columns(both, 0, w.cols), gradients = lg_columns(both, w.cols, w.cols);
    const lg_matrix by_unit = lg_by_unit(set, w);
    const int64_t rank = model->basis.rank;
    const lg_matrix steps = lg_device_room(&model->pool, &model->step_room, rank, by_unit.cols);
    backend->ops->upload(backend, own, w.data);
    lg_negated_bends(set, own, gradients);
    backend->ops->upload(backend, own, linear.data);
    backend->ops->add(backend, gradients, own);
    backend->ops->gather(backend, steps, lg_by_unit(set, gradients), model->q.order, NULL);
    lg_solve_basis(&model->basis, backend, steps);
    const lg_matrix found = lg_host_view(&model->pool, &model->host_room, steps);
    for (int64_t j = 0; found.data && j < found.cols; j++) {
        for (int64_t i = 0; i < rank; i++) {
            const lg_penalty p = model->q.penalties[model->q.order[i]];
            double *weight = lg_column(by_unit, j) + model->q.order[i];
            *weight = lg_max(p.lower, lg_min(p.upper, *weight + lg_column(found, j)[i]));
        }
    }
    return lg_healthy(backend);
}

void lg_clear_dependents(const lg_model *model, lg_matrix w) {
    const lg_quadratic *q = &model->q;
    const lg_matrix by_unit = lg_by_unit(model->set, w);
    for (int64_t i = 0; model->has_dependents && i < q->count; i++) {
        const bool is_held =
            q->penalties[i].l1 + q->penalties[i].l2 == 0 && q->shifts[i] == q->scale;
        for (int64_t j = 0; is_held && j < by_unit.cols; j++) {
            double *weight = lg_column(by_unit, j) + i;
            *weight = fabs(*weight) < DEPENDENT ? 0 : *weight;
        }
    }
}
