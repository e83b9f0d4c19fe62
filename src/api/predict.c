/* lassogrid_predict and lassogrid_score. */
#include "api/check.h"
#include "api/footprint.h"
#include "backend/select.h"
#include "design/gpu.h"
#include "selection/prediction.h"

/* Less work ends before other threads would be awake. */
static const double FEWEST_FLOPS_TO_SHARE = 2e7;

/* On the GPU that holds X, if one does. */
static bool run_beside_x(lg_prediction *request) {
    const lg_backend_config *config = request->config;
    const char *home = request->sample.x->device;
    lg_device device;
    if (home && lg_parse_device(home, &device, config->error)) {
        request->backend = lg_open_backend(device, *config);
    }
    if (config->error->status == LASSOGRID_OK) {
        lg_with_crew(config->threads, lg_predict, request);
    }
    if (request->backend) {
        request->backend->ops->close(request->backend);
    }
    return config->error->status == LASSOGRID_OK;
}

static bool run(lg_prediction request, int threads, lassogrid_error *error) {
    const lassogrid_matrix *x = request.sample.x;
    const int64_t *start = request.solutions->coef_start + request.models.first;
    const double flops = (double)x->rows * (double)(start[request.models.count] - start[0]) *
                         (2 + 24.0 / (double)request.models.count);
    const int wanted = threads ? threads : lg_default_threads();
    lg_backend_config config = {.threads = flops < FEWEST_FLOPS_TO_SHARE ? 1 : wanted,
                                .error = error};
    lg_sparse copy = {0};
    request.config = &config;
    request.sample = (lg_sample){x, &copy, NULL, x->rows};
    const bool done =
        lg_prediction_fits(x, request.predictions, request.models.count, &config.threads, error) &&
        lg_open_rows(x, &copy, &config) && run_beside_x(&request);
    lg_free_sparse(&copy);
    return done;
}

lassogrid_status lassogrid_predict(const lassogrid_solutions *solutions, int64_t row,
                                   const lassogrid_matrix *x, int threads, double *predictions,
                                   lassogrid_error *error) {
    lassogrid_error failure = {0};
    const bool every = row == LASSOGRID_EVERY_LAMBDA;
    if (lg_check_matrix(x, "X", &failure) &&
        lg_check_solutions(solutions, every ? NULL : &row, x, &failure) &&
        lg_check_threads(threads, &failure) &&
        lg_check_given(predictions, "predictions", &failure)) {
        run((lg_prediction){.solutions = solutions,
                            .models = {every ? 0 : row, every ? solutions->n_lambdas : 1},
                            .sample.x = x,
                            .predictions = predictions},
            threads, &failure);
    }
    return lg_hand_back(&failure, error);
}

/* In the request's unit. Measuring from a value of y leaves a constant y exactly 0. */
static double variance_of_y(const lg_prediction *p) {
    int64_t first = 0;
    while (p->weights && p->weights[first] == 0) {
        first++;
    }
    const double origin = p->unit * lg_element(p->y, first, 0);
    long double moments[2] = {0, 0};
    for (int pass = 0; pass < 2; pass++) {
        const double mean = (double)moments[0];
        for (int64_t i = 0; i < p->y->rows; i++) {
            const double off = p->unit * lg_element(p->y, i, 0) - origin - mean;
            moments[pass] += (p->weights ? p->weights[i] : 1) / p->mass * (pass ? off * off : off);
        }
    }
    return (double)moments[1];
}

static void score_on_host_y(lg_prediction request, int threads, double *r2,
                            lassogrid_error *error) {
    request.mass = lg_sample_mass(&(lg_sample){.count = request.y->rows}, request.weights);
    request.unit = lg_error_unit(request.y);
    const double variance = variance_of_y(&request);
    const int64_t count = run(request, threads, error) ? request.models.count : 0;
    for (int64_t i = 0; i < count; i++) {
        const double squares = request.squares[i];
        r2[i] = variance > 0 ? 1 - squares / variance : squares == 0;
        request.squares[i] = squares / request.unit / request.unit;
    }
}

static void score(lg_prediction request, int threads, double *r2, lassogrid_error *error) {
    lassogrid_matrix y = *request.y;
    lg_reader reader = {0};
    void *copy = lg_attach_reader(&reader, &y, error) ? lg_fetch_column(&y, error) : NULL;
    lg_close_reader(&reader, error);
    request.y = &y;
    if (error->status == LASSOGRID_OK && lg_check_finite(&y, "y", error)) {
        score_on_host_y(request, threads, r2, error);
    }
    free(copy);
}

lassogrid_status lassogrid_score(const lassogrid_solutions *solutions, const lassogrid_matrix *x,
                                 const lassogrid_matrix *y, const double *weights, int threads,
                                 double *mse, double *r2, lassogrid_error *error) {
    lassogrid_error failure = {0};
    if (lg_check_data(x, y, &failure) && lg_check_one_target(y, &failure) &&
        lg_check_solutions(solutions, NULL, x, &failure) && lg_check_threads(threads, &failure) &&
        lg_check_weights(weights, x->rows, &failure) && lg_check_given(mse, "mse", &failure) &&
        lg_check_given(r2, "r2", &failure)) {
        score((lg_prediction){.solutions = solutions,
                              .models = {0, solutions->n_lambdas},
                              .sample.x = x,
                              .y = y,
                              .weights = weights,
                              .squares = mse},
              threads, r2, &failure);
    }
    return lg_hand_back(&failure, error);
}
