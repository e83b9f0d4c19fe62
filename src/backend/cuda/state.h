/* The CUDA back end's state, and the helpers that its operations share.
 *
 * All work goes in order on one stream, so device scratch can be reused without waiting. Like the
 * operations, the helpers do nothing once the back end has failed.
 */
#ifndef LG_CUDA_STATE_H
#define LG_CUDA_STATE_H

#include "backend/backend.h"
#include "base/support.h"
#include "cuda/kernels.h"

#include <cublas_v2.h>
#include <cuda.h>
#include <cusolverDn.h>

/* Grow-only device buffers. What one holds lasts until the next use of the same buffer. */
typedef enum {
    LG_LIST,        /* an array from the host */
    LG_SECOND_LIST, /* another, for the same kernel */
    LG_THIRD_LIST,
    LG_RESULTS,   /* a few values per row or column */
    LG_PANEL,     /* part of a matrix; callers keep it near panel_bytes */
    LG_WORKSPACE, /* cuSOLVER's */
    LG_SCRATCH_COUNT
} lg_scratch;

typedef struct {
    char *data;
    int64_t bytes;
} lg_cuda_buffer;

/* Memory that a back end with an allowance has handed out. */
typedef struct lg_holding {
    lg_cuda_buffer buffer;
    bool is_released; /* and can be handed out again */
    struct lg_holding *next;
} lg_holding;

typedef struct {
    cudaGraphExec_t graph; /* NULL until the first capture */
    lg_block block;        /* of the latest call */
    bool captured;         /* whether graph is for that block */
} lg_replay;

typedef struct {
    lg_backend base;
    CUcontext context, callers_context; /* the caller may have none */
    int capability, multiprocessors;
    cudaStream_t stream;
    cublasHandle_t blas;
    void *blas_workspace;
    cusolverDnHandle_t solver;
    cusolverDnParams_t solver_params;
    lg_cuda_buffer scratch[LG_SCRATCH_COUNT];
    int64_t panel_bytes;
    int64_t spare_bytes;  /* kept from the driver for the other scratch and NVIDIA's libraries */
    lg_cuda_buffer ring;  /* pinned host memory on its way to or from the device ... */
    int64_t ring_used;    /* ... of which this much may not have been read yet */
    lg_cuda_buffer tiles; /* pinned, for the feed */
    double *kept_x;       /* the data of base.kept, unless that is another back end's */
    lg_holding *holdings;
    lg_replay replay;
} lg_cuda;

static inline bool lg_cuda_healthy(const lg_cuda *cuda) { return lg_healthy(&cuda->base); }

/* Shares out a task that moves this many bytes of host memory. */
static inline void lg_cuda_share(const lg_cuda *cuda, int64_t bytes, lg_task *task, void *job) {
    const lg_backend_config *config = &cuda->base.config;
    config->run(lg_team(config->threads, (double)bytes), task, job);
}

/* ---- check.c ---- */

/* Each records a failure under the name of the function in `call`, and returns whether the back
 * end is still healthy. */
bool lg_cuda_check(lg_cuda *cuda, cudaError_t status, const char *call);
bool lg_cublas_check(lg_cuda *cuda, cublasStatus_t status, const char *call);
bool lg_cusolver_check(lg_cuda *cuda, cusolverStatus_t status, const char *call);

/* These make the call, and evaluate its arguments, only while the back end is healthy ... */
#define LG_CUDA(cuda, call) lg_cuda_check(cuda, lg_cuda_healthy(cuda) ? (call) : cudaSuccess, #call)
#define LG_CUBLAS(cuda, call)                                                                      \
    lg_cublas_check(cuda, lg_cuda_healthy(cuda) ? (call) : CUBLAS_STATUS_SUCCESS, #call)
#define LG_CUSOLVER(cuda, call)                                                                    \
    lg_cusolver_check(cuda, lg_cuda_healthy(cuda) ? (call) : CUSOLVER_STATUS_SUCCESS, #call)
/* ... and this makes it regardless, to clean up. */
#define LG_CUDA_ALWAYS(cuda, call) lg_cuda_check(cuda, call, #call)

/* Lets the caller cancel, and returns whether the back end is still healthy. */
bool lg_cuda_poll(lg_cuda *cuda);

/* Zeroed host memory for the caller to free, or NULL with the failure recorded. */
void *lg_cuda_host_memory(lg_cuda *cuda, int64_t bytes);

/* ---- card.c ---- */

/* Settles config.device, and fills in the card's info and rates. That there is no GPU at all is
 * recorded as a failure only if one `is_needed`. */
bool lg_cuda_find_card(lg_cuda *cuda, bool is_needed);

/* ---- context.c ---- */

bool lg_cuda_open_context(lg_cuda *cuda);
/* Every operation starts here, since a progress callback may have changed the current device. */
lg_cuda *lg_cuda_enter(lg_backend *backend);
void lg_cuda_leave(lg_cuda *cuda);

/* ---- iterate.c ---- */

/* Waits until no thread is capturing a graph, and keeps it so until called with false. Destroying a
 * handle waits for the whole device, which is an error while any stream on it is being captured. */
void lg_cuda_exclude_captures(bool exclude);

/* ---- lean.c ---- */

/* `surveyor` is a design of the same X whose staging only takes the moments. This takes it over. */
lg_design *lg_cuda_open_lean(lg_cuda *cuda, lg_design *surveyor, const lassogrid_matrix *resident,
                             const lg_weighting *weighting);

/* ---- narrow.c ---- */

/* Copies a design's X to the card at its own width, and points *x there. Returns the memory that
 * it takes, for the caller to release; or NULL. */
double *lg_cuda_bring(lg_cuda *cuda, const lg_design *design, lassogrid_matrix *x);

/* ---- memory.c ---- */

/* Sizes the buffers for the card and makes the fixed ones. */
bool lg_cuda_open_memory(lg_cuda *cuda);
void lg_cuda_close_memory(lg_cuda *cuda);

/* At least `bytes` of a scratch buffer, or NULL. */
void *lg_cuda_scratch(lg_cuda *cuda, lg_scratch which, int64_t bytes);
/* Makes a buffer of pinned host memory hold at least `bytes`. Nothing queued may be using it. */
char *lg_cuda_pin(lg_cuda *cuda, lg_cuda_buffer *buffer, int64_t bytes);
/* A dense matrix in LG_PANEL. */
lg_matrix lg_cuda_panel(lg_cuda *cuda, int64_t rows, int64_t cols);
/* How many rows or columns of this length a panel should hold: at least 1. */
int64_t lg_cuda_panel_lines(const lg_cuda *cuda, int64_t length);
/* Refuses a design that needs more bytes than are available. */
bool lg_cuda_has_room(lg_cuda *cuda, const lg_design *design, double bytes);

/* ---- transfer.c ---- */

/* Waits for the stream. */
bool lg_cuda_wait(lg_cuda *cuda);
/* Queues a copy to the device. It waits only when the ring is full. */
void lg_cuda_send(lg_cuda *cuda, void *to, const void *from, int64_t bytes);
/* The device's copy of a host array; NULL for NULL. */
const void *lg_cuda_list(lg_cuda *cuda, lg_scratch which, const void *from, int64_t count,
                         size_t size);
bool lg_cuda_receive(lg_cuda *cuda, void *to, const void *from, int64_t bytes);
/* Between matrices of one shape on the device. */
void lg_cuda_copy(lg_cuda *cuda, lg_matrix to, lg_matrix from);

/* ---- products.c ---- */

/* c = alpha·op(a)·b + beta·c. With no terms to sum, c stays as it is. */
void lg_cuda_gemm(lg_cuda *cuda, lg_matrix c, double alpha, cublasOperation_t op, lg_matrix a,
                  lg_matrix b, double beta);
/* c = a[:, cols]ᵀ·b, with cols on the host. a has at least one row. */
void lg_cuda_inner(lg_cuda *cuda, lg_matrix c, lg_matrix a, const int32_t *cols, lg_matrix b);
/* Sets the upper triangle of gram = a[:, cols]ᵀ·a[:, cols], from column `known` on. May also write
 * below the diagonal in those columns. */
void lg_cuda_upper_gram(lg_cuda *cuda, lg_matrix gram, lg_matrix a, const int32_t *cols,
                        int64_t known);
/* The same part of gram = alpha·aᵀ·a + beta·gram. */
void lg_cuda_add_strips(lg_cuda *cuda, lg_matrix gram, double alpha, lg_matrix a, int64_t known,
                        double beta);
/* Fills the lower triangle of the rows from `known` on. */
void lg_cuda_mirror(lg_cuda *cuda, lg_matrix gram, int64_t known);

#endif
