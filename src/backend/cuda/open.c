/* The module's entries: opening a card makes the stream and the handles, and takes them down. */
#include "backend/cuda/operations.h"

#include <stdlib.h>

static bool load_kernels(lg_cuda *cuda) {
    const cudaError_t status = lg_probe_kernels();
    /* The last three come from a driver that cannot compile the PTX for a card with no code. */
    if (status == cudaErrorNoKernelImageForDevice || status == cudaErrorInvalidDeviceFunction ||
        status == cudaErrorUnsupportedPtxVersion || status == cudaErrorJitCompilerNotFound ||
        status == cudaErrorJitCompilationDisabled) {
        lg_record_failure(cuda->base.config.error, LASSOGRID_DEVICE,
                          "this build has no kernels for %s (%s): rebuild with "
                          "-DCMAKE_CUDA_ARCHITECTURES=%d",
                          cuda->base.info.name, cudaGetErrorString(status), cuda->capability);
    }
    return lg_cuda_check(cuda, status, "loading the kernels");
}

static bool create_handles(lg_cuda *cuda) {
    LG_CUDA(cuda, cudaStreamCreateWithFlags(&cuda->stream, cudaStreamNonBlocking));
    if (cuda->base.config.only_moves) {
        return lg_cuda_healthy(cuda);
    }
    LG_CUBLAS(cuda, cublasCreate(&cuda->blas));
    /* Before the workspace is set, since setting a stream resets it. */
    LG_CUBLAS(cuda, cublasSetStream(cuda->blas, cuda->stream));
    LG_CUSOLVER(cuda, cusolverDnCreate(&cuda->solver));
    LG_CUSOLVER(cuda, cusolverDnSetStream(cuda->solver, cuda->stream));
    return LG_CUSOLVER(cuda, cusolverDnCreateParams(&cuda->solver_params));
}

static void destroy_handles(lg_cuda *cuda) {
    if (cuda->replay.graph != NULL) {
        LG_CUDA_ALWAYS(cuda, cudaGraphExecDestroy(cuda->replay.graph));
    }
    if (cuda->solver_params != NULL) {
        lg_cusolver_check(cuda, cusolverDnDestroyParams(cuda->solver_params),
                          "cusolverDnDestroyParams");
    }
    lg_cuda_exclude_captures(true);
    if (cuda->solver != NULL) {
        lg_cusolver_check(cuda, cusolverDnDestroy(cuda->solver), "cusolverDnDestroy");
    }
    if (cuda->blas != NULL) {
        lg_cublas_check(cuda, cublasDestroy(cuda->blas), "cublasDestroy");
    }
    lg_cuda_exclude_captures(false);
}

static void close_backend(lg_backend *backend) {
    lg_cuda *cuda = (lg_cuda *)backend;
    if (cuda->stream != NULL) {
        lg_cuda_enter(backend);
        LG_CUDA_ALWAYS(cuda, cudaStreamSynchronize(cuda->stream));
        destroy_handles(cuda);
        lg_cuda_close_memory(cuda);
        LG_CUDA_ALWAYS(cuda, cudaStreamDestroy(cuda->stream));
    }
    lg_cuda_leave(cuda);
    free(cuda);
}

static void mirror(lg_backend *backend, lg_matrix a, int64_t known) {
    lg_cuda_mirror(lg_cuda_enter(backend), a, known);
}

static const lg_backend_ops cuda_ops = {
    .close = close_backend,
    .allocate = lg_cuda_allocate,
    .release = lg_cuda_release,
    .available = lg_cuda_available,
    .upload = lg_cuda_upload,
    .download = lg_cuda_download,
    .load = lg_cuda_load,
    .pick = lg_cuda_pick,
    .admit = lg_cuda_admit,
    .gather = lg_cuda_gather,
    .scatter = lg_cuda_scatter,
    .interpolate = lg_cuda_interpolate,
    .add = lg_cuda_add,
    .scale = lg_cuda_scale,
    .shrink = lg_cuda_shrink,
    .centre = lg_cuda_centre,
    .sum_squares = lg_cuda_sum_squares,
    .multiply = lg_cuda_multiply,
    .subtract_product = lg_cuda_subtract_product,
    .subtract_inner = lg_cuda_subtract_inner,
    .subtract_gram = lg_cuda_subtract_gram,
    .cholesky = lg_cuda_cholesky,
    .cholesky_drop = lg_cuda_cholesky_drop,
    .solve = lg_cuda_solve,
    .eigen = lg_cuda_eigen,
    .fista_step = lg_cuda_fista_step,
    .fista_iterate = lg_cuda_fista_iterate,
    .mirror = mirror,
    .catch_up = lg_cuda_catch_up,
    .weigh = lg_cuda_weigh,
    .bend = lg_cuda_bend,
    .measure = lg_cuda_measure,
    .screen = lg_cuda_screen,
    .pack = lg_cuda_pack,
    .open_dense = lg_cuda_open_dense,
    .open_sparse = lg_cuda_open_sparse,
};

static bool is_same_version(int abi, lassogrid_error *error) {
    return abi == LG_BACKEND_ABI ||
           lg_fail(error, LASSOGRID_DEVICE,
                   "%s is from another version of lassogrid (interface %d, not %d)", LG_CUDA_MODULE,
                   LG_BACKEND_ABI, abi);
}

double lassogrid_cuda_flops(int abi, const lg_backend_config *config) {
    if (!is_same_version(abi, config->error)) {
        return 0;
    }
    lg_cuda cuda = {.base.config = *config};
    return lg_cuda_find_card(&cuda, false) ? cuda.base.rates.flops : 0;
}

lg_backend *lassogrid_cuda_open(int abi, const lg_backend_config *config) {
    if (!is_same_version(abi, config->error)) {
        return NULL;
    }
    lg_cuda *cuda = malloc(sizeof *cuda);
    if (cuda == NULL) {
        lg_record_failure(config->error, LASSOGRID_NO_MEMORY, "out of host memory");
        return NULL;
    }
    *cuda = (lg_cuda){.base = {.ops = &cuda_ops, .config = *config}};
    if (lg_cuda_find_card(cuda, true) && lg_cuda_open_context(cuda) && load_kernels(cuda) &&
        create_handles(cuda) && lg_cuda_open_memory(cuda)) {
        return &cuda->base;
    }
    close_backend(&cuda->base);
    return NULL;
}
