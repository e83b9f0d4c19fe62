/* A sorted grid has three parts: λ ≥ λmax, the sweep, and λ = 0. */
#include "solvers/grid/lambdas.h"

#include "solvers/grid/route.h"
#include "solvers/lasso/plain.h"
#include "solvers/lasso/start.h"
#include "solvers/least_squares/least_squares.h"

#include <stdlib.h>
#include <string.h>

/* The start is the answer wherever no penalised feature is selected. */
static bool add_start_row(const lg_request *request, lassogrid_result *result, double lambda) {
    const lg_problem *problem = request->problem;
    lg_point point = request->start.point;
    if (!request->start.w) {
        lg_add_row(result, problem, &point, 0, 0, 0);
        return true;
    }
    /* Where the penalised features have nothing to add, any λ certifies all. */
    point.measures.ratio = point.lambda;
    point.lambda = point.lambda > 0 ? lambda : 1 / problem->min_penalty + problem->stiffness;
    const double slack = lg_slack_of(problem, (lg_weights){NULL, request->start.w, problem->cols});
    const bool is_exact =
        lg_is_exact_fit(&point) && sqrt(point.squares) + slack <= LG_EXACT_RESIDUAL;
    const double gap = is_exact ? 0 : lg_relative_gap(&point, problem, slack);
    return lg_add_dense_row(result, problem, &point, gap, request->start.w);
}

static bool sweep(lg_job *job, const lg_request *request, lassogrid_result *result,
                  const double *staged, int64_t count) {
    lg_problem *problem = request->problem;
    if (request->plain) {
        return lg_plain_path(job, request, result, staged, count);
    }
    /* A twin's error adds to the gap in proportion to the residual over the penalty. */
    const double resolution = 0.1 * request->tol * staged[count - 1] * problem->min_penalty;
    return (lg_has_ridge(problem) || lg_exclude_twins(problem, resolution)) &&
           lg_route_path(job, request, result, staged, count);
}

bool lg_add_lambdas(lg_job *job, const lg_request *request, lassogrid_result *result) {
    const lg_problem *problem = request->problem;
    const int64_t count = result->view.n_lambdas;
    const double lambda_max = request->start.point.lambda;
    /* Pulls that are too slight for λmax can still matter at λ = 0, if little is left to fit. */
    const bool may_gain =
        request->start.w && !lg_is_exact_fit(&request->start.point) && !problem->options->radii;
    double *staged = lg_allocate(&job->error, count, sizeof *staged);
    int64_t swept = 0, unpenalised = 0;
    bool going = staged != NULL;
    for (int64_t i = result->count; going && i < count; i++) {
        staged[swept] = result->lambdas[i] / problem->lambda_unit;
        const bool is_above =
            result->lambdas[i] >= lambda_max * problem->lambda_unit || staged[swept] >= lambda_max;
        if (is_above && (result->lambdas[i] > 0 || !may_gain)) {
            going = add_start_row(request, result, staged[swept]);
        } else if (staged[swept] > 0) {
            swept++;
        } else {
            unpenalised++;
        }
    }
    going = going && (swept == 0 || sweep(job, request, result, staged, swept));
    free(staged);
    lg_enter_phase(job, LASSOGRID_PHASE_SOLVE);
    return going && (unpenalised == 0 || lg_has_enough(request, result) ||
                     lg_add_least_squares(result, problem, unpenalised));
}

lassogrid_result *lg_solve_lambdas(lg_job *job, const lg_request *request, const double *lambdas,
                                   int64_t count) {
    lassogrid_result *result =
        lg_new_result(count, request->problem->cols, request->tol, &job->error);
    if (result) {
        memcpy(result->lambdas, lambdas, (size_t)count * sizeof *lambdas);
    }
    if (result && lg_add_lambdas(job, request, result) && lg_healthy(request->problem->backend)) {
        return result;
    }
    lassogrid_result_free(result);
    return NULL;
}
