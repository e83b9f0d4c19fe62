#include "meter.h"

#include "backend/backend.h"
#include "base/support.h"

/* The CUDA back end's nominal rates for compute capability 9.0. */
static lg_rates h100(void) { return lg_gpu_rates(50e12, 2.7e12); }

static const int64_t CARD_BYTES = 60000000000;

static const lg_backend_ops *cpu;
static const lg_design_ops *cpu_design;
static lg_backend_ops metered;
static lg_design_ops metered_design;
static double element_bytes;
static tally total;

tally meter_reading(void) { return total; }

typedef struct {
    double flops, doubles, bus_bytes, launches, waits;
} work;

/* Nothing overlaps but arithmetic with memory traffic. */
static void charge(work w) {
    const lg_rates card = h100();
    total.flops += w.flops;
    total.bytes += 8 * w.doubles;
    total.bus_bytes += w.bus_bytes;
    total.launches += w.launches;
    total.waits += w.waits;
    total.device_seconds += lg_max(w.flops / card.flops, 8 * w.doubles / card.bytes) +
                            w.bus_bytes / card.bus + (w.launches + w.waits) * card.latency;
}

#define METER(call, ...)                                                                           \
    do {                                                                                           \
        charge((work){__VA_ARGS__});                                                               \
        const double began = lg_seconds();                                                         \
        call;                                                                                      \
        total.cpu_seconds += lg_seconds() - began;                                                 \
    } while (0)

static double size(lg_matrix m) { return (double)m.rows * (double)m.cols; }

static void upload(lg_backend *b, lg_matrix to, const double *from) {
    METER(cpu->upload(b, to, from), .bus_bytes = 8 * size(to), .launches = 2);
}

static bool download(lg_backend *b, double *to, lg_matrix from) {
    METER(cpu->download(b, to, from), .bus_bytes = 8 * size(from), .launches = 2, .waits = 2);
    return lg_healthy(b);
}

static void gather(lg_backend *b, lg_matrix to, lg_matrix from, const int32_t *rows,
                   const int32_t *cols) {
    METER(cpu->gather(b, to, from, rows, cols), .doubles = 2 * size(to),
          .launches = 1 + !!rows + !!cols);
}

static void scatter(lg_backend *b, lg_matrix to, lg_matrix from, const int32_t *rows) {
    METER(cpu->scatter(b, to, from, rows), .doubles = size(to) + 2 * size(from),
          .launches = rows ? 3 : 1);
}

static void interpolate(lg_backend *b, lg_matrix to, lg_matrix from, const lg_blend *blends) {
    METER(cpu->interpolate(b, to, from, blends), .doubles = size(to) + size(from), .launches = 2);
}

static void add(lg_backend *b, lg_matrix to, lg_matrix from) {
    METER(cpu->add(b, to, from), .doubles = 3 * size(to), .launches = 1);
}

static void load(lg_backend *b, lg_matrix to, const lassogrid_matrix *from) {
    METER(cpu->load(b, to, from), .bus_bytes = (double)lg_value_bytes(from) * size(to),
          .doubles = 2 * size(to), .launches = 2, .waits = 2);
}

static void scale(lg_backend *b, lg_matrix to, lg_matrix from, const double *rows,
                  const double *cols) {
    METER(cpu->scale(b, to, from, rows, cols), .doubles = 2 * size(to),
          .launches = 1 + !!rows + !!cols);
}

static void shrink(lg_backend *b, lg_matrix to, lg_matrix from, lg_matrix spectrum,
                   const double *lambdas) {
    METER(cpu->shrink(b, to, from, spectrum, lambdas), .doubles = 2 * size(to), .launches = 2);
}

static bool centre(lg_backend *b, lg_matrix to, lg_matrix from, const lg_weighting *weighting,
                   lg_centring *out) {
    METER(cpu->centre(b, to, from, weighting, out), .doubles = 4 * size(to), .launches = 5,
          .waits = 2);
    return lg_healthy(b);
}

static bool sum_squares(lg_backend *b, lg_matrix m, lg_matrix weights, double *out) {
    METER(cpu->sum_squares(b, m, weights, out), .doubles = size(m), .bus_bytes = 8 * (double)m.cols,
          .launches = 2, .waits = 2);
    return lg_healthy(b);
}

/* A list of columns is gathered first, which reads and writes them once more. */
static void charge_product(int64_t rows, int64_t depth, int64_t cols, bool listed) {
    const double left = (double)rows * (double)depth;
    charge((work){.flops = 2 * left * (double)cols,
                  .doubles = left * (listed ? 3 : 1) + (double)cols * (double)(depth + 2 * rows),
                  .launches = listed ? 3 : 1});
}

static void subtract_product(lg_backend *b, lg_matrix c, lg_matrix a, const int32_t *cols,
                             lg_matrix w) {
    charge_product(c.rows, w.rows, c.cols, cols);
    METER(cpu->subtract_product(b, c, a, cols, w), 0);
}

static void multiply(lg_backend *b, lg_matrix c, lg_matrix a, bool transposed, lg_matrix w) {
    charge_product(c.rows, w.rows, c.cols, false);
    METER(cpu->multiply(b, c, a, transposed, w), 0);
}

static void subtract_inner(lg_backend *b, lg_matrix c, lg_matrix a, lg_matrix w) {
    charge_product(c.rows, w.rows, c.cols, false);
    METER(cpu->subtract_inner(b, c, a, w), 0);
}

/* Factorisations and solves are chains of small kernels: about one for each 128 columns. */
static double chain(double cols) { return 1 + cols / 128; }

static bool cholesky(lg_backend *b, lg_matrix a, double min_pivot, int64_t *good) {
    METER(cpu->cholesky(b, a, min_pivot, good), .flops = size(a) * (double)a.rows / 3,
          .doubles = 3 * size(a), .launches = 6 + 3 * chain((double)a.rows), .waits = 4);
    return lg_healthy(b);
}

static void cholesky_drop(lg_backend *b, lg_matrix factor, const int32_t *dropped, int64_t count) {
    const double tail = (double)(factor.rows - dropped[0]);
    METER(cpu->cholesky_drop(b, factor, dropped, count), .flops = 2 * tail * tail * tail / 3,
          .doubles = 4 * tail * (tail + (double)factor.rows), .launches = 8 + 4 * chain(tail),
          .waits = 2);
}

static void solve(lg_backend *b, lg_matrix factor, bool transposed, lg_matrix x) {
    METER(cpu->solve(b, factor, transposed, x), .flops = size(factor) * (double)x.cols,
          .doubles = size(factor) / 2 + 2 * size(x), .launches = 2 * chain((double)x.rows));
}

/* The reduction to tridiagonal form reads what is left of the matrix, in a launch, for each column.
 */
static bool eigen(lg_backend *b, lg_matrix a, double *values) {
    const double cube = size(a) * (double)a.rows;
    charge((work){.doubles = cube / 6, .launches = (double)a.rows});
    METER(cpu->eigen(b, a, values), .flops = 4 * cube, .launches = 20 * chain((double)a.rows),
          .waits = 6);
    return lg_healthy(b);
}

static void fista_iterate(lg_backend *b, const lg_block *block, int count) {
    charge((work){.flops = count * 2 * size(block->gram) * (double)block->w.cols,
                  .doubles = count * (size(block->gram) + 2 * size(block->w)),
                  .launches = count});
    METER(cpu->fista_iterate(b, block, count), .doubles = count * 7 * size(block->w),
          .launches = count);
}

static bool measure(lg_backend *b, lg_matrix w, lg_matrix gradients, int64_t first, lg_matrix terms,
                    const lg_comparison *comparisons, lg_measures *out) {
    METER(cpu->measure(b, w, gradients, first, terms, comparisons, out),
          .doubles = 2 * size(lg_columns(w, first, w.cols - first)), .launches = 3, .waits = 2);
    return lg_healthy(b);
}

static bool screen(lg_backend *b, lg_matrix values, const lg_limit *limits, const double *lower,
                   const double *upper, int32_t *first_failure) {
    METER(cpu->screen(b, values, limits, lower, upper, first_failure), .doubles = size(values),
          .bus_bytes = 4 * (double)values.rows, .launches = 4, .waits = 2);
    return lg_healthy(b);
}

static bool pack(lg_backend *b, lg_matrix w, const int32_t *order, int64_t count,
                 const int64_t *start, int32_t *places, double *values) {
    METER(cpu->pack(b, w, order, count, start, places, values), .doubles = size(w),
          .bus_bytes = 12 * (double)start[w.cols], .launches = 5, .waits = 4);
    return lg_healthy(b);
}

/* X goes up in groups of 512 columns, each worked on while the next is on the bus. */
static bool stage(lg_design *d, const double *y, const double *probe, lg_moments *moments,
                  lg_matrix gram) {
    const double elements = (double)d->rows * (double)d->cols, before = total.device_seconds;
    METER(cpu_design->stage(d, y, probe, moments, gram),
          .flops = gram.data ? elements * (double)d->cols : 0, .doubles = 5 * elements,
          .launches = 8 * (1 + (double)d->cols / 512), .waits = 2);
    const double bytes = element_bytes * elements + (double)d->cols * sizeof *moments;
    total.bus_bytes += bytes;
    total.staging_seconds = lg_max(total.device_seconds - before, bytes / h100().bus);
    total.device_seconds = before + total.staging_seconds;
    return true;
}

static void extend_gram(lg_design *d, const int32_t *features, int64_t known, lg_matrix gram) {
    if (known < gram.cols) {
        charge_product((gram.cols + known) / 2, d->rows, gram.cols - known, true);
    }
    METER(cpu_design->extend_gram(d, features, known, gram), .launches = 2);
}

static void subtract_fit(lg_design *d, const int32_t *features, lg_matrix w, lg_matrix residuals) {
    charge_product(d->rows, w.rows, w.cols, features);
    METER(cpu_design->subtract_fit(d, features, w, residuals), 0);
}

static void correlate(lg_design *d, const int32_t *features, lg_matrix residuals,
                      lg_matrix gradients) {
    charge_product(gradients.rows, d->rows, gradients.cols, features);
    METER(cpu_design->correlate(d, features, residuals, gradients), 0);
}

static lg_design *open_dense(lg_backend *b, const lassogrid_matrix *x,
                             const lg_weighting *weighting) {
    lg_design *design = cpu->open_dense(b, x, weighting);
    if (design) {
        cpu_design = design->ops;
        metered_design = (lg_design_ops){
            stage, extend_gram, subtract_fit, correlate, cpu_design->close_design, NULL};
        design->ops = &metered_design;
        element_bytes = x->type == LASSOGRID_FLOAT32 ? 4 : 8;
    }
    return design;
}

static int64_t available(lg_backend *b) {
    (void)b;
    return CARD_BYTES;
}

lg_backend *__real_lg_cpu_open(const lg_backend_config *config);

lg_backend *__wrap_lg_cpu_open(const lg_backend_config *config) {
    lg_backend *backend = __real_lg_cpu_open(config);
    if (backend) {
        cpu = backend->ops;
        metered = *cpu;
        metered.available = available;
        metered.upload = upload;
        metered.download = download;
        metered.load = load;
        metered.gather = gather;
        metered.scatter = scatter;
        metered.interpolate = interpolate;
        metered.add = add;
        metered.scale = scale;
        metered.shrink = shrink;
        metered.centre = centre;
        metered.sum_squares = sum_squares;
        metered.multiply = multiply;
        metered.subtract_product = subtract_product;
        metered.subtract_inner = subtract_inner;
        metered.cholesky = cholesky;
        metered.cholesky_drop = cholesky_drop;
        metered.solve = solve;
        metered.eigen = eigen;
        metered.fista_iterate = fista_iterate;
        metered.measure = measure;
        metered.screen = screen;
        metered.pack = pack;
        metered.open_dense = open_dense;
        backend->ops = &metered;
        backend->rates = h100();
        total = (tally){0};
    }
    return backend;
}
