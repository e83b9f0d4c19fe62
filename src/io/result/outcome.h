/* What a command found, as the writers of results see it. */
#ifndef LG_IO_RESULT_OUTCOME_H
#define LG_IO_RESULT_OUTCOME_H

#include "io/dataset/dataset.h"

/* AIC and BIC for each model of a path, or the reason that there are none. */
typedef struct {
    double *aic, *bic; /* one allocation, which begins with aic; or NULL */
    double noise_variance;
    char *absent;
} lg_criteria;

/* At most one is set, and it is the same one for every target. */
typedef struct {
    lassogrid_subsets *subsets;
    lassogrid_validation *validation;
    lassogrid_frequencies *frequencies;
} lg_target_result;

typedef struct {
    const lg_data_request *request;
    const lg_dataset *data;
    const lassogrid_options *options;
    const lassogrid_resampling *resampling; /* with validations or frequencies */
    const char *held_out_by; /* the column or file of groups, fold labels or validation data */

    lg_target_result *results; /* one for each target, or one for all joint ones */
    lassogrid_result **fits;   /* likewise, where those hold nothing; or NULL */
    /* In place of both: one model for each target, which together are the only part. */
    const lassogrid_models *kept;
    lassogrid_choice keep;
    /* For each part, in place of the results that are opaque: `fits`, the curves' paths and the
     * kept models. */
    const lassogrid_solutions *paths;
    const lassogrid_report *reports;

    lg_criteria *criteria; /* one for each part, or NULL */
    double read_seconds, solve_seconds;
    const char *fingerprint; /* of the data and the settings, or NULL */
} lg_outcome;

/* Zeros if no rows were held out. */
typedef struct {
    int64_t rows, folds;
    const int32_t *fold; /* each row's; NULL with validation data */
} lg_held_rows;

/* What one folder holds: one target or all joint ones at one l1_ratio, or the kept models.
 * Those are a `path` with a row for each target. What does not apply is NULL. */
typedef struct {
    const lg_outcome *outcome;
    int64_t target;
    lassogrid_options
        options; /* with this part's l1_ratio, or NaN if its targets chose their own */
    const lassogrid_solutions *path;
    const lassogrid_report *report;
    const lassogrid_validation *validation;
    const lassogrid_curve *curve;
    const lassogrid_models *kept;
    lg_held_rows held;
    const lassogrid_subsets *subsets;
    const lassogrid_frequencies *frequencies;
    const lg_criteria *criteria;
} lg_result_part;

/* The targets that have results of their own, or 1 if they are joint. */
int64_t lg_count_separate(const lg_outcome *outcome);
bool lg_has_joint_targets(const lg_outcome *outcome);

static inline const lg_grouping *lg_grouping_of(const lg_result_part *part) {
    return &part->outcome->data->encodings.grouping;
}

/* Parts are numbered by target, and then by l1_ratio. */
int64_t lg_count_mixes(const lg_outcome *outcome);
int64_t lg_count_parts(const lg_outcome *outcome);
lg_result_part lg_outcome_part(const lg_outcome *outcome, int64_t index);

/* The part's path, or its frequencies or subsets in that form. Subsets have λ only if given. */
lassogrid_solutions lg_part_models(const lg_result_part *part);

static inline int64_t lg_outputs_of(const lassogrid_solutions *models) {
    return lg_imax(models->n_outputs, 1);
}

/* The features that any output of a model has, and their groups. */
int64_t lg_count_selected(const lassogrid_solutions *models, int64_t row);
int64_t lg_count_selected_groups(const lassogrid_solutions *models, const lg_grouping *grouping,
                                 int64_t row);

int64_t lg_count_unproven(const lassogrid_subsets *subsets);

typedef enum { LG_AT_MIN, LG_AT_1SE, LG_AT_AIC, LG_AT_BIC, LG_CHOICES } lg_choice;
extern const char *const lg_choice_names[LG_CHOICES];

/* The row of the chosen model, or −1 if the part does not have that choice. */
int64_t lg_chosen_row(const lg_result_part *part, lg_choice choice);

/* Frees the results and the criteria, even of an outcome that is only partly filled. */
void lg_outcome_free(const lg_outcome *outcome);

#endif
