/* Ridge's grid, and which of its λ the decomposition solves and which the sweep does. */
#include "solvers/ridge/ridge.h"

#include "problem/batch_cost.h"
#include "solvers/grid/grid.h"
#include "solvers/grid/lambdas.h"
#include "solvers/least_squares/least_squares.h"
#include "solvers/ridge/decomposition.h"

#include <cblas.h>
#include <stdlib.h>

/* The grid passes the eigenvalues by this factor at each end, where λ leaves 1% of the weights, or
 * takes 1% from them. */
static const double BEYOND = 100;
/* Without a decomposition, the smallest eigenvalue is taken to be this share of the mean. */
static const double SMALLEST_OF_MEAN = 1e-2;
enum { POWER_STEPS = 8 };

bool lg_ridge_has_bounds(const lg_ridge *ridge) {
    const lg_problem *problem = ridge->all.problem;
    bool bounded = false;
    for (int64_t i = 0; i < ridge->all.count; i++) {
        const int32_t j = ridge->all.features[i];
        bounded = bounded || isfinite(problem->lower[j]) || isfinite(problem->upper[j]);
    }
    return bounded;
}

/* Bounded unpenalised features may depend on each other, so they cannot be eliminated. */
static bool can_decompose(const lg_ridge *ridge) {
    return lg_imin(ridge->all.count, ridge->all.problem->rows) <= LG_MAX_DECOMPOSED &&
           (ridge->free.count == 0 || !lg_ridge_has_bounds(ridge));
}

/* By the power method, from a start that does not depend on y. */
static bool estimate_largest(const lg_ridge *ridge, double *largest) {
    const lg_selection a = ridge->penalised;
    lg_backend *backend = ridge->pool.backend;
    lg_pool pool = {backend, NULL};
    lg_buffer u_room = {0}, w_room = {0}, fit_room = {0};
    double *u = lg_host_room(&pool, &u_room, a.count, sizeof *u);
    const lg_matrix w = lg_device_room(&pool, &w_room, a.count, 1);
    const lg_matrix fit = lg_device_room(&pool, &fit_room, a.problem->rows, 1);
    for (int64_t j = 0; u && j < a.count; j++) {
        u[j] = a.problem->fingerprint[a.features[j]] * a.factors[j];
    }
    for (int step = 0; u && step < POWER_STEPS && lg_poll(backend); step++) {
        const double norm = cblas_dnrm2((int)a.count, u, 1);
        for (int64_t j = 0; norm > 0 && j < a.count; j++) {
            u[j] *= a.factors[j] / norm;
        }
        backend->ops->upload(backend, w, u);
        lg_clear(backend, fit);
        a.problem->design->ops->subtract_fit(a.problem->design, a.features, w, fit);
        lg_fetch_gradients(a.problem, a.features, fit, w, u);
        for (int64_t j = 0; j < a.count; j++) {
            u[j] *= a.factors[j];
        }
        *largest = cblas_dnrm2((int)a.count, u, 1);
    }
    lg_release_pool(&pool);
    return lg_healthy(backend);
}

/* Eigenvalues that rounding hides count as 0, unless a whole column is that weak. */
static double find_grid_end(const lg_ridge *ridge) {
    const double visible = 8 * ridge->k_error;
    const int64_t hidden = lg_eigenvalues_below(&ridge->k, visible);
    const double smallest = lg_eigenvalue(&ridge->k, hidden, visible, ridge->high);
    double weakest = INFINITY;
    for (int64_t j = 0; hidden > 0 && j < ridge->penalised.count; j++) {
        weakest = lg_min(weakest, pow(ridge->penalised.factors[j], 2));
    }
    return weakest < visible ? weakest / BEYOND
                             : lg_max(smallest / BEYOND, 1.01 * ridge->least_lambda);
}

static bool fill_grid(const lassogrid_options *options, const lg_ridge *ridge, double *lambdas) {
    const double mean = 1 / (double)lg_imin(ridge->penalised.count, ridge->all.problem->rows);
    double largest = ridge->high;
    if (!ridge->is_decomposed && !estimate_largest(ridge, &largest)) {
        return false;
    }
    const double first = BEYOND * lg_max(largest, ridge->is_decomposed ? 0 : mean);
    const double last =
        ridge->is_decomposed ? find_grid_end(ridge) : SMALLEST_OF_MEAN * mean / BEYOND;
    const double ratio = options->min_ratio;
    lg_fill_grid(lambdas, options->n_lambdas, first * ridge->lambda_unit,
                 ratio > 0 ? ratio : lg_max(last / first, DBL_MIN));
    return true;
}

/* The sweep factors at each λ's own scale, so it also copes where K's rounding would not. */
static bool sweep_the_rest(lg_job *job, const lg_request *request, lassogrid_result *result) {
    const lg_problem *problem = request->problem;
    const int64_t first = result->count, left = problem->options->n_lambdas - first;
    if (first == 0) {
        return lg_add_lambdas(job, request, result) && lg_recount_norms(result, problem, 0);
    }
    if (left == 0 || lg_has_enough(request, result)) {
        return true;
    }
    lassogrid_result *rest = lg_solve_lambdas(job, request, result->lambdas + first, left);
    const bool done = rest && lg_append_rows(result, rest, &job->error);
    lassogrid_result_free(rest);
    return done && lg_recount_norms(result, problem, first);
}

static double largest_lambda(const lassogrid_options *options) {
    return options->lambdas[cblas_idamax((int)options->n_lambdas, options->lambdas, 1)];
}

bool lg_open_ridge(lg_job *job, const lg_request *request, bool for_batches, lg_ridge **shared) {
    const lg_problem *problem = request->problem;
    *shared = lg_allocate(&job->error, 1, sizeof **shared);
    if (!*shared) {
        return false;
    }
    **shared = (lg_ridge){.pool = {problem->backend, NULL}};
    lg_ridge *ridge = *shared;
    if (!lg_list_ridge(ridge, problem)) {
        return false;
    }
    /* With bounds it serves only the grid, which they then do not change. */
    const bool serves_zero = for_batches && !ridge->by_rows;
    const bool is_of_use =
        !request->start.is_ill_conditioned &&
        (!problem->options->lambdas ||
         ((serves_zero || largest_lambda(problem->options) > 0) && !lg_ridge_has_bounds(ridge)));
    lg_enter_phase(job, LASSOGRID_PHASE_GRAM);
    const int64_t side = lg_imin(ridge->all.count, problem->rows);
    return !is_of_use || !can_decompose(ridge) ||
           lg_decompose_ridge(ridge, lg_wants_eigenvectors(problem->backend, side, for_batches));
}

bool lg_begin_ridge_path(lg_job *job, const lg_request *request, double *lambdas,
                         lg_ridge **shared) {
    const lassogrid_options *options = request->problem->options;
    if (lg_has_ridge(request->problem)) {
        return (*shared || lg_open_ridge(job, request, false, shared)) &&
               (options->lambdas || fill_grid(options, *shared, lambdas));
    }
    if (!options->lambdas) {
        lg_fill_grid(lambdas, options->n_lambdas, 0,
                     options->min_ratio > 0 ? options->min_ratio : 1 / (BEYOND * BEYOND));
    }
    return true;
}

bool lg_add_ridge_path(lg_job *job, const lg_request *request, lassogrid_result *result,
                       const lg_ridge *shared) {
    const lg_problem *problem = request->problem;
    const lassogrid_options *options = problem->options;
    if (!lg_has_ridge(problem)) { /* y is constant, or no feature is penalised */
        return problem->unpenalised > 0 ? lg_add_least_squares(result, problem, options->n_lambdas)
                                        : sweep_the_rest(job, request, result);
    }
    const bool serves =
        shared->is_decomposed && !lg_ridge_has_bounds(shared) && request->start.point.lambda > 0;
    int64_t count = 0;
    while (serves && count < options->n_lambdas &&
           result->lambdas[count] / shared->lambda_unit >= shared->least_lambda) {
        count++;
    }
    return (count == 0 || lg_add_ridge_rows(job, request, result, shared, count)) &&
           sweep_the_rest(job, request, result);
}

void lg_free_ridge(lg_ridge *shared) {
    if (shared) {
        lg_release_pool(&shared->pool);
        free(shared);
    }
}
