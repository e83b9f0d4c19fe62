/* LDLᵀ of a sparse Gram matrix on some of its places. The head's is found row by row, so it
 * pays only for the places that are in it. What that leaves of the border is factored densely. */
#ifndef LG_SPARSE_FACTOR_H
#define LG_SPARSE_FACTOR_H

#include "base/lanes.h"
#include "solvers/sparse/gram.h"

typedef struct {
    const lg_sparse_gram *gram;
    /* Column k of the head's L runs from start[k] to end[k], by rising row. Its first row is its
     * parent in the elimination tree. There is room for the factor of all the places. */
    int64_t *start, *end;
    int32_t *row;
    double *value;
    int32_t *members; /* the head's places that are in it, rising */
    int64_t count;
    int64_t weak_in_head, weak; /* places that were left out for their pivots */
    /* Members × border: D^−½·L⁻¹ × the border. Then what that takes from the border's own block,
     * and the upper Cholesky factor of the rest. */
    lg_matrix coupling, taken, corner;
    double *inverse;         /* 1/D by place, or 0 for one that is left out */
    double *shift;           /* as it was last factored */
    double *sums;            /* all 0 between calls */
    double *roots, *scratch; /* by member: D^−½, and room */
    int32_t *seen, *path, *met;
    double whole_work; /* multiplications in the factor of all the places */
    double work;       /* done so far */
    lg_buffer place_room, entry_room, border_room;
} lg_sparse_factor;

/* False, with no error, if whole_work would be over `most_work`. */
bool lg_open_sparse_factor(lg_sparse_factor *factor, lg_pool *pool, const lg_sparse_gram *gram,
                           double most_work);

/* Factors the matrix with `shift` added to its diagonal. It leaves out the places whose shift is
 * infinite, and those whose pivot is not over `cut`. */
void lg_factor_sparse(lg_sparse_factor *factor, const double *shift, double cut);

/* band.c: that, for these places of a head that is a band, and the shift that it has. Members whose
 * pivots are not over `cut` stay in the list. */
void lg_factor_band(lg_sparse_factor *factor, lg_range places, double cut);

/* The place after k on the way to the root of its tree, or −1. */
static inline int32_t lg_parent_place(const lg_sparse_factor *factor, int64_t k) {
    return factor->end[k] > factor->start[k] ? factor->row[factor->start[k]] : -1;
}

/* Solves in place. The places that are left out get 0. */
void lg_solve_sparse(lg_sparse_factor *factor, double *x);

/* Factors only these places of the head, and solves on its members alone, in place. */
void lg_solve_window(lg_sparse_factor *factor, lg_range window, const double *shift, double cut,
                     double *x);

/* As lg_solve_sparse for several sides, which lie side by side. It needs a factor that left no
 * place out, and uses none of its scratch. */
void lg_solve_sparse_lanes(const lg_sparse_factor *factor, lg_lanes *x);

/* The trace of the inverse. x is room for a number at each place. */
double lg_sparse_inverse_trace(const lg_sparse_factor *factor, double *x);

#endif
