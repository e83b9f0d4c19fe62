/* Missing numbers: the means that fill them in X, and targets that have rows of their own. */
#ifndef LG_IO_DATASET_FILL_H
#define LG_IO_DATASET_FILL_H

#include "io/dataset/dataset.h"

/* Of each column's finite values, unweighted; 0 if it has none. X may be of any layout. */
bool lg_find_column_means(const lassogrid_matrix *x, double *means, lassogrid_error *error);

/* Replaces each NaN in X by the mean that the request's model has, or else by X's own, which go in
 * the data's encodings. Any `dropped` rows count towards those, and are then left out. */
bool lg_fill_features(const lg_data_request *request, const bool *dropped, lg_dataset *data,
                      lassogrid_error *error);

/* A target that lacks some rows, as the library takes it. All zeros can be freed. */
typedef struct {
    lassogrid_matrix y;
    lassogrid_options options;
    double *room; /* to be freed with free() */
} lg_own_rows;

/* From any columns of y, and options for all the rows. The rows where a lone column is NaN get
 * weight 0. */
bool lg_find_own_rows(const lg_dataset *data, lassogrid_matrix y, const lassogrid_options *options,
                      lg_own_rows *own, lassogrid_error *error);

#endif
