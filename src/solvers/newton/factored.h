/* The model by a sparse factor of its Hessian, where X has bands, splines or nested indicators and
 * D is a weight for each row. With groups, the factor serves their splitting. */
#ifndef LG_FACTORED_H
#define LG_FACTORED_H

#include "solvers/newton/variables.h"
#include "solvers/sparse/steps.h"

typedef struct {
    lg_sparse_gram gram;
    lg_steppers team;
    double work;     /* for each place of the last factor; infinite if there is none */
    int32_t *units;  /* by place; −1 for an intercept that is no member */
    double *offsets; /* by place: the multiple of the roots that centring takes from the column */
    double *scratch; /* by place, for each thread */
    int64_t members, thinnings; /* of the set, when the squared loss's Gram matrix was formed */
    int threads;                /* that may apply one factor */
    lg_buffer feature_room, place_room;
} lg_factored;

/* On one core, for a weighted Gram matrix of sparse columns with so many entries. */
static inline double lg_sparse_gram_nanoseconds(const lg_variables *set, double entries) {
    return entries * (8 + 0.6 * entries / (double)set->problem->rows);
}

/* Going by the last factor: for the members' entries, so many λ to iterate and so many
 * more to answer. */
double lg_factored_nanoseconds(const lg_factored *f, const lg_variables *set, double entries,
                               int64_t anchors, int64_t answers);

/* At the present D, for so many λ at once. Sets `work`. */
void lg_prepare_factored(lg_factored *f, lg_pool *pool, const lg_variables *set,
                         const lg_penalty *penalties, int64_t lambdas);

/* Without groups, and all on the host. A gradient may be off by `slack` of its penalty. Returns
 * false if a λ would not get so near, or on failure. */
bool lg_solve_factored(lg_factored *f, const lg_backend *backend, double slack,
                       const double *lambdas, lg_matrix linear, lg_matrix w);

/* Factors H with the inverses of these, by unit, on its diagonal; an intercept's is taken as 0.
 * Returns whether no pivot was weak. */
bool lg_make_sparse_factor(lg_factored *f, const double *inverses);
/* Solves with that factor in place, for columns by unit on the host. */
void lg_apply_sparse_factor(lg_factored *f, lg_matrix sides);

/* As lg_negated_bends, likewise. */
void lg_bend_by_sparse_gram(lg_factored *f, lg_matrix w, lg_matrix out);

#endif
