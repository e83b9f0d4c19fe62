#include "backend/buffers.h"

#include <stdlib.h>
#include <string.h>

static void release(const lg_pool *pool, const lg_buffer *buffer) {
    if (buffer->on_device) {
        pool->backend->ops->release(pool->backend, buffer->data);
    } else {
        free(buffer->data);
    }
}

static void allocate(lg_pool *pool, lg_buffer *buffer, int64_t bytes, bool on_device) {
    lg_backend *backend = pool->backend;
    if (!buffer->listed) {
        *buffer = (lg_buffer){.on_device = on_device, .listed = true, .next = pool->buffers};
        pool->buffers = buffer;
    }
    buffer->data = on_device ? backend->ops->allocate(backend, lg_imax(bytes / 8, 1))
                             : lg_allocate(backend->config.error, bytes, 1);
    buffer->capacity = buffer->data ? bytes : 0;
}

static void *reserve(lg_pool *pool, lg_buffer *buffer, int64_t bytes, bool on_device) {
    if (!buffer->data || bytes > buffer->capacity) {
        release(pool, buffer);
        allocate(pool, buffer, lg_imax(bytes, buffer->capacity * 3 / 2), on_device);
    }
    return buffer->data;
}

void *lg_host_room(lg_pool *pool, lg_buffer *buffer, int64_t count, size_t item_size) {
    return reserve(pool, buffer, count * (int64_t)item_size, false);
}

/* Whole cache lines, and an odd number of them, so that a row does not fall in one cache set. */
static int64_t padded(int64_t rows) { return lg_round_up(rows, 8) | 8; }

lg_matrix lg_device_room(lg_pool *pool, lg_buffer *buffer, int64_t rows, int64_t cols) {
    const int64_t ld = padded(rows);
    return (lg_matrix){reserve(pool, buffer, ld * cols * 8, true), rows, cols, ld};
}

lg_matrix lg_grow(lg_pool *pool, lg_growing *matrix, lg_matrix kept, int64_t rows, int64_t cols,
                  int64_t most_rows, int64_t most_cols) {
    lg_matrix *room = &matrix->room;
    if (!room->data || rows > room->rows || cols > room->cols) {
        const lg_buffer old = matrix->buffer;
        if (rows > room->rows) {
            room->rows = lg_imax(rows, lg_imin(rows * 3 / 2, most_rows));
        }
        if (cols > room->cols) {
            room->cols = lg_imax(cols, lg_imin(cols * 3 / 2, most_cols));
        }
        room->ld = padded(room->rows);
        allocate(pool, &matrix->buffer, room->ld * room->cols * 8, true);
        room->data = matrix->buffer.data;
        if (room->data && kept.data) {
            pool->backend->ops->gather(pool->backend, lg_part(*room, 0, 0, kept.rows, kept.cols),
                                       kept, NULL, NULL);
        }
        release(pool, &old);
    }
    return (lg_matrix){room->data, rows, cols, room->ld};
}

void lg_release_pool(lg_pool *pool) {
    for (const lg_buffer *buffer = pool->buffers; buffer; buffer = buffer->next) {
        release(pool, buffer);
    }
    pool->buffers = NULL;
}

/* Copies only what moves. */
static void keep_square_on_host(lg_matrix m, const int32_t *kept, int64_t count, int32_t *moving) {
    int64_t moves = 0;
    for (int32_t i = 0; i < count; i++) {
        moving[moves] = i;
        moves += kept[i] != i;
    }
    for (int64_t j = 0; j < count; j++) {
        const double *from = lg_column(m, kept[j]);
        double *to = lg_column(m, j);
        if (from != to && moves < count) {
            memcpy(to, from, (size_t)count * sizeof *to);
        }
        for (int64_t k = 0; k < moves; k++) {
            to[moving[k]] = from[kept[moving[k]]];
        }
    }
}

void lg_keep_square(lg_pool *pool, lg_buffer *room, lg_matrix m, const int32_t *kept,
                    int64_t count) {
    enum { BLOCK = 256 };
    lg_backend *backend = pool->backend;
    const lg_matrix panel = lg_device_room(pool, room, count, lg_imin(count, BLOCK));
    if (panel.data && lg_healthy(backend) && !backend->rates.has_own_memory) {
        keep_square_on_host(m, kept, count, (int32_t *)panel.data);
        return;
    }
    for (int64_t first = 0; panel.data && first < count; first += BLOCK) {
        const lg_matrix block = lg_columns(panel, 0, lg_imin(BLOCK, count - first));
        backend->ops->gather(backend, block, m, kept, kept + first);
        backend->ops->gather(backend, lg_part(m, 0, first, count, block.cols), block, NULL, NULL);
    }
}

void lg_repeat(lg_backend *backend, lg_matrix to, const double *column) {
    enum { AT_ONCE = 1024 };
    static const int32_t zeros[AT_ONCE];
    for (int64_t first = 0; first < to.cols; first += AT_ONCE) {
        backend->ops->gather(backend, lg_columns(to, first, lg_imin(AT_ONCE, to.cols - first)),
                             lg_dense((double *)column, to.rows, 1), NULL, zeros);
    }
}

lg_matrix lg_host_view(lg_pool *pool, lg_buffer *room, lg_matrix m) {
    lg_backend *backend = pool->backend;
    if (backend->rates.has_own_memory) {
        double *copy = lg_host_room(pool, room, m.rows * m.cols, sizeof *copy);
        backend->ops->download(backend, copy, m);
        m = lg_dense(copy, m.rows, m.cols);
    }
    return lg_healthy(backend) ? m : (lg_matrix){0};
}
