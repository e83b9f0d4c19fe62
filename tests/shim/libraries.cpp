/* cuBLAS and cuSOLVER on the host's BLAS, promising no more than NVIDIA's manuals do. */
#include "card.h"

#include <cublas_v2.h>
#include <cusolverDn.h>

#include <cmath>
#include <cstring>

extern "C" void dgemm_(const char *transa, const char *transb, const int *m, const int *n,
                       const int *k, const double *alpha, const double *a, const int *lda,
                       const double *b, const int *ldb, const double *beta, double *c,
                       const int *ldc, size_t transa_length, size_t transb_length);
extern "C" void dpotrf_(const char *uplo, const int *n, double *a, const int *lda, int *info,
                        size_t uplo_length);
extern "C" void dsyev_(const char *jobz, const char *uplo, const int *n, double *a, const int *lda,
                       double *w, double *work, const int *lwork, int *info, size_t jobz_length,
                       size_t uplo_length);

struct cublasContext {
    cudaStream_t stream = nullptr;
    void *workspace = nullptr;
};

struct cusolverDnContext {
    cudaStream_t stream = nullptr;
};

struct cusolverDnParams {};

using namespace shim;

/* cuBLAS splits a sum that is this many times longer than the result is wide, and then launches a
 * second kernel. The shim counts one too, so that graphs change shape as they would on a card. */
constexpr int64_t SPLIT_RATIO = 16;
constexpr size_t HOST_WORKSPACE = 24;

static void require_matrix(const double *data, int64_t rows, int64_t cols, int64_t ld) {
    require(rows > 0 && cols > 0, "the shim wants empty calls left out");
    require(ld >= rows, "a leading dimension is at least the number of rows");
    require(on_device(data, (size_t)((cols - 1) * ld + rows) * sizeof(double)),
            "a matrix lies within one allocation on the device");
}

static const char *letter_of(cublasOperation_t op) { return op == CUBLAS_OP_N ? "N" : "T"; }

static cublasStatus_t run_blas(cublasHandle_t handle, int launches, double flops,
                               const work &task) {
    const call guard;
    require(handle->workspace != nullptr || !capturing(handle->stream),
            "cuBLAS needs a workspace to be captured without allocating");
    for (int i = 0; guard && i < launches; i++) {
        queue_launch(handle->stream, i == 0 ? task : work([] {}), i == 0 ? flops : 0);
    }
    return guard ? CUBLAS_STATUS_SUCCESS : CUBLAS_STATUS_EXECUTION_FAILED;
}

cublasStatus_t cublasCreate(cublasHandle_t *handle) {
    return create(handle, CUBLAS_STATUS_NOT_INITIALIZED, CUBLAS_STATUS_ALLOC_FAILED);
}

cublasStatus_t cublasDestroy(cublasHandle_t handle) {
    return destroy(handle, CUBLAS_STATUS_INTERNAL_ERROR, true);
}

cublasStatus_t cublasSetStream(cublasHandle_t handle, cudaStream_t streamId) {
    *handle = {streamId, nullptr};
    return call() ? CUBLAS_STATUS_SUCCESS : CUBLAS_STATUS_INTERNAL_ERROR;
}

cublasStatus_t cublasSetWorkspace(cublasHandle_t handle, void *workspace,
                                  size_t workspaceSizeInBytes) {
    const call guard;
    require(on_device(workspace, workspaceSizeInBytes) && (uintptr_t)workspace % 256 == 0,
            "a cuBLAS workspace is device memory aligned to 256 bytes");
    handle->workspace = workspace;
    return guard ? CUBLAS_STATUS_SUCCESS : CUBLAS_STATUS_INTERNAL_ERROR;
}

const char *cublasGetStatusString(cublasStatus_t status) {
    return status == CUBLAS_STATUS_ALLOC_FAILED ? "the resource allocation failed"
                                                : "an internal operation failed";
}

cublasStatus_t cublasDgemm_64(cublasHandle_t handle, cublasOperation_t transa,
                              cublasOperation_t transb, int64_t m, int64_t n, int64_t k,
                              const double *alpha, const double *A, int64_t lda, const double *B,
                              int64_t ldb, const double *beta, double *C, int64_t ldc) {
    const int launches = k >= SPLIT_RATIO * n ? 2 : 1;
    return run_blas(handle, launches, 2.0 * m * n * k, [=, scale = *alpha, keep = *beta] {
        require_matrix(A, transa == CUBLAS_OP_N ? m : k, transa == CUBLAS_OP_N ? k : m, lda);
        require_matrix(B, transb == CUBLAS_OP_N ? k : n, transb == CUBLAS_OP_N ? n : k, ldb);
        require_matrix(C, m, n, ldc);
        const int rows = m, cols = n, depth = k, a_ld = lda, b_ld = ldb, c_ld = ldc;
        dgemm_(letter_of(transa), letter_of(transb), &rows, &cols, &depth, &scale, A, &a_ld, B,
               &b_ld, &keep, C, &c_ld, 1, 1);
    });
}

cublasStatus_t cublasDscal_64(cublasHandle_t handle, int64_t n, const double *alpha, double *x,
                              int64_t incx) {
    return run_blas(handle, 1, 0, [=, scale = *alpha] {
        require_matrix(x, 1, n, incx);
        for (int64_t i = 0; i < n; i++) {
            x[i * incx] *= scale;
        }
    });
}

static cusolverStatus_t solver_status(const call &guard) {
    return guard ? CUSOLVER_STATUS_SUCCESS : CUSOLVER_STATUS_INTERNAL_ERROR;
}

cusolverStatus_t cusolverDnCreate(cusolverDnHandle_t *handle) {
    return create(handle, CUSOLVER_STATUS_NOT_INITIALIZED, CUSOLVER_STATUS_ALLOC_FAILED);
}

cusolverStatus_t cusolverDnDestroy(cusolverDnHandle_t handle) {
    return destroy(handle, CUSOLVER_STATUS_INTERNAL_ERROR, true);
}

cusolverStatus_t cusolverDnCreateParams(cusolverDnParams_t *params) {
    return create(params, CUSOLVER_STATUS_INTERNAL_ERROR, CUSOLVER_STATUS_ALLOC_FAILED);
}

cusolverStatus_t cusolverDnDestroyParams(cusolverDnParams_t params) {
    return destroy(params, CUSOLVER_STATUS_INTERNAL_ERROR);
}

cusolverStatus_t cusolverDnSetStream(cusolverDnHandle_t handle, cudaStream_t streamId) {
    handle->stream = streamId;
    return solver_status(call());
}

cusolverStatus_t
cusolverDnXpotrf_bufferSize(cusolverDnHandle_t /*handle*/, cusolverDnParams_t /*params*/,
                            cublasFillMode_t /*uplo*/, int64_t n, cudaDataType /*dataTypeA*/,
                            const void * /*A*/, int64_t /*lda*/, cudaDataType /*computeType*/,
                            size_t *workspaceInBytesOnDevice, size_t *workspaceInBytesOnHost) {
    *workspaceInBytesOnDevice = (size_t)n * sizeof(double);
    *workspaceInBytesOnHost = HOST_WORKSPACE;
    return solver_status(call());
}

/* After a breakdown the whole triangle is NaN, since cuSOLVER does not say what it holds. */
static void factor_lower(double *a, int n, int ld, int *info) {
    dpotrf_("L", &n, a, &ld, info, 1);
    for (int64_t j = 0; *info != 0 && j < n; j++) {
        std::fill(a + j * ld + j, a + j * ld + n, NAN);
    }
}

cusolverStatus_t cusolverDnXpotrf(cusolverDnHandle_t handle, cusolverDnParams_t /*params*/,
                                  cublasFillMode_t uplo, int64_t n, cudaDataType dataTypeA, void *A,
                                  int64_t lda, cudaDataType computeType, void *bufferOnDevice,
                                  size_t workspaceInBytesOnDevice, void *bufferOnHost,
                                  size_t workspaceInBytesOnHost, int *info) {
    const call guard;
    require(uplo == CUBLAS_FILL_MODE_LOWER && dataTypeA == CUDA_R_64F && computeType == CUDA_R_64F,
            "the shim factors lower triangles of doubles");
    require(workspaceInBytesOnDevice >= (size_t)n * sizeof(double) &&
                on_device(bufferOnDevice, workspaceInBytesOnDevice) &&
                workspaceInBytesOnHost >= HOST_WORKSPACE && on_device(info, sizeof *info),
            "cuSOLVER gets the workspaces that it asked for, and info on the device");
    memset(bufferOnHost, 0xff, workspaceInBytesOnHost);
    const auto task = [=] {
        require_matrix(static_cast<double *>(A), n, n, lda);
        memset(bufferOnDevice, 0xff, workspaceInBytesOnDevice);
        factor_lower(static_cast<double *>(A), (int)n, (int)lda, info);
    };
    if (guard) {
        queue_launch(handle->stream, task, 1.0 * n * n * n / 3);
    }
    return solver_status(guard);
}

static size_t eigen_workspace(int64_t n) { return (size_t)(2 * n * (n + 1)) * sizeof(double); }

cusolverStatus_t cusolverDnXsyevd_bufferSize(
    cusolverDnHandle_t /*handle*/, cusolverDnParams_t /*params*/, cusolverEigMode_t /*jobz*/,
    cublasFillMode_t /*uplo*/, int64_t n, cudaDataType /*dataTypeA*/, const void * /*A*/,
    int64_t /*lda*/, cudaDataType /*dataTypeW*/, const void * /*W*/, cudaDataType /*computeType*/,
    size_t *workspaceInBytesOnDevice, size_t *workspaceInBytesOnHost) {
    *workspaceInBytesOnDevice = eigen_workspace(n);
    *workspaceInBytesOnHost = HOST_WORKSPACE;
    return solver_status(call());
}

cusolverStatus_t cusolverDnXsyevd(cusolverDnHandle_t handle, cusolverDnParams_t /*params*/,
                                  cusolverEigMode_t jobz, cublasFillMode_t uplo, int64_t n,
                                  cudaDataType dataTypeA, void *A, int64_t lda,
                                  cudaDataType dataTypeW, void *W, cudaDataType computeType,
                                  void *bufferOnDevice, size_t workspaceInBytesOnDevice,
                                  void *bufferOnHost, size_t workspaceInBytesOnHost, int *info) {
    const call guard;
    require(jobz == CUSOLVER_EIG_MODE_VECTOR && uplo == CUBLAS_FILL_MODE_LOWER &&
                dataTypeA == CUDA_R_64F && dataTypeW == CUDA_R_64F && computeType == CUDA_R_64F,
            "the shim finds eigenvectors from lower triangles of doubles");
    require(workspaceInBytesOnDevice >= eigen_workspace(n) &&
                on_device(bufferOnDevice, workspaceInBytesOnDevice) &&
                workspaceInBytesOnHost >= HOST_WORKSPACE && on_device(info, sizeof *info),
            "cuSOLVER gets the workspaces that it asked for, and info on the device");
    memset(bufferOnHost, 0xff, workspaceInBytesOnHost);
    const auto task = [=] {
        require_matrix(static_cast<double *>(A), n, n, lda);
        require_matrix(static_cast<double *>(W), n, 1, n);
        const int size = (int)n, ld = (int)lda, room = (int)(eigen_workspace(n) / sizeof(double));
        dsyev_("V", "L", &size, static_cast<double *>(A), &ld, static_cast<double *>(W),
               static_cast<double *>(bufferOnDevice), &room, info, 1, 1);
    };
    if (guard) {
        queue_launch(handle->stream, task, 4.0 * n * n * n);
    }
    return solver_status(guard);
}
