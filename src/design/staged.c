#include "design/staged.h"

#include "backend/host_algebra.h"
#include "base/vectors.h"
#include "design/sparse.h"

#include <string.h>

/* Columns are staged this many rows at a time, so that an output that lies by rows stays in cache.
 */
enum { STRIP = 256, COLUMNS_PER_POLL = 256 };

lg_design *lg_reserve_design(const lg_staged *z, lg_backend *backend) {
    const lg_source *source = lg_source_of(z->x);
    return source->open ? source->open(backend, z->x, z->weighting) : NULL;
}

bool lg_stage_design(const lg_staged *z, lg_backend *backend, lg_design **design, lg_sparse *copy,
                     const double *y, const double *probe, lg_moments *moments, lg_matrix gram) {
    if (*design) {
        return (*design)->ops->stage(*design, y, probe, moments, gram);
    }
    if (lg_stage_sparse(copy, z->x, z->weighting, y, probe, moments, &backend->config)) {
        *design = backend->ops->open_sparse(backend, copy);
    }
    int32_t *all =
        *design && gram.data ? lg_allocate(backend->config.error, gram.cols, sizeof *all) : NULL;
    for (int32_t j = 0; all && j < gram.cols; j++) {
        all[j] = j;
    }
    if (all) {
        (*design)->ops->extend_gram(*design, all, 0, gram);
    }
    free(all);
    return lg_healthy(backend);
}

lg_design *lg_reopen_design(const lg_staged *z, lg_backend *backend) {
    if (z->copy->start) {
        return backend->ops->open_sparse(backend, z->copy);
    }
    lg_scaling *scalings = lg_allocate(backend->config.error, z->x->cols, sizeof *scalings);
    for (int64_t j = 0; scalings && j < z->x->cols; j++) {
        scalings[j] = (lg_scaling){z->centre[j], z->scale[j]};
    }
    lg_weighting known = *z->weighting;
    known.scalings = scalings;
    lg_design *design = scalings ? lg_source_of(z->x)->open(backend, z->x, &known) : NULL;
    if (design) {
        design->ops->stage(design, NULL, NULL, NULL, (lg_matrix){0});
    }
    free(scalings);
    return design;
}

/* ---- Elements ---- */

/* `out` holds X's values so far. */
LG_VECTORISED static void stage_column(const lg_staged *z, int64_t col, double factor,
                                       lg_picks rows, double *out, int64_t step) {
    const double centre = z->centre[col], scale = z->scale[col] * factor;
    const double *root_weights = z->weighting->root_weights;
    for (int64_t i = 0; i < rows.count; i++) {
        out[i * step] = (out[i * step] - centre) * scale;
    }
    for (int64_t i = 0; root_weights && i < rows.count; i++) {
        out[i * step] *= root_weights[lg_pick(rows, i)];
    }
}

void lg_read_staged(const lg_staged *z, const double *factors, lg_reading reading) {
    if (!z->copy->start) {
        lg_read(z->x, reading);
    }
    for (int64_t done = 0; done < reading.rows.count; done += STRIP) {
        const lg_picks rows = {reading.rows.list, reading.rows.first + done,
                               lg_imin(STRIP, reading.rows.count - done)};
        for (int64_t j = 0; j < reading.cols.count; j++) {
            const double factor = factors ? factors[j] : 1;
            double *out = reading.out + done * reading.row_step + j * reading.col_step;
            if (z->copy->start) {
                lg_write_column(z->copy, lg_pick(reading.cols, j), factor,
                                (lg_range){rows.first, rows.count}, out, reading.row_step);
            } else {
                stage_column(z, lg_pick(reading.cols, j), factor, rows, out, reading.row_step);
            }
        }
    }
}

const double *lg_column_in_place(const lg_staged *z, int64_t j) {
    const lassogrid_matrix *x = z->x;
    const bool is_plain = lg_source_of(x) == &lg_dense_source && x->type == LASSOGRID_FLOAT64 &&
                          x->row_stride == 1 && !z->weighting->root_weights;
    return is_plain ? (const double *)x->data + j * x->col_stride : NULL;
}

/* With A = S − q·oᵀ, that is S·Sᵀ − u·qᵀ − q·uᵀ, where u = S·o − ½(o·o)·q. */
void lg_row_gram_by_entries(const lg_staged *z, lg_picks cols, const double *factors,
                            lg_matrix gram, const lg_backend_config *config) {
    const lg_sparse *x = z->copy;
    double *u = lg_allocate(config->error, gram.rows, sizeof *u), offsets = 0;
    if (!u) {
        return;
    }
    memset(u, 0, (size_t)gram.rows * sizeof *u);
    for (int64_t j = 0; j < gram.cols; j++) {
        memset(lg_column(gram, j), 0, (size_t)(j + 1) * sizeof(double));
    }
    for (int64_t j = 0; j < cols.count && (j % COLUMNS_PER_POLL != 0 || lg_goes_on(config)); j++) {
        const int64_t feature = lg_pick(cols, j), first = x->start[feature];
        const double weight = factors[j] * factors[j];
        for (int64_t at = first; at < x->start[feature + 1]; at++) {
            double *column = lg_column(gram, x->row[at]);
            const double value = weight * x->value[at];
            for (int64_t above = first; above <= at; above++) {
                column[x->row[above]] += value * x->value[above];
            }
            u[x->row[at]] += value * x->offsets[feature];
        }
        offsets += weight * x->offsets[feature] * x->offsets[feature];
    }
    lg_axpy(gram.rows, -0.5 * offsets, x->root_weights, u);
    const lg_matrix sums = lg_dense(u, gram.rows, 1),
                    roots = lg_dense((double *)x->root_weights, gram.rows, 1);
    lg_host_add_upper(gram, -1, sums, LG_SECOND, roots, 0);
    lg_host_add_upper(gram, -1, roots, LG_SECOND, sums, 0);
    free(u);
}

static void reweigh(lg_sparse *to, const lg_sparse *from, const int32_t *features,
                    const double *factors) {
    for (int64_t i = 0; i < to->rows; i++) {
        to->root_weights[i] = from->root_weights[i] * factors[i];
    }
    to->start[0] = 0;
    for (int64_t k = 0, at = 0; k < to->cols; to->start[++k] = at) {
        const int32_t j = features[k];
        to->offsets[k] = j < 0 ? -1 / sqrt((double)to->rows) : from->offsets[j];
        for (int64_t was = from->start[lg_imax(j, 0)]; was < from->start[j + 1]; was++, at++) {
            to->row[at] = from->row[was];
            to->value[at] = from->value[was] * factors[from->row[was]];
        }
    }
}

void lg_weighted_gram_by_entries(const lg_staged *z, lg_backend *backend, const int32_t *features,
                                 const double *factors, int64_t known, lg_matrix gram) {
    lassogrid_error *error = backend->config.error;
    const int64_t first = features[0] < 0, count = gram.cols;
    lg_sparse weighted = {0};
    lg_allocate_sparse(&weighted, z->x->rows, count,
                       lg_listed_entries(z->copy, features + first, count - first), error);
    weighted.offsets = lg_allocate(error, count, sizeof(double));
    weighted.root_weights = lg_allocate(error, weighted.rows, sizeof(double));
    int32_t *all = lg_allocate(error, count, sizeof *all);
    if (all) {
        for (int32_t k = 0; k < count; k++) {
            all[k] = k;
        }
        reweigh(&weighted, z->copy, features, factors);
        lg_design *design = backend->ops->open_sparse(backend, &weighted);
        if (design) {
            design->ops->extend_gram(design, all, known, gram);
            design->ops->close_design(design);
        }
    }
    free(all);
    lg_free_sparse(&weighted);
}

double lg_distance_by_entries(const lg_staged *z, int64_t a, int64_t b, double sign) {
    const lg_sparse *s = z->copy;
    double squares = lg_column_entries(s, a) == lg_column_entries(s, b) ? 0 : INFINITY;
    for (int64_t i = s->start[a], j = s->start[b]; i < s->start[a + 1] && isfinite(squares);
         i++, j++) {
        squares += s->row[i] == s->row[j] ? pow(s->value[i] - sign * s->value[j], 2) : INFINITY;
    }
    return sqrt(squares) + sqrt((double)s->rows) * fabs(s->offsets[a] - sign * s->offsets[b]);
}
