/* An array that this process can address, on the host. */
#ifndef LG_DENSE_H
#define LG_DENSE_H

#include "base/pages.h"
#include "design/source.h"

#include <stdlib.h>

/* Whether a row's values are nearer to each other than a column's. */
static inline bool lg_lies_by_rows(const lassogrid_matrix *x) {
    return x->rows == 1 || (x->cols > 1 && llabs(x->col_stride) < llabs(x->row_stride));
}

/* Some of x's rows if it lies by rows, and else some of its columns. */
lassogrid_matrix lg_lines_of(const lassogrid_matrix *x, lg_range lines);
lg_addresses lg_addresses_of(const lassogrid_matrix *x);

/* One dimension of a reading. */
typedef struct {
    lg_picks picks;
    int64_t stride, step; /* in X, and in the output */
} lg_dimension;

#endif
