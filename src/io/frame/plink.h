/* PLINK's conventions in a frame: a .bed, a .raw, and tables of phenotypes or covariates. */
#ifndef LG_IO_FRAME_PLINK_H
#define LG_IO_FRAME_PLINK_H

#include "io/frame/frame.h"

#define LG_SAMPLE_TITLE "IID"
#define LG_PHENOTYPE_TITLE "PHENOTYPE"

/* Makes the frame's file, a .bed, into columns, row names and `own_y`. */
bool lg_open_bed(lg_frame *frame, const lg_frame_settings *settings, lassogrid_error *error);

/* If a table's header begins as PLINK's do, sets its `plink`, and leaves out the identifiers. */
bool lg_read_plink_header(lg_frame *frame, lg_strings *notes, lassogrid_error *error);

/* Gives the missing calls of a .raw, which has just been read, their markers' means. A marker with
 * no calls is constant, unless a model needs it. */
void lg_fill_raw_calls(lg_frame *frame, bool for_model);

typedef struct {
    int64_t count, first; /* of the rows that have no value */
    bool is_status;
} lg_cleared;

/* Makes −9 NaN in a column of doubles that the matrix owns; and 0, among cases of 2 and controls of
 * 1, if it `may_be_status`. */
lg_cleared lg_clear_minus_nines(const lg_held_matrix *values, int64_t slot, bool may_be_status);

/* The same for the numbers of a role, if the frame is PLINK's, with a refusal where the settings
 * ask for one. The values are in the order of the data's rows. */
bool lg_mark_minus_nines(const lg_frame *data, const lg_frame *frame, lg_variable_role role,
                         bool may_be_status, const lg_frame_settings *settings,
                         lassogrid_error *error);

#endif
