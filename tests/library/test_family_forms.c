/* The other families, and groups, under each option and with X held in each way. */
#include "family_fits.h"
#include "ranks.h"
#include "stored.h"

#include <sys/mman.h>
#include <sys/resource.h>

enum { MIB = 1 << 20, ALL_EXTRAS = WEIGHTED | OFFSET | STARTS | STRATA };

/* Each model is tall or wide, and on the CPU both. */
#define FOR_EACH_STORED(trial)                                                                     \
    for (int trial = 0; trial < (on_shim() ? MODELS_ON_SHIM : 2 * MODEL_COUNT); trial++)

/* X has zeros, and values that a float holds. */
static drawn stored_trial(int trial) {
    const int model = trial % MODEL_COUNT;
    const bool is_wide = (model + trial / MODEL_COUNT) % 2;
    const drawn d =
        draw_model(model, is_wide ? 0 : ALL_EXTRAS, is_wide ? 20 : 50, is_wide ? 60 : 9);
    thin_out(&d.p, 0.6, 1);
    for (int64_t i = 0; i < d.p.x.rows * d.p.x.cols; i++) {
        ((double *)d.p.x.data)[i] = round(1024 * ((const double *)d.p.x.data)[i]) / 1024;
    }
    return d;
}

static void assert_dense_answer(const drawn *d, const problem *stored) {
    problem plain = d->p;
    plain.options.device = "cpu";
    assert_same_models(&plain, stored, 0, d->label);
}

Test(family_forms, sparse_x_gives_the_dense_answer) {
    FOR_EACH_STORED(trial) {
        const drawn d = stored_trial(trial);
        problem p = d.p;
        p.x = compress(&d.p.x, trial % 3 ? LASSOGRID_CSC : LASSOGRID_CSR);
        assert_dense_answer(&d, &p);
        free_problem(&p);
        free_drawn(&d);
    }
}

/* Neither may find an objective that the other's gap rules out. */
static void assert_last_agrees(const lassogrid_solutions *a, const problem *p, const char *label) {
    lassogrid_result *result = solve(p);
    const lassogrid_solutions *b = lassogrid_result_solutions(result);
    const int64_t i = a->n_lambdas - 1, k = b->n_lambdas - 1;
    const double excess = b->objective[k] / a->objective[i] - 1;
    cr_assert(a->converged[i] && b->converged[k] && excess <= b->gap[k] + 1e-12 &&
                  -excess <= a->gap[i] + 1e-12,
              "%s: %g apart, with gaps %g and %g", label, excess, a->gap[i], b->gap[k]);
    lassogrid_result_free(result);
}

/* So many are active that coordinate descent takes over, but for the dense path. */
Test(family_forms, many_features_are_active_on_a_path_or_alone) {
    if (on_shim()) {
        cr_skip_test("only the CPU has coordinate descent");
    }
    FOR_EACH_MODEL(model) {
        const drawn d = draw_model(model, model % 3 ? 0 : ALL_EXTRAS, 100, 200);
        thin_out(&d.p, 0.95, 1);
        problem p = d.p;
        p.options.tol = 1e-7;
        p.options.l1_ratio = model % 2 ? 0.1 : 0.7;
        lassogrid_result *dense = solve(&p);
        const lassogrid_solutions *s = lassogrid_result_solutions(dense);
        problem sparse = p;
        sparse.x = compress(&p.x, LASSOGRID_CSC);
        assert_last_agrees(s, &sparse, d.label);
        set_grid(&p, &s->lambdas[s->n_lambdas - 1], 1);
        assert_last_agrees(s, &p, d.label);
        sparse.options = p.options;
        assert_last_agrees(s, &sparse, d.label);
        lassogrid_result_free(dense);
        free_problem(&sparse);
        free_drawn(&d);
    }
}

/* The dense X goes by its kernel, and the sparse one does not. */
Test(family_forms, wide_ridge_gives_the_sparse_answer) {
    FOR_EACH_FAMILY(family) {
        drawn d = draw_family(family, family % 2 ? ALL_EXTRAS : 0, 20, on_shim() ? 45 : 160);
        d.p.options.l1_ratio = 0;
        problem sparse = d.p;
        sparse.x = compress(&d.p.x, LASSOGRID_CSC);
        assert_dense_answer(&d, &sparse);
        free_problem(&sparse);
        free_drawn(&d);
    }
}

Test(family_forms, floats_and_rows_give_the_dense_answer) {
    FOR_EACH_STORED(trial) {
        const drawn d = stored_trial(trial);
        float narrow[20 * 60];
        for (int64_t i = 0; i < d.p.x.rows * d.p.x.cols; i++) {
            narrow[i] = (float)((const double *)d.p.x.data)[i];
        }
        for (int form = on_shim() ? 2 : 0; form < 3; form++) {
            problem p = d.p;
            p.x.data = form == 0 ? p.x.data : narrow;
            p.x.type = form == 0 ? LASSOGRID_FLOAT64 : LASSOGRID_FLOAT32;
            const mapping m = map_copy(&p.x, form != 1, 0, MAP_PRIVATE);
            p.x = m.x;
            assert_dense_answer(&d, &p);
            unmap(m);
        }
        free_drawn(&d);
    }
}

/* Gaps spread X over more than the memory. */
Test(family_forms, streamed_x_gives_the_dense_answer) {
    FOR_EACH_STORED(trial) {
        const drawn d = stored_trial(trial);
        const bool by_rows = trial % 3 == 0;
        const mapping m =
            map_copy(&d.p.x, by_rows, MIB / 4 / (by_rows ? d.p.x.rows : d.p.x.cols), MAP_SHARED);
        problem p = d.p;
        p.x = m.x;
        p.options.memory = MIB;
        assert_dense_answer(&d, &p);
        unmap(m);
        free_drawn(&d);
    }
}

Test(family_forms, split_x_gives_the_dense_answer, .timeout = 120) {
    FOR_EACH_STORED(trial) {
        const drawn d = stored_trial(trial);
        cluster c;
        deal_shares(&c, &d.p.x, trial / 2 % 2 ? LASSOGRID_BY_COLUMNS : LASSOGRID_BY_ROWS, 3,
                    (uint64_t)trial);
        c.ranks[trial % 3].options.device = d.p.options.device;
        cr_assert_eq(join_ranks(&c), LASSOGRID_OK, "%s", c.ranks[0].error.message);
        problem p = d.p;
        p.x = c.whole;
        p.options.device = c.ranks[0].options.device;
        assert_dense_answer(&d, &p);
        dismiss_ranks(&c);
        free_drawn(&d);
    }
}

/* Efron's ties count a row once, whatever its weight. */
Test(family_forms, whole_weights_are_repeated_rows) {
    FOR_EACH_MODEL(model) {
        drawn d = draw_model(model, ALL_EXTRAS | BRESLOW, 40, 6);
        int64_t rows[3 * 40], count = 0;
        for (int i = 0; i < 40; i++) {
            ((double *)d.p.options.weights)[i] = (i + 1) % 4;
            for (int copy = 0; copy < (i + 1) % 4; copy++) {
                rows[count++] = i;
            }
        }
        d.p.options.loss = model % 2 ? LASSOGRID_LOSS_MEAN : LASSOGRID_LOSS_SUM;
        problem repeated = pick_rows(&d.p, rows, count);
        repeated.options.weights = NULL;
        assert_same_models(&d.p, &repeated, 0, d.label);
        free_problem(&repeated);
        free_drawn(&d);
    }
}

Test(family_forms, lambda_0_and_ridge_are_optimal) {
    FOR_EACH_MODEL(model) {
        drawn d = draw_model(model, ALL_EXTRAS, 70, 5);
        problem ridge = d.p;
        ridge.options.l1_ratio = 0;
        lassogrid_result *result = solve_optimally(&ridge, 3, d.label);
        const lassogrid_solutions *s = lassogrid_result_solutions(result);
        cr_assert(isinf(lassogrid_result_report(result)->lambda_max));
        cr_assert_eq(s->coef_start[outputs_of(s)], 5 * outputs_of(s), "%s", d.label);
        lassogrid_result_free(result);

        set_grid(&d.p, VALUES(0, 0.05), 2);
        result = solve_optimally(&d.p, 2, d.label);
        s = lassogrid_result_solutions(result);
        const double deviance = descend_from(&d.p, s, 0, 0).deviance;
        set_grid(&ridge, VALUES(0, 1e12), 2);
        lassogrid_result *ends = solve(&ridge);
        const lassogrid_solutions *t = lassogrid_result_solutions(ends);
        assert_same_model(s, 0, t, 0, 0, d.label);
        ASSERT_NEAR(s->r2[0], 1 - deviance / descend_from(&ridge, t, 1, 1e12).deviance, 1e-9);
        lassogrid_result_free(ends);
        lassogrid_result_free(result);
        free_drawn(&d);
    }
}

/* The unpenalised optimum has no slope along any coefficient that it may move. */
static void assert_refit(const drawn *d, const lassogrid_solutions *path,
                         const lassogrid_solutions *refits, int64_t row) {
    const int64_t outputs = outputs_of(path), cols = d->p.x.cols;
    bool *support = room_for(outputs * cols, sizeof *support);
    for (int64_t at = 0; at < outputs * cols; at++) {
        support[at] = coefficient(path, row * outputs + at / cols, at % cols) != 0;
    }
    const finding f = descend_on(&d->p, refits, row, support);
    free(support);
    cr_assert(f.is_feasible && f.error <= TIGHT_TOL * f.objective && f.violation <= 1e-7 &&
                  refits->converged[row],
              "%s, λ %ld: error %g, gap %g", d->label, row, f.error, refits->gap[row]);
    ASSERT_NEAR(refits->objective[row], path->objective[row], 1e-9);
    ASSERT_NEAR(refits->l1_norm[row], f.l1_norm, 1e-9);
    ASSERT_NEAR(refits->r2[row], 1 - f.objective / path->objective[0], 1e-9);
}

Test(family_forms, relax_is_the_unpenalised_fit_on_each_support) {
    FOR_EACH_STORED(trial) {
        const int model = trial % MODEL_COUNT;
        drawn d = draw_model(model, ALL_EXTRAS, 90, 6);
        const double upper[] = {0.3, 0.3, 0.3, 0.1, 0, INFINITY};
        d.p.options.upper = trial > model && model < FIRST_GROUPED ? upper : NULL;
        d.p.options.l1_ratio = trial > model ? 0.7 : 1;
        lassogrid_result *path = solve(&d.p);
        d.p.options.relax = true;
        lassogrid_result *refits = solve(&d.p);
        for (int64_t row = 0; row < d.p.options.n_lambdas; row++) {
            assert_refit(&d, lassogrid_result_solutions(path), lassogrid_result_solutions(refits),
                         row);
        }
        lassogrid_result_free(path);
        lassogrid_result_free(refits);
        free_drawn(&d);
    }
}

Test(family_forms, max_nonzeros_stops_before_the_first_lambda_with_more) {
    FOR_EACH_MODEL(model) {
        drawn d = draw_model(model, 0, 40, 30);
        const int64_t most = model < FIRST_GROUPED ? 4 : 13;
        d.p.options.n_lambdas = on_shim() ? 12 : 40;
        lassogrid_result *whole = solve(&d.p);
        d.p.options.max_nonzeros = most;
        lassogrid_result *cut = solve(&d.p);
        const lassogrid_solutions *s = lassogrid_result_solutions(whole);
        const lassogrid_solutions *t = lassogrid_result_solutions(cut);
        cr_assert_lt(t->n_lambdas, s->n_lambdas, "%s", d.label);
        for (int64_t row = 0; row <= t->n_lambdas; row++) {
            const int64_t *start = s->coef_start + row * outputs_of(s);
            cr_assert_eq(start[outputs_of(s)] - start[0] > most, row == t->n_lambdas, "%s",
                         d.label);
            if (row < t->n_lambdas) {
                assert_same_model(s, row, t, row, 0, d.label);
            }
        }
        lassogrid_result_free(whole);
        lassogrid_result_free(cut);
        free_drawn(&d);
    }
}

/* Of the numbers whose subtraction leaves Σ|w| as it is, 0 must be the nearest to the mean. With no
 * penalty, any may be subtracted. Returns whether there was a choice. */
static bool assert_least_norm(const double w[4], bool is_penalised) {
    double low = -INFINITY, high = INFINITY, sum = 0;
    for (int k = 0; k < 4; k++) {
        int below = 0, above = 0;
        for (int other = 0; other < 4; other++) {
            below += w[other] <= w[k];
            above += w[other] >= w[k];
        }
        low = is_penalised && above >= 3 ? fmax(low, w[k]) : low;
        high = is_penalised && below >= 3 ? fmin(high, w[k]) : high;
        sum += w[k];
    }
    ASSERT_NEAR(fmax(low, fmin(high, sum / 4)), 0, 1e-12);
    return is_penalised && low < high;
}

Test(family_forms, the_multinomial_takes_the_answer_with_the_least_norm) {
    drawn d = draw_family(LASSOGRID_MULTINOMIAL, WEIGHTED, 120, 4);
    for (int i = 0; i < 120; i++) {
        ((double *)d.p.y.data)[i] += element(&d.p.y, i, 0) == 2 && i % 2;
        ((double *)d.p.x.data)[i] += 5;
    }
    d.p.options.penalty_factor = VALUES(1, 1, 1, 0);
    set_grid(&d.p, VALUES(0.05, 0.01, 0.001, 0), 4);
    lassogrid_result *result = solve_optimally(&d.p, 4, d.label);
    const lassogrid_solutions *s = lassogrid_result_solutions(result);
    int choices = 0;
    for (int64_t row = 0; row < 4; row++) {
        assert_least_norm(s->intercept + 4 * row, false);
        for (int64_t j = 0; j < 4; j++) {
            double w[4];
            for (int k = 0; k < 4; k++) {
                w[k] = coefficient(s, 4 * row + k, j);
            }
            choices += assert_least_norm(w, row < 3 && j < 3);
        }
    }
    cr_assert_geq(choices, 3);
    lassogrid_result_free(result);
    free_drawn(&d);
}

/* Each class takes half of the log-odds, which keeps the l1 term and halves ridge's. */
Test(family_forms, two_classes_are_the_binomial) {
    drawn d = draw_family(LASSOGRID_BINOMIAL, WEIGHTED, 50, 8);
    for (int is_lasso = 0; is_lasso < 2; is_lasso++) {
        problem two = d.p;
        two.options.family = LASSOGRID_MULTINOMIAL;
        two.options.l1_ratio = d.p.options.l1_ratio = is_lasso;
        const double lambdas[] = {0.1, 0.02, 0}, doubled[] = {0.2, 0.04, 0};
        set_grid(&d.p, lambdas, 3);
        set_grid(&two, is_lasso ? lambdas : doubled, 3);
        lassogrid_result *binomial = solve(&d.p), *multinomial = solve(&two);
        const lassogrid_solutions *s = lassogrid_result_solutions(binomial);
        const lassogrid_solutions *t = lassogrid_result_solutions(multinomial);
        for (int64_t at = 0; at < 2 * 3; at++) {
            const double half = at % 2 ? 0.5 : -0.5;
            ASSERT_NEAR(t->objective[at / 2], s->objective[at / 2], 1e-10);
            ASSERT_NEAR(t->intercept[at], half * s->intercept[at / 2], 1e-5);
            for (int64_t j = 0; j < 8; j++) {
                ASSERT_NEAR(coefficient(t, at, j), half * coefficient(s, at / 2, j), 1e-5);
            }
        }
        lassogrid_result_free(binomial);
        lassogrid_result_free(multinomial);
    }
    free_drawn(&d);
}

Test(family_forms, each_target_gets_its_own_path) {
    for (lassogrid_family family = LASSOGRID_BINOMIAL; family <= LASSOGRID_POISSON; family++) {
        const drawn d = draw_family(family, OFFSET, 30, 4);
        double y[2 * 30];
        for (int i = 0; i < 2 * 30; i++) {
            y[i] = element(&d.p.y, (i + i / 30) % 30, 0);
        }
        problem p = d.p;
        lassogrid_matrix both = p.y;
        both.data = y;
        both.cols = 2;
        lassogrid_result *results[2];
        cr_assert_eq(lassogrid_path(&p.x, &both, &p.options, results, NULL), LASSOGRID_OK);
        for (int t = 0; t < 2; t++) {
            p.y.data = y + 30 * t;
            assert_optimal(&p, lassogrid_result_solutions(results[t]), 2, d.label);
            lassogrid_result_free(results[t]);
        }
        free_drawn(&d);
    }
}

/* The sanitizers hold freed memory back. The shim's budgets have the card's part. */
#if !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)
static double peak_after(problem p, int64_t lambdas) {
    struct rusage usage;
    p.options.n_lambdas = lambdas;
    lassogrid_result_free(solve(&p));
    cr_assert_eq(getrusage(RUSAGE_SELF, &usage), 0);
    return 1024 * (double)usage.ru_maxrss;
}

Test(family_forms, memory_does_not_grow_as_rows_times_lambdas) {
    enum { ROWS = 2000, FEW = 400, MANY = 2400 };
    if (on_cuda()) {
        cr_skip_test("it is of the host's memory");
    }
    for (int model = 0; model < FIRST_GROUPED + 4; model++) {
        drawn d = draw_model(model, 0, ROWS, 3);
        d.p.options.tol = 1e-6;
        d.p.options.min_ratio = 0.7;
        const double few = peak_after(d.p, FEW), growth = peak_after(d.p, MANY) - few;
        cr_expect_lt(growth, 0.25 * sizeof(double) * ROWS * (MANY - FEW), "%s: %g", d.label,
                     growth);
        free_drawn(&d);
    }
}
#endif
