#include "solvers/path/target.h"

#include "solvers/grid/grid.h"
#include "solvers/grid/lambdas.h"
#include "solvers/lasso/start.h"
#include "solvers/newton/newton.h"
#include "solvers/path/relax.h"
#include "solvers/path/rescue.h"
#include "solvers/radii/radii.h"
#include "tasks/rounds.h"

#include <stdlib.h>
#include <string.h>

static void fill_stretch(lg_job *job, const lg_problem *problem, lg_range stretch,
                         lassogrid_result *result) {
    double *lambdas = lg_allocate(&job->error, problem->options->n_lambdas, sizeof *lambdas);
    if (lambdas && lg_fill_lambdas(problem->options, problem->x, result->report.lambda_max, lambdas,
                                   NULL, &job->error)) {
        memcpy(result->lambdas, lambdas + stretch.first, (size_t)stretch.count * sizeof *lambdas);
    }
    free(lambdas);
}

static bool lay_lambdas(lg_job *job, const lg_request *request, lassogrid_result *result,
                        int64_t **order) {
    const lg_problem *problem = request->problem;
    if (request->stretch.count > 0) {
        fill_stretch(job, problem, request->stretch, result);
    } else {
        lg_fill_lambdas(problem->options, problem->x, result->report.lambda_max, result->lambdas,
                        order, &job->error);
    }
    return lg_healthy(problem->backend);
}

/* Gives the result its sorted λ or radii, and any rows that an earlier call saved. */
static bool lay_grid(lg_job *job, const lg_request *request, lassogrid_result *result,
                     lg_ridge **ridge, int64_t **order) {
    const lg_problem *problem = request->problem;
    const lassogrid_options *options = problem->options;
    const bool is_ridge = options->l1_ratio == 0;
    result->report.lambda_max =
        is_ridge ? INFINITY : request->start.point.lambda * problem->lambda_unit;
    if (options->radii) {
        result->has_radii = true;
        return lg_sort_grid(options->radii, options->n_lambdas, true, result->radii, order,
                            &job->error);
    }
    return is_ridge ? (!options->lambdas || lay_lambdas(job, request, result, order)) &&
                          lg_begin_ridge_path(job, request, result->lambdas, ridge)
                    : lay_lambdas(job, request, result, order) && lg_restore_rows(job, result);
}

/* After an ill-conditioned start, every row is left to the rescue. */
static bool add_rows(lg_job *job, const lg_request *request, lassogrid_result *result,
                     lg_ridge *ridge) {
    const lassogrid_options *options = request->problem->options;
    return request->start.is_ill_conditioned ||
           (options->radii           ? lg_add_radii(job, request, result)
            : options->l1_ratio == 0 ? lg_add_ridge_path(job, request, result, ridge)
                                     : lg_add_lambdas(job, request, result));
}

/* Drops the rows from the first with too many coefficients. */
static bool cut_rows(lassogrid_result *result, int64_t most, lassogrid_error *error) {
    const int64_t *start = result->coef_start;
    int64_t kept = 0;
    while (kept < result->count && start[kept + 1] - start[kept] <= most) {
        kept++;
    }
    result->count = kept;
    return kept > 0 || lg_fail(error, LASSOGRID_INVALID,
                               "max_nonzeros is %ld, but the first λ, %g, already has %ld", most,
                               result->lambdas[0], start[1]);
}

static bool relax(lg_job *job, const lg_problem *problem, lassogrid_result *result,
                  lg_newton *newton) {
    if (!lg_is_least_squares(problem->options)) {
        return lg_refit_newton_rows(newton, result);
    }
    const bool done = lg_relax(job, result, problem);
    for (int64_t row = 0; done && newton && row < result->count; row++) {
        lg_count_group_norms(newton, result, row);
    }
    return done;
}

static bool finish(lg_job *job, const lg_problem *problem, lassogrid_result *result,
                   lg_newton *newton, const int64_t *order) {
    const lassogrid_options *options = problem->options;
    if (!cut_rows(result, options->max_nonzeros, &job->error) ||
        (options->relax && !relax(job, problem, result, newton))) {
        return false;
    }
    lg_snap_to_bounds(result, options, 0);
    return lg_seal_result(result, order, &job->error);
}

static bool solve_curved(lg_job *job, const lg_request *request, lassogrid_result *result) {
    const lg_problem *problem = request->problem;
    const lassogrid_options *options = problem->options;
    double *top = &result->report.lambda_max;
    lg_newton *newton = NULL;
    int64_t *order = NULL;
    bool going = lg_open_newton(&newton, job, request, result, top) &&
                 lay_lambdas(job, request, result, &order);
    if (options->l1_ratio == 0 && !options->lambdas && options->min_ratio == 0) {
        lg_fill_grid(result->lambdas, options->n_lambdas, *top,
                     lg_min_ratio(options, problem->x) / LG_RIDGE_HEAD);
    }
    *top = options->l1_ratio == 0 ? INFINITY : *top;
    going = going && lg_restore_rows(job, result) && lg_add_newton_rows(newton, result) &&
            finish(job, problem, result, newton, order);
    lg_close_newton(newton);
    free(order);
    return going;
}

static bool solve(lg_job *job, lg_request *request, lassogrid_result *result, lg_ridge **ridge) {
    lg_problem *problem = request->problem;
    lg_fallback fallback = {.problem = problem};
    int64_t *order = NULL;
    bool going = lg_find_start_with(problem, &fallback, &request->start) &&
                 lay_grid(job, request, result, ridge, &order) &&
                 add_rows(job, request, result, *ridge) && lg_healthy(problem->backend) &&
                 lg_rescue_rows(job, request, result, &fallback);
    lg_release_pool(&fallback.dd.pool);
    going = going && finish(job, problem, result, NULL, order);
    free(order);
    return going;
}

void lg_describe_run(lassogrid_report *report, lg_job *job, lg_backend *backend) {
    lg_enter_phase(job, LASSOGRID_PHASE_STAGE);
    memcpy(report->seconds, job->seconds, sizeof job->seconds);
    memset(job->seconds, 0, sizeof job->seconds);
    memcpy(report->device, backend->info.device, sizeof report->device);
    memcpy(report->device_name, backend->info.name, sizeof report->device_name);
    report->threads = backend->config.threads;
    report->flops = backend->flops;
    report->transfer_seconds = backend->transfer_seconds;
    backend->flops = backend->transfer_seconds = 0;
}

lassogrid_result *lg_solve_target(lg_job *job, lg_request request, lg_ridge **ridge) {
    const lg_problem *problem = request.problem;
    const int64_t rows =
        request.stretch.count > 0 ? request.stretch.count : problem->options->n_lambdas;
    lassogrid_result *result = lg_new_result(rows, problem->cols, request.tol, &job->error);
    if (!result) {
        return NULL;
    }
    memcpy(result->feature_sd, problem->sd, (size_t)problem->cols * sizeof(double));
    lg_ridge *own_ridge = NULL;
    job->underway = request.is_forecast ? NULL : result;
    const bool done = lg_is_curved(problem->options)
                          ? solve_curved(job, &request, result)
                          : solve(job, &request, result, ridge ? ridge : &own_ridge);
    job->underway = job->task.result = NULL;
    lg_free_ridge(own_ridge);
    if (!done) {
        lassogrid_result_free(result);
        return NULL;
    }
    job->progress->finished += request.is_forecast ? 0 : rows;
    lg_describe_run(&result->report, job, problem->backend);
    return result;
}
