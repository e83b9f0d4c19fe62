/* Finding a model's targets in new data. */
#ifndef LG_IO_DATASET_NEW_TARGETS_H
#define LG_IO_DATASET_NEW_TARGETS_H

#include "io/dataset/dataset.h"

/* Has a request for new data look for these names, which it borrows, unless it has a `target`. */
void lg_ask_for_targets(lg_data_request *request, const lg_strings *wanted);

/* Sets `y` to the data's column for each of `wanted`: by name if all are there, and otherwise by
 * place, with a note in the data's. It may borrow the data's values. Release it even after a
 * failure. */
bool lg_match_targets(const lg_data_request *request, lg_dataset *data, const lg_strings *wanted,
                      lg_held_matrix *y, lassogrid_error *error);

#endif
