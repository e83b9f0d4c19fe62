#include "cli/solve/held_out.h"
#include "io/result/tables.h"

#include <math.h>
#include <stdlib.h>

enum { FEATURES_LISTED = 20 };

#define FIELD(name) offsetof(lg_solving_settings, resampling.name)

static const lg_option OPTIONS[] = {
    {"resamples", "B", LG_OPTION_COUNT, FIELD(resamples), .low = 1, .high = LASSOGRID_MAX_RESAMPLES,
     .help = "how many halves of the rows to draw (default 100)"},
    {"threshold", "T", LG_OPTION_REAL, FIELD(threshold), .high = 1,
     .help = "the frequency, above 0.5, that selects a feature\n(default 0.6)"},
    {"false-selections", "E", LG_OPTION_REAL, FIELD(false_selections), .high = INFINITY,
     .open = true, .help = "the most false selections to expect (default 1)"},
    {0},
};

static const lg_option_group GROUPS[] = {{"Resampling", OPTIONS, 0},
                                         {"", lg_resampling_options, 0},
                                         LG_PROBLEM_GROUPS(0),
                                         LG_OUTPUT_GROUPS(lg_job_options),
                                         {0}};

static bool check(lg_solving_settings *settings, lassogrid_error *error) {
    const lg_numbers *ratios = &settings->problem.l1_ratios;
    if (settings->resampling.threshold <= 0.5) {
        return lg_refuse(error, "--threshold must be above 0.5");
    }
    if (ratios->count == 1 && ratios->values[0] == 0) {
        return lg_refuse(error,
                         "ridge selects every feature, so stability needs an --l1-ratio above 0");
    }
    return !settings->problem.radii.count ||
           lg_refuse(error, "stability takes a grid of lambdas, not --radii");
}

static lassogrid_status solve(const lg_solving_call *call, lassogrid_error *error) {
    return lassogrid_stability(call->x, call->y, call->options, call->outcome->resampling,
                               &call->outcome->results[call->target].frequencies, error);
}

static void print_selection(const lg_result_part *part) {
    const lassogrid_frequencies *f = part->frequencies;
    const lg_grouping *grouping = lg_grouping_of(part);
    int64_t count = 0;
    lg_sorted_value *sorted = lg_list_stable(part, &count, &(lassogrid_error){0});
    if (!sorted) {
        return;
    }
    lg_name_part(part);
    fprintf(stderr, "With at most %lld %s%s let into each, %lld reach%s a frequency of %g%s\n",
            (long long)f->entrants, lg_unit_name(grouping), lg_plural(f->entrants),
            (long long)count, count == 1 ? "es" : "", part->outcome->resampling->threshold,
            count ? ":" : ".");
    for (int64_t k = 0; k < lg_imin(count, FEATURES_LISTED); k++) {
        fprintf(stderr, "  %.2f  %s\n", sorted[k].value,
                lg_group_name(grouping, &part->outcome->data->features, sorted[k].index));
    }
    if (count > FEATURES_LISTED) {
        fprintf(stderr, "  ... and %lld more.\n", (long long)(count - FEATURES_LISTED));
    }
    if (count >= f->entrants && f->n_selected < f->n_features) {
        fputs("That fills the cap; a larger --false-selections lets more in.\n", stderr);
    }
    free(sorted);
}

static void summarise(const lg_outcome *outcome) {
    const int64_t resamples = outcome->resampling->resamples;
    fprintf(stderr, "Solved %lld half-sample%s in %.3g s.\n", (long long)resamples,
            lg_plural(resamples), outcome->solve_seconds);
    for (int64_t k = 0; k < lg_imin(lg_count_parts(outcome), LG_PARTS_LISTED); k++) {
        const lg_result_part part = lg_outcome_part(outcome, k);
        print_selection(&part);
    }
}

static lg_exit judge(const lg_outcome *outcome) {
    int64_t unconverged = 0;
    for (int64_t target = 0; target < lg_count_separate(outcome); target++) {
        unconverged += outcome->results[target].frequencies->unconverged;
    }
    if (unconverged == 0) {
        return LG_EXIT_DONE;
    }
    lg_warn("%lld lambdas, over all resamples, did not reach --tol %g; %s", (long long)unconverged,
            outcome->options->tol, lg_advise_on_shortfalls(outcome).text);
    return LG_EXIT_UNCONVERGED;
}

static lg_exit run(const lg_command *command, char **arguments, lassogrid_error *error) {
    static const lg_solving_steps STEPS = {"lambdas", lg_prepare_resampling, solve, summarise,
                                           .judge = judge};
    return lg_run_solving(command, &STEPS, check, arguments, error);
}

const lg_command lg_stability_command = {
    .name = "stability",
    .summary = "find the features that are selected in most halves of the data",
    .usage = " DATA [--resamples B] [--threshold T] [--out DIR] [OPTIONS]",
    .description =
        "Solves the path on random halves of the rows, and counts how often each feature\n"
        "is selected. Each half lets in only as many features as keeps the expected number\n"
        "of false selections within --false-selections. DATA is as for fit.\n",
    .examples = "  lassogrid stability genes.csv --target yield --out stable\n"
                "  lassogrid plot stable\n",
    .groups = GROUPS,
    .run = run,
};
