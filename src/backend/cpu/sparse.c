/* Products with a sparse X. The other matrix goes through a bundle of columns at a time. */
#include "backend/cpu/sparse.h"

#include <stdlib.h>

enum { MOST_STEPS = 3 };
/* An entry's product with one column takes as long as this many flops in a dense product. */
static const double ENTRY_COST = 8;

typedef struct sparse_product sparse_product;

/* One thread's share of one bundle. */
typedef struct {
    const sparse_product *product;
    const lg_kernels *kernels;
    lg_matrix in, out; /* the bundle's columns of each */
    lg_bundle by_row, by_feature;
    int slice, slices;
    lg_line earlier; /* what the step before left in `sum`, over all slices */
    lg_line sum;     /* starts at 0 */
} share;

typedef void step(share *s);

struct sparse_product {
    const lg_sparse_design *design;
    const int32_t *features;
    lg_matrix in, out;
    step *steps[MOST_STEPS]; /* each waits for all slices of the one before */
    int64_t feature_lines;   /* that the steps need in `by_feature` */
    bool whole;              /* whether a bundle's steps cannot be sliced */

    /* Set as the product runs. */
    int slices, step;
    int64_t bundle_size;
    double *room;
    lg_line *sums[2]; /* by part, for even and odd steps */
};

static lg_range slice_of(const share *s, int64_t lines) {
    return lg_share(lines, LG_WINDOW, s->slice, s->slices);
}

static void interleave_input(share *s, lg_bundle to, const double *factors) {
    const lg_range rows = slice_of(s, s->in.rows);
    to.lines += rows.first * to.width;
    s->kernels->interleave(lg_rows(s->in, rows.first, rows.count), to, factors + rows.first,
                           &s->sum);
}

static void interleave_residuals(share *s) {
    interleave_input(s, s->by_row, s->product->design->z.root_weights);
}

static void interleave_weights(share *s) {
    interleave_input(s, s->by_feature, s->product->design->selection.offsets);
}

static void gather_fits(share *s) {
    const lg_sorted_columns *rows = &s->product->design->selection.rows;
    const lg_range slice = slice_of(s, rows->z.cols);
    lg_sparse_window window = {.z = &rows->z, .places = rows->places, .listed = rows->z.cols};
    for (int64_t done = 0; done < slice.count; done += LG_WINDOW) {
        window.first = slice.first + done;
        window.count = lg_imin(LG_WINDOW, slice.count - done);
        s->kernels->gather(&window, s->by_feature, &s->earlier,
                           s->by_row.lines + window.first * s->by_row.width, &s->sum);
    }
}

static void gather_output(share *s, lg_sparse_window window) {
    _Alignas(64) double lines[LG_WINDOW * LG_WIDE];
    const lg_range slice = slice_of(s, s->out.rows);
    window.listed = s->out.rows;
    for (int64_t done = 0; done < slice.count; done += LG_WINDOW) {
        window.first = slice.first + done;
        window.count = lg_imin(LG_WINDOW, slice.count - done);
        s->kernels->gather(&window, s->by_row, &s->earlier, lines, &s->sum);
        s->kernels->deinterleave((lg_bundle){lines, s->by_row.width},
                                 lg_rows(s->out, window.first, window.count));
    }
}

static void gather_listed(share *s) {
    const sparse_product *p = s->product;
    gather_output(s, (lg_sparse_window){.z = &p->design->z, .features = p->features});
}

static void gather_selected(share *s) {
    const lg_sorted_columns *columns = &s->product->design->selection.columns;
    gather_output(s, (lg_sparse_window){.z = &columns->z, .places = columns->places});
}

static void scatter_weights(share *s) {
    s->kernels->interleave(s->out, s->by_row, NULL, NULL);
    s->kernels->scatter(&s->product->design->z, s->product->features, s->in, s->by_row);
    s->kernels->deinterleave(s->by_row, s->out);
}

static int width_for(int64_t cols) { return cols > LG_NARROW ? LG_WIDE : cols > 1 ? LG_NARROW : 1; }

static void take_step(const sparse_product *p, int number, int part, lg_range cols) {
    const int bundle = part / p->slices, width = width_for(cols.count);
    double *room = p->room + bundle * p->bundle_size;
    share s = {.product = p,
               .kernels = p->design->panels.cpu->kernels,
               .in = lg_columns(p->in, cols.first, cols.count),
               .out = lg_columns(p->out, cols.first, cols.count),
               .by_row = {room, width},
               .by_feature = {room + p->design->z.rows * width, width},
               .slice = part % p->slices,
               .slices = p->slices};
    for (int slice = 0; number > 0 && slice < p->slices; slice++) {
        for (int k = 0; k < LG_WIDE; k++) {
            s.earlier.lane[k] += p->sums[(number - 1) % 2][bundle * p->slices + slice].lane[k];
        }
    }
    p->steps[number](&s);
    p->sums[number % 2][part] = s.sum;
}

static void one_step(void *job, int part, int parts) {
    const sparse_product *p = job;
    take_step(p, p->step, part, lg_share(p->in.cols, 1, part / p->slices, parts / p->slices));
}

static void all_steps(void *job, int part, int parts) {
    const sparse_product *p = job;
    const lg_range own = lg_share(p->in.cols, 1, part, parts);
    for (int64_t done = 0; done < own.count; done += LG_WIDE) {
        const lg_range cols = {own.first + done, lg_imin(LG_WIDE, own.count - done)};
        for (int number = 0; number < MOST_STEPS && p->steps[number]; number++) {
            take_step(p, number, part, cols);
        }
    }
}

/* A thread takes the same columns as in a FISTA step, so they stay in its cache. Only where they
 * are too few do threads share a bundle. */
static void run(sparse_product p, int64_t entries) {
    lg_cpu *cpu = p.design->panels.cpu;
    const int64_t cols = p.in.cols;
    const double work = ENTRY_COST * (double)(entries + p.in.rows + p.out.rows);
    const int team = lg_cpu_team(&cpu->base, work * (double)lg_round_up(cols, LG_NARROW));
    const int groups = (int)lg_imin(team, (cols + LG_NARROW - 1) / LG_NARROW);
    const int width = groups > 0 ? width_for((cols + groups - 1) / groups) : 1;
    p.bundle_size = lg_round_up((p.design->z.rows + p.feature_lines) * width, LG_WIDE);
    double *room = lg_cpu_scratch(cpu, 2 * team * LG_WIDE + groups * p.bundle_size);
    if (!room || groups == 0) {
        return;
    }
    p.sums[0] = (lg_line *)room;
    p.sums[1] = p.sums[0] + team;
    p.room = (double *)(p.sums[1] + team);
    p.slices = p.whole ? 1 : team / groups;
    if (p.slices == 1) {
        lg_run(groups, all_steps, &p);
    }
    for (p.step = 0; p.slices > 1 && p.step < MOST_STEPS && p.steps[p.step]; p.step++) {
        lg_run(groups * p.slices, one_step, &p);
    }
    cpu->base.flops += 2 * (double)entries * (double)cols;
}

static void subtract_fit(lg_design *design, const int32_t *features, lg_matrix w,
                         lg_matrix residuals) {
    const lg_sparse_design *d = lg_sparse_of(design);
    run((sparse_product){d, features, w, residuals, .steps = {scatter_weights}, .whole = true},
        lg_listed_entries(&d->z, features, w.rows));
}

static void correlate(lg_design *design, const int32_t *features, lg_matrix residuals,
                      lg_matrix gradients) {
    const lg_sparse_design *d = lg_sparse_of(design);
    run((sparse_product){d, features, residuals, gradients,
                         .steps = {interleave_residuals, gather_listed}},
        lg_listed_entries(&d->z, features, gradients.rows));
}

static void gram_product(lg_design *design, const int32_t *features, lg_matrix w, lg_matrix q) {
    lg_sparse_design *d = lg_sparse_of(design);
    if (lg_select_features(d, features, w.rows)) {
        run((sparse_product){d, features, w, q,
                             .steps = {interleave_weights, gather_fits, gather_selected},
                             .feature_lines = w.rows},
            2 * d->selection.columns.z.start[w.rows]);
    }
}

static void close_design(lg_design *design) {
    lg_sparse_design *d = lg_sparse_of(design);
    lg_free_selection(&d->selection);
    lg_free_kept_columns(&d->panels);
    free(d);
}

static const lg_design_ops OPS = {.extend_gram = lg_sparse_extend_gram,
                                  .subtract_fit = subtract_fit,
                                  .correlate = correlate,
                                  .close_design = close_design,
                                  .gram_product = gram_product,
                                  .fused_step = lg_sparse_step};

lg_design *lg_cpu_open_sparse(lg_backend *backend, const lg_sparse *x) {
    lg_sparse_design *d = lg_allocate(backend->config.error, 1, sizeof *d);
    if (!d) {
        return NULL;
    }
    const double entry_bytes = sizeof *x->row + sizeof *x->value;
    *d = (lg_sparse_design){.panels = {.base = {&OPS, x->rows, x->cols},
                                       .cpu = lg_cpu_of(backend),
                                       .stage_panel = lg_sparse_stage_panel,
                                       .by_columns = true,
                                       .bytes = entry_bytes * (double)x->start[x->cols]},
                            .z = *x};
    return &d->panels.base;
}
