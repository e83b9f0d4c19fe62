#include "selection/measures/measures.h"

#include "selection/measures/pairs.h"

static bool suits(lassogrid_family family, lassogrid_measure measure) {
    switch (measure) {
    case LASSOGRID_MEASURE_MSE:
    case LASSOGRID_MEASURE_MAE:
        return family != LASSOGRID_COX;
    case LASSOGRID_MEASURE_ERROR:
        return lg_classifies(family);
    case LASSOGRID_MEASURE_AUC:
        return family == LASSOGRID_BINOMIAL;
    case LASSOGRID_MEASURE_CONCORDANCE:
        return family == LASSOGRID_COX;
    default:
        return true;
    }
}

bool lg_check_measure(lassogrid_family family, lassogrid_measure measure, lassogrid_error *error) {
    const char *name = lassogrid_measure_name(measure);
    if (!name) {
        return lg_fail(error, LASSOGRID_INVALID, "measure is %d, which is not a lassogrid_measure",
                       (int)measure);
    }
    char others[64] = "";
    for (int other = 0, length = 0; other < LASSOGRID_MEASURE_COUNT; other++) {
        if (suits(family, other)) {
            length += snprintf(others + length, sizeof others - (size_t)length, "%s%s",
                               length > 0 ? ", " : "", lassogrid_measure_name(other));
        }
    }
    return suits(family, measure) ||
           lg_fail(error, LASSOGRID_INVALID, "measure %s is not for the %s family, which has: %s",
                   name, lassogrid_family_name(family), others);
}

bool lg_check_outputs(const lassogrid_solutions *solutions, const lassogrid_options *options,
                      lassogrid_error *error) {
    const int64_t outputs = lg_outputs_of(solutions);
    const bool has_classes = options->family == LASSOGRID_MULTINOMIAL;
    const bool may_be_joint = !has_classes && options->family != LASSOGRID_COX;
    return (outputs > 1) == has_classes || (may_be_joint && options->joint) ||
           lg_fail(error, LASSOGRID_INVALID, "family is %s, but the solutions have %ld output%s%s",
                   lassogrid_family_name(options->family), outputs, outputs > 1 ? "s" : "",
                   may_be_joint ? "; set joint if they are targets" : "");
}

bool lg_assess(const lg_assessment *a, double *values) {
    if (lg_is_by_row(a->outcomes->options.family, a->measure)) {
        return lg_assess_by_row(a, values, NULL);
    }
    return (!lg_counts_pairs(a->measure) ||
            lg_check_pairs(a->outcomes, &a->fits.sample, a->fits.config->error)) &&
           lg_assess_jointly(a, NULL, (lg_range){0}, lg_dense(values, a->fits.models.count, 1));
}

/* In this unit. Measuring from a value of y leaves a constant y exactly 0. */
static double variance_of_y(const lg_outcomes *o, double mass, double unit) {
    int64_t first = 0;
    while (lg_weight_of(o, first) == 0) {
        first++;
    }
    long double moments[2] = {0, 0};
    for (int pass = 0; pass < 2; pass++) {
        const double mean = (double)moments[0];
        for (int64_t i = 0; i < o->rows; i++) {
            const double off = unit * o->y[i] - unit * o->y[first] - mean;
            moments[pass] += lg_weight_of(o, i) / mass * (pass ? off * off : off);
        }
    }
    return (double)moments[1];
}

static bool score_squares(const lg_assessment *a, double *mse, double *r2) {
    const lassogrid_matrix y =
        lg_view_of(lg_dense(a->outcomes->y, a->outcomes->rows, a->outcomes->targets));
    lg_prediction p = a->fits;
    p.y = &y;
    p.weights = a->outcomes->options.weights;
    p.mass = lg_sample_mass(&p.sample, p.weights);
    p.unit = lg_error_unit(&y);
    p.squares = mse;
    if (!lg_predict(&p)) {
        return false;
    }
    double variance = 0;
    for (int64_t t = 0; t < y.cols; t++) {
        const lg_outcomes own = lg_one_target_of(a->outcomes, t);
        variance += variance_of_y(&own, p.mass, p.unit);
    }
    for (int64_t i = 0; i < p.models.count; i++) {
        if (r2) {
            r2[i] = variance > 0 ? 1 - mse[i] / variance : mse[i] == 0;
        }
        mse[i] = mse[i] / p.unit / p.unit;
    }
    return true;
}

static bool score_deviance(const lg_assessment *request, double *deviance, double *r2) {
    const double rounding = 1e-14; /* of a null deviance that is 0 */
    lg_assessment a = *request;
    a.measure = LASSOGRID_MEASURE_DEVIANCE;
    if (a.outcomes->options.family == LASSOGRID_GAUSSIAN) {
        return score_squares(&a, deviance, r2);
    }
    double null = 0;
    const bool done = lg_assess(&a, deviance) &&
                      (!r2 || lg_find_null_deviance(a.outcomes, true, &null, a.fits.config->error));
    for (int64_t i = 0; done && r2 && i < a.fits.models.count; i++) {
        r2[i] = null > rounding ? 1 - deviance[i] / null : deviance[i] <= rounding;
    }
    return done;
}

bool lg_score(const lg_assessment *a, double *values, double *r2) {
    if (a->measure == LASSOGRID_MEASURE_DEVIANCE ||
        lg_is_squared_error(a->outcomes->options.family, a->measure)) {
        return score_deviance(a, values, r2);
    }
    return (!r2 || score_deviance(a, values, r2)) && lg_assess(a, values);
}
