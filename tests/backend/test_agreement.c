/* The GPU against the CPU: the first iterates, and whole sweeps. */
#include "blocks.h"
#include "sweeps.h"

#include <pthread.h>

DEVICE_SUITE(agreement);

static const lassogrid_solver SOLVERS[] = {LASSOGRID_SOLVER_AUTO, LASSOGRID_SOLVER_FISTA};

static void check_first_iterates(test_block b) {
    /* The CPU back end's memory is the host's, so it can iterate the host side. */
    const lg_block on_host = {b.gram.host, b.features.host, b.columns.host, b.w.host,
                              b.q.host,    b.last_w.host,   b.last_q.host,  b.offsets.host};
    lg_backend *cpu = try_to_open("cpu");
    cr_assert_not_null(cpu);
    for (int iteration = 0; iteration < 20; iteration++) {
        cpu->ops->fista_iterate(cpu, &on_host, 1);
        RUN(fista_iterate, &b.device, 1);
        assert_block_agrees(&b, 1e-9);
    }
    cpu->ops->close(cpu);
}

Test(agreement, the_first_iterates) {
    check_first_iterates(random_block(150, 9));
    check_first_iterates(general_block(150, 9, EVERY_KIND));
}

static void check_both_solvers(problem p) {
    for (size_t k = 0; k < COUNT(SOLVERS); k++) {
        p.options.solver = SOLVERS[k];
        assert_devices_agree(&p);
    }
}

Test(agreement, tall) { check_both_solvers(random_problem(300, 45, 100, LASSOGRID_SOLVER_AUTO)); }

Test(agreement, wide) { check_both_solvers(random_problem(40, 700, 100, LASSOGRID_SOLVER_AUTO)); }

static problem small_tall(void) { return random_problem(120, 20, 20, LASSOGRID_SOLVER_AUTO); }

static problem small_wide(void) {
    problem p = random_problem(40, 200, 20, LASSOGRID_SOLVER_AUTO);
    p.options.min_ratio = 0.05;
    return p;
}

static void check_both_shapes(problem (*changed)(problem)) {
    check_both_solvers(changed(small_tall()));
    check_both_solvers(changed(small_wide()));
}

static problem sparse(problem p) { return made_sparse(p, 0.3); }

static problem with_every_option(problem p) {
    return with_weights(with_ridge(with_bounds(with_factors(p))));
}

static problem sparse_with_every_option(problem p) { return sparse(with_every_option(p)); }

Test(agreement, weights) { check_both_shapes(with_weights); }

Test(agreement, elastic_net) { check_both_shapes(with_ridge); }

Test(agreement, bounds) { check_both_shapes(with_bounds); }

Test(agreement, every_option) { check_both_shapes(with_every_option); }

Test(agreement, sparse_x) { check_both_shapes(sparse); }

Test(agreement, sparse_x_with_every_option) { check_both_shapes(sparse_with_every_option); }

static void *sweep_on_device(void *p) {
    const problem *job = p;
    lassogrid_result *result = NULL;
    lassogrid_path(&job->x, &job->y, &job->options, &result, NULL);
    return result;
}

Test(agreement, sweeps_on_several_threads_at_once_agree) {
    enum { SWEEPS = 3, LAMBDAS = 30 };
    problem p = random_problem(50, 80, LAMBDAS, LASSOGRID_SOLVER_FISTA);
    p.options.device = device_name();
    pthread_t threads[SWEEPS];
    for (int k = 0; k < SWEEPS; k++) {
        cr_assert_eq(pthread_create(&threads[k], NULL, sweep_on_device, &p), 0);
    }
    void *results[SWEEPS];
    for (int k = 0; k < SWEEPS; k++) {
        cr_assert(pthread_join(threads[k], &results[k]) == 0 && results[k] != NULL);
    }
    const double *expected = lassogrid_result_solutions(results[0])->objective;
    for (int k = SWEEPS - 1; k > 0; k--) {
        const double *actual = lassogrid_result_solutions(results[k])->objective;
        for (int i = 0; i < LAMBDAS; i++) {
            assert_close(actual[i], expected[i], 1e-12, "the objective");
        }
        lassogrid_result_free(results[k]);
    }
    lassogrid_result_free(results[0]);
}

Test(agreement, one_feature) { check_both_solvers(random_problem(9, 1, 5, LASSOGRID_SOLVER_AUTO)); }

Test(agreement, duplicate_columns) {
    const extent sizes[] = {{120, 30}, {35, 90}};
    for (size_t k = 0; k < COUNT(sizes); k++) {
        const problem p = random_problem(sizes[k].rows, sizes[k].cols, 60, LASSOGRID_SOLVER_AUTO);
        const lg_matrix x = lg_dense((double *)p.x.data, p.x.rows, p.x.cols);
        for (int64_t i = 0; i < x.rows; i++) {
            AT(x, i, 20) = AT(x, i, 3) = AT(x, i, 4) = AT(x, i, 1);
            AT(x, i, 2) = -3 * AT(x, i, 9);
            AT(x, i, 7) = 4;
        }
        check_both_solvers(p);
        const problem stored_sparsely = made_sparse(p, 1);
        assert_devices_agree(&stored_sparsely);
    }
}

Test(agreement, a_users_grid_down_to_least_squares_on_the_textbook_scale) {
    const double lambdas[] = {3, 0, 1e4, 0.02, 40, 3};
    problem p = random_problem(80, 12, COUNT(lambdas), LASSOGRID_SOLVER_AUTO);
    p.options.lambdas = lambdas;
    p.options.loss = LASSOGRID_LOSS_SUM;
    p.options.intercept = false;
    p.options.standardize = false;
    check_both_solvers(p);
}

/* Enough features settle for a leg to invert their factor, and threads share its points. */
Test(agreement, the_elastic_net_on_many_features) {
    problem p = with_ridge(random_problem(340, 300, 60, LASSOGRID_SOLVER_AUTO));
    double lambdas[60];
    for (int i = 0; i < 60; i++) {
        lambdas[i] = 2e-3 * pow(0.995, i);
    }
    p.options.lambdas = lambdas;
    p.options.l1_ratio = 0.1;
    p.options.threads = 3;
    assert_devices_agree(&p);
}
