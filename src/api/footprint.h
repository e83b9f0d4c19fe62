/* Refuses a call that cannot fit in memory, and says how much it needs. Only what it is certain to
 * hold at one time is counted, so a call that passes may still run out. */
#ifndef LG_FOOTPRINT_H
#define LG_FOOTPRINT_H

#include "tasks/call.h"

/* These need checked arguments, and make no pass over the data. They lower the number of threads if
 * a limit on addresses has no room for all. */
bool lg_path_fits(lg_call *call);
bool lg_cv_fits(lg_call *call, const lassogrid_resampling *resampling);
bool lg_keep_fits(lg_call *call); /* it also sets call->admits */
bool lg_stability_fits(lg_call *call);
bool lg_criteria_fit(lg_call *call);
bool lg_share_fits(lg_call *call); /* of a rank that serves, which holds little else */
bool lg_subset_fits(lg_call *call);
bool lg_blas_fits(int *threads, lassogrid_error *error); /* its buffers alone */
/* `predictions` may be NULL. */
bool lg_prediction_fits(const lassogrid_matrix *x, const double *predictions, int64_t models,
                        int *threads, lassogrid_error *error);

/* Staging tells how many coefficients ridge will have. Any other problem passes. */
bool lg_ridge_fits(lg_call *call, const lg_problem *problem);

#endif
