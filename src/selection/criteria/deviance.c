#include "selection/criteria/criteria.h"
#include "selection/criteria/freedom.h"
#include "selection/criteria/noise.h"
#include "selection/measures/measures.h"

#include <string.h>

typedef struct {
    lg_call *call;
    const lassogrid_solutions *path;
    int64_t outputs, classes; /* those of the outputs that have any weight */
    lg_outcomes outcomes;
    lg_sparse transposed;
    double null_deviance;

    /* Least squares on the features that are ever selected, which tells how they depend on each
     * other. */
    lassogrid_options options;
    lassogrid_matrix y;
    lg_problem problem;
    lg_selection columns;
    lg_noise noise;

    lg_pool pool;
    lg_buffer y_room, feature_room, count_room, rank_room, start_room, shared_room;
} judging;

static bool check_data_is_the_paths(judging *r) {
    lg_call *call = r->call;
    lassogrid_error *error = &call->job.error;
    lassogrid_options options = call->options;
    options.n_classes = r->outputs;
    const int64_t row = lg_closest_fit(r->path);
    const lg_prediction fits = {.config = &call->backend->config,
                                .solutions = r->path,
                                .models = {row, 1},
                                .sample = {&call->x, &r->transposed, NULL, call->x.rows},
                                .backend = call->backend};
    double deviance = 0;
    return lg_read_outcomes(&r->outcomes, &options, call->y, error) &&
           lg_copy_rows(&call->x, &r->transposed, fits.config) &&
           lg_assess(&(lg_assessment){fits, .outcomes = &r->outcomes}, &deviance) &&
           lg_find_null_deviance(&r->outcomes, options.intercept, &r->null_deviance, error) &&
           lg_check_r2(r->path, row,
                       r->null_deviance > 0 ? 1 - deviance / r->null_deviance : r->path->r2[row], 0,
                       error);
}

static bool stage_least_squares(judging *r) {
    const lassogrid_options *given = &r->call->options;
    const int64_t rows = r->call->x.rows;
    double *y = lg_host_room(&r->pool, &r->y_room, rows, sizeof *y);
    if (!y) {
        return false;
    }
    lg_fill_noise(y, rows, 2);
    r->y = lg_view_of(lg_dense(y, rows, 1));
    r->options = lassogrid_default_options();
    r->options.intercept = given->intercept || given->family == LASSOGRID_COX;
    r->options.weights = given->weights;
    r->options.lower = given->lower;
    r->options.upper = given->upper;
    return lg_stage_problem(&r->problem, r->call->backend, &r->call->x, &r->y, &r->options, false);
}

/* Features that are too many for that count as independent, as the lasso's nearly always are. */
static bool find_dependences(judging *r) {
    const int64_t cols = r->path->n_features;
    int32_t *features = lg_host_room(&r->pool, &r->feature_room, cols, sizeof *features);
    if (!features) {
        return false;
    }
    memset(features, 0, (size_t)cols * sizeof *features);
    for (int64_t at = r->path->coef_start[0];
         at < r->path->coef_start[r->path->n_lambdas * r->outputs]; at++) {
        features[r->path->coef_feature[at]] = 1;
    }
    r->columns = (lg_selection){&r->problem, features, NULL, 0};
    for (int32_t j = 0; j < cols; j++) {
        if (features[j] && r->problem.scale[j] > 0) {
            features[r->columns.count++] = j;
        }
    }
    if (r->columns.count > 0 && !lg_find_noise(r->columns, &r->pool, &r->noise)) {
        return false;
    }
    r->noise.null = r->noise.outcome == LG_NOISE_FOUND ? r->noise.null : (lg_matrix){0};
    return true;
}

/* By λ, the features that every class has. A constant can be added to all their coefficients. */
static bool list_shared(judging *r, lassogrid_solutions *shared) {
    const lassogrid_solutions *path = r->path;
    const int64_t most =
        (path->coef_start[path->n_lambdas * r->outputs] - path->coef_start[0]) / r->classes;
    int64_t *start = lg_host_room(&r->pool, &r->start_room, path->n_lambdas + 1, sizeof *start);
    double *values =
        lg_host_room(&r->pool, &r->shared_room, most + 1, sizeof(double) + sizeof(int32_t));
    int32_t *classes = lg_host_room(&r->pool, &r->count_room, path->n_features, sizeof *classes);
    if (!start || !values || !classes) {
        return false;
    }
    int32_t *features = (int32_t *)(values + most + 1);
    memset(classes, 0, (size_t)path->n_features * sizeof *classes);
    start[0] = 0;
    for (int64_t row = 0, count = 0; row < path->n_lambdas; start[++row] = count) {
        const int64_t first = path->coef_start[row * r->outputs],
                      end = path->coef_start[(row + 1) * r->outputs];
        for (int64_t at = first; at < end; at++) {
            if (lg_is_movable(path, &r->options, at) &&
                ++classes[path->coef_feature[at]] == r->classes) {
                features[count] = path->coef_feature[at];
                values[count++] = path->coef_value[at];
            }
        }
        for (int64_t at = first; at < end; at++) {
            classes[path->coef_feature[at]] = 0;
        }
    }
    *shared = (lassogrid_solutions){.n_lambdas = path->n_lambdas,
                                    .coef_start = start,
                                    .coef_feature = features,
                                    .coef_value = values};
    return true;
}

/* Without intercepts, a class that has no rows is fitted like the others. */
static int64_t count_classes(const judging *r) {
    bool is_seen[LASSOGRID_MAX_CLASSES] = {0};
    int64_t seen = 0;
    for (int64_t i = 0; r->outputs > 1 && i < r->outcomes.rows; i++) {
        bool *own = &is_seen[(int64_t)r->outcomes.y[i]];
        seen += !*own && lg_weight_of(&r->outcomes, i) > 0;
        *own = *own || lg_weight_of(&r->outcomes, i) > 0;
    }
    return seen > 0 && r->call->options.intercept ? seen : r->outputs;
}

static bool find_freedom(judging *r, double *freedom) {
    r->classes = count_classes(r);
    lassogrid_solutions by_output = *r->path, shared;
    by_output.n_lambdas *= r->outputs;
    double *ranks = lg_host_room(&r->pool, &r->rank_room, by_output.n_lambdas, sizeof *ranks);
    if (!ranks || !lg_rank_freedom(&by_output, r->columns, r->noise.null, ranks) ||
        (r->outputs > 1 && !(list_shared(r, &shared) &&
                             lg_rank_freedom(&shared, r->columns, r->noise.null, freedom)))) {
        return false;
    }
    for (int64_t row = 0; row < r->path->n_lambdas; row++) {
        freedom[row] = r->outputs > 1 ? -freedom[row] : 0;
        for (int64_t k = 0; k < r->outputs; k++) {
            freedom[row] += ranks[row * r->outputs + k];
        }
    }
    return true;
}

/* On entry `bic` holds the coefficients' freedom. Cox's sample size is its number of events. */
static void write_criteria(const judging *r, lg_criteria_output out) {
    const lassogrid_options *options = &r->call->options;
    const bool has_intercepts = options->intercept && options->family != LASSOGRID_COX;
    const double intercepts = has_intercepts ? (double)lg_imax(r->classes - 1, 1) : 0;
    double n = 0;
    for (int64_t i = 0; i < r->outcomes.rows; i++) {
        n += lg_weight_of(&r->outcomes, i) > 0 && (!options->event || options->event[i] != 0);
    }
    for (int64_t i = 0; i < r->path->n_lambdas; i++) {
        const double deviance = (1 - r->path->r2[i]) * r->null_deviance * r->problem.mass;
        const double freedom = out.bic[i] + intercepts;
        out.aic[i] = deviance + 2 * freedom;
        out.bic[i] = deviance + log(n) * freedom;
    }
    *out.noise_variance = 1;
}

bool lg_judge_by_deviance(lg_call *call, const lassogrid_solutions *path, lg_criteria_output out) {
    judging r = {call, path, lg_outputs_of(path), .pool = {call->backend, NULL}};
    const bool done = stage_least_squares(&r) && check_data_is_the_paths(&r) &&
                      find_dependences(&r) && find_freedom(&r, out.bic) &&
                      (call->options.l1_ratio == 1 || call->options.relax ||
                       lg_trace_curvature(call, path, out.bic));
    if (done) {
        write_criteria(&r, out);
    }
    lg_release_pool(&r.pool);
    lg_close_problem(&r.problem);
    lg_free_sparse(&r.transposed);
    free(r.outcomes.y);
    return done;
}
