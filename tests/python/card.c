/* Puts a test's arrays on the simulated card, where they stay until the process ends. */
#include "backend/backend.h"
#include "shim/counters.h"

const double *put_on_card(const double *values, int64_t count) {
    static lassogrid_error error;
    lg_backend *card =
        lassogrid_cuda_open(LG_BACKEND_ABI, &(lg_backend_config){.threads = 1, .error = &error});
    double *place = card ? card->ops->allocate(card, count) : NULL, first;
    if (!place) {
        return NULL;
    }
    card->ops->upload(card, lg_dense(place, count, 1), values);
    return card->ops->download(card, &first, lg_dense(place, 1, 1)) ? place : NULL; /* to wait */
}

shim_counters_entry lassogrid_shim_counters;

int64_t bytes_uploaded(void) { return lassogrid_shim_counters().bytes_up; }
