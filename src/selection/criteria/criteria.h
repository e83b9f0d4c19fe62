/* AIC and BIC: n·log(2πσ²) + RSS/σ² + price × degrees of freedom. */
#ifndef LG_CRITERIA_H
#define LG_CRITERIA_H

#include "tasks/call.h"

typedef struct {
    double *aic, *bic; /* by row of the path */
    double *noise_variance;
} lg_criteria_output;

/* Refuses a path that did not come from the call's data and options. */
bool lg_judge_by_criteria(lg_call *call, const lassogrid_solutions *path, lg_criteria_output out);
/* The same for a problem that is staged already, and has one target. */
bool lg_judge_path(lg_problem *problem, const lassogrid_solutions *path, lg_criteria_output out);

#endif
