#include "selection/outcomes.h"

#include "base/host.h"
#include "families/response.h"

#include <stdlib.h>

bool lg_check_offset(const double *offset, int64_t rows, int64_t outputs, lassogrid_error *error) {
    const lassogrid_matrix m = {offset, LASSOGRID_FLOAT64, rows, outputs, outputs, .col_stride = 1};
    return !offset || lg_check_finite(&m, "the offset", error);
}

double *lg_take_off_offset(const lassogrid_matrix *y, const double *offset,
                           lassogrid_error *error) {
    lg_check_offset(offset, y->rows, 1, error);
    double *copy = lg_allocate(error, y->rows * y->cols, sizeof *copy);
    for (int64_t t = 0; copy && t < y->cols; t++) {
        double *column = copy + t * y->rows;
        if (!lg_read_finite(y, "y", t, y->cols > 1, column, error)) {
            free(copy);
            return NULL;
        }
        for (int64_t i = 0; offset && i < y->rows; i++) {
            column[i] -= offset[i];
        }
    }
    return copy;
}

bool lg_read_outcomes(lg_outcomes *outcomes, const lassogrid_options *options,
                      const lassogrid_matrix *y, lassogrid_error *error) {
    const double *shift = options->family == LASSOGRID_GAUSSIAN ? options->offset : NULL;
    *outcomes = (lg_outcomes){*options, lg_take_off_offset(y, shift, error), y->rows, 0, y->cols};
    outcomes->options.offset = shift ? NULL : options->offset;
    outcomes->options.joint = false;
    for (int64_t t = 0; outcomes->y && t < y->cols; t++) {
        const int64_t outputs =
            lg_check_response(&outcomes->options, outcomes->y + t * y->rows, y->rows, error);
        if (outputs == 0) {
            return y->cols > 1 && lg_blame(error, "in column %ld of y", t);
        }
        outcomes->outputs += outputs;
    }
    return outcomes->y != NULL;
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
