/* A Gaussian offset gives what y less the offset does, and comes back in the predictions. */
#include "measures.h"

enum { ROWS = 60, COLS = 6, TARGETS = 2, LAMBDAS = 20 };

typedef struct {
    problem given, shifted;
    double y[TARGETS * ROWS], less[TARGETS * ROWS], offset[ROWS];
} twins;

/* The given y lies by rows. */
static void make_twins(twins *t, int64_t targets) {
    t->given = t->shifted = random_problem(CORRELATED, ROWS, COLS, 1);
    uint64_t seed = 2;
    for (int64_t i = 0; i < ROWS; i++) {
        t->offset[i] = 5 * draw(&seed);
        for (int64_t k = 0; k < TARGETS; k++) {
            t->y[i * TARGETS + k] = element(&t->given.y, i, 0) + (double)k * draw(&seed);
            t->less[k * ROWS + i] = t->y[i * TARGETS + k] - t->offset[i];
        }
    }
    t->given.y =
        (lassogrid_matrix){t->y, LASSOGRID_FLOAT64, ROWS, targets, TARGETS, .col_stride = 1};
    t->shifted.y =
        (lassogrid_matrix){t->less, LASSOGRID_FLOAT64, ROWS, targets, 1, .col_stride = ROWS};
    t->given.options.offset = t->offset;
    t->given.options.n_lambdas = t->shifted.options.n_lambdas = LAMBDAS;
}

static void assert_same(const lassogrid_result *a, const lassogrid_result *b) {
    const lassogrid_solutions *s = lassogrid_result_solutions(a),
                              *t = lassogrid_result_solutions(b);
    cr_assert_eq(s->n_lambdas, t->n_lambdas);
    for (int64_t i = 0; i < s->n_lambdas; i++) {
        ASSERT_NEAR(s->lambdas[i], t->lambdas[i], 1e-12);
        ASSERT_NEAR(s->intercept[i], t->intercept[i], 1e-10);
        ASSERT_NEAR(coefficient(s, i, 0), coefficient(t, i, 0), 1e-10);
    }
}

#define ASSERT_OK(call) cr_assert_eq(call, LASSOGRID_OK, "%s", error.message)

Test(offset, cv_and_keep) {
    for (int variant = 0; variant < 4; variant++) {
        const int64_t targets = 1 + variant % 2;
        twins t;
        make_twins(&t, targets);
        lassogrid_validation *v[2][TARGETS];
        lassogrid_models *kept[2];
        lassogrid_error error;
        for (int way = 0; way < 2; way++) {
            const problem *p = way ? &t.shifted : &t.given;
            lassogrid_resampling r = lassogrid_default_resampling();
            r.folds = 3;
            if (variant > 1) {
                r.validation_x = &p->x;
                r.validation_y = &p->y;
                if (p->options.offset) {
                    ASSERT_REFUSED(lassogrid_cv(&p->x, &p->y, &p->options, &r, v[way], &error),
                                   error, "has an offset, so the validation data needs");
                }
                r.validation_offset = p->options.offset;
            }
            ASSERT_OK(lassogrid_cv(&p->x, &p->y, &p->options, &r, v[way], &error));
            ASSERT_OK(lassogrid_keep(&p->x, &p->y, &p->options, &r, LASSOGRID_KEEP_MIN, &kept[way],
                                     &error));
        }
        assert_same(kept[0]->models, kept[1]->models);
        for (int64_t k = 0; k < targets; k++) {
            const lassogrid_curve *a = v[0][k]->curves, *b = v[1][k]->curves;
            assert_same(a->path, b->path);
            ASSERT_NEAR(a->mean[a->at_min], b->mean[b->at_min], 1e-10);
            for (int64_t i = 0; i < ROWS; i++) {
                ASSERT_NEAR(a->predicted_min[i], b->predicted_min[i] + t.offset[i], 1e-10);
                ASSERT_NEAR(a->predicted_1se[i], b->predicted_1se[i] + t.offset[i], 1e-10);
            }
            lassogrid_validation_free(v[0][k]);
            lassogrid_validation_free(v[1][k]);
        }
        lassogrid_models_free(kept[0]);
        lassogrid_models_free(kept[1]);
        free_problem(&t.given);
    }
}

Test(offset, paths_criteria_stability_and_subsets) {
    twins t;
    make_twins(&t, 1);
    lassogrid_result *path[2];
    lassogrid_frequencies *f[2];
    lassogrid_subsets *subsets[2];
    lassogrid_error error;
    double aic[2][LAMBDAS], bic[LAMBDAS], noise = 0;
    lassogrid_resampling r = lassogrid_default_resampling();
    r.resamples = 4;
    for (int way = 0; way < 2; way++) {
        problem p = way ? t.shifted : t.given;
        path[way] = solve(&p);
        ASSERT_OK(lassogrid_criteria(&p.x, &p.y, &p.options, lassogrid_result_solutions(path[way]),
                                     aic[way], bic, &noise, &error));
        ASSERT_OK(lassogrid_stability(&p.x, &p.y, &p.options, &r, &f[way], &error));
        p.options.device = "cpu";
        ASSERT_OK(lassogrid_subset(&p.x, &p.y, &p.options, &subsets[way], &error));
    }
    assert_same(path[0], path[1]);
    ASSERT_NEAR(aic[0][LAMBDAS - 1], aic[1][LAMBDAS - 1], 1e-8);
    ASSERT_NEAR(f[0]->lambdas[0], f[1]->lambdas[0], 1e-12);
    cr_assert_arr_eq(f[0]->max_frequency, f[1]->max_frequency, COLS * sizeof(double));
    ASSERT_NEAR(subsets[0]->rss[2], subsets[1]->rss[2], 1e-9);
    for (int way = 0; way < 2; way++) {
        lassogrid_result_free(path[way]);
        lassogrid_frequencies_free(f[way]);
        lassogrid_subsets_free(subsets[way]);
    }
    t.offset[7] = INFINITY;
    ASSERT_REFUSED(lassogrid_path(&t.given.x, &t.given.y, &t.given.options, path, &error), error,
                   "the offset is infinite at row 7");
    free_problem(&t.given);
}
