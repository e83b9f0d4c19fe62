#include "backend/cuda/feed.h"

#include "backend/cuda/operations.h"

#include <stdlib.h>
#include <string.h>

/* Part of X as lines along its shorter stride: rows if X is row-major, else columns. */
typedef struct {
    const char *data;
    int64_t length, count; /* values in a line, and lines */
    int64_t step, pitch;   /* bytes between values, and between lines */
} lines;

void lg_feed_open(lg_feed *feed, lg_cuda *cuda, const lassogrid_matrix *x) {
    *feed = (lg_feed){.cuda = cuda, .x = *x};
    if (x->device != NULL) {
        return;
    }
    const int64_t values = x->rows * x->cols;
    feed->value_bytes = lg_value_bytes(x);
    feed->tile_values = lg_imin(cuda->panel_bytes / LG_FEED_SLOTS / feed->value_bytes, values);
    feed->slots = lg_imin((values + feed->tile_values - 1) / feed->tile_values, LG_FEED_SLOTS);
    feed->buffers = lg_imin(feed->slots, LG_FEED_BUFFERS);

    const int64_t tile_bytes = feed->tile_values * feed->value_bytes;
    feed->landing = lg_cuda_scratch(cuda, LG_PANEL, feed->slots * tile_bytes);
    feed->pinned = lg_cuda_pin(cuda, &cuda->tiles, feed->buffers * tile_bytes);
    LG_CUDA(cuda, cudaStreamCreateWithFlags(&feed->stream, cudaStreamNonBlocking));
    for (int64_t slot = 0; slot < feed->slots; slot++) {
        LG_CUDA(cuda, cudaEventCreateWithFlags(&feed->copied[slot], cudaEventDisableTiming));
        LG_CUDA(cuda, cudaEventCreateWithFlags(&feed->placed[slot], cudaEventDisableTiming));
    }
    /* The second stream knows nothing of earlier work on the panel. */
    lg_cuda_wait(cuda);
}

static void destroy_events(lg_cuda *cuda, cudaEvent_t *events) {
    for (int slot = 0; slot < LG_FEED_SLOTS && events[slot] != NULL; slot++) {
        LG_CUDA_ALWAYS(cuda, cudaEventDestroy(events[slot]));
    }
}

void lg_feed_close(lg_feed *feed) {
    lg_cuda *cuda = feed->cuda;
    if (feed->stream != NULL) {
        LG_CUDA_ALWAYS(cuda, cudaStreamSynchronize(feed->stream));
        LG_CUDA_ALWAYS(cuda, cudaStreamDestroy(feed->stream));
    }
    destroy_events(cuda, feed->copied);
    destroy_events(cuda, feed->placed);
}

static void copy_values(char *to, const char *from, int64_t count, int64_t step, int64_t size) {
    if (step == size) {
        memcpy(to, from, (size_t)(count * size));
    } else if (size == 1) {
        for (int64_t i = 0; i < count; i++) {
            to[i] = from[i * step];
        }
    } else if (size == sizeof(float)) {
        for (int64_t i = 0; i < count; i++) {
            memcpy(to + i * size, from + i * step, sizeof(float));
        }
    } else {
        for (int64_t i = 0; i < count; i++) {
            memcpy(to + i * size, from + i * step, sizeof(double));
        }
    }
}

typedef struct {
    char *buffer;
    lines tile;
    int64_t value_bytes;
} filling;

/* Threads take equal shares of the values, wherever the lines end. */
static void fill_part(void *job, int part, int parts) {
    const filling *f = job;
    const lines tile = f->tile;
    const int64_t values = tile.length * tile.count, size = f->value_bytes;
    const int64_t length = tile.pitch == tile.length * tile.step ? values : tile.length;
    const lg_range share = lg_share(values, 1, part, parts);
    for (int64_t at = share.first, end = at + share.count; at < end;) {
        const int64_t run = lg_imin(length - at % length, end - at);
        const char *from = tile.data + at / length * tile.pitch + at % length * tile.step;
        copy_values(f->buffer + at * size, from, run, tile.step, size);
        at += run;
    }
}

static void send_tile(lg_feed *feed, lg_matrix to, lines tile, bool by_rows) {
    lg_cuda *cuda = feed->cuda;
    const int64_t slot = feed->tiles % feed->slots;
    const int64_t tile_bytes = feed->tile_values * feed->value_bytes;
    char *buffer = feed->pinned + feed->tiles % feed->buffers * tile_bytes;
    char *landing = feed->landing + slot * tile_bytes;
    if (feed->tiles >= feed->buffers) {
        const int64_t last_user = (feed->tiles - feed->buffers) % feed->slots;
        if (!LG_CUDA(cuda, cudaEventSynchronize(feed->copied[last_user]))) {
            return;
        }
    }
    lg_cuda_share(cuda, to.rows * to.cols * feed->value_bytes, fill_part,
                  &(filling){buffer, tile, feed->value_bytes});
    if (feed->tiles >= feed->slots) {
        LG_CUDA(cuda, cudaStreamWaitEvent(feed->stream, feed->placed[slot], 0));
    }
    LG_CUDA(cuda, cudaMemcpyAsync(landing, buffer, (size_t)(to.rows * to.cols * feed->value_bytes),
                                  cudaMemcpyHostToDevice, feed->stream));
    LG_CUDA(cuda, cudaEventRecord(feed->copied[slot], feed->stream));
    LG_CUDA(cuda, cudaStreamWaitEvent(cuda->stream, feed->copied[slot], 0));
    const lassogrid_matrix landed = {landing, feed->x.type, .row_stride = by_rows ? to.cols : 1,
                                     .col_stride = by_rows ? 1 : to.rows};
    LG_CUDA(cuda, lg_launch_pick(cuda->stream, to, &landed, (lg_picking){0}));
    LG_CUDA(cuda, cudaEventRecord(feed->placed[slot], cuda->stream));
    feed->tiles++;
}

void lg_feed_columns(lg_feed *feed, lg_matrix to, int64_t first) {
    if (feed->tile_values == 0) {
        const lassogrid_matrix rest = lg_corner_of(&feed->x, 0, first);
        lg_cuda_pick(&feed->cuda->base, to, &rest, (lg_picking){0});
        return;
    }
    const int64_t down = feed->x.row_stride * feed->value_bytes;
    const int64_t across = feed->x.col_stride * feed->value_bytes;
    const char *corner = (const char *)feed->x.data + first * across;
    const bool by_rows = to.cols > 1 && llabs(across) < llabs(down);
    const lines all = by_rows ? (lines){corner, to.cols, to.rows, across, down}
                              : (lines){corner, to.rows, to.cols, down, across};
    /* A tile is some whole lines, or part of one that is too long. */
    const int64_t length = lg_imin(all.length, feed->tile_values);
    const int64_t count = feed->tile_values / length;
    const double began = lg_seconds();
    for (int64_t line = 0; line < all.count && lg_cuda_healthy(feed->cuda); line += count) {
        for (int64_t at = 0; at < all.length && lg_cuda_poll(feed->cuda); at += length) {
            const lines tile = {corner + line * all.pitch + at * all.step,
                                lg_imin(length, all.length - at), lg_imin(count, all.count - line),
                                all.step, all.pitch};
            send_tile(feed,
                      by_rows ? lg_part(to, line, at, tile.count, tile.length)
                              : lg_part(to, at, line, tile.length, tile.count),
                      tile, by_rows);
        }
    }
    feed->cuda->base.transfer_seconds += lg_seconds() - began;
}

void lg_cuda_load(lg_backend *backend, lg_matrix to, const lassogrid_matrix *from) {
    lg_cuda *cuda = lg_cuda_enter(backend);
    if (to.rows > 0 && to.cols > 0 && lg_cuda_healthy(cuda)) {
        lg_feed feed;
        lg_feed_open(&feed, cuda, from);
        lg_feed_columns(&feed, to, 0);
        lg_feed_close(&feed);
    }
}
