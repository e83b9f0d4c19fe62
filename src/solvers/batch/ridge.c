/* Ridge for a batch: a product into the eigenvectors' coordinates, and one back for each λ. */
#include "solvers/ridge/ridge.h"
#include "solvers/batch/routes.h"

#include <string.h>

/* The most that K's rounding may be of its smallest eigenvalue plus λ. */
static const double MOST_ERROR = 1e-8;
static const double LARGEST_LAMBDA = 1e100;

/* With V = [[R⁻¹, −R⁻¹·coupling·Q], [0, factors·Q]], both VᵀGV and the penalty are diagonal. */
static void form_basis(lg_common *common, lg_pool *pool, lg_buffer *rooms) {
    const lg_ridge *ridge = common->ridge;
    lg_backend *backend = pool->backend;
    const int64_t free = ridge->free.count, size = ridge->vectors.cols, all = free + size;
    const lg_matrix basis = lg_device_room(pool, &rooms[0], all, all);
    const lg_matrix solved = lg_device_room(pool, &rooms[1], free, all);
    double *room = lg_host_room(pool, &rooms[2], (free + 2) * all, sizeof *room);
    if (!lg_healthy(backend)) {
        return;
    }
    const lg_matrix right = lg_dense(room + 2 * all, free, all);
    for (int64_t j = 0; j < all; j++) {
        room[j] = j < free ? 1 : ridge->k.diagonal[j - free];
        room[all + j] = j >= free;
        for (int64_t i = 0; i < free; i++) {
            lg_column(right, j)[i] = j < free ? i == j : lg_column(ridge->coupling, j - free)[i];
        }
    }
    lg_solve_free(ridge, false, right);
    backend->ops->upload(backend, common->spectrum, room);
    backend->ops->upload(backend, solved, right.data);
    lg_clear(backend, basis);
    backend->ops->gather(backend, lg_part(basis, 0, 0, free, free), solved, NULL, NULL);
    backend->ops->subtract_product(backend, lg_part(basis, 0, free, free, size),
                                   lg_columns(solved, free, size), NULL, ridge->vectors);
    backend->ops->scale(backend, lg_part(basis, free, free, size, size), ridge->vectors,
                        ridge->penalised.factors, NULL);
    backend->ops->scatter(backend, common->basis, basis, ridge->all.features);
}

static bool prepare_by_columns(lg_common *common) {
    lg_problem *problem = &common->problem;
    const int64_t all = common->ridge->all.count;
    lg_pool pool = {problem->backend, NULL};
    lg_buffer rooms[3] = {0};
    common->basis = lg_device_room(&problem->pool, &common->basis_room, problem->cols, all);
    common->spectrum = lg_device_room(&problem->pool, &common->spectrum_room, all, 2);
    form_basis(common, &pool, rooms);
    lg_release_pool(&pool);
    return lg_healthy(problem->backend);
}

static bool prepare_by_rows(lg_common *common) {
    lg_problem *problem = &common->problem;
    const lg_selection all = common->ridge->all;
    double *squares = lg_host_room(&problem->pool, &common->route_room, problem->cols, 8);
    if (!squares) {
        return false;
    }
    memset(squares, 0, (size_t)problem->cols * sizeof *squares);
    for (int64_t j = 0; j < all.count; j++) {
        squares[all.features[j]] = all.factors[j] * all.factors[j];
    }
    common->squared_factors = squares;
    common->basis = common->ridge->vectors;
    common->spectrum = common->ridge->spectrum;
    return true;
}

bool lg_prepare_batch_ridge(lg_common *common) {
    const lg_ridge *ridge = common->ridge;
    if (!ridge->vectors.data || lg_ridge_has_bounds(ridge)) {
        return false;
    }
    return ridge->by_rows ? ridge->free.count == 0 && prepare_by_rows(common)
                          : common->problem.has_gram && prepare_by_columns(common);
}

bool lg_ridge_serves(const lg_common *common, double lambda) {
    const double own = lg_ridge_lambda(common, lambda);
    return own > 1 / LARGEST_LAMBDA && own < LARGEST_LAMBDA &&
           common->ridge->k_error <= MOST_ERROR * (own + common->ridge->low);
}

/* At the dual point λα, twice the gap is the squared misfit between that and the residual. */
static bool finish_by_rows(lg_batch *batch, lg_chunk *chunk, lg_matrix shrunk, double *lambdas) {
    lg_backend *backend = batch->pool.backend;
    lg_design *design = batch->fork.design;
    const lg_common *common = batch->common;
    const int64_t count = shrunk.cols, width = chunk->targets.count;
    const lg_matrix room =
        lg_device_room(&batch->pool, &batch->other_room, design->rows, 2 * count);
    const lg_matrix dual = lg_part(room, 0, 0, shrunk.rows, count);
    const lg_matrix spread = lg_columns(room, count, count),
                    residuals = lg_rows(spread, 0, dual.rows);
    const int32_t *live = common->ridge->live_rows;
    int32_t *sources = lg_host_room(&batch->pool, &batch->list_room, count, sizeof *sources);
    double *squares = lambdas + count, *misfits = squares + count;
    for (int64_t j = 0; sources && j < count; j++) {
        sources[j] = (int32_t)(chunk->targets.first + j % width);
        lambdas[j] = -lambdas[j];
    }
    backend->ops->multiply(backend, dual, common->basis, false, shrunk);
    if (live) {
        backend->ops->scatter(backend, spread, dual, live);
    }
    design->ops->correlate(design, NULL, live ? spread : dual, chunk->w);
    backend->ops->scale(backend, chunk->w, chunk->w, common->squared_factors, NULL);

    lg_enter_phase(batch->job, LASSOGRID_PHASE_CERTIFY);
    backend->ops->gather(backend, residuals, batch->centred, live, sources);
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
        chunk->points[j] = (lg_point){.method = LASSOGRID_METHOD_RIDGE};
    }
    backend->ops->shrink(backend, shrunk,
                         lg_columns(batch->coordinates, chunk->targets.first, width),
                         common->spectrum, lambdas);
    if (common->ridge->by_rows) {
        return finish_by_rows(batch, chunk, shrunk, lambdas);
    }
    backend->ops->multiply(backend, chunk->w, common->basis, false, shrunk);
    return lg_certify_ranks(batch, chunk, (lg_range){0, chunk->grids->count});
}
