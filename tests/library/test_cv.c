/* lassogrid_cv. */
#include "selection.h"

static lassogrid_resampling in_folds(int64_t folds) {
    lassogrid_resampling resampling = lassogrid_default_resampling();
    resampling.folds = folds;
    return resampling;
}

static const lassogrid_solutions *path_of(const lassogrid_curve *curve) {
    return lassogrid_result_solutions(curve->path);
}

static double weight_of(const problem *p, int64_t row) {
    return p->options.weights ? p->options.weights[row] : 1;
}

/* Fits a copy of the other rows, and returns the fold's share of the weight. */
static double fit_fold(const problem *p, const int32_t *folds, int32_t fold,
                       const lassogrid_curve *curve, double *errors, double tolerance) {
    const lassogrid_solutions *path = path_of(curve);
    bool *trains = room_for(p->x.rows, sizeof *trains);
    double *grid = room_for(path->n_lambdas, sizeof *grid), mass = 0, held = 0;
    for (int64_t i = 0; i < p->x.rows; i++) {
        trains[i] = folds[i] != fold;
        mass += weight_of(p, i);
        held += trains[i] ? 0 : weight_of(p, i);
    }
    for (int64_t row = 0; row < path->n_lambdas; row++) {
        grid[row] =
            path->lambdas[row] * (p->options.loss == LASSOGRID_LOSS_SUM ? 1 - held / mass : 1);
    }
    problem rest = copy_rows(p, trains);
    set_grid(&rest, path->radii ? NULL : grid, path->n_lambdas);
    rest.options.radii = path->radii;
    rest.options.l1_ratio = curve->l1_ratio;
    rest.options.max_nonzeros = INT64_MAX;
    lassogrid_result *result = solve(&rest);
    const lassogrid_solutions *s = lassogrid_result_solutions(result);
    for (int64_t i = 0; i < p->x.rows; i++) {
        for (int64_t row = 0; !trains[i] && row < s->n_lambdas; row++) {
            const double fit = predict_one(s, row, &p->x, i), near = tolerance * (1 + fabs(fit));
            errors[row] += weight_of(p, i) / held * pow(element(&p->y, i, 0) - fit, 2);
            if (row == curve->at_min) {
                ASSERT_NEAR(curve->predicted_min[i], fit, near);
            }
            if (row == curve->at_1se) {
                ASSERT_NEAR(curve->predicted_1se[i], fit, near);
            }
        }
    }
    lassogrid_result_free(result);
    free_problem(&rest);
    free(trains);
    free(grid);
    return held / mass;
}

static void assert_choices(const lassogrid_curve *curve) {
    const lassogrid_solutions *path = path_of(curve);
    const double *grid = path->radii ? path->radii : path->lambdas, sign = path->radii ? -1 : 1;
    const double least = curve->mean[curve->at_min], band = least + curve->se[curve->at_min];
    cr_assert_leq(curve->mean[curve->at_1se], band);
    for (int64_t row = 0; row < path->n_lambdas; row++) {
        const double error = curve->mean[row], place = sign * grid[row];
        cr_assert(error > least || (error == least && place <= sign * grid[curve->at_min]));
        cr_assert(error > band || place <= sign * grid[curve->at_1se]);
    }
}

/* p->x is dense, whatever was validated. */
static void assert_as_separate_fits(const problem *p, const lassogrid_validation *v,
                                    const lassogrid_curve *curve, double tolerance) {
    const int64_t count = path_of(curve)->n_lambdas, folds = v->n_folds;
    double *errors = room_for((count + 1) * folds, sizeof *errors),
           *shares = errors + count * folds;
    for (int32_t fold = 0; fold < folds; fold++) {
        shares[fold] = fit_fold(p, v->fold, fold, curve, errors + fold * count, tolerance);
    }
    for (int64_t row = 0; row < count; row++) {
        double mean = 0, variance = 0;
        for (int64_t fold = 0; fold < folds; fold++) {
            mean += shares[fold] * errors[fold * count + row];
        }
        for (int64_t fold = 0; fold < folds; fold++) {
            variance += shares[fold] * pow(errors[fold * count + row] - mean, 2);
        }
        ASSERT_NEAR(curve->mean[row], mean, tolerance * mean);
        ASSERT_NEAR(curve->se[row], sqrt(variance / (double)(folds - 1)), tolerance * mean);
    }
    assert_choices(curve);
    free(errors);
}

static void assert_validates(const problem *p, lassogrid_resampling resampling, double tolerance) {
    lassogrid_validation *v = validate(p, resampling);
    for (const lassogrid_curve *curve = v->curves; curve < v->curves + v->n_curves; curve++) {
        cr_assert_eq(curve->unconverged, 0);
        cr_assert_geq(curve->mean[curve->at_min],
                      v->curves[v->best].mean[v->curves[v->best].at_min]);
        assert_as_separate_fits(p, v, curve, tolerance);
    }
    lassogrid_validation_free(v);
}

Test(cv, equals_separate_fits_under_every_option) {
    for (uint64_t seed = 0; seed < count_seeds(4, 60); seed++) {
        problem p = random_problem(CORRELATED, 50, seed % 2 ? 70 : 12, seed);
        uint64_t state = seed;
        double *room = choose_options(&p, &state);
        p.options.max_nonzeros = seed % 7 == 3 ? 20 : INT64_MAX;
        p.options.min_ratio = seed % 3 && !on_shim() ? 0 : 0.05;
        assert_validates(&p, in_folds(2 + (int64_t)seed % 5), 1e-4);
        free(room);
        free_problem(&p);
    }
}

Test(cv, ridge_mixes_refits_and_radii_equal_separate_fits) {
    for (uint64_t seed = 0; seed < count_seeds(3, 24); seed++) {
        problem p = random_problem(CORRELATED, 40, seed % 2 ? 50 : 9, seed);
        uint64_t state = seed;
        double *room = choose_options(&p, &state);
        p.options.n_lambdas = on_shim() ? 4 : 12;
        lassogrid_resampling resampling = in_folds(3);
        const double mixes[] = {0.5, 0, 1}, radii[] = {0.3, 0, 2, 1};
        if (seed % 3 == 0) {
            resampling.l1_ratios = mixes;
            resampling.n_l1_ratios = 3;
        } else if (seed % 3 == 1) {
            p.options.relax = true;
            p.options.min_ratio = 0.1;
        } else {
            p.options.l1_ratio = 1;
            p.options.radii = radii;
            p.options.n_lambdas = 4;
        }
        assert_validates(&p, resampling, 1e-4);
        free(room);
        free_problem(&p);
    }
}

/* Tall data shares a Gram matrix. Here columns have offsets, and some have their whole spread, or
 * nearly, in one fold. */
Test(cv, nothing_leaks_into_a_fold_of_tall_data) {
    const int64_t rows = on_shim() ? 90 : 2000, cols = 40;
    problem p = random_problem(CORRELATED, rows, cols, 3);
    double *x = (double *)p.x.data;
    memset(x + 5 * rows, 0, (size_t)rows * sizeof *x);
    x[5 * rows + 9] = 1;
    x[rows + 20] = 1e7;
    for (int64_t i = 0; i < rows; i++) {
        x[i] += 1e4;
        x[2 * rows + i] += i < rows / 5 ? 1 : 0;
    }
    p.options.n_lambdas = on_shim() ? 5 : 40;
    p.options.min_ratio = 1e-4;
    int64_t *labels = room_for(rows, sizeof *labels);
    for (int64_t i = 0; i < rows; i++) {
        labels[i] = -7 * (5 * i / rows);
    }
    assert_validates(&p, (lassogrid_resampling){.fold_labels = labels}, 1e-10);
    free(labels);
    free_problem(&p);
}

Test(cv, sparse_data_and_the_users_order) {
    for (int layout = LASSOGRID_CSC; layout <= LASSOGRID_CSR; layout++) {
        problem p = random_problem(BINARY, 60, 14, 4);
        set_grid(&p, VALUES(0.01, 5, 0.03, 9, 0.01, 0.002), 6);
        problem sparse = p;
        sparse.x = compress(&p.x, layout);
        lassogrid_validation *v = validate(&sparse, in_folds(3));
        cr_assert_arr_eq(path_of(v->curves)->lambdas, p.options.lambdas, 6 * sizeof(double));
        assert_as_separate_fits(&p, v, v->curves, 1e-10);
        lassogrid_validation_free(v);
        free_problem(&sparse);
        free_problem(&p);
    }
}

Test(cv, a_held_out_row_does_not_scale_its_fold) {
    problem p = problem_of(VALUES(-1, 1, -1, 1, 100), VALUES(-2, 2, -2, 2, 0), 5, 1);
    set_grid(&p, VALUES(0.5), 1);
    FOR_EACH_SOLVER(p) {
        lassogrid_validation *v = validate(&p, in_folds(10));
        cr_assert_eq(v->n_folds, 5);
        ASSERT_NEAR(v->curves->predicted_min[4], 150, 1e-9);
        lassogrid_validation_free(v);
    }
}

Test(cv, degenerate_folds_have_finite_errors) {
    const double x[] = {1, 2, 3, 5, 0, 0, 7, 0},
                 ys[][4] = {{0, 0, 0, 1}, {1, 3, 2, 5}, {5, 5, 5, 5}};
    for (int i = 0; i < COUNT(ys); i++) {
        problem p = problem_of(x, ys[i], 4, 2);
        p.options.n_lambdas = 7;
        assert_validates(&p, in_folds(4), 1e-7);
    }
}

Test(cv, leave_one_out_spans_batches) {
    problem p = random_problem(CORRELATED, on_shim() ? 34 : 150, 3, 5);
    p.options.n_lambdas = 4;
    p.options.min_ratio = 0.01;
    p.options.threads = 1;
    assert_validates(&p, in_folds(INT64_MAX), 1e-10);
    free_problem(&p);
}

/* With so many rows × λ, a few folds keep their paths, and many are solved again. */
Test(cv, out_of_fold_predictions_that_are_too_many_to_keep) {
    const int64_t rows = 1000, folds[] = {3, 100};
    problem p = random_problem(CORRELATED, rows, 2, 6);
    p.options.n_lambdas = 8100;
    p.options.min_ratio = 0.01;
    for (int i = 0; i < (on_shim() ? 1 : 2); i++) {
        lassogrid_validation *v = validate(&p, in_folds(folds[i]));
        const lassogrid_curve *curve = v->curves;
        double least = 0, within = 0;
        for (int64_t row = 0; row < rows; row++) {
            least += pow(curve->predicted_min[row] - element(&p.y, row, 0), 2) / (double)rows;
            within += pow(curve->predicted_1se[row] - element(&p.y, row, 0), 2) / (double)rows;
        }
        ASSERT_NEAR(least, curve->mean[curve->at_min], 1e-12);
        ASSERT_NEAR(within, curve->mean[curve->at_1se], 1e-12);
        cr_assert_lt(curve->at_1se, curve->at_min);
        lassogrid_validation_free(v);
    }
    free_problem(&p);
}

Test(cv, validation_data_in_place_of_folds) {
    /* The coefficient is 3 − λ, so the errors on these two rows are 2 − λ and 1 − λ. */
    problem p = problem_of(VALUES(1, -1), VALUES(3, -3), 2, 1);
    double y[] = {1, 2};
    const problem held = problem_of(VALUES(1, 1), y, 2, 1);
    const lassogrid_resampling resampling = {.validation_x = &held.x, .validation_y = &held.y};
    set_grid(&p, VALUES(0.5, 1.25, 2.5, 1.625), 4);
    lassogrid_validation *v = validate(&p, resampling);
    const lassogrid_curve *curve = v->curves;
    cr_assert(v->n_rows == 2 && v->n_folds == 0 && !v->fold);
    ASSERT_NEAR(curve->mean[0], (2.25 + 0.25) / 2, 1e-12);
    ASSERT_NEAR(curve->se[0], (2.25 - 0.25) / 2, 1e-12);
    cr_assert(curve->at_min == 3 && curve->at_1se == 3);
    ASSERT_NEAR(curve->predicted_min[1], 1.375, 1e-12);
    lassogrid_validation_free(v);
    y[1] = NAN;
    lassogrid_error error;
    ASSERT_REFUSED(lassogrid_cv(&p.x, &p.y, NULL, &resampling, &v, &error), error,
                   "in the validation data, y is NaN at row 1");
}

Test(cv, folds_depend_on_the_seed_alone) {
    problem p = random_problem(CORRELATED, 12, 3, 7);
    set_grid(&p, VALUES(0.1), 1);
    lassogrid_resampling resampling = in_folds(3);
    /* Recorded, so that no device, build or later version deals them differently. */
    const int32_t recorded[2][12] = {{1, 0, 0, 2, 2, 0, 1, 2, 2, 0, 1, 1},
                                     {2, 1, 0, 0, 1, 2, 2, 2, 0, 0, 1, 1}};
    for (; resampling.seed < 2; resampling.seed++) {
        lassogrid_validation *v = validate(&p, resampling);
        cr_assert_arr_eq(v->fold, recorded[resampling.seed], sizeof *recorded);
        lassogrid_validation_free(v);
    }
    free_problem(&p);
}

Test(cv, workers_do_not_change_a_bit) {
    problem p = random_problem(CORRELATED, 60, 300, 8);
    p.options.device = "cpu";
    p.options.n_lambdas = 200;
    lassogrid_validation *first = validate(&p, in_folds(7));
    set_grid(&p, path_of(first->curves)->lambdas, 200);
    p.options.threads = 1;
    lassogrid_validation *alone = validate(&p, in_folds(7));
    for (p.options.threads = 2; p.options.threads < 5; p.options.threads++) {
        lassogrid_validation *v = validate(&p, in_folds(7));
        cr_assert_arr_eq(v->fold, alone->fold, 60 * sizeof(int32_t));
        cr_assert_arr_eq(v->curves->mean, alone->curves->mean, 200 * sizeof(double));
        cr_assert_arr_eq(v->curves->se, alone->curves->se, 200 * sizeof(double));
        lassogrid_validation_free(v);
    }
    lassogrid_validation_free(alone);
    lassogrid_validation_free(first);
    free_problem(&p);
}

Test(cv, groups_stay_together_in_balanced_folds) {
    enum { ROWS = 200 };
    problem p = random_problem(CORRELATED, ROWS, 2, 9);
    set_grid(&p, VALUES(0.1), 1);
    int64_t groups[ROWS], relabelled[ROWS], sizes[4] = {0};
    for (int64_t i = 0; i < ROWS; i++) {
        groups[i] = (int64_t)sqrt((double)(i * 7 % ROWS)); /* of 1, 3, 5, ... 27 rows */
        relabelled[i] = INT64_MAX - 1000 * groups[i];
    }
    lassogrid_validation *v = validate(&p, (lassogrid_resampling){.groups = groups, .folds = 4});
    lassogrid_validation *same =
        validate(&p, (lassogrid_resampling){.groups = relabelled, .folds = 4});
    cr_assert_arr_eq(v->fold, same->fold, sizeof(int32_t[ROWS]));
    for (int64_t i = 0; i < ROWS; i++) {
        sizes[v->fold[i]]++;
        for (int64_t other = 0; other < i; other++) {
            cr_assert(groups[i] != groups[other] || v->fold[i] == v->fold[other]);
        }
    }
    for (int fold = 0; fold < 4; fold++) {
        ASSERT_NEAR((double)sizes[fold], ROWS / 4.0, 4);
    }
    lassogrid_validation_free(v);
    lassogrid_validation_free(same);
    free_problem(&p);
}

/* A strong feature sets λmax, far above where the others enter. */
static problem with_a_deep_minimum(double strength) {
    problem p = random_problem(CORRELATED, 80, 6, 10);
    for (int64_t i = 0; i < 80; i++) {
        ((double *)p.y.data)[i] += strength * element(&p.x, i, 5);
    }
    p.options.n_lambdas = 16;
    return p;
}

Test(cv, an_automatic_grid_grows_to_the_minimum) {
    problem p = with_a_deep_minimum(1e4);
    lassogrid_validation *v = validate(&p, in_folds(4));
    const lassogrid_curve *curve = v->curves;
    const lassogrid_solutions *path = path_of(curve);
    cr_assert(curve->decades_added >= 2 && curve->decades_added <= 4 && curve->try_min_ratio == 0);
    cr_assert_eq(path->n_lambdas, 16 + 5 * curve->decades_added);
    for (int64_t row = 1; row < path->n_lambdas; row++) {
        ASSERT_NEAR(path->lambdas[row - 1] / path->lambdas[row], pow(10, 0.2), 1e-12);
    }
    cr_assert_lt(curve->mean[curve->at_min], 1.5, "the noise has variance 1");
    assert_as_separate_fits(&p, v, curve, 1e-8);
    lassogrid_validation_free(v);

    p.options.min_ratio = 1e-3;
    v = validate(&p, in_folds(4));
    cr_assert(v->curves->decades_added == 0 && v->curves->at_min == 15);
    ASSERT_NEAR(v->curves->try_min_ratio, 1e-4, 1e-15);
    lassogrid_validation_free(v);
    free_problem(&p);
}

/* y is the sum of the first three columns, and noise of variance 1/12. */
static problem with_three_causes(int64_t rows, int64_t cols) {
    problem p = random_problem(CORRELATED, rows, cols, 12);
    uint64_t state = 1;
    for (int64_t i = 0; i < rows; i++) {
        ((double *)p.y.data)[i] =
            element(&p.x, i, 0) + element(&p.x, i, 1) + element(&p.x, i, 2) + draw(&state);
    }
    p.options.n_lambdas = 13;
    return p;
}

static void rescale(const problem *p, int64_t col, double factor) {
    for (int64_t i = 0; i < p->x.rows; i++) {
        ((double *)p->x.data)[col * p->x.rows + i] *= factor;
    }
}

/* Against the same grid, given, and so many decades long. */
static void assert_finds_minimum(problem p, lassogrid_resampling resampling, int decades) {
    lassogrid_validation *v = validate(&p, resampling);
    const lassogrid_curve *curve = v->curves;
    const double *lambdas = path_of(curve)->lambdas, step = lambdas[1] / lambdas[0];
    const int64_t count = (int64_t)(-decades / log10(step));
    double *grid = room_for(count, sizeof *grid);
    for (int64_t i = 0; i < count; i++) {
        grid[i] = lambdas[0] * pow(step, (double)i);
    }
    set_grid(&p, grid, count);
    lassogrid_validation *whole = validate(&p, resampling);
    const double least = whole->curves->mean[whole->curves->at_min];
    cr_assert_lt(least, 0.2, "the noise has variance 1/12");
    ASSERT_NEAR(curve->mean[curve->at_min], least, 2e-3 * least);
    cr_assert(curve->try_min_ratio == 0 && curve->unconverged == 0);
    lassogrid_validation_free(whole);
    lassogrid_validation_free(v);
    free(grid);
}

Test(cv, the_grid_crosses_plateaus_between_units) {
    for (int form = 0; form < (on_shim() ? 1 : 7); form++) {
        problem p = with_three_causes(80, form == 1 ? 120 : 6), given = p;
        const problem held = with_three_causes(80, 6);
        lassogrid_resampling resampling = in_folds(3);
        for (int i = 0; i < 2; i++) {
            rescale(i ? &held : &p, 0, form == 2 ? 1e5 : 1e10);
            rescale(i ? &held : &p, 1, form == 2 ? 1 : 1e5);
        }
        given.options.standardize = false;
        given.options.l1_ratio = form == 2 ? 0.5 : 1;
        given.options.relax = form == 3;
        given.x = form == 4 ? compress(&p.x, LASSOGRID_CSC) : p.x;
        resampling.validation_x = form == 5 ? &held.x : NULL;
        resampling.validation_y = form == 5 ? &held.y : NULL;
        given.options.lower = form == 6 ? VALUES(0, 0, 0, 0, 0, 0) : NULL;
        assert_finds_minimum(given, resampling, 14);
        free(form == 4 ? (void *)given.x.data : NULL);
        free_problem(&held);
        free_problem(&p);
    }
}

/* The selected columns leave so little of each of the others that its pull looks small. */
Test(cv, the_grid_crosses_a_plateau_where_noise_has_taken_half_the_rows) {
    problem p = with_three_causes(60, 100);
    for (int64_t j = 60; j < 96; j++) {
        rescale(&p, j, 1e4);
    }
    p.options.standardize = false;
    lassogrid_validation *v = validate(&p, in_folds(10));
    const lassogrid_curve *curve = v->curves;
    cr_assert_lt(curve->mean[curve->at_min], 0.5 * curve->mean[0]);
    lassogrid_validation_free(v);
    free_problem(&p);
}

Test(cv, the_grid_crosses_a_plateau_after_the_error_has_risen) {
    problem p = with_three_causes(60, 13);
    for (int64_t j = 3; j < 13; j++) {
        rescale(&p, j, 1e6);
    }
    p.options.standardize = false;
    assert_finds_minimum(p, in_folds(3), 11);
    free_problem(&p);
}

Test(cv, the_grid_crosses_plateaus_in_standardised_data) {
    for (int cause = 0; cause < 3; cause++) {
        problem p = with_three_causes(80, 4);
        double *x = (double *)p.x.data, *y = (double *)p.y.data;
        p.options.penalty_factor = cause == 0 ? VALUES(1e-7, 1, 1, 1) : NULL;
        for (int64_t i = 0; i < 80; i++) {
            x[80 + i] = cause == 1 ? x[i] + 1e-5 * x[80 + i] : x[80 + i]; /* a start and an end */
            y[i] += cause == 2 ? 1e7 * x[i] : 0;
        }
        assert_finds_minimum(p, in_folds(3), 12);
        free_problem(&p);
    }
}

/* These features could enter far down the path, or seem to, but have nothing to add. */
Test(cv, the_grid_does_not_grow_for_a_feature_that_cannot_help) {
    for (int cause = 0; cause < 3; cause++) {
        problem p = with_three_causes(200, 4);
        double *x = (double *)p.x.data;
        for (int64_t i = 0; i < 200; i++) {
            const double noise = element(&p.y, i, 0) - x[i] - x[200 + i] - x[400 + i];
            x[600 + i] = 1e-8 * (cause == 0 ? x[i] + x[200 + i] : noise);
        }
        p.options.standardize = false;
        p.options.upper = cause == 1 ? VALUES(INFINITY, INFINITY, INFINITY, 0) : NULL;
        p.options.penalty_factor = cause == 2 ? VALUES(1, 1, 1, INFINITY) : NULL;
        lassogrid_validation *v = validate(&p, in_folds(3));
        cr_assert_eq(v->curves->decades_added, 0);
        lassogrid_validation_free(v);
        free_problem(&p);
    }
}

/* Some of forty seem to help by chance, but only at λ that are 1e17 times smaller. */
Test(cv, the_grid_does_not_grow_for_columns_of_rounding) {
    problem p = with_three_causes(200, 43);
    for (int64_t j = 3; j < 43; j++) {
        rescale(&p, j, 1e-17);
    }
    p.options.standardize = false;
    lassogrid_validation *v = validate(&p, in_folds(3));
    cr_assert_eq(v->curves->decades_added, 0);
    lassogrid_validation_free(v);
    free_problem(&p);
}

Test(cv, a_plateau_on_wide_data_does_not_take_every_feature_in) {
    problem p = with_three_causes(40, 3000);
    rescale(&p, 0, 1e7);
    p.options.standardize = false;
    p.options.min_ratio = 1e-8;
    p.options.device = "cpu";
    lassogrid_result *result = solve(&p);
    cr_assert_eq(lassogrid_result_report(result)->unconverged, 0);
    cr_assert_lt(lassogrid_result_report(result)->flops, 40.0 * 3000 * 3000 / 2);
    lassogrid_result_free(result);
    free_problem(&p);
}

Test(cv, the_grid_stops_growing_where_nothing_is_gained) {
    for (uint64_t seed = 0; seed < count_seeds(1, 10); seed++) {
        problem p = random_problem(BINARY, 40, seed % 2 ? 90 : 5, seed);
        p.options.n_lambdas = 16;
        lassogrid_validation *v = validate(&p, in_folds(4));
        cr_assert(v->curves->decades_added <= 2 && v->curves->try_min_ratio == 0);
        lassogrid_validation_free(v);
        free_problem(&p);
    }
    problem exact = problem_of(VALUES(1, 2, 4, 8, 9), VALUES(2, 4, 8, 16, 18), 5, 1);
    exact.options.n_lambdas = 16;
    lassogrid_validation *v = validate(&exact, in_folds(2));
    cr_assert(v->curves->decades_added >= 2 && v->curves->decades_added < 5);
    lassogrid_validation_free(v);

    const float rounded[] = {0.1F, 0.2F, 0.4F, 0.8F, 0.9F};
    exact.x.data = rounded;
    exact.x.type = LASSOGRID_FLOAT32;
    v = validate(&exact, in_folds(2));
    cr_assert(v->curves->decades_added >= 2 && v->curves->decades_added < 5);
    lassogrid_validation_free(v);
}

/* On these validation rows every weight does harm, so no λ is large enough. */
Test(cv, ridges_grid_also_grows_upwards) {
    problem p = problem_of(VALUES(1, -1), VALUES(3, -3), 2, 1);
    const problem held = problem_of(VALUES(1), VALUES(-1), 1, 1);
    p.options.l1_ratio = 0;
    p.options.n_lambdas = 41;
    lassogrid_result *plain = solve(&p);
    const double *grid = lassogrid_result_solutions(plain)->lambdas;
    lassogrid_validation *v =
        validate(&p, (lassogrid_resampling){.validation_x = &held.x, .validation_y = &held.y});
    const lassogrid_curve *curve = v->curves;
    const lassogrid_solutions *path = path_of(curve);
    cr_assert(curve->at_min == 0 && curve->decades_added == 2 && curve->try_min_ratio == 0);
    cr_assert_arr_eq(path->lambdas + path->n_lambdas - 41, grid, 41 * sizeof *grid);
    ASSERT_NEAR(path->lambdas[0] / path->lambdas[1], grid[0] / grid[1], 1e-12);
    ASSERT_NEAR(log10(path->lambdas[0] / grid[0]), 2, 0.11);
    ASSERT_NEAR(curve->mean[0], pow(1 + 3 / (1 + path->lambdas[0]), 2), 1e-12);
    lassogrid_validation_free(v);
    lassogrid_result_free(plain);
}

Test(cv, a_grid_that_starts_too_low_is_reported) {
    problem p = problem_of(VALUES(1, -1), VALUES(3, -3), 2, 1);
    const problem held = problem_of(VALUES(1), VALUES(1), 1, 1);
    const lassogrid_resampling resampling = {.validation_x = &held.x, .validation_y = &held.y};
    set_grid(&p, VALUES(0.25, 1, 0.5), 3);
    lassogrid_validation *v = validate(&p, resampling);
    cr_assert(v->curves->at_min == 1 && isinf(v->curves->try_min_ratio));
    lassogrid_validation_free(v);
}

Test(cv, unconverged_folds_are_counted) {
    problem p = random_problem(ONE_FACTOR, 40, 20, 11);
    p.options.solver = LASSOGRID_SOLVER_FISTA;
    p.options.max_iter = 1;
    set_grid(&p, VALUES(1e-3, 1e-4), 2);
    lassogrid_validation *v = validate(&p, in_folds(3));
    cr_assert_eq(v->curves->unconverged, 6);
    lassogrid_validation_free(v);
    free_problem(&p);
}

static void expect_refusal(const problem *p, lassogrid_resampling resampling, const char *words) {
    lassogrid_validation *v = (lassogrid_validation *)p;
    lassogrid_error error;
    ASSERT_REFUSED(lassogrid_cv(&p->x, &p->y, &p->options, &resampling, &v, &error), error, words);
    cr_assert_null(v);
}

Test(cv, bad_requests_are_named) {
    problem p = random_problem(CORRELATED, 4, 2, 1);
    const int64_t one[] = {3, 3, 3, 3}, two[] = {8, 8, 5, 5};
    typedef lassogrid_resampling asked;
    expect_refusal(&p, in_folds(1), "folds is 1");
    expect_refusal(&p, (asked){.fold_labels = one}, "every row has fold label 3");
    expect_refusal(&p, (asked){.groups = one, .folds = 2}, "at least 2 groups");
    expect_refusal(&p, (asked){.groups = two, .fold_labels = two}, "only one of them");
    expect_refusal(&p, (asked){.validation_x = &p.x}, "in the validation data, y is NULL");
    expect_refusal(&p, (asked){.validation_x = &p.y, .validation_y = &p.y},
                   "but 2 in the training");
    expect_refusal(&p, (asked){.folds = 2, .l1_ratios = VALUES(1, 2), .n_l1_ratios = 2},
                   "l1_ratios[1] is 2");
    p.options.weights = VALUES(0, 0, 1, 0);
    expect_refusal(&p, (asked){.fold_labels = two}, "fold label 8 all have weight 0");
    expect_refusal(&p, in_folds(2), "2 rows of positive weight");
    p.options.weights = NULL;
    ((double *)p.x.data)[6] = NAN;
    expect_refusal(&p, in_folds(2), "X is NaN at row 2, column 1");
    free_problem(&p);
}
