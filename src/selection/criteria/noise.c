/* The Gram matrix serves where each column is clearly independent of those before it, or is their
 * combination to the data's rounding. Otherwise an orthogonal factorisation finds the rank, or with
 * too many columns, iteration. Whichever it is, the answer is refined against the data. */
#include "selection/criteria/noise.h"

#include "base/vectors.h"
#include "problem/basis.h"
#include "problem/products.h"
#include "solvers/least_squares/projection.h"

#include <stdlib.h>
#include <string.h>

static const double CLEAR_PIVOT = 1e-8;
/* Weak pivots can add up. If the inverse stretches a vector by more, one may be rounding. */
static const double CLEAR_INVERSE = 1e11;
/* Steps end once the next would take this share off the squares. */
static const double SETTLED = 1e-12;
/* A random vector has about 1 along each dependence, and this little along none. */
static const double NO_DEPENDENCE = 1e-5;
enum { MOST_STEPS = 6 };

typedef struct {
    lg_selection columns;
    lg_noise *noise;
    lg_pool *owner; /* of that */
    lg_pool pool;
    lg_basis basis; /* serves unless the projection has a problem */
    int32_t *order;
    lg_projection projection;
    lg_matrix by_row, by_column, by_basis;
    double *w, *gradient, *step, *residual;
    double squares;
    bool is_exact;
    unsigned short seed[3];
    lg_buffer row_room, column_room, vector_room, order_room, share_room, host_share_room;
} regression;

/* ---- Least squares ---- */

/* Weights of variance 1. */
static void draw_weights(regression *s) {
    for (int64_t j = 0; j < s->columns.count; j++) {
        s->w[j] = sqrt(12) * (erand48(s->seed) - 0.5);
    }
}

static bool find_residual(regression *s, bool of_y) {
    const lg_problem *problem = s->columns.problem;
    lg_backend *backend = s->pool.backend;
    backend->ops->upload(backend, s->by_column, s->w);
    if (of_y) {
        lg_repeat(backend, s->by_row, problem->y_column.data);
    } else {
        lg_clear(backend, s->by_row);
    }
    problem->design->ops->subtract_fit(problem->design, s->columns.features, s->by_column,
                                       s->by_row);
    if (!backend->ops->download(backend, s->residual, s->by_row) || !lg_poll(backend)) {
        return false;
    }
    double rounding = of_y ? lg_rounding_unit(problem, -1) : sqrt((double)s->columns.count);
    for (int64_t j = 0; j < s->columns.count; j++) {
        rounding += fabs(s->w[j]) * lg_rounding_unit(problem, s->columns.features[j]);
    }
    s->squares = lg_dot(problem->rows, s->residual, s->residual);
    s->is_exact = s->squares <= pow(8 * DBL_EPSILON * rounding, 2);
    return true;
}

/* The step for the gradient that by_column holds. */
static bool step_by_basis(regression *s) {
    lg_backend *backend = s->pool.backend;
    const lg_matrix by_basis = lg_rows(s->by_basis, 0, s->basis.rank);
    backend->ops->gather(backend, by_basis, s->by_column, s->order, NULL);
    lg_solve_basis(&s->basis, backend, by_basis);
    backend->ops->scatter(backend, s->by_column, by_basis, s->order);
    return backend->ops->download(backend, s->step, s->by_column);
}

static bool find_step(regression *s, double *explained) {
    if (!lg_fetch_gradients(s->columns.problem, s->columns.features, s->by_row, s->by_column,
                            s->gradient)) {
        return false;
    }
    if (s->projection.problem) {
        return lg_project(&s->projection, s->residual, s->gradient, s->step, explained);
    }
    const bool done = step_by_basis(s);
    *explained = done ? lg_dot(s->columns.count, s->step, s->gradient) : 0;
    return done;
}

/* Moves w to least squares: of y, or else of 0, which leaves only a dependence. */
static bool regress(regression *s, bool of_y) {
    for (int steps = 0; find_residual(s, of_y); steps++) {
        double explained = 0;
        if (s->is_exact || steps == MOST_STEPS || !find_step(s, &explained) ||
            explained <= SETTLED * s->squares) {
            break;
        }
        lg_axpy(s->columns.count, 1, s->step, s->w);
    }
    return lg_healthy(s->pool.backend);
}

/* ---- The rank ---- */

static bool leaves_rows(regression *s, int64_t rank) {
    if (rank >= lg_spare_rows(s->columns.problem)) {
        s->noise->outcome = LG_NO_SPARE_ROWS;
    }
    return s->noise->outcome == LG_NOISE_FOUND;
}

static bool make_null(regression *s, int64_t nullity) {
    const int64_t count = s->columns.count;
    double *room = lg_host_room(s->owner, &s->noise->null_room, count * nullity, sizeof *room);
    s->noise->null = lg_dense(room, count, nullity);
    return room != NULL;
}

/* Times `sign`, each column of `shares` makes one of the last in `order` from the first. */
static bool write_null(regression *s, const int32_t *order, lg_matrix shares, double sign) {
    if (!make_null(s, shares.cols)) {
        return false;
    }
    for (int64_t j = 0; j < shares.cols; j++) {
        for (int64_t i = 0; i < s->columns.count; i++) {
            lg_column(s->noise->null, j)[order[i]] =
                i < shares.rows ? -sign * lg_column(shares, j)[i] : i - shares.rows == j;
        }
    }
    return true;
}

/* Of so many leading columns. */
static bool find_basis(regression *s, int64_t count) {
    lg_design *design = s->columns.problem->design;
    s->noise->gram = lg_device_room(s->owner, &s->noise->gram_room, count, count);
    design->ops->extend_gram(design, s->columns.features, 0, s->noise->gram);
    for (int32_t j = 0; j < count; j++) {
        s->order[j] = j;
    }
    return lg_find_basis(&s->basis, &s->pool, s->noise->gram, s->order, count, CLEAR_PIVOT) &&
           leaves_rows(s, s->basis.rank);
}

/* Whether it is well conditioned, and makes up a random mix of the other columns. */
static bool basis_serves(regression *s) {
    const int count = (int)s->columns.count;
    draw_weights(s);
    s->pool.backend->ops->upload(s->pool.backend, s->by_column, s->w);
    return step_by_basis(s) && lg_norm(count, s->step) <= CLEAR_INVERSE &&
           (s->basis.rank == count || (regress(s, false) && s->is_exact));
}

static bool null_by_basis(regression *s) {
    lg_backend *backend = s->pool.backend;
    const int64_t rank = s->basis.rank, nullity = s->columns.count - rank;
    const lg_matrix shares = lg_device_room(&s->pool, &s->share_room, rank, nullity);
    double *on_host = lg_host_room(&s->pool, &s->host_share_room, rank * nullity, sizeof *on_host);
    backend->ops->gather(backend, shares, s->noise->gram, s->order, s->order + rank);
    lg_solve_basis(&s->basis, backend, shares);
    return backend->ops->download(backend, on_host, shares) &&
           write_null(s, s->order, lg_dense(on_host, rank, nullity), 1);
}

/* Returns the norm of what w adds to the null space so far. */
static double deflate(const regression *s) {
    const lg_matrix null = s->noise->null;
    const int count = (int)null.rows;
    for (int64_t j = 0; j < null.cols; j++) {
        const double *known = lg_column(null, j);
        lg_axpy(count, -lg_dot(count, known, s->w), known, s->w);
    }
    return lg_norm(count, s->w);
}

/* Steps of least norm leave a random vector's part in the null space, whose squared norm is about
 * the nullity. Each such part adds a dimension, until none is left. */
static bool null_by_iteration(regression *s) {
    lg_matrix *null = &s->noise->null;
    if (!make_null(s, LG_MAX_NULLITY)) {
        return false;
    }
    for (null->cols = 0;; null->cols++) {
        draw_weights(s);
        deflate(s);
        if (!regress(s, false)) {
            return false;
        }
        const double norm = deflate(s);
        if (norm < NO_DEPENDENCE) {
            return true;
        }
        if (!s->is_exact || null->cols == LG_MAX_NULLITY || norm * norm > 2 * LG_MAX_NULLITY) {
            s->noise->outcome = LG_RANK_UNKNOWN;
            return false;
        }
        for (int64_t i = 0; i < null->rows; i++) {
            lg_column(*null, null->cols)[i] = s->w[i] / norm;
        }
    }
}

/* Returns false if that fails, or leaves no noise to find. */
static bool find_null(regression *s) {
    const lg_problem *problem = s->columns.problem;
    const int64_t count = s->columns.count, some = 2 * lg_spare_rows(problem);
    /* On wide data, a few of the columns are usually enough to take every row. */
    if (some < count && some <= LG_MAX_DECOMPOSED && !find_basis(s, some)) {
        return false;
    }
    s->noise->gram = (lg_matrix){0};
    if (count <= LG_MAX_DECOMPOSED) {
        if (!find_basis(s, count)) {
            return false;
        }
        if (basis_serves(s)) {
            return null_by_basis(s);
        }
    } else if (count - LG_MAX_NULLITY >= lg_spare_rows(problem)) {
        s->noise->outcome = LG_RANK_UNKNOWN;
        return false;
    }
    lg_projection *p = &s->projection;
    *p = (lg_projection){problem, &s->pool, .unit_norm = true, .needs_rank = true};
    return lg_healthy(s->pool.backend) && lg_prepare_projection(p, s->columns.features, count) &&
           (p->route == LG_BY_ITERATION ? null_by_iteration(s)
                                        : write_null(s, p->qr.order, p->qr.null_rows, -1)) &&
           leaves_rows(s, count - s->noise->null.cols);
}

bool lg_find_noise(lg_selection columns, lg_pool *pool, lg_noise *noise) {
    const int64_t rows = columns.problem->rows, count = columns.count;
    regression s = {columns, noise, pool, .pool = {pool->backend, NULL}};
    s.by_row = lg_device_room(&s.pool, &s.row_room, rows, 1);
    const lg_matrix both = lg_device_room(&s.pool, &s.column_room, count, 2);
    s.w = lg_host_room(&s.pool, &s.vector_room, 3 * count + rows, sizeof(double));
    s.order = lg_host_room(&s.pool, &s.order_room, count, sizeof *s.order);
    if (lg_healthy(pool->backend)) {
        s.by_column = lg_columns(both, 0, 1);
        s.by_basis = lg_columns(both, 1, 1);
        s.gradient = s.w + count;
        s.step = s.gradient + count;
        s.residual = s.step + count;
        if (find_null(&s)) {
            memset(s.w, 0, (size_t)count * sizeof *s.w);
            noise->outcome = regress(&s, true) && s.is_exact ? LG_EXACT_FIT : LG_NOISE_FOUND;
            noise->squares = s.squares;
        }
    }
    lg_release_pool(&s.pool);
    return lg_healthy(pool->backend);
}
