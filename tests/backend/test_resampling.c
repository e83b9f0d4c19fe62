/* Folds and halves on the card, against the CPU. */
#include "on_card.h"
#include "resampled.h"

DEVICE_SUITE(resampling);

static void assert_curves_agree(const problem *there, problem here, int64_t folds) {
    here = run_on(here, "cpu", 1);
    lassogrid_validation *actual = try_cv(there, folds);
    cr_assert_not_null(actual, "%s", failure.message);
    lassogrid_validation *expected = try_cv(&here, folds);
    const lassogrid_curve *a = actual->curves, *b = expected->curves;
    cr_assert(a->unconverged == 0 && a->at_min == b->at_min && a->at_1se == b->at_1se);
    for (int64_t i = 0; i < folds * here.options.n_lambdas; i++) {
        assert_close(a->by_fold[i], b->by_fold[i], 1e-7, "a fold's error");
    }
    for (int64_t i = 0; i < here.x.rows; i++) {
        assert_close(a->predicted_min[i], b->predicted_min[i], 1e-6, "a prediction");
    }
    lassogrid_validation_free(actual);
    lassogrid_validation_free(expected);
}

/* Columns 2 and 3 are all in one fold, so its Gram matrix cannot have them from the whole's. */
static problem with_rare_columns(problem p) {
    const lg_matrix x = lg_dense((double *)p.x.data, p.x.rows, p.x.cols);
    FOR_EACH_ELEMENT(i, j, x) {
        AT(x, i, j) = j == 2 ? i == 5 : j == 3 ? AT(x, i, j) + 1e5 * (i == 8) : AT(x, i, j) + 3;
    }
    return p;
}

Test(resampling, folds_in_turn_or_together_share_the_gram_matrix_or_not) {
    const problem tall = with_rare_columns(random_problem(150, 33, 8, LASSOGRID_SOLVER_AUTO));
    const problem problems[] = {tall, with_ridge(with_weights(tall)),
                                random_problem(30, 120, 8, LASSOGRID_SOLVER_AUTO)};
    for (int k = 0; k < (int)COUNT(problems); k++) {
        const problem from_host = run_on(problems[k], "cuda", 1 + k);
        const problem from_card = run_on(on_card(problems[k], (order)k), "auto", 3 - k);
        assert_curves_agree(&from_host, problems[k], 5);
        assert_curves_agree(&from_card, problems[k], 5);
    }
}

Test(resampling, which_stream_takes_a_fold_changes_no_digit) {
    const problem p = run_on(random_problem(600, 90, 10, LASSOGRID_SOLVER_AUTO), "cuda", 3);
    lassogrid_validation *first = try_cv(&p, 6), *second = try_cv(&p, 6);
    cr_assert(first && second, "%s", failure.message);
    for (int i = 0; i < 6 * 10; i++) {
        assert_close(first->curves->by_fold[i], second->curves->by_fold[i], 0, "a fold's error");
    }
    lassogrid_validation_free(first);
    lassogrid_validation_free(second);
}

static void assert_frequencies_agree(const problem *there, problem here, int64_t resamples) {
    here = run_on(here, "cpu", 1);
    lassogrid_frequencies *a = try_stability(there, resamples);
    cr_assert_not_null(a, "%s", failure.message);
    lassogrid_frequencies *b = try_stability(&here, resamples);
    const int64_t entries = b->start[b->n_lambdas];
    cr_assert(a->unconverged == 0 && entries > 0 && a->start[a->n_lambdas] == entries);
    for (int64_t at = 0; at < entries; at++) {
        cr_assert(a->feature[at] == b->feature[at] && a->frequency[at] == b->frequency[at]);
    }
    lassogrid_frequencies_free(a);
    lassogrid_frequencies_free(b);
}

Test(resampling, halves_share_passes) {
    const problem p = with_factors(with_weights(with_rare_columns(problem_for_halves())));
    const problem from_host = run_on(p, "cuda", 3),
                  from_card = run_on(on_card(p, BY_ROWS), "auto", 1);
    assert_frequencies_agree(&from_host, p, 5);
    assert_frequencies_agree(&from_card, p, 2);
}

Test(resampling, halves_of_a_wide_x_are_swept_together) {
    const problem p = random_problem(60, 200, 8, LASSOGRID_SOLVER_AUTO);
    const problem there = run_on(p, "cuda", 3);
    assert_frequencies_agree(&there, p, 5);
}
