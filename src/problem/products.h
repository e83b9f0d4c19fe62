/* Products with the staged columns Z. Matrices are on the device, and NULL features means all. */
#ifndef LG_PRODUCTS_H
#define LG_PRODUCTS_H

#include "problem/problem.h"

/* Makes a square matrix on the device the identity. */
static inline void lg_fill_identity(lg_backend *backend, lg_matrix m) {
    enum { AT_ONCE = 512 };
    double ones[AT_ONCE];
    for (int i = 0; i < AT_ONCE; i++) {
        ones[i] = 1;
    }
    lg_clear(backend, m);
    const lg_matrix diagonal = lg_diagonal_of(m);
    for (int64_t first = 0; m.data && first < m.cols; first += AT_ONCE) {
        backend->ops->upload(backend, lg_columns(diagonal, first, lg_imin(AT_ONCE, m.cols - first)),
                             ones);
    }
}

/* residuals = y − Z[:, members]·w */
static inline void lg_find_residuals(const lg_problem *problem, const int32_t *members, lg_matrix w,
                                     lg_matrix residuals) {
    lg_repeat(problem->backend, residuals, problem->y_column.data);
    problem->design->ops->subtract_fit(problem->design, members, w, residuals);
}

/* The same, and then gradients = Z[:, features]ᵀ·residuals. */
static inline void lg_find_gradients(const lg_problem *problem, const int32_t *members, lg_matrix w,
                                     lg_matrix residuals, const int32_t *features,
                                     lg_matrix gradients) {
    lg_find_residuals(problem, members, w, residuals);
    problem->design->ops->correlate(problem->design, features, residuals, gradients);
}

/* Writes Z[:, features]ᵀ·residuals to `room`, and from there to the host. */
static inline bool lg_fetch_gradients(const lg_problem *problem, const int32_t *features,
                                      lg_matrix residuals, lg_matrix room, double *out) {
    problem->design->ops->correlate(problem->design, features, residuals, room);
    return problem->backend->ops->download(problem->backend, out, room);
}

/* The features' Gram matrix, from the whole one if staging formed that. */
static inline void lg_fill_gram(const lg_problem *problem, const int32_t *features,
                                lg_matrix gram) {
    if (problem->has_gram) {
        problem->backend->ops->gather(problem->backend, gram, problem->gram.room, features,
                                      features);
    } else {
        problem->design->ops->extend_gram(problem->design, features, 0, gram);
    }
}

#endif
