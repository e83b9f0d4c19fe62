/* The seam between the sweep and a device: one table of coarse operations.
 *
 * - An lg_matrix, and any pointer marked "device", is in the back end's memory. Every other
 *   pointer is ordinary host memory, which the caller may reuse as soon as the call returns.
 * - Operations take effect in the order of the calls, perhaps later. Those that return bool hand
 *   data to the host, so they wait.
 * - Failure is sticky. The first one is written to config.error; from then on operations do
 *   nothing and return false or NULL, except release, close_design and close.
 * - Any dimension may be 0. Outputs never overlap inputs unless the contract says so.
 */
#ifndef LG_BACKEND_H
#define LG_BACKEND_H

#include "base/elements.h"
#include "base/host.h"
#include "base/team.h"
#include "operands.h"

/* The same memory as the interface describes it. */
static inline lassogrid_matrix lg_view_of(lg_matrix m) {
    return (lassogrid_matrix){
        .data = m.data, .rows = m.rows, .cols = m.cols, .row_stride = 1, .col_stride = m.ld};
}

/* w += step·slopes∘(Z[:, features]ᵀ·fit), and then next_fit = Z[:, features]·w. On the host. */
typedef struct {
    const int32_t *features;
    int64_t count;
    const double *fit;
    double step;
    const double *slopes;
    double *w, *next_fit;
} lg_fused_step;

/* A design is the data, and the sweep reaches X in no other way. Z is X with every column staged
 * as lg_scaling_of says. A `features` list names columns of Z, and may repeat them except in
 * extend_gram. Each kind of design begins with an
 * lg_design, and belongs to the back end that opened it. */
typedef struct lg_design lg_design;
typedef struct {
    /* Dense designs only. Called once, first. y and probe have one value per row; moments receives
     * one per column, with NaN or infinity in `squares` where the column holds one. Unless
     * gram.data is NULL, also sets gram = ZᵀZ, so that a GPU can form it while X is on its way. */
    bool (*stage)(lg_design *design, const double *y, const double *probe, lg_moments *moments,
                  lg_matrix gram);
    /* gram is Z[:, features]ᵀ·Z[:, features], of which the leading known × known part is given.
     * Fills in the rest, in both triangles. */
    void (*extend_gram)(lg_design *design, const int32_t *features, int64_t known, lg_matrix gram);
    /* residuals −= Z[:, features]·w; NULL features means all. */
    void (*subtract_fit)(lg_design *design, const int32_t *features, lg_matrix w,
                         lg_matrix residuals);
    /* gradients = Z[:, features]ᵀ·residuals; NULL features means all. */
    void (*correlate)(lg_design *design, const int32_t *features, lg_matrix residuals,
                      lg_matrix gradients);
    void (*close_design)(lg_design *design);
    /* q = Z[:, features]ᵀ·Z[:, features]·w. NULL where that is no faster than the two above. */
    void (*gram_product)(lg_design *design, const int32_t *features, lg_matrix w, lg_matrix q);
    /* As `correlate` for all features and up to LG_ESTIMATES finite residuals, but each gradient
     * may be off by LG_ESTIMATE_ERROR × its residual's norm. The first call costs more than a pass,
     * and later ones far less. Returns false if it has no room for that. May be NULL. */
    bool (*estimate)(lg_design *design, lg_matrix residuals, lg_matrix gradients);
    /* Two products with one vector, for a design that reads X once for both; or else NULL. That
     * takes X by columns for the first, and by rows for the second, which is gram_product's. */
    void (*fused_step)(lg_design *design, const lg_fused_step *step);
    void (*gram_vector)(lg_design *design, const int32_t *features, int64_t count, const double *w,
                        double *q);
    /* fused_step for distinct features on a copy of Z in 16 bits, or both NULL. `coarsen` comes
     * first. It returns the root mean square of the norms of the columns' errors, or 0 on failure.
     */
    double (*coarsen)(lg_design *design);
    void (*coarse_step)(lg_design *design, const lg_fused_step *step);
} lg_design_ops;

enum { LG_ESTIMATES = 32 };
/* Both vectors are rounded in runs of 256 rows, with an error of at most ½·√256 in 32,767. */
#define LG_ESTIMATE_ERROR 4.9e-4

struct lg_design {
    const lg_design_ops *ops;
    int64_t rows, cols;
};

typedef struct {
    int device;             /* which GPU */
    int threads;            /* host threads, at least 1 */
    int64_t memory;         /* bytes of host memory to keep within, or 0 */
    lassogrid_error *error; /* not NULL; outlives the back end. The caller may set it too. */
    /* Long operations call this now and then, on the caller's thread; it cancels by setting
     * *error. May be NULL. */
    void (*poll)(void *context);
    void *poll_context;
    bool device_wraps; /* `device` counts modulo the GPUs visible */
    /* NULL, or an X that will be staged many times and does not change. */
    const lassogrid_matrix *restaged;
    /* Bytes of a GPU's memory to keep within, beside other back ends there; or 0 for all. */
    int64_t allowance;
    bool is_lean; /* it will seldom multiply by X, so a resident one is not worth a staged copy */
    bool only_moves; /* it will not be asked for products or factors, so it opens quickly */
    /* lg_run, for a module, which cannot see the library's. lg_open_backend sets it. */
    void (*run)(int parts, lg_task *task, void *job);
} lg_backend_config;

/* What a back end states about itself, for the cost model. The figures are nominal and not
 * measured, so that a sweep is repeatable. */
typedef struct {
    double flops;   /* per second, in a large GEMM */
    double bytes;   /* per second, from the device's memory */
    double latency; /* seconds that an operation takes however small it is */
    double bus;     /* bytes per second from the host, if it has its own memory */

    /* Unless it has, the host may address an lg_matrix, and a design uses X where it lies. */
    bool has_own_memory;
    bool is_serial; /* large operations of several back ends on its device take turns */
    bool refactors; /* cholesky_drop factors much of the matrix again */
    bool replays;   /* fista_iterate launches its steps for less than `latency` each */
} lg_rates;

/* The latency is a launch, and the bus is PCIe 4.0 × 16, for every card. */
static inline lg_rates lg_gpu_rates(double flops, double bytes) {
    return (lg_rates){.flops = flops,
                      .bytes = bytes,
                      .latency = 10e-6,
                      .bus = 2e10,
                      .has_own_memory = true,
                      .is_serial = true,
                      .refactors = true,
                      .replays = true};
}

/* Each back end's own state begins with an lg_backend. */
typedef struct lg_backend_ops lg_backend_ops;
typedef struct {
    const lg_backend_ops *ops;
    lg_backend_config config;
    lassogrid_device_info info;
    lg_rates rates;
    lassogrid_matrix kept;   /* config.restaged in the device's memory, or without data so far */
    double flops;            /* so far, in products, factorisations and triangular solves */
    double transfer_seconds; /* so far, moving data between host and device */
} lg_backend;

struct lg_backend_ops {
    void (*close)(lg_backend *backend);

    /* Uninitialised device memory for `count` doubles. Release accepts NULL. */
    double *(*allocate)(lg_backend *backend, int64_t count);
    void (*release)(lg_backend *backend, double *data);
    /* Bytes that allocate could still hand out, after what the operations need for themselves. */
    int64_t (*available)(lg_backend *backend);
    /* The host side is dense: its ld is the matrix's number of rows. */
    void (*upload)(lg_backend *backend, lg_matrix to, const double *from);
    bool (*download)(lg_backend *backend, double *to, lg_matrix from);
    /* As upload, from a caller's dense array of that shape, with any type and strides. It is on the
     * host, or on this device. */
    void (*load)(lg_backend *backend, lg_matrix to, const lassogrid_matrix *from);
    /* Fills `to` from an array that lg_resident gave. */
    void (*pick)(lg_backend *backend, lg_matrix to, const lassogrid_matrix *from,
                 lg_picking picking);
    /* Refuses, by this name, a caller's array whose first or last element is not on this device.
     * Otherwise waits for the work on its stream. NULL on the CPU. */
    bool (*admit)(lg_backend *backend, const lassogrid_matrix *x, const char *name);

    /* to(i, j) = from(rows[i], cols[j]). A NULL list is 0, 1, 2, ...; entries may repeat. */
    void (*gather)(lg_backend *backend, lg_matrix to, lg_matrix from, const int32_t *rows,
                   const int32_t *cols);
    /* to(rows[i], j) = from(i, j), with distinct rows; the other rows of `to` become 0. */
    void (*scatter)(lg_backend *backend, lg_matrix to, lg_matrix from, const int32_t *rows);
    /* Column j of `to` is blends[j] of the columns of `from`. */
    void (*interpolate)(lg_backend *backend, lg_matrix to, lg_matrix from, const lg_blend *blends);
    /* to += from. */
    void (*add)(lg_backend *backend, lg_matrix to, lg_matrix from);
    /* to(i, j) = from(i, j)·rows[i]·cols[j]. NULL stands for ones, and `to` may be `from`. */
    void (*scale)(lg_backend *backend, lg_matrix to, lg_matrix from, const double *rows,
                  const double *cols);
    /* to(i, j) = from(i, j mod from.cols) / (spectrum(i, 0) + lambdas[j]·spectrum(i, 1)). */
    void (*shrink)(lg_backend *backend, lg_matrix to, lg_matrix from, lg_matrix spectrum,
                   const double *lambdas);
    /* to(i, j) = √v_i·(from(i, j) − out[j].centre), by LG_CENTRING_PASSES that start from the row
     * shift_rows[0]. A constant column becomes exactly 0. It has at least one row. */
    bool (*centre)(lg_backend *backend, lg_matrix to, lg_matrix from, const lg_weighting *weighting,
                   lg_centring *out);
    /* out[j] = Σ_i (weights(i, g)·m(i, j))², where m's columns are in weights.cols equal groups and
     * j is in group g. Without data, the weights are ones. */
    bool (*sum_squares)(lg_backend *backend, lg_matrix m, lg_matrix weights, double *out);

    /* c = a·b, or aᵀ·b if transposed. b has at least one row. */
    void (*multiply)(lg_backend *backend, lg_matrix c, lg_matrix a, bool transposed, lg_matrix b);
    /* c −= a[:, cols]·b, with b.rows distinct cols; NULL is 0, 1, 2, ... The columns that are not
     * listed must be finite. */
    void (*subtract_product)(lg_backend *backend, lg_matrix c, lg_matrix a, const int32_t *cols,
                             lg_matrix b);
    /* c −= aᵀ·b. */
    void (*subtract_inner)(lg_backend *backend, lg_matrix c, lg_matrix a, lg_matrix b);
    /* c −= aᵀ·a, in both triangles of a symmetric c. */
    void (*subtract_gram)(lg_backend *backend, lg_matrix c, lg_matrix a);
    /* Fills the lower triangle of the rows from `known` on, from the upper one. */
    void (*mirror)(lg_backend *backend, lg_matrix a, int64_t known);

    /* A factor is upper triangular. What lies below its diagonal may be anything, even NaN, and
     * may be overwritten. The signs of its rows are not fixed. */

    /* Factors a = RᵀR in place, from a's upper triangle. *good is the number of leading columns
     * whose R(j, j)² ≥ min_pivot; the columns after them are left undefined. */
    bool (*cholesky)(lg_backend *backend, lg_matrix a, double min_pivot, int64_t *good);
    /* Turns the factor of a matrix into the factor of that matrix less the rows and columns
     * `dropped` (rising), in place in the leading part. Unless the back end `refactors`, more
     * columns R⁻ᵀ·b may follow the factor's, and become those for the same rows of b. */
    void (*cholesky_drop)(lg_backend *backend, lg_matrix factor, const int32_t *dropped,
                          int64_t count);
    /* b = R⁻ᵀ·b if transposed, else R⁻¹·b. */
    void (*solve)(lg_backend *backend, lg_matrix factor, bool transposed, lg_matrix b);

    /* Replaces a symmetric matrix, given by its upper triangle, with its orthonormal eigenvectors,
     * and writes their rising eigenvalues. Its elements are at most about 1. */
    bool (*eigen)(lg_backend *backend, lg_matrix a, double *values);

    /* One FISTA step on each unfinished column, given q = G·w: lg_fista_terms, lg_fista_decide,
     * then lg_fista_advance into w, last_w and last_q. block.gram is not read. */
    void (*fista_step)(lg_backend *backend, const lg_block *block);
    /* `count` times: q = G·w, then fista_step. Leaves q undefined. */
    void (*fista_iterate)(lg_backend *backend, const lg_block *block, int count);

    /* Sums lg_lag_terms over each column, and then sets lagged = w. ridge is a device vector. */
    bool (*catch_up)(lg_backend *backend, lg_matrix lagged, lg_matrix w, const double *ridge,
                     lg_lag *out);

    /* Sums lg_weigh_rows over each column of the pass. The rows' fields are on the device. A blend
     * may be of the column's own fit or next response, but of no other that the pass writes. */
    bool (*weigh)(lg_backend *backend, const lg_loss_rows *rows, const lg_pass *pass,
                  const lg_pass_blends *blends, lg_pass_sums *out);
    /* m = D·m, by lg_bend_rows. */
    void (*bend)(lg_backend *backend, const lg_loss_rows *rows, lg_matrix m);

    /* Reduces lg_measure_terms over each column of w and of gradients from `first` to the last,
     * against a blend of the same matrices' columns. comparisons and out begin at column `first`.
     * terms is w.rows × LG_PLAIN_TERMS or LG_TERMS. */
    bool (*measure)(lg_backend *backend, lg_matrix w, lg_matrix gradients, int64_t first,
                    lg_matrix terms, const lg_comparison *comparisons, lg_measures *out);
    /* first_failure[i] is the first column j where lg_within(values(i, j), limits[j], lower[i],
     * upper[i]) is false, or values.cols. lower and upper are device vectors. */
    bool (*screen)(lg_backend *backend, lg_matrix values, const lg_limit *limits,
                   const double *lower, const double *upper, int32_t *first_failure);
    /* For each column j, writes the non-zeros among w(order[0], j) ... w(order[count − 1], j), in
     * that order, from position start[j] on: the value, and the place in `order`. start has
     * w.cols + 1 entries, begins at 0 and leaves exactly enough room. */
    bool (*pack)(lg_backend *backend, lg_matrix w, const int32_t *order, int64_t count,
                 const int64_t *start, int32_t *places, double *values);

    /* x outlives the design, has at least one row and column, and is on the host or on this device.
     * Unless it is plain, a GPU holds it at its own width. */
    lg_design *(*open_dense)(lg_backend *backend, const lassogrid_matrix *x,
                             const lg_weighting *weighting);
    lg_design *(*open_sparse)(lg_backend *backend, const lg_sparse *x);
};

static inline bool lg_healthy(const lg_backend *backend) {
    return backend->config.error->status == LASSOGRID_OK;
}

static inline bool lg_is_restaged(const lg_backend *backend, const lassogrid_matrix *x) {
    const lassogrid_matrix *r = backend->config.restaged;
    return r && r->data == x->data && r->type == x->type && r->rows == x->rows &&
           r->cols == x->cols && r->row_stride == x->row_stride && r->col_stride == x->col_stride &&
           r->skipped_calls == x->skipped_calls && r->covariates == x->covariates;
}

/* A dense x as `pick` can read it on a device with its own memory: itself if it lies there, or the
 * copy that staging kept. Otherwise NULL. */
static inline const lassogrid_matrix *lg_resident(const lg_backend *backend,
                                                  const lassogrid_matrix *x) {
    const bool is_kept = backend->kept.data && lg_is_restaged(backend, x);
    return !backend->rates.has_own_memory ? NULL : x->device ? x : is_kept ? &backend->kept : NULL;
}

/* Lets the caller cancel, and returns whether all is well. */
static inline bool lg_goes_on(const lg_backend_config *config) {
    if (config->poll) {
        config->poll(config->poll_context);
    }
    return config->error->status == LASSOGRID_OK;
}

static inline bool lg_poll(const lg_backend *backend) { return lg_goes_on(&backend->config); }

/* How many threads to use for so many flops of dense algebra. */
static inline int lg_blas_team(const lg_backend *backend, double flops) {
    return (int)lg_imin(lg_team(backend->config.threads, flops / 4), LG_BLAS_CALLERS);
}

lg_rates lg_cpu_rates(int threads);

/* Both return NULL, with the reason in config->error, if the device cannot be used. */
lg_backend *lg_cpu_open(const lg_backend_config *config);

/* The CUDA module's exports. They refuse a library built with another LG_BACKEND_ABI. */
enum { LG_BACKEND_ABI = 13 };
#define LG_CUDA_MODULE "liblassogrid_cuda.so"
#define LG_CUDA_DRIVER "libcuda.so.1"
typedef lg_backend *lg_module_entry(int abi, const lg_backend_config *config);
LASSOGRID_API lg_module_entry lassogrid_cuda_open;
/* The card's nominal flops, found without a context on it. 0 on failure, and if no GPU is visible,
 * which is none. */
typedef double lg_module_survey(int abi, const lg_backend_config *config);
LASSOGRID_API lg_module_survey lassogrid_cuda_flops;

#endif
