/* Ridge for a batch: a product into the eigenvectors' coordinates, and one back for each λ. */
#include "solvers/batch/routes.h"

static const double LARGEST_LAMBDA = 1e100;

static double error_at(const lg_common *common, double lambda) {
    return common->pencil.shift > 0 ? lg_pencil_error(common, lambda)
                                    : common->ridge->k_error / (lambda + common->low);
}

bool lg_ridge_serves(const lg_common *common, double lambda, bool for_models) {
    const double own = lg_ridge_lambda(common, lambda);
    const double only = common->ridge->only_lambda;
    return (only == 0 || own == only) &&
           (own > 1 / LARGEST_LAMBDA || (lambda == 0 && !common->by_rows && common->low > 0)) &&
           own < LARGEST_LAMBDA &&
           error_at(common, own) <=
               (for_models && common->by_rows ? LG_MOST_UNREFINED : LG_MOST_RIDGE_ERROR);
}

/* One Newton step, from the gradients that certifying has left. */
static void refine(lg_batch *batch, const lg_chunk *chunk, lg_matrix shrunk, double *lambdas) {
    lg_backend *backend = batch->pool.backend;
    const lg_common *common = batch->common;
    const int64_t count = shrunk.cols;
    const lg_matrix room = lg_device_room(&batch->pool, &batch->other_room, chunk->w.rows, count);
    const lg_matrix net = lg_columns(chunk->gradients, chunk->targets.count, count);
    const lg_matrix turned = lg_rows(room, 0, shrunk.rows);
    double *negated = lambdas + count;
    for (int64_t j = 0; j < count; j++) {
        negated[j] = -lambdas[j] * common->ridge->lambda_unit / common->problem.lambda_unit;
    }
    backend->ops->scale(backend, room, chunk->w, common->problem.ridge, negated);
    backend->ops->add(backend, net, room);
    backend->ops->multiply(backend, turned, common->basis, true, net);
    backend->ops->shrink(backend, shrunk, turned, common->spectrum, lambdas);
    backend->ops->multiply(backend, room, common->basis, false, shrunk);
    backend->ops->add(backend, chunk->w, room);
}

/* At the dual point λα, twice the gap is the squared misfit between that and the residual. */
static bool finish_by_rows(lg_batch *batch, lg_chunk *chunk, lg_matrix shrunk, double *lambdas) {
    lg_backend *backend = batch->pool.backend;
    lg_design *design = batch->fork.design;
    const lg_common *common = batch->common;
    const int64_t count = shrunk.cols, width = chunk->targets.count;
    const lg_matrix room =
        lg_device_room(&batch->pool, &batch->other_room, design->rows, 2 * count);
    const int64_t free = common->ridge->free.count, size = shrunk.rows - free;
    const lg_matrix dual = lg_part(room, 0, 0, size, count);
    const lg_matrix spread = lg_columns(room, count, count),
                    residuals = lg_rows(spread, 0, dual.rows);
    const int32_t *live = common->ridge->live_rows;
    int32_t *sources = lg_host_room(&batch->pool, &batch->list_room, count, sizeof *sources);
    double *squares = lambdas + count, *misfits = squares + count;
    if (!sources) {
        return false;
    }
    for (int64_t j = 0; j < count; j++) {
        sources[j] = (int32_t)(chunk->targets.first + j % width);
        lambdas[j] = -lambdas[j];
    }
    backend->ops->multiply(backend, dual, lg_columns(common->basis, free, size), false,
                           lg_rows(shrunk, free, size));
    if (live) {
        backend->ops->scatter(backend, spread, dual, live);
    }
    design->ops->correlate(design, NULL, live ? spread : dual, chunk->w);
    backend->ops->scale(backend, chunk->w, chunk->w, common->squared_factors, NULL);
    if (free > 0) {
        const lg_matrix weights = lg_rows(spread, 0, free);
        backend->ops->multiply(backend, weights, common->free_weights, false, shrunk);
        backend->ops->subtract_product(backend, chunk->w, common->free_places, NULL, weights);
    }

    lg_enter_phase(batch->job, LASSOGRID_PHASE_CERTIFY);
    backend->ops->gather(backend, residuals, batch->centred, live, sources);
    backend->ops->subtract_product(backend, residuals, common->basis, NULL,
                                   lg_rows(shrunk, 0, free));
    backend->ops->subtract_inner(backend, residuals, common->ridge->gram, dual);
    backend->ops->sum_squares(backend, residuals, (lg_matrix){0}, squares);
    backend->ops->scale(backend, dual, dual, NULL, lambdas);
    backend->ops->add(backend, residuals, dual);
    backend->ops->sum_squares(backend, residuals, (lg_matrix){0}, misfits);
    for (int64_t j = 0; lg_healthy(backend) && j < count; j++) {
        const double total = batch->centring[sources[j]].squares;
        const double lambda = lg_ranked_lambda(chunk->grids, sources[j], j / width);
        chunk->points[j].lambda = lg_batch_lambda(common, lambda) / sqrt(total);
        chunk->points[j].squares = squares[j] / total;
        chunk->points[j].measures.fenchel = misfits[j] / total;
    }
    return lg_healthy(backend);
}

/* K's rounding, and that of the weights, are in proportion to α. */
double lg_gap_by_rows(const lg_common *common, const lg_point *point, double lambda,
                      double rounding) {
    const double dual =
        (sqrt(point->squares) + sqrt(point->measures.fenchel)) / lg_ridge_lambda(common, lambda);
    const double noise =
        2 * common->ridge->k_error * dual * (1 + sqrt(lg_ridge_lambda(common, lambda)));
    const double error = sqrt(point->measures.fenchel) + DBL_EPSILON * rounding + noise;
    return lg_min(1, 0.5 * error * error / lg_objective(point));
}

bool lg_solve_by_eigenvectors(lg_batch *batch, lg_chunk *chunk) {
    lg_backend *backend = batch->pool.backend;
    const lg_common *common = batch->common;
    const int64_t count = chunk->w.cols, width = chunk->targets.count;
    const lg_matrix shrunk =
        lg_device_room(&batch->pool, &batch->one_room, common->basis.cols, count);
    double *lambdas = lg_host_room(&batch->pool, &batch->route_room, 3 * count, sizeof *lambdas);
    if (!lg_healthy(backend)) {
        return false;
    }
    for (int64_t j = 0; j < count; j++) {
        const int64_t i = j % width, k = chunk->targets.first + i;
        const double lambda = lg_ridge_lambda(common, lg_ranked_lambda(chunk->grids, k, j / width));
        lambdas[j] = chunk->is_solved[i] ? lambda : 1;
        chunk->points[j] = (lg_point){.method = lambda > 0 ? LASSOGRID_METHOD_RIDGE
                                                           : LASSOGRID_METHOD_LEAST_SQUARES};
    }
    backend->ops->shrink(backend, shrunk,
                         lg_columns(batch->coordinates, chunk->targets.first, width),
                         common->spectrum, lambdas);
    if (common->by_rows) {
        return finish_by_rows(batch, chunk, shrunk, lambdas);
    }
    backend->ops->multiply(backend, chunk->w, common->basis, false, shrunk);
    const lg_range all = {0, chunk->grids->count};
    const lg_lambda_range ends = lg_ends_of(lambdas, count);
    const double error = lg_max(error_at(common, ends.least), error_at(common, ends.most));
    if (error > LG_MOST_UNREFINED && lg_certify_ranks(batch, chunk, all)) {
        refine(batch, chunk, shrunk, lambdas);
    }
    return lg_certify_ranks(batch, chunk, all);
}
