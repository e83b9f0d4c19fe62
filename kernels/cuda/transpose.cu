/* Kernels that change the layout or the type of a matrix. */
#include "base/elements.h"
#include "cuda/grid.cuh"

#include <stdlib.h>

constexpr int TILE = WARP;
constexpr int TILE_WARPS = 4;

/* The padding puts the elements of a tile's column in different banks. */
static __device__ inline double &tile_at(unsigned row, unsigned col) {
    __shared__ double tile[TILE][TILE + 1];
    return tile[row][col];
}

template <typename Value> struct picked {
    const Value *data;
    int64_t row_stride, col_stride;
    lg_picking picking;

    __device__ double operator()(int64_t i, int64_t j) const {
        const int64_t place =
            listed(picking.rows, i) * row_stride + listed(picking.cols, j) * col_stride;
        return lg_picked(&picking, data[place], i, j);
    }
};

/* For an X that is not plain. One kernel serves all types, since a block's threads branch alike. */
struct mixed;
template <> struct picked<mixed> {
    lassogrid_matrix x;
    lg_picking picking;

    __device__ double element(int64_t row, int64_t col) const {
        if (x.covariates != nullptr && col >= x.first_covariate) {
            return x.covariates[row + (col - x.first_covariate) * x.covariate_stride];
        }
        const int64_t place = row * x.row_stride + col * x.col_stride;
        switch (x.type) {
        case LASSOGRID_FLOAT64:
            return ((const double *)x.data)[place];
        case LASSOGRID_FLOAT32:
            return ((const float *)x.data)[place];
        case LASSOGRID_INT8:
            return ((const int8_t *)x.data)[place];
        case LASSOGRID_UINT8:
            return ((const uint8_t *)x.data)[place];
        default:
            return call_at((uint64_t)(place + x.skipped_calls), col);
        }
    }

    __device__ double call_at(uint64_t place, int64_t col) const {
        const int byte = ((const uint8_t *)x.data)[place / LG_CALLS_PER_BYTE];
        const int code = (byte >> (place % LG_CALLS_PER_BYTE * LG_CALL_BITS)) % LG_CALL_CODES;
        return code == LG_MISSING_CALL ? x.fill[col] : code == 0 ? 2 : 3 - code;
    }

    __device__ double operator()(int64_t i, int64_t j) const {
        return lg_picked(&picking, element(listed(picking.rows, i), listed(picking.cols, j)), i, j);
    }
};

/* One block per tile, which passes through shared memory so that both sides coalesce. */
template <typename Value>
static __global__ void transpose(lg_matrix to, picked<Value> from, lg_region region,
                                 unsigned tiles_down) {
    const int64_t top = (int64_t)(blockIdx.x % tiles_down) * TILE;
    const int64_t left = (int64_t)(blockIdx.x / tiles_down) * TILE;
    const auto wanted = [&](unsigned i, unsigned j) {
        return top + i < to.rows && left + j < to.cols && in_region(region, top + i, left + j);
    };
    const unsigned lane = threadIdx.x % WARP;
    for (unsigned i = threadIdx.x / WARP; i < TILE; i += TILE_WARPS) {
        if (wanted(i, lane)) {
            tile_at(i, lane) = from(top + i, left + lane);
        }
    }
    __syncthreads();
    for (unsigned j = threadIdx.x / WARP; j < TILE; j += TILE_WARPS) {
        if (wanted(lane, j)) {
            at(to, top + lane, left + j) = tile_at(lane, j);
        }
    }
}

template <typename Value> static __global__ void widen(lg_matrix to, picked<Value> from) {
    for (int64_t i = first_row(); i < to.rows; i += row_step()) {
        at(to, i, blockIdx.x) = from(i, blockIdx.x);
    }
}

template <typename Value>
static cudaError_t launch_transpose(cudaStream_t stream, lg_matrix to, picked<Value> from,
                                    lg_region region) {
    const int64_t down = covering(to.rows, TILE);
    const shape tiles = {dim3((unsigned)(down * covering(to.cols, TILE))), dim3(TILE_WARPS * WARP)};
    return launch(transpose<Value>, tiles, stream, to, from, region, (unsigned)down);
}

template <typename Value>
static cudaError_t launch_pick(cudaStream_t stream, lg_matrix to, const lassogrid_matrix &x,
                               picked<Value> from) {
    return to.cols > 1 && llabs(x.col_stride) < llabs(x.row_stride)
               ? launch_transpose(stream, to, from, LG_WHOLE)
               : launch(widen<Value>, over_elements(to), stream, to, from);
}

template <typename Value>
static picked<Value> picked_from(const lassogrid_matrix &x, lg_picking picking) {
    return {(const Value *)x.data, x.row_stride, x.col_stride, picking};
}

cudaError_t lg_launch_transpose(cudaStream_t stream, lg_matrix to, lg_matrix from,
                                lg_region region) {
    return launch_transpose(stream, to, picked<double>{from.data, from.ld, 1, {}}, region);
}

cudaError_t lg_launch_pick(cudaStream_t stream, lg_matrix to, const lassogrid_matrix *from,
                           lg_picking picking) {
    if (!lg_is_plain(from)) {
        return launch_pick(stream, to, *from, picked<mixed>{*from, picking});
    }
    return from->type == LASSOGRID_FLOAT32
               ? launch_pick(stream, to, *from, picked_from<float>(*from, picking))
               : launch_pick(stream, to, *from, picked_from<double>(*from, picking));
}
