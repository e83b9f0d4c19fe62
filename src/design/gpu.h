/* A dense array in a GPU's memory. A back end on that GPU uses it where it lies, and the host gets
 * the blocks that it reads through a reader. */
#ifndef LG_GPU_H
#define LG_GPU_H

#include "backend/buffers.h"
#include "design/store.h"

#include <pthread.h>

/* Start it zeroed, do not move it, and close it on the thread that opened it. */
typedef struct {
    lg_store store; /* only to be found from a matrix */
    pthread_mutex_t lock;
    lassogrid_error error; /* after a failure, blocks are read as NaN */
    lg_pool pool;
    lg_buffer on_device, on_host;
} lg_reader;

/* If x is on a GPU, has it and its views read by this reader, which it opens if need be. All of a
 * reader's arrays are on one GPU. An array with no open reader opens one for each reading. */
bool lg_attach_reader(lg_reader *reader, lassogrid_matrix *x, lassogrid_error *error);
/* May be called again. A reader's failure replaces any in *error, which it may have caused. */
void lg_close_reader(lg_reader *reader, lassogrid_error *error);

/* True only if the GPU finds every element finite, and none near overflow. */
bool lg_gpu_finds_finite(const lassogrid_matrix *x, lassogrid_error *error);

/* Moves a y that is on a GPU to a copy on the host, and returns that for the caller to free. */
void *lg_fetch_targets(lassogrid_matrix *y, lassogrid_error *error);

#endif
