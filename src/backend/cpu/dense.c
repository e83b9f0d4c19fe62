/* The dense design: X's statistics, and its products with weights and residuals. X stays where the
 * caller has it, and is staged a panel at a time. */
#include "backend/cpu/dense.h"

#include <stdlib.h>
#include <string.h>

/* A staged panel of this shape, 128 kB, stays in L2. */
enum { PANEL_ROWS = 256, PANEL_COLS = 64, PANEL_SIZE = PANEL_ROWS * PANEL_COLS };

/* A pass is shared out by columns, unless they are too few. Then it goes by rows, and every thread
 * has sums of its own. */
enum { FEW_COLUMNS = 512 };

static lg_region region_at(const dense_design *d, lg_range rows, lg_range cols) {
    return (lg_region){&d->x,      rows.first, rows.count,
                       cols.first, cols.count, d->weighting.root_weights};
}

static void stage_panel(const lg_panel_design *design, const int32_t *features, int64_t first_row,
                        int64_t first_col, lg_matrix out) {
    const dense_design *d = (const dense_design *)design;
    const lg_region region =
        region_at(d, (lg_range){first_row, out.rows}, (lg_range){first_col, out.cols});
    design->cpu->kernels->stage(region, features, d->centre, d->scale, out);
}

static bool splits_rows(int64_t rows, int64_t cols, int team) {
    return team > 1 && cols < (int64_t)FEW_COLUMNS * team && rows >= (int64_t)PANEL_ROWS * team;
}

static lg_region region_of(const dense_design *d, int64_t cols, int part, int parts) {
    const bool by_rows = splits_rows(d->x.rows, cols, parts);
    const lg_range range = lg_share(by_rows ? d->x.rows : cols, LG_GROUP, part, parts);
    return by_rows ? region_at(d, range, (lg_range){0, cols})
                   : region_at(d, (lg_range){0, d->x.rows}, range);
}

static int team_for_pass(const dense_design *d, int64_t cols) {
    return lg_cpu_team(&d->panels.cpu->base, LG_COPY_COST * (double)d->x.rows * (double)cols);
}

typedef struct {
    const dense_design *design;
    const double *y, *probe;
    lg_moments *moments, *private_moments;
} surveying;

static void survey_part(void *job, int part, int parts) {
    const surveying *s = job;
    const lassogrid_matrix *x = &s->design->x;
    const lg_region region = region_of(s->design, x->cols, part, parts);
    lg_moments *moments = part > 0 && s->private_moments ? s->private_moments + (part - 1) * x->cols
                                                         : s->moments + region.first_col;
    const lg_weighting *weighting = &s->design->weighting;
    for (int64_t j = 0; weighting->shifts && j < region.cols; j++) {
        moments[j] = (lg_moments){.shift = weighting->shifts[region.first_col + j]};
    }
    if (!weighting->shifts) {
        s->design->panels.cpu->kernels->shifts(region, weighting->shift_rows, moments);
    }
    s->design->panels.cpu->kernels->moments(region, s->y, s->probe, moments);
}

static bool survey(const dense_design *d, const double *y, const double *probe,
                   lg_moments *moments) {
    const int64_t cols = d->x.cols;
    const int team = team_for_pass(d, cols);
    const int64_t extra = splits_rows(d->x.rows, cols, team) ? (team - 1) * cols : 0;
    double *scratch =
        lg_cpu_scratch(d->panels.cpu, extra * (int64_t)(sizeof *moments / sizeof(double)));
    if (!scratch) {
        return false;
    }
    surveying job = {d, y, probe, moments, extra > 0 ? (lg_moments *)scratch : NULL};
    lg_run(team, survey_part, &job);
    for (int64_t i = 0; i < extra; i++) {
        lg_add_moments(&moments[i % cols], job.private_moments[i]);
    }
    return true;
}

static bool stage(lg_design *design, const double *y, const double *probe, lg_moments *moments,
                  lg_matrix gram) {
    dense_design *d = (dense_design *)design;
    const lg_scaling *given = d->weighting.scalings;
    bool has_gram = false;
    if (!given && lg_surveys_with_gram(d, gram)) {
        has_gram = lg_survey_with_gram(d, y, probe, moments, gram);
    } else if (!given && !survey(d, y, probe, moments)) {
        return false;
    }
    bool finite = true;
    for (int64_t j = 0; j < d->x.cols; j++) {
        const lg_scaling scaling =
            given ? given[j] : lg_scaling_of(&moments[j], d->x.rows, d->weighting.centred);
        d->centre[j] = scaling.centre;
        d->scale[j] = scaling.scale;
        finite = finite && (given || isfinite(moments[j].squares));
    }
    if (gram.data && finite && !has_gram) {
        lg_panel_extend_gram(design, NULL, 0, gram);
    }
    return lg_healthy(&d->panels.cpu->base);
}

typedef struct {
    const dense_design *design;
    const int32_t *features;
    lg_matrix residuals, other; /* the weights, or the gradients */
    double *panels, *private_sums;
} passing;

static void fit_part(void *job, int part, int parts) {
    const passing *p = job;
    const lg_range rows = lg_share(p->residuals.rows, LG_GROUP, part, parts);
    for (int64_t done = 0; done < rows.count; done += PANEL_ROWS) {
        const int64_t row = rows.first + done, height = lg_imin(PANEL_ROWS, rows.count - done);
        for (int64_t col = 0; col < p->other.rows; col += PANEL_COLS) {
            const lg_matrix panel = {p->panels + (int64_t)part * PANEL_SIZE, height,
                                     lg_imin(PANEL_COLS, p->other.rows - col), PANEL_ROWS};
            stage_panel(&p->design->panels, p->features, row, col, panel);
            p->design->panels.cpu->kernels->product(lg_rows(p->residuals, row, height), -1, panel,
                                                    NULL, lg_rows(p->other, col, panel.cols));
        }
    }
}

/* Does the product from the kept columns, if all the features are among them. */
static bool subtract_kept_fit(lg_panel_design *d, const int32_t *features, lg_matrix w,
                              lg_matrix residuals) {
    int32_t *cols = (int32_t *)lg_cpu_scratch(d->cpu, w.rows);
    if (!cols || !features || d->kept.cols == 0) {
        return false;
    }
    for (int64_t i = 0; i < w.rows; i++) {
        cols[i] = d->kept_at[features[i]];
        if (cols[i] < 0) {
            return false;
        }
    }
    lg_cpu_subtract_product(&d->cpu->base, residuals, d->kept, cols, w);
    return true;
}

static void subtract_fit(lg_design *design, const int32_t *features, lg_matrix w,
                         lg_matrix residuals) {
    dense_design *d = (dense_design *)design;
    if (subtract_kept_fit(&d->panels, features, w, residuals)) {
        return;
    }
    if (w.cols == 1 && lg_takes_vector(d, w.rows)) {
        lg_subtract_one_fit(d, features, w, residuals.data);
        return;
    }
    const int team = team_for_pass(d, w.rows);
    passing job = {
        d, features, residuals, w, lg_cpu_scratch(d->panels.cpu, (int64_t)team * PANEL_SIZE), NULL};
    if (job.panels) {
        lg_run(team, fit_part, &job);
        d->panels.cpu->base.flops += 2 * (double)d->x.rows * (double)w.rows * (double)w.cols;
    }
}

/* For listed features, and for an X with no stride of 1. */
static void correlate_staged(const passing *p, lg_region region, double *room, lg_matrix out) {
    for (int64_t done = 0; done < region.rows; done += PANEL_ROWS) {
        const int64_t row = region.first_row + done;
        const int64_t height = lg_imin(PANEL_ROWS, region.rows - done);
        for (int64_t col = 0; col < region.cols; col += PANEL_COLS) {
            const int64_t width = lg_imin(PANEL_COLS, region.cols - col);
            const lg_matrix panel = {room, height, width, PANEL_ROWS};
            stage_panel(&p->design->panels, p->features, row, region.first_col + col, panel);
            p->design->panels.cpu->kernels->inner(lg_rows(out, col, width), 1, panel,
                                                  lg_rows(p->residuals, row, height), width,
                                                  (lg_matrix){0});
        }
    }
}

static lg_matrix private_sums(const passing *p, int part) {
    return lg_dense(p->private_sums + (part - 1) * p->other.rows * p->other.cols, p->other.rows,
                    p->other.cols);
}

static void correlate_part(void *job, int part, int parts) {
    const passing *p = job;
    const dense_design *d = p->design;
    const lg_region region = region_of(d, p->other.rows, part, parts);
    const lg_matrix out = part > 0 && p->private_sums
                              ? private_sums(p, part)
                              : lg_rows(p->other, region.first_col, region.cols);
    lg_cpu_clear(out);
    if (!p->features && (d->x.row_stride == 1 || d->x.col_stride == 1)) {
        d->panels.cpu->kernels->correlate(
            region, d->centre, d->scale, lg_rows(p->residuals, region.first_row, region.rows), out);
    } else {
        correlate_staged(p, region, p->panels + (int64_t)part * PANEL_SIZE, out);
    }
}

static void correlate(lg_design *design, const int32_t *features, lg_matrix residuals,
                      lg_matrix gradients) {
    dense_design *d = (dense_design *)design;
    if (gradients.cols == 1 && lg_takes_vector(d, gradients.rows)) {
        lg_correlate_one(d, features, residuals.data, gradients);
        return;
    }
    const int team = team_for_pass(d, gradients.rows);
    const int extra = splits_rows(d->x.rows, gradients.rows, team) ? team - 1 : 0;
    const int64_t panels = (int64_t)team * PANEL_SIZE;
    double *scratch =
        lg_cpu_scratch(d->panels.cpu, panels + extra * gradients.rows * gradients.cols);
    if (!scratch) {
        return;
    }
    passing job = {d, features, residuals, gradients, scratch, extra ? scratch + panels : NULL};
    lg_run(team, correlate_part, &job);
    for (int part = 1; part <= extra; part++) {
        lg_cpu_add(&d->panels.cpu->base, gradients, private_sums(&job, part));
    }
    d->panels.cpu->base.flops +=
        2 * (double)d->x.rows * (double)gradients.rows * (double)gradients.cols;
}

static void close_design(lg_design *design) {
    dense_design *d = (dense_design *)design;
    free(d->centre);
    free(d->scale);
    free(d->coarse);
    lg_free_kept_columns(&d->panels);
    free(d);
}

static const lg_design_ops OPS = {stage,     lg_panel_extend_gram, subtract_fit,
                                  correlate, close_design,         .estimate = lg_panel_estimate};

lg_design *lg_cpu_open_dense(lg_backend *backend, const lassogrid_matrix *x,
                             const lg_weighting *weighting) {
    lassogrid_error *error = backend->config.error;
    dense_design *d = lg_allocate(error, 1, sizeof *d);
    if (!d) {
        return NULL;
    }
    *d = (dense_design){.panels = {.base = {&d->ops, x->rows, x->cols},
                                   .cpu = lg_cpu_of(backend),
                                   .stage_panel = stage_panel,
                                   .by_columns = x->row_stride == 1,
                                   .array = &d->x,
                                   .bytes = lg_bytes_to_spare(x, lg_matrix_bytes(x))},
                        .ops = OPS,
                        .x = *x,
                        .weighting = *weighting,
                        .centre = lg_allocate(error, x->cols, sizeof(double)),
                        .scale = lg_allocate(error, x->cols, sizeof(double))};
    d->ops.fused_step = lg_can_fuse(x, false) ? lg_dense_step : NULL;
    d->ops.gram_vector = lg_can_fuse(x, true) ? lg_dense_gram_vector : NULL;
    d->ops.coarsen = lg_can_coarsen(d) ? lg_dense_coarsen : NULL;
    d->ops.coarse_step = lg_can_coarsen(d) ? lg_dense_coarse_step : NULL;
    if (!lg_healthy(backend)) {
        close_design(&d->panels.base);
        return NULL;
    }
    return &d->panels.base;
}
