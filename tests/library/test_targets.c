/* Many targets in one call. Each must get what a call of its own gives it. */
#include "ranks.h"
#include "stored.h"

#include <sys/mman.h>

enum { TARGETS = 18, CONSTANT = 3, DUPLICATE = 5, EXACT = 7, ENORMOUS = 11 };

typedef struct {
    drawn d;
    problem p; /* with all the targets, and perhaps a sparse X */
    lassogrid_resampling resampling;
    double grid[6];
    char label[640];
} job;

/* By rows, as NumPy has them. */
static double *draw_targets(const problem *p, uint64_t *state) {
    double *y = room_for(p->x.rows * TARGETS, sizeof *y);
    for (int t = 0; t < TARGETS; t++) {
        const int64_t one = (int64_t)(draw(state) * (double)p->x.cols), other = t % p->x.cols;
        const double size = t == ENORMOUS && !p->options.lambdas && p->options.l1_ratio == 1 &&
                                    !p->options.lower && !p->options.upper
                                ? 1e45
                                : pow(10, 2 * draw(state) - 1),
                     noise = draw(state);
        for (int64_t i = 0; i < p->x.rows; i++) {
            const double fit = element(&p->x, i, one) - 0.5 * element(&p->x, i, other);
            y[i * TARGETS + t] = t == CONSTANT    ? 2.5
                                 : t == DUPLICATE ? y[i * TARGETS]
                                 : t == EXACT     ? fit
                                                  : size * (t + fit + 4 * noise * draw(state));
        }
    }
    return y;
}

static job *draw_job(uint64_t seed) {
    uint64_t state = seed * 7919 + 13;
    job *j = room_for(1, sizeof *j);
    const int64_t rows = 12 + (int64_t)(draw(&state) * (on_shim() ? 12 : 50));
    const int64_t cols = 1 + (int64_t)(draw(&state) * (double)rows * (seed % 3 ? 0.6 : 2));
    const data_kind kinds[] = {CORRELATED, CORRELATED, ONE_FACTOR, TWINS, INDICATORS};
    j->d.p = random_problem(kinds[seed % 5], rows, cols, seed);
    j->d.options = seed % 4 ? choose_options(&j->d.p, &state) : NULL;
    lassogrid_options *options = &j->d.p.options;
    options->l1_ratio = VALUES(1, 0, 0.4, 1, 0)[seed / 5 % 5];
    options->n_lambdas = seed % 11 == 0 && !on_shim() ? 150 : 7;
    options->relax = seed % 23 == 0;
    options->max_nonzeros = seed % 29 == 0 && options->l1_ratio > 0 ? cols - 1 : INT64_MAX;
    options->penalty_factor = options->max_nonzeros < cols ? NULL : options->penalty_factor;
    if (options->l1_ratio == 0 && seed % 7) {
        options->lower = options->upper = NULL;
    }
    if (draw(&state) < 0.5) {
        memcpy(j->grid, VALUES(0.1, 30, 0.004, 1, 0.1, 0.02), sizeof j->grid);
        set_grid(&j->d.p, j->grid, 6);
    }
    for (int64_t i = 0; seed % 6 == 0 && options->l1_ratio == 0 && i < rows; i++) {
        ((double *)j->d.p.x.data)[i] *= 3000; /* so that, unstandardised, ridge must refine */
    }
    const bool is_sparse = draw(&state) < 0.25;
    if (is_sparse) {
        thin_out(&j->d.p, 0.4, seed);
    }
    j->p = j->d.p;
    j->p.y = (lassogrid_matrix){
        draw_targets(&j->p, &state), LASSOGRID_FLOAT64, rows, TARGETS, TARGETS, .col_stride = 1};
    j->p.x = is_sparse ? compress(&j->p.x, LASSOGRID_CSR) : j->p.x;
    j->resampling = lassogrid_default_resampling();
    j->resampling.folds = 3 + (int64_t)(seed % 2);
    (void)snprintf(j->label, sizeof j->label, "seed %lu, %ld × %ld, α = %g", seed, rows, cols,
                   options->l1_ratio);
    return j;
}

static void free_job(job *j) {
    free((void *)j->p.y.data);
    free(j->p.x.layout == LASSOGRID_DENSE ? NULL : (void *)j->p.x.data);
    free_drawn(&j->d);
    free(j);
}

static problem alone(const problem *p, int64_t target) {
    problem one = *p;
    one.y.data = (const double *)p->y.data + target * p->y.col_stride;
    one.y.cols = 1;
    one.options.device = "cpu";
    return one;
}

static void assert_near(double a, double b, double tolerance, const char *what, const char *label) {
    cr_assert(a == b || fabs(a - b) <= tolerance, "%s: %s is %.17g, not %.17g", label, what, a, b);
}

static void assert_same_model(const lassogrid_solutions *a, int64_t i, const lassogrid_solutions *b,
                              int64_t j, const char *label) {
    assert_near(a->lambdas[i], b->lambdas[j], 1e-9 * b->lambdas[j], "λ", label);
    cr_assert_eq(a->converged[i], b->converged[j], "%s: gap %g, not %g", label, a->gap[i],
                 b->gap[j]);
    if (b->converged[j]) {
        assert_same_row(a, i, b, j, 3e-6, label);
        assert_near(a->objective[i], b->objective[j], 1e-6 * b->objective[j], "objective", label);
        assert_near(a->r2[i], b->r2[j], 1e-6, "R²", label);
        assert_near(a->l1_norm[i], b->l1_norm[j], 1e-5 * b->l1_norm[j], "the norm", label);
    }
}

static void assert_same_result(const lassogrid_result *found, const lassogrid_result *own,
                               const char *label) {
    const lassogrid_solutions *a = lassogrid_result_solutions(found);
    const lassogrid_solutions *b = lassogrid_result_solutions(own);
    const double top = lassogrid_result_report(own)->lambda_max;
    cr_assert_eq(a->n_lambdas, b->n_lambdas, "%s: %ld λ, not %ld", label, a->n_lambdas,
                 b->n_lambdas);
    assert_near(lassogrid_result_report(found)->lambda_max, top, 1e-9 * top, "λmax", label);
    for (int64_t row = 0; row < b->n_lambdas; row++) {
        assert_same_model(a, row, b, row, label);
    }
}

static const char *label_of(const job *j, int64_t target) {
    static char text[700];
    (void)snprintf(text, sizeof text, "%s, target %ld", j->label, target);
    return text;
}

static uint64_t first_seed(void) {
    const char *from = getenv("LASSOGRID_FIRST_SEED");
    return from ? strtoull(from, NULL, 10) : 0;
}

#define FOR_EACH_SEED(seed, on_the_shim, on_the_cpu)                                               \
    for (uint64_t seed = first_seed(); seed < first_seed() + count_seeds(on_the_shim, on_the_cpu); \
         seed++)

Test(targets, paths_are_each_ones_own_and_their_gaps_are_true) {
    FOR_EACH_SEED(seed, 15, 150) {
        job *j = draw_job(seed);
        lassogrid_result *results[TARGETS];
        lassogrid_error error;
        cr_assert_eq(lassogrid_path(&j->p.x, &j->p.y, &j->p.options, results, &error), LASSOGRID_OK,
                     "%s: %s", j->label, error.message);
        for (int64_t t = 0; t < TARGETS; t++) {
            problem one = alone(&j->p, t);
            lassogrid_result *own = solve(&one);
            assert_same_result(results[t], own, label_of(j, t));
            const lassogrid_solutions *s = lassogrid_result_solutions(results[t]);
            const int64_t row = (int64_t)(seed + (uint64_t)t) % s->n_lambdas;
            one.x = j->d.p.x;
            if (!one.options.relax && t != CONSTANT && t != EXACT && t != ENORMOUS) {
                const verdict v = judge(&one, s, row, true);
                cr_assert(v.gap <= s->gap[row] + 1e-13, "%s: gap %g is stated as %g",
                          label_of(j, t), v.gap, s->gap[row]);
            }
            lassogrid_result_free(own);
            lassogrid_result_free(results[t]);
        }
        free_job(j);
    }
}

static lassogrid_validation *validate_alone(const problem *p, lassogrid_resampling resampling,
                                            int64_t target) {
    const problem one = alone(p, target);
    lassogrid_validation *v = NULL;
    lassogrid_error error;
    resampling.validation_y = resampling.validation_x ? &one.y : NULL;
    cr_assert_eq(lassogrid_cv(&one.x, &one.y, &one.options, &resampling, &v, &error), LASSOGRID_OK,
                 "%s", error.message);
    return v;
}

static void assert_all_near(const double *a, const double *b, int64_t count, double floor,
                            const char *what, const char *label) {
    double largest = floor;
    for (int64_t i = 0; i < count; i++) {
        largest = fmax(largest, fabs(b[i]));
    }
    for (int64_t i = 0; i < count; i++) {
        assert_near(a[i], b[i], 1e-6 * largest, what, label);
    }
}

/* Returns whether the choices are the same, as they must be unless their errors tie or are
 * only rounding. */
static bool assert_same_curve(const lassogrid_curve *a, const lassogrid_validation *v,
                              int64_t index, const char *label) {
    const lassogrid_curve *b = &v->curves[index];
    const int64_t count = lassogrid_result_solutions(b->path)->n_lambdas;
    const double *lambdas = lassogrid_result_solutions(b->path)->lambdas;
    assert_same_result(a->path, b->path, label);
    assert_all_near(a->mean, b->mean, count, 1e-20, "the error", label);
    assert_all_near(a->se, b->se, count, b->mean[0] + 1e-20, "se", label);
    cr_assert_eq(!a->by_fold, !b->by_fold);
    assert_all_near(a->by_fold, b->by_fold, b->by_fold ? count * v->n_folds : 0, 1e-20, "a fold",
                    label);
    assert_near(b->mean[a->at_min], b->mean[b->at_min], 1e-9 * b->mean[b->at_min] + 1e-20,
                "the least", label);
    cr_assert(a->l1_ratio == b->l1_ratio && a->decades_added == b->decades_added, "%s: grown",
              label);
    if (lambdas[a->at_min] != lambdas[b->at_min] || (a->mean[0] > 0 && a->mean[0] < 1e-20)) {
        return false;
    }
    cr_assert(lambdas[a->at_1se] == lambdas[b->at_1se] && a->try_min_ratio == b->try_min_ratio,
              "%s", label);
    assert_all_near(a->predicted_min, b->predicted_min, v->n_rows, 0, "a prediction", label);
    assert_all_near(a->predicted_1se, b->predicted_1se, v->n_rows, 0, "a prediction", label);
    return true;
}

static lassogrid_models *keep(const problem *p, const lassogrid_resampling *resampling,
                              lassogrid_choice choice) {
    lassogrid_models *m = NULL;
    lassogrid_error error;
    cr_assert_eq(lassogrid_keep(&p->x, &p->y, &p->options, resampling, choice, &m, &error),
                 LASSOGRID_OK, "%s", error.message);
    return m;
}

static void assert_kept(const lassogrid_models *m, int64_t t, const lassogrid_curve *c, bool at_1se,
                        const char *label) {
    const lassogrid_solutions *path = lassogrid_result_solutions(c->path);
    const int64_t row = at_1se ? c->at_1se : c->at_min;
    assert_same_model(lassogrid_result_solutions(m->models), t, path, row, label);
    assert_near(m->mean[t], c->mean[row], 1e-6 * c->mean[0], "the error", label);
    assert_near(m->se[t], c->se[row], 1e-6 * c->mean[0], "se", label);
    assert_near(m->lambda_min[t], path->lambdas[c->at_min], 1e-9 * m->lambda_min[t], "min", label);
    assert_near(m->lambda_1se[t], path->lambdas[c->at_1se], 1e-9 * m->lambda_1se[t], "1se", label);
    cr_assert(m->l1_ratio[t] == c->l1_ratio && m->try_min_ratio[t] == c->try_min_ratio, "%s",
              label);
}

/* `alone` is the resampling for a call with one target. Returns how many choices were the same. */
static int assert_validations(const job *j, const lassogrid_resampling *own, bool at_1se) {
    lassogrid_validation *all[TARGETS];
    lassogrid_error error;
    cr_assert_eq(lassogrid_cv(&j->p.x, &j->p.y, &j->p.options, &j->resampling, all, &error),
                 LASSOGRID_OK, "%s: %s", j->label, error.message);
    lassogrid_models *m =
        keep(&j->p, &j->resampling, at_1se ? LASSOGRID_KEEP_1SE : LASSOGRID_KEEP_MIN);
    int same = 0;
    for (int64_t t = 0; t < TARGETS; t++) {
        lassogrid_validation *v = validate_alone(&j->p, *own, t);
        bool is_same = true;
        /* Where to stop polishing an exact fit is a matter of rounding. */
        for (int64_t i = 0; (t != EXACT || j->p.options.lambdas) && i < v->n_curves; i++) {
            is_same = assert_same_curve(&all[t]->curves[i], v, i, label_of(j, t)) && is_same;
        }
        if (is_same && t != EXACT) {
            assert_kept(m, t, &all[t]->curves[all[t]->best], at_1se, label_of(j, t));
        }
        same += is_same;
        cr_assert(!v->fold ||
                  (memcmp(v->fold, m->fold, (size_t)v->n_rows * sizeof *v->fold) == 0 &&
                   memcmp(v->fold, all[t]->fold, (size_t)v->n_rows * sizeof *v->fold) == 0));
        lassogrid_validation_free(v);
        lassogrid_validation_free(all[t]);
    }
    lassogrid_models_free(m);
    return same;
}

Test(targets, curves_and_kept_models_are_each_ones_own) {
    int same = 0, all = 0;
    FOR_EACH_SEED(seed, 10, 75) {
        job *j = draw_job(seed);
        if (seed % 13 == 1 && j->p.options.max_nonzeros == INT64_MAX) {
            j->resampling.l1_ratios = (const double *)j->grid + 4; /* 0.1 and 0.02, or zeros */
            j->resampling.n_l1_ratios = 2;
        }
        if (seed % 9 == 4) {
            j->resampling.validation_x = &j->p.x;
            j->resampling.validation_y = &j->p.y;
        }
        same += assert_validations(j, &j->resampling, seed % 2);
        all += TARGETS;
        free_job(j);
    }
    cr_assert_geq(same, 0.97 * all, "%d of %d", same, all);
}

/* A list of l1_ratios makes a call with one target fit each fold. */
Test(targets, leaving_one_out_in_closed_form_is_fitting_each_fold) {
    FOR_EACH_SEED(seed, 4, 24) {
        job *j = draw_job(25 * (seed / 4) + 5 + seed % 4);
        lassogrid_options *options = &j->p.options;
        options->standardize = options->relax = false;
        options->lower = options->upper = NULL;
        options->n_lambdas = options->lambdas ? 6 : 20;
        options->loss = options->weights ? LASSOGRID_LOSS_SUM : options->loss;
        j->resampling.folds = j->p.x.rows;
        j->resampling.same_lambda = options->weights || seed % 3 == 0;
        lassogrid_resampling each = j->resampling;
        each.l1_ratios = &options->l1_ratio;
        each.n_l1_ratios = 1;
        cr_assert_geq(assert_validations(j, &each, seed % 2), TARGETS - 3);
        free_job(j);
    }
}

/* Tall, with no options. */
static job *plain_job(double l1_ratio) {
    job *j = draw_job(20);
    j->p = j->d.p = (problem){j->d.p.x, j->p.y, problem_of(NULL, NULL, 1, 1).options};
    j->p.options.l1_ratio = l1_ratio;
    j->p.options.n_lambdas = 7;
    for (int64_t i = 0; i < j->p.y.rows; i++) {
        double *row = (double *)j->p.y.data + i * TARGETS;
        row[EXACT] += row[0];
        row[ENORMOUS] = row[1] - row[2];
    }
    return j;
}

/* Unstandardised ridge, with one column 1e8 times the others. */
static job *lopsided_job(data_kind kind, int64_t cols) {
    uint64_t state = 5;
    job *j = room_for(1, sizeof *j);
    j->p = j->d.p = random_problem(kind, on_shim() ? 14 : 30, cols, 1);
    j->p.y = (lassogrid_matrix){draw_targets(&j->p, &state),
                                LASSOGRID_FLOAT64,
                                j->p.x.rows,
                                TARGETS,
                                TARGETS,
                                .col_stride = 1};
    for (int64_t i = 0; i < j->p.x.rows; i++) {
        double *row = (double *)j->p.y.data + i * TARGETS;
        row[EXACT] += row[0];
        row[ENORMOUS] = row[1] - row[2];
        ((double *)j->p.x.data)[i + j->p.x.col_stride] *= 1e8;
    }
    j->p.options.l1_ratio = 0;
    j->p.options.standardize = false;
    j->resampling = lassogrid_default_resampling();
    return j;
}

static int64_t count_by(const lassogrid_models *m, lassogrid_method method) {
    return lassogrid_result_report(m->models)->solved_by[method];
}

/* A target on its own needs a sweep there, so the method tells that it stayed in its batch. */
Test(targets, ridge_batches_columns_of_any_scale) {
    const double factors[8] = {2, 1, 0, 0.5, 1, 1, 0, 1};
    for (int form = 0; form < 4; form++) {
        job *j = lopsided_job(form == 1 ? INDICATORS : CORRELATED, form == 3 ? 40 : 8);
        j->p.options.penalty_factor = form == 2 ? factors : NULL;
        set_grid(&j->p, VALUES(1e3, 10, 1, 0.1, 0.03, 0.01), 6);
        for (int leaves_one = 0; leaves_one < 2; leaves_one++) {
            j->resampling.folds = leaves_one ? j->p.x.rows : 3;
            lassogrid_resampling each = j->resampling;
            each.l1_ratios = &j->p.options.l1_ratio;
            each.n_l1_ratios = 1;
            cr_assert_geq(assert_validations(j, &each, false), TARGETS - 1);
        }
        lassogrid_models *m = keep(&j->p, &j->resampling, LASSOGRID_KEEP_MIN);
        /* The Gram matrix cannot certify a wide fit that nearly interpolates. */
        cr_assert_geq(count_by(m, LASSOGRID_METHOD_RIDGE), form == 3 ? TARGETS / 2 : TARGETS - 1);
        const problem one = alone(&j->p, 0);
        const lassogrid_solutions *s = lassogrid_result_solutions(m->models);
        cr_assert_leq(judge(&one, s, 0, true).gap, s->gap[0] + 1e-13);
        lassogrid_models_free(m);
        free_job(j);
    }
}

/* The last form has a row that dwarfs the others, so that its fold must form its own. */
Test(targets, wide_folds_take_their_products_from_the_whole) {
    double weights[30];
    for (int i = 0; i < COUNT(weights); i++) {
        weights[i] = 1 + 0.3 * (i % 4);
    }
    for (int form = 0; form < 4; form++) {
        job *j = lopsided_job(CORRELATED, 40);
        const lassogrid_matrix *x = &j->p.x;
        for (int64_t at = 0; at < x->rows * x->cols; at++) {
            double *value = (double *)x->data + at;
            *value = 3 + *value * (at / x->rows == 1 ? 1e-8 : 1) *
                             (form == 3 && at % x->rows == 0 ? 1e3 : 1);
        }
        j->p.options.intercept = form != 1;
        j->p.options.weights = form == 2 ? weights : NULL;
        j->p.options.loss = form == 2 ? LASSOGRID_LOSS_SUM : LASSOGRID_LOSS_MEAN;
        set_grid(&j->p, VALUES(30, 1, 0.1), 3);
        j->resampling.folds = 4;
        cr_assert_geq(assert_validations(j, &j->resampling, false), TARGETS - 1);
        free_job(j);
    }
}

Test(targets, ridge_at_zero_is_least_squares) {
    const double factors[8] = {2, 1, 0, 0.5, 1, 1, 0, 1};
    for (int form = 0; form < 4; form++) {
        job *j = form == 0 ? plain_job(0) : lopsided_job(form == 1 ? INDICATORS : CORRELATED, 8);
        j->p.options.penalty_factor = form == 2 ? factors : NULL;
        set_grid(&j->p, VALUES(0), 1);
        lassogrid_models *m = keep(&j->p, NULL, LASSOGRID_KEEP_ONLY);
        const lassogrid_solutions *s = lassogrid_result_solutions(m->models);
        cr_assert_geq(count_by(m, LASSOGRID_METHOD_LEAST_SQUARES), TARGETS - 1);
        double flops = 0;
        for (int64_t t = 0; t < TARGETS; t++) {
            const problem one = alone(&j->p, t);
            lassogrid_result *own = solve(&one);
            assert_same_model(s, t, lassogrid_result_solutions(own), 0, label_of(j, t));
            assert_least_squares(&one, s, t, NULL, label_of(j, t));
            flops += lassogrid_result_report(own)->flops;
            lassogrid_result_free(own);
        }
        /* With dependent columns, each target goes alone. */
        cr_assert(form == 1 || lassogrid_result_report(m->models)->flops < flops / 2);
        lassogrid_models_free(m);
        double grid[70] = {0};
        for (int i = 2; i < COUNT(grid); i++) {
            grid[i] = pow(0.9, i);
        }
        set_grid(&j->p, grid, form == 0 && !on_shim() ? COUNT(grid) : 4);
        j->resampling.folds = form == 3 ? j->p.x.rows : 5;
        lassogrid_resampling each = j->resampling;
        each.l1_ratios = &j->p.options.l1_ratio;
        each.n_l1_ratios = 1;
        cr_assert_geq(assert_validations(j, &each, false), TARGETS - 1);
        free_job(j);
    }
}

Test(targets, a_nearly_exact_fit_keeps_the_digits_of_its_ridge_errors) {
    job *j = plain_job(0);
    for (int64_t i = 0; i < j->p.y.rows; i++) {
        double *row = (double *)j->p.y.data + i * TARGETS;
        row[1] = element(&j->p.x, i, 0) + 1e-6 * row[0];
    }
    j->p.y.cols = 2;
    j->p.options.n_lambdas = 100;
    j->p.options.min_ratio = 1e-13;
    lassogrid_validation *both[2], *own = validate_alone(&j->p, j->resampling, 1);
    cr_assert_eq(lassogrid_cv(&j->p.x, &j->p.y, &j->p.options, &j->resampling, both, NULL),
                 LASSOGRID_OK);
    cr_assert_lt(own->curves->mean[99], 1e-9 * own->curves->mean[0]);
    for (int64_t row = 0; row < 100; row++) {
        ASSERT_NEAR(both[1]->curves->mean[row] / own->curves->mean[row], 1, 1e-7);
    }
    lassogrid_validation_free(both[0]);
    lassogrid_validation_free(both[1]);
    lassogrid_validation_free(own);
    free_job(j);
}

Test(targets, with_no_penalised_feature_lambda_max_is_zero) {
    job *j = plain_job(1);
    j->p.options.penalty_factor = (const double[64]){0};
    set_grid(&j->p, VALUES(0.1), 1);
    lassogrid_models *m = keep(&j->p, NULL, LASSOGRID_KEEP_ONLY);
    for (int64_t t = 0; t < TARGETS; t++) {
        const problem one = alone(&j->p, t);
        cr_assert_eq(m->lambda_max[t], 0);
        assert_least_squares(&one, lassogrid_result_solutions(m->models), t, NULL, label_of(j, t));
    }
    lassogrid_models_free(m);
    free_job(j);
}

Test(targets, a_criterion_keeps_its_least) {
    job *j = plain_job(1);
    for (lassogrid_choice choice = LASSOGRID_KEEP_AIC; choice <= LASSOGRID_KEEP_BIC; choice++) {
        lassogrid_models *m = keep(&j->p, NULL, choice);
        cr_assert(!m->mean && !m->fold);
        for (int64_t t = 0; t < TARGETS; t++) {
            const problem one = alone(&j->p, t);
            lassogrid_result *own = solve(&one);
            const lassogrid_solutions *path = lassogrid_result_solutions(own);
            double values[2][7] = {{0}}, variance, *value = values[choice == LASSOGRID_KEEP_BIC];
            cr_assert_eq(lassogrid_criteria(&one.x, &one.y, &one.options, path, values[0],
                                            values[1], &variance, NULL) == LASSOGRID_OK,
                         t != CONSTANT);
            int64_t least = 0;
            for (int64_t row = 0; row < path->n_lambdas; row++) {
                least = value[row] < value[least] ? row : least;
            }
            assert_same_model(lassogrid_result_solutions(m->models), t, path, least,
                              label_of(j, t));
            lassogrid_result_free(own);
        }
        lassogrid_models_free(m);
    }
    free_job(j);
}

Test(targets, the_pooled_lambda_has_the_least_sum_of_errors) {
    job *j = plain_job(0);
    set_grid(&j->p, VALUES(1e-3, 100, 0.05, 1), 4);
    lassogrid_models *m = keep(&j->p, &j->resampling, LASSOGRID_KEEP_POOLED);
    lassogrid_validation *own[TARGETS];
    double sums[4] = {0};
    int64_t best = 0;
    for (int64_t t = 0; t < TARGETS; t++) {
        own[t] = validate_alone(&j->p, j->resampling, t);
        for (int64_t row = 0; row < 4; row++) {
            sums[row] += own[t]->curves->mean[row];
        }
    }
    for (int64_t row = 0; row < 4; row++) {
        best = sums[row] < sums[best] ? row : best;
    }
    for (int64_t t = 0; t < TARGETS; t++) {
        const lassogrid_curve *c = own[t]->curves;
        assert_same_model(lassogrid_result_solutions(m->models), t,
                          lassogrid_result_solutions(c->path), best, label_of(j, t));
        ASSERT_NEAR(m->mean[t], c->mean[best], 1e-9 * c->mean[best]);
        lassogrid_validation_free(own[t]);
    }
    lassogrid_models_free(m);
    free_job(j);
}

Test(targets, each_may_have_its_own_lambda) {
    double lambdas[TARGETS];
    for (int t = 0; t < TARGETS; t++) {
        lambdas[t] = t % 8 ? pow(0.6, t * 7 % TARGETS) : 0;
    }
    for (int form = 0; form < 4; form++) {
        job *j = form < 3 ? plain_job(0.5 * form) : lopsided_job(CORRELATED, 8);
        set_grid(&j->p, lambdas, TARGETS);
        lassogrid_models *m = keep(&j->p, NULL, LASSOGRID_KEEP_EACH);
        cr_assert(!m->mean && !m->fold);
        cr_assert(form % 3 || count_by(m, LASSOGRID_METHOD_RIDGE) == TARGETS - 4);
        for (int64_t t = 0; t < TARGETS; t++) {
            problem one = alone(&j->p, t);
            set_grid(&one, lambdas + t, 1);
            lassogrid_result *own = solve(&one);
            assert_same_model(lassogrid_result_solutions(m->models), t,
                              lassogrid_result_solutions(own), 0, label_of(j, t));
            lassogrid_result_free(own);
        }
        lassogrid_models_free(m);
        free_job(j);
    }
}

static void assert_same_kept(const problem *plain, const problem *other, const char *label) {
    lassogrid_models *a = keep(plain, NULL, LASSOGRID_KEEP_MIN);
    lassogrid_models *b = keep(other, NULL, LASSOGRID_KEEP_MIN);
    assert_same_result(b->models, a->models, label);
    assert_all_near(b->mean, a->mean, plain->y.cols, 0, "the error", label);
    lassogrid_models_free(a);
    lassogrid_models_free(b);
}

/* With so little memory, each batch also stages the folds for itself. */
Test(targets, x_may_be_streamed_or_split) {
    for (int form = 0; form < (on_shim() ? 1 : 4); form++) {
        problem p = random_problem(CORRELATED, form == 3 ? 40 : 9000, form == 3 ? 2000 : 12, 1);
        const problem more = random_problem(CORRELATED, p.x.rows, 3, 1);
        p.y = more.x; /* its first column is X's */
        p.y.data = (const double *)p.y.data + p.y.rows;
        p.y.cols = 2;
        p.options.l1_ratio = form % 2 ? 0 : 1 - 0.25 * form;
        set_grid(&p, VALUES(0.3, 0.1, 0.03), 3);
        problem stored = p;
        const mapping m = map_copy(&p.x, form % 2, 0, MAP_SHARED);
        stored.x = m.x;
        stored.options.memory = LASSOGRID_LEAST_MEMORY;
        assert_same_kept(&p, &stored, "streamed");
        cluster c;
        deal_shares(&c, &p.x, form < 2 ? LASSOGRID_BY_ROWS : LASSOGRID_BY_COLUMNS, 2, 0);
        cr_assert_eq(join_ranks(&c), LASSOGRID_OK);
        stored = (problem){c.whole, p.y, p.options};
        assert_same_kept(&p, &stored, "split");
        dismiss_ranks(&c);
        unmap(m);
        free_problem(&more);
        free_problem(&p);
    }
}

Test(targets, a_few_on_wide_data_take_turns) {
    job *j = draw_job(15);
    const problem wide = random_problem(CORRELATED, j->p.y.rows, 400, 1);
    problem p = {wide.x, j->p.y, wide.options};
    p.y.cols = 2;
    p.options.n_lambdas = 5;
    p.options.threads = 2;
    lassogrid_validation *both[2];
    cr_assert_eq(lassogrid_cv(&p.x, &p.y, &p.options, &j->resampling, both, NULL), LASSOGRID_OK);
    for (int64_t t = 0; t < 2; t++) {
        lassogrid_validation *own = validate_alone(&p, j->resampling, t);
        cr_assert(assert_same_curve(both[t]->curves, own, 0, "wide"));
        lassogrid_validation_free(own);
        lassogrid_validation_free(both[t]);
    }
    free_problem(&wide);
    free_job(j);
}

Test(targets, paths_that_outgrow_the_memory_say_what_to_do) {
    enum { MANY = 400 };
    problem p = random_problem(CORRELATED, 60, 30, 1);
    p.options.device = "cpu";
    p.options.n_lambdas = 100;
    p.options.memory = 4 << 20; /* which holds their rows, but not their coefficients */
    p.y.cols = MANY;
    p.y.col_stride = 0;
    lassogrid_result *results[MANY];
    lassogrid_validation *validations[MANY];
    lassogrid_error error;
    cr_assert_eq(lassogrid_path(&p.x, &p.y, &p.options, results, &error), LASSOGRID_NO_MEMORY);
    cr_assert(strstr(error.message, "the 400 paths need about") && strstr(error.message, "keep"));
    cr_assert_eq(lassogrid_cv(&p.x, &p.y, &p.options, NULL, validations, &error),
                 LASSOGRID_NO_MEMORY);
    cr_assert(strstr(error.message, "the 400 paths need about"), "%s", error.message);
    lassogrid_models_free(keep(&p, NULL, LASSOGRID_KEEP_BIC));
    free_problem(&p);
}

static void expect_refusal(const job *j, lassogrid_choice choice, const char *words) {
    lassogrid_models *m = (lassogrid_models *)j;
    lassogrid_error error;
    ASSERT_REFUSED(
        lassogrid_keep(&j->p.x, &j->p.y, &j->p.options, &j->resampling, choice, &m, &error), error,
        words);
    cr_assert_null(m);
}

Test(targets, refusals_name_the_cause_and_the_target) {
    for (int mix = 0; mix < 2; mix++) {
        job *j = plain_job(mix);
        double *y = (double *)j->p.y.data;
        expect_refusal(j, LASSOGRID_KEEP_ONLY, "the grid has 7 λ");
        expect_refusal(j, LASSOGRID_KEEP_POOLED, "needs lambdas");
        expect_refusal(j, LASSOGRID_KEEP_EACH, "one for each of y's 18 columns");
        expect_refusal(j, (lassogrid_choice)9, "the choice to keep is 9");
        y[2 * TARGETS + 13] = 1e200;
        expect_refusal(j, LASSOGRID_KEEP_MIN, "for column 13 of y, y is too large");
        y[2 * TARGETS + 13] = NAN;
        y[0] = 1e200; /* which only solving would find */
        expect_refusal(j, LASSOGRID_KEEP_MIN, "y is NaN at row 2, column 13");
        y[0] = 0;
        set_grid(&j->p, VALUES(0.1), 1);
        expect_refusal(j, LASSOGRID_KEEP_ONLY, "y is NaN at row 2, column 13");
        const problem one = alone(&j->p, 0);
        j->resampling.validation_x = &one.x;
        j->resampling.validation_y = &one.y;
        expect_refusal(j, LASSOGRID_KEEP_MIN, "y has 1 columns, but 18");
        free_job(j);
    }
}
