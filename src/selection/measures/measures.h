/* Many models' measures on some rows, for any family. The Gaussian's squared error has quicker
 * routes of its own, in lg_predict. */
#ifndef LG_MEASURES_H
#define LG_MEASURES_H

#include "selection/outcomes.h"
#include "selection/prediction.h"

bool lg_check_measure(lassogrid_family family, lassogrid_measure measure, lassogrid_error *error);

/* Only the multinomial and joint targets have several. */
bool lg_check_outputs(const lassogrid_solutions *solutions, const lassogrid_options *options,
                      lassogrid_error *error);

static inline bool lg_is_squared_error(lassogrid_family family, lassogrid_measure measure) {
    return family == LASSOGRID_GAUSSIAN && measure != LASSOGRID_MEASURE_MAE;
}

/* These are also the ones that are better when larger. */
static inline bool lg_counts_pairs(lassogrid_measure measure) {
    return measure == LASSOGRID_MEASURE_AUC || measure == LASSOGRID_MEASURE_CONCORDANCE;
}

/* Whether it is the mean of a loss that each row has on its own. */
static inline bool lg_is_by_row(lassogrid_family family, lassogrid_measure measure) {
    return family != LASSOGRID_COX && !lg_counts_pairs(measure);
}

typedef struct {
    /* Its config, solutions, models, sample and back end. For Cox's deviance the sample is all
     * rows. */
    lg_prediction fits;
    const lg_outcomes *outcomes; /* by row of X */
    lassogrid_measure measure;
    bool clips; /* the probabilities in a deviance */
} lg_assessment;

/* Writes each model's measure. Joint targets' are summed, but error and AUC are averaged. */
bool lg_assess(const lg_assessment *assessment, double *values);

/* As lassogrid_assess, for a sample of all rows. This takes the squared error too. */
bool lg_score(const lg_assessment *assessment, double *values, double *r2);

/* ---- by_row.c ---- */

/* Writes each model's mean loss and, unless that is NULL, its mean square. It also makes any
 * predictions that `fits` asks for. */
bool lg_assess_by_row(const lg_assessment *assessment, double *mean, double *squares);

/* Its context is an lg_assessment. */
lg_row_loss lg_find_losses;

/* ---- jointly.c: the other measures ---- */

/* The first column of `values` receives each model's measure. Each further one receives it without
 * the rows whose `part` is the next of those `omitted`, or NaN if no pairs are left. */
bool lg_assess_jointly(const lg_assessment *assessment, const int32_t *part, lg_range omitted,
                       lg_matrix values);

/* ---- null.c: not for the Gaussian ---- */

/* The mean deviance of the offset, with the best intercepts or with none. */
bool lg_find_null_deviance(const lg_outcomes *outcomes, bool intercept, double *deviance,
                           lassogrid_error *error);

/* ---- hazard.c ---- */

/* Writes Cox's cumulative baseline hazard at each time, for one stratum after another. */
bool lg_find_hazard(const lg_outcomes *outcomes, const double *eta, const double *times,
                    int64_t count, double *hazard, lassogrid_error *error);

#endif
