#include "selection/measures/outcomes.h"

#include "base/host.h"
#include "families/response.h"

bool lg_read_outcomes(lg_outcomes *outcomes, const lassogrid_options *options,
                      const lassogrid_matrix *y, lassogrid_error *error) {
    *outcomes = (lg_outcomes){*options, lg_allocate(error, y->rows, sizeof(double)), y->rows, 0};
    if (!outcomes->y || !lg_read_finite(y, "y", 0, false, outcomes->y, error)) {
        return false;
    }
    outcomes->outputs = lg_check_response(options, outcomes->y, y->rows, error);
    if (options->family == LASSOGRID_GAUSSIAN && options->offset) {
        for (int64_t i = 0; i < y->rows; i++) {
            outcomes->y[i] -= options->offset[i];
        }
        outcomes->options.offset = NULL;
    }
    return outcomes->outputs > 0;
}

static int32_t class_of(const lg_outcomes *outcomes, int64_t row) {
    const lassogrid_options *o = &outcomes->options;
    const double y = outcomes->y[row];
    return lg_weight_of(outcomes, row) == 0     ? -1
           : o->family == LASSOGRID_MULTINOMIAL ? (int32_t)y
           : o->family == LASSOGRID_BINOMIAL    ? y > 0.5
           : o->family == LASSOGRID_POISSON     ? y > 0
                                                : !o->event || o->event[row] != 0;
}

int32_t *lg_list_classes(const lg_outcomes *outcomes, lassogrid_error *error) {
    int32_t *classes = lg_allocate(error, outcomes->rows, sizeof *classes);
    for (int64_t i = 0; classes && i < outcomes->rows; i++) {
        classes[i] = class_of(outcomes, i);
    }
    return classes;
}

bool lg_check_members(const lg_outcomes *outcomes, const char *purpose, lassogrid_error *error) {
    const lassogrid_family family = outcomes->options.family;
    int32_t members[LASSOGRID_MAX_CLASSES] = {0};
    for (int64_t i = 0; i < outcomes->rows; i++) {
        const int32_t k = class_of(outcomes, i);
        if (k >= 0) {
            members[k]++;
            members[!k] += family == LASSOGRID_BINOMIAL && outcomes->y[i] != k; /* it has both */
        }
    }
    for (int64_t i = 0; i < outcomes->rows; i++) {
        const int32_t k = class_of(outcomes, i);
        if (k >= 0 && members[k] == 1 && lg_classifies(family)) {
            return lg_fail(error, LASSOGRID_INVALID,
                           "%s needs at least 2 rows of each class, but class %d is only in row "
                           "%ld; leave that row out, or merge its class with another",
                           purpose, k, i);
        }
        if (k == 1 && members[k] == 1 && family == LASSOGRID_COX) {
            return lg_fail(error, LASSOGRID_INVALID,
                           "%s needs at least 2 events, but the only one is in row %ld", purpose,
                           i);
        }
    }
    return true;
}
