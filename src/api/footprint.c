#include "api/footprint.h"

#include "backend/select.h"
#include "base/pages.h"
#include "base/quota.h"
#include "solvers/subset/subsets.h"
#include "tasks/rounds.h"

#include <sys/resource.h>
#include <sys/sysinfo.h>

/* Bytes that are written, and so take memory, as lg_problem and lassogrid_result hold them. */
enum {
    ENTRY = sizeof(double) + sizeof(int32_t), /* of a sparse matrix */
    PATH_ROW = 8 * sizeof(double) + 2,
    JOINT_TARGET = 2 * sizeof(double), /* that each further one adds to a row */
    STAGED_FEATURE = 8 * sizeof(double)
};
/* A process that runs at all has this much, and reading its limits takes longer than such a job. */
static const double CERTAIN_BYTES = 16e6;

typedef struct {
    double results; /* that grow with the grid; the option `memory` must hold these */
    double working;
    double given;       /* addresses that the caller's arrays take, in memory or not */
    const char *remedy; /* for results that are too large, unless it is fewer λ */
} footprint;

typedef struct {
    char text[32];
} amount;

static amount amount_of(double bytes) {
    amount a;
    const bool is_large = bytes >= 0x1p30;
    (void)snprintf(a.text, sizeof a.text, is_large ? "%.2f GiB" : "%.1f MiB",
                   bytes / (is_large ? 0x1p30 : 0x1p20));
    return a;
}

static bool is_within(footprint f, double limit, const char *source, lassogrid_error *error) {
    const double need = f.results + f.working + f.given;
    const bool is_results = 2 * f.results > need;
    return need <= limit || lg_fail(error, LASSOGRID_NO_MEMORY,
                                    "this job needs at least %s of memory, but %s %s%s%s",
                                    amount_of(need).text, source, amount_of(limit).text,
                                    is_results ? "; most is for its results, so " : "",
                                    !is_results ? ""
                                    : f.remedy  ? f.remedy
                                                : "ask for fewer λ");
}

static double address_limit(void) {
    struct rlimit limit;
    return getrlimit(RLIMIT_AS, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY
               ? (double)limit.rlim_cur
               : INFINITY;
}

static bool fits_process(footprint f, lassogrid_error *error) {
    struct sysinfo system;
    const double swap = sysinfo(&system) == 0 ? (double)system.totalswap * system.mem_unit : 0;
    const double machine = (double)lg_host_memory(), group = lg_own_quota().bytes;
    const char *const sources[2][2] = {
        {"this machine has", "this machine's memory and swap come to"},
        {"its control group allows", "its control group's limit and the swap come to"}};
    return is_within((footprint){f.results, f.working, .remedy = f.remedy},
                     lg_min(machine, group) + swap, sources[group < machine][swap > 0], error) &&
           is_within(f, address_limit(), "ulimit -v allows", error);
}

static bool fits(footprint f, int64_t memory, lassogrid_error *error) {
    return (memory == 0 || is_within((footprint){.results = f.results, .remedy = f.remedy},
                                     (double)memory, "the option memory allows", error)) &&
           (f.results + f.working <= CERTAIN_BYTES || fits_process(f, error));
}

static bool fits_blas(int *threads, footprint f, lassogrid_error *error) {
    const double limit = address_limit();
    *threads = isinf(limit) ? *threads : lg_map_blas_buffers(*threads, f.results + f.working);
    return *threads > 0 || lg_fail(error, LASSOGRID_NO_MEMORY,
                                   "this job needs at least %s more memory, for OpenBLAS, but less "
                                   "is left of the %s that ulimit -v allows",
                                   amount_of(LG_BLAS_BUFFER).text, amount_of(limit).text);
}

bool lg_blas_fits(int *threads, lassogrid_error *error) {
    return fits_blas(threads, (footprint){0}, error);
}

static bool call_fits(lg_call *call, footprint f) {
    return fits(f, call->options.memory, &call->job.error) &&
           fits_blas(&call->threads, f, &call->job.error);
}

/* ---- The parts ---- */

static footprint of_data(const lassogrid_matrix *x) {
    const lg_traits traits = lg_traits_of(x);
    return (footprint){.working = traits.copy_bytes, .given = traits.given_bytes};
}

static footprint of_staging(const lassogrid_matrix *x, bool is_weighted) {
    footprint f = of_data(x);
    f.working += (double)x->cols * STAGED_FEATURE + (double)x->rows * 8 * (1 + is_weighted) +
                 lg_traits_of(x).index_bytes;
    return f;
}

static double gram_bytes(const lassogrid_matrix *x) {
    return 8 * (double)x->cols * (double)x->cols;
}

static double targets_per_model(const lg_call *call) {
    return call->options.joint ? (double)call->y->cols : 1;
}

/* Only the lead keeps results, and a path that is cut may have nothing but its grid. */
static void add_paths(footprint *f, const lg_call *call, int64_t count) {
    const lassogrid_options *options = &call->options;
    const double paths = lg_leads(&call->job) ? (double)count : 0;
    const bool is_cut = options->max_nonzeros < call->x.cols;
    const double further = targets_per_model(call) - 1;
    f->results +=
        paths * (double)options->n_lambdas * (is_cut ? 8 : PATH_ROW + JOINT_TARGET * further);
    f->working += (paths + further) * 8 * (double)call->x.cols;
    if (call->y->cols > 1 && !lg_is_curved(options)) {
        f->remedy = "keep one model for each target (keep), or ask for fewer λ";
    }
}

/* A GPU holds its Gram matrix itself. */
static bool forms_gram_on_host(const lg_call *call) {
    const lg_rates cpu = lg_cpu_rates(call->threads);
    lassogrid_error unused = {0};
    lg_device device;
    return !call->plain && call->options.family == LASSOGRID_GAUSSIAN &&
           lg_gram_up_front(&cpu, &call->size) &&
           lg_parse_device(call->options.device, &device, &unused) &&
           (device.kind == LG_DEVICE_CPU ||
            (device.kind == LG_DEVICE_AUTO &&
             !lg_worth_a_gpu(call->threads, &call->size, call->sweeps, call->most_nonzeros,
                             lg_has_started_gpu())));
}

static footprint of_paths(const lg_call *call) {
    footprint f = of_staging(&call->x, call->options.weights);
    f.working += forms_gram_on_host(call) ? gram_bytes(&call->x) : 0;
    add_paths(&f, call, lg_count_models(&call->options, call->y));
    return f;
}

/* At one λ, over all the targets; a batch's made-up one stands for each. A feature that is
 * correlated with y has a coefficient at all but a few λ above 0. */
static double ridge_coefficients(const lg_call *call, const lg_problem *problem) {
    if (problem->options->l1_ratio > 0 || problem->options->relax || call->size.held_back ||
        problem->unpenalised > 0 || !lg_leads(&call->job)) {
        return 0;
    }
    int64_t features = 0;
    for (int64_t at = 0; at < problem->targets->cols * problem->cols; at++) {
        features += problem->penalty[at % problem->cols] < LG_EXCLUDED &&
                    fabs(problem->linears[at]) > sqrt(DBL_EPSILON);
    }
    return (double)features * (double)call->y->cols / (double)problem->targets->cols;
}

/* ---- The calls ---- */

bool lg_path_fits(lg_call *call) { return call_fits(call, of_paths(call)); }

/* The last curve is measured while the others' paths are held. */
bool lg_cv_fits(lg_call *call, const lassogrid_resampling *resampling) {
    const int64_t curves = (resampling->l1_ratios ? resampling->n_l1_ratios : 1) *
                           lg_count_models(&call->options, call->y);
    const lassogrid_matrix *held = resampling->validation_x;
    footprint f = held ? of_data(&call->x) : of_staging(&call->x, true);
    add_paths(&f, call, curves);
    const double predictions =
        lg_leads(&call->job) ? 2 * (double)(curves - 1) * targets_per_model(call) : 0;
    *(call->y->cols > 1 ? &f.results : &f.working) +=
        8 * predictions * (double)(held ? held : &call->x)->rows;
    f.working += held ? 0 : 16 * (double)call->x.rows; /* folds, and weights */
    return call_fits(call, f) && (!lg_leads(&call->job) || lg_path_fits(call));
}

static footprint of_kept(const lg_call *call) {
    footprint f = of_staging(&call->x, call->options.weights);
    f.results = lg_leads(&call->job) ? (double)call->y->cols * PATH_ROW : 0;
    f.remedy = "solve the targets in several jobs";
    return f;
}

static bool kept_ridge_fits(lg_call *call, const lg_problem *problem) {
    footprint f = of_kept(call);
    f.results += ENTRY * ridge_coefficients(call, problem);
    return fits(f, call->options.memory, &call->job.error);
}

bool lg_keep_fits(lg_call *call) {
    call->admits = kept_ridge_fits;
    return call_fits(call, of_kept(call));
}

bool lg_stability_fits(lg_call *call) {
    const lassogrid_options *options = &call->options;
    footprint f = of_staging(&call->x, options->weights);
    f.working += 8 * (double)(call->x.rows + call->x.cols); /* the units, and the tally */
    f.results = 8 * (double)options->n_lambdas;
    return call_fits(call, f);
}

bool lg_criteria_fit(lg_call *call) {
    return call_fits(call, of_staging(&call->x, call->options.weights));
}

bool lg_share_fits(lg_call *call) { return call_fits(call, (footprint){0}); }

bool lg_subset_fits(lg_call *call) {
    const lassogrid_matrix *x = &call->x;
    const lassogrid_options *options = &call->options;
    footprint f = of_staging(x, options->weights);
    f.working += 8 * (double)x->cols + (lg_subsets_want_gram(x) ? gram_bytes(x) : 0);
    f.results = options->lambdas ? 6 * 8 * (double)options->n_lambdas : 0;
    return call_fits(call, f);
}

/* Predictions that go to a mapped file need not be in memory at once. */
bool lg_prediction_fits(const lassogrid_matrix *x, const double *predictions, int64_t models,
                        int *threads, lassogrid_error *error) {
    footprint f = of_data(x);
    const double bytes = predictions ? 8 * (double)x->rows * (double)models : 0;
    const uintptr_t first = (uintptr_t)predictions;
    const bool is_mapped = bytes > CERTAIN_BYTES && bytes < 0x1p62 &&
                           lg_shared_pages((lg_addresses){first, first + (uintptr_t)bytes}).high;
    *(is_mapped ? &f.given : &f.results) += bytes;
    return fits(f, 0, error) && (!lg_traits_of(x).has_cheap_blocks || fits_blas(threads, f, error));
}

bool lg_ridge_fits(lg_call *call, const lg_problem *problem) {
    const lassogrid_options *options = problem->options;
    const double coefficients = ridge_coefficients(call, problem);
    int64_t lambdas = 0;
    for (int64_t i = 0; coefficients > 0 && i < options->n_lambdas; i++) {
        lambdas += !options->lambdas || options->lambdas[i] > 0;
    }
    footprint f = of_paths(call);
    f.results += ENTRY * (double)lambdas * coefficients;
    return lambdas == 0 || fits(f, options->memory, &call->job.error);
}
