/* Over-relaxed coordinate descent. After every MEMORY passes, Anderson's method extrapolates from
 * their steps, and each lane goes as far that way as lowers its objective. */
#include "solvers/descent/correction.h"

enum { MEMORY = LG_SPARE_BY_COLUMN - 1, SHARES = 4, SLIDING_PASSES = 2 * MEMORY };
/* A step is the relaxation over the curvature. That adapts by at most this much in a cycle, as the
 * squared difference of the last two steps is a small or a large share of the last. */
static const float ADAPTING = 0.15F;
static const float SMOOTH = 0.02F, SWINGING = 0.2F;
/* Steps under this share of δ are its rounding. */
static const float ROUNDING = 3e-6F;
/* Columns do not wait for each other's changes to the centring, until their squared means add up to
 * this. */
static const float MOST_HIDDEN = 0.02F;
static const double LONGEST_LEAP = 1e12; /* in steps */
static const float LONGEST_SLIDE = 4;    /* over the way so far */
static const double DAMPING = 1e-6;      /* of the steps' Gram matrix, for its rounding */

typedef struct {
    float step[LG_FLOAT_LANES], delta[LG_FLOAT_LANES]; /* squared norms */
} sizes;

/* In three turns of four, a lone λ passes over the weights that are 0. */
LG_INLINE sizes pass(lg_correction *c, int turn, int width, bool bounded) {
    const bool all = turn % 4 == 0;
    float *steps = c->by_column + turn * c->z->count * width;
    const lg_columns32 z = *c->z;
    const float stiffness = 1 / c->relaxation;
    sizes sums = {{0}, {0}};
    /* Small steps would be lost if each were added to the whole of the centring. */
    float centring[LG_FLOAT_LANES], added[LG_FLOAT_LANES] = {0}, shown[LG_FLOAT_LANES] = {0},
                                    hidden = 0;
    memcpy(centring, z.lag > 0 ? c->unseen[turn] : c->by_row + z.rows * width,
           (size_t)width * sizeof *centring);
    for (int64_t j = 0; j < z.count; j++) {
        const float *terms = c->terms + j * c->lines * width, ridge = c->ridge[j],
                    mean = z.level[j];
        const float curvature = (z.lag > 0 ? 1 - mean * mean : 1) * stiffness;
        float *restrict delta = c->delta + j * width, *restrict step = steps + j * width;
        if (width == 1 && !all && delta[0] == terms[LG_TO_ZERO]) {
            step[0] = 0;
            continue;
        }
        float pull[LG_FLOAT_LANES], moved[LG_FLOAT_LANES];
        lg_column_dot(&z, j, c->by_row, pull, width);
        LG_EACH_LANE(k, width) {
            pull[k] += curvature * delta[k] + mean * centring[k] + mean * shown[k];
            const float best =
                lg_best_delta(terms + k, bounded, width, pull[k], curvature + c->lambda[k] * ridge);
            const float change = step[k] = moved[k] = best - delta[k];
            delta[k] = best;
            added[k] += mean * change;
            sums.step[k] += change * change;
            sums.delta[k] += best * best;
        }
        if (width > 1 || moved[0] != 0) {
            lg_column_subtract(&z, j, moved, c->by_row, width);
        }
        hidden += mean * mean;
        if (hidden > MOST_HIDDEN) {
            LG_EACH_LANE(k, width) { shown[k] = added[k]; }
            hidden = 0;
        }
    }
    LG_EACH_LANE(k, width) {
        c->by_row[z.rows * width + k] += z.lag > 0 ? 0 : added[k];
        c->unseen[turn + 1][k] = z.lag * (centring[k] + added[k]);
    }
    return sums;
}

/* The Gram matrix of the steps' differences and the last step. Slow steps are nearly equal, so
 * their own would round away what tells them apart. */
LG_INLINE void multiply_steps(const lg_correction *c, float gram[MEMORY][MEMORY][LG_FLOAT_LANES],
                              int width) {
    const int64_t length = c->z->count * width;
    float sums[MEMORY * (MEMORY + 1) / 2][LG_FLOAT_LANES] = {{0}}, lines[MEMORY][LG_FLOAT_LANES];
    for (int64_t at = 0; at < length; at += width) {
#pragma GCC unroll 8
        for (int i = 0; i < MEMORY; i++) {
            const float *step = c->by_column + i * length + at;
            LG_EACH_LANE(k, width) {
                lines[i][k] = i < MEMORY - 1 ? step[length + k] - step[k] : step[k];
            }
#pragma GCC unroll 8
            for (int j = 0; j <= i; j++) {
                LG_EACH_LANE(k, width) {
                    sums[i * (i + 1) / 2 + j][k] += lines[i][k] * lines[j][k];
                }
            }
        }
    }
    for (int i = 0; i < MEMORY; i++) {
        memcpy(gram[i], sums[i * (i + 1) / 2], (size_t)(i + 1) * sizeof *sums);
    }
}

/* Fits the last step by the differences. The leap takes step i + 1 back as often as the fit uses
 * difference i, or stays put if there is no fit. */
static void blend_lane(float gram[MEMORY][MEMORY][LG_FLOAT_LANES], int lane,
                       float multiples[MEMORY][LG_FLOAT_LANES]) {
    double lower[MEMORY][MEMORY], *fit = lower[MEMORY - 1];
    for (int i = 0; i < MEMORY; i++) {
        for (int j = 0; j <= i; j++) {
            double rest = gram[i][j][lane] * (j == i ? 1 + DAMPING : 1);
            for (int k = 0; k < j; k++) {
                rest -= lower[i][k] * lower[j][k];
            }
            lower[i][j] =
                j < i ? rest / lower[j][j] : sqrt(lg_max(rest, DAMPING * gram[i][i][lane]));
        }
    }
    for (int i = MEMORY - 2; i >= 0; i--) {
        for (int j = i + 1; j < MEMORY - 1; j++) {
            fit[i] -= lower[j][i] * fit[j];
        }
        fit[i] /= lower[i][i];
    }
    bool is_sound = true; /* tiny steps underflow */
    for (int i = 0; i < MEMORY - 1; i++) {
        is_sound = is_sound && fabs(fit[i]) < LONGEST_LEAP;
    }
    for (int i = 1; i < MEMORY; i++) {
        multiples[i][lane] = is_sound ? (float)-fit[i - 1] : 0;
    }
}

LG_INLINE float share_of(int choice) { return 1.0F / (float)(1 << choice); }
LG_INLINE float above(float value, float floor) { return value > floor ? value : floor; }
LG_INLINE float below(float value, float ceiling) { return value < ceiling ? value : ceiling; }

/* Overwrites the first step with the leap, which leaves weights of 0 alone and keeps within the
 * bounds. Adds up what each share of it does to the columns' own terms. */
LG_INLINE void plan_leap(const lg_correction *c, float multiples[MEMORY][LG_FLOAT_LANES],
                         float rise[SHARES][LG_FLOAT_LANES], int width, bool bounded) {
    const int64_t length = c->z->count * width;
    for (int64_t j = 0; j < c->z->count; j++) {
        const float *terms = c->terms + j * c->lines * width, *delta = c->delta + j * width;
        float *steps = c->by_column + j * width;
        const float ridge = c->ridge[j];
        LG_EACH_LANE(k, width) {
            const float from = delta[k], zero = terms[LG_TO_ZERO * width + k];
            float leap = 0;
#pragma GCC unroll 8
            for (int i = 1; i < MEMORY; i++) {
                leap += multiples[i][k] * steps[i * length + k];
            }
            if (bounded) {
                leap = above(leap, terms[LG_TO_LOWER * width + k] - from);
                leap = below(leap, terms[LG_TO_UPPER * width + k] - from);
            }
            steps[k] = leap = from == zero ? 0 : leap;
#pragma GCC unroll 4
            for (int i = 0; i < SHARES; i++) {
                const float to = from + share_of(i) * leap;
                rise[i][k] +=
                    0.5F * c->lambda[k] * ridge * (to - from) * (to + from) -
                    terms[LG_IF_POSITIVE * width + k] * (above(to, zero) - above(from, zero)) -
                    terms[LG_IF_NEGATIVE * width + k] * (below(to, zero) - below(from, zero));
            }
        }
    }
}

LG_INLINE void add_shares(float *restrict to, const float *from, const float *shares, int64_t lines,
                          int width) {
    for (int64_t i = 0; i < lines; i++) {
        LG_EACH_LANE(k, width) { to[i * width + k] += shares[k] * from[i * width + k]; }
    }
}

/* Steps that repeat themselves should be longer, and steps that swing about shorter. */
static void adapt_relaxation(lg_correction *c, unsigned open,
                             float gram[MEMORY][MEMORY][LG_FLOAT_LANES]) {
    float votes = 0, lanes = 0;
    for (int k = 0; k < c->width; k++) {
        const float turn = gram[MEMORY - 2][MEMORY - 2][k], step = gram[MEMORY - 1][MEMORY - 1][k];
        lanes += (float)(open >> k & 1);
        votes +=
            (float)(open >> k & 1) * (float)((turn < SMOOTH * step) - (turn > SWINGING * step));
    }
    c->relaxation = below(above(c->relaxation + ADAPTING * votes / lanes, 1), c->most_relaxation);
}

/* Each lane takes the best of some shares of this blend of the steps. */
LG_INLINE void leap(lg_correction *c, float multiples[MEMORY][LG_FLOAT_LANES], float *shares,
                    int width, bool bounded) {
    float rise[SHARES][LG_FLOAT_LANES] = {{0}}, slope[LG_FLOAT_LANES], bend[LG_FLOAT_LANES];
    const int64_t rows = lg_lane_rows(c->z->rows);
    float *fit = c->by_row + rows * width;
    plan_leap(c, multiples, rise, width, bounded);
    lg_lanes_fit(c->z, c->by_column, fit, width);
    lg_lanes_inner(c->z, fit, c->by_row, slope, width);
    lg_lanes_inner(c->z, fit, fit, bend, width);
    for (int k = 0; k < width; k++) {
        float least = shares[k] = 0;
        for (int i = 0; i < SHARES; i++) {
            const float t = share_of(i), change = rise[i][k] + t * (slope[k] + 0.5F * t * bend[k]);
            shares[k] = change < least ? t : shares[k];
            least = below(change, least);
        }
    }
    add_shares(c->delta, c->by_column, shares, c->z->count, width);
    add_shares(c->by_row, fit, shares, rows, width);
}

LG_INLINE void extrapolate(lg_correction *c, unsigned open, int width, bool bounded) {
    float gram[MEMORY][MEMORY][LG_FLOAT_LANES], multiples[MEMORY][LG_FLOAT_LANES],
        shares[LG_FLOAT_LANES];
    multiply_steps(c, gram, width);
    adapt_relaxation(c, open, gram);
    for (int k = 0; k < width; k++) {
        blend_lane(gram, k, multiples);
    }
    leap(c, multiples, shares, width, bounded);
    for (int k = 0; k < width; k++) {
        c->unseen[0][k] = c->unseen[MEMORY][k];
        for (int i = 1; i < MEMORY && shares[k] > 0; i++) {
            c->unseen[0][k] +=
                shares[k] * multiples[i][k] * (c->unseen[i + 1][k] - c->unseen[i][k]);
        }
    }
}

/* Among columns that are dependent, or nearly, weights slide a long way at a steady pace.
 * Anderson's method sees too little of that, so this carries on the way that they have come since
 * `mark`. */
LG_INLINE void slide(lg_correction *c, const float *mark, int width, bool bounded) {
    const int64_t length = c->z->count * width;
    float multiples[MEMORY][LG_FLOAT_LANES] = {{0}}, shares[LG_FLOAT_LANES];
    for (int64_t i = 0; i < length; i++) {
        c->by_column[length + i] = c->delta[i] - mark[i];
    }
    LG_EACH_LANE(k, width) { multiples[1][k] = LONGEST_SLIDE; }
    leap(c, multiples, shares, width, bounded);
}

/* Takes the lanes that have gained enough out of `open`, which has a bit for each. */
static unsigned close_lanes(const lg_correction *c, unsigned open, const sizes *first,
                            const sizes *now) {
    for (int k = 0; k < c->width; k++) {
        if (!(now->step[k] > c->gain[k] * c->gain[k] * first->step[k] &&
              now->step[k] > ROUNDING * ROUNDING * now->delta[k])) {
            open &= ~(1U << k);
        }
    }
    return open;
}

LG_INLINE void descend(lg_correction *c, int width, bool bounded) {
    const int64_t length = c->z->count * width;
    memset(c->delta, 0, (size_t)length * sizeof *c->delta);
    memset(c->by_row, 0, (size_t)(lg_lane_rows(c->z->rows) * width) * sizeof *c->by_row);
    sizes first = {{0}, {0}};
    unsigned open = (1U << width) - 1;
    for (c->passes = 0;;) {
        const int turn = c->passes++ % MEMORY;
        const sizes now = pass(c, turn, width, bounded);
        first = c->passes == 1 ? now : first;
        open = close_lanes(c, open, &first, &now);
        if (c->passes >= c->most_passes || open == 0) {
            for (int k = 0; k < width; k++) {
                c->gained =
                    above(sqrtf(now.step[k] / first.step[k]) * (float)(c->gain[k] < 1), c->gained);
            }
            return;
        }
        if (turn == MEMORY - 1) {
            extrapolate(c, open, width, bounded);
        }
        float *mark = c->by_column + MEMORY * length;
        if (c->passes == SLIDING_PASSES) {
            memcpy(mark, c->delta, (size_t)length * sizeof *mark);
        } else if (c->passes % SLIDING_PASSES == 0) {
            slide(c, mark, width, bounded);
        }
    }
}

LG_VECTORISED void lg_correct_by_coordinates(lg_correction *c) { LG_FOR_SHAPE_OF(c, descend); }
