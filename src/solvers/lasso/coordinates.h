/* Coordinate descent on a small lasso. It gets near the support for far less than the homotopy
 * would walk there. */
#ifndef LG_SMALL_COORDINATES_H
#define LG_SMALL_COORDINATES_H

#include "solvers/lasso/homotopy.h"

typedef struct {
    double longest;  /* step */
    int64_t moves;   /* steps that were not 0 */
    int64_t changes; /* of sign */
} lg_small_pass;

/* One pass, which keeps the gradient at w up to date. It reads neither constant nor slope. */
lg_small_pass lg_pass_over_lasso(const lg_small_lasso *lasso, double lambda, double *w,
                                 double *gradient);

#endif
