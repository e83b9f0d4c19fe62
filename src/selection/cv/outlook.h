/* Whether better models may lie below the end of a path, where its held-out error has stopped
 * falling. They do if the penalty still holds back features that would explain much more. */
#ifndef LG_OUTLOOK_H
#define LG_OUTLOOK_H

#include "problem/columns.h"

/* The held-out errors so far. */
typedef struct {
    double least, last, last_se;
    bool is_falling; /* by negligible gains, which are worth having unless the fit is exact */
} lg_errors_so_far;

/* What is known of a model's residual, in the problem's units. */
typedef struct {
    const double *gradient;
    double squares;
    double most_gain; /* that least squares on any features could take off those; may be infinite */
} lg_residual_facts;

/* That row of the models is the problem's answer at the smallest λ of its grid. `known` may be
 * NULL. *lambda receives about the λ where the error may fall below the least so far, or 0 if there
 * is none. */
bool lg_look_below(const lg_problem *problem, const lassogrid_solutions *models, int64_t row,
                   const lg_residual_facts *known, lg_errors_so_far errors, double *lambda);

#endif
