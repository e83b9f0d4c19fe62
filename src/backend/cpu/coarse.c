/* A copy of a dense Z in 16 bits, for the steps of an iteration that is corrected against X. */
#include "backend/cpu/dense.h"
#include "base/vectors.h"

#include <string.h>

/* Below this many rows, a column's work is mostly that of beginning it. */
enum { FEWEST_ROWS = 4 * LG_COARSE_RUN };

static int64_t length_of(const lg_design *design) {
    return lg_round_up(design->rows, LG_COARSE_RUN);
}

static int64_t width_of(const lg_design *design) { return lg_round_up(design->cols, LG_GROUP); }

/* In doubles: a unit for each column, and then the pairs. */
static int64_t size_of(const lg_design *design) {
    return width_of(design) * (1 + length_of(design) / 4);
}

static uint32_t *pairs_of(const dense_design *d) {
    return (uint32_t *)(d->coarse + width_of(&d->panels.base));
}

bool lg_can_coarsen(const dense_design *d) {
    const lg_design *design = &d->panels.base;
    return design->rows >= FEWEST_ROWS &&
           8 * (double)size_of(design) <= lg_affordable(&d->panels, LG_ROUGH_SHARE);
}

typedef struct {
    const dense_design *design;
    int64_t at_once; /* columns */
    double *panels;
} coarsening;

static void coarsen_part(void *job, int part, int parts) {
    const coarsening *c = job;
    const lg_panel_design *d = &c->design->panels;
    const int64_t length = length_of(&d->base);
    const lg_range own = lg_share(width_of(&d->base), LG_GROUP, part, parts);
    const lg_matrix panel = lg_dense(c->panels + part * length * c->at_once, length, c->at_once);
    lg_cpu_clear(lg_rows(panel, d->base.rows, length - d->base.rows));
    for (int64_t col = own.first; col < own.first + own.count; col += panel.cols) {
        const int64_t cols = lg_imax(0, lg_imin(panel.cols, d->base.cols - col));
        d->stage_panel(d, NULL, 0, col, lg_part(panel, 0, 0, d->base.rows, cols));
        lg_cpu_clear(lg_columns(panel, cols, panel.cols - cols));
        for (int64_t j = 0; j < panel.cols; j += 2) {
            d->cpu->kernels->coarsen(lg_column(panel, j), length,
                                     pairs_of(c->design) + (col + j) / 2 * length,
                                     c->design->coarse + col + j);
        }
    }
}

double lg_dense_coarsen(lg_design *design) {
    dense_design *d = (dense_design *)design;
    lg_cpu *cpu = d->panels.cpu;
    if (!d->coarse) {
        d->coarse = lg_allocate(cpu->base.config.error, size_of(design), sizeof(double));
        const int team = lg_cpu_team(&cpu->base, 4 * LG_COPY_COST * (double)size_of(design));
        coarsening job = {d, d->panels.by_columns ? 2 : LG_GROUP, NULL};
        job.panels = lg_cpu_scratch(cpu, team * job.at_once * length_of(design));
        lg_run(job.panels ? team : 0, coarsen_part, &job);
    }
    /* Errors are uniform, between plus and minus 2¹⁵ units. */
    const double share = (double)design->rows / (3 * (double)design->cols);
    return lg_healthy(&cpu->base) ? 0x1p15 * lg_norm(design->cols, d->coarse) * sqrt(share) : 0;
}

typedef struct {
    const lg_kernels *kernels;
    lg_coarse_fusion fusion; /* each part's `out` follows the one before */
} stepping;

static void step_part(void *job, int part, int parts) {
    const stepping *s = job;
    lg_coarse_fusion own = s->fusion;
    const lg_range cols = lg_share(own.count, LG_GROUP, part, parts);
    own.first = cols.first;
    own.count = cols.count;
    own.out += part * own.length;
    memset(own.out, 0, (size_t)own.length * sizeof *own.out);
    s->kernels->fuse_coarse(&own);
}

/* The vectors by row are scaled to suit single precision. */
LG_VECTORISED void lg_dense_coarse_step(lg_design *design, const lg_fused_step *r) {
    const dense_design *d = (const dense_design *)design;
    lg_cpu *cpu = d->panels.cpu;
    const int64_t rows = design->rows, length = length_of(design), width = width_of(design);
    const int team = lg_cpu_team(&cpu->base, LG_COPY_COST * (double)size_of(design));
    double *slopes = lg_cpu_scratch(cpu, 2 * width + (team + 1) * length / 2);
    if (!slopes || team == 0) {
        return;
    }
    double *values = slopes + width;
    float *in = (float *)(values + width), *out = in + length;
    const double norm = lg_max(lg_norm(rows, r->fit), DBL_MIN), per_norm = 1 / norm;
    for (int64_t i = 0; i < rows; i++) {
        in[i] = (float)(r->fit[i] * per_norm);
    }
    memset(in + rows, 0, (size_t)(length - rows) * sizeof *in);
    memset(slopes, 0, 2 * (size_t)width * sizeof *slopes);
    for (int64_t k = 0; k < r->count; k++) {
        slopes[lg_listed(r->features, k)] = r->step * norm * r->slopes[k];
        values[lg_listed(r->features, k)] = r->w[k];
    }
    const double bound = lg_max(lg_sum_of_sizes(2 * width, slopes), DBL_MIN);
    stepping job = {cpu->kernels,
                    {pairs_of(d), length, 0, width, d->coarse, slopes, 1 / bound, values, in, out}};
    lg_run(team, step_part, &job);
    for (int64_t k = 0; k < r->count; k++) {
        r->w[k] = values[lg_listed(r->features, k)];
    }
    memset(r->next_fit, 0, (size_t)rows * sizeof *r->next_fit);
    for (int part = 0; part < team; part++, out += length) {
        for (int64_t i = 0; i < rows; i++) {
            r->next_fit[i] += bound * out[i];
        }
    }
    cpu->base.flops += 4 * (double)rows * (double)r->count;
}
