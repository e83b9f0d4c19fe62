/* Exact solutions of a small lasso, on the host, from one λ down to the next.
 *
 *     min ½wᵀGw − (constant + λ·slope)·w + λ Σ penalty·|w|,   lower ≤ w ≤ upper
 *
 * The path is linear between knots. This follows it knot by knot, but settles each one with an
 * active-set solve just past it. Every step of that lowers the objective, so ties, dependent
 * columns and an inexact start cannot lead it astray as they do the textbook homotopy.
 */
#ifndef LG_HOMOTOPY_H
#define LG_HOMOTOPY_H

#include "backend/buffers.h"

/* All in host memory, and not copied. */
typedef struct {
    int64_t size;
    const double *gram; /* size × size, dense */
    const double *constant, *slope, *penalty;
    const double *lower, *upper; /* both NULL if there are no bounds and no penalty is 0 */
    const int32_t *rank;         /* of features that tie, the lowest rank enters */
    double noise;                /* gradients are not trusted more finely than this */
    const double *diagonal;      /* added to G's, or NULL */
    double least_pivot; /* if positive, a start loses the weights whose columns have less */
} lg_small_lasso;

typedef struct {
    lg_small_lasso lasso;
    double lambda;   /* where w is exact */
    double knot;     /* the support holds for every λ between this and `lambda` */
    int64_t changes; /* of support, so far */

    int64_t active, ld;
    int32_t *order;     /* the support, in the order of the factor's rows */
    double *rows;       /* R⁻ᵀ·[G, constant, slope − sign·penalty] on the support's rows */
    double *columns;    /* R again, column after column, with the inverse of each on the diagonal */
    double *sign;       /* of the weights that move, which are the support; 0 for those at rest */
    double *low, *high; /* the interval of a moving weight, or the slopes of a resting one */
    double *w, *rate;   /* rate is dw/dλ */
    double *base;       /* w is measured from here, so it is 0 at rest */
    double *constant;   /* the lasso's, as moved by changes of base */
    double *g0, *g1;    /* the gradient is g0 + λ·g1 */
    double *allowance;  /* how far a gradient may exceed its bound before the feature enters */
    double *trial, *pairs, *panel;
    lg_buffer room;
} lg_homotopy;

/* Makes room, so that later calls for a lasso of this size allocate nothing. */
bool lg_homotopy_reserve(lg_homotopy *h, lg_pool *pool, int64_t size);

/* Solves at λ > 0, starting from any weights `start` within the bounds. */
bool lg_homotopy_start(lg_homotopy *h, lg_pool *pool, const lg_small_lasso *lasso, double lambda,
                       const double *start);

/* Writes the solution at a λ no larger than the last. */
void lg_homotopy_descend(lg_homotopy *h, double lambda, double *w);

/* Writes the solution at any λ > 0 with another constant, starting from the last. */
void lg_homotopy_resolve(lg_homotopy *h, const double *constant, double lambda, double *w);

/* Moves w to the solution at λ > 0, where lasso->constant is the gradient at w, and writes the step
 * that it took. That keeps digits that w cannot hold, and may overwrite lasso->constant. */
bool lg_homotopy_correct(lg_homotopy *h, lg_pool *pool, const lg_small_lasso *lasso, double lambda,
                         double *w, double *step);

#endif
