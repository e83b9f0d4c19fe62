/* Working sets that are too large to factor are solved by conjugate gradients. */
#include "solvers/newton/model.h" /* before the tests name their problem */

#include "family_fits.h"

enum { MOST_COLUMNS = 520 };
static int64_t descents;

__typeof__(lg_descend_model) __real_lg_descend_model, __wrap_lg_descend_model;

bool __wrap_lg_descend_model(lg_model *model, const double *lambdas, lg_matrix linear,
                             lg_matrix w) {
    __atomic_fetch_add(&descents, 1, __ATOMIC_RELAXED);
    return __real_lg_descend_model(model, lambdas, linear, w);
}

/* Returns the size of the last model. */
static int64_t assert_descends(int extras, int64_t cols, double l1_ratio) {
    drawn d = draw_family(LASSOGRID_BINOMIAL, extras, 8, cols);
    d.p.options.l1_ratio = l1_ratio;
    d.p.options.tol = 1e-9;
    double upper[MOST_COLUMNS]; /* never reached, but ridge without bounds goes by its kernel */
    for (int64_t j = 0; j < cols; j++) {
        upper[j] = 1e3;
    }
    d.p.options.upper = upper;
    set_grid(&d.p, VALUES(8, 5, 3, 2), 4);
    descents = 0;
    lassogrid_result *result = solve_optimally(&d.p, 1, d.label);
    const lassogrid_solutions *s = lassogrid_result_solutions(result);
    const int64_t size = s->coef_start[4] - s->coef_start[3];
    cr_assert_gt(descents, 0, "%s, with %ld features, was factored", d.label, size);
    lassogrid_result_free(result);
    free_drawn(&d);
    return size;
}

Test(conjugate, a_wide_logistic_ridge) {
    cr_assert_eq(assert_descends(WEIGHTED | OFFSET, 250, 0), 250);
}

Test(conjugate, a_wide_logistic_elastic_net) {
    cr_assert_lt(assert_descends(0, MOST_COLUMNS, 0.001), 510);
}
