#include "solvers/sparse/basis.h"

#include "problem/route_cost.h"

/* Rounding leaves a dependent column a pivot of up to about 1e-11, among thousands of others. */
static const double LEAST_PIVOT = 1e-9;
/* A column's part in a combination is rounding if it is under this share of the largest. */
static const double SLIGHT = 1e-7;
/* Past this trace of the inverse, the columns are too nearly dependent for those two rules. */
static const double MOST_TRACE = 1e10;

/* Place k is a combination of those in the factor. Returns the last feature among them all. */
static int64_t last_in_combination(lg_sparse_basis *b, int64_t k) {
    const lg_sparse_gram *gram = &b->gram;
    memset(b->x, 0, (size_t)(2 * gram->size) * sizeof *b->x);
    b->x[gram->size + k] = 1;
    lg_subtract_gram_product(gram, b->x + gram->size, b->x);
    lg_solve_sparse(&b->factor, b->x);
    double largest = 1;
    for (int64_t j = 0; j < gram->size; j++) {
        largest = lg_max(largest, fabs(b->x[j]));
    }
    int64_t last = k;
    for (int64_t j = 0; j < gram->size; j++) {
        if (fabs(b->x[j]) > SLIGHT * largest && gram->features[j] > gram->features[last]) {
            last = j;
        }
    }
    return last;
}

/* The factor leaves out columns by its own order. Each in turn replaces the last feature that it
 * depends on, which leaves the earliest basis, as the same rule leaves a least spanning tree. */
static bool keep_earliest(lg_sparse_basis *b, const lg_backend *backend, double most_work) {
    const int64_t size = b->gram.size;
    for (int64_t k = 0; k < size; k++) {
        b->shift[k] = b->factor.inverse[k] > 0 ? 0 : INFINITY;
        b->listed[k] = b->factor.inverse[k] == 0;
    }
    for (int64_t k = 0; k < size; k++) {
        if (b->listed[k]) {
            const int64_t last = last_in_combination(b, k);
            b->shift[k] = 0;
            b->shift[last] = INFINITY;
            lg_factor_sparse(&b->factor, b->shift, LEAST_PIVOT);
            b->factor.work += (double)size;
            if (b->factor.work > most_work || !lg_poll(backend)) {
                return false;
            }
        }
    }
    return true;
}

bool lg_find_sparse_basis(lg_sparse_basis *b, lg_pool *pool, const lg_problem *problem,
                          const int32_t *features, int64_t count, double *dependent) {
    const double most_work = lg_most_basis_work(count);
    if (most_work == 0 ||
        !lg_form_sparse_gram(&b->gram, pool, problem, features, count, NULL, most_work / 4) ||
        !lg_open_sparse_factor(&b->factor, pool, &b->gram, most_work / 4)) {
        return false;
    }
    const int64_t size = b->gram.size;
    b->shift = lg_host_room(pool, &b->room, size, 3 * sizeof(double) + sizeof(int32_t));
    if (!b->shift) {
        return false;
    }
    b->x = b->shift + size;
    b->listed = (int32_t *)(b->x + 2 * size);
    lg_factor_sparse(&b->factor, memset(b->shift, 0, (size_t)size * sizeof *b->shift), LEAST_PIVOT);
    if (!keep_earliest(b, pool->backend, most_work)) {
        return false;
    }
    for (int64_t k = 0; k < count; k++) {
        b->listed[k] = (int32_t)lg_count_below(features, count, b->gram.features[k]);
        dependent[b->listed[k]] = b->factor.inverse[k] == 0;
    }
    b->inverse_trace = lg_sparse_inverse_trace(&b->factor, b->x);
    return b->factor.inverse[count] > 0 && b->inverse_trace <= MOST_TRACE;
}

double lg_add_basis_step(lg_sparse_basis *b, const double *gradient, double *w) {
    const int64_t count = b->gram.size - 1;
    for (int64_t k = 0; k < count; k++) {
        b->x[k] = gradient[b->listed[k]];
    }
    b->x[count] = 0;
    lg_solve_sparse(&b->factor, b->x);
    double squares = 0;
    for (int64_t k = 0; k < count; k++) {
        w[b->listed[k]] += b->x[k];
        squares += b->x[k] * gradient[b->listed[k]];
    }
    return squares;
}
