/* Formats that are not read, but are known by their first bytes. */
#ifndef LG_IO_FRAME_FOREIGN_H
#define LG_IO_FRAME_FOREIGN_H

#include "io/common/memory.h"

/* Refuses such a file by its format's name. */
bool lg_check_not_foreign(const lg_file *file, lassogrid_error *error);

#endif
