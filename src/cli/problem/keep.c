#include "cli/problem/keep.h"

#include "io/result/format.h"

#include <math.h>
#include <strings.h>

const lg_option lg_keep_options[] = {
    {"keep", "CHOICE", LG_OPTION_TEXT, offsetof(lg_problem_settings, keep_text),
     .help = "keep only this model of each target: aic, bic or a\nlambda; or with rows held out, "
             "min, 1se or pooled"},
    {0},
};

static bool narrow_grid(lg_problem_settings *settings, lassogrid_error *error) {
    lassogrid_options *options = &settings->options;
    double *key = &settings->kept_key;
    if (!lg_parse_real(settings->keep_text, key) || *key < 0) {
        return lg_refuse(
            error, "--keep: '%.60s' is not min, 1se, pooled, aic, bic or a lambda of at least 0",
            settings->keep_text);
    }
    if (settings->n_lambdas || options->min_ratio > 0) {
        return lg_refuse(error,
                         "--keep %.60s solves only that lambda, so it cannot go with "
                         "--n-lambdas or --min-ratio",
                         settings->keep_text);
    }
    const double **grid = options->radii ? &options->radii : &options->lambdas;
    const double *nearest = *grid ? *grid : key;
    for (int64_t i = 1; *grid && i < options->n_lambdas; i++) {
        nearest = fabs((*grid)[i] - *key) < fabs(*nearest - *key) ? *grid + i : nearest;
    }
    *grid = nearest;
    options->n_lambdas = 1;
    return lg_is_same_key(*nearest, *key) ||
           lg_refuse(error, "--keep %.60s is not among the --%s; the nearest is %.15g",
                     settings->keep_text, options->radii ? "radii" : "lambdas", *nearest);
}

static bool check_choice(const lg_problem_settings *settings, bool holds_rows_out,
                         lassogrid_error *error) {
    const lassogrid_options *options = &settings->options;
    const char *name = lg_keep_names[settings->keep];
    const bool has_mixes = settings->l1_ratios.count > 1;
    if (settings->keep == LASSOGRID_KEEP_ONLY) {
        return options->n_lambdas == 1 ||
               lg_refuse(error, "--keep only needs a grid of one lambda");
    }
    if (lg_keeps_by_criterion(settings->keep)) {
        return !has_mixes ||
               lg_refuse(error, "--keep %s takes one --l1-ratio; min and 1se compare several",
                         name);
    }
    if (!holds_rows_out) {
        return lg_refuse(error,
                         "--keep %s needs held-out rows, as in cv or with --validation; "
                         "otherwise keep aic, bic or a lambda",
                         name);
    }
    return settings->keep != LASSOGRID_KEEP_POOLED ||
           (options->lambdas && !has_mixes && options->max_nonzeros == INT64_MAX) ||
           lg_refuse(error, "--keep pooled needs --lambdas, one --l1-ratio and no --max-nonzeros");
}

bool lg_finish_keep(lg_problem_settings *settings, bool holds_rows_out, lassogrid_error *error) {
    if (!settings->keep_text) {
        return true;
    }
    int named = 0;
    while (lg_keep_names[named] && strcasecmp(lg_keep_names[named], settings->keep_text) != 0) {
        named++;
    }
    settings->keep = lg_keep_names[named] ? (lassogrid_choice)named : LASSOGRID_KEEP_ONLY;
    const bool ok = (lg_keep_names[named] || narrow_grid(settings, error)) &&
                    check_choice(settings, holds_rows_out, error);
    /* The one λ has the least error, so this is the same model with its error measured. */
    if (settings->keep == LASSOGRID_KEEP_ONLY && holds_rows_out) {
        settings->keep = LASSOGRID_KEEP_MIN;
    }
    return ok;
}
