/* A batch of targets, in one worker's hands.
 *
 * Its route solves the ordinary targets together. Any other, and any whose certificate is not far
 * within `tol`, is solved alone by the path solver, on the same staged X. */
#ifndef LG_BATCH_H
#define LG_BATCH_H

#include "solvers/batch/common.h"
#include "solvers/lasso/fista.h"

/* A grid for each target, all of one length. They are of radii if the options are. */
typedef struct {
    const double *lambdas; /* in the user's units */
    int64_t count;
    int64_t stride;       /* between targets; 0 if they share one */
    const int64_t *order; /* the places by falling λ, or NULL if those are in order */
} lg_grids;

static inline int64_t lg_place_of(const lg_grids *grids, int64_t rank) {
    return grids->order ? grids->order[rank] : rank;
}
static inline double lg_ranked_lambda(const lg_grids *grids, int64_t k, int64_t rank) {
    return grids->lambdas[k * grids->stride + lg_place_of(grids, rank)];
}

/* Start it zeroed but for the first three fields, do not move it, and close it in any case. Below,
 * k numbers the picked targets. */
typedef struct {
    lg_job *job;
    lg_pool pool;
    const lassogrid_matrix *y;

    lg_range loaded;      /* of y's columns */
    const int32_t *picks; /* among those; NULL for all */
    int64_t count;
    lg_matrix all_given, given; /* on the device, as y has them: the loaded, and the picked */

    /* ---- Once it is staged ---- */
    const lg_common *common;
    lassogrid_options options;
    lg_problem fork; /* for the design, and for a target on its own */
    lg_centring *centring;
    lg_matrix centred;
    lg_matrix linear, host_linear; /* Zᵀ·centred, unless ridge goes by rows; the latter on demand */
    lg_matrix coordinates;         /* for ridge */
    double *lambda_max;            /* for the other routes, but not one by one */
    lassogrid_matrix column;       /* the last target on its own, on the host */

    /* Holds the host's copy of a matrix until it is used again. */
    lg_buffer view_room;
    lg_buffer loaded_room, picked_room, target_room, centred_room, linear_room, host_linear_room;
    lg_buffer coordinate_room, column_room, grid_room;
    lg_buffer w_room, gradient_room, point_room, measure_room, list_room, one_room, other_room;
    lg_fista fista;
    struct lg_homotopist *homotopists;
    lg_buffer homotopist_room, route_room;
} lg_batch;

/* Reads these columns of y, and picks them all. */
bool lg_load_batch(lg_batch *batch, lg_range targets);
/* The list must last while it is picked. */
void lg_pick_targets(lg_batch *batch, const int32_t *picks, int64_t count);
/* Gives another batch of the same worker these picked targets, for as long as they are. */
void lg_mirror_batch(lg_batch *to, const lg_batch *from);
/* Stages the picked targets for this X, which must last until they are staged again, or unstaged.
 */
bool lg_stage_batch(lg_batch *batch, const lg_common *common);
void lg_unstage_batch(lg_batch *batch);
void lg_close_batch(lg_batch *batch);

static inline int64_t lg_target_of(const lg_batch *batch, int64_t k) {
    return batch->loaded.first + lg_listed(batch->picks, k);
}

/* Whether it is not constant, and has squares and products that are far from overflow. */
bool lg_is_ordinary(const lg_batch *batch, int64_t k);

/* Makes target k the fork's. On a refusal, the message names it. */
bool lg_stage_alone(lg_batch *batch, int64_t k);
/* The same for an ordinary target's units and penalties, but not its values. */
bool lg_stage_penalties_alone(lg_batch *batch, int64_t k);
/* Puts the target's number before a refusal, and returns false. */
bool lg_blame_target(const lg_batch *batch, int64_t k);
/* Its sealed result, or NULL. Without grids, it is on the options' own. */
lassogrid_result *lg_solve_alone(lg_batch *batch, int64_t k, const lg_grids *grids);

/* Writes each target's lambda_max as a report has it and, unless `lambdas` is NULL, its automatic
 * grid. */
bool lg_lay_grids(lg_batch *batch, double *lambda_max, double *lambdas);

#endif
