/* A sweep that goes on from a solution below λmax. */
#include "solvers/lasso/sweep.h"

#include <stdlib.h>

/* The sweep needs only the sizes of a start: it certifies later points, never that one. Lists the
 * weights that are not 0. */
static lg_measures measure_sizes(const lg_problem *problem, const double *w, int32_t *features,
                                 double *listed) {
    lg_measures m = {0};
    for (int32_t j = 0, count = 0; j < problem->cols; j++) {
        const lg_penalty p = lg_penalty_of(problem, j, lg_is_general(problem));
        features[count] = j;
        listed[count] = w[j];
        m.l1 += p.l1 * fabs(w[j]);
        m.size += fabs(w[j]);
        m.ridge += p.l2 * w[j] * w[j];
        m.nonzeros = count += w[j] != 0;
    }
    return m;
}

/* Completes a start that has its weights. `gradient` has room for a list of features after it. */
static bool complete_start(const lg_problem *problem, double *gradient, lg_start *start) {
    lg_backend *backend = problem->backend;
    int32_t *features = (int32_t *)(gradient + problem->cols);
    double squares = 0;
    start->point.measures = measure_sizes(problem, start->w, features, gradient);
    lg_pool pool = {backend, NULL};
    lg_buffer column_room = {0}, residual_room = {0};
    const lg_matrix column = lg_device_room(&pool, &column_room, problem->cols, 1);
    const lg_matrix residual = lg_device_room(&pool, &residual_room, problem->rows, 1);
    if (lg_healthy(backend)) {
        const lg_matrix w = lg_rows(column, 0, (int64_t)start->point.measures.nonzeros);
        backend->ops->upload(backend, w, gradient);
        lg_find_residuals(problem, features, w, residual);
        lg_squared_norms(problem, residual, &squares);
        lg_fetch_gradients(problem, NULL, residual, column, gradient);
    }
    lg_release_pool(&pool);
    lg_certify_by_residual(&start->point, problem, squares);
    start->gradient = gradient;
    return lg_healthy(backend);
}

bool lg_resume_path(lg_job *job, const lg_request *request, lassogrid_result *result,
                    const double *lambdas, int64_t count, lg_handover *handover) {
    const lg_problem *problem = request->problem;
    double *room = lg_allocate(&job->error, problem->cols, sizeof(double) + sizeof(int32_t));
    lg_request rest = *request;
    rest.start.w = handover->w;
    rest.start.point = (lg_point){.lambda = handover->lambda, .method = LASSOGRID_METHOD_HOMOTOPY};
    const bool done = room && complete_start(problem, room, &rest.start) &&
                      lg_sweep_path(job, &rest, result, lambdas, count, handover);
    free(room);
    return done;
}
