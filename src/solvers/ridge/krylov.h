/* Ridge by Krylov methods, which need only products with Z.
 *
 * They solve (K + λI)·u = b on the columns' side, whatever X's shape. K also has the unpenalised
 * features here, which get no λ. Vectors are dense on the host, and λ rise. */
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

    double pull; /* ‖b‖ at u = 0 */
    int64_t steps;
    double spent; /* nominal seconds */
    bool gave_up;
    double began; /* what had been spent when the present method did */
    lg_milestone older, newer;
    lg_buffer vector_room, share_room, in_room, out_room, fit_room;
} lg_krylov;

/* Improves the staged weights w, given their gradients with the penalty's, which are lost. Returns
 * false on failure, and on giving up. */
bool lg_iterate_ridge(lg_krylov *krylov, const double *lambdas, lg_matrix w, lg_matrix gradients);

/* ---- For the methods ---- */

/* out = K·in. Returns whether to go on. */
bool lg_take_product(lg_krylov *krylov, lg_matrix in, lg_matrix out);

/* The residual's norm over the largest that will do, for an answer with this λ·‖u‖. */
double lg_residual_excess(const lg_krylov *krylov, double residual, double size);

/* Tells the largest excess after a step. Gives up if the work that is left, which is this one's
 * `times` over, looks dearer than the ridge's budget. */
void lg_judge_progress(lg_krylov *krylov, double excess, double times);

/* From u = 0, with no unpenalised features: one Krylov space serves every λ. Stops when at most
 * `spared` are unfinished, and returns how many. `room` has u's shape, and b in its first column.
 */
int64_t lg_run_lanczos(lg_krylov *krylov, const double *lambdas, lg_matrix u, lg_matrix room,
                       int64_t spared);

/* Conjugate gradients at each λ on its own, from u and its residuals. The preconditioner is K's
 * diagonal, raised to `least`. */
void lg_run_conjugate(lg_krylov *krylov, const double *lambdas, lg_matrix u, lg_matrix residuals,
                      double least);

#endif
