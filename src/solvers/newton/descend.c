/* The model without its Hessian, for a working set that is too large to factor.
 *
 * Each round finds the *face*: the weights that move, and those that a gradient pulls off their
 * kinks. Conjugate gradients minimise on it, and the step is cut off at the kinks and halved until
 * it gains. The columns go in step, so that they share their products with X. */
#include "problem/kinks.h"
#include "solvers/newton/model.h"

#include <float.h>

enum { AT_ONCE = 16, MOST_HALVINGS = 30, MOST_ROUNDS = 500, MOST_STEPS = 200, MOST_IDLE = 10 };
/* The share of the squared gradient that a round leaves, if the face may yet change. */
static const double FORCING = 1e-2;
/* And that is left by a step of Newton's method, while the loss is far from its model. */
static const double NEWTON_FORCING = 0.05;
static const double LEAST_DAMPING = 1e-6;

enum { GRADIENT, LEFT, STEP, DIRECTION, BENT, SIDE, INVERSE, ADDED, ARRAYS };

typedef struct {
    double lambda, *w;
    double *gradient; /* c − H·w, with the shifts */
    double *left, *step, *direction, *bent;
    double *side;    /* the sign of the weight's piece */
    double *inverse; /* of the diagonal on the face, and 0 off it */
    double *added;   /* to H's diagonal */
    double damping;  /* over that diagonal, since a face may have more weights than H has rank */
    double first;    /* the size that it began with */
    double size, enough, length, best, gain;
    int idle;
    bool is_done, is_busy;
} column;

typedef struct {
    lg_model *model;
    int64_t rows, count;
    column columns[AT_ONCE];
    double per_ridge; /* 0, or H's diagonal over the ridge terms on average */
    lg_matrix direction, bent;
} descent;

/* bent = the model's Hessian times the direction, in the busy columns. Returns whether there are
 * any. */
LG_VECTORISED static bool bend_busy(descent *d) {
    lg_model *model = d->model;
    lg_backend *backend = model->pool.backend;
    int64_t first = 0, end = d->count;
    while (first < end && !d->columns[first].is_busy) {
        first++;
    }
    while (first < end && !d->columns[end - 1].is_busy) {
        end--;
    }
    const int64_t count = end - first;
    const lg_matrix both = lg_device_room(&model->pool, &model->side_room, d->rows, 2 * count);
    if (count == 0 || !lg_poll(backend)) {
        return false;
    }
    model->products++;
    backend->ops->upload(backend, lg_columns(both, 0, count), lg_column(d->direction, first));
    lg_negated_bends(model->set, lg_columns(both, 0, count), lg_columns(both, count, count));
    if (!backend->ops->download(backend, lg_column(d->bent, first),
                                lg_columns(both, count, count))) {
        return false;
    }
    for (column *c = d->columns + first; c < d->columns + end; c++) {
        const int64_t rows = c->is_busy ? d->rows : 0;
        for (int64_t i = 0; i < rows; i++) {
            c->bent[i] = c->added[i] * c->direction[i] - c->bent[i];
        }
    }
    return true;
}

/* Starts conjugate gradients on the face, unless the violations there are worth less than the goal.
 */
static void find_face(const descent *d, column *c) {
    const lg_model *model = d->model;
    double loose = 0, fenchel = 0, ratio = 0, size = 0;
    bool has_kinks = false;
    c->size = 0;
    for (int64_t i = 0; i < d->rows; i++) {
        const lg_penalty p = model->q.penalties[i];
        const lg_interval slopes = lg_slopes(p, c->w[i]);
        const double g = c->gradient[i];
        const double left = g - lg_max(c->lambda * slopes.low, lg_min(c->lambda * slopes.high, g));
        const double side = copysign(1, c->w[i] != 0 ? c->w[i] : left),
                     inverse = 1 / (c->added[i] + (p.l2 > 0 && d->per_ridge > 0
                                                       ? d->per_ridge * p.l2
                                                       : model->set->diagonal[i])),
                     alone = left * inverse;
        const lg_interval piece = lg_smooth_interval(p, side);
        /* One that its own gradient takes to a kink would spoil the others' step, so it just goes.
         */
        const bool leaves = c->w[i] + alone < piece.low || c->w[i] + alone > piece.high;
        c->side[i] = side;
        c->inverse[i] = (left != 0 || lg_is_moving(p, c->w[i])) && !leaves ? inverse : 0;
        c->left[i] = left;
        c->step[i] = leaves ? alone : 0;
        c->direction[i] = left * c->inverse[i];
        c->size += left * c->direction[i];
        size += left * alone;
        loose += p.l1 + p.l2 > 0 ? 0 : left * left * model->set->curvature / model->q.least_pivot;
        fenchel += p.l2 > 0 ? left * left / (2 * c->lambda * p.l2) : p.l1 > 0 ? LG_HUGE : 0;
        ratio = p.l1 > 0   ? lg_max(ratio, fabs(left) / (c->lambda * p.l1))
                : p.l2 > 0 ? LG_HUGE
                           : ratio;
        has_kinks |= p.l1 > 0 || isfinite(p.lower) || isfinite(p.upper);
    }
    /* As the certificate has it, but for the rows' part. */
    const lg_problem *problem = model->set->problem;
    const double first_order =
        (ratio + sqrt(loose) / (c->lambda * problem->min_penalty)) * model->aim.objective;
    fenchel = 2 * (fenchel +
                   loose * problem->stiffness * (double)model->set->loss->rows.outputs / c->lambda);
    const double missed = model->aim.is_rough ? size : lg_min(fenchel, first_order);
    c->first = c->first > 0 ? c->first : size;
    const double forced = model->is_alone && model->aim.is_rough ? NEWTON_FORCING * c->first : 0;
    const double excess = missed / lg_max(forced, model->aim.goal * model->aim.objective);
    const double needed =
        0.25 / (model->aim.is_rough || fenchel < first_order ? excess : excess * excess);
    c->enough = c->size * lg_max(needed, has_kinks ? FORCING : 0);
    c->idle =
        size < 0.5 * c->best || c->gain > DBL_EPSILON * model->aim.objective ? 0 : c->idle + 1;
    c->best = lg_min(c->best, size);
    c->gain = 0;
    c->is_done = c->is_done || !(excess > 1) || c->idle >= MOST_IDLE;
    c->is_busy = !c->is_done;
}

LG_VECTORISED static void conjugate(const descent *d, column *state) {
    const column c = *state;
    const double *diagonal = d->model->set->diagonal;
    double curvature = 0, size = 0;
#pragma omp simd reduction(+ : curvature)
    for (int64_t i = 0; i < d->rows; i++) {
        c.bent[i] += c.damping * diagonal[i] * c.direction[i];
        curvature += c.direction[i] * c.bent[i];
    }
    const double length = curvature > 0 ? c.size / curvature : 0;
#pragma omp simd reduction(+ : size)
    for (int64_t i = 0; i < d->rows; i++) {
        c.step[i] += length * c.direction[i];
        c.left[i] -= length * c.bent[i];
        size += c.left[i] * c.left[i] * c.inverse[i];
    }
    const double kept = length > 0 ? size / c.size : 0;
#pragma omp simd
    for (int64_t i = 0; i < d->rows; i++) {
        c.direction[i] = c.left[i] * c.inverse[i] + kept * c.direction[i];
    }
    state->size = size;
    state->is_busy = length > 0 && size > c.enough;
}

/* Leaves the weights to try in `left`, and the way to them in `direction`. */
static void propose(const descent *d, column *c) {
    for (int64_t i = 0; i < d->rows; i++) {
        const lg_interval piece = lg_smooth_interval(d->model->q.penalties[i], c->side[i]);
        c->left[i] = lg_max(piece.low, lg_min(piece.high, c->w[i] + c->length * c->step[i]));
        c->direction[i] = c->left[i] - c->w[i];
    }
}

static void accept_if_lower(const descent *d, column *c) {
    double rise = 0;
    for (int64_t i = 0; i < d->rows; i++) {
        const double slope = c->lambda * d->model->q.penalties[i].l1 * c->side[i] - c->gradient[i];
        rise += c->direction[i] * (slope + 0.5 * c->bent[i]);
    }
    c->is_busy = !(rise <= 0);
    c->gain = c->is_busy ? 0 : -rise;
    c->damping = c->is_busy       ? lg_max(LEAST_DAMPING, 3 * c->damping)
                 : c->length == 1 ? c->damping / 5
                                  : c->damping;
    c->length /= 2;
    for (int64_t i = 0; !c->is_busy && i < d->rows; i++) {
        c->w[i] = c->left[i];
        c->gradient[i] -= c->bent[i];
    }
}

static void for_busy(descent *d, void (*step)(const descent *d, column *c)) {
    for (column *c = d->columns; c < d->columns + d->count; c++) {
        if (c->is_busy) {
            step(d, c);
        }
    }
}

/* Returns false once all are done. */
static bool take_round(descent *d) {
    for (column *c = d->columns; c < d->columns + d->count; c++) {
        find_face(d, c);
    }
    int steps = 0;
    for (; steps < MOST_STEPS && bend_busy(d); steps++) {
        for_busy(d, conjugate);
    }
    for (column *c = d->columns; c < d->columns + d->count; c++) {
        c->is_busy = !c->is_done;
        c->length = 1;
    }
    for (int halving = 0; halving < MOST_HALVINGS; halving++) {
        for_busy(d, propose);
        if (!bend_busy(d)) {
            break;
        }
        for_busy(d, accept_if_lower);
    }
    return steps > 0;
}

static void descend(descent *d, const double *lambdas, lg_matrix linear, lg_matrix w,
                    double *room) {
    const int64_t size = d->rows * d->count;
    d->direction = lg_dense(room + DIRECTION * size, d->rows, d->count);
    d->bent = lg_dense(room + BENT * size, d->rows, d->count);
    memcpy(d->direction.data, w.data, (size_t)size * sizeof *room);
    for (int64_t j = 0; j < d->count; j++) {
        double *own = room + j * d->rows;
        d->columns[j] =
            (column){lambdas[j],
                     lg_column(w, j),
                     own + GRADIENT * size,
                     own + LEFT * size,
                     own + STEP * size,
                     own + DIRECTION * size,
                     own + BENT * size,
                     own + SIDE * size,
                     own + INVERSE * size,
                     own + ADDED * size,
                     .damping = d->model->set->problem->options->l1_ratio == 1 ? LEAST_DAMPING : 0,
                     .best = INFINITY,
                     .is_busy = true};
        for (int64_t i = 0; i < d->rows; i++) {
            d->columns[j].added[i] = d->model->q.shifts[i] + (lambdas[j] - d->model->ridge_lambda) *
                                                                 d->model->q.penalties[i].l2;
        }
    }
    if (!bend_busy(d)) {
        return;
    }
    for (int64_t j = 0; j < d->count; j++) {
        const column *c = &d->columns[j];
        for (int64_t i = 0; i < d->rows; i++) {
            /* The rest of the shift holds a weight where it is, so it adds no gradient yet. */
            const double holding = c->added[i] - c->lambda * d->model->q.penalties[i].l2;
            c->gradient[i] = lg_column(linear, j)[i] - c->bent[i] + holding * c->w[i];
        }
    }
    for (int round = 0;
         round < MOST_ROUNDS && d->model->products < d->model->most_products && take_round(d);
         round++) {
    }
}

/* With more weights than rows, most directions have only the ridge's curvature. They cost one step
 * in all, if the preconditioner is in proportion to it. */
static double find_per_ridge(const lg_model *model) {
    const lg_variables *set = model->set;
    double diagonal = 0, ridge = 0;
    for (int64_t i = 0; i < set->count; i++) {
        const double l2 = model->q.penalties[i].l2;
        diagonal += l2 > 0 ? set->diagonal[i] / l2 : 0;
        ridge += l2 > 0 ? 1 : 0;
    }
    return set->problem->options->l1_ratio == 0 && ridge > (double)set->loss->length
               ? diagonal / ridge
               : 0;
}

bool lg_descend_model(lg_model *model, const double *lambdas, lg_matrix linear, lg_matrix w) {
    double *room = lg_host_room(&model->pool, &model->host_room,
                                ARRAYS * w.rows * lg_imin(AT_ONCE, w.cols), 8);
    model->products = 0;
    for (int64_t first = 0; room && first < w.cols; first += AT_ONCE) {
        descent d = {model, w.rows, .count = lg_imin(AT_ONCE, w.cols - first),
                     .per_ridge = find_per_ridge(model)};
        descend(&d, lambdas + first, lg_columns(linear, first, d.count),
                lg_columns(w, first, d.count), room);
    }
    return lg_healthy(model->pool.backend);
}
