/* Copies of some rows or columns of a dense matrix, at its own width. */
#ifndef LG_IO_COMMON_GATHER_H
#define LG_IO_COMMON_GATHER_H

#include "io/common/held.h"

/* A NULL list is 0, 1, 2, ... */
typedef struct {
    const int64_t *list;
    int64_t count;
} lg_lines_wanted;

/* Keeps the type and the order in memory; a column of −1 is left as zero bytes. A copy that is over
 * half of the matrix's `memory` goes to a temporary file, so that it can be streamed. Rows must
 * rise. After a failure the matrix is only fit to release. */
bool lg_gather_matrix(lg_held_matrix *matrix, lg_lines_wanted rows, lg_lines_wanted columns,
                      lassogrid_error *error);

/* Call this after each of the rows or columns, of so many bytes, that a pass reads. */
void lg_forget_lines(const lg_held_matrix *matrix, int64_t done, int64_t line_bytes);

#endif
