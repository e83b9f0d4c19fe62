/* Gram matrices MᵀM on the host, by a team of at most LG_BLAS_CALLERS threads. */
#ifndef LG_GRAM_H
#define LG_GRAM_H

#include "backend/backend.h"

enum { LG_PANEL_DEPTH = 384 }; /* rows of M at once: a few columns of them fit L1 */

typedef struct {
    lg_matrix sums; /* the last columns of the upper triangle, with a row for each column of M */
    int64_t rows;   /* of M */
    /* Fills `out` with the block of M that begins there. Several threads call it at once. */
    void (*read)(const void *context, int64_t first_row, int64_t first_col, lg_matrix out);
    const void *context;
    int team;
    double spare_bytes;  /* that the threads' own sums may take */
    bool by_columns;     /* M's columns are the cheaper to read; otherwise blocks are whole rows */
    bool transposed;     /* `read` gives a block's transpose */
    size_t context_size; /* 0, or each of the team has a context of its own, this far apart */
    const lassogrid_matrix *array; /* NULL, or what `read` makes M from, element by element */
} lg_gram_sum;

/* Sets the sums, from M a panel at a time, with room for so many doubles. Polls as it goes. */
int64_t lg_gram_room(const lg_gram_sum *sum);
bool lg_sum_gram(const lg_gram_sum *sum, double *room, const lg_backend_config *config);

/* Reads all of M into m, whose first columns are `filled` already, and sets the sums. */
void lg_sum_gram_at_once(const lg_gram_sum *sum, lg_matrix m, int64_t filled);

/* The columns of `sums` that parts [first, end) take, when all have equal areas. */
lg_range lg_strip_of(lg_matrix sums, int first, int end, int parts);

/* sums += alpha·mᵀ·m. */
void lg_add_gram(lg_matrix sums, double alpha, lg_matrix m, int team);

/* Fills the lower triangle of the rows from `known` on, from the upper one. */
void lg_mirror_gram(lg_matrix gram, int64_t known, int team);

#endif
