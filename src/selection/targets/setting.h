/* The work on X that all of a call's batches share, at one l1_ratio: for all the rows, and for each
 * fold. */
#ifndef LG_SETTING_H
#define LG_SETTING_H

#include "problem/basis.h"
#include "selection/cv/held_out.h"
#include "solvers/batch/common.h"

/* Rows that are held out, and what is fitted without them. Do not move it. */
typedef struct {
    const lg_common *trained;
    lg_sample sample;
    const lassogrid_matrix *y;
    const double *weights; /* by row, or NULL */
    double mass;           /* of the sample */
    double whole_mass;     /* of all X's rows */
    /* Each of its rows is left out on its own, by ridge's closed form. Otherwise they go together.
     */
    bool is_closed_form;

    /* On the device, unless there is no data: a row for each of the sample's, times its `roots`,
     * and a column for each weight, or each of ridge's coordinates. */
    lg_matrix rows;
    bool is_transposed;
    const double *roots;
    bool has_weightless; /* rows, which those cannot predict */
    /* For the closed form, on the host: the rows' elements squared, and 1/root². */
    lg_matrix squared;
    const double *inverse_weights;

    lg_common own;
    lg_pool pool;
    lg_buffer weight_room, list_room, root_room, row_room, squared_room;
} lg_fold;

/* Start it zeroed but for the first two fields, do not move it, and close it in any case. */
typedef struct {
    lg_call *call;
    const lg_held_out *held; /* or NULL */

    lg_common whole;
    lg_batch_plan fold_plan;
    lg_fold *folds;      /* NULL if each batch must open them for itself */
    lg_fold closed_form; /* if its `trained` is set */

    /* Independent columns that span the others, for the outlook; or with no order. */
    lg_basis basis;
    int32_t *basis_order;
    lg_buffer order_room;
} lg_setting;

bool lg_open_setting(lg_setting *setting, const lassogrid_options *options);
void lg_close_setting(lg_setting *setting);

/* Validation data counts as one. */
static inline int64_t lg_count_folds(const lg_setting *setting) {
    return lg_imax(setting->held->folds, 1);
}

/* ---- fold.c ---- */

/* Close it whether or not this worked. */
bool lg_open_fold(lg_fold *fold, const lg_setting *setting, int64_t number, lg_job *job,
                  lg_backend *backend);
/* Whether each row is a fold, under options with which ridge may then have a closed form. */
bool lg_may_have_closed_form(const lg_held_out *held, const lassogrid_options *options);
/* Leaves it zeroed where leaving one row out has no closed form. */
bool lg_open_closed_form(lg_fold *fold, const lg_setting *setting);
void lg_close_fold(lg_fold *fold);

#endif
