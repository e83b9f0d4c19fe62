/* Calls that cannot fit in memory are refused before they start. */
#include "ranks.h"
#include "selection.h"

#include <dlfcn.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

enum { MIB = 1 << 20 };

/* Returns the MiB that the call said it needs. */
static double need_of(lassogrid_status status, const lassogrid_error *error, const char *limit) {
    static const char words[] = "this job needs at least ";
    cr_assert(status == LASSOGRID_NO_MEMORY && strstr(error->message, words) == error->message &&
                  strstr(error->message, limit),
              "%s", error->message);
    char *unit;
    const double amount = strtod(error->message + strlen(words), &unit);
    return unit[1] == 'G' ? 1024 * amount : amount;
}

/* Every element is the same one, so X and y take no room however large they are. */
static problem hollow(int64_t rows, int64_t cols, int64_t targets) {
    static const double value = 1;
    problem p = problem_of(&value, &value, rows, cols);
    p.x.row_stride = p.x.col_stride = p.y.row_stride = p.y.col_stride = 0;
    p.y.cols = targets;
    return p;
}

Test(footprint, results_larger_than_the_machine) {
    static lassogrid_result *results[LASSOGRID_MAX_TARGETS];
    lassogrid_error error;
    problem p = hollow(2, 1, LASSOGRID_MAX_TARGETS);
    p.options.n_lambdas = LASSOGRID_MAX_LAMBDAS;
    const lassogrid_status status = lassogrid_path(&p.x, &p.y, &p.options, results, &error);
    ASSERT_NEAR(need_of(status, &error, "fewer λ"), 66e14 / MIB, 1000);
}

/* The sanitizers need terabytes of addresses, and the limit ends with the test's own process. */
#if !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)
static void limit_addresses(rlim_t bytes) {
    struct rlimit limit;
    cr_assert_eq(getrlimit(RLIMIT_AS, &limit), 0);
    limit.rlim_cur = bytes;
    cr_assert(setrlimit(RLIMIT_AS, &limit) == 0 && getrlimit(RLIMIT_AS, &limit) == 0);
    if (limit.rlim_cur != bytes) {
        cr_skip_test("this system, like qemu-user, ignores a limit on addresses");
    }
}

Test(footprint, every_call_heeds_the_limit_on_addresses) {
    const char *limit = "but ulimit -v allows 256.0 MiB";
    const problem p = hollow(2, 5000000, 1), tall = hollow(40000000, 1, 1);
    const lassogrid_solutions model = {
        .n_lambdas = 1, .n_features = 1, .intercept = VALUES(0), .coef_start = (int64_t[]){0, 0}};
    double *predictions = mmap(NULL, 8 * (size_t)tall.x.rows, PROT_READ | PROT_WRITE,
                               MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    struct rlimit before;
    cr_assert(predictions != MAP_FAILED && getrlimit(RLIMIT_AS, &before) == 0);
    lassogrid_result *result;
    lassogrid_validation *validation;
    lassogrid_frequencies *frequencies;
    lassogrid_subsets *subsets;
    lassogrid_error errors[5];
    limit_addresses(256 * (rlim_t)MIB);
    const lassogrid_status statuses[] = {
        lassogrid_path(&p.x, &p.y, NULL, &result, &errors[0]),
        lassogrid_cv(&p.x, &p.y, NULL, NULL, &validation, &errors[1]),
        lassogrid_stability(&p.x, &p.y, NULL, NULL, &frequencies, &errors[2]),
        lassogrid_subset(&p.x, &p.y, NULL, &subsets, &errors[3]),
        lassogrid_predict(&model, 0, &tall.x, 1, predictions, &errors[4])};
    limit_addresses(before.rlim_cur);
    for (int i = 0; i < COUNT(statuses); i++) {
        cr_assert_gt(need_of(statuses[i], &errors[i], limit), 256);
    }
}

/* With less to spare than a buffer of OpenBLAS's takes, and then with room for only one. */
Test(footprint, openblas_is_not_left_waiting_for_addresses, .timeout = 60) {
    if (!dlsym(RTLD_DEFAULT, "blas_memory_alloc")) {
        cr_skip_test("the BLAS is not a shared OpenBLAS");
    }
    problem p = random_problem(CORRELATED, 2000, 100, 1);
    p.options.device = "cpu";
    p.options.threads = 2;
    double mean = 0;
    for (int64_t i = 0; i < p.y.rows; i++) {
        mean += element(&p.y, i, 0) / (double)p.y.rows;
    }
    char pages[32] = "";
    FILE *file = fopen("/proc/self/statm", "re");
    cr_assert(file && fgets(pages, sizeof pages, file) && fclose(file) == 0);
    const rlim_t limit = (rlim_t)(strtol(pages, NULL, 10) * sysconf(_SC_PAGESIZE) + 20L * MIB);
    limit_addresses(limit);
    lassogrid_result *result;
    lassogrid_error error;
    need_of(lassogrid_path(&p.x, &p.y, &p.options, &result, &error), &error, "for OpenBLAS");
    const lassogrid_solutions model = {.n_lambdas = 1,
                                       .n_features = 100,
                                       .lambdas = VALUES(1e3),
                                       .intercept = VALUES(mean),
                                       .r2 = VALUES(0),
                                       .coef_start = (int64_t[]){0, 0}};
    double figure;
    lassogrid_subsets *subsets;
    need_of(lassogrid_criteria(&p.x, &p.y, &p.options, &model, &figure, &figure, &figure, &error),
            &error, "for OpenBLAS");
    need_of(lassogrid_score(&model, &p.x, &p.y, NULL, 1, &figure, &figure, &error), &error,
            "for OpenBLAS");
    need_of(lassogrid_subset(&p.x, &p.y, &p.options, &subsets, &error), &error, "for OpenBLAS");
    cluster c;
    deal_shares(&c, &p.x, LASSOGRID_BY_ROWS, 2, 0);
    cr_assert_eq(join_ranks(&c), LASSOGRID_NO_MEMORY);
    dismiss_ranks(&c);
    cr_assert(strstr(c.ranks[1].error.message, "for OpenBLAS"), "%s", c.ranks[1].error.message);
    limit_addresses(limit + 130L * MIB);
    result = solve(&p);
    cr_assert_eq(lassogrid_result_report(result)->threads, 1);
    lassogrid_result_free(result);
    free_problem(&p);
}
#endif

Test(footprint, ridge_is_refused_only_if_its_coefficients_exceed_the_memory) {
    enum { ROWS = 20, COLS = 400 };
    problem p = random_problem(CORRELATED, ROWS, COLS, 1);
    memset((double *)p.x.data, 0, sizeof(double) * ROWS * COLS / 2); /* these get none */
    p.options.l1_ratio = 0;
    p.options.device = "cpu";
    lassogrid_result *result = solve(&p);
    const int64_t bytes = 12 * lassogrid_result_solutions(result)->coef_start[1000] + 66000;
    lassogrid_result_free(result);
    p.options.memory = bytes;
    lassogrid_result_free(solve(&p));

    lassogrid_validation *validation;
    lassogrid_error error;
    const char *limit = "but the option memory allows 2.4 MiB";
    p.options.memory = bytes - 1;
    need_of(lassogrid_path(&p.x, &p.y, &p.options, &result, &error), &error, limit);
    need_of(lassogrid_cv(&p.x, &p.y, &p.options, NULL, &validation, &error), &error, limit);
    p.options.upper = room_for(COLS, sizeof(double)); /* so many may be 0 */
    p.options.n_lambdas = 600;
    p.options.memory = MIB;
    lassogrid_result_free(solve(&p));
    free((double *)p.options.upper);
    free_problem(&p);
}
