/* Staging: the user's problem, restated without units.
 *
 * With Z the design's unit columns and y centred, weighted and of norm 1, the sweep solves
 *
 *     min ½‖y − Zw‖² + λ Σ (penalty_j·|w_j| + ½·ridge_j·w_j²),   lower ≤ w ≤ upper
 *
 * so none of its thresholds depends on the data's units, the loss scale or standardising.
 */
#ifndef LG_PROBLEM_H
#define LG_PROBLEM_H

#include "backend/buffers.h"
#include "design/dense.h"
#include "design/staged.h"
#include "problem/groups.h"

/* The penalty of a feature that must stay at 0: a constant column, a twin of another, or one that
 * the options exclude. */
#define LG_EXCLUDED LG_HUGE

typedef struct {
    lg_pool pool;
    lg_backend *backend;
    const lassogrid_options *options;
    const lassogrid_matrix *x, *targets;
    int64_t rows, cols;

    /* ---- What all targets share ---- */
    lg_design *design;
    bool is_fork, owns_design;
    lg_weighting weighting;
    lg_sparse copy; /* that staging makes of some kinds of X */
    double mass;    /* the sum of the weights as given, or the number of rows */
    double *centre, *scale;
    double *centre_rest; /* what rounding left out of each centre */
    double *sd;
    double *fingerprint; /* each column's product with a fixed random vector */
    const double *merit; /* or NULL. Of twins with one penalty, that with the most is kept */
    double *linears;     /* Zᵀy for every target */
    /* ZᵀZ, if staging formed it; otherwise the working set's own room. */
    lg_growing gram;
    bool has_gram;
    /* Ridge's K by rows, on the device, while a caller knows it; anything in rows of weight 0. */
    lg_matrix row_gram;

    /* ---- The current target ---- */
    int64_t target;
    double *y;          /* on the host */
    lg_matrix y_column; /* and on the device */
    double *linear;     /* Zᵀy */
    double *penalty;
    double *ridge, *lower, *upper; /* all NULL for the plain lasso */
    double min_penalty;            /* of those above 0 */
    double stiffness;              /* Σ 1/(2·ridge), over the features that have a ridge term */
    double twin_error; /* bounds how far an excluded twin is from the feature that stands for it */
    /* Gradients of norm 1 on the unpenalised features mean a residual at most this far from being
     * orthogonal to them. 0 if there are none. */
    double inverse_norm;
    int64_t unpenalised;
    bool has_caps; /* bounds other than 0, at which a weight counts as active but does not move */

    /* The way back to the user's units. */
    double y_centre, y_norm;
    double lambda_unit, objective_unit; /* the user's value is this × the staged one */
    double *weight_unit;                /* likewise, by feature */

    lg_buffer arrays, target_arrays, general_arrays, y_room, start_room, linear_room;
} lg_problem;

static inline lg_staged lg_staged_of(const lg_problem *problem) {
    return (lg_staged){problem->x, &problem->weighting, problem->centre, problem->scale,
                       &problem->copy};
}

static inline double lg_root_weight(const lg_problem *problem, int64_t row) {
    return problem->weighting.root_weights ? problem->weighting.root_weights[row] : 1;
}

/* Some columns of a y. */
static inline lassogrid_matrix lg_targets_of(const lassogrid_matrix *y, lg_range targets) {
    lassogrid_matrix some = lg_corner_of(y, 0, targets.first);
    some.cols = targets.count;
    return some;
}

/* Stages X and the first column of y, which all outlive the problem, as the options do. Close it
 * afterwards whether or not this worked. */
bool lg_stage_problem(lg_problem *problem, lg_backend *backend, const lassogrid_matrix *x,
                      const lassogrid_matrix *y, const lassogrid_options *options, bool form_gram);
/* Makes another column of y the current target. */
bool lg_stage_target(lg_problem *problem, int64_t target);
/* Starts again after a change to the options' grid or penalties. */
bool lg_restage_options(lg_problem *problem);
/* Gives this or a worker's back end a problem that shares a staged one's memory, and has no target
 * yet. Close it before that one, whether or not this worked. */
bool lg_fork_problem(lg_problem *fork, const lg_problem *problem, lg_backend *backend);
/* Gives a fork a target that is not among its own: y has one column, and is on the host. `products`
 * is Zᵀ times y centred and weighted, or NULL if that is not known. */
bool lg_stage_other_target(lg_problem *fork, const lassogrid_matrix *y, const double *products);
/* Lets a problem outlive the worker that staged it. From then on it serves only to be forked. */
void lg_hand_over_problem(lg_problem *problem, lg_backend *backend);
void lg_close_problem(lg_problem *problem);

/* Seeded noise whose norm is near 1. */
void lg_fill_noise(double *values, int64_t rows, uint64_t seed);

/* Restates the options for the current target. */
bool lg_stage_penalties(lg_problem *problem);

static inline bool lg_is_general(const lg_problem *problem) { return problem->ridge != NULL; }
static inline bool lg_has_ridge(const lg_problem *problem) { return problem->stiffness > 0; }

LG_INLINE lg_penalty lg_penalty_of(const lg_problem *problem, int64_t j, bool general) {
    return general ? (lg_penalty){problem->penalty[j], problem->ridge[j], problem->lower[j],
                                  problem->upper[j], true}
                   : lg_plain_penalty(problem->penalty[j]);
}

/* f·d_j: what a unit of the user's coefficient adds to l1_norm. */
double lg_norm_unit(const lg_problem *problem, int64_t feature);

/* The listed features' terms for `measure`, on the device. NULL features means all. */
lg_matrix lg_upload_terms(const lg_problem *problem, lg_pool *pool, lg_buffer *device,
                          lg_buffer *host, const int32_t *features, int64_t count);

/* Of each set of columns that are equal up to sign, scale and offset, leaves the one with the
 * smallest penalty, or the first, if its bounds let it stand for the others. `resolution` is the
 * largest twin_error that is acceptable. */
bool lg_exclude_twins(lg_problem *problem, double resolution);

/* For a sparse X with ridge terms. first[j] is the first feature that must have j's weight, as it
 * has the same column and penalty; or ~ that, if they have opposite signs. */
bool lg_find_equals(const lg_problem *problem, int32_t *first);

/* out[j] = ‖column j‖², for at most LG_RESIDUALS columns with one row per observation. */
enum { LG_RESIDUALS = 16 };
bool lg_squared_norms(const lg_problem *problem, lg_matrix residuals, double *out);

#endif
