#include "cli/problem/keep.h"
#include "cli/solve/held_out.h"
#include "cli/solve/kept.h"

static const lg_option OPTIONS[] = {
    {"folds", "K", LG_OPTION_COUNT, offsetof(lg_solving_settings, folds), .low = 2,
     .high = LASSOGRID_MAX_DIMENSION,
     .help = "how many folds (default 10), but no more than one\nfor each row or group"},
    {"fold-column", "COLUMN", LG_OPTION_TEXT, offsetof(lg_solving_settings, fold_column),
     .help = "your own folds: rows with one label are one fold"},
    {"forward", NULL, LG_OPTION_ON, offsetof(lg_solving_settings, resampling.forward),
     .help = "for rows in the order of time: predict each fold\nfrom the rows before it"},
    {0},
};

static const lg_option_group GROUPS[] = {
    {"Choosing a model", OPTIONS, 0}, {"", lg_resampling_options, 0},
    {"", lg_measure_options, 0},      {"", lg_criteria_options, 0},
    {"", lg_keep_options, 0},         LG_PROBLEM_GROUPS(0),
    LG_OUTPUT_GROUPS(lg_job_options), {0}};

static bool check(lg_solving_settings *settings, lassogrid_error *error) {
    settings->holds_rows_out = settings->problem.compares_mixes = true;
    settings->steps = settings->problem.keep_text ? &lg_kept_steps : settings->steps;
    const char **labels = &settings->problem.request.labels;
    if (settings->fold_column && (*labels || settings->folds)) {
        return lg_refuse(error,
                         "--fold-column gives the folds, so it cannot go with --folds or --groups");
    }
    *labels = settings->fold_column ? settings->fold_column : *labels;
    return true;
}

static lg_exit run(const lg_command *command, char **arguments, lassogrid_error *error) {
    return lg_run_solving(command, &lg_held_out_steps, check, arguments, error);
}

const lg_command lg_cv_command = {
    .name = "cv",
    .summary = "choose lambda by cross-validation",
    .usage = " DATA [--folds K] [--groups COLUMN | --fold-column COLUMN] [--out DIR] [OPTIONS]",
    .description =
        "Solves the path on all rows and again without each fold, and finds the lambda\n"
        "with the least held-out error (min) and the largest within one standard error of\n"
        "that (1se). Unless you give a grid or --min-ratio, the grid grows until it holds\n"
        "the minimum. DATA is as for fit.\n",
    .examples = "  lassogrid cv data.csv --target price --out result\n"
                "  lassogrid cv data.csv --l1-ratio 0.2,0.5,1 --out result\n"
                "  lassogrid cv biopsies.csv --family binomial --target kind --measure auc\n"
                "  lassogrid cv X.npy --y voxels.npy --keep min --out many\n"
                "  lassogrid show result --at 1se --nonzero\n",
    .groups = GROUPS,
    .run = run,
};
