/* Which row of a second file, such as y's, belongs to which row of the data. */
#ifndef LG_IO_FRAME_PAIRING_H
#define LG_IO_FRAME_PAIRING_H

#include "io/frame/row_names.h"

/* Which of a table's empty lines keep a place among its rows: see lg_empty_run. */
typedef enum { LG_COUNT_EMPTY_ROWS, LG_COUNT_EMPTY_LINES } lg_placing;

/* How many places a frame's rows take. Empty lines at the end take none. */
int64_t lg_count_places(const lg_frame *frame, int64_t rows, lg_placing placing);

/* The row at each of `count` places, or −1 if that is empty, for the caller to free; or NULL. */
int64_t *lg_list_places(const lg_frame *frame, int64_t rows, lg_placing placing, int64_t count,
                        lassogrid_error *error);

/* Puts the other frame's values, of `role` and any more, in the order of the data's rows: by name,
 * or else by place, and then key->own becomes −1. A row that it leaves empty is NaN, where that is
 * no error. Sets *placing if the data's bare lines turn out to be rows. */
bool lg_pair_rows(const lg_frame *data, lg_frame *other, lg_variable_role role, lg_key *key,
                  const lg_frame_settings *settings, lg_placing *placing, lassogrid_error *error);

#endif
