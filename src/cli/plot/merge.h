/* One value for each set of coefficients that enter or leave together. */
#ifndef LG_CLI_PLOT_MERGE_H
#define LG_CLI_PLOT_MERGE_H

#include "io/result/read.h"

static inline bool lg_has_merged_lines(const lg_saved_result *result) {
    return result->encodings.grouping.count || (result->is_joint && result->models.n_outputs > 1);
}

/* Gives each group's first feature the norm of the group's standardised coefficients, over all the
 * outputs if they are joint; or the group's highest frequency. Only the counts and the coefficients
 * are set, and those are in no order. Free them even after a failure. */
bool lg_merge_groups(const lg_saved_result *result, lassogrid_solutions *merged,
                     lassogrid_error *error);
void lg_free_merged(const lassogrid_solutions *merged);

#endif
