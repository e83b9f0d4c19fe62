/* Choosing and applying a model with feature groups or joint targets. The references are plain
 * loops: over copies of the training rows, and over one target at a time. */
#include "ledger.h"
#include "ranks.h"
#include "stored.h"

#include <sys/mman.h>

static const double CLIP = 1e-5;

/* Free it with free_case. */
typedef struct {
    problem p;
    void *extras;
    double *y;
    int64_t *labels;
} test_case;

/* Several targets are joint, and each leans on a column of its own. Groups are not adjacent, and
 * there are none if their size is 1. */
static test_case draw_case(lassogrid_family family, int extras, int64_t rows, int64_t cols,
                           int64_t targets, int64_t group_size) {
    test_case c = {random_problem(CORRELATED, rows, cols, (uint64_t)(rows + family)),
                   .y = room_for(rows * targets, sizeof(double)),
                   .labels = room_for(cols, sizeof(int64_t))};
    const lassogrid_matrix signal = c.p.y;
    for (int64_t t = targets - 1; t >= 0; t--) {
        for (int64_t i = 0; i < rows; i++) {
            c.y[t * rows + i] =
                element(&signal, i, 0) + (double)(t % 3) * element(&c.p.x, i, t % cols);
        }
        c.p.y.data = c.y + t * rows;
        free(c.extras);
        c.extras = draw_outcomes(&c.p, family, extras, (uint64_t)(7 + t));
    }
    for (int64_t j = 0; j < cols; j++) {
        c.labels[j] = 5 - 3 * (j % ((cols + group_size - 1) / group_size));
    }
    c.p.y.cols = targets;
    c.p.options.joint = targets > 1;
    c.p.options.feature_groups = group_size > 1 ? c.labels : NULL;
    c.p.options.n_lambdas = 7;
    c.p.options.min_ratio = 0.05;
    c.p.options.tol = TIGHT_TOL;
    return c;
}

static void free_case(const test_case *c) {
    free(c->extras);
    free(c->y);
    free(c->labels);
    free_problem(&c->p);
}

static problem target_of(problem p, int64_t target) {
    p.y.data = (const double *)p.y.data + target * p.y.col_stride;
    p.y.cols = 1;
    return p;
}

/* One λ's model for a column of y. */
static lassogrid_solutions model_of(const problem *p, const lassogrid_solutions *s, int64_t lambda,
                                    int64_t target) {
    lassogrid_solutions model = *s;
    model.n_lambdas = 1;
    model.n_outputs = outputs_of(s) / p->y.cols;
    model.intercept += lambda * outputs_of(s) + target;
    model.coef_start += lambda * outputs_of(s) + target;
    return model;
}

static double joint_measure(const problem *p, const double *weights, const lassogrid_solutions *s,
                            int64_t lambda, lassogrid_measure measure, double clip) {
    double sum = 0;
    for (int64_t t = 0; t < p->y.cols; t++) {
        const problem own = target_of(*p, t);
        const lassogrid_solutions model = model_of(p, s, lambda, t);
        sum += measure_at(&own, weights, &model, 0, measure, clip);
    }
    return measure >= LASSOGRID_MEASURE_ERROR ? sum / (double)p->y.cols : sum;
}

static double joint_mean(const problem *p, const lassogrid_solutions *s, int64_t lambda,
                         int64_t row, int64_t output) {
    const lassogrid_solutions model = model_of(p, s, lambda, output % p->y.cols);
    return mean_at(p, &model, 0, row, output / p->y.cols);
}

/* ---- Applying models ---- */

/* Each λ has more features than the last. Free its `intercept`. */
static lassogrid_solutions draw_models(int64_t lambdas, int64_t cols, int64_t outputs) {
    const int64_t rows = lambdas * outputs;
    double *intercept = room_for(2 * rows * (1 + cols), sizeof *intercept),
           *values = intercept + rows;
    int64_t *start = (int64_t *)(values + rows * cols), at = 0;
    int32_t *features = (int32_t *)(start + rows + 1);
    uint64_t state = 1;
    for (int64_t row = 0; row < rows; start[++row] = at) {
        intercept[row] = draw(&state) - 0.5;
        for (int32_t j = 0; j < cols * (row / outputs + 1) / lambdas; j++) {
            features[at] = j;
            values[at++] = 0.6 * draw(&state) - 0.3;
        }
    }
    return (lassogrid_solutions){.n_lambdas = lambdas,
                                 .n_features = cols,
                                 .intercept = intercept,
                                 .coef_start = start,
                                 .coef_feature = features,
                                 .coef_value = values,
                                 .n_outputs = outputs};
}

/* The sum over the targets, from a model of each that has no features. */
static double null_deviance(const problem *p) {
    double sum = 0;
    for (int64_t t = 0; t < p->y.cols; t++) {
        problem own = target_of(*p, t);
        own.options.device = "cpu";
        set_grid(&own, VALUES(1e6), 1);
        lassogrid_result *null = solve(&own);
        sum += measure_at(&own, own.options.weights, lassogrid_result_solutions(null), 0,
                          LASSOGRID_MEASURE_DEVIANCE, 0);
        lassogrid_result_free(null);
    }
    return sum;
}

static void check_application(const problem *p, const lassogrid_matrix *x,
                              const lassogrid_solutions *s) {
    const int64_t count = s->n_lambdas, width = count * s->n_outputs, step = 1 + count / 4;
    double *values = room_for(2 * count + x->rows * width, sizeof *values), *r2 = values + count,
           *means = r2 + count;
    const double null = null_deviance(p), *weights = p->options.weights;
    lassogrid_error e;
    cr_assert_eq(lassogrid_respond(s, LASSOGRID_EVERY_LAMBDA, x, &p->options, false, means, &e),
                 LASSOGRID_OK, "%s", e.message);
    for (int64_t at = 0; at < x->rows * width; at += 101) {
        ASSERT_NEAR(means[at],
                    joint_mean(p, s, at % width / s->n_outputs, at / width, at % s->n_outputs),
                    1e-12);
    }
    for (lassogrid_measure measure = 0; measure < LASSOGRID_MEASURE_COUNT; measure++) {
        if (!suits(p->options.family, measure)) {
            continue;
        }
        cr_assert_eq(lassogrid_assess(s, x, &p->y, &p->options, measure, values, r2, &e),
                     LASSOGRID_OK, "%s", e.message);
        for (int64_t i = count - 1; i >= 0; i -= step) {
            ASSERT_NEAR(values[i], joint_measure(p, weights, s, i, measure, 0), 1e-11 * values[i]);
            ASSERT_NEAR(r2[i],
                        1 - joint_measure(p, weights, s, i, LASSOGRID_MEASURE_DEVIANCE, 0) / null,
                        1e-9);
        }
    }
    free(values);
}

/* The shapes take several runs of models; a Gram matrix; and more outputs than a run holds. */
Test(group_selection, joint_targets_are_predicted_and_scored_as_each_is_alone) {
    static const struct {
        int64_t rows, targets, lambdas;
    } SHAPES[] = {{50, 7, 200}, {300, 3, 40}, {30, 1100, 2}};
    for (int trial = 0; trial < 3 * COUNT(SHAPES); trial++) {
        const int64_t targets = SHAPES[trial / 3].targets;
        const test_case c = draw_case(trial % 3, trial % 2 ? 0 : WEIGHTED | OFFSET,
                                      SHAPES[trial / 3].rows, 6, targets, 1);
        const lassogrid_solutions s = draw_models(SHAPES[trial / 3].lambdas, 6, targets);
        const lassogrid_matrix sparse = compress(&c.p.x, LASSOGRID_CSC);
        check_application(&c.p, trial % 4 == 1 ? &sparse : &c.p.x, &s);
        free((void *)sparse.data);
        free((void *)s.intercept);
        free_case(&c);
    }
}

/* ---- Cross-validation ---- */

static lassogrid_resampling in_folds(int64_t folds, lassogrid_measure measure) {
    lassogrid_resampling resampling = lassogrid_default_resampling();
    resampling.folds = folds;
    resampling.measure = measure;
    return resampling;
}

static const lassogrid_solutions *path_of(const lassogrid_curve *curve) {
    return lassogrid_result_solutions(curve->path);
}

/* cvm and cvsd of glmnet 5.0's mgaussian, with these weights, offset, folds and λ, and thresh =
 * 1e-20. */
Test(group_selection, curves_are_those_of_cv_glmnet) {
    enum { ROWS = 150 };
    static const double MEAN[2][3] = {{0.975341167, 0.842402062, 0.875707117},
                                      {1.37597934, 1.29156304, 1.32033695}};
    static const double SE[2][3] = {{0.070680403, 0.070020113, 0.088298729},
                                    {0.05758851, 0.066262536, 0.078181819}};
    int64_t labels[ROWS];
    for (int64_t i = 0; i < ROWS; i++) {
        labels[i] = i % 4;
    }
    test_case c = draw_case(LASSOGRID_GAUSSIAN, WEIGHTED | OFFSET, ROWS, 8, 3, 1);
    set_grid(&c.p, VALUES(0.3, 0.05, 0.005), 3);
    for (int k = 0; k < 2; k++) {
        lassogrid_resampling r = in_folds(0, k ? LASSOGRID_MEASURE_MAE : LASSOGRID_MEASURE_MSE);
        r.fold_labels = labels;
        lassogrid_validation *v = validate(&c.p, r);
        for (int i = 0; i < 3; i++) {
            ASSERT_NEAR(v->curves->mean[i], MEAN[k][i], 1e-6);
            ASSERT_NEAR(v->curves->se[i], SE[k][i], 1e-6);
        }
        lassogrid_validation_free(v);
    }
    free_case(&c);
}

/* On a copy of the rows that have another label. */
static lassogrid_result *solve_without(const problem *p, const int32_t *labels, int32_t label,
                                       const double *grid, int64_t count) {
    int64_t *rows = room_for(p->x.rows, sizeof *rows), kept = 0;
    for (int64_t i = 0; i < p->x.rows; i++) {
        rows[kept] = i;
        kept += labels[i] != label;
    }
    problem others = pick_rows(p, rows, kept);
    double *y = room_for(kept * p->y.cols, sizeof *y);
    for (int64_t at = 0; at < kept * p->y.cols; at++) {
        y[at] = element(&p->y, rows[at % kept], at / kept);
    }
    others.y = (lassogrid_matrix){y, LASSOGRID_FLOAT64, kept, p->y.cols, 1, .col_stride = kept};
    others.options.device = "cpu";
    set_grid(&others, grid, count);
    lassogrid_result *result = solve(&others);
    free_problem(&others);
    free(y);
    free(rows);
    return result;
}

static void check_fold(const problem *p, const lassogrid_validation *v,
                       const lassogrid_curve *curve, int32_t fold, lassogrid_measure measure,
                       double *mean) {
    const int64_t rows = p->x.rows, count = path_of(curve)->n_lambdas;
    double *held = room_for(rows, sizeof *held), mass = 0, own = 0;
    for (int64_t i = 0; i < rows; i++) {
        mass += option_at(p->options.weights, i, 1);
        own += held[i] = v->fold[i] == fold ? option_at(p->options.weights, i, 1) : 0;
    }
    lassogrid_result *result = solve_without(p, v->fold, fold, path_of(curve)->lambdas, count);
    const lassogrid_solutions *s = lassogrid_result_solutions(result);
    for (int64_t i = 0; i < count; i++) {
        const double expected = joint_measure(p, held, s, i, measure, CLIP);
        ASSERT_NEAR(curve->by_fold[fold * count + i], expected, 1e-5);
        mean[i] += own / mass * expected;
    }
    for (int64_t at = 0; at < rows * outputs_of(s); at++) {
        const int64_t i = at / outputs_of(s), k = at % outputs_of(s);
        if (v->fold[i] == fold) {
            ASSERT_NEAR(curve->predicted_min[at], joint_mean(p, s, curve->at_min, i, k), 1e-4);
            ASSERT_NEAR(curve->predicted_1se[at], joint_mean(p, s, curve->at_1se, i, k), 1e-4);
        }
    }
    lassogrid_result_free(result);
    free(held);
}

/* Frees the validation. */
static void check_curves(problem p, lassogrid_validation *v, lassogrid_measure measure) {
    for (const lassogrid_curve *c = v->curves; c < v->curves + v->n_curves; c++) {
        const int64_t count = path_of(c)->n_lambdas;
        double *mean = room_for(count, sizeof *mean);
        p.options.l1_ratio = c->l1_ratio;
        for (int32_t fold = 0; fold < v->n_folds; fold++) {
            check_fold(&p, v, c, fold, measure, mean);
        }
        lassogrid_result *whole = solve_without(&p, v->fold, -1, path_of(c)->lambdas, count);
        for (int64_t i = 0; i < count; i++) {
            ASSERT_NEAR(c->mean[i], mean[i], 1e-5);
            assert_same_model(lassogrid_result_solutions(whole), i, path_of(c), i, 0, "the whole");
        }
        cr_assert_eq(c->unconverged, 0);
        lassogrid_result_free(whole);
        free(mean);
    }
    lassogrid_validation_free(v);
}

/* Groups, joint outputs, and both. With few features the folds' paths are kept, and with more their
 * predictions. Cox's deviance is not a sum over a fold's rows, so its concordance stands in. */
Test(group_selection, folds_are_separate_fits) {
    for (int trial = 0, seen = 0; trial < 3 * LASSOGRID_FAMILY_COUNT * LASSOGRID_MEASURE_COUNT;
         trial++) {
        const lassogrid_measure measure = trial % LASSOGRID_MEASURE_COUNT;
        const lassogrid_family family = trial / LASSOGRID_MEASURE_COUNT % LASSOGRID_FAMILY_COUNT;
        const int form = trial / LASSOGRID_MEASURE_COUNT / LASSOGRID_FAMILY_COUNT;
        if (!suits(family, measure) ||
            (family == LASSOGRID_COX && (form > 0 || measure == LASSOGRID_MEASURE_DEVIANCE)) ||
            (seen++ % 8 > 0 && on_shim())) {
            continue;
        }
        uint64_t state = (uint64_t)trial;
        test_case c =
            draw_case(family, (int)(32 * draw(&state)), 90, seen % 2 ? 4 : 20,
                      form > 0 && family != LASSOGRID_MULTINOMIAL ? 3 : 1, form == 1 ? 1 : 3);
        c.p.options.joint = form > 0;
        c.p.options.threads = 1 + seen % 3;
        c.p.options.relax = c.p.x.cols == 4 && draw(&state) < 0.3;
        lassogrid_resampling resampling = in_folds(3, measure);
        const double l1_ratios[] = {seen % 4 ? 0.3 : 0, 1};
        resampling.l1_ratios = draw(&state) < 0.3 ? l1_ratios : NULL;
        resampling.n_l1_ratios = 2;
        problem given = c.p;
        const lassogrid_matrix sparse = compress(&c.p.x, LASSOGRID_CSR);
        given.x = draw(&state) < 0.3 ? sparse : c.p.x;
        check_curves(c.p, validate(&given, resampling), measure);
        free((void *)sparse.data);
        free_case(&c);
    }
}

/* The folds take their Gram matrices from the whole's, and their errors from one of their own. */
Test(group_selection, tall_folds_are_separate_fits) {
    for (int64_t targets = 1; targets <= 3; targets += 2) {
        test_case c = draw_case(LASSOGRID_GAUSSIAN, WEIGHTED | OFFSET, 1100, 6, targets, 2);
        c.p.options.n_lambdas = on_shim() ? 5 : 20;
        check_curves(c.p, validate(&c.p, in_folds(4, LASSOGRID_MEASURE_MSE)),
                     LASSOGRID_MEASURE_MSE);
        free_case(&c);
    }
}

/* Enough of them for the lasso to take them in batches. */
Test(group_selection, targets_that_are_not_joint_get_a_result_each) {
    enum { TARGETS = 17 };
    test_case c = draw_case(LASSOGRID_GAUSSIAN, OFFSET, 40, 6, on_shim() ? 2 : TARGETS, 3);
    c.p.options.joint = false;
    const lassogrid_resampling r = in_folds(3, LASSOGRID_MEASURE_DEVIANCE);
    lassogrid_validation *v[TARGETS];
    cr_assert_eq(lassogrid_cv(&c.p.x, &c.p.y, &c.p.options, &r, v, NULL), LASSOGRID_OK);
    for (int64_t t = 0; t < c.p.y.cols; t++) {
        check_curves(target_of(c.p, t), v[t], r.measure);
    }
    free_case(&c);
}

Test(group_selection, validation_rows_are_scored_on_all_their_targets) {
    enum { ROWS = 60, HELD = 50 };
    for (int trial = 0; trial < 3; trial++) {
        const lassogrid_measure measure =
            trial == 2 ? LASSOGRID_MEASURE_AUC : LASSOGRID_MEASURE_DEVIANCE;
        test_case c = draw_case(trial > 0, OFFSET, ROWS + HELD, 6, 3, 2);
        problem held = c.p;
        held.x.data = (const double *)c.p.x.data + ROWS;
        held.y.data = c.y + ROWS;
        held.x.rows = held.y.rows = HELD;
        c.p.x.rows = c.p.y.rows = ROWS;
        lassogrid_resampling r = in_folds(0, measure);
        r.validation_x = &held.x;
        r.validation_y = &held.y;
        r.validation_offset = held.options.offset += ROWS;
        lassogrid_validation *v = validate(&c.p, r);
        const lassogrid_curve *curve = v->curves;
        const double mean = joint_measure(&held, NULL, path_of(curve), 4, measure, CLIP);
        ASSERT_NEAR(curve->mean[4], mean, 1e-11);
        double squares = 0;
        for (int64_t i = 0; i < HELD; i++) {
            double only[HELD] = {0};
            only[i] = 1;
            squares += pow(joint_measure(&held, only, path_of(curve), 4, measure, CLIP) - mean, 2);
            ASSERT_NEAR(curve->predicted_min[3 * i + i % 3],
                        joint_mean(&held, path_of(curve), curve->at_min, i, i % 3), 1e-11);
        }
        if (measure == LASSOGRID_MEASURE_DEVIANCE) {
            ASSERT_NEAR(curve->se[4], sqrt(squares / HELD / (HELD - 1)), 1e-11);
        } else {
            cr_assert(curve->se[4] > 0.005 && curve->se[4] < 0.1, "%g", curve->se[4]);
        }
        lassogrid_validation_free(v);
        free_case(&c);
    }
}

Test(group_selection, the_grid_grows_while_the_error_falls) {
    enum { ROWS = 60 };
    test_case c = draw_case(LASSOGRID_GAUSSIAN, 0, ROWS, 4, 2, 2);
    for (int64_t i = 0; i < 2 * ROWS; i++) {
        c.y[i] += 1e4 * element(&c.p.x, i % ROWS, 2 * (i / ROWS));
    }
    c.p.options.min_ratio = 0;
    c.p.options.tol = lassogrid_default_options().tol; /* rounding rules out a tight one here */
    lassogrid_validation *v = validate(&c.p, in_folds(3, LASSOGRID_MEASURE_DEVIANCE));
    const lassogrid_curve *curve = v->curves;
    cr_assert(curve->decades_added >= 2 && curve->try_min_ratio == 0 && curve->unconverged == 0);
    cr_assert_gt(curve->mean[6], 100 * curve->mean[curve->at_min]);
    lassogrid_validation_free(v);
    free_case(&c);
}

/* ---- Stability selection ---- */

static lassogrid_frequencies *find_frequencies(const problem *p, lassogrid_resampling resampling) {
    lassogrid_frequencies *f = NULL;
    lassogrid_error error;
    cr_assert_eq(lassogrid_stability(&p->x, &p->y, &p->options, &resampling, &f, &error),
                 LASSOGRID_OK, "%s", error.message);
    return f;
}

/* By λ and group, whether the other half selects it, held at the cap. Feature j is in group j
 * modulo their number, and group 0 is unpenalised. */
static bool *select_without(const problem *p, const int32_t *halves, int32_t half, int64_t groups,
                            const lassogrid_frequencies *f) {
    bool *selects = room_for((f->n_lambdas + 1) * groups, 1),
         *entered = selects + f->n_lambdas * groups;
    lassogrid_result *result = solve_without(p, halves, half, f->lambdas, f->n_lambdas);
    const lassogrid_solutions *s = lassogrid_result_solutions(result);
    for (int64_t row = 0, entrants = 0; row < f->n_lambdas; row++) {
        const int64_t *start = s->coef_start + row * outputs_of(s);
        for (int64_t at = start[0]; at < start[outputs_of(s)]; at++) {
            const int64_t group = s->coef_feature[at] % groups;
            entrants += group > 0 && !entered[group];
            selects[row * groups + group] = entered[group] = true;
        }
        if (entrants > f->entrants) {
            cr_assert_gt(row, 0);
            memcpy(selects + row * groups, selects + (row - 1) * groups, (size_t)groups);
        }
    }
    lassogrid_result_free(result);
    return selects;
}

/* Rows are in two groups, so every resample is one or the other. Of 47 feature groups, one is
 * unpenalised and one excluded, which leaves room for √(0.2 × 45) = 3 to enter. */
Test(group_selection, frequencies_are_those_of_capped_fits_counted_in_groups) {
    enum { ROWS = 120, GROUPS = 47, LAMBDAS = 30 };
    int64_t row_groups[ROWS];
    int32_t halves[ROWS];
    double grid[LAMBDAS], factors[2 * GROUPS];
    for (int32_t i = 0; i < ROWS; i++) {
        row_groups[i] = halves[i] = i % 2;
    }
    for (int64_t i = 0; i < LAMBDAS; i++) {
        grid[i] = 2 * pow(0.88, (double)i);
    }
    for (int64_t j = 0; j < COUNT(factors); j++) {
        factors[j] = j % GROUPS == 0 ? 0 : j % GROUPS == 9 || j == GROUPS + 1 ? INFINITY : 1;
    }
    for (int trial = 0; trial < (on_shim() ? 1 : 9); trial++) {
        const lassogrid_family family = trial % LASSOGRID_FAMILY_COUNT;
        const bool is_joint = trial >= LASSOGRID_FAMILY_COUNT;
        test_case c = draw_case(
            family, trial % 2 ? 0 : WEIGHTED | OFFSET, ROWS, trial == 6 ? GROUPS : 2 * GROUPS,
            is_joint && family != LASSOGRID_MULTINOMIAL ? 3 : 1, trial == 6 ? 1 : 2);
        const int64_t cols = c.p.x.cols;
        for (int64_t i = 0; cols > GROUPS && i < ROWS; i += 2) { /* constant in one half */
            ((double *)c.p.x.data)[(GROUPS + 2) * ROWS + i] = 0;
        }
        c.p.options.joint = is_joint;
        c.p.options.penalty_factor = factors;
        set_grid(&c.p, grid, LAMBDAS);
        lassogrid_resampling r = lassogrid_default_resampling();
        r.groups = row_groups;
        r.resamples = 7;
        lassogrid_frequencies *f = find_frequencies(&c.p, r);
        cr_assert(f->entrants == 3 && f->unconverged == 0 && f->n_features == cols);
        const lassogrid_solutions table = {
            .coef_start = f->start, .coef_feature = f->feature, .coef_value = f->frequency};
        bool *first = select_without(&c.p, halves, 0, GROUPS, f),
             *second = select_without(&c.p, halves, 1, GROUPS, f);
        double share = -1; /* of the resamples that drew the first */
        for (int64_t at = 0; at < LAMBDAS * cols; at++) {
            const int64_t place = at / cols * GROUPS + at % GROUPS;
            const bool may = isfinite(factors[at % cols]), a = may && first[place],
                       b = may && second[place];
            const double found = coefficient(&table, at / cols, at % cols);
            share = share < 0 && a != b ? (a ? found : 1 - found) : share;
            ASSERT_NEAR(found, share * a + (1 - share) * b, 1e-12);
        }
        cr_assert(share > 0 && share < 1, "trial %d: %g", trial, share);
        free(first);
        free(second);
        lassogrid_frequencies_free(f);
        free_case(&c);
    }
}

/* Target 0 has the first four rows, and target 1 the next four. Target 2 has no row of its own,
 * and for the binomial its rare class is 0. */
Test(group_selection, folds_and_halves_share_out_each_targets_rare_rows) {
    enum { ROWS = 40 };
    for (lassogrid_family family = LASSOGRID_BINOMIAL; family <= LASSOGRID_POISSON; family++) {
        test_case c = draw_case(family, 0, ROWS, 4, 3, 1);
        for (int64_t i = 0; i < ROWS; i++) {
            c.y[i] = i < 4;
            c.y[ROWS + i] = i / 4 == 1;
            c.y[2 * ROWS + i] = (i < 8 && i % 2 == 0) != (family == LASSOGRID_BINOMIAL);
        }
        c.p.options.min_ratio = 0.5;
        lassogrid_resampling r = in_folds(2, LASSOGRID_MEASURE_DEVIANCE);
        for (r.seed = 0; r.seed < (on_shim() ? 1 : 5); r.seed++) {
            lassogrid_validation *v = validate(&c.p, r);
            cr_assert_neq(v->fold[0], v->fold[2]);
            cr_assert_neq(v->fold[1], v->fold[3]);
            cr_assert_eq(v->fold[4] + v->fold[5] + v->fold[6] + v->fold[7], 2);
            lassogrid_validation_free(v);
        }
        r.resamples = on_shim() ? 2 : 200;
        lassogrid_frequencies_free(find_frequencies(&c.p, r));
        int64_t row_groups[ROWS];
        for (int64_t i = 0; i < ROWS; i++) {
            row_groups[i] = i / 4;
        }
        r.groups = row_groups;
        r.resamples = 30;
        lassogrid_frequencies *f = NULL;
        lassogrid_validation *v = NULL;
        lassogrid_error e;
        ASSERT_REFUSED(lassogrid_stability(&c.p.x, &c.p.y, &c.p.options, &r, &f, &e), e,
                       "; leave out the rarest targets");
        ASSERT_REFUSED(lassogrid_cv(&c.p.x, &c.p.y, &c.p.options, &r, &v, &e), e,
                       "; leave out the rarest targets");
        free_case(&c);
    }
}

/* ---- Other ways of making the same call ---- */

Test(group_selection, a_streamed_or_split_x_gets_the_same_choices) {
    enum { ROWS = 64, MIB = 1 << 20 };
    for (int trial = 0; trial < 6; trial += on_cuda() ? 5 : 1) {
        const test_case c = draw_case(trial % 3, WEIGHTED | OFFSET, ROWS, 6, 1 + trial % 2, 2);
        const mapping m = map_copy(&c.p.x, true, MIB / 2 / ROWS, MAP_SHARED);
        problem p = c.p;
        cluster ranks;
        if (trial < 3) {
            p.x = m.x;
            p.options.memory = MIB;
        } else {
            deal_shares(&ranks, &c.p.x, trial % 2 ? LASSOGRID_BY_ROWS : LASSOGRID_BY_COLUMNS, 3, 0);
            ranks.ranks[0].options.device = p.options.device;
            cr_assert_eq(join_ranks(&ranks), LASSOGRID_OK);
            p.x = ranks.whole;
        }
        lassogrid_resampling r = in_folds(3, LASSOGRID_MEASURE_DEVIANCE);
        r.resamples = 3;
        check_curves(c.p, validate(&p, r), r.measure);
        lassogrid_frequencies *plain = find_frequencies(&c.p, r), *stored = find_frequencies(&p, r);
        cr_assert_arr_eq(plain->max_frequency, stored->max_frequency, 6 * sizeof(double));
        lassogrid_frequencies_free(plain);
        lassogrid_frequencies_free(stored);
        if (trial >= 3) {
            dismiss_ranks(&ranks);
        }
        unmap(m);
        free_case(&c);
    }
}

/* The last has targets that are not joint, and the first a grid that may grow. */
Test(group_selection, a_ledger_resumes_and_shares_folds_and_resamples) {
    const double l1_ratios[] = {0.5, 1};
    for (int trial = 0; trial < (on_shim() ? 1 : 4); trial++) {
        test_case c = draw_case(trial == 1, OFFSET, 60, trial % 2 ? 4 : 12, trial == 2 ? 1 : 2, 2);
        c.p.options.min_ratio = trial == 0 && !on_shim() ? 0 : 0.1;
        c.p.options.joint = trial < 2;
        call cv = call_of(CV, c.p);
        cv.resampling.l1_ratios = trial == 2 ? l1_ratios : NULL;
        cv.resampling.n_l1_ratios = 2;
        try_every_way(cv);
        if (trial < 3 && !on_shim()) {
            try_every_way(call_of(STABILITY, c.p));
        }
        free_case(&c);
    }
}

/* ---- Refusals ---- */

Test(group_selection, what_has_no_meaning_is_refused_by_name) {
    test_case c = draw_case(LASSOGRID_BINOMIAL, 0, 30, 4, 2, 2);
    const lassogrid_solutions s = draw_models(1, 4, 2);
    const problem one = target_of(c.p, 0);
    problem *p = &c.p;
    lassogrid_options *o = &p->options;
    lassogrid_resampling r = in_folds(3, LASSOGRID_MEASURE_AUC);
    lassogrid_validation *v = NULL;
    lassogrid_frequencies *f = NULL;
    lassogrid_error e;
    double out[60];
    ASSERT_REFUSED(lassogrid_criteria(&p->x, &one.y, o, &s, out, out, out, &e), e,
                   "AIC and BIC cannot be used with feature_groups");
    o->feature_groups = NULL;
    ASSERT_REFUSED(lassogrid_criteria(&p->x, &p->y, o, &s, out, out, out, &e), e,
                   "AIC and BIC cannot be used with joint");
    ASSERT_REFUSED(lassogrid_assess(&s, &p->x, &one.y, o, r.measure, out, NULL, &e), e,
                   "y has 1 column, but the solutions have 2 outputs");
    memset(c.y + 32, 0, 28 * sizeof *c.y);
    c.y[30] = c.y[31] = 1;
    ASSERT_REFUSED(lassogrid_cv(&p->x, &p->y, o, &r, &v, &e), e,
                   "in column 1 of y, auc needs rows of both classes in each fold");
    c.y[31] = 0;
    ASSERT_REFUSED(lassogrid_stability(&p->x, &p->y, o, &r, &f, &e), e,
                   "in column 1 of y, stability selection needs at least 2 rows of each class");
    c.y[33] = 2;
    ASSERT_REFUSED(lassogrid_assess(&s, &p->x, &p->y, o, r.measure, out, NULL, &e), e,
                   "in column 1 of y, y is 2 in row 3");
    r.validation_x = &p->x;
    r.validation_y = &one.y;
    ASSERT_REFUSED(lassogrid_cv(&p->x, &p->y, o, &r, &v, &e), e, "but 2 in the training data");
    o->joint = false;
    ASSERT_REFUSED(lassogrid_respond(&s, 0, &p->x, o, false, out, &e), e, "set joint");
    ASSERT_REFUSED(lassogrid_stability(&p->x, &p->y, o, NULL, &f, &e), e, "y has 2 columns");
    free((void *)s.intercept);
    free_case(&c);
}

/* 1,000 λ have 66 bytes each, and 16 more for each further target. */
Test(group_selection, memory_must_hold_every_joint_target) {
    test_case c = draw_case(LASSOGRID_GAUSSIAN, 0, 10, 2, 200, 1);
    lassogrid_validation *v = NULL;
    lassogrid_error e;
    c.p.options.n_lambdas = 1000;
    c.p.options.memory = 1 << 20;
    cr_assert_eq(lassogrid_cv(&c.p.x, &c.p.y, &c.p.options, NULL, &v, &e), LASSOGRID_NO_MEMORY);
    cr_assert(strstr(e.message, "at least 3.1 MiB") && strstr(e.message, "so ask for fewer λ"),
              "%s", e.message);
    free_case(&c);
}
