/* The operations that are one kernel, with its lists sent ahead and its results fetched after. */
#include "backend/cuda/operations.h"

void lg_cuda_gather(lg_backend *backend, lg_matrix to, lg_matrix from, const int32_t *rows,
                    const int32_t *cols) {
    lg_cuda *cuda = lg_cuda_enter(backend);
    const int32_t *row_list = lg_cuda_list(cuda, LG_LIST, rows, to.rows, sizeof *rows);
    const int32_t *col_list = lg_cuda_list(cuda, LG_SECOND_LIST, cols, to.cols, sizeof *cols);
    LG_CUDA(cuda, lg_launch_gather(cuda->stream, to, from, row_list, col_list));
}

void lg_cuda_scatter(lg_backend *backend, lg_matrix to, lg_matrix from, const int32_t *rows) {
    lg_cuda *cuda = lg_cuda_enter(backend);
    const int32_t *list = lg_cuda_list(cuda, LG_LIST, rows, from.rows, sizeof *rows);
    if (from.rows < to.rows) {
        LG_CUDA(cuda, lg_launch_clear(cuda->stream, to, LG_WHOLE));
    }
    LG_CUDA(cuda, lg_launch_scatter(cuda->stream, to, from, list));
}

void lg_cuda_interpolate(lg_backend *backend, lg_matrix to, lg_matrix from,
                         const lg_blend *blends) {
    lg_cuda *cuda = lg_cuda_enter(backend);
    const lg_blend *list = lg_cuda_list(cuda, LG_LIST, blends, to.cols, sizeof *blends);
    LG_CUDA(cuda, lg_launch_interpolate(cuda->stream, to, from, list));
}

void lg_cuda_add(lg_backend *backend, lg_matrix to, lg_matrix from) {
    lg_cuda *cuda = lg_cuda_enter(backend);
    LG_CUDA(cuda, lg_launch_add(cuda->stream, to, from));
}

void lg_cuda_scale(lg_backend *backend, lg_matrix to, lg_matrix from, const double *rows,
                   const double *cols) {
    lg_cuda *cuda = lg_cuda_enter(backend);
    const double *row_list = lg_cuda_list(cuda, LG_LIST, rows, to.rows, sizeof *rows);
    const double *col_list = lg_cuda_list(cuda, LG_SECOND_LIST, cols, to.cols, sizeof *cols);
    LG_CUDA(cuda, lg_launch_scale(cuda->stream, to, from, row_list, col_list));
}

void lg_cuda_shrink(lg_backend *backend, lg_matrix to, lg_matrix from, lg_matrix spectrum,
                    const double *lambdas) {
    lg_cuda *cuda = lg_cuda_enter(backend);
    const double *list = lg_cuda_list(cuda, LG_LIST, lambdas, to.cols, sizeof *lambdas);
    LG_CUDA(cuda, lg_launch_shrink(cuda->stream, to, from, spectrum, list));
}

bool lg_cuda_centre(lg_backend *backend, lg_matrix to, lg_matrix from,
                    const lg_weighting *weighting, lg_centring *out) {
    lg_cuda *cuda = lg_cuda_enter(backend);
    const int64_t bytes = to.cols * (int64_t)sizeof *out;
    lg_centring *results = lg_cuda_scratch(cuda, LG_RESULTS, bytes);
    lg_weighting sent = *weighting;
    sent.root_weights = lg_cuda_list(cuda, LG_LIST, sent.root_weights, to.rows, sizeof(double));
    LG_CUDA(cuda, lg_launch_centre(cuda->stream, to, from, sent, results));
    return lg_cuda_receive(cuda, out, results, bytes);
}

bool lg_cuda_sum_squares(lg_backend *backend, lg_matrix m, lg_matrix weights, double *out) {
    lg_cuda *cuda = lg_cuda_enter(backend);
    const int64_t bytes = m.cols * (int64_t)sizeof *out;
    double *results = lg_cuda_scratch(cuda, LG_RESULTS, bytes);
    LG_CUDA(cuda, lg_launch_sum_squares(cuda->stream, m, weights, results));
    return lg_cuda_receive(cuda, out, results, bytes);
}

bool lg_cuda_weigh(lg_backend *backend, const lg_loss_rows *rows, const lg_pass *pass,
                   const lg_pass_blends *blends, lg_pass_sums *out) {
    lg_cuda *cuda = lg_cuda_enter(backend);
    const int64_t bytes = pass->fits.cols * (int64_t)sizeof *out;
    lg_pass_sums *results = lg_cuda_scratch(cuda, LG_RESULTS, bytes);
    const lg_pass_blends *list =
        lg_cuda_list(cuda, LG_LIST, blends, pass->fits.cols, sizeof *blends);
    LG_CUDA(cuda, lg_launch_weigh(cuda->stream, *rows, *pass, list, results));
    return lg_cuda_receive(cuda, out, results, bytes);
}

void lg_cuda_bend(lg_backend *backend, const lg_loss_rows *rows, lg_matrix m) {
    lg_cuda *cuda = lg_cuda_enter(backend);
    LG_CUDA(cuda, lg_launch_bend(cuda->stream, *rows, m));
}

bool lg_cuda_catch_up(lg_backend *backend, lg_matrix lagged, lg_matrix w, const double *ridge,
                      lg_lag *out) {
    lg_cuda *cuda = lg_cuda_enter(backend);
    const int64_t bytes = w.cols * (int64_t)sizeof *out;
    lg_lag *results = lg_cuda_scratch(cuda, LG_RESULTS, bytes);
    LG_CUDA(cuda, lg_launch_catch_up(cuda->stream, lagged, w, ridge, results));
    return lg_cuda_receive(cuda, out, results, bytes);
}

bool lg_cuda_measure(lg_backend *backend, lg_matrix w, lg_matrix gradients, int64_t first,
                     lg_matrix terms, const lg_comparison *comparisons, lg_measures *out) {
    lg_cuda *cuda = lg_cuda_enter(backend);
    const int64_t bytes = (w.cols - first) * (int64_t)sizeof *out;
    lg_measures *results = lg_cuda_scratch(cuda, LG_RESULTS, bytes);
    const lg_comparison *list =
        lg_cuda_list(cuda, LG_LIST, comparisons, w.cols - first, sizeof *comparisons);
    LG_CUDA(cuda, lg_launch_measure(cuda->stream, w, gradients, first, terms, list, results));
    return lg_cuda_receive(cuda, out, results, bytes);
}

bool lg_cuda_screen(lg_backend *backend, lg_matrix values, const lg_limit *limits,
                    const double *lower, const double *upper, int32_t *first_failure) {
    lg_cuda *cuda = lg_cuda_enter(backend);
    const int64_t bytes = values.rows * (int64_t)sizeof *first_failure;
    unsigned *results = lg_cuda_scratch(cuda, LG_RESULTS, bytes);
    const lg_limit *list = lg_cuda_list(cuda, LG_LIST, limits, values.cols, sizeof *limits);
    /* All ones is above every column for the kernel, and −1 here. */
    LG_CUDA(cuda, cudaMemsetAsync(results, 0xff, (size_t)bytes, cuda->stream));
    LG_CUDA(cuda, lg_launch_screen(cuda->stream, values, list, lower, upper, results));
    if (!lg_cuda_receive(cuda, first_failure, results, bytes)) {
        return false;
    }
    for (int64_t i = 0; i < values.rows; i++) {
        first_failure[i] = first_failure[i] < 0 ? (int32_t)values.cols : first_failure[i];
    }
    return true;
}

enum { PACKED_BYTES = sizeof(double) + sizeof(int32_t) };

/* The end of the run of columns, from `first`, whose non-zeros fit in a panel. */
static int64_t end_of_run(const lg_cuda *cuda, const int64_t *start, int64_t first, int64_t cols) {
    int64_t end = first + 1;
    while (end < cols && (start[end + 1] - start[first]) * PACKED_BYTES <= cuda->panel_bytes) {
        end++;
    }
    return end;
}

bool lg_cuda_pack(lg_backend *backend, lg_matrix w, const int32_t *order, int64_t count,
                  const int64_t *start, int32_t *places, double *values) {
    lg_cuda *cuda = lg_cuda_enter(backend);
    const int32_t *order_list = lg_cuda_list(cuda, LG_LIST, order, count, sizeof *order);
    const int64_t *starts = lg_cuda_list(cuda, LG_SECOND_LIST, start, w.cols + 1, sizeof *start);
    for (int64_t first = 0, end = 0; first < w.cols && lg_cuda_healthy(cuda); first = end) {
        end = end_of_run(cuda, start, first, w.cols);
        const int64_t entries = start[end] - start[first];
        double *packed = lg_cuda_scratch(cuda, LG_PANEL, entries * PACKED_BYTES);
        if (entries == 0 || packed == NULL) {
            continue;
        }
        int32_t *packed_places = (int32_t *)(packed + entries);
        LG_CUDA(cuda, lg_launch_pack(cuda->stream, lg_columns(w, first, end - first), order_list,
                                     count, starts + first, packed_places, packed));
        lg_cuda_receive(cuda, values + start[first], packed, entries * (int64_t)sizeof *values);
        lg_cuda_receive(cuda, places + start[first], packed_places,
                        entries * (int64_t)sizeof *places);
    }
    return lg_cuda_healthy(cuda);
}
