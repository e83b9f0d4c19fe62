#include "solvers/lasso/homotopy.h"

#include "backend/host_algebra.h"
#include "base/vectors.h"
#include "problem/kinks.h"

#include <string.h>

/* A dependent column gets this pivot. The solution then lies far along the null direction, and
 * the step toward it ends where another feature leaves: a swap. */
static const double MIN_PIVOT = 1e-15;
/* Below this pivot a column may be a tie that rounding has tipped, so it needs a wider margin: up
 * to TIE_NOISE × the noise, as long as that is under TIE_SHARE of its penalty. */
static const double TIE_PIVOT = 1e-11, TIE_NOISE = 100, TIE_SHARE = 1e-8;
/* How far past a knot it is settled, so that features tied there violate their bounds together. */
static const double PAST_KNOT = 1e-9;
/* Changes of support per feature before giving up on one λ; the certificate then flags it. */
enum { CHANGES_PER_FEATURE = 50 };
enum { PANEL = 24 }; /* rows of a fresh factor that one product eliminates */

static double *row_of(const lg_homotopy *h, int64_t i) { return h->rows + i * h->ld; }

static double *column_of(const lg_homotopy *h, int64_t i) { return h->columns + i * (i + 1) / 2; }

/* Copies column i of R, from row `first` down. */
static void copy_column(const lg_homotopy *h, int64_t i, int64_t first) {
    const double *from = h->rows + h->order[i];
    double *to = column_of(h, i);
    for (int64_t row = first; row < i; row++) {
        to[row] = from[row * h->ld];
    }
    to[i] = 1 / from[i * h->ld];
}

static lg_penalty penalty_of(const lg_homotopy *h, int64_t j) {
    const lg_small_lasso *lasso = &h->lasso;
    return lasso->lower ? (lg_penalty){lasso->penalty[j], 0, lasso->lower[j], lasso->upper[j], true}
                        : lg_plain_penalty(lasso->penalty[j]);
}

/* Sign 0 rests the feature at its base. */
static void set_sign(lg_homotopy *h, int64_t j, double sign) {
    const lg_penalty p = penalty_of(h, j);
    const lg_interval limits = sign != 0 ? lg_smooth_interval(p, sign) : lg_slopes(p, h->base[j]);
    h->sign[j] = sign;
    h->low[j] = limits.low;
    h->high[j] = limits.high;
}

LG_INLINE void take_row_from_gradient(lg_homotopy *h, const double *restrict row) {
    const int64_t size = h->lasso.size;
    const double z0 = row[size], z1 = row[size + 1];
    double *restrict g0 = h->g0, *restrict g1 = h->g1;
    for (int64_t j = 0; j < size; j++) {
        g0[j] -= z0 * row[j];
        g1[j] -= z1 * row[j];
    }
}

static void load_row(const lg_homotopy *h, double *row, int64_t feature, double sign) {
    const lg_small_lasso *lasso = &h->lasso;
    const int64_t size = lasso->size;
    memset(row + h->ld - 8, 0, 8 * sizeof *row);
    memcpy(row, lasso->gram + feature * size, (size_t)size * sizeof *row);
    row[feature] += lasso->diagonal ? lasso->diagonal[feature] : 0;
    row[size] = h->constant[feature];
    row[size + 1] = lasso->slope[feature] - sign * lasso->penalty[feature];
}

/* Takes the factor's rows from `first` on out of its next one, which is for this feature. That is
 * then short only of its scaling. Returns the pivot. */
LG_VECTORISED static double reduce_row(lg_homotopy *h, int64_t feature, int64_t first) {
    const int64_t ld = h->ld;
    double *restrict row = row_of(h, h->active);
    int64_t i = first;
    for (; i + 4 <= h->active; i += 4) {
        const double *restrict a = row_of(h, i), *b = a + ld, *c = b + ld, *d = c + ld;
        const double fa = a[feature], fb = b[feature], fc = c[feature], fd = d[feature];
#pragma omp simd
        for (int64_t j = 0; j < ld; j++) {
            row[j] -= fa * a[j] + fb * b[j] + fc * c[j] + fd * d[j];
        }
    }
    for (; i < h->active; i++) {
        const double *restrict above = row_of(h, i);
        const double factor = above[feature];
#pragma omp simd
        for (int64_t j = 0; j < ld; j++) {
            row[j] -= factor * above[j];
        }
    }
    return row[feature];
}

LG_VECTORISED static void commit_row(lg_homotopy *h, int64_t feature, double sign) {
    double *row = row_of(h, h->active);
    row[feature] = lg_max(row[feature], MIN_PIVOT);
    const double scale = 1 / sqrt(row[feature]);
    for (int64_t j = 0; j < h->ld; j++) {
        row[j] *= scale;
    }
    for (int64_t i = 0; i < h->active; i++) {
        row[h->order[i]] = 0;
    }
    h->order[h->active] = (int32_t)feature;
    copy_column(h, h->active++, 0);
    set_sign(h, feature, sign);
    take_row_from_gradient(h, row);
}

static void reset_gradient(lg_homotopy *h) {
    memcpy(h->g0, h->constant, (size_t)h->lasso.size * sizeof(double));
    memcpy(h->g1, h->lasso.slope, (size_t)h->lasso.size * sizeof(double));
}

/* Givens rotations close the gap that the feature in row `place` leaves. */
LG_VECTORISED static void remove_row(lg_homotopy *h, int64_t place) {
    h->active--;
    for (int64_t i = place; i < h->active; i++) {
        const int32_t next = h->order[i + 1];
        double *restrict upper = row_of(h, i), *restrict lower = row_of(h, i + 1);
        const double inverse = 1 / sqrt(upper[next] * upper[next] + lower[next] * lower[next]);
        const double cosine = upper[next] * inverse, sine = lower[next] * inverse;
        for (int64_t j = 0; j < h->ld; j++) {
            const double top = upper[j];
            upper[j] = cosine * top + sine * lower[j];
            lower[j] = cosine * lower[j] - sine * top;
        }
        lower[next] = 0;
        h->order[i] = next;
        memcpy(column_of(h, i), column_of(h, i + 1), (size_t)place * sizeof(double));
        copy_column(h, i, place);
    }
    reset_gradient(h); /* from scratch, as a swap leaves large terms that would not cancel */
    for (int64_t i = 0; i < h->active; i++) {
        take_row_from_gradient(h, row_of(h, i));
    }
}

/* Brings the factor's rows and the gradient into line with a new constant. */
LG_VECTORISED static void reload_constant(lg_homotopy *h) {
    reset_gradient(h);
    for (int64_t i = 0; i < h->active; i++) {
        double *row = row_of(h, i);
        row[h->lasso.size] = h->g0[h->order[i]] / row[h->order[i]];
        take_row_from_gradient(h, row);
    }
}

static void move_base(lg_homotopy *h, int64_t feature, double shift) {
    const int64_t size = h->lasso.size;
    for (int64_t j = 0; shift != 0 && j < size; j++) {
        h->constant[j] -= shift * h->lasso.gram[feature * size + j];
    }
    h->constant[feature] -= h->lasso.diagonal ? shift * h->lasso.diagonal[feature] : 0;
}

/* Lists the next of the moving features from *next on, and writes their rows less the factor's. */
static int64_t load_panel(lg_homotopy *h, int64_t *next, int64_t features[PANEL]) {
    const int64_t done = h->active;
    int64_t count = 0;
    for (; *next < h->lasso.size && count < PANEL; ++*next) {
        if (h->sign[*next] != 0) {
            load_row(h, row_of(h, done + count), *next, h->sign[*next]);
            lg_copy_values(done, h->rows + *next, h->ld, h->panel + count * done);
            features[count++] = *next;
        }
    }
    if (done > 0 && count > 0) {
        lg_host_add_product(lg_dense(row_of(h, done), h->ld, count), -1,
                            lg_dense(h->rows, h->ld, done), LG_NEITHER,
                            lg_dense(h->panel, done, count));
    }
    return count;
}

/* Rests a feature that is not in the factor as near 0 as it can be. */
static void rest_dependent(lg_homotopy *h, int64_t j) {
    const double kink = lg_min(h->high[j], lg_max(h->low[j], 0));
    move_base(h, j, kink - h->base[j]);
    h->base[j] = kink;
    h->w[j] = 0;
    set_sign(h, j, 0);
}

static void factor_support(lg_homotopy *h) {
    h->active = 0;
    reset_gradient(h);
    bool has_moved = false;
    for (int64_t next = 0, features[PANEL]; next < h->lasso.size;) {
        const int64_t done = h->active, count = load_panel(h, &next, features);
        for (int64_t i = 0; i < count; i++) {
            if (h->active < done + i) {
                memcpy(row_of(h, h->active), row_of(h, done + i), (size_t)h->ld * sizeof(double));
            }
            if (reduce_row(h, features[i], done) < h->lasso.least_pivot &&
                h->lasso.least_pivot > 0) {
                rest_dependent(h, features[i]);
                has_moved = true;
            } else {
                commit_row(h, features[i], h->sign[features[i]]);
            }
        }
    }
    if (has_moved) {
        reload_constant(h);
    }
}

/* Rests the feature in row `place` at the end of its interval that the trial passed. */
static void drop(lg_homotopy *h, int64_t place) {
    const int64_t j = h->order[place];
    const double trial = h->base[j] + h->trial[j];
    const double kink = trial - h->low[j] <= h->high[j] - trial ? h->low[j] : h->high[j];
    const double shift = kink - h->base[j];
    h->w[j] = h->rate[j] = 0;
    h->base[j] = kink;
    set_sign(h, j, 0);
    remove_row(h, place);
    if (shift != 0) {
        move_base(h, j, shift);
        reload_constant(h);
    }
}

/* The minimum on the support, ignoring signs, into `trial`; and its rate. */
LG_VECTORISED static void solve_support(lg_homotopy *h) {
    const int64_t size = h->lasso.size;
    double *restrict pairs = h->pairs;
    for (int64_t i = 0; i < h->active; i++) {
        const double *z = row_of(h, i) + size;
        pairs[2 * i] = z[0] + h->lambda * z[1];
        pairs[2 * i + 1] = z[1];
    }
    for (int64_t i = h->active - 1; i >= 0; i--) {
        const int32_t feature = h->order[i];
        const double *restrict column = column_of(h, i);
        const double inverse = column[i];
        const double weight = pairs[2 * i] * inverse, rate = pairs[2 * i + 1] * inverse;
        h->trial[feature] = weight;
        h->rate[feature] = rate;
        for (int64_t above = 0; above < i; above++) {
            pairs[2 * above] -= column[above] * weight;
            pairs[2 * above + 1] -= column[above] * rate;
        }
    }
}

/* A weight this near a kink counts as on it. Dropping it moves its gradient by less than the noise,
 * so the feature does not come straight back. */
static double least_weight(const lg_homotopy *h) { return 0.5 * h->lasso.noise; }

/* Moves w toward `trial` until a weight reaches a kink. Returns that one's row, or −1. */
static int64_t step_toward_trial(lg_homotopy *h, double *length) {
    int64_t blocker = -1;
    *length = 1;
    for (int64_t i = 0; i < h->active; i++) {
        const int32_t j = h->order[i];
        const double above_low = h->base[j] - h->low[j], below_high = h->high[j] - h->base[j];
        const double to = lg_min(above_low + h->trial[j], below_high - h->trial[j]);
        if (to < least_weight(h)) {
            const double from =
                to == above_low + h->trial[j] ? above_low + h->w[j] : below_high - h->w[j];
            const double reach = from > to && from > 0 ? lg_min(from / (from - to), 1) : 0;
            if (blocker < 0 || reach < *length) {
                blocker = i;
                *length = reach;
            }
        }
    }
    for (int64_t i = 0; i < h->active; i++) {
        const int32_t j = h->order[i];
        h->w[j] = blocker < 0 ? h->trial[j] : lg_mix(h->w[j], h->trial[j], *length);
    }
    return blocker;
}

LG_INLINE double excess_of(const lg_homotopy *h, int64_t j) {
    const double gradient = h->g0[j] + h->lambda * h->g1[j];
    return lg_max(gradient - h->lambda * h->high[j], h->lambda * h->low[j] - gradient);
}

/* The feature to enter, or −1: the lowest rank among the clear violators, a choice that rounding
 * does not change. */
LG_VECTORISED static int64_t choose_entrant(const lg_homotopy *state) {
    const lg_homotopy copy = *state, *h = &copy; /* whose fields no store can change */
    const int64_t size = h->lasso.size;
    const double *penalty = h->lasso.penalty, *sign = h->sign, *allowance = h->allowance;
    double *restrict excesses = h->pairs;
    int64_t count = 0, best = 0; /* the sum of the violators */
    for (int64_t j = 0; j < size; j++) {
        const double excess = excess_of(h, j);
        const int64_t violates = (int64_t)(sign[j] == 0) & (int64_t)(excess > allowance[j]);
        excesses[j] = violates ? excess : 0;
        count += violates;
        best += -violates & j;
    }
    if (count < 2) {
        return count > 0 ? best : -1;
    }
    double worst = 0;
    for (int64_t j = 0; j < size; j++) {
        excesses[j] /= penalty[j] + 1 / LG_HUGE;
        worst = lg_max(worst, excesses[j]);
    }
    best = -1;
    for (int64_t j = 0; j < size; j++) {
        if (excesses[j] > 0.3 * worst && (best < 0 || h->lasso.rank[j] < h->lasso.rank[best])) {
            best = j;
        }
    }
    return best;
}

/* Returns the feature that entered, or −1 if w is optimal. */
static int64_t admit_violator(lg_homotopy *h) {
    for (int64_t j = choose_entrant(h); j >= 0; j = choose_entrant(h)) {
        const double gradient = h->g0[j] + h->lambda * h->g1[j], excess = excess_of(h, j);
        const double direction = gradient > h->lambda * h->high[j] ? 1 : -1;
        const double sign = h->base[j] != 0 ? copysign(1, h->base[j]) : direction;
        const double bound = h->lasso.penalty[j] > 0 ? h->lambda * h->lasso.penalty[j] : 1;
        const double tie = lg_min(TIE_NOISE * h->lasso.noise, TIE_SHARE * bound);
        load_row(h, row_of(h, h->active), j, sign);
        /* choose_entrant may round the excess differently, so its word is final. */
        if (reduce_row(h, j, 0) > TIE_PIVOT || excess > tie || h->allowance[j] >= tie) {
            commit_row(h, j, sign);
            return j;
        }
        h->allowance[j] = tie;
    }
    return -1;
}

LG_VECTORISED static void find_knot(lg_homotopy *h) {
    const double lambda = h->lambda, least = least_weight(h);
    const double *g0 = h->g0, *g1 = h->g1, *signs = h->sign, *rates = h->rate, *w = h->w;
    const double *lows = h->low, *highs = h->high, *base = h->base, *allowance = h->allowance;
    const int64_t size = h->lasso.size;
    /* Doubles that are not negative rise as their bits do, and a maximum of integers vectorises. */
    int64_t latest = 0;
    for (int64_t j = 0; j < size; j++) {
        /* Either kind of event is where offset − λ·speed turns positive. */
        const double low = lows[j], high = highs[j], rate = rates[j], slope = g1[j];
        const double entry_speed = g0[j] < 0 ? slope - low : high - slope;
        const double entry_offset = fabs(g0[j]) - 1.5 * allowance[j];
        const double exit_speed = fabs(rate), weight = base[j] + w[j];
        const double room = rate > 0 ? weight - low : high - weight;
        const double exit_offset = 0.5 * least - room + lambda * exit_speed;
        const double speed = signs[j] == 0 ? entry_speed : exit_speed;
        const double offset = signs[j] == 0 ? entry_offset : exit_offset;
        const double event = offset / speed,
                     coming = (int)(speed > 0) & (int)(event > 0) ? event : 0;
        int64_t bits = 0;
        memcpy(&bits, &coming, sizeof bits);
        latest = lg_imax(latest, bits);
    }
    double knot = 0;
    memcpy(&knot, &latest, sizeof knot);
    h->knot = lg_min(knot, lambda);
}

static bool is_exhausted(const lg_homotopy *h, int64_t changes_before) {
    return h->changes - changes_before > CHANGES_PER_FEATURE * (h->lasso.size + 1);
}

/* The active-set method at h->lambda, from w, given the support's minimum in `trial`. */
static void settle(lg_homotopy *h) {
    const int64_t changes_before = h->changes;
    for (int64_t entrant = -1; !is_exhausted(h, changes_before); h->changes++) {
        double length = 0;
        const int64_t blocker = step_toward_trial(h, &length);
        if (blocker >= 0) {
            const bool bounced = h->order[blocker] == entrant && length == 0;
            drop(h, blocker);
            if (bounced) { /* its violation was rounding */
                h->allowance[entrant] = 2 * lg_max(h->allowance[entrant], excess_of(h, entrant));
            }
            entrant = -1;
        } else {
            entrant = admit_violator(h);
            if (entrant < 0) {
                break;
            }
        }
        solve_support(h);
    }
    find_knot(h);
}

bool lg_homotopy_reserve(lg_homotopy *h, lg_pool *pool, int64_t size) {
    const int64_t ld = lg_round_up(size + 2, 8);
    double **vectors[] = {&h->low,      &h->high, &h->sign, &h->w,         &h->rate,  &h->base,
                          &h->constant, &h->g0,   &h->g1,   &h->allowance, &h->trial, &h->pairs};
    const int64_t count = sizeof vectors / sizeof *vectors;
    double *room = lg_host_room(
        pool, &h->room, (count + 2 + PANEL + size) * ld + size * (size + 1) / 2, sizeof *room);
    if (!room) {
        return false;
    }
    for (int64_t i = 0; i < count; i++) {
        *vectors[i] = room + i * ld; /* `pairs`, the last, takes two */
    }
    h->order = (int32_t *)(room + (count + 1) * ld);
    h->panel = room + (count + 2) * ld;
    h->rows = h->panel + PANEL * ld;
    h->columns = h->rows + size * ld;
    h->ld = ld;
    return true;
}

static bool begin(lg_homotopy *h, lg_pool *pool, const lg_small_lasso *lasso, double lambda,
                  const double *start, bool relative) {
    const int64_t size = lasso->size;
    if (!lg_homotopy_reserve(h, pool, size)) {
        return false;
    }
    h->lasso = *lasso;
    h->lambda = lambda;
    memcpy(h->constant, lasso->constant, (size_t)size * sizeof *h->constant);
    for (int64_t j = 0; j < size; j++) {
        const bool moving = lg_is_moving(penalty_of(h, j), start[j]);
        h->base[j] = relative || !moving ? start[j] : 0;
        h->w[j] = start[j] - h->base[j];
        h->rate[j] = 0;
        h->allowance[j] = lasso->noise;
        set_sign(h, j, moving ? copysign(1, start[j]) : 0);
        move_base(h, j, relative ? 0 : h->base[j]);
    }
    factor_support(h);
    solve_support(h);
    settle(h);
    return true;
}

bool lg_homotopy_start(lg_homotopy *h, lg_pool *pool, const lg_small_lasso *lasso, double lambda,
                       const double *start) {
    return begin(h, pool, lasso, lambda, start, false);
}

static void extrapolate(const lg_homotopy *h, double lambda, double *w) {
    for (int64_t j = 0; j < h->lasso.size; j++) {
        w[j] = h->w[j] + (lambda - h->lambda) * h->rate[j];
    }
}

static void write_solution(const lg_homotopy *h, double lambda, double *w) {
    extrapolate(h, lambda, w);
    for (int64_t j = 0; h->lasso.lower && j < h->lasso.size; j++) {
        w[j] = lg_min(h->lasso.upper[j], lg_max(h->lasso.lower[j], w[j] + h->base[j]));
    }
}

void lg_homotopy_descend(lg_homotopy *h, double lambda, double *w) {
    const int64_t changes_before = h->changes;
    for (int idle = 0; lambda < h->knot;) {
        /* A knot that changes nothing was rounding; step further past the next one. */
        const int64_t changes = h->changes;
        const double past = is_exhausted(h, changes_before) ? 1 : ldexp(PAST_KNOT, 2 * idle);
        const double target = lg_max(lambda, h->knot * (1 - past));
        extrapolate(h, target, h->trial);
        h->lambda = target;
        settle(h);
        idle = h->changes == changes ? idle + 1 : 0;
        if (target == lambda) {
            break;
        }
    }
    write_solution(h, lambda, w);
}

void lg_homotopy_resolve(lg_homotopy *h, const double *constant, double lambda, double *w) {
    memcpy(h->constant, constant, (size_t)h->lasso.size * sizeof *constant);
    for (int64_t j = 0; j < h->lasso.size; j++) {
        move_base(h, j, h->base[j]);
    }
    h->lambda = lambda;
    reload_constant(h);
    solve_support(h);
    settle(h);
    write_solution(h, lambda, w);
}

bool lg_homotopy_correct(lg_homotopy *h, lg_pool *pool, const lg_small_lasso *lasso, double lambda,
                         double *w, double *step) {
    if (!begin(h, pool, lasso, lambda, w, true)) {
        return false;
    }
    for (int64_t j = 0; j < lasso->size; j++) {
        step[j] = h->w[j] + (h->base[j] - w[j]);
        w[j] = h->base[j] + h->w[j];
    }
    return true;
}
