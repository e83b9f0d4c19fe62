/* What a batch of targets may cost on a card, by the shim's counters. */
#include "counted.h"
#include "on_card.h"

DEVICE_SUITE(batches);

static problem with_targets(problem p, int64_t count) {
    const lg_matrix y = zeros(p.x.rows, count);
    FOR_EACH_ELEMENT(i, t, y) {
        AT(y, i, t) = ((const double *)p.x.data)[i + t % p.x.cols * p.x.rows] + 2 * noise();
    }
    p.y = lg_view_of(y);
    p.options.device = "cuda";
    return p;
}

static bool try_to_keep(const problem *p, lassogrid_choice choice, int64_t folds) {
    lassogrid_resampling resampling = lassogrid_default_resampling();
    lassogrid_models *models = NULL;
    resampling.folds = folds;
    lassogrid_keep(&p->x, &p->y, &p->options, &resampling, choice, &models, &failure);
    cr_assert(!models ||
              lassogrid_result_report(models->models)->unconverged + models->unconverged == 0);
    lassogrid_models_free(models);
    return failure.status == LASSOGRID_OK;
}

static shim_counters cost_of(const problem *p, lassogrid_choice choice, int64_t folds) {
    const shim_counters before = counters();
    cr_assert(try_to_keep(p, choice, folds), "%s", failure.message);
    return (shim_counters){.launches = SINCE(before, launches),
                           .waits = SINCE(before, waits),
                           .bytes_up = SINCE(before, bytes_up),
                           .bytes_down = SINCE(before, bytes_down)};
}

static void assert_scales(problem p, lassogrid_choice choice, int64_t folds) {
    const problem hundred = with_targets(p, 100), thousand = with_targets(p, 1000);
    const shim_counters few = cost_of(&hundred, choice, folds),
                        many = cost_of(&thousand, choice, folds);
    cr_assert_lt(many.launches, 3 * few.launches, "%ld launches for %ld", many.launches,
                 few.launches);
    cr_assert_lt(many.waits, 3 * few.waits, "%ld waits for %ld", many.waits, few.waits);
}

static problem small(int64_t rows, int64_t cols, int64_t lambdas, double l1_ratio) {
    static const double grid[] = {0.3, 0.1, 0.03};
    problem p = random_problem(rows, cols, lambdas, LASSOGRID_SOLVER_AUTO);
    p.options.lambdas = grid;
    p.options.l1_ratio = l1_ratio;
    return p;
}

Test(batches, ridge_on_ten_times_the_targets) {
    problem p = small(30, 4, 3, 0);
    assert_scales(p, LASSOGRID_KEEP_MIN, 2);
    assert_scales(small(12, 20, 2, 0), LASSOGRID_KEEP_MIN, 2);
    p.options.standardize = false;
    assert_scales(p, LASSOGRID_KEEP_MIN, 30);
}

Test(batches, the_lasso_on_ten_times_the_targets) {
    assert_scales(small(60, 3, 1, 1), LASSOGRID_KEEP_MIN, 2);
    assert_scales(small(12, 20, 1, 1), LASSOGRID_KEEP_ONLY, 0);
}

Test(batches, growing_grids_of_ten_times_the_targets) {
    problem p = small(60, 2, 2, 0.5);
    p.options.lambdas = NULL;
    assert_scales(p, LASSOGRID_KEEP_MIN, 2);
}

Test(batches, x_crosses_the_bus_once_or_never) {
    const problem problems[] = {small(3000, 100, 1, 0), small(3000, 100, 1, 1),
                                small(60, 5000, 1, 0)};
    for (size_t k = 0; k < 2 * COUNT(problems); k++) {
        const problem p = with_targets(problems[k / 2], 2), there = k % 2 ? on_card(p, BY_ROWS) : p;
        const shim_counters cost = cost_of(&there, LASSOGRID_KEEP_MIN, 2);
        const int64_t x_bytes = p.x.rows * p.x.cols * (int64_t)sizeof(double);
        const int64_t rest = cost.bytes_up - (k % 2 ? 0 : x_bytes) + cost.bytes_down;
        cr_expect(rest > 0 && rest < x_bytes, "case %zu: %ld bytes beside %ld", k, rest, x_bytes);
    }
}

Test(batches, each_allocation_and_call_may_fail) {
    set_shim("CLAIMED_MEMORY", 2 << 20); /* for small buffers */
    for (int form = 0; form < 3; form++) {
        const problem p = with_targets(small(8, form == 1 ? 10 : 2, 1, form == 2), 2);
        for (int allocations = 0; allocations < 2; allocations++) {
            const char *setting = allocations ? "FAIL_ALLOCATION" : "FAIL_CALL";
            const shim_counters before = counters();
            cr_assert(try_to_keep(&p, LASSOGRID_KEEP_MIN, 2), "%s", failure.message);
            const int64_t total = allocations ? SINCE(before, allocations) : SINCE(before, calls);
            for (int64_t nth = 1; nth <= total; nth += allocations ? 1 : 7) {
                set_shim(setting, nth);
                cr_assert_not(try_to_keep(&p, LASSOGRID_KEEP_MIN, 2), "%s %ld", setting, nth);
                cr_assert(failure.status == LASSOGRID_NO_MEMORY ||
                              failure.status == LASSOGRID_DEVICE,
                          "%s %ld: %s", setting, nth, failure.message);
                cr_assert_eq(counters().live, before.live, "a leak after: %s", failure.message);
            }
            set_shim(setting, INT64_MAX / 2);
            failure = (lassogrid_error){0};
        }
    }
}
