/* Paths that are curved: those of groups, and of every family but the Gaussian. docs/method.md
 * explains the method. */
#ifndef LG_NEWTON_H
#define LG_NEWTON_H

#include "problem/request.h"

typedef struct lg_newton lg_newton;

/* Fits the intercepts and the unpenalised features, and gives the result its outputs. *lambda_max
 * is in the user's units; for ridge it is where the automatic grid begins. Close *newton whether or
 * not this worked. */
bool lg_open_newton(lg_newton **newton, lg_job *job, const lg_request *request,
                    lassogrid_result *result, double *lambda_max);
void lg_close_newton(lg_newton *newton); /* accepts NULL */

/* Adds a row for each λ that the result has left. They are falling. */
bool lg_add_newton_rows(lg_newton *newton, lassogrid_result *result);

/* Whether a fit with no penalty is left to least squares, which bears worse columns than Newton's
 * method does, but takes one target. */
static inline bool lg_is_least_squares(const lassogrid_options *options) {
    return options->family == LASSOGRID_GAUSSIAN && !options->joint;
}

/* As lg_relax, with the family's own loss. */
bool lg_refit_newton_rows(lg_newton *newton, lassogrid_result *result);

/* Sets a row's l1_norm from its coefficients, for a problem with groups. */
void lg_count_group_norms(const lg_newton *newton, lassogrid_result *result, int64_t row);

/* Ridge's automatic grid begins at this many times the λ where the lasso's would. */
static const double LG_RIDGE_HEAD = 1e3;

#endif
