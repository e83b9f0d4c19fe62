#include "solvers/batch/models.h"

#include "solvers/batch/routes.h"
#include "solvers/grid/grid.h"
#include "solvers/path/target.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    lg_batch *batch;
    lg_problem problem; /* scaled to the current target */
    lg_chunk chunk;
    lg_matrix w;          /* the chunk's, on the host */
    const int64_t *ranks; /* by place in the grid, or NULL */
    /* By feature, for a weight of 1. */
    double *norm_unit, *rounding_unit;
    int32_t *every_feature;

    bool has_own_grid; /* the options', which a target that goes alone lays again */

    /* One of these. */
    lassogrid_result *joint;
    lg_path_taker *take;
    void *context;

    lg_pool pool;
    lg_buffer feature_room, rank_room;
} writing;

typedef struct {
    double norm, centred_fit, terms, ridge, rounding, zeros;
} row_sums;

LG_VECTORISED static row_sums convert(const writing *s, const double *restrict w,
                                      double *restrict values) {
    const lg_problem *problem = &s->problem;
    const double *unit = problem->weight_unit, *centre = problem->centre;
    const double *ridges = problem->ridge ? problem->ridge : unit; /* then its sum is not used */
    const double *norm_unit = s->norm_unit, *rounding_unit = s->rounding_unit;
    double norm = 0, centred_fit = 0, terms = 0, ridge = 0, rounding = 0, zeros = 0;
#pragma omp simd reduction(+ : norm, centred_fit, terms, ridge, rounding, zeros)
    for (int64_t j = 0; j < problem->cols; j++) {
        values[j] = w[j] * unit[j];
        norm += fabs(w[j]) * norm_unit[j];
        centred_fit += values[j] * centre[j];
        terms += fabs(values[j] * centre[j]);
        ridge += ridges[j] * w[j] * w[j];
        rounding += fabs(w[j]) * rounding_unit[j];
        zeros += values[j] == 0 ? 1 : 0;
    }
    return (row_sums){norm, centred_fit, terms, ridge, rounding, zeros};
}

static void close_up(int32_t *features, double *values, int64_t cols) {
    for (int32_t j = 0, at = 0; j < cols; j++) {
        features[at] = j;
        values[at] = values[j];
        at += values[j] != 0;
    }
}

static double gap_of(const writing *s, lg_point *point, row_sums sums, double lambda) {
    const lg_common *common = s->batch->common;
    const lg_problem *problem = &s->problem;
    if (!common->by_rows) {
        lg_point firm = *point;
        if (common->low > 0) { /* the loss curves as that much more λ would, even at λ = 0 */
            firm.lambda += common->low * common->ridge->lambda_unit / problem->lambda_unit;
            firm.measures.ridge *= point->lambda / firm.lambda;
        }
        return lg_relative_gap(&firm, problem, lg_intercept_slack(problem, sums.terms));
    }
    point->measures.ridge = sums.ridge / problem->y_norm;
    return lg_gap_by_rows(common, point, lambda,
                          lg_rounding_unit(problem, -1) + sums.rounding / problem->y_norm);
}

static bool add_row(const writing *s, lassogrid_result *result, int64_t i, int64_t place) {
    const lg_batch *batch = s->batch;
    const lg_chunk *chunk = &s->chunk;
    const int64_t k = chunk->targets.first + i, rank = s->ranks ? s->ranks[place] : place;
    const int64_t column = rank * chunk->targets.count + i, cols = s->problem.cols;
    if (!lg_reserve_coefficients(result, cols, &batch->job->error)) {
        return false;
    }
    const int64_t row = result->count, at = result->coef_start[row];
    const double lambda = lg_ranked_lambda(chunk->grids, k, rank);
    const row_sums sums = convert(s, lg_column(s->w, column), result->coef_value + at);
    if (sums.zeros > 0) {
        close_up(result->coef_feature + at, result->coef_value + at, cols);
    } else {
        memcpy(result->coef_feature + at, s->every_feature, (size_t)cols * sizeof(int32_t));
    }
    lg_point point = chunk->points[column];
    const bool is_start =
        batch->lambda_max && lg_solving_lambda(batch, chunk->grids, k, rank) > batch->lambda_max[k];
    const bool is_zero = is_start && sums.zeros == (double)cols;
    const double gap = is_zero ? 0 : gap_of(s, &point, sums, lambda);
    point.method = is_start ? LASSOGRID_METHOD_ZERO : point.method;
    point.iterations = is_start ? 0 : point.iterations;
    result->lambdas[row] = lambda;
    lg_add_row(result, &s->problem, &point, gap, sums.centred_fit, cols - (int64_t)sums.zeros);
    result->l1_norm[row] = sums.norm;
    lg_snap_to_bounds(result, s->problem.options, row);
    return lg_is_sure(batch, &point, gap);
}

/* Adds all the rows of the chunk's target i, or none. */
static bool add_rows(writing *s, lassogrid_result *result, int64_t i) {
    const int64_t before = result->count;
    bool is_sure = true;
    lg_scale_problem(&s->problem, s->batch, s->chunk.targets.first + i);
    for (int64_t place = 0; is_sure && place < s->chunk.grids->count; place++) {
        is_sure = add_row(s, result, i, place);
    }
    result->count = is_sure ? result->count : before;
    return is_sure;
}

lassogrid_result *lg_new_models(const lg_common *common, int64_t count, lassogrid_error *error) {
    const lg_problem *problem = &common->problem;
    lassogrid_result *result = lg_new_result(count, problem->cols, common->options.tol, error);
    if (result) {
        memcpy(result->feature_sd, problem->sd, (size_t)problem->cols * sizeof(double));
        result->has_radii = common->options.radii != NULL;
    }
    return result;
}

/* NULL if the chunk's answer will not do, and on failure. */
static lassogrid_result *path_from_chunk(writing *s, int64_t i) {
    lg_batch *batch = s->batch;
    const lg_chunk *chunk = &s->chunk;
    lassogrid_error *error = &batch->job->error;
    const int64_t count = chunk->grids->count, cols = s->problem.cols;
    int64_t entries = cols; /* a row is spread out before it is closed up */
    for (int64_t rank = 0; rank < count; rank++) {
        const lg_point *point = &chunk->points[rank * chunk->targets.count + i];
        entries += batch->lambda_max ? (int64_t)point->measures.nonzeros : cols;
    }
    lassogrid_result *path = lg_new_models(batch->common, count, error);
    if (!path || !lg_reserve_coefficients(path, entries, error) || !add_rows(s, path, i) ||
        !lg_seal_result(path, NULL, error)) {
        lassogrid_result_free(path);
        return NULL;
    }
    lg_describe_run(&path->report, batch->job, batch->pool.backend);
    path->report.lambda_max = batch->lambda_max ? batch->lambda_max[chunk->targets.first + i] *
                                                      batch->common->problem.lambda_unit
                                                : INFINITY;
    return path;
}

static bool write_alone(writing *s, int64_t k, const lg_grids *grids) {
    lassogrid_result *path = lg_solve_alone(s->batch, k, s->has_own_grid ? NULL : grids);
    if (!path || !s->joint) {
        return path && s->take(s->context, k, path);
    }
    lg_add_costs(&s->joint->report, &path->report);
    const bool done = lg_append_rows(s->joint, path, &s->batch->job->error);
    lassogrid_result_free(path);
    return done;
}

static bool write_target(writing *s, int64_t i) {
    const int64_t k = s->chunk.targets.first + i;
    if (s->chunk.is_solved[i] && s->joint && add_rows(s, s->joint, i)) {
        return true;
    }
    lassogrid_result *path = s->chunk.is_solved[i] && !s->joint ? path_from_chunk(s, i) : NULL;
    return path ? s->take(s->context, k, path) : write_alone(s, k, s->chunk.grids);
}

static bool open_writing(writing *s, const lg_grids *grids) {
    const lg_problem *problem = &s->batch->common->problem;
    const int64_t cols = problem->cols;
    s->problem = *problem;
    s->chunk.grids = grids;
    s->norm_unit = lg_host_room(&s->pool, &s->feature_room, 3 * cols, sizeof(double));
    int64_t *ranks = lg_host_room(&s->pool, &s->rank_room, grids->count, sizeof *ranks);
    if (!s->norm_unit || !ranks) {
        return false;
    }
    s->rounding_unit = s->norm_unit + cols;
    s->every_feature = (int32_t *)(s->rounding_unit + cols);
    for (int32_t j = 0; j < cols; j++) {
        const bool is_out = problem->penalty[j] >= LG_EXCLUDED;
        s->norm_unit[j] = is_out ? 0 : lg_norm_unit(problem, j) * problem->weight_unit[j];
        s->rounding_unit[j] = lg_rounding_unit(problem, j);
        s->every_feature[j] = j;
    }
    for (int64_t rank = 0; grids->order && rank < grids->count; rank++) {
        ranks[grids->order[rank]] = rank;
        s->ranks = ranks;
    }
    return true;
}

static bool write_all(writing *s, const lg_grids *grids) {
    lg_batch *batch = s->batch;
    bool going = true;
    if (!grids || !lg_suits_chunks(batch->common, grids->count, true)) {
        for (int64_t k = 0; going && k < batch->count; k++) {
            going = write_alone(s, k, grids);
        }
        return going;
    }
    s->pool.backend = batch->pool.backend;
    for (going = open_writing(s, grids); going && lg_next_chunk(batch, &s->chunk);) {
        lg_enter_phase(batch->job, LASSOGRID_PHASE_STORE);
        s->w = lg_host_view(&batch->pool, &batch->view_room, s->chunk.w);
        for (int64_t i = 0; going && i < s->chunk.targets.count; i++) {
            going = s->w.data && write_target(s, i);
        }
    }
    lg_release_pool(&s->pool);
    return lg_healthy(batch->pool.backend);
}

bool lg_solve_batch_paths(lg_batch *batch, const lg_grids *grids, lg_path_taker *take,
                          void *context) {
    const lassogrid_options *options = &batch->common->options;
    writing s = {batch, .has_own_grid = !grids, .take = take, .context = context};
    if (grids || !lg_suits_chunks(batch->common, options->n_lambdas, true)) {
        return write_all(&s, grids);
    }
    lassogrid_error *error = &batch->job->error;
    const int64_t count = options->n_lambdas, stride = options->lambdas ? 0 : count;
    double *lambdas = lg_allocate(error, count + batch->count * (stride + 1), sizeof *lambdas);
    int64_t *order = NULL;
    const bool done =
        lambdas &&
        (options->lambdas ? lg_sort_grid(options->lambdas, count, false, lambdas, &order, error)
                          : lg_lay_grids(batch, lambdas + batch->count * count, lambdas)) &&
        write_all(&s, &(lg_grids){stride ? lambdas : options->lambdas, count, stride, order});
    free(lambdas);
    free(order);
    return done;
}

lassogrid_result *lg_solve_batch_models(lg_batch *batch, const double *lambdas) {
    const lg_common *common = batch->common;
    lassogrid_error *error = &batch->job->error;
    writing s = {batch, .joint = lg_new_models(common, batch->count, error)};
    const int64_t likely = common->ridge ? batch->count * common->problem.cols : 0;
    if (s.joint && lg_reserve_coefficients(s.joint, likely, error) &&
        write_all(&s, &(lg_grids){lambdas, 1, 1, NULL}) && lg_seal_result(s.joint, NULL, error)) {
        return s.joint;
    }
    lassogrid_result_free(s.joint);
    return NULL;
}
