/* The module's entry: finds the card, makes the stream and the handles, and takes them down. */
#include "backend/cuda/operations.h"

#include <stdlib.h>

/* About 80% of NVIDIA's FP64 and memory figures for the cards built for double precision, by
 * compute capability. Other cards run it at 1/32 or 1/64 of their FP32 rate. */
static const struct {
    int capability;
    double flops, bytes;
} FAST_CARDS[] = {{70, 6e12, 0.7e12}, {80, 16e12, 1.4e12}, {90, 50e12, 2.7e12}, {100, 30e12, 6e12}};
/* The latency is a launch, and the bus is PCIe 4.0 × 16, for every card. */
static const lg_rates OTHER_CARDS = {
    .flops = 0.5e12, .bytes = 0.5e12, .latency = 10e-6, .bus = 2e10};

static lg_rates rates_of(int capability) {
    lg_rates rates = OTHER_CARDS;
    for (size_t i = 0; i < sizeof FAST_CARDS / sizeof *FAST_CARDS; i++) {
        if (FAST_CARDS[i].capability == capability) {
            rates.flops = FAST_CARDS[i].flops;
            rates.bytes = FAST_CARDS[i].bytes;
        }
    }
    return rates;
}

/* The runtime gives one status for a driver that is missing and for one that is too old. */
static bool explain_driver(lassogrid_error *error) {
    int version = 0;
    if (cudaDriverGetVersion(&version) != cudaSuccess || version == 0) {
        return lg_fail(error, LASSOGRID_DEVICE, "no NVIDIA driver is installed");
    }
    return lg_fail(error, LASSOGRID_DEVICE,
                   "the NVIDIA driver supports CUDA %d.%d, but this build needs CUDA %d",
                   version / 1000, version % 1000 / 10, CUDART_VERSION / 1000);
}

static bool find_device(lg_backend_config *config) {
    int count = 0;
    const cudaError_t status = cudaGetDeviceCount(&count);
    if (status == cudaSuccess) {
        config->device =
            config->device_wraps && count > 0 ? config->device % count : config->device;
        return (config->device >= 0 && config->device < count) ||
               lg_fail(config->error, LASSOGRID_DEVICE, "there is no cuda:%d: %d GPU%s visible",
                       config->device, count, count == 1 ? " is" : "s are");
    }
    (void)cudaGetLastError();
    if (status == cudaErrorInsufficientDriver || status == cudaErrorStubLibrary) {
        return explain_driver(config->error);
    }
    if (status == cudaErrorNoDevice) {
        return lg_fail(config->error, LASSOGRID_DEVICE,
                       "no NVIDIA GPU is visible (see nvidia-smi and CUDA_VISIBLE_DEVICES)");
    }
    return lg_fail(config->error, LASSOGRID_DEVICE, "CUDA could not start: %s",
                   cudaGetErrorString(status));
}

static bool select_device(lg_cuda *cuda) {
    int current = 0;
    if (LG_CUDA(cuda, cudaGetDevice(&current))) {
        cuda->callers_device = current;
    }
    return LG_CUDA(cuda, cudaSetDevice(cuda->base.config.device));
}

static bool describe(lg_cuda *cuda) {
    lassogrid_device_info *info = &cuda->base.info;
    struct cudaDeviceProp card;
    int runtime = 0;
    if (!LG_CUDA(cuda, cudaGetDeviceProperties(&card, cuda->base.config.device)) ||
        !LG_CUDA(cuda, cudaRuntimeGetVersion(&runtime))) {
        return false;
    }
    (void)snprintf(info->device, sizeof info->device, "cuda:%d", cuda->base.config.device);
    (void)snprintf(info->name, sizeof info->name, "%.*s", (int)sizeof info->name - 1, card.name);
    (void)snprintf(info->libraries, sizeof info->libraries,
                   "cuBLAS and cuSOLVER on CUDA %d.%d, compute capability %d.%d", runtime / 1000,
                   runtime % 1000 / 10, card.major, card.minor);
    info->threads = cuda->base.config.threads;
    info->memory = (int64_t)card.totalGlobalMem;
    cuda->multiprocessors = card.multiProcessorCount;
    cuda->base.rates = rates_of(10 * card.major + card.minor);

    const cudaError_t status = lg_probe_kernels();
    if (status == cudaErrorNoKernelImageForDevice || status == cudaErrorInvalidDeviceFunction) {
        lg_record_failure(cuda->base.config.error, LASSOGRID_DEVICE,
                          "this build has no kernels for %s: rebuild with "
                          "-DCMAKE_CUDA_ARCHITECTURES=%d%d",
                          info->name, card.major, card.minor);
    }
    return lg_cuda_check(cuda, status, "loading the kernels");
}

static bool create_handles(lg_cuda *cuda) {
    LG_CUDA(cuda, cudaStreamCreateWithFlags(&cuda->stream, cudaStreamNonBlocking));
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
    if (cuda->solver != NULL) {
        lg_cusolver_check(cuda, cusolverDnDestroy(cuda->solver), "cusolverDnDestroy");
    }
    if (cuda->blas != NULL) {
        lg_cublas_check(cuda, cublasDestroy(cuda->blas), "cublasDestroy");
    }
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
    /* That device may belong to another process, which is no reason to fail finished work. */
    if (cuda->callers_device >= 0 && cuda->callers_device != backend->config.device &&
        cudaSetDevice(cuda->callers_device) != cudaSuccess) {
        (void)cudaGetLastError();
    }
    free(cuda);
}

static const lg_backend_ops cuda_ops = {
    .close = close_backend,
    .allocate = lg_cuda_allocate,
    .release = lg_cuda_release,
    .available = lg_cuda_available,
    .upload = lg_cuda_upload,
    .download = lg_cuda_download,
    .gather = lg_cuda_gather,
    .scatter = lg_cuda_scatter,
    .interpolate = lg_cuda_interpolate,
    .subtract_product = lg_cuda_subtract_product,
    .subtract_inner = lg_cuda_subtract_inner,
    .cholesky = lg_cuda_cholesky,
    .cholesky_drop = lg_cuda_cholesky_drop,
    .solve = lg_cuda_solve,
    .fista_step = lg_cuda_fista_step,
    .fista_iterate = lg_cuda_fista_iterate,
    .measure = lg_cuda_measure,
    .screen = lg_cuda_screen,
    .pack = lg_cuda_pack,
    .open_dense = lg_cuda_open_dense,
    .open_sparse = lg_cuda_open_sparse,
};

lg_backend *lassogrid_cuda_open(int abi, const lg_backend_config *config) {
    if (abi != LG_BACKEND_ABI) {
        lg_record_failure(config->error, LASSOGRID_DEVICE,
                          "%s is from another version of lassogrid (interface %d, not %d)",
                          LG_CUDA_MODULE, LG_BACKEND_ABI, abi);
        return NULL;
    }
    lg_backend_config found = *config;
    if (!find_device(&found)) {
        return NULL;
    }
    lg_cuda *cuda = malloc(sizeof *cuda);
    if (cuda == NULL) {
        lg_record_failure(config->error, LASSOGRID_NO_MEMORY, "out of host memory");
        return NULL;
    }
    *cuda = (lg_cuda){.base = {.ops = &cuda_ops, .config = found}, .callers_device = -1};
    if (select_device(cuda) && describe(cuda) && create_handles(cuda) &&
        lg_cuda_open_memory(cuda)) {
        return &cuda->base;
    }
    close_backend(&cuda->base);
    return NULL;
}
