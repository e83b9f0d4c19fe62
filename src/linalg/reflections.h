/* Householder's reflections I − τvvᵀ in host memory, on the calling thread. */
#ifndef LG_REFLECTIONS_H
#define LG_REFLECTIONS_H

#include "backend/backend.h"

enum {
    LG_JOINED = 32,   /* the most reflections that act as one */
    LG_REFLECTED = 96 /* vectors that they act on at once, which stay in L2 */
};

/* Clears x into *pivot, and returns τ. v is 1 at the pivot, and the rest of it replaces x. */
double lg_make_reflection(int64_t count, double *x, double *pivot);

/* Makes the lower triangle L for which the reflections' product, with the last on the left, is
 * I − V·L·Vᵀ. `v` may leave out rows in which only one of them is not 0. */
void lg_join_reflections(lg_matrix l, lg_matrix v, const double *tau);

/* Makes the upper triangle r that of a QR factorisation of r with `more` under it, which is lost.
 */
void lg_fold_rows(lg_matrix r, lg_matrix more);

#endif
