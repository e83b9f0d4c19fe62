#include "selection/stability/halves.h"

#include "problem/cost.h"

#include <stdlib.h>
#include <string.h>

enum { ROWS_PER_SUM = 16 }; /* so that the halves' sums stay small beside X and `memory` */

/* Wrong forecasts, and the λ that passes the cap, list more features than will enter. */
static int64_t room_for_features(int64_t cols, int64_t features) {
    return lg_imin(cols, 4 * features + 32);
}

int64_t lg_halves_at_once(const lg_backend *backend, const lassogrid_matrix *x, int64_t features) {
    if (!lg_halves_share_passes(backend, x, features)) {
        return 0;
    }
    const int64_t likely = LG_WITH_FEATURES + lg_imin(x->cols, 2 * features);
    const int64_t memory = backend->config.memory;
    const int64_t rows = memory > 0 ? lg_imin(x->rows, memory / (8 * x->cols)) : x->rows;
    return lg_imin(backend->rates.has_own_memory ? LG_MOST_HALVES : LG_MOST_HOST_HALVES,
                   rows / (ROWS_PER_SUM * likely));
}

/* The median of three rows that have weight. */
static void find_shifts(const lassogrid_matrix *m, const int64_t *shift_rows, double *shifts) {
    const int32_t rows[] = {(int32_t)shift_rows[LG_SHIFT_SAMPLES / 4],
                            (int32_t)shift_rows[LG_SHIFT_SAMPLES / 2],
                            (int32_t)shift_rows[3 * LG_SHIFT_SAMPLES / 4]};
    enum { AT_ONCE = 1024 };
    double values[3 * AT_ONCE];
    for (int64_t first = 0; first < m->cols; first += AT_ONCE) {
        const lg_matrix block = lg_dense(values, 3, lg_imin(AT_ONCE, m->cols - first));
        lg_read_block(m, (lg_picks){rows, 0, 3}, (lg_picks){NULL, first, block.cols}, block);
        for (int64_t j = 0; j < block.cols; j++) {
            const double *v = lg_column(block, j);
            shifts[first + j] = lg_max(lg_min(v[0], v[1]), lg_min(lg_max(v[0], v[1]), v[2]));
        }
    }
}

bool lg_open_halving(lg_halving *halving, const lg_problem *whole, int64_t features) {
    lassogrid_error *error = whole->backend->config.error;
    const int64_t cols = whole->cols, *shift_rows = whole->weighting.shift_rows;
    *halving = (lg_halving){.x = whole->x,
                            .y = whole->targets,
                            .options = whole->options,
                            .mean_weight = whole->mass / (double)whole->rows,
                            .shifts = lg_allocate(error, cols + 1, sizeof(double)),
                            .is_excluded = lg_allocate(error, cols, sizeof(bool)),
                            .most = room_for_features(cols, features)};
    if (!halving->shifts || !halving->is_excluded) {
        return false;
    }
    for (int64_t j = 0; j < cols; j++) {
        halving->is_excluded[j] = whole->penalty[j] >= LG_EXCLUDED;
    }
    find_shifts(whole->x, shift_rows, halving->shifts);
    find_shifts(whole->targets, shift_rows, halving->shifts + cols);
    return true;
}

void lg_close_halving(lg_halving *halving) {
    free(halving->shifts);
    free(halving->is_excluded);
    *halving = (lg_halving){0};
}

bool lg_list_selected(lg_half *half, const lg_halving *halving, const int32_t *features,
                      int64_t count, int64_t most) {
    const int64_t room = lg_imin(halving->most, half->listed + most);
    bool is_lacking = false;
    for (int64_t i = 0; i < count; i++) {
        is_lacking |= !half->is_listed[features[i]];
        if (!half->is_listed[features[i]] && half->listed < room) {
            half->is_listed[features[i]] = true;
            half->features[half->listed++] = features[i];
        }
    }
    return is_lacking;
}

static void mark_rows(lg_half *half, const lg_units *units, const bool *drawn) {
    for (int64_t first = 0; first < units->rows; first += LG_WORD_ROWS) {
        uint64_t bits = 0;
        for (int64_t i = 0; i < lg_imin(LG_WORD_ROWS, units->rows - first); i++) {
            bits |= (uint64_t)drawn[units->of_row[first + i]] << i;
        }
        half->is_drawn[first / LG_WORD_ROWS] = bits;
    }
}

bool lg_open_half(lg_half *half, const lg_halving *halving, const lg_units *units,
                  const bool *drawn, lassogrid_error *error) {
    const int64_t cols = halving->x->cols, ld = lg_round_up(cols + 1, LG_SUM_ROWS);
    const int64_t sums = LG_WITH_FEATURES + halving->most;
    *half =
        (lg_half){.is_drawn = lg_allocate(error, units->rows / LG_WORD_ROWS + 1, sizeof(uint64_t)),
                  .features = lg_allocate(error, halving->most, sizeof(int32_t)),
                  .is_listed = lg_allocate(error, cols, sizeof(bool)),
                  .sums = {lg_allocate(error, ld * sums, sizeof(double)), ld, 0, ld},
                  .factors = lg_allocate(error, LG_TILE_ROWS * sums, sizeof(double))};
    if (error->status != LASSOGRID_OK) {
        return false;
    }
    mark_rows(half, units, drawn);
    memset(half->is_listed, 0, (size_t)cols * sizeof(bool));
    const double *factors = halving->options->penalty_factor;
    for (int32_t j = 0; factors && j < cols; j++) {
        if (factors[j] == 0 && !halving->is_excluded[j]) {
            lg_list_selected(half, halving, &j, 1, 1);
        }
    }
    return true;
}

void lg_close_half(const lg_half *half) {
    free(half->is_drawn);
    free(half->features);
    free(half->is_listed);
    free(half->sums.data);
    free(half->factors);
}

bool lg_sum_halves(const lg_halving *halving, lg_half *halves, int64_t count, lg_passes *passes) {
    lg_backend *backend = passes->pool.backend;
    if (backend->rates.has_own_memory) {
        lg_sum_halves_on_device(halving, halves, count, passes);
    } else {
        lg_sum_halves_on_host(halving, halves, count, backend);
    }
    for (int64_t k = 0; k < count; k++) {
        halves[k].sums.cols = LG_WITH_FEATURES + halves[k].listed;
    }
    return lg_healthy(backend);
}
