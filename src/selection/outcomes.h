/* What happened in some rows, on the host: y, and the columns that go with it. */
#ifndef LG_OUTCOMES_H
#define LG_OUTCOMES_H

#include "design/rows.h"

typedef struct {
    lassogrid_options options; /* for the family, the weights, the offset and Cox's columns */
    double *y;                 /* one target after another */
    int64_t rows, outputs;
    int64_t targets; /* several are joint: they are the outputs, and share a row's offset */
} lg_outcomes;

/* It views their memory. */
static inline lg_outcomes lg_one_target_of(const lg_outcomes *all, int64_t target) {
    return (lg_outcomes){all->options, all->y + target * all->rows, all->rows,
                         all->outputs / all->targets, 1};
}

/* Checks y and the offset, which may be NULL, and returns a column-major copy of y less the offset
 * for the caller to free; or NULL. That is all there is to a Gaussian offset. */
double *lg_take_off_offset(const lassogrid_matrix *y, const double *offset, lassogrid_error *error);
bool lg_check_offset(const double *offset, int64_t rows, int64_t outputs, lassogrid_error *error);

/* Reads and checks a y of one column, or of joint targets, less any Gaussian offset. Free `y`
 * whether or not this worked. */
bool lg_read_outcomes(lg_outcomes *outcomes, const lassogrid_options *options,
                      const lassogrid_matrix *y, lassogrid_error *error);

static inline double lg_weight_of(const lg_outcomes *outcomes, int64_t row) {
    return outcomes->options.weights ? outcomes->options.weights[row] : 1;
}

static inline bool lg_classifies(lassogrid_family family) {
    return family == LASSOGRID_BINOMIAL || family == LASSOGRID_MULTINOMIAL;
}

/* What folds and halves share out evenly: each row's class, its event, or whether its count is
 * above 0; with joint targets, one whose rare class or count it has; or −1 if it has no weight. The
 * caller frees them. NULL on failure. */
int32_t *lg_list_classes(const lg_outcomes *outcomes, lassogrid_error *error);

/* Refuses a class with one row, or a single event. `purpose` begins the message. */
bool lg_check_members(const lg_outcomes *outcomes, const char *purpose, lassogrid_error *error);

#endif
