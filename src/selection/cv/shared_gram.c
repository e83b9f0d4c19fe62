/* In the whole's staged columns, a fold's products are the whole's, less those of the rows held
 * out, less one more row that moves the centres. What remains is then scaled to unit columns. */
#include "selection/cv/shared_gram.h"

#include "backend/gram.h"

#include <stdlib.h>

/* The scaling also multiplies the whole's rounding. The certificate has room for this factor on a
 * product, so a column that keeps under half of its squares is taken from the data instead. */
static const double MOST_GROWTH = 2;
enum { DIRECT_SHARE = 8 }; /* with more than one such column in so many, all are */
static const double PRIVATE_BYTES = 8 << 20, MEMORY_SHARE = 0.1; /* for the threads' own sums */
/* A device's panel of rows has at most so many values, and one for each so many bytes left. */
enum { PANEL_VALUES = 1 << 25, PANEL_PARTS = 32 };

typedef struct {
    lg_problem *fold;
    const lg_problem *whole;
    const lg_sample *held_out;
    lg_matrix gram;
    double *growth; /* by column: the factor that brings it to norm 1 */
    int32_t *unsafe;
    int64_t unsafe_count;
} sharing;

static void find_growth(sharing *s) {
    const lg_problem *fold = s->fold, *whole = s->whole;
    const double root_share = sqrt(fold->mass / whole->mass);
    for (int32_t j = 0; j < fold->cols; j++) {
        const double growth =
            fold->scale[j] > 0 ? fold->scale[j] / whole->scale[j] / root_share : 0;
        const bool is_safe = growth * growth <= MOST_GROWTH;
        s->growth[j] = is_safe ? growth : 0;
        s->unsafe[s->unsafe_count] = j;
        s->unsafe_count += !is_safe;
    }
}

static void stage_move(const sharing *s, int64_t first, lg_matrix out) {
    const lg_problem *fold = s->fold, *whole = s->whole;
    const double root = sqrt(fold->mass / whole->mass * (double)whole->rows);
    for (int64_t k = 0; k < out.cols; k++) {
        const int64_t j = first + k;
        const double move = fold->centre[j] - whole->centre[j] + fold->centre_rest[j];
        lg_column(out, k)[0] = root * move * whole->scale[j];
    }
}

static void stage_lost_rows(const void *context, int64_t first_row, int64_t first_col,
                            lg_matrix out) {
    const sharing *s = context;
    const int64_t held = lg_imax(0, lg_imin(out.rows, s->held_out->count - first_row));
    const lg_staged z = lg_staged_of(s->whole);
    lg_read_staged(&z, NULL,
                   (lg_reading){{s->held_out->list, first_row, held},
                                {NULL, first_col, out.cols},
                                out.data,
                                1,
                                out.ld});
    if (held < out.rows) {
        stage_move(s, first_col, lg_rows(out, held, 1));
    }
}

LG_VECTORISED static void finish_part(void *job, int part, int parts) {
    const sharing *s = job;
    const lg_range cols = lg_share(s->gram.cols, 1, part, parts);
    for (int64_t j = cols.first; j < cols.first + cols.count; j++) {
        const double *whole = lg_column(s->whole->gram.room, j), *growth = s->growth;
        double *restrict column = lg_column(s->gram, j);
        for (int64_t i = 0; i < s->gram.rows; i++) {
            column[i] = (whole[i] - column[i]) * (growth[i] * growth[j]);
        }
    }
}

static bool mend_unsafe(const sharing *s) {
    lg_problem *fold = s->fold;
    lg_design *design = fold->design;
    lg_pool pool = {fold->backend, NULL};
    lg_backend *backend = fold->backend;
    lg_buffer column_room = {0}, product_room = {0}, pick_room = {0};
    for (int64_t first = 0; first < s->unsafe_count && lg_healthy(fold->backend);
         first += LG_RESIDUALS) {
        const int64_t count = lg_imin(LG_RESIDUALS, s->unsafe_count - first);
        const lg_matrix columns = lg_device_room(&pool, &column_room, fold->rows, count);
        const lg_matrix products = lg_device_room(&pool, &product_room, fold->cols, count);
        double picks[LG_RESIDUALS * LG_RESIDUALS] = {0};
        for (int64_t k = 0; k < count; k++) {
            picks[k * (count + 1)] = -1;
        }
        const lg_matrix w = lg_device_room(&pool, &pick_room, count, count);
        backend->ops->upload(backend, w, picks);
        lg_clear(backend, columns);
        design->ops->subtract_fit(design, s->unsafe + first, w, columns);
        design->ops->correlate(design, NULL, columns, products);
        for (int64_t k = 0; k < count && lg_healthy(fold->backend); k++) {
            const int32_t j = s->unsafe[first + k];
            backend->ops->gather(backend, lg_columns(s->gram, j, 1), lg_columns(products, k, 1),
                                 NULL, NULL);
            backend->ops->gather(backend, lg_rows(s->gram, j, 1),
                                 lg_dense(lg_column(products, k), 1, fold->cols), NULL, NULL);
        }
        lg_poll(fold->backend);
    }
    lg_release_pool(&pool);
    return lg_healthy(fold->backend);
}

static void subtract_on_host(sharing *s) {
    lg_backend *backend = s->fold->backend;
    const int64_t cols = s->gram.cols;
    const int64_t rows = s->held_out->count + 1;
    const double flops = (double)rows * (double)(cols * cols),
                 memory = (double)backend->config.memory;
    const lg_gram_sum lost = {s->gram,
                              rows,
                              stage_lost_rows,
                              s,
                              lg_blas_team(backend, 2 * flops),
                              memory > 0 ? lg_min(PRIVATE_BYTES, MEMORY_SHARE * memory)
                                         : PRIVATE_BYTES,
                              .by_columns = lg_traits_of(s->fold->x).by_columns};
    double *room = lg_allocate(backend->config.error, lg_gram_room(&lost), sizeof *room);
    if (room && lg_sum_gram(&lost, room, &backend->config)) {
        lg_mirror_gram(s->gram, 0, lost.team);
        lg_run(lost.team, finish_part, s);
        backend->flops += flops;
    }
    free(room);
}

/* The last panel has one more row, which moves the centres. */
static void subtract_on_device(const sharing *s, const lassogrid_matrix *x) {
    const lg_problem *whole = s->whole;
    lg_backend *backend = s->fold->backend;
    const int64_t cols = s->gram.cols, count = s->held_out->count;
    const int64_t values = lg_imin(PANEL_VALUES, backend->ops->available(backend) / PANEL_PARTS);
    const int64_t height = lg_imin(count, lg_imax(values / cols, LG_RESIDUALS));
    lg_pool pool = {backend, NULL};
    lg_buffer panel_room = {0}, host_room = {0};
    const lg_matrix panel = lg_device_room(&pool, &panel_room, height + 1, cols);
    double *host = lg_host_room(&pool, &host_room, height + cols, sizeof *host);
    backend->ops->gather(backend, s->gram, whole->gram.room, NULL, NULL);
    for (int64_t first = 0; host && first < count && lg_poll(backend); first += height) {
        const lg_picks rows = {s->held_out->list, first, lg_imin(height, count - first)};
        const lg_matrix lost = lg_rows(panel, 0, rows.count);
        const bool is_last = first + rows.count == count;
        for (int64_t i = 0; i < rows.count; i++) {
            host[i] = lg_root_weight(whole, lg_pick(rows, i));
        }
        lg_pick_block(backend, x, rows, (lg_picks){NULL, 0, cols}, whole->centre, lost);
        backend->ops->scale(backend, lost, lost, host, whole->scale);
        if (is_last) {
            stage_move(s, 0, lg_dense(host, 1, cols));
            backend->ops->upload(backend, lg_rows(panel, rows.count, 1), host);
        }
        backend->ops->subtract_gram(backend, s->gram, lg_rows(panel, 0, rows.count + is_last));
    }
    backend->ops->scale(backend, s->gram, s->gram, s->growth, s->growth);
    lg_release_pool(&pool);
}

static bool form(sharing *s) {
    lg_backend *backend = s->fold->backend;
    const lassogrid_matrix *resident = lg_resident(backend, s->fold->x);
    find_growth(s);
    if (s->unsafe_count * DIRECT_SHARE > s->gram.cols || 2 * s->held_out->count > s->fold->rows ||
        (backend->rates.has_own_memory && !resident)) {
        s->fold->design->ops->extend_gram(s->fold->design, NULL, 0, s->gram);
        return lg_healthy(backend);
    }
    if (resident) {
        subtract_on_device(s, resident);
    } else {
        subtract_on_host(s);
    }
    return mend_unsafe(s);
}

bool lg_share_gram(lg_problem *fold, const lg_problem *whole, const lg_sample *held_out) {
    const int64_t cols = fold->cols;
    sharing s = {.fold = fold,
                 .whole = whole,
                 .held_out = held_out,
                 .gram = lg_grow(&fold->pool, &fold->gram, (lg_matrix){0}, cols, cols, cols, cols),
                 .growth = lg_allocate(fold->backend->config.error, 2 * cols, sizeof(double))};
    if (s.growth) {
        s.unsafe = (int32_t *)(s.growth + cols);
        fold->has_gram = form(&s);
    }
    free(s.growth);
    return fold->has_gram;
}
