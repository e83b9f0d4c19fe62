#include "solvers/batch/batch.h"

#include "design/rows.h"
#include "solvers/grid/grid.h"
#include "solvers/lasso/start.h"
#include "solvers/path/target.h"

#include <string.h>

static const double LEAST_SQUARES = 1e-60, MOST_SQUARES = 1e60;
/* With less correlation than this, only a sweep can tell whether anything explains the target. */
static const double LEAST_PULL = 1e-6;

bool lg_load_batch(lg_batch *batch, lg_range targets) {
    lg_backend *backend = batch->pool.backend;
    const lassogrid_matrix some = lg_targets_of(batch->y, targets);
    lg_enter_phase(batch->job, LASSOGRID_PHASE_STAGE);
    batch->loaded = targets;
    batch->all_given = lg_device_room(&batch->pool, &batch->loaded_room, some.rows, some.cols);
    backend->ops->load(backend, batch->all_given, &some);
    lg_pick_targets(batch, NULL, targets.count);
    return lg_healthy(backend);
}

void lg_pick_targets(lg_batch *batch, const int32_t *picks, int64_t count) {
    lg_backend *backend = batch->pool.backend;
    lg_unstage_batch(batch);
    batch->picks = picks;
    batch->count = count;
    batch->given = batch->all_given;
    if (picks) {
        batch->given = lg_device_room(&batch->pool, &batch->picked_room, batch->y->rows, count);
        backend->ops->gather(backend, batch->given, batch->all_given, NULL, picks);
    }
}

void lg_mirror_batch(lg_batch *to, const lg_batch *from) {
    lg_unstage_batch(to);
    to->loaded = from->loaded;
    to->picks = from->picks;
    to->count = from->count;
    to->given = from->given;
}

bool lg_is_ordinary(const lg_batch *batch, int64_t k) {
    const double squares = batch->centring[k].squares;
    return squares >= LEAST_SQUARES && squares <= MOST_SQUARES &&
           (!batch->lambda_max || batch->lambda_max[k] * batch->common->problem.min_penalty >=
                                      LEAST_PULL * sqrt(squares));
}

/* That is the largest ratio of gradient to penalty, once the unpenalised features are fitted. */
static bool find_lambda_max(lg_batch *batch) {
    lg_backend *backend = batch->pool.backend;
    const lg_common *common = batch->common;
    const int64_t cols = batch->linear.rows, count = batch->count;
    lg_matrix gradients = batch->linear,
              zeros = lg_device_room(&batch->pool, &batch->w_room, cols, 1);
    if (common->free) {
        const lg_matrix free =
            lg_device_room(&batch->pool, &batch->one_room, common->explained.rows, count);
        gradients = lg_device_room(&batch->pool, &batch->gradient_room, cols, count);
        backend->ops->gather(backend, free, batch->linear, common->free, NULL);
        backend->ops->gather(backend, gradients, batch->linear, NULL, NULL);
        backend->ops->subtract_inner(backend, gradients, common->explained, free);
    }
    lg_measures *measures = lg_host_room(&batch->pool, &batch->measure_room, count,
                                         sizeof(lg_measures) + sizeof(lg_comparison));
    if (!lg_healthy(backend)) {
        return false;
    }
    lg_clear(backend, zeros);
    const lg_comparison *none = memset(measures + count, 0, (size_t)count * sizeof *none);
    backend->ops->measure(backend, (lg_matrix){zeros.data, cols, count, 0}, gradients, 0,
                          common->terms, none, measures);
    batch->lambda_max = (double *)(batch->centring + count);
    for (int64_t k = 0; lg_healthy(backend) && k < count; k++) {
        batch->lambda_max[k] = measures[k].ratio;
    }
    return lg_healthy(backend);
}

static bool find_coordinates(lg_batch *batch) {
    lg_backend *backend = batch->pool.backend;
    const lg_common *common = batch->common;
    const lg_matrix basis = common->basis;
    lg_matrix side = common->by_rows ? batch->centred : batch->linear;
    if (common->by_rows && common->ridge->live_rows) {
        side = lg_device_room(&batch->pool, &batch->one_room, basis.rows, batch->count);
        backend->ops->gather(backend, side, batch->centred, common->ridge->live_rows, NULL);
    }
    batch->coordinates =
        lg_device_room(&batch->pool, &batch->coordinate_room, basis.cols, batch->count);
    backend->ops->multiply(backend, batch->coordinates, basis, true, side);
    return lg_poll(backend);
}

bool lg_stage_batch(lg_batch *batch, const lg_common *common) {
    if (batch->common == common) {
        return true;
    }
    lg_backend *backend = batch->pool.backend;
    const lg_problem *problem = &common->problem;
    lg_unstage_batch(batch);
    lg_enter_phase(batch->job, LASSOGRID_PHASE_STAGE);
    batch->common = common;
    batch->centring = lg_host_room(&batch->pool, &batch->target_room, batch->count,
                                   sizeof(lg_centring) + sizeof(double));
    batch->centred =
        lg_device_room(&batch->pool, &batch->centred_room, problem->rows, batch->count);
    if (!lg_fork_problem(&batch->fork, problem, backend) ||
        !backend->ops->centre(backend, batch->centred, batch->given, &problem->weighting,
                              batch->centring)) {
        return false;
    }
    batch->fork.options = &batch->options;
    if (!common->by_rows) {
        lg_design *design = batch->fork.design;
        batch->linear =
            lg_device_room(&batch->pool, &batch->linear_room, design->cols, batch->count);
        design->ops->correlate(design, NULL, batch->centred, batch->linear);
    }
    return common->route == LG_BY_EIGENVECTORS
               ? find_coordinates(batch)
               : lg_poll(backend) && (common->route == LG_ONE_BY_ONE || find_lambda_max(batch));
}

void lg_unstage_batch(lg_batch *batch) {
    lg_close_problem(&batch->fork);
    batch->fork = (lg_problem){0};
    batch->common = NULL;
    batch->linear = batch->host_linear = (lg_matrix){0};
    batch->lambda_max = NULL;
}

void lg_close_batch(lg_batch *batch) {
    lg_unstage_batch(batch);
    lg_release_pool(&batch->pool);
}

/* ---- A target on its own ---- */

bool lg_blame_target(const lg_batch *batch, int64_t k) {
    lassogrid_error *error = &batch->job->error;
    const lassogrid_error cause = *error;
    if (cause.status == LASSOGRID_INVALID && batch->y->cols > 1) {
        error->status = LASSOGRID_OK;
        lg_record_failure(error, LASSOGRID_INVALID, "for column %ld of y, %.460s",
                          lg_target_of(batch, k), cause.message);
    }
    return false;
}

static bool stage_for(lg_batch *batch, int64_t k, const lg_grids *grids) {
    const lg_common *common = batch->common;
    lassogrid_options *options = &batch->options;
    const int64_t rows = batch->y->rows;
    double *column = lg_host_room(&batch->pool, &batch->column_room, rows, sizeof *column);
    double *grid = lg_host_room(&batch->pool, &batch->grid_room, grids ? grids->count : 0, 8);
    if (batch->linear.data && !batch->host_linear.data) {
        batch->host_linear = lg_host_view(&batch->pool, &batch->host_linear_room, batch->linear);
    }
    if (!lg_poll(batch->pool.backend) ||
        !lg_read_finite(batch->y, "y", lg_target_of(batch, k), batch->y->cols > 1, column,
                        &batch->job->error)) {
        return false;
    }
    *options = common->options;
    if (grids) {
        const double factor = options->radii ? 1 : common->lambda_factor;
        for (int64_t i = 0; i < grids->count; i++) {
            grid[i] = factor * grids->lambdas[k * grids->stride + i];
        }
        *(options->radii ? &options->radii : &options->lambdas) = grid;
        options->n_lambdas = grids->count;
    }
    batch->column = lg_view_of(lg_dense(column, rows, 1));
    return lg_stage_other_target(&batch->fork, &batch->column,
                                 batch->linear.data ? lg_column(batch->host_linear, k) : NULL) ||
           lg_blame_target(batch, k);
}

bool lg_stage_alone(lg_batch *batch, int64_t k) { return stage_for(batch, k, NULL); }

bool lg_stage_penalties_alone(lg_batch *batch, int64_t k) {
    batch->options = batch->common->options;
    batch->fork.y_centre = batch->centring[k].centre;
    batch->fork.y_norm = sqrt(batch->centring[k].squares);
    return lg_restage_options(&batch->fork);
}

/* NULL where the target must open its own. */
static lg_ridge *borrow_ridge(const lg_batch *batch, lg_ridge *room) {
    if (batch->common->ridge) {
        *room = lg_borrow_ridge(batch->common->ridge, &batch->fork);
    }
    return batch->common->ridge ? room : NULL;
}

lassogrid_result *lg_solve_alone(lg_batch *batch, int64_t k, const lg_grids *grids) {
    if (!stage_for(batch, k, grids)) {
        return NULL;
    }
    lg_ridge room, *ridge = borrow_ridge(batch, &room);
    lg_request request = lg_request_of(&batch->fork);
    request.is_forecast = true; /* the caller counts the progress */
    lassogrid_result *result = lg_solve_target(batch->job, request, ridge ? &ridge : NULL);
    if (ridge) {
        lg_release_pool(&room.pool);
    }
    if (!result) {
        lg_blame_target(batch, k);
    }
    return result;
}

static bool lay_ridge_grid(lg_batch *batch, lg_problem *problem, double *lambdas) {
    lg_ridge room, *ridge = borrow_ridge(batch, &room);
    const lg_request request = lg_request_of(problem);
    const bool done = lg_begin_ridge_path(batch->job, &request, lambdas, &ridge);
    lg_free_ridge(ridge == &room ? NULL : ridge);
    return done;
}

static bool find_top_alone(lg_batch *batch, int64_t k, double *lambda_max) {
    lg_start start = {0};
    const bool done = lg_stage_alone(batch, k) &&
                      (lg_find_start(&batch->fork, &start) || lg_blame_target(batch, k));
    *lambda_max = start.point.lambda * batch->fork.lambda_unit;
    return done;
}

bool lg_lay_grids(lg_batch *batch, double *lambda_max, double *lambdas) {
    const lg_common *common = batch->common;
    const lassogrid_options *options = &common->options;
    const int64_t count = options->n_lambdas;
    const bool is_ridge = options->l1_ratio == 0;
    const double *ridge_grid = NULL; /* which ordinary targets share */
    bool going = true;
    for (int64_t k = 0; going && k < batch->count; k++) {
        double *grid = lambdas ? lambdas + k * count : NULL;
        const bool is_ordinary = lg_is_ordinary(batch, k);
        if (is_ordinary && batch->lambda_max) {
            lambda_max[k] = batch->lambda_max[k] * common->problem.lambda_unit;
        } else if (!is_ordinary || !is_ridge || (grid && !ridge_grid)) {
            going = find_top_alone(batch, k, &lambda_max[k]);
        }
        if (going && grid && !is_ridge) {
            lg_fill_grid(grid, count, lambda_max[k], lg_min_ratio(options, common->problem.x));
        } else if (going && grid && is_ordinary && ridge_grid) {
            memcpy(grid, ridge_grid, (size_t)count * sizeof *grid);
        } else if (going && grid) {
            going = lay_ridge_grid(batch, &batch->fork, grid);
            ridge_grid = is_ordinary ? grid : ridge_grid;
        }
        lambda_max[k] = is_ridge ? INFINITY : lambda_max[k];
    }
    return going;
}
