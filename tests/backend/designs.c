#include "designs.h"

#include "base/vectors.h"

lg_matrix gram_of(lg_matrix z) {
    const lg_matrix gram = zeros(z.cols, z.cols);
    add_product(gram, 1, z, true, z);
    return gram;
}

static void check_gram_product(lg_design *design, lg_matrix chosen, const int32_t *features,
                               pair w) {
    const pair q = filled_pair(w.host.rows, w.host.cols, NAN);
    const lg_matrix fits = zeros(chosen.rows, w.host.cols);
    const lg_matrix expected = zeros(w.host.rows, w.host.cols);
    design->ops->gram_product(design, features, w.device, q.device);
    add_product(fits, 1, chosen, false, w.host);
    add_product(expected, 1, chosen, true, fits);
    assert_matrices_close(pull(q), expected, 1e-11);
}

static void check_fused(lg_design *design, lg_matrix chosen, const int32_t *features) {
    const int64_t count = chosen.cols;
    const lg_matrix w = random_pair(count, 1).host, slopes = random_pair(count, 1).host;
    const lg_matrix fit = zeros(chosen.rows, 1), product = zeros(count, 1);
    add_product(fit, 1, chosen, false, w);
    add_product(product, 1, chosen, true, fit);
    if (design->ops->gram_vector) {
        const lg_matrix q = filled_pair(count, 1, NAN).host;
        design->ops->gram_vector(design, features, count, w.data, q.data);
        assert_matrices_close(q, product, 1e-11);
    }
    if (design->ops->fused_step) {
        const lg_matrix next = filled_pair(chosen.rows, 1, NAN).host,
                        expected = zeros(chosen.rows, 1);
        for (int64_t k = 0; k < count; k++) {
            product.data[k] = w.data[k] - 0.5 * slopes.data[k] * product.data[k];
        }
        add_product(expected, 1, chosen, false, product);
        design->ops->fused_step(design, &(lg_fused_step){features, count, fit.data, -0.5,
                                                         slopes.data, w.data, next.data});
        assert_matrices_close(w, product, 1e-11);
        assert_matrices_close(next, expected, 1e-11);
    }
}

void check_products(lg_design *design, lg_matrix z, const int32_t *features, int64_t count,
                    int64_t width) {
    const lg_matrix chosen = columns_of(z, features, count);
    const pair w = random_pair(count, width);
    const pair residuals = random_pair(z.rows, width);
    const pair gradients = filled_pair(count, width, NAN);
    design->ops->subtract_fit(design, features, w.device, residuals.device);
    design->ops->correlate(design, features, residuals.device, gradients.device);
    add_product(residuals.host, -1, chosen, false, w.host);
    assert_pair_agrees(residuals, 1e-11);
    const lg_matrix expected = zeros(count, width);
    add_product(expected, 1, chosen, true, residuals.host);
    assert_matrices_close(pull(gradients), expected, 1e-11);
    check_fused(design, chosen, features);
    if (design->ops->gram_product) {
        check_gram_product(design, chosen, features, w);
    }
}

static void check_growing_gram(lg_design *design, lg_matrix z, const int32_t *features,
                               int64_t count) {
    const pair gram = filled_pair(count, count, NAN);
    const int64_t sizes[] = {0, count / 3, count / 3, count};
    for (size_t k = 0; k < COUNT(sizes); k++) {
        design->ops->extend_gram(design, features, k > 0 ? sizes[k - 1] : 0,
                                 lg_part(gram.device, 0, 0, sizes[k], sizes[k]));
    }
    assert_matrices_close(pull(gram), gram_of(columns_of(z, features, count)), 1e-12);
}

/* The first call makes the copy, and the second reads it. One residual is a single spike, and one
 * lines up with a column. */
static void check_estimates(lg_design *design, lg_matrix z) {
    for (int64_t width = 3; design->ops->estimate && width <= LG_ESTIMATES; width += 29) {
        const pair residuals = random_pair(z.rows, width);
        const pair gradients = filled_pair(z.cols, width, NAN);
        for (int64_t i = 0; i < z.rows; i++) {
            AT(residuals.host, i, 0) = i == z.rows - 1 ? -1e-9 : 0;
            AT(residuals.host, i, 1) = 1e3 * AT(z, i, z.cols - 1);
        }
        push(residuals);
        cr_assert(design->ops->estimate(design, residuals.device, gradients.device));
        const lg_matrix errors = pull(gradients), squares = gram_of(residuals.host);
        add_product(errors, -1, z, true, residuals.host);
        FOR_EACH_ELEMENT(j, k, errors) {
            cr_assert_leq(fabs(AT(errors, j, k)),
                          LG_ESTIMATE_ERROR * sqrt(AT(squares, k, k)) + 1e-90);
        }
    }
}

/* A step from w = 0 gives Zᵀ·fit, and then Z times that. */
static void check_coarse(lg_design *design, lg_matrix z, double size) {
    const int64_t count = z.cols - z.cols / 8;
    const int32_t *features = random_subset(count, z.cols);
    const lg_matrix chosen = columns_of(z, features, count), fit = random_pair(z.rows, 1).host;
    const lg_matrix w = zeros(count, 1), slopes = filled_pair(count, 1, size).host;
    const lg_matrix next = filled_pair(z.rows, 1, NAN).host, errors = zeros(count, 1);
    const double coarseness = design->ops->coarsen(design);
    cr_assert(coarseness >= 0 && coarseness < 1e-5 * sqrt((double)z.rows));
    design->ops->coarse_step(
        design, &(lg_fused_step){features, count, fit.data, 1, slopes.data, w.data, next.data});
    add_product(errors, size, chosen, true, fit);
    lg_axpy(count, -1, w.data, errors.data);
    add_product(next, -1, chosen, false, w);
    /* The errors' Frobenius norm, were each element's the largest that it can be. */
    const double most = sqrt(3 * (double)z.cols) * coarseness + 1e-6;
    cr_assert_leq(lg_norm(count, errors.data), most * size * lg_norm(z.rows, fit.data));
    cr_assert_leq(lg_norm(z.rows, next.data), most * lg_norm(count, w.data));
}

void check_operations(lg_design *design, lg_matrix z) {
    if (z.rows <= 1000) {
        check_estimates(design, z);
    }
    if (design->ops->coarsen) {
        check_coarse(design, z, z.cols % 2 ? 1e-200 : 1e200);
    }
    check_products(design, z, NULL, z.cols, 1);
    check_products(design, z, random_subset(z.cols / 2, z.cols), z.cols / 2, 1);
    const int64_t width = z.rows > 1000 ? 2 : 9;
    check_products(design, z, NULL, z.cols, width);
    const int64_t counts[] = {0, (z.cols + 4) / 5, lg_imin(z.cols - z.cols / 8, 520)};
    for (size_t k = 0; k < COUNT(counts); k++) {
        const int32_t *features = random_subset(counts[k], z.cols);
        check_products(design, z, features, counts[k], width);
        check_growing_gram(design, z, features, counts[k]);
        check_products(design, z, features, counts[k], width);
    }
    /* The search for twins lists a feature once for each of its copies. */
    int32_t repeats[12];
    for (size_t k = 0; k < COUNT(repeats); k++) {
        repeats[k] = (int32_t)(k % 2 ? (int64_t)k % z.cols : 2 % z.cols);
    }
    check_products(design, z, repeats, COUNT(repeats), width);
}

const lg_sparse *random_sparse(extent size, double density) {
    lg_sparse *x = room(1, sizeof *x);
    *x = (lg_sparse){.rows = size.rows,
                     .cols = size.cols,
                     .start = room(size.cols + 1, sizeof *x->start),
                     .row = room(size.rows * size.cols, sizeof *x->row),
                     .value = room(size.rows * size.cols, sizeof *x->value),
                     .offsets = room(size.cols, sizeof *x->offsets),
                     .root_weights = room(size.rows, sizeof *x->root_weights)};
    double mass = 0;
    for (int64_t i = 0; i < size.rows; i++) {
        x->root_weights[i] = i % 5 == 4 ? 0 : exp(noise());
        mass += x->root_weights[i] * x->root_weights[i];
    }
    for (int64_t i = 0; i < size.rows; i++) {
        x->root_weights[i] *= sqrt((double)size.rows / mass);
    }
    int64_t entries = 0;
    for (int64_t j = 0; j < size.cols; x->start[++j] = entries) {
        for (int32_t i = 0; i < size.rows; i++) {
            if (j == 2 || (j != 1 && i != 3 && fabs(noise()) < density)) {
                const double value = x->root_weights[i] * (noise() + 0.5) / sqrt((double)size.rows);
                x->row[entries] = i;
                x->value[entries++] = value;
                x->offsets[j] += j == 2 ? 0 : x->root_weights[i] * value / (double)size.rows;
            }
        }
    }
    return x;
}

lg_matrix written_out(const lg_sparse *x) {
    const lg_matrix z = zeros(x->rows, x->cols);
    FOR_EACH_ELEMENT(i, j, z) { AT(z, i, j) = -x->root_weights[i] * x->offsets[j]; }
    for (int64_t j = 0; j < x->cols; j++) {
        for (int64_t k = x->start[j]; k < x->start[j + 1]; k++) {
            AT(z, x->row[k], j) += x->value[k];
        }
    }
    return z;
}
