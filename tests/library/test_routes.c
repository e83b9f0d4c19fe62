/* Routes that this machine would not take by itself: other processors' kernels, other devices' cost
 * models, and running out of memory. The linker sends the library's calls through these wrappers.
 */
#include "backend/cpu/cpu.h"
#include "failing.h"
#include "problem/cost.h"
#include "referee.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

static const lg_kernels *forced_kernels;
static const lg_rates *forced_rates;
static int64_t largest_gram = INT64_MAX;
_Atomic int64_t allocations_left = INT64_MAX; /* test_workers.c sets it too */

lg_backend *__real_lg_cpu_open(const lg_backend_config *config);
int __real_posix_memalign(void **block, size_t alignment, size_t size);
void *__real_realloc(void *block, size_t size);

lg_backend *__wrap_lg_cpu_open(const lg_backend_config *config) {
    lg_backend *backend = __real_lg_cpu_open(config);
    if (backend && forced_kernels) {
        lg_cpu_of(backend)->kernels = forced_kernels;
    }
    if (backend && forced_rates) {
        backend->rates = *forced_rates;
    }
    return backend;
}

bool __wrap_lg_iterate_on_data(lg_backend *backend, const lg_job_size *size, int64_t working,
                               int64_t most_active) {
    (void)backend, (void)size, (void)most_active;
    return working > largest_gram;
}

int __wrap_posix_memalign(void **block, size_t alignment, size_t size) {
    return allocations_left-- == 0 ? ENOMEM : __real_posix_memalign(block, alignment, size);
}

void *__wrap_realloc(void *block, size_t size) {
    return allocations_left-- == 0 ? NULL : __real_realloc(block, size);
}

static problem on_cpu(problem p) {
    p.options.device = "cpu";
    p.options.n_lambdas = 100;
    return p;
}

/* Screening in 16 bits, on an odd number of rows that end in a part of a second block. */
Test(routes, every_instruction_set_on_estimated_gradients) {
    problem p = on_cpu(random_problem(CORRELATED, 259, 1001, 2));
    p.options.min_ratio = 0.05;
    const lg_kernels *choices[4];
    lg_cpu_kernel_choices(choices);
    for (int choice = 0; choices[choice]; choice++) {
        forced_kernels = choices[choice];
        assert_certified(&p, 8, forced_kernels->name);
    }
    free_problem(&p);
}

Test(routes, every_instruction_set_on_every_layout) {
    enum { ROWS = 101, COLS = 803 };
    static float narrow[2 * ROWS * COLS];
    static double wide[2 * ROWS * COLS];
    const int64_t strides[][2] = {{1, ROWS}, {COLS, 1}, {2 * COLS, 2}};
    const problem source = on_cpu(random_problem(CORRELATED, ROWS, COLS, 1));
    const lg_kernels *choices[4];
    lg_cpu_kernel_choices(choices);
    for (int64_t layout = 0; layout < 2 * COUNT(strides); layout++) {
        problem p = source;
        const int64_t *stride = strides[layout / 2];
        p.x.data = layout % 2 ? (void *)narrow : wide;
        p.x.type = layout % 2;
        p.x.row_stride = stride[0];
        p.x.col_stride = stride[1];
        p.options.solver = layout % 3 == 0 ? LASSOGRID_SOLVER_FISTA : LASSOGRID_SOLVER_AUTO;
        for (int64_t i = 0; i < ROWS * COLS; i++) {
            const int64_t at = i % ROWS * stride[0] + i / ROWS * stride[1];
            wide[at] = narrow[at] = (float)element(&source.x, i % ROWS, i / ROWS) + 3;
        }
        for (int choice = 0; choices[choice]; choice++) {
            forced_kernels = choices[choice];
            assert_certified(&p, 4, forced_kernels->name);
        }
    }
    free_problem(&source);
}

/* Returns how many λ FISTA solved, on a device where it is much cheaper than the host's homotopy.
 */
static int64_t assert_fista_route_is_exact(data_kind kind) {
    static const lg_rates FAST_DEVICE = {.flops = 1e16, .bytes = 1e16, .latency = 1e-9};
    problem p = on_cpu(random_problem(kind, 200, 300, 2));
    p.options.standardize = false;
    forced_rates = NULL;
    lassogrid_result *exact = solve(&p);
    forced_rates = &FAST_DEVICE;
    lassogrid_result *other = solve(&p);
    const lassogrid_solutions *a = lassogrid_result_solutions(exact),
                              *b = lassogrid_result_solutions(other);
    cr_assert_eq(lassogrid_result_report(exact)->solved_by[LASSOGRID_METHOD_FISTA], 0);
    cr_assert_arr_eq(a->coef_start, b->coef_start, 101 * sizeof(int64_t));
    cr_assert_arr_eq(a->coef_feature, b->coef_feature,
                     (size_t)a->coef_start[100] * sizeof(int32_t));
    const int64_t by_fista = lassogrid_result_report(other)->solved_by[LASSOGRID_METHOD_FISTA];
    lassogrid_result_free(exact);
    lassogrid_result_free(other);
    free_problem(&p);
    return by_fista;
}

Test(routes, fista_gives_the_exact_supports_where_it_is_cheaper) {
    cr_assert_gt(assert_fista_route_is_exact(CORRELATED), 90);
}

Test(routes, ties_send_fista_back_to_the_homotopy) {
    cr_assert_lt(assert_fista_route_is_exact(INDICATORS), 90);
}

Test(routes, a_working_set_too_large_for_a_gram_matrix_iterates_on_x) {
    for (uint64_t seed = 0; seed < 24; seed++) {
        problem p = random_problem(seed % 3 ? CORRELATED : BINARY, 90, seed % 2 ? 400 : 70, seed);
        uint64_t state = seed;
        double *room = choose_options(&p, &state);
        p = on_cpu(p);
        p.options.n_lambdas = seed % 4 ? 100 : 3;
        p.options.min_ratio = 0.03;
        p.options.solver = seed % 5 == 0;
        largest_gram = seed % 7 ? 60 : 0;
        char label[32];
        (void)snprintf(label, sizeof label, "seed %lu", seed);
        assert_certified(&p, 3, label);
        free(room);
        free_problem(&p);
    }
}

Test(routes, iterating_on_x_gives_the_exact_supports) {
    const problem p = on_cpu(random_problem(CORRELATED, 100, 600, 5));
    lassogrid_result *exact = solve(&p);
    largest_gram = 80;
    lassogrid_result *other = solve(&p);
    const lassogrid_solutions *a = lassogrid_result_solutions(exact),
                              *b = lassogrid_result_solutions(other);
    cr_assert_gt(lassogrid_result_report(other)->solved_by[LASSOGRID_METHOD_FISTA], 30);
    cr_assert_arr_eq(a->coef_start, b->coef_start, 101 * sizeof(int64_t));
    cr_assert_arr_eq(a->coef_feature, b->coef_feature,
                     (size_t)a->coef_start[100] * sizeof(int32_t));
    lassogrid_result_free(exact);
    lassogrid_result_free(other);
    free_problem(&p);
}

void fail_each_allocation(const problem *p) {
    for (int64_t failing = 0;; failing++) {
        lassogrid_result *result = NULL;
        allocations_left = failing;
        const lassogrid_status status = lassogrid_path(&p->x, &p->y, &p->options, &result, NULL);
        const bool failed = allocations_left < 0;
        allocations_left = INT64_MAX;
        lassogrid_result_free(result);
        cr_assert_eq(status, failed ? LASSOGRID_NO_MEMORY : LASSOGRID_OK, "allocation %ld",
                     failing);
        if (!failed) {
            cr_assert_gt(failing, 30);
            return;
        }
    }
}

Test(routes, each_allocation_of_the_rescue_fails_cleanly) {
    problem p = on_cpu(random_problem(CORRELATED, 12, 4, 3));
    for (int i = 0; i < 12; i++) {
        ((double *)p.x.data)[12 + i] = element(&p.x, i, 0) + 1e-10 * element(&p.x, i, 1);
    }
    p.options.penalty_factor = VALUES(0, 0, 1, 1);
    p.options.relax = true;
    fail_each_allocation(&p);
    free_problem(&p);
}

Test(routes, each_allocation_fails_cleanly) {
    problem p = on_cpu(random_problem(TWINS, 40, 400, 3));
    const double lambdas[] = {0.01, 0, 0.5, 1e-7};
    set_grid(&p, lambdas, 4);
    fail_each_allocation(&p);
    set_grid(&p, NULL, 600);
    p.options.solver = LASSOGRID_SOLVER_FISTA;
    p.options.min_ratio = 0.1;
    fail_each_allocation(&p);
    double factors[400];
    for (int j = 0; j < 400; j++) {
        factors[j] = j > 3;
    }
    p.options.penalty_factor = factors;
    p.options.l1_ratio = 0.5;
    p.options.n_lambdas = 20;
    largest_gram = 60;
    FOR_EACH_SOLVER(p) { fail_each_allocation(&p); }
    free_problem(&p);
}

/* X in CSR with about one value in `spacing` kept, but for a first column that is nearly full. */
static problem thinned(problem p, int spacing) {
    static int32_t start[101], index[100 * 300];
    static double value[100 * 300];
    int32_t at = 0;
    uint64_t state = 1;
    for (int32_t i = 0; i < p.x.rows; start[++i] = at) {
        for (int32_t j = 0; j < p.x.cols; j++) {
            double *x = (double *)p.x.data + i + j * p.x.rows;
            *x = j == 0 ? (i > 2) * (*x + 9) : draw(&state) * spacing < 1 ? *x : 0;
            index[at] = j;
            value[at] = *x;
            at += *x != 0;
        }
    }
    p.x = (lassogrid_matrix){.data = value,
                             .rows = p.x.rows,
                             .cols = p.x.cols,
                             .layout = LASSOGRID_CSR,
                             .start = start,
                             .index = index,
                             .entries = at};
    return p;
}

/* Random bytes serve as each narrow type. */
Test(routes, bytes_and_calls_on_every_instruction_set) {
    enum { ROWS = 540, COLS = 803 };
    static uint8_t bytes[ROWS * COLS];
    static double fill[COLS];
    problem dense = on_cpu(random_problem(CORRELATED, ROWS - 3, COLS, 1));
    dense.options.n_lambdas = 10;
    dense.options.min_ratio = 0.6;
    uint64_t state = 1;
    for (int64_t at = 0; at < COUNT(bytes); at++) {
        bytes[at] = (uint8_t)(256 * draw(&state));
        fill[at % COLS] = draw(&state);
    }
    const lg_kernels *choices[4];
    lg_cpu_kernel_choices(choices);
    for (int form = 0; form < 5; form++) {
        problem p = dense;
        p.x = (lassogrid_matrix){bytes,        LASSOGRID_INT8 + form / 2, ROWS - 3,
                                 COLS,         form % 2 ? COLS : 1,       form % 2 ? 1 : ROWS,
                                 .fill = fill, .skipped_calls = 1};
        for (int64_t at = 0; at < p.x.rows * COLS; at++) {
            ((double *)dense.x.data)[at] = lg_element(&p.x, at % p.x.rows, at / p.x.rows);
        }
        for (int choice = 0; choices[choice]; choice++) {
            forced_kernels = choices[choice];
            lassogrid_result *result = solve(&p);
            cr_assert_lt(judge(&dense, lassogrid_result_solutions(result), 9, false).gap, 1e-9);
            lassogrid_result_free(result);
        }
    }
    free_problem(&dense);
}

Test(routes, sparse_x_on_every_instruction_set_and_with_each_allocation_failing) {
    const lg_kernels *choices[4];
    lg_cpu_kernel_choices(choices);
    for (int spacing = 2; spacing <= 12; spacing += 10) {
        const problem dense = on_cpu(random_problem(CORRELATED, 99, 299, 4));
        problem p = thinned(dense, spacing);
        p.options.min_ratio = 0.2;
        for (int choice = 0; choices[choice]; choice++) {
            forced_kernels = choices[choice];
            lassogrid_result *result = solve(&p);
            cr_assert_lt(judge(&dense, lassogrid_result_solutions(result), 99, false).gap, 1e-9);
            lassogrid_result_free(result);
        }
        fail_each_allocation(&p);
        free_problem(&dense);
    }
}

/* One device was over 1.5 times the faster on each of these: an H100 from a cold start, or a Xeon.
 */
Test(routes, auto_takes_the_device_that_was_measured_faster) {
    static const struct {
        int64_t rows, cols, entries, sweeps, most_nonzeros;
        int threads;
        bool gpu;
    } JOBS[] = {{20000, 1000, 0, 1, INT64_MAX, 16, false},
                {20000, 1000, 0, 1, INT64_MAX, 2, false},
                {500, 20000, 0, 1, INT64_MAX, 2, false},
                {4000, 3000, 0, 1, INT64_MAX, 16, false},
                {4000, 3000, 0, 1, INT64_MAX, 1, true},
                {4000, 3000, 0, 11, INT64_MAX, 16, true},
                {4000, 3000, 0, 100, 54, 16, false},
                {500, 5000, 0, 11, INT64_MAX, 16, false},
                {2000, 100000, 0, 11, INT64_MAX, 16, true},
                {2000, 100000, 0, 100, 316, 16, true},
                {100000, 8000, 0, 1, INT64_MAX, 16, true},
                {5000, 200000, 0, 1, INT64_MAX, 16, true},
                {200000, 20000, 4000000, 1, INT64_MAX, 16, true}};
    for (int64_t k = 0; k < COUNT(JOBS); k++) {
        const int64_t values = JOBS[k].entries ? JOBS[k].entries : JOBS[k].rows * JOBS[k].cols;
        const lg_job_size size = {JOBS[k].rows, JOBS[k].cols, 1, (double)values, .depth = 1e-2};
        cr_expect_eq(
            lg_worth_a_gpu(JOBS[k].threads, &size, JOBS[k].sweeps, JOBS[k].most_nonzeros, false),
            JOBS[k].gpu, "job %ld", k);
    }
    /* Once it has started, the card wins on the tall job but still not on a small one. */
    cr_expect(
        lg_worth_a_gpu(16, &(lg_job_size){20000, 1000, 1, 2e7, .depth = 1e-3}, 1, 1000, true));
    cr_expect_not(
        lg_worth_a_gpu(16, &(lg_job_size){200, 1000, 1, 2e5, .depth = 1e-2}, 1, 1000, true));
}
