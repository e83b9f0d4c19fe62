/* Labels that tell the time, and so say whether rows are in its order. */
#ifndef LG_IO_DATASET_TIMES_H
#define LG_IO_DATASET_TIMES_H

#include "io/common/names.h"

/* Refuses labels that fall from a row to the next, if they are numbers or hold a year. Each of the
 * `labels` is a place in `names`. */
bool lg_check_times_rise(const lg_strings *names, const int64_t *labels, int64_t rows,
                         lassogrid_error *error);

#endif
