/* Sums over halves of a tall X. One pass over X serves many halves. */
#ifndef LG_HALVES_H
#define LG_HALVES_H

#include "problem/problem.h"
#include "selection/partition.h"

/* What all the halves share. Here y counts as the column after X's last. */
typedef struct {
    const lassogrid_matrix *x, *y;
    const lassogrid_options *options;
    double mean_weight;
    double *shifts;    /* by column: one of its values, so that a constant sums to exactly 0 */
    bool *is_excluded; /* by feature */
    int64_t most;      /* features that a half may list */
} lg_halving;

/* With v a row's weight over the mean, and d_j its value less column j's shift, row j of `sums`
 * holds Σ v·d_j², Σ v·d_j, and Σ v·d_j·d_k for k being y and then each listed feature. */
enum { LG_SQUARES, LG_TOTALS, LG_WITH_Y, LG_WITH_FEATURES };

enum {
    LG_WORD_ROWS = 64,                           /* in a word of is_drawn */
    LG_TILE_ROWS = 128,                          /* that `factors` has room for */
    LG_SUM_ROWS = LG_CACHE_LINE / sizeof(double) /* `sums` has a multiple of so many */
};

typedef struct {
    uint64_t *is_drawn; /* a bit for each row */
    double mass;        /* Σ v */
    int32_t *features;
    int64_t listed;
    bool *is_listed;       /* by feature */
    lg_matrix sums;        /* its cols are those summed so far */
    double *factors;       /* scratch */
    const double *weights; /* on a device, once summed there: v by row, and 0 outside the half */
} lg_half;

/* To a pass; by then, reading X is a small part of it. */
enum { LG_MOST_HOST_HALVES = 32, LG_MOST_HALVES = 128 };

static inline double lg_halving_weight(const lg_halving *halving, int64_t row) {
    const double *weights = halving->options->weights;
    return weights ? weights[row] / halving->mean_weight : 1;
}

/* The columns that the next pass is to add. */
static inline lg_matrix lg_fresh_sums(const lg_half *half) {
    return lg_columns(half->sums, half->sums.cols,
                      LG_WITH_FEATURES + half->listed - half->sums.cols);
}

/* How many halves that will list about so many features to sum in one pass, or 0 if sweeps on X
 * itself are the better way. */
int64_t lg_halves_at_once(const lg_backend *backend, const lassogrid_matrix *x, int64_t features);

/* The problem's data and options outlive the halving. Close it whether or not this worked. */
bool lg_open_halving(lg_halving *halving, const lg_problem *whole, int64_t features);
void lg_close_halving(lg_halving *halving);

/* `drawn` is by unit. It begins with the unpenalised features listed. Close it in any case. */
bool lg_open_half(lg_half *half, const lg_halving *halving, const lg_units *units,
                  const bool *drawn, lassogrid_error *error);
void lg_close_half(const lg_half *half);

/* Returns whether any of these features is not listed yet. It lists the first `most` of those, as
 * far as there is room. */
bool lg_list_selected(lg_half *half, const lg_halving *halving, const int32_t *features,
                      int64_t count, int64_t most);

/* What a worker's passes keep on a device. Start it zeroed but for the pool's back end. */
typedef struct {
    lg_pool pool;
    lg_buffer weight_room, y_room, factor_room, tile_room, sum_room, host_room;
} lg_passes;

/* Brings each half's sums up to date with its list. All are new, or none; and new ones take the
 * place of all earlier ones. */
bool lg_sum_halves(const lg_halving *halving, lg_half *halves, int64_t count, lg_passes *passes);
/* Its two ways, which leave sums.cols alone. */
void lg_sum_halves_on_host(const lg_halving *halving, lg_half *halves, int64_t count,
                           lg_backend *backend);
void lg_sum_halves_on_device(const lg_halving *halving, lg_half *halves, int64_t count,
                             lg_passes *passes);

#endif
