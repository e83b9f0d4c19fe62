/* Ridge by Krylov methods, which need only products with Z.
 *
 * They solve (K + λI)·u = b on the columns' side, but for dual.c. K also has the unpenalised
 * features here, which get no λ. Vectors hold staged weights, which are u times the factors. They
 * are dense on the host, and λ rise.
 *
 * Beside a vector v goes its image, which is linear in it: Z·v where a design can then take a whole
 * step in one pass over X, and otherwise ZᵀZ·v. */
#ifndef LG_KRYLOV_H
#define LG_KRYLOV_H

#include "solvers/ridge/decomposition.h"

/* How far from its aim a method was, as a logarithm, when it had spent so much. */
typedef struct {
    double spent, distance;
} lg_milestone;

/* Start it zeroed but for the first two fields, and do not move it. */
typedef struct {
    const lg_ridge *ridge;
    lg_pool *pool;

    const double *squares, *penalties; /* by feature: the factor's square; its inverse, or 0 */
    bool holds_fits;                   /* the images are Z·v */
    double coarseness;                 /* of the copy of Z that gives them, or 0 for Z itself */
    double pull;                       /* ‖b‖ at u = 0 */
    int64_t steps;
    double spent; /* nominal seconds */
    bool gave_up;
    double began; /* what had been spent when the present method did */
    double least_excess;
    lg_milestone older, newer;
    lg_buffer feature_room, vector_room, share_room, in_room, out_room, fit_room, zero_room,
        kept_room;
} lg_krylov;

/* Improves the staged weights w, given their gradients with the penalty's, which are lost. Returns
 * false on failure, and on giving up. */
bool lg_iterate_ridge(lg_krylov *krylov, const double *lambdas, lg_matrix w, lg_matrix gradients);

/* ---- For the methods ---- */

/* Chooses the images for so many vectors side by side, and returns their length. */
int64_t lg_begin_method(lg_krylov *krylov, int64_t vectors);

/* vᵀZᵀZ·v */
double lg_fit_squares(const lg_krylov *krylov, const double *v, const double *image);

/* w += step·slopes∘(ZᵀZ·v), given v's image. Then lg_find_images must follow, with the same w and
 * `next`, before those are used. */
void lg_add_product(lg_krylov *krylov, const double *image, double step, const double *slopes,
                    double *w, double *next);
/* For any w if it is the method's `first`. Returns whether to go on. */
bool lg_find_images(lg_krylov *krylov, lg_matrix w, lg_matrix next, bool first);

/* Which that does too. */
bool lg_count_step(lg_krylov *krylov, int64_t vectors);

/* The true gradient at w, with the penalty's. `room` has one value for each row. */
void lg_find_true_gradient(lg_krylov *krylov, double lambda, double *w, double *room,
                           double *gradient);

/* The residual's norm over the largest that will do, for an answer with this λ·‖u‖. */
double lg_residual_excess(const lg_krylov *krylov, double residual, double size);

/* Tells the largest excess after a step. Gives up if the work that is left, which is this one's
 * `times` over, looks dearer than the ridge's budget. */
void lg_judge_progress(lg_krylov *krylov, double excess, double times);

/* From w = 0, with no unpenalised features: one Krylov space serves every λ. Stops when at most
 * `spared` are unfinished, and returns how many. `room` has w's shape and the gradient in its first
 * column, and receives those of the unfinished. */
int64_t lg_run_lanczos(lg_krylov *krylov, const double *lambdas, lg_matrix w, lg_matrix room,
                       int64_t spared);

/* Conjugate gradients at each λ on its own, from w and its gradients. The preconditioner is K's
 * diagonal, raised to `least`. */
void lg_run_conjugate(lg_krylov *krylov, const double *lambdas, lg_matrix w, lg_matrix gradients,
                      double least);

/* Conjugate gradients on the rows' side, at one λ and from w = 0. `usual` is about K's mean
 * eigenvalue there. */
bool lg_suits_dual(const lg_krylov *krylov, double usual);
void lg_run_dual(lg_krylov *krylov, double lambda, lg_matrix w);

#endif
