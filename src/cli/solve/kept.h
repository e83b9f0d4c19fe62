/* The steps of fit and cv with --keep. */
#ifndef LG_CLI_SOLVE_KEPT_H
#define LG_CLI_SOLVE_KEPT_H

#include "cli/solve/solving.h"

extern const lg_solving_steps lg_kept_steps;

#endif
