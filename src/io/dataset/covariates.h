/* More features, from a file of their own. They are read as the data's are, and follow them. */
#ifndef LG_IO_DATASET_COVARIATES_H
#define LG_IO_DATASET_COVARIATES_H

#include "io/dataset/dataset.h"

/* One file's part of a request. Its lists borrow the request's items. */
typedef struct {
    lg_data_request request;
    lg_strings features;
    lg_encodings encodings;
} lg_request_part;

/* Shares out any model's features, and the options that name columns; those go to the covariates
 * if their `columns`, which may be NULL, have the name. Do not move the parts, and free both even
 * after a failure. */
bool lg_split_request(const lg_data_request *whole, lg_schema *columns, lg_request_part *data,
                      lg_request_part *covariates, lassogrid_error *error);
void lg_free_request_part(lg_request_part *part);

/* Once the frame is filled, and has the rows of data->x: adds its features to the data's. A dense X
 * is not copied. The frame may have more rows, which are `dropped` as lg_fill_features does it. */
bool lg_append_covariates(const lg_data_request *request, lg_frame *frame, const bool *dropped,
                          lg_dataset *data, lassogrid_error *error);

#endif
