/* A dense design with no Z of its own. Each product stages panels of rows from the resident X,
 * which takes four passes where a product with Z takes one. */
#include "backend/cuda/operations.h"

#include <stdlib.h>

typedef struct {
    lg_design base;
    lg_cuda *cuda;
    lg_design *surveyor;
    lassogrid_matrix x;
    lg_weighting weighting;
    double *root_weights;  /* on the device, or NULL */
    lg_scaling scalings[]; /* by column */
} lean_design;

typedef struct {
    const lean_design *design;
    lg_picking picking; /* with its arrays on the device, as the scales are */
    const double *scales;
    int64_t count, top;
    lg_matrix panel;
} panels;

static panels begin_panels(const lg_design *design, const int32_t *features, int64_t count) {
    const lean_design *lean = (const lean_design *)design;
    lg_cuda *cuda = lg_cuda_enter(&lean->cuda->base);
    panels p = {lean, .count = count};
    double *listed = lg_cuda_host_memory(cuda, 2 * count * (int64_t)sizeof *listed);
    if (listed != NULL) {
        for (int64_t j = 0; j < count; j++) {
            listed[j] = lean->scalings[lg_listed(features, j)].centre;
            listed[count + j] = lean->scalings[lg_listed(features, j)].scale;
        }
        p.picking.cols = lg_cuda_list(cuda, LG_LIST, features, count, sizeof *features);
        p.picking.shifts = lg_cuda_list(cuda, LG_SECOND_LIST, listed, count, sizeof *listed);
        p.scales = lg_cuda_list(cuda, LG_THIRD_LIST, listed + count, count, sizeof *listed);
    }
    free(listed);
    return p;
}

static bool next_panel(panels *p) {
    const lean_design *lean = p->design;
    lg_cuda *cuda = lean->cuda;
    p->top += p->panel.rows;
    const int64_t left = lean->base.rows - p->top;
    if (left == 0 || p->count == 0) {
        return false;
    }
    const lassogrid_matrix rest = lg_corner_of(&lean->x, p->top, 0);
    p->panel = lg_cuda_panel(cuda, lg_imin(left, lg_cuda_panel_lines(cuda, p->count)), p->count);
    p->picking.factors = lean->root_weights != NULL ? lean->root_weights + p->top : NULL;
    LG_CUDA(cuda, lg_launch_pick(cuda->stream, p->panel, &rest, p->picking));
    return LG_CUDA(cuda, lg_launch_scale(cuda->stream, p->panel, p->panel, NULL, p->scales));
}

static void extend_gram(lg_design *design, const int32_t *features, int64_t known, lg_matrix gram) {
    panels p = begin_panels(design, features, known < gram.cols ? gram.cols : 0);
    while (next_panel(&p)) {
        lg_cuda_add_strips(p.design->cuda, gram, 1, p.panel, known, p.top > 0);
    }
    lg_cuda_mirror(p.design->cuda, gram, known);
}

static void subtract_fit(lg_design *design, const int32_t *features, lg_matrix w,
                         lg_matrix residuals) {
    for (panels p = begin_panels(design, features, w.rows); next_panel(&p);) {
        lg_cuda_gemm(p.design->cuda, lg_rows(residuals, p.top, p.panel.rows), -1, CUBLAS_OP_N,
                     p.panel, w, 1);
    }
}

static void correlate(lg_design *design, const int32_t *features, lg_matrix residuals,
                      lg_matrix gradients) {
    for (panels p = begin_panels(design, features, gradients.rows); next_panel(&p);) {
        lg_cuda_gemm(p.design->cuda, gradients, 1, CUBLAS_OP_T, p.panel,
                     lg_rows(residuals, p.top, p.panel.rows), p.top > 0);
    }
}

static bool stage(lg_design *design, const double *y, const double *probe, lg_moments *moments,
                  lg_matrix gram) {
    lean_design *lean = (lean_design *)design;
    lg_cuda *cuda = lg_cuda_enter(&lean->cuda->base);
    const lg_weighting *w = &lean->weighting;
    if (w->scalings == NULL &&
        !lean->surveyor->ops->stage(lean->surveyor, y, probe, moments, (lg_matrix){0})) {
        return false;
    }
    for (int64_t j = 0; j < design->cols; j++) {
        lean->scalings[j] = w->scalings != NULL
                                ? w->scalings[j]
                                : lg_scaling_of(&moments[j], design->rows, w->centred);
    }
    if (w->root_weights != NULL) {
        lean->root_weights = lg_cuda_allocate(&cuda->base, design->rows);
        lg_cuda_upload(&cuda->base, lg_dense(lean->root_weights, design->rows, 1), w->root_weights);
    }
    if (gram.data != NULL) {
        extend_gram(design, NULL, 0, gram);
    }
    return lg_cuda_healthy(cuda);
}

static void close_design(lg_design *design) {
    lean_design *lean = (lean_design *)design;
    lean->surveyor->ops->close_design(lean->surveyor);
    lg_cuda_release(&lean->cuda->base, lean->root_weights);
    free(lean);
}

static const lg_design_ops lean_ops = {.stage = stage,
                                       .extend_gram = extend_gram,
                                       .subtract_fit = subtract_fit,
                                       .correlate = correlate,
                                       .close_design = close_design};

lg_design *lg_cuda_open_lean(lg_cuda *cuda, lg_design *surveyor, const lassogrid_matrix *resident,
                             const lg_weighting *weighting) {
    lean_design *lean = lg_cuda_host_memory(cuda, (int64_t)sizeof *lean +
                                                      resident->cols * (int64_t)sizeof(lg_scaling));
    if (lean == NULL) {
        surveyor->ops->close_design(surveyor);
        return NULL;
    }
    *lean = (lean_design){{&lean_ops, resident->rows, resident->cols},
                          cuda,
                          surveyor,
                          *resident,
                          .weighting = *weighting};
    return &lean->base;
}
