/* Problems that are beyond double precision. */
#include "optimum.h"
#include "stored.h"

#include <sys/mman.h>

enum { ROWS = 8, COLS = 4, MIB = 1 << 20 };
static const double APART = 0x1p-32;

/* With orthogonal signs a, b, c and d, X is (a, a + APART·b, c, a/3), and y is 10 + a + 2b + 3c +
 * d. All but c are unpenalised. */
static problem near_twins(double *values) {
    static const double factors[COLS] = {0, 0, 1, 0};
    for (int i = 0; i < ROWS; i++) {
        const double a = i & 1 ? 1 : -1, b = i & 2 ? 1 : -1, c = i & 4 ? 1 : -1;
        const double row[] = {a, a + APART * b, c, a / 3, 10 + a + 2 * b + 3 * c + a * b};
        for (int j = 0; j <= COLS; j++) {
            values[j * ROWS + i] = row[j];
        }
    }
    problem p = problem_of(values, values + COLS * ROWS, ROWS, COLS);
    p.options.penalty_factor = factors;
    p.options.n_lambdas = 5;
    return p;
}

/* `kept` is the third weight in each row. */
static void assert_twins_fitted(const problem *p, const double *kept, int64_t count) {
    lassogrid_result *result = solve(p);
    const lassogrid_solutions *s = lassogrid_result_solutions(result);
    cr_assert_eq(s->n_lambdas, count);
    const double near = p->options.relax ? 1e-6 : 1e-12; /* doubles are enough for a refit */
    for (int64_t row = 0; row < count; row++) {
        assert_coefficients(s, row, VALUES(1 - 2 / APART, 2 / APART, kept[row], 0), near / 1000);
        ASSERT_NEAR(coefficient(s, row, 2), kept[row], near);
        ASSERT_NEAR(s->intercept[row], 10, near);
        ASSERT_NEAR(s->l1_norm[row], kept[row], near);
        ASSERT_NEAR(s->r2[row], 1 - (1 + pow(3 - kept[row], 2)) / 15, near);
    }
    lassogrid_result_free(result);
}

Test(rescue, unpenalised_near_twins_in_every_form) {
    double values[ROWS * (COLS + 1)];
    problem p = near_twins(values);
    p.options.n_lambdas = 2;
    p.options.min_ratio = 0.5;
    assert_twins_fitted(&p, VALUES(0, 1.5), 2);
    set_grid(&p, VALUES(1, 4, 0), 3);
    assert_twins_fitted(&p, VALUES(2, 0, 3), 3);
    p.options.upper = VALUES(INFINITY, INFINITY, 2.5, INFINITY);
    assert_twins_fitted(&p, VALUES(2, 0, 2.5), 3);
    p.options.upper = NULL;
    p.options.relax = true;
    assert_twins_fitted(&p, VALUES(3, 0, 3), 3);
    p.options.relax = false;
    p.options.l1_ratio = 0;
    assert_twins_fitted(&p, VALUES(1.5, 0.6, 3), 3);
    p.options.l1_ratio = 0.5;
    p.options.loss = LASSOGRID_LOSS_SUM;
    set_grid(&p, VALUES(16), 1);
    assert_twins_fitted(&p, VALUES(1.25), 1);
    p.options.l1_ratio = 1;
    set_grid(&p, NULL, 3);
    p.options.radii = VALUES(INFINITY, 0, 0.75);
    assert_twins_fitted(&p, VALUES(3, 0, 0.75), 3);
}

static void assert_first_row(const problem *p) {
    problem one = *p;
    set_grid(&one, VALUES(1), 1);
    assert_twins_fitted(&one, VALUES(2), 1);
}

Test(rescue, reads_sparse_and_streamed_data) {
    double values[ROWS * (COLS + 1)];
    const problem plain = near_twins(values);
    for (int by_rows = 0; by_rows < 2; by_rows++) {
        problem p = plain;
        p.x = compress(&plain.x, by_rows ? LASSOGRID_CSR : LASSOGRID_CSC);
        assert_first_row(&p);
        free((void *)p.x.data);
        const mapping m = map_copy(&plain.x, by_rows, MIB / 8, MAP_SHARED);
        p.x = m.x;
        p.options.memory = MIB;
        assert_first_row(&p);
        unmap(m);
    }
}

Test(rescue, max_nonzeros_still_ends_the_path) {
    double values[ROWS * (COLS + 1)];
    problem p = near_twins(values);
    set_grid(&p, VALUES(5, 4, 2, 1), 4);
    p.options.max_nonzeros = 2;
    lassogrid_result *result = solve(&p);
    cr_assert_eq(lassogrid_result_solutions(result)->n_lambdas, 2);
    lassogrid_result_free(result);
}

static problem with_twins(int64_t rows, int64_t cols, double *factors) {
    problem p = random_problem(CORRELATED, rows, cols, 2);
    for (int64_t i = 0; i < rows; i++) {
        ((double *)p.x.data)[rows + i] = element(&p.x, i, 0) + 1e-10 * element(&p.x, i, 1);
    }
    for (int64_t j = 0; j < cols; j++) {
        factors[j] = j > 1;
    }
    p.options.penalty_factor = factors;
    p.options.n_lambdas = 10;
    return p;
}

Test(rescue, serves_folds_and_resamples) {
    double factors[12];
    const problem p = with_twins(60, COUNT(factors), factors);
    lassogrid_resampling resampling = lassogrid_default_resampling();
    resampling.folds = resampling.resamples = 3;
    lassogrid_validation *v = NULL;
    lassogrid_frequencies *f = NULL;
    cr_assert_eq(lassogrid_cv(&p.x, &p.y, &p.options, &resampling, &v, NULL), LASSOGRID_OK);
    cr_assert_eq(lassogrid_stability(&p.x, &p.y, &p.options, &resampling, &f, NULL), LASSOGRID_OK);
    cr_assert(v->curves->unconverged == 0 && f->unconverged == 0);
    lassogrid_validation_free(v);
    lassogrid_frequencies_free(f);
    free_problem(&p);
}

Test(rescue, is_not_for_fista_or_past_the_memory_limit) {
    double factors[100];
    problem p = with_twins(200, COUNT(factors), factors);
    FOR_EACH_SOLVER(p) {
        p.options.memory = p.options.solver == LASSOGRID_SOLVER_AUTO ? MIB : 0;
        lassogrid_result *result = NULL;
        lassogrid_error error;
        ASSERT_REFUSED(lassogrid_path(&p.x, &p.y, &p.options, &result, &error), error,
                       "column 1 of X has penalty factor 0, and is too nearly a combination");
    }
    free_problem(&p);
}

/* The twins' weights make the intercept about 1e15, whose last place is 0.1. */
Test(rescue, makes_up_for_a_coarse_intercept) {
    problem p = random_problem(CORRELATED, 20, 2, 4);
    double *x = (double *)p.x.data;
    for (int i = 0; i < 20; i++) {
        x[20 + i] = 2 * x[i] + 1e-6 * x[20 + i] + 1e9;
    }
    set_grid(&p, VALUES(0), 1);
    lassogrid_result *result = solve(&p);
    const lassogrid_solutions *s = lassogrid_result_solutions(result);
    cr_assert(fabs(s->intercept[0]) > 1e14 && s->converged[0]);
    cr_assert_leq(excess_over_optimum(&p, s, 0), s->gap[0] * 1.001 + 1e-15);
    lassogrid_result_free(result);
    free_problem(&p);
}

Test(rescue, the_second_opinion_finds_a_better_support) {
    problem p = orthogonal_pair();
    set_grid(&p, VALUES(4), 1);
    lassogrid_result *result = solve(&p);
    lassogrid_solutions s = *lassogrid_result_solutions(result);
    s.lambdas = VALUES(0.5); /* where w = 0 has objective 5, and the optimum 1.75 */
    ASSERT_NEAR(excess_over_optimum(&p, &s, 0), 0.65, 1e-15);
    lassogrid_result_free(result);
}
