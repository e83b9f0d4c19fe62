/* One model from each target's subfolder, as if only those had been kept. */
#ifndef LG_IO_RESULT_GATHER_H
#define LG_IO_RESULT_GATHER_H

#include "io/result/read.h"

typedef bool lg_row_chooser(const lg_saved_result *one, void *context, int64_t *row,
                            lassogrid_error *error);

/* Gives a result of the kind LG_SAVED_FOLDERS a model for each target, with its key and whether it
 * is certain. It takes its subfolders' kind and features, and holds only one of them at a time. */
bool lg_gather_models(lg_saved_result *result, lg_row_chooser *choose, void *context,
                      lassogrid_error *error);

#endif
