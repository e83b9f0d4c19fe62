/* Calls with many targets. They go in batches, which are tasks: shared among workers and processes,
 * and saved as they end.
 *
 * Only the lead gets any output. After a failure there is none, and the pointers are NULL. */
#ifndef LG_TARGETS_H
#define LG_TARGETS_H

#include "selection/targets/setting.h"

/* For call->least_gpu_flops. */
double lg_least_gpu_flops_for_targets(const lg_call *call, bool started);

/* Both have room for each target's. */
bool lg_solve_many_paths(lg_call *call, lassogrid_result **results);
bool lg_validate_many(const lg_held_out *held, lassogrid_validation **validations);

/* `held` is NULL unless the choice needs it. */
lassogrid_models *lg_keep_models(lg_call *call, const lg_held_out *held, lassogrid_choice choice);

#endif
