/* Every option of the model becomes a penalty and bounds for each feature. */
#include "problem/problem.h"

static double deviation_of(const lg_problem *problem, int64_t j) {
    return problem->options->standardize && problem->sd[j] > 0 ? problem->sd[j] : 1;
}

static double factor_of(const lassogrid_options *options, int64_t j) {
    return options->penalty_factor ? options->penalty_factor[j] : 1;
}

double lg_norm_unit(const lg_problem *problem, int64_t feature) {
    return factor_of(problem->options, feature) * deviation_of(problem, feature);
}

static bool is_plain(const lassogrid_options *options, int64_t cols) {
    bool plain = options->l1_ratio == 1;
    for (int64_t j = 0; j < cols && (options->penalty_factor || options->lower || options->upper);
         j++) {
        plain = plain && factor_of(options, j) > 0 &&
                (!options->lower || options->lower[j] == -INFINITY) &&
                (!options->upper || options->upper[j] == INFINITY);
    }
    return plain;
}

/* `unit` is d_j·w_j for a staged weight of 1, over y's standard deviation. */
static void stage_general(lg_problem *problem, int64_t j, double unit, double ridge_scale) {
    const lassogrid_options *options = problem->options;
    const double lower = options->lower ? options->lower[j] : -INFINITY;
    const double upper = options->upper ? options->upper[j] : INFINITY;
    const bool excluded =
        problem->penalty[j] >= LG_EXCLUDED || lower == upper || problem->weight_unit[j] == 0;
    problem->ridge[j] = excluded ? 0 : problem->penalty[j] * unit * ridge_scale;
    problem->penalty[j] = excluded ? LG_EXCLUDED : problem->penalty[j] * options->l1_ratio;
    problem->lower[j] = excluded ? -INFINITY : lower / problem->weight_unit[j];
    problem->upper[j] = excluded ? INFINITY : upper / problem->weight_unit[j];
    problem->has_caps |= isnormal(problem->lower[j]) || isnormal(problem->upper[j]);
    problem->stiffness += problem->ridge[j] > 0 ? 0.5 / problem->ridge[j] : 0;
    problem->unpenalised += problem->penalty[j] + problem->ridge[j] == 0;
}

bool lg_stage_penalties(lg_problem *problem) {
    const lassogrid_options *options = problem->options;
    const int64_t cols = problem->cols;
    if (!is_plain(options, cols)) {
        problem->ridge =
            lg_host_room(&problem->pool, &problem->general_arrays, 3 * cols, sizeof(double));
        if (!problem->ridge) {
            return false;
        }
        problem->lower = problem->ridge + cols;
        problem->upper = problem->lower + cols;
    }
    const bool summed = options->loss == LASSOGRID_LOSS_SUM;
    const double root_rows = sqrt((double)problem->rows), y_sd = problem->y_norm / root_rows;
    problem->lambda_unit = (summed ? 2 * problem->mass : 1) * y_sd;
    problem->objective_unit = problem->lambda_unit * y_sd;
    problem->min_penalty = LG_EXCLUDED;
    problem->stiffness = problem->twin_error = problem->inverse_norm = 0;
    problem->unpenalised = 0;
    problem->has_caps = false;
    for (int64_t j = 0; j < cols; j++) {
        const double scale = problem->scale[j];
        const double unit = options->standardize && options->intercept
                                ? 1
                                : scale * root_rows * deviation_of(problem, j);
        problem->weight_unit[j] = problem->y_norm * scale;
        problem->penalty[j] =
            scale > 0 ? lg_min(factor_of(options, j) * unit, LG_EXCLUDED) : LG_EXCLUDED;
        if (problem->ridge) {
            stage_general(problem, j, unit, (summed ? 2 : 1) * (1 - options->l1_ratio) * y_sd);
        }
        if (problem->penalty[j] > 0) {
            problem->min_penalty = lg_min(problem->min_penalty, problem->penalty[j]);
        }
    }
    return true;
}

lg_matrix lg_upload_terms(const lg_problem *problem, lg_pool *pool, lg_buffer *device,
                          lg_buffer *host, const int32_t *features, int64_t count) {
    const double *by_feature[LG_TERMS] = {problem->linear, problem->penalty, problem->ridge,
                                          problem->lower, problem->upper};
    const lg_matrix terms =
        lg_device_room(pool, device, count, lg_is_general(problem) ? LG_TERMS : LG_PLAIN_TERMS);
    double *values = lg_host_room(pool, host, terms.cols * count, sizeof *values);
    for (int64_t term = 0; values && term < terms.cols; term++) {
        for (int64_t i = 0; i < count; i++) {
            values[term * count + i] = by_feature[term][features ? features[i] : i];
        }
    }
    pool->backend->ops->upload(pool->backend, terms, values);
    return terms;
}
