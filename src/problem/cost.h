/* The cost model. Every choice between ways of doing the same work is made here, from the back
 * end's nominal rates and X's traits. */
#ifndef LG_COST_H
#define LG_COST_H

#include "backend/backend.h"

/* The state of the path, as far as cost depends on it. */
typedef struct {
    int64_t active, working;
    double points_per_change; /* grid λ per change of support, lately */
    int64_t iterations;       /* that FISTA last took to an exact answer, or 0 */
    bool may_fista, may_homotopy;
} lg_workload;

typedef struct {
    int64_t open; /* features to solve for in a leg */
    bool fista;   /* or else the homotopy */
} lg_plan;

/* The cheapest way to advance, per change of support. */
lg_plan lg_plan_leg(const lg_rates *rates, const lg_workload *workload);

/* Whether a leg of the elastic net gains from inverting the factor of so many settled features. */
bool lg_inverse_pays(lg_backend *backend, int64_t settled);

/* How many inactive features a window should hold ready. */
int64_t lg_window_candidates(int64_t cols, int64_t active);

/* The most points that a window should hold. */
int64_t lg_window_capacity(lg_backend *backend, int64_t working, bool has_gram);

typedef struct {
    int64_t rows, cols, targets;
    double values;       /* X's entries */
    double depth;        /* the grid's last λ over its first */
    bool stored;         /* X serves one sweep at a time */
    bool held_back;      /* by bounds or max_nonzeros, so that a deep path may need few features */
    bool is_lone;        /* a lasso at one λ, which a CPU solves on a working set */
    bool leaves_one_out; /* by ridge's closed form, which needs eigenvectors */
} lg_job_size;

/* Whether to form all of ZᵀZ during staging. */
bool lg_gram_up_front(const lg_rates *rates, const lg_job_size *size);

/* Whether to take all features into the working set now, given how many the grid's end is likely
 * to need and how many passes over X have been made. */
bool lg_take_all_features(const lg_rates *rates, const lg_job_size *size, int64_t working,
                          int64_t likely, int64_t passes);

/* Whether to give up the Gram matrix and iterate on X itself, given the most features that the rest
 * of the path could make active. */
bool lg_iterate_on_data(lg_backend *backend, const lg_job_size *size, int64_t working,
                        int64_t most_active);

/* Whether the working set's gradients cost less from residuals than from its Gram matrix. */
bool lg_gradients_cheaper_on_data(const lg_rates *rates, const lg_job_size *size, int64_t working,
                                  int64_t members);

/* How to form the products of a wide X's rows. */
typedef enum { LG_BY_ENTRIES, LG_ON_DEVICE, LG_ON_HOST } lg_row_gram_route;
lg_row_gram_route lg_plan_row_gram(const lg_rates *rates, const lassogrid_matrix *x);

/* Whether to form the Gram matrix of all the rows, for so many folds. `size` is one sweep's. */
bool lg_folds_share_gram(lg_backend *backend, const lassogrid_matrix *x, lg_job_size size,
                         int64_t folds);

/* Whether to sum halves that will list about so many features together, in passes over X. */
bool lg_halves_share_passes(const lg_backend *backend, const lassogrid_matrix *x, int64_t features);

/* How many of these tasks to sweep at once, each on one thread; or 1, for all threads on each. */
int lg_count_workers(lg_backend *backend, const lg_job_size *size, int64_t tasks);

/* The same on a GPU where X is resident: each sweep has a stream and a design of its own,
 * which is lean if it is given its Gram matrix. */
int lg_count_chains(lg_backend *backend, const lg_job_size *size, int64_t tasks, bool are_lean);

/* How many stretches to cut each target's grid into, for so many processes. */
int64_t lg_stretches_that_pay(const lg_job_size *size, const lassogrid_options *options,
                              int processes);

/* The FP64 rate above which a GPU, `started` or not, would end these sweeps sooner than so many
 * threads would; or infinity. */
double lg_least_gpu_flops(int threads, const lg_job_size *size, int64_t sweeps,
                          int64_t most_nonzeros, bool started);

/* What opening a GPU takes. */
double lg_gpu_start_seconds(bool started);

/* Whether the fastest GPU would. */
bool lg_worth_a_gpu(int threads, const lg_job_size *size, int64_t sweeps, int64_t most_nonzeros,
                    bool started);

#endif
