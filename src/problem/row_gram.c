/* A·Aᵀ, for the columns A of a wide X. */
#include "backend/gram.h"
#include "problem/columns.h"
#include "problem/cost.h"
#include "problem/products.h"

enum { AT_ONCE = 1024 };                      /* columns */
static const double PRIVATE_BYTES = 32 << 20; /* for the threads' own sums */

enum { SUMS, IDENTITY, PANEL, FACTORS, ROOMS }; /* buffers */

static void read_panel(const void *context, int64_t first, int64_t first_row, lg_matrix out) {
    lg_read_columns(lg_select_part(*(const lg_selection *)context, first, out.cols), first_row, out,
                    false);
}

static void sum_on_host(lg_selection all, lg_matrix gram, lg_pool *pool, lg_buffer *room) {
    lg_backend *backend = pool->backend;
    const double flops = (double)(gram.rows * gram.rows) * (double)all.count;
    const lg_gram_sum sum = {
        gram,          all.count,         read_panel, &all, lg_blas_team(backend, flops),
        PRIVATE_BYTES, .transposed = true};
    if (lg_host_room(pool, room, lg_gram_room(&sum), sizeof(double))) {
        lg_sum_gram(&sum, room->data, &backend->config);
        backend->flops += flops;
    }
}

/* A design gives its rows as its products with columns of the identity, so X stays where it is. */
static void sum_on_device(lg_selection all, lg_matrix gram, lg_pool *pool, lg_buffer *rooms) {
    lg_backend *backend = pool->backend;
    lg_design *design = all.problem->design;
    const int64_t rows = gram.rows, width = lg_imin(AT_ONCE, all.count);
    const lg_matrix sums = lg_device_room(pool, &rooms[SUMS], rows, rows);
    const lg_matrix identity = lg_device_room(pool, &rooms[IDENTITY], rows, rows);
    const lg_matrix panel = lg_device_room(pool, &rooms[PANEL], width, rows);
    double *factors = lg_host_room(pool, &rooms[FACTORS], width, sizeof *factors);
    lg_clear(backend, sums);
    lg_fill_identity(backend, identity);
    for (int64_t first = 0; first < all.count && lg_poll(backend); first += width) {
        const lg_matrix some = lg_rows(panel, 0, lg_imin(width, all.count - first));
        for (int64_t j = 0; j < some.rows; j++) {
            factors[j] = -all.factors[first + j] * all.factors[first + j];
        }
        design->ops->correlate(design, all.features + first, identity, some);
        backend->ops->scale(backend, some, some, factors, NULL);
        design->ops->subtract_fit(design, all.features + first, some, sums);
    }
    backend->ops->download(backend, gram.data, sums);
}

bool lg_row_gram(lg_selection columns, lg_matrix gram) {
    lg_pool pool = {columns.problem->backend, NULL};
    lg_buffer rooms[ROOMS] = {0};
    const lg_row_gram_route route = lg_plan_row_gram(&pool.backend->rates, columns.problem->x);
    if (route == LG_BY_ENTRIES) {
        const lg_staged z = lg_staged_of(columns.problem);
        lg_row_gram_by_entries(&z, (lg_picks){columns.features, 0, columns.count}, columns.factors,
                               gram, &pool.backend->config);
    } else if (route == LG_ON_DEVICE) {
        sum_on_device(columns, gram, &pool, rooms);
    } else {
        sum_on_host(columns, gram, &pool, rooms);
    }
    lg_release_pool(&pool);
    return lg_healthy(pool.backend);
}
