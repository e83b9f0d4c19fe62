/* The CUDA kernels, as C functions that each queue work on a stream.
 *
 * Every pointer is device memory. An empty matrix launches nothing. Where a kernel serves one
 * operation of backend.h, the contract is written there. No sum depends on the order in which
 * threads run, so results are repeatable.
 */
#ifndef LG_CUDA_KERNELS_H
#define LG_CUDA_KERNELS_H

#include "operands.h"

#include <cuda_runtime_api.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Succeeds if this build has code for the current device. */
cudaError_t lg_probe_kernels(void);

/* ---- move.cu ---- */

cudaError_t lg_launch_gather(cudaStream_t stream, lg_matrix to, lg_matrix from, const int32_t *rows,
                             const int32_t *cols);
/* Leaves the other rows of `to` as they are. */
cudaError_t lg_launch_scatter(cudaStream_t stream, lg_matrix to, lg_matrix from,
                              const int32_t *rows);
cudaError_t lg_launch_interpolate(cudaStream_t stream, lg_matrix to, lg_matrix from,
                                  const lg_blend *blends);
cudaError_t lg_launch_add(cudaStream_t stream, lg_matrix to, lg_matrix from);

/* Which elements a kernel writes. The triangles leave out the diagonal. */
typedef enum { LG_WHOLE, LG_BELOW_DIAGONAL, LG_ABOVE_DIAGONAL } lg_region;

cudaError_t lg_launch_clear(cudaStream_t stream, lg_matrix to, lg_region region);

/* ---- elements.cu ---- */

cudaError_t lg_launch_scale(cudaStream_t stream, lg_matrix to, lg_matrix from, const double *rows,
                            const double *cols);
cudaError_t lg_launch_shrink(cudaStream_t stream, lg_matrix to, lg_matrix from, lg_matrix spectrum,
                             const double *lambdas);
cudaError_t lg_launch_centre(cudaStream_t stream, lg_matrix to, lg_matrix from,
                             lg_weighting weighting, lg_centring *out);
cudaError_t lg_launch_sum_squares(cudaStream_t stream, lg_matrix m, lg_matrix weights, double *out);
cudaError_t lg_launch_catch_up(cudaStream_t stream, lg_matrix lagged, lg_matrix w,
                               const double *ridge, lg_lag *out);

/* ---- families.cu ---- */

cudaError_t lg_launch_weigh(cudaStream_t stream, lg_loss_rows rows, lg_pass pass,
                            const lg_pass_blends *blends, lg_pass_sums *out);
cudaError_t lg_launch_bend(cudaStream_t stream, lg_loss_rows rows, lg_matrix m);

/* ---- transpose.cu ---- */

/* to(i, j) = from(j, i) in a region. For a triangle, `to` may be `from`. */
cudaError_t lg_launch_transpose(cudaStream_t stream, lg_matrix to, lg_matrix from,
                                lg_region region);
/* `from` itself is on the host. */
cudaError_t lg_launch_pick(cudaStream_t stream, lg_matrix to, const lassogrid_matrix *from,
                           lg_picking picking);

/* ---- stage.cu ---- */

typedef struct {
    const double *y, *probe;
    int64_t slices;         /* blocks that share one column, 1 to 65,535 */
    lg_moments *partials;   /* room for `slices` per column */
    lg_weighting weighting; /* with its arrays on the device */
} lg_staging;

/* Writes each column's moments, unless its scaling is given, then centres, weights and scales it
 * into z, which may be x, unless z has no data. */
cudaError_t lg_launch_stage(cudaStream_t stream, lg_matrix z, lg_matrix x, lg_staging staging,
                            lg_moments *moments);

/* ---- sparse.cu ---- */

/* Rows or columns of a sparse matrix, each cut into short segments. */
typedef struct {
    int64_t count, segments, entries;
    int32_t *index; /* by entry */
    double *value;
    int64_t *bounds;        /* two for each segment: its first entry, and the one after its last */
    int64_t *first_segment; /* by line, and one more */
    double *centring;       /* by line: its factor in the rank-one term of an lg_sparse */
} lg_lines;

/* Column j of `to` is line lines[first + j], less its centring × across. */
cudaError_t lg_launch_write_out(cudaStream_t stream, lg_matrix to, lg_lines a, const int32_t *lines,
                                int64_t first, const double *across);
/* sums(segment, i) = Σ value·b(i, places[index]), over the entries whose place is not −1. */
cudaError_t lg_launch_sum_segments(cudaStream_t stream, lg_matrix sums, lg_lines a,
                                   const int32_t *places, lg_matrix b);
/* c(line, j) += alpha·(Σ sums(its segments, j) − centring[line]·totals[j]). */
cudaError_t lg_launch_join_segments(cudaStream_t stream, lg_matrix c, double alpha, lg_lines a,
                                    lg_matrix sums, const double *totals);

/* ---- solve.cu ---- */

enum { LG_SOLVE_ROWS = 256 };
/* b = T⁻¹·b, for 1 to LG_SOLVE_ROWS rows. T is the diagonal of `triangle` and one side of it. */
cudaError_t lg_launch_substitute(cudaStream_t stream, lg_matrix triangle, lg_region region,
                                 lg_matrix b);

/* ---- fista.cu ---- */

cudaError_t lg_launch_fista_step(cudaStream_t stream, lg_block block);

/* ---- certify.cu ---- */

cudaError_t lg_launch_measure(cudaStream_t stream, lg_matrix w, lg_matrix gradients, int64_t first,
                              lg_matrix terms, const lg_comparison *comparisons, lg_measures *out);
/* Lowers first_failure[i] to the first column that fails, if one does. */
cudaError_t lg_launch_screen(cudaStream_t stream, lg_matrix values, const lg_limit *limits,
                             const double *lower, const double *upper, unsigned *first_failure);

/* ---- pack.cu ---- */

/* places and values begin at position start[0], which need not be 0. */
cudaError_t lg_launch_pack(cudaStream_t stream, lg_matrix w, const int32_t *order, int64_t count,
                           const int64_t *start, int32_t *places, double *values);

#ifdef __cplusplus
}
#endif

#endif
