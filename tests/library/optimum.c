#include "optimum.h"

#include "selection.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#ifdef __SIZEOF_FLOAT128__
typedef __float128 quad;
#else
typedef long double quad;
#endif

typedef struct {
    quad total, residuals, terms; /* the last is of Σ|term|, by row */
} fit_sums;

static fit_sums squares_of(const problem *p, const lassogrid_solutions *s, int64_t row) {
    quad mass = 0, sum = 0;
    for (int64_t i = 0; i < p->x.rows; i++) {
        const quad v = option_at(p->options.weights, i, 1);
        mass += v;
        sum += p->options.intercept ? v * element(&p->y, i, 0) : 0;
    }
    fit_sums sums = {0, 0, 0};
    for (int64_t i = 0; i < p->x.rows; i++) {
        const quad v = option_at(p->options.weights, i, 1), y = element(&p->y, i, 0);
        quad residual = y - s->intercept[row], size = fabs((double)y) + fabs(s->intercept[row]);
        for (int64_t at = s->coef_start[row]; at < s->coef_start[row + 1]; at++) {
            const quad part = (quad)s->coef_value[at] * element(&p->x, i, s->coef_feature[at]);
            residual -= part;
            size += fabs((double)part);
        }
        sums.total += v * (y - sum / mass) * (y - sum / mass);
        sums.residuals += v * residual * residual;
        sums.terms += v * size * size;
    }
    return sums;
}

bool is_exact_fit(const problem *p, const lassogrid_solutions *s, int64_t row) {
    const fit_sums sums = squares_of(p, s, row);
    return sums.residuals <= 1e-10 * sums.total && sums.residuals <= 1e-26 * sums.terms;
}

double share_unexplained(const problem *p, const lassogrid_solutions *s, int64_t row) {
    const fit_sums sums = squares_of(p, s, row);
    return sums.total > 1e-60 * sums.terms ? (double)(sums.residuals / sums.total) : 0;
}

/* Without a penalty, a mix of columns counts as 0 if it is this much shorter than they are: by the
 * data's rounding, or at λ = 0 by the rank of least squares. */
static const double ROUNDING = 1e-15, RANK_CUT = 1e-12;

typedef struct {
    quad w, l1, l2, slope; /* the objective is ½Σ v r² + l1·|w| + ½·l2·w² */
    double lower, upper;
    bool moves;
    quad *x;      /* weighted, and centred if there is an intercept */
    quad squares; /* of x */
} term;

/* The moving columns, with their ridge terms as more rows, are QR: Q's columns are orthogonal, and
 * R's diagonal is 1. */
typedef struct {
    int64_t rows, cols, count;
    term *terms, **basis; /* y is one more term */
    quad *q, *r, *pivots, *step, *residual;
    double cut;
} search;

static quad dot(const quad *a, const quad *b, int64_t count) {
    quad sum = 0;
    for (int64_t i = 0; i < count; i++) {
        sum += a[i] * b[i];
    }
    return sum;
}

static void add(quad *to, quad factor, const quad *from, int64_t count) {
    for (int64_t i = 0; factor != 0 && i < count; i++) {
        to[i] += factor * from[i];
    }
}

/* By one Newton step from the root in extended precision. */
static quad root_of(quad a) {
    const quad root = sqrtl((long double)a);
    return a > 0 ? (root + a / root) / 2 : 0;
}

/* Fills in a column, and returns its variance. */
static quad load(const problem *p, const lassogrid_matrix *m, int64_t j, quad mass, term *t) {
    quad first = 0, mean = 0, variance = 0;
    for (int64_t i = 0; i < m->rows; i++) {
        first = option_at(p->options.weights, i, 1) > 0 ? element(m, i, j) : first;
    }
    for (int64_t i = 0; i < m->rows; i++) {
        mean += option_at(p->options.weights, i, 1) * (element(m, i, j) - first) / mass;
    }
    for (int64_t i = 0; i < m->rows; i++) {
        const quad root = root_of(option_at(p->options.weights, i, 1));
        const quad deviation = root * (element(m, i, j) - first - mean);
        t->x[i] = p->options.intercept ? deviation : root * element(m, i, j);
        variance += deviation * deviation / mass;
    }
    t->squares = dot(t->x, t->x, m->rows);
    return variance;
}

static quad *q_column(const search *s, int64_t k) { return s->q + k * (s->rows + s->cols); }

static void solve_upper(const search *s) {
    for (int64_t k = s->count - 1; k >= 0; k--) {
        add(s->step, -s->step[k], s->r + k * s->cols, k);
    }
}

/* Gram–Schmidt, twice. Returns whether the column adds enough to be appended. A dependent one with
 * a penalty does, and then takes a very long step that ends when some weight stops. */
static bool append(search *s, term *t) {
    const int64_t count = s->count, length = s->rows + count + 1;
    quad *q = memset(q_column(s, count), 0, (size_t)length * sizeof *q);
    quad *r = memset(s->r + count * s->cols, 0, (size_t)count * sizeof *r), mix = t->squares;
    add(q, 1, t->x, s->rows);
    q[length - 1] = root_of(t->l2 + 1e-52 * t->squares);
    for (int64_t pass = 0; pass < 2 * count; pass++) {
        const int64_t k = pass % count;
        const quad along = dot(q_column(s, k), q, s->rows + k + 1) / s->pivots[k];
        add(q, -along, q_column(s, k), s->rows + k + 1);
        r[k] += along;
    }
    memcpy(s->step, r, (size_t)count * sizeof *r);
    solve_upper(s);
    for (int64_t k = 0; k < count; k++) {
        mix += s->step[k] * s->step[k] * s->basis[k]->squares;
    }
    s->pivots[count] = dot(q, q, length);
    s->basis[count] = t;
    const quad least = t->l1 + t->l2 > 0 ? 0 : 1e-28 * t->squares + s->cut * s->cut * mix;
    s->count += s->pivots[count] > least;
    return s->count > count;
}

/* Finds the residual, and returns twice the objective. */
static quad evaluate(const search *s) {
    quad penalty = 0;
    memcpy(s->residual, s->terms[s->cols].x, (size_t)s->rows * sizeof(quad));
    for (const term *t = s->terms; t < s->terms + s->cols; t++) {
        add(s->residual, -t->w, t->x, s->rows);
        penalty += t->w * (2 * t->slope + t->l2 * t->w);
    }
    return dot(s->residual, s->residual, s->rows) + penalty;
}

/* Steps towards the minimum over the moving weights, and takes the whole step from the residual.
 * Returns whether a weight stopped short, at 0 or a bound. */
static bool is_stopped(search *s) {
    for (int64_t k = 0; k < s->count; k++) {
        const term *t = s->basis[k];
        s->step[k] = t->slope + t->l2 * t->w - dot(s->r + k * s->cols, s->step, k);
    }
    for (int64_t k = 0; k < s->count; k++) {
        s->step[k] = (dot(q_column(s, k), s->residual, s->rows) - s->step[k]) / s->pivots[k];
    }
    for (int64_t k = 0; k < s->count; k++) {
        add(s->residual, -s->step[k], q_column(s, k), s->rows);
    }
    solve_upper(s);
    quad share = 1, stop = 0;
    const term *stopped = NULL;
    for (int64_t k = 0; k < s->count; k++) {
        const term *t = s->basis[k];
        const quad step = s->step[k], end = step * t->slope < 0 ? 0
                                            : step > 0          ? t->upper
                                                                : t->lower;
        if (step != 0 && (end - t->w) / step < share) {
            share = (end - t->w) / step, stop = end, stopped = t;
        }
    }
    for (int64_t k = 0; k < s->count; k++) {
        term *t = s->basis[k];
        t->w = t == stopped ? stop : t->w + share * s->step[k];
        t->moves = t != stopped;
    }
    return stopped != NULL;
}

/* Sets the first resting weight that is pulled by more than rounding moving, if there is one. */
static bool has_entrant(search *s) {
    const quad squares = dot(s->residual, s->residual, s->rows) + 1e-10 * s->terms[s->cols].squares;
    for (term *t = s->terms; t < s->terms + s->cols; t++) {
        const quad gradient = dot(t->x, s->residual, s->rows) - t->l2 * t->w;
        const quad side = (t->w != 0 ? t->w : gradient) > 0 ? 1 : -1,
                   pull = gradient - side * t->l1;
        const bool is_held =
            (t->w == 0 && pull * side <= 0) || t->w == (pull > 0 ? t->upper : t->lower);
        if (!t->moves && !is_held && pull * pull > 1e-52 * t->squares * squares && append(s, t)) {
            t->slope = side * t->l1;
            return t->moves = true;
        }
    }
    return false;
}

/* By the active-set method. Returns twice the least objective, or 0 if it finds none. */
static quad descend(search *s) {
    for (int64_t round = 0; round < 10 * s->cols + 10; round++) {
        if (evaluate(s) <= 1e-40 * s->terms[s->cols].squares) {
            break;
        }
        s->count = 0;
        for (term *t = s->terms; t < s->terms + s->cols; t++) {
            t->moves = t->moves && append(s, t);
        }
        if (!is_stopped(s) && !has_entrant(s)) {
            return evaluate(s);
        }
    }
    return 0;
}

static void load_terms(const search *s, const problem *p, const lassogrid_solutions *solutions,
                       int64_t row) {
    const lassogrid_options *o = &p->options;
    const bool sums = o->loss == LASSOGRID_LOSS_SUM;
    quad mass = 0;
    for (int64_t i = 0; i < s->rows; i++) {
        mass += option_at(o->weights, i, 1);
    }
    load(p, &p->y, 0, mass, &s->terms[s->cols]);
    for (int64_t j = 0; j < s->cols; j++) {
        term *t = &s->terms[j];
        const double factor = option_at(o->penalty_factor, j, 1);
        const quad variance = load(p, &p->x, j, mass, t);
        const quad d = o->standardize && variance > 0 ? root_of(variance) : 1;
        const quad lambda = solutions->lambdas[row] * (sums ? 0.5 : mass) * factor;
        if (isfinite(factor)) {
            t->w = coefficient(solutions, row, j);
            t->l1 = lambda * o->l1_ratio * d;
            t->l2 = lambda * (1 - o->l1_ratio) * d * d * (1 + sums);
            t->slope = t->l1 * ((t->w > 0) - (t->w < 0));
            t->lower = option_at(o->lower, j, -INFINITY);
            t->upper = option_at(o->upper, j, INFINITY);
            t->moves = (t->w != 0 || t->l1 == 0) && t->w > t->lower && t->w < t->upper;
        }
    }
}

double excess_over_optimum(const problem *p, const lassogrid_solutions *solutions, int64_t row) {
    const int64_t rows = p->x.rows, cols = p->x.cols;
    quad *x = room_for(rows * (cols + 2) + cols * (rows + 2 * cols + 2), sizeof *x);
    search s = {.rows = rows,
                .cols = cols,
                .terms = room_for(cols + 1, sizeof(term)),
                .basis = room_for(cols, sizeof(term *)),
                .residual = x + rows * (cols + 1),
                .q = x + rows * (cols + 2),
                .cut = solutions->lambdas[row] > 0 ? ROUNDING : RANK_CUT};
    s.r = q_column(&s, cols), s.pivots = s.r + cols * cols, s.step = s.pivots + cols;
    for (int64_t j = 0; j <= cols; j++) {
        s.terms[j].x = x + j * rows;
    }
    load_terms(&s, p, solutions, row);
    /* The residual here is that of the best intercept, and the stored one may be worse. */
    const quad total = s.terms[cols].squares, centred = evaluate(&s);
    const quad before =
        centred - dot(s.residual, s.residual, rows) + squares_of(p, solutions, row).residuals;
    /* An exact fit has no relative gap. */
    const double excess = before <= 1e-22 * total ? 0 : (double)(1 - descend(&s) / before);
    free(x), free(s.terms), free(s.basis);
    return excess;
}
