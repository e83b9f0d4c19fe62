/* Turns a target's labels into the classes that the library counts from 0. */
#ifndef LG_IO_DATASET_CLASSES_H
#define LG_IO_DATASET_CLASSES_H

#include "io/dataset/dataset.h"
#include "io/table/schema.h"

/* The place of a label among the classes, in any letter case, or by its value if they are numbers
 * or truths; or −1. */
int64_t lg_find_class(const lg_response *response, const char *label);

/* Replaces the data's y, which was read from these columns' targets, by places in the classes:
 * those of the request's model, or else the first target's, which go in the data's encodings.
 * Proportions stay as they are. */
bool lg_encode_classes(const lg_data_request *request, const lg_schema *columns, lg_dataset *data,
                       lassogrid_error *error);

/* Notes the first class or stratum that only one row has, since it may be a slip of the pen. The
 * first column of `places` holds each row's place in `labels`. */
bool lg_note_lone_labels(const char *path, const char *column, const char *kind,
                         const lassogrid_matrix *places, const lg_strings *labels, lg_dataset *data,
                         lassogrid_error *error);

#endif
