/* l1_ratio 0. */
#include "fits.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static problem ridge_of(problem p) {
    p.options.l1_ratio = 0;
    return p;
}

Test(ridge, textbook_scale) {
    problem p = ridge_of(problem_of(VALUES(1), VALUES(3), 1, 1));
    p.options.loss = LASSOGRID_LOSS_SUM;
    p.options.intercept = p.options.standardize = false;
    set_grid(&p, VALUES(0, 2), 2);
    lassogrid_result *result = solve(&p);
    const lassogrid_solutions *s = lassogrid_result_solutions(result);
    assert_coefficients(s, 0, VALUES(3), 1e-14);
    assert_coefficients(s, 1, VALUES(1), 1e-14);
    cr_assert_float_eq(s->objective[1], 6, 1e-13);
    lassogrid_result_free(result);
}

/* The answer is (3, 1)/(1 + λ). y gains a part that X cannot fit, so the objective is never 0. */
Test(ridge, closed_form_at_every_scale_of_lambda) {
    enum { LAMBDAS = 2001 };
    double lambdas[LAMBDAS];
    for (int i = 0; i < LAMBDAS; i++) {
        lambdas[i] = pow(10, pow(i / 1000.0 - 1, 3) * 250);
    }
    problem p = ridge_of(orthogonal_pair());
    p.y.data = VALUES(15, 11, 7, 7);
    set_grid(&p, lambdas, LAMBDAS);
    lassogrid_result *result = solve(&p);
    const lassogrid_solutions *s = lassogrid_result_solutions(result);
    assert_coefficients(s, 1000, VALUES(1.5, 0.5), 1e-14);
    for (int i = 0; i < LAMBDAS; i++) {
        const double share = 1 / (1 + lambdas[i]);
        assert_coefficients(s, i, VALUES(3 * share, share), 1e-12);
        cr_assert_float_eq(s->l1_norm[i] / share, 4, 1e-11);
    }
    lassogrid_result_free(result);
}

Test(ridge, a_zero_is_not_stored) {
    problem p = ridge_of(orthogonal_pair());
    p.y.data = VALUES(3, 3, -3, -3);
    p.options.max_nonzeros = 1;
    set_grid(&p, VALUES(2, 1, 0.5), 3);
    for (; p.options.max_nonzeros <= 2; p.options.max_nonzeros++) {
        lassogrid_result *result = solve(&p);
        cr_assert_eq(lassogrid_result_solutions(result)->n_lambdas, 3);
        assert_coefficients(lassogrid_result_solutions(result), 2, VALUES(2, 0), 1e-14);
        lassogrid_result_free(result);
    }
}

/* Both eigenvalues are 1 for u and v; for u and 10v they are 1 and 100. */
Test(ridge, the_grid_passes_the_eigenvalues_a_hundredfold) {
    problem p = ridge_of(orthogonal_pair());
    p.x.data = VALUES(1, 1, -1, -1, 10, -10, 10, -10);
    p.options.n_lambdas = 7;
    for (int form = 0; form < 4; form++) {
        p.options.loss = form == 1 ? LASSOGRID_LOSS_SUM : LASSOGRID_LOSS_MEAN;
        p.options.min_ratio = form == 2 ? 0.1 : 0;
        const double lower[] = {0, 0}, unit = form == 1 ? 4 : 1;
        p.options.lower = form == 3 ? lower : NULL;
        lassogrid_result *result = solve(&p);
        const double *lambdas = lassogrid_result_solutions(result)->lambdas;
        cr_assert_float_eq(lambdas[0] / unit, 1e4, 2e2);
        cr_assert_float_eq(lambdas[6] / unit / (form == 2 ? 1e3 : 1e-2), 1, 0.02);
        lassogrid_result_free(result);
    }
}

Test(ridge, random_combinations) {
    for (uint64_t seed = 0; seed < count_seeds(12, 400); seed++) {
        drawn d = draw_problem(seed);
        d.p.options.l1_ratio = 0;
        if (seed % 7 != 0) {
            d.p.options.lower = d.p.options.upper = NULL;
        }
        assert_certified(&d.p, 6, d.label);
        free_drawn(&d);
    }
}

/* A gap squares the error, so this looks at the coefficients. Rows that stand alone are solved
 * directly, and most rows of a grid are not. */
Test(ridge, a_fine_grid_equals_each_lambda_alone) {
    for (uint64_t seed = 0; seed < count_seeds(2, 4); seed++) {
        const int64_t wide = on_shim() ? 40 : 1100, narrow = on_shim() ? 20 : 40;
        problem p =
            ridge_of(random_problem(seed % 4 < 2 ? SPECTRA : TWINS, seed % 2 ? wide : narrow,
                                    seed % 2 ? narrow : wide, seed));
        p.options.n_lambdas = 1500;
        p.options.threads = 1 + (int)seed % 3;
        assert_certified(&p, 1, "fine grid");
        lassogrid_result *whole = solve(&p);
        const lassogrid_solutions *s = lassogrid_result_solutions(whole);
        for (int64_t row = 7; row < 1500; row += 371) {
            set_grid(&p, s->lambdas + row, 1);
            lassogrid_result *alone = solve(&p);
            assert_same_row(s, row, lassogrid_result_solutions(alone), 0, 1e-9, "fine grid");
            lassogrid_result_free(alone);
        }
        lassogrid_result_free(whole);
        free_problem(&p);
    }
}

Test(ridge, sparse_equals_dense_and_targets_equal_single_ones) {
    for (uint64_t seed = 0; seed < count_seeds(2, 30); seed++) {
        drawn d = draw_problem(seed);
        problem p = ridge_of(d.p);
        p.options.lower = p.options.upper = NULL;
        thin_out(&p, 0.4, seed);
        lassogrid_result *dense = solve(&p), *targets[3];
        const int64_t rows = p.x.rows, last = p.options.n_lambdas - 1;
        double y[3 * 42] = {0}; /* the first target is constant */
        for (int64_t i = 0; i < rows; i++) {
            y[rows + i] = (double)(i % 3);
            y[2 * rows + i] = element(&p.y, i, 0);
        }
        p.y.data = y;
        p.y.cols = 3;
        p.x = compress(&p.x, LASSOGRID_CSC);
        cr_assert_eq(lassogrid_path(&p.x, &p.y, &p.options, targets, NULL), LASSOGRID_OK);
        cr_assert_eq(lassogrid_result_solutions(targets[0])->coef_start[last + 1], 0);
        assert_same_row(lassogrid_result_solutions(dense), last,
                        lassogrid_result_solutions(targets[2]), last, 1e-8, d.label);
        for (int k = 0; k < 3; k++) {
            lassogrid_result_free(targets[k]);
        }
        lassogrid_result_free(dense);
        free((void *)p.x.data);
        free_drawn(&d);
    }
}

Test(ridge, the_sweep_takes_over_where_one_column_swamps_the_rest) {
    problem p = ridge_of(random_problem(CORRELATED, 50, 8, 1));
    for (int i = 0; i < 50; i++) {
        ((double *)p.x.data)[i] *= 1e8;
    }
    p.options.standardize = false;
    p.options.n_lambdas = 30;
    assert_certified(&p, 30, "swamped");
    lassogrid_result *result = solve(&p);
    const int64_t by_ridge = lassogrid_result_report(result)->solved_by[LASSOGRID_METHOD_RIDGE];
    cr_assert(by_ridge > 0 && by_ridge < 30 && lassogrid_result_solutions(result)->lambdas[29] < 1);
    lassogrid_result_free(result);
    free_problem(&p);
}

Test(ridge, a_wide_x_needs_no_sweep_where_one_column_swamps_the_rest) {
    enum { ROWS = 40, COLS = 600, LAMBDAS = 3 };
    problem p = ridge_of(random_problem(CORRELATED, ROWS, COLS, 1));
    for (int i = 0; i < ROWS; i++) {
        ((double *)p.x.data)[i] *= 1e8;
    }
    p.options.standardize = false;
    p.options.device = "cpu";
    set_grid(&p, VALUES(10, 3, 1), LAMBDAS);
    assert_certified(&p, LAMBDAS, "swamped");
    lassogrid_result *result = solve(&p);
    cr_assert_eq(lassogrid_result_report(result)->solved_by[LASSOGRID_METHOD_RIDGE], LAMBDAS);
    lassogrid_result_free(result);
    free_problem(&p);
}

/* One entry in each row and column, so that each coefficient is x·y/(x² + nλ). */
Test(ridge, too_large_to_decompose) {
    enum { SIDE = 10001 };
    if (on_shim()) {
        cr_skip_test("too slow on the shim");
    }
    static double values[SIDE], y[SIDE], w[SIDE];
    static int32_t places[SIDE + 1];
    for (int32_t j = 0; j < SIDE; j++) {
        values[j] = 1 + j % 3;
        y[j] = 1 + j % 7;
        places[j + 1] = j + 1;
    }
    problem p = ridge_of(problem_of(values, y, SIDE, SIDE));
    p.x.layout = LASSOGRID_CSC;
    p.x.start = p.x.index = places;
    p.x.entries = SIDE;
    p.options.intercept = p.options.standardize = false;
    p.options.n_lambdas = 2;
    p.options.min_ratio = 0.01;
    lassogrid_result *result = solve(&p);
    const lassogrid_solutions *s = lassogrid_result_solutions(result);
    cr_assert_float_eq(s->lambdas[1] * SIDE, 9, 0.5);
    double norm = 0;
    for (int j = 0; j < SIDE; j++) {
        w[j] = values[j] * y[j] / (values[j] * values[j] + SIDE * s->lambdas[1]);
        norm += w[j];
    }
    assert_coefficients(s, 1, w, 1e-4);
    cr_assert_float_eq(s->l1_norm[1] / norm, 1, 1e-4);
    lassogrid_result_free(result);
}

/* The Elements of Statistical Learning, Table 3.3, which standardises over all rows with n − 1 and
 * fits on the training rows. Its slopes are matched only to 0.0013, and its intercept not at all.
 */
Test(ridge, prostate_table) {
    enum { ROWS = 97, COLS = 8 };
    double table[ROWS][COLS + 1], sums[COLS] = {0}, squares[COLS] = {0}, training[ROWS];
    char line[256];
    FILE *file = open_published("classic/prostate.csv");
    for (int i = 0; i < ROWS; i++) {
        char *rest = fgets(line, sizeof line, file);
        cr_assert(rest);
        for (int j = 0; j <= COLS; j++) {
            table[i][j] = strtod(strsep(&rest, ","), NULL);
        }
        training[i] = strncmp(rest, "TRUE", 4) == 0;
        for (int j = 0; j < COLS; j++) {
            sums[j] += table[i][j];
            squares[j] += table[i][j] * table[i][j];
        }
    }
    (void)fclose(file);
    for (int i = 0; i < ROWS * COLS; i++) {
        const int j = i % COLS;
        table[i / COLS][j] /= sqrt((squares[j] - sums[j] * sums[j] / ROWS) / (ROWS - 1));
    }
    problem p = ridge_of(problem_of(table[0], table[0] + COLS, ROWS, COLS));
    p.x.row_stride = p.y.row_stride = COLS + 1;
    p.x.col_stride = 1;
    p.options.weights = training;
    p.options.loss = LASSOGRID_LOSS_SUM;
    p.options.standardize = false;
    set_grid(&p, VALUES(24.34, 0), 2);
    lassogrid_result *result = solve(&p);
    const lassogrid_solutions *s = lassogrid_result_solutions(result);
    file = open_published("published/prostate_esl_table3_3.csv");
    for (int j = -1; j < COLS; j++) {
        char *rest = fgets(line, sizeof line, file), *cells[4];
        cr_assert(rest);
        for (int k = 0; k < 4; k++) {
            cells[k] = strsep(&rest, ",");
        }
        cr_assert(j < 0 || (fabs(coefficient(s, 0, j) - strtod(cells[3], NULL)) <= 1.4e-3 &&
                            fabs(coefficient(s, 1, j) - strtod(cells[1], NULL)) <= 5e-4),
                  "%s: %g and %g", cells[0], coefficient(s, 0, j), coefficient(s, 1, j));
    }
    (void)fclose(file);
    lassogrid_result_free(result);
}
