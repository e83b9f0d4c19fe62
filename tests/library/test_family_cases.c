/* Situations in which other solvers of these families have gone wrong. */
#include "family_fits.h"

static problem small_case(lassogrid_family family, const double *x, const double *y, int64_t rows) {
    problem p = problem_of(x, y, rows, 1);
    p.options.family = family;
    p.options.n_lambdas = 3;
    p.options.tol = TIGHT_TOL;
    return p;
}

static void assert_separated(const problem *p, int64_t lambdas, const char *label) {
    lassogrid_result *result = solve(p);
    const lassogrid_solutions *s = lassogrid_result_solutions(result);
    const lassogrid_report *report = lassogrid_result_report(result);
    cr_expect(report->solved_by[LASSOGRID_METHOD_SEPARATED] == lambdas &&
                  report->unconverged == lambdas && s->n_lambdas == p->options.n_lambdas,
              "%s: %ld are separated, and %ld unconverged", label,
              report->solved_by[LASSOGRID_METHOD_SEPARATED], report->unconverged);
    for (int64_t row = 0; row < s->n_lambdas; row++) {
        cr_assert(isfinite(s->objective[row] + s->l1_norm[row] + s->r2[row]), "%s", label);
    }
    cr_assert(runs_away(p, outputs_of(s), s->lambdas[s->n_lambdas - 1]), "%s", label);
    lassogrid_result_free(result);
}

Test(family_cases, separable_rows_have_answers_only_under_a_penalty) {
    const double x[] = {0, 0, 1, 2, 3, 5};
    const double y[][6] = {
        {0}, {0, 0, 0, 1, 1, 1}, {2, 3, 0, 0, 0, 0}, {0, 0, 1, 1, 2, 2}, {6, 5, 4, 3, 2, 1}};
    FOR_EACH_FAMILY(family) {
        const char *label = lassogrid_family_name(family);
        problem p = small_case(family, x, y[family], 6);
        p.options.tol = 1e-6;
        set_grid(&p, VALUES(0.1, 1e-5, 0), 2);
        lassogrid_result_free(solve_optimally(&p, 2, label));
        p.options.n_lambdas = 3;
        assert_separated(&p, 1, label);
        p.options.penalty_factor = VALUES(0);
        assert_separated(&p, 3, label);
    }
    cr_assert_str_eq(lassogrid_method_name(LASSOGRID_METHOD_SEPARATED), "separated");
}

Test(family_cases, a_bound_gives_separable_rows_an_answer) {
    problem p = small_case(LASSOGRID_BINOMIAL, VALUES(-2, -1, 1, 2), VALUES(0, 0, 1, 1), 4);
    set_grid(&p, VALUES(0), 1);
    p.options.upper = VALUES(3);
    lassogrid_result *result = solve_optimally(&p, 1, "bounded");
    cr_assert_eq(coefficient(lassogrid_result_solutions(result), 0, 0), 3);
    lassogrid_result_free(result);
}

Test(family_cases, a_coarse_grid_gives_the_answers_of_a_fine_one) {
    FOR_EACH_MODEL(model) {
        drawn d = draw_model(model, 0, 40, 15);
        d.p.options.n_lambdas = on_shim() ? 21 : 201;
        d.p.options.min_ratio = 0.01;
        lassogrid_result *fine = solve(&d.p);
        const lassogrid_solutions *s = lassogrid_result_solutions(fine);
        const int64_t rows[] = {s->n_lambdas - 1, s->n_lambdas / 2};
        set_grid(&d.p, VALUES(s->lambdas[rows[0]], s->lambdas[rows[1]]), 2);
        lassogrid_result *coarse = solve_optimally(&d.p, 2, d.label);
        for (int i = 0; i < 2; i++) {
            assert_same_model(s, rows[i], lassogrid_result_solutions(coarse), i, 0, d.label);
        }
        lassogrid_result_free(coarse);
        lassogrid_result_free(fine);
        free_drawn(&d);
    }
}

/* Of a target, or of y's being a class. */
static double weighted_mean(const problem *p, int k) {
    const bool is_class = p->options.family == LASSOGRID_MULTINOMIAL;
    double sum = 0, mass = 0;
    for (int64_t i = 0; i < p->x.rows; i++) {
        const double y = element(&p->y, i, is_class ? 0 : k);
        sum += p->options.weights[i] * (is_class ? y == k : y);
        mass += p->options.weights[i];
    }
    return sum / mass;
}

static double null_intercept(const problem *p, int k) {
    const double mean = weighted_mean(p, k);
    switch (p->options.family) {
    case LASSOGRID_GAUSSIAN:
        return mean;
    case LASSOGRID_BINOMIAL:
        return log(mean / (1 - mean));
    case LASSOGRID_POISSON:
        return log(mean);
    case LASSOGRID_MULTINOMIAL:
        return log(mean) - log(weighted_mean(p, 0) * weighted_mean(p, 1) * weighted_mean(p, 2)) / 3;
    default:
        return 0;
    }
}

Test(family_cases, lambda_max_is_the_last_with_the_null_model) {
    FOR_EACH_MODEL(model) {
        drawn d = draw_model(model, WEIGHTED, 50, 7);
        d.p.options.n_lambdas = 2;
        d.p.options.min_ratio = 0.9999;
        lassogrid_result *result = solve_optimally(&d.p, 2, d.label);
        const lassogrid_solutions *s = lassogrid_result_solutions(result);
        cr_assert_eq(s->lambdas[0], lassogrid_result_report(result)->lambda_max);
        cr_assert(s->coef_start[outputs_of(s)] == 0 && s->coef_start[2 * outputs_of(s)] > 0);
        ASSERT_NEAR(s->r2[0], 0, 1e-14);
        for (int k = 0; k < outputs_of(s); k++) {
            ASSERT_NEAR(s->intercept[k], null_intercept(&d.p, k), 1e-13);
        }
        lassogrid_result_free(result);
        free_drawn(&d);
    }
}

Test(family_cases, a_class_with_one_member) {
    for (int is_binomial = 0; is_binomial < 2; is_binomial++) {
        drawn d = draw_family(is_binomial ? LASSOGRID_BINOMIAL : LASSOGRID_MULTINOMIAL, 0, 60, 8);
        double *y = (double *)d.p.y.data;
        for (int i = 0; i < 60; i++) {
            y[i] = i == 17 ? 1 : y[i] == 1 ? 0 : y[i];
        }
        d.p.options.tol = 1e-6;
        lassogrid_result_free(solve_optimally(&d.p, 3, d.label));
        free_drawn(&d);
    }
}

/* As when a fold lacks it: by its number, or by its rows' weights. */
Test(family_cases, an_absent_class_keeps_its_place_and_has_no_probability) {
    const drawn d = draw_family(LASSOGRID_MULTINOMIAL, 0, 45, 5);
    lassogrid_result *three = solve(&d.p);
    double y[45], weights[45];
    int64_t rows[46] = {0};
    for (int i = 0; i < 45; i++) {
        y[i] = element(&d.p.y, i, 0) + (element(&d.p.y, i, 0) > 0);
        weights[i] = 1;
        rows[i + 1] = i;
    }
    problem unseen = d.p;
    unseen.y.data = y;
    unseen.options.weights = weights;
    unseen.options.n_classes = 5;
    const problem weightless = pick_rows(&unseen, rows, 46);
    ((double *)weightless.y.data)[0] = 1;
    ((double *)weightless.options.weights)[0] = 0;
    for (int way = 0; way < 2; way++) {
        lassogrid_result *five = solve(way ? &weightless : &unseen);
        const lassogrid_solutions *s = lassogrid_result_solutions(five);
        const int64_t last = s->n_lambdas - 1;
        cr_assert(s->n_outputs == 5 && lassogrid_result_report(five)->unconverged == 0);
        for (int64_t k = 0; k < 5; k++) {
            const double expected =
                k % 3 == 1 ? 0
                           : mean_at(&d.p, lassogrid_result_solutions(three), last, 9, k - (k > 0));
            cr_assert(isfinite(s->intercept[last * 5 + k]));
            ASSERT_NEAR(mean_at(&unseen, s, last, 9, k), expected, k % 3 == 1 ? 1e-30 : 1e-5);
        }
        lassogrid_result_free(five);
    }
    lassogrid_result_free(three);
    free_problem(&weightless);
    free_drawn(&d);
}

Test(family_cases, counts_in_the_millions_change_only_the_intercept_and_the_scale) {
    const drawn d = draw_family(LASSOGRID_POISSON, OFFSET, 50, 8);
    lassogrid_result *few = solve(&d.p);
    for (int i = 0; i < 50; i++) {
        ((double *)d.p.y.data)[i] *= 1e7;
    }
    lassogrid_result *many = solve_optimally(&d.p, 2, d.label);
    const lassogrid_solutions *s = lassogrid_result_solutions(few);
    const lassogrid_solutions *t = lassogrid_result_solutions(many);
    for (int64_t row = 0; row < s->n_lambdas; row++) {
        ASSERT_NEAR(t->lambdas[row] / s->lambdas[row], 1e7, 1e-2);
        assert_same_model(s, row, t, row, log(1e7), d.label);
    }
    lassogrid_result_free(few);
    lassogrid_result_free(many);
    free_drawn(&d);
}

Test(family_cases, a_far_out_row_overflows_nothing) {
    for (int trial = 0; trial < (on_shim() ? MODELS_ON_SHIM : 4 * MODEL_COUNT); trial++) {
        drawn d = draw_model(trial % MODEL_COUNT, 0, 40, 4);
        for (int j = 0; j < 4; j++) {
            ((double *)d.p.x.data)[j * 40 + 3] *= trial / MODEL_COUNT % 2 ? -1e4 : 1e4;
        }
        d.p.options.standardize = trial >= 2 * MODEL_COUNT;
        d.p.options.tol = 1e-6;
        set_grid(&d.p, VALUES(0.1, 0.01), 2);
        lassogrid_result_free(solve_optimally(&d.p, 2, d.label));
        free_drawn(&d);
    }
}

/* For Cox and the multinomial, a constant offset cancels. */
Test(family_cases, doubling_every_exposure_lowers_the_intercept_by_log_2) {
    FOR_EACH_MODEL(model) {
        const drawn d = draw_model(model, OFFSET, 40, 6);
        const lassogrid_family family = d.p.options.family;
        double offset[40 * SEEDED_CLASSES];
        for (int i = 0; i < 40 * (family == LASSOGRID_MULTINOMIAL ? SEEDED_CLASSES : 1); i++) {
            offset[i] = d.p.options.offset[i] + log(2);
        }
        problem doubled = d.p;
        doubled.options.offset = offset;
        assert_same_models(&d.p, &doubled, family <= LASSOGRID_POISSON ? -log(2) : 0, d.label);
        free_drawn(&d);
    }
}

Test(family_cases, tied_times_give_one_answer_in_any_order_of_the_rows) {
    const int extras[] = {WEIGHTED, BRESLOW | STRATA, WEIGHTED | OFFSET | STARTS | STRATA,
                          IN_GROUPS};
    int64_t rows[60];
    for (int i = 0; i < 60; i++) {
        rows[i] = (59 + 37 * i) % 60;
    }
    for (int k = 0; k < COUNT(extras); k++) {
        const drawn d = draw_family(LASSOGRID_COX, extras[k], 60, 6);
        const problem shuffled = pick_rows(&d.p, rows, 60);
        assert_same_models(&d.p, &shuffled, 0, d.label);
        free_problem(&shuffled);
        free_drawn(&d);
    }
}

Test(family_cases, six_times_have_a_closed_form) {
    problem p = small_case(LASSOGRID_COX, VALUES(0, 1, 1, 1, 0, 0), VALUES(9, 1, 1, 6, 6, 8), 6);
    p.options.event = VALUES(1, 1, 0, 1, 1, 0);
    set_grid(&p, VALUES(0), 1);
    /* Efron's e^w is the positive root of r³ − 23r − 30. */
    const double radius = sqrt(23.0 / 3);
    const double risks[] = {2 * radius * cos(acos(15 / pow(radius, 3)) / 3), (3 + sqrt(33)) / 2};
    for (p.options.ties = 0; p.options.ties <= LASSOGRID_TIES_BRESLOW; p.options.ties++) {
        lassogrid_result *result = solve_optimally(&p, 1, "six times");
        ASSERT_NEAR(coefficient(lassogrid_result_solutions(result), 0, 0),
                    log(risks[p.options.ties]), 1e-10);
        lassogrid_result_free(result);
    }
}

Test(family_cases, cox_on_wide_data_returns_every_lambda) {
    drawn d = draw_family(LASSOGRID_COX, 0, 30, 200);
    d.p.options.tol = 1e-6;
    d.p.options.n_lambdas = 41;
    d.p.options.min_ratio = 1e-5;
    lassogrid_result *result = solve(&d.p);
    const lassogrid_solutions *s = lassogrid_result_solutions(result);
    cr_assert_eq(s->n_lambdas, d.p.options.n_lambdas);
    for (int64_t row = 0; row < s->n_lambdas; row += 5) {
        expect_honest(&d.p, s, row, descend_from(&d.p, s, row, s->lambdas[row]), d.label);
        cr_assert(row == 0 || s->objective[row] < s->objective[row - 5]);
    }
    lassogrid_result_free(result);
    free_drawn(&d);
}

Test(family_cases, a_y_with_no_model_is_refused_by_its_cause_and_row) {
    problem p = small_case(LASSOGRID_BINOMIAL, VALUES(1, 3, 2, 5), VALUES(0, 1, 1, 0), 4);
    EXPECT_REFUSAL(p, y.data = VALUES(1, 1, 1, 1), "only one class");
    EXPECT_REFUSAL(p, options.weights = VALUES(1, 0, 0, 1), "only one class");
    EXPECT_REFUSAL(p, y.data = VALUES(0, 1, 2, 0), "y is 2 in row 2; a binomial");
    EXPECT_REFUSAL(p, y.data = VALUES(0, 1, 1, NAN), "row 3");
    EXPECT_REFUSAL(p, options.offset = VALUES(0, -INFINITY, 0, 0), "offset is -inf in row 1");
    EXPECT_REFUSAL(p, options.event = VALUES(1, 1, 1, 1), "for the cox family");
    EXPECT_REFUSAL(p, options.radii = VALUES(1, 2, 3), "radii are for the gaussian");
    EXPECT_REFUSAL(p, options.solver = LASSOGRID_SOLVER_FISTA, "fista is for the gaussian");
    EXPECT_REFUSAL(p, options.family = LASSOGRID_FAMILY_COUNT, "family is 5");
    p.options.family = LASSOGRID_POISSON;
    EXPECT_REFUSAL(p, y.data = VALUES(4, -1, 0, 2), "y is -1 in row 1; a count");
    EXPECT_REFUSAL(p, y.data = VALUES(0, 0, 0, 0), "every count in y is 0");
    p.options.family = LASSOGRID_MULTINOMIAL;
    EXPECT_REFUSAL(p, y.data = VALUES(2, 2, 2, 2), "only one class");
    EXPECT_REFUSAL(p, y.data = VALUES(0, 1, 2, 0.5), "y is 0.5 in row 3; a class");
    EXPECT_REFUSAL(p, options.n_classes = 1, "y is 1 in row 1; a class");
    EXPECT_REFUSAL(p, options.offset = VALUES(0, 0, 0, 0, 0, NAN, 0, 0), "in row 2");
    p.options.family = LASSOGRID_COX;
    p.options.event = VALUES(0, 1, 0, 0);
    EXPECT_REFUSAL(p, options.event = VALUES(0, 0, 0, 0), "no event");
    EXPECT_REFUSAL(p, options.weights = VALUES(1, 0, 1, 1), "no event");
    EXPECT_REFUSAL(p, options.event = VALUES(1, 2, 1, 1), "event is 2 in row 1");
    EXPECT_REFUSAL(p, options.start = VALUES(-1, 0, 1, -1), "start is 1 in row 2");
    EXPECT_REFUSAL(p, options.start = VALUES(-1, 0, 0, NAN), "in row 3");
    EXPECT_REFUSAL(p, options.ties = 2, "ties is 2");
}
