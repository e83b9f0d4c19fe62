/* What many models predict for some rows, and their errors. */
#ifndef LG_PREDICTION_H
#define LG_PREDICTION_H

#include "design/dense.h"
#include "design/rows.h"

typedef struct {
    const lg_backend_config *config;
    const lassogrid_solutions *solutions;
    lg_range models; /* rows of the solutions */
    lg_sample sample;

    /* Unless NULL, receives a model's prediction for row i of X at [i·models.count + model]. */
    double *predictions;

    /* Unless y is NULL, with e = unit·(y − prediction), these receive Σ v·e² and Σ v·e⁴ by model.
     * `fourths` may be NULL. Neighbours that are the same model get the same sums. */
    const lassogrid_matrix *y;
    const double *weights; /* by row of X, or NULL for ones; v is a weight over the mass */
    double mass, unit;
    double *squares, *fourths;

    lg_backend *backend; /* or NULL. If X is resident on its device, the products are taken there */
} lg_prediction;

/* Its argument is an lg_prediction, so that it can be a crew's body. */
bool lg_predict(void *prediction);

/* A power of two that brings y's largest value near 1, so that no power of an error overflows. */
double lg_error_unit(const lassogrid_matrix *y);

/* The sum of the sample's weights, which may be NULL for ones. */
double lg_sample_mass(const lg_sample *sample, const double *weights);

/* ---- quadratic.c: many models' squared errors, from one small Gram matrix ---- */

/* `table` is models × features: the coefficients of the solutions' rows from `first` on. Writes the
 * request's Σ v·e² for each. Returns false on failure, if the request needs each prediction, or if
 * those would be cheaper or more exact. X has cheap blocks. */
bool lg_squares_by_gram(const lg_prediction *request, int64_t first, const int32_t *features,
                        lg_matrix table, double *squares);

#endif
