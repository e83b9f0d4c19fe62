/* One cycle of coordinate descent over the members, for up to LG_LANES λ.
 *
 * The lines hold the fits u, less a multiple of the roots, so that a column's dense part costs
 * nothing. Where D is coupled, they begin each cycle at Du/d, which gives the same gradients. */
#ifndef LG_CYCLE_H
#define LG_CYCLE_H

#include "solvers/newton/model.h"

typedef double lg_lane_values[LG_LANES];

typedef struct {
    lg_lane_values shift;     /* the multiple of the roots */
    lg_lane_values pull;      /* qᵀd·lines, with the shift */
    lg_lane_values intercept; /* Cox's too, which is taken out of the fits at the end */
    lg_lane_values last_intercept;
} lg_output_lines;

/* Sums over a cycle's steps. A step's *violation* is its size times its curvature. A group's is
 * only what it has along the gradient, but for the ridge terms' bound. */
typedef struct {
    lg_lane_values gain;    /* twice the objective's fall, about */
    lg_lane_values ratio;   /* the square of the largest violation over its l1 term */
    lg_lane_values skew;    /* the gap's terms for the angles between groups and their gradients */
    lg_lane_values fenchel; /* Σ violation²/l2 */
    lg_lane_values loose;   /* Σ violation², over the unpenalised */
    lg_lane_values turn;    /* above 0 if the cycle undid some of its momentum */
} lg_tally;

typedef struct {
    lg_model *model;
    int64_t count;  /* of λ; spare lanes repeat the last */
    lg_matrix fits; /* by column */
    lg_lane_values lambdas, momentum;
    lg_lane_values is_radial;    /* 1 if groups keep their directions, or 0 */
    bool is_returning;           /* the cycle goes back along the last, as part of the same step */
    double *w, *last_w, *linear; /* lines by slot */
    double *lines, *last_fits;
    double *rest;    /* if D is coupled, the fits less the lines */
    double *scratch; /* Cox's */
    double *pulls;   /* room for a cell's lines */
    lg_output_lines *outputs;
} lg_cycling;

static inline int lg_lanes_of(const lg_cycling *b) { return b->count > 1 ? LG_LANES : 1; }

LG_INLINE void lg_to_lines(lg_matrix m, int lanes, double *lines) {
    for (int64_t i = 0; i < m.rows; i++) {
        for (int l = 0; l < lanes; l++) {
            lines[i * lanes + l] = lg_column(m, lg_imin(l, m.cols - 1))[i];
        }
    }
}

LG_INLINE void lg_from_lines(const double *lines, int lanes, lg_matrix m) {
    for (int64_t i = 0; i < m.rows; i++) {
        for (int64_t l = 0; l < m.cols; l++) {
            lg_column(m, l)[i] = lines[i * lanes + l];
        }
    }
}

/* Its number sets the order of the steps. */
lg_tally lg_take_cycle(const lg_cycling *b, int64_t number);
/* classes.c: for the multinomial without groups, between cycles. */
void lg_centre_classes(const lg_cycling *b);
/* Writes the weights and the fits by column. */
void lg_end_cycles(lg_cycling *b, lg_matrix w);

#endif
