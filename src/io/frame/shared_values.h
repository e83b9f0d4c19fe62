/* Columns of two tables that have different headings, but hold the same names. */
#ifndef LG_IO_FRAME_SHARED_VALUES_H
#define LG_IO_FRAME_SHARED_VALUES_H

#include "io/frame/frame.h"
#include "io/frame/key.h"

/* Sets the key if it finds one. With the second file's row names, that is a guess. */
bool lg_find_key_by_value(const lg_frame *data, const lg_frame *other, lg_key_hints hints,
                          lg_key *key, lassogrid_error *error);

#endif
