/* Matrix products on cuBLAS, with all of a matrix's columns or a list of them. */
#include "backend/cuda/operations.h"

#include <math.h>
#include <stdlib.h>

/* A triangle is formed as GEMMs on strips this wide. They waste little, and unlike cuBLAS's SYRK
 * they can split a long sum over the card when the triangle is small. */
enum { GRAM_STRIP = 512 };

void lg_cuda_gemm(lg_cuda *cuda, lg_matrix c, double alpha, cublasOperation_t op, lg_matrix a,
                  lg_matrix b, double beta) {
    if (c.rows > 0 && c.cols > 0 && b.rows > 0 &&
        LG_CUBLAS(cuda, cublasDgemm_64(cuda->blas, op, CUBLAS_OP_N, c.rows, c.cols, b.rows, &alpha,
                                       a.data, a.ld, b.data, b.ld, &beta, c.data, c.ld))) {
        cuda->base.flops += 2.0 * (double)c.rows * (double)c.cols * (double)b.rows;
    }
}

/* Some columns of a matrix, taken a panel of rows at a time, which works however tall they are. */
typedef struct {
    lg_matrix from;
    const int32_t *cols; /* on the device; NULL for the leading ones, which need no copy */
    int64_t count;
    int64_t top;     /* the current panel's first row */
    lg_matrix panel; /* the current panel */
} selection;

static selection select_columns(lg_cuda *cuda, lg_matrix from, const int32_t *cols, int64_t count) {
    return (selection){.from = from,
                       .cols = lg_cuda_list(cuda, LG_LIST, cols, count, sizeof *cols),
                       .count = count};
}

static bool next_panel(lg_cuda *cuda, selection *s) {
    s->top += s->panel.rows;
    const int64_t left = s->from.rows - s->top;
    if (left == 0 || s->count == 0) {
        return false;
    }
    if (s->cols == NULL) {
        s->panel = lg_columns(s->from, 0, s->count);
        return lg_cuda_healthy(cuda);
    }
    s->panel = lg_cuda_panel(cuda, lg_imin(left, lg_cuda_panel_lines(cuda, s->count)), s->count);
    return LG_CUDA(cuda, lg_launch_gather(cuda->stream, s->panel,
                                          lg_rows(s->from, s->top, s->panel.rows), NULL, s->cols));
}

/* The rows of m that go with the current panel. */
static lg_matrix beside(const selection *s, lg_matrix m) {
    return lg_rows(m, s->top, s->panel.rows);
}

/* A product of the listed columns with `width` others can gather them, or use every column up to
 * the last one listed and move the small operand instead. Returns the number of columns for the
 * second way if it is quicker and that operand fits in a panel, and otherwise 0. */
static int64_t span_if_quicker(const lg_cuda *cuda, const int32_t *cols, int64_t count,
                               int64_t width) {
    if (cols == NULL) {
        return 0;
    }
    int64_t span = 0;
    for (int64_t j = 0; j < count; j++) {
        span = lg_imax(span, (int64_t)cols[j] + 1);
    }
    const double move = sizeof(double) / cuda->base.rates.bytes;
    const double multiply = fmax(move, 2.0 * (double)width / cuda->base.rates.flops);
    const bool quicker = (double)span * multiply < (double)count * (2 * move + multiply);
    return quicker && span <= lg_cuda_panel_lines(cuda, width) ? span : 0;
}

/* A design's list may name a column twice, and then the small operand cannot be spread out. */
static bool are_distinct(lg_cuda *cuda, const int32_t *cols, int64_t count, int64_t span) {
    bool *seen = lg_cuda_host_memory(cuda, span * (int64_t)sizeof *seen);
    bool distinct = seen != NULL;
    for (int64_t j = 0; distinct && j < count; j++) {
        distinct = !seen[cols[j]];
        seen[cols[j]] = true;
    }
    free(seen);
    return distinct;
}

void lg_cuda_subtract_product(lg_backend *backend, lg_matrix c, lg_matrix a, const int32_t *cols,
                              lg_matrix b) {
    lg_cuda *cuda = lg_cuda_enter(backend);
    const int64_t span = span_if_quicker(cuda, cols, b.rows, b.cols);
    if (span > 0 && are_distinct(cuda, cols, b.rows, span)) {
        const lg_matrix spread = lg_cuda_panel(cuda, span, b.cols);
        lg_cuda_scatter(backend, spread, b, cols);
        lg_cuda_gemm(cuda, c, -1, CUBLAS_OP_N, a, spread, 1);
        return;
    }
    for (selection s = select_columns(cuda, a, cols, b.rows); next_panel(cuda, &s);) {
        lg_cuda_gemm(cuda, beside(&s, c), -1, CUBLAS_OP_N, s.panel, b, 1);
    }
}

void lg_cuda_multiply(lg_backend *backend, lg_matrix c, lg_matrix a, bool transposed, lg_matrix b) {
    lg_cuda_gemm(lg_cuda_enter(backend), c, 1, transposed ? CUBLAS_OP_T : CUBLAS_OP_N, a, b, 0);
}

void lg_cuda_subtract_inner(lg_backend *backend, lg_matrix c, lg_matrix a, lg_matrix b) {
    lg_cuda_gemm(lg_cuda_enter(backend), c, -1, CUBLAS_OP_T, a, b, 1);
}

void lg_cuda_inner(lg_cuda *cuda, lg_matrix c, lg_matrix a, const int32_t *cols, lg_matrix b) {
    const int64_t span = span_if_quicker(cuda, cols, c.rows, c.cols);
    if (span > 0) {
        const lg_matrix all = lg_cuda_panel(cuda, span, c.cols);
        lg_cuda_gemm(cuda, all, 1, CUBLAS_OP_T, a, b, 0);
        lg_cuda_gather(&cuda->base, c, all, cols, NULL);
        return;
    }
    for (selection s = select_columns(cuda, a, cols, c.rows); next_panel(cuda, &s);) {
        lg_cuda_gemm(cuda, c, 1, CUBLAS_OP_T, s.panel, beside(&s, b), s.top > 0);
    }
}

void lg_cuda_add_strips(lg_cuda *cuda, lg_matrix gram, double alpha, lg_matrix a, int64_t known,
                        double beta) {
    for (int64_t first = known; first < gram.cols; first += GRAM_STRIP) {
        const int64_t width = lg_imin(GRAM_STRIP, gram.cols - first);
        lg_cuda_gemm(cuda, lg_part(gram, 0, first, first + width, width), alpha, CUBLAS_OP_T, a,
                     lg_columns(a, first, width), beta);
    }
}

void lg_cuda_upper_gram(lg_cuda *cuda, lg_matrix gram, lg_matrix a, const int32_t *cols,
                        int64_t known) {
    for (selection s = select_columns(cuda, a, cols, gram.cols); next_panel(cuda, &s);) {
        lg_cuda_add_strips(cuda, gram, 1, s.panel, known, s.top > 0);
    }
}

void lg_cuda_subtract_gram(lg_backend *backend, lg_matrix c, lg_matrix a) {
    lg_cuda *cuda = lg_cuda_enter(backend);
    lg_cuda_add_strips(cuda, c, -1, a, 0, 1);
    lg_cuda_mirror(cuda, c, 0);
}

void lg_cuda_mirror(lg_cuda *cuda, lg_matrix gram, int64_t known) {
    const int64_t added = gram.cols - known;
    const lg_matrix corner = lg_part(gram, known, known, added, added);
    LG_CUDA(cuda, lg_launch_transpose(cuda->stream, lg_part(gram, known, 0, added, known),
                                      lg_part(gram, 0, known, known, added), LG_WHOLE));
    LG_CUDA(cuda, lg_launch_transpose(cuda->stream, corner, corner, LG_BELOW_DIAGONAL));
}
