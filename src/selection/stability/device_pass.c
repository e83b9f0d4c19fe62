/* A pass on a GPU, over its resident X. Every sum is X's product with a column of factors that is 0
 * outside its half. That doubles the flops, but makes one large GEMM of all the halves. */
#include "selection/stability/halves.h"

/* The factors take a part of what the device has left, and so does a tile of X's columns. */
enum { FACTOR_PARTS = 3, TILE_PARTS = 8, MOST_TILE_COLS = 1024 };

typedef struct {
    const lg_halving *halving;
    lg_half *halves;
    int64_t count;
    lg_passes *passes;
    lg_matrix host; /* the halves' weights, on their way */
} passing;

static void weigh_part(void *job, int part, int parts) {
    const passing *p = job;
    const lg_range mine = lg_share(p->count, 1, part, parts);
    for (int64_t k = mine.first; k < mine.first + mine.count; k++) {
        const uint64_t *is_drawn = p->halves[k].is_drawn;
        double *weights = lg_column(p->host, k), mass = 0;
        for (int64_t i = 0; i < p->host.rows; i++) {
            const uint64_t bit = is_drawn[i / LG_WORD_ROWS] >> i % LG_WORD_ROWS & 1;
            weights[i] = (double)bit * lg_halving_weight(p->halving, i);
            mass += weights[i];
        }
        p->halves[k].mass = mass;
    }
}

/* Gives new halves their weights, in neighbouring columns. */
static void upload_weights(passing p) {
    lg_passes *room = p.passes;
    lg_backend *backend = room->pool.backend;
    const int64_t rows = p.halving->x->rows;
    double *weights = lg_device_room(&room->pool, &room->weight_room, rows * p.count, 1).data;
    p.host =
        lg_dense(lg_host_room(&room->pool, &room->host_room, rows * p.count, 8), rows, p.count);
    if (lg_healthy(backend)) {
        lg_run((int)lg_imin(backend->config.threads, p.count), weigh_part, &p);
        backend->ops->upload(backend, lg_dense(weights, rows, p.count), p.host.data);
        for (int64_t k = 0; k < p.count; k++) {
            p.halves[k].weights = weights + k * rows;
        }
    }
}

static void fill_factors(const passing *p, const lg_half *half, const lassogrid_matrix *y,
                         lg_matrix factors) {
    const lg_halving *h = p->halving;
    lg_passes *room = p->passes;
    lg_backend *backend = room->pool.backend;
    const int64_t known = lg_imax(half->sums.cols - LG_WITH_FEATURES, 0);
    const int64_t count = half->listed - known;
    double *shifts = lg_host_room(&room->pool, &room->host_room, count, sizeof *shifts);
    for (int64_t k = 0; shifts && k < count; k++) {
        shifts[k] = h->shifts[half->features[known + k]];
    }
    if (half->sums.cols == 0) {
        lg_repeat(backend, lg_columns(factors, 0, LG_WITH_Y), half->weights);
        backend->ops->pick(
            backend, lg_columns(factors, LG_WITH_Y, 1), y,
            (lg_picking){.shifts = h->shifts + h->x->cols, .factors = half->weights});
    }
    backend->ops->pick(
        backend, lg_columns(factors, factors.cols - count, count), lg_resident(backend, h->x),
        (lg_picking){.cols = half->features + known, .shifts = shifts, .factors = half->weights});
}

/* The rows of `sums` for all the columns of m, which is X or y. */
static void multiply_tiles(const passing *p, const lassogrid_matrix *m, const double *shifts,
                           lg_matrix factors, lg_matrix sums) {
    lg_passes *room = p->passes;
    lg_backend *backend = room->pool.backend;
    const int64_t bytes =
        lg_imax(room->tile_room.capacity, backend->ops->available(backend) / TILE_PARTS);
    const int64_t width = lg_imax(1, lg_imin(MOST_TILE_COLS, bytes / 8 / (m->rows + 16)));
    for (int64_t first = 0; first < m->cols && lg_poll(backend); first += width) {
        const lg_matrix tile =
            lg_device_room(&room->pool, &room->tile_room, m->rows, lg_imin(width, m->cols - first));
        const lassogrid_matrix rest = lg_corner_of(m, 0, first);
        backend->ops->pick(backend, tile, &rest, (lg_picking){.shifts = shifts + first});
        backend->ops->multiply(backend, lg_rows(sums, first, tile.cols), tile, true, factors);
        if (p->halves->sums.cols == 0) { /* then all have the same number of sums */
            const lg_matrix squares = {lg_column(sums, LG_SQUARES) + first, tile.cols, p->count,
                                       sums.ld * (sums.cols / p->count)};
            backend->ops->pick(backend, tile, &rest,
                               (lg_picking){.shifts = shifts + first, .squared = true});
            backend->ops->multiply(backend, squares, tile, true,
                                   lg_dense((double *)p->halves->weights, m->rows, p->count));
        }
    }
}

static void sum_group(const passing *p, const lassogrid_matrix *y, int64_t width) {
    const lg_halving *h = p->halving;
    lg_passes *room = p->passes;
    lg_backend *backend = room->pool.backend;
    const int64_t rows = p->halves->sums.rows, cols = h->x->cols;
    const lg_matrix factors = lg_device_room(&room->pool, &room->factor_room, y->rows, width);
    const lg_matrix sums =
        lg_dense(lg_device_room(&room->pool, &room->sum_room, rows * width, 1).data, rows, width);
    for (int64_t k = 0, at = 0; k < p->count && lg_healthy(backend); k++) {
        const int64_t fresh = lg_fresh_sums(&p->halves[k]).cols;
        fill_factors(p, &p->halves[k], y, lg_columns(factors, at, fresh));
        at += fresh;
    }
    if (lg_healthy(backend)) {
        lg_clear(backend, lg_rows(sums, cols, rows - cols));
        multiply_tiles(p, lg_resident(backend, h->x), h->shifts, factors, sums);
        multiply_tiles(p, y, h->shifts + cols, factors, lg_rows(sums, cols, 1));
    }
    for (int64_t k = 0, at = 0; k < p->count && lg_healthy(backend); k++) {
        const lg_matrix fresh = lg_fresh_sums(&p->halves[k]);
        backend->ops->download(backend, fresh.data, lg_columns(sums, at, fresh.cols));
        at += fresh.cols;
    }
}

void lg_sum_halves_on_device(const lg_halving *halving, lg_half *halves, int64_t count,
                             lg_passes *passes) {
    lg_backend *backend = passes->pool.backend;
    const lg_matrix y = lg_device_room(&passes->pool, &passes->y_room, halving->y->rows, 1);
    if (halves->sums.cols == 0) {
        backend->ops->load(backend, y, halving->y);
        upload_weights((passing){halving, halves, count, .passes = passes});
    }
    const lassogrid_matrix view = lg_view_of(y);
    const int64_t bytes = backend->ops->available(backend) + passes->factor_room.capacity;
    const int64_t most = bytes / FACTOR_PARTS / 8 / (y.rows + halves->sums.rows);
    for (int64_t first = 0, end = 0; first < count && lg_healthy(backend); first = end) {
        int64_t width = 0;
        do {
            width += lg_fresh_sums(&halves[end++]).cols;
        } while (end < count && width + lg_fresh_sums(&halves[end]).cols <= most);
        sum_group(&(passing){halving, halves + first, end - first, .passes = passes}, &view, width);
    }
}
