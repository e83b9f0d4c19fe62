#include "cli/solve/held_out.h"

#include "io/dataset/new_targets.h"
#include "io/dataset/sides.h"
#include "io/dataset/times.h"

#include <math.h>
#include <stdlib.h>

/* With fewer targets, a call for each is saved in smaller pieces, and ranks share its folds. */
enum { FEWEST_TOGETHER = 8 };

#define FIELD(name) offsetof(lg_solving_settings, name)

const lg_option lg_resampling_options[] = {
    {"groups", "COLUMN", LG_OPTION_TEXT, FIELD(problem.request.labels),
     .help = "rows with the same label stay together"},
    {"seed", "N", LG_OPTION_COUNT, FIELD(resampling.seed), .high = 1e15,
     .help = "the same seed draws the same rows (default 0)"},
    {0},
};

/* The validation file is read as predict would read it for the model of `data`. */
static bool read_validation(lg_solving_settings *settings, const lg_dataset *data,
                            lassogrid_error *error) {
    const lg_data_request *own = &settings->problem.request;
    lg_data_request request = {.path = settings->validation_path,
                               .y_path = settings->validation_y_path,
                               .covariates = own->covariates,
                               .shares_covariates = true,
                               .memory = own->memory,
                               .ignore = own->ignore,
                               .names = own->names,
                               .missing = own->missing,
                               .encoding = own->encoding,
                               .transpose = own->transpose,
                               .threads = own->threads,
                               .features = &data->features,
                               .encodings = &data->encodings};
    lg_ask_for_targets(&request, &data->target);
    for (lg_side side = 0; side < LG_SIDES; side++) {
        if (!lg_ask_for_side(&request, side, false, &(lassogrid_error){0})) {
            return lg_refuse(error, "with --validation, --%s must name a column of both files",
                             lg_side_names[side]);
        }
    }
    lg_dataset *held = &settings->validation;
    return lg_read_data(&request, held, error) && lg_dataset_check_finite(&request, held, error) &&
           lg_find_targets(&request, held, &data->target, &settings->validation_y, error);
}

bool lg_prepare_resampling(lg_solving_settings *settings, lg_outcome *outcome,
                           lassogrid_error *error) {
    lassogrid_resampling *resampling = &settings->resampling;
    const lg_numbers *ratios = &settings->problem.l1_ratios;
    if (ratios->count > 1) {
        resampling->l1_ratios = ratios->values;
        resampling->n_l1_ratios = ratios->count;
    }
    resampling->folds = settings->folds ? settings->folds : resampling->folds;
    outcome->resampling = resampling;
    *(settings->fold_column ? &resampling->fold_labels : &resampling->groups) =
        outcome->data->labels;
    const lg_data_request *request = outcome->request;
    outcome->held_out_by = settings->validation_path ? settings->validation_path
                           : request->labels         ? request->labels
                                                     : request->labels_path;
    if (!settings->validation_path) {
        const lg_dataset *data = outcome->data;
        return !resampling->forward || !data->labels ||
               lg_check_times_rise(&data->label_names, data->labels, data->x.view.rows, error);
    }
    resampling->validation_x = &settings->validation.x.view;
    resampling->validation_y = &settings->validation_y.view;
    const lg_dataset *held = &settings->validation;
    const bool ok = read_validation(settings, outcome->data, error);
    resampling->validation_offset = held->sides[LG_OFFSET].view.data;
    resampling->validation_event = held->sides[LG_EVENT].view.data;
    resampling->validation_start = held->sides[LG_START].view.data;
    resampling->validation_strata = held->strata;
    return ok;
}

static lassogrid_status solve(const lg_solving_call *call, lassogrid_error *error) {
    const lg_outcome *outcome = call->outcome;
    const int64_t count = call->options->joint ? 1 : call->y->cols;
    lassogrid_resampling resampling = *outcome->resampling;
    lassogrid_matrix held_y;
    if (resampling.validation_y && count == 1) {
        held_y = lg_targets_of(resampling.validation_y, call->options, call->target);
        resampling.validation_y = &held_y;
    }
    lassogrid_validation **found =
        lg_allocate_zeroed(1, count, sizeof(lassogrid_validation *), error);
    const lassogrid_status status =
        found ? lassogrid_cv(call->x, call->y, call->options, &resampling, found, error)
              : error->status;
    for (int64_t k = 0; found && status == LASSOGRID_OK && k < count; k++) {
        outcome->results[call->target + k].validation = found[k];
    }
    free(found);
    return status;
}

static bool is_squared_error(const lg_result_part *part) {
    return part->options.family == LASSOGRID_GAUSSIAN &&
           part->outcome->resampling->measure <= LASSOGRID_MEASURE_MSE;
}

static void print_choice(const lg_result_part *part, lg_choice choice) {
    const lassogrid_solutions *path = part->path;
    const int64_t row = lg_chosen_row(part, choice);
    fprintf(stderr, "  %-6s %11.4g %9lld", lg_choice_names[choice],
            (path->radii ? path->radii : path->lambdas)[row],
            (long long)lg_count_selected(path, row));
    if (lg_grouping_of(part)->count) {
        fprintf(stderr, " %7lld",
                (long long)lg_count_selected_groups(path, lg_grouping_of(part), row));
    }
    if (is_squared_error(part)) {
        fprintf(stderr, " %11.5g", sqrt(part->curve->mean[row]));
    }
    fprintf(stderr, " %11.5g ± %.3g\n", part->curve->mean[row], part->curve->se[row]);
}

static void print_curve(const lg_result_part *part) {
    const lassogrid_curve *curve = part->curve;
    const lassogrid_validation *validation = part->validation;
    const int64_t count = part->path->n_lambdas;
    lg_name_part(part);
    fprintf(stderr, "%lld %s", (long long)count,
            part->path->radii ? (count == 1 ? "radius" : "radii")
            : count == 1      ? "lambda"
                              : "lambdas");
    if (curve->decades_added) {
        fprintf(stderr, ", after the grid grew by %lld decade%s to look for the minimum",
                (long long)curve->decades_added, lg_plural(curve->decades_added));
    }
    const bool best = validation->n_curves > 1 && curve == &validation->curves[validation->best];
    fprintf(stderr, "%s.\n  choice %11s  features%s %11s ± se\n",
            best ? "; this l1-ratio has the least error" : "",
            part->path->radii ? "radius" : "lambda", lg_grouping_of(part)->count ? "  groups" : "",
            is_squared_error(part) ? "       RMSE         MSE"
                                   : lg_measure_names[part->outcome->resampling->measure]);
    print_choice(part, LG_AT_MIN);
    print_choice(part, LG_AT_1SE);
}

static void summarise(const lg_outcome *outcome) {
    const lg_result_part first = lg_outcome_part(outcome, 0);
    lg_print_work(&first);
    const int64_t parts = lg_count_parts(outcome), mixes = lg_count_mixes(outcome);
    int64_t listed = 0;
    for (int64_t k = 0; k < parts && listed < LG_PARTS_LISTED; k++) {
        const lg_result_part part = lg_outcome_part(outcome, k);
        if (parts <= LG_PARTS_LISTED || k % mixes == part.validation->best) {
            print_curve(&part);
            listed++;
        }
    }
    if (listed < parts) {
        fprintf(stderr, "... and %lld more.\n", (long long)(parts - listed));
    }
}

static void warn_of_open_end(const lg_result_part *part) {
    const double ratio = part->curve->try_min_ratio;
    fputs("lassogrid: warning: ", stderr);
    lg_name_part(part);
    fprintf(stderr, "the error is still falling at the %s lambda of the grid; ",
            isinf(ratio) ? "largest" : "smallest");
    if (isinf(ratio)) {
        fputs("try larger --lambdas\n", stderr);
    } else {
        fprintf(stderr, "try --min-ratio %g%s\n", ratio,
                part->options.lambdas ? " in place of --lambdas" : "");
    }
}

static bool has_lost_risks(const lg_result_part *part) {
    return part->options.family == LASSOGRID_COX && part->held.fold &&
           (lg_count_lost_risks(part->curve->predicted_min, part->held.rows) > 0 ||
            lg_count_lost_risks(part->curve->predicted_1se, part->held.rows) > 0);
}

static void warn_of_shortfalls(const lg_outcome *outcome, long long on_all_rows,
                               long long in_folds) {
    const double tol = outcome->options->tol;
    const lg_advice advice = lg_advise_on_shortfalls(outcome);
    /* The folds do not report their methods. */
    const bool may_separate =
        outcome->options->family != LASSOGRID_GAUSSIAN && lg_how_to_penalise(outcome);
    if (on_all_rows > 0) {
        lg_warn("%lld lambda%s did not reach --tol %g on all rows (converged = 0); %s", on_all_rows,
                lg_plural(on_all_rows), tol, advice.text);
    }
    if (in_folds > 0) {
        lg_warn("%lld lambda%s did not reach --tol %g in the folds; %s%s", in_folds,
                lg_plural(in_folds), tol,
                may_separate ? "separation is likelier on fewer rows, or " : "", advice.text);
    }
}

static lg_exit judge(const lg_outcome *outcome) {
    int64_t on_all_rows = 0, in_folds = 0, open_ends = 0;
    bool lost_risks = false;
    for (int64_t k = 0; k < lg_count_parts(outcome); k++) {
        const lg_result_part part = lg_outcome_part(outcome, k);
        on_all_rows += lg_count_shortfalls(part.report);
        in_folds += part.curve->unconverged;
        lost_risks |= has_lost_risks(&part);
        if (part.curve->try_min_ratio > 0 && open_ends++ < LG_PARTS_LISTED) {
            warn_of_open_end(&part);
        }
    }
    if (open_ends > LG_PARTS_LISTED) {
        lg_warn("so it is for %lld more; see try_min_ratio in "
                "their " LG_SUMMARY_FILE,
                (long long)(open_ends - LG_PARTS_LISTED));
    }
    if (lost_risks) {
        lg_warn("the model and its %s are sound, but a held-out relative risk " LG_LOST_RISKS,
                lg_measure_names[outcome->resampling->measure]);
    }
    warn_of_shortfalls(outcome, on_all_rows, in_folds);
    return on_all_rows + in_folds == 0 ? LG_EXIT_DONE : LG_EXIT_UNCONVERGED;
}

const lg_solving_steps lg_held_out_steps = {
    "lambdas", lg_prepare_resampling, solve, summarise, judge, FEWEST_TOGETHER, .has_paths = true};
