/* The baseline and the rates, on the device in LASSOGRID_TEST_DEVICE or else the CPU. */
#include "cli/problem/simulation.h"
#include "harness.h"

#include <math.h>
#include <string.h>

static lg_dataset generate(int64_t rows, int64_t columns) {
    lassogrid_error error = {0};
    lg_dataset data;
    const lg_simulation workload = {rows, columns, 3, 1, LG_CORRELATION_DECAY, .targets = 1};
    cr_assert(lg_simulate(&workload, 1, &data, &error));
    /* Unequal penalties, and a constant column. */
    double *x = data.x.allocation;
    for (int64_t i = 0; i < rows; i++) {
        x[i * columns] = 3 * x[i * columns] + 5;
        x[i * columns + 1] = 2;
    }
    return data;
}

static lassogrid_options options_for(int64_t n_lambdas) {
    lassogrid_options options = lassogrid_default_options();
    options.device = setting("LASSOGRID_TEST_DEVICE", "cpu");
    lassogrid_device_info info;
    lassogrid_error error;
    if (lassogrid_describe_device(options.device, &info, &error) != LASSOGRID_OK &&
        strstr(error.message, "no NVIDIA")) {
        cr_skip_test("%s", error.message);
    }
    options.n_lambdas = n_lambdas;
    options.min_ratio = 0.1;
    return options;
}

static lassogrid_result *solve_plain(const lg_dataset *data, const lassogrid_options *options) {
    lassogrid_result *result = NULL;
    lassogrid_error error;
    cr_assert(lassogrid_plain_path(&data->x.view, &data->y.view, options, &result, &error) ==
                  LASSOGRID_OK,
              "%s", error.message);
    return result;
}

/* The objective without standardising, from the data and the coefficients alone. */
static double objective_of(const lg_dataset *data, const lassogrid_solutions *s, int64_t at) {
    const lassogrid_matrix *x = &data->x.view;
    double objective = 0;
    for (int64_t i = 0; i < x->rows; i++) {
        double residual = matrix_element(&data->y.view, i, 0) - s->intercept[at];
        for (int64_t k = s->coef_start[at]; k < s->coef_start[at + 1]; k++) {
            residual -= s->coef_value[k] * matrix_element(x, i, s->coef_feature[k]);
            objective += i == 0 ? s->lambdas[at] * fabs(s->coef_value[k]) : 0;
        }
        objective += 0.5 * residual * residual / (double)x->rows;
    }
    return objective;
}

/* Each answer must be within its own stated gap of the default solver's. Returns how many did not
 * converge. */
static int64_t compare(int64_t rows, int64_t columns, lassogrid_options options) {
    lg_dataset data = generate(rows, columns);
    options.standardize = false;
    lassogrid_result *plain = solve_plain(&data, &options), *exact = NULL;
    options.device = "cpu";
    options.max_iter = lassogrid_default_options().max_iter;
    cr_assert(lassogrid_path(&data.x.view, &data.y.view, &options, &exact, NULL) == LASSOGRID_OK);
    const lassogrid_solutions *got = lassogrid_result_solutions(plain);
    cr_assert(got->n_lambdas == options.n_lambdas);
    for (int64_t i = 0; i < got->n_lambdas; i++) {
        const double best = objective_of(&data, lassogrid_result_solutions(exact), i);
        const double objective = objective_of(&data, got, i);
        cr_expect(fabs(objective - best) <= (got->gap[i] + 1e-11) * objective, "λ %ld", i);
        cr_expect(fabs(got->objective[i] - objective) <= 1e-11 * objective);
        cr_expect(got->converged[i] == (got->gap[i] <= options.tol));
    }
    const int64_t unconverged = lassogrid_result_report(plain)->unconverged;
    lassogrid_result_free(plain);
    lassogrid_result_free(exact);
    lg_dataset_free(&data);
    return unconverged;
}

Test(plain, tall_data_gets_the_default_solvers_answers) {
    cr_expect(compare(60, 13, options_for(37)) == 0);
}

Test(plain, wide_data_gets_the_default_solvers_answers) {
    cr_expect(compare(15, 40, options_for(20)) == 0);
}

Test(plain, a_users_grid_keeps_its_order) {
    lassogrid_options options = options_for(4);
    options.lambdas = (const double[]){0.1, 1e3, 0, 0.3};
    cr_expect(compare(60, 13, options) == 0);
}

Test(plain, running_out_of_iterations_is_reported) {
    lassogrid_options options = options_for(5);
    options.max_iter = 2;
    cr_expect(compare(15, 40, options) == 4);
}

Test(plain_batches, a_grid_too_large_for_one_batch) {
    lassogrid_options options = options_for(1500);
    options.threads = 1;
    options.min_ratio = 0.8;
    cr_expect(compare(100, 2000, options) == 0);
}

Test(rates, are_measured_or_refused) {
    const char *device = options_for(1).device;
    lassogrid_rates rates = {0};
    cr_assert(lassogrid_measure_rates(device, 1, 3, 11, &rates, NULL) == LASSOGRID_OK);
    cr_expect(isnormal(rates.gemm_flops) && isnormal(rates.iteration_seconds));
    cr_expect(lassogrid_measure_rates(device, 1, 0, 8, &rates, NULL) == LASSOGRID_INVALID);
    cr_expect(lassogrid_measure_rates(device, 1, 8, 1 << 20, &rates, NULL) == LASSOGRID_INVALID);
    cr_expect(lassogrid_measure_rates(device, -1, 8, 8, &rates, NULL) == LASSOGRID_INVALID);
    cr_expect(lassogrid_measure_rates(device, 1, 8, 8, NULL, NULL) == LASSOGRID_INVALID);
    cr_expect(lassogrid_measure_rates("cuda:99", 1, 8, 8, &rates, NULL) == LASSOGRID_DEVICE);
}
