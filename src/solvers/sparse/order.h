/* The places of a sparse Gram matrix's columns. */
#ifndef LG_SPARSE_ORDER_H
#define LG_SPARSE_ORDER_H

#include <stdbool.h>
#include <stdint.h>

/* A column is in the border if it meets one in so many of the others, and there is room. */
enum { LG_BORDER_SPARSITY = 8, LG_MOST_IN_BORDER = 128 };

/* Column k meets the earlier columns other[start[k]] to other[start[k + 1] − 1]. */
typedef struct {
    int64_t count;
    const int64_t *start;
    const int32_t *other;
} lg_meetings;

/* As in lg_sparse_gram. */
typedef struct {
    int64_t head, band;
    bool has_islands;
    int32_t *top, *bottom;
} lg_ordering;

/* Sets the head, the band and the islands, for which `order` has room. Writes how many each column
 * meets, with itself, and its place. `place` has room for four numbers for each. */
void lg_order_columns(lg_ordering *order, const lg_meetings *m, int64_t *degree, int32_t *place);

#endif
