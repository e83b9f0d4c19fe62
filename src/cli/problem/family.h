/* The options that choose a family, and the columns that go with it. */
#ifndef LG_CLI_PROBLEM_FAMILY_H
#define LG_CLI_PROBLEM_FAMILY_H

#include "cli/problem/settings.h"

/* Refuses options that the family lacks or needs, and passes it on to `request` and `options`. */
bool lg_finish_family(lg_problem_settings *settings, lassogrid_error *error);

/* Says what a prediction of a binomial model is the probability of. */
void lg_note_positive_class(const lg_response *response);

#endif
