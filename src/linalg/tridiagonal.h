/* K = Q·T·Qᵀ with T tridiagonal, on the host. That solves with K + λI at any λ as eigenvectors
 * would, for a third of the work. */
#ifndef LG_TRIDIAGONAL_H
#define LG_TRIDIAGONAL_H

#include "backend/buffers.h"

/* Start it zeroed. */
typedef struct {
    lg_matrix reflections; /* Q, in what was K */
    double *blocks;        /* the triangles that join its reflections into blocks */
    double *diagonal, *above, *tau;
    lg_buffer room;
} lg_tridiagonal;

/* Reads K's upper triangle and takes over its memory. K's elements are at most about 1. */
bool lg_tridiagonalise(lg_tridiagonal *t, lg_pool *pool, lg_matrix k);

/* How many eigenvalues are below this. */
int64_t lg_eigenvalues_below(const lg_tridiagonal *t, double value);

/* A lower bound, within 1%, on eigenvalue number `index` from the smallest, given that it is
 * between low > 0 and high. */
double lg_eigenvalue(const lg_tridiagonal *t, int64_t index, double low, double high);

/* Writes K's rising eigenvalues, and their vectors as columns. */
bool lg_find_eigenvectors(const lg_tridiagonal *t, lg_backend *backend, lg_matrix vectors,
                          double *values);

/* b = b·Q, on the calling thread. */
void lg_reflect_rows(const lg_tridiagonal *t, lg_matrix b);

/* Column j of b becomes (K + shifts[j]·I)⁻¹ times it, where that is positive definite. `work` has
 * b's size. */
void lg_solve_shifted(const lg_tridiagonal *t, lg_backend *backend, const double *shifts,
                      lg_matrix b, double *work);

#endif
