/* What the tests of the other families' paths, and of groups, share. */
#ifndef LIBRARY_FAMILY_FITS_H
#define LIBRARY_FAMILY_FITS_H

#include "descent.h"
#include "fits.h"

#define FOR_EACH_FAMILY(family)                                                                    \
    for (lassogrid_family family = LASSOGRID_BINOMIAL; family < LASSOGRID_FAMILY_COUNT; family++)

/* Its gap leaves the coefficients about five digits. */
static const double TIGHT_TOL = 1e-11;

/* A few λ at TIGHT_TOL, with measures.h's extras. Free it with free_drawn. */
drawn draw_family(lassogrid_family family, int extras, int64_t rows, int64_t cols);

/* Models are numbered: each family but the Gaussian as it is, and then those with groups, joint
 * outputs or both. The shim gets the first few of those, which have every family. */
enum { FIRST_GROUPED = 4, MODELS_ON_SHIM = 10, MODEL_COUNT = 15 };
#define FOR_EACH_MODEL_FROM(model, first)                                                          \
    for (int model = first; model < (on_shim() ? MODELS_ON_SHIM : MODEL_COUNT); model++)
#define FOR_EACH_MODEL(model) FOR_EACH_MODEL_FROM(model, 0)
#define FOR_EACH_GROUPED(model) FOR_EACH_MODEL_FROM(model, FIRST_GROUPED)
drawn draw_model(int model, int extras, int64_t rows, int64_t cols);

/* Asserts that both λ converged, to the same coefficients, and to intercepts that are `shift`
 * greater in b. */
void assert_same_model(const lassogrid_solutions *a, int64_t a_row, const lassogrid_solutions *b,
                       int64_t b_row, double shift, const char *label);
/* Solves both, and asserts that at every λ, and that they have the same grid and objectives. */
void assert_same_models(const problem *a, const problem *b, double shift, const char *label);

/* Solves, and hands the answer to assert_optimal. */
lassogrid_result *solve_optimally(const problem *p, int64_t samples, const char *label);

/* These rows of a problem, with all that its options have for them. Free it with free_problem. */
problem pick_rows(const problem *p, const int64_t *rows, int64_t count);

/* lassogrid_path must fail so, and give no result. */
void expect_failure(problem p, lassogrid_status status, const char *words);

#endif
