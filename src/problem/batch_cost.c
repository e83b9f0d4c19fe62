#include "problem/batch_cost.h"

#include "design/source.h"
#include "problem/columns.h"
#include "problem/ridge_cost.h"

enum {
    MOST_FEATURES = 5000,    /* of a Gram matrix for the lasso */
    FEATURES_PER_SWEEP = 40, /* a sweep's passes over X cost as much as so many of its columns */
    MOST_ACTIVE = 160,       /* in a homotopy on all the features */
    MOST_HOMOTOPY_LAMBDAS = 128,
    MOST_RIDGE_LAMBDAS = 128, /* on a finer grid, interpolating between nodes wins */
    TASKS_PER_WORKER = 4
};
static const double MOST_VALUES = 1 << 24; /* in one target's models, spread out */
static const double CACHED_VALUES = 1 << 15;
/* Of FISTA for one λ, from the answer at the last; and its traffic for each element. */
static const double WARM_ITERATIONS = 100, FISTA_BYTES = 64;

static bool needs_sweeps(const lg_job_size *size, const lassogrid_options *options) {
    return options->relax || options->radii || options->max_nonzeros < size->cols;
}

/* Against sweeps on the same Gram matrix, as measured from 20 to 3,000 features. A sweep eliminates
 * most of a large support, and interpolates on a fine grid. */
lg_batch_route lg_exact_batch_route(const lg_job_size *size, const lassogrid_options *options) {
    /* λ × features. With a ridge term, the support is factored again at each λ. */
    const int64_t most_values = options->l1_ratio < 1 ? 5200 : 26000;
    const bool stays_small = size->depth >= 0.05 || lg_imin(size->rows, size->cols) <= MOST_ACTIVE;
    return stays_small && options->n_lambdas <= MOST_HOMOTOPY_LAMBDAS &&
                   options->n_lambdas * size->cols <= most_values
               ? LG_BY_HOMOTOPIES
               : LG_ONE_BY_ONE;
}

static lg_batch_route route_for(const lg_rates *rates, const lg_job_size *size,
                                const lassogrid_options *options) {
    if (needs_sweeps(size, options)) {
        return LG_ONE_BY_ONE;
    }
    if (options->l1_ratio == 0) {
        const lg_ridge_size x = {size->rows, size->cols, size->values, .is_streamed = size->stored};
        const bool go_alone =
            !size->leaves_one_out &&
            lg_ridge_targets_go_alone(rates, &x, size->targets, options->n_lambdas);
        return go_alone || lg_imin(size->rows, size->cols) > LG_MAX_DECOMPOSED ? LG_ONE_BY_ONE
                                                                               : LG_BY_EIGENVECTORS;
    }
    if (size->cols > lg_imin(MOST_FEATURES, FEATURES_PER_SWEEP * size->targets) ||
        (double)size->cols * (double)options->n_lambdas > MOST_VALUES) {
        return LG_ONE_BY_ONE;
    }
    return options->solver == LASSOGRID_SOLVER_FISTA || rates->has_own_memory
               ? LG_BY_FISTA
               : lg_exact_batch_route(size, options);
}

lg_batch_plan lg_plan_batch(lg_backend *backend, const lg_job_size *size,
                            const lassogrid_options *options) {
    const lg_batch_route route = route_for(&backend->rates, size, options);
    const bool needs_gram =
        route == LG_BY_EIGENVECTORS ? size->cols <= size->rows : route != LG_ONE_BY_ONE;
    const bool fits = 32 * size->cols * size->cols <= backend->ops->available(backend);
    return route == LG_ONE_BY_ONE || (needs_gram && !fits)
               ? (lg_batch_plan){LG_ONE_BY_ONE, lg_gram_up_front(&backend->rates, size)}
               : (lg_batch_plan){route, needs_gram};
}

/* Where sweeps share little, a batch only costs them a second pass for their predictions. It is
 * needed if the folds alone cannot keep the threads busy, and the targets can. */
bool lg_targets_take_turns(lg_backend *backend, const lg_job_size *size,
                           const lassogrid_options *options, int64_t folds) {
    const int64_t enough = 2 * (int64_t)backend->config.threads;
    return options->l1_ratio > 0 && !lg_plan_batch(backend, size, options).needs_gram &&
           !backend->rates.has_own_memory && (folds >= enough || size->targets < enough);
}

int64_t lg_most_active_in_batch(int64_t cols) {
    return cols <= 2 * MOST_ACTIVE ? MOST_ACTIVE : MOST_ACTIVE / 2;
}

bool lg_wants_eigenvectors(lg_backend *backend, int64_t side, bool for_batches) {
    /* The host is quicker with a small matrix. The solver takes some four matrices of room. */
    enum { LEAST_ON_A_CARD = 64, MATRICES = 5 };
    return (for_batches || (backend->rates.has_own_memory && side >= LEAST_ON_A_CARD)) &&
           8 * side * side * MATRICES <= backend->ops->available(backend);
}

bool lg_affords_pencil(lg_backend *backend, int64_t rows, int64_t cols) {
    /* On a wide X it then takes a few hundredths of a second, or eight times as long as K did. */
    enum { QUICK = 512, WIDEST = 2, MATRICES = 9 };
    return cols <= lg_imin(lg_imax(QUICK, WIDEST * rows), LG_MAX_DECOMPOSED) &&
           8 * cols * cols * MATRICES <= backend->ops->available(backend);
}

bool lg_batches_ridge_models(int64_t lambdas) { return lambdas <= MOST_RIDGE_LAMBDAS; }

static int64_t within_memory(lg_backend *backend, double wanted, double values_each) {
    const double room = (double)backend->ops->available(backend) / 4 / (8 * values_each);
    return (int64_t)lg_max(1, lg_min(wanted, room));
}

int64_t lg_columns_at_once(lg_backend *backend, int64_t length, int64_t copies) {
    /* A card wants all that it can take. A core wants its cache, but products of a fair width. */
    enum { ON_A_CARD = 1 << 17, FAIR_WIDTH = 256 };
    const double wanted =
        backend->rates.has_own_memory
            ? ON_A_CARD
            : lg_max(FAIR_WIDTH, CACHED_VALUES / (double)length) * backend->config.threads;
    return within_memory(backend, wanted, (double)(length + 16) * (double)copies);
}

int64_t lg_targets_per_task(lg_backend *backend, const lg_job_size *size, int64_t lambdas,
                            int processes, bool restages) {
    enum { ON_A_CARD = 4096, FEWEST = 128, MOST = 512 };
    const bool is_one_worker = restages || backend->rates.has_own_memory || size->stored;
    const int workers = is_one_worker ? 1 : backend->config.threads;
    const double tasks = is_one_worker ? processes : TASKS_PER_WORKER * processes * workers;
    const double cached = lg_min(MOST, lg_max(FEWEST, 2 * CACHED_VALUES / (double)size->rows));
    const double wanted =
        lg_min(ceil((double)size->targets / tasks), is_one_worker ? ON_A_CARD : cached);
    const double values = 5 * (double)size->rows + 4 * (double)size->cols + 8 * (double)lambdas;
    return within_memory(backend, wanted, values * workers);
}

bool lg_keeps_folds(lg_backend *backend, const lassogrid_matrix *x, lg_batch_plan plan,
                    int64_t folds) {
    const lg_traits traits = lg_traits_of(x);
    const double rows = (double)x->rows, cols = (double)x->cols, side = lg_min(rows, cols);
    const double matrices = plan.route == LG_BY_EIGENVECTORS ? 3 * side * side : 0;
    const double values = (plan.needs_gram ? 2 * cols * cols : 0) + matrices + 4 * rows + 20 * cols;
    const double copy = backend->rates.has_own_memory ? 8 * traits.entries + 2 * traits.copy_bytes
                                                      : traits.copy_bytes;
    return !traits.is_serial &&
           (double)folds * (8 * values + copy) <= (double)backend->ops->available(backend) / 3;
}

bool lg_holds_rows(lg_backend *backend, const lg_job_size *size, int64_t cols) {
    const double small = 1 << 24, values = (double)size->rows * (double)cols;
    return values <= lg_max(small, size->values) &&
           8 * values <= (double)backend->ops->available(backend) / 4;
}

double lg_least_gpu_flops_for_batch(int threads, const lg_job_size *size,
                                    const lassogrid_options *options, int64_t sweeps,
                                    bool started) {
    const lg_rates card = lg_gpu_rates(INFINITY, 1.5e12), cpu = lg_cpu_rates(threads);
    const lg_batch_route route = route_for(&card, size, options);
    const bool is_wide = size->cols > size->rows;
    if (route == LG_ONE_BY_ONE) {
        return lg_least_gpu_flops(threads, size, sweeps * size->targets, options->max_nonzeros,
                                  started);
    }
    const double rows = (double)size->rows, cols = (double)size->cols, side = lg_min(rows, cols);
    const double targets = (double)size->targets, problems = targets * (double)sweeps;
    const double lambdas = (double)options->n_lambdas;
    const double shared = (double)sweeps * side * (size->values + 20 * side * side);
    double flops = shared + 2 * problems * size->values, on_host = flops, bytes = 0;
    if (route == LG_BY_EIGENVECTORS) {
        on_host = flops += 2 * targets * lg_min(lambdas, 32) * side * (sweeps > 1 ? rows : cols);
    } else if (!is_wide || options->l1_ratio < 1) { /* or else the host does the solving anyway */
        const double active = (size->depth < 0.05 ? 1 : 0.2) * side;
        bytes = problems * lambdas * WARM_ITERATIONS * cols * FISTA_BYTES;
        flops += problems * lambdas * WARM_ITERATIONS * 2 * cols * cols;
        on_host += problems * (3 * active * active * cols + 2e4 * (active + lambdas));
    }
    const double saved = on_host / cpu.flops - lg_gpu_start_seconds(started) - bytes / card.bytes -
                         8 * (size->values + targets * (rows + cols)) / card.bus;
    return saved > 0 ? flops / saved : INFINITY;
}
