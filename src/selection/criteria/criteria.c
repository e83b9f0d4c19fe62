#include "selection/criteria/criteria.h"

#include "selection/criteria/freedom.h"
#include "selection/criteria/noise.h"
#include "selection/prediction.h"
#include "solvers/least_squares/least_squares.h"

/* R² from the data must be this near the path's, beyond the rounding of offsets. */
static const double SAME_R2 = 1e-6;
/* Where least squares leaves less of y's squares, R² has too few digits to give the RSS. */
static const double CLOSE_FIT = 1e-6;

#define REFUSE(...) lg_fail(r->problem->backend->config.error, LASSOGRID_INVALID, __VA_ARGS__)

typedef struct {
    const lassogrid_solutions *path;
    lg_criteria_output out;

    lg_problem *problem;
    lg_pool pool;
    lg_selection columns; /* those that may be fitted */
    int64_t rows;         /* of positive weight */
    lg_noise noise;
    lg_sparse transposed;
    lg_buffer column_room, gram_room;
} judging;

static bool list_columns(judging *r) {
    lg_problem *problem = r->problem;
    int32_t *features = lg_host_room(&r->pool, &r->column_room, problem->cols, sizeof *features);
    if (!features) {
        return false;
    }
    r->columns = (lg_selection){problem, features, NULL, lg_list_fitted(problem, features)};
    r->rows = lg_spare_rows(problem) + problem->options->intercept;
    return true;
}

/* Writes these rows' squared residuals, as shares of y's squares. */
static bool measure_rows(judging *r, lg_range rows, double *shares) {
    const lg_problem *problem = r->problem;
    lg_prediction measuring = {.config = &problem->backend->config,
                               .solutions = r->path,
                               .models = rows,
                               .sample = {problem->x, &r->transposed, NULL, problem->rows},
                               .y = problem->targets,
                               .weights = problem->options->weights,
                               .mass = problem->mass,
                               .unit = sqrt((double)problem->rows) / problem->y_norm,
                               .squares = shares};
    return lg_predict(&measuring);
}

int64_t lg_closest_fit(const lassogrid_solutions *path) {
    int64_t row = 0;
    for (int64_t i = 1; i < path->n_lambdas; i++) {
        row = path->r2[i] > path->r2[row] ? i : row;
    }
    return row;
}

bool lg_check_r2(const lassogrid_solutions *path, int64_t row, double r2, double rounding,
                 lassogrid_error *error) {
    return fabs(r2 - path->r2[row]) <= SAME_R2 + rounding ||
           lg_fail(error, LASSOGRID_INVALID,
                   "the path did not come from these data and options: at λ = %g its R² is %.7g, "
                   "but %.7g on them",
                   path->lambdas[row], path->r2[row], r2);
}

static bool check_data_is_the_paths(judging *r) {
    const lassogrid_solutions *path = r->path;
    const lg_problem *problem = r->problem;
    const int64_t row = lg_closest_fit(path);
    double share = 0, terms = 0;
    for (int64_t at = path->coef_start[row]; at < path->coef_start[row + 1]; at++) {
        terms += fabs(path->coef_value[at] * problem->centre[path->coef_feature[at]]);
    }
    return measure_rows(r, (lg_range){row, 1}, &share) &&
           lg_check_r2(path, row, 1 - share, 16 * lg_intercept_slack(problem, terms),
                       problem->backend->config.error);
}

static bool trace_freedom(judging *r, double *freedom) {
    lg_problem *problem = r->problem;
    const int64_t count = r->columns.count;
    double *gram = lg_host_room(&r->pool, &r->gram_room, count * count, sizeof *gram);
    return gram && problem->backend->ops->download(problem->backend, gram, r->noise.gram) &&
           lg_trace_freedom(r->path, r->columns, lg_dense(gram, count, count), freedom);
}

static bool refuse_exact_fit(judging *r) {
    return REFUSE("least squares fits y exactly, which leaves no noise for AIC and BIC to "
                  "estimate; choose by cv instead");
}

static bool find_noise(judging *r) {
    const int64_t count = r->columns.count;
    if (lg_shares_freedom(r->problem) && count > LG_MAX_DECOMPOSED) {
        return REFUSE("with a ridge term, AIC and BIC take at most %d features, and there are %ld; "
                      "choose by cv instead",
                      LG_MAX_DECOMPOSED, count);
    }
    if (!lg_find_noise(r->columns, &r->pool, &r->noise)) {
        return false;
    }
    switch (r->noise.outcome) {
    case LG_NO_SPARE_ROWS:
        return REFUSE("AIC and BIC estimate the noise by least squares on all %ld features, which "
                      "needs more rows than the %ld that there are; choose by cv instead",
                      count, r->rows);
    case LG_RANK_UNKNOWN:
        return REFUSE("AIC and BIC need the rank of the %ld features, and over %d are too many to "
                      "find it when some nearly, or over %d exactly, depend on others; choose by "
                      "cv instead",
                      count, LG_MAX_DECOMPOSED, LG_MAX_NULLITY);
    case LG_EXACT_FIT:
        return refuse_exact_fit(r);
    default:
        return true;
    }
}

/* On entry `aic` holds the shares of y's squares that are left, and `bic` the freedom. Weights are
 * scaled to a mean of 1 on the rows that have any. */
static void write_criteria(const judging *r) {
    const double n = (double)r->rows, intercept = r->problem->options->intercept;
    const double total = r->problem->y_norm * r->problem->y_norm * (n / (double)r->problem->rows);
    const double rank = (double)(r->columns.count - r->noise.null.cols);
    const double noise_share = r->noise.squares / (n - rank - intercept);
    *r->out.noise_variance = noise_share * total;
    const double constant = n * (log(2 * M_PI * noise_share) + log(total));
    for (int64_t i = 0; i < r->path->n_lambdas; i++) {
        const double misfit = constant + r->out.aic[i] / noise_share,
                     freedom = r->out.bic[i] + intercept;
        r->out.aic[i] = misfit + 2 * freedom;
        r->out.bic[i] = misfit + log(n) * freedom;
    }
}

static bool judge_path(judging *r) {
    lg_problem *problem = r->problem;
    if (!list_columns(r) || !(problem->y_norm > 0 || refuse_exact_fit(r)) ||
        !lg_copy_rows(problem->x, &r->transposed, &problem->backend->config) ||
        !check_data_is_the_paths(r) || !find_noise(r) ||
        (lg_shares_freedom(problem) && !trace_freedom(r, r->out.bic)) ||
        !lg_rank_freedom(r->path, r->columns, r->noise.null, r->out.bic)) {
        return false;
    }
    for (int64_t i = 0; i < r->path->n_lambdas; i++) {
        r->out.aic[i] = 1 - r->path->r2[i];
    }
    if (r->noise.squares < CLOSE_FIT &&
        !measure_rows(r, (lg_range){0, r->path->n_lambdas}, r->out.aic)) {
        return false;
    }
    write_criteria(r);
    return true;
}

bool lg_judge_path(lg_problem *problem, const lassogrid_solutions *path, lg_criteria_output out) {
    judging r = {.path = path, .out = out, .problem = problem, .pool = {problem->backend, NULL}};
    const bool done = judge_path(&r);
    lg_release_pool(&r.pool);
    lg_free_sparse(&r.transposed);
    return done;
}

bool lg_judge_by_criteria(lg_call *call, const lassogrid_solutions *path, lg_criteria_output out) {
    lg_problem problem;
    const bool done =
        lg_stage_problem(&problem, call->backend, &call->x, call->y, &call->options, false) &&
        lg_judge_path(&problem, path, out);
    lg_close_problem(&problem);
    return done;
}
