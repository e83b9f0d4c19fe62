/* The names of the samples of a .bed, and where a table has them. */
#ifndef LG_IO_FRAME_SAMPLES_H
#define LG_IO_FRAME_SAMPLES_H

#include "io/frame/frame.h"

/* Whether it takes their families to tell them apart. */
bool lg_samples_recur(const lg_frame *bed, bool *recur, lassogrid_error *error);

/* Appends a name for each that no other has, and sets a heading for them, to be freed. */
bool lg_name_samples(const lg_frame *bed, lg_strings *names, char **title, lassogrid_error *error);

/* Sets *j to the table's column of those names, or to −1; on entry it is the column IID, or −1.
 * Leaves out the families and the rows' numbers. Where the families come first, sets the table's
 * `plink`. */
bool lg_find_sample_column(const lg_frame *bed, lg_frame *table, int64_t *j,
                           lassogrid_error *error);

#endif
