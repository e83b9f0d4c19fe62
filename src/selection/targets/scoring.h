/* A batch's errors, or its predictions, on the rows that one fold holds out. */
#ifndef LG_SCORING_H
#define LG_SCORING_H

#include "selection/targets/setting.h"
#include "solvers/batch/batch.h"

/* Start it zeroed but for the first group of fields, do not move it, and release its pool. */
typedef struct {
    lg_pool pool;
    lg_batch *batch;
    const lg_held_out *held;
    const lg_grids *grids;
    /* By picked target. Errors are multiplied by the unit, so that their powers cannot overflow. */
    lassogrid_curve *const *curves;
    const double *units;
    /* Whether the grids are each target's 1se and min, and the curves are to get the predictions
     * there. Otherwise they count the unconverged λ, and these get the weighted mean of the errors'
     * squares, and perhaps fourth powers: a column for each target. */
    bool predicts;
    double *squares, *fourths;

    const lg_fold *fold;
    lg_matrix held_y; /* on the device: the sample's targets, centred as in training and weighted */
    lg_matrix host_y; /* the same, for predictions */
    lg_buffer y_room, host_y_room, centre_room, column_room, sum_room, list_room;
    lg_buffer residual_room, view_room;
    lg_buffer base_room, shrunk_room, fit_room, mix_room, host_mix_room, node_room, gain_room,
        share_room;
} lg_scoring;

/* Stages the batch for the fold, and scores it. */
bool lg_score_fold(lg_scoring *scoring, const lg_fold *fold);

/* ---- What scoring.c and ridge_errors.c share ---- */

/* The held-out rows' residuals, weighted as held_y is. Columns go through the targets for one rank
 * of the grids after another. */
typedef struct {
    lg_range targets, ranks;
    lg_matrix residuals; /* on the device */
    /* For the closed form, on the host: what each is to be multiplied by. It has a column for each
     * rank, or for each column of the residuals. */
    lg_matrix gains;
} lg_misses;

bool lg_take_misses(lg_scoring *scoring, const lg_misses *misses);

/* Whether the closed form keeps enough digits for these targets and grids, and can predict every
 * row if that is wanted. The batch is staged for it. */
bool lg_closed_form_serves(lg_scoring *scoring, const lg_fold *fold);

/* Whether ridge's errors for this target need no refinement. */
bool lg_ridge_scores(const lg_scoring *scoring, int64_t k);
bool lg_score_ridge(lg_scoring *scoring);

#endif
