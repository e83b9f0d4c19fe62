/* json_pack passes on a NULL part as a failure, and releases the other parts. */
#include "io/result/summary.h"
#include "io/result/tables.h"

#include <math.h>
#include <stdlib.h>

const char *const lg_loss_names[] = {"mean", "sum", NULL};
const char *const lg_solver_names[] = {"auto", "fista", NULL};
const char *const lg_keep_names[] = {"only", "aic", "bic", "min", "1se", "pooled", NULL};
const char *const lg_ties_names[] = {"efron", "breslow", NULL};
const char *const lg_measure_names[] = {"deviance", "mse",         "mae", "error",
                                        "auc",      "concordance", NULL};

static json_t *real_or_null(double value) {
    return isfinite(value) ? json_real(value) : json_null();
}

static json_t *count_or_null(int64_t value, int64_t unset) {
    return value == unset ? json_null() : json_integer(value);
}

/* JSON has no number for infinity. */
static json_t *real_or_word(double value) {
    return isfinite(value) ? json_real(value) : json_string(value > 0 ? "inf" : "-inf");
}

/* Null, the value that all features share, or one for each. */
static json_t *per_feature(const double *values, int64_t count) {
    if (!values) {
        return json_null();
    }
    int64_t same = 1;
    while (same < count && values[same] == values[0]) {
        same++;
    }
    json_t *described = same == count ? real_or_word(values[0]) : json_array();
    for (int64_t j = 0; same < count && described && j < count; j++) {
        described = lg_json_append(described, real_or_word(values[j]));
    }
    return described;
}

static bool lists_targets(const lg_outcome *outcome) {
    return outcome->kept || lg_has_joint_targets(outcome);
}

static json_t *describe_data(const lg_result_part *part) {
    const lg_outcome *outcome = part->outcome;
    const lg_data_request *request = outcome->request;
    const lassogrid_matrix *x = &outcome->data->x.view;
    // clang-format off
    return json_pack("{s:s?, s:s?, s:s*, s:s*, s:o*, s:s?, s:s?, s:s?, s:o, s:I, s:I, s:I, s:b}",
                     "file", lg_printable(request->path),
                     "y_file", lg_printable(request->y_path),
                     "covariates_file", lg_printable(request->covariates),
                     "encoding", lg_printable(request->encoding),
                     "transposed", request->transpose ? json_true() : NULL,
                     "target", lists_targets(outcome) ? NULL : outcome->data->target.items[part->target],
                     "weights", lg_printable(request->weights),
                     "weights_file", lg_printable(request->weights_path),
                     "ignore", lg_json_strings(&request->ignore),
                     "rows", (json_int_t)x->rows,
                     "dropped_rows", (json_int_t)lg_imax(0, outcome->data->file_rows - x->rows),
                     "columns", (json_int_t)x->cols,
                     "sparse", x->layout != LASSOGRID_DENSE);
    // clang-format on
}

static json_t *describe_fit_settings(const lassogrid_options *options, int64_t features) {
    // clang-format off
    return json_pack(
        "{s:s, s:I, s:o, s:o, s:s, s:o, s:b, s:b, s:b, s:o, s:o, s:o, s:b, s:f, s:I, s:s, s:s}",
        "grid", options->radii ? "radii" : options->lambdas ? "given" : "automatic",
        "n_lambdas", (json_int_t)options->n_lambdas,
        "min_ratio", real_or_null(options->min_ratio > 0 ? options->min_ratio : NAN),
        "max_nonzeros", count_or_null(options->max_nonzeros, INT64_MAX),
        "loss", lg_loss_names[options->loss],
        "l1_ratio", real_or_null(options->l1_ratio),
        "intercept", options->intercept,
        "standardize", options->standardize,
        "weights", options->weights != NULL,
        "penalty_factor", per_feature(options->penalty_factor, features),
        "lower", per_feature(options->lower, features),
        "upper", per_feature(options->upper, features),
        "relax", options->relax,
        "tol", options->tol,
        "max_iter", (json_int_t)options->max_iter,
        "solver", lg_solver_names[options->solver],
        "device", options->device ? options->device : "auto");
    // clang-format on
}

static const char *loss_in_words(const lassogrid_options *options) {
    if (options->family != LASSOGRID_GAUSSIAN) {
        static const char *const DEVIANCES[2][2] = {
            {"half the mean deviance", "half the weighted mean deviance"},
            {"the sum of the deviances", "the weighted sum of the deviances"}};
        return DEVIANCES[options->loss][options->weights != NULL];
    }
    if (options->loss == LASSOGRID_LOSS_MEAN) {
        return options->weights ? "half the weighted mean of the squared residuals"
                                : "half the mean of the squared residuals";
    }
    return options->weights ? "the weighted sum of the squared residuals"
                            : "the sum of the squared residuals";
}

static const char *intercept_in_words(const lassogrid_options *options) {
    return options->intercept && options->family != LASSOGRID_COX ? "the intercept is not penalised"
                                                                  : "no intercept";
}

static const char *terms_in_words(const lg_result_part *part) {
    static const char *const TERMS[2][2] = {
        {"absolute coefficients", "features' Euclidean norms over all outputs"},
        {"groups' Euclidean norms", "groups' Euclidean norms over all outputs"}};
    return TERMS[lg_grouping_of(part)->count > 0][part->options.joint];
}

static json_t *describe_fit_objective(const lg_result_part *part) {
    const lassogrid_options *options = &part->options;
    const double alpha = options->l1_ratio;
    const char *half = options->loss == LASSOGRID_LOSS_MEAN ? "half " : "";
    const char *terms = terms_in_words(part);
    char norm[200];
    if (alpha == 0) {
        (void)snprintf(norm, sizeof norm, "%sthe sum of the squared coefficients", half);
    } else if (isnan(alpha)) {
        (void)snprintf(norm, sizeof norm,
                       "a mix, by each target's l1_ratio, of the sum of the %s and %sthe sum of "
                       "their squares",
                       terms, half);
    } else if (alpha < 1) {
        (void)snprintf(
            norm, sizeof norm,
            "a mix of %.15g of the sum of the %s and %.15g of %sthe sum of their squares", alpha,
            terms, 1 - alpha, half);
    } else {
        (void)snprintf(norm, sizeof norm, "the sum of the %s", terms);
    }
    return json_sprintf(
        "%s%s, %s %s%s%s%s%s; %s%s", loss_in_words(options),
        lg_has_joint_targets(part->outcome) ? ", summed over the targets" : "",
        options->radii ? "with the radius as a limit on" : "plus lambda times", norm,
        lg_grouping_of(part)->count
            ? ", each term multiplied by the square root of its group's size"
            : "",
        options->standardize ? ", each coefficient multiplied by its column's standard deviation"
                             : "",
        options->penalty_factor ? ", each term multiplied by its penalty factor" : "",
        options->lower || options->upper ? ", within the coefficients' bounds" : "",
        intercept_in_words(options),
        !options->relax ? ""
        : options->family == LASSOGRID_GAUSSIAN
            ? "; the selected features are then refitted by least squares"
            : "; the selected features are then refitted with no penalty");
}

static json_t *describe_seconds(const lg_outcome *outcome, const lassogrid_report *report) {
    json_t *seconds = json_pack("{s:f}", "read", outcome->read_seconds);
    for (int phase = 0; phase < LASSOGRID_PHASE_COUNT; phase++) {
        seconds = lg_json_merge(
            seconds, json_pack("{s:f}", lassogrid_phase_name(phase), report->seconds[phase]));
    }
    return seconds;
}

static json_t *describe_methods(const lassogrid_report *report) {
    json_t *counts = json_object();
    for (int method = 0; method < LASSOGRID_METHOD_COUNT; method++) {
        counts = lg_json_merge(counts, json_pack("{s:I}", lassogrid_method_name(method),
                                                 (json_int_t)report->solved_by[method]));
    }
    return counts;
}

static json_t *describe_problem(const lg_result_part *part) {
    json_t *settings = describe_fit_settings(&part->options, part->outcome->data->features.count);
    if (part->options.family == LASSOGRID_COX) {
        settings =
            lg_json_merge(settings, json_pack("{s:s}", "ties", lg_ties_names[part->options.ties]));
    }
    if (part->options.joint) {
        settings = lg_json_merge(settings, json_pack("{s:b}", "joint", true));
    }
    return json_pack("{s:o, s:o}", "settings", settings, "objective", describe_fit_objective(part));
}

static json_t *describe_report(const lg_outcome *outcome, const lassogrid_report *report) {
    // clang-format off
    return json_pack(
        "{s:o, s:I, s:o, s:s, s:s, s:i, s:o, s:f}",
        "lambda_max", real_or_null(report->lambda_max),
        "unconverged", (json_int_t)report->unconverged,
        "solved_by", describe_methods(report),
        "device", report->device,
        "device_name", report->device_name,
        "threads", report->threads,
        "seconds", describe_seconds(outcome, report),
        "transfer_seconds", report->transfer_seconds);
    // clang-format on
}

static json_t *describe_growth(const lassogrid_curve *curve) {
    const double ratio = curve->try_min_ratio;
    return json_pack("{s:I, s:o}", "decades_added", (json_int_t)curve->decades_added,
                     "try_min_ratio", ratio > 0 ? real_or_word(ratio) : json_null());
}

static json_t *describe_validation(const lg_result_part *part) {
    const lassogrid_resampling *resampling = part->outcome->resampling;
    const lassogrid_curve *curve = part->curve;
    const bool by_file = !part->held.fold;
    // clang-format off
    json_t *described = json_pack(
        "{s:s, s:s, s:s?, s:I, s:I, s:I, s:I, s:f}",
        "measure", lg_measure_names[resampling->measure],
        "by", by_file ? "file" : resampling->splits ? "splits" : resampling->fold_labels ? "labels"
                               : resampling->groups ? "groups" : "rows",
        "source", lg_printable(part->outcome->held_out_by),
        "folds", (json_int_t)(by_file ? 1 : part->held.folds),
        "seed", (json_int_t)resampling->seed,
        "rows", (json_int_t)part->held.rows,
        "unconverged", (json_int_t)(curve ? curve->unconverged : part->kept->unconverged),
        "seconds", part->outcome->solve_seconds);
    // clang-format on
    if (resampling->forward) {
        described = lg_json_merge(described, json_pack("{s:b}", "forward", true));
    }
    return json_pack("{s:o}", "validation",
                     curve ? lg_json_merge(described, describe_growth(curve)) : described);
}

static json_t *describe_mixes(const lassogrid_resampling *resampling) {
    json_t *ratios = json_array();
    for (int64_t mix = 0; ratios && mix < resampling->n_l1_ratios; mix++) {
        ratios = lg_json_append(ratios, json_real(resampling->l1_ratios[mix]));
    }
    return json_pack("{s:o}", "l1_ratios", ratios);
}

static json_t *describe_kept(const lg_result_part *part) {
    const lg_outcome *outcome = part->outcome;
    json_t *described = json_pack("{s:s}", "keep", lg_keep_names[outcome->keep]);
    return isnan(part->options.l1_ratio)
               ? lg_json_merge(describe_mixes(outcome->resampling), described)
               : described;
}

static json_t *describe_stable_groups(const lg_result_part *part) {
    int64_t count = 0;
    lg_sorted_value *stable = lg_list_stable(part, &count, &(lassogrid_error){0});
    json_t *names = stable ? json_array() : NULL;
    for (int64_t k = 0; names && k < count; k++) {
        names = lg_json_append(
            names, json_string(lg_group_name(lg_grouping_of(part), &part->outcome->data->features,
                                             stable[k].index)));
    }
    free(stable);
    return json_pack("{s:o}", "selected_groups", names);
}

static json_t *describe_frequencies(const lg_result_part *part) {
    const lg_outcome *outcome = part->outcome;
    const lassogrid_resampling *resampling = outcome->resampling;
    const lassogrid_frequencies *f = part->frequencies;
    json_t *selected = json_array();
    for (int64_t k = 0; selected && k < f->n_selected; k++) {
        selected =
            lg_json_append(selected, json_string(outcome->data->features.items[f->selected[k]]));
    }
    // clang-format off
    json_t *described = json_pack(
        "{s:I, s:I, s:f, s:o, s:s?, s:I, s:o}",
        "resamples", (json_int_t)resampling->resamples,
        "seed", (json_int_t)resampling->seed,
        "threshold", resampling->threshold,
        "false_selections", real_or_word(resampling->false_selections),
        "groups", lg_printable(outcome->held_out_by),
        "entrants", (json_int_t)f->entrants,
        "selected", selected);
    return json_pack(
        "{s:o, s:I, s:{s:f, s:f}}",
        "stability", lg_grouping_of(part)->count
                         ? lg_json_merge(described, describe_stable_groups(part)) : described,
        "unconverged", (json_int_t)f->unconverged,
        "seconds", "read", outcome->read_seconds, "solve", outcome->solve_seconds);
    // clang-format on
}

static json_t *describe_choices(const lg_result_part *part) {
    const lassogrid_solutions models = lg_part_models(part);
    json_t *choices = json_object();
    for (lg_choice choice = 0; choice < LG_CHOICES; choice++) {
        const int64_t row = lg_chosen_row(part, choice);
        if (row >= 0) {
            json_t *lambda = real_or_null(models.lambdas ? models.lambdas[row] : NAN);
            choices = lg_json_merge(choices, json_pack("{s:{s:I, s:o}}", lg_choice_names[choice],
                                                       "row", (json_int_t)row, "lambda", lambda));
        }
    }
    const lg_criteria *criteria = part->criteria;
    json_t *noise = !criteria       ? json_object()
                    : criteria->aic ? json_pack("{s:o}", "noise_variance",
                                                real_or_word(criteria->noise_variance))
                                    : json_pack("{s:s?}", "absent", lg_printable(criteria->absent));
    return json_pack("{s:o, s:o}", "choices", choices, "criteria", noise);
}

static json_t *describe_subsets(const lg_outcome *outcome, const lassogrid_subsets *subsets) {
    const lassogrid_options *options = outcome->options;
    json_t *objective =
        json_sprintf("%s, %s the number of features; %s", loss_in_words(options),
                     options->lambdas ? "plus lambda times" : "with the size as a limit on",
                     intercept_in_words(options));
    // clang-format off
    return json_pack(
        "{s:{s:s, s:o, s:o, s:s, s:b, s:b}, s:o, s:I, s:s, s:{s:f, s:f}}",
        "settings",
            "grid", options->lambdas ? "given" : "sizes",
            "max_size", count_or_null(options->max_size, 0),
            "time_limit", real_or_word(options->time_limit),
            "loss", lg_loss_names[options->loss],
            "intercept", options->intercept,
            "weights", options->weights != NULL,
        "objective", objective,
        "unproven", (json_int_t)lg_count_unproven(subsets),
        "device", "cpu",
        "seconds", "read", outcome->read_seconds, "solve", outcome->solve_seconds);
    // clang-format on
}

static const char *command_of(const lg_result_part *part) {
    return part->held.fold     ? "cv"
           : part->subsets     ? "subset"
           : part->frequencies ? "stability"
                               : "fit";
}

static int format_of(const lg_outcome *outcome) {
    const lassogrid_options *options = outcome->options;
    const bool is_squared_error =
        options->family == LASSOGRID_GAUSSIAN && !options->offset &&
        !outcome->data->encodings.response.has[LG_OFFSET] &&
        (!outcome->resampling || outcome->resampling->measure <= LASSOGRID_MEASURE_MSE);
    const bool has_norms = options->joint || outcome->data->encodings.grouping.count;
    return !is_squared_error || has_norms ? LG_FAMILY_FORMAT
           : outcome->kept                ? LG_KEPT_FORMAT
                                          : LG_PATH_FORMAT;
}

static json_t *describe_program(const lg_outcome *outcome) {
    const lg_result_part first = lg_outcome_part(outcome, 0);
    return json_pack("{s:s, s:i, s:s, s:s, s:s*, s:s}", "program", "lassogrid", "format",
                     format_of(outcome), "version", lassogrid_version(), "command",
                     command_of(&first), "fingerprint", outcome->fingerprint, "family",
                     lg_family_names[outcome->options->family]);
}

json_t *lg_describe_part(const lg_result_part *part) {
    const lg_outcome *outcome = part->outcome;
    json_t *summary = describe_program(outcome);
    summary = lg_json_merge(
        summary, lg_describe_response(&outcome->data->encodings.response, part->options.family));
    summary = lg_json_merge(summary, json_pack("{s:o}", "data", describe_data(part)));
    summary = lg_json_merge(summary, part->subsets ? describe_subsets(outcome, part->subsets)
                                                   : describe_problem(part));
    if (part->report) {
        summary = lg_json_merge(summary, describe_report(outcome, part->report));
    }
    if (part->held.rows > 0) {
        summary = lg_json_merge(summary, describe_validation(part));
    }
    summary = lg_json_merge(summary, part->kept          ? describe_kept(part)
                                     : part->frequencies ? describe_frequencies(part)
                                                         : describe_choices(part));
    const lg_dataset *data = outcome->data;
    if (lists_targets(outcome)) {
        summary =
            lg_json_merge(summary, json_pack("{s:o}", "targets", lg_json_strings(&data->target)));
    }
    summary =
        lg_json_merge(summary, json_pack("{s:o}", "features", lg_json_strings(&data->features)));
    summary =
        lg_json_merge(summary, lg_describe_grouping(lg_grouping_of(part), data->features.count));
    return lg_json_merge(summary, lg_describe_encodings(&data->encodings, data->features.count));
}

json_t *lg_describe_mixes(const lg_outcome *outcome, int64_t target, const lg_strings *folders) {
    const lassogrid_validation *validation = outcome->results[target].validation;
    return lg_json_merge(
        lg_json_merge(describe_program(outcome), describe_mixes(outcome->resampling)),
        json_pack("{s:o, s:s}", "folders", lg_json_strings(folders), "best",
                  folders->items[validation->best]));
}

json_t *lg_describe_targets(const lg_outcome *outcome, const lg_strings *folders) {
    return lg_json_merge(describe_program(outcome),
                         json_pack("{s:o, s:o}", "targets", lg_json_strings(&outcome->data->target),
                                   "folders", lg_json_strings(folders)));
}
