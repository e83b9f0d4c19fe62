/* Times a job whose X and y are on the GPU already, by rows as PyTorch would have them. It prints
 * the median of three warm runs, as the CSV that gpu-check reads. */
#include "backend/backend.h"
#include "cli/problem/simulation.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

enum { RUNS = 3, FOLDS = 3 };

static void run_parts(int parts, lg_task *task, void *job) {
    for (int part = 0; part < parts; part++) {
        task(job, part, parts);
    }
}

/* The module stands in for the caller's own use of CUDA. */
static lg_backend *open_card(lassogrid_error *error) {
    void *module = dlopen(LG_CUDA_MODULE, RTLD_NOW);
    lg_module_entry *entry = module ? dlsym(module, "lassogrid_cuda_open") : NULL;
    if (!entry) {
        lg_record_failure(error, LASSOGRID_DEVICE, "%s", dlerror());
        return NULL;
    }
    return entry(LG_BACKEND_ABI,
                 &(lg_backend_config){.threads = 1, .error = error, .run = run_parts});
}

/* The caller releases its data. */
static lassogrid_matrix send(lg_backend *card, const lassogrid_matrix *m) {
    const lassogrid_matrix turned = {m->data, m->type,       m->cols,
                                     m->rows, m->col_stride, .col_stride = m->row_stride};
    const lg_matrix there =
        lg_dense(card->ops->allocate(card, m->rows * m->cols), m->cols, m->rows);
    double first = 0;
    card->ops->load(card, there, &turned);
    card->ops->download(card, &first, lg_dense(there.data, 1, 1)); /* which waits */
    return (lassogrid_matrix){there.data, LASSOGRID_FLOAT64,          m->rows, m->cols, m->cols,
                              1,          .device = card->info.device};
}

static double time_job(bool is_cv, const lassogrid_matrix *x, const lassogrid_matrix *y,
                       int64_t lambdas, lassogrid_error *error) {
    lassogrid_options options = lassogrid_default_options();
    lassogrid_resampling resampling = lassogrid_default_resampling();
    options.n_lambdas = lambdas;
    resampling.folds = FOLDS;
    lassogrid_result *path = NULL;
    lassogrid_validation *validation = NULL;
    const double began = lg_seconds();
    (void)(is_cv ? lassogrid_cv(x, y, &options, &resampling, &validation, error)
                 : lassogrid_path(x, y, &options, &path, error));
    const double seconds = lg_seconds() - began;
    if ((path && lassogrid_result_report(path)->unconverged > 0) ||
        (validation && validation->curves->unconverged > 0)) {
        lg_record_failure(error, LASSOGRID_INVALID, "some λ did not converge");
    }
    lassogrid_result_free(path);
    lassogrid_validation_free(validation);
    return seconds;
}

static void report(bool is_cv, const lg_dataset *data, int64_t lambdas, lg_backend *card) {
    const lassogrid_matrix x = send(card, &data->x.view), y = send(card, &data->y.view);
    double t[1 + RUNS] = {0};
    for (int run = 0; run <= RUNS && lg_healthy(card); run++) {
        t[run] = time_job(is_cv, &x, &y, lambdas, card->config.error);
    }
    if (lg_healthy(card)) {
        printf("device,solver,status,seconds\n%s,default,done,%g\n", card->info.device,
               lg_max(lg_min(t[1], t[2]), lg_min(lg_max(t[1], t[2]), t[3])));
    }
    card->ops->release(card, (double *)x.data);
    card->ops->release(card, (double *)y.data);
}

int main(int argc, char **argv) {
    const bool is_cv = argc > 1 && strcmp(argv[1], "cv") == 0;
    if ((argc != 4 && argc != 7) || (!is_cv && strcmp(argv[1], "fit") != 0)) {
        (void)fputs("Usage: on_card fit|cv WORKLOAD LAMBDAS [ROWS COLUMNS NONZEROS]\n", stderr);
        return 2;
    }
    lg_simulation simulation = LG_UNSET_SIMULATION;
    int64_t lambdas = 0;
    int64_t *numbers[] = {&lambdas, &simulation.rows, &simulation.columns, &simulation.nonzeros};
    for (int i = 3; i < argc; i++) {
        *numbers[i - 3] = lg_imax(strtoll(argv[i], NULL, 10), 0);
    }
    lassogrid_error error = {0};
    lg_dataset data = {0};
    lg_backend *card = lg_complete_simulation(&simulation, argv[2], &error) &&
                               lg_simulate(&simulation, 0, &data, &error)
                           ? open_card(&error)
                           : NULL;
    if (card) {
        report(is_cv, &data, lambdas, card);
        card->ops->close(card);
    }
    lg_dataset_free(&data);
    if (error.status != LASSOGRID_OK) {
        (void)fprintf(stderr, "on_card: %s\n", error.message);
    }
    return error.status != LASSOGRID_OK;
}
