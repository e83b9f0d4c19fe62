/* Each job's library call, timed, and what its result says about the run. */
#include "cli/bench/record.h"

#include <math.h>
#include <stdlib.h>

typedef struct {
    const lg_bench *bench;
    const lassogrid_matrix *x, *y;
    const lassogrid_options *options;
    lg_bench_run *run;
    double began;
    lassogrid_error *error;
} call;

static int64_t count_results(const call *c) { return lg_count_results(c->bench->data, c->options); }

static bool stop_clock(const call *c, lassogrid_status status) {
    c->run->seconds = lg_seconds() - c->began;
    return status == LASSOGRID_OK;
}

static void add_result(lg_bench_run *run, const lassogrid_result *result) {
    const lassogrid_solutions *solutions = lassogrid_result_solutions(result);
    const lassogrid_report earlier = run->report;
    lassogrid_report *report = &run->report;
    *report = *lassogrid_result_report(result);
    report->unconverged += earlier.unconverged;
    report->flops += earlier.flops;
    report->transfer_seconds += earlier.transfer_seconds;
    for (int phase = 0; phase < LASSOGRID_PHASE_COUNT; phase++) {
        report->seconds[phase] += earlier.seconds[phase];
    }
    run->solved += solutions->n_lambdas;
    for (int64_t i = 0; i < solutions->n_lambdas && !isnan(run->largest_gap); i++) {
        run->largest_gap =
            run->largest_gap > solutions->gap[i] ? run->largest_gap : solutions->gap[i];
    }
}

static void forget_phases(lassogrid_report *report) {
    report->flops = report->transfer_seconds = NAN;
    for (int phase = 0; phase < LASSOGRID_PHASE_COUNT; phase++) {
        report->seconds[phase] = NAN;
    }
}

static bool call_path(const call *c, bool plain) {
    lassogrid_result **results =
        lg_allocate_zeroed(1, count_results(c), sizeof(lassogrid_result *), c->error);
    const bool done = results && stop_clock(c, (plain ? lassogrid_plain_path : lassogrid_path)(
                                                   c->x, c->y, c->options, results, c->error));
    for (int64_t target = 0; done && target < count_results(c); target++) {
        add_result(c->run, results[target]);
        lassogrid_result_free(results[target]);
    }
    free(results);
    return done;
}

static bool call_cv(const call *c) {
    lassogrid_validation **results =
        lg_allocate_zeroed(1, count_results(c), sizeof(lassogrid_validation *), c->error);
    const bool done =
        results && stop_clock(c, lassogrid_cv(c->x, c->y, c->options, &c->bench->resampling,
                                              results, c->error));
    for (int64_t target = 0; done && target < count_results(c); target++) {
        add_result(c->run, results[target]->curves->path);
        c->run->report.unconverged += results[target]->curves->unconverged;
        lassogrid_validation_free(results[target]);
    }
    free(results);
    forget_phases(&c->run->report); /* they leave out the folds */
    return done;
}

static bool call_keep(const call *c) {
    lassogrid_models *kept = NULL;
    const bool done = stop_clock(c, lassogrid_keep(c->x, c->y, c->options, &c->bench->resampling,
                                                   *c->bench->keep, &kept, c->error));
    if (done) {
        add_result(c->run, kept->models);
        c->run->report.unconverged += kept->unconverged;
    }
    lassogrid_models_free(kept);
    return done;
}

static bool call_stability(const call *c) {
    bool done = true;
    for (int64_t target = 0; done && target < count_results(c); target++) {
        const lassogrid_matrix y = lg_targets_of(c->y, c->options, target);
        lassogrid_frequencies *frequencies = NULL;
        done = stop_clock(c, lassogrid_stability(c->x, &y, c->options, &c->bench->resampling,
                                                 &frequencies, c->error));
        if (done) {
            c->run->solved += frequencies->n_lambdas;
            c->run->report.unconverged += frequencies->unconverged;
        }
        lassogrid_frequencies_free(frequencies);
    }
    c->run->largest_gap = NAN;
    forget_phases(&c->run->report);
    return done;
}

bool lg_bench_call(const lg_bench *bench, const lassogrid_options *options, bool plain,
                   lg_bench_run *run, lassogrid_error *error) {
    *run = (lg_bench_run){0};
    const call c = {bench, &bench->data->x.view, &bench->data->y.view, options, run, lg_seconds(),
                    error};
    const bool done = bench->keep                      ? call_keep(&c)
                      : bench->job == LG_JOB_CV        ? call_cv(&c)
                      : bench->job == LG_JOB_STABILITY ? call_stability(&c)
                                                       : call_path(&c, plain);
    run->status = run->report.unconverged ? LG_RUN_UNCONVERGED : LG_RUN_DONE;
    return done;
}
