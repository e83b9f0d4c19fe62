/* Eigenvectors, on cuSOLVER. */
#include "backend/cuda/operations.h"

#include <stdlib.h>

/* The matrix is mirrored, since the lower triangle is cuSOLVER's faster mode. Its workspace is a
 * few times the matrix, so it is not kept. */
bool lg_cuda_eigen(lg_backend *backend, lg_matrix a, double *values) {
    lg_cuda *cuda = lg_cuda_enter(backend);
    const int64_t bytes = a.cols * (int64_t)sizeof *values;
    double *results = lg_cuda_scratch(cuda, LG_RESULTS, bytes + (int64_t)sizeof(int));
    if (a.cols == 0 || results == NULL) {
        return lg_cuda_healthy(cuda);
    }
    const cusolverEigMode_t vectors = CUSOLVER_EIG_MODE_VECTOR;
    const cublasFillMode_t lower = CUBLAS_FILL_MODE_LOWER;
    size_t device_bytes = 0;
    size_t host_bytes = 0;
    LG_CUDA(cuda, lg_launch_transpose(cuda->stream, a, a, LG_BELOW_DIAGONAL));
    LG_CUSOLVER(cuda, cusolverDnXsyevd_bufferSize(cuda->solver, cuda->solver_params, vectors, lower,
                                                  a.cols, CUDA_R_64F, a.data, a.ld, CUDA_R_64F,
                                                  results, CUDA_R_64F, &device_bytes, &host_bytes));
    double *on_device = lg_cuda_allocate(backend, (int64_t)(device_bytes / sizeof(double)) + 1);
    void *on_host = lg_cuda_host_memory(cuda, (int64_t)host_bytes);
    int info = 0, *device_info = (int *)(results + a.cols);
    LG_CUSOLVER(cuda, cusolverDnXsyevd(cuda->solver, cuda->solver_params, vectors, lower, a.cols,
                                       CUDA_R_64F, a.data, a.ld, CUDA_R_64F, results, CUDA_R_64F,
                                       on_device, device_bytes, on_host, host_bytes, device_info));
    lg_cuda_receive(cuda, &info, device_info, sizeof info);
    lg_cuda_receive(cuda, values, results, bytes);
    lg_cuda_release(backend, on_device);
    free(on_host);
    backend->flops += 4 * (double)a.cols * (double)a.cols * (double)a.cols;
    return lg_cusolver_check(cuda,
                             info == 0 ? CUSOLVER_STATUS_SUCCESS : CUSOLVER_STATUS_INTERNAL_ERROR,
                             "cusolverDnXsyevd");
}
