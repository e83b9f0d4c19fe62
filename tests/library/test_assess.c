/* lassogrid_respond, lassogrid_assess and lassogrid_hazard, on models that are made up. */
#include "measures.h"

/* They grow from nothing, as along a path, but now and then turn right round. Free `intercept`. */
static lassogrid_solutions make_up_models(int64_t lambdas, int64_t outputs, int64_t cols,
                                          uint64_t seed) {
    const int64_t rows = lambdas * outputs;
    double *intercept = room_for(2 * rows * (cols + 1) + 1, sizeof *intercept),
           *value = intercept + rows;
    int64_t *start = (int64_t *)(value + rows * cols);
    int32_t *feature = (int32_t *)(start + rows + 1);
    for (int64_t row = 0, at = 0; row < rows; start[++row] = at) {
        const int64_t lambda = row / outputs;
        uint64_t state = seed + 1000 * (uint64_t)(row % outputs + lambda / 50);
        intercept[row] = draw(&state) - 0.5;
        for (int32_t j = 0; j < cols; j++) {
            const double size = (double)lambda / (double)lambdas - draw(&state) / 2;
            feature[at] = j;
            value[at] = size * (2 * draw(&state) - 1);
            at += size > 0;
        }
    }
    return (lassogrid_solutions){.n_lambdas = lambdas,
                                 .n_features = cols,
                                 .intercept = intercept,
                                 .coef_start = start,
                                 .coef_feature = feature,
                                 .coef_value = value,
                                 .n_outputs = outputs};
}

static void assert_measures(const problem *p, const lassogrid_matrix *x,
                            const lassogrid_solutions *s) {
    double *values = room_for(s->n_lambdas, sizeof *values);
    for (lassogrid_measure measure = 0; measure < LASSOGRID_MEASURE_COUNT; measure++) {
        lassogrid_error error;
        const lassogrid_status status =
            lassogrid_assess(s, x, &p->y, &p->options, measure, values, NULL, &error);
        if (!suits(p->options.family, measure)) {
            ASSERT_REFUSED(status, error, lassogrid_measure_name(measure));
            ASSERT_REFUSED(status, error, lassogrid_family_name(p->options.family));
            continue;
        }
        cr_assert_eq(status, LASSOGRID_OK, "%s", error.message);
        for (int64_t i = s->n_lambdas - 1; i >= 0; i -= 1 + i / 2) {
            const double expected = measure_at(p, p->options.weights, s, i, measure, 0);
            cr_assert(fabs(values[i] - expected) <= 1e-11 * (1 + expected),
                      "%s, %s at %ld: %.15g, not %.15g", lassogrid_family_name(p->options.family),
                      lassogrid_measure_name(measure), i, values[i], expected);
        }
    }
    free(values);
}

/* Indicators make rows that are equal, and so ties in η. */
Test(assess, every_measure_matches_its_definition) {
    for (int variant = 0; variant < 8 * LASSOGRID_FAMILY_COUNT; variant++) {
        static const int EXTRAS[] = {0,
                                     WEIGHTED | BRESLOW,
                                     OFFSET | STARTS,
                                     WEIGHTED | STRATA | STARTS,
                                     WEIGHTED | OFFSET | STRATA,
                                     STRATA | STARTS | BRESLOW,
                                     WEIGHTED,
                                     31};
        const lassogrid_family family = variant / 8;
        problem p = random_problem(variant % 3 ? INDICATORS : CORRELATED, 131, 8, variant);
        void *room = draw_outcomes(&p, family, EXTRAS[variant % 8], variant);
        for (int64_t i = 0; variant % 8 == 6 && i < p.x.rows; i += 3) {
            ((double *)p.options.weights)[i] = 0;
            ((double *)p.y.data)[i + 1] = family == LASSOGRID_BINOMIAL ? 0.3 : 1;
        }
        const lassogrid_solutions s =
            make_up_models(variant % 4 ? 37 : 1100,
                           family == LASSOGRID_MULTINOMIAL ? SEEDED_CLASSES : 1, 8, variant);
        const lassogrid_matrix sparse = compress(&p.x, LASSOGRID_CSC);
        p.options.threads = 1 + variant % 3;
        assert_measures(&p, variant % 5 ? &p.x : &sparse, &s);
        free((void *)sparse.data);
        free((void *)s.intercept);
        free(room);
        free_problem(&p);
    }
}

/* So many that the models are ranked a few at a time. */
Test(assess, models_of_many_rows_agree_with_each_on_its_own) {
    enum { ROWS = 30000, MODELS = 60 };
    for (int variant = 0; variant < 3; variant++) {
        problem p = random_problem(CORRELATED, ROWS, 4, 1);
        void *room = draw_outcomes(&p, variant ? LASSOGRID_COX : LASSOGRID_BINOMIAL, 15, 2);
        const lassogrid_measure measure =
            (lassogrid_measure[]){LASSOGRID_MEASURE_AUC, LASSOGRID_MEASURE_CONCORDANCE,
                                  LASSOGRID_MEASURE_DEVIANCE}[variant];
        const lassogrid_solutions s = make_up_models(MODELS, 1, 4, 3);
        double all[MODELS], own = 0;
        p.options.threads = 3;
        cr_assert_eq(lassogrid_assess(&s, &p.x, &p.y, &p.options, measure, all, NULL, NULL),
                     LASSOGRID_OK);
        for (int i = 0; i < MODELS; i += 11) {
            lassogrid_solutions one = s;
            one.n_lambdas = 1;
            one.intercept += i;
            one.coef_start += i;
            cr_assert_eq(lassogrid_assess(&one, &p.x, &p.y, &p.options, measure, &own, NULL, NULL),
                         LASSOGRID_OK);
            ASSERT_NEAR(all[i], own, 1e-12);
        }
        free((void *)s.intercept);
        free(room);
        free_problem(&p);
    }
}

Test(assess, responses_follow_the_family) {
    enum { ROWS = 41, MODELS = 700 };
    static double raw[ROWS * MODELS * SEEDED_CLASSES], links[COUNT(raw)], means[COUNT(raw)],
        one[ROWS * SEEDED_CLASSES];
    for (lassogrid_family family = 0; family < LASSOGRID_FAMILY_COUNT; family++) {
        const int64_t outputs = family == LASSOGRID_MULTINOMIAL ? SEEDED_CLASSES : 1,
                      every = LASSOGRID_EVERY_LAMBDA;
        problem p = random_problem(CORRELATED, ROWS, 5, 1);
        void *room = draw_outcomes(&p, family, OFFSET, 2);
        const lassogrid_solutions s = make_up_models(MODELS, outputs, 5, 3);
        cr_assert_eq(lassogrid_predict(&s, every, &p.x, 2, raw, NULL), LASSOGRID_OK);
        cr_assert_eq(lassogrid_respond(&s, every, &p.x, &p.options, true, links, NULL),
                     LASSOGRID_OK);
        cr_assert_eq(lassogrid_respond(&s, every, &p.x, &p.options, false, means, NULL),
                     LASSOGRID_OK);
        cr_assert_eq(lassogrid_respond(&s, 650, &p.x, &p.options, false, one, NULL), LASSOGRID_OK);
        for (int64_t at = 0; at < ROWS * MODELS * outputs; at += 7) {
            const int64_t k = at % outputs, lambda = at / outputs % MODELS,
                          i = at / outputs / MODELS;
            ASSERT_NEAR(raw[at], predict_one(&s, lambda * outputs + k, &p.x, i), 1e-13);
            ASSERT_NEAR(links[at], eta_at(&p, &s, lambda, i, k), 1e-13);
            ASSERT_NEAR(means[at], mean_at(&p, &s, lambda, i, k), 1e-12);
            ASSERT_NEAR(one[i * outputs + k], mean_at(&p, &s, 650, i, k), 1e-12);
        }
        free((void *)s.intercept);
        free(room);
        free_problem(&p);
    }
}

/* The best intercepts are found here by halving steps, one coordinate at a time. */
Test(assess, r2_is_against_the_offset_and_the_rows_own_intercept) {
    for (int variant = 0; variant < 2 * LASSOGRID_FAMILY_COUNT; variant++) {
        const lassogrid_family family = variant / 2;
        const int64_t outputs = family == LASSOGRID_MULTINOMIAL ? SEEDED_CLASSES : 1;
        problem p = random_problem(CORRELATED, 60, 3, 1);
        void *room = draw_outcomes(&p, family, variant % 2 ? WEIGHTED | OFFSET : 0, 2);
        for (int64_t i = 0; p.options.offset && i < 60 * outputs; i++) {
            ((double *)p.options.offset)[i] *= 8;
        }
        const lassogrid_solutions s = make_up_models(3, outputs, 3, 3);
        double b[SEEDED_CLASSES] = {0}, values[3], r2[3], null = INFINITY;
        const lassogrid_solutions empty = {
            .intercept = b, .coef_start = (int64_t[4]){0}, .n_outputs = outputs};
        for (int halvings = 0, fails = 0, turn = 0; halvings < 25; turn++) {
            const double step = ldexp(turn % 2 ? 1 : -1, -halvings);
            b[turn / 2 % outputs] += step;
            const double deviance =
                measure_at(&p, p.options.weights, &empty, 0, LASSOGRID_MEASURE_DEVIANCE, 0);
            const bool gains = deviance < null * (1 - 1e-14);
            b[turn / 2 % outputs] -= gains ? 0 : step;
            null = gains ? deviance : null;
            fails = gains ? 0 : fails + 1;
            halvings += fails > 0 && fails % (2 * outputs) == 0;
        }
        const lassogrid_measure measure =
            family == LASSOGRID_COX ? LASSOGRID_MEASURE_CONCORDANCE : LASSOGRID_MEASURE_MAE;
        cr_assert_eq(lassogrid_assess(&s, &p.x, &p.y, &p.options, measure, values, r2, NULL),
                     LASSOGRID_OK);
        ASSERT_NEAR(values[2], measure_at(&p, p.options.weights, &s, 2, measure, 0), 1e-11);
        ASSERT_NEAR(r2[2],
                    1 - measure_at(&p, p.options.weights, &s, 2, LASSOGRID_MEASURE_DEVIANCE, 0) /
                            null,
                    1e-9);
        free((void *)s.intercept);
        free(room);
        free_problem(&p);
    }
}

static lassogrid_solutions one_slope(const double *slope) {
    static const double ZERO[] = {0};
    static const int64_t START[] = {0, 1};
    static const int32_t FEATURE[] = {0};
    return (lassogrid_solutions){.n_lambdas = 1,
                                 .n_features = 1,
                                 .intercept = ZERO,
                                 .coef_start = START,
                                 .coef_feature = FEATURE,
                                 .coef_value = slope};
}

Test(assess, a_far_out_row_leaves_everything_finite) {
    const lassogrid_solutions s = one_slope(VALUES(1));
    problem p = problem_of(VALUES(1e6, -1e6, 0, 1), VALUES(0, 1, 0, 1), 4, 1);
    double out[4], r2 = 0;
    for (p.options.family = 0; p.options.family < LASSOGRID_FAMILY_COUNT; p.options.family++) {
        for (lassogrid_measure m = 0;
             p.options.family != LASSOGRID_MULTINOMIAL && m < LASSOGRID_MEASURE_COUNT; m++) {
            cr_assert(
                !suits(p.options.family, m) ||
                (lassogrid_assess(&s, &p.x, &p.y, &p.options, m, out, &r2, NULL) == LASSOGRID_OK &&
                 isfinite(out[0]) && isfinite(r2)));
            cr_assert_eq(lassogrid_respond(&s, 0, &p.x, &p.options, false, out, NULL),
                         LASSOGRID_OK);
            cr_assert(isfinite(out[0]) && isfinite(out[1]));
        }
    }
    p.options.family = LASSOGRID_BINOMIAL;
    cr_assert_eq(
        lassogrid_assess(&s, &p.x, &p.y, &p.options, LASSOGRID_MEASURE_DEVIANCE, out, NULL, NULL),
        LASSOGRID_OK);
    ASSERT_NEAR(out[0], 1e6 + (log(2) + log(1 + exp(-1))) / 2, 1e-8); /* nothing is clipped */
    cr_assert_eq(
        lassogrid_assess(&s, &p.x, &p.y, &p.options, LASSOGRID_MEASURE_AUC, out, NULL, NULL),
        LASSOGRID_OK);
    ASSERT_NEAR(out[0], 0.25, 0);
}

/* Therneau and Grambsch's first test data, with a risk of 2 where x is 1; then another stratum. */
Test(assess, the_baseline_hazard_has_its_closed_form) {
    const lassogrid_solutions s = one_slope(VALUES(log(2)));
    problem p =
        problem_of(VALUES(0, 1, 1, 1, 0, 0, 0, 1, 0), VALUES(9, 1, 1, 6, 6, 8, 2, 7, 7), 9, 1);
    p.options.family = LASSOGRID_COX;
    p.options.event = VALUES(1, 1, 0, 1, 1, 0, 1, 1, 0);
    p.options.start = VALUES(0, 0, 0, 0, 0, 0, 0, 2, 0);
    p.options.weights = VALUES(1, 1, 1, 1, 1, 1, 3, 1, 2);
    p.options.strata = (const int64_t[]){5, 5, 5, 5, 5, 5, -2, -2, -2};
    const double *times = VALUES(6, 0.5, 1, INFINITY, 8.9);
    double hazard[10];
    for (p.options.ties = 0; p.options.ties <= LASSOGRID_TIES_BRESLOW; p.options.ties++) {
        const double by_six =
            1.0 / 9 + (p.options.ties == LASSOGRID_TIES_BRESLOW ? 2.0 / 5 : 1.0 / 5 + 1 / 3.5);
        const double expected[] = {0.6, 0, 0, 0.85, 0.85, by_six, 0, 1.0 / 9, by_six + 1, by_six};
        cr_assert_eq(lassogrid_hazard(&s, 0, &p.x, &p.y, &p.options, times, 5, hazard, NULL),
                     LASSOGRID_OK);
        for (int i = 0; i < 10; i++) {
            ASSERT_NEAR(hazard[i], expected[i], 1e-14);
        }
    }
    lassogrid_error e;
    p.options.ties = LASSOGRID_TIES_EFRON;
    p.options.offset = (double[]){400, 400, 400, 400, 400, 400, 400, 400, 400};
    double risks[9];
    cr_assert_eq(lassogrid_hazard(&s, 0, &p.x, &p.y, &p.options, times, 5, hazard, NULL),
                 LASSOGRID_OK);
    cr_assert_eq(lassogrid_respond(&s, 0, &p.x, &p.options, false, risks, NULL), LASSOGRID_OK);
    ASSERT_NEAR(hazard[0] * risks[0], 0.6, 1e-12);
    ASSERT_REFUSED(lassogrid_hazard(&s, 0, &p.x, &p.y, &p.options, VALUES(1, NAN), 2, hazard, &e),
                   e, "times[1] is NaN");
    ASSERT_REFUSED(lassogrid_hazard(&s, 0, &p.x, &p.y, NULL, times, 5, hazard, &e), e,
                   "family is gaussian");
    ((double *)p.options.offset)[0] = 900;
    ASSERT_REFUSED(lassogrid_hazard(&s, 0, &p.x, &p.y, &p.options, times, 5, hazard, &e), e,
                   "centre the features");
}

static void expect_failure(problem p, lassogrid_status status, const char *words) {
    const lassogrid_solutions s = one_slope(VALUES(1));
    const lassogrid_measure measure =
        p.options.family == LASSOGRID_COX ? LASSOGRID_MEASURE_CONCORDANCE : LASSOGRID_MEASURE_AUC;
    lassogrid_error error;
    double value = 0;
    cr_assert_eq(lassogrid_assess(&s, &p.x, &p.y, &p.options, measure, &value, NULL, &error),
                 status);
    ASSERT_REFUSED(status, error, words);
}

Test(assess, refusals_name_the_cause) {
    problem p = problem_of(VALUES(1, 2, 3), VALUES(0, 1, 1), 3, 1);
    p.options.family = LASSOGRID_BINOMIAL;
    EXPECT_REFUSAL(p, y.data = VALUES(0, 2, 1), "y is 2 in row 1");
    EXPECT_REFUSAL(p, options.weights = VALUES(0, 1, 1), "auc needs rows of both classes");
    EXPECT_REFUSAL(p, options.offset = VALUES(0, 1, NAN), "the offset is NaN at row 2");
    EXPECT_REFUSAL(p, options.family = LASSOGRID_MULTINOMIAL, "the solutions have 1 output");
    EXPECT_REFUSAL(p, options.family = LASSOGRID_POISSON, "which has: deviance, mse, mae");
    EXPECT_REFUSAL(p, options.event = VALUES(1, 1, 1), "are for the cox family");
    p.options.family = LASSOGRID_COX;
    EXPECT_REFUSAL(p, options.event = VALUES(0, 1, 1), "another row is still at risk");
    EXPECT_REFUSAL(p, options.start = VALUES(-1, 1, 0), "start is 1 in row 1");
}
