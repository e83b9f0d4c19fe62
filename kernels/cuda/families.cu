/* The rows' part of a pass for the other families. */
#include "cuda/reduce.cuh"
#include "families/rows.h"

static __global__ void weigh(lg_loss_rows rows, lg_pass pass, const lg_pass_blends *blends,
                             lg_pass_sums *out) {
    const lg_pass_column c = lg_column_of_pass(&pass, blends[blockIdx.x], blockIdx.x);
    reduction<lg_pass_sums, 0> sums;
    for (int64_t i = first_row(); i < rows.rows; i += row_step()) {
        sums.add(lg_weigh_rows(&rows, c, i, 1, c.next != nullptr));
    }
    const lg_pass_sums total = sums.over_block();
    if (threadIdx.x == 0) {
        out[blockIdx.x] = total;
    }
}

static __global__ void bend(lg_loss_rows rows, lg_matrix m) {
    for (int64_t i = first_row(); i < rows.rows; i += row_step()) {
        lg_bend_rows(&rows, &at(m, 0, blockIdx.x), i, 1);
    }
}

cudaError_t lg_launch_weigh(cudaStream_t stream, lg_loss_rows rows, lg_pass pass,
                            const lg_pass_blends *blends, lg_pass_sums *out) {
    return launch(weigh, over_columns(rows.rows, pass.fits.cols), stream, rows, pass, blends, out);
}

cudaError_t lg_launch_bend(cudaStream_t stream, lg_loss_rows rows, lg_matrix m) {
    return launch(bend, over_elements(lg_rows(m, 0, rows.rows)), stream, rows, m);
}
