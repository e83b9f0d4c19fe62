/* The families' losses by their definitions, in extended precision. */
#ifndef LIBRARY_LOSSES_H
#define LIBRARY_LOSSES_H

#include "measures.h"

typedef long double real;

/* Half the weighted mean deviance, summed over joint targets. Vectors have the rows of one output
 * after another. */
typedef struct {
    const problem *p;
    int64_t rows, outputs;
    real *weights, mass; /* the weights sum to 1, and the mass is what they did sum to */
    real scale;          /* about the curvature of the null model */

    /* At the last η. */
    real *gradient;
    real *means;   /* for Cox, each event's distribution on its risk set */
    real *factors; /* Cox's: the weight of each event's term */
} loss;

loss open_loss(const problem *p, int64_t outputs);
void close_loss(const loss *l);

real loss_at(const loss *l, const real *eta);
/* The Hessian at the last η, times u. */
void curve(const loss *l, const real *u, real *product);

#endif
