/* Ridge at a few λ. The decomposition, factors or Krylov methods give steps; the Gram matrix or the
 * data says how far each answer is from the optimum, and steps are taken until that is rounding, or
 * the Krylov methods' accuracy. */
#include "backend/host_algebra.h"
#include "base/vectors.h"
#include "solvers/ridge/krylov.h"

#include <string.h>

enum { PASSES = 10, KRYLOV_PASSES = 3 };
/* Relative errors, in the weights and the objective, that need no more refinement. */
static const double EXACT = 1e-11, GRAM_IS_ENOUGH = 1e-10;
/* Covers the difference between K + λI as decomposed and as it is. */
static const double MARGIN = 1.2;

typedef struct {
    const lg_ridge *ridge;
    const lg_problem *problem;
    lg_pool pool;
    const double *lambdas;
    lg_node_fit *fits;
    bool on_data;
    int64_t unfinished; /* the nodes up to the last that needs another step */
    /* On the host, with a column for each λ. */
    lg_matrix w, gradient, step; /* by feature */
    lg_matrix dual, misfit;      /* by row: α, with u = Aᵀα, and the residual less λα */
    double *work;
    double squares[LG_MOST_NODES];
    lg_matrix device_w, device_gradient, residuals;
    lg_krylov krylov;
    lg_buffer array_room, w_room, gradient_room, residual_room, side_room;
} batch;

static void times_factors(const lg_ridge *ridge, lg_matrix m) {
    for (int64_t k = 0; k < m.cols; k++) {
        for (int64_t j = 0; j < m.rows; j++) {
            lg_column(m, k)[j] *= ridge->all.factors[j];
        }
    }
}

static void add(lg_matrix to, lg_matrix from) {
    for (int64_t k = 0; k < to.cols; k++) {
        lg_axpy(to.rows, 1, lg_column(from, k), lg_column(to, k));
    }
}

static void repeat(lg_matrix to, const double *column, const int32_t *places) {
    for (int64_t k = 0; k < to.cols; k++) {
        for (int64_t i = 0; i < to.rows; i++) {
            lg_column(to, k)[i] = column[places ? places[i] : i];
        }
    }
}

static void solve_by_factors(batch *b, lg_matrix m) {
    lg_backend *backend = b->pool.backend;
    const lg_matrix column = lg_device_room(&b->pool, &b->side_room, m.rows, 1);
    for (int64_t k = 0; k < m.cols; k++) {
        const lg_matrix factor = lg_factor_at(b->ridge, b->lambdas[k]);
        backend->ops->upload(backend, column, lg_column(m, k));
        backend->ops->solve(backend, factor, true, column);
        backend->ops->solve(backend, factor, false, column);
        backend->ops->download(backend, lg_column(m, k), column);
    }
}

/* Column k of m, which is on the host, becomes (K + λ_k·I)⁻¹ times it. */
static void solve_shifted(batch *b, lg_matrix m) {
    const lg_ridge *ridge = b->ridge;
    lg_backend *backend = b->pool.backend;
    if (!ridge->is_decomposed) {
        solve_by_factors(b, m);
        return;
    }
    if (!ridge->vectors.data) {
        lg_solve_shifted(&ridge->k, backend, b->lambdas, m, b->work);
        return;
    }
    const lg_matrix room = lg_device_room(&b->pool, &b->side_room, m.rows, 2 * m.cols);
    const lg_matrix one = lg_columns(room, 0, m.cols), other = lg_columns(room, m.cols, m.cols);
    const lg_matrix live = lg_rows(other, 0, ridge->vectors.rows),
                    turned = lg_rows(one, 0, live.rows);
    const lg_matrix packed = lg_dense(b->work, m.rows, m.cols);
    for (int64_t k = 0; k < m.cols; k++) {
        lg_copy_values(m.rows, lg_column(m, k), 1, lg_column(packed, k));
    }
    backend->ops->upload(backend, one, packed.data);
    backend->ops->gather(backend, live, one, ridge->live_rows, NULL);
    backend->ops->multiply(backend, turned, ridge->vectors, true, live);
    backend->ops->shrink(backend, live, turned, ridge->spectrum, b->lambdas);
    backend->ops->multiply(backend, turned, ridge->vectors, false, live);
    if (ridge->live_rows) {
        backend->ops->scatter(backend, other, turned, ridge->live_rows);
    }
    backend->ops->download(backend, packed.data, ridge->live_rows ? other : one);
    for (int64_t k = 0; k < m.cols; k++) {
        lg_copy_values(m.rows, lg_column(packed, k), 1, lg_column(m, k));
    }
}

/* Records node k's fit, given its error as measured and the noise in each gradient behind that. */
static void record(batch *b, int64_t k, double measured, double noise) {
    const lg_ridge *ridge = b->ridge;
    const double *w = lg_column(b->w, k), lambda = b->lambdas[k], root = sqrt(lambda);
    double penalty = 0, rounding = lg_rounding_unit(b->problem, -1);
    for (int64_t j = 0; j < b->w.rows; j++) {
        const double u = j < ridge->free.count ? 0 : w[j] * root / ridge->all.factors[j];
        penalty += u * u;
        rounding += fabs(w[j]) * ridge->rounding_units[j];
    }
    const double spread = 1 + sqrt((double)ridge->free.count) * b->problem->inverse_norm;
    const double floor =
        DBL_EPSILON * rounding +
        noise * spread * (1 + 1 / sqrt(lambda + (ridge->by_rows ? 0 : ridge->low)));
    b->fits[k] = (lg_node_fit){0.5 * (b->squares[k] + penalty), measured + floor,
                               DBL_EPSILON * (rounding + sqrt(penalty)), b->krylov.steps};
    const double enough =
        ridge->iterates ? 2 * ridge->accuracy * sqrt(penalty) : EXACT * sqrt(b->fits[k].objective);
    if (!(measured <= lg_max(floor, enough))) {
        b->unfinished = k + 1;
    }
}

/* ---- K = AᵀA ---- */

/* Newton's step for the gradient. */
static void step_by_columns(batch *b) {
    const lg_ridge *ridge = b->ridge;
    const lg_matrix free = lg_rows(b->step, 0, ridge->free.count);
    const lg_matrix penalised = lg_rows(b->step, free.rows, ridge->penalised.count);
    memcpy(b->step.data, b->gradient.data, (size_t)(b->w.rows * b->w.cols) * sizeof(double));
    times_factors(ridge, b->step);
    lg_host_solve(ridge->factor, true, free);
    lg_host_add_product(penalised, -1, ridge->coupling, LG_FIRST, free);
    solve_shifted(b, penalised);
    lg_host_add_product(free, -1, ridge->coupling, LG_NEITHER, penalised);
    lg_host_solve(ridge->factor, false, free);
    times_factors(ridge, b->step);
}

/* Also turns to the data for good if the Gram matrix has too few digits. */
static bool gradient_from_gram(batch *b) {
    lg_backend *backend = b->pool.backend;
    const lg_ridge *ridge = b->ridge;
    const double accuracy = ridge->iterates ? ridge->accuracy : GRAM_IS_ENOUGH;
    repeat(b->gradient, b->problem->linear, ridge->all.features);
    backend->ops->upload(backend, b->device_gradient, b->gradient.data);
    backend->ops->subtract_product(backend, b->device_gradient, ridge->gram, NULL, b->device_w);
    if (!backend->ops->download(backend, b->gradient.data, b->device_gradient)) {
        return false;
    }
    for (int64_t k = 0; k < b->w.cols; k++) {
        const double *w = lg_column(b->w, k), size = lg_sum_of_sizes(b->w.rows, w);
        b->squares[k] = 1;
        for (int64_t j = 0; j < b->w.rows; j++) {
            b->squares[k] -=
                (b->problem->linear[ridge->all.features[j]] + lg_column(b->gradient, k)[j]) * w[j];
        }
        b->on_data = b->on_data ||
                     !(lg_gram_noise(size) * (1 + size) < GRAM_IS_ENOUGH * b->squares[k]) ||
                     ridge->k_error > accuracy * (b->lambdas[k] + ridge->low);
    }
    return true;
}

static bool gradient_from_data(batch *b) {
    for (int64_t first = 0; first < b->w.cols; first += b->residuals.cols) {
        const int64_t count = lg_imin(b->residuals.cols, b->w.cols - first);
        const lg_matrix residuals = lg_columns(b->residuals, 0, count);
        lg_find_gradients(b->problem, lg_listed_for_design(b->ridge),
                          lg_columns(b->device_w, first, count), residuals,
                          lg_listed_for_design(b->ridge),
                          lg_columns(b->device_gradient, first, count));
        if (!lg_squared_norms(b->problem, residuals, b->squares + first) ||
            !lg_poll(b->pool.backend)) {
            return false;
        }
    }
    return b->pool.backend->ops->download(b->pool.backend, b->gradient.data, b->device_gradient);
}

/* With the penalty's. */
static bool find_gradient(batch *b) {
    const lg_ridge *ridge = b->ridge;
    b->pool.backend->ops->upload(b->pool.backend, b->device_w, b->w.data);
    if ((!b->on_data && !gradient_from_gram(b)) || (b->on_data && !gradient_from_data(b))) {
        return false;
    }
    for (int64_t k = 0; k < b->w.cols; k++) {
        for (int64_t j = ridge->free.count; j < b->w.rows; j++) {
            const double factor = ridge->all.factors[j];
            lg_column(b->gradient, k)[j] -= lg_column(b->w, k)[j] / factor * b->lambdas[k] / factor;
        }
    }
    return true;
}

static double gradient_noise(const batch *b, int64_t k) {
    return b->on_data ? 2 * DBL_EPSILON * sqrt(b->squares[k])
                      : lg_gram_noise(lg_sum_of_sizes(b->w.rows, lg_column(b->w, k)));
}

/* Twice the gap is the gradient times Newton's step. */
static bool pass_by_columns(batch *b) {
    add(b->w, b->step);
    if (!find_gradient(b)) {
        return false;
    }
    step_by_columns(b);
    for (int64_t k = 0; k < b->w.cols; k++) {
        const double gain = lg_dot(b->w.rows, lg_column(b->gradient, k), lg_column(b->step, k));
        record(b, k, MARGIN * sqrt(fabs(gain)), gradient_noise(b, k));
    }
    return true;
}

/* The dual point is the residual, moved to be orthogonal to the unpenalised features. There twice
 * the gap is that move's square, plus u's squared gradient over λ; and A's norm is at most 1. */
static bool pass_by_krylov(batch *b) {
    const lg_ridge *ridge = b->ridge;
    if (!lg_iterate_ridge(&b->krylov, b->lambdas, b->w, b->gradient) || !find_gradient(b)) {
        for (int64_t k = 0; k < b->w.cols; k++) {
            b->fits[k] = (lg_node_fit){.error = INFINITY};
        }
        return lg_healthy(b->pool.backend);
    }
    for (int64_t k = 0; k < b->w.cols; k++) {
        const double *gradient = lg_column(b->gradient, k);
        const double moved = b->problem->inverse_norm * lg_norm(ridge->free.count, gradient);
        double squares = 0;
        for (int64_t j = ridge->free.count; j < b->w.rows; j++) {
            squares += pow(gradient[j] * ridge->all.factors[j], 2);
        }
        const double pull = (sqrt(squares) + moved) / sqrt(b->lambdas[k]);
        record(b, k, hypot(moved, pull), gradient_noise(b, k));
    }
    return true;
}

/* ---- K = AAᵀ ---- */

/* The unpenalised features take up their part of the misfit, and α the rest. */
static bool step_by_rows(batch *b) {
    lg_backend *backend = b->pool.backend;
    const lg_ridge *ridge = b->ridge;
    const lg_matrix free = lg_rows(b->step, 0, ridge->free.count);
    lg_host_multiply(free, ridge->coupling, LG_NEITHER, b->misfit);
    lg_host_add_product(b->misfit, -1, ridge->coupling, LG_FIRST, free);
    lg_host_solve(ridge->factor, false, free);
    add(lg_rows(b->w, 0, free.rows), free);
    solve_shifted(b, b->misfit);
    lg_host_multiply(free, ridge->coupling, LG_NEITHER, b->misfit);
    lg_host_add_product(b->misfit, -1, ridge->coupling, LG_FIRST, free);
    add(b->dual, b->misfit);
    backend->ops->upload(backend, b->residuals, b->misfit.data);
    if (!lg_fetch_gradients(b->problem, lg_listed_for_design(b->ridge), b->residuals, b->device_w,
                            b->step.data)) {
        return false;
    }
    const double *factors = ridge->all.factors;
    for (int64_t k = 0; k < b->w.cols; k++) {
        for (int64_t j = free.rows; j < b->w.rows; j++) {
            lg_column(b->w, k)[j] += lg_column(b->step, k)[j] * factors[j] * factors[j];
        }
    }
    return true;
}

/* At the dual point λα, twice the gap is the misfit's squared norm. */
static bool pass_by_rows(batch *b) {
    lg_backend *backend = b->pool.backend;
    if (!step_by_rows(b)) {
        return false;
    }
    backend->ops->upload(backend, b->device_w, b->w.data);
    lg_find_residuals(b->problem, lg_listed_for_design(b->ridge), b->device_w, b->residuals);
    if (!backend->ops->download(backend, b->misfit.data, b->residuals)) {
        return false;
    }
    const int rows = (int)b->misfit.rows;
    for (int64_t k = 0; k < b->w.cols; k++) {
        double *misfit = lg_column(b->misfit, k);
        const double *dual = lg_column(b->dual, k);
        b->squares[k] = lg_dot(rows, misfit, misfit);
        lg_axpy(rows, -b->lambdas[k], dual, misfit);
        const double noise =
            2 * DBL_EPSILON * (1 + b->problem->inverse_norm) * b->lambdas[k] * lg_norm(rows, dual);
        record(b, k, lg_norm(rows, misfit), noise);
    }
    return true;
}

static bool begin(batch *b) {
    const lg_problem *problem = b->problem;
    const int64_t count = b->w.rows, nodes = b->w.cols, size = count * nodes;
    const bool by_rows = b->ridge->by_rows;
    const int64_t by_side = nodes * (by_rows ? problem->rows : b->ridge->penalised.count);
    /* Tall residuals take a column of memory each, which must stay small beside X. */
    const int64_t at_once = by_rows ? nodes : lg_imin(LG_RESIDUALS, lg_imax(2, count / 4));
    const int64_t for_steps = b->ridge->iterates ? 0 : size + by_side;
    double *room = lg_host_room(&b->pool, &b->array_room,
                                for_steps + (by_rows ? 2 * by_side : size), sizeof *room);
    b->device_w = lg_device_room(&b->pool, &b->w_room, count, nodes);
    b->device_gradient = lg_device_room(&b->pool, &b->gradient_room, by_rows ? 0 : count, nodes);
    b->residuals = lg_device_room(&b->pool, &b->residual_room, problem->rows, at_once);
    if (!room || !lg_healthy(b->pool.backend)) {
        return false;
    }
    memset(b->w.data, 0, (size_t)size * sizeof *room);
    b->step = lg_dense(room, count, nodes);
    b->work = room + size;
    if (by_rows) {
        b->dual = lg_dense(b->work + by_side, problem->rows, nodes);
        b->misfit = lg_dense(b->work + 2 * by_side, problem->rows, nodes);
        memset(b->dual.data, 0, (size_t)by_side * sizeof *room);
        repeat(b->misfit, problem->y, NULL);
    } else {
        b->gradient = lg_dense(room + for_steps, count, nodes);
        repeat(b->gradient, problem->linear, b->ridge->all.features);
    }
    if (!by_rows && !b->ridge->iterates) {
        step_by_columns(b);
    }
    return true;
}

bool lg_solve_nodes(const lg_ridge *ridge, const double *lambdas, lg_matrix w, lg_node_fit *fits) {
    batch b = {.ridge = ridge,
               .problem = ridge->all.problem,
               .pool = {ridge->pool.backend, NULL},
               .lambdas = lambdas,
               .fits = fits,
               .on_data = !ridge->gram.data,
               .w = w,
               .krylov = {ridge, &b.pool}};
    bool (*const take_pass)(batch *) = ridge->iterates  ? pass_by_krylov
                                       : ridge->by_rows ? pass_by_rows
                                                        : pass_by_columns;
    const int passes = ridge->iterates ? KRYLOV_PASSES : PASSES;
    bool going = begin(&b);
    for (int pass = 0; going && b.w.cols > 0 && pass < passes; pass++) {
        b.unfinished = 0;
        going = take_pass(&b) && lg_poll(b.pool.backend);
        b.w.cols = b.gradient.cols = b.step.cols = b.dual.cols = b.misfit.cols = b.unfinished;
        b.device_w.cols = b.device_gradient.cols = b.unfinished;
        b.residuals.cols = lg_imin(b.residuals.cols, b.unfinished);
    }
    lg_release_pool(&b.pool);
    return going;
}
