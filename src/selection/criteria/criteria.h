/* AIC and BIC: price × degrees of freedom, plus n·log(2πσ²) + RSS/σ² or another family's deviance.
 */
#ifndef LG_CRITERIA_H
#define LG_CRITERIA_H

#include "tasks/call.h"

typedef struct {
    double *aic, *bic; /* by row of the path */
    double *noise_variance;
} lg_criteria_output;

/* Refuses a path that did not come from the call's data and options. */
bool lg_judge_by_criteria(lg_call *call, const lassogrid_solutions *path, lg_criteria_output out);
/* The same for a Gaussian problem that is staged already, and has one target. */
bool lg_judge_path(lg_problem *problem, const lassogrid_solutions *path, lg_criteria_output out);

/* ---- deviance.c: the other families ---- */

bool lg_judge_by_deviance(lg_call *call, const lassogrid_solutions *path, lg_criteria_output out);

/* ---- What the two share ---- */

/* The row that explains most, which tells most about X. */
int64_t lg_closest_fit(const lassogrid_solutions *path);
/* Refuses the path unless that row has this R², as measured on the data. */
bool lg_check_r2(const lassogrid_solutions *path, int64_t row, double r2, double rounding,
                 lassogrid_error *error);

#endif
