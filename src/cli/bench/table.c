/* The findings, for a person to read. */
#include "cli/bench/record.h"

#include <math.h>

/* A right-aligned cell of three significant digits, or a dash for NaN. */
static void write_cell(FILE *stream, int width, const char *before, double value,
                       const char *after) {
    char text[48] = "-";
    if (!isnan(value)) {
        (void)snprintf(text, sizeof text, value >= 999.5 ? "%s%.0f%s" : "%s%.3g%s", before, value,
                       after);
    }
    fprintf(stream, " %*s", width, text);
}

static void write_device(FILE *stream, const lg_bench *bench, const lg_bench_device *device) {
    const lassogrid_device_info *info = &device->info;
    fprintf(stream, "\n%s: %s, %d host thread%s\n  %s\n", info->device, info->name, info->threads,
            lg_plural(info->threads), info->libraries);
    fprintf(stream, "  first opening: %.3g s, not included below\n", device->first_open_seconds);
    for (int k = 0; k < bench->n_blocks; k++) {
        fprintf(stream,
                "  %lld features x %lld columns: DGEMM at %.1f GFLOP/s, a FISTA iteration in "
                "%.1f µs\n",
                (long long)bench->block_features[k], (long long)bench->block_columns,
                device->blocks[k].gemm_flops / 1e9, device->blocks[k].iteration_seconds * 1e6);
    }
}

static void write_label(FILE *stream, const lg_bench *bench, const lg_bench_cursor *at) {
    fprintf(stream, "%-7s%-8s%8lld", bench->devices[at->device].info.device,
            lg_bench_solver_names[at->solver], (long long)bench->grids[at->grid]);
}

static void write_runs(FILE *stream, const lg_bench *bench) {
    fputs("\ndevice solver   lambdas   seconds  GFLOP/s  of GEMM largest gap  vs plain    vs cpu\n",
          stream);
    for (lg_bench_cursor at = {0}; lg_bench_next(bench, &at);) {
        const lg_bench_run *run = at.run;
        const lg_run_figures figures = lg_bench_figures(bench, &at);
        write_label(stream, bench, &at);
        write_cell(stream, 9, run->status == LG_RUN_CAPPED ? ">" : "",
                   run->status == LG_RUN_FAILED ? NAN : run->seconds, "");
        if (!lg_run_ended(run)) {
            fprintf(stream, "  %s with %lld solved\n", lg_run_status_name(run->status),
                    (long long)run->solved);
            continue;
        }
        write_cell(stream, 8, "", figures.gflops, "");
        write_cell(stream, 8, "", round(1000 * figures.gemm_share) / 10, "%");
        if (bench->job == LG_JOB_STABILITY) {
            write_cell(stream, 11, "", NAN, "");
        } else {
            fprintf(stream, " %11.1e", run->largest_gap);
        }
        write_cell(stream, 9, figures.over_plain.at_least ? ">" : "", figures.over_plain.value,
                   "x");
        write_cell(stream, 9, figures.over_cpu.at_least ? ">" : "", figures.over_cpu.value, "x");
        fputs(run->status == LG_RUN_DONE ? "\n" : "  unconverged\n", stream);
    }
}

static void write_phases(FILE *stream, const lg_bench *bench) {
    fputs("\nMilliseconds by phase. Transfers are part of the phases before them.\n"
          "device solver   lambdas",
          stream);
    for (int phase = 0; phase < LASSOGRID_PHASE_COUNT; phase++) {
        fprintf(stream, " %9s", lassogrid_phase_name(phase));
    }
    fputs(" transfers\n", stream);
    for (lg_bench_cursor at = {0}; lg_bench_next(bench, &at);) {
        if (lg_run_ended(at.run)) {
            write_label(stream, bench, &at);
            for (int phase = 0; phase < LASSOGRID_PHASE_COUNT; phase++) {
                fprintf(stream, " %9.2f", 1e3 * at.run->report.seconds[phase]);
            }
            fprintf(stream, " %9.2f\n", 1e3 * at.run->report.transfer_seconds);
        }
    }
}

static void write_break_even(FILE *stream, const lg_bench *bench) {
    fputs("\nBreak-even: the grid size from which the GPU is faster, if it is seen to be.\n"
          "solver        warm  with first opening\n",
          stream);
    for (int solver = 0; solver < LG_BENCH_SOLVERS; solver++) {
        if (bench->limits[solver] > 0) {
            fprintf(stream, "%-8s", lg_bench_solver_names[solver]);
            for (int cold = 0; cold < 2; cold++) {
                const int64_t size = lg_break_even(bench, solver, cold);
                write_cell(stream, cold ? 19 : 9, "", size ? (double)size : NAN, "");
            }
            fputc('\n', stream);
        }
    }
}

static void write_automatic(FILE *stream, const lg_bench *bench) {
    fputs("\nWhat --device auto picks, and that device's time over the faster one's.\n"
          "picks  solver   lambdas      warm  with first opening\n",
          stream);
    for (lg_bench_cursor at = {0}; lg_bench_next(bench, &at) && at.device == LG_BENCH_CPU;) {
        const lg_bench_run *run = &bench->automatic[at.solver][at.grid];
        if (run->status != LG_RUN_SKIPPED) {
            fprintf(stream, "%-7s%-8s%8lld",
                    lg_run_ended(run) ? run->report.device : lg_run_status_name(run->status),
                    lg_bench_solver_names[at.solver], (long long)bench->grids[at.grid]);
            write_cell(stream, 9, "", lg_auto_slowdown(bench, at.solver, at.grid, false), "x");
            write_cell(stream, 19, "", lg_auto_slowdown(bench, at.solver, at.grid, true), "x");
            fputc('\n', stream);
        }
    }
}

void lg_bench_write_table(FILE *stream, const lg_bench *bench) {
    fprintf(stream, "%s\nlassogrid %s, tolerance %g, median of %lld\n", bench->title,
            lassogrid_version(), bench->options.tol, (long long)bench->repeats);
    for (int d = 0; d < LG_BENCH_DEVICES; d++) {
        if (bench->devices[d].used) {
            write_device(stream, bench, &bench->devices[d]);
        }
    }
    if (bench->no_gpu.status != LASSOGRID_OK) {
        fprintf(stream, "\ncuda: unavailable, so --device auto uses the CPU\n  %s\n",
                bench->no_gpu.message);
    }
    if (bench->no_plain.status != LASSOGRID_OK) {
        fprintf(stream, "\nplain: left out\n  %s\n", bench->no_plain.message);
    }
    write_runs(stream, bench);
    if (bench->job == LG_JOB_FIT || bench->keep) {
        write_phases(stream, bench);
    }
    if (bench->devices[LG_BENCH_CPU].used && bench->devices[LG_BENCH_GPU].used) {
        write_break_even(stream, bench);
        if (bench->job != LG_JOB_STABILITY) {
            write_automatic(stream, bench);
        }
    }
}
