/* The library's messages, in the user's terms. */
#ifndef LG_CLI_PROBLEM_EXPLAIN_H
#define LG_CLI_PROBLEM_EXPLAIN_H

#include "io/dataset/dataset.h"

/* Records a failure of the library, with what it cannot know: the file, the names of columns,
 * groups and classes, and the file's own rows. `validation` may be NULL. Returns false. */
bool lg_explain_failure(const lg_data_request *request, const lg_dataset *data,
                        const lg_dataset *validation, const lassogrid_error *cause,
                        lassogrid_error *error);

#endif
