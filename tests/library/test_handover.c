/* Descent and the sparse factor, on problems that are far too small to leave the sweep by
 * themselves. The linker sends the cost model's answers through these wrappers. */
#include "problem/route_cost.h"
#include "solvers/newton/model.h"

#include "failing.h"
#include "family_fits.h"

#include <math.h>
#include <stdlib.h>

typedef enum { SWEEP, FACTOR, DESCENT, DESCENT_GIVES_UP, DIRECT, CONDENSED, HANDED_OVER } route;
static route forced;
static bool is_forced; /* other files' tests get the real answers */

int64_t __real_lg_least_to_leave_sweep(const lg_problem *staged);
bool __real_lg_leave_sweep(const lg_problem *staged, const lg_outlook *outlook);
double __real_lg_descent_allowance(const lg_problem *staged, int64_t active);
double __real_lg_most_sweep_seconds(const lg_problem *staged, int64_t active);
double __real_lg_most_factor_work(const lg_problem *staged);
double __real_lg_most_basis_work(int64_t count);

int64_t __wrap_lg_least_to_leave_sweep(const lg_problem *staged) {
    return !is_forced ? __real_lg_least_to_leave_sweep(staged) : forced == SWEEP ? INT64_MAX : 3;
}

bool __wrap_lg_leave_sweep(const lg_problem *staged, const lg_outlook *outlook) {
    return is_forced || __real_lg_leave_sweep(staged, outlook);
}

double __wrap_lg_descent_allowance(const lg_problem *staged, int64_t active) {
    return !is_forced                                  ? __real_lg_descent_allowance(staged, active)
           : forced == DESCENT_GIVES_UP && active > 20 ? 0
                                                       : INFINITY;
}

double __wrap_lg_most_sweep_seconds(const lg_problem *staged, int64_t active) {
    return is_forced ? INFINITY : __real_lg_most_sweep_seconds(staged, active);
}

double __wrap_lg_most_factor_work(const lg_problem *staged) {
    return !is_forced ? __real_lg_most_factor_work(staged) : forced == FACTOR ? INFINITY : -1;
}

double __wrap_lg_most_basis_work(int64_t count) {
    return !is_forced ? __real_lg_most_basis_work(count) : forced == FACTOR ? INFINITY : 0;
}

__typeof__(lg_descends_first) __real_lg_descends_first, __wrap_lg_descends_first;
__typeof__(lg_plan_round) __real_lg_plan_round, __wrap_lg_plan_round;

bool __wrap_lg_descends_first(const lg_problem *staged, int64_t count) {
    return is_forced ? forced != SWEEP && count == 1 : __real_lg_descends_first(staged, count);
}

lg_round_plan __wrap_lg_plan_round(const lg_problem *staged, const int32_t *features, int64_t count,
                                   int64_t known, int64_t lambdas, double passes) {
    return is_forced
               ? (lg_round_plan){forced == DIRECT && lambdas == 1, forced == FACTOR ? INFINITY : 0}
               : __real_lg_plan_round(staged, features, count, known, lambdas, passes);
}

__typeof__(lg_factored_nanoseconds) __real_lg_factored_nanoseconds, __wrap_lg_factored_nanoseconds;
__typeof__(lg_solve_factored) __real_lg_solve_factored, __wrap_lg_solve_factored;
__typeof__(lg_apply_sparse_factor) __real_lg_apply_sparse_factor, __wrap_lg_apply_sparse_factor;
static int64_t factored_solves;

double __wrap_lg_factored_nanoseconds(const lg_factored *f, const lg_variables *set, double entries,
                                      int64_t anchors, int64_t answers) {
    return is_forced && forced == FACTOR && isfinite(f->work)
               ? 0
               : __real_lg_factored_nanoseconds(f, set, entries, anchors, answers);
}

bool __wrap_lg_solve_factored(lg_factored *f, const lg_backend *backend, double slack,
                              const double *lambdas, lg_matrix linear, lg_matrix w) {
    const bool is_solved = __real_lg_solve_factored(f, backend, slack, lambdas, linear, w);
    __atomic_fetch_add(&factored_solves, is_solved, __ATOMIC_RELAXED);
    return is_solved;
}

void __wrap_lg_apply_sparse_factor(lg_factored *f, lg_matrix sides) {
    __atomic_fetch_add(&factored_solves, 1, __ATOMIC_RELAXED);
    __real_lg_apply_sparse_factor(f, sides);
}

__typeof__(lg_condensed_nanoseconds) __real_lg_condensed_nanoseconds,
    __wrap_lg_condensed_nanoseconds;
__typeof__(lg_solve_condensed) __real_lg_solve_condensed, __wrap_lg_solve_condensed;
static int64_t condensed_solves; /* that took some variables out */

double __wrap_lg_condensed_nanoseconds(const lg_condensed *c, const lg_variables *set,
                                       const lg_quadratic *q, double entries, int64_t anchors,
                                       int64_t answers, bool may_split) {
    return !is_forced
               ? __real_lg_condensed_nanoseconds(c, set, q, entries, anchors, answers, may_split)
           : forced == CONDENSED || (forced == HANDED_OVER && anchors == 0) ? 0
                                                                            : INFINITY;
}

bool __wrap_lg_solve_condensed(lg_condensed *c, const lg_quadratic *q, const double *lambdas,
                               lg_matrix linear, lg_matrix w) {
    const bool done = __real_lg_solve_condensed(c, q, lambdas, linear, w);
    __atomic_fetch_add(&condensed_solves, c->elimination.left < c->elimination.count,
                       __ATOMIC_RELAXED);
    return done;
}

bool __real_lg_choose_route(lg_model *model);

bool __wrap_lg_choose_route(lg_model *model) {
    const bool leads = is_forced && forced == HANDED_OVER && model->anchors > 0;
    if (leads) {
        model->rough_cycles = model->final_cycles = 1e-9;
    }
    const bool wants_hessian = __real_lg_choose_route(model);
    model->most_cycles = leads ? LG_MOST_CYCLES : model->most_cycles;
    return wants_hessian;
}

enum { ROWS = 160, COLS = 90, LAMBDAS = 40 };
typedef enum { BAND, LEVELS, NESTED, SCATTERED, PATTERNS } pattern;

/* Columns 0 to 5 are a small factor, so that the given order is not the factor's. */
static double entry_of(pattern kind, int i, int j, double noise) {
    const int leaf = i % 50;
    switch (kind) {
    case BAND:
        return abs(i * COLS / ROWS - j) < 3 ? 2 + noise : 0;
    case LEVELS:
        return j < 6 ? i % 7 % 6 == j : j < 86 ? i % 80 == j - 6 : noise;
    case NESTED:
        return j < 6 ? leaf / 9 == j : j < 23 ? leaf / 3 == j - 6 : leaf == j - 23;
    default: /* the last are equal in threes, up to sign */
        return j >= 75 ? (i == j / 3) * (j % 2 ? -1 : 1) : fabs(noise) > 2 ? noise : 0;
    }
}

/* Gives a random problem's X the pattern, and returns the same problem in CSC. */
static problem patterned(const problem *dense, pattern kind) {
    static int32_t start[COLS + 1], index[ROWS * COLS];
    static double value[ROWS * COLS];
    int32_t at = 0;
    for (int j = 0; j < COLS; start[++j] = at) {
        for (int i = 0; i < ROWS; i++) {
            double *x = (double *)dense->x.data + i + (int64_t)j * ROWS;
            value[at] = *x = entry_of(kind, i, j, *x);
            index[at] = i;
            at += *x != 0;
        }
    }
    problem p = *dense;
    p.x = (lassogrid_matrix){
        value,          LASSOGRID_FLOAT64, ROWS,         COLS, .layout = LASSOGRID_CSC,
        .start = start, .index = index,    .entries = at};
    return p;
}

static lassogrid_result *solve_by(route how, problem p) {
    is_forced = true;
    forced = how;
    p.options.device = "cpu";
    return solve(&p);
}

static int64_t solved_by(const lassogrid_result *result, lassogrid_method method) {
    return lassogrid_result_report(result)->solved_by[method];
}

/* Against the sweep's objectives, and the referee's own gap. Returns the λ that left the sweep. */
static int64_t check_route(route how, const problem *p, const problem *dense, uint64_t seed) {
    lassogrid_result *exact = solve_by(SWEEP, *dense), *result = solve_by(how, *p);
    const lassogrid_solutions *a = lassogrid_result_solutions(exact),
                              *b = lassogrid_result_solutions(result);
    cr_assert_eq(a->n_lambdas, b->n_lambdas);
    for (int64_t row = b->n_lambdas - 1; row >= 0; row -= 3) {
        const verdict found = judge(dense, b, row, false);
        cr_assert(b->gap[row] < 1e-8 && found.gap < 1e-4 &&
                      fabs(found.objective / a->objective[row] - 1) < 1e-10 &&
                      fabs(found.objective / b->objective[row] - 1) < 1e-10,
                  "seed %lu, λ %ld: gaps %g and %g, objective %.15g for %.15g", seed, row,
                  b->gap[row], found.gap, found.objective, a->objective[row]);
    }
    const int64_t left =
        solved_by(result, how == FACTOR ? LASSOGRID_METHOD_NEWTON : LASSOGRID_METHOD_DESCENT);
    lassogrid_result_free(exact);
    lassogrid_result_free(result);
    return left;
}

/* Returns the share of λ that left the sweep. */
static double check_patterns(route how) {
    double left = 0, all = 0;
    for (uint64_t seed = 0; seed < 16; seed++) {
        problem dense = random_problem(CORRELATED, ROWS, COLS, seed);
        uint64_t state = seed;
        double *room = seed < PATTERNS ? NULL : choose_options(&dense, &state);
        dense.options.l1_ratio = fmax(dense.options.l1_ratio, 0.05);
        dense.options.n_lambdas = seed % 5 == 4 ? 2 : LAMBDAS;
        dense.options.threads = 1 + (int)(seed % 3 == 0);
        const problem p = patterned(&dense, (pattern)(seed % PATTERNS));
        left += (double)check_route(how, &p, &dense, seed);
        all += (double)dense.options.n_lambdas;
        free(room);
        free_problem(&dense);
    }
    return left / all;
}

Test(handover, a_sparse_factor_finds_the_sweeps_answers) {
    cr_assert_gt(check_patterns(FACTOR), 0.6);
}

/* The route must count so many solves. Frees the model. */
static void check_model(route how, drawn *d, problem sparse, int64_t *solves, int64_t fewest) {
    *solves = 0;
    lassogrid_result *result = solve_by(how, sparse);
    cr_assert_geq(*solves, fewest, "%s", d->label);
    assert_optimal(&d->p, lassogrid_result_solutions(result), 2, d->label);
    lassogrid_result_free(result);
    free_drawn(d);
}

Test(handover, a_sparse_factor_solves_other_families_and_groups) {
    const int models[] = {0, 1, 4, 5, 6, 10, 12}; /* where D is a weight for each row */
    for (int round = 0; round < 14; round++) {
        drawn d = draw_model(models[round % 7], round % 3 ? WEIGHTED : 0, ROWS, COLS);
        d.p.options.n_lambdas = 20;
        d.p.options.min_ratio = 0.05;
        d.p.options.tol = 1e-8;
        d.p.options.l1_ratio = round < 7 ? 1 : 0.5;
        d.p.options.intercept = round % 4 != 1;
        d.p.options.threads = 1 + round % 2;
        const problem p = patterned(&d.p, (pattern)(round % SCATTERED));
        check_model(FACTOR, &d, p, &factored_solves, 3);
    }
}

Test(handover, sparse_elimination_solves_each_family) {
    for (int round = 0; round < 24; round++) {
        drawn d = draw_model(round % FIRST_GROUPED, round % 3 ? WEIGHTED : 0, ROWS, COLS);
        const route how = round % 5 < 3 ? CONDENSED : HANDED_OVER;
        d.p.options.n_lambdas = round % 7 == 6 ? 2 : 20;
        d.p.options.min_ratio = 0.05;
        d.p.options.tol = 1e-9;
        d.p.options.l1_ratio = round < 16 ? 1 : 0.5;
        d.p.options.intercept = d.p.options.intercept && round % 9 != 4;
        d.p.options.ties = round % 8 < 4 ? LASSOGRID_TIES_EFRON : LASSOGRID_TIES_BRESLOW;
        d.p.options.threads = 1 + round % 2;
        const problem p = patterned(&d.p, (pattern)(round / FIRST_GROUPED % SCATTERED));
        check_model(how, &d, p, &condensed_solves, 1);
    }
}

Test(handover, descent_finds_the_sweeps_answers) { cr_assert_gt(check_patterns(DESCENT), 0.6); }

Test(handover, the_sweep_takes_back_what_descent_leaves) {
    cr_assert_lt(check_patterns(DESCENT_GIVES_UP), 0.5);
}

Test(handover, descent_on_dense_x_and_by_the_dual) {
    for (uint64_t seed = 0; seed < 12; seed++) {
        problem p = random_problem(CORRELATED, 25, 203, seed);
        uint64_t state = seed;
        double *room = seed < 4 ? NULL : choose_options(&p, &state);
        p.options.l1_ratio = seed % 4 == 3 ? 0.7 : 0.01;
        p.options.n_lambdas = seed % 3 ? LAMBDAS : 2;
        p.options.min_ratio = 0.03;
        cr_assert_gt(check_route(DESCENT, &p, &p, seed), 0, "seed %lu", seed);
        free(room);
        free_problem(&p);
    }
}

Test(handover, a_lone_lambda_has_the_sweeps_answer_by_every_route) {
    const route routes[] = {FACTOR, DESCENT, DIRECT};
    for (uint64_t seed = 0; seed < 36; seed++) {
        problem dense = random_problem(CORRELATED, ROWS, COLS, seed);
        uint64_t state = seed;
        double *room = seed < 12 ? NULL : choose_options(&dense, &state);
        dense.options.l1_ratio = fmax(dense.options.l1_ratio, 0.05);
        dense.options.n_lambdas = 2;
        dense.options.min_ratio = 0.02;
        problem p = patterned(&dense, (pattern)(seed % PATTERNS));
        lassogrid_result *exact = solve_by(SWEEP, dense);
        const lassogrid_solutions *a = lassogrid_result_solutions(exact);
        p = seed % 5 == 0 ? dense : p;
        set_grid(&p, a->lambdas + 1, 1);
        lassogrid_result *result = solve_by(routes[seed % 3], p);
        const lassogrid_solutions *b = lassogrid_result_solutions(result);
        cr_assert(b->gap[0] < 1e-8 &&
                      fabs(judge(&dense, b, 0, false).objective / a->objective[1] - 1) < 1e-10,
                  "seed %lu", seed);
        if (routes[seed % 3] == DIRECT) {
            assert_same_row(a, 1, b, 0, 1e-6, "direct");
        }
        lassogrid_result_free(exact);
        lassogrid_result_free(result);
        free(room);
        free_problem(&dense);
    }
}

Test(handover, a_sparse_basis_leaves_out_the_same_unpenalised_columns) {
    double factors[COLS];
    for (int j = 0; j < COLS; j++) {
        factors[j] = j >= 86 || j % 29 == 28;
    }
    for (int round = 0; round < 4; round++) {
        problem dense = random_problem(CORRELATED, ROWS, COLS, 1);
        dense.options.penalty_factor = factors;
        dense.options.n_lambdas = 3;
        dense.options.intercept = round < 2;
        factors[28] = factors[57] = round % 2;
        const problem p = patterned(&dense, round % 2 ? NESTED : LEVELS);
        lassogrid_result *exact = solve_by(SWEEP, dense), *result = solve_by(FACTOR, p);
        assert_same_row(lassogrid_result_solutions(exact), 0, lassogrid_result_solutions(result), 0,
                        1e-9, "start");
        cr_assert_eq(lassogrid_result_report(result)->unconverged, 0);
        lassogrid_result_free(exact);
        lassogrid_result_free(result);
        free_problem(&dense);
    }
}

Test(handover, a_warm_start_changes_the_work_but_not_the_answer) {
    problem p = random_problem(CORRELATED, ROWS, COLS, 2);
    double guess[COLS];
    set_grid(&p, VALUES(0.02), 1);
    lassogrid_result *exact = solve_by(SWEEP, p);
    const lassogrid_solutions *s = lassogrid_result_solutions(exact);
    p.options.warm_start = guess;
    for (int is_wild = 0; is_wild < 2; is_wild++) {
        for (int j = 0; j < COLS; j++) {
            guess[j] = is_wild ? 50 * sin(j) : coefficient(s, 0, j);
        }
        lassogrid_result *result = solve_by(DESCENT, p);
        assert_same_row(s, 0, lassogrid_result_solutions(result), 0, 1e-8, "warm");
        cr_assert_eq(lassogrid_result_solutions(result)->iterations[0] > 0, is_wild);
        lassogrid_result_free(result);
    }
    lassogrid_result_free(exact);
    guess[7] = NAN;
    cr_assert_eq(lassogrid_path(&p.x, &p.y, &p.options, &exact, NULL), LASSOGRID_INVALID);
    free_problem(&p);
}

Test(handover, each_allocation_fails_cleanly) {
    problem dense = random_problem(CORRELATED, ROWS, COLS, 3);
    double factors[COLS];
    for (int j = 0; j < COLS; j++) {
        factors[j] = j > 7;
    }
    dense.options.penalty_factor = factors;
    dense.options.n_lambdas = 8;
    dense.options.min_ratio = 0.5;
    dense.options.device = "cpu";
    const problem sparse = patterned(&dense, LEVELS);
    is_forced = true;
    for (int round = 0; round < 3; round++) {
        forced = round == 0 ? FACTOR : DESCENT;
        fail_each_allocation(round < 2 ? &sparse : &dense);
    }
    set_grid(&dense, VALUES(0.05), 1);
    const problem lone = patterned(&dense, LEVELS);
    for (int round = 0; round < 2; round++) {
        forced = round == 0 ? FACTOR : DIRECT;
        fail_each_allocation(&lone);
    }
    free_problem(&dense);
}
