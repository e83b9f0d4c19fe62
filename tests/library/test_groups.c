/* Feature groups and joint targets. The tests of the other families take them through each way of
 * holding X, weights, ridge, relax and ledgers. */
#include "family_fits.h"

enum { ALL_EXTRAS = WEIGHTED | OFFSET | STARTS | STRATA };

static double weight(const lassogrid_solutions *s, int64_t row, int64_t output, int64_t feature) {
    return coefficient(s, row * outputs_of(s) + output, feature);
}

static double *column_of(const lassogrid_matrix *m, int64_t j) {
    return (double *)m->data + j * m->rows;
}

static bool share_a_group(const problem *p, int64_t a, int64_t b) {
    const int64_t *labels = p->options.feature_groups;
    return labels ? labels[a] == labels[b] : a == b;
}

static double group_size(const problem *p, int64_t j) {
    double size = 0;
    for (int64_t other = 0; other < p->x.cols; other++) {
        size += share_a_group(p, j, other);
    }
    return size;
}

/* ---- Closed forms ---- */

enum { ORDER = 8, COLS = ORDER - 2, TARGETS = 3 };

/* Column j of a Hadamard matrix, after the constant one. */
static double sign_at(int i, int j) { return __builtin_parity((unsigned)(i & (j + 1))) ? -1 : 1; }

/* The targets' least squares on those columns; the last column is left out of X, as noise. */
static const double FITS[TARGETS][ORDER - 1] = {
    {3, -1, 4, 0.5, 0.25, 2, 1}, {-1, 0.5, 0, 2, -0.5, 0.125, 1}, {0.5, 1, -2, 0, 0.25, -0.75, -3}};

/* The norm of the fits in j's group, over all it pays for one unit of norm. */
static double pull_on(const problem *p, int j) {
    double squares = 0;
    for (int k = 0; k < TARGETS; k++) {
        for (int other = 0; other < COLS; other++) {
            squares += (k < p->y.cols && share_a_group(p, j, other)) * pow(FITS[k][other], 2);
        }
    }
    return sqrt(squares / group_size(p, j)) / option_at(p->options.penalty_factor, j, 1);
}

/* Each group's fit shrinks along itself. Column j is (j + 1)·sign + j. */
static void assert_shrunk(const problem *p, const lassogrid_solutions *s, int64_t row) {
    const double l1 = s->lambdas[row] * p->options.l1_ratio, l2 = s->lambdas[row] - l1;
    for (int k = 0; k < p->y.cols; k++) {
        double intercept = 10 * k;
        for (int j = 0; j < p->x.cols; j++) {
            const double factor =
                option_at(p->options.penalty_factor, j, 1) * sqrt(group_size(p, j));
            const double kept = fmax(0, 1 - l1 / pull_on(p, j)) / (1 + l2 * factor);
            const double expected = kept * FITS[k][j] / (j + 1);
            ASSERT_NEAR(weight(s, row, k, j), expected, kept > 0 ? 1e-6 : 0);
            intercept -= expected * j;
        }
        ASSERT_NEAR(s->intercept[row * p->y.cols + k], intercept, 1e-5);
    }
}

Test(groups, orthogonal_columns_have_a_closed_form) {
    double x[COLS * ORDER], y[TARGETS * ORDER] = {0};
    for (int at = 0; at < COLS * ORDER; at++) {
        const int j = at / ORDER;
        x[at] = (j + 1) * sign_at(at % ORDER, j) + j;
    }
    for (int at = 0; at < TARGETS * ORDER; at++) {
        const int k = at / ORDER;
        y[at] = 10 * k;
        for (int j = 0; j < ORDER - 1; j++) {
            y[at] += FITS[k][j] * sign_at(at % ORDER, j);
        }
    }
    const int64_t labels[] = {7, -2, 7, 0, -2, 7};
    const double factors[] = {2, 0.5, 2, 1.5, 0.5, 2};
    for (int trial = 0; trial < 6; trial++) {
        problem p = problem_of(x, y, ORDER, COLS);
        p.options.feature_groups = trial % 3 == 1 ? NULL : labels;
        p.options.joint = trial % 3 > 0;
        p.y.cols = p.options.joint ? TARGETS : 1;
        p.options.penalty_factor = trial < 3 ? NULL : factors;
        p.options.l1_ratio = trial < 3 ? 1 : 0.6;
        p.options.tol = 1e-12;
        p.options.n_lambdas = on_shim() ? 6 : 60;
        p.options.min_ratio = 0.02;
        lassogrid_result *result = solve_optimally(&p, 2, "orthogonal");
        const lassogrid_solutions *s = lassogrid_result_solutions(result);
        const lassogrid_report *report = lassogrid_result_report(result);
        double top = 0;
        for (int j = 0; j < COLS; j++) {
            top = fmax(top, pull_on(&p, j) / p.options.l1_ratio);
        }
        ASSERT_NEAR(report->lambda_max, top, 1e-13 * top);
        cr_assert(outputs_of(s) == p.y.cols && s->coef_start[p.y.cols] == 0);
        cr_assert_eq(report->solved_by[LASSOGRID_METHOD_NEWTON], s->n_lambdas - 1);
        for (int64_t row = 1; row < s->n_lambdas; row++) {
            assert_shrunk(&p, s, row);
        }
        lassogrid_result_free(result);
    }
}

/* ---- Groups that change nothing ---- */

Test(groups, of_one_are_the_lasso) {
    const int64_t labels[] = {4, INT64_MIN, 0, INT64_MAX, -1, 2};
    for (lassogrid_family family = 0; family < LASSOGRID_FAMILY_COUNT; family++) {
        const drawn d = draw_family(family, ALL_EXTRAS, 40, COUNT(labels));
        problem p = d.p;
        p.options.feature_groups = labels;
        p.options.joint = family <= LASSOGRID_POISSON; /* of one target */
        assert_same_models(&d.p, &p, 0, d.label);
        free_drawn(&d);
    }
}

/* A pair whose second column is constant or excluded is its first, with a factor of √2. */
Test(groups, of_one_are_the_lasso_beside_larger_ones) {
    const int64_t labels[] = {0, 1, 2, 3, 4, 5, 0, 3};
    for (lassogrid_family family = 0; family < LASSOGRID_FAMILY_COUNT; family++) {
        drawn d = draw_family(family, ALL_EXTRAS, 40, COUNT(labels));
        for (int i = 0; i < 40; i++) {
            column_of(&d.p.x, 6)[i] = 2.5;
        }
        d.p.options.l1_ratio = family % 2 ? 0.5 : 1;
        problem p = d.p;
        p.options.feature_groups = labels;
        p.options.penalty_factor = VALUES(1, 1, 1, 1, 1, 1, 1, INFINITY);
        d.p.options.penalty_factor = VALUES(M_SQRT2, 1, 1, M_SQRT2, 1, 1, 1, INFINITY);
        assert_same_models(&d.p, &p, 0, d.label);
        free_drawn(&d);
    }
}

/* ---- Statements of one problem ---- */

/* Asserts that at each λ of b, every output has a's coefficients at the listed places, times
 * `factor`. With fewer outputs in a, its last stands for the rest. */
static void assert_mapped(const problem *a, const problem *b, const int64_t *places, double factor,
                          const char *label) {
    lassogrid_result *first = solve(a), *second = solve_optimally(b, 2, label);
    const lassogrid_solutions *s = lassogrid_result_solutions(first);
    const lassogrid_solutions *t = lassogrid_result_solutions(second);
    cr_assert(s->n_lambdas == t->n_lambdas && s->coef_start[s->n_lambdas * outputs_of(s)] > 0);
    for (int64_t at = 0; at < t->n_lambdas * outputs_of(t); at++) {
        const int64_t row = at / outputs_of(t), k = at % outputs_of(t);
        for (int64_t j = 0; j < b->x.cols; j++) {
            const double expected =
                factor *
                weight(s, row, k < outputs_of(s) ? k : outputs_of(s) - 1, places ? places[j] : j);
            cr_assert(fabs(weight(t, row, k, j) - expected) <= 2e-5 * (1 + fabs(expected)),
                      "%s, λ %ld, output %ld, feature %ld: %.9g, not %.9g", label, row, k, j,
                      weight(t, row, k, j), expected);
        }
    }
    lassogrid_result_free(first);
    lassogrid_result_free(second);
}

/* The problem on these columns, which are copied to `room`. */
static problem pick_columns(problem p, const int64_t *columns, int64_t count, double *room) {
    for (int64_t at = 0; at < count * p.x.rows; at++) {
        room[at] = element(&p.x, at % p.x.rows, columns[at / p.x.rows]);
    }
    p.x.data = room;
    p.x.cols = count;
    return p;
}

Test(groups, labels_that_are_not_adjacent_give_the_answer_of_sorted_ones) {
    const int64_t scattered[] = {INT64_MAX, -3, INT64_MAX, 8, -3, INT64_MAX, INT64_MIN, INT64_MIN};
    const int64_t order[] = {6, 7, 1, 4, 3, 0, 2, 5}, sorted[] = {0, 0, 1, 1, 2, 3, 3, 3};
    double x[8 * 40];
    FOR_EACH_GROUPED(model) {
        drawn d = draw_model(model, ALL_EXTRAS, 40, 8);
        problem p = pick_columns(d.p, order, 8, x);
        d.p.options.feature_groups = scattered;
        p.options.feature_groups = sorted;
        assert_mapped(&d.p, &p, order, 1, d.label);
        free_drawn(&d);
    }
}

/* Halves of a weight have 1/√2 of its norm, which the group's √2 makes up. */
Test(groups, a_column_and_its_duplicate_take_half_of_the_lassos_weight_each) {
    const int64_t twice[] = {0, 1, 2, 3, 0, 1, 2, 3};
    double x[8 * 40];
    FOR_EACH_GROUPED(model) {
        drawn d = draw_model(model, ALL_EXTRAS, 40, 4);
        d.p.options.feature_groups = NULL;
        problem p = pick_columns(d.p, twice, 8, x);
        p.options.feature_groups = twice;
        assert_mapped(&d.p, &p, twice, 0.5, d.label);
        free_drawn(&d);
    }
}

/* Column 2 is constant, and 4 is column 0 in other units. */
Test(groups, a_constant_column_gets_0_and_a_duplicate_an_equal_share) {
    FOR_EACH_GROUPED(model) {
        drawn d = draw_model(model, IN_GROUPS | WEIGHTED, 40, 7);
        for (int i = 0; i < 40; i++) {
            column_of(&d.p.x, 2)[i] = model % 2 ? 0 : 0.1;
            column_of(&d.p.x, 4)[i] = 1 - 4 * element(&d.p.x, i, 0);
        }
        d.p.options.min_ratio = 0.02;
        lassogrid_result *result = solve_optimally(&d.p, 2, d.label);
        const lassogrid_solutions *s = lassogrid_result_solutions(result);
        double largest = 0;
        for (int64_t at = 0; at < s->n_lambdas * outputs_of(s); at++) {
            cr_assert(coefficient(s, at, 2) == 0 && isfinite(s->intercept[at]), "%s", d.label);
            ASSERT_NEAR(-4 * coefficient(s, at, 4), coefficient(s, at, 0), 1e-5);
            largest = fmax(largest, fabs(coefficient(s, at, 0)));
        }
        cr_assert_gt(largest, 1e-3, "%s: %g", d.label, largest);
        lassogrid_result_free(result);
        free_drawn(&d);
    }
}

Test(groups, doubled_factors_or_a_summed_loss_only_rescale_lambda) {
    const double lambdas[] = {0.1, 0.03}, halved[] = {0.05, 0.015}, summed[] = {8, 2.4};
    FOR_EACH_GROUPED(model) {
        drawn d = draw_model(model, OFFSET, 40, 6);
        set_grid(&d.p, lambdas, 2);
        problem p = d.p;
        set_grid(&p, summed, 2);
        p.options.loss = LASSOGRID_LOSS_SUM;
        assert_mapped(&d.p, &p, NULL, 1, d.label);
        d.p.options.l1_ratio = 0.7;
        p = d.p;
        set_grid(&p, halved, 2);
        p.options.penalty_factor = VALUES(2, 2, 2, 2, 2, 2);
        assert_mapped(&d.p, &p, NULL, 1, d.label);
        free_drawn(&d);
    }
}

/* Three copies have three times the loss, and √3 times the norm. */
Test(groups, copies_of_a_joint_target_each_get_its_own_lasso) {
    for (lassogrid_family family = 0; family <= LASSOGRID_POISSON; family++) {
        drawn d = draw_family(family, WEIGHTED | OFFSET | (family == 1 ? IN_GROUPS : 0), 40, 6);
        problem copies = d.p;
        copies.y.cols = 3;
        copies.y.col_stride = 0;
        copies.options.joint = true;
        assert_mapped(&d.p, &copies, NULL, 1, d.label); /* the grids follow λmax */
        free_drawn(&d);
    }
}

Test(groups, a_constant_joint_target_has_only_an_intercept_and_changes_nothing) {
    for (int is_poisson = 0; is_poisson < 2; is_poisson++) {
        const drawn d = draw_family(is_poisson ? LASSOGRID_POISSON : LASSOGRID_GAUSSIAN,
                                    JOINTLY | WEIGHTED, 40, 6);
        problem two = d.p;
        two.y.cols = 2;
        for (int i = 0; i < 40; i++) {
            column_of(&d.p.y, 2)[i] = 3;
        }
        lassogrid_result *with = solve_optimally(&d.p, 2, d.label), *without = solve(&two);
        const lassogrid_solutions *s = lassogrid_result_solutions(with);
        const lassogrid_solutions *t = lassogrid_result_solutions(without);
        for (int64_t row = 0; row < s->n_lambdas; row++) {
            ASSERT_NEAR(s->objective[row], t->objective[row], 1e-9 * t->objective[row]);
            ASSERT_NEAR(s->r2[row], t->r2[row], 1e-5);
            ASSERT_NEAR(s->intercept[3 * row + 2], is_poisson ? log(3) : 3, 1e-10);
            for (int at = 0; at < 3 * 6; at++) {
                const int k = at / 6, j = at % 6;
                ASSERT_NEAR(weight(s, row, k, j), k < 2 ? weight(t, row, k, j) : 0,
                            k < 2 ? 1e-5 : 1e-10);
            }
        }
        lassogrid_result_free(with);
        lassogrid_result_free(without);
        free_drawn(&d);
    }
}

Test(groups, constant_joint_targets_alone_have_a_finite_path) {
    problem p = problem_of(VALUES(1, 3, 2, 5, 0, 1, 1, 4), VALUES(2, 2, 2, 2, 0, 0, 0, 0), 4, 2);
    p.y.cols = 2;
    p.options.joint = true;
    p.options.n_lambdas = 3;
    lassogrid_result *result = solve(&p);
    const lassogrid_solutions *s = lassogrid_result_solutions(result);
    cr_assert(s->n_outputs == 2 && s->coef_start[2 * s->n_lambdas] == 0);
    for (int64_t row = 0; row < s->n_lambdas; row++) {
        cr_assert(s->converged[row] && isfinite(s->lambdas[row] + s->r2[row] + s->objective[row]));
        ASSERT_NEAR(s->intercept[2 * row], 2, 1e-15);
        ASSERT_NEAR(s->intercept[2 * row + 1], 0, 1e-15);
    }
    lassogrid_result_free(result);
}

Test(groups, several_targets_are_separate_without_joint) {
    for (lassogrid_family family = 0; family <= LASSOGRID_POISSON; family++) {
        drawn d = draw_family(family, IN_GROUPS | JOINTLY | OFFSET, 30, 6);
        d.p.options.joint = false;
        lassogrid_result *results[SEEDED_CLASSES];
        cr_assert_eq(lassogrid_path(&d.p.x, &d.p.y, &d.p.options, results, NULL), LASSOGRID_OK);
        for (int k = 0; k < SEEDED_CLASSES; k++) {
            problem one = d.p;
            one.y.data = column_of(&d.p.y, k);
            one.y.cols = 1;
            assert_optimal(&one, lassogrid_result_solutions(results[k]), 2, d.label);
            lassogrid_result_free(results[k]);
        }
        free_drawn(&d);
    }
}

/* More than any array that is sized for classes holds. */
Test(groups, joint_targets_may_outnumber_the_most_classes) {
    enum { MANY = LASSOGRID_MAX_CLASSES + 30 };
    if (on_shim()) {
        cr_skip_test("it is too slow on the shim");
    }
    drawn d = draw_family(LASSOGRID_GAUSSIAN, 0, 10, 2);
    d.p.options.n_lambdas = 3;
    problem copies = d.p;
    copies.y.cols = MANY;
    copies.options.tol = 1e-9; /* the gap's rounding floor rises with the targets */
    copies.y.col_stride = 0;
    copies.options.joint = true;
    lassogrid_result *one = solve(&d.p), *many = solve(&copies);
    const lassogrid_solutions *s = lassogrid_result_solutions(one);
    const lassogrid_solutions *t = lassogrid_result_solutions(many);
    cr_assert(t->n_outputs == MANY && lassogrid_result_report(many)->unconverged == 0);
    for (int64_t at = 0; at < 3 * MANY; at++) {
        const int64_t row = at / MANY;
        ASSERT_NEAR(t->lambdas[row], sqrt(MANY) * s->lambdas[row], 1e-10);
        ASSERT_NEAR(t->intercept[at], s->intercept[row], 1e-5);
        ASSERT_NEAR(coefficient(t, at, 0), coefficient(s, row, 0), 1e-5);
        ASSERT_NEAR(coefficient(t, at, 1), coefficient(s, row, 1), 1e-5);
    }
    lassogrid_result_free(one);
    lassogrid_result_free(many);
    free_drawn(&d);
}

/* ---- Options, by the referee ---- */

/* Returns how many (λ, output, feature) are 0, after asserting that a group is all 0 or has no 0.
 */
static int64_t count_zeros(const problem *p, const lassogrid_solutions *s, const char *label) {
    const int64_t cols = p->x.cols, outputs = outputs_of(s);
    int64_t zeros = 0;
    for (int64_t at = 0; at < s->n_lambdas * outputs * cols; at++) {
        const int64_t line = at / cols, j = at % cols;
        const int64_t first = p->options.joint ? line - line % outputs : line;
        const bool is_zero = coefficient(s, line, j) == 0;
        for (int64_t other = 0; other <= j; other++) {
            cr_assert(!share_a_group(p, j, other) || is_zero == (coefficient(s, first, other) == 0),
                      "%s, λ %ld: features %ld and %ld", label, line / outputs, j, other);
        }
        zeros += is_zero;
    }
    return zeros;
}

Test(groups, enter_whole_and_are_optimal_under_each_option) {
    FOR_EACH_GROUPED(model) {
        for (int form = on_shim() ? model % 4 : 0; form < 4; form += on_shim() ? 4 : 1) {
            drawn d = draw_model(model, form % 2 ? ALL_EXTRAS : 0, 40, 10);
            d.p.options.intercept = form != 1;
            d.p.options.standardize = form != 2;
            d.p.options.loss = form == 3 ? LASSOGRID_LOSS_SUM : LASSOGRID_LOSS_MEAN;
            d.p.options.l1_ratio = form < 2 ? 1 : 0.4;
            for (int i = 0; i < 40; i++) {
                column_of(&d.p.x, 0)[i] += 3;
            }
            lassogrid_result *result = solve_optimally(&d.p, 4, d.label);
            const lassogrid_solutions *s = lassogrid_result_solutions(result);
            cr_assert_gt(count_zeros(&d.p, s, d.label), 10 * outputs_of(s), "%s", d.label);
            for (int64_t at = 0; form == 1 && at < s->n_lambdas * outputs_of(s); at++) {
                cr_assert_eq(s->intercept[at], 0, "%s", d.label);
            }
            lassogrid_result_free(result);
            free_drawn(&d);
        }
    }
}

/* Columns 1 and 5 are unpenalised, and 2 and 3 are excluded. */
Test(groups, unpenalised_ones_are_always_in_and_excluded_columns_never) {
    FOR_EACH_GROUPED(model) {
        drawn d = draw_model(model, IN_GROUPS | ALL_EXTRAS, 60, 9);
        d.p.options.penalty_factor = VALUES(0.5, 0, INFINITY, INFINITY, 0.5, 0, 0.5, 3, 1);
        lassogrid_result *result = solve_optimally(&d.p, 4, d.label);
        const lassogrid_solutions *s = lassogrid_result_solutions(result);
        cr_assert_eq(s->coef_start[outputs_of(s)], 2 * outputs_of(s), "%s", d.label);
        for (int64_t at = 0; at < s->n_lambdas * outputs_of(s); at++) {
            cr_assert(coefficient(s, at, 1) != 0 && coefficient(s, at, 5) != 0 &&
                          coefficient(s, at, 2) == 0 && coefficient(s, at, 3) == 0,
                      "%s", d.label);
        }
        const double below = 0.9999 * s->lambdas[0];
        lassogrid_result_free(result);
        set_grid(&d.p, &below, 1);
        result = solve_optimally(&d.p, 1, d.label);
        s = lassogrid_result_solutions(result);
        cr_assert_gt(s->coef_start[outputs_of(s)], 2 * outputs_of(s), "%s", d.label);
        lassogrid_result_free(result);
        free_drawn(&d);
    }
}

Test(groups, columns_of_very_different_scales_need_no_standardising) {
    const double scales[] = {1e-4, 1, 1e3, 1, 1, 1e-3, 30}, lambdas[] = {10, 0.1, 1e-3, 1e-4};
    FOR_EACH_GROUPED(model) {
        drawn d = draw_model(model, IN_GROUPS, 60, COUNT(scales));
        for (int at = 0; at < 60 * COUNT(scales); at++) {
            column_of(&d.p.x, 0)[at] *= scales[at / 60];
        }
        d.p.options.standardize = false;
        d.p.options.tol = 1e-6;
        set_grid(&d.p, lambdas, COUNT(lambdas));
        lassogrid_result_free(solve_optimally(&d.p, COUNT(lambdas), d.label));
        free_drawn(&d);
    }
}

/* So many are active that the factor is one of the rows. Two columns are twins. */
Test(groups, are_optimal_where_their_features_far_outnumber_the_rows) {
    enum { ROWS = 12, WIDE = 60 };
    if (on_cuda()) {
        cr_skip_test("only the CPU reweighs");
    }
    FOR_EACH_GROUPED(model) {
        drawn d = draw_model(model, 0, ROWS, WIDE);
        int64_t labels[WIDE];
        for (int j = 0; j < WIDE; j++) {
            labels[j] = j / 10;
        }
        memcpy(column_of(&d.p.x, WIDE - 1), column_of(&d.p.x, 0), ROWS * sizeof(double));
        d.p.options.feature_groups = d.p.options.joint ? NULL : labels;
        d.p.options.l1_ratio = model % 2 ? 1 : 0.5;
        d.p.options.tol = 1e-8;
        d.p.options.min_ratio = 0.05;
        lassogrid_result_free(solve_optimally(&d.p, 2, d.label));
        free_drawn(&d);
    }
}

/* The first group has more columns than X has rows, or they are all the levels of a factor. */
Test(groups, need_not_have_full_rank) {
    enum { ROWS = 20, WIDE = 30 };
    int64_t labels[WIDE];
    FOR_EACH_GROUPED(model) {
        for (int is_large = 0; is_large < 2; is_large++) {
            drawn d = draw_model(model, 0, ROWS, is_large ? WIDE : 8);
            for (int j = 0; j < WIDE; j++) {
                labels[j] = j < (is_large ? ROWS + 5 : 4) ? 0 : 1 + j % 2;
            }
            for (int at = 0; !is_large && at < 4 * ROWS; at++) {
                column_of(&d.p.x, 0)[at] = at % ROWS % 4 == at / ROWS;
            }
            d.p.options.feature_groups = labels;
            d.p.options.tol = 1e-8;
            d.p.options.min_ratio = 0.05;
            lassogrid_result *result = solve_optimally(&d.p, 2, d.label);
            const lassogrid_solutions *s = lassogrid_result_solutions(result);
            double size = 0;
            for (int64_t k = 0; k < outputs_of(s); k++) {
                size += fabs(weight(s, s->n_lambdas - 1, k, 0));
            }
            cr_assert_gt(size, 0, "%s", d.label);
            lassogrid_result_free(result);
            free_drawn(&d);
        }
    }
}

Test(groups, separable_rows_have_answers_only_under_a_penalty) {
    const double x[] = {0, 1, 2, 3, 4, 5, 1, 0, 0, 1, 0, 1},
                 y[] = {0, 0, 0, 1, 1, 1, 0, 1, 0, 1, 1, 0};
    const int64_t labels[] = {1, 1};
    for (int is_joint = 0; is_joint < 2; is_joint++) {
        problem p = problem_of(x, y, 6, 2);
        p.options.family = LASSOGRID_BINOMIAL;
        p.options.feature_groups = is_joint ? NULL : labels;
        p.options.joint = is_joint;
        p.y.cols = 1 + is_joint;
        set_grid(&p, VALUES(0.1, 1e-5, 0), 3);
        lassogrid_result *result = solve(&p);
        const lassogrid_report *report = lassogrid_result_report(result);
        lassogrid_solutions penalised = *lassogrid_result_solutions(result);
        penalised.n_lambdas = 2;
        assert_optimal(&p, &penalised, 2, "separable");
        cr_assert(report->unconverged == 1 && report->solved_by[LASSOGRID_METHOD_SEPARATED] == 1);
        lassogrid_result_free(result);
    }
}

/* ---- Refusals ---- */

static void assert_other_calls_refuse(const problem *p, const char *name) {
    const lassogrid_options *o = &p->options;
    lassogrid_result *result = solve(p), *plain = NULL;
    lassogrid_subsets *subsets = NULL;
    lassogrid_models *models = NULL;
    lassogrid_error error;
    double aic[2], bic[2], noise = 0;
    ASSERT_REFUSED(lassogrid_plain_path(&p->x, &p->y, o, &plain, &error), error, name);
    ASSERT_REFUSED(lassogrid_keep(&p->x, &p->y, o, NULL, LASSOGRID_KEEP_MIN, &models, &error),
                   error, name);
    ASSERT_REFUSED(lassogrid_criteria(&p->x, &p->y, o, lassogrid_result_solutions(result), aic, bic,
                                      &noise, &error),
                   error, name);
    ASSERT_REFUSED(lassogrid_subset(&p->x, &p->y, o, &subsets, &error), error,
                   o->joint ? "" : name);
    cr_assert(!plain && !subsets && !models);
    lassogrid_result_free(result);
}

Test(groups, what_has_no_meaning_with_them_is_refused_by_name) {
    for (int is_joint = 0; is_joint < 2; is_joint++) {
        drawn d = draw_family(LASSOGRID_GAUSSIAN, is_joint ? JOINTLY : IN_GROUPS, 20, 3);
        d.p.options.n_lambdas = 2;
        const char *name = is_joint ? "joint" : "feature_groups";
        EXPECT_REFUSAL(d.p, options.lower = VALUES(-INFINITY, 0, -INFINITY), "bounds cannot be");
        EXPECT_REFUSAL(d.p, options.upper = VALUES(1, 1, 1), name);
        EXPECT_REFUSAL(d.p, options.radii = VALUES(1, 2), "radii cannot be");
        EXPECT_REFUSAL(d.p, options.solver = LASSOGRID_SOLVER_FISTA, "fista cannot be");
        assert_other_calls_refuse(&d.p, name);
        problem unbounded = d.p;
        unbounded.options.upper = VALUES(INFINITY, INFINITY, INFINITY);
        assert_same_models(&d.p, &unbounded, 0, d.label);
        free_drawn(&d);
    }
}

Test(groups, bad_factors_and_targets_are_refused_by_their_place) {
    problem p = problem_of(VALUES(1, 3, 2, 5, 0, 1, 1, 4, 2, 2, 0, 1), VALUES(0, 1, 1, 0), 4, 3);
    p.options.feature_groups = (const int64_t[]){5, 6, 5};
    EXPECT_REFUSAL(p, options.penalty_factor = VALUES(1, 1, 2), "columns 0 and 2 are in one group");
    EXPECT_REFUSAL(p, options.penalty_factor = VALUES(0, 1, 1), "factors are 0 and 1");
    p.options.joint = true;
    EXPECT_REFUSAL(p, options.family = LASSOGRID_COX, "cox family has neither");
    p.y.col_stride = 0;
    EXPECT_REFUSAL(p, y.cols = LASSOGRID_MAX_OUTPUTS + 1, "the limit with joint is 100000");
    p.y.col_stride = 4;
    p.y.cols = 2;
    EXPECT_REFUSAL(p, y.data = VALUES(0, 1, 1, 0, 1, 0, NAN, 0), "row 2");
    p.options.family = LASSOGRID_BINOMIAL;
    EXPECT_REFUSAL(p, y.data = VALUES(0, 1, 1, 0, 1, 0, 0, 2), "row 3");
    EXPECT_REFUSAL(p, y.data = VALUES(0, 1, 1, 0, 1, 1, 1, 1), "only one class");
    p.options.family = LASSOGRID_POISSON;
    EXPECT_REFUSAL(p, y.data = VALUES(0, 1, 1, 0, 1, -1, 0, 2), "row 1");
    EXPECT_REFUSAL(p, y.data = VALUES(0, 1, 1, 0, 0, 0, 0, 0), "every count");
}
