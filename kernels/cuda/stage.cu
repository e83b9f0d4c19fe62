/* Column moments, then centring, weighting and scaling. Several blocks may share a column, so that
 * a few tall columns fill the card. */
#include "cuda/reduce.cuh"

using moment_sums = reduction<lg_moments, 0>;

static __device__ double shift_of(lg_matrix x, const lg_weighting &weighting, int64_t col) {
    if (weighting.shifts != nullptr) {
        return weighting.shifts[col];
    }
    const double first = at(x, weighting.shift_rows[0], col);
    double sum = 0;
    for (int sample = 0; sample < LG_SHIFT_SAMPLES; sample++) {
        sum += at(x, weighting.shift_rows[sample], col) - first;
    }
    return first + sum / LG_SHIFT_SAMPLES;
}

static __device__ double root_weight(const lg_weighting &weighting, int64_t row) {
    return weighting.root_weights != nullptr ? weighting.root_weights[row] : 1;
}

static __global__ void sum_slices(lg_matrix x, lg_staging staging) {
    const double shift = shift_of(x, staging.weighting, blockIdx.x);
    moment_sums sums;
    for (int64_t i = first_row(); i < x.rows; i += row_step()) {
        /* Weight 0 cancels any finite value before it is squared, and keeps NaN and infinity. */
        const double root = root_weight(staging.weighting, i);
        const double d = root * (at(x, i, blockIdx.x) - shift);
        sums.add({0, root * d, d * d, fabs(d), d * staging.y[i], d * staging.probe[i]});
    }
    const lg_moments total = sums.over_block();
    if (threadIdx.x == 0) {
        staging.partials[blockIdx.x * staging.slices + blockIdx.y] = total;
    }
}

static __global__ void join_slices(lg_matrix x, lg_staging staging, lg_moments *moments) {
    moment_sums sums;
    for (int64_t slice = first_row(); slice < staging.slices; slice += row_step()) {
        sums.add(staging.partials[blockIdx.x * staging.slices + slice]);
    }
    lg_moments total = sums.over_block();
    if (threadIdx.x == 0) {
        total.shift = shift_of(x, staging.weighting, blockIdx.x);
        moments[blockIdx.x] = total;
    }
}

static __global__ void standardise(lg_matrix z, lg_matrix x, const lg_moments *moments,
                                   lg_weighting weighting) {
    const lg_scaling scaling = weighting.scalings != nullptr
                                   ? weighting.scalings[blockIdx.x]
                                   : lg_scaling_of(&moments[blockIdx.x], x.rows, weighting.centred);
    for (int64_t i = first_row(); i < x.rows; i += row_step()) {
        at(z, i, blockIdx.x) =
            root_weight(weighting, i) * (at(x, i, blockIdx.x) - scaling.centre) * scaling.scale;
    }
}

cudaError_t lg_launch_stage(cudaStream_t stream, lg_matrix z, lg_matrix x, lg_staging staging,
                            lg_moments *moments) {
    const shape sliced = over_columns(x.rows, x.cols, staging.slices);
    const bool surveys = staging.weighting.scalings == nullptr;
    cudaError_t status = surveys ? launch(sum_slices, sliced, stream, x, staging) : cudaSuccess;
    if (surveys && status == cudaSuccess) {
        const shape joined = over_columns(staging.slices, x.cols);
        status = launch(join_slices, joined, stream, x, staging, moments);
    }
    if (z.data != nullptr && status == cudaSuccess) {
        status = launch(standardise, sliced, stream, z, x, moments, staging.weighting);
    }
    return status;
}
