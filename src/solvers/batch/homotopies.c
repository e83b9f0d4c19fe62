/* A homotopy for each target, on the whole Gram matrix, with no set-up of its own. */
#include "solvers/batch/routes.h"
#include "solvers/lasso/homotopy.h"

#include <string.h>

/* The support's size is looked at each time that λ has fallen by this factor. */
static const double FALL = 0.7;

enum { ZEROS, RANKS, SHARED_VECTORS }; /* after the Gram matrix */

void lg_prepare_homotopies(lg_common *common) {
    lg_problem *problem = &common->problem;
    const int64_t cols = problem->cols;
    double *room = lg_host_room(&problem->pool, &common->route_room, cols * (cols + SHARED_VECTORS),
                                sizeof *room);
    if (!room) {
        return;
    }
    common->host_gram = lg_dense(room, cols, cols);
    problem->backend->ops->download(problem->backend, room,
                                    lg_part(problem->gram.room, 0, 0, cols, cols));
    int32_t *ranks = (int32_t *)lg_column(common->host_gram, cols + RANKS);
    for (int32_t j = 0; j < cols; j++) {
        lg_column(common->host_gram, cols + ZEROS)[j] = 0;
        ranks[j] = j;
    }
}

/* What one thread needs. */
struct lg_homotopist {
    lg_homotopy homotopy;
    lg_buffer diagonal;
};

typedef struct {
    lg_batch *batch;
    lg_chunk *chunk;
    lg_matrix w; /* on the host */
    _Atomic int64_t next;
} solving;

static lg_small_lasso lasso_of(const lg_batch *batch, int64_t k) {
    const lg_problem *problem = &batch->common->problem;
    const lg_matrix gram = batch->common->host_gram;
    const double likely_size = sqrt((double)lg_imin(problem->rows, problem->cols));
    return (lg_small_lasso){.size = problem->cols,
                            .gram = gram.data,
                            .constant = lg_column(batch->host_linear, k),
                            .slope = lg_column(gram, gram.cols + ZEROS),
                            .penalty = problem->penalty,
                            .lower = problem->lower,
                            .upper = problem->upper,
                            .rank = (const int32_t *)lg_column(gram, gram.cols + RANKS),
                            .noise = lg_gram_noise(likely_size) * sqrt(batch->centring[k].squares)};
}

/* Moves from the weights w at λ = `from` to those at `to`, unless too many become active. A ridge
 * term is taken at `to` all the way, which leaves a lasso. */
static bool descend(const solving *s, struct lg_homotopist *own, lg_small_lasso *lasso, double from,
                    double to, double *w) {
    const lg_problem *problem = &s->batch->common->problem;
    const int64_t most = lg_most_active_in_batch(lasso->size);
    lg_homotopy *h = &own->homotopy;
    if (lg_has_ridge(problem)) {
        double *diagonal = own->diagonal.data;
        for (int64_t j = 0; j < lasso->size; j++) {
            diagonal[j] = to * problem->ridge[j];
        }
        lasso->diagonal = diagonal;
    }
    if (lasso->diagonal || h->lasso.constant != lasso->constant) {
        lg_homotopy_start(h, &s->batch->pool, lasso, from, w);
    }
    do {
        from = most < lasso->size ? lg_max(to, FALL * lg_min(from, h->knot)) : to;
        lg_homotopy_descend(h, from, w);
    } while (from > to && h->active <= most);
    return from == to;
}

static void solve_target(const solving *s, struct lg_homotopist *own, int64_t i) {
    const lg_chunk *chunk = s->chunk;
    const int64_t k = chunk->targets.first + i;
    lg_small_lasso lasso = lasso_of(s->batch, k);
    const double *last = lasso.slope;
    double from = 2 * s->batch->lambda_max[k];
    own->homotopy.lasso.constant = NULL;
    for (int64_t rank = 0; rank < chunk->grids->count; rank++) {
        const int64_t column = rank * chunk->targets.count + i, before = own->homotopy.changes;
        const double to = lg_solving_lambda(s->batch, chunk->grids, k, rank);
        double *w = memcpy(lg_column(s->w, column), last, (size_t)lasso.size * sizeof *w);
        chunk->is_solved[i] = chunk->is_solved[i] && descend(s, own, &lasso, from, to, w);
        chunk->points[column] = (lg_point){.iterations = own->homotopy.changes - before,
                                           .method = LASSOGRID_METHOD_HOMOTOPY};
        last = chunk->is_solved[i] ? w : lasso.slope;
        from = to;
    }
}

static void solve_part(void *job, int part, int parts) {
    solving *s = job;
    (void)parts;
    for (int64_t i = s->next++; i < s->chunk->targets.count; i = s->next++) {
        solve_target(s, &s->batch->homotopists[part], i);
    }
}

static bool make_room(lg_batch *batch, int team) {
    const int threads = batch->pool.backend->config.threads;
    const int64_t cols = batch->linear.rows;
    if (!batch->homotopists) {
        batch->homotopists = lg_host_room(&batch->pool, &batch->homotopist_room, threads,
                                          sizeof *batch->homotopists);
        for (int part = 0; batch->homotopists && part < threads; part++) {
            batch->homotopists[part] = (struct lg_homotopist){0};
        }
    }
    for (int part = 0; batch->homotopists && part < team; part++) {
        lg_homotopy_reserve(&batch->homotopists[part].homotopy, &batch->pool, cols);
        lg_host_room(&batch->pool, &batch->homotopists[part].diagonal, cols, sizeof(double));
    }
    if (!batch->host_linear.data) {
        batch->host_linear = lg_host_view(&batch->pool, &batch->host_linear_room, batch->linear);
    }
    return lg_healthy(batch->pool.backend);
}

bool lg_solve_by_homotopies(lg_batch *batch, lg_chunk *chunk) {
    lg_backend *backend = batch->pool.backend;
    const bool is_apart = backend->rates.has_own_memory;
    const int team = (int)lg_imin(backend->config.threads, chunk->targets.count);
    solving job = {batch, chunk, .w = chunk->w};
    if (is_apart) {
        job.w = lg_dense(lg_host_room(&batch->pool, &batch->view_room, job.w.rows * job.w.cols, 8),
                         job.w.rows, job.w.cols);
    }
    if (!make_room(batch, team)) {
        return false;
    }
    lg_run(team, solve_part, &job);
    if (is_apart) {
        backend->ops->upload(backend, chunk->w, job.w.data);
    }
    return lg_certify_ranks(batch, chunk, (lg_range){0, chunk->grids->count});
}
