#include "cli/solve/solving.h"

#include <math.h>

enum {
    ROWS_LISTED = 50, /* over all targets */
    NAMES_WIDTH = 60  /* bytes of features' names in a row, before the rest are only counted */
};

#define FIELD(name) offsetof(lg_solving_settings, problem.name)

static const lg_option SEARCH_OPTIONS[] = {
    {"max-size", "S", LG_OPTION_COUNT, FIELD(options.max_size), .low = 1,
     .high = LASSOGRID_MAX_DIMENSION,
     .help = "the most features in a model (default: up to 50,\nor as many as the lambdas need)"},
    {"lambdas", "V,V,...", LG_OPTION_NUMBERS, FIELD(lambdas), .high = INFINITY,
     .help = "in place of each size, the best model for the loss\nplus lambda times its size"},
    {"time-limit", "SECONDS", LG_OPTION_REAL, FIELD(options.time_limit), .high = INFINITY,
     .help = "the time that proofs may take, for each target\n(default 10)"},
    {"family", "gaussian", LG_OPTION_CHOICE, FIELD(options.family), .choices = lg_family_names,
     .help = "best subsets are only for the squared error"},
    {"loss", "mean|sum", LG_OPTION_CHOICE, FIELD(options.loss), .choices = lg_loss_names,
     .help = "the scale of lambda: RSS/2n (default), or RSS"},
    {"no-intercept", NULL, LG_OPTION_OFF, FIELD(options.intercept), .help = "fit no intercept"},
    {"no-standardize", NULL, LG_OPTION_OFF, FIELD(options.standardize),
     .help = "changes nothing: no subset depends on the units"},
    {0},
};

static const lg_option_group GROUPS[] = {LG_INPUT_GROUPS(0),
                                         {"Search", SEARCH_OPTIONS, 0},
                                         {"", lg_thread_options, 0},
                                         {"Choosing a model", lg_criteria_options, 0},
                                         LG_OUTPUT_GROUPS(lg_lone_job_options),
                                         {0}};

static bool check(lg_solving_settings *settings, lassogrid_error *error) {
    const lassogrid_family family = settings->problem.options.family;
    return family == LASSOGRID_GAUSSIAN ||
           lg_refuse(
               error,
               "subset is for --family gaussian, not %s; fit --relax also gives unpenalised models",
               lg_family_names[family]);
}

static lassogrid_status solve(const lg_solving_call *call, lassogrid_error *error) {
    return lassogrid_subset(call->x, call->y, call->options,
                            &call->outcome->results[call->target].subsets, error);
}

static void print_model(const lassogrid_subsets *subsets, int64_t i, const lg_strings *features) {
    if (subsets->lambdas) {
        fprintf(stderr, "%12.6g ", subsets->lambdas[i]);
    }
    fprintf(stderr, "%5lld %13.7g %7.4f  %-6s", (long long)subsets->sizes[i], subsets->rss[i],
            subsets->r2[i], subsets->proven[i] ? "yes" : "no");
    const int64_t first = subsets->coef_start[i], last = subsets->coef_start[i + 1];
    int64_t at = first;
    for (int width = 0; at < last && width < NAMES_WIDTH; at++) {
        width += fprintf(stderr, "%s %s", at > first ? "," : " ",
                         features->items[subsets->coef_feature[at]]);
    }
    if (at < last) {
        fprintf(stderr, " and %lld more", (long long)(last - at));
    }
    fputc('\n', stderr);
}

static void summarise(const lg_outcome *outcome) {
    const lg_strings *targets = &outcome->data->target;
    fprintf(stderr, "Searched for %.3g s.\n", outcome->solve_seconds);
    int64_t rows = 0;
    for (int64_t target = 0; target < targets->count; target++) {
        const lassogrid_subsets *subsets = outcome->results[target].subsets;
        if (targets->count > 1 && rows < ROWS_LISTED) {
            fprintf(stderr, "%s:\n", targets->items[target]);
        }
        if (rows < ROWS_LISTED) {
            fprintf(stderr, "%s size           RSS      R²  proven  features\n",
                    subsets->lambdas ? "      lambda " : "");
        }
        for (int64_t i = 0; i < subsets->n_models && rows + i < ROWS_LISTED; i++) {
            print_model(subsets, i, &outcome->data->features);
        }
        rows += subsets->n_models;
    }
    if (rows > ROWS_LISTED) {
        fprintf(stderr, "... and %lld more.\n", (long long)(rows - ROWS_LISTED));
    }
}

static lg_exit judge(const lg_outcome *outcome) {
    int64_t models = 0, unproven = 0;
    for (int64_t target = 0; target < outcome->data->target.count; target++) {
        models += outcome->results[target].subsets->n_models;
        unproven += lg_count_unproven(outcome->results[target].subsets);
    }
    if (unproven) {
        lg_note("%lld of %lld models are the best found but not proven the best, "
                "and have proven = 0",
                (long long)unproven, (long long)models);
    }
    return LG_EXIT_DONE;
}

static lg_exit run(const lg_command *command, char **arguments, lassogrid_error *error) {
    static const lg_solving_steps STEPS = {"sizes", NULL, solve, summarise, judge, .is_lone = true};
    return lg_run_solving(command, &STEPS, check, arguments, error);
}

const lg_command lg_subset_command = {
    .name = "subset",
    .summary = "find the best subset of features of each size",
    .usage = " DATA [--max-size S] [--out DIR] [OPTIONS]",
    .description =
        "Finds the features that fit best by least squares, for each size or each lambda,\n"
        "and says which of those subsets are proven the best. DATA is as for fit.\n",
    .examples = "  lassogrid subset data.csv --target price --max-size 8 --out result\n"
                "  lassogrid show result --at 3 --nonzero\n",
    .groups = GROUPS,
    .run = run,
};
