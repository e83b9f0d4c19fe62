/* What many models predict for some rows, and their errors. */
#ifndef LG_PREDICTION_H
#define LG_PREDICTION_H

#include "design/dense.h"
#include "design/rows.h"

static inline int64_t lg_outputs_of(const lassogrid_solutions *solutions) {
    return lg_imax(solutions->n_outputs, 1);
}

/* Writes one row's loss under each of `count` models. `fits` has their b + Xw, a model's outputs
 * side by side: at most LG_MOST_FITS in all, or else one model's. Several threads call it at once.
 */
enum { LG_MOST_FITS = 1024 };
typedef void lg_row_loss(const void *context, int64_t row, const double *fits, int64_t count,
                         double *losses);

typedef struct {
    const lg_backend_config *config;
    const lassogrid_solutions *solutions;
    lg_range models; /* of the solutions' λ */
    lg_sample sample;

    /* Unless NULL, receives b + Xw: for each row of X in turn, each model's outputs. */
    double *predictions;
    /* Unless its data is NULL, receives them too: a row for each place in the sample. */
    lg_matrix by_place;

    /* Unless it is NULL, y has a column for each output. With e = unit·‖y − prediction‖, these
     * receive Σ v·e² and Σ v·e⁴ by model. `fourths` may be NULL. Neighbours that are the same model
     * get the same sums. */
    const lassogrid_matrix *y;
    const double *weights; /* by row of X, or NULL for ones; v is a weight over the mass */
    double mass, unit;
    double *squares, *fourths;
    /* In place of y and the unit: what stands for e². */
    lg_row_loss *loss;
    const void *context;

    lg_backend *backend; /* or NULL. If X is resident on its device, the products are taken there */
} lg_prediction;

/* Whether sums of squared errors are not all that it asks for. */
static inline bool lg_needs_fits(const lg_prediction *p) {
    return p->predictions || p->by_place.data || p->fourths || p->loss;
}

/* Its argument is an lg_prediction, so that it can be a crew's body. */
bool lg_predict(void *prediction);

/* Whether this λ has the model of the one before it. A product's rounding depends on a model's
 * place in it, which must not break that tie. */
bool lg_repeats_the_last(const lassogrid_solutions *s, int64_t lambda);

/* A power of two that brings y's largest value near 1, so that no power of an error overflows. */
double lg_error_unit(const lassogrid_matrix *y);

/* The sum of the sample's weights, which may be NULL for ones. */
double lg_sample_mass(const lg_sample *sample, const double *weights);

/* ---- quadratic.c: many models' squared errors, from one small Gram matrix ---- */

/* `table` is models × features: the coefficients of the solutions' rows from `first` on. Writes the
 * request's Σ v·e² for each λ. Returns false on failure, if the request needs each prediction, or
 * if those would be cheaper or more exact. X has cheap blocks. */
bool lg_squares_by_gram(const lg_prediction *request, int64_t first, const int32_t *features,
                        lg_matrix table, double *squares);

#endif
