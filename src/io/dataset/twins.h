/* Which targets may equal a column of X, from one pass over each. */
#ifndef LG_IO_DATASET_TWINS_H
#define LG_IO_DATASET_TWINS_H

#include "io/common/matrix.h"

/* For each column of y, whether its hash is that of a column of X whose penalty factor is finite.
 * With `single`, values are rounded to float32. The caller frees the list; NULL after a failure. */
bool *lg_find_twins(const lassogrid_matrix *y, const lassogrid_matrix *x,
                    const double *penalty_factor, bool single, lassogrid_error *error);

#endif
