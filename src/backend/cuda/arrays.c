/* Arrays that lie on the card already, in the caller's own type and order. They are only read. */
#include "backend/cuda/operations.h"

void lg_cuda_pick(lg_backend *backend, lg_matrix to, const lassogrid_matrix *from,
                  lg_picking picking) {
    lg_cuda *cuda = lg_cuda_enter(backend);
    picking.rows = lg_cuda_list(cuda, LG_LIST, picking.rows, to.rows, sizeof(int32_t));
    picking.cols = lg_cuda_list(cuda, LG_SECOND_LIST, picking.cols, to.cols, sizeof(int32_t));
    picking.shifts = lg_cuda_list(cuda, LG_THIRD_LIST, picking.shifts, to.cols, sizeof(double));
    LG_CUDA(cuda, lg_launch_pick(cuda->stream, to, from, picking));
}

/* Managed memory comes to whichever card reads it. */
static bool is_on_card(lg_cuda *cuda, const void *address) {
    struct cudaPointerAttributes where = {0};
    return LG_CUDA(cuda, cudaPointerGetAttributes(&where, address)) &&
           (where.type == cudaMemoryTypeManaged ||
            (where.type == cudaMemoryTypeDevice && where.device == cuda->base.config.device));
}

/* The host waits, and not one stream, because several will read the array. */
static bool wait_for_producer(lg_cuda *cuda, cudaStream_t stream) {
    cudaEvent_t produced = NULL;
    if (LG_CUDA(cuda, cudaEventCreateWithFlags(&produced, cudaEventDisableTiming))) {
        LG_CUDA(cuda, cudaEventRecord(produced, stream != NULL ? stream : cudaStreamLegacy));
        LG_CUDA(cuda, cudaEventSynchronize(produced));
        LG_CUDA_ALWAYS(cuda, cudaEventDestroy(produced));
    }
    return lg_cuda_healthy(cuda);
}

bool lg_cuda_admit(lg_backend *backend, const lassogrid_matrix *x, const char *name) {
    lg_cuda *cuda = lg_cuda_enter(backend);
    const int64_t down = x->row_stride < 0 ? x->rows - 1 : 0;
    const int64_t across = x->col_stride < 0 ? x->cols - 1 : 0;
    const void *lowest = lg_corner_of(x, down, across).data;
    const void *highest = lg_corner_of(x, x->rows - 1 - down, x->cols - 1 - across).data;
    if (!is_on_card(cuda, lowest) || !is_on_card(cuda, highest)) {
        return lg_fail(backend->config.error, LASSOGRID_INVALID,
                       "%s is said to be on %s, but its data is not all in that GPU's memory", name,
                       backend->info.device);
    }
    return wait_for_producer(cuda, x->stream);
}
