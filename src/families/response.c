#include "families/response.h"

#include <math.h>

#define REFUSE(...) lg_fail(error, LASSOGRID_INVALID, __VA_ARGS__)

static const double LARGEST_COUNT = 1e100;

bool lg_check_family(const lassogrid_options *options, lassogrid_error *error) {
    const char *name = lassogrid_family_name(options->family);
    if (!name) {
        return REFUSE("family is %d; it must be gaussian, binomial, poisson, multinomial or cox",
                      (int)options->family);
    }
    if (options->ties != LASSOGRID_TIES_EFRON && options->ties != LASSOGRID_TIES_BRESLOW) {
        return REFUSE("ties is %d; it must be efron or breslow", (int)options->ties);
    }
    if (options->family != LASSOGRID_COX && (options->event || options->start || options->strata)) {
        return REFUSE("event, start and strata are for the cox family, but family is %s", name);
    }
    if (options->n_classes < 0 || options->n_classes > LASSOGRID_MAX_CLASSES) {
        return REFUSE("there are %ld classes (n_classes); the limit is %d", options->n_classes,
                      LASSOGRID_MAX_CLASSES);
    }
    return options->family == LASSOGRID_GAUSSIAN ||
           ((!options->radii || REFUSE("radii are for the gaussian family, not for %s", name)) &&
            (options->solver == LASSOGRID_SOLVER_AUTO ||
             REFUSE("solver fista is for the gaussian family, not for %s", name)));
}

static bool check_row(const lassogrid_options *options, double y, int64_t row,
                      lassogrid_error *error) {
    const int64_t classes = options->n_classes > 0 ? options->n_classes : LASSOGRID_MAX_CLASSES;
    switch (options->family) {
    case LASSOGRID_BINOMIAL:
        return (y >= 0 && y <= 1) ||
               REFUSE("y is %g in row %ld; a binomial y is 0 or 1, or a proportion", y, row);
    case LASSOGRID_POISSON:
        return (y >= 0 && y <= LARGEST_COUNT) ||
               REFUSE("y is %g in row %ld; a count must be from 0 to %g", y, row, LARGEST_COUNT);
    case LASSOGRID_MULTINOMIAL:
        return (y >= 0 && y < (double)classes && y == floor(y)) ||
               REFUSE("y is %g in row %ld; a class must be a whole number from 0 to %ld", y, row,
                      classes - 1);
    default:
        return (!options->event || options->event[row] == 0 || options->event[row] == 1 ||
                REFUSE("event is %g in row %ld; it must be 1, or 0 for a censored time",
                       options->event[row], row)) &&
               (!options->start || options->start[row] < y ||
                REFUSE("start is %g in row %ld; it must be before that row's time, %g",
                       options->start[row], row, y));
    }
}

int64_t lg_check_response(const lassogrid_options *options, const double *y, int64_t rows,
                          lassogrid_error *error) {
    const bool has_classes = options->family == LASSOGRID_MULTINOMIAL;
    int64_t outputs = has_classes ? options->n_classes : 1;
    for (int64_t i = 0; i < rows && check_row(options, y[i], i, error); i++) {
        outputs = has_classes ? lg_imax(outputs, (int64_t)y[i] + 1) : 1;
    }
    for (int64_t i = 0; error->status == LASSOGRID_OK && options->offset && i < rows * outputs;
         i++) {
        if (!isfinite(options->offset[i])) {
            lg_record_failure(error, LASSOGRID_INVALID, "the offset is %g in row %ld",
                              options->offset[i], i / outputs);
        }
    }
    return error->status == LASSOGRID_OK ? outputs : 0;
}
