/* Whether there is room for all of a job's paths, judged before they are solved. */
#ifndef LG_CLI_SOLVE_ROOM_H
#define LG_CLI_SOLVE_ROOM_H

#include "io/result/outcome.h"

/* Refuses several targets whose paths would not fit in memory or, unless `out` is NULL, on its
 * disk. If that is in doubt, it solves a few of them. The outcome needs only its data and settings.
 */
bool lg_check_room(const char *out, const lg_outcome *outcome, lassogrid_error *error);

#endif
