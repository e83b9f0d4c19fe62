/* Q is not kept, so a step comes from the seminormal equations. It errs by about the condition
 * number times the rounding, and repeating it on the new residual leaves the accuracy of QR. */
#include "solvers/least_squares/projection.h"

#include "base/vectors.h"

#include <string.h>

/* Past this many flops a sparse X is cheaper to iterate on, unless it is nearly dense. */
static const double SPARSE_FLOPS = 1e9, NEARLY_DENSE = 0.1;
/* An unpenalised column's factor, over the norm of the others'. */
static const double FREE_FACTOR = 100;
/* Unpenalised columns may depend on each other if they have bounds, so they need some weight. */
static const double BOUNDED_ROOT = 1e-3;

/* The intercept's column comes first, since rounding leaves a trace of it in centred columns that
 * would pass for rank. */
static void read_rows(const void *context, int64_t first, lg_matrix block) {
    const lg_projection *p = context;
    const int64_t lead = block.cols - p->columns.count;
    lg_selection columns = p->columns;
    columns.factors = NULL;
    for (int64_t i = 0; lead > 0 && i < block.rows; i++) {
        block.data[i] = lg_root_weight(p->problem, first + i);
    }
    lg_read_columns(columns, first, lg_columns(block, lead, columns.count), false);
}

static void read_whole(const void *context, int64_t first, lg_matrix block) {
    const lg_projection *p = context;
    for (int64_t j = 0; j < block.cols; j++) {
        memcpy(lg_column(block, j), lg_column(p->whole, p->place[p->columns.features[j]]) + first,
               (size_t)block.rows * sizeof(double));
    }
}

/* Here the intercept's column comes last, with the largest factor, which is 1. */
static void read_transpose(const void *context, int64_t first, lg_matrix block) {
    const lg_projection *p = context;
    const int64_t count = lg_imin(block.rows, p->columns.count - first);
    lg_read_columns(lg_select_part(p->columns, first, count), 0, lg_rows(block, 0, count), true);
    for (int64_t i = 0; count < block.rows && i < block.cols; i++) {
        lg_column(block, i)[count] = lg_root_weight(p->problem, i) / sqrt((double)block.cols);
    }
}

static bool keep_whole(lg_projection *p) {
    const int64_t count = p->columns.count;
    double *room = lg_host_room(p->pool, &p->whole_room, count * count, sizeof *room);
    p->place = lg_host_room(p->pool, &p->place_room, p->problem->cols, sizeof *p->place);
    if (!room || !p->place) {
        return false;
    }
    p->whole = lg_dense(room, count, count);
    for (int32_t j = 0; j < count; j++) {
        p->place[p->columns.features[j]] = j;
        memcpy(lg_column(p->whole, j), lg_column(p->qr.r, j), (size_t)count * sizeof *room);
    }
    return true;
}

static bool factor_columns(lg_projection *p, bool is_first) {
    const int64_t count = p->columns.count;
    const int64_t lead = !p->whole.data && p->problem->weighting.centred;
    const lg_stream stream = p->whole.data
                                 ? (lg_stream){p->whole.rows, count, read_whole, p}
                                 : (lg_stream){p->problem->rows, lead + count, read_rows, p};
    if (!lg_stream_qr(&p->qr, p->pool, &stream)) {
        return false;
    }
    p->qr.r = lg_part(p->qr.r, lead, lead, count, count);
    return (!is_first || !p->keep_whole || keep_whole(p)) &&
           lg_reveal_rank(&p->qr, p->pool, p->roots);
}

static bool factor_rows(lg_projection *p) {
    const lg_stream stream = {p->columns.count + p->problem->weighting.centred, p->problem->rows,
                              read_transpose, p};
    return lg_stream_qr(&p->qr, p->pool, &stream) && lg_reveal_rank(&p->qr, p->pool, NULL);
}

static lg_route choose_route(const lg_projection *p, int64_t count) {
    if (p->needs_rank) {
        return count <= LG_MAX_DECOMPOSED ? LG_BY_COLUMNS : LG_BY_ITERATION;
    }
    const lg_problem *problem = p->problem;
    const double rows = (double)problem->rows, side = lg_min(rows, (double)count);
    const bool is_thin =
        lg_traits_of(problem->x).entries < NEARLY_DENSE * rows * (double)problem->cols;
    if (side > LG_MAX_DECOMPOSED ||
        (is_thin && !p->must_factor && 2 * rows * (double)count * side > SPARSE_FLOPS)) {
        return LG_BY_ITERATION;
    }
    return count <= problem->rows ? LG_BY_COLUMNS : LG_BY_ROWS;
}

/* The smallest positive root, and the largest factor, become 1. */
static void weigh_columns(lg_projection *p, double *factors) {
    const int64_t count = p->columns.count;
    double least = INFINITY, squares = 0;
    p->has_free = false;
    for (int64_t j = 0; j < count; j++) {
        p->roots[j] = p->unit_norm ? 1 : lg_ridge_root(p->problem, p->columns.features[j]);
        least = p->roots[j] > 0 ? lg_min(least, p->roots[j]) : least;
    }
    for (int64_t j = 0; j < count; j++) {
        p->roots[j] /= least;
        p->has_free = p->has_free || p->roots[j] == 0;
        squares += p->roots[j] > 0 ? pow(p->roots[j], -2) : 0;
    }
    const double largest = p->has_free ? FREE_FACTOR * sqrt(squares) : 1;
    p->is_even = !p->has_free && squares > 0.99 * (double)count;
    for (int64_t j = 0; j < count; j++) {
        factors[j] = p->roots[j] > 0 ? 1 / (p->roots[j] * largest) : 1;
        const int32_t feature = p->columns.features[j];
        if (p->roots[j] == 0 &&
            (isfinite(p->problem->lower[feature]) || isfinite(p->problem->upper[feature]))) {
            p->roots[j] = BOUNDED_ROOT;
        }
    }
}

bool lg_prepare_projection(lg_projection *p, const int32_t *features, int64_t count) {
    const int64_t rows = p->problem->rows;
    const bool is_first = p->roots == NULL;
    p->route = p->whole.data ? LG_BY_COLUMNS : choose_route(p, count);
    const int64_t scratch = p->route == LG_BY_COLUMNS ? 0 : rows + 3 * count;
    p->roots = lg_host_room(p->pool, &p->array_room, 2 * count + scratch, sizeof *p->roots);
    p->by_row = lg_device_room(p->pool, &p->row_room, scratch > 0 ? rows : 0, 1);
    p->by_column = lg_device_room(p->pool, &p->column_room, count, 1);
    if (!lg_healthy(p->pool->backend)) {
        return false;
    }
    p->scratch = p->roots + 2 * count;
    p->columns = (lg_selection){p->problem, features, p->roots + count, count};
    weigh_columns(p, p->roots + count);
    return count == 0 || p->route == LG_BY_ITERATION ||
           (p->route == LG_BY_ROWS ? factor_rows(p) : factor_columns(p, is_first));
}

/* With A the weighted columns, the step is Aᵀ(AAᵀ)⁺·residual. */
static bool project_by_rows(lg_projection *p, const double *residual, double *step,
                            double *explained) {
    lg_backend *backend = p->pool->backend;
    const int rows = (int)p->problem->rows;
    double *dual = memcpy(p->scratch, residual, (size_t)rows * sizeof *dual);
    lg_least_norm(&p->qr, NULL, dual);
    *explained = lg_dot(rows, dual, dual);
    lg_solve_normal(&p->qr, dual);
    backend->ops->upload(backend, p->by_row, dual);
    if (!lg_fetch_gradients(p->problem, p->columns.features, p->by_row, p->by_column, step)) {
        return false;
    }
    for (int64_t j = 0; j < p->columns.count; j++) {
        step[j] *= p->columns.factors[j] * p->columns.factors[j];
    }
    return true;
}

bool lg_project(lg_projection *p, const double *residual, const double *gradient, double *step,
                double *explained) {
    *explained = 0;
    if (p->columns.count == 0) {
        return true;
    }
    if (p->route != LG_BY_COLUMNS) {
        return p->route == LG_BY_ROWS ? project_by_rows(p, residual, step, explained)
                                      : lg_project_by_iteration(p, residual, step, explained);
    }
    memcpy(step, gradient, (size_t)p->columns.count * sizeof *step);
    *explained = lg_solve_normal(&p->qr, step);
    lg_least_norm(&p->qr, p->roots, step);
    return true;
}
