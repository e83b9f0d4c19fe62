#include "design/blocks.h"

#include "backend/buffers.h"

#include <string.h>

/* A block takes this fraction of `memory`, or of what a card has left. */
enum { BLOCK_FRACTION = 4 };
/* Larger blocks gain nothing, on the CPU and on a GPU. */
static const int64_t CPU_BLOCK = 64 << 20, GPU_BLOCK = 1 << 30;
/* Fewer rows would cost less to multiply than their products do to add up. */
enum { FEWEST_LINES = 8, FEWEST_GRAM_ROWS = 384 };
/* Listed features are copied out, unless they are more than one in so many. */
enum { MANY_FEATURES = 4 };

typedef struct {
    lg_design base;
    lg_pool pool;
    lg_store *store;
    const lg_mapped *mapped;
    lg_weighting weighting;
    lg_buffer copy, scalings;
} blocks;

/* One walk over the listed features, or over all of X. */
typedef struct {
    blocks *owner;
    lg_picks features;
    bool in_place, by_rows;
    int64_t lines; /* in a block */
    const lg_scaling *scalings;

    /* The current block. Its columns are places among the features. */
    lg_range rows, cols;
    lassogrid_matrix x;
    lg_design *design;
    const int32_t *listed; /* how that design knows them */
    int64_t done;          /* lines, this block's included */
} pass;

static int64_t block_bytes(const blocks *b) {
    lg_backend *backend = b->pool.backend;
    const int64_t memory = b->mapped ? b->mapped->memory : backend->config.memory;
    const int64_t most = backend->rates.has_own_memory
                             ? lg_imin(GPU_BLOCK, backend->ops->available(backend) / BLOCK_FRACTION)
                             : CPU_BLOCK;
    return memory > 0 ? lg_imin(most, memory / BLOCK_FRACTION) : most;
}

static const lg_scaling *gather_scalings(blocks *b, lg_picks features) {
    lg_scaling *gathered = lg_host_room(&b->pool, &b->scalings, features.count, sizeof *gathered);
    for (int64_t j = 0; gathered && j < features.count; j++) {
        gathered[j] = b->weighting.scalings[lg_pick(features, j)];
    }
    return gathered;
}

/* Of a row or column, as X lies: what it spans, or what it takes on a card if that is more. */
static int64_t bytes_of_line(const lassogrid_matrix *x) {
    const bool by_rows = lg_lies_by_rows(x);
    const lassogrid_matrix storage = lg_storage_of(x), line = lg_lines_of(x, (lg_range){0, 1});
    return lg_imax(lg_is_plain(x) ? 8 * line.rows * line.cols : (int64_t)lg_matrix_bytes(&line),
                   llabs(by_rows ? storage.row_stride : storage.col_stride) * lg_value_bytes(x));
}

/* Blocks that are used in place are whole rows or whole columns, as X lies. Copies are of rows. */
static pass begin_pass(blocks *b, const int32_t *features, int64_t count, bool for_gram) {
    const lassogrid_matrix *x = b->mapped ? &b->mapped->x : NULL;
    const bool by_rows = x && lg_lies_by_rows(x);
    pass p = {.owner = b, .features = {features, 0, count}, .scalings = b->weighting.scalings};
    p.in_place = x && (by_rows ? !features || count * MANY_FEATURES > x->cols
                               : !features && !for_gram && count == x->cols);
    p.by_rows = by_rows || !p.in_place;
    int64_t line_bytes = 8 * count;
    if (p.in_place) {
        line_bytes = bytes_of_line(x);
    } else {
        p.scalings = gather_scalings(b, p.features);
    }
    p.lines = lg_imax(block_bytes(b) / lg_imax(line_bytes, 1) / FEWEST_LINES * FEWEST_LINES,
                      for_gram ? FEWEST_GRAM_ROWS : FEWEST_LINES);
    return p;
}

static void leave_block(pass *p) {
    if (p->design) {
        p->design->ops->close_design(p->design);
        p->design = NULL;
        if (p->in_place) {
            lg_drop_pages(p->owner->mapped->shared, lg_addresses_of(&p->x));
        }
    }
}

static void fetch_block(pass *p, lg_range lines) {
    blocks *b = p->owner;
    p->rows = p->by_rows ? lines : (lg_range){0, b->base.rows};
    p->cols = p->by_rows ? (lg_range){0, p->features.count} : lines;
    p->listed = p->in_place ? p->features.list : NULL;
    if (p->in_place) {
        p->x = lg_lines_of(&b->mapped->x, lines);
        return;
    }
    const int64_t ld = lg_round_up(lines.count, 8) | 8, count = p->features.count;
    const lg_matrix copy = {lg_host_room(&b->pool, &b->copy, ld * count, sizeof(double)),
                            lines.count, count, ld};
    if (copy.data) {
        lg_read_store(b->store, (lg_picks){NULL, lines.first, lines.count}, p->features, copy);
    }
    p->x = lg_view_of(copy);
}

/* Opens the next block's design, and stages it unless that takes moments. False at the end. */
static bool next_block(pass *p) {
    blocks *b = p->owner;
    lg_backend *backend = b->pool.backend;
    const int64_t left = (p->by_rows ? b->base.rows : b->base.cols) - p->done;
    leave_block(p);
    if (!lg_poll(backend) || left == 0 || p->features.count == 0) {
        return false;
    }
    const lg_range lines = {p->done, lg_imin(p->lines, left)};
    p->done += lines.count;
    fetch_block(p, lines);
    lg_weighting weighting = b->weighting;
    weighting.root_weights = weighting.root_weights ? weighting.root_weights + p->rows.first : NULL;
    weighting.shifts = weighting.shifts ? weighting.shifts + p->cols.first : NULL;
    weighting.scalings = p->scalings ? p->scalings + p->cols.first : NULL;
    p->design = lg_healthy(backend) ? backend->ops->open_dense(backend, &p->x, &weighting) : NULL;
    if (p->design && p->scalings) {
        p->design->ops->stage(p->design, NULL, NULL, NULL, (lg_matrix){0});
    }
    return p->design != NULL;
}

/* In the operations below, the first rows' sums go straight to the output. */

static void extend_gram(lg_design *design, const int32_t *features, int64_t known, lg_matrix gram) {
    blocks *b = (blocks *)design;
    lg_pool pool = {b->pool.backend, NULL};
    lg_buffer room = {0};
    for (pass p = begin_pass(b, features, gram.cols, true); known < gram.cols && next_block(&p);) {
        const bool later = p.rows.first > 0;
        const lg_matrix sums = later ? lg_device_room(&pool, &room, gram.rows, gram.cols) : gram;
        p.design->ops->extend_gram(p.design, p.listed, known, sums);
        if (later && sums.data) {
            pool.backend->ops->add(pool.backend, lg_new_columns(gram, known),
                                   lg_new_columns(sums, known));
            pool.backend->ops->add(pool.backend, lg_new_rows(gram, known),
                                   lg_new_rows(sums, known));
        }
    }
    lg_release_pool(&pool);
}

static void subtract_fit(lg_design *design, const int32_t *features, lg_matrix w,
                         lg_matrix residuals) {
    for (pass p = begin_pass((blocks *)design, features, w.rows, false); next_block(&p);) {
        p.design->ops->subtract_fit(p.design, p.listed, lg_rows(w, p.cols.first, p.cols.count),
                                    lg_rows(residuals, p.rows.first, p.rows.count));
    }
}

static void correlate(lg_design *design, const int32_t *features, lg_matrix residuals,
                      lg_matrix gradients) {
    blocks *b = (blocks *)design;
    lg_pool pool = {b->pool.backend, NULL};
    lg_buffer room = {0};
    for (pass p = begin_pass(b, features, gradients.rows, false); next_block(&p);) {
        const bool later = p.rows.first > 0;
        const lg_matrix sums = later ? lg_device_room(&pool, &room, gradients.rows, gradients.cols)
                                     : lg_rows(gradients, p.cols.first, p.cols.count);
        p.design->ops->correlate(p.design, p.listed, lg_rows(residuals, p.rows.first, p.rows.count),
                                 sums);
        if (later && sums.data) {
            pool.backend->ops->add(pool.backend, gradients, sums);
        }
    }
    lg_release_pool(&pool);
}

static bool survey(blocks *b, const double *y, const double *probe, lg_moments *moments) {
    lg_pool pool = {b->pool.backend, NULL};
    lg_buffer room = {0};
    const int64_t cols = b->base.cols;
    for (pass p = begin_pass(b, NULL, cols, false); next_block(&p);) {
        const bool later = p.rows.first > 0;
        lg_moments *sums =
            later ? lg_host_room(&pool, &room, cols, sizeof *sums) : moments + p.cols.first;
        const bool done = sums && p.design->ops->stage(p.design, y + p.rows.first,
                                                       probe + p.rows.first, sums, (lg_matrix){0});
        for (int64_t j = 0; done && later && j < cols; j++) {
            lg_add_moments(&moments[j], sums[j]);
        }
    }
    lg_release_pool(&pool);
    return lg_healthy(pool.backend);
}

static bool stage(lg_design *design, const double *y, const double *probe, lg_moments *moments,
                  lg_matrix gram) {
    blocks *b = (blocks *)design;
    if (!b->weighting.scalings) {
        return moments && survey(b, y, probe, moments);
    }
    extend_gram(design, NULL, 0, gram);
    return lg_healthy(b->pool.backend);
}

static void close_design(lg_design *design) {
    lg_release_pool(&((blocks *)design)->pool);
    free(design);
}

static const lg_design_ops OPS = {stage, extend_gram, subtract_fit, correlate,
                                  .close_design = close_design};

lg_design *lg_open_blocks(lg_store *store, const lg_mapped *mapped, lg_backend *backend,
                          const lg_weighting *weighting) {
    blocks *b = lg_allocate(backend->config.error, 1, sizeof *b);
    if (!b) {
        return NULL;
    }
    *b = (blocks){.base = {&OPS, store->rows, store->cols},
                  .pool = {backend, NULL},
                  .store = store,
                  .mapped = mapped,
                  .weighting = *weighting};
    return &b->base;
}
