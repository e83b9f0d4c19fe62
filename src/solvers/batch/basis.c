/* The basis in which ridge only shrinks each coordinate. */
#include "backend/host_algebra.h"
#include "solvers/batch/routes.h"
#include "solvers/ridge/ridge.h"

#include <string.h>

typedef struct {
    lg_common *common;
    lg_pool pool;
    /* R⁻¹ and then R⁻¹·coupling, on the host. */
    lg_matrix solved;
    lg_buffer host_room, one_room, other_room, third_room;
} forming;

static bool begin_basis(forming *f, int64_t rows) {
    lg_common *common = f->common;
    const lg_ridge *ridge = common->ridge;
    const int64_t free = ridge->free.count, all = free + ridge->vectors.cols;
    const int64_t width = free + ridge->coupling.cols;
    double *room = lg_host_room(&f->pool, &f->host_room, free * width, sizeof *room);
    common->basis = lg_device_room(&common->problem.pool, &common->basis_room, rows, all);
    if (!lg_healthy(f->pool.backend)) {
        return false;
    }
    f->solved = lg_dense(room, free, width);
    for (int64_t j = 0; j < width; j++) {
        for (int64_t i = 0; i < free; i++) {
            lg_column(f->solved, j)[i] =
                j < free ? i == j : lg_column(ridge->coupling, j - free)[i];
        }
    }
    lg_host_solve(ridge->factor, false, f->solved);
    return true;
}

/* With V = [[R⁻¹, −R⁻¹·coupling·Q], [0, factors·Q]], both VᵀGV and the penalty are diagonal. */
static void form_by_columns(forming *f) {
    const lg_ridge *ridge = f->common->ridge;
    lg_backend *backend = f->pool.backend;
    const int64_t free = ridge->free.count, size = ridge->vectors.cols, all = free + size;
    const lg_matrix basis = lg_device_room(&f->pool, &f->one_room, all, all);
    const lg_matrix solved = lg_device_room(&f->pool, &f->other_room, free, all);
    backend->ops->upload(backend, solved, f->solved.data);
    lg_clear(backend, basis);
    backend->ops->gather(backend, lg_part(basis, 0, 0, free, free), solved, NULL, NULL);
    backend->ops->subtract_product(backend, lg_part(basis, 0, free, free, size),
                                   lg_columns(solved, free, size), NULL, ridge->vectors);
    backend->ops->scale(backend, lg_part(basis, free, free, size, size), ridge->vectors,
                        ridge->penalised.factors, NULL);
    backend->ops->scatter(backend, f->common->basis, basis, ridge->all.features);
}

static void load_transposed(lg_backend *backend, lg_matrix to, lg_matrix from) {
    backend->ops->load(backend, to,
                       &(lassogrid_matrix){from.data, LASSOGRID_FLOAT64, from.cols, from.rows,
                                           from.ld, .col_stride = 1});
}

/* The coupling C spans the unpenalised columns, so the basis is Cᵀ and then Q − CᵀC·Q. Their
 * weights are R⁻¹C times what the others leave of y. */
static void form_by_rows(forming *f) {
    lg_common *common = f->common;
    const lg_ridge *ridge = common->ridge;
    lg_backend *backend = f->pool.backend;
    lg_design *design = common->problem.design;
    const int64_t free = ridge->free.count, size = ridge->vectors.cols;
    const lg_matrix spanning = lg_columns(common->basis, 0, free);
    const lg_matrix others = lg_columns(common->basis, free, size);
    const lg_matrix tall = lg_device_room(&f->pool, &f->one_room, design->rows, free);
    const lg_matrix live = lg_device_room(&f->pool, &f->other_room, size, free);
    const lg_matrix identity = lg_device_room(&f->pool, &f->third_room, free, free);
    lg_pool *pool = &common->problem.pool;
    common->free_weights = lg_device_room(pool, &common->explained_room, free, free + size);
    common->free_places = lg_device_room(pool, &common->free_room, design->cols, free);
    const lg_matrix mixed = lg_columns(common->free_weights, free, size);

    load_transposed(backend, tall, ridge->coupling);
    backend->ops->gather(backend, spanning, tall, ridge->live_rows, NULL);
    backend->ops->multiply(backend, mixed, spanning, true, ridge->vectors);
    backend->ops->gather(backend, others, ridge->vectors, NULL, NULL);
    backend->ops->subtract_product(backend, others, spanning, NULL, mixed);

    load_transposed(backend, tall, lg_columns(f->solved, free, design->rows));
    design->ops->correlate(design, NULL, tall, common->free_places);
    backend->ops->scale(backend, common->free_places, common->free_places, common->squared_factors,
                        NULL);
    lg_clear(backend, tall);
    design->ops->subtract_fit(design, NULL, common->free_places, tall);
    backend->ops->gather(backend, live, tall, ridge->live_rows, NULL);
    backend->ops->multiply(backend, mixed, live, true, others);
    backend->ops->upload(backend, lg_columns(common->free_weights, 0, free), f->solved.data);

    lg_fill_identity(backend, identity);
    const lg_matrix negated = lg_rows(tall, 0, free);
    lg_clear(backend, negated);
    backend->ops->subtract_inner(backend, negated, identity, identity);
    backend->ops->scatter(backend, common->free_places, negated, ridge->free.features);
}

static bool find_squared_factors(lg_common *common) {
    lg_problem *problem = &common->problem;
    const lg_selection penalised = common->ridge->penalised;
    double *squares = lg_host_room(&problem->pool, &common->route_room, problem->cols, 8);
    if (!squares) {
        return false;
    }
    memset(squares, 0, (size_t)problem->cols * sizeof *squares);
    for (int64_t j = 0; j < penalised.count; j++) {
        squares[penalised.features[j]] = penalised.factors[j] * penalised.factors[j];
    }
    common->squared_factors = squares;
    return true;
}

/* Gives the unpenalised features the leading coordinates, which no λ shrinks. */
static bool form_from_k(lg_common *common) {
    const lg_ridge *ridge = common->ridge;
    const int64_t free = ridge->free.count;
    if (!(ridge->by_rows ? find_squared_factors(common) : common->problem.has_gram)) {
        return false;
    }
    common->by_rows = ridge->by_rows;
    common->low = ridge->low;
    for (int64_t j = 0; j < free + ridge->vectors.cols; j++) {
        common->pencil.a[j] = j < free ? 1 : ridge->k.diagonal[j - free];
        common->pencil.b[j] = j >= free;
    }
    if (ridge->by_rows && free == 0) {
        common->basis = ridge->vectors;
        return true;
    }
    forming f = {common, .pool = {common->problem.backend, NULL}};
    if (begin_basis(&f, ridge->by_rows ? ridge->vectors.rows : common->problem.cols)) {
        (ridge->by_rows ? form_by_rows : form_by_columns)(&f);
    }
    lg_release_pool(&f.pool);
    return lg_healthy(common->problem.backend);
}

/* A second decomposition must gain digits that are needed. By columns, a wide X has no λ = 0. */
static bool try_pencil(lg_common *common) {
    const lg_ridge *ridge = common->ridge;
    const lg_problem *problem = &common->problem;
    const double least = lg_ridge_lambda(common, common->wanted.least);
    const bool k_serves = ridge->by_rows || problem->has_gram;
    const double error = k_serves ? ridge->k_error / (least + ridge->low) : INFINITY;
    const bool is_needed =
        ridge->by_rows ? least > 0 && error > LG_MOST_RIDGE_ERROR : error > LG_MOST_UNREFINED;
    if (!is_needed || isinf(least) || ridge->only_lambda > 0 ||
        !lg_affords_pencil(problem->backend, problem->rows, problem->cols)) {
        return false;
    }
    if (lg_form_pencil(common, lg_min(error, LG_MOST_RIDGE_ERROR))) {
        return true;
    }
    common->wanted.least = INFINITY; /* so that its folds do not try */
    return false;
}

bool lg_prepare_batch_ridge(lg_common *common) {
    const lg_ridge *ridge = common->ridge;
    lg_pool *pool = &common->problem.pool;
    if (!ridge->vectors.data || lg_ridge_has_bounds(ridge)) {
        return false;
    }
    const int64_t most = lg_imax(ridge->all.count, ridge->free.count + ridge->vectors.cols);
    double *room = lg_host_room(pool, &common->pencil_room, 3 * most, sizeof *room);
    if (!room) {
        return false;
    }
    common->pencil = (lg_pencil){room, room + most, .squares = room + 2 * most};
    if (!try_pencil(common) && !form_from_k(common)) {
        return false;
    }
    common->spectrum = lg_device_room(pool, &common->spectrum_room, common->basis.cols, 2);
    pool->backend->ops->upload(pool->backend, lg_columns(common->spectrum, 0, 1), common->pencil.a);
    pool->backend->ops->upload(pool->backend, lg_columns(common->spectrum, 1, 1), common->pencil.b);
    return lg_healthy(pool->backend);
}
