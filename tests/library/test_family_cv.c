/* lassogrid_cv for the families and measures other than the squared error. */
#include "measures.h"

static const double CLIP = 1e-5;

static lassogrid_resampling in_folds(int64_t folds, lassogrid_measure measure) {
    lassogrid_resampling resampling = lassogrid_default_resampling();
    resampling.folds = folds;
    resampling.measure = measure;
    return resampling;
}

static void expect_refusal(const problem *p, lassogrid_resampling resampling, const char *words) {
    lassogrid_validation *v[2];
    lassogrid_error error;
    ASSERT_REFUSED(lassogrid_cv(&p->x, &p->y, &p->options, &resampling, v, &error), error, words);
}

static const lassogrid_solutions *path_of(const lassogrid_curve *curve) {
    return lassogrid_result_solutions(curve->path);
}

/* cvm and cvsd from glmnet 5.0, with these weights, offsets, folds and λ, cox.ties = "breslow" and
 * thresh = 1e-18. Its concordance would leave out an offset. */
static const struct {
    lassogrid_family family;
    int extras;
    lassogrid_measure measure;
    double mean[3], se[3];
} GLMNET[] = {
    {LASSOGRID_GAUSSIAN,
     OFFSET,
     LASSOGRID_MEASURE_MAE,
     {0.70022967, 0.70824934, 0.72514502},
     {0.0200439, 0.02759964, 0.03451781}},
    {LASSOGRID_BINOMIAL,
     OFFSET,
     LASSOGRID_MEASURE_DEVIANCE,
     {1.291037, 1.2546193, 1.2870065},
     {0.007164823, 0.0431442, 0.07039187}},
    {LASSOGRID_BINOMIAL,
     OFFSET,
     LASSOGRID_MEASURE_MSE,
     {0.45536408, 0.44058561, 0.45779752},
     {0.003090437, 0.01887639, 0.02923867}},
    {LASSOGRID_BINOMIAL,
     OFFSET,
     LASSOGRID_MEASURE_MAE,
     {0.91472398, 0.85335638, 0.82105256},
     {0.005428138, 0.02327785, 0.03740454}},
    {LASSOGRID_BINOMIAL,
     OFFSET,
     LASSOGRID_MEASURE_ERROR,
     {0.38864288, 0.38265975, 0.36542666},
     {0.02952708, 0.0402783, 0.02758587}},
    {LASSOGRID_BINOMIAL,
     OFFSET,
     LASSOGRID_MEASURE_AUC,
     {0.70052561, 0.70405884, 0.69990393},
     {0.01050435, 0.02614927, 0.04664471}},
    {LASSOGRID_POISSON,
     OFFSET,
     LASSOGRID_MEASURE_DEVIANCE,
     {1.8333945, 1.8979201, 1.9315272},
     {0.2020948, 0.204336, 0.2022658}},
    {LASSOGRID_POISSON,
     OFFSET,
     LASSOGRID_MEASURE_MSE,
     {2.7741864, 2.9151511, 2.9983601},
     {0.6933112, 0.6791319, 0.6626033}},
    {LASSOGRID_POISSON,
     OFFSET,
     LASSOGRID_MEASURE_MAE,
     {1.1113419, 1.1551896, 1.1816468},
     {0.05807623, 0.0524658, 0.05010624}},
    {LASSOGRID_MULTINOMIAL,
     OFFSET,
     LASSOGRID_MEASURE_DEVIANCE,
     {1.9932853, 1.8855593, 1.922008},
     {0.08757615, 0.125757, 0.1737608}},
    {LASSOGRID_MULTINOMIAL,
     OFFSET,
     LASSOGRID_MEASURE_MSE,
     {0.59633725, 0.56132913, 0.56237726},
     {0.02839098, 0.04269285, 0.04622795}},
    {LASSOGRID_MULTINOMIAL,
     OFFSET,
     LASSOGRID_MEASURE_MAE,
     {1.2153943, 1.1238956, 1.0482109},
     {0.03014823, 0.04211718, 0.04460906}},
    {LASSOGRID_MULTINOMIAL,
     OFFSET,
     LASSOGRID_MEASURE_ERROR,
     {0.47253079, 0.44546277, 0.4386692},
     {0.03846358, 0.0468541, 0.02707963}},
    {LASSOGRID_COX,
     OFFSET,
     LASSOGRID_MEASURE_DEVIANCE,
     {3.3374579, 3.3285991, 3.331011},
     {0.2073238, 0.2329794, 0.2530184}},
    {LASSOGRID_COX,
     0,
     LASSOGRID_MEASURE_CONCORDANCE,
     {0.65343888, 0.63476653, 0.64878311},
     {0.06862586, 0.07511545, 0.06763793}},
    {LASSOGRID_COX,
     OFFSET | STARTS | STRATA,
     LASSOGRID_MEASURE_DEVIANCE,
     {2.8874056, 2.89496, 2.9416266},
     {0.1965963, 0.2175236, 0.2357512}},
};

Test(family_cv, curves_are_those_of_cv_glmnet) {
    enum { ROWS = 150 };
    int64_t labels[ROWS];
    for (int64_t i = 0; i < ROWS; i++) {
        labels[i] = i % 4;
    }
    for (int64_t c = 0; c < COUNT(GLMNET); c += on_shim() ? 4 : 1) {
        problem p = random_problem(CORRELATED, ROWS, 8, 5);
        void *room = draw_outcomes(&p, GLMNET[c].family, WEIGHTED | BRESLOW | GLMNET[c].extras, 6);
        set_grid(&p, VALUES(0.1, 0.03, 0.003), 3);
        p.options.tol = 1e-11;
        lassogrid_resampling resampling = in_folds(0, GLMNET[c].measure);
        resampling.fold_labels = labels;
        lassogrid_validation *v = validate(&p, resampling);
        for (int i = 0; i < 3; i++) {
            cr_expect(fabs(v->curves->mean[i] - GLMNET[c].mean[i]) < 1e-6 &&
                          fabs(v->curves->se[i] - GLMNET[c].se[i]) < 1e-6,
                      "case %ld at %d: %.8g ± %.7g", c, i, v->curves->mean[i], v->curves->se[i]);
        }
        lassogrid_validation_free(v);
        free(room);
        free_problem(&p);
    }
}

/* Fits the other rows by lassogrid_path, and returns the fold's weight. */
static double check_fold(const problem *p, const lassogrid_validation *v,
                         const lassogrid_curve *curve, int32_t fold, lassogrid_measure measure) {
    const int64_t rows = p->x.rows, count = path_of(curve)->n_lambdas;
    double *trained = room_for(2 * rows + count, sizeof *trained), *held = trained + rows,
           *grid = held + rows;
    double mass = 0, own = 0;
    for (int64_t i = 0; i < rows; i++) {
        *(v->fold[i] == fold ? &held[i] : &trained[i]) = option_at(p->options.weights, i, 1);
        mass += held[i] + trained[i];
        own += held[i];
    }
    for (int64_t i = 0; i < count; i++) {
        grid[i] = path_of(curve)->lambdas[i] *
                  (p->options.loss == LASSOGRID_LOSS_SUM ? 1 - own / mass : 1);
    }
    problem others = *p;
    others.options.weights = trained;
    others.options.l1_ratio = curve->l1_ratio;
    others.options.max_nonzeros = INT64_MAX;
    others.options.device = "cpu";
    set_grid(&others, grid, count);
    lassogrid_result *result = solve(&others);
    const lassogrid_solutions *s = lassogrid_result_solutions(result);
    for (int64_t i = 0; i < count; i++) {
        const double expected =
            p->options.family == LASSOGRID_COX && measure == LASSOGRID_MEASURE_DEVIANCE
                ? (mass * measure_at(p, p->options.weights, s, i, measure, 0) -
                   (mass - own) * measure_at(p, trained, s, i, measure, 0)) /
                      own
                : measure_at(p, held, s, i, measure, CLIP);
        ASSERT_NEAR(curve->by_fold[fold * count + i], expected, 1e-5);
    }
    for (int64_t at = 0; at < rows * outputs_of(s); at++) {
        const int64_t i = at / outputs_of(s), k = at % outputs_of(s);
        if (v->fold[i] == fold) {
            ASSERT_NEAR(curve->predicted_min[at], mean_at(p, s, curve->at_min, i, k), 1e-4);
            ASSERT_NEAR(curve->predicted_1se[at], mean_at(p, s, curve->at_1se, i, k), 1e-4);
        }
    }
    lassogrid_result_free(result);
    free(trained);
    return own / mass;
}

static void check_choices(const lassogrid_validation *v, lassogrid_measure measure) {
    const double sign = measure >= LASSOGRID_MEASURE_AUC ? -1 : 1;
    const lassogrid_curve *best = &v->curves[v->best];
    for (const lassogrid_curve *c = v->curves; c < v->curves + v->n_curves; c++) {
        cr_assert_leq(sign * best->mean[best->at_min], sign * c->mean[c->at_min]);
        for (int64_t i = 0; i < path_of(c)->n_lambdas; i++) {
            const double excess = sign * (c->mean[i] - c->mean[c->at_min]);
            cr_assert(i < c->at_min ? excess > 1e-14 : excess >= 0, "row %ld, not %ld", i,
                      c->at_min);
            cr_assert(i > c->at_1se || (excess <= c->se[c->at_min]) == (i == c->at_1se));
        }
    }
}

static void check_curves(const problem *p, const lassogrid_validation *v,
                         lassogrid_measure measure) {
    for (const lassogrid_curve *c = v->curves; c < v->curves + v->n_curves; c++) {
        const int64_t count = path_of(c)->n_lambdas;
        double mean = 0;
        for (int32_t fold = 0; fold < v->n_folds; fold++) {
            mean += check_fold(p, v, c, fold, measure) * c->by_fold[fold * count + count / 2];
        }
        ASSERT_NEAR(c->mean[count / 2], mean, 1e-12);
        cr_assert_eq(c->unconverged, 0, "%s", lassogrid_family_name(p->options.family));
    }
    check_choices(v, measure);
}

/* With few λ the predictions are kept, and with few features the folds' paths. */
Test(family_cv, folds_are_separate_fits) {
    enum { ROWS = 90 };
    int64_t groups[ROWS];
    for (int64_t i = 0; i < ROWS; i++) {
        groups[i] = i % 41;
    }
    for (int trial = 0, seen = 0; trial < 3 * LASSOGRID_FAMILY_COUNT * LASSOGRID_MEASURE_COUNT;
         trial++) {
        const lassogrid_measure measure = trial % LASSOGRID_MEASURE_COUNT;
        const lassogrid_family family = trial / LASSOGRID_MEASURE_COUNT % LASSOGRID_FAMILY_COUNT;
        if (!suits(family, measure) || (seen++ % 7 > 0 && on_shim())) {
            continue;
        }
        uint64_t state = (uint64_t)trial;
        problem p = random_problem(CORRELATED, ROWS, seen % 2 ? 3 : 20, state);
        void *room = draw_outcomes(&p, family, (int)(32 * draw(&state)), state);
        p.options.n_lambdas = 9;
        p.options.min_ratio = 0.03;
        p.options.tol = 1e-11;
        p.options.threads = 1 + seen % 3;
        p.options.loss = draw(&state) < 0.3 ? LASSOGRID_LOSS_SUM : LASSOGRID_LOSS_MEAN;
        p.options.relax = p.x.cols == 3 && draw(&state) < 0.3;
        p.options.max_nonzeros = draw(&state) < 0.2 ? 6 : INT64_MAX;
        lassogrid_resampling resampling = in_folds(3, measure);
        resampling.groups = draw(&state) < 0.3 ? groups : NULL;
        const double l1_ratios[] = {0.3, 1};
        resampling.l1_ratios = draw(&state) < 0.3 ? l1_ratios : NULL;
        resampling.n_l1_ratios = 2;
        problem given = p;
        const lassogrid_matrix sparse = compress(&p.x, LASSOGRID_CSR);
        given.x = draw(&state) < 0.3 ? sparse : p.x;
        lassogrid_validation *v = validate(&given, resampling);
        check_curves(&p, v, measure);
        lassogrid_validation_free(v);
        free((void *)sparse.data);
        free(room);
        free_problem(&p);
    }
}

/* Many validation sets from one source show how much a score varies. */
Test(family_cv, validation_data_has_its_score_and_its_standard_error) {
    enum { ROWS = 200 };
    const int64_t sets = on_cuda() ? 1 : 40;
    for (int trial = LASSOGRID_MEASURE_COUNT;
         trial < LASSOGRID_FAMILY_COUNT * LASSOGRID_MEASURE_COUNT; trial++) {
        const lassogrid_measure measure = trial % LASSOGRID_MEASURE_COUNT;
        const lassogrid_family family = trial / LASSOGRID_MEASURE_COUNT;
        if (!suits(family, measure) || measure == LASSOGRID_MEASURE_MSE ||
            measure == LASSOGRID_MEASURE_MAE) {
            continue;
        }
        problem p = random_problem(CORRELATED, ROWS * (1 + sets), 4, 2);
        void *room = draw_outcomes(&p, family, OFFSET | STARTS | STRATA, 3);
        p.x.rows = p.y.rows = ROWS;
        set_grid(&p, VALUES(0.2, 0.02), 2);
        double sum = 0, squares = 0, errors = 0;
        for (int64_t first = ROWS; first <= ROWS * sets; first += ROWS) {
            problem held = p;
            lassogrid_resampling r = in_folds(0, measure);
            lassogrid_options *o = &held.options;
            held.x.data = (const double *)p.x.data + first;
            held.y.data = (const double *)p.y.data + first;
            r.validation_x = &held.x;
            r.validation_y = &held.y;
            r.validation_offset = o->offset +=
                first * (family == LASSOGRID_MULTINOMIAL ? SEEDED_CLASSES : 1);
            if (family == LASSOGRID_COX) {
                r.validation_event = o->event += first;
                r.validation_start = o->start += first;
                expect_refusal(&p, r, "has strata, so the validation data needs");
                r.validation_strata = o->strata += first;
            }
            lassogrid_validation *v = validate(&p, r);
            const lassogrid_curve *c = v->curves;
            ASSERT_NEAR(c->mean[1], measure_at(&held, NULL, path_of(c), 1, measure, CLIP), 1e-11);
            ASSERT_NEAR(c->predicted_min[outputs_of(path_of(c)) * 7],
                        mean_at(&held, path_of(c), c->at_min, 7, 0), 1e-11);
            check_choices(v, measure);
            sum += c->mean[1] / (double)sets;
            squares += pow(c->mean[1], 2) / (double)sets;
            errors += pow(c->se[1], 2) / (double)sets;
            lassogrid_validation_free(v);
        }
        const double ratio = sqrt(errors / (squares - sum * sum));
        cr_expect(sets == 1 || (ratio > 0.7 && ratio < 1.4), "trial %d: %g", trial, ratio);
        free(room);
        free_problem(&p);
    }
}

/* The first `members` rows get the last class, or are the only events. */
static problem with_few(lassogrid_family family, int64_t members, void **room) {
    problem p = random_problem(CORRELATED, 60, 4, 1);
    *room = draw_outcomes(&p, family, 0, 2);
    double *marks = (double *)(family == LASSOGRID_COX ? p.options.event : p.y.data);
    for (int64_t i = 0; i < p.x.rows; i++) {
        marks[i] = family != LASSOGRID_MULTINOMIAL ? i < members
                   : i < members                   ? 1
                   : marks[i] > 0                  ? 2
                                                   : 0;
    }
    p.options.n_lambdas = 5;
    p.options.min_ratio = 0.1;
    return p;
}

Test(family_cv, rare_classes_and_events_reach_every_fold_or_are_named) {
    for (lassogrid_family family = LASSOGRID_BINOMIAL; family < LASSOGRID_FAMILY_COUNT; family++) {
        void *room = NULL;
        problem p = with_few(family, 5, &room);
        lassogrid_validation *v = validate(&p, in_folds(5, LASSOGRID_MEASURE_DEVIANCE));
        int folds = 0;
        for (int i = 0; i < 5; i++) {
            folds |= 1 << v->fold[i];
        }
        cr_assert_eq(folds, 31);
        lassogrid_validation_free(v);
        free(room);
        free_problem(&p);
        p = with_few(family, 1, &room);
        expect_refusal(&p, in_folds(5, LASSOGRID_MEASURE_DEVIANCE),
                       family == LASSOGRID_COX ? "2 events, but the only one is in row 0"
                       : family == LASSOGRID_POISSON
                           ? "without the fold of row 0, every count in y is 0"
                           : "class 1 is only in row 0");
        free(room);
        free_problem(&p);
    }
}

Test(family_cv, a_class_that_a_fold_never_saw_keeps_its_place) {
    void *room = NULL;
    problem p = with_few(LASSOGRID_MULTINOMIAL, 3, &room);
    int64_t labels[60];
    for (int64_t i = 0; i < 60; i++) {
        labels[i] = i / 20;
    }
    lassogrid_resampling resampling = in_folds(0, LASSOGRID_MEASURE_DEVIANCE);
    resampling.fold_labels = labels;
    p.options.tol = 1e-11;
    lassogrid_validation *v = validate(&p, resampling);
    const double *first = v->curves->predicted_min;
    cr_assert(first[1] < 1e-9 && fabs(first[0] + first[2] - 1) < 1e-9 && first[3 * 20 + 1] > 1e-3);
    cr_assert_lt(v->curves->by_fold[0], -2 * log(CLIP) * 3 / 20 + 2);
    check_curves(&p, v, LASSOGRID_MEASURE_DEVIANCE);
    lassogrid_validation_free(v);
    free(room);
    free_problem(&p);
}

Test(family_cv, pairs_are_never_pooled_across_folds) {
    void *room = NULL;
    problem p = with_few(LASSOGRID_BINOMIAL, 5, &room);
    expect_refusal(&p, in_folds(60, LASSOGRID_MEASURE_AUC),
                   "auc needs rows of both classes in each fold");
    expect_refusal(&p, in_folds(6, LASSOGRID_MEASURE_AUC), "use fewer folds");
    expect_refusal(&p, in_folds(5, LASSOGRID_MEASURE_CONCORDANCE),
                   "concordance is not for the binomial");
    lassogrid_validation_free(validate(&p, in_folds(5, LASSOGRID_MEASURE_AUC)));
    free(room);
    free_problem(&p);
    p = with_few(LASSOGRID_COX, 30, &room);
    expect_refusal(&p, in_folds(60, LASSOGRID_MEASURE_CONCORDANCE), "with 1 row, falls short");
    p.x.rows = p.y.rows = on_shim() ? 8 : 40;
    p.options.tol = 1e-11;
    lassogrid_validation *v = validate(&p, in_folds(60, LASSOGRID_MEASURE_DEVIANCE));
    check_curves(&p, v, LASSOGRID_MEASURE_DEVIANCE);
    lassogrid_validation_free(v);
    free(room);
    free_problem(&p);
}

Test(family_cv, the_grid_grows_while_the_error_falls_but_not_into_separation) {
    enum { ROWS = 100 };
    problem p = random_problem(CORRELATED, ROWS, 3, 1);
    double *x = (double *)p.x.data, *y = (double *)p.y.data;
    for (int64_t i = 0; i < ROWS; i++) {
        y[i] = round(exp(10 + 2 * x[i] + 0.004 * x[ROWS + i]));
    }
    p.options.family = LASSOGRID_POISSON;
    p.options.n_lambdas = 13;
    lassogrid_validation *v = validate(&p, in_folds(3, LASSOGRID_MEASURE_DEVIANCE));
    cr_assert_gt(v->curves->decades_added, 0);
    ASSERT_NEAR(coefficient(path_of(v->curves), v->curves->at_min, 1), 0.004, 2e-4);
    lassogrid_validation_free(v);

    for (int64_t i = 0; i < ROWS; i++) {
        y[i] = x[i] > 0;
        x[i] += y[i];
    }
    p.options.family = LASSOGRID_BINOMIAL;
    v = validate(&p, in_folds(3, LASSOGRID_MEASURE_DEVIANCE));
    cr_assert(v->curves->decades_added <= 1 && v->curves->try_min_ratio > 0);
    lassogrid_validation_free(v);
    free_problem(&p);
}

Test(family_cv, several_targets_go_in_turn_on_the_same_folds) {
    enum { ROWS = 50 };
    for (lassogrid_family family = 0; family < LASSOGRID_FAMILY_COUNT; family++) {
        problem p = random_problem(CORRELATED, ROWS, 4, 1);
        void *room = draw_outcomes(&p, family, WEIGHTED | OFFSET, 2);
        double y[2 * ROWS];
        for (int64_t i = 0; i < 2 * ROWS; i++) {
            y[i] = element(&p.y, i < ROWS ? i : 2 * ROWS - 1 - i, 0);
        }
        p.y = (lassogrid_matrix){y, LASSOGRID_FLOAT64, ROWS, 2, 1, .col_stride = ROWS};
        p.options.n_lambdas = 4;
        p.options.min_ratio = 0.02;
        p.options.tol = 1e-11;
        const lassogrid_resampling r = in_folds(
            3, family == LASSOGRID_GAUSSIAN ? LASSOGRID_MEASURE_MAE : LASSOGRID_MEASURE_DEVIANCE);
        lassogrid_validation *v[2];
        if (family >= LASSOGRID_MULTINOMIAL) {
            expect_refusal(&p, r, "family takes one");
        } else {
            cr_assert_eq(lassogrid_cv(&p.x, &p.y, &p.options, &r, v, NULL), LASSOGRID_OK);
            cr_assert_arr_eq(v[0]->fold, v[1]->fold, ROWS * sizeof(int32_t));
            for (int64_t t = 0; t < 2; t++) {
                problem own = p;
                own.y.data = y + t * ROWS;
                own.y.cols = 1;
                check_curves(&own, v[t], r.measure);
                lassogrid_validation_free(v[t]);
            }
            y[ROWS + 3] = -1;
            if (family != LASSOGRID_GAUSSIAN) {
                expect_refusal(&p, r, "in column 1 of y, y is -1 in row 3");
            }
        }
        free(room);
        free_problem(&p);
    }
}
