#include "solvers/descent/columns.h"

enum { LENGTH_CLASSES = 32, READ_AT_ONCE = 64, BLOCK = 8 };
/* The curvature along the intercept's column that descent sees at once. */
static const double SEEN = 1.5;

static int length_class(const lg_sparse *s, int32_t feature) {
    return (int)lg_imin((lg_column_entries(s, feature) + LG_UNROLL - 1) / LG_UNROLL,
                        LENGTH_CLASSES - 1);
}

static void sort_by_length(lg_columns32 *z, const lg_sparse *s, const int32_t *features) {
    int32_t next[LENGTH_CLASSES + 1] = {0};
    for (int64_t slot = 0; slot < z->count; slot++) {
        next[length_class(s, features[slot]) + 1]++;
    }
    for (int i = 0; i < LENGTH_CLASSES; i++) {
        next[i + 1] += next[i];
    }
    for (int32_t slot = 0; slot < z->count; slot++) {
        z->slot[next[length_class(s, features[slot])]++] = slot;
    }
}

static bool pack_sparse(lg_columns32 *z, lg_pool *pool, const lg_sparse *s,
                        const int32_t *features) {
    const int64_t room = lg_listed_entries(s, features, z->count) + LG_UNROLL * z->count + 1;
    z->value = lg_host_room(pool, &z->entry_room, room, sizeof(float) + sizeof(int32_t));
    if (!z->value) {
        return false;
    }
    z->row = (int32_t *)(z->value + room);
    sort_by_length(z, s, features);
    int64_t at = z->start[0] = 0, padded = 0;
    for (int64_t j = 0; j < z->count; j++) {
        const int32_t feature = features[z->slot[j]];
        for (int64_t from = s->start[feature]; from < s->start[feature + 1]; from++, at++) {
            z->row[at] = s->row[from];
            z->value[at] = (float)s->value[from];
        }
        for (; at % LG_UNROLL != 0; at++) {
            z->row[at] = (int32_t)(z->rows + 1 + padded++ % LG_SPARE_ROWS);
            z->value[at] = 0;
        }
        z->start[j + 1] = at;
        z->mean[j] = (float)lg_centring_of(s, feature);
    }
    z->entries = (double)at;
    return true;
}

static void find_levels(lg_columns32 *z, const lg_sparse *s) {
    float *level = z->mean + z->count;
    double squares = 0;
    for (int64_t j = 0; j < z->count; j++) {
        double sum = 0;
        for (int64_t at = z->start[j]; at < z->start[j + 1]; at++) {
            sum += z->value[at] * s->root_weights[lg_imin(z->row[at], z->rows - 1)];
        }
        level[j] = (float)(sum / sqrt((double)z->rows));
        squares += level[j] * level[j];
    }
    if (squares > SEEN) {
        z->lag = (float)(1 - SEEN / squares);
        z->level = level;
        for (int64_t j = 0; j < z->count; j++) {
            level[j] *= sqrtf(z->lag);
        }
    }
}

typedef struct {
    const lg_columns32 *z;
    lg_staged staged;
    const int32_t *features; /* that follow those already stored */
    int64_t count;
    double *blocks;
} storing;

LG_VECTORISED static void store_part(void *context, int part, int parts) {
    const storing *s = context;
    const int64_t rows = s->z->rows, length = lg_lane_rows(rows);
    const lg_range own = lg_share(s->count, READ_AT_ONCE, part, parts);
    double *block = s->blocks + part * rows * READ_AT_ONCE;
    for (int64_t first = own.first; first < own.first + own.count; first += READ_AT_ONCE) {
        const int64_t count = lg_imin(READ_AT_ONCE, s->count - first);
        lg_read_staged(&s->staged, NULL,
                       (lg_reading){{NULL, 0, rows}, {s->features, first, count}, block, 1, rows});
        for (int64_t j = 0; j < count; j++) {
            float *column = s->z->value + (s->z->stored + first + j) * length;
            for (int64_t i = 0; i < rows; i++) {
                column[i] = (float)block[j * rows + i];
            }
            memset(column + rows, 0, (size_t)(length - rows) * sizeof *column);
        }
    }
}

/* The store has addresses for every column, but takes memory only for those that it is given. */
static bool pack_dense(lg_columns32 *z, lg_pool *pool, const lg_problem *problem,
                       const int32_t *features) {
    const int64_t length = lg_lane_rows(z->rows);
    z->value = lg_host_room(pool, &z->entry_room, length * problem->cols, sizeof(float));
    z->home = lg_host_room(pool, &z->home_room, 2 * problem->cols, sizeof *z->home);
    if (!z->value || !z->home) {
        return false;
    }
    if (z->stored == 0) {
        memset(z->home, -1, (size_t)problem->cols * sizeof *z->home);
    }
    int32_t *arrivals = z->home + problem->cols;
    storing s = {z, lg_staged_of(problem), arrivals, 0, NULL};
    for (int32_t j = 0; j < z->count; j++) {
        if (z->home[features[j]] < 0) {
            z->home[features[j]] = (int32_t)(z->stored + s.count);
            arrivals[s.count++] = features[j];
        }
        z->slot[j] = j;
        z->mean[j] = 0;
        z->start[j] = z->home[features[j]] * length;
    }
    const int team = lg_team(pool->backend->config.threads, 20 * (double)(s.count * z->rows));
    s.blocks = lg_host_room(pool, &z->block_room, team * z->rows * READ_AT_ONCE, sizeof(double));
    lg_run(s.blocks ? team : 0, store_part, &s);
    z->stored += s.count;
    z->entries = (double)(z->count * z->rows);
    return s.blocks != NULL;
}

bool lg_pack_columns(lg_columns32 *z, lg_pool *pool, const lg_problem *problem,
                     const int32_t *features, int64_t count) {
    z->rows = problem->rows;
    z->count = count;
    z->start =
        lg_host_room(pool, &z->column_room, count + 1, 8 + sizeof(int32_t) + 2 * sizeof(float));
    if (!z->start) {
        return false;
    }
    z->slot = (int32_t *)(z->start + count + 1);
    z->mean = (float *)(z->slot + count);
    z->level = z->mean;
    z->lag = 0;
    const bool is_packed = problem->copy.start ? pack_sparse(z, pool, &problem->copy, features)
                                               : pack_dense(z, pool, problem, features);
    if (is_packed && problem->copy.start && !problem->weighting.centred) {
        find_levels(z, &problem->copy);
    }
    return is_packed;
}

/* ---- Products with all the columns ---- */

/* Dense columns share each line of r, BLOCK at a time. A short block repeats its last column. */
LG_INLINE void find_block(const lg_columns32 *z, int64_t first, const float *columns[BLOCK]) {
    for (int j = 0; j < BLOCK; j++) {
        columns[j] = z->value + z->start[lg_imin(first + j, z->count - 1)];
    }
}

LG_INLINE void correlate_block(const lg_columns32 *z, int64_t first, const float *r, float *out) {
    const float *columns[BLOCK];
    float sums[BLOCK][LG_FLOAT_LANES] = {{0}};
    find_block(z, first, columns);
    for (int64_t i = 0; i < z->rows; i++) {
#pragma GCC unroll 8
        for (int j = 0; j < BLOCK; j++) {
            const float entry = columns[j][i];
            LG_EACH_LANE(k, LG_FLOAT_LANES) { sums[j][k] += entry * r[i * LG_FLOAT_LANES + k]; }
        }
    }
    memcpy(out + first * LG_FLOAT_LANES, sums,
           (size_t)lg_imin(BLOCK, z->count - first) * sizeof *sums);
}

LG_INLINE void subtract_block(const lg_columns32 *z, int64_t first, const float *w,
                              float *restrict r) {
    const float *columns[BLOCK];
    float by[BLOCK][LG_FLOAT_LANES] = {{0}};
    find_block(z, first, columns);
    memcpy(by, w + first * LG_FLOAT_LANES, (size_t)lg_imin(BLOCK, z->count - first) * sizeof *by);
    for (int64_t i = 0, rows = z->rows; i < rows; i++) {
        LG_EACH_LANE(k, LG_FLOAT_LANES) {
            float rest = r[i * LG_FLOAT_LANES + k];
#pragma GCC unroll 8
            for (int j = 0; j < BLOCK; j++) {
                rest -= columns[j][i] * by[j][k];
            }
            r[i * LG_FLOAT_LANES + k] = rest;
        }
    }
}

LG_VECTORISED void lg_lanes_correlate(const lg_columns32 *z, const float *r, float *out,
                                      int width) {
    for (int64_t j = 0; j < z->count; j++) {
        if (width == 1) {
            lg_column_dot(z, j, r, out + j, 1);
        } else if (z->row) {
            lg_column_dot(z, j, r, out + j * LG_FLOAT_LANES, LG_FLOAT_LANES);
        } else if (j % BLOCK == 0) {
            correlate_block(z, j, r, out);
        }
    }
    for (int64_t j = 0; j < z->count && z->row; j++) {
        LG_EACH_LANE(k, width) { out[j * width + k] += z->mean[j] * r[z->rows * width + k]; }
    }
}

LG_VECTORISED void lg_lanes_fit(const lg_columns32 *z, const float *w, float *r, int width) {
    memset(r, 0, (size_t)(lg_lane_rows(z->rows) * width) * sizeof *r);
    for (int64_t j = 0; j < z->count; j++) {
        if (width == 1 && w[j] != 0) {
            lg_column_subtract(z, j, w + j, r, 1);
        } else if (width > 1 && z->row) {
            lg_column_subtract(z, j, w + j * LG_FLOAT_LANES, r, LG_FLOAT_LANES);
        } else if (width > 1 && j % BLOCK == 0) {
            subtract_block(z, j, w, r);
        }
    }
    for (int64_t j = 0; j < z->count && z->row; j++) {
        LG_EACH_LANE(k, width) { r[z->rows * width + k] += z->mean[j] * w[j * width + k]; }
    }
}

LG_VECTORISED void lg_lanes_inner(const lg_columns32 *z, const float *a, const float *b, float *out,
                                  int width) {
    double sums[LG_FLOAT_LANES] = {0};
    for (int64_t i = 0; i < lg_lane_rows(z->rows) * width; i += LG_FLOAT_LANES) {
        LG_EACH_LANE(k, LG_FLOAT_LANES) { sums[k] += a[i + k] * b[i + k]; }
    }
    for (int k = width; k < LG_FLOAT_LANES; k++) {
        sums[0] += sums[k];
    }
    /* Centring takes away the part along the intercept, and the loop above has added it. */
    for (int k = 0; k < width; k++) {
        out[k] = (float)(sums[k] - 2.0 * a[z->rows * width + k] * b[z->rows * width + k]);
    }
}
