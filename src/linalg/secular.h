/* The eigenproblem of D + ρ·zzᵀ, where D is diagonal and rises strictly, ρ > 0, ‖z‖ ≤ 1, and no
 * element of z is 0. ρ and D are at most about 1. */
#ifndef LG_SECULAR_H
#define LG_SECULAR_H

#include <stdint.h>

typedef struct {
    int64_t count;
    double rho;
    double *poles, *z;
    /* Eigenvalue j is origins[j] + offsets[j]. Its origin is the nearest pole, so that its distance
     * from every pole is known to full precision. */
    double *origins, *offsets;
} lg_secular;

/* Finds the eigenvalues, and then moves z to where they are exact. That is Gu and Eisenstat's way
 * to keep the vectors orthogonal. */
void lg_solve_secular(const lg_secular *s);

/* The unit vector of eigenvalue j. By now the poles and z may be in any one order. */
void lg_secular_vector(const lg_secular *s, int64_t j, double *out);

#endif
