/* Memory for one job. Buffers only grow, and all are released together.
 *
 * A failure is recorded in the back end's error, and gives NULL data. */
#ifndef LG_BUFFERS_H
#define LG_BUFFERS_H

#include "backend/backend.h"

typedef struct lg_buffer {
    void *data;
    int64_t capacity; /* in bytes */
    bool on_device;
    bool listed;
    struct lg_buffer *next;
} lg_buffer;

/* Buffers start zeroed, join the pool on first use, and must not move after that. */
typedef struct {
    lg_backend *backend;
    lg_buffer *buffers;
} lg_pool;

/* Room in host memory. What the buffer held is lost if it has to grow. */
void *lg_host_room(lg_pool *pool, lg_buffer *buffer, int64_t count, size_t item_size);

/* The same on the device, with aligned columns. */
lg_matrix lg_device_room(lg_pool *pool, lg_buffer *buffer, int64_t rows, int64_t cols);

/* A device matrix that keeps its contents as it grows. */
typedef struct {
    lg_buffer buffer;
    lg_matrix room;
} lg_growing;

/* Returns the leading rows × cols, whose leading part is `kept`, a view returned before. Room for
 * later growth stops at most_rows × most_cols. */
lg_matrix lg_grow(lg_pool *pool, lg_growing *matrix, lg_matrix kept, int64_t rows, int64_t cols,
                  int64_t most_rows, int64_t most_cols);

void lg_release_pool(lg_pool *pool);

/* The matrix itself if the host can address it, and else a copy. Without data on failure. */
lg_matrix lg_host_view(lg_pool *pool, lg_buffer *room, lg_matrix m);

/* Fills a device matrix with zeros. */
static inline void lg_clear(lg_backend *backend, lg_matrix m) {
    backend->ops->scatter(backend, m, lg_rows(m, 0, 0), NULL);
}

/* Moves the listed rows and columns of a square matrix, to its leading part. None may come
 * earlier in the matrix than in the list. */
void lg_keep_square(lg_pool *pool, lg_buffer *room, lg_matrix m, const int32_t *kept,
                    int64_t count);

/* Copies one device column into every column of `to`. */
void lg_repeat(lg_backend *backend, lg_matrix to, const double *column);

#endif
