#include "cli/problem/keep.h"
#include "cli/solve/held_out.h"
#include "cli/solve/kept.h"

#include <math.h>

static const lg_option OPTIONS[] = {
    {"validation", "DATA", LG_OPTION_TEXT, offsetof(lg_solving_settings, validation_path),
     .help = "choose lambda by the error on this held-out file"},
    {"validation-y", "FILE", LG_OPTION_TEXT, offsetof(lg_solving_settings, validation_y_path),
     .help = "its true values, if they are in a file of their own"},
    {0},
};

static const lg_option_group GROUPS[] = {LG_PROBLEM_GROUPS(0),
                                         {"Choosing a model", OPTIONS, 0},
                                         {"", lg_measure_options, 0},
                                         {"", lg_criteria_options, 0},
                                         {"", lg_keep_options, 0},
                                         LG_OUTPUT_GROUPS(lg_job_options),
                                         {0}};

static bool check(lg_solving_settings *settings, lassogrid_error *error) {
    settings->steps = settings->problem.keep_text ? &lg_kept_steps
                      : settings->validation_path ? &lg_held_out_steps
                                                  : settings->steps;
    if (!settings->validation_path) {
        return (!settings->validation_y_path && !settings->resampling.measure) ||
               lg_refuse(error, "--%s needs --validation",
                         settings->validation_y_path ? "validation-y" : "measure");
    }
    settings->holds_rows_out = settings->problem.compares_mixes = true;
    return !settings->problem.request.y_path || settings->validation_y_path ||
           lg_refuse(error, "with --y, --validation needs --validation-y FILE");
}

static lassogrid_status solve(const lg_solving_call *call, lassogrid_error *error) {
    lg_outcome *outcome = call->outcome;
    if (!outcome->fits) {
        outcome->fits =
            lg_allocate_zeroed(1, outcome->data->target.count, sizeof(lassogrid_result *), error);
    }
    return outcome->fits ? lassogrid_path(call->x, call->y, call->options,
                                          outcome->fits + call->target, error)
                         : error->status;
}

/* Over all targets. */
typedef struct {
    int64_t solved, unconverged, shortfalls;
    double largest_lambda, smallest_lambda, largest_gap;
} totals;

static totals add_up(const lg_outcome *outcome) {
    totals all = {.smallest_lambda = INFINITY};
    for (int64_t target = 0; target < lg_count_separate(outcome); target++) {
        const lassogrid_solutions *solutions = lassogrid_result_solutions(outcome->fits[target]);
        all.solved += solutions->n_lambdas;
        const lassogrid_report *report = lassogrid_result_report(outcome->fits[target]);
        all.unconverged += report->unconverged;
        all.shortfalls += lg_count_shortfalls(report);
        for (int64_t i = 0; i < solutions->n_lambdas; i++) {
            const double gap = solutions->gap[i];
            all.largest_lambda = fmax(all.largest_lambda, solutions->lambdas[i]);
            all.smallest_lambda = fmin(all.smallest_lambda, solutions->lambdas[i]);
            all.largest_gap = isnan(gap) || gap > all.largest_gap ? gap : all.largest_gap;
        }
    }
    return all;
}

static void print_path_end(const lg_outcome *outcome, int64_t target) {
    const lg_result_part part = lg_outcome_part(outcome, target);
    const lassogrid_solutions *solutions = part.path;
    int64_t smallest = 0;
    for (int64_t i = 0; i < solutions->n_lambdas; i++) {
        smallest = solutions->lambdas[i] < solutions->lambdas[smallest] ? i : smallest;
    }
    lg_name_part(&part);
    fprintf(stderr, "The %s selects ", solutions->radii ? "largest radius" : "smallest lambda");
    lg_print_selected(&part, smallest);
    if (part.options.family == LASSOGRID_GAUSSIAN) {
        fprintf(stderr, ", with R² %.4f.\n", solutions->r2[smallest]);
    } else {
        fprintf(stderr, ", and explains %.2f%% of the deviance.\n", 100 * solutions->r2[smallest]);
    }
}

static void summarise(const lg_outcome *outcome) {
    const lassogrid_report *report = lassogrid_result_report(outcome->fits[0]);
    const int64_t targets = lg_count_separate(outcome);
    const int64_t asked = targets * outcome->options->n_lambdas;
    const totals all = add_up(outcome);
    fprintf(stderr, "Solved %lld lambda%s, from %.4g to %.4g, in %.3g s on %s (%s, %d thread%s).\n",
            (long long)all.solved, lg_plural(all.solved), all.largest_lambda, all.smallest_lambda,
            outcome->solve_seconds, report->device, report->device_name, report->threads,
            lg_plural(report->threads));
    if (all.solved < asked) {
        fprintf(stderr, "--max-nonzeros left out the other %lld.\n",
                (long long)(asked - all.solved));
    }
    for (int64_t target = 0; target < lg_imin(targets, LG_PARTS_LISTED); target++) {
        print_path_end(outcome, target);
    }
    fprintf(stderr, "%s%s the largest relative duality gap is %.2g.\n",
            targets > LG_PARTS_LISTED ? "...\n" : "",
            all.unconverged ? "Not certified:" : "Certified:", all.largest_gap);
}

static lg_exit judge(const lg_outcome *outcome) {
    const totals all = add_up(outcome);
    if (all.shortfalls == 0) {
        return LG_EXIT_DONE;
    }
    lg_warn("%lld of %lld lambdas did not reach --tol %g and have converged = "
            "0; %s",
            (long long)all.shortfalls, (long long)all.solved, outcome->options->tol,
            lg_advise_on_shortfalls(outcome).text);
    return LG_EXIT_UNCONVERGED;
}

static lg_exit run(const lg_command *command, char **arguments, lassogrid_error *error) {
    static const lg_solving_steps STEPS = {
        "lambdas", NULL, solve, summarise, judge, .fewest_together = 1, .has_paths = true};
    return lg_run_solving(command, &STEPS, check, arguments, error);
}

const lg_command lg_fit_command = {
    .name = "fit",
    .summary = "solve the lasso, elastic net or ridge at every lambda of a grid",
    .usage = " DATA [--target COLUMN | --y FILE] [--out DIR] [OPTIONS]",
    .description =
        "Solves the lasso, the elastic net or ridge at every lambda of a grid, and\n"
        "certifies each answer by its duality gap. DATA is a table (CSV, TSV), a .npy\n"
        "matrix, a .npz file with arrays X and y, SciPy's sparse .npz, LIBSVM or Matrix\n"
        "Market, or PLINK's .bed. Text may be gzipped, and - is standard input.\n"
        "Any list can be given as @FILE, with one item a line. VALUES are one V for all\n"
        "features, one for each, or NAME=V,... with perhaps one V for the rest.\n",
    .examples = "  lassogrid fit data.csv --target price --ignore id,date --out result\n"
                "  lassogrid fit X.npy --y y.npy --names @genes.txt --n-lambdas 4096 --out result\n"
                "  lassogrid fit data.npz --l1-ratio 0.5 --lambdas 1,0.1,0.01\n"
                "  lassogrid fit trial.csv --family cox --target days --event died --out result\n"
                "  lassogrid fit data.csv --feature-groups columns,age=age,age2=age --out result\n"
                "  lassogrid fit data.csv --target height,weight --joint --out result\n"
                "  lassogrid fit atoms.npy --y signals.npy --keep 0.1 --out codes\n"
                "  lassogrid fit data.csv --weights count --penalty-factor age=0 --lower 0\n",
    .groups = GROUPS,
    .run = run,
};
