/* --feature-groups: from the option's items to the data's grouping. */
#ifndef LG_CLI_PROBLEM_FEATURE_GROUPS_H
#define LG_CLI_PROBLEM_FEATURE_GROUPS_H

#include "io/dataset/dataset.h"

/* `items` are a label for each feature; or NAME=LABEL, with perhaps one label or `columns` for the
 * rest; or the lines of a table of names and labels. */
bool lg_group_features(const lg_strings *items, lg_dataset *data, lassogrid_error *error);

#endif
