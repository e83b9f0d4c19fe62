/* What fit, cv, stability and subset share: read the data, solve it, and write a result. */
#ifndef LG_CLI_SOLVE_SOLVING_H
#define LG_CLI_SOLVE_SOLVING_H

#include "cli/cluster/job.h"
#include "cli/problem/settings.h"
#include "cli/solve/parts.h"
#include "io/result/format.h"

typedef struct {
    lg_problem_settings problem; /* first, so that the groups of both have offset 0 */
    lg_job_settings job;
    const struct lg_solving_steps *steps;
    bool criteria; /* AIC and BIC are wanted at any cost */

    bool holds_rows_out; /* to choose λ */
    lassogrid_resampling resampling;
    int64_t folds; /* 0 unless given */
    const char *fold_column;
    const char *validation_path, *validation_y_path;
    lg_dataset validation;
    lg_held_matrix validation_y; /* in the order of the data's targets */
} lg_solving_settings;

extern const lg_option lg_measure_options[], lg_criteria_options[], lg_output_options[];

/* The last two groups, with lg_job_options or lg_lone_job_options. */
// clang-format off
#define LG_OUTPUT_GROUPS(job_options)                                                              \
    {"Output", lg_output_options, 0},                                                              \
    {"Long jobs and clusters", job_options, offsetof(lg_solving_settings, job)}
// clang-format on

/* What a library call is made with. Its results are freed for it, even after a failure. */
typedef struct {
    const lg_solving_settings *settings;
    lg_outcome *outcome;
    const lassogrid_matrix *x, *y;
    const lassogrid_options *options;
    int64_t target; /* the first of y's */
} lg_solving_call;

typedef struct lg_solving_steps {
    const char *progress_unit;
    /* If not NULL: completes the settings and the outcome once the data is read. */
    bool (*prepare)(lg_solving_settings *settings, lg_outcome *outcome, lassogrid_error *error);
    /* Puts the results for the call's y in the outcome. */
    lassogrid_status (*solve)(const lg_solving_call *call, lassogrid_error *error);
    void (*summarise)(const lg_outcome *outcome);
    /* Warns of answers that fall short, and gives the exit status. */
    lg_exit (*judge)(const lg_outcome *outcome);
    int64_t fewest_together; /* targets that go in one call, and not one in each; 0 for never */
    bool is_lone;            /* its work has no pieces to save or to hand out */
    bool has_paths;          /* for each target, which --keep would spare */
} lg_solving_steps;

/* Refuses options that conflict, before lg_finish_problem_settings. It may change the steps. */
typedef bool lg_solving_check(lg_solving_settings *settings, lassogrid_error *error);

/* `check` may be NULL. */
lg_exit lg_run_solving(const lg_command *command, const lg_solving_steps *steps,
                       lg_solving_check *check, char **arguments, lassogrid_error *error);

#endif
