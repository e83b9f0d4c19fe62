/* The offset, and Cox's events, starts and strata. */
#ifndef LG_IO_DATASET_SIDES_H
#define LG_IO_DATASET_SIDES_H

#include "io/dataset/dataset.h"

/* Has a request for new data look for a side of its model where the model found it, unless the
 * request has a source already. It borrows the model's names, and with `same_rows` its file. */
bool lg_ask_for_side(lg_data_request *request, lg_side side, bool same_rows,
                     lassogrid_error *error);

/* The reader's last step for a side of numbers: refuses values that it cannot have, and puts the
 * offset's columns, and their `names`, in the order of the response's classes. */
bool lg_finish_side(const char *path, lg_side side, const lg_response *response, lg_strings *names,
                    lg_dataset *data, lassogrid_error *error);

/* Points the options at the data's weights and sides, and gives them the family and its classes. */
void lg_describe_rows(const lg_dataset *data, const lg_response *response,
                      lassogrid_options *options);

#endif
