/* What is worth saying about a target before it is fitted. The command and Python both ask. */
#ifndef LG_IO_DATASET_TARGETS_H
#define LG_IO_DATASET_TARGETS_H

#include "io/common/matrix.h"

/* Notes what looks like a mistake in this family: a Gaussian target with one or two values, a
 * Poisson offset that is no logarithm, or a negative time. `offset` has y's rows, or is NULL. */
bool lg_note_targets(lassogrid_family family, const lassogrid_matrix *y, const lg_strings *names,
                     const double *offset, lg_strings *notes, lassogrid_error *error);

/* Refuses a feature that has a target's value in every row, unless its penalty factor excludes it.
 * Many targets of features that are only numbered pass: a signal may be an atom of its dictionary.
 * X may be of any layout, and unchecked. `features` may be empty, and `penalty_factor` NULL. Rows
 * are passed over where y is NaN, or where X may have been filled with `means`, if those are given.
 */
bool lg_check_target_is_no_feature(const lg_held_matrix *x, const lg_strings *features,
                                   const double *penalty_factor, const double *means,
                                   const lassogrid_matrix *y, const lg_strings *targets,
                                   lassogrid_error *error);

#endif
