/* Whether a disk has room for a job's paths, judged before they are solved. */
#ifndef LG_CLI_SOLVE_ROOM_H
#define LG_CLI_SOLVE_ROOM_H

#include "io/result/outcome.h"

/* Refuses a folder at `out` that is all but sure not to fit, and warns of one that may well not.
 * Either message ends in `advice`. The outcome needs only its data and settings. */
bool lg_check_room(const char *out, const lg_outcome *outcome, const char *advice,
                   lassogrid_error *error);

#endif
