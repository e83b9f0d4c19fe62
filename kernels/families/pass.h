/* The rows' part of a pass, for the families whose rows are independent.
 *
 * A *fit* u is Zw, so η = offset + u/root, where root² is a row's share of the weight. The residual
 * is ρ = root·(y − mean), and D is the loss's curvature in u, frozen at some earlier fit. The
 * *response* e = ρ + D·u states the loss's quadratic model. At any later fit that model's residual
 * e − D·u is the *dual point* θ. With several outputs, each has its block of rows in all of these.
 */
#ifndef LG_PASS_H
#define LG_PASS_H

#include "families/binomial.h"
#include "families/gaussian.h"
#include "families/poisson.h"
#include "lassogrid.h"

/* A GPU's thread takes one row at a time, and a core a run of them. */
#ifdef __cplusplus
enum { LG_RUN = 1 };
#define LG_SUMMING
#else
enum { LG_RUN = 256 };
#define LG_SUMMING _Pragma("omp simd reduction(+ : loss, gap, stray, squares, distance)")
#endif

/* These are followed by an offset for each output, and then by each one's D: for the multinomial,
 * its probability. Last come the y and the constant of each joint target after the first. The
 * inverse of a root of 0 is 0. */
enum { LG_ROW_ROOT, LG_ROW_INVERSE, LG_ROW_Y, LG_ROW_CONSTANT, LG_ROW_FIELDS };

typedef struct {
    lassogrid_family family;
    int64_t rows, outputs;
    const double *fields; /* an array of each */
    int64_t ld;
} lg_loss_rows;

LG_INLINE const double *lg_row_field(const lg_loss_rows *rows, int64_t field) {
    return rows->fields + field * rows->ld;
}
LG_INLINE const double *lg_row_offsets(const lg_loss_rows *rows, int64_t output) {
    return lg_row_field(rows, LG_ROW_FIELDS + output);
}
LG_INLINE const double *lg_row_curvatures(const lg_loss_rows *rows, int64_t output) {
    return lg_row_field(rows, LG_ROW_FIELDS + rows->outputs + output);
}

/* The field of a target's y; its constant follows. */
LG_INLINE int64_t lg_target_field(const lg_loss_rows *rows, int64_t output) {
    return output == 0 ? (int64_t)LG_ROW_Y : LG_ROW_FIELDS + 2 * (rows->outputs + output - 1);
}

LG_INLINE lg_row_fit lg_single_fit(lassogrid_family family, double y, double constant, double eta) {
    return family == LASSOGRID_BINOMIAL  ? lg_binomial_fit(y, constant, eta)
           : family == LASSOGRID_POISSON ? lg_poisson_fit(y, constant, eta)
                                         : lg_gaussian_fit(y, eta);
}

typedef struct {
    const double *from, *to;
    double t;
} lg_mixture;

LG_INLINE double lg_mixed(lg_mixture m, int64_t i) { return lg_mix(m.from[i], m.to[i], m.t); }

typedef struct {
    double *fit;  /* becomes θ */
    double *next; /* receives the response at that fit, unless it is NULL. It may be the old one */
    lg_mixture response, reference;
} lg_pass_column;

typedef struct {
    double loss;
    double gap;      /* bounds the Fenchel–Young gap of a dual point that is ... */
    double stray;    /* ... at most this squared distance from θ */
    double squares;  /* ‖θ‖² */
    double distance; /* ‖θ − reference‖² */
} lg_pass_sums;

LG_INLINE void lg_add_pass_sums(lg_pass_sums *to, lg_pass_sums from) {
    to->loss += from.loss;
    to->gap += from.gap;
    to->stray += from.stray;
    to->squares += from.squares;
    to->distance += from.distance;
}

LG_INLINE lg_pass_sums lg_weigh_singles(const lg_loss_rows *rows, lg_pass_column c, int64_t first,
                                        int64_t count, lassogrid_family family, bool has_next) {
    const double *roots = lg_row_field(rows, LG_ROW_ROOT);
    const double *inverses = lg_row_field(rows, LG_ROW_INVERSE);
    double loss = 0, gap = 0, stray = 0, squares = 0, distance = 0;
    for (int64_t k = 0, at = 0; k < rows->outputs; k++, at += rows->rows) {
        const double *y = lg_row_field(rows, lg_target_field(rows, k)), *constants = y + rows->ld;
        const double *offsets = lg_row_offsets(rows, k), *curvatures = lg_row_curvatures(rows, k);
        LG_SUMMING
        for (int64_t i = first; i < first + count; i++) {
            const double root = roots[i], eta = offsets[i] + c.fit[at + i] * inverses[i];
            const double bent = curvatures[i] * c.fit[at + i];
            const double theta = lg_mixed(c.response, at + i) - bent;
            const double apart = theta - lg_mixed(c.reference, at + i);
            const lg_row_fit fit = lg_single_fit(family, y[i], constants[i], eta);
            const double shift = fit.miss - theta * inverses[i];
            const lg_row_dual dual = family == LASSOGRID_BINOMIAL  ? lg_binomial_dual(eta, shift)
                                     : family == LASSOGRID_POISSON ? lg_poisson_dual(eta, shift)
                                                                   : lg_gaussian_dual(shift);
            loss += root * root * fit.loss;
            gap += root * root * dual.gap;
            stray += root * root * dual.stray * dual.stray;
            squares += theta * theta;
            distance += apart * apart;
            c.fit[at + i] = theta;
            if (has_next) {
                c.next[at + i] = root * fit.miss + bent;
            }
        }
    }
    const lg_pass_sums sums = {loss, gap, stray, squares, distance};
    return sums;
}

#endif
