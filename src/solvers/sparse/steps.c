/* Each λ alternates a pass of coordinate descent, which lets features enter, with a Newton step on
 * those that move, cut off at their kinks. A step is halved until it lowers the objective.
 *
 * In a band, or among islands, the few kinks that a step meets hardly affect each other. So the
 * same steps settle each on a window around it, before the next step over all the places. */
#include "solvers/sparse/steps.h"

#include "base/vectors.h"
#include "problem/kinks.h"

/* A window reaches so many times as far as the band on each side of a kink, and has a length of at
 * most about so many such margins. */
enum { MARGIN = 4, MOST_MARGINS = 6, MOST_WINDOW_STEPS = 20 };
/* So many steps that have windows may raise the objective a little. */
enum { MOST_BOLD_STEPS = 20 };
enum { MOST_STEPS = 200, MOST_HALVINGS = 20 };
static const double ROUNDINGS = 16;
/* A weight's curvature is raised by this × |net gradient / distance to its kink|. So weights near a
 * kink do not overshoot far, dependent columns are no obstacle, and it vanishes at the answer. */
static const double MOST_DAMPING = 0.3, EASING = 0.7;
static const double LEAST_PIVOT = 1e-13;

LG_INLINE lg_penalty penalty_at(const lg_stepper *s, int64_t k) {
    return lg_penalty_at(s->terms, s->gram->size, k, true);
}

LG_INLINE bool is_in_window(const lg_stepper *s) { return s->span.count < s->gram->size; }

static bool has_windows(const lg_stepper *s) { return s->gram->band > 0 || s->gram->has_islands; }

/* Its island, or else so many times the band's reach on each side. */
static lg_range around(const lg_sparse_gram *gram, int64_t k, int64_t reaches) {
    const int64_t first = gram->has_islands ? gram->top[k] : lg_imax(k - reaches * gram->band, 0);
    const int64_t last = gram->has_islands ? gram->bottom[k] : k + reaches * gram->band;
    return (lg_range){first, lg_imin(last + 1, gram->head) - first};
}

static void find_gradient(const lg_stepper *s) {
    memcpy(s->gradient, s->linear, (size_t)s->gram->size * sizeof *s->gradient);
    lg_subtract_gram_product(s->gram, s->w, s->gradient);
}

static void find_border_gradient(const lg_stepper *s) {
    const lg_matrix border = s->gram->border;
    double *gradient = s->gradient + s->gram->head;
    memcpy(gradient, s->linear + s->gram->head, (size_t)border.cols * sizeof *gradient);
    lg_add_dots(gradient, -1, border.data, border.rows, border.cols, border.ld, s->w);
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
    double *moved = s->step;
    memset(moved + s->span.first, 0, (size_t)s->span.count * sizeof *moved);
    for (int64_t k = s->span.first, end = k + s->span.count; k < end; k++) {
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
    const double damping = s->damping, cut = LEAST_PIVOT * s->gram->scale;
    const int64_t end = s->span.first + s->span.count;
#pragma omp simd
    for (int64_t k = s->span.first; k < end; k++) {
        const lg_penalty p = penalty_at(s, k);
        const double w = s->w[k], net = net_gradient(p, s->lambda, w, w, s->gradient[k]);
        const lg_interval piece = lg_smooth_interval(p, w);
        const double room = lg_min(w - piece.low, piece.high - w);
        const bool moves = (int)(room > 0) & ((int)(w != 0) | (int)(p.l1 == 0));
        s->step[k] = moves ? net : 0;
        s->shift[k] = moves ? s->lambda * p.l2 + damping * fabs(net) / room : INFINITY;
    }
    if (is_in_window(s)) {
        lg_solve_window(&s->factor, s->span, s->shift, cut, s->step);
    } else {
        lg_factor_sparse(&s->factor, s->shift, cut);
        lg_solve_sparse(&s->factor, s->step);
    }
}

/* A step moves only the factor's members and the border. */
LG_INLINE int64_t count_moving(const lg_stepper *s) {
    return s->factor.count + (is_in_window(s) ? 0 : s->gram->border.cols);
}

LG_INLINE int64_t moving_place(const lg_stepper *s, int64_t i) {
    return i < s->factor.count ? s->factor.members[i] : s->gram->head + i - s->factor.count;
}

LG_INLINE double within_piece(const lg_stepper *s, int64_t k, double from, double to) {
    const lg_interval piece = lg_smooth_interval(penalty_at(s, k), from);
    return lg_min(piece.high, lg_max(piece.low, to));
}

/* Takes this share of the step. Returns whether no kink stopped a weight. In a window, the border's
 * gradients go stale. */
LG_VECTORISED static bool move(const lg_stepper *s, double share) {
    const bool in_window = is_in_window(s);
    int64_t stopped = 0;
    for (int64_t i = 0; i < count_moving(s); i++) {
        const int64_t k = moving_place(s, i);
        const double free = s->from[i] + share * s->step[k],
                     w = within_piece(s, k, s->from[i], free);
        if (in_window) {
            lg_subtract_column(s->gram, k, w - s->w[k], s->gradient);
        } else {
            s->was_stopped[k] |= w != free;
        }
        s->w[k] = w;
        stopped += w != free;
    }
    if (!in_window) {
        find_gradient(s);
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
                                          0.5 * (s->gradient[k] + s->from_gradient[i]));
    }
    return fall;
}

/* Takes the step back near where a kink stopped it, which windows will see to. That may lose up to
 * half of what this λ has gained; or else it returns false, and leaves `step` as it was. */
static bool withdraw_near_kinks(const lg_stepper *s) {
    const int64_t head = s->gram->head;
    const double *whole = memcpy(s->shift, s->step, (size_t)head * sizeof *s->step);
    for (int64_t k = 0; k < head; k++) {
        if (s->was_stopped[k]) {
            const lg_range near = around(s->gram, k, MARGIN / 2);
            memset(s->step + near.first, 0, (size_t)near.count * sizeof *s->step);
            k = s->gram->has_islands ? s->gram->bottom[k] : k;
        }
    }
    move(s, 1);
    memcpy(s->step, whole, (size_t)head * sizeof *s->step);
    return fall_of_move(s) >= -0.5 * s->fallen;
}

/* The share of the step at which the first weight has just reached a kink. */
LG_VECTORISED static double share_to_kink(const lg_stepper *s) {
    double fastest = 1;
    for (int64_t i = 0; i < count_moving(s); i++) {
        const int64_t k = moving_place(s, i);
        const lg_interval piece = lg_smooth_interval(penalty_at(s, k), s->from[i]);
        const double room = (s->step[k] > 0 ? piece.high : piece.low) - s->from[i];
        fastest = lg_max(fastest, room != 0 ? s->step[k] / room : 0);
    }
    return (1 + 4 * DBL_EPSILON) / fastest;
}

/* Halving alone would bring a weight ever nearer to its kink and never there. So the last try is
 * the first kink, up to which the objective falls. */
static void shorten(const lg_stepper *s) {
    const double least = share_to_kink(s);
    for (int halvings = 1; halvings < MOST_HALVINGS && ldexp(1, -halvings) > least; halvings++) {
        if (move(s, ldexp(1, -halvings)) || fall_of_move(s) >= 0) {
            return;
        }
    }
    move(s, least);
}

/* Returns whether it met no kink, and so needed no test. */
static bool take_step(lg_stepper *s) {
    const bool is_bold = has_windows(s) && !is_in_window(s) && s->steps < MOST_BOLD_STEPS;
    if (!is_bold || s->steps == 0) { /* or else windows have let features enter */
        descend(s);
    }
    find_step(s);
    for (int64_t i = 0; i < count_moving(s); i++) {
        s->from[i] = s->w[moving_place(s, i)];
        s->from_gradient[i] = s->gradient[moving_place(s, i)];
    }
    const bool is_whole = move(s, 1);
    const bool fits = is_whole || fall_of_move(s) >= 0 || (is_bold && withdraw_near_kinks(s));
    if (!fits) {
        shorten(s);
    }
    s->fallen += has_windows(s) ? fall_of_move(s) : 0;
    s->damping = !fits || s->factor.weak > 0 ? MOST_DAMPING : is_whole ? 0 : EASING * s->damping;
    return is_whole;
}

/* Marks the weights of the span that would enter, and counts them. */
LG_VECTORISED static int64_t mark_entrants(const lg_stepper *state, uint8_t *restrict marks) {
    const lg_stepper s = *state; /* whose fields no store can change */
    const int64_t size = s.gram->size, end = s.span.first + s.span.count;
    const double lambda = (1 + s.slack) * s.lambda;
    int64_t entrants = 0;
    for (int64_t k = s.span.first; k < end; k++) {
        const lg_penalty p = lg_penalty_at(s.terms, size, k, true);
        const double w = s.w[k], net = s.gradient[k] - s.lambda * p.l2 * w;
        const lg_interval slopes = lg_slopes(p, w);
        const int enters = (int)!lg_is_moving(p, w) &
                           ((int)(net > lambda * slopes.high) | (int)(net < lambda * slopes.low));
        marks[k] |= (uint8_t)enters;
        entrants += enters;
    }
    return entrants;
}

/* Steps on a window around each weight that was stopped or would enter, until its support holds.
 * Returns whether there was one. */
static bool settle_windows(lg_stepper *s) {
    const int64_t head = s->gram->head, margin = MARGIN * s->gram->band;
    mark_entrants(s, s->was_stopped);
    bool any = false;
    for (int64_t k = 0; k < head; k++) {
        if (!s->was_stopped[k]) {
            continue;
        }
        const int64_t first = around(s->gram, k, MARGIN).first;
        for (int64_t next = k;
             next < lg_imin(lg_imin(k + margin, first + MOST_MARGINS * margin), head); next++) {
            k = s->was_stopped[next] ? next : k;
        }
        const lg_range last = around(s->gram, k, MARGIN);
        s->span = (lg_range){first, last.first + last.count - first};
        k = s->gram->has_islands ? s->gram->bottom[k] : k;
        s->damping = MOST_DAMPING;
        for (int step = 0; step < MOST_WINDOW_STEPS; step++) {
            if (take_step(s) && mark_entrants(s, s->was_stopped + s->gram->size) == 0) {
                break;
            }
        }
        any = true;
    }
    s->span = (lg_range){0, s->gram->size};
    return any;
}

bool lg_solve_by_steps(lg_stepper *s, const double *linear, double lambda, double slack) {
    s->linear = linear;
    s->lambda = lambda;
    s->slack = slack;
    s->fallen = 0;
    s->span = (lg_range){0, s->gram->size};
    s->damping = s->is_eventful ? MOST_DAMPING : 0;
    find_gradient(s);
    for (s->steps = 0; s->steps < MOST_STEPS && !is_solved(s); s->steps++) {
        memset(s->was_stopped, 0, (size_t)s->gram->size);
        const bool is_whole = take_step(s);
        s->is_eventful = s->steps == 0 ? !is_whole : s->is_eventful;
        const bool was_hard = s->damping == MOST_DAMPING;
        if (has_windows(s) && settle_windows(s)) {
            s->damping = was_hard ? MOST_DAMPING : 0;
            find_border_gradient(s);
        }
    }
    const int64_t intercept = s->gram->size - 1;
    const double rise = s->gradient[intercept] / lg_gram_diagonal(s->gram, intercept);
    s->w[intercept] += rise;
    lg_subtract_column(s->gram, intercept, rise, s->gradient);
    return s->steps < MOST_STEPS;
}

/* Returns its size in bytes, or 0 if it could not be opened. */
static double open_stepper(lg_stepper *s, lg_pool *pool, double most_work) {
    double **vectors[] = {&s->w, &s->gradient, &s->from_gradient, &s->step, &s->shift, &s->from};
    const int64_t listed = sizeof vectors / sizeof *vectors;
    const int64_t size = lg_round_up(s->gram->size, LG_LANES);
    double *room = lg_open_sparse_factor(&s->factor, pool, s->gram, most_work)
                       ? lg_host_room(pool, &s->room, (listed + 1) * size, sizeof *room)
                       : NULL;
    for (int64_t i = 0; room && i < listed; i++) {
        *vectors[i] = room + i * size;
    }
    s->was_stopped = room ? (uint8_t *)(room + listed * size) : NULL;
    s->is_eventful = true;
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
