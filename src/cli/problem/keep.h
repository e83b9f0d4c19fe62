/* --keep: which one model of each target a job keeps. */
#ifndef LG_CLI_PROBLEM_KEEP_H
#define LG_CLI_PROBLEM_KEEP_H

#include "cli/problem/settings.h"

/* For an lg_problem_settings. */
extern const lg_option lg_keep_options[];

/* After lg_finish_problem_settings: sets `keep` if the option was given. A number also narrows the
 * grid to that value. */
bool lg_finish_keep(lg_problem_settings *settings, bool holds_rows_out, lassogrid_error *error);

static inline bool lg_keeps_by_criterion(lassogrid_choice keep) {
    return keep == LASSOGRID_KEEP_AIC || keep == LASSOGRID_KEEP_BIC;
}

#endif
