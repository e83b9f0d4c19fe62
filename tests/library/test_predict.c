/* lassogrid_predict and lassogrid_score. */
#include "selection.h"

/* `x` holds the same values as p->x, which is dense. */
static void assert_scores(const lassogrid_solutions *s, const problem *p, const lassogrid_matrix *x,
                          double tolerance) {
    const int64_t rows = x->rows;
    const double *weights = p->options.weights;
    double *mse = room_for(2 * s->n_lambdas + rows, sizeof *mse), *r2 = mse + s->n_lambdas;
    double *predictions = r2 + s->n_lambdas;
    double *all = room_for(rows * s->n_lambdas, sizeof *all);
    const int threads = p->options.threads;
    cr_assert_eq(lassogrid_score(s, x, &p->y, weights, threads, mse, r2, NULL), LASSOGRID_OK);
    cr_assert_eq(lassogrid_predict(s, LASSOGRID_EVERY_LAMBDA, x, threads, all, NULL), LASSOGRID_OK);
    for (int64_t row = s->n_lambdas - 1; row >= 0; row -= 1 + s->n_lambdas / 20) {
        cr_assert_eq(lassogrid_predict(s, row, x, threads, predictions, NULL), LASSOGRID_OK);
        double squares = 0, mass = 0;
        for (int64_t i = 0; i < rows; i++) {
            const double expected = predict_one(s, row, &p->x, i);
            ASSERT_NEAR(predictions[i], expected, tolerance);
            ASSERT_NEAR(all[i * s->n_lambdas + row], expected, tolerance);
            squares += (weights ? weights[i] : 1) * pow(element(&p->y, i, 0) - expected, 2);
            mass += weights ? weights[i] : 1;
        }
        ASSERT_NEAR(mse[row], squares / mass, tolerance);
        ASSERT_NEAR(r2[row], s->r2[row], 1e-8);
    }
    free(mse);
    free(all);
}

Test(predict, every_layout_matches_a_plain_loop) {
    enum { ROWS = 301, COLS = 90 };
    static float by_rows[ROWS * COLS];
    static double weights[ROWS];
    problem p = random_problem(INDICATORS, ROWS, COLS, 1);
    for (int64_t i = 0; i < ROWS * COLS; i++) {
        by_rows[i] = (float)element(&p.x, i / COLS, i % COLS);
        weights[i % ROWS] = (double)(i % ROWS % 4);
    }
    p.options.device = "cpu";
    p.options.n_lambdas = 1500;
    p.options.weights = weights;
    lassogrid_result *result = solve(&p);
    const lassogrid_matrix csc = compress(&p.x, LASSOGRID_CSC), csr = compress(&p.x, LASSOGRID_CSR);
    const lassogrid_matrix narrow = {by_rows, LASSOGRID_FLOAT32,  ROWS,
                                     COLS,    .row_stride = COLS, .col_stride = 1};
    const lassogrid_matrix *layouts[] = {&csc, &csr, &p.x, &narrow};
    for (int i = 0; i < 2 * 4; i++) {
        p.options.threads = i % 2 ? 3 : 1;
        assert_scores(lassogrid_result_solutions(result), &p, layouts[i / 2], 1e-12);
    }
    free((void *)csc.data);
    free((void *)csr.data);
    lassogrid_result_free(result);
    free_problem(&p);
}

Test(predict, offsets_and_a_shuffled_grid_on_many_rows) {
    problem p = random_problem(CORRELATED, 5000, 6, 2);
    for (int64_t i = 0; i < 5000 * 7; i++) {
        ((double *)p.x.data)[i] += 1e6; /* y follows X */
    }
    set_grid(&p, VALUES(0.01, 100, 0.5, 0, 0.5), 5);
    p.options.device = "cpu";
    lassogrid_result *result = solve(&p);
    assert_scores(lassogrid_result_solutions(result), &p, &p.x, 1e-8);
    lassogrid_result_free(result);
    free_problem(&p);
}

/* Many models of few features are scored from a Gram matrix, unless too much of it would cancel. */
Test(predict, long_paths_on_many_rows_are_scored_exactly) {
    enum { ROWS = 2100, COLS = 7, MODELS = 60 };
    static double weights[ROWS], grid[MODELS], mse[MODELS], r2[MODELS];
    for (int variant = 0; variant < 6; variant++) {
        problem p = random_problem(variant % 2 ? SPECTRA : CORRELATED, ROWS, COLS, 3);
        double *x = (double *)p.x.data, *y = (double *)p.y.data;
        for (int64_t i = 0; i < ROWS; i++) {
            y[i] = variant < 4 ? y[i] : x[i] + 1e-5 * y[i];
            x[2 * ROWS + i] = 1e-100 * (x[2 * ROWS + i] + 1e3);
            weights[i] = (double)(i % 3);
            grid[i % MODELS] = pow(1.4, (double)(i % MODELS) - 55); /* the worst model is last */
        }
        p.options.device = "cpu";
        p.options.weights = variant % 3 ? weights : NULL;
        set_grid(&p, variant < 2 ? NULL : grid, MODELS);
        lassogrid_result *result = solve(&p);
        const lassogrid_solutions *s = lassogrid_result_solutions(result);
        cr_assert_eq(lassogrid_score(s, &p.x, &p.y, p.options.weights, 3, mse, r2, NULL),
                     LASSOGRID_OK);
        for (int64_t row = 0; row < MODELS; row++) {
            double squares = 0;
            for (int64_t i = 0; i < ROWS; i++) {
                squares += option_at(p.options.weights, i, 1) *
                           pow(y[i] - predict_one(s, row, &p.x, i), 2) / ROWS;
            }
            ASSERT_NEAR(mse[row] / squares, 1, 1e-9);
        }
        lassogrid_result_free(result);
        free_problem(&p);
    }
}

Test(predict, solutions_filled_in_by_the_caller) {
    double x[] = {1, 2, 3, 10, 20, 30}, y[] = {0.1, 0.1, 0.1}, out[3], r2[2];
    int32_t features[] = {1, 0};
    const problem p = problem_of(x, y, 3, 2);
    lassogrid_solutions s = {.n_lambdas = 2,
                             .n_features = 2,
                             .intercept = VALUES(0.1, 5),
                             .coef_start = (const int64_t[]){0, 0, 2},
                             .coef_feature = features,
                             .coef_value = VALUES(0.5, -1)};
    lassogrid_error error;
    cr_assert_eq(lassogrid_predict(&s, 1, &p.x, 0, out, NULL), LASSOGRID_OK);
    cr_assert(out[0] == 9 && out[1] == 13 && out[2] == 17);
    cr_assert_eq(lassogrid_score(&s, &p.x, &p.y, NULL, 0, out, r2, NULL), LASSOGRID_OK);
    cr_assert(out[0] == 0 && r2[0] == 1 && r2[1] == 0, "y is constant");

    ASSERT_REFUSED(lassogrid_predict(&s, 2, &p.x, 0, out, &error), error, "row is 2");
    ASSERT_REFUSED(lassogrid_predict(NULL, 0, &p.x, 0, out, &error), error, "solutions are NULL");
    ASSERT_REFUSED(lassogrid_predict(&s, 0, &p.y, 0, out, &error), error, "the model has 2");
    ASSERT_REFUSED(lassogrid_predict(&s, 0, &p.x, 0, NULL, &error), error, "predictions is NULL");
    ASSERT_REFUSED(lassogrid_score(&s, &p.x, &p.y, VALUES(1, -1, 1), 0, out, r2, &error), error,
                   "weights[1] is -1");
    x[5] = NAN;
    ASSERT_REFUSED(lassogrid_predict(&s, 0, &p.x, 0, out, &error), error, "NaN at row 2, column 1");
    const lassogrid_matrix by_rows = {x, LASSOGRID_FLOAT64, 3, 2, .row_stride = 2, .col_stride = 1};
    x[2] = INFINITY;
    ASSERT_REFUSED(lassogrid_predict(&s, 0, &by_rows, 0, out, &error), error,
                   "X is infinite at row 1, column 0");
    y[1] = NAN;
    ASSERT_REFUSED(lassogrid_score(&s, &p.x, &p.y, NULL, 0, out, r2, &error), error,
                   "y is NaN at row 1");
    features[1] = 2;
    ASSERT_REFUSED(lassogrid_predict(&s, 1, &p.x, 0, out, &error), error, "has feature 2");
}
