/* The findings as CSV. What was not measured is an empty cell. Free text comes last in a row. */
#include "cli/bench/record.h"
#include "io/common/cells.h"
#include "io/common/numbers.h"
#include "io/result/format.h"

#include <math.h>

static void write_number(FILE *stream, double value) {
    char text[LG_NUMBER_SIZE] = "";
    if (!isnan(value)) {
        *lg_format_double(text, value) = '\0';
    }
    fprintf(stream, ",%s", text);
}

static void write_machine(FILE *stream, const lassogrid_device_info *info) {
    fprintf(stream, ",%d,", info->threads);
    lg_write_text_cell(stream, info->name);
    fputc(',', stream);
    lg_write_text_cell(stream, info->libraries);
    fputc('\n', stream);
}

static void write_timings(FILE *stream, const lg_bench_run *run) {
    const bool ended = lg_run_ended(run);
    write_number(stream, run->status == LG_RUN_FAILED ? NAN : run->seconds);
    write_number(stream, ended ? run->slowest_seconds : NAN);
    for (int phase = 0; phase < LASSOGRID_PHASE_COUNT; phase++) {
        write_number(stream, ended ? run->report.seconds[phase] : NAN);
    }
    write_number(stream, ended ? run->report.transfer_seconds : NAN);
    write_number(stream, ended ? run->largest_gap : NAN);
}

static void write_comparisons(FILE *stream, const lg_bench *bench, const lg_bench_cursor *at) {
    const lg_run_figures figures = lg_bench_figures(bench, at);
    write_number(stream, figures.gflops);
    write_number(stream, figures.gemm_share);
    write_number(stream, figures.over_plain.at_least ? NAN : figures.over_plain.value);
    write_number(stream, figures.over_cpu.at_least ? NAN : figures.over_cpu.value);
    fprintf(stream, ",%s", bench->automatic[at->solver][at->grid].report.device);
    write_number(stream, lg_auto_slowdown(bench, at->solver, at->grid, false));
    write_number(stream, lg_auto_slowdown(bench, at->solver, at->grid, true));
}

static void write_job(FILE *stream, const lg_bench *bench) {
    fprintf(stream, ",%s,%s,%lld", lg_bench_job_names[bench->job],
            bench->keep ? lg_keep_names[*bench->keep] : "", (long long)bench->data->target.count);
    write_number(stream, bench->options.l1_ratio);
    write_number(stream, bench->job == LG_JOB_CV ? (double)bench->resampling.folds : NAN);
    write_number(stream,
                 bench->job == LG_JOB_STABILITY ? (double)bench->resampling.resamples : NAN);
    fprintf(stream, ",%s", lg_family_names[bench->options.family]);
    const int64_t groups = bench->data->encodings.grouping.count;
    write_number(stream, groups ? (double)groups : NAN);
    fprintf(stream, ",%d", bench->options.joint);
}

void lg_bench_write_runs(FILE *stream, const lg_bench *bench) {
    fputs("device,solver,lambdas,status,solved,seconds,slowest_seconds", stream);
    for (int phase = 0; phase < LASSOGRID_PHASE_COUNT; phase++) {
        fprintf(stream, ",%s_seconds", lassogrid_phase_name(phase));
    }
    fputs(",transfer_seconds,largest_gap,gflops,gemm_share,speed_up_over_plain,speed_up_over_cpu,"
          "auto_picks,auto_slowdown,auto_slowdown_cold,job,keep,targets,l1_ratio,folds,resamples,"
          "family,feature_groups,joint,threads,name,libraries\n",
          stream);
    for (lg_bench_cursor at = {0}; lg_bench_next(bench, &at);) {
        const lassogrid_device_info *info = &bench->devices[at.device].info;
        fprintf(stream, "%s,%s,%lld,%s,%lld", info->device, lg_bench_solver_names[at.solver],
                (long long)bench->grids[at.grid], lg_run_status_name(at.run->status),
                (long long)at.run->solved);
        write_timings(stream, at.run);
        write_comparisons(stream, bench, &at);
        write_job(stream, bench);
        write_machine(stream, info);
    }
}

void lg_bench_write_devices(FILE *stream, const lg_bench *bench) {
    fputs("device,features,columns,gemm_gflops,iteration_seconds,iteration_gemm_share,"
          "first_open_seconds,threads,name,libraries\n",
          stream);
    for (const lg_bench_device *d = bench->devices; d < bench->devices + LG_BENCH_DEVICES; d++) {
        for (int k = 0; d->used && k < bench->n_blocks; k++) {
            const int64_t features = bench->block_features[k], columns = bench->block_columns;
            const lassogrid_rates rates = d->blocks[k];
            const double flops = 2 * (double)(features * features * columns);
            fprintf(stream, "%s,%lld,%lld", d->info.device, (long long)features,
                    (long long)columns);
            write_number(stream, rates.gemm_flops / 1e9);
            write_number(stream, rates.iteration_seconds);
            write_number(stream, flops / rates.iteration_seconds / rates.gemm_flops);
            write_number(stream, d->first_open_seconds);
            write_machine(stream, &d->info);
        }
    }
}
