/* Ridge's matrix K, and its decomposition or factors. */
#include "solvers/ridge/decomposition.h"

#include "backend/gram.h"
#include "backend/host_algebra.h"
#include "base/vectors.h"
#include "linalg/cholesky.h"

#include <string.h>

/* K's rounding, in the norm, when its trace is 1: ten times what was seen. */
static const double K_ROUNDING = 4 * DBL_EPSILON;
/* Refinement needs K + λI to stand this far clear of that. */
static const double CLEARANCE = 8;

bool lg_list_ridge(lg_ridge *ridge, const lg_problem *problem) {
    double *factors = lg_host_room(&ridge->pool, &ridge->feature_room, problem->cols,
                                   2 * sizeof(double) + sizeof(int32_t));
    if (!factors) {
        return false;
    }
    double *rounding_units = factors + problem->cols;
    int32_t *features = (int32_t *)(rounding_units + problem->cols);
    int64_t count = 0, free = 0;
    double trace = 0;
    for (int penalised = 0; penalised < 2; penalised++) {
        free = count;
        for (int32_t j = 0; j < problem->cols; j++) {
            if (problem->penalty[j] < LG_EXCLUDED && (problem->ridge[j] > 0) == penalised) {
                factors[count] = penalised ? problem->lambda_unit / problem->ridge[j] : 0;
                trace += factors[count];
                features[count++] = j;
            }
        }
    }
    for (int64_t j = 0; j < count; j++) {
        factors[j] = j < free ? 1 : sqrt(factors[j] / trace);
        rounding_units[j] = lg_rounding_unit(problem, features[j]);
    }
    ridge->rounding_units = rounding_units;
    ridge->all = (lg_selection){problem, features, factors, count};
    ridge->free = lg_select_part(ridge->all, 0, free);
    ridge->penalised = lg_select_part(ridge->all, free, count - free);
    ridge->lambda_unit = trace;
    /* Rows of weight 0 can leave the columns' K singular where the rows' is not. */
    const bool is_near = problem->rows <= lg_imin(2 * count, LG_MAX_DECOMPOSED);
    ridge->by_rows =
        count > (is_near ? lg_spare_rows(problem) + problem->weighting.centred : problem->rows);
    const lg_traits traits = lg_traits_of(problem->x);
    ridge->size = (lg_ridge_size){
        problem->rows, count,
        traits.has_cheap_blocks ? (double)(problem->rows * count) : traits.entries,
        traits.is_serial && !traits.is_remote,
        .has_gram = ridge->by_rows ? problem->row_gram.data != NULL : problem->has_gram};
    ridge->k_error = K_ROUNDING * (1 + problem->inverse_norm * problem->inverse_norm);
    ridge->high = 1.01; /* the trace, until more is known */
    ridge->least_lambda = CLEARANCE * ridge->k_error;
    return true;
}

/* From their products with themselves and with K's side. The start found them independent. */
static void factor_free(const lg_ridge *ridge) {
    lg_host_cholesky(ridge->factor);
    lg_host_solve(ridge->factor, true, ridge->coupling);
}

static void find_gram(lg_ridge *ridge) {
    const lg_selection all = ridge->all;
    const lg_problem *problem = all.problem;
    if (problem->has_gram && ridge->penalised.count == problem->cols) {
        ridge->gram = problem->gram.room;
    } else {
        ridge->gram = lg_device_room(&ridge->pool, &ridge->gram_room, all.count, all.count);
        lg_fill_gram(problem, all.features, ridge->gram);
    }
}

static bool form_by_columns(lg_ridge *ridge, lg_matrix *k) {
    const lg_selection all = ridge->all;
    lg_backend *backend = ridge->pool.backend;
    const int64_t free = ridge->free.count, size = ridge->penalised.count;
    find_gram(ridge);
    double *room = lg_host_room(&ridge->pool, &ridge->k_room, all.count * all.count, 8);
    if (!room || !backend->ops->download(backend, room, ridge->gram)) {
        return false;
    }
    const lg_matrix gram = lg_dense(room, all.count, all.count);
    for (int64_t j = free; j < all.count; j++) {
        for (int64_t i = 0; i <= j; i++) {
            lg_column(gram, j)[i] *= all.factors[i] * all.factors[j];
        }
    }
    ridge->factor = lg_part(gram, 0, 0, free, free);
    ridge->coupling = lg_part(gram, 0, free, free, size);
    *k = lg_part(gram, free, free, size, size);
    if (free > 0) {
        factor_free(ridge);
        lg_host_add_upper(*k, -1, ridge->coupling, LG_FIRST, ridge->coupling, 0);
    }
    return true;
}

/* The coupling C has orthonormal rows, and P = I − CᵀC. Makes K = P·K·P + fill·CᵀC, which is
 * K − CᵀB − BᵀC with B = C·K − ½(C·K·Cᵀ + fill·I)·C. */
static bool project_rows(lg_ridge *ridge, lg_matrix k, double fill) {
    const int64_t free = ridge->free.count, rows = k.rows, size = free * (rows + free);
    const lg_matrix c = lg_dense(
        lg_host_room(&ridge->pool, &ridge->coupling_room, size, sizeof(double)), free, rows);
    const lg_matrix b = lg_dense(
        lg_host_room(&ridge->pool, &ridge->projection_room, size, sizeof(double)), free, rows);
    if (!c.data || !b.data) {
        return false;
    }
    ridge->coupling = c;
    ridge->factor = lg_columns(c, rows, free);
    lg_read_columns(ridge->free, 0, c, true);
    lg_host_multiply(ridge->factor, c, LG_SECOND, c);
    factor_free(ridge);
    const lg_matrix inner = lg_columns(b, rows, free);
    lg_mirror_gram(k, 0, 1);
    lg_host_multiply(b, c, LG_NEITHER, k);
    lg_host_multiply(inner, b, LG_SECOND, c);
    for (int64_t i = 0; i < free; i++) {
        lg_column(inner, i)[i] += fill;
    }
    lg_host_add_product(b, -0.5, inner, LG_NEITHER, c);
    lg_host_add_upper(k, -1, c, LG_FIRST, b, 0);
    lg_host_add_upper(k, -1, b, LG_FIRST, c, 0);
    return true;
}

static bool find_row_gram(const lg_ridge *ridge, lg_matrix k) {
    const lg_problem *problem = ridge->all.problem;
    if (!problem->row_gram.data) {
        return lg_row_gram(ridge->penalised, k);
    }
    const bool done = problem->backend->ops->download(problem->backend, k.data, problem->row_gram);
    for (int64_t j = 0; done && j < k.cols; j++) {
        for (int64_t i = 0; i <= j; i++) {
            lg_column(k, j)[i] *= lg_root_weight(problem, i) > 0 && lg_root_weight(problem, j) > 0;
        }
    }
    return done;
}

/* The intercept, the unpenalised features and rows of weight 0 give K null directions that no
 * residual has. They get the mean eigenvalue instead, so that they do not limit λ. */
static bool form_by_rows(lg_ridge *ridge, lg_matrix *k) {
    const lg_problem *problem = ridge->all.problem;
    const int64_t rows = problem->rows;
    const double fill = 1 / (double)rows;
    *k = lg_dense(lg_host_room(&ridge->pool, &ridge->k_room, rows * rows, 8), rows, rows);
    if (!k->data || !find_row_gram(ridge, *k)) {
        return false;
    }
    for (int64_t j = 0; j < rows; j++) {
        const double root = lg_root_weight(problem, j);
        for (int64_t i = 0; problem->weighting.centred && i <= j; i++) {
            lg_column(*k, j)[i] += fill / (double)rows * root * lg_root_weight(problem, i);
        }
        lg_column(*k, j)[j] += root == 0 ? fill : 0;
    }
    return ridge->free.count == 0 || project_rows(ridge, *k, fill);
}

static bool form_on_host(lg_ridge *ridge, lg_matrix *k) {
    return ridge->by_rows ? form_by_rows(ridge, k) : form_by_columns(ridge, k);
}

/* Lists and counts K's live rows. By rows, packs them in place, with both triangles. */
static int64_t pack_live(const lg_ridge *ridge, lg_matrix k, int32_t *live) {
    int64_t count = 0;
    for (int32_t i = 0; i < k.rows; i++) {
        live[count] = i;
        count += !ridge->by_rows || lg_root_weight(ridge->all.problem, i) > 0;
    }
    if (ridge->by_rows) {
        for (int64_t j = 0; j < count; j++) {
            for (int64_t i = 0; i <= j; i++) {
                k.data[i + j * count] = lg_column(k, live[j])[live[i]];
            }
        }
        lg_mirror_gram(lg_dense(k.data, count, count), 0, 1);
    }
    return count;
}

/* Puts K where its eigenvectors will be. */
static bool form_on_device(lg_ridge *ridge, int32_t *live) {
    lg_backend *backend = ridge->pool.backend;
    const double *factors = ridge->all.factors;
    lg_matrix k = {0};
    const bool is_scaled_gram = !ridge->by_rows && ridge->free.count == 0;
    if (!is_scaled_gram && !form_on_host(ridge, &k)) {
        return false;
    }
    const int64_t size = is_scaled_gram ? ridge->all.count : pack_live(ridge, k, live);
    ridge->live_rows = size < k.rows ? live : NULL;
    ridge->vectors = lg_device_room(&ridge->pool, &ridge->vector_room, size, size);
    if (is_scaled_gram) {
        find_gram(ridge);
        backend->ops->scale(backend, ridge->vectors, ridge->gram, factors, factors);
    } else {
        const lassogrid_matrix formed =
            lg_view_of(ridge->live_rows ? lg_dense(k.data, size, size) : k);
        backend->ops->load(backend, ridge->vectors, &formed);
    }
    if (ridge->by_rows) {
        ridge->gram = lg_device_room(&ridge->pool, &ridge->gram_room, size, size);
        backend->ops->gather(backend, ridge->gram, ridge->vectors, NULL, NULL);
    }
    return lg_healthy(backend);
}

static int64_t side_of(const lg_ridge *ridge) {
    return ridge->by_rows ? ridge->all.problem->rows : ridge->penalised.count;
}

/* Returns room for the eigenvalues and as many more, or NULL. */
static double *begin_vectors(lg_ridge *ridge) {
    const int64_t side = side_of(ridge);
    double *values = lg_host_room(&ridge->pool, &ridge->value_room, 3 * side, sizeof *values);
    return values && form_on_device(ridge, (int32_t *)(values + 2 * side)) ? values : NULL;
}

static bool set_spectrum(lg_ridge *ridge, double *values) {
    lg_backend *backend = ridge->pool.backend;
    const int64_t side = side_of(ridge);
    const int64_t size = ridge->vectors.cols;
    for (int64_t i = 0; i < size; i++) {
        values[size + i] = 1;
    }
    ridge->spectrum = lg_device_room(&ridge->pool, &ridge->spectrum_room, size, 2);
    backend->ops->upload(backend, ridge->spectrum, values);
    for (int64_t i = size; i < side; i++) {
        values[i] = 1 / (double)side; /* the fill */
    }
    ridge->k = (lg_tridiagonal){.reflections = {.rows = side, .cols = side},
                                .diagonal = values,
                                .above = memset(values + side, 0, (size_t)side * sizeof *values)};
    return lg_healthy(backend);
}

static bool find_vectors(lg_ridge *ridge) {
    lg_backend *backend = ridge->pool.backend;
    double *values = begin_vectors(ridge);
    return values && backend->ops->eigen(backend, ridge->vectors, values) &&
           set_spectrum(ridge, values);
}

/* Replaces K with √λ·R⁻¹, and writes its columns' squared norms. */
static bool invert_factor(lg_ridge *ridge, double lambda, double *squares) {
    enum { PANEL = 192 }; /* columns of the inverse, whose rows of zeros are skipped */
    lg_backend *backend = ridge->pool.backend;
    const lg_matrix k = ridge->vectors;
    lg_pool pool = {backend, NULL};
    lg_buffer room = {0};
    const lg_matrix factor = lg_device_room(&pool, &room, k.rows, k.cols);
    int64_t good = 0;
    for (int64_t j = 0; j < k.cols; j++) {
        squares[j] = lambda;
    }
    if (factor.data) {
        backend->ops->upload(backend, lg_rows(factor, 0, 1), squares);
        backend->ops->add(backend, lg_diagonal_of(k), lg_rows(factor, 0, 1));
        backend->ops->gather(backend, factor, k, NULL, NULL);
        backend->ops->cholesky(backend, factor, lambda / 2, &good);
    }
    for (int64_t j = 0; j < k.cols; j++) {
        squares[j] = sqrt(lambda);
    }
    lg_clear(backend, k);
    backend->ops->upload(backend, lg_diagonal_of(k), squares);
    for (int64_t first = 0; good == k.cols && first < k.cols && lg_poll(backend); first += PANEL) {
        const int64_t end = lg_imin(first + PANEL, k.cols);
        backend->ops->solve(backend, lg_part(factor, 0, 0, end, end), false,
                            lg_part(k, 0, first, end, end - first));
    }
    const bool done = backend->ops->sum_squares(backend, k, (lg_matrix){0}, squares);
    lg_release_pool(&pool);
    return done && good == k.cols;
}

/* The inverse's trace bounds its largest eigenvalue. */
bool lg_invert_ridge(lg_ridge *ridge, double lambda, double most_error) {
    double *values = begin_vectors(ridge);
    if (!values || !invert_factor(ridge, lambda, values)) {
        return lg_healthy(ridge->pool.backend);
    }
    const int64_t size = ridge->vectors.cols;
    const double least = lambda / lg_sum_of_sizes(size, values);
    ridge->low = lg_max(0, 0.99 * least - lambda - ridge->k_error);
    ridge->is_decomposed = ridge->k_error <= most_error * (lambda + ridge->low);
    ridge->only_lambda = lambda;
    return set_spectrum(ridge, memset(values, 0, (size_t)size * sizeof *values));
}

lg_ridge lg_borrow_ridge(const lg_ridge *ridge, const lg_problem *problem) {
    lg_ridge borrowed = *ridge;
    borrowed.pool = (lg_pool){problem->backend, NULL};
    borrowed.gram_room = borrowed.k_room = borrowed.coupling_room = borrowed.projection_room =
        borrowed.vector_room = borrowed.spectrum_room = borrowed.value_room =
            borrowed.cholesky_room = (lg_buffer){0};
    if (ridge->only_lambda > 0) {
        borrowed.is_decomposed = false;
        borrowed.vectors = (lg_matrix){0};
    }
    borrowed.all.problem = borrowed.free.problem = borrowed.penalised.problem = problem;
    return borrowed;
}

bool lg_prepare_krylov(lg_ridge *ridge) {
    ridge->iterates = true;
    ridge->by_rows = false;
    ridge->gram = (lg_matrix){0};
    if (ridge->all.problem->has_gram &&
        lg_ridge_steps_on_gram(&ridge->pool.backend->rates, &ridge->size)) {
        find_gram(ridge);
    }
    return lg_healthy(ridge->pool.backend);
}

/* On the host, the last factor takes K's place. */
bool lg_factor_ridge(lg_ridge *ridge, const double *lambdas, int64_t count) {
    lg_backend *backend = ridge->pool.backend;
    lg_matrix k;
    if (!form_on_host(ridge, &k)) {
        return false;
    }
    const int64_t side = k.cols, copies = count - !backend->rates.has_own_memory;
    const lg_matrix room = lg_device_room(&ridge->pool, &ridge->cholesky_room, side, copies * side);
    double *diagonal = lg_host_room(&ridge->pool, &ridge->value_room, side, sizeof *diagonal);
    if (!lg_healthy(backend)) {
        return false;
    }
    lg_copy_values(side, k.data, k.ld + 1, diagonal);
    int64_t good = side;
    for (int64_t i = 0; i < count && good == side && lg_poll(backend); i++) {
        for (int64_t j = 0; j < side; j++) {
            lg_column(k, j)[j] = diagonal[j] + lambdas[i];
        }
        const lassogrid_matrix shifted = lg_view_of(k);
        const lg_matrix factor = i < copies ? lg_columns(room, i * side, side) : k;
        if (i < copies) {
            backend->ops->load(backend, factor, &shifted);
        }
        backend->ops->cholesky(backend, factor, lambdas[i] / 2, &good);
        ridge->factored.lambdas[i] = lambdas[i];
        ridge->factored.factors[i] = factor;
    }
    ridge->factored.count = good == side ? count : 0;
    return lg_healthy(backend);
}

bool lg_decompose_ridge(lg_ridge *ridge, bool into_vectors) {
    lg_matrix k;
    ridge->factored.count = 0;
    ridge->only_lambda = 0;
    ridge->vectors = (lg_matrix){0};
    if (!(into_vectors
              ? find_vectors(ridge)
              : form_on_host(ridge, &k) && lg_tridiagonalise(&ridge->k, &ridge->pool, k))) {
        return false;
    }
    const int64_t last = ridge->k.reflections.cols - 1;
    const double trace = 2; /* with the fill */
    ridge->high = 1.01 * lg_eigenvalue(&ridge->k, last, K_ROUNDING, trace) + ridge->k_error;
    ridge->low = lg_max(0, lg_eigenvalue(&ridge->k, 0, K_ROUNDING, trace) - ridge->k_error);
    ridge->least_lambda = lg_max(CLEARANCE * ridge->k_error - ridge->low, DBL_MIN);
    ridge->is_decomposed = true;
    return true;
}
