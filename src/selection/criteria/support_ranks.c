/* A support's rank is its size, less the dimensions of the null space that need no other feature.
 * Rows are halved, and each half keeps only the null space within all its supports together. Most
 * have none, and end there. */
#include "base/vectors.h"
#include "selection/criteria/freedom.h"

#include <stdlib.h>
#include <string.h>

/* A smaller entry of a null vector, over its largest, is rounding. */
static const double NO_PART = 1e-7;

typedef struct {
    const lassogrid_solutions *path;
    lg_selection columns;
    double *freedom;
    bool *is_used; /* by feature */
} ranking;

/* Marks the features that have freedom in any of these rows, and counts them by row. */
static void mark_supports(const ranking *r, lg_range rows) {
    const lg_problem *problem = r->columns.problem;
    const lassogrid_solutions *path = r->path;
    memset(r->is_used, 0, (size_t)problem->cols * sizeof *r->is_used);
    for (int64_t row = rows.first; row < rows.first + rows.count; row++) {
        if (lg_shares_freedom(problem) && path->lambdas[row] > 0) {
            continue;
        }
        r->freedom[row] = 0;
        for (int64_t at = path->coef_start[row]; at < path->coef_start[row + 1]; at++) {
            const bool is_movable = lg_is_movable(path, problem->options, at);
            r->is_used[path->coef_feature[at]] |= is_movable;
            r->freedom[row] += is_movable;
        }
    }
}

/* Leaves a basis of the null vectors that are 0 in row i. */
static void leave_out(lg_matrix *null, int64_t i) {
    const int64_t rows = null->rows;
    double *pivot = lg_column(*null, lg_place_of_largest(null->cols, null->data + i, rows));
    if (!(fabs(pivot[i]) > NO_PART)) {
        return;
    }
    double *last = lg_column(*null, --null->cols);
    for (int64_t k = 0; k < rows; k++) {
        const double moved = pivot[k];
        pivot[k] = last[k];
        last[k] = moved;
    }
    for (int64_t j = 0; j < null->cols; j++) {
        double *column = lg_column(*null, j);
        if (fabs(column[i]) > NO_PART) {
            lg_axpy(rows, -column[i] / last[i], last, column);
        }
    }
}

// NOLINTNEXTLINE(misc-no-recursion): no deeper than log₂ of the rows
static bool rank_rows(const ranking *r, lg_range rows, lg_matrix wider) {
    const lg_backend *backend = r->columns.problem->backend;
    lg_matrix null = wider;
    null.data = lg_allocate(backend->config.error, null.rows * null.cols, sizeof(double));
    if (!null.data) {
        return false;
    }
    for (int64_t j = 0; j < null.cols; j++) {
        const double *from = lg_column(wider, j);
        const double scale = 1 / from[lg_place_of_largest(null.rows, from, 1)];
        for (int64_t i = 0; i < null.rows; i++) {
            lg_column(null, j)[i] = scale * from[i];
        }
    }
    mark_supports(r, rows);
    for (int64_t i = 0; i < null.rows && null.cols > 0 && lg_poll(backend); i++) {
        if (!r->is_used[r->columns.features[i]]) {
            leave_out(&null, i);
        }
    }
    const int64_t half = rows.count / 2;
    if (half == 0) {
        r->freedom[rows.first] -= (double)null.cols;
    }
    const bool done = lg_healthy(backend) &&
                      (half == 0 || null.cols == 0 ||
                       (rank_rows(r, (lg_range){rows.first, half}, null) &&
                        rank_rows(r, (lg_range){rows.first + half, rows.count - half}, null)));
    free(null.data);
    return done;
}

bool lg_rank_freedom(const lassogrid_solutions *path, lg_selection columns, lg_matrix null,
                     double *freedom) {
    const lg_problem *problem = columns.problem;
    const ranking r = {path, columns, freedom,
                       lg_allocate(problem->backend->config.error, problem->cols, sizeof(bool))};
    const bool done = r.is_used && rank_rows(&r, (lg_range){0, path->n_lambdas}, null);
    free(r.is_used);
    return done;
}
