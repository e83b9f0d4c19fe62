/* The places of a sparse Gram matrix's columns. */
#ifndef LG_SPARSE_ORDER_H
#define LG_SPARSE_ORDER_H

#include "solvers/sparse/gram.h"

/* A column is in the border if it meets one in so many of the others, and there is room. */
enum { LG_BORDER_SPARSITY = 8, LG_MOST_IN_BORDER = 128 };

/* Column k meets the earlier columns other[start[k]] to other[start[k + 1] − 1]. */
typedef struct {
    int64_t count;
    const int64_t *start;
    const int32_t *other;
} lg_meetings;

/* Sets the head, the band and the islands, for which `gram` has room. Writes how many each column
 * meets, with itself, and its place. `place` has room for four numbers for each. */
void lg_order_columns(lg_sparse_gram *gram, const lg_meetings *m, int64_t *degree, int32_t *place);

#endif
