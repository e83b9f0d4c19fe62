/* The cost model's choices for many targets on one X. */
#ifndef LG_BATCH_COST_H
#define LG_BATCH_COST_H

#include "problem/cost.h"

typedef enum {
    LG_ONE_BY_ONE,      /* each target has a sweep of its own */
    LG_BY_EIGENVECTORS, /* ridge */
    LG_BY_HOMOTOPIES,   /* on the host, on the whole Gram matrix */
    LG_BY_FISTA         /* with a column for each target and λ */
} lg_batch_route;

typedef struct {
    lg_batch_route route; /* unless the staged problem turns out not to suit it */
    bool needs_gram;
} lg_batch_plan;

lg_batch_plan lg_plan_batch(lg_backend *backend, const lg_job_size *size,
                            const lassogrid_options *options);

/* Whether to cross-validate the targets one after another, each with its folds side by side. */
bool lg_targets_take_turns(lg_backend *backend, const lg_job_size *size,
                           const lassogrid_options *options, int64_t folds);

/* Where FISTA's answers would not be unique. */
lg_batch_route lg_exact_batch_route(const lg_job_size *size, const lassogrid_options *options);

/* A homotopy on all the features hands its target to a sweep once so many are active. */
int64_t lg_most_active_in_batch(int64_t cols);

/* Whether to find the eigenvectors of a ridge matrix with this side, and not its tridiagonal form.
 */
bool lg_wants_eigenvectors(lg_backend *backend, int64_t side, bool for_batches);

/* Whether to decompose an X of this size again, by its columns, for the sake of more digits. */
bool lg_affords_pencil(lg_backend *backend, int64_t rows, int64_t cols);

/* Whether ridge's models at so many λ of each target come sooner from products with those. */
bool lg_batches_ridge_models(int64_t lambdas);

/* How many columns of this length to work on at once, if each takes room for so many. */
int64_t lg_columns_at_once(lg_backend *backend, int64_t length, int64_t copies);

/* How many targets make one task. `restages` if each task must stage the folds again. */
int64_t lg_targets_per_task(lg_backend *backend, const lg_job_size *size, int64_t lambdas,
                            int processes, bool restages);

/* Whether to keep all the folds staged. */
bool lg_keeps_folds(lg_backend *backend, const lassogrid_matrix *x, lg_batch_plan plan,
                    int64_t folds);

/* Whether to hold the held-out rows as a dense matrix with so many columns. */
bool lg_holds_rows(lg_backend *backend, const lg_job_size *size, int64_t cols);

/* As lg_least_gpu_flops, for so many sweeps of each target. */
double lg_least_gpu_flops_for_batch(int threads, const lg_job_size *size,
                                    const lassogrid_options *options, int64_t sweeps, bool started);

#endif
