/* Seeded folds and half-samples. They depend on nothing but their arguments, and on groups only
 * through which rows share a label. */
#ifndef LG_PARTITION_H
#define LG_PARTITION_H

#include "base/host.h"

/* What is dealt out whole: a group, or else a row. Units are numbered as they first appear. */
typedef struct {
    int64_t rows, count;
    int64_t weighted; /* how many have a row of positive weight */
    int32_t *of_row;
    int32_t *size; /* in rows; negated for a unit with no weight */

    /* Classes are numbered from the rarest. Without them these are NULL, and 0. */
    int32_t classes;
    int32_t *class_of_row;  /* −1 for a row with no weight */
    int32_t *class_of_unit; /* the rarest that it has, or `classes` if it has no weight */
} lg_units;

/* groups and weights may be NULL. Free the units whether or not this worked. */
bool lg_find_units(lg_units *units, int64_t rows, const int64_t *groups, const double *weights,
                   lassogrid_error *error);
void lg_free_units(const lg_units *units);

/* Has folds and halves share out each class evenly. The units take over `classes`, which is from
 * malloc: for each row, a number under LASSOGRID_MAX_CLASSES, or −1 if it has no weight. */
bool lg_stratify(lg_units *units, int32_t *classes, lassogrid_error *error);

/* Writes each row's fold. With at most units->weighted folds, each has some weight. Their numbers
 * of rows differ by no more than one unit's, unless there are both groups and classes. */
bool lg_deal_folds(const lg_units *units, int64_t folds, uint64_t seed, int32_t *fold,
                   lassogrid_error *error);

/* Numbers the distinct labels from 0, rising. Returns how many there are, or 0 on failure. */
int64_t lg_number_labels(const int64_t *labels, int64_t rows, int32_t *numbers,
                         lassogrid_error *error);

/* Marks half of the weighted units, rounded down; and half of each class's, rounded either way. */
void lg_draw_half(const lg_units *units, uint64_t seed, int64_t resample, bool *drawn);

#endif
