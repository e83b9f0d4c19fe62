#include "io/result/outcome.h"

#include <math.h>
#include <stdlib.h>

enum { WINDOW = 1 << 18 }; /* features that are marked at a time, with a bit each */

const char *const lg_choice_names[LG_CHOICES] = {"min", "1se", "aic", "bic"};

static bool compares_mixes(const lg_outcome *outcome) {
    return outcome->resampling && outcome->resampling->l1_ratios;
}

int64_t lg_count_separate(const lg_outcome *outcome) {
    return lg_count_results(outcome->data, outcome->options);
}

bool lg_has_joint_targets(const lg_outcome *outcome) {
    return lg_count_separate(outcome) < outcome->data->target.count;
}

int64_t lg_count_mixes(const lg_outcome *outcome) {
    return compares_mixes(outcome) && !outcome->kept ? outcome->resampling->n_l1_ratios : 1;
}

int64_t lg_count_parts(const lg_outcome *outcome) {
    return outcome->kept ? 1 : lg_count_separate(outcome) * lg_count_mixes(outcome);
}

lg_result_part lg_outcome_part(const lg_outcome *outcome, int64_t index) {
    const int64_t mixes = lg_count_mixes(outcome), target = index / mixes;
    const lg_target_result own = outcome->kept ? (lg_target_result){0} : outcome->results[target];
    lg_result_part part = {.outcome = outcome,
                           .target = target,
                           .options = *outcome->options,
                           .subsets = own.subsets,
                           .frequencies = own.frequencies,
                           .validation = own.validation,
                           .kept = outcome->kept,
                           .criteria = outcome->criteria ? &outcome->criteria[index] : NULL};
    const lassogrid_result *result = outcome->fits ? outcome->fits[target] : NULL;
    if (part.validation) {
        const lassogrid_validation *v = part.validation;
        part.curve = &v->curves[index % mixes];
        part.held = (lg_held_rows){v->n_rows, v->n_folds, v->fold};
        part.options.l1_ratio = part.curve->l1_ratio;
        result = part.curve->path;
    }
    if (part.kept) {
        part.held = (lg_held_rows){part.kept->n_rows, part.kept->n_folds, part.kept->fold};
        part.options.l1_ratio = compares_mixes(outcome) ? NAN : part.options.l1_ratio;
        result = part.kept->models;
    }
    if (outcome->paths) {
        part.path = &outcome->paths[index];
        part.report = &outcome->reports[index];
    } else if (result) {
        part.path = lassogrid_result_solutions(result);
        part.report = lassogrid_result_report(result);
    }
    return part;
}

lassogrid_solutions lg_part_models(const lg_result_part *part) {
    const lassogrid_subsets *s = part->subsets;
    const lassogrid_frequencies *f = part->frequencies;
    if (f) {
        return (lassogrid_solutions){.n_lambdas = f->n_lambdas,
                                     .lambdas = f->lambdas,
                                     .coef_start = f->start,
                                     .coef_feature = f->feature,
                                     .coef_value = f->frequency};
    }
    return !s ? *part->path
              : (lassogrid_solutions){.n_lambdas = s->n_models,
                                      .n_features = s->n_features,
                                      .lambdas = s->lambdas,
                                      .intercept = s->intercept,
                                      .r2 = s->r2,
                                      .coef_start = s->coef_start,
                                      .coef_feature = s->coef_feature,
                                      .coef_value = s->coef_value,
                                      .feature_sd = s->feature_sd};
}

int64_t lg_count_selected_groups(const lassogrid_solutions *models, const lg_grouping *grouping,
                                 int64_t row) {
    const int64_t outputs = lg_outputs_of(models), *start = models->coef_start + row * outputs;
    if (outputs == 1 && !grouping->count) {
        return start[1] - start[0];
    }
    uint8_t marks[WINDOW / 8];
    int64_t count = 0;
    for (int64_t first = 0; first < models->n_features; first += WINDOW) {
        const int64_t width = lg_imin(WINDOW, models->n_features - first);
        memset(marks, 0, (size_t)(width + 7) / 8);
        for (int64_t at = start[0]; at < start[outputs]; at++) {
            const int64_t k = lg_head_of(grouping, models->coef_feature[at]) - first;
            if (k >= 0 && k < width) {
                count += !(marks[k / 8] >> k % 8 & 1);
                marks[k / 8] |= (uint8_t)(1 << k % 8);
            }
        }
    }
    return count;
}

int64_t lg_count_selected(const lassogrid_solutions *models, int64_t row) {
    return lg_count_selected_groups(models, &(lg_grouping){0}, row);
}

int64_t lg_count_unproven(const lassogrid_subsets *subsets) {
    int64_t unproven = 0;
    for (int64_t i = 0; i < subsets->n_models; i++) {
        unproven += !subsets->proven[i];
    }
    return unproven;
}

/* A tie goes to the larger λ, or to the smaller size. */
static int64_t least_row(const lassogrid_solutions *models, const double *values) {
    int64_t best = 0;
    for (int64_t i = 1; i < models->n_lambdas; i++) {
        const bool simpler = models->lambdas && models->lambdas[i] > models->lambdas[best];
        best = values[i] < values[best] || (values[i] == values[best] && simpler) ? i : best;
    }
    return best;
}

int64_t lg_chosen_row(const lg_result_part *part, lg_choice choice) {
    if (choice == LG_AT_MIN || choice == LG_AT_1SE) {
        return !part->curve ? -1 : choice == LG_AT_MIN ? part->curve->at_min : part->curve->at_1se;
    }
    if (!part->criteria || !part->criteria->aic) {
        return -1;
    }
    const lassogrid_solutions models = lg_part_models(part);
    return least_row(&models, choice == LG_AT_AIC ? part->criteria->aic : part->criteria->bic);
}

void lg_outcome_free(const lg_outcome *outcome) {
    for (int64_t target = 0; outcome->results && target < lg_count_separate(outcome); target++) {
        lassogrid_result_free(outcome->fits ? outcome->fits[target] : NULL);
        lassogrid_subsets_free(outcome->results[target].subsets);
        lassogrid_validation_free(outcome->results[target].validation);
        lassogrid_frequencies_free(outcome->results[target].frequencies);
    }
    for (int64_t part = 0; outcome->criteria && part < lg_count_parts(outcome); part++) {
        free(outcome->criteria[part].aic);
        free(outcome->criteria[part].absent);
    }
    lassogrid_models_free((lassogrid_models *)outcome->kept);
    free(outcome->fits);
    free(outcome->results);
    free(outcome->criteria);
}
