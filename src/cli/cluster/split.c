#include "cli/cluster/split.h"

#include "base/elements.h"
#include "base/quota.h"

#include <math.h>
#include <string.h>

/* Nominal figures, fitted to the benchmark workloads. Flops are a thread's. */
static const double FLOPS = 1e11, BYTES = 2e10, NETWORK_BYTES = 5e9;
static const double PATH_FLOPS = 20; /* × the cube of the features that end up active */
static const double TALL_PASSES = 2, WIDE_PASSES = 40, CAPPED_PASSES = 6;
static const double SHARING_ROWS = 3; /* for each column */
/* X must leave some of a node's memory to the rest. */
static const double MEMORY_SHARE = 0.8;

typedef struct {
    double once;    /* seconds over X that every rank spends when it shares only work */
    double on_data; /* over X, in each sweep */
    double on_path; /* in each sweep, where splitting X does not help */
    double traffic; /* bytes that a split X makes rank 0 take in, in each sweep */
    double sweeps;
} costs;

static costs costs_of(const lg_problem_statement *s) {
    const lassogrid_matrix *x = &s->data->x.view;
    const double rows = (double)x->rows, cols = (double)x->cols, side = fmin(rows, cols);
    const double threads = lg_file_threads(s->options->threads);
    const double pass = 8 * rows * cols / (BYTES * sqrt(threads));
    const double gram = rows * side * side / (FLOPS * threads);
    const double targets = (double)lg_count_results(s->data, s->options);
    if (strcmp(s->command, "stability") == 0) {
        const double halves = targets * (double)s->resampling->resamples;
        /* Halves of tall data share their passes, but only over an X that is whole. */
        return rows >= SHARING_ROWS * cols
                   ? (costs){.on_path = pass, .sweeps = halves}
                   : (costs){0, CAPPED_PASSES * pass, 0, 8 * CAPPED_PASSES * (rows + cols), halves};
    }
    const double mixes = s->resampling->l1_ratios ? (double)s->resampling->n_l1_ratios : 1;
    const double folds = strcmp(s->command, "cv") == 0 ? (double)s->resampling->folds : 0;
    const double path = PATH_FLOPS * side * side * side / (FLOPS * sqrt(threads));
    const double sweeps = targets * mixes * (folds + 1);
    if (cols > rows) {
        return (costs){0, WIDE_PASSES * pass, path, 8 * (WIDE_PASSES * 10 * cols + 3 * rows * rows),
                       sweeps};
    }
    const double each = folds > 0 ? gram / folds + TALL_PASSES * pass : pass / 8;
    return (costs){gram + TALL_PASSES * pass, each, path, folds > 0 ? 8 * cols * cols : 0, sweeps};
}

static bool is_too_large(const lg_mpi *mpi, const lg_problem_statement *s) {
    const lassogrid_matrix *x = &s->data->x.view;
    const double bytes = lg_matrix_bytes(x);
    const double node = (double)lg_memory_within(0);
    /* The ranks of one node share a mapped file's pages, so there a split saves none. */
    return (mpi->node_count < mpi->count && bytes > MEMORY_SHARE * node) ||
           (s->options->memory > 0 && 2 * bytes > (double)s->options->memory);
}

lg_split_way lg_choose_split(const lg_mpi *mpi, const lg_problem_statement *statement) {
    const lassogrid_matrix *x = &statement->data->x.view;
    if (x->layout != LASSOGRID_DENSE) {
        return LG_SPLIT_WORK;
    }
    const costs c = costs_of(statement);
    const double ranks = mpi->count;
    const double by_work = c.once + ceil(c.sweeps / ranks) * (c.on_data + c.on_path);
    const double by_data = (c.once + c.sweeps * c.on_data) / ranks +
                           c.sweeps * (c.on_path + log2(ranks) * c.traffic / NETWORK_BYTES);
    return by_data >= by_work && !is_too_large(mpi, statement) ? LG_SPLIT_WORK
           : x->rows >= x->cols                                ? LG_SPLIT_ROWS
                                                               : LG_SPLIT_COLUMNS;
}

static void broadcast(void *mpi, void *data, int64_t bytes) {
    ((lg_mpi *)mpi)->broadcast(data, bytes);
}

static void sum(void *mpi, double *values, int64_t count) { ((lg_mpi *)mpi)->sum(values, count); }

static void send(void *mpi, int to, const void *data, int64_t bytes) {
    ((lg_mpi *)mpi)->send(to, data, bytes);
}

static void receive(void *mpi, int from, void *data, int64_t bytes) {
    ((lg_mpi *)mpi)->receive(from, data, bytes);
}

bool lg_share_x(lg_shared_x *shared, const lg_mpi *mpi, lg_split_way split, lassogrid_matrix *x,
                const lassogrid_options *options, lassogrid_error *error) {
    *shared =
        (lg_shared_x){*x, *x, {mpi->rank, mpi->count, (void *)mpi, broadcast, sum, send, receive}};
    const bool by_rows = split == LG_SPLIT_ROWS;
    const int64_t length = by_rows ? x->rows : x->cols, first = length * mpi->rank / mpi->count;
    shared->own = lg_corner_of(x, by_rows ? first : 0, by_rows ? 0 : first);
    *(by_rows ? &shared->own.rows : &shared->own.cols) =
        length * (mpi->rank + 1) / mpi->count - first;
    return lassogrid_join(&shared->own, by_rows ? LASSOGRID_BY_ROWS : LASSOGRID_BY_COLUMNS,
                          &shared->ranks, options, mpi->rank == 0 ? x : NULL,
                          error) == LASSOGRID_OK;
}

void lg_unshare_x(const lg_shared_x *shared, lassogrid_matrix *x) {
    lassogrid_dismiss(x);
    *x = shared->all;
}
