/* The ways in which X can be held. Nothing outside this folder tells them apart: it reads blocks
 * of X's elements, and asks about its traits. Another way is one file that fills in an lg_source,
 * and a line in lg_source_of. */
#ifndef LG_SOURCE_H
#define LG_SOURCE_H

#include "backend/backend.h"

/* Some rows or columns: places first to first + count − 1 of a list, or of 0, 1, 2, ... */
typedef struct {
    const int32_t *list;
    int64_t first, count;
} lg_picks;

static inline int64_t lg_pick(lg_picks picks, int64_t i) {
    return lg_listed(picks.list, picks.first + i);
}

/* Element (i, j) of what is picked goes to out[i * row_step + j * col_step], on the host. */
typedef struct {
    lg_picks rows, cols;
    double *out;
    int64_t row_step, col_step;
} lg_reading;

typedef struct {
    double entries;     /* that a pass reads */
    double given_bytes; /* of addresses, in the caller's arrays */
    /* In any copy that staging or reading rows makes, and in what staging keeps beside that. */
    double copy_bytes, index_bytes;
    double rounding; /* relative, of the values as given; 0 where a double's own is all */
    /* Reading a block costs about its size. Otherwise only X's entries are worth visiting. */
    bool has_cheap_blocks;
    bool by_columns; /* a column's values are neighbours in memory */
    bool is_serial;  /* it serves one sweep at a time, and prefers large readings */
    bool is_remote;  /* other processes hold some of it */
} lg_traits;

typedef struct {
    const char *adjective; /* for refusals: "y is sparse" */
    /* Refuses a description that cannot be followed. The rest need one that has passed. */
    bool (*check)(const lassogrid_matrix *x, const char *name, lassogrid_error *error);
    lg_traits (*traits)(const lassogrid_matrix *x);
    /* Any thread may call it, and it cannot fail. Without cheap blocks, X must have been staged,
     * and the picks have no lists. */
    void (*read)(const lassogrid_matrix *x, const lg_reading *reading);
    /* As a back end's open_dense. NULL for sparse X, which alone has no cheap blocks, and is staged
     * into a copy. */
    lg_design *(*open)(lg_backend *backend, const lassogrid_matrix *x,
                       const lg_weighting *weighting);
} lg_source;

extern const lg_source lg_dense_source, lg_sparse_source, lg_stored_source, lg_gpu_source;

static inline const lg_source *lg_source_of(const lassogrid_matrix *x) {
    return x->device                      ? &lg_gpu_source
           : x->store                     ? &lg_stored_source
           : x->layout == LASSOGRID_DENSE ? &lg_dense_source
                                          : &lg_sparse_source;
}

static inline lg_traits lg_traits_of(const lassogrid_matrix *x) {
    return lg_source_of(x)->traits(x);
}

static inline void lg_read(const lassogrid_matrix *x, lg_reading reading) {
    lg_source_of(x)->read(x, &reading);
}

/* Reads the picks into a host matrix of their shape. */
static inline void lg_read_block(const lassogrid_matrix *x, lg_picks rows, lg_picks cols,
                                 lg_matrix out) {
    lg_read(x, (lg_reading){rows, cols, out.data, 1, out.ld});
}

/* Reads them into a device matrix, from what lg_resident gave, as an lg_picking says. */
static inline void lg_pick_block(lg_backend *backend, const lassogrid_matrix *resident,
                                 lg_picks rows, lg_picks cols, const double *shifts,
                                 lg_matrix out) {
    const lassogrid_matrix from =
        lg_corner_of(resident, rows.list ? 0 : rows.first, cols.list ? 0 : cols.first);
    backend->ops->pick(backend, out, &from,
                       (lg_picking){rows.list ? rows.list + rows.first : NULL,
                                    cols.list ? cols.list + cols.first : NULL, .shifts = shifts});
}

#endif
