/* lassogrid_stability and lassogrid_criteria. */
#include "api/check.h"
#include "api/dispatch.h"
#include "api/footprint.h"
#include "api/groups.h"
#include "selection/criteria/criteria.h"
#include "selection/measures/measures.h"
#include "selection/stability/stability.h"
#include "selection/subsample.h"

#include <stdlib.h>

typedef struct {
    lg_call call;
    const lassogrid_resampling *resampling;
    lg_units units;
    lassogrid_frequencies *frequencies;
} stability_call;

static bool select_features(void *context) {
    stability_call *a = context;
    a->frequencies = lg_select_stable(&a->call, a->resampling, &a->units);
    return a->call.job.error.status == LASSOGRID_OK;
}

lassogrid_status lassogrid_stability(const lassogrid_matrix *x, const lassogrid_matrix *y,
                                     const lassogrid_options *options,
                                     const lassogrid_resampling *resampling,
                                     lassogrid_frequencies **frequencies, lassogrid_error *error) {
    const lassogrid_resampling defaults = lassogrid_default_resampling();
    stability_call a = {.resampling = resampling ? resampling : &defaults};
    lassogrid_error *failure = &a.call.job.error;
    if (lg_begin_call(&a.call, x, y, options) &&
        lg_check_given(frequencies, "frequencies", failure) &&
        (a.call.options.joint || lg_check_one_target(y, failure)) &&
        lg_check_stability(a.resampling, &a.call.options, failure) && lg_stability_fits(&a.call) &&
        lg_find_units_to_split(&a.units, &a.call, a.resampling->groups, "stability selection")) {
        a.call.sweeps = a.resampling->resamples;
        a.call.most_nonzeros = (int64_t)sqrt((double)x->cols);
        lg_run_call(&a.call, select_features, &a);
    }
    lg_free_units(&a.units);
    if (failure->status != LASSOGRID_OK) { /* a GPU can fail as it closes */
        free(a.frequencies);
        a.frequencies = NULL;
    }
    if (frequencies) {
        *frequencies = a.frequencies;
    }
    return lg_end_call(&a.call, error);
}

void lassogrid_frequencies_free(lassogrid_frequencies *frequencies) { free(frequencies); }

typedef struct {
    lg_call call;
    const lassogrid_solutions *path;
    lg_criteria_output out;
} criteria_call;

static bool judge(void *context) {
    criteria_call *a = context;
    return (a->call.options.family == LASSOGRID_GAUSSIAN
                ? lg_judge_by_criteria
                : lg_judge_by_deviance)(&a->call, a->path, a->out);
}

static bool check_path(const lassogrid_solutions *path, const lassogrid_matrix *x,
                       lassogrid_error *error) {
    if (!lg_check_solutions(path, NULL, x, error) ||
        !lg_check_given(path->lambdas, "the solutions' lambdas", error) ||
        !lg_check_given(path->r2, "the solutions' r2", error)) {
        return false;
    }
    for (int64_t i = 0; i < path->n_lambdas; i++) {
        if (!(path->lambdas[i] >= 0) || !isfinite(path->r2[i])) {
            return lg_fail(error, LASSOGRID_INVALID,
                           "row %ld of the solutions has λ = %g and R² = %g", i, path->lambdas[i],
                           path->r2[i]);
        }
    }
    return true;
}

lassogrid_status lassogrid_criteria(const lassogrid_matrix *x, const lassogrid_matrix *y,
                                    const lassogrid_options *options,
                                    const lassogrid_solutions *solutions, double *aic, double *bic,
                                    double *noise_variance, lassogrid_error *error) {
    criteria_call a = {.path = solutions, .out = {aic, bic, noise_variance}};
    lassogrid_error *failure = &a.call.job.error;
    if (lg_begin_call(&a.call, x, y, options) && lg_refuse_groups(&a.call, "AIC and BIC") &&
        lg_check_one_target(y, failure) && check_path(solutions, x, failure) &&
        lg_check_outputs(solutions, &a.call.options, failure) &&
        lg_check_given(aic, "aic", failure) && lg_check_given(bic, "bic", failure) &&
        lg_check_given(noise_variance, "noise_variance", failure) && lg_criteria_fit(&a.call)) {
        lg_run_call(&a.call, judge, &a);
    }
    return lg_end_call(&a.call, error);
}
