/* What each route needs of X, or the finding that X does not suit it. */
#include "solvers/batch/routes.h"
#include "solvers/lasso/start.h"
#include "solvers/ridge/ridge.h"

#include <stdlib.h>

/* Which bounded unpenalised features are left out depends on the target. */
static bool has_bounded_free(const lg_problem *problem) {
    bool found = false;
    for (int64_t j = 0; problem->unpenalised > 0 && j < problem->cols; j++) {
        found = found || (problem->penalty[j] + problem->ridge[j] == 0 &&
                          (isfinite(problem->lower[j]) || isfinite(problem->upper[j])));
    }
    return found;
}

/* Returns false if their Gram matrix is too weak, or on failure. */
static bool eliminate_free(lg_common *common) {
    const double least_pivot = 1e-6;
    lg_problem *problem = &common->problem;
    lg_backend *backend = problem->backend;
    int32_t *free = lg_host_room(&problem->pool, &common->free_room, problem->cols, sizeof *free);
    int64_t count = 0, good = 0;
    for (int32_t j = 0; free && problem->unpenalised > 0 && j < problem->cols; j++) {
        free[count] = j;
        count += problem->penalty[j] + problem->ridge[j] == 0;
    }
    if (count == 0) {
        return lg_healthy(backend);
    }
    const lg_matrix room =
        lg_device_room(&problem->pool, &common->explained_room, count, problem->cols + count);
    const lg_matrix factor = lg_columns(room, problem->cols, count);
    common->free = free;
    common->explained = lg_columns(room, 0, problem->cols);
    backend->ops->gather(backend, common->explained, problem->gram.room, free, NULL);
    backend->ops->gather(backend, factor, common->explained, NULL, free);
    if (!backend->ops->cholesky(backend, factor, least_pivot, &good) || good < count) {
        return false;
    }
    backend->ops->solve(backend, factor, true, common->explained);
    backend->ops->solve(backend, factor, false, common->explained);
    return lg_healthy(backend);
}

static lg_batch_route prepare_lasso(lg_common *common, const lg_job_size *size,
                                    lg_batch_route route) {
    lg_problem *problem = &common->problem;
    if (route == LG_ONE_BY_ONE || problem->min_penalty >= LG_EXCLUDED || !eliminate_free(common) ||
        !(lg_has_ridge(problem) || lg_exclude_twins(problem, INFINITY))) {
        return LG_ONE_BY_ONE;
    }
    if (route == LG_BY_FISTA && !lg_prepare_batch_fista(common)) {
        route = lg_exact_batch_route(size, &common->options);
    }
    if (route == LG_BY_HOMOTOPIES) {
        lg_prepare_homotopies(common);
    }
    return route;
}

static bool find_wanted(lg_common *common, lg_job *job, const lg_request *request) {
    const lassogrid_options *options = &common->options;
    if (common->wanted.most >= 0) {
        return true;
    }
    double *own = lg_allocate(&job->error, options->lambdas ? 1 : options->n_lambdas, sizeof *own);
    const bool done = own && lg_begin_ridge_path(job, request, own, &common->ridge);
    if (done) {
        common->wanted = lg_ends_of(options->lambdas ? options->lambdas : own, options->n_lambdas);
    }
    free(own);
    return done;
}

/* One λ needs no eigenvectors. By columns, the Gram matrix refines what the inverse gives. */
static bool try_inverse(lg_common *common, const lg_job_size *size) {
    const double smallest = 1e-11, largest = 1e100; /* that are worth the attempt */
    lg_ridge *ridge = common->ridge;
    const double lambda = lg_ridge_lambda(common, common->wanted.most);
    const int64_t side = lg_imin(ridge->all.count, common->problem.rows);
    const bool suits = common->options.lambdas && common->wanted.least == common->wanted.most &&
                       lambda >= smallest && lambda <= largest && !size->leaves_one_out &&
                       !lg_ridge_has_bounds(ridge) &&
                       lg_wants_eigenvectors(ridge->pool.backend, side, true);
    return !suits ||
           lg_invert_ridge(ridge, lambda, ridge->by_rows ? LG_MOST_UNREFINED : LG_MOST_RIDGE_ERROR);
}

static lg_batch_route prepare_ridge(lg_common *common, lg_job *job, const lg_job_size *size,
                                    lg_batch_route route) {
    const bool is_batched = route == LG_BY_EIGENVECTORS;
    const lg_request request = lg_request_of(&common->problem);
    if (!lg_has_ridge(&common->problem) ||
        !lg_open_ridge(job, &request, is_batched, &common->ridge) ||
        !find_wanted(common, job, &request)) {
        return LG_ONE_BY_ONE;
    }
    const lg_lambda_range wanted = common->wanted;
    if (!is_batched && !common->options.radii && wanted.most > 0) {
        lg_share_ridge(job, &request, common->ridge, wanted.least * common->lambda_factor,
                       wanted.most * common->lambda_factor, size->targets);
    }
    return is_batched && try_inverse(common, size) && lg_find_ridge_vectors(job, common->ridge) &&
                   common->ridge->is_decomposed && lg_prepare_batch_ridge(common)
               ? route
               : LG_ONE_BY_ONE;
}

bool lg_prepare_common(lg_common *common, lg_job *job, const lg_job_size *size,
                       lg_batch_route route) {
    lg_problem *problem = &common->problem;
    lg_start start;
    if (problem->y_norm == 0) { /* there is one row */
        return true;
    }
    problem->y_norm = 1;
    problem->y_centre = 0;
    if (!lg_restage_options(problem) || has_bounded_free(problem) ||
        !lg_find_start(problem, &start) || start.is_ill_conditioned) {
        return lg_healthy(problem->backend);
    }
    common->route = common->options.l1_ratio == 0 ? prepare_ridge(common, job, size, route)
                                                  : prepare_lasso(common, size, route);
    if (common->route != LG_ONE_BY_ONE) {
        for (int64_t j = 0; j < problem->cols; j++) {
            problem->linear[j] = 0; /* each target has its own */
        }
        common->terms = lg_upload_terms(problem, &problem->pool, &common->terms_room,
                                        &common->host_room, NULL, problem->cols);
    }
    return lg_healthy(problem->backend);
}
