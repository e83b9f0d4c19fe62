#include "design/whole.h"

#include "design/kept.h"

#include <stdlib.h>

typedef struct {
    lg_design base;
    lg_pool pool;
    lg_store *store;
    lg_open_parts *open_parts;
    lg_weighting weighting;
    lg_design *parts;
    bool keeps;
    lg_kept kept;
    lg_buffer scalings;
} whole;

static void find_shifts(const whole *d, double *shifts) {
    enum { AT_ONCE = 1024 };
    int32_t rows[LG_SHIFT_SAMPLES];
    for (int sample = 0; sample < LG_SHIFT_SAMPLES; sample++) {
        rows[sample] = (int32_t)d->weighting.shift_rows[sample];
    }
    double values[LG_SHIFT_SAMPLES * AT_ONCE];
    for (int64_t first = 0; first < d->base.cols; first += AT_ONCE) {
        const lg_picks cols = {NULL, first, lg_imin(AT_ONCE, d->base.cols - first)};
        const lg_matrix samples = lg_dense(values, LG_SHIFT_SAMPLES, cols.count);
        lg_read_store(d->store, (lg_picks){rows, 0, samples.rows}, cols, samples);
        for (int64_t j = 0; j < cols.count; j++) {
            shifts[first + j] = lg_shift_of(lg_column(samples, j));
        }
    }
}

static bool survey(const whole *d, const double *y, const double *probe, lg_moments *moments) {
    lg_backend *backend = d->pool.backend;
    double *shifts = lg_allocate(backend->config.error, d->base.cols, sizeof *shifts);
    if (!shifts) {
        return false;
    }
    find_shifts(d, shifts);
    lg_weighting weighting = d->weighting;
    weighting.shifts = shifts;
    lg_design *parts = d->open_parts(d->store, backend, &weighting);
    if (parts) {
        parts->ops->stage(parts, y, probe, moments, (lg_matrix){0});
        parts->ops->close_design(parts);
    }
    for (int64_t j = 0; j < d->base.cols; j++) {
        moments[j].shift = shifts[j];
    }
    free(shifts);
    return lg_healthy(backend);
}

static bool stage(lg_design *design, const double *y, const double *probe, lg_moments *moments,
                  lg_matrix gram) {
    whole *d = (whole *)design;
    lg_scaling *scalings = lg_host_room(&d->pool, &d->scalings, design->cols, sizeof *scalings);
    if (!scalings || !survey(d, y, probe, moments)) {
        return false;
    }
    bool finite = true;
    for (int64_t j = 0; j < design->cols; j++) {
        scalings[j] = lg_scaling_of(&moments[j], design->rows, d->weighting.centred);
        finite = finite && isfinite(moments[j].squares);
    }
    d->weighting.scalings = scalings;
    d->parts = d->open_parts(d->store, d->pool.backend, &d->weighting);
    return d->parts &&
           d->parts->ops->stage(d->parts, NULL, NULL, NULL, finite ? gram : (lg_matrix){0}) &&
           (!d->keeps || lg_open_kept(&d->kept, d->store, d->pool.backend, &d->weighting));
}

/* The design to ask about some features, and its names for them. */
typedef struct {
    lg_design *design; /* NULL once the back end has failed */
    const int32_t *features;
} holder;

static holder find_holder(lg_design *design, const int32_t *features, int64_t count, bool fetch) {
    whole *d = (whole *)design;
    const int32_t *slots = d->keeps && features && count > 0 && lg_healthy(d->pool.backend)
                               ? lg_find_kept(&d->kept, features, count, fetch)
                               : NULL;
    if (!lg_healthy(d->pool.backend)) {
        return (holder){0};
    }
    return slots ? (holder){d->kept.design, slots} : (holder){d->parts, features};
}

static void extend_gram(lg_design *design, const int32_t *features, int64_t known, lg_matrix gram) {
    const holder h = find_holder(design, features, gram.cols, true);
    if (h.design) {
        h.design->ops->extend_gram(h.design, h.features, known, gram);
    }
}

static void subtract_fit(lg_design *design, const int32_t *features, lg_matrix w,
                         lg_matrix residuals) {
    const holder h = find_holder(design, features, w.rows, true);
    if (h.design) {
        h.design->ops->subtract_fit(h.design, h.features, w, residuals);
    }
}

/* Features that are only being checked stay where they are. */
static void correlate(lg_design *design, const int32_t *features, lg_matrix residuals,
                      lg_matrix gradients) {
    const holder h = find_holder(design, features, gradients.rows, false);
    if (h.design) {
        h.design->ops->correlate(h.design, h.features, residuals, gradients);
    }
}

static void close_design(lg_design *design) {
    whole *d = (whole *)design;
    if (d->parts) {
        d->parts->ops->close_design(d->parts);
    }
    lg_close_kept(&d->kept);
    lg_release_pool(&d->pool);
    free(d);
}

static const lg_design_ops OPS = {stage, extend_gram, subtract_fit, correlate,
                                  .close_design = close_design};

lg_design *lg_open_whole(lg_store *store, lg_open_parts *open_parts, bool keeps,
                         lg_backend *backend, const lg_weighting *weighting) {
    whole *d = lg_allocate(backend->config.error, 1, sizeof *d);
    if (!d) {
        return NULL;
    }
    *d = (whole){.base = {&OPS, store->rows, store->cols},
                 .pool = {backend, NULL},
                 .store = store,
                 .open_parts = open_parts,
                 .weighting = *weighting,
                 .keeps = keeps};
    return &d->base;
}
