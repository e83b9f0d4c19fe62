/* Brings X to the device, tile by tile, at its own width and in its own order.
 *
 * Host threads fill a pinned buffer; a second stream copies it to a landing slot on the device; a
 * kernel on the main stream widens or transposes it into place. There are many slots, so the bus
 * stays busy while the main stream works on the columns that have arrived. An X that is on the
 * card already needs only that kernel.
 */
#ifndef LG_CUDA_FEED_H
#define LG_CUDA_FEED_H

#include "backend/cuda/state.h"

/* One buffer being filled, one being copied, and one to absorb jitter. The slots divide a panel
 * into tiles of 16 MiB, which run the bus at full speed. */
enum { LG_FEED_BUFFERS = 3, LG_FEED_SLOTS = 32 };

typedef struct {
    lg_cuda *cuda;
    lassogrid_matrix x;
    int64_t value_bytes;
    int64_t tile_values; /* the most that a tile holds; 0 for an X on the card */
    int64_t buffers, slots;
    char *pinned, *landing;
    cudaStream_t stream;
    cudaEvent_t copied[LG_FEED_SLOTS], placed[LG_FEED_SLOTS];
    int64_t tiles; /* sent so far */
} lg_feed;

/* Takes LG_PANEL until lg_feed_close, which is due even after a failure. */
void lg_feed_open(lg_feed *feed, lg_cuda *cuda, const lassogrid_matrix *x);
/* Sends to.cols columns of X, from `first` on. Later work on the main stream sees them in `to`. */
void lg_feed_columns(lg_feed *feed, lg_matrix to, int64_t first);
void lg_feed_close(lg_feed *feed);

#endif
