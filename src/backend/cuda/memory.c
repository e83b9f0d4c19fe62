/* Device memory: the driver's buffers and the back end's own. */
#include "backend/cuda/operations.h"

#include <stdlib.h>
#include <sys/mman.h>

#define MIB ((int64_t)1 << 20)

/* These sizes are for a card with FULL_CARD or more, and shrink in proportion on a smaller one. */
#define FULL_CARD (8192 * MIB)
#define BLAS_WORKSPACE (32 * MIB) /* what cuBLAS's manual asks for on Hopper */
#define RING (8 * MIB)            /* more than the lists between two waits; quick to pin */
#define SHORT_RING MIB            /* for one that only moves data, and may be open for a moment */
#define PANEL (512 * MIB)         /* 8,192 × 8,192, so a product in panels loses no speed */
#define SPARE (256 * MIB)         /* lists, results, graphs, and kernels that load on first use */

#define LEAST_BUFFER ((int64_t)16 << 10) /* cuBLAS's least safe workspace */
#define LEAST_SPARE (MIB / 2)
#define GRANULE 256 /* the alignment of cudaMalloc, and of a cuBLAS workspace */

static int64_t sized(const lg_cuda *cuda, int64_t nominal) {
    const int64_t allowance = cuda->base.config.allowance;
    const int64_t share = lg_imin(allowance > 0 ? allowance : cuda->base.info.memory, FULL_CARD) /
                          (FULL_CARD / nominal);
    return lg_round_up(lg_imax(share, LEAST_BUFFER), GRANULE);
}

static void *device_memory(lg_cuda *cuda, int64_t bytes) {
    void *data = NULL;
    if (!lg_cuda_healthy(cuda)) {
        return NULL;
    }
    const cudaError_t status = cudaMalloc(&data, (size_t)bytes);
    if (status == cudaErrorMemoryAllocation) {
        lg_record_failure(cuda->base.config.error, LASSOGRID_NO_MEMORY,
                          "cuda:%d is out of memory: %.1f MiB more are needed",
                          cuda->base.config.device, (double)bytes / MIB);
    }
    return lg_cuda_check(cuda, status, "cudaMalloc") ? data : NULL;
}

/* Queued work may still use the memory, and cudaFree does not promise to wait for it. */
static void free_device_memory(lg_cuda *cuda, void *data) {
    if (data != NULL) {
        LG_CUDA_ALWAYS(cuda, cudaStreamSynchronize(cuda->stream));
        LG_CUDA_ALWAYS(cuda, cudaFree(data));
    }
}

/* ---- Within an allowance ----
 *
 * What is available depends on this back end's own work alone, and so do its answers. Released
 * memory is kept while there is room, since cudaFree would wait for every other back end's stream.
 */

static int64_t allowance_left(const lg_cuda *cuda, bool counts_released) {
    int64_t left = cuda->base.config.allowance - cuda->panel_bytes - cuda->spare_bytes -
                   sized(cuda, BLAS_WORKSPACE);
    for (const lg_holding *h = cuda->holdings; h != NULL; h = h->next) {
        left -= counts_released || !h->is_released ? h->buffer.bytes : 0;
    }
    return left;
}

static void free_released(lg_cuda *cuda) {
    for (lg_holding **link = &cuda->holdings; *link != NULL;) {
        lg_holding *h = *link;
        if (h->is_released) {
            *link = h->next;
            free_device_memory(cuda, h->buffer.data);
            free(h);
        } else {
            link = &h->next;
        }
    }
}

static void *hold(lg_cuda *cuda, int64_t bytes) {
    for (lg_holding *h = cuda->holdings; h != NULL && lg_cuda_healthy(cuda); h = h->next) {
        if (h->is_released && h->buffer.bytes == bytes) {
            h->is_released = false;
            return h->buffer.data;
        }
    }
    if (bytes > allowance_left(cuda, true)) {
        free_released(cuda);
    }
    lg_holding *h = lg_cuda_host_memory(cuda, sizeof *h);
    char *data = device_memory(cuda, bytes);
    if (h == NULL || data == NULL) {
        free(h);
        return NULL;
    }
    *h = (lg_holding){{data, bytes}, false, cuda->holdings};
    cuda->holdings = h;
    return data;
}

static void let_go(lg_cuda *cuda, const void *data) {
    for (lg_holding *h = cuda->holdings; h != NULL; h = h->next) {
        h->is_released = h->is_released || h->buffer.data == data;
    }
}

/* ---- Pinned memory ---- */

static void touch_part(void *job, int part, int parts) {
    const lg_cuda_buffer *buffer = job;
    const lg_range bytes = lg_share(buffer->bytes, LG_HUGE_PAGE, part, parts);
    for (int64_t at = 0; at < bytes.count; at += LG_PAGE) {
        buffer->data[bytes.first + at] = 0;
    }
}

static void unpin(lg_cuda *cuda, lg_cuda_buffer *buffer) {
    if (buffer->data != NULL) {
        LG_CUDA_ALWAYS(cuda, cudaHostUnregister(buffer->data));
        munmap(buffer->data, (size_t)buffer->bytes);
    }
    *buffer = (lg_cuda_buffer){0};
}

/* cudaMallocHost clears and pins small pages on one thread, which takes several times as long. */
char *lg_cuda_pin(lg_cuda *cuda, lg_cuda_buffer *buffer, int64_t bytes) {
    if (bytes <= buffer->bytes || !lg_cuda_healthy(cuda)) {
        return buffer->data;
    }
    unpin(cuda, buffer);
    const size_t size = (size_t)bytes;
    lg_cuda_buffer fresh = {
        mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), bytes};
    if (fresh.data == MAP_FAILED) {
        lg_record_failure(cuda->base.config.error, LASSOGRID_NO_MEMORY, "out of host memory");
        return NULL;
    }
    (void)madvise(fresh.data, size, MADV_HUGEPAGE);
    lg_cuda_share(cuda, bytes, touch_part, &fresh);
    if (LG_CUDA(cuda, cudaHostRegister(fresh.data, size, cudaHostRegisterDefault))) {
        *buffer = fresh;
    } else {
        munmap(fresh.data, size);
    }
    return buffer->data;
}

/* ---- The buffers and the operations ---- */

bool lg_cuda_open_memory(lg_cuda *cuda) {
    const int64_t workspace = sized(cuda, BLAS_WORKSPACE);
    cuda->panel_bytes = sized(cuda, PANEL);
    cuda->spare_bytes = lg_imax(sized(cuda, SPARE), LEAST_SPARE);
    if (cuda->blas != NULL) {
        cuda->blas_workspace = device_memory(cuda, workspace);
        LG_CUBLAS(cuda, cublasSetWorkspace(cuda->blas, cuda->blas_workspace, (size_t)workspace));
    }
    const int64_t ring = sized(cuda, cuda->base.config.only_moves ? SHORT_RING : RING);
    return lg_cuda_pin(cuda, &cuda->ring, ring) != NULL;
}

void lg_cuda_close_memory(lg_cuda *cuda) {
    for (int which = 0; which < LG_SCRATCH_COUNT; which++) {
        free_device_memory(cuda, cuda->scratch[which].data);
    }
    free_released(cuda);
    free_device_memory(cuda, cuda->kept_x);
    free_device_memory(cuda, cuda->blas_workspace);
    unpin(cuda, &cuda->ring);
    unpin(cuda, &cuda->tiles);
}

void *lg_cuda_scratch(lg_cuda *cuda, lg_scratch which, int64_t bytes) {
    lg_cuda_buffer *buffer = &cuda->scratch[which];
    if (lg_cuda_healthy(cuda) && (buffer->data == NULL || buffer->bytes < bytes)) {
        /* Growing waits for the device, so grow by more than is asked. */
        const int64_t roomy = lg_imin(lg_imax(2 * bytes, LEAST_BUFFER), cuda->panel_bytes);
        free_device_memory(cuda, buffer->data);
        buffer->bytes = lg_round_up(lg_imax(bytes, roomy), GRANULE);
        buffer->data = device_memory(cuda, buffer->bytes);
    }
    return lg_cuda_healthy(cuda) ? buffer->data : NULL;
}

lg_matrix lg_cuda_panel(lg_cuda *cuda, int64_t rows, int64_t cols) {
    return lg_dense(lg_cuda_scratch(cuda, LG_PANEL, rows * cols * (int64_t)sizeof(double)), rows,
                    cols);
}

int64_t lg_cuda_panel_lines(const lg_cuda *cuda, int64_t length) {
    const int64_t lines = cuda->panel_bytes / (int64_t)sizeof(double) / lg_imax(length, 1);
    /* An even leading dimension lets cuBLAS use its kernels with 16-byte loads. */
    return lg_imax(lines - lines % 2, 1);
}

double *lg_cuda_allocate(lg_backend *backend, int64_t count) {
    const int64_t size = sizeof(double);
    const int64_t bytes = lg_imin(lg_imax(count, 1), INT64_MAX / size) * size;
    return (backend->config.allowance > 0 ? hold : device_memory)(lg_cuda_enter(backend), bytes);
}

void lg_cuda_release(lg_backend *backend, double *data) {
    lg_cuda *cuda = lg_cuda_enter(backend);
    if (backend->config.allowance > 0) {
        let_go(cuda, data);
    } else {
        free_device_memory(cuda, data);
    }
    /* A graph must not outlive memory that it names, even if the address comes back. */
    cuda->replay.captured = false;
}

int64_t lg_cuda_available(lg_backend *backend) {
    lg_cuda *cuda = lg_cuda_enter(backend);
    if (backend->config.allowance > 0) {
        return lg_imax(allowance_left(cuda, false), 0);
    }
    size_t unused = 0;
    size_t total = 0;
    if (!LG_CUDA(cuda, cudaMemGetInfo(&unused, &total))) {
        return 0;
    }
    const int64_t panel_to_come = lg_imax(cuda->panel_bytes - cuda->scratch[LG_PANEL].bytes, 0);
    return lg_imax((int64_t)unused - panel_to_come - cuda->spare_bytes, 0);
}

bool lg_cuda_has_room(lg_cuda *cuda, const lg_design *design, double bytes) {
    const double available = (double)lg_cuda_available(&cuda->base);
    return bytes <= available ||
           lg_fail(cuda->base.config.error, LASSOGRID_NO_MEMORY,
                   "X (%lld × %lld) needs %.1f MiB on %s, which has %.1f MiB available",
                   (long long)design->rows, (long long)design->cols, bytes / MIB,
                   cuda->base.info.device, available / MIB);
}
