/* Brings an X of integers or calls to the card as it is, to stay there at its own width. */
#include "backend/cuda/operations.h"

#include <stdlib.h>
#include <string.h>

enum { PARCEL_BYTES = 16 << 20 }; /* sent between two polls */

/* Copies `count` values of a matrix that lies by columns, from the `first` in that order. */
static void gather(char *to, const lassogrid_matrix *x, int64_t first, int64_t count) {
    const int64_t size = lg_value_bytes(x);
    for (int64_t at = first, run; at < first + count; at += run) {
        run = x->row_stride == 1 ? lg_imin(x->rows - at % x->rows, first + count - at) : 1;
        memcpy(to + (at - first) * size, lg_address_of(x, at % x->rows, at / x->rows),
               (size_t)(run * size));
    }
}

static lassogrid_matrix turned(lassogrid_matrix x) {
    return (lassogrid_matrix){x.data, x.type,       x.cols,
                              x.rows, x.col_stride, .col_stride = x.row_stride};
}

/* Sends an array's values with no gaps, in the order in which they lie, and describes them. */
static lassogrid_matrix send_array(lg_cuda *cuda, char *to, lassogrid_matrix x, bool by_rows) {
    x = by_rows ? turned(x) : x;
    const int64_t size = lg_value_bytes(&x), values = x.rows * x.cols, most = PARCEL_BYTES / size;
    const bool has_gaps = x.row_stride != 1 || x.col_stride != x.rows;
    char *parcel = has_gaps ? lg_cuda_host_memory(cuda, lg_imin(values, most) * size) : NULL;
    for (int64_t first = 0; first < values && lg_cuda_poll(cuda); first += most) {
        const int64_t count = lg_imin(most, values - first);
        if (parcel != NULL) {
            gather(parcel, &x, first, count);
        }
        lg_cuda_send(cuda, to + first * size,
                     parcel != NULL ? parcel : (const char *)x.data + first * size, count * size);
    }
    free(parcel);
    const lassogrid_matrix sent = {to, x.type, x.rows, x.cols, 1, .col_stride = x.rows};
    return by_rows ? turned(sent) : sent;
}

double *lg_cuda_bring(lg_cuda *cuda, const lg_design *design, lassogrid_matrix *x) {
    const lassogrid_matrix storage = lg_storage_of(x);
    const int64_t word = sizeof(double), covariates = x->cols - storage.cols;
    const int64_t fills = x->type == LASSOGRID_BED ? storage.cols : 0;
    const int64_t count = fills + (int64_t)lg_matrix_bytes(x) / word + 1;
    double *room = lg_cuda_has_room(cuda, design, (double)(count * word))
                       ? lg_cuda_allocate(&cuda->base, count)
                       : NULL;
    if (room == NULL) {
        return NULL;
    }
    double *next = room + fills;
    lg_cuda_send(cuda, room, x->fill, fills * word);
    x->fill = room;
    if (covariates > 0) {
        send_array(cuda, (char *)next, lg_corner_of(x, 0, storage.cols), false);
    }
    x->covariates = covariates > 0 ? next : NULL;
    x->covariate_stride = x->rows;
    const bool by_rows =
        x->type != LASSOGRID_BED && llabs(storage.col_stride) < llabs(storage.row_stride);
    const lassogrid_matrix sent =
        send_array(cuda, (char *)(next + covariates * x->rows), storage, by_rows);
    lg_move_storage(x, &sent);
    x->device = cuda->base.info.device;
    return room;
}
