/* The fused FISTA step: gap, restart, momentum and soft-threshold, one block per λ. */
#include "cuda/reduce.cuh"

template <bool General> static __device__ lg_feature feature_of(const lg_block &block, int64_t i) {
    return lg_feature_at(block.features.data, block.features.ld, i, General);
}

static __device__ lg_iterate iterate_of(const lg_block &block, const lg_feature &f, int64_t i,
                                        int64_t j, double lambda) {
    const double w = at(block.w, i, j), offset = f.penalty.general ? at(block.offsets, i, j) : 0;
    return {w, lg_whole_product(f, w, at(block.q, i, j), offset, lambda), at(block.last_w, i, j),
            at(block.last_q, i, j)};
}

/* Outside the template, where the tests' shim could not fill it with NaN. */
static __device__ lg_fista_move &decided() {
    __shared__ lg_fista_move move;
    return move;
}

/* A thread reads this many rows at once, so that their loads overlap. More gained nothing. */
constexpr int HELD = 4;
constexpr int64_t MANY_COLUMNS = 2048;

template <bool General>
static __device__ void read_rows(const lg_block &block, int first, double lambda,
                                 lg_iterate *held) {
    for (int k = 0; k < HELD; k++) {
        /* A row past the end reads the last one, which needs no branch. */
        const int64_t wanted = first + k * (int)blockDim.x;
        const int64_t i = wanted < block.w.rows ? wanted : block.w.rows - 1;
        held[k] = iterate_of(block, feature_of<General>(block, i), i, blockIdx.x, lambda);
    }
}

template <bool General>
static __global__ void __launch_bounds__(MAX_THREADS, 2) fista_step(lg_block block) {
    const int64_t j = blockIdx.x;
    auto *column = (lg_fista_column *)&at(block.columns, 0, j);
    /* The whole block sees one value here: thread 0 writes only after the reduction's barrier. */
    if (column->finished != 0) {
        return;
    }
    const double lambda = column->lambda;
    const int rows = (int)block.w.rows, threads = (int)blockDim.x;

    lg_iterate held[HELD] = {};
    reduction<lg_fista_sums, 1> sums;
    int first = (int)threadIdx.x;
    for (; first < rows; first += HELD * threads) {
        read_rows<General>(block, first, lambda, held);
        for (int k = 0; k < HELD; k++) {
            const int i = first + k * threads;
            if (i < rows) {
                sums.add(lg_fista_terms(feature_of<General>(block, i), held[k], lambda));
            }
        }
    }
    const lg_fista_sums total = sums.over_block();
    if (threadIdx.x == 0) {
        lg_fista_column state = *column;
        decided() = lg_fista_decide(&state, total, rows);
        *column = state;
    }
    __syncthreads();

    /* Backwards: the last rows are still in registers, and those before them in cache. */
    const lg_fista_move move = decided();
    for (first -= HELD * threads; first >= 0;) {
        for (int k = 0; k < HELD; k++) {
            const int i = first + k * threads;
            if (i < rows) {
                const lg_iterate next =
                    lg_fista_advance(feature_of<General>(block, i), held[k], lambda, move);
                at(block.w, i, j) = next.w;
                at(block.last_w, i, j) = next.last_w;
                at(block.last_q, i, j) = next.last_q;
            }
        }
        first -= HELD * threads;
        if (first >= 0) {
            read_rows<General>(block, first, lambda, held);
        }
    }
}

cudaError_t lg_launch_fista_step(cudaStream_t stream, lg_block block) {
    /* Where the columns alone fill the card, fewer threads on each spend less on reducing. */
    const int64_t rows = block.w.cols >= MANY_COLUMNS ? block.w.rows / 2 : block.w.rows;
    return launch(block.features.cols > LG_PLAIN_FIELDS ? fista_step<true> : fista_step<false>,
                  over_columns(rows, block.w.cols), stream, block);
}
