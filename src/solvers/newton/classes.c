/* Adding one number to a feature's weights in all classes changes no probability. Only the penalty
 * tells those points apart, so single steps creep among them, and this goes straight there. The
 * fits are left as they were, since nothing that reads them can tell. */
#include "solvers/newton/cycle.h"

typedef struct {
    lg_lane_values slope;      /* of the penalty, with weights of 0 left out */
    lg_lane_values kinks;      /* which add this, in either direction */
    lg_lane_values rise, fall; /* how far it is to the next kink or bound */
} outlook;

LG_INLINE void add_class(outlook *o, lg_penalty p, const double *w, int lanes) {
#pragma omp simd
    for (int l = 0; l < lanes; l++) {
        const double size = p.l1 > 0 ? fabs(w[l]) : LG_HUGE;
        o->slope[l] += p.l2 * w[l] + (w[l] != 0 ? copysign(p.l1, w[l]) : 0);
        o->kinks[l] += w[l] != 0 ? 0 : p.l1;
        o->rise[l] = lg_min(o->rise[l], lg_min(p.upper - w[l], w[l] < 0 ? size : LG_HUGE));
        o->fall[l] = lg_min(o->fall[l], lg_min(w[l] - p.lower, w[l] > 0 ? size : LG_HUGE));
    }
}

/* `slots` are the feature's, `step` apart. */
LG_INLINE void centre(const lg_cycling *b, const int32_t *slots, int64_t step, int lanes) {
    const int64_t classes = b->model->set->loss->rows.outputs;
    const lg_penalty p = b->model->q.penalties[*slots];
    outlook o = {0};
    lg_lane_values shift;
    for (int l = 0; l < lanes; l++) {
        o.rise[l] = o.fall[l] = LG_HUGE;
    }
    for (int64_t k = 0; k < classes; k++) {
        add_class(&o, p, b->w + slots[k * step] * (int64_t)lanes, lanes);
    }
    const double reach = 1 / ((double)classes * p.l2 + 1 / LG_HUGE);
    const double noise = p.l2 > 0 ? 0 : 0.5 * p.l1; /* the slope is a multiple of l1 then */
#pragma omp simd
    for (int l = 0; l < lanes; l++) {
        const double free = lg_max(0, fabs(o.slope[l]) - o.kinks[l] - noise) * reach;
        shift[l] = o.slope[l] > 0 ? -lg_min(free, o.fall[l]) : lg_min(free, o.rise[l]);
    }
    for (int64_t k = 0; k < classes; k++) {
        const int64_t at = slots[k * step] * (int64_t)lanes;
#pragma omp simd
        for (int l = 0; l < lanes; l++) {
            b->w[at + l] = lg_max(p.lower, lg_min(p.upper, b->w[at + l] + shift[l]));
            b->last_w[at + l] += shift[l];
        }
    }
}

LG_VECTORISED void lg_centre_classes(const lg_cycling *b) {
    const lg_variables *set = b->model->set;
    const int64_t cols = set->problem->cols;
    for (int64_t column = set->roots; column < set->columns; column++) {
        const int32_t *slots = set->slot + set->feature[column];
        int64_t members = 0;
        while (members < set->loss->rows.outputs && slots[members * cols] >= 0) {
            members++;
        }
        if (members < set->loss->rows.outputs) {
            continue;
        }
        if (b->count > 1) {
            centre(b, slots, cols, LG_LANES);
        } else {
            centre(b, slots, cols, 1);
        }
    }
}
