/* Numbers in a table that are not measurements. Both need a frame that is filled. */
#ifndef LG_IO_FRAME_SUSPECTS_H
#define LG_IO_FRAME_SUSPECTS_H

#include "io/frame/frame.h"

/* A numeric feature that is an identifier or a date is a fault. One that may be gets a note. */
bool lg_check_numeric_features(const lg_frame *frame, const lg_frame_settings *settings,
                               lassogrid_error *error);

/* Spreadsheets often end in a row of totals, which would outweigh all the others. One that says so
 * is `found`, and any other is refused. `last_words` are that row's text; NULL reads the table.
 * `fills` says that a row with gaps would be used. */
bool lg_find_totals(const lg_frame *frame, const lassogrid_matrix *y, const lg_strings *last_words,
                    bool fills, bool *found, lg_strings *notes, lassogrid_error *error);

#endif
