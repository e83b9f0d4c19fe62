/* lg_look_below for a batch, whose residuals and gradients are found together. */
#ifndef LG_OUTLOOKS_H
#define LG_OUTLOOKS_H

#include "selection/cv/search.h"
#include "selection/targets/setting.h"
#include "solvers/batch/batch.h"

/* Settles those of the picked targets' growths that depend on the outlook. Either all their curves'
 * paths have rows, or none has. */
bool lg_look_below_all(const lg_setting *setting, lg_batch *batch, const lg_grids *grids,
                       lassogrid_curve *const *curves, lg_growth *growths);

#endif
