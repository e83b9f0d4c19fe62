/* --at: which of a result's models to use. */
#ifndef LG_CLI_APPLY_CHOICE_H
#define LG_CLI_APPLY_CHOICE_H

#include "cli/common/command.h"
#include "io/result/read.h"

#define LG_AT_HELP                                                                                 \
    "min, 1se, aic, bic, or a lambda, radius or size from\nDIR/path.csv (default: min, if there "  \
    "is one)"

/* Finds the row that `at` names in one target's result, or with NULL the default one. */
lg_exit lg_choose_row(const lg_saved_result *result, const char *at, int64_t *row,
                      lassogrid_error *error);

/* Refuses an `at` that names other models than those that were kept. */
bool lg_check_kept_choice(const lg_saved_result *result, const char *at, lassogrid_error *error);

#endif
