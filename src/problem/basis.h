/* The columns that are independent of those before them, as far as their Gram matrix can tell. */
#ifndef LG_BASIS_H
#define LG_BASIS_H

#include "problem/columns.h"

/* Start it zeroed. */
typedef struct {
    int64_t rank;
    lg_matrix factor; /* of the independent ones, on the device */
    double *pivots;   /* each one's squared distance from those before it */
    lg_buffer factor_room, above_room, panel_room, pivot_room;
} lg_basis;

/* `order` lists columns of `gram`, which is on the device. Those with at least `least_pivot` move
 * to its front, and keep their order. The pool owns the memory. */
bool lg_find_basis(lg_basis *basis, lg_pool *pool, lg_matrix gram, int32_t *order, int64_t count,
                   double least_pivot);

/* Turns each column of b, on the device, from gradients of the basis into its least squares. */
static inline void lg_solve_basis(const lg_basis *basis, lg_backend *backend, lg_matrix b) {
    backend->ops->solve(backend, basis->factor, true, b);
    backend->ops->solve(backend, basis->factor, false, b);
}

#endif
