/* Errors, devices, cancelling, threads and forks. */
#include "referee.h"

#include <math.h>
#include <pthread.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static void expect_failure(problem p, lassogrid_status status, const char *words) {
    lassogrid_result *result = (lassogrid_result *)&p;
    lassogrid_error error;
    cr_assert_eq(lassogrid_path(&p.x, &p.y, &p.options, &result, &error), status, "%s", words);
    cr_assert(!result && error.status == status);
    cr_assert(strstr(error.message, words), "\"%s\" lacks \"%s\"", error.message, words);
}

Test(calls, bad_values_are_named_by_place) {
    const problem p = random_problem(CORRELATED, 40, 9, 1);
    double *x = (double *)p.x.data, *y = (double *)p.y.data;
    x[7 * 40 + 33] = 1e200;
    expect_failure(p, LASSOGRID_INVALID, "column 7 of X is too large or too small");
    x[5 * 40] = -INFINITY;
    expect_failure(p, LASSOGRID_INVALID, "X is infinite at row 0, column 5");
    x[3 * 40 + 39] = NAN;
    expect_failure(p, LASSOGRID_INVALID, "X is NaN at row 39, column 3");
    for (int i = 0; i < 40; i++) {
        x[40 + i] *= 1e-170;
    }
    expect_failure(p, LASSOGRID_INVALID, "column 1 of X is too large or too small");
    y[12] = NAN;
    expect_failure(p, LASSOGRID_INVALID, "y is NaN at row 12");
    free_problem(&p);
}

Test(calls, bad_arguments_are_named) {
    problem p = random_problem(CORRELATED, 6, 3, 1);
    p.options.n_lambdas = 3;
    EXPECT_REFUSAL(p, x.rows = 0, "X is empty");
    EXPECT_REFUSAL(p, x.cols = 0, "X is empty");
    EXPECT_REFUSAL(p, x.cols = INT64_MAX, "the limit is");
    EXPECT_REFUSAL(p, x.data = NULL, "data of X is NULL");
    EXPECT_REFUSAL(p, y.rows = 5, "X has 6 rows but y has 5");
    EXPECT_REFUSAL(p, y.cols = 20000000, "y has 20000000 columns");
    const double negative[] = {1, -0.5, 2}, missing[] = {1, 2, NAN};
    EXPECT_REFUSAL(p, options.lambdas = negative, "lambdas[1] is -0.5");
    EXPECT_REFUSAL(p, options.lambdas = missing, "lambdas[2] is nan");
    EXPECT_REFUSAL(p, options.n_lambdas = 0, "n_lambdas");
    EXPECT_REFUSAL(p, options.n_lambdas = LASSOGRID_MAX_LAMBDAS + 1, "n_lambdas");
    EXPECT_REFUSAL(p, options.min_ratio = 1, "min_ratio is 1");
    EXPECT_REFUSAL(p, options.tol = NAN, "tol is nan");
    EXPECT_REFUSAL(p, options.max_iter = 0, "max_iter is 0");
    EXPECT_REFUSAL(p, options.threads = -1, "threads is -1");
    EXPECT_REFUSAL(p, options.device = "cuda:x", "device is \"cuda:x\"");
    const double weights[] = {1, 1, 1, 1, INFINITY, 1}, zeros[6] = {0};
    EXPECT_REFUSAL(p, options.l1_ratio = 1.5, "l1_ratio is 1.5");
    EXPECT_REFUSAL(p, options.weights = weights, "weights[4] is inf");
    EXPECT_REFUSAL(p, options.weights = zeros, "the weights add up to 0");
    EXPECT_REFUSAL(p, options.penalty_factor = negative, "penalty_factor[1] is -0.5");
    EXPECT_REFUSAL(p, options.lower = negative, "lower[0] is 1");
    EXPECT_REFUSAL(p, options.upper = missing, "upper[2] is nan");
    EXPECT_REFUSAL(p, options.radii = negative, "radii[1] is -0.5");
    EXPECT_REFUSAL(p, options.max_nonzeros = -1, "max_nonzeros is -1");
    cr_assert_eq(lassogrid_path(&p.x, &p.y, NULL, NULL, NULL), LASSOGRID_INVALID);
    free_problem(&p);
}

Test(calls, a_missing_gpu_is_an_error_but_auto_uses_the_cpu) {
    problem p = random_problem(CORRELATED, 6, 3, 1);
    p.options.device = "cuda:999";
    expect_failure(p, LASSOGRID_DEVICE, "");
    p.options.device = "auto";
    lassogrid_result *result = solve(&p);
    cr_assert_str_eq(lassogrid_result_report(result)->device, "cpu");
    lassogrid_result_free(result);
    free_problem(&p);
}

static bool refuse(int64_t done, int64_t total, void *context) {
    *(int *)context += done >= 0 && done <= total;
    return false;
}

Test(calls, the_callback_cancels) {
    /* FISTA cannot reach this tolerance on spectra, so the job would not end by itself. */
    problem p = random_problem(SPECTRA, 60, 60, 1);
    int calls = 0;
    p.options.solver = LASSOGRID_SOLVER_FISTA;
    p.options.min_ratio = 1e-9;
    p.options.n_lambdas = 200000;
    p.options.progress = refuse;
    p.options.progress_context = &calls;
    expect_failure(p, LASSOGRID_CANCELLED, "cancelled");
    cr_assert_eq(calls, 1);
    free_problem(&p);
}

typedef struct {
    problem p;
    double objective; /* at the last λ, or NaN */
} task;

static void *run_task(void *argument) {
    task *t = argument;
    lassogrid_result *result = NULL;
    t->objective = NAN;
    if (lassogrid_path(&t->p.x, &t->p.y, &t->p.options, &result, NULL) == LASSOGRID_OK) {
        t->objective = lassogrid_result_solutions(result)->objective[t->p.options.n_lambdas - 1];
    }
    lassogrid_result_free(result);
    return NULL;
}

static task cpu_task(int threads) {
    task t = {random_problem(CORRELATED, 300, 700, 1), 0};
    t.p.options.device = "cpu";
    t.p.options.threads = threads;
    return t;
}

Test(calls, many_callers_with_different_teams) {
    task tasks[6];
    pthread_t callers[6];
    for (int i = 0; i < 6; i++) {
        tasks[i] = cpu_task(1 + i);
        cr_assert_eq(pthread_create(&callers[i], NULL, run_task, &tasks[i]), 0);
    }
    for (int i = 0; i < 6; i++) {
        pthread_join(callers[i], NULL);
        cr_assert_float_eq(tasks[i].objective / tasks[0].objective, 1, 1e-11);
        free_problem(&tasks[i].p);
    }
}

Test(calls, a_forked_child_can_use_threads) {
    task t = cpu_task(2);
    run_task(&t);
    const double expected = t.objective;
    const pid_t child = fork();
    if (child == 0) {
        alarm(60);
        run_task(&t);
        _exit(t.objective == expected ? 0 : 1);
    }
    int status = -1;
    cr_assert(waitpid(child, &status, 0) == child && status == 0, "status %d", status);
    free_problem(&t.p);
}

static double processor_seconds(clockid_t clock) {
    struct timespec now;
    clock_gettime(clock, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

Test(calls, one_thread_means_the_callers_alone) {
    task t = cpu_task(1);
    const double process = processor_seconds(CLOCK_PROCESS_CPUTIME_ID);
    const double thread = processor_seconds(CLOCK_THREAD_CPUTIME_ID);
    run_task(&t);
    const double mine = processor_seconds(CLOCK_THREAD_CPUTIME_ID) - thread;
    cr_assert(t.objective > 0);
    cr_assert_lt(processor_seconds(CLOCK_PROCESS_CPUTIME_ID) - process, 1.1 * mine + 0.002);
    free_problem(&t.p);
}
