/* The arithmetic of one element and of one column, compiled by both back ends.
 *
 * A kernel adds the loop, or the grid of threads, and the reductions. Everything here lets a NaN
 * through to a sum, so that a fault cannot pass for an answer.
 */
#ifndef LG_ARITHMETIC_H
#define LG_ARITHMETIC_H

#include <math.h>
#include <stdbool.h>
#include <stdint.h>

#ifdef __CUDACC__
#define LG_INLINE static __host__ __device__ __forceinline__
#else
#define LG_INLINE static inline __attribute__((always_inline))
#endif

LG_INLINE double lg_max(double a, double b) { return a > b ? a : b; }
LG_INLINE double lg_min(double a, double b) { return a < b ? a : b; }

/* ---- Staging ---- */

/* A column's shift is its first sample plus the mean of sample − first, over this many rows. It is
 * near enough to the mean for one stable pass, and equals a constant column exactly. */
enum { LG_SHIFT_SAMPLES = 8 };

LG_INLINE int64_t lg_shift_row(int sample, int64_t rows) {
    return (2 * sample + 1) * rows / (2 * (int64_t)LG_SHIFT_SAMPLES);
}

LG_INLINE double lg_shift_of(const double samples[LG_SHIFT_SAMPLES]) {
    double sum = 0;
    for (int sample = 0; sample < LG_SHIFT_SAMPLES; sample++) {
        sum += samples[sample] - samples[0];
    }
    return samples[0] + sum / LG_SHIFT_SAMPLES;
}

/* Sums over one column of d = x − shift, with row weights v whose mean is 1. */
typedef struct {
    double shift;
    double sum;        /* Σ v·d */
    double squares;    /* Σ v·d² */
    double spread;     /* Σ √v·|d|, which is 0 only for a constant column */
    double with_y;     /* Σ √v·d·y */
    double with_probe; /* Σ √v·d·probe */
} lg_moments;

LG_INLINE void lg_add_moments(lg_moments *to, lg_moments from) {
    to->sum += from.sum;
    to->squares += from.squares;
    to->spread += from.spread;
    to->with_y += from.with_y;
    to->with_probe += from.with_probe;
}

/* The staged column is √v·(x − centre)·scale. It has norm 1, or is all zero with scale 0. */
typedef struct {
    double centre, scale;
} lg_scaling;

LG_INLINE double lg_centred_squares(const lg_moments *m, int64_t rows) {
    return lg_max(m->squares - m->sum * (m->sum / (double)rows), 0);
}

LG_INLINE lg_scaling lg_scaling_of(const lg_moments *m, int64_t rows, bool centred) {
    const double mean = m->shift + m->sum / (double)rows;
    const double squares = lg_centred_squares(m, rows) + (centred ? 0 : (double)rows * mean * mean);
    lg_scaling scaling;
    scaling.centre = centred ? mean : 0;
    scaling.scale = squares > 0 ? 1 / sqrt(squares) : 0;
    return scaling;
}

/* A target's weighted mean, or 0 without an intercept, and its squares about that. Each pass but
 * the last moves the centre by the mean that is left, so the second removes the first one's
 * rounding. */
typedef struct {
    double centre, squares;
} lg_centring;
enum { LG_CENTRING_PASSES = 3 };

/* ---- Penalties ---- */

/* A feature's penalty is λ·(l1·|w| + ½·l2·w²), and lower ≤ w ≤ upper, an interval that holds 0.
 * Unless it is `general`, l1 > 0 and the rest play no part: kernels are compiled for each case. */
typedef struct {
    double l1, l2, lower, upper;
    bool general;
} lg_penalty;

LG_INLINE lg_penalty lg_plain_penalty(double l1) {
    const lg_penalty p = {l1, 0, -INFINITY, INFINITY, false};
    return p;
}

/* Stands for infinity where that must survive a product with 0. */
#define LG_HUGE 1e200

/* Throughout, "gradient" is a feature's product with the residual, less λ·l2·w where it says
 * "net". This is the net gradient without the part that a bound holds back; with it, the gap has
 * the plain lasso's formula. */
LG_INLINE double lg_unbound(lg_penalty p, double lambda, double w, double net) {
    if (!p.general) {
        return net;
    }
    const double below_upper = w >= p.upper ? lg_min(lambda * p.l1, net) : net;
    return w <= p.lower ? lg_max(-lambda * p.l1, below_upper) : below_upper;
}

/* How far that is from what optimality asks of it. */
LG_INLINE double lg_violation(lg_penalty p, double lambda, double w, double unbound) {
    const double bound = lambda * p.l1;
    return w == 0 ? lg_max(0, fabs(unbound) - bound) : fabs(unbound - (w > 0 ? bound : -bound));
}

/* ---- FISTA ---- */

LG_INLINE double lg_soft_threshold(double value, double threshold) {
    return value - lg_max(lg_min(value, threshold), -threshold);
}

/* One feature of a block, whose linear term at λ is constant + λ·slope. A block holds one array of
 * each field in this order; for the plain lasso, only the first LG_PLAIN_FIELDS. */
enum { LG_CONSTANT, LG_SLOPE, LG_PENALTY, LG_CURVATURE, LG_PLAIN_FIELDS };
enum { LG_RIDGE = LG_PLAIN_FIELDS, LG_LOWER, LG_UPPER, LG_SENSITIVITY, LG_FEATURE_FIELDS };
typedef struct {
    double constant, slope;
    double curvature; /* the Gram matrix's diagonal, floored above 0; steps are divided by it */
    lg_penalty penalty;
    double sensitivity; /* the rise in λ that a unit of violation is worth: 1/l1 if l1 > 0 */
} lg_feature;

LG_INLINE lg_feature lg_feature_at(const double *fields, int64_t ld, int64_t i, bool general) {
    lg_feature f = {fields[i + LG_CONSTANT * ld], fields[i + LG_SLOPE * ld],
                    fields[i + LG_CURVATURE * ld], lg_plain_penalty(fields[i + LG_PENALTY * ld]),
                    0};
    if (general) {
        f.penalty.l2 = fields[i + LG_RIDGE * ld];
        f.penalty.lower = fields[i + LG_LOWER * ld];
        f.penalty.upper = fields[i + LG_UPPER * ld];
        f.penalty.general = true;
        f.sensitivity = fields[i + LG_SENSITIVITY * ld];
    }
    return f;
}

/* The state of one λ. All doubles, so that it is a column of a matrix. */
typedef struct {
    double lambda;
    double objective;  /* a lower bound on the whole problem's objective at this λ */
    double target;     /* the column stops once gap ≤ target ... */
    double budget;     /* ... or iterations ≥ budget */
    double momentum;   /* Nesterov's t; start at 0 */
    double lipschitz;  /* start at 1 */
    double gap;        /* bounds the whole problem's relative gap; start at infinity */
    double iterations; /* start at 0 */
    double finished;   /* start at 0; once it is 1, kernels leave the column alone */
} lg_fista_column;
enum { LG_FISTA_FIELDS = 9 };

/* A feature's weight w and product q = (Gw), now and at the last accepted iterate. */
typedef struct {
    double w, q, last_w, last_q;
} lg_iterate;

/* The ridge term and the column's own share of the linear term count as part of q. */
LG_INLINE double lg_whole_product(lg_feature f, double w, double q, double offset, double lambda) {
    return f.penalty.general ? q + lambda * f.penalty.l2 * w - offset : q;
}

LG_INLINE double lg_curvature(lg_feature f, double lambda) {
    return f.penalty.general ? f.curvature + lambda * f.penalty.l2 : f.curvature;
}

/* Reductions over a column's features. `ratio` is a maximum and the others are sums. */
typedef struct {
    double rise;     /* of the objective since the last iterate */
    double bend;     /* Δw·GΔw */
    double distance; /* Σ curvature·Δw² */
    double l1;       /* Σ l1·|w| */
    double gain;     /* gradient·w */
    double fenchel;  /* λ × the gap at the unscaled residual; huge without ridge terms */
    double ratio;    /* max |gradient| / l1 */
} lg_fista_sums;

/* One feature's terms of those reductions. */
LG_INLINE lg_fista_sums lg_fista_terms(lg_feature f, lg_iterate x, double lambda) {
    const lg_penalty p = f.penalty;
    const double net = f.constant + lambda * f.slope - x.q;
    const double gradient = lg_unbound(p, lambda, x.w, net), step = x.w - x.last_w;
    lg_fista_sums terms;
    terms.bend = step * (x.q - x.last_q);
    terms.rise = lambda * p.l1 * (fabs(x.w) - fabs(x.last_w)) - step * net - 0.5 * terms.bend;
    terms.distance = lg_curvature(f, lambda) * step * step;
    terms.l1 = p.l1 * fabs(x.w);
    terms.gain = gradient * x.w;
    if (p.general) {
        const double violation = lg_violation(p, lambda, x.w, gradient);
        const double without_ridge = p.l1 > 0 ? LG_HUGE : violation * violation * f.sensitivity;
        terms.fenchel = p.l2 > 0 ? 0.5 * violation * violation / p.l2 : without_ridge;
        terms.gain = p.l1 > 0 ? terms.gain : -fabs(terms.gain); /* so that no term is negative */
        terms.ratio = lg_max(0, lambda + (fabs(gradient) - lambda * p.l1) * f.sensitivity);
    } else {
        terms.fenchel = LG_HUGE;
        terms.ratio = fabs(gradient) / p.l1;
    }
    return terms;
}

/* What every feature of a column does next. */
typedef struct {
    bool retreat; /* go back to the last iterate first */
    double beta;  /* the weight of momentum */
    double step;  /* about 1/lipschitz, or 0 to stay put because the column has finished */
} lg_fista_move;

/* Judges the current iterate of an unfinished column and updates the column's state. An iterate
 * that raised the objective is dropped and momentum restarts; if the step was too long for the
 * curvature it met, the column's Lipschitz estimate rises, at most to the trace `features`. */
LG_INLINE lg_fista_move lg_fista_decide(lg_fista_column *column, lg_fista_sums sums,
                                        double features) {
    const double shrink = sums.ratio > column->lambda ? column->lambda / sums.ratio : 1;
    /* 1 − shrink covers the residual's and the eliminated features' terms of the gap. */
    const double gap =
        lg_min(sums.fenchel / (column->lambda * column->objective),
               (1 - shrink) + (column->lambda * sums.l1 - shrink * sums.gain) / column->objective);
    const bool first = column->momentum == 0;
    lg_fista_move move;
    move.retreat = !first && sums.rise > 0 && !(gap <= column->target);
    move.beta = 0;
    move.step = 0;
    if (!move.retreat) {
        column->gap = gap;
    }
    if (column->gap <= column->target || column->iterations >= column->budget) {
        column->finished = 1;
        return move;
    }
    column->iterations += 1;
    if (!first && sums.bend > column->lipschitz * sums.distance) {
        column->lipschitz = lg_min(1.25 * sums.bend / sums.distance, features);
    }
    /* A column that takes long is ill-conditioned. It gains from building momentum faster, from
     * keeping half of it at a restart, and from steps near the 4/3 that momentum can bear. On large
     * sparse problems that saves a third of the iterations. */
    const bool greedy = column->iterations > 24;
    if (first || move.retreat) {
        /* The next step has no momentum. After two such steps in a row fail, the cause is
         * rounding, and momentum 0 accepts the next one unjudged. */
        const double kept = greedy ? lg_max(0.5 * column->momentum, 1) : 1;
        column->momentum = column->momentum == 1 && column->lipschitz >= features ? 0 : kept;
    } else {
        const double t = column->momentum;
        column->momentum = greedy ? t + 2 : 0.5 + sqrt(0.25 + t * t);
        move.beta = (greedy ? t + 0.5 : t - 1) / column->momentum;
    }
    move.step = (greedy ? 1.3 : 1) / column->lipschitz;
    return move;
}

/* The feature's next state; its q is stale until the next product with G. */
LG_INLINE lg_iterate lg_fista_advance(lg_feature f, lg_iterate x, double lambda,
                                      lg_fista_move move) {
    const double w = move.retreat ? x.last_w : x.w;
    const double q = move.retreat ? x.last_q : x.q;
    const double gradient = f.constant + lambda * f.slope - (q + move.beta * (q - x.last_q));
    const double step = move.step / lg_curvature(f, lambda);
    lg_iterate next;
    next.w = lg_soft_threshold(w + move.beta * (w - x.last_w) + step * gradient,
                               step * lambda * f.penalty.l1);
    if (f.penalty.general) {
        next.w = lg_min(f.penalty.upper, lg_max(f.penalty.lower, next.w));
    }
    next.q = q;
    next.last_w = w;
    next.last_q = q;
    return next;
}

/* ---- The elastic net ---- */

/* How far the weights w are from the lagged ones that gave their linear term. */
typedef struct {
    double moved; /* Σ ridge·(w − lagged)² */
    double size;  /* Σ ridge·w² */
} lg_lag;

LG_INLINE lg_lag lg_lag_terms(double w, double lagged, double ridge) {
    const lg_lag terms = {ridge * (w - lagged) * (w - lagged), ridge * w * w};
    return terms;
}

/* ---- Certificates and screening ---- */

/* The point (1 − t)·column[from] + t·column[to]. */
typedef struct {
    int32_t from, to;
    double t;
} lg_blend;

LG_INLINE double lg_mix(double from, double to, double t) { return from + t * (to - from); }

/* A solution at λ, to be measured against another. */
typedef struct {
    lg_blend other;
    double lambda;
} lg_comparison;

/* The features of a measurement have one array of each term, in this order; for the plain lasso,
 * only the first LG_PLAIN_TERMS. */
enum { LG_TERM_LINEAR, LG_TERM_L1, LG_PLAIN_TERMS };
enum { LG_TERM_L2 = LG_PLAIN_TERMS, LG_TERM_LOWER, LG_TERM_UPPER, LG_TERMS };

LG_INLINE lg_penalty lg_penalty_at(const double *terms, int64_t ld, int64_t i, bool general) {
    lg_penalty p = lg_plain_penalty(terms[i + LG_TERM_L1 * ld]);
    if (general) {
        p.l2 = terms[i + LG_TERM_L2 * ld];
        p.lower = terms[i + LG_TERM_LOWER * ld];
        p.upper = terms[i + LG_TERM_UPPER * ld];
        p.general = true;
    }
    return p;
}

/* Reductions over one solution w, with gradient g and ĝ = lg_unbound of its net gradient. `ratio`
 * is a maximum and the others are sums. */
typedef struct {
    double l1;   /* Σ l1·|w| */
    double size; /* Σ |w| */
    double gain; /* ĝ·w */
    double fit;  /* (linear + g)·w, which is ‖y‖² − ‖residual‖² */
    double distance; /* (w − w̃)·(g̃ − g), which is ‖X(w − w̃)‖² for another solution w̃ */
    double apart; /* Σ |w − w̃| */
    double nonzeros;
    double ridge;   /* Σ l2·w² */
    double fenchel; /* Σ violation² / 2·l2, over the features with a ridge term */
    double loose;   /* Σ violation², over the unpenalised features */
    double ratio;   /* max |ĝ| / l1, over the features with an l1 term */
} lg_measures;

LG_INLINE lg_measures lg_measure_terms(double w, double g, double other_w, double other_g,
                                       double linear, lg_penalty p, double lambda) {
    const double unbound = lg_unbound(p, lambda, w, p.general ? g - lambda * p.l2 * w : g);
    lg_measures terms;
    terms.l1 = p.l1 * fabs(w);
    terms.size = fabs(w);
    terms.gain = unbound * w;
    terms.fit = (linear + g) * w;
    terms.distance = (w - other_w) * (other_g - g);
    terms.apart = fabs(w - other_w);
    terms.nonzeros = w != 0 ? 1 : 0;
    terms.ridge = terms.fenchel = terms.loose = 0;
    terms.ratio = fabs(unbound) / p.l1;
    if (p.general) {
        const double violation = lg_violation(p, lambda, w, unbound);
        terms.ridge = p.l2 * w * w;
        terms.fenchel = p.l2 > 0 ? 0.5 * violation * violation / p.l2 : 0;
        terms.loose = p.l1 + p.l2 > 0 ? 0 : violation * violation;
        terms.ratio = p.l1 > 0 ? terms.ratio : 0;
    }
    return terms;
}

/* One column's part of a screening test. */
typedef struct {
    double lambda, margin; /* λ > 0 */
} lg_limit;

/* Whether a value, give or take the margin, is strictly between λ·lower and λ·upper. */
LG_INLINE bool lg_within(double value, lg_limit limit, double lower, double upper) {
    return (bool)((int)(value - limit.margin > limit.lambda * lower) &
                  (int)(value + limit.margin < limit.lambda * upper));
}

#endif
