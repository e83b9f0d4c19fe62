/* Ridge's grid, and which method solves which of its λ. */
#include "solvers/ridge/ridge.h"

#include "base/vectors.h"
#include "problem/batch_cost.h"
#include "problem/route_cost.h"
#include "solvers/grid/grid.h"
#include "solvers/grid/lambdas.h"
#include "solvers/least_squares/least_squares.h"
#include "solvers/ridge/decomposition.h"
#include "solvers/sparse/path.h"

#include <stdlib.h>

/* The grid passes the eigenvalues by this factor at each end, where λ leaves 1% of the weights, or
 * takes 1% from them. */
static const double BEYOND = 100;
/* Without a decomposition, the smallest eigenvalue is taken to be this share of the mean. */
static const double SMALLEST_OF_MEAN = 1e-2;
enum { POWER_STEPS = 8 };
/* Krylov methods bound the coefficients' relative error by this, and the gap by its square. */
static const double ACCURACY = 1e-7;
/* A Cholesky factor needs λ to be this many times the least. Past the largest, none is needed. */
static const double FACTOR_CLEARANCE = 1e3, LARGEST_FACTORED = 1e100;
static const double LEAST_ITERATED = 1e-28; /* the gradients' rounding is too large for less */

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
        const double norm = lg_norm(a.count, u);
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
        *largest = lg_norm(a.count, u);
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
    const bool is_known = ridge->is_decomposed && !lg_estimates_ridge_grid(ridge->size);
    double largest = ridge->high;
    if (!is_known && !estimate_largest(ridge, &largest)) {
        return false;
    }
    const double first = BEYOND * lg_max(largest, is_known ? 0 : mean);
    const double last = is_known ? find_grid_end(ridge) : SMALLEST_OF_MEAN * mean / BEYOND;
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
    return options->lambdas[lg_place_of_largest(options->n_lambdas, options->lambdas, 1)];
}

static bool decompose(lg_job *job, lg_ridge *ridge, bool for_batches) {
    const int64_t side = lg_imin(ridge->all.count, ridge->all.problem->rows);
    lg_enter_phase(job, LASSOGRID_PHASE_GRAM);
    return lg_decompose_ridge(ridge, lg_wants_eigenvectors(ridge->pool.backend, side, for_batches));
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
    ridge->sharers = problem->targets->cols;
    const bool serves_grid = !problem->options->lambdas && !lg_estimates_ridge_grid(ridge->size);
    return request->start.is_ill_conditioned || !serves_grid || !can_decompose(ridge) ||
           decompose(job, ridge, for_batches);
}

bool lg_find_ridge_vectors(lg_job *job, lg_ridge *ridge) {
    const lassogrid_options *options = ridge->all.problem->options;
    const bool is_of_use = !lg_ridge_has_bounds(ridge) &&
                           (!options->lambdas || !ridge->by_rows || largest_lambda(options) > 0);
    return ridge->is_decomposed || !is_of_use || !can_decompose(ridge) ||
           decompose(job, ridge, true);
}

static bool suits_factors(const lg_ridge *ridge, const double *lambdas, int64_t count) {
    return count > 0 && count <= LG_MOST_FACTORS && lambdas[0] <= LARGEST_FACTORED &&
           lambdas[count - 1] >= FACTOR_CLEARANCE * ridge->least_lambda &&
           lg_ridge_factors_pay(ridge->pool.backend, &ridge->size, count, lambdas[count - 1]);
}

static double accuracy_of(const lg_request *request) {
    return lg_min(ACCURACY, 1e-2 * sqrt(request->tol));
}

/* Gives a copy that iterates, unless that is unlikely to end before its share of a direct method
 * with so many factors, or before a `rival` that takes so long. Release its pool in any case. */
static bool try_krylov(lg_ridge *copy, const lg_request *request, const lg_ridge *ridge,
                       double least, int64_t factors, double rival) {
    const lassogrid_options *options = request->problem->options;
    const lg_rates *rates = &ridge->pool.backend->rates;
    *copy = lg_borrow_ridge(ridge, request->problem);
    copy->size.is_coarse = options->n_lambdas == 1 && request->problem->design->ops->coarsen &&
                           2 * ridge->all.count > request->problem->cols;
    const double step = lg_ridge_step_seconds(rates, &copy->size, 1);
    copy->has_fallback = can_decompose(ridge);
    copy->accuracy = accuracy_of(request);
    copy->budget = copy->has_fallback ? lg_ridge_budget(rates, &copy->size, options->n_lambdas,
                                                        factors, ridge->sharers)
                                      : step * (double)options->max_iter;
    copy->has_fallback |= rival < INFINITY;
    copy->budget = lg_min(copy->budget, rival);
    const bool is_hopeful = least >= ridge->least_lambda &&
                            step * lg_fewest_ridge_steps(&copy->size, least) < copy->budget;
    return (is_hopeful || !copy->has_fallback) && lg_prepare_krylov(copy);
}

bool lg_share_ridge(lg_job *job, const lg_request *request, lg_ridge *ridge, double least_lambda,
                    double most_lambda, int64_t targets) {
    if (targets == 1 || ridge->is_decomposed || !can_decompose(ridge) ||
        lg_ridge_has_bounds(ridge)) {
        return true;
    }
    const double least = lg_min(least_lambda / ridge->lambda_unit, LARGEST_FACTORED);
    const int64_t factors = least_lambda == most_lambda && suits_factors(ridge, &least, 1);
    lg_ridge copy;
    lg_buffer room = {0};
    lg_node_fit fit = {.error = INFINITY};
    ridge->sharers = targets;
    if (try_krylov(&copy, request, ridge, least, factors, INFINITY)) {
        double *w = lg_host_room(&copy.pool, &room, ridge->all.count, sizeof *w);
        if (w) {
            lg_solve_nodes(&copy, &least, lg_dense(w, ridge->all.count, 1), &fit);
        }
    }
    lg_release_pool(&copy.pool);
    ridge->sharers = 1;
    if (!lg_healthy(ridge->pool.backend) || lg_is_close_enough(&fit, request->tol)) {
        return lg_healthy(ridge->pool.backend);
    }
    return (factors == 0 || lg_factor_ridge(ridge, &least, 1)) &&
           (ridge->factored.count > 0 || decompose(job, ridge, false));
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

/* How many of the λ that have no row yet are at least this, on the ridge's scale. */
static int64_t count_down_to(const lassogrid_result *result, const lg_ridge *ridge, double least) {
    int64_t end = result->count;
    while (end < ridge->all.problem->options->n_lambdas &&
           result->lambdas[end] / ridge->lambda_unit >= least) {
        end++;
    }
    return end - result->count;
}

static bool add_served_rows(lg_job *job, const lg_request *request, lassogrid_result *result,
                            const lg_ridge *ridge) {
    const int64_t count = count_down_to(result, ridge, ridge->least_lambda);
    return count == 0 || lg_add_ridge_rows(job, request, result, ridge, count);
}

/* Writes the λ above 0 that are left, and counts them, if each should have a Cholesky factor. */
static int64_t list_factored(const lassogrid_result *result, const lg_ridge *ridge,
                             double lambdas[LG_MOST_FACTORS]) {
    const int64_t count = count_down_to(result, ridge, DBL_MIN);
    for (int64_t i = 0; i < lg_imin(count, LG_MOST_FACTORS); i++) {
        lambdas[i] = result->lambdas[result->count + i] / ridge->lambda_unit;
    }
    return suits_factors(ridge, lambdas, count) ? count : 0;
}

static bool is_factored(const lassogrid_result *result, const lg_ridge *ridge) {
    const int64_t count = count_down_to(result, ridge, DBL_MIN);
    bool has_all = true;
    for (int64_t i = result->count; i < result->count + count; i++) {
        has_all = has_all && lg_factor_at(ridge, result->lambdas[i] / ridge->lambda_unit).data;
    }
    return has_all;
}

/* Returns whether another method should take the λ that are left. */
static bool add_krylov_rows(lg_job *job, const lg_request *request, lassogrid_result *result,
                            const lg_ridge *ridge, double rival) {
    const int64_t count = count_down_to(result, ridge, DBL_MIN);
    if (count == 0) {
        return false;
    }
    const double least = result->lambdas[result->count + count - 1] / ridge->lambda_unit;
    double lambdas[LG_MOST_FACTORS];
    lg_ridge copy;
    if (try_krylov(&copy, request, ridge, least, list_factored(result, ridge, lambdas), rival)) {
        add_served_rows(job, request, result, &copy);
    }
    lg_release_pool(&copy.pool);
    return lg_healthy(ridge->pool.backend) && copy.has_fallback &&
           !lg_has_enough(request, result) && count_down_to(result, ridge, DBL_MIN) > 0;
}

/* Gives each λ a sparse factor, if X has one and they are few enough. Finding that out takes as
 * long as Krylov methods often do. */
static bool add_sparse_rows(lg_job *job, const lg_request *request, lassogrid_result *result,
                            const lg_ridge *ridge) {
    const lg_problem *problem = request->problem;
    if (ridge->is_decomposed ||
        !lg_may_factor_ridge(problem, count_down_to(result, ridge, DBL_MIN)) ||
        !add_krylov_rows(job, request, result, ridge, lg_sparse_ridge_seconds(problem))) {
        return lg_healthy(problem->backend);
    }
    const int64_t first = result->count, count = count_down_to(result, ridge, DBL_MIN);
    double lambdas[LG_MOST_SPARSE_FACTORS];
    for (int64_t i = 0; i < count; i++) {
        lambdas[i] = result->lambdas[first + i] / problem->lambda_unit;
    }
    return lg_factor_path(job, request, result, request->start.w, lambdas, count) &&
           lg_recount_norms(result, problem, first);
}

/* Krylov methods come first where they may win, and a direct one takes over if they do not. What
 * that has formed stays for the next target. */
static bool add_unbounded_rows(lg_job *job, const lg_request *request, lassogrid_result *result,
                               lg_ridge *ridge) {
    double lambdas[LG_MOST_FACTORS];
    if (ridge->is_decomposed || is_factored(result, ridge)) {
        return add_served_rows(job, request, result, ridge);
    }
    if (!add_krylov_rows(job, request, result, ridge, INFINITY)) {
        return lg_healthy(ridge->pool.backend);
    }
    const int64_t factors = list_factored(result, ridge, lambdas);
    lg_enter_phase(job, LASSOGRID_PHASE_GRAM);
    return (factors == 0 || lg_factor_ridge(ridge, lambdas, factors)) &&
           (is_factored(result, ridge) || decompose(job, ridge, false)) &&
           add_served_rows(job, request, result, ridge);
}

/* K's rounding hides a λ where a few columns are far stronger than the rest. Conjugate gradients
 * scale those down, and on a wide X they cost far less than the sweep's factors of the columns. */
static bool add_hidden_rows(lg_job *job, const lg_request *request, lassogrid_result *result,
                            const lg_ridge *ridge) {
    const int64_t count = count_down_to(result, ridge, LEAST_ITERATED);
    if (count == 0 || !ridge->by_rows || lg_has_enough(request, result)) {
        return true;
    }
    lg_ridge copy = lg_borrow_ridge(ridge, request->problem);
    copy.is_decomposed = false;
    copy.factored.count = 0;
    copy.vectors = (lg_matrix){0};
    copy.least_lambda = LEAST_ITERATED;
    copy.has_fallback = copy.is_at_floor = true;
    copy.accuracy = accuracy_of(request);
    copy.budget = lg_swept_ridge_seconds(&ridge->pool.backend->rates, &ridge->size, count);
    const bool done = lg_prepare_krylov(&copy) && add_served_rows(job, request, result, &copy);
    lg_release_pool(&copy.pool);
    return done;
}

bool lg_add_ridge_path(lg_job *job, const lg_request *request, lassogrid_result *result,
                       lg_ridge *shared) {
    const lg_problem *problem = request->problem;
    const lassogrid_options *options = problem->options;
    if (!lg_has_ridge(problem)) { /* y is constant, or no feature is penalised */
        return problem->unpenalised > 0 ? lg_add_least_squares(result, problem, options->n_lambdas)
                                        : sweep_the_rest(job, request, result);
    }
    const bool serves = !lg_ridge_has_bounds(shared) && request->start.point.lambda > 0;
    return (!serves || (add_sparse_rows(job, request, result, shared) &&
                        add_unbounded_rows(job, request, result, shared) &&
                        add_hidden_rows(job, request, result, shared))) &&
           sweep_the_rest(job, request, result);
}

void lg_free_ridge(lg_ridge *shared) {
    if (shared) {
        lg_release_pool(&shared->pool);
        free(shared);
    }
}
