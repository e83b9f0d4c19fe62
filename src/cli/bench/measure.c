/* The timed runs. */
#include "cli/bench/record.h"
#include "cli/common/progress.h"
#include "cli/problem/explain.h"
#include "io/common/folder.h"
#include "solvers/grid/grid.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Where --max-nonzeros or ridge's eigenvalues decide a grid's end, this many λ find it. */
enum { SCOUTING_LAMBDAS = 128 };

typedef struct {
    double deadline;
    int64_t solved;
} stopwatch;

static bool before_deadline(int64_t done, int64_t total, void *context) {
    (void)total;
    stopwatch *watch = context;
    watch->solved = done;
    return !lg_stop_signal && lg_seconds() < watch->deadline;
}

static lg_bench_run run_once(lg_bench *bench, lassogrid_options options, int solver) {
    stopwatch watch = {.deadline = lg_seconds() + bench->limits[solver]};
    options.solver = solver == LG_BENCH_FISTA ? LASSOGRID_SOLVER_FISTA : LASSOGRID_SOLVER_AUTO;
    options.progress = before_deadline;
    options.progress_context = &watch;
    const bool plain = solver == LG_BENCH_PLAIN;
    lassogrid_error cause = {0};
    lg_bench_run run;
    const bool done = lg_bench_call(bench, &options, plain, &run, &cause);
    if (!done) {
        run =
            (lg_bench_run){.status = LG_RUN_CAPPED, .solved = watch.solved, .seconds = run.seconds};
    }
    run.slowest_seconds = run.seconds;
    if (plain && cause.status == LASSOGRID_INVALID) {
        /* The data and options have passed the other solvers' checks, so it is the form. */
        run.status = LG_RUN_SKIPPED;
        bench->no_plain = cause;
        bench->limits[LG_BENCH_PLAIN] = 0;
    } else if (!done && cause.status != LASSOGRID_CANCELLED) {
        run.status = LG_RUN_FAILED;
        lg_record_failure(&bench->first_failure, cause.status, "%s on %s: %.450s",
                          lg_bench_solver_names[solver], options.device, cause.message);
    }
    return run;
}

static int faster_first(const void *left, const void *right) {
    const double a = ((const lg_bench_run *)left)->seconds;
    const double b = ((const lg_bench_run *)right)->seconds;
    return (a > b) - (a < b);
}

static lg_bench_run run_repeatedly(lg_bench *bench, lassogrid_options options, int solver) {
    lg_bench_run runs[LG_MOST_REPEATS];
    for (int64_t k = 0; k < bench->repeats; k++) {
        runs[k] = run_once(bench, options, solver);
        if (!lg_run_ended(&runs[k]) || lg_stop_signal) {
            return runs[k];
        }
    }
    qsort(runs, (size_t)bench->repeats, sizeof *runs, faster_first);
    lg_bench_run median = runs[(bench->repeats - 1) / 2];
    median.slowest_seconds = runs[bench->repeats - 1].seconds;
    return median;
}

static void run_solver(lg_bench *bench, lassogrid_options options, int solver, int grid) {
    lg_progress_bar line = {.drawn = !bench->quiet && isatty(STDERR_FILENO)};
    if (line.drawn) {
        fprintf(stderr, "Timing %s at %lld lambdas", lg_bench_solver_names[solver],
                (long long)options.n_lambdas);
    }
    int used = 0;
    for (lg_bench_device *d = bench->devices; d < bench->devices + LG_BENCH_DEVICES; d++) {
        if (d->used && bench->limits[solver] > 0 && !lg_stop_signal) {
            options.device = d->info.device;
            d->runs[solver][grid] = run_repeatedly(bench, options, solver);
            used++;
        }
    }
    /* Stability selection does not say where it ran. */
    if (used == LG_BENCH_DEVICES && solver != LG_BENCH_PLAIN && bench->job != LG_JOB_STABILITY) {
        options.device = "auto";
        bench->automatic[solver][grid] = run_once(bench, options, solver);
        bench->starts_gpu[grid] =
            lassogrid_starts_gpu(&bench->data->x.view, &bench->data->y.view, &options);
    }
    lg_progress_erase(&line);
}

static bool open_device(lg_bench *bench, const char *name, lassogrid_error *error) {
    lg_bench_device *device = &bench->devices[strcmp(name, "cpu") ? LG_BENCH_GPU : LG_BENCH_CPU];
    const double began = lg_seconds();
    device->used = lassogrid_describe_device(name, &device->info, error) == LASSOGRID_OK;
    device->first_open_seconds = lg_seconds() - began;
    if (bench->options.threads) {
        device->info.threads = bench->options.threads;
    }
    return device->used;
}

static bool open_devices(lg_bench *bench, lassogrid_error *error) {
    const char *wanted = bench->options.device;
    if (wanted && strcmp(wanted, "auto") != 0) {
        return open_device(bench, wanted, error);
    }
    open_device(bench, "cuda", &bench->no_gpu);
    return open_device(bench, "cpu", error);
}

static bool measure_rates(const lg_bench *bench, lg_bench_device *device, lassogrid_error *error) {
    for (int k = 0; k < bench->n_blocks; k++) {
        if (!lg_not_stopped(&lg_stop_signal, error) ||
            lassogrid_measure_rates(device->info.device, bench->options.threads,
                                    bench->block_features[k], bench->block_columns,
                                    &device->blocks[k], error) != LASSOGRID_OK) {
            return false;
        }
        device->gemm_flops = fmax(device->gemm_flops, device->blocks[k].gemm_flops);
    }
    return true;
}

/* Finds where the first target's automatic grids end. This pass also checks the data and the
 * options, and pages the data in. */
static bool find_last_lambda(const lg_bench *bench, double *lambda, lassogrid_error *error) {
    const lassogrid_matrix *x = &bench->data->x.view,
                           y = lg_targets_of(&bench->data->y.view, &bench->options, 0);
    lassogrid_options options = bench->options;
    const bool scout = options.l1_ratio == 0 || options.max_nonzeros < x->cols;
    options.lambdas = options.radii = NULL;
    options.n_lambdas = scout ? SCOUTING_LAMBDAS : 1;
    options.device = "cpu";
    options.progress = before_deadline;
    options.progress_context = &(stopwatch){.deadline = INFINITY};
    lassogrid_result *result = NULL;
    lassogrid_error cause = {0};
    if (lassogrid_path(x, &y, &options, &result, &cause) != LASSOGRID_OK) {
        return lg_explain_failure(bench->request, bench->data, NULL, &cause, error);
    }
    const lassogrid_solutions *solutions = lassogrid_result_solutions(result);
    *lambda =
        solutions->lambdas[solutions->n_lambdas - 1] * (scout ? 1 : lg_min_ratio(&options, x));
    lassogrid_result_free(result);
    return true;
}

bool lg_bench_measure(lg_bench *bench, lassogrid_error *error) {
    double last_lambda = 0;
    bool ok = open_devices(bench, error) && find_last_lambda(bench, &last_lambda, error);
    for (int d = 0; ok && d < LG_BENCH_DEVICES; d++) {
        ok = !bench->devices[d].used || measure_rates(bench, &bench->devices[d], error);
    }
    for (int grid = 0; ok && grid < bench->n_grids; grid++) {
        lassogrid_options options = bench->options;
        options.n_lambdas = bench->grids[grid];
        /* An automatic grid of one is λmax, where there is nothing to solve. */
        if (options.n_lambdas == 1 && !options.lambdas && !options.radii) {
            options.lambdas = &last_lambda;
        }
        for (int solver = 0; solver < LG_BENCH_SOLVERS; solver++) {
            if (bench->limits[solver] > 0) {
                run_solver(bench, options, solver, grid);
            }
        }
        ok = lg_not_stopped(&lg_stop_signal, error);
    }
    return ok;
}
