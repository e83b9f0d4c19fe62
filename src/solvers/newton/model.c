#include "solvers/newton/model.h"

#include "problem/kinks.h"

/* Relative to the largest curvature. A weaker member is left to the homotopy, which bears ties. */
static const double LEAST_PIVOT = 1e-10;
static const double LEAST_FREE_PIVOT = 1e-13; /* below it, an unpenalised member is dependent */
static const double NOISE = 1e-15;
/* Factors for one solve. After that the weak ones are all opened, or wrong signs are cut off. */
enum { MOST_TRIES = 6 };

static bool is_inside(lg_interval piece, double w) { return w > piece.low && w < piece.high; }

static bool is_bounded(lg_penalty p) { return isfinite(p.lower) || isfinite(p.upper); }

/* A bounded dependent may have to stand in for another, so those come last and are left free. */
static bool hold_dependents(lg_model *model) {
    const double scale = lg_model_scale(model);
    int64_t count = 0;
    for (int bounded = 0; bounded < 2; bounded++) {
        for (int32_t i = 0; i < model->count; i++) {
            const lg_penalty p = model->penalties[i];
            model->order[count] = i;
            count += p.l1 + p.l2 == 0 && is_bounded(p) == bounded;
        }
    }
    if (!lg_find_basis(&model->basis, &model->pool, model->set->hessian, model->order, count,
                       LEAST_FREE_PIVOT * scale)) {
        return false;
    }
    model->unpenalised = count;
    model->has_dependents = model->basis.rank < count;
    model->least_pivot = scale;
    for (int64_t i = 0; i < count; i++) {
        if (i < model->basis.rank) {
            model->least_pivot = lg_min(model->least_pivot, model->basis.pivots[i]);
        } else if (!is_bounded(model->penalties[model->order[i]])) {
            model->shifts[model->order[i]] = scale;
        }
    }
    return true;
}

/* A window takes a few factors, or else some hundreds of products with each of its anchors. */
static bool is_worth_factoring(const lg_model *model) {
    const double products = 5000, with_kinks = 4, sparse_cost = 16, matrices = 4;
    const lg_variables *set = model->set;
    const lg_traits traits = lg_traits_of(set->problem->x);
    lg_backend *backend = model->pool.backend;
    const double size = (double)set->count,
                 share = (double)set->columns / (double)set->problem->cols;
    const double entries =
        traits.has_cheap_blocks
            ? share * traits.entries
            : sparse_cost * (sqrt(share) * traits.entries + (double)set->problem->rows);
    const double flops = products * entries * (double)set->loss->rows.outputs *
                         (set->problem->options->l1_ratio > 0 ? with_kinks : 1);
    const double held = (double)(set->hessian_room.buffer.capacity + model->factor_room.capacity);
    return model->is_unpenalised ||
           (size * size * size < flops &&
            (size < 1000 ||
             8 * matrices * size * size < held + (double)backend->ops->available(backend)));
}

bool lg_prepare_model(lg_model *model, lg_matrix w) {
    const lg_variables *set = model->set;
    const int64_t count = model->count = set->count;
    model->penalties = lg_host_room(&model->pool, &model->slot_room, count + 1,
                                    sizeof(lg_penalty) + 2 * sizeof(double) + sizeof(int32_t) + 1);
    double *terms = lg_host_room(&model->pool, &model->host_room, LG_TERMS * count, sizeof *terms);
    model->terms = lg_device_room(&model->pool, &model->terms_room, count, LG_TERMS);
    if (!lg_healthy(model->pool.backend)) {
        return false;
    }
    model->start = (double *)(model->penalties + count);
    model->shifts = model->start + count;
    model->order = (int32_t *)(model->shifts + count);
    model->signs = (int8_t *)(model->order + count + 1);
    int64_t unpenalised = 0; /* they are among the slots below this */
    for (int64_t i = 0; i < count; i++) {
        lg_penalty p = lg_penalty_of_variable(set, set->variable[i]);
        p.l1 = model->is_unpenalised ? 0 : p.l1;
        p.l2 = model->is_unpenalised ? 0 : p.l2;
        const double near = model->start[i] = w.data[i], far = lg_column(w, 1)[i];
        const int8_t sign = near < 0 ? -1 : 1;
        const lg_interval piece = lg_smooth_interval(p, sign);
        const bool stays = is_inside(piece, near - 0.02 * (far - near)) && is_inside(piece, far);
        const double values[LG_TERMS] = {0, p.l1, p.l2, p.lower, p.upper};
        for (int term = 0; term < LG_TERMS; term++) {
            terms[term * count + i] = values[term];
        }
        model->penalties[i] = p;
        unpenalised = p.l1 + p.l2 > 0 ? unpenalised : i + 1;
        model->signs[i] = (int8_t)(stays ? sign : 0);
        model->shifts[i] =
            model->damping + (p.l1 + p.l2 > 0 ? model->ridge_lambda * p.l2 : model->free_damping);
    }
    model->pool.backend->ops->upload(model->pool.backend, model->terms, terms);
    model->is_factored = false;
    return lg_extend_hessian(model->set, is_worth_factoring(model) ? count : unpenalised) &&
           hold_dependents(model);
}

/* Puts H and its shifts in the order of the signs. */
static bool arrange(lg_model *model) {
    lg_backend *backend = model->pool.backend;
    const int64_t count = model->count;
    double *shifts = lg_host_room(&model->pool, &model->value_room, count, sizeof *shifts);
    bool is_shifted = false;
    for (int64_t open = 0, at = 0; shifts && open < 2; open++) {
        model->settled = at;
        for (int32_t i = 0; i < count; i++) {
            if ((model->signs[i] == 0) == open) {
                shifts[at] = model->shifts[i];
                is_shifted = is_shifted || shifts[at] > 0;
                model->order[at++] = i;
            }
        }
    }
    const lg_matrix room = lg_device_room(&model->pool, &model->factor_room, count, count + 1);
    model->eliminated = lg_columns(room, 0, count);
    backend->ops->gather(backend, model->eliminated, model->set->hessian, model->order,
                         model->order);
    if (is_shifted) {
        const lg_matrix row = lg_dense(lg_column(room, count), 1, count);
        backend->ops->upload(backend, row, shifts);
        backend->ops->add(backend, lg_diagonal_of(model->eliminated), row);
    }
    return lg_healthy(backend);
}

static lg_matrix factor_of(const lg_model *model) {
    return lg_part(model->eliminated, 0, 0, model->settled, model->settled);
}

static lg_matrix coupling_of(const lg_model *model) {
    return lg_part(model->eliminated, 0, model->settled, model->settled,
                   model->count - model->settled);
}

/* The homotopy's thresholds suit a Gram matrix near 1, so its objective is over the curvature. */
static bool state_lasso(lg_model *model, lg_matrix schur) {
    const int64_t size = schur.cols;
    const double unit = 1 / model->set->curvature;
    double *gram = lg_host_room(&model->pool, &model->lasso_room, size * (size + 6), sizeof *gram);
    if (!model->pool.backend->ops->download(model->pool.backend, gram, schur)) {
        return false;
    }
    double *slope = gram + size * size, *l1 = slope + size, *lower = l1 + size,
           *upper = lower + size;
    int32_t *rank = (int32_t *)(upper + 2 * size);
    bool is_plain = true;
    for (int64_t i = 0; i < size * size; i++) {
        gram[i] *= unit;
    }
    for (int64_t i = 0; i < size; i++) {
        const int32_t slot = model->order[model->settled + i];
        const lg_penalty p = model->penalties[slot];
        slope[i] = 0;
        l1[i] = p.l1 * unit;
        lower[i] = p.lower;
        upper[i] = p.upper;
        rank[i] = model->set->variable[slot];
        is_plain = is_plain && p.l1 > 0 && isinf(p.lower) && isinf(p.upper);
    }
    model->lasso = (lg_small_lasso){
        size,        gram, NULL, slope, l1, is_plain ? NULL : lower, is_plain ? NULL : upper,
        .rank = rank};
    model->is_started = false;
    return model->is_factored = true;
}

static bool eliminate(lg_model *model) {
    lg_backend *backend = model->pool.backend;
    const double least = lg_min(LEAST_PIVOT * model->set->curvature, model->least_pivot / 2);
    for (int64_t tries = 1, good = 0;; tries++) {
        if (!arrange(model) || !backend->ops->cholesky(backend, factor_of(model), least, &good)) {
            return false;
        }
        if (good == model->settled) {
            break;
        }
        for (int64_t i = good; i < (tries < MOST_TRIES ? good + 1 : model->settled); i++) {
            model->signs[model->order[i]] = 0;
        }
    }
    const int64_t settled = model->settled, open = model->count - settled;
    const lg_matrix schur = lg_part(model->eliminated, settled, settled, open, open);
    backend->ops->solve(backend, factor_of(model), true, coupling_of(model));
    backend->ops->subtract_gram(backend, schur, coupling_of(model));
    return state_lasso(model, schur);
}

static void form_sides(const lg_model *model, const double *lambdas, lg_matrix linear, lg_matrix w,
                       lg_matrix sides) {
    for (int64_t i = 0; i < model->count; i++) {
        const int32_t slot = model->order[i];
        const lg_penalty p = model->penalties[slot];
        const double shift = model->shifts[slot], slope = model->signs[slot] * p.l1;
        for (int64_t j = 0; j < w.cols; j++) {
            lg_column(sides, j)[i] = lg_column(linear, j)[slot] - lambdas[j] * slope +
                                     (shift - lambdas[j] * p.l2) * lg_column(w, j)[slot];
        }
    }
}

/* Replaces each side with its solution, beginning at the end that the homotopy is nearer to. */
static bool solve_open(lg_model *model, const double *lambdas, lg_matrix sides) {
    const int64_t size = sides.rows, last = sides.cols - 1;
    const double unit = 1 / model->set->curvature;
    const bool rises =
        model->is_started && model->homotopy.lambda < sqrt(lambdas[0] * lambdas[last]);
    double *start = (double *)model->lasso.gram + size * (size + 4), scale = 0;
    for (int64_t step = 0; step <= last; step++) {
        const int64_t j = rises ? last - step : step;
        const double lambda = model->is_unpenalised ? 1 : lambdas[j];
        double *side = lg_column(sides, j);
        for (int64_t i = 0; i < size; i++) {
            side[i] *= unit;
        }
        if (!model->is_started) {
            for (int64_t i = 0; i < model->count; i++) {
                scale += fabs(model->start[i]);
            }
            for (int64_t i = 0; i < size; i++) {
                start[i] = model->start[model->order[model->settled + i]];
            }
            model->lasso.constant = side;
            model->lasso.noise = NOISE * (1 + scale) * lg_model_scale(model) * unit;
            model->is_started =
                lg_homotopy_start(&model->homotopy, &model->pool, &model->lasso, lambda, start);
            if (!model->is_started) {
                return false;
            }
            lg_homotopy_descend(&model->homotopy, lambda, side);
        } else {
            lg_homotopy_resolve(&model->homotopy, side, lambda, side);
        }
    }
    return true;
}

/* Leaves the solutions in `sides`, in the model's order. */
static bool solve_sides(lg_model *model, const double *lambdas, lg_matrix sides) {
    lg_backend *backend = model->pool.backend;
    const int64_t settled = model->settled, open = model->count - settled;
    const lg_matrix both = lg_device_room(&model->pool, &model->side_room, sides.rows, sides.cols);
    const lg_matrix top = lg_rows(both, 0, settled), bottom = lg_rows(both, settled, open);
    backend->ops->upload(backend, both, sides.data);
    backend->ops->solve(backend, factor_of(model), true, top);
    if (open > 0) {
        backend->ops->subtract_inner(backend, bottom, coupling_of(model), top);
        if (!backend->ops->download(backend, sides.data, bottom) ||
            !solve_open(model, lambdas, lg_dense(sides.data, open, sides.cols))) {
            return false;
        }
        backend->ops->upload(backend, bottom, sides.data);
        backend->ops->subtract_product(backend, top, coupling_of(model), NULL, bottom);
    }
    backend->ops->solve(backend, factor_of(model), false, top);
    return backend->ops->download(backend, sides.data, both);
}

/* Cuts off settled weights that have left their pieces, and opens them. Returns whether any had. */
static bool reopen_strays(lg_model *model, lg_matrix solutions) {
    for (int64_t i = 0; i < model->settled; i++) {
        const int32_t slot = model->order[i];
        const lg_interval piece = lg_smooth_interval(model->penalties[slot], model->signs[slot]);
        for (int64_t j = 0; j < solutions.cols; j++) {
            double *w = lg_column(solutions, j) + i;
            if (*w < piece.low || *w > piece.high) {
                *w = *w < piece.low ? piece.low : piece.high;
                model->signs[slot] = 0;
                model->is_factored = false;
            }
        }
    }
    return !model->is_factored;
}

bool lg_solve_model(lg_model *model, const double *lambdas, lg_matrix linear, lg_matrix w) {
    if (!lg_has_whole_hessian(model->set)) {
        return lg_descend_model(model, lambdas, linear, w);
    }
    double *room = lg_host_room(&model->pool, &model->host_room, w.rows * w.cols, sizeof *room);
    const lg_matrix sides = lg_dense(room, w.rows, w.cols);
    int tries = 0;
    do {
        if (!room || !(model->is_factored || eliminate(model))) {
            return false;
        }
        form_sides(model, lambdas, linear, w, sides);
        if (!solve_sides(model, lambdas, sides)) {
            return false;
        }
    } while (reopen_strays(model, sides) && ++tries < MOST_TRIES);
    for (int64_t j = 0; j < w.cols; j++) {
        for (int64_t i = 0; i < w.rows; i++) {
            lg_column(w, j)[model->order[i]] = lg_column(sides, j)[i];
        }
    }
    return true;
}
