/* What whole jobs may send over the bus, launch and wait for, by the shim's counters. */
#include "counted.h"
#include "on_card.h"
#include "resampled.h"

DEVICE_SUITE(traffic);

typedef enum { FIT, ELASTIC_NET, CV, STABILITY, JOBS } job;

static shim_counters cost_of(job j, problem p) {
    const shim_counters before = counters();
    p.options.l1_ratio = j == ELASTIC_NET ? 0.5 : 1;
    if (j == CV) {
        lassogrid_validation_free(try_cv(&p, 4));
    } else if (j == STABILITY) {
        lassogrid_frequencies_free(try_stability(&p, 4));
    } else {
        lassogrid_result_free(try_sweep(&p, "cuda"));
    }
    cr_assert_eq(failure.status, LASSOGRID_OK, "%s", failure.message);
    return (shim_counters){.launches = SINCE(before, launches),
                           .waits = SINCE(before, waits),
                           .bytes_up = SINCE(before, bytes_up),
                           .bytes_down = SINCE(before, bytes_down),
                           .flops = SINCE(before, flops)};
}

Test(traffic, x_crosses_the_bus_once_or_never) {
    const problem p = run_on(problem_for_halves(), "cuda", 2), there = on_card(p, BY_COLUMNS);
    const int64_t x_bytes = p.x.rows * p.x.cols * (int64_t)sizeof(double);
    for (int k = 0; k < 2 * JOBS; k++) {
        const shim_counters cost = cost_of((job)(k / 2), k % 2 ? there : p);
        /* The rest is a few vectors for each sweep, and the elastic net's open features. */
        const int64_t rest = cost.bytes_up - (k % 2 ? 0 : x_bytes) + cost.bytes_down;
        cr_expect(rest > 0 && rest < x_bytes * 2 / 3, "case %d: %ld bytes beside %ld", k, rest,
                  x_bytes);
    }
}

/* The bytes of the doubles serve as values of either narrow type. */
Test(traffic, bytes_and_calls_cross_at_their_own_width) {
    static const double fill[200];
    problem p = run_on(random_problem(2000, 200, 5, LASSOGRID_SOLVER_AUTO), "cuda", 1);
    p.options.min_ratio = 0.9;
    const int64_t values = p.x.rows * p.x.cols, wide_up = cost_of(FIT, p).bytes_up;
    p.x.fill = fill;
    for (int per_byte = 1; per_byte <= 4; per_byte *= 4) {
        p.x.type = per_byte == 1 ? LASSOGRID_INT8 : LASSOGRID_BED;
        const int64_t saved = wide_up - cost_of(FIT, p).bytes_up;
        cr_expect_lt(llabs(saved - (8 * values - values / per_byte)), values / 16, "%ld", saved);
    }
}

Test(traffic, folds_take_two_gram_matrices_and_few_more_launches_than_their_sweeps) {
    const problem p = run_on(random_problem(2000, 100, 30, LASSOGRID_SOLVER_AUTO), "cuda", 1);
    const shim_counters fit = cost_of(FIT, p), cv = cost_of(CV, p);
    cr_expect_lt(cv.flops, 2.5 * fit.flops);
    cr_expect_leq(cv.launches, 5 * fit.launches + 4 * 40, "%ld, %ld", cv.launches, fit.launches);
    cr_expect_leq(cv.waits, 5 * fit.waits + 4 * 20, "%ld, %ld", cv.waits, fit.waits);
}

Test(traffic, a_half_costs_a_few_launches_and_no_sweep) {
    const problem p = run_on(problem_for_halves(), "cuda", 1);
    int64_t launches[2];
    for (int k = 0; k < 2; k++) {
        const shim_counters before = counters();
        lassogrid_frequencies_free(try_stability(&p, 2 + 8 * k));
        launches[k] = SINCE(before, launches);
    }
    cr_expect_leq(launches[1] - launches[0], 8 * 8, "%ld, %ld", launches[1], launches[0]);
}

Test(traffic, the_elastic_net_keeps_its_settled_weights_on_the_card) {
    problem p = run_on(random_problem(300, 250, 100, LASSOGRID_SOLVER_AUTO), "cuda", 1);
    p.options.min_ratio = 1e-3;
    const shim_counters few = cost_of(ELASTIC_NET, p);
    p.options.n_lambdas = 400;
    const shim_counters many = cost_of(ELASTIC_NET, p);
    cr_expect(few.launches <= 1000 && many.launches <= 1000, "%ld launches", many.launches);
    cr_expect(few.waits <= 320 && many.waits <= 320, "%ld waits", many.waits);
    /* A λ's row of the result takes 12 bytes a feature, and each of five passes would take 8. */
    cr_expect_lt((many.bytes_down - few.bytes_down) / 300, 36 * p.x.cols);
}

static shim_counters cost_of_path(problem p, int64_t lambdas) {
    p.options.n_lambdas = lambdas;
    p.options.min_ratio = 0.2;
    shim_counters cost = cost_of(FIT, p);
    cost.peak_bytes = counters().peak_bytes;
    return cost;
}

static void expect_x_sent_once_or_never(problem p) {
    const int64_t x_bytes = p.x.rows * p.x.cols * (int64_t)sizeof(double);
    for (int is_there = 0; is_there < 2; is_there++) {
        const shim_counters cost = cost_of_path(is_there ? on_card(p, BY_COLUMNS) : p, 10);
        const int64_t rest = cost.bytes_up - (is_there ? 0 : x_bytes) + cost.bytes_down;
        cr_expect(rest > 0 && rest < x_bytes / (p.options.joint ? 3 : 6), "%ld bytes beside %ld",
                  rest, x_bytes);
    }
}

static problem tall_problem(void) { return random_problem(3000, 200, 0, LASSOGRID_SOLVER_AUTO); }

Test(traffic, a_binomial_path_sends_x_once_or_never) {
    expect_x_sent_once_or_never(with_family(tall_problem(), LASSOGRID_BINOMIAL));
}

Test(traffic, a_grouped_path_sends_x_once_or_never) {
    expect_x_sent_once_or_never(with_groups(tall_problem()));
}

Test(traffic, a_joint_path_sends_x_once_or_never) {
    expect_x_sent_once_or_never(with_joint_targets(tall_problem(), 3));
}

/* For a few λ and for many. They are about 1.5 times what is seen. */
typedef struct {
    int64_t launches[2], waits[2];
    int64_t bytes_per_weight; /* that a further λ moves */
} limits;

static problem narrow_problem(void) { return random_problem(1000, 20, 0, LASSOGRID_SOLVER_AUTO); }

static void expect_costs_apart_from_lambdas(problem p, limits most) {
    enum { FEW = 128, MANY = 2048 };
    const shim_counters few = cost_of_path(p, FEW), many = cost_of_path(p, MANY);
    cr_expect(few.launches <= most.launches[0] && many.launches <= most.launches[1], "%ld, %ld",
              few.launches, many.launches);
    cr_expect(few.waits <= most.waits[0] && many.waits <= most.waits[1], "%ld, %ld", few.waits,
              many.waits);
    /* A further λ moves a few vectors of the features, and keeps none of the rows. */
    const int64_t moved = many.bytes_up + many.bytes_down - few.bytes_up - few.bytes_down;
    cr_expect_leq(moved / (MANY - FEW), most.bytes_per_weight * p.x.cols * p.y.cols, "%ld bytes",
                  moved / (MANY - FEW));
    const int64_t held = many.peak_bytes - few.peak_bytes;
    cr_expect_leq(held / (MANY - FEW), p.x.rows * p.y.cols, "%ld bytes", held / (MANY - FEW));
}

Test(traffic, a_binomial_paths_costs_do_not_follow_its_lambdas) {
    expect_costs_apart_from_lambdas(with_family(narrow_problem(), LASSOGRID_BINOMIAL),
                                    (limits){{640, 1050}, {215, 300}, 46});
}

Test(traffic, a_grouped_paths_costs_do_not_follow_its_lambdas) {
    expect_costs_apart_from_lambdas(with_groups(narrow_problem()),
                                    (limits){{950, 2000}, {315, 570}, 130});
}

Test(traffic, a_joint_paths_costs_do_not_follow_its_lambdas) {
    expect_costs_apart_from_lambdas(with_joint_targets(narrow_problem(), 3),
                                    (limits){{780, 1520}, {315, 530}, 130});
}
