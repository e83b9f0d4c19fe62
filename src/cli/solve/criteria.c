#include "cli/solve/criteria.h"

#include "cli/solve/parts.h"
#include "io/dataset/fill.h"

#include <stdlib.h>
#include <string.h>

/* Rows × features², over all parts, up to which nobody has to ask: a few hundredths of a second. */
static const double UNASKED_WORK = 1e9;
/* However small the data, each part costs a library call and work for each λ. */
enum { UNASKED_PARTS = 100 };

static const char *why_not_unasked(const lg_outcome *outcome) {
    const lassogrid_matrix *x = &outcome->data->x.view;
    const double features = (double)x->cols;
    const int64_t parts = lg_count_parts(outcome);
    if ((double)x->rows * features * features * (double)parts <= UNASKED_WORK) {
        return parts <= UNASKED_PARTS
                   ? NULL
                   : "for this many paths, AIC and BIC are found only with --criteria";
    }
    return outcome->options->family == LASSOGRID_GAUSSIAN &&
                   x->cols > 2 * x->rows /* short of that, the rank may well be below the rows */
               ? "AIC and BIC estimate the noise by least squares on all features, which needs "
                 "more rows than there are; choose by cv instead"
               : "on data this large, AIC and BIC are found only with --criteria";
}

/* Leaves the criteria's arrays NULL after a failure. */
static bool judge_part(const lg_result_part *part, const lassogrid_options *given,
                       lg_criteria *criteria, lassogrid_error *error) {
    const lg_dataset *data = part->outcome->data;
    const lassogrid_matrix y = lg_matrix_column(&data->y.view, part->target);
    lassogrid_solutions models = lg_part_models(part);
    lassogrid_options options = *given;
    options.l1_ratio = part->options.l1_ratio;
    double *values = lg_allocate_zeroed(3, models.n_lambdas, sizeof *values, error);
    if (!values) {
        return false;
    }
    if (part->subsets) {
        /* Each is a least-squares fit, as the lasso is at λ = 0. */
        models.lambdas = values + 2 * models.n_lambdas;
        options.device = "cpu";
    }
    lg_own_rows own;
    const bool ok = lg_find_own_rows(data, y, &options, &own, error) &&
                    lassogrid_criteria(&data->x.view, &own.y, &own.options, &models, values,
                                       values + models.n_lambdas, &criteria->noise_variance,
                                       error) == LASSOGRID_OK;
    free(own.room);
    if (!ok) {
        free(values);
        return false;
    }
    criteria->aic = values;
    criteria->bic = values + models.n_lambdas;
    return true;
}

bool lg_find_criteria(lg_outcome *outcome, const lassogrid_options *options, bool wanted,
                      lassogrid_error *error) {
    const int64_t parts = lg_count_parts(outcome);
    const char *skipped =
        options->feature_groups || options->joint
            ? "AIC and BIC are not offered with --feature-groups or --joint; choose by cv instead"
        : wanted ? NULL
                 : why_not_unasked(outcome);
    outcome->criteria = lg_allocate_zeroed(1, parts, sizeof(lg_criteria), error);
    bool ok = outcome->criteria != NULL;
    for (int64_t k = 0; ok && k < parts; k++) {
        const lg_result_part part = lg_outcome_part(outcome, k);
        lg_criteria *criteria = &outcome->criteria[k];
        lassogrid_error cause = {0};
        if (!skipped && judge_part(&part, options, criteria, &cause)) {
            continue;
        }
        if (wanted || cause.status == LASSOGRID_CANCELLED) {
            return lg_fail(error, cause.status, "%s", cause.message);
        }
        criteria->absent = strdup(skipped ? skipped : cause.message);
        ok = criteria->absent || lg_out_of_memory(error);
    }
    return ok;
}

static void print_choice(const lg_result_part *part, lg_choice choice, const char *name) {
    const lassogrid_solutions models = lg_part_models(part);
    const int64_t row = lg_chosen_row(part, choice);
    fprintf(stderr, "%s ", name);
    lg_print_selected(part, row);
    if (models.lambdas) {
        fprintf(stderr, " (%s %.4g)", models.radii ? "radius" : "lambda",
                (models.radii ? models.radii : models.lambdas)[row]);
    }
}

void lg_summarise_criteria(const lg_outcome *outcome) {
    const int64_t listed =
        outcome->criteria ? lg_imin(lg_count_parts(outcome), LG_PARTS_LISTED) : 0;
    for (int64_t k = 0; k < listed; k++) {
        const lg_result_part part = lg_outcome_part(outcome, k);
        if (part.criteria->aic && !part.curve && lg_part_models(&part).n_lambdas > 1) {
            lg_name_part(&part);
            print_choice(&part, LG_AT_AIC, "AIC chooses");
            print_choice(&part, LG_AT_BIC, " and BIC");
            if (part.options.family == LASSOGRID_GAUSSIAN) {
                fprintf(stderr, ", given least squares' noise variance of %.4g",
                        part.criteria->noise_variance);
            }
            fputs(".\n", stderr);
        }
    }
}
