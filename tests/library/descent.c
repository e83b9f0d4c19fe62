#include "descent.h"

#include "losses.h"

enum { MOST_STEPS = 80, MOST_HALVINGS = 70 };
/* Of the Hessian's diagonal; it stands in for the curvature of dependent columns. */
static const real DAMPING = 1e-14L;

/* A block at 0 has no direction to turn from, so it takes this much of its curvature for turning.
 */
static const real RIGID = 1e8L;

/* Coefficients that share a norm, ‖l1∘w‖. Away from 0 that is smooth. */
typedef struct {
    int64_t count;
    real squares, stated; /* of l1∘w, and of norm∘w */
    /* For a step. The pull is the squares of the loss's slopes over l1. */
    real pull, curvature, radius, speed;
} block;

/* One coefficient, or an intercept. */
typedef struct {
    const real *column;
    int64_t first; /* of its output's rows in η */
    block *block;
    real l1, l2, lower, upper, norm, spread;
    real flat; /* a curvature that the rounding of its column hides, over DAMPING */
    real w, start;
    /* For a step: the objective's slope, and the part of the bounds in which it is smooth. */
    real slope, least, most, step;
    real outward; /* the slope of a round block's norm */
} variable;

typedef struct {
    loss loss;
    int64_t count, length, moving_count;
    variable *variables, **moving;
    block *blocks; /* each is at the place of its first variable */
    real *columns, *eta, *spare;
    real unit, objective, deviance;
} descent;

static real dot(const real *a, const real *b, int64_t count) {
    real sum = 0;
    for (int64_t i = 0; i < count; i++) {
        sum += a[i] * b[i];
    }
    return sum;
}

/* Whether its penalty has more than one dimension. Those have no bounds, unless they are held at 0.
 */
static bool is_round(const variable *v) { return v->block->count > 1 && v->l1 > 0 && v->upper > 0; }

/* Returns the size of column j's group. */
static int64_t find_group(const problem *p, int64_t j, int64_t *first) {
    const int64_t *labels = p->options.feature_groups;
    int64_t size = labels ? 0 : 1;
    *first = j;
    for (int64_t other = p->x.cols - 1; labels && other >= 0; other--) {
        size += labels[other] == labels[j];
        *first = labels[other] == labels[j] ? other : *first;
    }
    return size;
}

/* Centres column j where that changes nothing but the intercept, and returns its mean. */
static real stage_column(const descent *d, int64_t j, int64_t size, double lambda, variable *v) {
    const problem *p = d->loss.p;
    const lassogrid_options *o = &p->options;
    const real *weights = d->loss.weights, first = element(&p->x, 0, j); /* row 0 has weight */
    real *column = d->columns + j * p->x.rows, mean = 0, variance = 0;
    for (int64_t i = 0; i < p->x.rows; i++) {
        column[i] = element(&p->x, i, j) - first;
        mean += weights[i] * column[i];
    }
    const real kept = o->intercept || o->family == LASSOGRID_COX ? 0 : first + mean;
    for (int64_t i = 0; i < p->x.rows; i++) {
        variance += weights[i] * (column[i] - mean) * (column[i] - mean);
        column[i] += kept - mean;
    }
    const real sd = o->standardize && variance > 0 ? sqrtl(variance) : 1;
    const double given = option_at(o->penalty_factor, j, 1);
    const real factor = isinf(given) ? 0 : given * sqrtl(size),
               per_unit = lambda * factor / d->unit;
    *v = (variable){column,
                    .l1 = per_unit * o->l1_ratio * sd,
                    .l2 = per_unit * (1 - o->l1_ratio) * sd * sd *
                          (o->loss == LASSOGRID_LOSS_SUM ? 2 : 1),
                    .lower = isinf(given) ? 0 : option_at(o->lower, j, -INFINITY),
                    .upper = isinf(given) ? 0 : option_at(o->upper, j, INFINITY),
                    .norm = factor * sd,
                    .spread = sqrtl(variance + kept * kept)};
    v->flat = d->loss.scale * (1e-4L * variance + 1e-2L * (first + mean) * (first + mean));
    return first + mean - kept;
}

/* Starts from a row, or from zeros if `s` is NULL. Each output's intercept follows its features. */
static descent open_descent(const problem *p, int64_t outputs, double lambda,
                            const lassogrid_solutions *s, int64_t row) {
    const int64_t rows = p->x.rows, cols = p->x.cols;
    descent d = {open_loss(p, outputs), .count = outputs * (cols + 1), outputs * rows};
    d.unit = p->options.loss == LASSOGRID_LOSS_SUM ? 2 * d.loss.mass : 1;
    d.variables = room_for(d.count, sizeof(variable));
    d.moving = room_for(d.count, sizeof(variable *));
    d.blocks = room_for(d.count, sizeof(block));
    d.columns = room_for((cols + 1) * rows + 2 * d.length, sizeof(real));
    d.eta = d.columns + (cols + 1) * rows;
    d.spare = d.eta + d.length;
    for (int64_t i = 0; i < rows; i++) {
        d.columns[cols * rows + i] = 1;
    }
    const real limit = p->options.intercept && p->options.family != LASSOGRID_COX ? INFINITY : 0;
    for (int64_t k = 0; k < outputs; k++) {
        variable *all = d.variables + k * (cols + 1), *intercept = all + cols;
        *intercept = (variable){d.columns + cols * rows,
                                k * rows,
                                &d.blocks[intercept - d.variables],
                                .lower = -limit,
                                limit,
                                .spread = 1,
                                .flat = 1e-4L * d.loss.scale,
                                .w = s ? s->intercept[row * outputs + k] : 0};
        for (int64_t j = 0; j < cols; j++) {
            int64_t first = 0;
            const real centre = stage_column(&d, j, find_group(p, j, &first), lambda, &all[j]);
            all[j].block = &d.blocks[(p->options.joint ? 0 : k) * (cols + 1) + first];
            all[j].block->count++;
            all[j].first = k * rows;
            all[j].w = s ? coefficient(s, row * outputs + k, j) : 0;
            intercept->w += limit > 0 ? centre * all[j].w : 0;
        }
    }
    return d;
}

static void close_descent(const descent *d) {
    close_loss(&d->loss);
    free(d->variables);
    free(d->moving);
    free(d->blocks);
    free(d->columns);
}

static void evaluate(descent *d) {
    const int64_t rows = d->loss.rows;
    for (int64_t at = 0; at < d->length; at++) {
        d->eta[at] = offset_at(d->loss.p, d->loss.outputs, at % rows, at / rows);
    }
    for (block *b = d->blocks; b < d->blocks + d->count; b++) {
        b->squares = b->stated = 0;
    }
    d->objective = 0;
    for (const variable *v = d->variables; v < d->variables + d->count; v++) {
        for (int64_t i = 0; v->w != 0 && i < rows; i++) {
            d->eta[v->first + i] += v->w * v->column[i];
        }
        d->objective += v->l2 * v->w * v->w / 2;
        v->block->squares += v->l1 * v->w * v->l1 * v->w;
        v->block->stated += v->norm * v->w * v->norm * v->w;
    }
    for (const block *b = d->blocks; b < d->blocks + d->count; b++) {
        d->objective += sqrtl(b->squares);
    }
    d->deviance = 2 * loss_at(&d->loss, d->eta);
    d->objective += d->deviance / 2;
}

/* Adds the norm's part to a slope, and finds where that is smooth. A round block leaves 0 against
 * the slope, if that outweighs the norm. */
static void add_norm(variable *v) {
    if (is_round(v)) {
        const block *b = v->block;
        v->outward = b->squares > 0 ? v->l1 * v->l1 * v->w / sqrtl(b->squares)
                                    : -v->slope / sqrtl(fmaxl(1, b->pull));
        v->slope += v->outward;
        v->most = b->squares > 0 || b->pull > 1 ? INFINITY : 0;
        v->least = -v->most;
        return;
    }
    const bool is_positive = v->w != 0 ? v->w > 0 : v->slope < 0;
    v->slope += is_positive ? v->l1 : -v->l1;
    v->least = (v->l1 > 0 && is_positive ? 0 : v->lower) - v->w;
    v->most = (v->l1 > 0 && !is_positive ? 0 : v->upper) - v->w;
}

/* Lists the variables that are not held at 0 or a bound, and returns the largest slope. */
static real find_slopes(descent *d) {
    real violation = 0;
    d->moving_count = 0;
    for (block *b = d->blocks; b < d->blocks + d->count; b++) {
        b->pull = b->curvature = 0;
    }
    for (variable *v = d->variables; v < d->variables + d->count; v++) {
        v->slope = dot(v->column, d->loss.gradient + v->first, d->loss.rows) + v->l2 * v->w;
        v->block->pull += is_round(v) ? v->slope * v->slope / (v->l1 * v->l1) : 0;
    }
    for (variable *v = d->variables; v < d->variables + d->count; v++) {
        add_norm(v);
        v->start = v->w;
        v->step = 0;
        if (v->spread > 0 && (v->slope > 0 ? v->least : v->most) != 0) {
            d->moving[d->moving_count++] = v;
            violation = fmaxl(violation, fabsl(v->slope) / v->spread);
        }
    }
    return violation / d->loss.scale;
}

static void fill_hessian(const descent *d, real *hessian) {
    const int64_t count = d->moving_count, rows = d->loss.rows;
    real *u = room_for(d->length, sizeof *u);
    for (int64_t a = 0; a < count; a++) {
        const variable *v = d->moving[a];
        memcpy(u + v->first, v->column, (size_t)rows * sizeof *u);
        curve(&d->loss, u, d->spare);
        memset(u + v->first, 0, (size_t)rows * sizeof *u);
        for (int64_t b = 0; b <= a; b++) {
            hessian[a * count + b] = hessian[b * count + a] =
                dot(d->moving[b]->column, d->spare + d->moving[b]->first, rows);
        }
        hessian[a * count + a] += v->l2 + DAMPING * (hessian[a * count + a] + v->flat);
        if (is_round(v)) {
            v->block->curvature += hessian[a * count + a] * powl(v->outward / (v->l1 * v->l1), 2);
        }
    }
    free(u);
}

/* A norm curves only across its own direction, but for enough to outweigh the rounding of that. */
static void add_turning(const descent *d, real *hessian) {
    const int64_t count = d->moving_count;
    for (int64_t a = 0; a < count; a++) {
        const variable *v = d->moving[a];
        const block *own = v->block;
        const real stiffness = own->squares > 0 ? 1 / sqrtl(own->squares) : RIGID * own->curvature;
        for (int64_t b = 0; is_round(v) && b < count; b++) {
            const real across =
                (a == b) * (1 + 1e-16L) * v->l1 * v->l1 - v->outward * d->moving[b]->outward;
            hessian[a * count + b] += d->moving[b]->block == own ? stiffness * across : 0;
        }
    }
}

/* By Cholesky's method, on the listed rows and columns. The right-hand side becomes the answer. */
static void solve_listed(const real *hessian, int64_t size, const int64_t *list, int64_t count,
                         real *factor, real *x) {
    for (int64_t a = 0; a < count; a++) {
        real *row = factor + a * count;
        for (int64_t b = 0; b < a; b++) {
            row[b] = (hessian[list[a] * size + list[b]] - dot(row, factor + b * count, b)) /
                     factor[b * count + b];
        }
        const real diagonal = hessian[list[a] * (size + 1)];
        row[a] = sqrtl(fmaxl(diagonal - dot(row, row, a), DAMPING * fabsl(diagonal)));
        x[a] = (x[a] - dot(row, x, a)) / row[a];
    }
    for (int64_t a = count - 1; a >= 0; a--) {
        x[a] /= factor[a * count + a];
        for (int64_t b = 0; b < a; b++) {
            x[b] -= factor[a * count + b] * x[a];
        }
    }
}

/* How far along x each round block is from 0, and how fast it goes outward. */
static void follow_blocks(const descent *d, const int64_t *list, int64_t count, const real *x) {
    for (block *b = d->blocks; b < d->blocks + d->count; b++) {
        b->radius = b->speed = 0;
    }
    for (int64_t a = 0; a < count; a++) {
        const variable *v = d->moving[list[a]];
        v->block->radius += v->outward * (v->w + v->step);
        v->block->speed += v->outward * x[a];
    }
}

/* The share of x at which a variable stops, and its step then. A round block passes 0 by, so one
 * that is away from there stops only if it `snaps`. */
static real find_stop(const variable *v, real x, bool snaps, real *edge) {
    const block *b = v->block;
    if (is_round(v)) {
        *edge = -v->w;
        return b->speed < 0 && (snaps || b->squares == 0) ? fmaxl(0, -b->radius / b->speed)
                                                          : INFINITY;
    }
    *edge = x > 0 ? v->most : v->least;
    return fabsl((*edge - v->step) / x);
}

/* Newton's step, solved again without each variable that reaches 0 or a bound on the way. Returns
 * whether a block snapped to 0. */
static bool find_step(const descent *d, bool snaps) {
    const int64_t size = d->moving_count;
    real *hessian = room_for(2 * size * size + size, sizeof *hessian), *x = hessian + size * size;
    int64_t *list = room_for(size, sizeof *list);
    bool has_snapped = false;
    fill_hessian(d, hessian);
    add_turning(d, hessian);
    for (int64_t a = 0; a < size; a++) {
        list[a] = a;
    }
    for (int64_t count = size; count > 0;) {
        for (int64_t a = 0; a < count; a++) {
            x[a] = -d->moving[list[a]]->slope;
            for (int64_t b = 0; b < size; b++) {
                x[a] -= hessian[list[a] * size + b] * d->moving[b]->step;
            }
        }
        solve_listed(hessian, size, list, count, x + size, x);
        follow_blocks(d, list, count, x);
        real reach = 1, edge = 0;
        for (int64_t a = 0; a < count; a++) {
            reach = fminl(reach, find_stop(d->moving[list[a]], x[a], snaps, &edge));
        }
        int64_t kept = 0;
        for (int64_t a = 0; a < count; a++) {
            variable *v = d->moving[list[a]];
            const bool stops = find_stop(v, x[a], snaps, &edge) <= reach;
            has_snapped = has_snapped || (stops && is_round(v) && v->w != 0);
            v->step = stops ? edge : v->step + reach * x[a];
            list[kept] = list[a];
            kept += !stops;
        }
        count = kept < count ? kept : 0;
    }
    free(list);
    free(hessian);
    return has_snapped;
}

static void move(descent *d, real share) {
    for (int64_t a = 0; a < d->moving_count; a++) {
        variable *v = d->moving[a];
        v->w = share > 0 ? fmaxl(v->lower, fminl(v->upper, v->start + share * v->step)) : v->start;
    }
    evaluate(d);
}

/* Returns whether all of it was taken. A gain that is expected to be under `least` is not looked
 * for by halving. */
static bool go_along_step(descent *d, real least) {
    const real before = d->objective;
    real expected = 0, share = 1;
    for (int64_t a = 0; a < d->moving_count; a++) {
        expected -= d->moving[a]->slope * d->moving[a]->step;
    }
    move(d, share);
    for (int halving = 1; share > 0 && !(d->objective <= before); halving++) {
        share = halving < MOST_HALVINGS && share * expected > least ? share / 2 : 0;
        move(d, share);
    }
    return share == 1;
}

/* Returns the gain. A step that snaps need not descend, but one that does not snap must. */
static real take_step(descent *d, real least) {
    const real before = d->objective;
    for (int snaps = 1; snaps >= 0; snaps--) {
        find_slopes(d);
        const bool has_snapped = find_step(d, snaps);
        if (go_along_step(d, least) || !has_snapped) {
            break;
        }
    }
    return before - d->objective;
}

/* It closes the descent. */
static finding descend(descent d) {
    evaluate(&d);
    const real first = d.objective, rounding = 1e-14L * (first + d.loss.scale);
    finding f = {d.unit * first, d.deviance, .rounding = d.unit * rounding, .is_feasible = true};
    for (const variable *v = d.variables; v < d.variables + d.count; v++) {
        f.is_feasible = f.is_feasible && v->w >= v->lower && v->w <= v->upper;
        f.l1_norm += sqrtl(d.blocks[v - d.variables].stated);
    }
    for (int step = 0; f.is_feasible && step < MOST_STEPS; step++) {
        const real least = 1e-3L * (rounding + first - d.objective);
        if (take_step(&d, least) <= least && (step > 3 || find_slopes(&d) < 1e-9)) {
            break;
        }
    }
    f.error = d.unit * (first - d.objective);
    f.violation = find_slopes(&d);
    close_descent(&d);
    return f;
}

finding descend_from(const problem *p, const lassogrid_solutions *s, int64_t row, double lambda) {
    return descend(open_descent(p, outputs_of(s), lambda, s, row));
}

finding descend_on(const problem *p, const lassogrid_solutions *s, int64_t row,
                   const bool *support) {
    const descent d = open_descent(p, outputs_of(s), 0, s, row);
    for (int64_t at = 0; at < outputs_of(s) * p->x.cols; at++) {
        if (!support[at]) {
            variable *v = &d.variables[at + at / p->x.cols];
            v->lower = v->upper = 0;
        }
    }
    return descend(d);
}

/* Toward a limit, steps that gain next to nothing are short. Otherwise each moves some η by 1. */
bool runs_away(const problem *p, int64_t outputs, double lambda) {
    descent d = open_descent(p, outputs, lambda, NULL, 0);
    for (variable *v = d.variables; v < d.variables + d.count; v++) {
        if (v->l1 + v->l2 > 0) {
            v->lower = v->upper = 0;
        }
    }
    evaluate(&d);
    real *before = room_for(d.length, sizeof *before), longest = 0;
    const real least = 1e-11L * d.loss.scale;
    int step = 0;
    do {
        memcpy(before, d.eta, (size_t)d.length * sizeof *before);
    } while (take_step(&d, least) > least && ++step < 4 * MOST_STEPS);
    for (int64_t at = 0; at < d.length; at++) {
        longest =
            fmaxl(longest, (d.loss.weights[at % p->x.rows] > 0) * fabsl(d.eta[at] - before[at]));
    }
    free(before);
    close_descent(&d);
    return longest > 0.05;
}

bool expect_honest(const problem *p, const lassogrid_solutions *s, int64_t row, finding f,
                   const char *label) {
    const bool is_honest =
        f.is_feasible && (s->gap[row] == 1 || f.error <= s->gap[row] * f.objective + f.rounding) &&
        fabs(s->objective[row] - f.objective) <= 1e-9 * f.objective + 100 * f.rounding &&
        fabs(s->l1_norm[row] - f.l1_norm) <= 1e-9 * f.l1_norm &&
        s->converged[row] == (s->gap[row] <= p->options.tol);
    cr_expect(is_honest,
              "%s, λ %ld%s: claims a gap of %g and has %g; objective %.12g and %.12g; norm %.12g "
              "and %.12g",
              label, row, f.is_feasible ? "" : " is infeasible", s->gap[row], f.error / f.objective,
              s->objective[row], f.objective, s->l1_norm[row], f.l1_norm);
    return is_honest;
}

void assert_optimal(const problem *p, const lassogrid_solutions *s, int64_t samples,
                    const char *label) {
    for (int64_t row = 0; row < s->n_lambdas; row++) {
        cr_expect(s->converged[row], "%s, λ %ld: the gap is %g", label, row, s->gap[row]);
    }
    for (int64_t row = s->n_lambdas - 1; row >= 0; row -= 1 + (s->n_lambdas - 1) / samples) {
        const finding f = descend_from(p, s, row, s->lambdas[row]);
        cr_assert(expect_honest(p, s, row, f, label));
        cr_assert_leq(f.violation, 1e-7, "%s, λ %ld: the descent ended short", label, row);
    }
}
