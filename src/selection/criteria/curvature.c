/* With ridge terms, the other families' freedom is tr H(H + λ·ridge)⁻¹ on the coefficients that can
 * move, where H is the loss's Hessian at that λ. Each H costs more than many λ of the path. So it
 * is taken at *anchors*, and between them the freedom per coefficient is interpolated in log λ. */
#include "linalg/cholesky.h"
#include "selection/criteria/freedom.h"
#include "selection/prediction.h"
#include "solvers/grid/grid.h"
#include "solvers/newton/variables.h"

#include <string.h>

enum { FEWEST_ANCHORS = 17, MOST_COEFFICIENTS = 3000 };
static const double SPARE_FLOPS = 1e9; /* for more anchors */
/* Of the largest curvature. It leaves none to unpenalised coefficients that depend on others. */
static const double LEAST_RIDGE = 1e-10;

typedef struct {
    lg_problem problem;
    lg_loss loss;
    lg_variables set;
    const lassogrid_solutions *path;
    lg_pool pool;
    lg_buffer grid_room, weight_room, device_room, fit_room, hessian_room;
} tracer;

static int64_t count_movable(const tracer *t, int64_t row) {
    const int64_t *start = t->path->coef_start + row * t->loss.classes;
    int64_t count = 0;
    for (int64_t at = start[0]; at < start[t->loss.classes]; at++) {
        count += lg_is_movable(t->path, t->problem.options, at);
    }
    return count;
}

/* Adds the row's coefficients that can move, or the others, with their staged weights negated.
 * Their centres go into the intercepts, which are relative to the last output's. */
static void add_members(tracer *t, int64_t row, bool movable, double *negated) {
    const lg_problem *problem = &t->problem;
    const int64_t classes = t->loss.classes;
    for (int64_t label = 0; label < classes; label++) {
        const int64_t k = t->loss.output_of[label],
                      *start = t->path->coef_start + row * classes + label;
        double intercept =
            movable && k >= 0 ? t->path->intercept[row * classes + label] - t->loss.base[k] : 0;
        for (int64_t at = start[0]; k >= 0 && at < start[1]; at++) {
            const int32_t j = t->path->coef_feature[at];
            if (lg_is_movable(t->path, problem->options, at) == movable &&
                problem->weight_unit[j] > 0 && t->set.slot[k * problem->cols + j] < 0) {
                negated[t->set.count] = -t->path->coef_value[at] / problem->weight_unit[j];
                intercept += t->path->coef_value[at] * problem->centre[j];
                lg_add_variable(&t->set, k * problem->cols + j);
            }
        }
        for (int64_t i = 0; k >= 0 && i < t->set.intercepts; i++) {
            negated[i] += k == i ? -intercept : k == t->set.intercepts ? intercept : 0;
        }
    }
}

/* Returns the leading part of the Hessian that is of the intercepts and those that can move. */
static lg_matrix find_hessian(tracer *t, int64_t row) {
    lg_backend *backend = t->pool.backend;
    const int64_t *start = t->path->coef_start + row * t->loss.classes;
    const int64_t most = t->set.intercepts + start[t->loss.classes] - start[0];
    double *negated = lg_host_room(&t->pool, &t->weight_room, most, sizeof *negated);
    if (!negated) {
        return (lg_matrix){0};
    }
    memset(negated, 0, (size_t)most * sizeof *negated);
    lg_thin_variables(&t->set, NULL);
    add_members(t, row, true, negated);
    const int64_t count = t->set.count;
    add_members(t, row, false, negated);
    const lg_matrix w = lg_device_room(&t->pool, &t->device_room, t->set.count, 1);
    const lg_matrix fit = lg_device_room(&t->pool, &t->fit_room, t->loss.length, 1);
    const lg_matrix h =
        lg_dense(lg_host_room(&t->pool, &t->hessian_room, count * count, 8), count, count);
    if (!lg_healthy(backend)) {
        return (lg_matrix){0};
    }
    backend->ops->upload(backend, w, negated);
    lg_negated_fits(&t->set, w, fit);
    lg_freeze_loss(&t->loss, fit);
    return lg_healthy(backend) && lg_extend_hessian(&t->set, t->set.count) &&
                   backend->ops->download(backend, h.data,
                                          lg_part(t->set.hessian, 0, 0, count, count))
               ? h
               : (lg_matrix){0};
}

static double ridge_of(const tracer *t, int64_t row, int64_t slot) {
    const double lambda = t->path->lambdas[row] / t->problem.lambda_unit;
    return lg_max(lambda * lg_penalty_of_variable(&t->set, t->set.variable[slot]).l2,
                  LEAST_RIDGE * t->set.curvature);
}

/* The freedom of each coefficient, on average. */
static double trace_share(tracer *t, int64_t row) {
    const lg_matrix h = find_hessian(t, row);
    const int count = (int)h.rows;
    if (count <= t->set.intercepts) {
        return 0;
    }
    for (int64_t i = 0; i < count; i++) {
        lg_column(h, i)[i] += ridge_of(t, row, i);
    }
    double lost = lg_host_invert(h) ? 0 : NAN;
    for (int64_t i = t->set.intercepts; i < count; i++) {
        lost += ridge_of(t, row, i) * lg_column(h, i)[i];
    }
    return 1 - lost / (double)(count - t->set.intercepts);
}

/* `rows` are by falling λ. */
static bool trace_rows(tracer *t, const int64_t *rows, int64_t count, double *freedom) {
    int64_t most = 0;
    for (int64_t i = 0; i < count; i++) {
        most = lg_imax(most, (int64_t)(freedom[rows[i]] = (double)count_movable(t, rows[i])));
    }
    if (most > MOST_COEFFICIENTS) {
        return lg_fail(
            t->pool.backend->config.error, LASSOGRID_INVALID,
            "with a ridge term, this family's AIC and BIC take at most %d coefficients, and "
            "there are %ld; choose by cv instead",
            MOST_COEFFICIENTS, most);
    }
    const double flops = (double)((most + 20) * (most + 20)) * (double)(t->loss.length + most);
    const int64_t steps = lg_imin(count, FEWEST_ANCHORS + (int64_t)(SPARE_FLOPS / flops)) - 1;
    const double *lambdas = t->path->lambdas;
    double share = 0;
    for (int64_t step = 0, last = -1; step <= steps && lg_poll(t->pool.backend); step++) {
        const int64_t anchor = step * (count - 1) / lg_imax(steps, 1);
        const double next = trace_share(t, rows[anchor]), bottom = lambdas[rows[anchor]];
        const double span = last < 0 ? 0 : log(lambdas[rows[last]] / bottom);
        for (last++; last <= anchor; last++) {
            const double back = span > 0 ? log(lambdas[rows[last]] / bottom) / span : 0;
            freedom[rows[last]] *= next + back * (share - next);
        }
        last = anchor;
        share = next;
    }
    return lg_healthy(t->pool.backend);
}

static bool trace_path(tracer *t, double *freedom) {
    const lassogrid_solutions *path = t->path;
    double *sorted = lg_host_room(&t->pool, &t->grid_room, 2 * path->n_lambdas, sizeof *sorted);
    int64_t *order = NULL, count = 0;
    if (!sorted || !lg_sort_grid(path->lambdas, path->n_lambdas, false, sorted, &order,
                                 t->pool.backend->config.error)) {
        return false;
    }
    int64_t *rows = (int64_t *)(sorted + path->n_lambdas);
    for (int64_t i = 0; i < path->n_lambdas; i++) {
        rows[count] = order ? order[i] : i;
        count += sorted[i] > 0 && count_movable(t, rows[count]) > 0;
    }
    free(order);
    return trace_rows(t, rows, count, freedom);
}

bool lg_trace_curvature(lg_call *call, const lassogrid_solutions *path, double *freedom) {
    const lg_pool pool = {call->backend, NULL};
    lassogrid_options options = call->options;
    options.n_classes = lg_outputs_of(path);
    tracer t = {.loss = {.pool = pool},
                .set = {.pool = pool, &t.problem, &t.loss},
                .path = path,
                .pool = pool};
    bool done = lg_stage_problem(&t.problem, call->backend, &call->x, call->y, &options, false);
    t.problem.y_norm = sqrt((double)call->x.rows); /* as lg_open_newton has it */
    done = done && lg_restage_options(&t.problem) && lg_open_loss(&t.loss, &t.problem) &&
           lg_open_variables(&t.set) && trace_path(&t, freedom);
    lg_release_pool(&t.pool);
    lg_release_pool(&t.set.pool);
    lg_close_loss(&t.loss);
    lg_close_problem(&t.problem);
    return done;
}
