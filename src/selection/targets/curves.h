/* Cross-validation of a batch of targets. Each gets what lg_cross_validate would give it. */
#ifndef LG_CURVES_H
#define LG_CURVES_H

#include "selection/targets/setting.h"
#include "solvers/batch/batch.h"

/* Fills in a zeroed curve for each of the batch's loaded targets; free them with lg_free_curve in
 * any case. Unless they are `whole`, they have no predictions or by_fold, and their paths may have
 * only their grids and lambda_max. It leaves all the targets picked. */
bool lg_validate_batch(const lg_setting *setting, lg_batch *batch, bool whole,
                       lassogrid_curve *curves);

#endif
