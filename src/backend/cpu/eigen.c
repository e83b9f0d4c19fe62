/* Eigenvectors, by way of the tridiagonal form. */
#include "backend/cpu/cpu.h"
#include "linalg/tridiagonal.h"

bool lg_cpu_eigen(lg_backend *backend, lg_matrix a, double *values) {
    lg_pool pool = {backend, NULL};
    lg_tridiagonal t = {0};
    lg_buffer room = {0};
    const lg_matrix vectors = lg_device_room(&pool, &room, a.rows, a.cols);
    if (a.rows > 0 && vectors.data && lg_tridiagonalise(&t, &pool, a) &&
        lg_find_eigenvectors(&t, backend, vectors, values)) {
        lg_cpu_gather(backend, a, vectors, NULL, NULL);
    }
    lg_release_pool(&pool);
    return lg_healthy(backend);
}
