/* Puts a test's arrays on the simulated card, where they stay until the process ends. */
#include "backend/backend.h"
#include "shim/counters.h"

static void run_in_turn(int parts, lg_task *task, void *job) {
    for (int part = 0; part < parts; part++) {
        task(job, part, parts);
    }
}

const double *put_on_card(const double *values, int64_t count) {
    static lassogrid_error error;
    const lg_backend_config config = {.threads = 1, .error = &error, .run = run_in_turn};
    lg_backend *card = lassogrid_cuda_open(LG_BACKEND_ABI, &config);
    double *place = card ? card->ops->allocate(card, count) : NULL, first;
    if (!place) {
        return NULL;
    }
    card->ops->upload(card, lg_dense(place, count, 1), values);
    return card->ops->download(card, &first, lg_dense(place, 1, 1)) ? place : NULL; /* to wait */
}

shim_counters_entry lassogrid_shim_counters;

int64_t bytes_uploaded(void) { return lassogrid_shim_counters().bytes_up; }
