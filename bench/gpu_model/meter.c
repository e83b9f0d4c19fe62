#include "meter.h"

#include "backend/select.h"

#include <stdlib.h>

/* The CUDA back end's nominal rates for compute capability 9.0. */
static lg_rates h100(void) { return lg_gpu_rates(50e12, 2.7e12); }

static const int64_t CARD_BYTES = 80000000000, OWN_BUFFER_BYTES = 800 << 20;
static const double PANEL_VALUES = 1 << 26, MULTIPROCESSORS = 132;
/* Assumed: handles and pinned buffers; a stream alone; and cudaMalloc with its cudaFree. */
static const double OPEN_SECONDS = 5e-3, BRIEF_OPEN_SECONDS = 1e-3, ALLOCATION_SECONDS = 1e-4;

static const lg_backend_ops *cpu;
static const lg_design_ops *cpu_design;
static lg_backend_ops metered;
static tally total;
static outcome before_batches;

/* What a design keeps beside the CPU's own. */
typedef struct {
    lg_design_ops ops;
    lg_backend *backend;
    lassogrid_matrix x;
} design_meter;

static lg_backend *backend_of(const lg_design *d) {
    return ((const design_meter *)d->ops)->backend;
}

static int64_t resident_bytes; /* in designs and the kept X; the rest of the card is available */

tally read_meter(outcome *set_up) {
    *set_up = before_batches;
    before_batches = (outcome){0};
    const tally reading = total;
    total = (tally){0};
    return reading;
}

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
    advance_clock((elapsed){.bus = w.bus_bytes / card.bus,
                            .card = lg_max(w.flops / card.flops, 8 * w.doubles / card.bytes),
                            .latency = (w.launches + w.waits) * card.latency});
}

/* Returns the back end's own number of threads. */
static int begin_standing_in(lg_backend *b) {
    static int processors;
    processors = processors ? processors : lg_default_threads();
    const int threads = b->config.threads;
    b->config.threads = processors;
    pause_host();
    return threads;
}

#define METER(call, ...)                                                                           \
    do {                                                                                           \
        charge((work){__VA_ARGS__});                                                               \
        const int threads = begin_standing_in(b);                                                  \
                                                                                                   \
        call;                                                                                      \
        b->config.threads = threads;                                                               \
        resume_host();                                                                             \
    } while (0)

static double size(lg_matrix m) { return (double)m.rows * (double)m.cols; }

static double *allocate(lg_backend *b, int64_t count) {
    double *data = NULL;
    advance_clock((elapsed){.latency = ALLOCATION_SECONDS});
    METER(data = cpu->allocate(b, count), 0);
    return data;
}

static void release(lg_backend *b, double *data) { METER(cpu->release(b, data), 0); }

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
    METER(cpu->load(b, to, from), .doubles = 2 * size(to), .launches = 2,
          .bus_bytes = from->device ? 0 : (double)lg_value_bytes(from) * size(to),
          .waits = from->device ? 0 : 2);
}

/* Listed rows of a matrix that lies by columns bring a sector of four values each. */
static void pick(lg_backend *b, lg_matrix to, const lassogrid_matrix *from, lg_picking picking) {
    METER(cpu->pick(b, to, from, picking), .doubles = (picking.rows ? 5 : 2) * size(to),
          .launches = 1 + !!picking.rows + !!picking.cols + !!picking.shifts);
}

static bool admit(lg_backend *b, const lassogrid_matrix *x, const char *name) {
    (void)x;
    (void)name;
    charge((work){.launches = 1, .waits = 1});
    return lg_healthy(b);
}

static bool catch_up(lg_backend *b, lg_matrix lagged, lg_matrix w, const double *ridge,
                     lg_lag *out) {
    METER(cpu->catch_up(b, lagged, w, ridge, out), .doubles = 3 * size(w), .launches = 2,
          .waits = 2);
    return lg_healthy(b);
}

/* A column is one block of threads, so a few columns leave most of the card idle. An element reads
 * two blends of two columns, and takes about 150 flops. */
static bool weigh(lg_backend *b, const lg_loss_rows *rows, const lg_pass *pass,
                  const lg_pass_blends *blends, lg_pass_sums *out) {
    const double cols = (double)pass->fits.cols, values = 6 + !!pass->next.data;
    const double idle = lg_max(MULTIPROCESSORS - cols, 0) * (double)pass->fits.rows;
    advance_clock((elapsed){.card = 8 * values * idle / h100().bytes});
    METER(cpu->weigh(b, rows, pass, blends, out), .flops = 150 * size(pass->fits),
          .doubles = values * size(pass->fits), .bus_bytes = cols * (sizeof *blends + sizeof *out),
          .launches = 3, .waits = 2);
    return lg_healthy(b);
}

static void bend(lg_backend *b, const lg_loss_rows *rows, lg_matrix m) {
    METER(cpu->bend(b, rows, m), .doubles = 2 * size(m), .launches = 1);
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
    if (before_batches.work.launches == 0) { /* only a batch centres its targets here */
        before_batches = (outcome){total, read_clock()};
    }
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

static void subtract_gram(lg_backend *b, lg_matrix c, lg_matrix a) {
    METER(cpu->subtract_gram(b, c, a), .flops = size(a) * (double)a.cols,
          .doubles = size(a) + 2 * size(c), .launches = 3 + (double)a.cols / 512);
}

static void mirror(lg_backend *b, lg_matrix a, int64_t known) {
    METER(cpu->mirror(b, a, known), .doubles = size(a) - (double)known * (double)known,
          .launches = 2);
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
    const design_meter *m = (const design_meter *)d->ops;
    lg_backend *b = m->backend;
    const bool is_resident = lg_resident(m->backend, &m->x) != NULL;
    const double elements = (double)d->rows * (double)d->cols, before = read_clock().card;
    METER(cpu_design->stage(d, y, probe, moments, gram),
          .flops = gram.data ? elements * (double)d->cols : 0,
          .doubles = (!is_resident        ? 5
                      : b->config.is_lean ? 1
                                          : 3) *
                     elements,
          .bus_bytes = (double)d->cols * sizeof *moments + 24 * (double)d->rows,
          .launches = 8 + (is_resident ? 2 * !!gram.data : 8) * (double)d->cols / 512, .waits = 2);
    if (!is_resident) {
        const double bytes = lg_matrix_bytes(&m->x);
        total.bus_bytes += bytes;
        advance_clock(
            (elapsed){.bus = lg_max(bytes / h100().bus - (read_clock().card - before), 0)});
    }
    if (!is_resident && m->backend->config.restaged) {
        m->backend->kept = m->x;
        resident_bytes += 8 * d->rows * d->cols;
    }
    return true;
}

/* A lean design picks and scales the columns for each product. */
static void charge_staging(const lg_design *d, int64_t cols) {
    if (backend_of(d)->config.is_lean) {
        const double values = (double)d->rows * (double)cols;
        charge((work){.doubles = 4 * values, .launches = 3 + 3 * ceil(values / PANEL_VALUES)});
    }
}

static void extend_gram(lg_design *d, const int32_t *features, int64_t known, lg_matrix gram) {
    lg_backend *b = backend_of(d);
    if (known < gram.cols) {
        charge_staging(d, gram.cols);
        charge_product((gram.cols + known) / 2, d->rows, gram.cols - known, true);
    }
    METER(cpu_design->extend_gram(d, features, known, gram), .launches = 2);
}

static void subtract_fit(lg_design *d, const int32_t *features, lg_matrix w, lg_matrix residuals) {
    lg_backend *b = backend_of(d);
    charge_staging(d, w.rows);
    charge_product(d->rows, w.rows, w.cols, features);
    METER(cpu_design->subtract_fit(d, features, w, residuals), 0);
}

static void correlate(lg_design *d, const int32_t *features, lg_matrix residuals,
                      lg_matrix gradients) {
    lg_backend *b = backend_of(d);
    charge_staging(d, gradients.rows);
    charge_product(gradients.rows, d->rows, gradients.cols, features);
    METER(cpu_design->correlate(d, features, residuals, gradients), 0);
}

static void close_design(lg_design *d) {
    design_meter *m = (design_meter *)d->ops;
    lg_backend *b = m->backend;
    resident_bytes -= 8 * d->rows * d->cols;
    METER(cpu_design->close_design(d), 0);
    free(m);
}

static lg_design *open_dense(lg_backend *b, const lassogrid_matrix *x,
                             const lg_weighting *weighting) {
    design_meter *m = lg_allocate(b->config.error, 1, sizeof *m);
    lg_design *design = m ? cpu->open_dense(b, x, weighting) : NULL;
    if (!design) {
        free(m);
        return NULL;
    }
    cpu_design = design->ops;
    *m = (design_meter){
        {stage, extend_gram, subtract_fit, correlate, .close_design = close_design}, b, *x};
    design->ops = &m->ops;
    resident_bytes += 8 * x->rows * x->cols;
    return design;
}

static int64_t available(lg_backend *b) {
    return (b->config.allowance > 0 ? b->config.allowance : CARD_BYTES - resident_bytes) -
           OWN_BUFFER_BYTES;
}

static void close_card(lg_backend *b) {
    if (b->kept.data && b->config.allowance == 0) {
        resident_bytes -= 8 * b->kept.rows * b->kept.cols;
    }
    cpu->close(b);
}

static lg_backend *open_card(lg_backend_config config) {
    lg_backend *backend = lg_cpu_open(&config);
    if (!backend) {
        return NULL;
    }
    cpu = backend->ops;
    metered = *cpu;
    metered.close = close_card;
    metered.allocate = allocate;
    metered.release = release;
    metered.available = available;
    metered.upload = upload;
    metered.download = download;
    metered.load = load;
    metered.pick = pick;
    metered.admit = admit;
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
    metered.subtract_gram = subtract_gram;
    metered.mirror = mirror;
    metered.cholesky = cholesky;
    metered.cholesky_drop = cholesky_drop;
    metered.solve = solve;
    metered.eigen = eigen;
    metered.fista_iterate = fista_iterate;
    metered.catch_up = catch_up;
    metered.weigh = weigh;
    metered.bend = bend;
    metered.measure = measure;
    metered.screen = screen;
    metered.pack = pack;
    metered.open_dense = open_dense;
    backend->ops = &metered;
    backend->rates = h100();
    (void)snprintf(backend->info.device, sizeof backend->info.device, "cuda:0");
    advance_clock((elapsed){.latency = config.only_moves ? BRIEF_OPEN_SECONDS : OPEN_SECONDS});
    return backend;
}

lg_backend *__real_lg_open_backend(lg_device device, lg_backend_config config);
lg_backend *__real_lg_open_another(const lg_backend *backend, lg_backend_config config);

lg_backend *__wrap_lg_open_backend(lg_device device, lg_backend_config config) {
    return device.kind == LG_DEVICE_CUDA ? open_card(config)
                                         : __real_lg_open_backend(device, config);
}

lg_backend *__wrap_lg_open_another(const lg_backend *backend, lg_backend_config config) {
    if (!backend->rates.has_own_memory) {
        return __real_lg_open_another(backend, config);
    }
    config.restaged = backend->config.restaged;
    lg_backend *another = open_card(config);
    if (another) {
        another->kept = backend->kept;
    }
    return another;
}
