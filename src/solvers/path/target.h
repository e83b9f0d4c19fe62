/* One target's whole result, in whichever form the options ask for. */
#ifndef LG_TARGET_H
#define LG_TARGET_H

#include "solvers/ridge/ridge.h"

/* Finds the request's start, and returns a sealed result or NULL. `ridge` is as in
 * lg_begin_ridge_path, or NULL where there is one target. */
lassogrid_result *lg_solve_target(lg_job *job, lg_request request, lg_ridge **ridge);

/* Names the device, and moves to the report the time and work that have been spent since the last.
 */
void lg_describe_run(lassogrid_report *report, lg_job *job, lg_backend *backend);

#endif
