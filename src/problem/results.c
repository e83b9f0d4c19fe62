#include "problem/results.h"

#include <stdlib.h>
#include <string.h>

enum { ROW_FIELDS = 7 }; /* lambdas to gap */
/* Room that is never used costs only addresses, but those can be limited too. */
enum { GUESSED_GROWTH = 8, MOST_GUESSED = 1 << 24 };

lassogrid_result *lg_new_result(int64_t n_lambdas, int64_t n_features, double tol,
                                lassogrid_error *error) {
    lassogrid_result *result = lg_allocate(error, 1, sizeof *result);
    if (!result) {
        return NULL;
    }
    *result = (lassogrid_result){
        .view = {.n_lambdas = n_lambdas, .n_features = n_features},
        .tol = tol,
        .outputs = 1,
        .lambdas = lg_allocate(error, ROW_FIELDS * n_lambdas + n_features, sizeof(double)),
        .iterations = lg_allocate(error, 2 * n_lambdas + 1, sizeof(int64_t)),
        .converged = lg_allocate(error, n_lambdas, sizeof(bool) + sizeof(uint8_t)),
        .coef_feature = lg_allocate(error, 0, sizeof(int32_t)),
        .coef_value = lg_allocate(error, 0, sizeof(double)),
    };
    if (!result->lambdas || !result->iterations || !result->converged ||
        error->status != LASSOGRID_OK) {
        lassogrid_result_free(result);
        return NULL;
    }
    result->method = (uint8_t *)(result->converged + n_lambdas);
    result->radii = result->lambdas + n_lambdas;
    result->intercept = result->radii + n_lambdas;
    result->l1_norm = result->intercept + n_lambdas;
    result->r2 = result->l1_norm + n_lambdas;
    result->objective = result->r2 + n_lambdas;
    result->gap = result->objective + n_lambdas;
    result->feature_sd = result->gap + n_lambdas;
    result->coef_start = result->iterations + n_lambdas;
    result->coef_start[0] = 0;
    return result;
}

bool lg_set_outputs(lassogrid_result *result, int64_t outputs, lassogrid_error *error) {
    result->outputs = outputs;
    if (outputs > 1) {
        result->intercept = result->intercepts =
            lg_allocate(error, outputs * result->view.n_lambdas, sizeof(double));
    }
    return result->intercept != NULL;
}

lassogrid_result *lg_new_result_like(const lassogrid_result *other, int64_t n_lambdas,
                                     lassogrid_error *error) {
    const int64_t features = other->view.n_features;
    lassogrid_result *result = lg_new_result(n_lambdas, features, other->tol, error);
    if (result && !lg_set_outputs(result, other->outputs, error)) {
        lassogrid_result_free(result);
        return NULL;
    }
    if (result) {
        result->report = other->report;
        result->has_radii = other->has_radii;
        memcpy(result->feature_sd, other->feature_sd, (size_t)features * sizeof(double));
    }
    return result;
}

static bool resize_coefficients(lassogrid_result *result, int64_t capacity,
                                lassogrid_error *error) {
    result->coef_capacity = capacity;
    result->coef_feature = lg_reallocate(error, result->coef_feature, capacity, sizeof(int32_t));
    result->coef_value = lg_reallocate(error, result->coef_value, capacity, sizeof(double));
    return error->status == LASSOGRID_OK;
}

bool lg_reserve_coefficients(lassogrid_result *result, int64_t more, lassogrid_error *error) {
    const int64_t needed = result->coef_start[result->count] + more;
    if (needed <= result->coef_capacity) {
        return true;
    }
    if (needed > lg_host_memory() / (int64_t)(sizeof(double) + sizeof(int32_t))) {
        return lg_fail(error, LASSOGRID_NO_MEMORY,
                       "out of memory: the coefficients need over %.1f GB; use fewer λ",
                       (double)needed * 12 / 1e9);
    }
    return resize_coefficients(result, lg_imax(needed, 2 * result->coef_capacity), error);
}

bool lg_reserve_rows(lassogrid_result *result, lassogrid_error *error) {
    const int64_t needed = result->coef_start[result->count];
    if (needed <= result->coef_capacity) {
        return true;
    }
    const int64_t each = lg_imin(GUESSED_GROWTH * result->most_nonzeros, result->view.n_features);
    const int64_t guess = (result->view.n_lambdas - result->count) * each;
    return lg_reserve_coefficients(result, lg_imin(guess, MOST_GUESSED), error);
}

void lg_add_row(lassogrid_result *result, const lg_problem *problem, const lg_point *point,
                double gap, double centred_fit, int64_t nonzeros) {
    const int64_t row = result->count++;
    result->intercept[row] = problem->y_centre - centred_fit;
    /* Ridge has no l1 term, so its model writes the norm. */
    const double share = problem->options->l1_ratio > 0 ? problem->options->l1_ratio : 1;
    result->l1_norm[row] =
        point->measures.l1 / share * problem->y_norm / sqrt((double)problem->rows);
    result->r2[row] = 1 - point->squares;
    result->objective[row] = lg_objective(point) * problem->objective_unit;
    result->gap[row] = gap;
    result->iterations[row] = point->iterations;
    result->converged[row] = gap <= result->tol;
    result->coef_start[row + 1] = result->coef_start[row] + nonzeros;
    result->method[row] = (uint8_t)point->method;
    result->most_nonzeros = lg_imax(result->most_nonzeros, nonzeros);
}

double lg_slack_of(const lg_problem *problem, lg_weights w) {
    double terms = 0;
#pragma omp simd reduction(+ : terms)
    for (int64_t i = 0; i < w.count; i++) {
        const int64_t j = lg_listed(w.features, i);
        terms += fabs(w.values[i] * problem->weight_unit[j] * problem->centre[j]);
    }
    return lg_intercept_slack(problem, terms);
}

bool lg_add_listed_row(lassogrid_result *result, const lg_problem *problem, const lg_point *point,
                       double gap, lg_weights w) {
    const int64_t start = result->coef_start[result->count];
    if (!lg_reserve_coefficients(result, w.count, problem->backend->config.error)) {
        return false;
    }
    int64_t at = start;
    double centred_fit = 0;
    for (int64_t i = 0; i < w.count; i++) {
        const int64_t j = lg_listed(w.features, i);
        const double value = w.values[i] * problem->weight_unit[j];
        result->coef_feature[at] = (int32_t)j;
        result->coef_value[at] = value;
        centred_fit += value * problem->centre[j];
        at += w.values[i] != 0;
    }
    lg_add_row(result, problem, point, gap, centred_fit, at - start);
    return true;
}

void lg_place_row(lassogrid_result *result, int64_t to, const lassogrid_result *from, int64_t row) {
    const int64_t at = result->coef_start[to], was = from->coef_start[row];
    const size_t nonzeros = (size_t)lg_nonzeros_at(from, row);
    memmove(result->coef_feature + at, from->coef_feature + was, nonzeros * sizeof(int32_t));
    memmove(result->coef_value + at, from->coef_value + was, nonzeros * sizeof(double));
    result->lambdas[to] = from->lambdas[row];
    if (from->has_radii) {
        result->radii[to] = from->radii[row];
    }
    for (int64_t k = 0; k < from->outputs; k++) {
        result->intercept[to * from->outputs + k] = from->intercept[row * from->outputs + k];
    }
    result->l1_norm[to] = from->l1_norm[row];
    result->r2[to] = from->r2[row];
    result->objective[to] = from->objective[row];
    result->gap[to] = from->gap[row];
    result->iterations[to] = from->iterations[row];
    result->converged[to] = from->gap[row] <= result->tol;
    result->method[to] = from->method[row];
}

bool lg_copy_row(lassogrid_result *result, const lassogrid_result *from, int64_t row,
                 lassogrid_error *error) {
    const int64_t nonzeros = lg_nonzeros_at(from, row);
    if (!lg_reserve_coefficients(result, nonzeros, error)) {
        return false;
    }
    const int64_t to = result->count++;
    result->coef_start[to + 1] = result->coef_start[to] + nonzeros;
    result->most_nonzeros = lg_imax(result->most_nonzeros, nonzeros);
    lg_place_row(result, to, from, row);
    return true;
}

bool lg_append_rows(lassogrid_result *result, const lassogrid_result *from,
                    lassogrid_error *error) {
    for (int64_t row = 0; row < from->count && lg_copy_row(result, from, row, error); row++) {
    }
    return error->status == LASSOGRID_OK;
}

bool lg_recount_norms(lassogrid_result *result, const lg_problem *problem, int64_t first) {
    double *units = lg_allocate(problem->backend->config.error, problem->cols, sizeof *units);
    if (!units) {
        return false;
    }
    for (int64_t j = 0; j < problem->cols; j++) {
        units[j] = lg_norm_unit(problem, j);
    }
    for (int64_t row = first; row < result->count; row++) {
        long double norm = 0;
        for (int64_t at = result->coef_start[row]; at < result->coef_start[row + 1]; at++) {
            norm += fabs(result->coef_value[at]) * units[result->coef_feature[at]];
        }
        result->l1_norm[row] = (double)norm;
    }
    free(units);
    return true;
}

void lg_snap_to_bounds(lassogrid_result *result, const lassogrid_options *options, int64_t first) {
    const int64_t end = options->lower || options->upper ? result->coef_start[result->count] : 0;
    for (int64_t at = result->coef_start[first]; at < end; at++) {
        double *value = &result->coef_value[at];
        const double *bounds = *value > 0 ? options->upper : options->lower;
        const int32_t feature = result->coef_feature[at] % (int32_t)result->view.n_features;
        if (bounds && fabs(*value) >= LG_ON_BOUND * fabs(bounds[feature])) {
            *value = bounds[feature];
        }
    }
}

void lg_add_costs(lassogrid_report *to, const lassogrid_report *from) {
    for (int phase = 0; phase < LASSOGRID_PHASE_COUNT; phase++) {
        to->seconds[phase] += from->seconds[phase];
    }
    to->transfer_seconds += from->transfer_seconds;
    to->flops += from->flops;
}

void lg_replace_result(lassogrid_result *result, lassogrid_result *with) {
    const lassogrid_result old = *result;
    *result = *with;
    *with = old;
    lassogrid_result_free(with);
}

static bool reorder(lassogrid_result *sorted, const int64_t *order, lassogrid_error *error) {
    const int64_t places = sorted->view.n_lambdas;
    lassogrid_result *result = lg_new_result_like(sorted, sorted->count, error);
    int64_t *row_at = lg_allocate(error, places, sizeof *row_at);
    if (!result || !row_at ||
        !lg_reserve_coefficients(result, sorted->coef_start[sorted->count], error)) {
        lassogrid_result_free(result);
        free(row_at);
        return false;
    }
    for (int64_t row = 0; row < places; row++) {
        row_at[order[row]] = row;
    }
    for (int64_t place = 0; place < places; place++) {
        if (row_at[place] < sorted->count) { /* or else it was cut */
            lg_copy_row(result, sorted, row_at[place], error);
        }
    }
    lg_replace_result(sorted, result);
    free(row_at);
    return true;
}

static bool part_outputs(lassogrid_result *result, lassogrid_error *error) {
    const int64_t models = result->count * result->outputs, features = result->view.n_features;
    int64_t *start = result->view_start =
        lg_reallocate(error, result->view_start, models + 1, sizeof *start);
    int32_t *feature = result->view_feature =
        lg_reallocate(error, result->view_feature, result->coef_capacity, sizeof *feature);
    if (!start || !feature) {
        return false;
    }
    start[0] = 0;
    for (int64_t model = 0, at = 0; model < models; start[++model] = at) {
        const int64_t end = result->coef_start[model / result->outputs + 1];
        const int64_t first = model % result->outputs * features;
        for (; at < end && result->coef_feature[at] < first + features; at++) {
            feature[at] = (int32_t)(result->coef_feature[at] - first);
        }
    }
    result->view.coef_start = start;
    result->view.coef_feature = feature;
    return true;
}

bool lg_seal_result(lassogrid_result *result, const int64_t *order, lassogrid_error *error) {
    if ((order && !reorder(result, order, error)) ||
        !resize_coefficients(result, result->coef_start[result->count], error)) {
        return false;
    }
    result->report.unconverged = 0;
    memset(result->report.solved_by, 0, sizeof result->report.solved_by);
    for (int64_t row = 0; row < result->count; row++) {
        result->report.unconverged += !result->converged[row];
        result->report.solved_by[result->method[row]]++;
    }
    result->view = (lassogrid_solutions){.n_lambdas = result->count,
                                         .radii = result->has_radii ? result->radii : NULL,
                                         .n_features = result->view.n_features,
                                         .lambdas = result->lambdas,
                                         .intercept = result->intercept,
                                         .l1_norm = result->l1_norm,
                                         .r2 = result->r2,
                                         .objective = result->objective,
                                         .gap = result->gap,
                                         .iterations = result->iterations,
                                         .converged = result->converged,
                                         .coef_start = result->coef_start,
                                         .coef_feature = result->coef_feature,
                                         .coef_value = result->coef_value,
                                         .feature_sd = result->feature_sd,
                                         .n_outputs = result->outputs};
    return result->outputs == 1 || part_outputs(result, error);
}

const lassogrid_solutions *lassogrid_result_solutions(const lassogrid_result *result) {
    return &result->view;
}

const lassogrid_report *lassogrid_result_report(const lassogrid_result *result) {
    return &result->report;
}

void lassogrid_result_free(lassogrid_result *result) {
    if (result) {
        free(result->lambdas);
        free(result->iterations);
        free(result->converged);
        free(result->coef_feature);
        free(result->coef_value);
        free(result->intercepts);
        free(result->view_start);
        free(result->view_feature);
        free(result);
    }
}
