#include "design/split_design.h"

#include "design/whole.h"

#include <string.h>

/* A request under way. Rank 0 fills in the operands, and the others make room for their parts. */
typedef struct {
    lg_summons request;
    lg_split_design *design;
    lg_exchange exchange;
    bool leads;
    lg_axis rows, features;
    int32_t *list;
    lg_matrix by_row, by_feature; /* the latter is also the Gram matrix */
    double *y, *probe;
    lg_moments *moments;
    lg_buffer rooms[7];
} errand;

enum { LIST, HOST, BY_ROW, BY_FEATURE, VECTORS, MOMENTS, KEYS };

static void begin(errand *e, lg_split_design *d, lg_summons request) {
    const lg_split *s = d->split;
    *e = (errand){.request = request,
                  .design = d,
                  .exchange = {s, {d->pool.backend, NULL}, NULL},
                  .leads = s->ranks.rank == 0,
                  .rows = {s->by_rows, NULL, s->store.rows},
                  .features = {!s->by_rows, NULL, request.count}};
    e->request.design = d - s->designs;
    if (request.listed) {
        e->list = lg_host_room(&e->exchange.pool, &e->rooms[LIST], request.count, sizeof(int32_t));
    }
    if (e->leads) {
        s->ranks.broadcast(s->ranks.context, &e->request, sizeof e->request);
    }
}

static bool agree(const errand *e) {
    lg_backend *backend = e->exchange.pool.backend;
    return lg_all_are_well(&e->design->split->ranks, backend->config.error, &backend->flops);
}

static int64_t own_count(const errand *e, lg_axis axis) {
    return lg_part_of(e->design->split, axis, e->design->split->ranks.rank).count;
}

/* How long this rank's operands are along an axis, at most. */
static int64_t room_along(const errand *e, lg_axis axis, bool listed) {
    return e->leads || listed ? axis.count : own_count(e, axis);
}

/* Sends out the list, and returns this rank's part of it, in its share's numbering. Only rank 0
 * reads the other parts after that, and its numbering is the whole's. */
static const int32_t *share_list(errand *e) {
    const lg_split *s = e->design->split;
    if (!e->list) {
        return NULL;
    }
    lg_pass_items(s, (lg_axis){false, NULL, e->request.count}, LG_OUT, e->list, sizeof *e->list);
    e->features.list = e->list;
    if (s->by_rows || e->leads) {
        return e->list;
    }
    const lg_range own = lg_part_of(s, e->features, s->ranks.rank);
    int32_t *renumbered = e->rooms[KEYS].data;
    for (int64_t i = 0; i < own.count; i++) {
        renumbered[i] = (int32_t)(e->list[own.first + i] - s->first[s->ranks.rank]);
    }
    return renumbered;
}

/* ---- What every rank does ---- */

static void stage_shares(errand *e) {
    lg_split_design *d = e->design;
    lg_split *s = d->split;
    const lg_summons *r = &e->request;
    lg_weighting *w = &d->weighting;
    const int64_t rows = own_count(e, e->rows), cols = own_count(e, e->features);
    if (!e->leads) {
        void *by_column = lg_host_room(&d->pool, &d->scalings, cols, sizeof(lg_scaling));
        w->centred = r->centred;
        w->shifts = r->surveys ? by_column : NULL;
        w->scalings = r->surveys ? NULL : by_column;
        w->root_weights =
            r->weighted ? lg_host_room(&d->pool, &d->weights, rows, sizeof(double)) : NULL;
    }
    if (!e->leads && r->surveys) {
        e->y = lg_host_room(&e->exchange.pool, &e->rooms[VECTORS], 2 * rows, sizeof(double));
        e->moments = lg_host_room(&e->exchange.pool, &e->rooms[MOMENTS], cols, sizeof(lg_moments));
        e->probe = e->y ? e->y + rows : NULL;
    }
    if (!agree(e)) {
        return;
    }
    if (r->weighted) {
        lg_pass_items(s, e->rows, LG_OUT, (double *)w->root_weights, sizeof(double));
    }
    if (r->surveys) {
        lg_pass_items(s, e->rows, LG_OUT, e->y, sizeof(double));
        lg_pass_items(s, e->rows, LG_OUT, e->probe, sizeof(double));
        lg_pass_items(s, e->features, LG_OUT, (double *)w->shifts, sizeof(double));
    } else {
        lg_pass_items(s, e->features, LG_OUT, (lg_scaling *)w->scalings, sizeof(lg_scaling));
    }
    d->share = rows * cols > 0 ? lg_open_local_part(&s->share.store, d->pool.backend, w) : NULL;
    if (d->share) {
        d->share->ops->stage(d->share, e->y, e->probe, e->moments, (lg_matrix){0});
    } else if (e->moments) {
        memset(e->moments, 0, (size_t)cols * sizeof *e->moments);
    }
    if (agree(e) && r->surveys) {
        lg_pass_items(s, e->features, LG_BACK, e->moments, sizeof(lg_moments));
    }
}

/* For split rows. */
static void sum_grams(errand *e) {
    lg_design *share = e->design->share;
    lg_pool *pool = &e->exchange.pool;
    const int64_t count = e->request.count, known = e->request.size, fresh = count - known;
    e->exchange.room = lg_host_room(pool, &e->rooms[HOST], count * fresh, sizeof(double));
    if (!e->leads) {
        e->by_feature = lg_device_room(pool, &e->rooms[BY_FEATURE], count, count);
    }
    if (!agree(e)) {
        return;
    }
    const lg_matrix columns = lg_new_columns(e->by_feature, known);
    const lg_matrix rows = lg_new_rows(e->by_feature, known);
    const int32_t *list = share_list(e);
    if (share) {
        share->ops->extend_gram(share, list, known, e->by_feature);
    } else {
        lg_clear(pool->backend, columns);
        lg_clear(pool->backend, rows);
    }
    if (agree(e)) {
        lg_pass_matrix(&e->exchange, (lg_axis){false, NULL, count}, LG_BACK, columns);
        lg_pass_matrix(&e->exchange, (lg_axis){false, NULL, fresh}, LG_BACK, rows);
        agree(e);
    }
}

static void make_room_for_product(errand *e) {
    lg_pool *pool = &e->exchange.pool;
    const int64_t rows = room_along(e, e->rows, false), width = e->request.size;
    const int64_t features = room_along(e, e->features, e->request.listed);
    e->exchange.room =
        lg_host_room(pool, &e->rooms[HOST], lg_imax(rows, features) * width, sizeof(double));
    if (!e->leads) {
        lg_host_room(pool, &e->rooms[KEYS], features, sizeof(int32_t));
        e->by_row = lg_device_room(pool, &e->rooms[BY_ROW], rows, width);
        e->by_feature = lg_device_room(pool, &e->rooms[BY_FEATURE], features, width);
    }
}

static void multiply(errand *e) {
    lg_backend *backend = e->exchange.pool.backend;
    const bool fits = e->request.errand == LG_SUBTRACT_FIT;
    make_room_for_product(e);
    if (!agree(e)) {
        return;
    }
    const int32_t *list = share_list(e);
    const lg_matrix by_row = lg_rows(e->by_row, 0, own_count(e, e->rows));
    const lg_matrix by_feature = lg_rows(e->by_feature, 0, own_count(e, e->features));
    lg_design *share = by_feature.rows > 0 ? e->design->share : NULL;
    if (fits) {
        lg_pass_matrix(&e->exchange, e->features, LG_OUT, e->by_feature);
    }
    if (!fits || e->rows.is_split) {
        lg_pass_matrix(&e->exchange, e->rows, LG_OUT, e->by_row);
    } else if (!e->leads) {
        lg_clear(backend, by_row);
    }
    if (share && fits) {
        share->ops->subtract_fit(share, list, by_feature, by_row);
    } else if (share) {
        share->ops->correlate(share, list, by_row, by_feature);
    } else if (!fits) {
        lg_clear(backend, by_feature);
    }
    if (agree(e)) {
        lg_pass_matrix(&e->exchange, fits ? e->rows : e->features, LG_BACK,
                       fits ? e->by_row : e->by_feature);
        agree(e);
    }
}

static void close_share(lg_split_design *d) {
    if (d->share) {
        d->share->ops->close_design(d->share);
    }
    if (d->gathered) {
        d->gathered->ops->close_design(d->gathered);
    }
    lg_release_pool(&d->pool);
    *d = (lg_split_design){0};
}

static void perform(errand *e) {
    if (e->request.errand == LG_STAGE) {
        stage_shares(e);
    } else if (e->request.errand == LG_EXTEND_GRAM) {
        sum_grams(e);
    } else if (e->request.errand == LG_CLOSE) {
        close_share(e->design);
    } else {
        multiply(e);
    }
}

void lg_serve_design(lg_split *split, lg_backend *backend, const lg_summons *request) {
    lg_split_design *d = &split->designs[request->design];
    d->split = split;
    d->pool.backend = backend;
    errand e;
    begin(&e, d, *request);
    perform(&e);
    lg_release_pool(&e.exchange.pool);
}

/* ---- What rank 0 asks ---- */

static void extend_gram(lg_design *design, const int32_t *features, int64_t known, lg_matrix gram) {
    lg_split_design *d = (lg_split_design *)design;
    if (known == gram.cols || !lg_healthy(d->pool.backend)) {
        return;
    }
    if (d->gathered) {
        d->gathered->ops->extend_gram(d->gathered, features, known, gram);
        return;
    }
    errand e;
    begin(&e, d,
          (lg_summons){
              .errand = LG_EXTEND_GRAM, .count = gram.cols, .listed = !!features, .size = known});
    if (e.list && features) {
        memcpy(e.list, features, (size_t)gram.cols * sizeof *features);
    }
    e.by_feature = gram;
    perform(&e);
    lg_release_pool(&e.exchange.pool);
}

static bool stage(lg_design *design, const double *y, const double *probe, lg_moments *moments,
                  lg_matrix gram) {
    lg_split_design *d = (lg_split_design *)design;
    const lg_weighting *w = &d->weighting;
    errand e;
    begin(&e, d,
          (lg_summons){.errand = LG_STAGE,
                       .count = design->cols,
                       .centred = w->centred,
                       .weighted = !!w->root_weights,
                       .surveys = !w->scalings});
    e.y = (double *)y;
    e.probe = (double *)probe;
    e.moments = moments;
    perform(&e);
    if (w->scalings && !d->split->by_rows) {
        d->gathered = lg_open_blocks(&d->split->store, NULL, d->pool.backend, w);
    }
    extend_gram(design, NULL, 0, gram);
    return lg_healthy(d->pool.backend);
}

static int by_feature_then_place(const void *left, const void *right, void *features) {
    const int32_t i = *(const int32_t *)left, j = *(const int32_t *)right, *f = features;
    return f[i] != f[j] ? f[i] - f[j] : i - j;
}

/* Puts the list in rising order, so that each rank's features are neighbours. Returns where each
 * came from, followed by where each went. */
static const int32_t *sort_list(errand *e, const int32_t *features) {
    const int64_t count = e->request.count;
    int32_t *from = lg_host_room(&e->exchange.pool, &e->rooms[KEYS], 2 * count, sizeof *from);
    if (!from || !e->list) {
        return NULL;
    }
    for (int32_t i = 0; i < count; i++) {
        from[i] = i;
    }
    qsort_r(from, (size_t)count, sizeof *from, by_feature_then_place, (void *)features);
    for (int32_t i = 0; i < count; i++) {
        e->list[i] = features[from[i]];
        from[count + from[i]] = i;
    }
    return from;
}

static void ask_for_product(lg_split_design *d, lg_errand kind, const int32_t *features,
                            lg_matrix by_row, lg_matrix by_feature) {
    lg_backend *backend = d->pool.backend;
    const int64_t count = by_feature.rows, width = by_feature.cols;
    if (count == 0 || width == 0 || !lg_healthy(backend)) {
        return;
    }
    errand e;
    begin(&e, d, (lg_summons){.errand = kind, .count = count, .listed = !!features, .size = width});
    e.by_row = by_row;
    e.by_feature = by_feature;
    const int32_t *from = features && e.features.is_split ? sort_list(&e, features) : NULL;
    if (from) {
        e.by_feature = lg_device_room(&e.exchange.pool, &e.rooms[BY_FEATURE], count, width);
    } else if (e.list && features) {
        memcpy(e.list, features, (size_t)count * sizeof *features);
    }
    if (from && kind == LG_SUBTRACT_FIT) {
        backend->ops->gather(backend, e.by_feature, by_feature, from, NULL);
    }
    perform(&e);
    if (from && kind == LG_CORRELATE) {
        backend->ops->gather(backend, by_feature, e.by_feature, from + count, NULL);
    }
    lg_release_pool(&e.exchange.pool);
}

static void subtract_fit(lg_design *design, const int32_t *features, lg_matrix w,
                         lg_matrix residuals) {
    ask_for_product((lg_split_design *)design, LG_SUBTRACT_FIT, features, residuals, w);
}

static void correlate(lg_design *design, const int32_t *features, lg_matrix residuals,
                      lg_matrix gradients) {
    ask_for_product((lg_split_design *)design, LG_CORRELATE, features, residuals, gradients);
}

static void close_design(lg_design *design) {
    errand e;
    begin(&e, (lg_split_design *)design, (lg_summons){.errand = LG_CLOSE});
    perform(&e);
}

static const lg_design_ops OPS = {stage, extend_gram, subtract_fit, correlate,
                                  .close_design = close_design};

static lg_design *open_shares(lg_store *store, lg_backend *backend, const lg_weighting *weighting) {
    lg_split *s = (lg_split *)store;
    for (lg_split_design *d = s->designs; d < s->designs + LG_SPLIT_DESIGNS; d++) {
        if (!d->split) {
            *d = (lg_split_design){.base = {&OPS, store->rows, store->cols},
                                   .split = s,
                                   .pool = {backend, NULL},
                                   .weighting = *weighting};
            return &d->base;
        }
    }
    lg_record_failure(backend->config.error, LASSOGRID_INVALID,
                      "a split X serves one call at a time");
    return NULL;
}

/* Split rows stay where they are. Of split columns, the working set comes to rank 0. */
lg_design *lg_open_split(lg_store *store, lg_backend *backend, const lg_weighting *weighting) {
    return lg_open_whole(store, open_shares, !((lg_split *)store)->by_rows, backend, weighting);
}
