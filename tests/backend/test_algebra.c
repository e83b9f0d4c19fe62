/* Products, Cholesky factors and triangular solves. */
#include "fixture.h"

DEVICE_SUITE(algebra);

static const int64_t FACTOR_SIZES[] = {0, 1, 2, 33, 150};

Test(algebra, subtract_product) {
    /* A GPU gathers a few listed columns, and multiplies by all when most are listed. */
    static const struct {
        int64_t count, among;
    } choices[] = {{0, 0}, {0, 4}, {1, 1}, {7, 0}, {13, 70}, {30, 33}};
    FOR_EACH_EXTENT(e) {
        for (size_t k = 0; k < COUNT(choices); k++) {
            const int64_t count = choices[k].count;
            const int64_t among = choices[k].among;
            const int32_t *cols = among > 0 ? random_subset(count, among) : NULL;
            const pair a = random_pair(e->rows, lg_imax(count, among));
            const pair b = random_pair(count, e->cols);
            const pair c = random_pair(e->rows, e->cols);
            RUN(subtract_product, c.device, a.device, cols, b.device);
            add_product(c.host, -1, columns_of(a.host, cols, count), false, b.host);
            assert_pair_agrees(c, 1e-13);
        }
        close_device();
        open_device();
    }
}

Test(algebra, subtract_inner) {
    FOR_EACH_EXTENT(e) {
        for (int64_t height = 0; height < 20; height += 9) {
            const pair a = random_pair(e->rows, height);
            const pair b = random_pair(e->rows, e->cols);
            const pair c = random_pair(height, e->cols);
            const double flops = backend->flops;
            RUN(subtract_inner, c.device, a.device, b.device);
            add_product(c.host, -1, a.host, true, b.host);
            assert_pair_agrees(c, 1e-12);
            cr_assert_eq(backend->flops - flops, 2.0 * height * e->rows * e->cols);
        }
    }
}

static lg_matrix upper_triangle(lg_matrix m, int64_t size) {
    const lg_matrix upper = zeros(size, size);
    FOR_EACH_ELEMENT(i, j, upper) { AT(upper, i, j) = i <= j ? AT(m, i, j) : 0; }
    return upper;
}

/* The pair with m's upper triangle, and NaN below it. */
static pair with_nan_below(lg_matrix m) {
    const pair p = filled_pair(m.rows, m.cols, NAN);
    FOR_EACH_ELEMENT(i, j, m) { AT(p.host, i, j) = i <= j ? AT(m, i, j) : NAN; }
    push(p);
    return p;
}

static lg_matrix square_of(lg_matrix r) {
    const lg_matrix product = zeros(r.cols, r.cols);
    add_product(product, 1, r, true, r);
    return product;
}

static void assert_is_factor_of(pair factor, lg_matrix a, double tolerance) {
    assert_matrices_close(square_of(upper_triangle(pull(factor), a.cols)), a, tolerance);
}

static void assert_factors_up_to(lg_matrix a, double min_pivot, int64_t expected) {
    const pair factor = with_nan_below(a);
    int64_t good = -1;
    cr_assert(RUN(cholesky, factor.device, min_pivot, &good), "%s", failure.message);
    cr_assert_eq(good, expected, "%ld good columns, not %ld", good, expected);
    assert_is_factor_of(factor, lg_part(a, 0, 0, good, good), 1e-13);
}

Test(algebra, cholesky) {
    for (size_t k = 0; k < COUNT(FACTOR_SIZES); k++) {
        assert_factors_up_to(gram_pair(FACTOR_SIZES[k]).host, 1e-10, FACTOR_SIZES[k]);
    }
}

Test(algebra, cholesky_keeps_the_columns_before_a_bad_pivot) {
    enum { SIZE = 140 };
    const double diagonals[] = {-1, 0, NAN};
    const int64_t places[] = {0, 1, 70, SIZE - 1};
    const lg_matrix gram = gram_pair(SIZE).host;
    for (size_t k = 0; k < COUNT(diagonals) * COUNT(places); k++) {
        const lg_matrix a = columns_of(gram, NULL, SIZE);
        const int64_t place = places[k % COUNT(places)];
        AT(a, place, place) = diagonals[k / COUNT(places)];
        assert_factors_up_to(a, 1e-10, place);
    }
}

Test(algebra, cholesky_stops_at_a_column_that_nearly_repeats_another) {
    const lg_matrix a = gram_pair(40).host;
    for (int64_t i = 0; i < a.rows; i++) {
        AT(a, i, 25) = AT(a, 25, i) = AT(a, i, 3);
    }
    AT(a, 25, 25) = AT(a, 3, 3) + 1e-9;
    assert_factors_up_to(a, 1e-8, 25);
    assert_factors_up_to(a, 1e-10, 40);
}

/* The CPU takes a large matrix a corner at a time. */
Test(algebra, cholesky_of_a_large_matrix) {
    const lg_matrix a = gram_pair(400).host;
    assert_factors_up_to(a, 1e-8, 400);
    AT(a, 300, 300) = 0;
    assert_factors_up_to(a, 1e-8, 300);
    AT(a, 100, 100) = 0;
    assert_factors_up_to(a, 1e-8, 100);
}

/* A well-conditioned factor whose rows have either sign. */
static lg_matrix random_factor(int64_t size) {
    const lg_matrix r = zeros(size, size);
    FOR_EACH_ELEMENT(i, j, r) {
        AT(r, i, j) = i < j ? noise() / sqrt((double)size) : i == j ? copysign(1.5, noise()) : 0;
    }
    return r;
}

static void assert_drops(lg_matrix r, const int32_t *dropped, int64_t count) {
    int32_t *kept = room(r.cols, sizeof *kept);
    for (int32_t j = 0, gone = 0; j < r.cols; j++) {
        if (gone < count && dropped[gone] == j) {
            gone++;
        } else {
            kept[j - gone] = j;
        }
    }
    const lg_matrix rest = columns_of(r, kept, r.cols - count);
    const pair factor = with_nan_below(r);
    RUN(cholesky_drop, factor.device, dropped, count);
    assert_is_factor_of(factor, square_of(rest), 1e-12);
}

Test(algebra, cholesky_drop) {
    const lg_matrix r = random_factor(150);
    assert_drops(r, NULL, 0);
    assert_drops(r, (int32_t[]){0}, 1);
    assert_drops(r, (int32_t[]){149}, 1);
    assert_drops(r, (int32_t[]){147, 148, 149}, 3);
    assert_drops(r, (int32_t[]){148}, 1);
    assert_drops(r, (int32_t[]){31, 32, 33, 90, 149}, 5);
    assert_drops(random_factor(3), (int32_t[]){0, 1, 2}, 3);
    assert_drops(random_factor(530), (int32_t[]){2, 511, 514}, 3);
}

Test(algebra, cholesky_drop_carries_the_columns_that_follow) {
    enum { SIZE = 70, FOLLOWING = 31, GONE = 3, KEPT = SIZE - GONE };
    static const int32_t DROPPED[][GONE] = {{0, 20, 69}, {45, 46, 60}, {67, 68, 69}};
    for (size_t k = 0; k < COUNT(DROPPED) && !backend->rates.refactors; k++) {
        const lg_matrix r = random_factor(SIZE), b = zeros(SIZE, FOLLOWING);
        const pair both = random_pair(SIZE, SIZE + FOLLOWING);
        FOR_EACH_ELEMENT(i, j, r) { AT(both.host, i, j) = i > j ? NAN : AT(r, i, j); }
        push(both);
        add_product(b, 1, r, true, lg_columns(both.host, SIZE, FOLLOWING));
        RUN(cholesky_drop, both.device, DROPPED[k], GONE);
        const lg_matrix after = lg_rows(pull(both), 0, KEPT);
        for (int64_t i = 0, gone = 0; i < KEPT; i++) {
            while (gone < GONE && DROPPED[k][gone] == i + gone) {
                gone++;
            }
            const lg_matrix row = zeros(1, FOLLOWING);
            add_product(row, 1, lg_part(after, 0, i, i + 1, 1), true,
                        lg_part(after, 0, KEPT, i + 1, FOLLOWING));
            assert_matrices_close(row, lg_rows(b, i + gone, 1), 1e-12);
        }
    }
}

Test(algebra, cholesky_drop_when_the_product_is_singular_to_rounding) {
    double r[] = {1, 0, 0, 0, 1, 0, 0, 1, 1e-10};
    assert_drops(lg_dense(r, 3, 3), (int32_t[]){0}, 1);
}

Test(algebra, solve) {
    /* A GPU takes 256 rows at a time. */
    const int64_t sizes[] = {0, 1, 2, 33, 150, 256, 531}, widths[] = {0, 1, 37};
    for (size_t k = 0; k < COUNT(sizes); k++) {
        const lg_matrix r = random_factor(sizes[k]);
        const pair factor = with_nan_below(r);
        for (size_t variant = 0; variant < 2 * COUNT(widths); variant++) {
            const bool transposed = variant % 2;
            const pair b = random_pair(r.rows, widths[variant / 2]);
            RUN(solve, factor.device, transposed, b.device);
            const lg_matrix product = zeros(b.host.rows, b.host.cols);
            add_product(product, 1, r, transposed, pull(b));
            assert_matrices_close(product, b.host, 1e-13);
        }
    }
}

Test(algebra, subtract_gram) {
    static const extent SIZES[] = {{0, 3}, {5, 0}, {40, 33}, {3, 530}, {1101, 107}};
    for (size_t k = 0; k < COUNT(SIZES); k++) {
        const pair a = random_pair(SIZES[k].rows, SIZES[k].cols);
        const pair c = filled_pair(a.host.cols, a.host.cols, 2);
        RUN(subtract_gram, c.device, a.device);
        add_product(c.host, -1, a.host, true, a.host);
        assert_pair_agrees(c, 1e-13);
    }
}

Test(algebra, mirror) {
    static const struct {
        int64_t size, known;
    } CASES[] = {{0, 0}, {1, 0}, {5, 5}, {33, 0}, {70, 1}, {70, 37}, {300, 129}};
    for (size_t k = 0; k < COUNT(CASES); k++) {
        const pair a = random_pair(CASES[k].size, CASES[k].size);
        RUN(mirror, a.device, CASES[k].known);
        FOR_EACH_ELEMENT(i, j, a.host) {
            AT(a.host, i, j) = i > j && i >= CASES[k].known ? AT(a.host, j, i) : AT(a.host, i, j);
        }
        assert_pair_agrees(a, 0);
    }
}
