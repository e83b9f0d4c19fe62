/* A dense X that this process can address, taken a block at a time where it is too large for the
 * `memory` option or for the card. */
#ifndef LG_LOCAL_H
#define LG_LOCAL_H

#include "design/blocks.h"

#include <pthread.h>

typedef struct {
    lg_store store;
    lg_mapped mapped;

    /* The granules that reads have touched since they were last dropped. */
    pthread_mutex_t lock;
    bool *is_held; /* from the granule of shared.low */
    int64_t held;
    lg_addresses held_span;
} lg_local;

/* Whether x is an array that is mapped from a file and too large for this limit, which may be 0; or
 * one that would leave a GPU too little room. */
bool lg_must_stream(const lassogrid_matrix *x, int64_t memory, lg_backend *backend);

/* The values of x outlive the store. Do not move it, and close it whether or not this worked. */
bool lg_open_local(lg_local *local, const lassogrid_matrix *x, int64_t memory,
                   lassogrid_error *error);
void lg_close_local(lg_local *local);

/* The same X, to be reached through the store. */
static inline lassogrid_matrix lg_streamed(lg_local *local) {
    lassogrid_matrix x = local->mapped.x;
    x.store = &local->store;
    return x;
}

/* As a back end's open_dense, for a weighting that has shifts or scalings. */
lg_design *lg_open_local_part(lg_store *store, lg_backend *backend, const lg_weighting *weighting);

/* A rank's share of a mapped file may alternate with the others' so finely that mapping one maps
 * all. If so, and there is room, this moves *share to a copy, and returns that for the caller to
 * free.
 */
void *lg_copy_if_interleaved(lassogrid_matrix *share, const lg_backend_config *config);

#endif
