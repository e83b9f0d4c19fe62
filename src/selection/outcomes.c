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

/* The weighted rows that a joint target cannot do without: those whose y is not the common one. */
typedef struct {
    const double *y;
    double common;
    int64_t count;
} rare_rows;

static bool is_rare(const lg_outcomes *outcomes, const rare_rows *rare, int64_t row) {
    return rare->y[row] != rare->common && lg_weight_of(outcomes, row) > 0;
}

static rare_rows find_rare_rows(const lg_outcomes *outcomes, int64_t target) {
    rare_rows above = {lg_one_target_of(outcomes, target).y, 0, 0}, below = {above.y, 1, 0};
    for (int64_t i = 0; i < outcomes->rows; i++) {
        above.count += is_rare(outcomes, &above, i);
        below.count += is_rare(outcomes, &below, i);
    }
    return lg_classifies(outcomes->options.family) && below.count < above.count ? below : above;
}

static int compare_rarity(const void *left, const void *right) {
    const rare_rows *a = left, *b = right;
    return a->count != b->count ? (a->count > b->count) - (a->count < b->count)
                                : (a->y > b->y) - (a->y < b->y);
}

/* A half misses so many rows by chance once in 2^32. */
enum { SAFE_COUNT = 32 };

/* Each of the rarest targets has a class: its rare rows that no rarer one took. It takes spare rows
 * back until it has two, which puts one in every half. The last class has the other rows. */
static bool classify_jointly(const lg_outcomes *outcomes, int32_t *classes,
                             lassogrid_error *error) {
    rare_rows *rare = lg_allocate(error, outcomes->targets, sizeof *rare);
    if (!rare) {
        return false;
    }
    for (int64_t t = 0; t < outcomes->targets; t++) {
        rare[t] = find_rare_rows(outcomes, t);
    }
    qsort(rare, (size_t)outcomes->targets, sizeof *rare, compare_rarity);
    const int32_t rest = (int32_t)lg_imin(outcomes->targets, LASSOGRID_MAX_CLASSES - 1);
    int32_t members[LASSOGRID_MAX_CLASSES] = {0};
    for (int64_t i = 0; i < outcomes->rows; i++) {
        int32_t k = 0;
        while (k < rest && !is_rare(outcomes, &rare[k], i)) {
            k++;
        }
        classes[i] = lg_weight_of(outcomes, i) > 0 ? k : -1;
        members[k]++;
    }
    for (int32_t k = 0; k < rest && rare[k].count < SAFE_COUNT; k++) {
        for (int64_t i = 0; members[k] < 2 && i < outcomes->rows; i++) {
            if (is_rare(outcomes, &rare[k], i) && members[classes[i]] > 2) {
                members[classes[i]]--;
                classes[i] = k;
                members[k]++;
            }
        }
    }
    free(rare);
    return true;
}

int32_t *lg_list_classes(const lg_outcomes *outcomes, lassogrid_error *error) {
    int32_t *classes = lg_allocate(error, outcomes->rows, sizeof *classes);
    for (int64_t i = 0; classes && outcomes->targets == 1 && i < outcomes->rows; i++) {
        classes[i] = class_of(outcomes, i);
    }
    if (classes && outcomes->targets > 1 && !classify_jointly(outcomes, classes, error)) {
        free(classes);
        return NULL;
    }
    return classes;
}

static bool check_members(const lg_outcomes *outcomes, const char *purpose, const char *remedy,
                          lassogrid_error *error) {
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
                           "%ld; %s",
                           purpose, k, i, remedy);
        }
        if (k == 1 && members[k] == 1 && family == LASSOGRID_COX) {
            return lg_fail(error, LASSOGRID_INVALID,
                           "%s needs at least 2 events, but the only one is in row %ld", purpose,
                           i);
        }
    }
    return true;
}

bool lg_check_members(const lg_outcomes *outcomes, const char *purpose, lassogrid_error *error) {
    const bool several = outcomes->targets > 1;
    const char *remedy =
        several ? "leave that target out" : "leave that row out, or merge its class with another";
    for (int64_t t = 0; t < outcomes->targets; t++) {
        const lg_outcomes own = lg_one_target_of(outcomes, t);
        if (!check_members(&own, purpose, remedy, error)) {
            return several && lg_blame(error, "in column %ld of y", t);
        }
    }
    return true;
}
