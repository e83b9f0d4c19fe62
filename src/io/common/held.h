/* A matrix and what its values live in: a file, an allocation, or neither. */
#ifndef LG_IO_COMMON_HELD_H
#define LG_IO_COMMON_HELD_H

#include "base/elements.h"
#include "io/common/memory.h"

#include <stdlib.h>

typedef struct {
    lassogrid_matrix view;
    lg_file file;
    void *allocation;
    double *fill, *covariates; /* allocations too, for those parts of the view */
    int64_t memory;            /* the user's limit, or 0 */
} lg_held_matrix;

static inline void lg_release_matrix(lg_held_matrix *matrix) {
    lg_file_close(&matrix->file);
    free(matrix->allocation);
    free(matrix->fill);
    free(matrix->covariates);
    *matrix = (lg_held_matrix){0};
}

#endif
