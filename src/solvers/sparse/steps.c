/* Each λ alternates a pass of coordinate descent, which lets features enter, with a Newton step on
 * those that move, cut off at their kinks. Every step lowers the objective. */
#include "solvers/sparse/steps.h"

#include "base/vectors.h"
#include "problem/kinks.h"

enum { MOST_STEPS = 200, MOST_HALVINGS = 20 };
static const double ROUNDINGS = 16;
/* A weight's curvature is raised by this × |net gradient / distance to its kink|. So weights near a
 * kink do not overshoot far, dependent columns are no obstacle, and it vanishes at the answer. */
static const double MOST_DAMPING = 0.1, LEAST_DAMPING = 1e-4, EASING = 0.01;
static const double LEAST_PIVOT = 1e-13;

LG_INLINE lg_penalty penalty_at(const lg_stepper *s, int64_t k) {
    return lg_penalty_at(s->terms, s->gram->size, k, true);
}

static void find_gradient(const lg_stepper *s, const double *w, double *gradient) {
    memcpy(gradient, s->linear, (size_t)s->gram->size * sizeof *gradient);
    lg_subtract_gram_product(s->gram, w, gradient);
}

LG_INLINE double violation_at(const lg_stepper *s, int64_t k) {
    const lg_penalty p = penalty_at(s, k);
    const double w = s->w[k], net = s->gradient[k] - s->lambda * p.l2 * w;
    return lg_violation(p, s->lambda, w, lg_unbound(p, s->lambda, w, net));
}

LG_VECTORISED static bool is_solved(const lg_stepper *s) {
    double largest = 1;
    const double in_border = ROUNDINGS + sqrt((double)s->gram->size);
    int64_t off = 0;
#pragma omp simd reduction(max : largest)
    for (int64_t k = 0; k < s->gram->size; k++) {
        largest = lg_max(largest, fabs(s->w[k]));
    }
    for (int64_t k = 0; k < s->gram->size; k++) {
        const double penalty = s->lambda * penalty_at(s, k).l1;
        const double rounding =
            DBL_EPSILON * largest * s->gram->scale * (k < s->gram->head ? ROUNDINGS : in_border);
        off += !(violation_at(s, k) <= s->slack * penalty + rounding);
    }
    return off == 0;
}

LG_VECTORISED static void descend(const lg_stepper *s) {
    const lg_sparse_gram *gram = s->gram;
    double *moved = memset(s->step, 0, (size_t)s->gram->size * sizeof *s->step);
    for (int64_t k = 0; k < s->gram->size; k++) {
        if (k == gram->head) {
            lg_add_dots(s->gradient + k, -1, gram->border.data, gram->head, gram->border.cols,
                        gram->border.ld, moved);
        }
        const lg_penalty p = penalty_at(s, k);
        if ((int)(s->w[k] == 0) & (int)(fabs(s->gradient[k]) <= s->lambda * p.l1)) {
            continue;
        }
        const double curvature = lg_gram_diagonal(gram, k);
        const double free =
            lg_soft_threshold(curvature * s->w[k] + s->gradient[k], s->lambda * p.l1) /
            (curvature + s->lambda * p.l2);
        const double w = lg_min(p.upper, lg_max(p.lower, free));
        moved[k] = w - s->w[k];
        s->w[k] = w;
        lg_subtract_column(gram, k, moved[k], s->gradient);
    }
}

LG_INLINE double net_gradient(lg_penalty p, double lambda, double side, double w, double gradient) {
    return gradient - lambda * (p.l2 * w + copysign(p.l1, side));
}

LG_VECTORISED static void find_step(lg_stepper *s) {
    const double damping = s->damping >= LEAST_DAMPING ? s->damping : 0;
#pragma omp simd
    for (int64_t k = 0; k < s->gram->size; k++) {
        const lg_penalty p = penalty_at(s, k);
        const double w = s->w[k], net = net_gradient(p, s->lambda, w, w, s->gradient[k]);
        const lg_interval piece = lg_smooth_interval(p, w);
        const double room = lg_min(w - piece.low, piece.high - w);
        const bool moves = (int)(room > 0) & ((int)(w != 0) | (int)(p.l1 == 0));
        s->step[k] = moves ? net : 0;
        s->shift[k] = moves ? s->lambda * p.l2 + damping * fabs(net) / room : INFINITY;
    }
    lg_factor_sparse(&s->factor, s->shift, LEAST_PIVOT * s->gram->scale);
    lg_solve_sparse(&s->factor, s->step);
}

/* A step moves only the factor's members and the border. */
LG_INLINE int64_t count_moving(const lg_stepper *s) {
    return s->factor.count + s->gram->border.cols;
}

LG_INLINE int64_t moving_place(const lg_stepper *s, int64_t i) {
    return i < s->factor.count ? s->factor.members[i] : s->gram->head + i - s->factor.count;
}

LG_INLINE double within_piece(const lg_stepper *s, int64_t k, double from, double to) {
    const lg_interval piece = lg_smooth_interval(penalty_at(s, k), from);
    return lg_min(piece.high, lg_max(piece.low, to));
}

/* Takes this share of the step. Returns whether no kink stopped a weight. */
LG_VECTORISED static bool move(const lg_stepper *s, double share) {
    int64_t stopped = 0;
    for (int64_t i = 0; i < count_moving(s); i++) {
        const int64_t k = moving_place(s, i);
        const double free = s->from[i] + share * s->step[k];
        s->w[k] = within_piece(s, k, s->from[i], free);
        stopped += s->w[k] != free;
    }
    return stopped == 0;
}

/* The objective is quadratic along the move, so it falls by the mean of the two slopes. */
LG_VECTORISED static double fall_of_move(const lg_stepper *s) {
    double fall = 0;
    for (int64_t i = 0; i < count_moving(s); i++) {
        const int64_t k = moving_place(s, i);
        const double from = s->from[i], w = s->w[k];
        fall += (w - from) * net_gradient(penalty_at(s, k), s->lambda, from, 0.5 * (from + w),
                                          0.5 * (s->gradient[k] + s->next_gradient[k]));
    }
    return fall;
}

/* A step that meets no kink needs no test. */
static void take_step(lg_stepper *s) {
    for (int64_t i = 0; i < count_moving(s); i++) {
        s->from[i] = s->w[moving_place(s, i)];
    }
    for (int halving = 0; halving < MOST_HALVINGS; halving++) {
        const bool is_whole = move(s, ldexp(1, -halving));
        find_gradient(s, s->w, s->next_gradient);
        s->damping =
            halving > 0 || s->factor.weak > 0 ? MOST_DAMPING : s->damping * (is_whole ? EASING : 1);
        if (is_whole || fall_of_move(s) >= 0) {
            double *room = s->gradient;
            s->gradient = s->next_gradient;
            s->next_gradient = room;
            return;
        }
    }
    for (int64_t i = 0; i < count_moving(s); i++) {
        s->w[moving_place(s, i)] = s->from[i];
    }
}

bool lg_solve_by_steps(lg_stepper *s, const double *linear, double lambda, double slack) {
    s->linear = linear;
    s->lambda = lambda;
    s->slack = slack;
    find_gradient(s, s->w, s->gradient);
    for (s->steps = 0; s->steps < MOST_STEPS && !is_solved(s); s->steps++) {
        descend(s);
        find_step(s);
        take_step(s);
    }
    const int64_t intercept = s->gram->size - 1;
    const double rise = s->gradient[intercept] / lg_gram_diagonal(s->gram, intercept);
    s->w[intercept] += rise;
    lg_subtract_column(s->gram, intercept, rise, s->gradient);
    return s->steps < MOST_STEPS;
}

/* Returns its size in bytes, or 0 if it could not be opened. */
static double open_stepper(lg_stepper *s, lg_pool *pool, double most_work) {
    double **vectors[] = {&s->w, &s->gradient, &s->next_gradient, &s->step, &s->shift, &s->from};
    const int64_t listed = sizeof vectors / sizeof *vectors, size = s->gram->size;
    double *room = lg_open_sparse_factor(&s->factor, pool, s->gram, most_work)
                       ? lg_host_room(pool, &s->room, listed * size, sizeof *room)
                       : NULL;
    for (int64_t i = 0; room && i < listed; i++) {
        *vectors[i] = room + i * size;
    }
    return room ? (double)(s->room.capacity + s->factor.place_room.capacity +
                           s->factor.entry_room.capacity + s->factor.border_room.capacity)
                : 0;
}

bool lg_open_steppers(lg_steppers *team, lg_pool *pool, const lg_sparse_gram *gram, int64_t most,
                      double most_work) {
    lg_backend *backend = pool->backend;
    team->terms = lg_dense(lg_host_room(pool, &team->room, LG_TERMS * gram->size, sizeof(double)),
                           gram->size, LG_TERMS);
    most = lg_imin(lg_imin(most, backend->config.threads), LG_MOST_STEPPERS);
    double bytes = 0;
    team->count = 0;
    do {
        lg_stepper *s = &team->each[team->count++];
        s->gram = gram;
        s->terms = team->terms.data;
        bytes = s->terms ? open_stepper(s, pool, most_work) : 0;
    } while (bytes > 0 && team->count < most &&
             2 * bytes < (double)backend->ops->available(backend));
    return bytes > 0;
}
