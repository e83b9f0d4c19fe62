/* Ridge by Krylov methods and Cholesky factors, and the changes between them. */
#include "fits.h"

#include <complex.h>
#include <math.h>
#include <stdlib.h>

enum { SIDE = 1500, WAVES = 120 };

typedef struct {
    double below, values[2 * SIDE], y[SIDE];
    int32_t start[SIDE + 1], index[2 * SIDE];
} circulant;

static double angle_of(int wave) { return 2 * M_PI * (1 + 6 * wave) / SIDE; }

/* X has 1 on its diagonal and one value below that, round the corner too. y is a sum of waves. */
static problem circulant_problem(circulant *c, double below) {
    *c = (circulant){.below = below};
    for (int j = 0; j < SIDE; j++) {
        c->start[j + 1] = 2 * (j + 1);
        c->index[2 * j] = j;
        c->index[2 * j + 1] = (j + 1) % SIDE;
        c->values[2 * j] = 1;
        c->values[2 * j + 1] = below;
        for (int wave = 0; wave < WAVES; wave++) {
            c->y[j] += cos(angle_of(wave) * j);
        }
    }
    problem p = problem_of(c->values, c->y, SIDE, SIDE);
    p.x.layout = LASSOGRID_CSC;
    p.x.start = c->start;
    p.x.index = c->index;
    p.x.entries = 2 * SIDE;
    p.options.l1_ratio = 0;
    p.options.loss = LASSOGRID_LOSS_SUM;
    p.options.standardize = false;
    return p;
}

/* The waves are X's eigenvectors. */
static void assert_waves(const circulant *c, const lassogrid_solutions *s, int64_t row) {
    double w[SIDE] = {0};
    for (int wave = 0; wave < WAVES; wave++) {
        const double complex turn = cexp(I * angle_of(wave)), value = 1 + c->below / turn;
        double complex term = conj(value) / (value * conj(value) + s->lambdas[row]);
        for (int j = 0; j < SIDE; j++, term *= turn) {
            w[j] += creal(term);
        }
    }
    assert_coefficients(s, row, w, 1e-7);
    cr_assert(s->converged[row] && s->gap[row] < 1e-11, "the gap is %g", s->gap[row]);
}

Test(ridge_routes, krylov_methods_match_a_closed_form) {
    static circulant c;
    problem p = circulant_problem(&c, on_cuda() ? 0.1 : 0.8);
    p.y.cols = on_cuda() ? 1 : 2; /* a lone target would get a sparse factor on the CPU */
    p.y.col_stride = 0;
    double lambdas[300];
    for (int i = 0; i < 300; i++) {
        lambdas[i] = 1e-2 * pow(1e6, i / 299.0);
    }
    const int64_t counts[] = {1, 3, 300};
    for (int64_t k = 0; k < COUNT(counts) - on_shim(); k++) {
        set_grid(&p, lambdas, counts[k]);
        lassogrid_result *results[2] = {0};
        cr_assert_eq(lassogrid_path(&p.x, &p.y, &p.options, results, NULL), LASSOGRID_OK);
        const lassogrid_solutions *s = lassogrid_result_solutions(results[0]);
        cr_assert_gt(s->iterations[0], on_cuda() ? 0 : 32); /* more than one block */
        for (int64_t row = 0; row < counts[k]; row += 1 + counts[k] / 7) {
            assert_waves(&c, s, row);
        }
        lassogrid_result_free(results[0]);
        lassogrid_result_free(results[1]);
    }
}

Test(ridge_routes, a_sparse_factor_matches_a_closed_form) {
    static circulant c;
    problem p = circulant_problem(&c, 0.8);
    p.options.device = "cpu";
    set_grid(&p, VALUES(1e-2, 30), 2);
    lassogrid_result *result = solve(&p);
    cr_assert_eq(lassogrid_result_report(result)->solved_by[LASSOGRID_METHOD_NEWTON], 2);
    assert_waves(&c, lassogrid_result_solutions(result), 0);
    assert_waves(&c, lassogrid_result_solutions(result), 1);
    lassogrid_result_free(result);
}

Test(ridge_routes, a_large_sparse_grid_is_laid_without_a_decomposition) {
    if (on_cuda()) {
        cr_skip_test("a GPU decomposes so small a matrix");
    }
    static circulant c;
    problem p = circulant_problem(&c, 0.5);
    p.options.n_lambdas = 20;
    lassogrid_result *result = solve(&p);
    const lassogrid_solutions *s = lassogrid_result_solutions(result);
    cr_assert_float_eq(s->lambdas[0], 100 * 1.5 * 1.5, 25);
    cr_assert(s->lambdas[19] < 0.5 * 0.5 / 100 && s->iterations[19] > 0);
    assert_waves(&c, s, 0);
    assert_waves(&c, s, 19);
    lassogrid_result_free(result);
}

/* Solves p, and has the referee judge it on the same values in `dense`. Returns the steps taken. */
static int64_t solve_and_judge(const problem *p, problem dense, double most_gap) {
    lassogrid_result *result = solve(p);
    const lassogrid_solutions *s = lassogrid_result_solutions(result);
    dense.options = p->options;
    for (int64_t row = 0; row < s->n_lambdas; row += 1 + s->n_lambdas / 3) {
        const verdict found = judge(&dense, s, row, false);
        cr_assert(found.gap <= s->gap[row] + 1e-15 && s->gap[row] < most_gap,
                  "λ %ld has a gap of %g, and reports %g", row, found.gap, s->gap[row]);
        cr_assert_float_eq(s->objective[row] / found.objective, 1, 1e-10);
        cr_assert_float_eq(s->r2[row], found.r2, 1e-10);
    }
    const int64_t steps = s->iterations[0];
    lassogrid_result_free(result);
    return steps;
}

/* With weights, factors, unpenalised features and columns of many scales. */
Test(ridge_routes, krylov_methods_take_every_option) {
    enum { ROWS = 700, COLS = 450, LAMBDAS = 40 };
    if (on_cuda()) {
        cr_skip_test("a GPU decomposes so small a matrix");
    }
    double weights[ROWS], factors[COLS], lambdas[LAMBDAS];
    uint64_t state = 1;
    for (int i = 0; i < ROWS; i++) {
        weights[i] = i % 9 == 0 ? 0 : 0.5 + draw(&state);
    }
    for (int i = 0; i < LAMBDAS; i++) {
        lambdas[i] = 0.3 * pow(1.3, i);
    }
    for (int form = 0; form < 4; form++) {
        problem p = random_problem(CORRELATED, ROWS, COLS, (uint64_t)form);
        for (int j = 0; j < COLS; j++) {
            factors[j] = form == 3 && j % 100 == 7 ? 0 : j == 5 ? INFINITY : pow(1e3, draw(&state));
        }
        thin_out(&p, 0.02, 1);
        problem sparse = p;
        sparse.x = compress(&p.x, form % 2 ? LASSOGRID_CSR : LASSOGRID_CSC);
        sparse.options.l1_ratio = 0;
        sparse.options.weights = weights;
        sparse.options.penalty_factor = form > 0 ? factors : NULL;
        sparse.options.threads = 1 + form % 2;
        set_grid(&sparse, lambdas, form == 1 ? 1 : LAMBDAS);
        cr_assert_gt(solve_and_judge(&sparse, p, 1e-10), 0, "form %d", form);
        free((void *)sparse.x.data);
        free_problem(&p);
    }
}

Test(ridge_routes, one_lambda_on_wide_sparse_data_goes_by_the_rows) {
    enum { ROWS = 500, COLS = 1200 };
    if (on_cuda()) {
        cr_skip_test("a GPU decomposes so small a matrix");
    }
    double weights[ROWS];
    for (int i = 0; i < ROWS; i++) {
        weights[i] = i % 9;
    }
    for (int form = 0; form < 2; form++) {
        problem p = random_problem(CORRELATED, ROWS, COLS, 5);
        thin_out(&p, 0.01, 1);
        problem sparse = p;
        sparse.x = compress(&p.x, LASSOGRID_CSC);
        sparse.options.l1_ratio = 0;
        sparse.options.intercept = form == 0;
        sparse.options.weights = form == 0 ? weights : NULL;
        set_grid(&sparse, VALUES(0.05), 1);
        cr_assert_gt(solve_and_judge(&sparse, p, 1e-12), 0, "form %d", form);
        free((void *)sparse.x.data);
        free_problem(&p);
    }
}

/* Its steps read a copy in 16 bits, whose own answer has a gap near 1e-9. */
Test(ridge_routes, one_lambda_on_dense_data_is_corrected_against_x) {
    enum { LONG = 1001, SHORT = 803 };
    if (on_cuda()) {
        cr_skip_test("a GPU decomposes so small a matrix");
    }
    double weights[LONG], factors[LONG];
    uint64_t state = 2;
    for (int i = 0; i < LONG; i++) {
        weights[i] = i % 9 == 0 ? 0 : 0.5 + draw(&state);
        factors[i] = i % 100 == 7 ? 0 : i == 5 ? INFINITY : 1 + draw(&state);
    }
    for (int form = 0; form < 3; form++) {
        problem p = random_problem(CORRELATED, form ? LONG : SHORT, form ? SHORT : LONG, 4);
        for (int64_t at = 0; form == 2 && at < LONG * SHORT; at++) { /* an outlying eigenvalue */
            ((double *)p.x.data)[at] += sin((double)(at % LONG));
        }
        p.options.l1_ratio = 0;
        p.options.weights = form == 1 ? weights : NULL;
        p.options.penalty_factor = form == 1 ? factors : NULL;
        p.options.threads = 1 + form / 2;
        set_grid(&p, VALUES(form ? 2 : 20), 1);
        cr_assert_gt(solve_and_judge(&p, p, 1e-13), 0, "form %d", form);
        free_problem(&p);
    }
}

Test(ridge_routes, slow_krylov_methods_give_way_to_factors) {
    const int64_t sides[] = {on_shim() ? 30 : 250, on_shim() ? 50 : 300};
    for (int wide = 0; wide < 2; wide++) {
        problem p = random_problem(SPECTRA, sides[!wide], sides[wide], 3);
        p.options.l1_ratio = 0;
        set_grid(&p, VALUES(1e-3, 1e-2), 1 + wide);
        cr_assert_eq(solve_and_judge(&p, p, 1e-18), 0);
        free_problem(&p);
    }
}

Test(ridge_routes, many_targets_iterate_one_by_one) {
    enum { TARGETS = 17 };
    if (on_cuda()) {
        cr_skip_test("a GPU decomposes so small a matrix");
    }
    static circulant c;
    problem p = circulant_problem(&c, 0.3);
    p.y.col_stride = 0;
    set_grid(&p, VALUES(1, 0.1), 2);
    for (p.y.cols = 2; p.y.cols <= TARGETS; p.y.cols += TARGETS - 2) {
        lassogrid_result *results[TARGETS];
        cr_assert_eq(lassogrid_path(&p.x, &p.y, &p.options, results, NULL), LASSOGRID_OK);
        const lassogrid_solutions *last = lassogrid_result_solutions(results[p.y.cols - 1]);
        cr_assert_gt(last->iterations[1], 0);
        assert_waves(&c, last, 1);
        for (int64_t k = 0; k < p.y.cols; k++) {
            lassogrid_result_free(results[k]);
        }
    }
}
