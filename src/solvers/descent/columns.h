/* The working set's columns in single precision, and their products with vectors of *lanes*: one
 * number for each of `width` λ, side by side. So an entry of a sparse column costs 16 λ one cache
 * line and one instruction. Functions that take a width are compiled for 1 and for LG_FLOAT_LANES.
 */
#ifndef LG_DESCENT_COLUMNS_H
#define LG_DESCENT_COLUMNS_H

#include "problem/problem.h"

enum { LG_FLOAT_LANES = 16, LG_UNROLL = 4 };
/* Padding takes them in turn, so that no column waits for the one before. */
enum { LG_SPARE_ROWS = 31 };
#define LG_EACH_LANE(k, width) _Pragma("omp simd") for (int k = 0; k < (width); k++)

/* Start it zeroed. Sparse columns are padded to a multiple of LG_UNROLL entries with zeros in spare
 * rows, and sorted by length so that their loops are predicted. */
typedef struct {
    int64_t rows, count;
    double entries;
    int32_t *slot;  /* by column: its place in the working set */
    int64_t *start; /* by column, in `value` and `row` */
    int32_t *row;   /* NULL if they are dense */
    float *value;
    float *mean; /* by column: its product with the intercept's, or 0 if it is centred */
    /* Without an intercept, sparse columns share a large part along its column. Descent is slow on
     * that, so it sees such a share of the changes there at once, and the rest later. */
    float *level; /* by column: the root of that rest × its part; or else `mean` */
    float lag;    /* 1 less that share; or 0 */

    int64_t stored; /* dense columns, which stay from one working set to the next */
    int32_t *home;  /* by feature: its place among those, or −1 */
    lg_buffer column_room, entry_room, home_room, block_room;
} lg_columns32;

bool lg_pack_columns(lg_columns32 *z, lg_pool *pool, const lg_problem *problem,
                     const int32_t *features, int64_t count);

/* A vector by rows is a blend of the columns, which if sparse are not centred. The row after the
 * last holds what centring adds, as a multiple of the intercept's column. */
static inline int64_t lg_lane_rows(int64_t rows) {
    return lg_round_up(rows + 1 + LG_SPARE_ROWS, (int64_t)2 * LG_FLOAT_LANES);
}

LG_INLINE void lg_sparse_dot(const lg_columns32 *z, int64_t j, const float *r, float *restrict out,
                             int width) {
    float sums[LG_UNROLL][LG_FLOAT_LANES];
    LG_EACH_LANE(k, width) { sums[0][k] = sums[1][k] = sums[2][k] = sums[3][k] = 0; }
    for (int64_t at = z->start[j], end = z->start[j + 1]; at < end; at += LG_UNROLL) {
#pragma GCC unroll 4
        for (int i = 0; i < LG_UNROLL; i++) {
            const float value = z->value[at + i], *line = r + (int64_t)z->row[at + i] * width;
            LG_EACH_LANE(k, width) { sums[i][k] += value * line[k]; }
        }
    }
    LG_EACH_LANE(k, width) { out[k] = (sums[0][k] + sums[1][k]) + (sums[2][k] + sums[3][k]); }
}

/* For one λ. Dense columns and vectors are padded with zeros. */
LG_INLINE float lg_dense_dot(const float *a, const float *b, int64_t length) {
    float first[LG_FLOAT_LANES] = {0}, second[LG_FLOAT_LANES] = {0}, sum = 0;
    for (int64_t i = 0; i < length; i += (int64_t)2 * LG_FLOAT_LANES) {
        LG_EACH_LANE(k, LG_FLOAT_LANES) {
            first[k] += a[i + k] * b[i + k];
            second[k] += a[i + LG_FLOAT_LANES + k] * b[i + LG_FLOAT_LANES + k];
        }
    }
#pragma omp simd reduction(+ : sum)
    for (int k = 0; k < LG_FLOAT_LANES; k++) {
        sum += first[k] + second[k];
    }
    return sum;
}

/* out = (column j)ᵀ·r, but for centring. Dense columns take one λ. */
LG_INLINE void lg_column_dot(const lg_columns32 *z, int64_t j, const float *r, float *restrict out,
                             int width) {
    if (z->row || width > 1) {
        lg_sparse_dot(z, j, r, out, width);
    } else {
        out[0] = lg_dense_dot(z->value + z->start[j], r, lg_lane_rows(z->rows));
    }
}

/* r −= step × column j, likewise. */
LG_INLINE void lg_column_subtract(const lg_columns32 *z, int64_t j, const float *step,
                                  float *restrict r, int width) {
    const float *value = z->value;
    const int32_t *row = z->row;
    float by[LG_FLOAT_LANES];
    LG_EACH_LANE(k, width) { by[k] = step[k]; }
    if (!row && width == 1) {
        const float *column = value + z->start[j];
        for (int64_t i = 0, length = lg_lane_rows(z->rows); i < length; i += LG_FLOAT_LANES) {
            LG_EACH_LANE(k, LG_FLOAT_LANES) { r[i + k] -= by[0] * column[i + k]; }
        }
        return;
    }
    for (int64_t at = z->start[j], end = z->start[j + 1]; at < end; at += LG_UNROLL) {
#pragma GCC unroll 4
        for (int i = 0; i < LG_UNROLL; i++) {
            float *line = r + (int64_t)row[at + i] * width;
            const float entry = value[at + i];
            LG_EACH_LANE(k, width) { line[k] -= entry * by[k]; }
        }
    }
}

/* out = Zᵀ·r and r = −Z·w, for any columns and either width. */
void lg_lanes_correlate(const lg_columns32 *z, const float *r, float *out, int width);
void lg_lanes_fit(const lg_columns32 *z, const float *w, float *r, int width);
/* Each lane's product of two vectors by rows. */
void lg_lanes_inner(const lg_columns32 *z, const float *a, const float *b, float *out, int width);

#endif
