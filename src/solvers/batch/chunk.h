/* The weights of as many of a batch's targets as are solved at once, and their certificates. */
#ifndef LG_CHUNK_H
#define LG_CHUNK_H

#include "solvers/batch/batch.h"

/* Column rank × targets.count + i is that λ, counted from the largest, of the chunk's target i. All
 * of it lasts until the batch is used for more than a target on its own. */
typedef struct {
    const lg_grids *grids;
    lg_range targets;
    lg_matrix w; /* on the device */
    lg_point
        *points;     /* scaled as a sweep's are; by rows, ridge's `fenchel` is the squared misfit */
    bool *is_solved; /* by target */
    lg_matrix framed_w, gradients; /* these begin with each target's w = 0 */
} lg_chunk;

/* Completes the points of these ranks, from the Gram matrix. */
bool lg_certify_ranks(lg_batch *batch, lg_chunk *chunk, lg_range ranks);

/* Makes a copy of the common problem that of target k, as far as its numbers go. */
void lg_scale_problem(lg_problem *copy, const lg_batch *batch, int64_t k);

/* Whether a point with this gap is as good as a sweep's. */
bool lg_is_sure(const lg_batch *batch, const lg_point *point, double gap);

#endif
