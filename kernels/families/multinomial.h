/* The multinomial loss, for a run of at most LG_RUN rows. Its curvature is diag(p) − p·pᵀ. */
#ifndef LG_MULTINOMIAL_H
#define LG_MULTINOMIAL_H

#include "families/pass.h"

/* A probability is exp(η − top)·share. */
typedef struct {
    double top[LG_RUN], share[LG_RUN];
} lg_softmax;

LG_INLINE double lg_eta_of(const lg_loss_rows *rows, const double *fit, int64_t i, int64_t k) {
    return lg_row_offsets(rows, k)[i] +
           fit[k * rows->rows + i] * lg_row_field(rows, LG_ROW_INVERSE)[i];
}

/* How far η is below the top. The compiler may fuse η's product in one place and not in another, so
 * a difference within its rounding is none. */
LG_INLINE double lg_depth_of(const lg_softmax *s, int64_t i, double eta) {
    const double depth = s->top[i] - eta, rounding = 5e-16;
    return depth < rounding * fabs(eta) ? 0 : depth;
}

LG_INLINE void lg_find_softmax(lg_softmax *s, const lg_loss_rows *rows, const double *fit,
                               int64_t first, int64_t count) {
    for (int64_t i = 0; i < count; i++) {
        s->top[i] = -INFINITY;
        s->share[i] = 0;
    }
    for (int64_t k = 0; k < rows->outputs; k++) {
        for (int64_t i = 0; i < count; i++) {
            s->top[i] = lg_max(s->top[i], lg_eta_of(rows, fit, first + i, k));
        }
    }
    for (int64_t k = 0; k < rows->outputs; k++) {
        for (int64_t i = 0; i < count; i++) {
            s->share[i] += lg_exp(-lg_depth_of(s, i, lg_eta_of(rows, fit, first + i, k)));
        }
    }
    for (int64_t i = 0; i < count; i++) {
        s->share[i] = 1 / s->share[i];
    }
}

/* Each row's mean over the classes, by the frozen probabilities. It is the sum of two parts, so
 * that a row's bends add up to 0 however large its fits are. */
typedef struct {
    double first[LG_RUN], rest[LG_RUN];
} lg_class_means;

LG_INLINE double lg_centred_fit(const lg_class_means *means, int64_t i, double fit) {
    return (fit - means->first[i]) - means->rest[i];
}

LG_INLINE void lg_find_class_means(lg_class_means *means, const lg_loss_rows *rows,
                                   const double *fit, int64_t first, int64_t count) {
    for (int64_t i = 0; i < count; i++) {
        means->first[i] = means->rest[i] = 0;
    }
    for (int64_t k = 0; k < rows->outputs; k++) {
        for (int64_t i = 0; i < count; i++) {
            means->first[i] +=
                lg_row_curvatures(rows, k)[first + i] * fit[k * rows->rows + first + i];
        }
    }
    for (int64_t k = 0; k < rows->outputs; k++) {
        for (int64_t i = 0; i < count; i++) {
            means->rest[i] += lg_row_curvatures(rows, k)[first + i] *
                              (fit[k * rows->rows + first + i] - means->first[i]);
        }
    }
}

LG_INLINE lg_pass_sums lg_weigh_classes(const lg_loss_rows *rows, lg_pass_column c, int64_t first,
                                        int64_t count, bool has_next) {
    const double *roots = lg_row_field(rows, LG_ROW_ROOT) + first;
    const double *inverses = lg_row_field(rows, LG_ROW_INVERSE) + first;
    const double *y = lg_row_field(rows, LG_ROW_Y) + first;
    const double classes = (double)rows->outputs;
    lg_softmax s;
    lg_class_means means;
    double strays[LG_RUN], shifts[LG_RUN], totals[LG_RUN];
    lg_find_softmax(&s, rows, c.fit, first, count);
    lg_find_class_means(&means, rows, c.fit, first, count);
    for (int64_t i = 0; i < count; i++) {
        strays[i] = shifts[i] = totals[i] = 0;
    }
    double loss = 0, gap = 0, stray = 0, squares = 0, distance = 0;
    for (int64_t k = 0; k < rows->outputs; k++) {
        const double *offsets = lg_row_offsets(rows, k) + first;
        const double *frozen = lg_row_curvatures(rows, k) + first;
        const int64_t at = k * rows->rows + first;
        const double label = (double)k;
        LG_SUMMING
        for (int64_t i = 0; i < count; i++) {
            const double u = c.fit[at + i],
                         depth = lg_depth_of(&s, i, offsets[i] + u * inverses[i]);
            const double p = lg_exp(-depth) * s.share[i], observed = y[i] == label ? 1 : 0;
            const double bent = frozen[i] * lg_centred_fit(&means, i, u);
            const double theta = lg_mixed(c.response, at + i) - bent;
            const double apart = theta - lg_mixed(c.reference, at + i);
            const double shift = (observed - p) - theta * inverses[i];
            const lg_row_dual dual = lg_divergence(p, depth + classes, shift);
            loss += roots[i] * roots[i] * observed * depth;
            gap += roots[i] * roots[i] * dual.gap;
            squares += theta * theta;
            distance += apart * apart;
            strays[i] -= dual.stray;
            totals[i] += shift;
            shifts[i] = lg_max(shifts[i], fabs(shift));
            c.fit[at + i] = theta;
            if (has_next) {
                c.next[at + i] = roots[i] * (observed - p) + bent;
            }
        }
    }
    /* The likeliest class makes up for what strayed, as it has at least 1/classes to give. */
    LG_SUMMING
    for (int64_t i = 0; i < count; i++) {
        strays[i] += fabs(totals[i]); /* which is rounding */
        const double weight = roots[i] * roots[i], taken = strays[i] + shifts[i];
        loss -= weight * lg_log(s.share[i]);
        gap += weight * classes * strays[i] * (taken + shifts[i]);
        stray +=
            weight * (taken <= s.share[i] ? strays[i] * strays[i] : 4 * classes * taken * taken);
    }
    const lg_pass_sums sums = {loss, gap, stray, squares, distance};
    return sums;
}

#endif
