/* The checks of a call's arguments that need no pass over the data. */
#ifndef LG_CHECK_H
#define LG_CHECK_H

#include "base/support.h"

static inline bool lg_check_given(const void *pointer, const char *name, lassogrid_error *error) {
    return pointer || lg_fail(error, LASSOGRID_INVALID, "%s is NULL", name);
}

bool lg_check_matrix(const lassogrid_matrix *m, const char *name, lassogrid_error *error);
bool lg_check_data(const lassogrid_matrix *x, const lassogrid_matrix *y, lassogrid_error *error);
bool lg_check_options(const lassogrid_options *options, const lassogrid_matrix *x,
                      lassogrid_error *error);
/* Refuses a choice of device that is not `home`, where the data is, unless that is NULL. */
bool lg_check_home(const char *home, const char *device, lassogrid_error *error);
/* Parts of lg_check_options. Weights may be NULL. */
bool lg_check_weights(const double *weights, int64_t rows, lassogrid_error *error);
bool lg_check_threads(int threads, lassogrid_error *error);
bool lg_check_resources(const lassogrid_options *options, lassogrid_error *error); /* and memory */

/* ---- For choosing a model, once the data and options have passed ---- */

bool lg_check_one_target(const lassogrid_matrix *y, lassogrid_error *error);
/* Checks the intercept and coefficients of one row or, given NULL, of all. */
bool lg_check_solutions(const lassogrid_solutions *solutions, const int64_t *only_row,
                        const lassogrid_matrix *x, lassogrid_error *error);
bool lg_check_validation(const lassogrid_resampling *resampling, const lassogrid_options *options,
                         const lassogrid_matrix *x, lassogrid_error *error);
bool lg_check_stability(const lassogrid_resampling *resampling, const lassogrid_options *options,
                        lassogrid_error *error);
/* Makes a refusal say that it is about the validation data, and returns false. */
bool lg_blame_validation(lassogrid_error *error);

#endif
