/* The operations that serve batches of targets. */
#include "fixture.h"

DEVICE_SUITE(elements);

Test(elements, load) {
    FOR_EACH_EXTENT(e) {
        const pair to = filled_pair(e->rows, e->cols, NAN);
        float *by_rows = room(e->rows * (e->cols + 3), sizeof *by_rows);
        FOR_EACH_ELEMENT(i, j, to.host) {
            AT(to.host, i, j) = by_rows[i * (e->cols + 3) + j] = (float)noise();
        }
        const lassogrid_matrix from = {by_rows, LASSOGRID_FLOAT32, e->rows,
                                       e->cols, e->cols + 3,       .col_stride = 1};
        RUN(load, to.device, &from);
        assert_pair_agrees(to, 0);
    }
}

Test(elements, scale) {
    FOR_EACH_EXTENT(e) {
        const pair m = random_pair(e->rows, e->cols);
        const double *rows = random_pair(e->rows, 1).host.data;
        const double *cols = random_pair(e->cols, 1).host.data;
        RUN(scale, m.device, m.device, rows, NULL);
        RUN(scale, m.device, m.device, NULL, cols);
        FOR_EACH_ELEMENT(i, j, m.host) { AT(m.host, i, j) *= rows[i] * cols[j]; }
        assert_pair_agrees(m, 1e-15);
    }
}

Test(elements, shrink) {
    FOR_EACH_EXTENT(e) {
        const pair from = random_pair(e->rows, e->cols), spectrum = random_pair(e->rows, 2);
        const pair to = filled_pair(e->rows, 2 * e->cols, NAN);
        double *lambdas = room(2 * e->cols, sizeof *lambdas);
        FOR_EACH_ELEMENT(i, j, spectrum.host) { AT(spectrum.host, i, j) += 1.5; }
        push(spectrum);
        FOR_EACH_ELEMENT(i, j, to.host) {
            lambdas[j] = (double)j;
            AT(to.host, i, j) = AT(from.host, i, j % e->cols) /
                                (AT(spectrum.host, i, 0) + lambdas[j] * AT(spectrum.host, i, 1));
        }
        RUN(shrink, to.device, from.device, spectrum.device, lambdas);
        assert_pair_agrees(to, 1e-15);
    }
}

Test(elements, centre) {
    enum { ROWS = 1100, COLS = 3 };
    const pair from = random_pair(ROWS, COLS), to = filled_pair(ROWS, COLS, NAN);
    double roots[ROWS];
    for (int i = 0; i < ROWS; i++) {
        roots[i] = i % 2 ? sqrt(2) : 0;
        AT(from.host, i, 1) += 1e6;
        AT(from.host, i, 2) = i % 2 ? 0.1 : noise(); /* constant where it counts */
    }
    push(from);
    for (int centred = 1; centred >= 0; centred--) {
        lg_centring found[COLS];
        cr_assert(RUN(centre, to.device, from.device,
                      &(lg_weighting){centred, roots, .shift_rows = {1}}, found));
        for (int j = 0; j < COLS; j++) {
            long double sum = 0, squares = 0;
            for (int i = 1; i < ROWS; i += 2) {
                sum += AT(from.host, i, j);
            }
            assert_close(found[j].centre, centred ? (double)(2 * sum / ROWS) : 0, 1e-15, "centre");
            for (int i = 0; i < ROWS; i++) {
                AT(to.host, i, j) = (AT(from.host, i, j) - found[j].centre) * roots[i];
                squares += AT(to.host, i, j) * AT(to.host, i, j);
            }
            assert_close(found[j].squares, (double)squares, 1e-13, "squares");
        }
        cr_assert_eq(found[2].squares == 0, centred);
        assert_pair_agrees(to, 1e-15);
    }
}

Test(elements, sum_squares) {
    FOR_EACH_EXTENT(e) {
        const pair m = random_pair(e->rows, 2 * e->cols), weights = random_pair(e->rows, 2);
        const lg_matrix found = zeros(2 * e->cols, 2), expected = zeros(2 * e->cols, 2);
        cr_assert(RUN(sum_squares, m.device, (lg_matrix){0}, found.data));
        cr_assert(RUN(sum_squares, m.device, weights.device, lg_column(found, 1)));
        FOR_EACH_ELEMENT(i, j, m.host) {
            AT(expected, j, 0) += pow(AT(m.host, i, j), 2);
            AT(expected, j, 1) += pow(AT(m.host, i, j) * AT(weights.host, i, j >= e->cols), 2);
        }
        assert_matrices_close(found, expected, 1e-13);
    }
}

Test(elements, multiply) {
    FOR_EACH_EXTENT(e) {
        for (int transposed = 0; transposed < 2; transposed++) {
            const pair a = transposed ? random_pair(7, e->rows) : random_pair(e->rows, 7);
            const pair b = random_pair(7, e->cols), c = filled_pair(e->rows, e->cols, NAN);
            const lg_matrix expected = zeros(e->rows, e->cols);
            RUN(multiply, c.device, a.device, transposed, b.device);
            add_product(expected, 1, a.host, transposed, b.host);
            assert_matrices_close(pull(c), expected, 1e-14);
        }
    }
}

Test(elements, eigen) {
    const int64_t sizes[] = {0, 1, 2, 33, 100};
    for (size_t k = 0; k < COUNT(sizes); k++) {
        const int64_t size = sizes[k];
        const pair whole = gram_pair(size), a = filled_pair(size, size, NAN);
        FOR_EACH_ELEMENT(i, j, a.host) { AT(a.host, i, j) = i <= j ? AT(whole.host, i, j) : NAN; }
        push(a);
        double *values = room(size, sizeof *values);
        cr_assert(RUN(eigen, a.device, values));
        const lg_matrix vectors = pull(a), images = zeros(size, size), inner = zeros(size, size);
        add_product(images, 1, whole.host, false, vectors);
        add_product(inner, 1, vectors, true, vectors);
        FOR_EACH_ELEMENT(i, j, vectors) {
            cr_assert(j == 0 || values[j] >= values[j - 1]);
            assert_close(AT(images, i, j), values[j] * AT(vectors, i, j), 1e-13, "K·v");
            assert_close(AT(inner, i, j), i == j, 1e-13, "VᵀV");
        }
    }
}

Test(elements, catch_up) {
    FOR_EACH_EXTENT(e) {
        const pair lagged = random_pair(e->rows, e->cols), w = random_pair(e->rows, e->cols);
        const pair ridge = random_pair(e->rows, 1);
        lg_lag *lags = room(e->cols, sizeof *lags), *expected = room(e->cols, sizeof *lags);
        cr_assert(RUN(catch_up, lagged.device, w.device, ridge.device.data, lags));
        FOR_EACH_ELEMENT(i, j, w.host) {
            expected[j].moved +=
                ridge.host.data[i] * pow(AT(w.host, i, j) - AT(lagged.host, i, j), 2);
            expected[j].size += ridge.host.data[i] * pow(AT(w.host, i, j), 2);
        }
        for (int64_t j = 0; j < e->cols; j++) {
            assert_close(lags[j].moved, expected[j].moved, 1e-12, "the squares moved");
            assert_close(lags[j].size, expected[j].size, 1e-12, "the squares");
        }
        assert_matrices_close(pull(lagged), w.host, 0);
    }
}

Test(elements, pick_in_either_order) {
    const pair from = random_pair(70, 70), factors = random_pair(45, 1);
    const int32_t *rows = random_subset(45, 70), *cols = random_subset(37, 70);
    const double *shifts = random_pair(37, 1).host.data;
    for (int turned = 0; turned < 2; turned++) {
        const pair to = filled_pair(45, 37, 0);
        lassogrid_matrix x = lg_view_of(from.device);
        x.row_stride = turned ? from.device.ld : 1;
        x.col_stride = turned ? 1 : from.device.ld;
        RUN(pick, to.device, &x, (lg_picking){rows, cols, shifts, turned, factors.device.data});
        FOR_EACH_ELEMENT(i, j, to.host) {
            const double value =
                turned ? AT(from.host, cols[j], rows[i]) : AT(from.host, rows[i], cols[j]);
            AT(to.host, i, j) = pow((value - shifts[j]) * factors.host.data[i], 1 + turned);
        }
        assert_pair_agrees(to, 1e-15);
    }
}
