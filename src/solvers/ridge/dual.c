/* Conjugate gradients on the rows' side: (A·Aᵀ + λI)·α = y, and u = Aᵀα. The rows of a wide, sparse
 * X differ far more in norm than they overlap, so that matrix's diagonal is a good preconditioner.
 */
#include "base/vectors.h"
#include "solvers/ridge/krylov.h"

#include <string.h>

static const double WIDE = 1.5;   /* columns for each row */
static const double STRONG = 2;   /* a column's square over the usual eigenvalue */
static const double MARGIN = 1.5; /* of the gradient's norm, which is only estimated */

typedef struct {
    lg_krylov *krylov;
    int64_t rows;
    double lambda;
    double *diagonal; /* without λ */
    double *dual, *misfit, *direction, *image;
    double *change;  /* of the weights, along the direction */
    double weighted; /* the misfit's square over the preconditioner */
} search;

/* Strong columns are better met by scaling them, on the columns' side. */
bool lg_suits_dual(const lg_krylov *krylov, double usual) {
    const lg_ridge *ridge = krylov->ridge;
    const lg_problem *problem = ridge->all.problem;
    const int64_t count = ridge->all.count;
    return problem->copy.start && problem->design->ops->fused_step && !ridge->gram.data &&
           ridge->free.count == 0 && (double)count >= WIDE * (double)problem->rows &&
           krylov->squares[lg_place_of_largest(count, krylov->squares, 1)] <= STRONG * usual;
}

/* Centring is left out, since it is small wherever the columns are sparse. */
static void find_diagonal(const search *s) {
    const lg_selection all = s->krylov->ridge->all;
    const lg_sparse z = all.problem->copy;
    for (int64_t k = 0; k < all.count; k++) {
        const double square = s->krylov->squares[k];
        for (int64_t at = z.start[all.features[k]]; at < z.start[all.features[k] + 1]; at++) {
            s->diagonal[z.row[at]] += square * z.value[at] * z.value[at];
        }
    }
}

/* Finds the next direction. Returns the misfit's square, weighted by the diagonal. */
LG_VECTORISED static double turn(search *s) {
    const double *misfit = s->misfit, *diagonal = s->diagonal, lambda = s->lambda;
    double *direction = s->direction, *scaled = s->image, weighted = 0, squares = 0;
#pragma omp simd reduction(+ : weighted, squares)
    for (int64_t i = 0; i < s->rows; i++) {
        scaled[i] = misfit[i] / (diagonal[i] + lambda);
        weighted += misfit[i] * scaled[i];
        squares += misfit[i] * misfit[i] * diagonal[i];
    }
    const double kept = s->weighted > 0 ? weighted / s->weighted : 0;
#pragma omp simd
    for (int64_t i = 0; i < s->rows; i++) {
        direction[i] = scaled[i] + kept * direction[i];
    }
    s->weighted = weighted;
    return squares;
}

/* Returns the excess. The intercept's null direction gets the mean eigenvalue. */
static double take_step(search *s, double *w) {
    lg_krylov *krylov = s->krylov;
    const lg_problem *problem = krylov->ridge->all.problem;
    const int64_t rows = s->rows, count = krylov->ridge->all.count;
    const double *roots = problem->copy.root_weights;
    memset(s->change, 0, (size_t)count * sizeof *s->change);
    lg_add_product(krylov, s->direction, 1, krylov->squares, s->change, s->image);
    lg_axpy(rows, s->lambda, s->direction, s->image);
    if (problem->weighting.centred) {
        lg_axpy(rows, lg_dot(rows, roots, s->direction) / (double)(rows * rows), roots, s->image);
    }
    const double length = s->weighted / lg_dot(rows, s->direction, s->image);
    if (!(length > 0 && length < INFINITY)) { /* which is rounding, and the gap will tell */
        return 0;
    }
    lg_axpy(count, length, s->change, w);
    lg_axpy(rows, length, s->direction, s->dual);
    lg_axpy(rows, -length, s->image, s->misfit);
    /* The gradient is Aᵀ·misfit, and ‖u‖² is α·(y − misfit − λα). */
    const double squares = lg_dot(rows, s->dual, problem->y) - lg_dot(rows, s->dual, s->misfit) -
                           s->lambda * lg_dot(rows, s->dual, s->dual);
    return lg_residual_excess(krylov, MARGIN * sqrt(turn(s)), s->lambda * sqrt(lg_max(squares, 0)));
}

void lg_run_dual(lg_krylov *krylov, double lambda, lg_matrix w) {
    const int64_t rows = lg_begin_method(krylov, 1);
    double *room = lg_host_room(krylov->pool, &krylov->vector_room, 5 * rows + w.rows, 8);
    if (!room) {
        return;
    }
    memset(room, 0, 4 * (size_t)rows * sizeof *room);
    search s = {krylov,
                rows,
                lambda,
                .diagonal = room,
                .dual = room + rows,
                .direction = room + 2 * rows,
                .image = room + 3 * rows,
                .misfit = room + 4 * rows,
                .change = room + 5 * rows};
    memcpy(s.misfit, krylov->ridge->all.problem->y, (size_t)rows * sizeof *room);
    find_diagonal(&s);
    turn(&s);
    for (double excess = INFINITY;
         !(excess <= 1) && !krylov->gave_up && lg_count_step(krylov, 1);) {
        excess = take_step(&s, w.data);
        lg_judge_progress(krylov, excess, 1);
    }
}
