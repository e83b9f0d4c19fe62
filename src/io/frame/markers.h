/* The markers of a .bed as a model's features. */
#ifndef LG_IO_FRAME_MARKERS_H
#define LG_IO_FRAME_MARKERS_H

#include "io/array/bed.h"

/* For fitting: gives missing calls their marker's mean, or 0 where it has no others. */
void lg_fill_markers(lg_held_matrix *calls);

typedef struct {
    const lg_strings *features;
    const lg_alleles *alleles; /* for each feature, or for none */
    const double *means;       /* from training, or NULL for the new file's own */
    const bool *used;          /* the others need not be in the file; NULL for all */
} lg_marker_model;

/* Makes the calls and markers of `bed` those of the model, by name, and counts the model's effect
 * alleles. */
bool lg_match_markers(lg_bed *bed, lg_marker_model model, lg_strings *notes,
                      lassogrid_error *error);

#endif
