/* Files that name their rows: which columns hold the names, and which rows are the same. */
#ifndef LG_IO_FRAME_ROW_NAMES_H
#define LG_IO_FRAME_ROW_NAMES_H

#include "io/frame/frame.h"
#include "io/frame/key.h"

/* Before any column has a role. Neither of the key's is then a feature or a target. */
bool lg_find_key(lg_frame *data, lg_frame *other, lg_key_hints hints, lg_key *key,
                 lg_strings *notes, lassogrid_error *error);

/* Once the data's columns have their roles, has its column of names read. */
void lg_read_key(lg_frame *data, lg_key *key);

/* If the two are to be matched by name, sets *source to a list, for the caller to free, of the
 * other's row for each of the data's, or −1 where that may be missing. Otherwise it stays NULL. */
bool lg_match_row_names(const lg_frame *data, const lg_frame *other, lg_key key, int64_t **source,
                        const lg_frame_settings *settings, lassogrid_error *error);

/* For two files that are both matched to the data by place: any names of theirs must agree. */
bool lg_check_row_names(const lg_frame *first, lg_key first_key, const lg_frame *second,
                        lg_key second_key, lassogrid_error *error);

#endif
