/* Arithmetic on each element of a batch of columns. */
#include "cuda/reduce.cuh"

static __global__ void scale(lg_matrix to, lg_matrix from, const double *rows, const double *cols) {
    const double factor = cols != nullptr ? cols[blockIdx.x] : 1;
    for (int64_t i = first_row(); i < to.rows; i += row_step()) {
        at(to, i, blockIdx.x) = at(from, i, blockIdx.x) * (rows != nullptr ? rows[i] : 1) * factor;
    }
}

static __global__ void shrink(lg_matrix to, lg_matrix from, lg_matrix spectrum,
                              const double *lambdas) {
    const int64_t source = blockIdx.x % from.cols;
    const double lambda = lambdas[blockIdx.x];
    for (int64_t i = first_row(); i < to.rows; i += row_step()) {
        at(to, i, blockIdx.x) =
            at(from, i, source) / (at(spectrum, i, 0) + lambda * at(spectrum, i, 1));
    }
}

struct deviations {
    double sum, squares;
};

/* Every thread has read the centre before the reduction's barrier lets thread 0 move it. */
static __global__ void centre(lg_matrix to, lg_matrix from, lg_weighting weighting,
                              lg_centring *out, bool is_first, bool is_last) {
    const int64_t j = blockIdx.x;
    const double centre = !is_first           ? out[j].centre
                          : weighting.centred ? at(from, weighting.shift_rows[0], j)
                                              : 0;
    reduction<deviations, 0> sums;
    for (int64_t i = first_row(); i < to.rows; i += row_step()) {
        const double root = weighting.root_weights != nullptr ? weighting.root_weights[i] : 1;
        const double deviation = (at(from, i, j) - centre) * root;
        sums.add({root * deviation, deviation * deviation});
        if (is_last) {
            at(to, i, j) = deviation;
        }
    }
    const deviations total = sums.over_block();
    if (threadIdx.x == 0) {
        out[j] = {is_last ? centre : centre + total.sum / (double)to.rows, total.squares};
    }
}

static __global__ void sum_squares(lg_matrix m, lg_matrix weights, double *out) {
    const int64_t group = weights.data != nullptr ? blockIdx.x / (m.cols / weights.cols) : 0;
    reduction<double, 0> sum;
    for (int64_t i = first_row(); i < m.rows; i += row_step()) {
        const double value =
            at(m, i, blockIdx.x) * (weights.data != nullptr ? at(weights, i, group) : 1);
        sum.add(value * value);
    }
    const double total = sum.over_block();
    if (threadIdx.x == 0) {
        out[blockIdx.x] = total;
    }
}

static __global__ void catch_up(lg_matrix lagged, lg_matrix w, const double *ridge, lg_lag *out) {
    reduction<lg_lag, 0> sums;
    for (int64_t i = first_row(); i < w.rows; i += row_step()) {
        sums.add(lg_lag_terms(at(w, i, blockIdx.x), at(lagged, i, blockIdx.x), ridge[i]));
        at(lagged, i, blockIdx.x) = at(w, i, blockIdx.x);
    }
    const lg_lag total = sums.over_block();
    if (threadIdx.x == 0) {
        out[blockIdx.x] = total;
    }
}

cudaError_t lg_launch_scale(cudaStream_t stream, lg_matrix to, lg_matrix from, const double *rows,
                            const double *cols) {
    return launch(scale, over_elements(to), stream, to, from, rows, cols);
}

cudaError_t lg_launch_shrink(cudaStream_t stream, lg_matrix to, lg_matrix from, lg_matrix spectrum,
                             const double *lambdas) {
    return launch(shrink, over_elements(to), stream, to, from, spectrum, lambdas);
}

cudaError_t lg_launch_centre(cudaStream_t stream, lg_matrix to, lg_matrix from,
                             lg_weighting weighting, lg_centring *out) {
    const int passes = weighting.centred ? LG_CENTRING_PASSES : 1;
    cudaError_t status = cudaSuccess;
    for (int pass = 0; pass < passes && status == cudaSuccess; pass++) {
        status = launch(centre, over_columns(to.rows, to.cols), stream, to, from, weighting, out,
                        pass == 0, pass == passes - 1);
    }
    return status;
}

cudaError_t lg_launch_sum_squares(cudaStream_t stream, lg_matrix m, lg_matrix weights,
                                  double *out) {
    return launch(sum_squares, over_columns(m.rows, m.cols), stream, m, weights, out);
}

cudaError_t lg_launch_catch_up(cudaStream_t stream, lg_matrix lagged, lg_matrix w,
                               const double *ridge, lg_lag *out) {
    return launch(catch_up, over_columns(w.rows, w.cols), stream, lagged, w, ridge, out);
}
