/* Cholesky factors in host memory, on the calling thread. */
#ifndef LG_CHOLESKY_H
#define LG_CHOLESKY_H

#include "backend/backend.h"

/* Replaces the upper triangle of A with R, where RᵀR = A, as far as the pivots are positive.
 * Returns the number of columns that are done. */
int64_t lg_host_cholesky(lg_matrix a);

/* Replaces A, of which it reads the upper triangle, with the whole of A⁻¹. False if A is not
 * positive definite. */
bool lg_host_invert(lg_matrix a);

#endif
