/* A path's errors on rows that it was not fitted to: those of each fold, or validation data. An
 * error is the resampling's measure, or 1 less it where larger is better. */
#ifndef LG_HELD_OUT_H
#define LG_HELD_OUT_H

#include "selection/measures/measures.h"
#include "tasks/call.h"

/* Start it zeroed but for the first two fields, and close it in any case. */
typedef struct {
    lg_call *call;
    const lassogrid_resampling *resampling;

    int64_t rows;  /* held out, in all */
    int64_t folds; /* 0 with validation data */
    int32_t *fold; /* by row */
    int32_t *by_fold, *fold_start;
    bool overlaps; /* some row is in several folds, so none has a fold or predictions */
    lassogrid_matrix validation_x, validation_y; /* the resampling's, with the call's reader */
    lg_sparse transposed;                        /* of the X that has those rows, if it is sparse */
    double unit;                                 /* errors are summed in this */
    double *offset_y;     /* what validation_y views, if a Gaussian offset has been taken off it */
    lg_outcomes outcomes; /* of the rows held out; zeroed for the squared error */
} lg_held_out;

/* ---- folds.c ---- */

/* Deals the folds, or checks the values of the validation data. A multinomial call must have its
 * n_classes. */
bool lg_open_held_out(lg_held_out *held);
/* Goes on to another target, once the call's y and validation_y are its columns. */
bool lg_aim_held_out(lg_held_out *held);
void lg_close_held_out(lg_held_out *held);

/* Whether each fold is fitted to all the other rows. */
static inline bool lg_trains_on_the_rest(const lg_held_out *held) {
    return !held->resampling->forward && !held->resampling->splits;
}

static inline lassogrid_use lg_use_of(const lg_held_out *held, int64_t fold, int64_t row) {
    const lassogrid_resampling *r = held->resampling;
    return r->splits                               ? r->splits[fold * held->rows + row]
           : held->fold[row] == fold               ? LASSOGRID_TESTS
           : held->fold[row] < fold || !r->forward ? LASSOGRID_TRAINS
                                                   : LASSOGRID_UNUSED;
}

/* Sets to 0 the weights of the rows that a fold is not fitted to. */
void lg_leave_out(const lg_held_out *held, int64_t fold, double *weights);

static inline bool lg_holds_squares(const lg_held_out *held) {
    return lg_is_squared_error(held->call->options.family, held->resampling->measure);
}

/* The columns of y that one model is scored on. */
static inline int64_t lg_held_targets(const lg_held_out *held) {
    return held->call->options.joint ? held->call->y->cols : 1;
}

static inline int64_t lg_held_outputs(const lg_held_out *held) {
    return lg_imax(held->outcomes.outputs, lg_held_targets(held));
}

/* A fold's rows, or the validation data. */
static inline lg_sample lg_held_sample(const lg_held_out *held, int64_t fold) {
    if (held->folds == 0) {
        return (lg_sample){&held->validation_x, &held->transposed, NULL, held->rows};
    }
    const int32_t *start = held->fold_start + fold;
    return (lg_sample){&held->call->x, &held->transposed, held->by_fold + start[0],
                       start[1] - start[0]};
}

/* ---- errors.c ---- */

/* Writes each λ's error on a fold. Unless it is NULL, `predictions` receives b + Xw at every λ. */
bool lg_find_fold_errors(const lg_held_out *held, lg_backend *backend, int64_t fold,
                         const lassogrid_solutions *path, double *predictions, double *errors);

/* Likewise for the validation data, with their standard errors. */
bool lg_find_validation_errors(const lg_held_out *held, const lassogrid_solutions *path,
                               double *mean, double *se);

/* ---- held_out.c ---- */

/* What is kept of a fold until it is known which λ need predictions. */
typedef struct {
    bool is_predicted;      /* at every λ, in `predictions` below */
    lassogrid_result *path; /* or NULL */
} lg_kept_fold;

/* One curve's. Start it zeroed but for the first seven fields, and free it in any case. */
typedef struct {
    const lassogrid_options *options; /* of the path */
    const double *grid;               /* its λ, or its radii */
    int64_t count;
    int64_t group;     /* in the keys of its pieces */
    double *mean, *se; /* for each λ */
    double *by_fold;   /* λ × folds, or NULL */

    int64_t unconverged;
    double mass; /* of the folds so far */
    lg_kept_fold *kept;
    double *predictions; /* outputs × λ × rows, or NULL */
} lg_errors;

void lg_free_errors(const lg_held_out *held, lg_errors *errors);

/* Every process solves folds of these curves, and the lead gets their errors. `whole`
 * is there to share its Gram matrix, or NULL. */
bool lg_measure_folds(lg_held_out *held, const lg_problem *whole, lg_errors *curves, int64_t count);

/* Writes each held-out row's b + Xw at two rows of the path. Every process calls it with room
 * for them, but only the lead needs `path` and `at`, and gets them all. */
bool lg_predict_held_out(lg_held_out *held, const lg_problem *whole, const lg_errors *errors,
                         const lassogrid_solutions *path, const int64_t at[2],
                         double *const predictions[2]);

#endif
