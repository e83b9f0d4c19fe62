#include "solvers/batch/routes.h"

bool lg_suits_chunks(const lg_common *common, int64_t lambdas, bool for_models) {
    return common->route == LG_BY_EIGENVECTORS ? !for_models || lg_batches_ridge_models(lambdas)
                                               : common->route != LG_ONE_BY_ONE;
}

static bool can_solve(const lg_batch *batch, const lg_grids *grids, int64_t k) {
    const double least = lg_ranked_lambda(grids, k, grids->count - 1);
    return lg_is_ordinary(batch, k) &&
           (batch->common->route == LG_BY_EIGENVECTORS
                ? lg_ridge_serves(batch->common, least, true) &&
                      lg_ridge_serves(batch->common, lg_ranked_lambda(grids, k, 0), true)
                : least > 0);
}

static bool open_chunk(lg_batch *batch, lg_chunk *chunk) {
    enum { COPIES = 8 }; /* of w, in the gradients, the routes' own and the caller's */
    lg_backend *backend = batch->pool.backend;
    const lg_problem *problem = &batch->common->problem;
    const int64_t lambdas = chunk->grids->count, cols = problem->cols;
    const int64_t first = chunk->targets.first + chunk->targets.count, left = batch->count - first;
    const int64_t most = lg_imax(1, lg_columns_at_once(backend, cols, COPIES) / lambdas);
    const int64_t chunks = (left + most - 1) / most, width = (left + chunks - 1) / chunks;
    const int64_t count = lambdas * width;
    chunk->targets = (lg_range){first, width};
    chunk->framed_w = lg_device_room(&batch->pool, &batch->w_room, cols, width + count);
    chunk->w = lg_columns(chunk->framed_w, width, count);
    chunk->points = lg_host_room(&batch->pool, &batch->point_room, count + width, sizeof(lg_point));
    if (batch->linear.data) {
        chunk->gradients = lg_device_room(&batch->pool, &batch->gradient_room, cols, width + count);
        lg_clear(backend, lg_columns(chunk->framed_w, 0, width));
        backend->ops->gather(backend, lg_columns(chunk->gradients, 0, width),
                             lg_columns(batch->linear, first, width), NULL, NULL);
    }
    chunk->is_solved = (bool *)(chunk->points + count);
    for (int64_t i = 0; lg_healthy(backend) && i < width; i++) {
        chunk->is_solved[i] = can_solve(batch, chunk->grids, first + i);
    }
    return lg_poll(backend);
}

bool lg_next_chunk(lg_batch *batch, lg_chunk *chunk) {
    if (chunk->targets.first + chunk->targets.count == batch->count || !open_chunk(batch, chunk)) {
        return false;
    }
    lg_enter_phase(batch->job, LASSOGRID_PHASE_SOLVE);
    switch (batch->common->route) {
    case LG_BY_EIGENVECTORS:
        return lg_solve_by_eigenvectors(batch, chunk);
    case LG_BY_FISTA:
        return lg_solve_by_fista(batch, chunk);
    default:
        return lg_solve_by_homotopies(batch, chunk);
    }
}
