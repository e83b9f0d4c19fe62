/* X and y that are on the card already, against the same values on the CPU. */
#include "design/dense.h"
#include "on_card.h"

#include <string.h>

DEVICE_SUITE(resident);

static void assert_all_close(const double *actual, const double *expected, int64_t count,
                             double tolerance, const char *what) {
    for (int64_t i = 0; i < count; i++) {
        assert_close(actual[i], expected[i], tolerance, what);
    }
}

static void assert_paths_agree(const lassogrid_result *actual, const lassogrid_result *expected) {
    const lassogrid_solutions *a = lassogrid_result_solutions(actual);
    const lassogrid_solutions *b = lassogrid_result_solutions(expected);
    cr_assert_str_eq(lassogrid_result_report(actual)->device, "cuda:0");
    cr_assert_eq(lassogrid_result_report(actual)->unconverged, 0);
    const int64_t rows = b->n_lambdas * lg_imax(1, b->n_outputs);
    cr_assert_eq(a->coef_start[rows], b->coef_start[rows]);
    assert_all_close(a->coef_value, b->coef_value, b->coef_start[rows], 1e-6, "a weight");
    assert_all_close(a->intercept, b->intercept, rows, 1e-6, "an intercept");
}

static void assert_sweeps_agree(const problem *there, const problem *here) {
    lassogrid_result *actual = try_sweep(there, "auto");
    cr_assert_not_null(actual, "%s", failure.message);
    lassogrid_result *expected = sweep(here, "cpu");
    assert_paths_agree(actual, expected);
    lassogrid_result_free(actual);
    lassogrid_result_free(expected);
}

Test(resident, any_type_and_strides_are_read_after_their_stream_and_never_written) {
    const problem p = with_weights(random_problem(70, 37, 6, LASSOGRID_SOLVER_AUTO));
    for (int k = 0; k < 2 * ORDERS; k++) {
        const order how = (order)(k / 2);
        const lassogrid_type type = k % 2 ? LASSOGRID_FLOAT32 : LASSOGRID_FLOAT64;
        problem there = p, here = p;
        there.y = laid_on_card(&p.y, how, type);
        here.y = fetched(&there.y, how);
        there.x = laid_on_card(&p.x, how, type);
        lassogrid_result *actual = try_sweep(&there, "auto");
        cr_assert_not_null(actual, "%s", failure.message);
        here.x = fetched(&there.x, how);
        FOR_EACH_ELEMENT(i, j, p.x) {
            const double given = lg_element(&p.x, i, j);
            assert_close(lg_element(&here.x, i, j), k % 2 ? (float)given : given, 0, "X");
        }
        lassogrid_result *expected = sweep(&here, "cpu");
        assert_paths_agree(actual, expected);
        lassogrid_result_free(actual);
        lassogrid_result_free(expected);
    }
}

Test(resident, solvers_on_the_host_fetch_what_they_need) {
    static const double WITH_ZERO[] = {0.1, 0};
    for (int form = 0; form < 4; form++) {
        problem p = random_problem(form == 3 ? 15 : 50, 20, 2, LASSOGRID_SOLVER_AUTO);
        p.options.lambdas = form == 0 ? WITH_ZERO : NULL;
        p.options.relax = form == 1;
        p.options.l1_ratio = form < 2;
        const problem there = on_card(p, BY_ROWS);
        assert_sweeps_agree(&there, &p);
    }
}

Test(resident, the_other_families) {
    for (lassogrid_family family = LASSOGRID_BINOMIAL; family <= LASSOGRID_COX; family++) {
        problem p =
            with_weights(with_family(random_problem(50, 7, 3, LASSOGRID_SOLVER_AUTO), family));
        p.options.min_ratio = 0.4;
        p.options.tol = 1e-11;
        const problem there = on_card(p, (order)(family % ORDERS));
        assert_sweeps_agree(&there, &p);
    }
}

Test(resident, groups_and_joint_targets) {
    problem p = with_weights(random_problem(50, 7, 3, LASSOGRID_SOLVER_AUTO));
    p.options.min_ratio = 0.4;
    p.options.tol = 1e-11;
    const problem problems[] = {with_groups(p), with_joint_targets(p, 3)};
    for (size_t k = 0; k < COUNT(problems); k++) {
        const problem there = on_card(problems[k], k ? BY_ROWS : BY_COLUMNS);
        assert_sweeps_agree(&there, &problems[k]);
    }
}

Test(resident, several_targets_or_only_y_may_be_on_the_card) {
    problem p = random_problem(40, 9, 4, LASSOGRID_SOLVER_AUTO);
    p.y = lg_view_of(random_pair(40, 3).host);
    const lassogrid_matrix y = laid_on_card(&p.y, BY_ROWS, LASSOGRID_FLOAT64);
    lassogrid_result *actual[3], *expected[3];
    cr_assert_eq(lassogrid_path(&p.x, &y, &p.options, actual, &failure), 0, "%s", failure.message);
    p.options.device = "cpu";
    cr_assert_eq(lassogrid_path(&p.x, &p.y, &p.options, expected, NULL), 0);
    for (int k = 0; k < 3; k++) {
        assert_paths_agree(actual[k], expected[k]);
        lassogrid_result_free(actual[k]);
        lassogrid_result_free(expected[k]);
    }
    const lg_matrix values = lg_dense((double *)p.y.data, 40, 3);
    const pair loaded = filled_pair(40, 3, 0);
    RUN(load, loaded.device, &y);
    assert_matrices_close(pull(loaded), values, 0);
}

Test(resident, predictions_scores_and_criteria) {
    enum { ROWS = 90, MODELS = 70, FITS = ROWS * MODELS };
    problem p = with_weights(random_problem(ROWS, 11, MODELS, LASSOGRID_SOLVER_AUTO));
    lassogrid_result *result = sweep(&p, "cpu");
    const lassogrid_solutions *path = lassogrid_result_solutions(result);
    p.options.device = "cpu";
    const problem both[] = {p, on_card(p, BACKWARDS_WITH_GAPS)};
    double *out[2];
    for (int k = 0; k < 2; k++) {
        const problem *q = &both[k];
        double *fits = out[k] = room(FITS + ROWS + 4 * MODELS + 1, sizeof(double));
        double *scores = fits + FITS + ROWS, *criteria = scores + 2 * MODELS;
        cr_assert_eq(lassogrid_predict(path, LASSOGRID_EVERY_LAMBDA, &q->x, 1, fits, NULL), 0);
        cr_assert_eq(lassogrid_predict(path, 0, &q->x, 1, fits + FITS, NULL), 0);
        cr_assert_eq(lassogrid_score(path, &q->x, &q->y, p.options.weights, 1, scores,
                                     scores + MODELS, NULL),
                     0);
        cr_assert_eq(lassogrid_criteria(&q->x, &q->y, &q->options, path, criteria,
                                        criteria + MODELS, criteria + 2 * MODELS, NULL),
                     0);
    }
    assert_all_close(out[1], out[0], FITS + ROWS + 4 * MODELS + 1, 1e-10, "an output");
    lassogrid_result_free(result);
}

Test(resident, validation_data) {
    problem p = random_problem(60, 12, 9, LASSOGRID_SOLVER_AUTO);
    const problem held = random_problem(45, 12, 0, LASSOGRID_SOLVER_AUTO);
    p.options.device = "cpu";
    p.options.min_ratio = 0.01;
    const problem training[] = {p, on_card(p, BY_COLUMNS), p};
    const problem testing[] = {held, on_card(held, BY_ROWS), testing[1]};
    lassogrid_validation *v[3];
    for (int k = 0; k < 3; k++) {
        lassogrid_resampling resampling = lassogrid_default_resampling();
        resampling.validation_x = &testing[k].x;
        resampling.validation_y = &testing[k].y;
        lassogrid_cv(&training[k].x, &training[k].y, &training[k].options, &resampling, &v[k],
                     &failure);
        cr_assert_eq(v[k] != NULL, k < 2, "%s", failure.message);
    }
    cr_assert_not_null(strstr(failure.message, "the training X is on the host"));
    failure = (lassogrid_error){0};
    assert_all_close(v[1]->curves->mean, v[0]->curves->mean, 9, 1e-7, "an error");
    assert_all_close(v[1]->curves->se, v[0]->curves->se, 9, 1e-7, "its error");
    assert_all_close(v[1]->curves->predicted_min, v[0]->curves->predicted_min, 45, 1e-7, "a fit");
    lassogrid_validation_free(v[0]);
    lassogrid_validation_free(v[1]);
}

Test(resident, each_family_is_validated_and_scored_where_it_lies) {
    enum { ROWS = 60, MODELS = 5 };
    static const lassogrid_measure MEASURES[] = {LASSOGRID_MEASURE_MAE, LASSOGRID_MEASURE_AUC,
                                                 LASSOGRID_MEASURE_MSE, LASSOGRID_MEASURE_DEVIANCE,
                                                 LASSOGRID_MEASURE_DEVIANCE};
    for (lassogrid_family family = 0; family < LASSOGRID_FAMILY_COUNT; family++) {
        problem p = random_problem(ROWS, 6, MODELS, LASSOGRID_SOLVER_AUTO);
        double *offset = room(3 * ROWS, sizeof *offset), values[2][2 * MODELS];
        for (int64_t i = 0; i < 3 * ROWS; i++) {
            offset[i] = sin((double)i);
        }
        for (int64_t i = 0; i < ROWS; i++) {
            const double y = lg_element(&p.y, i, 0) + offset[i];
            ((double *)p.y.data)[i] =
                (y > lg_element(&p.y, ROWS - 1, 0)) + (family != LASSOGRID_BINOMIAL && i % 3 == 0);
        }
        p.options.family = family;
        p.options.offset = offset;
        p.options.device = "cpu";
        p.options.min_ratio = 0.1;
        p.options.tol = 1e-11;
        lassogrid_resampling resampling = lassogrid_default_resampling();
        resampling.folds = 3;
        resampling.measure = MEASURES[family];
        const problem both[] = {p, on_card(p, BY_ROWS)};
        lassogrid_validation *v[2];
        for (int k = 0; k < 2; k++) {
            const problem *q = &both[k];
            lassogrid_cv(&q->x, &q->y, &q->options, &resampling, &v[k], &failure);
            cr_assert_not_null(v[k], "%s", failure.message);
            cr_assert_eq(lassogrid_assess(lassogrid_result_solutions(v[0]->curves->path), &q->x,
                                          &q->y, &q->options, resampling.measure, values[k],
                                          values[k] + MODELS, NULL),
                         0);
        }
        assert_all_close(values[1], values[0], 2 * MODELS, 1e-10, "a score");
        assert_all_close(v[1]->curves->mean, v[0]->curves->mean, MODELS, 1e-5, "an error");
        assert_all_close(v[1]->curves->predicted_min, v[0]->curves->predicted_min, ROWS, 1e-4,
                         "a mean");
        lassogrid_validation_free(v[0]);
        lassogrid_validation_free(v[1]);
    }
}

/* The card sums a few targets' errors itself, and hands back the fits of many. */
Test(resident, joint_targets_are_scored_where_they_lie) {
    enum { ROWS = 20, MODELS = 4, MOST = 1100 };
    const problem p = with_weights(random_problem(ROWS, 2, MODELS, LASSOGRID_SOLVER_AUTO));
    static int64_t start[MODELS * MOST + 1];
    static int32_t features[MODELS * MOST];
    static double values[MODELS * MOST + 1];
    for (int32_t at = 0; at < MODELS * MOST; at++) {
        start[at + 1] = at + 1;
        features[at] = at % 2;
        values[at] = sin(at);
    }
    for (int64_t targets = 3; targets <= MOST; targets += MOST - 3) {
        const lassogrid_solutions path = {.n_lambdas = MODELS,
                                          .n_features = 2,
                                          .intercept = values + 1,
                                          .coef_start = start,
                                          .coef_feature = features,
                                          .coef_value = values,
                                          .n_outputs = targets};
        problem both[] = {p, p};
        both[0].y = lg_view_of(random_pair(ROWS, targets).host);
        both[1] = on_card(both[0], BY_ROWS);
        double scores[2][2 * MODELS];
        for (int k = 0; k < 2; k++) {
            cr_assert_eq(lassogrid_score(&path, &both[k].x, &both[k].y, p.options.weights, 1,
                                         scores[k], scores[k] + MODELS, &failure),
                         0, "%s", failure.message);
        }
        assert_all_close(scores[1], scores[0], 2 * MODELS, 1e-10, "a score");
    }
}

static void assert_refused(const char *reason) {
    cr_assert_eq(failure.status, LASSOGRID_INVALID, "%s", failure.message);
    cr_assert_not_null(strstr(failure.message, reason), "%s", failure.message);
    failure = (lassogrid_error){0};
}

Test(resident, what_cannot_be_served_is_refused) {
    const problem p = random_problem(30, 8, 3, LASSOGRID_SOLVER_AUTO), good = on_card(p, BY_ROWS);
    try_sweep(&good, "cpu");
    assert_refused("the data is on cuda:0");
    try_sweep(&good, "cuda:1");
    assert_refused("the data is on cuda:0");
    lassogrid_subsets *subsets;
    lassogrid_subset(&good.x, &good.y, NULL, &subsets, &failure);
    assert_refused("subsets run only on the CPU");

    const char *const reasons[] = {"not all in that GPU's memory", "not all in that GPU's memory",
                                   "it must be cuda:N", "must be dense", "not aligned"};
    for (size_t k = 0; k < COUNT(reasons); k++) {
        problem bad = good;
        bad.x.data = k == 0 ? p.x.data : (const char *)good.x.data + (k == 4 ? 4 : 0);
        bad.x.row_stride = k == 1 ? (int64_t)1 << 36 : good.x.row_stride;
        bad.x.device = k == 2 ? "cuda" : good.x.device;
        bad.x.layout = k == 3 ? LASSOGRID_CSC : LASSOGRID_DENSE;
        try_sweep(&bad, "auto");
        assert_refused(reasons[k]);
    }
}

Test(resident, nan_is_named_by_its_place) {
    const problem p = random_problem(30, 8, 3, LASSOGRID_SOLVER_AUTO);
    lassogrid_result *result = sweep(&p, "cpu");
    ((double *)p.x.data)[5 * 30 + 17] = NAN;
    const problem there = on_card(p, BY_ROWS);
    try_sweep(&there, "auto");
    assert_refused("X is NaN at row 17, column 5");
    double fits[30];
    lassogrid_predict(lassogrid_result_solutions(result), 0, &there.x, 1, fits, &failure);
    assert_refused("X is NaN at row 17, column 5");
    lassogrid_result_free(result);
}

Test(resident, a_batch_of_targets_keeps_the_same_models) {
    enum { TARGETS = 12 };
    problem p = random_problem(60, 10, 6, LASSOGRID_SOLVER_AUTO);
    const lg_matrix y = random_pair(60, TARGETS).host;
    FOR_EACH_ELEMENT(i, j, y) { AT(y, i, j) += 2 * lg_element(&p.x, i, j % 10); }
    p.y = lg_view_of(y);
    p.options.device = "cpu";
    p.options.min_ratio = 0.01;
    lassogrid_resampling resampling = lassogrid_default_resampling();
    resampling.folds = 3;
    for (int is_lasso = 0; is_lasso < 2; is_lasso++) {
        p.options.l1_ratio = is_lasso;
        const problem both[] = {p, on_card(p, is_lasso ? BY_ROWS : BACKWARDS_WITH_GAPS)};
        lassogrid_models *kept[2];
        for (int k = 0; k < 2; k++) {
            lassogrid_keep(&both[k].x, &both[k].y, &both[k].options, &resampling,
                           LASSOGRID_KEEP_MIN, &kept[k], &failure);
            cr_assert_not_null(kept[k], "%s", failure.message);
        }
        assert_paths_agree(kept[1]->models, kept[0]->models);
        assert_all_close(kept[1]->mean, kept[0]->mean, TARGETS, 1e-7, "an error");
        lassogrid_models_free(kept[0]);
        lassogrid_models_free(kept[1]);
    }
}

Test(resident, a_lean_design_gives_the_products_of_a_staged_one) {
    enum { ROWS = 700, COLS = 40, LISTED = 25 };
    const problem p = with_weights(random_problem(ROWS, COLS, 1, LASSOGRID_SOLVER_AUTO));
    const lg_weighting weighting = {true, p.options.weights,
                                    .shift_rows = {1, 2, 3, 4, 5, 6, 8, 9}};
    const int32_t *features = random_subset(LISTED, COLS);
    const pair w = random_pair(LISTED, 3);
    lg_matrix outputs[1 + ORDERS][3];
    for (int k = 0; k <= ORDERS; k++) {
        const lassogrid_matrix x = k == 0 ? p.x : laid_on_card(&p.x, (order)(k - 1), p.x.type);
        const pair gram = filled_pair(COLS, COLS, 0), fits = filled_pair(ROWS, 3, 1);
        const pair gradients = filled_pair(COLS, 3, 0);
        backend->config.is_lean = k > 0;
        lg_design *design = RUN(open_dense, &x, &weighting);
        lg_moments moments[COLS];
        cr_assert(design->ops->stage(design, p.y.data, p.y.data, moments, gram.device));
        design->ops->subtract_fit(design, features, w.device, fits.device);
        design->ops->correlate(design, NULL, fits.device, gradients.device);
        design->ops->close_design(design);
        const pair results[] = {gram, fits, gradients};
        for (int i = 0; i < 3; i++) {
            outputs[k][i] = pull(results[i]);
            assert_matrices_close(outputs[k][i], outputs[0][i], 1e-12);
        }
    }
}
