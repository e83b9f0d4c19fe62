/* For the tests of choosing a model: copies of the data, and plain loops to check against. */
#ifndef LIBRARY_SELECTION_H
#define LIBRARY_SELECTION_H

#include "data.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define ASSERT_NEAR(found, expected, tolerance)                                                    \
    do {                                                                                           \
        const double found_ = (found), expected_ = (expected);                                     \
        cr_assert(fabs(found_ - expected_) <= (tolerance), "%s is %.17g, not %.17g", #found,       \
                  found_, expected_);                                                              \
    } while (0)

#define ASSERT_REFUSED(status, error, words)                                                       \
    cr_assert((status) == LASSOGRID_INVALID && strstr((error).message, words),                     \
              "\"%s\" lacks \"%s\"", (error).message, words)

/* Zeroed, and never NULL. */
void *room_for(int64_t count, size_t item_size);

/* A dense copy of the marked rows, with their weights. Free it with free_problem. */
problem copy_rows(const problem *p, const bool *marked);

/* Free its `data`. */
lassogrid_matrix compress(const lassogrid_matrix *dense, lassogrid_layout layout);

/* In extended precision, for a dense x. */
double predict_one(const lassogrid_solutions *s, int64_t row, const lassogrid_matrix *x, int64_t i);

/* lassogrid_cv for one result, which must succeed. */
lassogrid_validation *validate(const problem *p, lassogrid_resampling resampling);

#endif
