#include "design/dense.h" /* before the fixture names its back end */

#include "sweeps.h"

#include <string.h>

problem random_problem(int64_t rows, int64_t cols, int64_t n_lambdas, lassogrid_solver solver) {
    const lg_matrix x = zeros(rows, cols);
    const lg_matrix y = zeros(rows, 1);
    FOR_EACH_ELEMENT(i, j, x) {
        AT(x, i, j) = noise() + (j > 0 ? AT(x, i, j - 1) / 2 : 0);
        AT(y, i, 0) +=
            (j == 0 ? noise() : 0) + (j % 4 == 1 && j < 40 ? AT(x, i, j) * cos((double)j) : 0);
    }
    problem p = {{.data = x.data, .rows = rows, .cols = cols, .row_stride = 1, .col_stride = rows},
                 {.data = y.data, .rows = rows, .cols = 1, .row_stride = 1, .col_stride = rows},
                 lassogrid_default_options()};
    p.options.n_lambdas = n_lambdas;
    p.options.solver = solver;
    p.options.threads = 1;
    return p;
}

problem with_weights(problem p) {
    double *weights = room(p.x.rows, sizeof *weights);
    for (int64_t i = 0; i < p.x.rows; i++) {
        weights[i] = i % 7 == 0 ? 0 : exp(noise());
    }
    p.options.weights = weights;
    return p;
}

problem with_ridge(problem p) {
    p.options.l1_ratio = 0.5;
    return p;
}

problem with_bounds(problem p) {
    double *lower = room(p.x.cols, sizeof *lower), *upper = room(p.x.cols, sizeof *upper);
    for (int64_t j = 0; j < p.x.cols; j++) {
        lower[j] = j % 3 == 0 ? 0 : j % 3 == 1 ? -0.3 : -INFINITY;
        upper[j] = j % 5 < 2 ? 0.2 : INFINITY;
    }
    p.options.lower = lower;
    p.options.upper = upper;
    return p;
}

problem with_factors(problem p) {
    double *factors = room(p.x.cols, sizeof *factors);
    for (int64_t j = 0; j < p.x.cols; j++) {
        factors[j] = j == 1 ? 0 : j == 5 ? INFINITY : exp(noise());
    }
    p.options.penalty_factor = factors;
    return p;
}

problem with_family(problem p, lassogrid_family family) {
    double *y = room(p.y.rows, sizeof *y);
    for (int64_t i = 0; i < p.y.rows; i++) {
        const double value = ((const double *)p.y.data)[i] + 2 * noise();
        y[i] = (value > 0) + (value > 1 && family != LASSOGRID_BINOMIAL);
    }
    p.y.data = y;
    p.options.family = family;
    return p;
}

problem with_groups(problem p) {
    int64_t *labels = room(p.x.cols, sizeof *labels);
    for (int64_t j = 0; j < p.x.cols; j++) {
        labels[j] = j / 4;
    }
    p.options.feature_groups = labels;
    return p;
}

problem with_joint_targets(problem p, int64_t targets) {
    const lg_matrix y = zeros(p.y.rows, targets);
    FOR_EACH_ELEMENT(i, k, y) {
        AT(y, i, k) =
            cos((double)k) * lg_element(&p.y, i, 0) + sin((double)k) * lg_element(&p.x, i, k);
    }
    p.y = lg_view_of(y);
    p.options.joint = true;
    return p;
}

problem made_sparse(problem p, double density) {
    const lg_matrix x = lg_dense((double *)p.x.data, p.x.rows, p.x.cols);
    double *values = room(x.rows * x.cols, sizeof *values);
    int32_t *rows = room(x.rows * x.cols, sizeof *rows), *start = room(x.cols + 1, sizeof *start);
    int32_t entries = 0;
    for (int64_t j = 0; j < x.cols; start[++j] = entries) {
        for (int32_t i = 0; i < x.rows; i++) {
            if (fabs(noise()) < density) {
                rows[entries] = i;
                values[entries++] = AT(x, i, j);
            }
        }
    }
    p.x = (lassogrid_matrix){.data = values,
                             .rows = x.rows,
                             .cols = x.cols,
                             .layout = LASSOGRID_CSC,
                             .start = start,
                             .index = rows,
                             .entries = entries};
    return p;
}

lassogrid_result *try_sweep(const problem *p, const char *device) {
    lassogrid_options options = p->options;
    lassogrid_result *result = NULL;
    options.device = device;
    lassogrid_path(&p->x, &p->y, &options, &result, &failure);
    return result;
}

lassogrid_result *sweep(const problem *p, const char *device) {
    lassogrid_result *result = try_sweep(p, device);
    cr_assert_not_null(result, "%s: %s", device, failure.message);
    const lassogrid_report *report = lassogrid_result_report(result);
    cr_assert(strncmp(report->device, device, strlen(device)) == 0);
    cr_assert_eq(report->unconverged, 0, "%s left %ld unconverged", device, report->unconverged);
    return result;
}

static void assert_same_coefficients(const lassogrid_solutions *a, const lassogrid_solutions *b,
                                     double tolerance) {
    for (int64_t i = 0; i <= a->n_lambdas; i++) {
        assert_close((double)a->coef_start[i], (double)b->coef_start[i], 0, "a support's start");
    }
    for (int64_t k = 0; k < a->coef_start[a->n_lambdas]; k++) {
        assert_close(a->coef_feature[k], b->coef_feature[k], 0, "a selected feature");
        assert_close(a->coef_value[k], b->coef_value[k], tolerance, "a coefficient");
    }
}

void assert_devices_agree(const problem *p) {
    lassogrid_result *on_cpu = sweep(p, "cpu");
    lassogrid_result *on_device = sweep(p, device_name());
    const lassogrid_solutions *expected = lassogrid_result_solutions(on_cpu);
    const lassogrid_solutions *actual = lassogrid_result_solutions(on_device);
    cr_assert_eq(actual->n_lambdas, expected->n_lambdas);
    for (int64_t i = 0; i < expected->n_lambdas; i++) {
        /* Each objective is within tol of the least, so they are within tol of each other. */
        assert_close(actual->objective[i] / expected->objective[i] - 1, 0, 1.01 * p->options.tol,
                     "the objective's relative difference");
        assert_close(actual->lambdas[i], expected->lambdas[i], 1e-13, "λ");
    }
    if (p->options.solver == LASSOGRID_SOLVER_AUTO) {
        /* The elastic net has no exact finish: it iterates, and each device stops elsewhere. */
        assert_same_coefficients(actual, expected, p->options.l1_ratio < 1 ? 1e-5 : 1e-7);
    }
    lassogrid_result_free(on_cpu);
    lassogrid_result_free(on_device);
}
