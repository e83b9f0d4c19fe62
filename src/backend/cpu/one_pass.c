/* A tall X's moments and Gram matrix, in one pass. Columns are centred on a guess at their means,
 * and the Gram matrix is corrected once the means are known. */
#include "backend/cpu/dense.h"

#include <stdlib.h>
#include <string.h>

enum {
    SAMPLES = 256,              /* rows that the guess comes from */
    FEWEST_ROWS = 64 * SAMPLES, /* from where those cost much less than a pass */
    LINES = 32                  /* columns or rows that stay in cache between their two readings */
};
/* A guess that is off by over this share of a standard deviation would cost digits. */
static const double WORST_GUESS = 0.5;

typedef struct {
    const dense_design *design;
    const double *y, *probe;
    lg_moments *moments; /* a thread's own */
} surveyor;

static lg_region region_of(const dense_design *d, lg_range rows, lg_range cols) {
    return (lg_region){&d->x,      rows.first, rows.count,
                       cols.first, cols.count, d->weighting.root_weights};
}

static void survey_and_stage(const void *context, int64_t first_row, int64_t first_col,
                             lg_matrix out) {
    const surveyor *s = context;
    const lg_panel_design *d = &s->design->panels;
    const int64_t height = d->by_columns ? out.rows : LINES,
                  width = d->by_columns ? LINES : out.cols;
    for (int64_t row = 0; row < out.rows; row += height) {
        for (int64_t col = 0; col < out.cols; col += width) {
            const lg_range rows = {first_row + row, lg_imin(height, out.rows - row)};
            const lg_range cols = {first_col + col, lg_imin(width, out.cols - col)};
            d->stage_panel(d, NULL, rows.first, cols.first,
                           lg_part(out, row, col, rows.count, cols.count));
            d->cpu->kernels->moments(region_of(s->design, rows, cols), s->y, s->probe,
                                     s->moments + cols.first);
        }
    }
}

/* Rows are sampled by the golden ratio, which keeps in step with no period of the data. */
static void guess_centres(dense_design *d, const surveyor *s) {
    double mass = 0;
    for (int sample = 0; sample < SAMPLES; sample++) {
        const int64_t row = (int64_t)(fmod(sample * 0.6180339887498949, 1) * (double)d->x.rows);
        d->panels.cpu->kernels->moments(region_of(d, (lg_range){row, 1}, (lg_range){0, d->x.cols}),
                                        s->y, s->probe, s->moments);
        mass += d->weighting.root_weights ? pow(d->weighting.root_weights[row], 2) : 1;
    }
    for (int64_t j = 0; j < d->x.cols; j++) {
        const double shift = s->moments[j].shift;
        d->centre[j] = shift + (mass > 0 ? s->moments[j].sum / mass : 0);
        d->scale[j] = 1;
        s->moments[j] = (lg_moments){.shift = shift};
    }
}

/* With c the guess, Z's column is (x − c + offset)·scale, and `sums` are those of x − c. */
static bool correct_gram(dense_design *d, const lg_moments *moments, double *sums, lg_matrix gram) {
    const double rows = (double)d->x.rows;
    double *offsets = d->centre, *scales = d->scale;
    for (int64_t j = 0; j < gram.cols; j++) {
        const lg_scaling scaling = lg_scaling_of(&moments[j], d->x.rows, d->weighting.centred);
        sums[j] = moments[j].sum + rows * (moments[j].shift - d->centre[j]);
        offsets[j] = d->centre[j] - scaling.centre;
        scales[j] = scaling.scale;
        if (!(fabs(sums[j]) * scales[j] <= WORST_GUESS * sqrt(rows))) {
            return false;
        }
        double *column = lg_column(gram, j);
        const double total = sums[j] + rows * offsets[j];
        for (int64_t i = 0; i <= j; i++) {
            column[i] =
                (column[i] + (offsets[i] * total + offsets[j] * sums[i])) * scales[i] * scales[j];
        }
    }
    return true;
}

bool lg_surveys_with_gram(const dense_design *d, lg_matrix gram) {
    return gram.data && !d->weighting.shifts && d->x.rows >= FEWEST_ROWS;
}

bool lg_survey_with_gram(dense_design *d, const double *y, const double *probe, lg_moments *moments,
                         lg_matrix gram) {
    lg_cpu *cpu = d->panels.cpu;
    const int64_t cols = d->x.cols;
    lg_gram_sum sum = lg_plan_gram(&d->panels, gram);
    lg_moments *others = lg_allocate(cpu->base.config.error, (sum.team - 1) * cols, sizeof *others);
    double *room = lg_cpu_scratch(cpu, lg_gram_room(&sum));
    if (!room) {
        free(others);
        return false;
    }
    cpu->kernels->shifts(region_of(d, (lg_range){0, d->x.rows}, (lg_range){0, cols}),
                         d->weighting.shift_rows, moments);
    surveyor team[LG_BLAS_CALLERS] = {{d, y, probe, moments}};
    guess_centres(d, team);
    for (int part = 1; part < sum.team; part++) {
        team[part] = (surveyor){d, y, probe, others + (part - 1) * cols};
        memcpy(team[part].moments, moments, (size_t)cols * sizeof *moments);
    }
    sum.read = survey_and_stage;
    sum.context = team;
    sum.context_size = sizeof *team;
    bool done = lg_sum_gram(&sum, room, &cpu->base.config);
    for (int64_t i = 0; i < (sum.team - 1) * cols; i++) {
        lg_add_moments(&moments[i % cols], others[i]);
    }
    free(others);
    cpu->base.flops += (double)d->x.rows * (double)cols * (double)cols;
    done = done && correct_gram(d, moments, room, gram);
    lg_mirror_gram(gram, 0, done ? sum.team : 0);
    return done;
}
