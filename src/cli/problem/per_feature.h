/* Options with a value for each feature: --penalty-factor, --lower and --upper. */
#ifndef LG_CLI_PROBLEM_PER_FEATURE_H
#define LG_CLI_PROBLEM_PER_FEATURE_H

#include "io/dataset/dataset.h"

typedef struct {
    const char *option;
    double usual;           /* of a feature that is given none */
    double low, high;       /* the values allowed */
    const char *rule;       /* that range in words */
    bool spares_covariates; /* they get 0, unless they are named or every feature is listed */
} lg_feature_rule;

/* `items` hold one V for all features, or one for each; or NAME=V, with perhaps one V for the
 * features that are not named. This checks all that it can before the data is read. */
bool lg_check_feature_values(const lg_feature_rule *rule, const lg_strings *items,
                             lassogrid_error *error);

/* Sets *values to one for each feature. A text column's name covers its indicators, and a
 * group's those of its features that are not named. The caller frees them, even after a failure. */
bool lg_resolve_feature_values(const lg_feature_rule *rule, const lg_strings *items,
                               const lg_dataset *data, double **values, lassogrid_error *error);

#endif
