/* The options of every command that reads data and solves it. */
#ifndef LG_CLI_PROBLEM_SETTINGS_H
#define LG_CLI_PROBLEM_SETTINGS_H

#include "cli/common/options.h"
#include "io/dataset/dataset.h"

enum { LG_PENALTY_FACTOR, LG_LOWER, LG_UPPER, LG_FEATURE_OPTIONS };

typedef struct {
    lg_data_request request;
    lassogrid_options options;
    /* As given; the functions below turn them into the two structs above. */
    lg_numbers lambdas, radii, l1_ratios;
    bool compares_mixes; /* the command allows several l1_ratios */
    int64_t n_lambdas, threads;
    const char *memory;
    const char *sides[LG_SIDES];
    int ties, missing; /* −1 unless given */
    bool has_model;    /* which settles the family */
    lg_strings feature_items[LG_FEATURE_OPTIONS], group_items;

    const char *keep_text; /* NULL to keep whole paths; otherwise lg_finish_keep sets the rest */
    lassogrid_choice keep;
    double kept_key;

    lg_strings weights_file, labels_file;
    double *feature_values[LG_FEATURE_OPTIONS];
} lg_problem_settings;

extern const lg_option lg_target_options[], lg_side_options[], lg_reading_options[],
    lg_grid_options[], lg_model_options[], lg_solver_options[], lg_thread_options[],
    lg_family_options[], lg_offset_options[], lg_survival_options[];

#define LG_FAMILY_VALUES "gaussian|binomial|poisson|multinomial|cox"
#define LG_MEASURE_VALUES "deviance|mse|mae|error|auc|concordance"

/* The groups, for a command whose settings hold an lg_problem_settings at `offset`. */
// clang-format off
#define LG_INPUT_GROUPS(offset)                                                                    \
    {"Input", lg_target_options, offset}, {"", lg_side_options, offset},                           \
    {"", lg_offset_options, offset}, {"", lg_reading_options, offset}
#define LG_PROBLEM_GROUPS(offset)                                                                    \
    LG_INPUT_GROUPS(offset), {"Family", lg_family_options, offset},                                \
    {"", lg_survival_options, offset}, {"Grid", lg_grid_options, offset},                          \
    {"Model", lg_model_options, offset}, {"Solver", lg_solver_options, offset},                    \
    {"", lg_thread_options, offset}
// clang-format on

lg_problem_settings lg_default_problem_settings(void);

/* After parsing: refuses options that conflict, and completes `request` and `options`. */
bool lg_finish_problem_settings(lg_problem_settings *settings, lassogrid_error *error);

/* "--feature-groups" or "--joint" if that was given, or else NULL. */
static inline const char *lg_grouping_option(const lg_problem_settings *settings) {
    return settings->group_items.count ? "--feature-groups"
           : settings->options.joint   ? "--joint"
                                       : NULL;
}

/* Refuses the options that `option`, which makes groups, cannot go with. */
bool lg_check_beside_groups(const lg_problem_settings *settings, const char *option,
                            lassogrid_error *error);

/* Groups the data's features, gives `options` the values for each row and each feature, and refuses
 * a target that is among the features. `data` must outlive their use. */
bool lg_bind_data(lg_problem_settings *settings, lg_dataset *data, lassogrid_error *error);

/* Frees what those two allocated. */
void lg_free_problem_settings(lg_problem_settings *settings);

/* lg_dataset_read, which also shows the reader's notes to the user. */
bool lg_read_data(const lg_data_request *request, lg_dataset *data, lassogrid_error *error);
/* lg_match_targets, likewise. */
bool lg_find_targets(const lg_data_request *request, lg_dataset *data, const lg_strings *wanted,
                     lg_held_matrix *y, lassogrid_error *error);

#endif
