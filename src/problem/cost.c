#include "problem/cost.h"

#include "design/source.h"

/* Fitted to sweeps of the benchmark workloads. */
static const double CHANGES_PER_OPEN = 0.33; /* changes of support that a leg gets through */
static const double LEG_OPERATIONS = 40;     /* back-end calls, a wait counting as several */
static const double LEG_SECONDS = 2e-5;      /* on the host, plus ... */
static const double SLOT_SECONDS = 3e-8;     /* ... this for each feature of the working set */
static const double HOST_FLOPS = 1e10;       /* in the homotopy's rank-one updates */
static const double EXACT_ITERATIONS = 300, ROUGH_ITERATIONS = 60; /* of FISTA */
static const double REPLAYED_ITERATIONS = 150; /* at `latency` each, as a graph is cheaper */
static const double ITERATION_SHARE = 0.5;     /* of the slowest λ's count, on that same scale */
static const double FISTA_ELEMENT_BYTES = 16;  /* a step's cost, as traffic from main memory */
static const double PROGRESS_POWER = 0.85;     /* progress grows more slowly than the open set */
static const double CANDIDATES_PER_ROOT = 2;
static const double CANDIDATES_PER_ACTIVE = 0.5;
static const double LAZY_SHARE = 0.3, LEAST_LAZY_SHARE = 0.09;
static const double GPU_START_SECONDS = 0.6; /* loading NVIDIA's libraries, and a context */
static const double GPU_OPEN_SECONDS = 0.02; /* after that: handles, buffers and a margin */
static const double GPU_BUS = 2e10;
static const double FITTED_GPU_FLOPS =
    50e12; /* an H100's, on which the GPU's figures were fitted */
static const double WIDE_GPU_WORK =
    3; /* a GPU's plan for a wide X does this many times the flops */
/* A GPU's sweep is mostly latency: so much, and more for each active feature, row and column. */
static const double GPU_SWEEP_SECONDS = 5e-3, GPU_FEATURE_SECONDS = 3e-5, GPU_LINE_SECONDS = 1e-7;
static const double ON_DATA_PASSES = 1000; /* over X, in a whole sweep that iterates on it */
static const double SPARSE_COST = 4;       /* of an entry, in dense values */
static const double RESIDUAL_COST = 50;    /* of filling and copying one row of a residual */
/* A Gram matrix of this many features is always affordable. */
static const double SMALL_GRAM = 5000;
/* Iterating on X wins at about this many features for each value of a column. */
static const double ON_DATA_COLUMNS = 15, FEWEST_ON_DATA = 800;
static const double WINDOW_SHARE = 0.2; /* of a limit on memory */
enum { FAR_WIDER = 20 };

static double bus_seconds(const lg_rates *rates, double values) {
    return rates->has_own_memory ? 8 * values / rates->bus : 0;
}

static double elimination_seconds(const lg_rates *rates, const lg_workload *load, double open) {
    const double k = (double)load->active, working = (double)load->working;
    /* Where it refactors, dropping settled features and the triangular solves are chains of small
     * kernels. */
    const double refactoring =
        rates->refactors ? k * k * k / 3 / rates->flops + k / 8 * rates->latency : 0;
    return refactoring + LEG_SECONDS + SLOT_SECONDS * working + LEG_OPERATIONS * rates->latency +
           8 * (2 * k * k + working * k) / rates->bytes +
           (k * k * open + 2 * k * open * open) / rates->flops;
}

static double homotopy_seconds(const lg_rates *rates, double open) {
    const double download = bus_seconds(rates, open * open);
    return download + (CHANGES_PER_OPEN * 2 + 0.25) * open * open * open / HOST_FLOPS;
}

static double fista_seconds(const lg_rates *rates, const lg_workload *load, double open) {
    const double points = lg_max(8, load->points_per_change * CHANGES_PER_OPEN * open);
    const double iteration = 2 * rates->latency + points * open * 2 * open / rates->flops +
                             points * open * FISTA_ELEMENT_BYTES / rates->bytes;
    /* Unlike the homotopy, FISTA has every λ of the grid recovered and certified on its own. */
    const double k = (double)load->active;
    const double exact = lg_max(rates->replays ? REPLAYED_ITERATIONS : EXACT_ITERATIONS,
                                ITERATION_SHARE * (double)load->iterations);
    const double certify = points * k * (k + 2 * (double)load->working) / rates->flops;
    return (load->may_homotopy ? exact + certify / iteration : ROUGH_ITERATIONS) * iteration;
}

lg_plan lg_plan_leg(const lg_rates *rates, const lg_workload *workload) {
    static const int64_t SIZES[] = {22, 46, 70, 94, 142, 190, 286, 382, 510, 766, 1022};
    lg_plan best = {0};
    double least = INFINITY;
    for (size_t i = 0; i < sizeof SIZES / sizeof *SIZES; i++) {
        const double open = (double)SIZES[i];
        const double homotopy = workload->may_homotopy ? homotopy_seconds(rates, open) : INFINITY;
        const double fista = workload->may_fista ? fista_seconds(rates, workload, open) : INFINITY;
        const double cost = (elimination_seconds(rates, workload, open) + lg_min(homotopy, fista)) /
                            pow(open, PROGRESS_POWER);
        if (cost < least) {
            least = cost;
            best = (lg_plan){SIZES[i], fista < homotopy};
        }
        if (SIZES[i] >= workload->working) {
            break;
        }
    }
    return best;
}

/* Its passes make about ten triangular solves. On a GPU each is a chain of small kernels. */
bool lg_inverse_pays(lg_backend *backend, int64_t settled) {
    enum { SOLVES = 10, ROWS_PER_LAUNCH = 64, FEWEST = 256, ROOM_PARTS = 4 };
    const lg_rates *rates = &backend->rates;
    const double k = (double)settled;
    return rates->refactors && settled > FEWEST &&
           k * k * k / rates->flops < (SOLVES - 1) * k / ROWS_PER_LAUNCH * rates->latency &&
           ROOM_PARTS * 8 * k * k < (double)backend->ops->available(backend);
}

int64_t lg_window_candidates(int64_t cols, int64_t active) {
    /* A pass over X costs as cols, and the Gram matrix of needless candidates as their square. */
    return (int64_t)(CANDIDATES_PER_ROOT * sqrt((double)cols) +
                     CANDIDATES_PER_ACTIVE * (double)active) +
           8;
}

int64_t lg_window_capacity(lg_backend *backend, int64_t working, bool has_gram) {
    enum { FEWEST = 32, MOST = 4096, MATRICES = 16 }; /* MATRICES have a column per point */
    const double column = 8 * (double)(working + 16);
    /* Enough to hide the operations' latency, or as large as the Gram matrix. */
    const double wanted = lg_max(4e6, 8 * backend->rates.latency * backend->rates.bytes) / column;
    /* A card keeps room for the blocks of a streamed X. */
    const double share = backend->rates.has_own_memory ? 0.5
                         : backend->config.memory > 0  ? WINDOW_SHARE
                                                       : 1;
    const double room = share * (double)backend->ops->available(backend) / (MATRICES * column);
    const double least = has_gram ? (double)working / 4 : 2 * FEWEST;
    return (int64_t)lg_max(FEWEST, lg_min(lg_min(lg_max(wanted, least), room), MOST));
}

static double dense_values(const lg_job_size *size) {
    return lg_min((double)size->rows * (double)size->cols,
                  SPARSE_COST * (size->values + (double)size->cols));
}

static double pass_seconds(const lg_rates *rates, const lg_job_size *size) {
    return dense_values(size) * (8 / rates->bytes + 16 / rates->flops);
}

static double gram_seconds(const lg_rates *rates, const lg_job_size *size, double cols) {
    return dense_values(size) / (double)size->cols * cols * cols / rates->flops;
}

/* The most features whose Gram matrix is small, or no larger than X. */
static double affordable_gram(const lg_job_size *size) {
    return lg_max(SMALL_GRAM, sqrt(size->values));
}

bool lg_gram_up_front(const lg_rates *rates, const lg_job_size *size) {
    /* Against the passes that windows would take, and the upload that it can hide behind. */
    const bool needs_all = size->depth < 2e-3 && size->rows >= 10 * size->cols && !size->held_back;
    const double shallow = size->is_lone && !rates->has_own_memory && !size->stored ? 1 : 3;
    const double passes = (needs_all            ? 30
                           : size->depth < 0.05 ? 10
                                                : shallow) *
                          (double)size->targets;
    const double upload = bus_seconds(rates, size->values);
    const double cols = (double)size->cols;
    return (size->cols <= size->rows * lg_imin(size->targets, 3) || size->cols <= 64) &&
           cols <= affordable_gram(size) &&
           gram_seconds(rates, size, cols) <=
               passes * pass_seconds(rates, size) + upload + 50 * rates->latency;
}

bool lg_take_all_features(const lg_rates *rates, const lg_job_size *size, int64_t working,
                          int64_t likely, int64_t passes) {
    /* As in renting against buying: stay lazy until that has cost a fair share of the whole. The
     * taller X is, the surer it is that likely features are needed, and the smaller the share. */
    const double cols = (double)size->cols;
    const double spent = (double)(passes + 1) * pass_seconds(rates, size) +
                         gram_seconds(rates, size, (double)working);
    const double share = lg_max(LEAST_LAZY_SHARE, LAZY_SHARE * cols / (double)size->rows);
    return working >= size->cols * 4 / 5 ||
           (likely >= size->cols * 4 / 5 && cols <= affordable_gram(size) &&
            spent >= share * gram_seconds(rates, size, cols));
}

bool lg_iterate_on_data(lg_backend *backend, const lg_job_size *size, int64_t working,
                        int64_t most_active) {
    const double features = (double)working, limit = affordable_gram(size);
    if (features > SMALL_GRAM / 4 &&
        8 * features * features > (double)backend->ops->available(backend)) {
        return true;
    }
    /* A path that will outgrow the Gram matrix leaves it as soon as X is the cheaper. */
    const double column = dense_values(size) / (double)size->cols;
    const bool outgrows = (double)most_active > limit || most_active > FAR_WIDER * size->rows;
    return outgrows &&
           features > lg_min(limit, lg_max(FEWEST_ON_DATA, ON_DATA_COLUMNS * (column + 10)));
}

bool lg_gradients_cheaper_on_data(const lg_rates *rates, const lg_job_size *size, int64_t working,
                                  int64_t members) {
    /* For each point. A pass runs at about half the rate of a product. */
    const double on_data =
        2 * dense_values(size) / (double)size->cols * (double)(working + members) +
        RESIDUAL_COST * (double)size->rows;
    return !rates->has_own_memory && on_data < (double)working * (double)members;
}

lg_row_gram_route lg_plan_row_gram(const lg_rates *rates, const lassogrid_matrix *x) {
    return !lg_traits_of(x).has_cheap_blocks ? LG_BY_ENTRIES
           : rates->has_own_memory           ? LG_ON_DEVICE
                                             : LG_ON_HOST;
}

/* A card must hold the whole's design, a fold's and their Gram matrices; and it keeps a copy of an
 * X from the host only with room to spare. */
static bool has_room_to_share(lg_backend *backend, const lassogrid_matrix *x,
                              const lg_job_size *size) {
    const double cols = (double)size->cols;
    const double bytes = 8 * ((x->device ? 2.5 : 5.5) * size->values + 5 * cols * cols);
    return !backend->rates.has_own_memory ||
           (!size->stored && bytes < (double)backend->ops->available(backend));
}

/* A sparse X gives a fold's own cheaply. Otherwise the folds' parts add up to a second Gram matrix,
 * so the two serve all the sweeps. */
bool lg_folds_share_gram(lg_backend *backend, const lassogrid_matrix *x, lg_job_size size,
                         int64_t folds) {
    size.targets = (folds + 1) / 2;
    return folds > 2 && lg_traits_of(x).has_cheap_blocks && size.cols <= size.rows &&
           lg_gram_up_front(&backend->rates, &size) && has_room_to_share(backend, x, &size);
}

bool lg_halves_share_passes(const lg_backend *backend, const lassogrid_matrix *x,
                            int64_t features) {
    /* Beyond these, sweeps on X itself were measured to be as fast, on the CPU. */
    enum { MOST_FEATURES = 64, ROWS_PER_COLUMN = 3, LEAST_VALUES = 500000 };
    const lg_traits traits = lg_traits_of(x);
    return (!backend->rates.has_own_memory || lg_resident(backend, x)) && traits.has_cheap_blocks &&
           !traits.is_remote && x->rows >= ROWS_PER_COLUMN * x->cols &&
           x->rows * x->cols >= LEAST_VALUES && features <= MOST_FEATURES;
}

/* Beside its columns of X, a sweep may keep a few Gram matrices. */
static double sweep_values(const lg_job_size *size) {
    const double working =
        lg_min((double)lg_imin(size->cols, 3 * size->rows), affordable_gram(size));
    return 4 * working * working + 20 * (double)size->cols;
}

int lg_count_chains(lg_backend *backend, const lg_job_size *size, int64_t tasks, bool are_lean) {
    enum { MOST_CHAINS = 16 }; /* by then they fill the card */
    /* A back end's own buffers take a tenth, and windows and residuals some more. */
    const double margin = 1.25, least_bytes = 16 << 20;
    const double bytes =
        margin * 8 *
            ((are_lean ? 0 : size->values) + sweep_values(size) + 100 * (double)size->rows) +
        least_bytes;
    const int64_t room = (int64_t)((double)backend->ops->available(backend) / bytes);
    const int64_t most = lg_imax(1, lg_imin(lg_imin(backend->config.threads, MOST_CHAINS), room));
    /* The fewest that need no more turns. */
    const int64_t turns = lg_imax(1, (tasks + most - 1) / most);
    return (int)((tasks + turns - 1) / turns);
}

int lg_count_workers(lg_backend *backend, const lg_job_size *size, int64_t tasks) {
    const int threads = backend->config.threads;
    if (backend->rates.is_serial || tasks == 1 || size->stored) {
        return 1;
    }
    const double bytes = 8 * (size->values / 2 + sweep_values(size));
    const int64_t room = (int64_t)(0.5 * (double)backend->ops->available(backend) / bytes);
    const int workers = (int)lg_imin(lg_imin(threads, tasks), lg_imin(room, LG_BLAS_CALLERS));
    /* A sweep's own threads get somewhat more than the root of their number done. */
    return workers * workers > threads ? workers : 1;
}

int64_t lg_stretches_that_pay(const lg_job_size *size, const lassogrid_options *options,
                              int processes) {
    /* The lasso's λ lie on the straight pieces that any sweep must walk, and cost next to nothing.
     * The elastic net solves for each, and this many cost about as much as the walk. */
    enum { AS_DEAR_AS_THE_WALK = 2000, FEWEST_IN_A_STRETCH = 250 };
    const int64_t each = processes / size->targets;
    return options->l1_ratio < 1 && options->n_lambdas >= AS_DEAR_AS_THE_WALK && each > 1
               ? lg_imin(2 * each, options->n_lambdas / FEWEST_IN_A_STRETCH)
               : 1;
}

static double work_seconds(const lg_rates *rates, const lg_job_size *size, double sweeps,
                           double active) {
    const bool wide = size->cols > size->rows;
    const double depth = active / (double)lg_imin(size->rows, size->cols);
    const double pass = pass_seconds(rates, size);
    /* The sweeps of a tall X share their Gram matrix. */
    const double grams = (wide ? sweeps : lg_min(sweeps, 2)) *
                         gram_seconds(rates, size, lg_min(2 * active, (double)size->cols));
    const double each =
        3 * pow(active, 3) / rates->flops + (wide ? 3 + 12 * depth : 0.5 + depth) * pass;
    return lg_min(grams + sweeps * each, sweeps * ON_DATA_PASSES * pass);
}

static double cpu_seconds(int threads, const lg_job_size *size, double sweeps, double active) {
    const lg_rates cpu = lg_cpu_rates(threads);
    /* With few sweeps, either threads share one, which gains less, or some have no worker. */
    const double crowding = lg_max(1, lg_min(pow(threads, 0.25), threads / sweeps));
    return crowding * work_seconds(&cpu, size, sweeps, active);
}

double lg_gpu_start_seconds(bool started) { return started ? GPU_OPEN_SECONDS : GPU_START_SECONDS; }

double lg_least_gpu_flops(int threads, const lg_job_size *size, int64_t sweeps,
                          int64_t most_nonzeros, bool started) {
    /* A deep path ends with about as many features as the smaller side allows. */
    const double active =
        lg_min((size->depth < 0.05 ? 1 : 0.2) * (double)lg_imin(size->rows, size->cols),
               (double)most_nonzeros);
    const double each = GPU_SWEEP_SECONDS + GPU_FEATURE_SECONDS * active +
                        GPU_LINE_SECONDS * (double)(size->rows + size->cols);
    const double saved = cpu_seconds(threads, size, (double)sweeps, active) -
                         lg_gpu_start_seconds(started) - 8 * size->values / GPU_BUS -
                         (double)sweeps * each;
    /* A slower card may spend what is saved on its arithmetic. */
    const double flops =
        (size->cols > size->rows ? WIDE_GPU_WORK : 1) *
        work_seconds(&(lg_rates){.flops = 1, .bytes = INFINITY}, size, (double)sweeps, active);
    return saved > 0 ? 1 / (saved / flops + 1 / FITTED_GPU_FLOPS) : INFINITY;
}

bool lg_worth_a_gpu(int threads, const lg_job_size *size, int64_t sweeps, int64_t most_nonzeros,
                    bool started) {
    return isfinite(lg_least_gpu_flops(threads, size, sweeps, most_nonzeros, started));
}
