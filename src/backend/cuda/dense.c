/* The dense design: Z stays on the device as column-major doubles, so that every later product is
 * plain cuBLAS. */
#include "backend/cuda/feed.h"
#include "backend/cuda/operations.h"

#include <stdlib.h>

enum {
    /* Columns start on a 32-byte sector. */
    ROW_ALIGNMENT = 4,
    /* Columns staged together, at least: enough for an efficient GEMM, and for rows of X to be
     * read in whole pages. */
    LEAST_GROUP = 512,
    /* Columns are sliced until each multiprocessor has this many blocks ... */
    BLOCKS_PER_MULTIPROCESSOR = 16,
    /* ... or the slices are this short. */
    LEAST_SLICE = 2048,
    /* A copy of X may take one part in so many of the free memory. */
    KEPT_PARTS = 4,
    MOMENT_FIELDS = sizeof(lg_moments) / sizeof(double)
};

typedef struct {
    lg_design base;
    lg_cuda *cuda;
    lassogrid_matrix x;
    double *brought; /* the memory of x, if that is this design's own copy on the card */
    lg_weighting weighting;
    lg_matrix z;    /* without data if it only takes the moments, for a lean design */
    int64_t group;  /* columns staged together */
    int64_t slices; /* the same for every column, so that twins get the same sums */
} dense_design;

static dense_design *enter(lg_design *design) {
    dense_design *dense = (dense_design *)design;
    lg_cuda_enter(&dense->cuda->base);
    return dense;
}

static int64_t given_values(const dense_design *dense) {
    return dense->z.cols *
           (dense->weighting.scalings != NULL ? 2 : dense->weighting.shifts != NULL);
}

/* Doubles that staging needs for a while: the moments, a group's partial sums, y, the probe, any
 * weights, and any shifts or scalings. */
static int64_t staging_room(const dense_design *dense) {
    return MOMENT_FIELDS * (dense->z.cols + dense->group * dense->slices) +
           (dense->weighting.root_weights != NULL ? 3 : 2) * dense->z.rows + given_values(dense);
}

/* The same for the columns from `first` on. */
static lg_staging from_column(lg_staging staging, int64_t first) {
    lg_weighting *weighting = &staging.weighting;
    weighting->shifts = weighting->shifts != NULL ? weighting->shifts + first : NULL;
    weighting->scalings = weighting->scalings != NULL ? weighting->scalings + first : NULL;
    return staging;
}

/* Room for a copy of an X that will be staged again, or none. The copy must leave room for two
 * designs and their work. */
static lg_matrix room_to_keep(const dense_design *dense) {
    lg_cuda *cuda = dense->cuda;
    const int64_t values = dense->z.ld * dense->z.cols;
    lg_matrix room = dense->z;
    room.data = NULL;
    if (lg_is_restaged(&cuda->base, &dense->x) &&
        KEPT_PARTS * values * (int64_t)sizeof(double) < lg_cuda_available(&cuda->base)) {
        room.data = cuda->kept_x = lg_cuda_allocate(&cuda->base, values);
    }
    return room;
}

static bool has_columns_of_doubles(const lassogrid_matrix *resident) {
    return resident != NULL && resident->type == LASSOGRID_FLOAT64 && resident->row_stride == 1 &&
           !resident->covariates;
}

/* Those of m from `first` on; or, if m has no data, a matrix of that shape with this data. */
static lg_matrix group_of(lg_matrix m, int64_t first, int64_t count, double *otherwise) {
    return m.data != NULL ? lg_columns(m, first, count) : lg_dense(otherwise, m.rows, count);
}

static void stage_groups(dense_design *dense, lg_staging staging, lg_moments *moments,
                         lg_matrix gram) {
    lg_cuda *cuda = dense->cuda;
    const lassogrid_matrix *resident = lg_resident(&cuda->base, &dense->x);
    const lg_matrix kept = resident == NULL ? room_to_keep(dense) : (lg_matrix){0};
    /* The kernels read columns of doubles where they lie. */
    const bool is_ready = has_columns_of_doubles(resident);
    const lg_matrix given = is_ready ? (lg_matrix){(double *)resident->data, resident->rows,
                                                   resident->cols, resident->col_stride}
                            : kept.data != NULL ? kept
                                                : dense->z;
    double *panel = given.data == NULL ? lg_cuda_panel(cuda, given.rows, dense->group).data : NULL;
    lg_feed feed;
    lg_feed_open(&feed, cuda, resident != NULL ? resident : &dense->x);
    for (int64_t first = 0; first < dense->z.cols && lg_cuda_healthy(cuda); first += dense->group) {
        const int64_t count = lg_imin(dense->group, dense->z.cols - first), end = first + count;
        const lg_matrix group = group_of(given, first, count, panel);
        if (!is_ready) {
            lg_feed_columns(&feed, group, first);
        }
        LG_CUDA(cuda, lg_launch_stage(cuda->stream, group_of(dense->z, first, count, NULL), group,
                                      from_column(staging, first), moments + first));
        if (gram.data != NULL) {
            lg_cuda_upper_gram(cuda, lg_part(gram, 0, 0, end, end), dense->z, NULL, first);
        }
    }
    if (gram.data != NULL) {
        lg_cuda_mirror(cuda, gram, 0);
    }
    lg_feed_close(&feed);
    if (kept.data != NULL) {
        cuda->base.kept = lg_view_of(kept);
        cuda->base.kept.device = cuda->base.info.device;
    }
}

static bool stage(lg_design *design, const double *y, const double *probe, lg_moments *moments,
                  lg_matrix gram) {
    dense_design *dense = enter(design);
    lg_cuda *cuda = dense->cuda;
    const int64_t rows = design->rows;
    double *room = lg_cuda_allocate(&cuda->base, staging_room(dense));
    if (room == NULL) {
        return false;
    }
    lg_moments *results = (lg_moments *)room, *partials = results + design->cols;
    double *given = (double *)(partials + dense->group * dense->slices);
    double *vectors = given + given_values(dense);
    lg_staging staging = {vectors, vectors + rows, dense->slices, partials, dense->weighting};
    const int64_t bytes = rows * (int64_t)sizeof *vectors;
    const int64_t given_bytes = given_values(dense) * (int64_t)sizeof *given;
    if (dense->weighting.scalings != NULL) {
        lg_cuda_send(cuda, given, dense->weighting.scalings, given_bytes);
        staging.weighting.scalings = (const lg_scaling *)given;
    } else {
        lg_cuda_send(cuda, vectors, y, bytes);
        lg_cuda_send(cuda, vectors + rows, probe, bytes);
    }
    if (dense->weighting.shifts != NULL) {
        lg_cuda_send(cuda, given, dense->weighting.shifts, given_bytes);
        staging.weighting.shifts = given;
    }
    if (dense->weighting.root_weights != NULL) {
        lg_cuda_send(cuda, vectors + 2 * rows, dense->weighting.root_weights, bytes);
        staging.weighting.root_weights = vectors + 2 * rows;
    }
    stage_groups(dense, staging, results, gram);
    if (dense->weighting.scalings == NULL) {
        lg_cuda_receive(cuda, moments, results, design->cols * (int64_t)sizeof *moments);
    }
    lg_cuda_release(&cuda->base, room);
    return lg_cuda_healthy(cuda);
}

static void extend_gram(lg_design *design, const int32_t *features, int64_t known, lg_matrix gram) {
    dense_design *dense = enter(design);
    if (known < gram.cols) {
        lg_cuda_upper_gram(dense->cuda, gram, dense->z, features, known);
        lg_cuda_mirror(dense->cuda, gram, known);
    }
}

static void subtract_fit(lg_design *design, const int32_t *features, lg_matrix w,
                         lg_matrix residuals) {
    dense_design *dense = (dense_design *)design;
    lg_cuda_subtract_product(&dense->cuda->base, residuals, dense->z, features, w);
}

static void correlate(lg_design *design, const int32_t *features, lg_matrix residuals,
                      lg_matrix gradients) {
    dense_design *dense = enter(design);
    lg_cuda_inner(dense->cuda, gradients, dense->z, features, residuals);
}

static void close_design(lg_design *design) {
    dense_design *dense = (dense_design *)design;
    lg_cuda_release(&dense->cuda->base, dense->z.data);
    lg_cuda_release(&dense->cuda->base, dense->brought);
    free(dense);
}

static const lg_design_ops dense_ops = {.stage = stage,
                                        .extend_gram = extend_gram,
                                        .subtract_fit = subtract_fit,
                                        .correlate = correlate,
                                        .close_design = close_design};

static void plan(dense_design *dense, const lassogrid_matrix *resident, bool is_lean) {
    const int64_t rows = dense->x.rows;
    const int64_t cols = dense->x.cols;
    const int64_t per_tile = lg_cuda_panel_lines(dense->cuda, rows) / LG_FEED_SLOTS;
    const int64_t blocks = (int64_t)dense->cuda->multiprocessors * BLOCKS_PER_MULTIPROCESSOR;
    dense->z = (lg_matrix){NULL, rows, cols, lg_round_up(rows, ROW_ALIGNMENT)};
    /* Groups serve to overlap the bus, or to fit in a panel. */
    const bool needs_panel = is_lean && !has_columns_of_doubles(resident);
    dense->group = lg_imin(cols, resident == NULL ? lg_imax(per_tile, LEAST_GROUP)
                                 : needs_panel    ? lg_cuda_panel_lines(dense->cuda, rows)
                                                  : cols);
    dense->slices = lg_imax(lg_imin(blocks / dense->group, rows / LEAST_SLICE), 1);
}

/* An X that will be staged again stays with the back end. */
static bool bring(dense_design *dense) {
    lg_cuda *cuda = dense->cuda;
    const bool stays = lg_is_restaged(&cuda->base, &dense->x);
    double *room = lg_cuda_bring(cuda, &dense->base, &dense->x);
    *(stays ? &cuda->kept_x : &dense->brought) = room;
    if (stays && lg_cuda_wait(cuda)) { /* other back ends will read it on their own streams */
        cuda->base.kept = dense->x;
    }
    return lg_cuda_healthy(cuda);
}

lg_design *lg_cuda_open_dense(lg_backend *backend, const lassogrid_matrix *x,
                              const lg_weighting *weighting) {
    lg_cuda *cuda = lg_cuda_enter(backend);
    dense_design *dense = lg_cuda_host_memory(cuda, sizeof *dense);
    if (dense == NULL) {
        return NULL;
    }
    *dense = (dense_design){
        .base = {&dense_ops, x->rows, x->cols}, .cuda = cuda, .x = *x, .weighting = *weighting};
    if (!lg_is_plain(x) && lg_resident(backend, x) == NULL && !bring(dense)) {
        close_design(&dense->base);
        return NULL;
    }
    const lassogrid_matrix *resident = lg_resident(backend, &dense->x);
    const bool is_lean = resident != NULL && (backend->config.is_lean || !lg_is_plain(x));
    plan(dense, resident, is_lean);
    if (is_lean) {
        return lg_cuda_open_lean(cuda, &dense->base, resident, weighting);
    }
    const int64_t values = dense->z.ld * dense->z.cols;
    if (lg_cuda_has_room(cuda, &dense->base,
                         sizeof(double) * (double)(values + staging_room(dense)))) {
        dense->z.data = lg_cuda_allocate(backend, values);
    }
    if (dense->z.data == NULL) {
        free(dense);
        return NULL;
    }
    return &dense->base;
}
