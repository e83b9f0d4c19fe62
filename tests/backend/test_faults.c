/* Missing, small and failing cards, which only the shim can provide. */
#include "blocks.h"
#include "counted.h"
#include "designs.h"
#include "on_card.h"
#include "resampled.h"

#include <cuda.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <string.h>

TestSuite(faults, .fini = close_device);

static void assert_refused(const char *device, const char *reason) {
    cr_assert_null(try_to_open(device));
    cr_assert_eq(failure.status, LASSOGRID_DEVICE);
    cr_assert_not_null(strstr(failure.message, reason), "%s", failure.message);
    cr_assert_eq(counters().live, 0);
}

Test(faults, a_device_that_cannot_be_used_says_why) {
    assert_refused("cuda:1", "no cuda:1: 1 GPU is visible");
    set_shim("CAPABILITY", 61);
    assert_refused("cuda", "-DCMAKE_CUDA_ARCHITECTURES=61");
    set_shim("DEVICES", 0);
    assert_refused("cuda", "no NVIDIA GPU is visible");
    set_shim("DRIVER", 11040);
    assert_refused("cuda", "supports CUDA 11.4");
    set_shim("DRIVER", 0);
    assert_refused("cuda", "no NVIDIA driver");
}

Test(faults, a_library_of_another_version_is_refused) {
    lg_module_entry *open_cuda = (lg_module_entry *)module_symbol("lassogrid_cuda_open");
    cr_assert_null(open_cuda(LG_BACKEND_ABI + 1, &(lg_backend_config){.error = &failure}));
    cr_assert_not_null(strstr(failure.message, "another version"));
}

Test(faults, the_callers_device_is_restored) {
    set_shim("DEVICES", 3);
    lg_backend *first = try_to_open("cuda:1");
    cr_assert_not_null(first);
    const problem p = random_problem(30, 8, 5, LASSOGRID_SOLVER_AUTO);
    lassogrid_result_free(sweep(&p, "cuda:2"));
    cr_assert_eq(counters().current_device, 1);
    first->ops->close(first);
    cr_assert_eq(counters().current_device, -1);
}

static void iterate_with_interlude(void (*interlude)(void)) {
    enum { ITERATIONS = 32 };
    const test_block block = random_block(20, 6);
    ((shim_interlude_entry *)module_symbol("lassogrid_shim_interrupt_capture"))(interlude);
    RUN(fista_iterate, &block.device, ITERATIONS);
    cr_assert_eq(failure.status, LASSOGRID_OK, "%s", failure.message);
    reference_iterate(&block, ITERATIONS);
    assert_block_agrees(&block, 1e-9);
}

static lg_backend *neighbour;
static pthread_t closer;
static _Atomic pid_t closers_id;

static void *close_neighbour(void *unused) {
    closers_id = gettid();
    neighbour->ops->close(neighbour);
    return unused;
}

static bool is_running(pid_t thread) {
    char text[256];
    (void)snprintf(text, sizeof text, "/proc/self/task/%d/stat", thread);
    FILE *file = fopen(text, "re");
    const bool runs = file && fgets(text, sizeof text, file) && !strstr(text, ") S ");
    if (file) {
        fclose(file);
    }
    return runs;
}

/* Returns once that thread has ended, or is waiting. */
static void close_on_another_thread(void) {
    cr_assert_eq(pthread_create(&closer, NULL, close_neighbour, NULL), 0);
    while (closers_id == 0 || is_running(closers_id)) {
        sched_yield();
    }
}

Test(faults, a_back_end_does_not_close_during_another_threads_capture) {
    neighbour = try_to_open("cuda");
    open_device();
    iterate_with_interlude(close_on_another_thread);
    cr_assert(closers_id != 0 && pthread_join(closer, NULL) == 0);
    close_device();
    cr_assert_eq(counters().live, 0);
}

static CUresult waited;
static void wait_for_the_device(void) { waited = DRIVER(cuCtxSynchronize)(); }

Test(faults, iterations_go_on_after_a_stranger_spoils_their_capture) {
    open_device();
    iterate_with_interlude(wait_for_the_device);
    cr_assert_eq(waited, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
    cr_assert_eq(counters().graph_launches, 2, "the next capture succeeds");
}

Test(faults, a_nodes_ranks_take_its_devices_in_turn_unless_told) {
    set_shim("DEVICES", 2);
    problem p = random_problem(30, 8, 5, LASSOGRID_SOLVER_AUTO);
    p.options.node_rank = 3;
    const char *const asked[] = {"cuda", "cuda:0"}, *const used[] = {"cuda:1", "cuda:0"};
    for (int i = 0; i < 2; i++) {
        lassogrid_result *result = try_sweep(&p, asked[i]);
        cr_assert_not_null(result, "%s", failure.message);
        cr_assert_str_eq(lassogrid_result_report(result)->device, used[i]);
        lassogrid_result_free(result);
    }
}

Test(faults, operations_find_their_device_after_somebody_changes_it) {
    set_shim("DEVICES", 2);
    open_device();
    lg_backend *other = try_to_open("cuda:1");
    cr_assert_not_null(other);
    assert_pair_agrees(random_pair(5, 5), 0);
    other->ops->close(other);
}

Test(faults, x_that_does_not_fit_is_streamed) {
    set_shim("MEMORY", 4 << 20);
    problem problems[] = {random_problem(8000, 66, 5, LASSOGRID_SOLVER_AUTO),
                          with_weights(random_problem(600, 880, 5, LASSOGRID_SOLVER_AUTO))};
    for (size_t k = 0; k < COUNT(problems); k++) {
        problems[k].options.min_ratio = 0.5;
        assert_devices_agree(&problems[k]);
    }
    cr_assert_eq(counters().live, 0);
}

Test(faults, a_sparse_x_that_does_not_fit_says_how_much_it_needs) {
    set_shim("MEMORY", 4 << 20);
    open_device();
    const lg_sparse *x = random_sparse((extent){2048, 128}, 1);
    cr_assert_null(RUN(open_sparse, x));
    cr_assert_eq(failure.status, LASSOGRID_NO_MEMORY);
    cr_assert_not_null(strstr(failure.message, "needs 6.1 MiB on cuda:0"), "%s", failure.message);
    cr_assert_eq(counters().bytes_up, 0);
    close_device();
    cr_assert_eq(counters().live, 0);
}

/* Whole, this product would need more room than the card has left. */
Test(faults, a_sparse_product_fits_in_what_is_held_back) {
    set_shim("MEMORY", 16 << 20);
    open_device();
    const lg_sparse *x = random_sparse((extent){200, 150}, 1);
    const pair w = random_pair(x->cols, 300), q = filled_pair(x->cols, 300, 0);
    lg_design *design = RUN(open_sparse, x);
    cr_assert_not_null(design);
    double *rest = RUN(allocate, backend->ops->available(backend) / (int64_t)sizeof(double));
    design->ops->gram_product(design, NULL, w.device, q.device);
    add_product(q.host, 1, gram_of(written_out(x)), false, w.host);
    assert_pair_agrees(q, 1e-11);
    RUN(release, rest);
    design->ops->close_design(design);
}

Test(faults, all_that_is_available_can_be_used) {
    set_shim("MEMORY", 4 << 20);
    open_device();
    const pair a = random_pair(3000, 60);
    const pair b = random_pair(15, 2);
    const pair c = random_pair(3000, 2);
    double *rest = RUN(allocate, backend->ops->available(backend) / (int64_t)sizeof(double));
    const int32_t *cols = random_subset(15, 60);
    RUN(subtract_product, c.device, a.device, cols, b.device);
    add_product(c.host, -1, columns_of(a.host, cols, 15), false, b.host);
    assert_pair_agrees(c, 1e-13);
    RUN(release, rest);
}

Test(faults, a_small_card_splits_the_batches) {
    enum { CARD = 3 << 20 };
    problem p = random_problem(150, 60, 4000, LASSOGRID_SOLVER_FISTA);
    p.options.min_ratio = 0.02;
    lassogrid_result_free(sweep(&p, "cuda"));
    /* The workspace that cuBLAS gets on the default card is 4 MiB of this. */
    cr_assert_gt(counters().peak_bytes, CARD + (4 << 20), "the sweep would fit unsplit");
    set_shim("MEMORY", CARD);
    assert_devices_agree(&p);
    p.options.solver = LASSOGRID_SOLVER_AUTO;
    assert_devices_agree(&p);
}

/* The CPU has room for the Gram matrix of these features, and the card has not. */
Test(faults, a_small_card_iterates_on_a_sparse_x) {
    problem p = made_sparse(random_problem(40, 1500, 4, LASSOGRID_SOLVER_AUTO), 0.2);
    p.options.l1_ratio = 0.001;
    p.options.min_ratio = 0.01;
    set_shim("MEMORY", 12 << 20);
    lassogrid_result *result = sweep(&p, "cuda");
    const int64_t *start = lassogrid_result_solutions(result)->coef_start;
    cr_assert_gt(8 * pow((double)(start[4] - start[3]), 2), 12 << 20);
    lassogrid_result_free(result);
    assert_devices_agree(&p);
}

/* Makes the first allocation or call of the job fail, then the second, and so on to the last. */
static void fail_each(const char *setting, bool (*job)(void)) {
    const bool allocations = strcmp(setting, "FAIL_ALLOCATION") == 0;
    const shim_counters before = counters();
    cr_assert(job(), "%s", failure.message);
    const int64_t total = allocations ? SINCE(before, allocations) : SINCE(before, calls);
    for (int64_t nth = 1; nth <= total; nth++) {
        set_shim(setting, nth);
        cr_assert_not(job(), "number %ld of %ld failed unnoticed", nth, total);
        cr_assert(failure.status == LASSOGRID_NO_MEMORY ||
                      (!allocations && failure.status == LASSOGRID_DEVICE),
                  "number %ld: %s", nth, failure.message);
        cr_assert_eq(counters().live, before.live, "a leak after: %s", failure.message);
    }
}

static problem small_problem;

static bool sweep_small_problem(void) {
    lassogrid_result *result = try_sweep(&small_problem, "cuda");
    lassogrid_result_free(result);
    return result != NULL;
}

static void fail_each_in_a_sweep(const char *setting, problem p) {
    set_shim("MEMORY", 2 << 20);
    small_problem = p;
    fail_each(setting, sweep_small_problem);
}

Test(faults, each_allocation_of_a_wide_sweep) {
    fail_each_in_a_sweep("FAIL_ALLOCATION", random_problem(20, 300, 10, LASSOGRID_SOLVER_AUTO));
}

Test(faults, each_allocation_of_a_tall_sweep) {
    fail_each_in_a_sweep("FAIL_ALLOCATION", random_problem(60, 20, 10, LASSOGRID_SOLVER_FISTA));
}

Test(faults, each_call_of_a_sweep) {
    problem p = random_problem(400, 8, 4, LASSOGRID_SOLVER_FISTA);
    p.options.min_ratio = 0.2;
    fail_each_in_a_sweep("FAIL_CALL", p);
}

Test(faults, each_allocation_of_a_sparse_sweep) {
    problem p = made_sparse(random_problem(20, 200, 6, LASSOGRID_SOLVER_AUTO), 0.3);
    p.options.min_ratio = 0.3;
    fail_each_in_a_sweep("FAIL_ALLOCATION", p);
}

/* Cox's sums are the host's, and the binomial's are the card's. */
static void fail_each_in_a_family(const char *setting, lassogrid_family family) {
    problem p = with_family(random_problem(24, 3, 2, LASSOGRID_SOLVER_AUTO), family);
    p.options.min_ratio = 0.9;
    fail_each_in_a_sweep(setting, p);
}

Test(faults, each_allocation_of_a_cox_path) {
    fail_each_in_a_family("FAIL_ALLOCATION", LASSOGRID_COX);
}
Test(faults, each_call_of_a_binomial_path) {
    fail_each_in_a_family("FAIL_CALL", LASSOGRID_BINOMIAL);
}

static void fail_each_in_groups(const char *setting) {
    problem p = with_joint_targets(with_groups(random_problem(24, 6, 2, LASSOGRID_SOLVER_AUTO)), 2);
    p.options.min_ratio = 0.9;
    fail_each_in_a_sweep(setting, p);
}

Test(faults, each_allocation_of_a_path_of_groups) { fail_each_in_groups("FAIL_ALLOCATION"); }
Test(faults, each_call_of_a_path_of_groups) { fail_each_in_groups("FAIL_CALL"); }

static bool validate_small_problem(void) {
    lassogrid_validation *validation = try_cv(&small_problem, 3);
    lassogrid_validation_free(validation);
    return validation != NULL;
}

/* With X and y on the card. */
static void fail_each_in_folds(const char *setting, double l1_ratio) {
    set_shim("MEMORY", 4 << 20);
    open_device();
    problem p = random_problem(24, 4, 2, LASSOGRID_SOLVER_AUTO);
    p.options.l1_ratio = l1_ratio;
    p.options.min_ratio = 0.9;
    small_problem = run_on(on_card(p, BY_ROWS), "auto", 1);
    fail_each(setting, validate_small_problem);
    failure = (lassogrid_error){0};
}

Test(faults, each_allocation_of_folds) { fail_each_in_folds("FAIL_ALLOCATION", 0.5); }
Test(faults, each_call_of_folds) { fail_each_in_folds("FAIL_CALL", 1); }

/* The streams' calls come in any order, and a stream that gets no fold makes fewer. */
Test(faults, allocations_of_folds_on_streams_of_their_own) {
    set_shim("MEMORY", 64 << 20);
    small_problem = run_on(random_problem(24, 4, 2, LASSOGRID_SOLVER_AUTO), "cuda", 3);
    cr_assert(validate_small_problem());
    const int64_t total = counters().allocations;
    for (int64_t nth = 1; nth <= total; nth++) {
        set_shim("FAIL_ALLOCATION", nth);
        cr_assert(validate_small_problem() ? 2 * nth > total
                                           : failure.status == LASSOGRID_NO_MEMORY,
                  "number %ld: %s", nth, failure.message);
        cr_assert_eq(counters().live, 0, "a leak after: %s", failure.message);
    }
}

static bool select_in_small_problem(void) {
    lassogrid_frequencies *frequencies = try_stability(&small_problem, 2);
    lassogrid_frequencies_free(frequencies);
    return frequencies != NULL;
}

Test(faults, each_allocation_of_halves) {
    set_shim("MEMORY", 32 << 20);
    small_problem = run_on(problem_for_halves(), "cuda", 1);
    fail_each("FAIL_ALLOCATION", select_in_small_problem);
}

static bool score_small_problem(void) {
    const lassogrid_solutions model = {.n_lambdas = 1,
                                       .n_features = small_problem.x.cols,
                                       .intercept = (double[]){1},
                                       .coef_start = (int64_t[]){0, 1},
                                       .coef_feature = (int32_t[]){2},
                                       .coef_value = (double[]){3}};
    double mse = 0, r2 = 0;
    return lassogrid_score(&model, &small_problem.x, &small_problem.y, NULL, 1, &mse, &r2,
                           &failure) == LASSOGRID_OK;
}

Test(faults, each_call_of_a_score_on_the_card) {
    set_shim("MEMORY", 2 << 20);
    open_device();
    small_problem = on_card(random_problem(24, 4, 2, LASSOGRID_SOLVER_AUTO), BY_ROWS);
    fail_each("FAIL_CALL", score_small_problem);
    failure = (lassogrid_error){0};
}

Test(faults, data_on_another_card_is_refused) {
    set_shim("DEVICES", 2);
    open_device();
    problem p = on_card(random_problem(24, 4, 2, LASSOGRID_SOLVER_AUTO), BY_ROWS);
    p.x.device = "cuda:1";
    cr_assert_null(try_sweep(&p, "auto"));
    cr_assert_not_null(strstr(failure.message, "not all in that GPU's memory"));
    failure = (lassogrid_error){0};
}

static const lg_sparse *small_sparse;

/* The last list is long, and repeats features. */
static bool use_sparse_design(void) {
    enum { LONGEST = 40, WIDTH = 3 };
    const int32_t features[LONGEST] = {4, 2, 0, 3, 2, 2, 2, 2, 2, 2};
    lg_backend *card = try_to_open("cuda");
    if (card == NULL) {
        return false;
    }
    lg_design *design = card->ops->open_sparse(card, small_sparse);
    double *data = card->ops->allocate(card, 3 * LONGEST * WIDTH);
    if (design != NULL && data != NULL) {
        const lg_matrix all = lg_dense(data, LONGEST, 3 * WIDTH);
        const lg_matrix w = lg_columns(all, 0, WIDTH), q = lg_columns(all, WIDTH, WIDTH);
        const lg_matrix residuals = lg_part(all, 0, 2 * WIDTH, design->rows, WIDTH);
        design->ops->extend_gram(design, features, 0, lg_rows(q, 0, WIDTH));
        design->ops->subtract_fit(design, features, lg_rows(w, 0, 4), residuals);
        design->ops->correlate(design, NULL, residuals, lg_rows(q, 0, design->cols));
        design->ops->gram_product(design, features, w, q);
    }
    if (design != NULL) {
        design->ops->close_design(design);
    }
    card->ops->release(card, data);
    card->ops->close(card);
    return failure.status == LASSOGRID_OK;
}

static void fail_each_in_a_sparse_design(const char *setting) {
    set_shim("MEMORY", 2 << 20);
    small_sparse = random_sparse((extent){30, 5}, 0.3);
    fail_each(setting, use_sparse_design);
}

Test(faults, each_allocation_of_a_sparse_design) {
    fail_each_in_a_sparse_design("FAIL_ALLOCATION");
}

Test(faults, each_call_of_a_sparse_design) { fail_each_in_a_sparse_design("FAIL_CALL"); }

static void cancel(void *context) { lg_record_failure(context, LASSOGRID_CANCELLED, "cancelled"); }

Test(faults, the_upload_of_x_can_be_cancelled) {
    const problem p = random_problem(3000, 20, 1, LASSOGRID_SOLVER_AUTO);
    open_device();
    backend->config.poll = cancel;
    backend->config.poll_context = &failure;
    lg_design *design = RUN(open_dense, &p.x, &(lg_weighting){.centred = true});
    lg_moments moments[20];
    cr_assert_not(design->ops->stage(design, p.y.data, p.y.data, moments, (lg_matrix){0}));
    cr_assert_eq(failure.status, LASSOGRID_CANCELLED);
    cr_assert_lt(counters().bytes_up, p.x.rows * p.x.cols * (int64_t)sizeof(double));
    design->ops->close_design(design);
    close_device();
    cr_assert_eq(counters().live, 0);
}

Test(faults, the_upload_of_a_sparse_x_can_be_cancelled) {
    const lg_sparse *x = random_sparse((extent){300, 20}, 0.5);
    open_device();
    backend->config.poll = cancel;
    backend->config.poll_context = &failure;
    cr_assert_null(RUN(open_sparse, x));
    cr_assert_eq(failure.status, LASSOGRID_CANCELLED);
    cr_assert_lt(counters().bytes_up, x->start[x->cols]);
    close_device();
    cr_assert_eq(counters().live, 0);
}

Test(faults, device_memory_starts_as_nan) {
    open_device();
    double *data = RUN(allocate, 1);
    double value = 0;
    cr_assert(RUN(download, &value, lg_dense(data, 1, 1)) && isnan(value));
    RUN(release, data);
}

Test(faults, the_host_cannot_touch_device_memory, .signal = SIGSEGV) {
    open_device();
    (void)signal(SIGSEGV, SIG_DFL);
    *(volatile double *)RUN(allocate, 1) = 0;
}
