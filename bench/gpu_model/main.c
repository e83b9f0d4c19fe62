/* Models the GPU's target figures on an H100, from the operations of real jobs on the CPU. */
#include "arithmetic.h"
#include "base/support.h"
#include "cli/problem/simulation.h"
#include "clock.h"
#include "meter.h"

#include <string.h>

typedef enum { FIT, CV, STABILITY, KEEP } job;

typedef struct {
    const char *name, *workload;
    job job;
    bool on_card;
    lassogrid_solver solver;
    lassogrid_family family;
    int64_t lambdas;
    double ridge_share;              /* 1 − l1_ratio */
    double most_seconds, least_gain; /* the target is the one that is not 0 */
} figure;

static const figure FIGURES[] = {
    {"fit-tall", "gpu-tall", FIT, .lambdas = 4096, .most_seconds = 1},
    {"fista-tall", "gpu-tall", FIT, .solver = LASSOGRID_SOLVER_FISTA, .lambdas = 4096,
     .most_seconds = 1},
    {"on-card-tall", "gpu-tall", FIT, true, .lambdas = 4096, .most_seconds = 0.25},
    {"cv-tall", "gpu-tall", CV, .lambdas = 1000, .most_seconds = 1.2},
    {"stability-tall", "gpu-tall", STABILITY, .lambdas = 1000, .least_gain = 10},
    {"binomial-tall", "gpu-tall", FIT, .family = LASSOGRID_BINOMIAL, .lambdas = 4096,
     .most_seconds = 3},
    {"fit-wide", "gpu-wide", FIT, .lambdas = 4096, .most_seconds = 2},
    {"fista-wide", "gpu-wide", FIT, .solver = LASSOGRID_SOLVER_FISTA, .lambdas = 4096,
     .most_seconds = 2},
    {"on-card-wide", "gpu-wide", FIT, true, .lambdas = 4096, .most_seconds = 0.3},
    {"elastic-square", "square", FIT, .lambdas = 4096, .ridge_share = 0.5, .least_gain = 4},
    {"ridge-square", "square", FIT, .lambdas = 4096, .ridge_share = 1, .least_gain = 4},
    {"lasso-targets", "gpu-targets", KEEP, .lambdas = 20, .least_gain = 10},
    {"ridge-targets", "gpu-targets", KEEP, .lambdas = 20, .ridge_share = 1, .least_gain = 10}};
enum { FIGURE_COUNT = sizeof FIGURES / sizeof *FIGURES };

/* A workload with many targets is run with two small numbers of them, and extrapolated. A lasso's
 * target takes the card's stand-in seconds, and fewer than these would not make a batch; so there
 * the first number is 0, for which the set-up stands. */
typedef struct {
    int64_t few, many;
} sample;
static const sample OF_RIDGE = {128, 256}, OF_LASSO_ON_CARD = {0, 64}, OF_LASSO_ON_CORES = {16, 32};
enum { MOST_TARGETS = 256, TARGETS_PER_BATCH = 4096 };

/* Returns how many λ did not converge. */
static int64_t call(job j, const lassogrid_matrix *x, const lassogrid_matrix *y,
                    const lassogrid_options *options, elapsed *time, lassogrid_error *error) {
    lassogrid_result *path = NULL;
    lassogrid_validation *validation = NULL;
    lassogrid_frequencies *frequencies = NULL;
    lassogrid_models *models = NULL;
    reset_clock();
    (void)(j == FIT  ? lassogrid_path(x, y, options, &path, error)
           : j == CV ? lassogrid_cv(x, y, options, NULL, &validation, error)
           : j == STABILITY
               ? lassogrid_stability(x, y, options, NULL, &frequencies, error)
               : lassogrid_keep(x, y, options, NULL, LASSOGRID_KEEP_MIN, &models, error));
    *time = read_clock();
    const int64_t unconverged = path          ? lassogrid_result_report(path)->unconverged
                                : validation  ? validation->curves->unconverged
                                : frequencies ? frequencies->unconverged
                                : models      ? models->unconverged
                                              : 0;
    lassogrid_result_free(path);
    lassogrid_validation_free(validation);
    lassogrid_frequencies_free(frequencies);
    lassogrid_models_free(models);
    return unconverged;
}

static outcome run(const figure *f, const lg_dataset *data, int64_t targets, const char *device,
                   outcome *set_up, lassogrid_error *error) {
    lassogrid_options options = lassogrid_default_options();
    options.n_lambdas = f->lambdas;
    options.l1_ratio = 1 - f->ridge_share;
    options.solver = f->solver;
    options.family = f->family;
    options.device = device;
    /* So few targets could not keep the cores busy, so those are taken to scale perfectly. */
    const bool is_scaled = f->job == KEEP && strcmp(device, "cpu") == 0;
    options.threads = is_scaled ? 1 : MODEL_CORES;
    lassogrid_matrix x = data->x.view, y = data->y.view;
    x.device = y.device = f->on_card ? device : NULL;
    y.cols = targets;
    outcome o = {0};
    if (error->status == LASSOGRID_OK && call(f->job, &x, &y, &options, &o.time, error) > 0) {
        lg_record_failure(error, LASSOGRID_INVALID, "some λ of %s did not converge", f->name);
    }
    o.work = read_meter(set_up);
    o.time.host /= is_scaled ? MODEL_CORES : 1;
    return o;
}

static outcome model(const figure *f, const lg_dataset *data, int64_t targets, const char *device,
                     lassogrid_error *error) {
    outcome set_up;
    if (targets == 1) {
        return run(f, data, 1, device, &set_up, error);
    }
    const sample s = f->ridge_share == 1          ? OF_RIDGE
                     : strcmp(device, "cpu") == 0 ? OF_LASSO_ON_CORES
                                                  : OF_LASSO_ON_CARD;
    const int64_t few = s.few, many = s.many;
    const outcome whole = run(f, data, many, device, &set_up, error);
    const outcome half = few > 0 ? run(f, data, few, device, &set_up, error) : set_up;
    enum { FIELDS = sizeof(outcome) / sizeof(double) };
    double a[FIELDS], b[FIELDS];
    memcpy(a, &half, sizeof a);
    memcpy(b, &whole, sizeof b);
    for (int k = 0; k < FIELDS; k++) {
        b[k] += lg_max(b[k] - a[k], 0) * (double)(targets - many) / (double)(many - few);
    }
    outcome extrapolated;
    memcpy(&extrapolated, b, sizeof b);
    /* Launches and waits go with the batches, and not with their width. */
    const double more = ceil((double)targets / TARGETS_PER_BATCH) - 1;
    extrapolated.work.launches =
        whole.work.launches + more * (whole.work.launches - set_up.work.launches);
    extrapolated.work.waits = whole.work.waits + more * (whole.work.waits - set_up.work.waits);
    extrapolated.time.latency =
        whole.time.latency + more * (whole.time.latency - set_up.time.latency);
    return extrapolated;
}

static void print_row(const figure *f, outcome gpu, double cores, bool is_extrapolated) {
    const double seconds = seconds_of(gpu.time);
    printf("| %s%s | %.1f | %.0f | %.2f | %.0f | %.0f | %.2f | %.2f | %.2f | %.2f | %.2f | ",
           f->name, is_extrapolated ? " (extrapolated)" : "", gpu.work.flops / 1e12,
           gpu.work.bytes / 1e9, gpu.work.bus_bytes / 1e9, gpu.work.launches, gpu.work.waits,
           gpu.time.bus, gpu.time.card, gpu.time.latency, gpu.time.host, seconds);
    if (f->least_gain > 0) {
        printf("%.2f (%.1f×) | ≥ %g× | ", cores, cores / seconds, f->least_gain);
    } else {
        printf("| ≤ %g s | ", f->most_seconds);
    }
    const bool is_met =
        f->least_gain > 0 ? cores >= f->least_gain * seconds : seconds <= f->most_seconds;
    puts(is_met ? "met |" : "MISSED |");
    (void)fflush(stdout);
}

static bool report(const figure *f, int64_t shrink, lassogrid_error *error) {
    lg_simulation s = LG_UNSET_SIMULATION;
    lg_dataset data = {0};
    s.family = f->family;
    if (!lg_complete_simulation(&s, f->workload, error)) {
        return false;
    }
    const int64_t targets = s.targets;
    s.rows /= shrink;
    s.columns /= shrink;
    s.nonzeros = lg_imax(s.nonzeros / shrink, 1);
    s.targets = lg_imin(targets, MOST_TARGETS);
    if (lg_simulate(&s, 1, &data, error)) {
        const outcome gpu = model(f, &data, targets, "cuda:0", error);
        const outcome cpu = f->least_gain > 0 ? model(f, &data, targets, "cpu", error) : gpu;
        if (error->status == LASSOGRID_OK) {
            print_row(f, gpu, seconds_of(cpu.time), s.targets < targets);
        }
    }
    lg_dataset_free(&data);
    return error->status == LASSOGRID_OK;
}

static const figure *find_figure(const char *name) {
    for (int k = 0; k < FIGURE_COUNT; k++) {
        if (strcmp(name, FIGURES[k].name) == 0) {
            return &FIGURES[k];
        }
    }
    return NULL;
}

static int explain_usage(void) {
    (void)fputs("Usage: gpu_model [--rehearse] [FIGURE...]\nThe default is all of these:", stderr);
    for (int k = 0; k < FIGURE_COUNT; k++) {
        (void)fprintf(stderr, " %s", FIGURES[k].name);
    }
    (void)fputs("\n", stderr);
    return 2;
}

int main(int argc, char **argv) {
    enum { REHEARSAL_SHRINK = 100 };
    const bool rehearses = argc > 1 && strcmp(argv[1], "--rehearse") == 0;
    const int first = 1 + rehearses, count = argc > first ? argc - first : FIGURE_COUNT;
    for (int i = first; i < argc; i++) {
        if (!find_figure(argv[i])) {
            return explain_usage();
        }
    }
    printf("%sA model of an H100 beside %d cores, not a measurement. The host's seconds are this "
           "processor's.\nExtrapolated figures are rough: linear in the targets, from runs of at "
           "most %d.\n\n"
           "| Figure | Tflop | Card GB | Bus GB | Launches | Waits | Bus s | Card s | Latency s | "
           "Host s | Total s | Cores s | Target | Verdict |\n"
           "|---|---|---|---|---|---|---|---|---|---|---|---|---|---|\n",
           rehearses ? "REHEARSAL at tiny sizes. " : "", MODEL_CORES, MOST_TARGETS);
    lassogrid_error error = {0};
    for (int k = 0; k < count; k++) {
        if (!report(argc > first ? find_figure(argv[first + k]) : &FIGURES[k],
                    rehearses ? REHEARSAL_SHRINK : 1, &error)) {
            (void)fprintf(stderr, "gpu_model: %s\n", error.message);
            return 1;
        }
    }
    return 0;
}
