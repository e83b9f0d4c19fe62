/* Cholesky's method, a panel at a time. The device takes the basis so far out of a panel, and the
 * host picks from what is left. */
#include "problem/basis.h"

#include "base/vectors.h"

enum { PANEL = 128 }; /* wide enough for a product's full speed */

/* Leaves the factor of the picked columns in the leading part of `panel`, and counts them. */
static int pick_columns(lg_matrix panel, double least_pivot, int32_t *picked, double *pivots) {
    int count = 0;
    for (int32_t j = 0; j < panel.cols; j++) {
        const double *from = lg_column(panel, j), square = from[j];
        double *to = lg_column(panel, count);
        for (int i = 0; i < count; i++) {
            to[i] = (from[picked[i]] - lg_dot(i, lg_column(panel, i), to)) / lg_column(panel, i)[i];
        }
        const double pivot = square - lg_dot(count, to, to);
        if (pivot >= least_pivot) {
            to[count] = sqrt(pivot);
            pivots[count] = pivot;
            picked[count++] = j;
        }
    }
    return count;
}

bool lg_find_basis(lg_basis *basis, lg_pool *pool, lg_matrix gram, int32_t *order, int64_t count,
                   double least_pivot) {
    lg_backend *backend = pool->backend;
    const int64_t most = lg_imin(PANEL, count);
    const lg_matrix factor = lg_device_room(pool, &basis->factor_room, count, count);
    const lg_matrix above_room = lg_device_room(pool, &basis->above_room, count, most);
    const lg_matrix panel_room = lg_device_room(pool, &basis->panel_room, most, most);
    basis->pivots = lg_host_room(pool, &basis->pivot_room, count + most * most, sizeof(double));
    int64_t rank = 0;
    for (int64_t first = 0; first < count && lg_poll(backend); first += PANEL) {
        const int64_t width = lg_imin(PANEL, count - first);
        const lg_matrix above = lg_part(above_room, 0, 0, rank, width);
        const lg_matrix panel = lg_part(panel_room, 0, 0, width, width);
        const lg_matrix on_host = lg_dense(basis->pivots + count, width, width);
        backend->ops->gather(backend, above, gram, order, order + first);
        backend->ops->gather(backend, panel, gram, order + first, order + first);
        backend->ops->solve(backend, lg_part(factor, 0, 0, rank, rank), true, above);
        backend->ops->subtract_inner(backend, panel, above, above);
        if (!backend->ops->download(backend, on_host.data, panel)) {
            return false;
        }
        int32_t picked[PANEL];
        const int more = pick_columns(on_host, least_pivot, picked, basis->pivots + rank);
        backend->ops->upload(backend, panel, on_host.data);
        backend->ops->gather(backend, lg_part(factor, 0, rank, rank, more), above, NULL, picked);
        backend->ops->gather(backend, lg_part(factor, rank, rank, more, more), panel, NULL, NULL);
        for (int i = 0; i < more; i++) {
            const int32_t column = order[first + picked[i]];
            order[first + picked[i]] = order[rank];
            order[rank++] = column;
        }
    }
    basis->rank = rank;
    basis->factor = lg_part(factor, 0, 0, rank, rank);
    return lg_healthy(backend);
}
