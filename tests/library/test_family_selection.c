/* Stability selection, AIC and BIC for the other families, and the calls that refuse them. */
#include "measures.h"
#include "ranks.h"
#include "stored.h"

#include <sys/mman.h>

static bool is_selected(const lassogrid_solutions *s, int64_t row, int64_t feature) {
    bool any = false;
    for (int64_t k = 0; k < outputs_of(s); k++) {
        any = any || coefficient(s, row * outputs_of(s) + k, feature) != 0;
    }
    return any;
}

/* By row and feature, whether one group's rows select it, held at the cap. */
static bool *select_on_group(problem p, const int64_t *groups, int64_t group,
                             const lassogrid_frequencies *f) {
    const int64_t cols = p.x.cols;
    double *weights = room_for(p.x.rows, sizeof *weights);
    bool *selects = room_for((f->n_lambdas + 1) * cols, 1),
         *entered = selects + f->n_lambdas * cols;
    for (int64_t i = 0; i < p.x.rows; i++) {
        weights[i] = groups[i] == group ? option_at(p.options.weights, i, 1) : 0;
    }
    p.options.weights = weights;
    p.options.device = "cpu";
    set_grid(&p, f->lambdas, f->n_lambdas);
    lassogrid_result *result = solve(&p);
    for (int64_t row = 0, entrants = 0; row < f->n_lambdas; row++) {
        for (int64_t j = 0; j < cols; j++) {
            selects[row * cols + j] = is_selected(lassogrid_result_solutions(result), row, j);
            entrants += selects[row * cols + j] && !entered[j];
            entered[j] |= selects[row * cols + j];
        }
        if (entrants > f->entrants) {
            cr_assert_gt(row, 0);
            memcpy(selects + row * cols, selects + (row - 1) * cols, (size_t)cols);
        }
    }
    lassogrid_result_free(result);
    free(weights);
    return selects;
}

/* With two groups every resample is one or the other. */
Test(family_selection, frequencies_are_those_of_separate_capped_fits) {
    enum { ROWS = 80, COLS = 130, LAMBDAS = 30 };
    int64_t groups[ROWS];
    for (int64_t i = 0; i < ROWS; i++) {
        groups[i] = i % 2;
    }
    double grid[LAMBDAS];
    for (int64_t i = 0; i < LAMBDAS; i++) {
        grid[i] = 1.5 * pow(0.9, (double)i);
    }
    for (int trial = 0; trial < (on_shim() ? 1 : 8); trial++) {
        problem p = random_problem(CORRELATED, ROWS, COLS, (uint64_t)trial);
        void *room =
            draw_outcomes(&p, 1 + (trial + 2) % 4, trial < 4 ? 0 : WEIGHTED | OFFSET | STRATA, 2);
        p.options.tol = 1e-12;
        set_grid(&p, grid, LAMBDAS);
        lassogrid_resampling r = lassogrid_default_resampling();
        r.groups = groups;
        r.resamples = 7;
        lassogrid_frequencies *f = NULL;
        lassogrid_error error;
        cr_assert_eq(lassogrid_stability(&p.x, &p.y, &p.options, &r, &f, &error), LASSOGRID_OK,
                     "%s", error.message);
        cr_assert(f->entrants == 5 && f->unconverged == 0);
        const lassogrid_solutions table = {
            .coef_start = f->start, .coef_feature = f->feature, .coef_value = f->frequency};
        bool *first = select_on_group(p, groups, 0, f), *second = select_on_group(p, groups, 1, f);
        double share = -1; /* of the resamples that drew the first group */
        for (int64_t at = 0; at < LAMBDAS * COLS; at++) {
            const double found = coefficient(&table, at / COLS, at % COLS);
            share = share < 0 && first[at] != second[at] ? (first[at] ? found : 1 - found) : share;
            ASSERT_NEAR(found, share * first[at] + (1 - share) * second[at], 1e-12);
        }
        cr_assert(share > 0 && share < 1, "trial %d: %g", trial, share);
        free(first);
        free(second);
        lassogrid_frequencies_free(f);
        free(room);
        free_problem(&p);
    }
}

/* Half of all unstratified halves would have both of the two cases, or neither. */
Test(family_selection, halves_share_out_a_rare_class_on_the_paths_own_grid) {
    problem p = random_problem(CORRELATED, 30, 3, 1);
    double *y = (double *)p.y.data;
    for (int64_t i = 0; i < 30; i++) {
        y[i] = i < 2;
        ((double *)p.x.data)[30 + i] += 20 * y[i];
    }
    p.options.family = LASSOGRID_BINOMIAL;
    p.options.n_lambdas = 10;
    p.options.min_ratio = 0.1;
    lassogrid_resampling r = lassogrid_default_resampling();
    r.resamples = on_shim() ? 3 : 30;
    lassogrid_frequencies *f = NULL;
    lassogrid_error error;
    cr_assert_eq(lassogrid_stability(&p.x, &p.y, &p.options, &r, &f, &error), LASSOGRID_OK, "%s",
                 error.message);
    lassogrid_result *path = solve(&p);
    ASSERT_NEAR(f->lambdas[9], lassogrid_result_solutions(path)->lambdas[9], 1e-12);
    cr_assert(f->n_selected == 1 && f->selected[0] == 1 && f->max_frequency[1] == 1);
    lassogrid_frequencies_free(f);
    lassogrid_result_free(path);
    y[0] = 0;
    ASSERT_REFUSED(lassogrid_stability(&p.x, &p.y, &p.options, &r, &f, &error), error,
                   "class 1 is only in row 1");
    free_problem(&p);
}

/* At λ = 0, the two full sets of four indicators have a rank of 6 beside a constant. */
Test(family_selection, criteria_are_the_deviance_and_the_degrees_of_freedom) {
    enum { ROWS = 150, COLS = 8 };
    for (int trial = 0; trial < (on_shim() ? 4 : 12); trial++) {
        const lassogrid_family family = 1 + trial % 4;
        const bool has_indicators = trial / 4 == 1;
        problem p = random_problem(has_indicators ? INDICATORS : CORRELATED, ROWS, COLS, 1);
        void *room = draw_outcomes(&p, family, trial < 4 ? WEIGHTED | OFFSET | STARTS : 0, 2);
        p.options.intercept = trial < 8;
        p.options.n_classes = trial == 6 ? SEEDED_CLASSES + 1 : 0; /* one has no rows */
        set_grid(&p, VALUES(10, has_indicators ? 10 : 0.04, 0), 3);
        lassogrid_result *result = solve(&p);
        const lassogrid_solutions *s = lassogrid_result_solutions(result);
        double aic[3], bic[3], noise = 0, mass = 0, n = 0;
        lassogrid_error error;
        cr_assert_eq(lassogrid_criteria(&p.x, &p.y, &p.options, s, aic, bic, &noise, &error),
                     LASSOGRID_OK, "%s", error.message);
        for (int64_t i = 0; i < ROWS; i++) {
            mass += option_at(p.options.weights, i, 1);
            n += option_at(p.options.event, i, 1);
        }
        const int64_t outputs = outputs_of(s), sets = outputs > 1 ? SEEDED_CLASSES - 1 : 1;
        const int64_t coefficients[] = {0, s->coef_start[2 * outputs] - s->coef_start[outputs],
                                        sets * (has_indicators ? 6 : COLS)};
        for (int64_t i = 0; i < 3; i++) {
            const double deviance =
                mass * measure_at(&p, p.options.weights, s, i, LASSOGRID_MEASURE_DEVIANCE, 0);
            const double freedom =
                (double)(coefficients[i] +
                         (family != LASSOGRID_COX && p.options.intercept ? sets : 0));
            ASSERT_NEAR(aic[i], deviance + 2 * freedom, 1e-6);
            ASSERT_NEAR(bic[i], deviance + log(n) * freedom, 1e-6);
        }
        cr_assert_eq(noise, 1);
        ((double *)p.x.data)[0] += 1;
        ASSERT_REFUSED(lassogrid_criteria(&p.x, &p.y, &p.options, s, aic, bic, &noise, &error),
                       error, "did not come from these data");
        lassogrid_result_free(result);
        free(room);
        free_problem(&p);
    }
}

enum { MOST_TERMS = 7 * SEEDED_CLASSES };

/* Half the mean deviance, with two of the row's terms moved. The intercepts come first. */
static double loss_after(const problem *p, const lassogrid_solutions *s, int64_t row,
                         double *terms[2], const double steps[2]) {
    const double before[] = {*terms[0], *terms[1]};
    *terms[0] += steps[0];
    *terms[1] += steps[1];
    const double loss =
        measure_at(p, p->options.weights, s, row, LASSOGRID_MEASURE_DEVIANCE, 0) / 2;
    *terms[0] = before[0];
    *terms[1] = before[1];
    return loss;
}

/* tr H(H + λ·ridge)⁻¹, with H by differences, for unstandardised columns. */
static double trace_by_differences(const problem *p, const lassogrid_solutions *s, int64_t row) {
    const int64_t outputs = outputs_of(s), *start = s->coef_start + row * outputs;
    double *terms[MOST_TERMS], ridge[MOST_TERMS] = {0}, a[MOST_TERMS][MOST_TERMS];
    const double h = 1e-3;
    int count = 0;
    for (int64_t k = outputs > 1; p->options.family != LASSOGRID_COX && k < outputs; k++) {
        terms[count++] = (double *)s->intercept + row * outputs + k;
    }
    for (int64_t at = start[0]; at < start[outputs]; at++) {
        if (s->coef_value[at] != p->options.upper[s->coef_feature[at]]) {
            ridge[count] = s->lambdas[row] * (1 - p->options.l1_ratio);
            terms[count++] = (double *)s->coef_value + at;
        }
    }
    for (int i = 0; i < count; i++) {
        for (int j = 0; j <= i; j++) {
            double *pair[] = {terms[i], terms[j]};
            a[i][j] = a[j][i] = (loss_after(p, s, row, pair, VALUES(h, h)) -
                                 loss_after(p, s, row, pair, VALUES(h, -h)) -
                                 loss_after(p, s, row, pair, VALUES(-h, h)) +
                                 loss_after(p, s, row, pair, VALUES(-h, -h))) /
                                    (4 * h * h) +
                                (i == j) * ridge[i];
        }
    }
    double trace = count;
    for (int k = 0; k < count; k++) { /* Gauss–Jordan, in place */
        const double pivot = a[k][k];
        a[k][k] = 1;
        for (int j = 0; j < count; j++) {
            a[k][j] /= pivot;
        }
        for (int i = 0; i < count; i++) {
            const double factor = i == k ? 0 : a[i][k];
            a[i][k] = i == k ? a[i][k] : 0;
            for (int j = 0; j < count; j++) {
                a[i][j] -= factor * a[k][j];
            }
        }
    }
    for (int k = 0; k < count; k++) {
        trace -= ridge[k] * a[k][k];
    }
    return trace;
}

/* The last has so many rows that most of its λ are interpolated. */
Test(family_selection, ridge_terms_take_freedom_by_the_curvature) {
    enum { COLS = 6, LAMBDAS = 200 };
    for (int trial = 0; trial < (on_cuda() ? 4 : 9); trial++) {
        const int64_t rows = trial < 8 ? 50 : 40000, count = trial < 8 ? 5 : LAMBDAS;
        problem p = random_problem(CORRELATED, rows, COLS, 1);
        void *room = draw_outcomes(&p, 1 + trial % 4, OFFSET | STRATA, 2);
        for (int64_t i = 0; i < rows; i++) {
            ((double *)p.x.data)[i] = 2 * element(&p.x, i, 0) + 1;
        }
        p.options.l1_ratio = trial / 4 == 1 ? 0 : 0.2;
        p.options.standardize = false;
        p.options.upper = VALUES(9, 0.01, 0.01, 0.01, 9, 9);
        p.options.n_lambdas = count;
        lassogrid_result *result = solve(&p);
        const lassogrid_solutions *s = lassogrid_result_solutions(result);
        double aic[LAMBDAS], bic[LAMBDAS], noise = 0;
        lassogrid_error error;
        cr_assert_eq(lassogrid_criteria(&p.x, &p.y, &p.options, s, aic, bic, &noise, &error),
                     LASSOGRID_OK, "%s", error.message);
        for (int64_t i = 0; i < count; i += 1 + count / 5) {
            const double deviance =
                (double)rows * measure_at(&p, NULL, s, i, LASSOGRID_MEASURE_DEVIANCE, 0);
            ASSERT_NEAR((aic[i] - deviance) / 2, trace_by_differences(&p, s, i),
                        trial < 8 ? 1e-4 : 0.1);
        }
        lassogrid_result_free(result);
        free(room);
        free_problem(&p);
    }
}

Test(family_selection, a_streamed_or_split_x_gets_the_same_choices) {
    enum { ROWS = 64, COLS = 5, MIB = 1 << 20 };
    for (int trial = 0; trial < 8; trial += on_cuda() ? 7 : 1) {
        problem plain = random_problem(CORRELATED, ROWS, COLS, 3);
        void *room = draw_outcomes(&plain, 1 + trial % 4, WEIGHTED | OFFSET | STARTS, 4);
        plain.options.n_lambdas = 6;
        plain.options.min_ratio = 0.1;
        plain.options.l1_ratio = 0.7;
        plain.options.tol = 1e-11;
        problem p = plain;
        if (trial < 4) {
            const mapping m = map_copy(&plain.x, true, MIB / 2 / ROWS, MAP_SHARED);
            p.x = m.x;
            p.options.memory = MIB;
            assert_same_choices(&plain, &p, "streamed");
            unmap(m);
        } else {
            cluster c;
            deal_shares(&c, &plain.x, trial % 2 ? LASSOGRID_BY_ROWS : LASSOGRID_BY_COLUMNS, 3, 0);
            c.ranks[0].options.device = p.options.device;
            cr_assert_eq(join_ranks(&c), LASSOGRID_OK);
            p.x = c.whole;
            assert_same_choices(&plain, &p, "split");
            dismiss_ranks(&c);
        }
        free(room);
        free_problem(&plain);
    }
}

Test(family_selection, subset_and_keep_are_refused_by_name) {
    problem p = problem_of(VALUES(1, 2, 3, 4), VALUES(0, 1, 0, 1), 4, 1);
    lassogrid_subsets *subsets = NULL;
    lassogrid_models *models = NULL;
    lassogrid_resampling r = lassogrid_default_resampling();
    lassogrid_error e;
    r.measure = LASSOGRID_MEASURE_MAE;
    ASSERT_REFUSED(lassogrid_keep(&p.x, &p.y, &p.options, &r, LASSOGRID_KEEP_MIN, &models, &e), e,
                   "measure mae");
    p.options.family = LASSOGRID_POISSON;
    ASSERT_REFUSED(lassogrid_subset(&p.x, &p.y, &p.options, &subsets, &e), e,
                   "subset is for the gaussian family, not for poisson");
    ASSERT_REFUSED(lassogrid_keep(&p.x, &p.y, &p.options, NULL, LASSOGRID_KEEP_BIC, &models, &e), e,
                   "keep is for the gaussian family, not for poisson");
}
