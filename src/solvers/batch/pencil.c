/* Ridge's basis where K's rounding hides the least λ.
 *
 * K has the penalties' scales in it, so its rounding is that of the strongest column. The Gram
 * matrix G has not. With B the penalty, and μ amid the λ that are wanted, let G + μB = RᵀR and
 * μ·R⁻ᵀBR⁻¹ = QβQᵀ. In the basis R⁻¹Q, G is 1 − β and B is β/μ. β's rounding then costs only the
 * factor between λ and μ. */
#include "solvers/batch/routes.h"

#include <float.h>

static const double ROUNDING = 4 * DBL_EPSILON; /* ten times what was seen, as K's is */
/* Shares of the weakest column's squares: a λ that acts as 0 does, and one to stand for it. */
static const double AS_ZERO = 1e-9, FOR_ZERO = 1e-3;
static const double LEAST_PIVOT = 1e-12; /* no λ near μ would be served below it */

typedef struct {
    lg_common *common;
    double shift; /* μ */
    /* By place in ridge->all: what gives G + μB a unit diagonal, and then √(μB). */
    double *units, *roots;
    lg_pool pool;
    lg_buffer host_room, one_room, other_room, third_room;
} forming;

static double choose_shift(const lg_common *common) {
    const lg_ridge *ridge = common->ridge;
    double weakest = 1;
    for (int64_t j = 0; j < ridge->penalised.count; j++) {
        weakest = lg_min(weakest, pow(ridge->penalised.factors[j], 2));
    }
    const double least = lg_ridge_lambda(common, common->wanted.least);
    const double most = lg_min(lg_ridge_lambda(common, common->wanted.most), ridge->high);
    const double low = least > AS_ZERO * weakest ? least : FOR_ZERO * weakest;
    return sqrt(low) * sqrt(lg_max(low, most));
}

static void find_units(forming *f) {
    const lg_ridge *ridge = f->common->ridge;
    for (int64_t j = 0; j < ridge->all.count; j++) {
        const double root = j < ridge->free.count ? 0 : sqrt(f->shift) / ridge->all.factors[j];
        f->units[j] = 1 / hypot(1, root);
        f->roots[j] = root * f->units[j];
    }
}

/* Gives R⁻¹, or no data. R is triangular, so the unpenalised features' coordinates stay apart. */
static lg_matrix invert(forming *f, lg_matrix factor) {
    lg_backend *backend = f->pool.backend;
    const int32_t *features = f->common->ridge->all.features;
    const lg_matrix inverse = lg_device_room(&f->pool, &f->other_room, factor.rows, factor.cols);
    int64_t good = 0;
    backend->ops->gather(backend, factor, f->common->problem.gram.room, features, features);
    backend->ops->scale(backend, factor, factor, f->units, f->units);
    lg_fill_identity(backend, inverse);
    backend->ops->scale(backend, inverse, inverse, f->roots, f->roots);
    backend->ops->add(backend, factor, inverse);
    if (!backend->ops->cholesky(backend, factor, LEAST_PIVOT, &good) || good < factor.cols) {
        return (lg_matrix){0};
    }
    lg_fill_identity(backend, inverse);
    backend->ops->solve(backend, factor, false, inverse);
    return inverse;
}

/* From β, which is where b will be. */
static void find_spectrum(const forming *f, lg_pencil *pencil) {
    const lg_ridge *ridge = f->common->ridge;
    const double least = f->shift / (f->shift + ridge->high);
    for (int64_t j = 0; j < ridge->all.count; j++) {
        const double share = j < ridge->free.count ? 0 : lg_min(lg_max(pencil->b[j], least), 1);
        pencil->a[j] = 1 - share;
        pencil->b[j] = share / f->shift;
    }
    pencil->shift = f->shift;
}

/* Gives the basis, by place in ridge->all, or no data. */
static lg_matrix decompose(forming *f, lg_pencil *pencil) {
    lg_backend *backend = f->pool.backend;
    const lg_ridge *ridge = f->common->ridge;
    const int64_t free = ridge->free.count, size = ridge->penalised.count, all = free + size;
    const lg_matrix basis = lg_device_room(&f->pool, &f->one_room, all, all);
    const lg_matrix turn = lg_device_room(&f->pool, &f->third_room, size, size);
    const lg_matrix inverse = invert(f, basis), root = lg_part(basis, 0, 0, size, size);
    if (!inverse.data) {
        return inverse;
    }
    backend->ops->scale(backend, root, lg_part(inverse, free, free, size, size), f->roots + free,
                        NULL);
    backend->ops->multiply(backend, turn, root, true, root);
    if (!backend->ops->eigen(backend, turn, pencil->b + free)) {
        return (lg_matrix){0};
    }
    find_spectrum(f, pencil);
    backend->ops->gather(backend, lg_columns(basis, 0, free), inverse, NULL, NULL);
    backend->ops->multiply(backend, lg_columns(basis, free, size), lg_columns(inverse, free, size),
                           false, turn);
    backend->ops->sum_squares(backend, basis, (lg_matrix){0}, pencil->squares);
    backend->ops->scale(backend, basis, basis, f->units, NULL);
    return lg_healthy(backend) ? basis : (lg_matrix){0};
}

/* The greater of β's rounding and of G's, which the inverse's norm multiplies. */
double lg_pencil_error(const lg_common *common, double lambda) {
    const lg_pencil *pencil = &common->pencil;
    const int64_t free = common->ridge->free.count;
    double largest = 0, squares = 0;
    for (int64_t j = 0; j < common->ridge->all.count; j++) {
        const double shrink = 1 / (pencil->a[j] + lambda * pencil->b[j]);
        largest = j < free ? 0 : lg_max(largest, shrink);
        squares += pow(pencil->squares[j] * shrink, 2);
    }
    return ROUNDING * lg_max((1 + lambda / pencil->shift) * largest, sqrt(squares));
}

static double find_low(const lg_common *common) {
    const int64_t last = common->ridge->all.count - 1;
    const double error = lg_pencil_error(common, 0);
    return error < 1 ? (1 - error) * common->pencil.a[last] / common->pencil.b[last] : 0;
}

static bool has_gram(lg_problem *problem) {
    const int64_t cols = problem->cols;
    if (!problem->has_gram) {
        const lg_matrix gram =
            lg_grow(&problem->pool, &problem->gram, (lg_matrix){0}, cols, cols, cols, cols);
        problem->design->ops->extend_gram(problem->design, NULL, 0, gram);
        problem->has_gram = lg_healthy(problem->backend);
    }
    return problem->has_gram;
}

bool lg_form_pencil(lg_common *common, double most_error) {
    lg_problem *problem = &common->problem;
    const lg_selection all = common->ridge->all;
    forming f = {common, choose_shift(common), .pool = {problem->backend, NULL}};
    f.units = lg_host_room(&f.pool, &f.host_room, 2 * all.count, sizeof *f.units);
    bool serves = f.units && isnormal(f.shift) && has_gram(problem);
    if (serves) {
        f.roots = f.units + all.count;
        find_units(&f);
        const lg_matrix basis = decompose(&f, &common->pencil);
        serves =
            basis.data &&
            lg_pencil_error(common, lg_ridge_lambda(common, common->wanted.least)) < most_error &&
            lg_pencil_error(common, lg_ridge_lambda(common, common->wanted.most)) < most_error;
        if (serves) {
            common->low = find_low(common);
            common->basis =
                lg_device_room(&problem->pool, &common->basis_room, problem->cols, all.count);
            problem->backend->ops->scatter(problem->backend, common->basis, basis, all.features);
        }
    }
    common->pencil.shift = serves ? f.shift : 0;
    lg_release_pool(&f.pool);
    return serves;
}
