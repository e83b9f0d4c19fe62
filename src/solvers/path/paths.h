/* Every target's path, shared out as tasks. */
#ifndef LG_PATHS_H
#define LG_PATHS_H

#include "tasks/call.h"

/* How many stretches to cut each target's grid into, for processes that would otherwise be idle.
 * Each is swept from λmax, so that pays only where a λ of the grid costs far more than passing it
 * by. Every process gets the same answer. 0 on failure. */
int64_t lg_count_stretches(lg_call *call);

/* Whether each target should be a task of its own, as here, and not part of a batch. Every process
 * gets the same answer. */
bool lg_solves_targets_apart(lg_call *call);

/* Stages the call's data, and gives the lead a result for each target. Each of `results` is NULL or
 * is freed as it is replaced. After a failure, the caller frees them. */
bool lg_solve_paths(lg_call *call, int64_t stretches, lassogrid_result **results);

#endif
