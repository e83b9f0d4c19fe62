/* The sparse design, against its columns written out. */
#include "designs.h"

DEVICE_SUITE(sparse);

static lg_design *open_design(const lg_sparse *x) {
    lg_design *design = RUN(open_sparse, x);
    cr_assert_not_null(design, "%s", failure.message);
    return design;
}

static void check_design(extent size, double density) {
    const lg_sparse *x = random_sparse(size, density);
    lg_design *design = open_design(x);
    check_operations(design, written_out(x));
    design->ops->close_design(design);
}

Test(sparse, smallest) {
    const extent sizes[] = {{1, 1}, {1, 6}, {7, 1}, {2, 2}, {8, 3}};
    for (size_t k = 0; k < COUNT(sizes); k++) {
        check_design(sizes[k], 0.7);
    }
}

Test(sparse, no_entries) { check_design((extent){9, 2}, 0); }

Test(sparse, every_entry) { check_design((extent){67, 35}, 1); }

Test(sparse, wide) { check_design((extent){41, 1100}, 0.05); }

Test(sparse, tall) { check_design((extent){5003, 12}, 0.1); }

Test(sparse, long_rows_and_columns) { check_design((extent){300, 290}, 0.6); }

Test(sparse, more_entries_than_go_up_at_once) {
    const lg_sparse *x = random_sparse((extent){10001, 110}, 1);
    lg_design *design = open_design(x);
    check_products(design, written_out(x), NULL, x->cols, 1);
    design->ops->close_design(design);
}

Test(sparse, batches_of_every_width) {
    const lg_sparse *x = random_sparse((extent){150, 90}, 0.6);
    const lg_matrix z = written_out(x);
    const int32_t *features = random_subset(70, x->cols);
    lg_design *design = open_design(x);
    const int64_t widths[] = {0, 1, 2, 3, 8, 33, 101, 1};
    for (size_t k = 0; k < COUNT(widths); k++) {
        check_products(design, z, features, 70, widths[k]);
    }
    design->ops->close_design(design);
}

/* A design may keep what it has prepared for a list, but the caller reuses the list's memory. */
Test(sparse, a_list_that_changes_in_place) {
    const lg_sparse *x = random_sparse((extent){40, 70}, 0.3);
    const lg_matrix z = written_out(x);
    int32_t *features = random_subset(x->cols, x->cols);
    lg_design *design = open_design(x);
    check_products(design, z, features, 40, 4);
    features[39] = features[69];
    check_products(design, z, features, 40, 4);
    check_products(design, z, features, 41, 4);
    check_products(design, z, features, 70, 4); /* which has a feature twice */
    check_products(design, z, features, 41, 4);
    check_products(design, z, NULL, 41, 4);
    features = random_subset(x->cols, x->cols);
    check_products(design, z, features, x->cols, 4);
    check_products(design, z, NULL, x->cols, 4);
    check_products(design, z, features, x->cols, 4);
    design->ops->close_design(design);
}

Test(sparse, the_same_product_gives_the_same_bits) {
    const lg_sparse *x = random_sparse((extent){3000, 60}, 0.2);
    const int32_t *features = random_subset(50, x->cols);
    const pair w = random_pair(50, 5);
    lg_design *design = open_design(x);
    lg_matrix first = {0};
    for (int round = 0; round < 4; round++) {
        const pair residuals = filled_pair(x->rows, 5, 1);
        const pair gradients = filled_pair(x->cols, 5, NAN);
        design->ops->subtract_fit(design, features, w.device, residuals.device);
        design->ops->correlate(design, NULL, residuals.device, gradients.device);
        first = round == 0 ? pull(gradients) : first;
        assert_matrices_close(pull(gradients), first, 0);
    }
    design->ops->close_design(design);
}

Test(sparse, a_nan_reaches_its_own_column_and_no_other) {
    const lg_sparse *x = random_sparse((extent){40, 48}, 0.5);
    const pair w = random_pair(x->cols, 3);
    const pair residuals = random_pair(x->rows, 3);
    const pair gradients = random_pair(x->cols, 3);
    AT(w.host, 5, 1) = NAN;
    push(w);
    lg_design *design = open_design(x);
    design->ops->subtract_fit(design, NULL, w.device, residuals.device);
    design->ops->correlate(design, NULL, residuals.device, gradients.device);
    const lg_matrix actual = pull(gradients);
    for (int64_t j = 0; j < actual.cols; j++) {
        cr_assert_eq(isnan(AT(actual, 5, j)) != 0, j == 1, "column %ld", j);
    }
    design->ops->close_design(design);
}
