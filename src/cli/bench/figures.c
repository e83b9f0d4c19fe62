/* Comparisons between runs. A capped run gives a bound or nothing, never an estimate. */
#include "cli/bench/record.h"

#include <math.h>
#include <string.h>

const char *const lg_bench_solver_names[] = {"plain", "fista", "default"};
const char *const lg_bench_job_names[] = {"fit", "cv", "stability", NULL};

const char *lg_run_status_name(lg_run_status status) {
    static const char *const NAMES[] = {"skipped", "failed", "capped", "unconverged", "done"};
    return NAMES[status];
}

bool lg_bench_next(const lg_bench *bench, lg_bench_cursor *at) {
    while (at->visited < LG_BENCH_DEVICES * LG_BENCH_SOLVERS * bench->n_grids) {
        const int series = at->visited / bench->n_grids;
        at->grid = at->visited++ % bench->n_grids;
        at->solver = series % LG_BENCH_SOLVERS;
        at->device = series / LG_BENCH_SOLVERS;
        at->run = &bench->devices[at->device].runs[at->solver][at->grid];
        if (at->run->status != LG_RUN_SKIPPED) {
            return true;
        }
    }
    return false;
}

/* Whether the run's time to converge is known, or known to be longer than it ran. */
static bool bounds_time(const lg_bench_run *run) { return run->status >= LG_RUN_CAPPED; }

static lg_speed_up speed_up(const lg_bench_run *run, const lg_bench_run *other) {
    const bool known = run != other && run->status == LG_RUN_DONE && bounds_time(other);
    return (lg_speed_up){known ? other->seconds / run->seconds : NAN, other->status != LG_RUN_DONE};
}

lg_run_figures lg_bench_figures(const lg_bench *bench, const lg_bench_cursor *at) {
    const lg_bench_device *device = &bench->devices[at->device];
    const double flops = lg_run_ended(at->run) ? at->run->report.flops / at->run->seconds : NAN;
    return (lg_run_figures){
        .gflops = flops / 1e9,
        .gemm_share = flops / device->gemm_flops,
        .over_plain = speed_up(at->run, &device->runs[LG_BENCH_PLAIN][at->grid]),
        .over_cpu = speed_up(at->run, &bench->devices[LG_BENCH_CPU].runs[at->solver][at->grid])};
}

static double seconds_on(const lg_bench *bench, int device, int solver, int grid, bool cold) {
    const lg_bench_device *d = &bench->devices[device];
    return d->runs[solver][grid].seconds + (cold ? d->first_open_seconds : 0);
}

/* The device that is known to be the faster, or −1. */
static int winner(const lg_bench *bench, int solver, int grid, bool cold) {
    const int sooner = seconds_on(bench, LG_BENCH_GPU, solver, grid, cold) <
                               seconds_on(bench, LG_BENCH_CPU, solver, grid, cold)
                           ? LG_BENCH_GPU
                           : LG_BENCH_CPU;
    const bool known = bench->devices[sooner].runs[solver][grid].status == LG_RUN_DONE &&
                       bounds_time(&bench->devices[!sooner].runs[solver][grid]);
    return known ? sooner : -1;
}

int64_t lg_break_even(const lg_bench *bench, int solver, bool cold) {
    int64_t size = 0;
    for (int grid = bench->n_grids - 1; grid >= 0; grid--) {
        const int faster = winner(bench, solver, grid, cold);
        if (faster == LG_BENCH_CPU) {
            break;
        }
        size = faster == LG_BENCH_GPU ? bench->grids[grid] : size;
    }
    return size;
}

double lg_auto_slowdown(const lg_bench *bench, int solver, int grid, bool cold) {
    const lg_bench_run *run = &bench->automatic[solver][grid];
    const bool on_gpu = cold ? bench->starts_gpu[grid] : strcmp(run->report.device, "cpu") != 0;
    const int picked = on_gpu ? LG_BENCH_GPU : LG_BENCH_CPU;
    const int faster = winner(bench, solver, grid, cold);
    if (!lg_run_ended(run) || faster < 0 || (cold && !lg_bench_is_path(bench)) ||
        bench->devices[picked].runs[solver][grid].status != LG_RUN_DONE) {
        return NAN;
    }
    return seconds_on(bench, picked, solver, grid, cold) /
           seconds_on(bench, faster, solver, grid, cold);
}
