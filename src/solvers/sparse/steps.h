/* Solves min ½wᵀGw − c·w + λ·penalty by a sparse factor of G, on each thread of a team. */
#ifndef LG_SPARSE_STEPS_H
#define LG_SPARSE_STEPS_H

#include "solvers/sparse/factor.h"

/* The arrays are by place, but for the last. */
typedef struct {
    const lg_sparse_gram *gram;
    const double *terms; /* as lg_penalty_at takes them */
    const double *linear;
    lg_sparse_factor factor;
    double lambda, slack, damping;
    double fallen;    /* the objective, by the steps at this λ, if they have windows */
    int64_t steps;    /* that the last λ took */
    bool is_eventful; /* a kink stopped its first step */
    lg_range span;    /* the places that a step may move: all, or a window */
    double *w, *gradient, *step, *shift;
    double *from, *from_gradient; /* by moving place: where a step began */
    uint8_t *was_stopped;         /* by a kink, in the last step over all; and as much room again */
    lg_buffer room;
} lg_stepper;

enum { LG_MOST_STEPPERS = 8 };

/* Start it zeroed. */
typedef struct {
    int count;
    lg_stepper each[LG_MOST_STEPPERS];
    lg_matrix terms; /* the caller sets the penalties; the linear terms are its own to use */
    lg_buffer room;
} lg_steppers;

/* Up to `most` of them. False, with no error, if the factor would take over `most_work`. */
bool lg_open_steppers(lg_steppers *team, lg_pool *pool, const lg_sparse_gram *gram, int64_t most,
                      double most_work);

/* Goes from s->w until no gradient is off by more than `slack` of its penalty, or by rounding, and
 * returns whether it got there. Leaves the gradient at the best intercept. */
bool lg_solve_by_steps(lg_stepper *s, const double *linear, double lambda, double slack);

#endif
