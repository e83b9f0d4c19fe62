/* Tables that have a feature in each row. */
#ifndef LG_IO_TABLE_TRANSPOSE_H
#define LG_IO_TABLE_TRANSPOSE_H

#include "io/common/names.h"

/* Replaces the file's text by that of its table's columns, one to a line. Sets *names_rows if the
 * first row was a header: words that all differ. Close the file even after a failure. */
bool lg_transpose_text(lg_file *file, bool *names_rows, lg_strings *notes, lassogrid_error *error);

#endif
