/* The Gram matrix of some sparse columns, where it and its Cholesky factor are sparse too: bands,
 * splines, and indicators that are nested or have one large factor.
 *
 * Centring would fill it in, so it is that of S and the intercept's column. Each has a *place*, in
 * an order that keeps the factor sparse. The last few, which meet many others, are a dense *border*
 * that ends with the intercept. The rest are the *head*. */
#ifndef LG_SPARSE_GRAM_H
#define LG_SPARSE_GRAM_H

#include "base/lanes.h"
#include "problem/problem.h"

typedef struct {
    int64_t size, head;    /* places */
    int64_t band;          /* if the head is a band, how far a column reaches up on average; or 0 */
    double scale;          /* of its entries */
    int32_t *features;     /* by place; −1 for the intercept */
    bool has_islands;      /* the head falls into parts that meet only the border */
    int32_t *top, *bottom; /* by place: the first and last in its island, or its part of a band */
    /* The head, in columns whose places rise. Column k has its diagonal entry at middle[k]. A
     * band's list no places: they are adjacent, and filled out with zeros to whole vectors. */
    int64_t *start, *middle;
    int32_t *place;
    double *value;
    lg_matrix border; /* its columns, at all places */
    lg_buffer place_room, entry_room, border_room;
} lg_sparse_gram;

/* By row: a weight, and the intercept's column or NULL if there is none. */
typedef struct {
    const double *weights, *roots;
} lg_gram_weights;

/* False, with no error, if X is not sparse, or if the matrix would cost far more than a pass, or
 * its factor clearly over `most_work`. The weights may be NULL. */
bool lg_form_sparse_gram(lg_sparse_gram *gram, lg_pool *pool, const lg_problem *problem,
                         const int32_t *features, int64_t count, const lg_gram_weights *weights,
                         double most_work);

static inline double lg_gram_diagonal(const lg_sparse_gram *gram, int64_t k) {
    return k < gram->head ? gram->value[gram->middle[k]]
                          : lg_column(gram->border, k - gram->head)[k];
}

/* out −= step × column k; but only on the head, if the column is there. */
LG_INLINE void lg_subtract_column(const lg_sparse_gram *gram, int64_t k, double step,
                                  double *restrict out) {
    if (k >= gram->head) {
        const double *column = lg_column(gram->border, k - gram->head);
        for (int64_t i = 0; i < gram->size; i++) {
            out[i] -= step * column[i];
        }
        return;
    }
    const int64_t end = gram->start[k + 1], shift = k - gram->middle[k];
    const double *value = gram->value;
    if (gram->band > 0) {
        for (int64_t at = gram->start[k]; at < end; at += LG_LANES) {
            *(lg_lanes *)(out + (at + shift)) -= step * *(const lg_lanes *)(value + at);
        }
        return;
    }
    for (int64_t at = gram->start[k]; at < end; at++) {
        out[gram->place[at]] -= step * value[at];
    }
}

/* out −= the matrix × w. */
void lg_subtract_gram_product(const lg_sparse_gram *gram, const double *w, double *out);

/* out = the matrix × x, for several vectors that lie side by side. */
void lg_multiply_gram_lanes(const lg_sparse_gram *gram, const lg_lanes *x, lg_lanes *out);

#endif
