/* Cholesky factors, on cuSOLVER.
 *
 * The matrix is mirrored and factored in its lower triangle, which is cuSOLVER's faster mode. That
 * also keeps the input, in the upper triangle: cuSOLVER does not say what a failed factorisation
 * leaves behind, so after a failure we start again.
 */
#include "backend/cuda/operations.h"

#include <float.h>
#include <stdlib.h>

/* Rows of RᵀR formed by one GEMM: enough to fill the card, few enough to skip most zeros. */
enum { PRODUCT_STRIP = 512 };
/* If rounding makes a product of factors indefinite, its diagonal is raised by a few units in the
 * last place, then by this many times more, and so on. The last try adds about 1e-10. */
enum { BOOST_GROWTH = 8, BOOST_TRIES = 7 };

typedef struct {
    lg_matrix a;
    lg_matrix diagonal; /* a's own, as one row */
    int *info;
} factoring;

static lg_matrix diagonal_of(lg_matrix a) { return (lg_matrix){a.data, 1, a.cols, a.ld + 1}; }

static lg_matrix leading(lg_matrix a, int64_t size) { return lg_part(a, 0, 0, size, size); }

static factoring start_factoring(lg_cuda *cuda, lg_matrix a) {
    double *room = lg_cuda_scratch(cuda, LG_RESULTS, (a.cols + 1) * (int64_t)sizeof(double));
    const factoring f = {a, lg_dense(room, 1, a.cols), room ? (int *)(room + a.cols) : NULL};
    lg_cuda_copy(cuda, f.diagonal, diagonal_of(a));
    return f;
}

/* Returns 0, or the number of the column, counted from 1, where the factorisation broke down. */
static int factor_lower(lg_cuda *cuda, lg_matrix a, int *device_info) {
    const cublasFillMode_t lower = CUBLAS_FILL_MODE_LOWER;
    size_t device_bytes = 0;
    size_t host_bytes = 0;
    LG_CUSOLVER(cuda, cusolverDnXpotrf_bufferSize(cuda->solver, cuda->solver_params, lower, a.cols,
                                                  CUDA_R_64F, a.data, a.ld, CUDA_R_64F,
                                                  &device_bytes, &host_bytes));
    void *on_device = lg_cuda_scratch(cuda, LG_WORKSPACE, (int64_t)device_bytes);
    void *on_host = lg_cuda_host_memory(cuda, (int64_t)host_bytes);
    LG_CUSOLVER(cuda, cusolverDnXpotrf(cuda->solver, cuda->solver_params, lower, a.cols, CUDA_R_64F,
                                       a.data, a.ld, CUDA_R_64F, on_device, device_bytes, on_host,
                                       host_bytes, device_info));
    int info = 0;
    lg_cuda_receive(cuda, &info, device_info, sizeof info);
    free(on_host);
    if (info < 0 || info > a.cols) {
        lg_cusolver_check(cuda, CUSOLVER_STATUS_INVALID_VALUE, "cusolverDnXpotrf");
    }
    cuda->base.flops += (double)a.cols * (double)a.cols * (double)a.cols / 3;
    return lg_cuda_healthy(cuda) ? info : 0;
}

/* Factors the leading part, or keeps the input and returns where that broke down. */
static int try_factoring(lg_cuda *cuda, const factoring *f, int64_t size) {
    const lg_matrix a = leading(f->a, size);
    if (size == 0 || !LG_CUDA(cuda, lg_launch_transpose(cuda->stream, a, a, LG_BELOW_DIAGONAL))) {
        return 0;
    }
    const int breakdown = factor_lower(cuda, a, f->info);
    if (breakdown == 0) {
        LG_CUDA(cuda, lg_launch_transpose(cuda->stream, a, a, LG_ABOVE_DIAGONAL));
    } else {
        lg_cuda_copy(cuda, diagonal_of(a), f->diagonal);
    }
    return breakdown;
}

bool lg_cuda_cholesky(lg_backend *backend, lg_matrix a, double min_pivot, int64_t *good) {
    lg_cuda *cuda = lg_cuda_enter(backend);
    const factoring f = start_factoring(cuda, a);
    int64_t size = a.cols;
    for (int breakdown = try_factoring(cuda, &f, size); breakdown > 0;) {
        size = breakdown - 1;
        breakdown = try_factoring(cuda, &f, size);
    }
    *good = 0;
    double *pivots = lg_cuda_host_memory(cuda, size * (int64_t)sizeof *pivots);
    if (pivots != NULL && lg_cuda_download(backend, pivots, diagonal_of(leading(a, size)))) {
        while (*good < size && pivots[*good] * pivots[*good] >= min_pivot) {
            ++*good;
        }
    }
    free(pivots);
    return lg_cuda_healthy(cuda);
}

/* Replaces the upper triangle R with that of RᵀR. Row i of the product needs only rows 0 to i of R,
 * so strips can overwrite R from the bottom up. */
static void multiply_out(lg_cuda *cuda, lg_matrix r) {
    LG_CUDA(cuda, lg_launch_clear(cuda->stream, r, LG_BELOW_DIAGONAL));
    const int64_t height = lg_imin(PRODUCT_STRIP, lg_cuda_panel_lines(cuda, r.cols));
    for (int64_t top = (r.rows - 1) / height * height; top >= 0; top -= height) {
        const lg_matrix strip = lg_cuda_panel(cuda, lg_imin(height, r.rows - top), r.cols - top);
        const lg_matrix above = lg_part(r, 0, top, top + strip.rows, strip.cols);
        lg_cuda_gemm(cuda, strip, 1, CUBLAS_OP_T, above, above, 0);
        lg_cuda_copy(cuda, lg_rows(above, top, strip.rows), strip);
    }
}

/* The device's list of 0 ... size − 1 without the dropped ones. */
static const int32_t *kept_list(lg_cuda *cuda, int64_t size, const int32_t *dropped,
                                int64_t count) {
    int32_t *kept = lg_cuda_host_memory(cuda, size * (int64_t)sizeof *kept);
    for (int64_t j = 0, gone = 0; kept != NULL && j < size; j++) {
        if (gone < count && dropped[gone] == j) {
            gone++;
        } else {
            kept[j - gone] = (int32_t)j;
        }
    }
    const int32_t *list = lg_cuda_list(cuda, LG_LIST, kept, size - count, sizeof *kept);
    free(kept);
    return list;
}

/* Closes the gaps in the upper triangle. Columns move left, so strips go from left to right. */
static void close_gaps(lg_cuda *cuda, lg_matrix a, const int32_t *dropped, int64_t count) {
    const int32_t *kept = kept_list(cuda, a.cols, dropped, count);
    const int64_t size = a.cols - count;
    const int64_t most = lg_cuda_panel_lines(cuda, size);
    for (int64_t first = dropped[0]; first < size; first += most) {
        const int64_t width = lg_imin(most, size - first);
        const lg_matrix strip = lg_cuda_panel(cuda, first + width, width);
        LG_CUDA(cuda, lg_launch_gather(cuda->stream, strip, a, kept, kept + first));
        lg_cuda_copy(cuda, lg_part(a, 0, first, strip.rows, width), strip);
    }
}

/* Factors a matrix that is positive definite but for rounding. */
static void refactor(lg_cuda *cuda, lg_matrix a) {
    const factoring f = start_factoring(cuda, a);
    double boost = 2 * DBL_EPSILON;
    for (int tries = 0; try_factoring(cuda, &f, a.cols) > 0; tries++) {
        if (tries == BOOST_TRIES) {
            lg_record_failure(cuda->base.config.error, LASSOGRID_DEVICE,
                              "cuda:%d: a Cholesky factor of %lld columns could not be updated",
                              cuda->base.config.device, (long long)a.cols);
        }
        const double scale = 1 + boost;
        LG_CUBLAS(cuda, cublasDscal_64(cuda->blas, a.cols, &scale, a.data, a.ld + 1));
        boost *= BOOST_GROWTH;
    }
}

/* The rows above the first dropped one only lose columns. The rest is multiplied out and factored
 * again: more arithmetic than plane rotations, but a few large calls instead of a serial chain. */
void lg_cuda_cholesky_drop(lg_backend *backend, lg_matrix factor, const int32_t *dropped,
                           int64_t count) {
    lg_cuda *cuda = lg_cuda_enter(backend);
    if (count == 0 || dropped[0] == factor.cols - count || !lg_cuda_healthy(cuda)) {
        return;
    }
    const int64_t first = dropped[0];
    const lg_matrix tail = lg_part(factor, first, first, factor.cols - first, factor.cols - first);
    multiply_out(cuda, tail);
    close_gaps(cuda, factor, dropped, count);
    refactor(cuda, leading(tail, tail.cols - count));
}

/* In blocks, since cuBLAS's TRSM is a far longer chain of small kernels. */
void lg_cuda_solve(lg_backend *backend, lg_matrix factor, bool transposed, lg_matrix b) {
    lg_cuda *cuda = lg_cuda_enter(backend);
    const int64_t blocks = b.cols > 0 ? (b.rows + LG_SOLVE_ROWS - 1) / LG_SOLVE_ROWS : 0;
    for (int64_t k = 0; k < blocks; k++) {
        const int64_t top = (transposed ? k : blocks - 1 - k) * LG_SOLVE_ROWS;
        const int64_t size = lg_imin(LG_SOLVE_ROWS, b.rows - top), end = top + size;
        const lg_matrix corner = lg_part(factor, top, top, size, size), x = lg_rows(b, top, size);
        if (transposed) {
            LG_CUDA(cuda, lg_launch_transpose(cuda->stream, corner, corner, LG_BELOW_DIAGONAL));
            LG_CUDA(cuda, lg_launch_substitute(cuda->stream, corner, LG_BELOW_DIAGONAL, x));
            lg_cuda_gemm(cuda, lg_rows(b, end, b.rows - end), -1, CUBLAS_OP_T,
                         lg_part(factor, top, end, size, b.rows - end), x, 1);
        } else {
            LG_CUDA(cuda, lg_launch_substitute(cuda->stream, corner, LG_ABOVE_DIAGONAL, x));
            lg_cuda_gemm(cuda, lg_rows(b, 0, top), -1, CUBLAS_OP_N,
                         lg_part(factor, 0, top, top, size), x, 1);
        }
        backend->flops += (double)(size * size * b.cols);
    }
}
