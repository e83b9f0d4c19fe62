/* The calls that apply a path's models to data. */
#include "api/check.h"
#include "api/footprint.h"
#include "backend/select.h"
#include "design/gpu.h"
#include "families/response.h"
#include "selection/measures/means.h"
#include "selection/measures/measures.h"

#define REFUSE(...) lg_fail(&a->failure, LASSOGRID_INVALID, __VA_ARGS__)

/* Less work ends before other threads would be awake. */
static const double FEWEST_FLOPS_TO_SHARE = 2e7;
static const double FLOPS_FOR_A_MEAN = 50;

typedef struct {
    lassogrid_error failure;
    lassogrid_options options; /* only what these calls read */
    lg_prediction fits;
    bool link;
    lg_outcomes outcomes;
    lassogrid_measure measure;
    double *values, *r2;
} application;

/* On the GPU that holds X, if one does. */
static bool run_beside_x(application *a, bool (*body)(void *context)) {
    const lg_backend_config *config = a->fits.config;
    const char *home = a->fits.sample.x->device;
    lg_device device;
    if (home && lg_parse_device(home, &device, config->error)) {
        a->fits.backend = lg_open_backend(device, *config);
    }
    if (config->error->status == LASSOGRID_OK) {
        lg_with_crew(config->threads, body, a);
    }
    if (a->fits.backend) {
        a->fits.backend->ops->close(a->fits.backend);
    }
    return config->error->status == LASSOGRID_OK;
}

static bool run(application *a, const lassogrid_matrix *given, bool (*body)(void *context)) {
    lassogrid_error *error = &a->failure;
    lassogrid_matrix x = *given;
    const int64_t outputs = lg_outputs_of(a->fits.solutions),
                  width = a->fits.models.count * outputs;
    const int64_t *start = a->fits.solutions->coef_start + a->fits.models.first * outputs;
    const double flops =
        (double)(start[width] - start[0]) * (2 + 24.0 / (double)width) +
        (a->options.family == LASSOGRID_GAUSSIAN ? 0 : FLOPS_FOR_A_MEAN * (double)width);
    const int wanted = a->options.threads ? a->options.threads : lg_default_threads();
    lg_backend_config config = {
        .threads = (double)x.rows * flops < FEWEST_FLOPS_TO_SHARE ? 1 : wanted, .error = error};
    lg_sparse copy = {0};
    lg_reader reader = {0};
    a->fits.config = &config;
    a->fits.sample = (lg_sample){&x, &copy, NULL, x.rows};
    const bool done = lg_prediction_fits(&x, a->fits.predictions, width, &config.threads, error) &&
                      lg_attach_reader(&reader, &x, error) && lg_open_rows(&x, &copy, &config) &&
                      run_beside_x(a, body);
    a->fits = (lg_prediction){0};
    lg_free_sparse(&copy);
    lg_close_reader(&reader, error);
    return done && error->status == LASSOGRID_OK;
}

/* For an X that has passed its check. */
static bool take_models(application *a, const lassogrid_solutions *solutions, int64_t row,
                        const lassogrid_matrix *x) {
    const bool every = row == LASSOGRID_EVERY_LAMBDA;
    if (!lg_check_solutions(solutions, every ? NULL : &row, x, &a->failure)) {
        return false;
    }
    a->fits.solutions = solutions;
    a->fits.models = (lg_range){every ? 0 : row, every ? solutions->n_lambdas : 1};
    return true;
}

static bool take_options(application *a, const lassogrid_options *given, int64_t rows) {
    const lassogrid_options o = given ? *given : lassogrid_default_options();
    const int64_t outputs = lg_outputs_of(a->fits.solutions);
    a->options = (lassogrid_options){.family = o.family,
                                     .n_classes = o.family == LASSOGRID_MULTINOMIAL ? outputs : 0,
                                     .offset = o.offset,
                                     .event = o.event,
                                     .start = o.start,
                                     .strata = o.strata,
                                     .ties = o.ties,
                                     .weights = o.weights,
                                     .threads = o.threads,
                                     .joint = o.joint};
    return lg_check_family(&a->options, &a->failure) && lg_check_threads(o.threads, &a->failure) &&
           lg_check_outputs(a->fits.solutions, &a->options, &a->failure) &&
           lg_check_offset(o.offset, rows, lg_offsets_per_row(o.family, outputs), &a->failure);
}

static bool check_targets(application *a, const lassogrid_matrix *y) {
    const int64_t outputs = lg_outputs_of(a->fits.solutions);
    return outputs == 1 || a->options.family == LASSOGRID_MULTINOMIAL
               ? lg_check_one_target(y, &a->failure)
               : y->cols == outputs ||
                     REFUSE("y has %ld column%s, but the solutions have %ld outputs", y->cols,
                            y->cols > 1 ? "s" : "", outputs);
}

static bool take_outcomes(application *a, const lassogrid_matrix *given) {
    lassogrid_matrix y = *given;
    lg_reader reader = {0};
    if (check_targets(a, &y) && lg_check_weights(a->options.weights, y.rows, &a->failure) &&
        lg_attach_reader(&reader, &y, &a->failure)) {
        lg_read_outcomes(&a->outcomes, &a->options, &y, &a->failure);
    }
    lg_close_reader(&reader, &a->failure);
    return a->failure.status == LASSOGRID_OK;
}

/* ---- Predictions ---- */

/* A far-out row does not spoil the others' risks, but with none in range there is no answer. */
static bool check_risks(application *a) {
    const lg_prediction *p = &a->fits;
    const int64_t count = p->sample.count * p->models.count;
    return count == 0 || lg_count_lost_risks(p->predictions, count) < count ||
           REFUSE("every relative risk " LG_LOST_RISKS);
}

static bool respond(void *context) {
    application *a = context;
    lg_prediction *p = &a->fits;
    const lg_link link = {a->options.family, lg_outputs_of(p->solutions), a->options.offset,
                          a->link};
    if (!lg_predict(p)) {
        return false;
    }
    lg_find_means(link, p->predictions, p->sample.count, p->models.count, p->config->threads);
    return a->link || link.family != LASSOGRID_COX || check_risks(a);
}

lassogrid_status lassogrid_predict(const lassogrid_solutions *solutions, int64_t row,
                                   const lassogrid_matrix *x, int threads, double *predictions,
                                   lassogrid_error *error) {
    application a = {.options.threads = threads, .fits.predictions = predictions};
    if (lg_check_matrix(x, "X", &a.failure) && take_models(&a, solutions, row, x) &&
        lg_check_threads(threads, &a.failure) &&
        lg_check_given(predictions, "predictions", &a.failure)) {
        run(&a, x, respond);
    }
    return lg_hand_back(&a.failure, error);
}

lassogrid_status lassogrid_respond(const lassogrid_solutions *solutions, int64_t row,
                                   const lassogrid_matrix *x, const lassogrid_options *options,
                                   bool link, double *predictions, lassogrid_error *error) {
    application a = {.fits.predictions = predictions, .link = link};
    if (lg_check_matrix(x, "X", &a.failure) && take_models(&a, solutions, row, x) &&
        take_options(&a, options, x->rows) &&
        lg_check_given(predictions, "predictions", &a.failure)) {
        run(&a, x, respond);
    }
    return lg_hand_back(&a.failure, error);
}

/* ---- Scores ---- */

static bool score(void *context) {
    const application *a = context;
    return lg_score(&(lg_assessment){a->fits, &a->outcomes, a->measure, false}, a->values, a->r2);
}

lassogrid_status lassogrid_assess(const lassogrid_solutions *solutions, const lassogrid_matrix *x,
                                  const lassogrid_matrix *y, const lassogrid_options *options,
                                  lassogrid_measure measure, double *values, double *r2,
                                  lassogrid_error *error) {
    application a = {.measure = measure, .values = values, .r2 = r2};
    if (lg_check_data(x, y, &a.failure) && take_models(&a, solutions, LASSOGRID_EVERY_LAMBDA, x) &&
        take_options(&a, options, x->rows) &&
        lg_check_measure(a.options.family, measure, &a.failure) &&
        lg_check_given(values, "values", &a.failure) && take_outcomes(&a, y)) {
        run(&a, x, score);
    }
    free(a.outcomes.y);
    return lg_hand_back(&a.failure, error);
}

lassogrid_status lassogrid_score(const lassogrid_solutions *solutions, const lassogrid_matrix *x,
                                 const lassogrid_matrix *y, const double *weights, int threads,
                                 double *mse, double *r2, lassogrid_error *error) {
    const lassogrid_options options = {.weights = weights, .threads = threads, .joint = true};
    lassogrid_error failure = {0};
    return lg_check_given(mse, "mse", &failure) && lg_check_given(r2, "r2", &failure)
               ? lassogrid_assess(solutions, x, y, &options, LASSOGRID_MEASURE_MSE, mse, r2, error)
               : lg_hand_back(&failure, error);
}

/* ---- Cox's baseline hazard ---- */

static bool check_hazard(application *a, int64_t row, const double *times, int64_t count) {
    if (a->options.family != LASSOGRID_COX) {
        return REFUSE("a baseline hazard is for the cox family, but family is %s",
                      lassogrid_family_name(a->options.family));
    }
    if (row == LASSOGRID_EVERY_LAMBDA) {
        return REFUSE("a baseline hazard is for one λ at a time");
    }
    if (!times || count < 1) {
        return REFUSE("times is NULL or empty");
    }
    for (int64_t i = 0; i < count; i++) {
        if (isnan(times[i])) {
            return REFUSE("times[%ld] is NaN", i);
        }
    }
    return true;
}

lassogrid_status lassogrid_hazard(const lassogrid_solutions *solutions, int64_t row,
                                  const lassogrid_matrix *x, const lassogrid_matrix *y,
                                  const lassogrid_options *options, const double *times,
                                  int64_t n_times, double *hazard, lassogrid_error *error) {
    application a = {.link = true};
    if (lg_check_data(x, y, &a.failure) && take_models(&a, solutions, row, x) &&
        take_options(&a, options, x->rows) && check_hazard(&a, row, times, n_times) &&
        lg_check_given(hazard, "hazard", &a.failure) && take_outcomes(&a, y)) {
        double *eta = a.fits.predictions = lg_allocate(&a.failure, x->rows, sizeof *eta);
        if (eta && run(&a, x, respond)) {
            lg_find_hazard(&a.outcomes, eta, times, n_times, hazard, &a.failure);
        }
        free(eta);
    }
    free(a.outcomes.y);
    return lg_hand_back(&a.failure, error);
}
