/* One path's errors on one set of held-out rows. */
#include "selection/cv/curve.h"
#include "selection/cv/held_out.h"
#include "selection/partition.h"

#include <stdlib.h>
#include <string.h>

enum { JACKKNIFE_PARTS = 10 };

static lg_assessment assessment_of(const lg_held_out *held, lg_backend *backend, int64_t fold,
                                   const lassogrid_solutions *path) {
    const lg_prediction fits = {.config = &backend->config,
                                .solutions = path,
                                .models = {0, path->n_lambdas},
                                .sample = lg_held_sample(held, fold),
                                .backend = backend};
    return (lg_assessment){fits, &held->outcomes, held->resampling->measure, .clips = true};
}

static bool sum_by_row(const lg_held_out *held, const lg_assessment *a, double *mean,
                       double *squares) {
    if (!lg_holds_squares(held)) {
        return lg_assess_by_row(a, mean, squares);
    }
    lg_prediction p = a->fits;
    p.y = held->folds > 0 ? held->call->y : &held->validation_y;
    p.weights = held->folds > 0 ? held->call->options.weights : NULL;
    p.mass = lg_sample_mass(&p.sample, p.weights);
    p.unit = held->unit;
    p.squares = mean;
    p.fourths = squares;
    return lg_predict(&p);
}

/* A fold's own risk sets would be too small to say much. So it scores what its rows add to the
 * deviance of the others (Verweij and van Houwelingen, 1993). */
static bool find_added_deviance(const lg_held_out *held, lg_assessment a, int64_t fold,
                                double *errors) {
    const int64_t count = a.fits.models.count;
    const double *given = held->outcomes.options.weights,
                 own = lg_sample_mass(&a.fits.sample, given);
    double *all = lg_allocate(a.fits.config->error, 2 * count + held->rows, sizeof *all);
    int32_t *uses = lg_allocate(a.fits.config->error, held->rows, sizeof *uses);
    bool done = all && uses;
    if (done) {
        double *weights = all + 2 * count;
        for (int64_t i = 0; i < held->rows; i++) {
            uses[i] = lg_use_of(held, fold, i);
            weights[i] = uses[i] == LASSOGRID_UNUSED ? 0 : given ? given[i] : 1;
        }
        lg_outcomes used = held->outcomes;
        used.options.weights = weights;
        a.outcomes = &used;
        a.fits.sample.list = NULL;
        a.fits.sample.count = held->rows;
        const double others = lg_sample_mass(&a.fits.sample, weights) - own;
        done = lg_assess_jointly(&a, uses, (lg_range){LASSOGRID_TESTS, 1}, lg_dense(all, count, 2));
        for (int64_t i = 0; done && i < count; i++) {
            errors[i] = all[i] + others / own * (all[i] - all[count + i]);
        }
    }
    free(uses);
    free(all);
    return done;
}

bool lg_find_fold_errors(const lg_held_out *held, lg_backend *backend, int64_t fold,
                         const lassogrid_solutions *path, double *predictions, double *errors) {
    lg_assessment a = assessment_of(held, backend, fold, path);
    a.fits.predictions = predictions;
    if (lg_is_by_row(held->call->options.family, a.measure)) {
        return sum_by_row(held, &a, errors, NULL);
    }
    if (predictions && !lg_predict(&a.fits)) {
        return false;
    }
    if (!lg_counts_pairs(a.measure)) {
        return find_added_deviance(held, a, fold, errors);
    }
    const bool done =
        lg_assess_jointly(&a, NULL, (lg_range){0}, lg_dense(errors, path->n_lambdas, 1));
    for (int64_t i = 0; done && i < path->n_lambdas; i++) {
        errors[i] = 1 - errors[i];
    }
    return done;
}

/* Of the columns after the first, less any that have no value. */
static double jackknife_se(lg_matrix values, int64_t row) {
    double mean = 0, variance = 0, count = 0;
    for (int64_t j = 1; j < values.cols; j++) {
        const double *value = lg_column(values, j) + row;
        if (!isnan(*value)) {
            lg_add_fold(&mean, &variance, value, 1, 1 / ++count);
        }
    }
    return sqrt(variance * lg_max(count - 1, 0));
}

/* Rows have no errors of their own here, so the spread comes from leaving out one part at a time.
 */
static bool jackknife(const lg_held_out *held, const lg_assessment *a, double *mean, double *se) {
    lassogrid_error *error = a->fits.config->error;
    const int64_t count = a->fits.models.count, parts = lg_imin(JACKKNIFE_PARTS, held->rows);
    const lg_matrix values =
        lg_dense(lg_allocate(error, count * (1 + parts), sizeof(double)), count, 1 + parts);
    int32_t *part = lg_allocate(error, held->rows, sizeof *part);
    lg_units units;
    const bool done = lg_find_units(&units, held->rows, NULL, NULL, error) &&
                      (!lg_counts_pairs(a->measure) ||
                       lg_stratify(&units, lg_list_classes(&held->outcomes, error), error)) &&
                      lg_deal_folds(&units, parts, held->resampling->seed, part, error) &&
                      lg_assess_jointly(a, part, (lg_range){0, parts}, values);
    for (int64_t i = 0; done && i < count; i++) {
        mean[i] = lg_counts_pairs(a->measure) ? 1 - values.data[i] : values.data[i];
        se[i] = jackknife_se(values, i);
    }
    lg_free_units(&units);
    free(part);
    free(values.data);
    return done;
}

bool lg_find_validation_errors(const lg_held_out *held, const lassogrid_solutions *path,
                               double *mean, double *se) {
    const lg_assessment a = assessment_of(held, held->call->backend, 0, path);
    if (!lg_is_by_row(held->call->options.family, a.measure)) {
        return jackknife(held, &a, mean, se);
    }
    if (!sum_by_row(held, &a, mean, se)) {
        return false;
    }
    for (int64_t i = 0; i < path->n_lambdas; i++) {
        se[i] = lg_max(0, se[i] - mean[i] * mean[i]);
    }
    lg_finish_errors(mean, se, path->n_lambdas, held->rows, held->unit);
    return true;
}
