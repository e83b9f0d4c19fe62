/* From b + Xw to what it says of y. */
#ifndef LG_MEANS_H
#define LG_MEANS_H

#include "base/team.h"

/* Joint targets share one. */
static inline int64_t lg_offsets_per_row(lassogrid_family family, int64_t outputs) {
    return family == LASSOGRID_MULTINOMIAL ? outputs : 1;
}

typedef struct {
    lassogrid_family family;
    int64_t outputs;
    const double *offset; /* or NULL */
    bool link;            /* stop at η */
} lg_link;

/* `values` has a row after another, each with the outputs of so many models. It adds the offset
 * there, and gives the mean, the probabilities or the relative risk. */
void lg_find_means(lg_link link, double *values, int64_t rows, int64_t models, int threads);

#endif
