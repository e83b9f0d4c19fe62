#include "solvers/newton/quadratic.h"

#include "problem/kinks.h"

/* Relative to the largest curvature. A weaker member is left to the homotopy, which bears ties. */
static const double LEAST_PIVOT = 1e-10;
static const double NOISE = 1e-15;
/* Factors for one solve. After that the weak ones are all opened, or wrong signs are cut off. */
enum { MOST_TRIES = 6 };
enum { MOST_OPENED = 400 }; /* at once, for want of better signs */

static bool is_inside(lg_interval piece, double w) { return w > piece.low && w < piece.high; }

bool lg_open_quadratic(lg_quadratic *q, lg_pool *pool, int64_t count) {
    q->pool = pool;
    q->count = count;
    q->is_factored = false;
    q->penalties = lg_host_room(pool, &q->array_room, count + 1,
                                sizeof(lg_penalty) + 2 * sizeof(double) + 2 * sizeof(int32_t) + 1);
    if (!q->penalties) {
        return false;
    }
    q->start = (double *)(q->penalties + count);
    q->shifts = q->start + count;
    q->ranks = (int32_t *)(q->shifts + count);
    q->order = q->ranks + count;
    q->signs = (int8_t *)(q->order + count + 1);
    return true;
}

void lg_place_weight(lg_quadratic *q, int64_t i, lg_penalty p, double near, double far) {
    const int8_t sign = near < 0 ? -1 : 1;
    const lg_interval piece = lg_smooth_interval(p, sign);
    const bool stays = is_inside(piece, near - 0.02 * (far - near)) && is_inside(piece, far);
    q->penalties[i] = p;
    q->start[i] = near;
    q->signs[i] = (int8_t)(stays ? sign : 0);
}

/* Puts H and its shifts in the order of the signs. */
static bool arrange(lg_quadratic *q) {
    lg_backend *backend = q->pool->backend;
    const int64_t count = q->count;
    double *shifts = lg_host_room(q->pool, &q->lasso_room, count, sizeof *shifts);
    bool is_shifted = false;
    for (int64_t open = 0, at = 0; shifts && open < 2; open++) {
        q->settled = at;
        for (int32_t i = 0; i < count; i++) {
            if ((q->signs[i] == 0) == open) {
                shifts[at] = q->shifts[i];
                is_shifted = is_shifted || shifts[at] > 0;
                q->order[at++] = i;
            }
        }
    }
    const lg_matrix room = lg_device_room(q->pool, &q->factor_room, count, count + 1);
    q->eliminated = lg_columns(room, 0, count);
    backend->ops->gather(backend, q->eliminated, q->hessian, q->order, q->order);
    if (is_shifted) {
        const lg_matrix row = lg_dense(lg_column(room, count), 1, count);
        backend->ops->upload(backend, row, shifts);
        backend->ops->add(backend, lg_diagonal_of(q->eliminated), row);
    }
    return lg_healthy(backend);
}

static lg_matrix factor_of(const lg_quadratic *q) {
    return lg_part(q->eliminated, 0, 0, q->settled, q->settled);
}

static lg_matrix coupling_of(const lg_quadratic *q) {
    return lg_part(q->eliminated, 0, q->settled, q->settled, q->count - q->settled);
}

/* The homotopy's thresholds suit a Gram matrix near 1, so its objective is over the curvature. */
static bool state_lasso(lg_quadratic *q, lg_matrix schur) {
    const int64_t size = schur.cols;
    const double unit = 1 / q->curvature;
    double *gram = lg_host_room(q->pool, &q->lasso_room, size * (size + 6), sizeof *gram);
    if (!q->pool->backend->ops->download(q->pool->backend, gram, schur)) {
        return false;
    }
    double *slope = gram + size * size, *l1 = slope + size, *lower = l1 + size,
           *upper = lower + size;
    int32_t *rank = (int32_t *)(upper + 2 * size);
    bool is_plain = true;
    for (int64_t i = 0; i < size * size; i++) {
        gram[i] *= unit;
    }
    for (int64_t i = 0; i < size; i++) {
        const int32_t slot = q->order[q->settled + i];
        const lg_penalty p = q->penalties[slot];
        slope[i] = 0;
        l1[i] = p.l1 * unit;
        lower[i] = p.lower;
        upper[i] = p.upper;
        rank[i] = q->ranks[slot];
        is_plain = is_plain && p.l1 > 0 && isinf(p.lower) && isinf(p.upper);
    }
    q->lasso = (lg_small_lasso){
        size,        gram, NULL, slope, l1, is_plain ? NULL : lower, is_plain ? NULL : upper,
        .rank = rank};
    q->is_started = false;
    return q->is_factored = true;
}

double lg_least_settled_pivot(const lg_quadratic *q) {
    return lg_min(LEAST_PIVOT * q->curvature, q->least_pivot / 2);
}

static bool eliminate(lg_quadratic *q) {
    lg_backend *backend = q->pool->backend;
    const double least = lg_least_settled_pivot(q);
    for (int64_t tries = 1, good = 0;; tries++) {
        if (!arrange(q) || !backend->ops->cholesky(backend, factor_of(q), least, &good)) {
            return false;
        }
        if (good == q->settled) {
            break;
        }
        for (int64_t i = good; i < (tries < MOST_TRIES ? good + 1 : q->settled); i++) {
            q->signs[q->order[i]] = 0;
        }
    }
    const int64_t settled = q->settled, open = q->count - settled;
    const lg_matrix schur = lg_part(q->eliminated, settled, settled, open, open);
    backend->ops->solve(backend, factor_of(q), true, coupling_of(q));
    backend->ops->subtract_gram(backend, schur, coupling_of(q));
    return state_lasso(q, schur);
}

static void form_sides(const lg_quadratic *q, const double *lambdas, lg_matrix linear, lg_matrix w,
                       lg_matrix sides) {
    for (int64_t i = 0; i < q->count; i++) {
        const int32_t slot = q->order[i];
        for (int64_t j = 0; j < w.cols; j++) {
            const double lambda = lambdas ? lambdas[j] : 0;
            lg_column(sides, j)[i] = lg_column(linear, j)[slot] +
                                     lg_settled_side(q, slot, lambda, lg_column(w, j)[slot]);
        }
    }
}

/* Replaces each side with its solution, beginning at the end that the homotopy is nearer to. */
static bool solve_open(lg_quadratic *q, const double *lambdas, lg_matrix sides) {
    const int64_t size = sides.rows, last = sides.cols - 1;
    const double unit = 1 / q->curvature;
    const bool rises =
        q->is_started && lambdas && q->homotopy.lambda < sqrt(lambdas[0] * lambdas[last]);
    double *start = (double *)q->lasso.gram + size * (size + 4), scale = 0;
    for (int64_t step = 0; step <= last; step++) {
        const int64_t j = rises ? last - step : step;
        const double lambda = lambdas ? lambdas[j] : 1;
        double *side = lg_column(sides, j);
        for (int64_t i = 0; i < size; i++) {
            side[i] *= unit;
        }
        if (!q->is_started) {
            for (int64_t i = 0; i < q->count; i++) {
                scale += fabs(q->start[i]);
            }
            for (int64_t i = 0; i < size; i++) {
                start[i] = q->start[q->order[q->settled + i]];
            }
            q->lasso.constant = side;
            q->lasso.noise = NOISE * (1 + scale) * q->scale * unit;
            q->is_started = lg_homotopy_start(&q->homotopy, q->pool, &q->lasso, lambda, start);
            if (!q->is_started) {
                return false;
            }
            lg_homotopy_descend(&q->homotopy, lambda, side);
        } else {
            lg_homotopy_resolve(&q->homotopy, side, lambda, side);
        }
    }
    return true;
}

/* Leaves the solutions in `sides`, in the factor's order. */
static bool solve_sides(lg_quadratic *q, const double *lambdas, lg_matrix sides) {
    lg_backend *backend = q->pool->backend;
    const int64_t settled = q->settled, open = q->count - settled;
    const lg_matrix both = lg_device_room(q->pool, &q->side_room, sides.rows, sides.cols);
    const lg_matrix top = lg_rows(both, 0, settled), bottom = lg_rows(both, settled, open);
    backend->ops->upload(backend, both, sides.data);
    backend->ops->solve(backend, factor_of(q), true, top);
    if (open > 0) {
        backend->ops->subtract_inner(backend, bottom, coupling_of(q), top);
        if (!backend->ops->download(backend, sides.data, bottom) ||
            !solve_open(q, lambdas, lg_dense(sides.data, open, sides.cols))) {
            return false;
        }
        backend->ops->upload(backend, bottom, sides.data);
        backend->ops->subtract_product(backend, top, coupling_of(q), NULL, bottom);
    }
    backend->ops->solve(backend, factor_of(q), false, top);
    return backend->ops->download(backend, sides.data, both);
}

/* Cuts off settled weights that have left their pieces, and opens them. Returns how many had. */
static int64_t reopen_strays(lg_quadratic *q, lg_matrix solutions) {
    int64_t strays = 0;
    for (int64_t i = 0; i < q->settled; i++) {
        const int32_t slot = q->order[i];
        const lg_interval piece = lg_smooth_interval(q->penalties[slot], q->signs[slot]);
        for (int64_t j = 0; j < solutions.cols; j++) {
            double *w = lg_column(solutions, j) + i;
            if (*w < piece.low || *w > piece.high) {
                *w = *w < piece.low ? piece.low : piece.high;
                q->signs[slot] = 0;
            }
        }
        strays += q->signs[slot] == 0;
    }
    return strays;
}

/* After a few strays, the solution is a better start. Many show that the signs were far off, and
 * then a small problem is left to the homotopy. */
static bool will_retry(lg_quadratic *q, lg_matrix solutions) {
    const int64_t strays = reopen_strays(q, solutions);
    for (int64_t i = 0; strays > 0 && i < q->count; i++) {
        const int32_t slot = q->order[i];
        if (lg_are_few_strays(strays, q->settled)) {
            q->start[slot] = solutions.data[i];
        } else if (q->settled <= MOST_OPENED && q->penalties[slot].l1 > 0) {
            q->signs[slot] = 0;
        }
    }
    q->is_factored = strays == 0;
    return strays > 0;
}

bool lg_solve_quadratic(lg_quadratic *q, const double *lambdas, lg_matrix linear, lg_matrix w) {
    double *room = lg_host_room(q->pool, &q->host_room, w.rows * w.cols, sizeof *room);
    const lg_matrix sides = lg_dense(room, w.rows, w.cols);
    int tries = 0;
    do {
        if (!room || !(q->is_factored || eliminate(q))) {
            return false;
        }
        form_sides(q, lambdas, linear, w, sides);
        if (!solve_sides(q, lambdas, sides)) {
            return false;
        }
    } while (will_retry(q, sides) && ++tries < MOST_TRIES);
    for (int64_t j = 0; j < w.cols; j++) {
        for (int64_t i = 0; i < w.rows; i++) {
            lg_column(w, j)[q->order[i]] = lg_column(sides, j)[i];
        }
    }
    return true;
}
