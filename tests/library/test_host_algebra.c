/* Dense algebra on the host, against plain loops in extended precision, on shapes either side of
 * each tile, block and change of kernel. */
#include "backend/cpu/cpu.h"
#include "backend/host_algebra.h"
#include "linalg/cholesky.h"
#include "linalg/reflections.h"
#include "linalg/spectrum.h"
#include "referee.h"

#include <string.h>

#define AT(matrix, i, j) (lg_column(matrix, j)[i])
#define FOR_EACH_ELEMENT(i, j, matrix)                                                             \
    for (int64_t j = 0; j < (matrix).cols; j++)                                                    \
        for (int64_t i = 0; i < (matrix).rows; i++)

static uint64_t state = 1;

/* With a row of NaN under it, and no room after its last element. */
static lg_matrix noise(int64_t rows, int64_t cols) {
    const int64_t count = lg_imax(1, (rows + 1) * cols - 1);
    const lg_matrix m = {malloc((size_t)count * sizeof(double)), rows, cols, rows + 1};
    for (int64_t at = 0; at < count; at++) {
        m.data[at] = at % m.ld < rows ? 2 * draw(&state) - 1 : NAN;
    }
    return m;
}

static lg_matrix twin_of(lg_matrix m) {
    const lg_matrix twin = noise(m.rows, m.cols);
    FOR_EACH_ELEMENT(i, j, m) { AT(twin, i, j) = AT(m, i, j); }
    return twin;
}

static void discard(lg_matrix m) {
    for (int64_t j = 0; j + 1 < m.cols; j++) {
        cr_assert(isnan(AT(m, m.rows, j)), "column %ld was written past its end", j);
    }
    free(m.data);
}

static double product_at(lg_matrix a, lg_transposed which, lg_matrix b, int64_t i, int64_t j) {
    long double sum = 0;
    for (int64_t k = 0; k < (which == LG_FIRST ? a.rows : a.cols); k++) {
        sum += (long double)(which == LG_FIRST ? AT(a, k, i) : AT(a, i, k)) *
               (which == LG_SECOND ? AT(b, j, k) : AT(b, k, j));
    }
    return (double)sum;
}

/* The larger of an error so far and another. NaN is the largest. With fmax, GCC 12 for aarch64
 * crashes. */
static double worse(double so_far, double error) {
    return isnan(error) ? INFINITY : fabs(error) > so_far ? fabs(error) : so_far;
}

static void check_product(int64_t rows, int64_t cols, int64_t depth, lg_transposed which,
                          int64_t below) {
    const lg_matrix a = which == LG_FIRST ? noise(depth, rows) : noise(rows, depth);
    const lg_matrix b = which == LG_SECOND ? noise(cols, depth) : noise(depth, cols);
    const lg_matrix before = noise(rows, cols), expected = twin_of(before);
    FOR_EACH_ELEMENT(i, j, expected) {
        AT(expected, i, j) -= i <= j + below ? 0.75 * product_at(a, which, b, i, j) : 0;
    }
    const lg_kernels *choices[4];
    lg_cpu_kernel_choices(choices);
    for (int choice = -1; choice < 0 || choices[choice]; choice++) {
        const lg_matrix c = twin_of(before);
        (choice < 0 ? lg_host_add_upper : choices[choice]->packed)(c, -0.75, a, which, b, below);
        double error = 0;
        FOR_EACH_ELEMENT(i, j, c) { error = worse(error, AT(c, i, j) - AT(expected, i, j)); }
        cr_assert_lt(error, 1e-13, "%ld × %ld × %ld, form %d, below %ld, choice %d", rows, cols,
                     depth, which, below, choice);
        discard(c);
    }
    discard(a), discard(b), discard(before), discard(expected);
}

Test(host_algebra, products_on_every_instruction_set) {
    const int64_t shapes[][3] = {{0, 3, 2},    {3, 0, 2},     {5, 17, 0},   {1, 1, 1},
                                 {1, 19, 7},   {37, 1, 9},    {7, 3, 130},  {24, 8, 1},
                                 {23, 17, 5},  {48, 16, 32},  {49, 41, 95}, {205, 33, 257},
                                 {9, 50, 515}, {1031, 19, 33}};
    for (int k = 0; k < COUNT(shapes); k++) {
        const int64_t *s = shapes[k], belows[] = {s[0], 0, 13, -9};
        for (int form = 0; form < 3 * COUNT(belows); form++) {
            check_product(s[0], s[1], s[2], form % 3, belows[form / 3]);
        }
    }
}

/* Positive definite, with NaN under the diagonal of `upper`. */
static lg_matrix definite(int64_t size, lg_matrix *upper) {
    const lg_matrix a = noise(size, size);
    FOR_EACH_ELEMENT(i, j, a) { AT(a, i, j) = i == j ? 2 * sqrt((double)size) : AT(a, j, i); }
    *upper = twin_of(a);
    FOR_EACH_ELEMENT(i, j, a) { AT(*upper, i, j) = i > j ? NAN : AT(a, i, j); }
    return a;
}

static void check_solves(lg_matrix r, lg_matrix triangle) {
    const int64_t widths[] = {0, 1, 5, 27};
    for (int k = 0; k < 2 * COUNT(widths); k++) {
        const lg_matrix b = noise(r.rows, widths[k / 2]), x = twin_of(b);
        lg_host_solve(r, k % 2, x);
        double error = 0;
        FOR_EACH_ELEMENT(i, j, b) {
            error = worse(error, product_at(triangle, k % 2 ? LG_FIRST : LG_NEITHER, x, i, j) -
                                     AT(b, i, j));
        }
        cr_assert_lt(error, 1e-14, "size %ld, case %d", r.rows, k);
        discard(b), discard(x);
    }
}

static const int64_t SIZES[] = {0, 1, 2, 7, 24, 25, 67, 263};

Test(host_algebra, factors_and_solves) {
    for (int k = 0; k < COUNT(SIZES); k++) {
        lg_matrix r;
        const lg_matrix a = definite(SIZES[k], &r);
        cr_assert_eq(lg_host_cholesky(r), a.cols);
        const lg_matrix triangle = twin_of(r);
        double error = 0;
        FOR_EACH_ELEMENT(i, j, r) {
            error = worse(error, i > j && !isnan(AT(r, i, j)));
            AT(triangle, i, j) = i > j ? 0 : AT(r, i, j);
        }
        FOR_EACH_ELEMENT(i, j, a) {
            error = worse(error, product_at(triangle, LG_FIRST, triangle, i, j) - AT(a, i, j));
        }
        cr_assert_lt(error, 1e-13, "size %ld", a.cols);
        check_solves(r, triangle);
        discard(a), discard(r), discard(triangle);
    }
}

Test(host_algebra, inverses_and_the_first_bad_pivot) {
    for (int k = 1; k < COUNT(SIZES); k++) {
        lg_matrix inverse;
        const lg_matrix a = definite(SIZES[k], &inverse);
        cr_assert(lg_host_invert(inverse));
        double error = 0;
        FOR_EACH_ELEMENT(i, j, a) {
            error = worse(error, product_at(a, LG_NEITHER, inverse, i, j) - (i == j));
        }
        cr_assert_lt(error, 1e-14, "size %ld", a.cols);
        const int64_t bad = a.cols * (k % 3 + 1) / 4;
        AT(a, bad, bad) = k % 2 ? 0 : NAN;
        const lg_matrix again = twin_of(a);
        cr_assert_eq(lg_host_cholesky(a), bad);
        cr_assert_not(lg_host_invert(again));
        discard(a), discard(again), discard(inverse);
    }
}

Test(host_algebra, folded_rows_keep_their_gram_matrix_with_empty_and_repeated_columns) {
    const int64_t widths[] = {1, 2, 16, 17, 131, 515};
    for (int k = 0; k < COUNT(widths); k++) {
        const lg_matrix m = noise(45, widths[k]), r = noise(m.cols, m.cols);
        FOR_EACH_ELEMENT(i, j, m) { AT(m, i, j) = j == 1 ? 0 : AT(m, i, j % 3 == 2 ? 0 : j); }
        lg_cpu_clear(r);
        const lg_matrix lost = twin_of(m);
        lg_fold_rows(r, lg_rows(lost, 0, 1));
        lg_fold_rows(r, lg_rows(lost, 1, 44));
        double error = 0;
        FOR_EACH_ELEMENT(i, j, r) {
            error =
                worse(error, product_at(r, LG_FIRST, r, i, j) - product_at(m, LG_FIRST, m, i, j));
            error = worse(error, i > j && AT(r, i, j) != 0);
        }
        cr_assert_lt(error, 1e-13, "%ld columns", m.cols);
        discard(m), discard(r), discard(lost);
    }
}

enum { RANDOM, SECOND_DIFFERENCE, GLUED_WILKINSON, GRADED, NEAR_IDENTITY, SPLIT, TINY, KINDS };

/* The diagonal, and beside it what is above. */
static lg_matrix tridiagonal(int kind, int64_t size) {
    const lg_matrix t = noise(size, 2);
    for (int64_t i = 0; i < size; i++) {
        const double d = AT(t, i, 0), e = AT(t, i, 1), grade = pow(0.1, (double)i);
        const double kinds[KINDS][2] = {{d, e},
                                        {2, -1},
                                        {fabs((double)(i % 21) - 10), i % 21 == 20 ? 1e-8 : 1},
                                        {d * grade, e * grade},
                                        {1, 3e-15 * e},
                                        {0, i % 3 == 0 ? e : 0},
                                        {1e-200 * d, 1e-200 * e}};
        AT(t, i, 0) = kinds[kind][0];
        AT(t, i, 1) = i + 1 < size ? kinds[kind][1] : 0;
    }
    return t;
}

static void check_spectrum(int kind, int64_t size) {
    const lg_matrix t = tridiagonal(kind, size), values = twin_of(t), q = noise(size, size);
    const double *above = lg_column(t, 1);
    double *work = malloc((size_t)lg_spectrum_work(size) * sizeof *work);
    lg_find_spectrum(values.data, above, q, work);
    const double norm = fmax(DBL_MIN, fmax(-values.data[0], values.data[size - 1]));
    double error = 0;
    FOR_EACH_ELEMENT(i, j, q) {
        const double residual = (t.data[i] - values.data[j]) * AT(q, i, j) +
                                (i > 0 ? above[i - 1] * AT(q, i - 1, j) : 0) +
                                (i + 1 < size ? above[i] * AT(q, i + 1, j) : 0);
        error = worse(error, residual / norm);
        error = worse(error, i > j ? 0 : product_at(q, LG_FIRST, q, i, j) - (i == j));
        error = worse(error, j > 0 && values.data[j] < values.data[j - 1]);
    }
    cr_expect_lt(error, 1e-14, "kind %d, size %ld: %g", kind, size, error);
    free(work), discard(t), discard(values), discard(q);
}

Test(host_algebra, spectra_with_close_and_graded_eigenvalues) {
    for (int kind = 0; kind < KINDS; kind++) {
        for (int k = 1; k < COUNT(SIZES); k++) {
            check_spectrum(kind, SIZES[k]);
        }
    }
}
