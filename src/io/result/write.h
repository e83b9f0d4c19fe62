/* Writing a result folder. */
#ifndef LG_IO_RESULT_WRITE_H
#define LG_IO_RESULT_WRITE_H

#include "io/result/format.h"
#include "io/result/outcome.h"

/* Writes the whole folder, or nothing if that fails or *stop becomes non-zero. Separate targets or
 * l1_ratios get a subfolder each, unless the models are kept ones. X's values are not read, and y's
 * may be absent. A result that has a checkpoint is on the disk when this returns, so that the
 * checkpoint can go. */
bool lg_result_write(const lg_outcome *outcome, const char *path, bool force,
                     const volatile sig_atomic_t *stop, lassogrid_error *error);

#endif
