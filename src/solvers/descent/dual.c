/* With ridge terms the weights are a function of the residual, and the dual is smooth. Where far
 * more features are active than there are rows, it is also well conditioned. This is Polak and
 * Ribière's method on the residual's correction φ, with a line search to the top. */
#include "solvers/descent/correction.h"

enum { SEARCHES = 3 };
/* An excess under this share of the fit is its rounding. */
static const float ROUNDING = 2e-6F;

typedef struct {
    const lg_correction *c;
    /* By rows. The excess, −φ − Zδ, is the dual's gradient. */
    float *excess, *old_excess, *phi, *direction;
    float *pull, *rate; /* Zᵀφ and Zᵀ·direction */
} dual;

/* Sets δ at these steps along the direction. Gives Σ rate·δ, and its derivative. */
LG_INLINE void follow(const dual *d, const float *steps, float *restrict along,
                      float *restrict bend, int width, bool bounded) {
    const lg_correction *c = d->c;
    LG_EACH_LANE(k, width) { along[k] = bend[k] = 0; }
    for (int64_t j = 0; j < c->z->count; j++) {
        const float *terms = c->terms + j * c->lines * width, ridge = c->ridge[j];
        const float *pull = d->pull + j * width, *rate = d->rate + j * width;
        float *restrict delta = c->delta + j * width;
        LG_EACH_LANE(k, width) {
            const float curvature = c->lambda[k] * ridge;
            const float best =
                lg_best_delta(terms + k, bounded, width, pull[k] + steps[k] * rate[k], curvature);
            int moves = best != terms[LG_TO_ZERO * width + k];
            if (bounded) {
                moves &= (best != terms[LG_TO_LOWER * width + k]) &
                         (best != terms[LG_TO_UPPER * width + k]);
            }
            along[k] += rate[k] * (best - delta[k]);
            bend[k] += moves ? rate[k] * rate[k] * (1 / curvature) : 0;
            delta[k] = best;
        }
    }
}

/* Newton's method on the slope, which falls, kept within the bracket so far. */
LG_INLINE void search(const dual *d, float *steps, int width, bool bounded) {
    float slope[LG_FLOAT_LANES], squares[LG_FLOAT_LANES], low[LG_FLOAT_LANES], high[LG_FLOAT_LANES];
    float along[LG_FLOAT_LANES], bend[LG_FLOAT_LANES];
    lg_lanes_inner(d->c->z, d->direction, d->excess, slope, width);
    lg_lanes_inner(d->c->z, d->direction, d->direction, squares, width);
    for (int k = 0; k < width; k++) {
        steps[k] = 0;
        low[k] = -INFINITY;
        high[k] = INFINITY;
    }
    for (int round = 0;; round++) {
        follow(d, steps, along, bend, width, bounded);
        if (round == SEARCHES) {
            return;
        }
        for (int k = 0; k < width; k++) {
            slope[k] -= along[k];
            *(slope[k] > 0 ? &low[k] : &high[k]) = steps[k];
            float next = squares[k] > 0 ? steps[k] + slope[k] / (squares[k] + bend[k]) : 0;
            next = next < low[k] || next > high[k] ? 0.5F * (low[k] + high[k]) : next;
            slope[k] -= (next - steps[k]) * squares[k];
            steps[k] = next;
        }
    }
}

/* to = keep·to + take·from, in each lane. */
LG_INLINE void combine(float *restrict to, const float *keep, const float *from, const float *take,
                       int64_t lines, int width) {
    for (int64_t i = 0; i < lines; i++) {
        LG_EACH_LANE(k, width) {
            to[i * width + k] = keep[k] * to[i * width + k] + take[k] * from[i * width + k];
        }
    }
}

static void find_excess(const dual *d) {
    const int64_t length = lg_lane_rows(d->c->z->rows) * d->c->width;
    memcpy(d->old_excess, d->excess, (size_t)length * sizeof *d->excess);
    lg_lanes_fit(d->c->z, d->c->delta, d->excess, d->c->width);
    for (int64_t i = 0; i < length; i++) {
        d->excess[i] -= d->phi[i];
    }
}

/* The last correction's residual is off the weights' own by the excess that it left. */
static dual begin(const lg_correction *c) {
    const int64_t rows = lg_lane_rows(c->z->rows) * c->width, columns = c->z->count * c->width;
    const dual d = {c,
                    c->by_row,
                    c->by_row + rows,
                    c->by_row + 2 * rows,
                    c->by_row + 3 * rows,
                    c->by_column,
                    c->by_column + columns};
    const int64_t kept = c->goes_on ? rows : 0;
    memset(c->by_row + kept, 0, (size_t)(LG_SPARE_BY_ROW * rows - kept) * sizeof(float));
    memset(c->by_column, 0, (size_t)(2 * columns) * sizeof(float));
    memset(c->delta, 0, (size_t)columns * sizeof(float));
    for (int64_t i = 0; i < kept; i++) {
        d.phi[i] = -d.excess[i];
    }
    if (c->goes_on) {
        lg_lanes_correlate(c->z, d.phi, d.pull, c->width);
    }
    return d;
}

LG_INLINE void ascend(lg_correction *c, int width, bool bounded) {
    const dual d = begin(c);
    const int64_t rows = lg_lane_rows(c->z->rows);
    float ones[LG_FLOAT_LANES], steps[LG_FLOAT_LANES] = {0}, first[LG_FLOAT_LANES] = {0},
                                before[LG_FLOAT_LANES] = {0};
    float now[LG_FLOAT_LANES], shared[LG_FLOAT_LANES], reach[LG_FLOAT_LANES], keep[LG_FLOAT_LANES];
    follow(&d, steps, now, shared, width, bounded);
    for (c->passes = 1;; c->passes++) {
        find_excess(&d);
        lg_lanes_inner(c->z, d.excess, d.excess, now, width);
        lg_lanes_inner(c->z, d.excess, d.old_excess, shared, width);
        lg_lanes_inner(c->z, d.phi, d.phi, reach, width);
        bool is_enough = true;
        for (int k = 0; k < width; k++) {
            ones[k] = 1;
            first[k] = c->passes == 1 ? now[k] : first[k];
            keep[k] = before[k] > 0 && now[k] > shared[k] ? (now[k] - shared[k]) / before[k] : 0;
            before[k] = now[k];
            is_enough &= c->gain[k] >= 1 || !(now[k] > c->gain[k] * c->gain[k] * first[k]) ||
                         now[k] < ROUNDING * ROUNDING * reach[k];
        }
        if (is_enough || c->passes >= c->most_passes) {
            return;
        }
        combine(d.direction, keep, d.excess, ones, rows, width);
        lg_lanes_correlate(c->z, d.direction, d.rate, width);
        search(&d, steps, width, bounded);
        combine(d.phi, ones, d.direction, steps, rows, width);
        combine(d.pull, ones, d.rate, steps, c->z->count, width);
    }
}

LG_VECTORISED void lg_correct_by_dual(lg_correction *c) { LG_FOR_SHAPE_OF(c, ascend); }
