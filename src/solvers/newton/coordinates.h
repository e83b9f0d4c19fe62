/* The members' columns as coordinate descent takes them: one at a time, on the host, against the
 * fits of several λ at once. Those lie side by side, a *line* of them for each row, so that an
 * entry of X costs one vector operation.
 *
 * A column is s − offset·q, where q is the roots and s is sparse if X is. The curvature is a weight
 * d for each row. Where D couples rows or outputs, d only bounds it. */
#ifndef LG_COORDINATES_H
#define LG_COORDINATES_H

#include "base/lanes.h"
#include "solvers/newton/cells.h"

typedef struct {
    const int32_t *rows; /* NULL for a run of them, from `first` */
    const double *values;
    int32_t count, output;
    int64_t first;
    double scale; /* s over the values */
    double offset;
    double overlap; /* sᵀdq */
    /* It moves along s − centre·q. Where an intercept can follow, that has no overlap. */
    double centre;
    double curvature; /* along that, or in a group a bound that serves all of it; −1 until known */
} lg_coordinate;

typedef struct {
    lg_variables *set;
    lg_coordinate *by_unit;
    double *weights; /* d, for each output's rows */
    double *masses;  /* qᵀdq, by output */
    lg_buffer room;
} lg_coordinates;

/* What a cycle over the members reads of X, or 0 if their columns are not at hand. */
double lg_coordinate_entries(const lg_variables *set);

/* At the present D. The cells are NULL without groups. */
bool lg_find_coordinates(lg_coordinates *all, lg_pool *pool, lg_variables *set,
                         const lg_cells *cells);
/* It is left until the first cycle has the column in cache. */
void lg_weigh_coordinate(const lg_coordinates *all, lg_coordinate *c);

static inline bool lg_is_coupled(const lg_loss *loss) {
    return loss->rows.family == LASSOGRID_COX || loss->rows.family == LASSOGRID_MULTINOMIAL;
}

/* Cox's loss is the same for every intercept, so it may be given one. */
static inline bool lg_has_intercept(const lg_variables *set, int64_t output) {
    return output < set->intercepts || set->loss->rows.family == LASSOGRID_COX;
}

static inline int64_t lg_row_at(const lg_coordinate *c, int64_t at) {
    return c->first + lg_listed(c->rows, at);
}

enum { LG_LONG_COLUMN = 256 }; /* which repays several vectors of sums */

/* out = sᵀd·lines. Here and below, `lanes` is a constant: 1 or LG_LANES. */
LG_INLINE void lg_gather_lines(const lg_coordinate *c, const double *d, const double *lines,
                               int lanes, double *out) {
    const int32_t *rows = c->rows;
    const double *values = c->values;
    const int64_t count = c->count;
    lg_lanes even = {0}, odd = {0}; /* two chains of additions, which overlap */
    int64_t at = 0;
    d += c->first;
    lines += c->first * lanes;
    if (lanes > 1) {
        for (; at + 2 <= count; at += 2) {
            const int64_t i = rows ? rows[at] : at, k = rows ? rows[at + 1] : at + 1;
            even += values[at] * d[i] * ((const lg_lanes *)lines)[i];
            odd += values[at + 1] * d[k] * ((const lg_lanes *)lines)[k];
        }
        if (at < count) {
            const int64_t i = rows ? rows[at] : at;
            even += values[at] * d[i] * ((const lg_lanes *)lines)[i];
        }
        *(lg_lanes *)out = c->scale * (even + odd);
        return;
    }
    double sum = 0;
    if (rows) {
        double second = 0, third = 0;
        for (; at + 3 <= count; at += 3) {
            sum += values[at] * d[rows[at]] * lines[rows[at]];
            second += values[at + 1] * d[rows[at + 1]] * lines[rows[at + 1]];
            third += values[at + 2] * d[rows[at + 2]] * lines[rows[at + 2]];
        }
        for (sum += second + third; at < count; at++) {
            sum += values[at] * d[rows[at]] * lines[rows[at]];
        }
    } else if (count < LG_LONG_COLUMN) {
#pragma omp simd reduction(+ : sum)
        for (int64_t i = 0; i < count; i++) {
            sum += values[i] * d[i] * lines[i];
        }
    } else {
#pragma omp simd reduction(+ : sum) simdlen(32)
        for (int64_t i = 0; i < count; i++) {
            sum += values[i] * d[i] * lines[i];
        }
    }
    *out = c->scale * sum;
}

/* lines += s·steps. */
LG_INLINE void lg_scatter_lines(const lg_coordinate *c, const double *steps, int lanes,
                                double *restrict lines) {
    const int32_t *rows = c->rows;
    const double *values = c->values;
    const int64_t count = c->count;
    const double first = c->scale * *steps;
    lines += c->first * lanes;
    if (lanes > 1) {
        const lg_lanes step = c->scale * *(const lg_lanes *)steps;
        for (int64_t at = 0; at < count; at++) {
            ((lg_lanes *)lines)[rows ? rows[at] : at] += values[at] * step;
        }
    } else if (rows) {
        for (int64_t at = 0; at < count; at++) {
            lines[rows[at]] += values[at] * first;
        }
    } else {
#pragma omp simd
        for (int64_t i = 0; i < count; i++) {
            lines[i] += values[i] * first;
        }
    }
}

#endif
