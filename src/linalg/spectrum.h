/* The eigenvalues and eigenvectors of a symmetric tridiagonal matrix, on the calling thread. */
#ifndef LG_SPECTRUM_H
#define LG_SPECTRUM_H

#include "backend/backend.h"

/* The doubles of `work` for a matrix of this size. They are at least size². */
int64_t lg_spectrum_work(int64_t size);

/* `values` has the diagonal on entry, and the rising eigenvalues on exit. Their vectors are
 * written as columns. */
void lg_find_spectrum(double *values, const double *above, lg_matrix vectors, double *work);

#endif
