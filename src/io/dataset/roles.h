/* Gives a file's columns the roles that a request asks for. */
#ifndef LG_IO_DATASET_ROLES_H
#define LG_IO_DATASET_ROLES_H

#include "io/dataset/dataset.h"

/* No column takes a role that is `supplied` from elsewhere. On success there is a feature. */
bool lg_choose_roles(const lg_data_request *request, const bool supplied[LG_USED_ROLES],
                     lg_schema *columns, lassogrid_error *error);

/* The request's targets alone. */
bool lg_choose_targets(const lg_data_request *request, lg_schema *columns, lassogrid_error *error);

/* Lets the targets hold labels, if the request's family has classes. */
void lg_mark_classes(const lg_data_request *request, lg_schema *columns);

/* The columns that the request names for a role other than the target's, which it borrows. */
lg_strings lg_columns_for(const lg_data_request *request, int role);

bool lg_assign_columns(const lg_data_request *request, int role, lg_schema *columns,
                       lassogrid_error *error);

/* How many of a file's columns the request's model is made from. */
int64_t lg_count_model_columns(const lg_data_request *request);

#endif
