/* The options that choose a family, and the columns that go with it. */
#ifndef LG_CLI_PROBLEM_FAMILY_H
#define LG_CLI_PROBLEM_FAMILY_H

#include "io/dataset/dataset.h"

/* Says what a prediction of a binomial model is the probability of. */
void lg_note_positive_class(const lg_response *response);

#endif
