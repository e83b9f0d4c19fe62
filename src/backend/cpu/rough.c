/* A copy of Z in 16 bits, for the passes that only screen. It is made of strips of columns, each
 * cut into blocks of rows. */
#include "backend/cpu/panels.h"

#include <string.h>

enum { PANEL_SIZE = LG_ROUGH_ROWS * LG_ROUGH_COLS, WIDEST_READ = 32 };

/* In doubles, for a strip with so many rows. */
static int64_t strip_size(int64_t rows) {
    return LG_ROUGH_COLS * ((rows + LG_ROUGH_ROWS - 1) / LG_ROUGH_ROWS) +
           LG_ROUGH_COLS / 2 * ((rows + 1) / 2);
}

static lg_rough_block *block_of(double *strip, int64_t row) {
    return (lg_rough_block *)(strip + strip_size(row));
}

typedef struct {
    const lg_panel_design *design;
    bool is_made;
    double *residuals; /* a strip */
    lg_matrix gradients;
    double *panels;
} estimating;

/* Rounds a panel whose leading part is filled, once zeros have been put round that. */
static void round_panel(const lg_kernels *kernels, lg_matrix part, lg_rough_block *block) {
    const int64_t rows = lg_round_up(part.rows, WIDEST_READ);
    lg_cpu_clear(lg_rows(part, part.rows, rows - part.rows));
    lg_cpu_clear(lg_part(part, 0, part.cols, rows, LG_ROUGH_COLS - part.cols));
    kernels->round(part.data, part.rows, block);
}

static void estimate_strip(const estimating *e, int64_t col, double *panel) {
    const lg_panel_design *d = e->design;
    const int64_t rows = d->base.rows, cols = lg_imin(LG_ROUGH_COLS, d->base.cols - col);
    double *strip = d->rough + col / LG_ROUGH_COLS * strip_size(rows);
    _Alignas(LG_CACHE_LINE) double sums[LG_ROUGH_COLS][LG_ROUGH_COLS];
    memset(sums, 0, (size_t)lg_round_up(e->gradients.cols, LG_GROUP) * sizeof *sums);
    for (int64_t row = 0; row < rows; row += LG_ROUGH_ROWS) {
        const lg_matrix part = {panel, lg_imin(LG_ROUGH_ROWS, rows - row), cols, LG_ROUGH_ROWS};
        if (!e->is_made) {
            d->stage_panel(d, NULL, row, col, part);
            round_panel(d->cpu->kernels, part, block_of(strip, row));
        }
        d->cpu->kernels->add_rough(block_of(strip, row), block_of(e->residuals, row), part.rows,
                                   e->gradients.cols, sums);
    }
    for (int64_t k = 0; k < e->gradients.cols; k++) {
        memcpy(lg_column(e->gradients, k) + col, sums[k], (size_t)cols * sizeof(double));
    }
}

static void estimate_part(void *job, int part, int parts) {
    const estimating *e = job;
    const lg_range cols = lg_share(e->gradients.rows, LG_ROUGH_COLS, part, parts);
    for (int64_t col = cols.first; col < cols.first + cols.count; col += LG_ROUGH_COLS) {
        estimate_strip(e, col, e->panels + (int64_t)part * PANEL_SIZE);
    }
}

bool lg_panel_estimate(lg_design *design, lg_matrix residuals, lg_matrix gradients) {
    lg_panel_design *d = (lg_panel_design *)design;
    lg_backend *backend = &d->cpu->base;
    const int64_t rows = design->rows, strip = strip_size(rows);
    const int64_t size = (design->cols + LG_ROUGH_COLS - 1) / LG_ROUGH_COLS * strip;
    const bool is_made = d->rough != NULL;
    if (!is_made && 8 * (double)size <= lg_affordable(d, LG_ROUGH_SHARE)) {
        d->rough = lg_allocate(backend->config.error, size, sizeof(double));
    }
    const int team = lg_cpu_team(backend, LG_COPY_COST * (double)size);
    double *scratch = d->rough ? lg_cpu_scratch(d->cpu, (int64_t)team * PANEL_SIZE + strip) : NULL;
    if (!scratch) {
        return false;
    }
    estimating job = {d, is_made, scratch + (int64_t)team * PANEL_SIZE, gradients, scratch};
    for (int64_t row = 0; row < rows; row += LG_ROUGH_ROWS) {
        const lg_matrix part = {scratch, lg_imin(LG_ROUGH_ROWS, rows - row), residuals.cols,
                                LG_ROUGH_ROWS};
        lg_cpu_gather(backend, part, lg_rows(residuals, row, part.rows), NULL, NULL);
        round_panel(d->cpu->kernels, part, block_of(job.residuals, row));
    }
    lg_run(team, estimate_part, &job);
    backend->flops += 2 * (double)rows * (double)gradients.rows * (double)gradients.cols;
    return true;
}
