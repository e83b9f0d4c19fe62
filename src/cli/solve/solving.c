#include "cli/solve/solving.h"

#include "base/support.h"
#include "cli/cluster/ranks.h"
#include "cli/problem/explain.h"
#include "cli/problem/keep.h"
#include "cli/solve/criteria.h"
#include "cli/solve/room.h"
#include "io/common/watch.h"
#include "io/dataset/fill.h"
#include "io/result/tables.h"
#include "io/result/write.h"

#include <stdlib.h>

#define FIELD(name) offsetof(lg_solving_settings, name)

const lg_option lg_measure_options[] = {
    {"measure", LG_MEASURE_VALUES, LG_OPTION_CHOICE, FIELD(resampling.measure),
     .choices = lg_measure_names,
     .help = "what held-out rows choose by (default deviance,\nwhich for gaussian is the squared "
             "error)"},
    {0},
};

const lg_option lg_criteria_options[] = {
    {"criteria", NULL, LG_OPTION_ON, FIELD(criteria),
     .help = "find AIC and BIC even on large data, where that\ntakes a least-squares fit to all "
             "features"},
    {0},
};

const lg_option lg_output_options[] = {
    {"out", "DIR", LG_OPTION_TEXT, FIELD(job.out),
     .help = "write a result folder (default: print its main\ntable as CSV, with no "
             "coefficients)"},
    {"force", NULL, LG_OPTION_ON, FIELD(job.force),
     .help = "replace an earlier result, keeping files you added"},
    {"quiet", NULL, LG_OPTION_ON, FIELD(job.quiet), .help = "print no progress bar and no summary"},
    {0},
};

/* As against a refusal of X or the options, which any target would meet. */
static bool is_about_y(const char *message) {
    return strncmp(message, "y ", 2) == 0 || strstr(message, " y ") || strstr(message, " class");
}

/* Where a job can go either way, a call of all targets is numbered after those of one, and a job
 * goes on in the way that it began. */
static bool solve_targets(const lg_solving_settings *settings, const lg_cluster_job *job,
                          lg_outcome *outcome, const lassogrid_options *options,
                          lassogrid_error *error) {
    const lg_dataset *data = outcome->data;
    const int64_t targets = lg_count_separate(outcome), fewest = settings->steps->fewest_together;
    const int64_t call_of_all = fewest > 1 ? targets : 0;
    const bool together = fewest > 0 && targets >= fewest && !data->has_own_rows &&
                          (job->resumed_call < 0 || job->resumed_call == call_of_all);
    bool ok = settings->problem.keep_text ||
              (outcome->results = lg_allocate_zeroed(1, targets, sizeof *outcome->results, error));
    for (int64_t target = 0; ok && target < (together ? 1 : targets); target++) {
        const lassogrid_matrix y =
            together ? data->y.view : lg_targets_of(&data->y.view, options, target);
        lg_own_rows own;
        const lg_solving_call call = {settings, outcome,      &data->x.view,
                                      &own.y,   &own.options, target};
        lg_turn_to_call(options, together ? call_of_all : target);
        ok = lg_find_own_rows(data, y, options, &own, error) &&
             settings->steps->solve(&call, error) == LASSOGRID_OK;
        free(own.room);
        if (!ok && y.cols < data->y.view.cols && is_about_y(error->message)) {
            lg_blame(error, "in column %lld of y", (long long)target);
        }
    }
    return ok;
}

static bool explain_failure(const lg_solving_settings *settings, const lg_outcome *outcome,
                            const lassogrid_error *cause, lassogrid_error *error) {
    const bool may_keep = settings->steps->has_paths && outcome->data->target.count > 1 &&
                          !lg_grouping_option(&settings->problem);
    return may_keep && cause->status == LASSOGRID_NO_MEMORY
               ? lg_fail(error, cause->status, "%.480s; see --keep", cause->message)
               : lg_explain_failure(outcome->request, outcome->data,
                                    settings->validation_path ? &settings->validation : NULL, cause,
                                    error);
}

/* On every rank. Where X is split, rank 0's pieces rest on files that it cannot see. */
static bool check_inputs(lg_cluster_job *job, lassogrid_error *error) {
    lassogrid_error change = {0};
    const lg_exit own = lg_exit_for(lg_check_inputs(&change));
    if (lg_end_step(job->mpi, own, &change) == LG_EXIT_DONE) {
        return true;
    }
    job->is_solved = false;
    job->checkpointer.is_tainted = lg_splits_data(job->split);
    *error = change;
    return false;
}

static bool solve(const lg_solving_settings *settings, lg_cluster_job *job, lassogrid_matrix *x,
                  lg_outcome *outcome, lassogrid_error *error) {
    lg_progress_bar bar =
        lg_progress_start(settings->job.quiet || !job->leads, settings->steps->progress_unit);
    lassogrid_options options = *outcome->options;
    lassogrid_error cause = {0};
    lg_set_stop_mode(LG_STOP_SOON);
    const bool solved = lg_begin_solving(job, x, &options, &bar, &cause) &&
                        solve_targets(settings, job, outcome, &options, &cause);
    outcome->solve_seconds = lg_seconds() - bar.started;
    if (solved && job->leads && outcome->results && !outcome->results->frequencies) {
        lg_find_criteria(outcome, &options, settings->criteria, &cause);
    }
    lg_progress_erase(&bar);
    const bool finished = lg_finish_solving(job, x, &cause);
    return check_inputs(job, error) &&
           (finished || (job->leads && explain_failure(settings, outcome, &cause, error)));
}

static void print_response(const lg_dataset *data) {
    const lg_response *response = &data->encodings.response;
    const lg_strings *classes = &response->classes;
    const lassogrid_matrix *events = &data->sides[LG_EVENT].view;
    if (response->family == LASSOGRID_BINOMIAL && classes->count) {
        fprintf(stderr, "The positive class is '%s', against '%s'.\n", classes->items[1],
                classes->items[0]);
    } else if (response->family == LASSOGRID_BINOMIAL) {
        fputs("It holds proportions, for which --weights gives the numbers of trials.\n", stderr);
    } else if (classes->count) {
        fprintf(stderr, "It has %lld classes: %s.\n", (long long)classes->count,
                lg_list_names(classes).text);
    } else if (events->data) {
        long long count = 0;
        for (int64_t i = 0; i < events->rows; i++) {
            count += lg_matrix_element(events, i, 0) != 0;
        }
        fprintf(stderr, "It is the time of an event in %lld row%s, and censored in %lld.\n", count,
                lg_plural(count), (long long)events->rows - count);
    }
}

static bool warn_of_separation(const lg_outcome *outcome) {
    long long separated = 0;
    for (int64_t k = 0; k < lg_count_parts(outcome); k++) {
        const lassogrid_report *report = lg_outcome_part(outcome, k).report;
        separated += report ? report->solved_by[LASSOGRID_METHOD_SEPARATED] : 0;
    }
    if (separated > 0) {
        const char *remedy = lg_how_to_penalise(outcome);
        lg_warn("separation leaves %lld lambda%s with no finite answer, and with converged = 0: "
                "unpenalised features predict some rows perfectly, so their coefficients grow "
                "without limit; %s%s",
                separated, lg_plural(separated), remedy ? remedy : "give them a larger penalty",
                lg_is_grouped(outcome) ? "" : ", or give them bounds");
    }
    return separated > 0;
}

static void print_data(const lg_outcome *outcome) {
    const lassogrid_matrix *x = &outcome->data->x.view;
    const lg_strings *targets = &outcome->data->target;
    fprintf(stderr, "Read %lld row%s and %lld %sfeature%s", (long long)x->rows, lg_plural(x->rows),
            (long long)x->cols, x->layout == LASSOGRID_DENSE ? "" : "sparse ", lg_plural(x->cols));
    const long long groups = outcome->data->encodings.grouping.count;
    if (groups) {
        fprintf(stderr, " (%lld group%s)", groups, lg_plural(groups));
    }
    fprintf(stderr, " in %.3g s; ", outcome->read_seconds);
    if (targets->count == 1) {
        fprintf(stderr, "the target is %s.\n", targets->items[0]);
    } else {
        fprintf(stderr, "there are %lld %stargets.\n", (long long)targets->count,
                outcome->options->joint ? "joint " : "");
    }
}

static lg_exit deliver(const lg_solving_settings *settings, const lg_outcome *outcome,
                       lassogrid_error *error) {
    const char *out = settings->job.out;
    lg_set_stop_mode(out ? LG_STOP_TIDILY : LG_STOP_AT_ONCE);
    if (!lg_not_stopped(&lg_stop_signal, error) ||
        !(out ? lg_result_write(outcome, out, settings->job.force, &lg_stop_signal, error)
              : lg_write_all_parts(stdout, outcome, error))) {
        return LG_EXIT_FAILED;
    }
    fflush(stdout);
    if (!settings->job.quiet) {
        print_data(outcome);
        print_response(outcome->data);
        settings->steps->summarise(outcome);
        lg_summarise_criteria(outcome);
    }
    if (!settings->job.quiet && out) {
        fprintf(stderr, "Wrote %s%s.\n", out,
                outcome->kept                    ? ""
                : lg_count_separate(outcome) > 1 ? ", with a subfolder for each target"
                : lg_count_mixes(outcome) > 1    ? ", with a subfolder for each l1-ratio"
                                                 : "");
    }
    const bool is_separated = warn_of_separation(outcome);
    const lg_exit status = settings->steps->judge(outcome);
    return is_separated ? LG_EXIT_UNCONVERGED : status;
}

/* Ends the job. */
static lg_exit run_job(const char *name, lg_solving_settings *settings, lg_cluster_job *job,
                       lassogrid_error *error) {
    lg_problem_settings *problem = &settings->problem;
    const double started = lg_seconds();
    lg_dataset data;
    lg_outcome outcome = {
        .request = &problem->request, .data = &data, .options = &problem->options};
    problem->request.allows_own_rows = !problem->options.joint;
    const bool read =
        lg_read_data(&problem->request, &data, error) &&
        (!data.has_own_rows || !problem->keep_text ||
         lg_refuse(
             error,
             "--keep fits all targets to the same rows; leave it out, or give --missing drop")) &&
        lg_bind_data(problem, &data, error) &&
        (!settings->steps->prepare || settings->steps->prepare(settings, &outcome, error));
    outcome.read_seconds = lg_seconds() - started;
    const lg_problem_statement statement = {
        name,
        &data,
        settings->validation_path ? &settings->validation : NULL,
        &problem->options,
        &settings->resampling,
        problem->keep_text ? lg_keep_names[problem->keep] : NULL};
    job->checkpointer.wants_criteria = settings->criteria && !problem->keep_text;
    lg_exit status = lg_plan_job(job, read ? &statement : NULL, error);
    if (status == LG_EXIT_DONE && !job->is_complete && settings->steps->has_paths) {
        const bool fits = !job->leads || lg_check_room(settings->job.out, &outcome, error);
        status = lg_end_step(job->mpi, lg_exit_for(fits), error);
    }
    if (status == LG_EXIT_DONE && !job->is_complete) {
        status = lg_exit_for(solve(settings, job, &data.x.view, &outcome, error));
    }
    if (job->is_solved && job->leads) {
        outcome.fingerprint = settings->job.out ? lg_mark_of_result(&job->checkpointer) : NULL;
        status = deliver(settings, &outcome, error);
    }
    status = lg_end_job(job, status, error);
    lg_outcome_free(&outcome);
    lg_release_matrix(&settings->validation_y);
    lg_dataset_free(&settings->validation);
    lg_dataset_free(&data);
    return status;
}

static bool finish_choice(lg_solving_settings *settings, lassogrid_error *error) {
    lg_problem_settings *problem = &settings->problem;
    if (settings->criteria && lg_grouping_option(problem)) {
        return lg_refuse(error, "--criteria cannot go with %s; choose by cv instead",
                         lg_grouping_option(problem));
    }
    return lg_finish_keep(problem, settings->holds_rows_out, error) &&
           (!settings->criteria || !problem->keep_text || lg_keeps_by_criterion(problem->keep) ||
            lg_refuse(error,
                      "--criteria compares a path's models, so it cannot go with --keep %.60s",
                      problem->keep_text));
}

lg_exit lg_run_solving(const lg_command *command, const lg_solving_steps *steps,
                       lg_solving_check *check, char **arguments, lassogrid_error *error) {
    lg_solving_settings settings = {.problem = lg_default_problem_settings(),
                                    .job = LG_DEFAULT_JOB_SETTINGS,
                                    .steps = steps,
                                    .resampling = lassogrid_default_resampling()};
    const char **path = &settings.problem.request.path;
    lg_exit status = LG_EXIT_USAGE;
    if (lg_parse_arguments(command->groups, arguments, &settings, path, 1, error) &&
        (!check || check(&settings, error)) &&
        lg_finish_problem_settings(&settings.problem, error) && finish_choice(&settings, error)) {
        status =
            *path ? LG_EXIT_DONE : lg_wrong_usage(error, "%s needs a data file", command->name);
    }
    lg_cluster_job job = {.is_lone = steps->is_lone};
    status = lg_start_job(&job, &settings.job, status, error);
    status = status == LG_EXIT_DONE ? run_job(command->name, &settings, &job, error)
                                    : lg_end_job(&job, status, error);
    lg_free_problem_settings(&settings.problem);
    lg_free_options(command->groups, &settings);
    return status;
}
