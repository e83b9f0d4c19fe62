/* The triangle R of an orthogonal factorisation M = QR, on the host. M streams by in blocks of
 * rows and Q is not kept, so the memory is R's alone. */
#ifndef LG_QR_H
#define LG_QR_H

#include "backend/buffers.h"

/* Directions this much weaker than the strongest are rounding. */
#define LG_RANK_CUT 1e-13

typedef struct {
    int64_t rows, cols;
    /* Fills `block` with M's rows from `first` on. Several threads call it at once. */
    void (*read)(const void *context, int64_t first, lg_matrix block);
    const void *context;
} lg_stream;

/* Start it zeroed. */
typedef struct {
    lg_matrix r; /* zero below the diagonal, until the rank is revealed */
    int rank;
    double rcond;   /* estimates the reciprocal of the condition number */
    double weakest; /* as rcond, for the directions that are kept */
    double blur;    /* the strongest direction that is cut over the weakest that is kept, or 0 */
    int *order;     /* M's column for each of R's; the first `rank` are independent */
    lg_matrix null; /* the null space, weighted, in `order`, after a QR */
    lg_matrix null_rows; /* its first `rank` rows, unweighted; the others are an identity */
    double *tau, *work;
    lg_buffer room, vectors, null_room;
} lg_qr;

bool lg_stream_qr(lg_qr *t, lg_pool *pool, const lg_stream *m);

/* Finds the rank, pivoting if there is any doubt. Then the norm for lg_least_norm is that of x
 * times `roots`, or of x itself if that is NULL. */
bool lg_reveal_rank(lg_qr *t, lg_pool *pool, const double *roots);

/* Turns b into an x with MᵀMx = b that is 0 on the dependent columns. Returns ‖Mx‖². */
double lg_solve_normal(const lg_qr *t, double *b);

/* Moves x along M's null space to where its norm is least. `roots` are as before. */
void lg_least_norm(const lg_qr *t, const double *roots, double *x);

#endif
