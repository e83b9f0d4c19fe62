/* Paige and Saunders' LSQR on A, the weighted columns, for where they are too large to factor.
 * From 0 it stays in the span of A's rows, so it ends at the step of least norm. */
#include "base/vectors.h"
#include "solvers/least_squares/projection.h"

#include <string.h>

/* It stops at a gradient or a residual that is this small against its natural size. */
static const double ROUNDING = 2e-15, WEAKEST = 1e-10;

/* Without rounding, one would do. */
enum { ITERATIONS_PER_SIDE = 10 };

typedef struct {
    lg_projection *p;
    double *u, *v, *direction, *spare;
    double alpha, beta; /* the norms that u and v had */
} bidiagonal;

static double normalise(double *x, int64_t count) {
    const double norm = lg_norm(count, x);
    lg_rescale(count, norm > 0 ? 1 / norm : 0, x);
    return norm;
}

/* alpha·v = Aᵀu − beta·v */
static bool advance_v(bidiagonal *b) {
    const lg_projection *p = b->p;
    lg_backend *backend = p->pool->backend;
    backend->ops->upload(backend, p->by_row, b->u);
    if (!lg_fetch_gradients(p->problem, p->columns.features, p->by_row, p->by_column, b->spare)) {
        return false;
    }
    for (int64_t j = 0; j < p->columns.count; j++) {
        b->v[j] = p->columns.factors[j] * b->spare[j] - b->beta * b->v[j];
    }
    b->alpha = normalise(b->v, p->columns.count);
    return true;
}

/* beta·u = Av − alpha·u */
static bool advance_u(bidiagonal *b) {
    const lg_projection *p = b->p;
    lg_backend *backend = p->pool->backend;
    for (int64_t j = 0; j < p->columns.count; j++) {
        b->spare[j] = -p->columns.factors[j] * b->v[j];
    }
    lg_rescale(p->problem->rows, -b->alpha, b->u);
    backend->ops->upload(backend, p->by_column, b->spare);
    backend->ops->upload(backend, p->by_row, b->u);
    p->problem->design->ops->subtract_fit(p->problem->design, p->columns.features, p->by_column,
                                          p->by_row);
    if (!backend->ops->download(backend, b->u, p->by_row)) {
        return false;
    }
    b->beta = normalise(b->u, p->problem->rows);
    return true;
}

bool lg_project_by_iteration(lg_projection *p, const double *residual, double *step,
                             double *explained) {
    const int64_t rows = p->problem->rows, count = p->columns.count;
    double *v = p->scratch + rows;
    bidiagonal b = {p, p->scratch, v, v + count, v + 2 * count, 0, 0};
    memcpy(b.u, residual, (size_t)rows * sizeof *residual);
    memset(v, 0, (size_t)count * sizeof *v);
    memset(step, 0, (size_t)count * sizeof *step);
    const double whole = normalise(b.u, rows);
    if (!advance_v(&b)) {
        return false;
    }
    memcpy(b.direction, v, (size_t)count * sizeof *v);
    /* `left` is the residual's norm, and |diagonal| the gradient's over that. A column of A has
     * norm 1, so `strongest` never exceeds A's norm. */
    double left = whole, diagonal = b.alpha, strongest = 1, taken = 0;
    const int64_t most = ITERATIONS_PER_SIDE * lg_imin(rows, count);
    for (int64_t iteration = 0;
         iteration < most && fabs(diagonal) > ROUNDING * strongest && left > ROUNDING * whole;
         iteration++) {
        if (!advance_u(&b) || !advance_v(&b) || !lg_poll(p->pool->backend)) {
            return false;
        }
        const double length = hypot(diagonal, b.beta);
        const double cosine = diagonal / length, sine = b.beta / length, gain = cosine * left;
        for (int64_t j = 0; j < count; j++) {
            step[j] += gain / length * b.direction[j] * p->columns.factors[j];
            b.direction[j] = v[j] - sine * b.alpha / length * b.direction[j];
        }
        taken += gain * gain;
        left *= sine;
        diagonal = -cosine * b.alpha;
        strongest = lg_max(strongest, hypot(b.alpha, b.beta));
    }
    const double missed = left * lg_min(1, fabs(diagonal) / (WEAKEST * strongest));
    *explained = taken + missed * missed;
    return true;
}
