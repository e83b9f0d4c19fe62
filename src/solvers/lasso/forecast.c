/* When each feature might next enter or leave, from its rate of change at the position.
 *
 * Time is s = λ₀/λ − 1, in which gradient/λ and w/λ are both linear until the next knot. */
#include "solvers/lasso/sweep.h"

#include "base/order.h"

/* Rates change at every knot, so each feature is given this share of a typical rate toward its
 * bound, on top of its own; and never less than the floor's share. */
static const double ENTRY_DRIFT = 0.5;
static const double EXIT_DRIFT = 0.5;
static const double LEAST_DRIFT = 0.2;
/* The reach grows after a span that held, and after a failure falls to a little past it. */
static const double REACH_GROWTH = 1.25;
static const double PAST_FAILURE = 1.4;
static const double LEAST_REACH = 0.1, MOST_REACH = 8;
/* Limits on a span. A feature that is due within the shortest is at risk already. */
static const double SHORTEST = 1e-4, LONGEST = 3;
/* Near twins of active features look for ever about to enter. When a span shorter than BRIEF holds
 * with fewer than FEW_CHANGES of support, the next horizon is widened to see past them. */
static const double BRIEF = 0.1, WIDENING = 3;
enum { FEW_CHANGES = 4 };
/* Risks that differ by this share tie. A tie is a crowd at this many times the features wanted. */
static const double TIE = 1e-6;
enum { CROWD = 4 };
/* Points closer than this give no rates. */
static const double TOO_CLOSE = 1e-7;

/* Moves to the front some risks among which are the `wanted` least, with all that tie with those,
 * and returns how many. A sample gives the bound, so that most risks are looked at only once. */
static int64_t shortlist(double *risks, int64_t count, int64_t wanted) {
    enum { SAMPLES = 128, SPARE = 4 };
    const int64_t step = count / SAMPLES;
    if (step < SPARE || SPARE * wanted > count) {
        return count;
    }
    const int64_t rank = 2 * wanted / step + SPARE;
    double samples[SAMPLES];
    for (int64_t i = 0; i < SAMPLES; i++) {
        samples[i] = risks[i * step];
    }
    const double bound = lg_select_smallest(samples, SAMPLES, rank), past = bound * (1 + TIE);
    int64_t listed = 0, within = 0;
    for (int64_t i = 0; i < count; i++) {
        const double risk = risks[i];
        if (risk <= past) {
            risks[i] = risks[listed];
            risks[listed++] = risk;
            within += risk <= bound;
        }
    }
    return within >= wanted ? listed : count;
}

/* Takes in the `wanted` least risks, and keeps those that tie on the same side. Features that are
 * decades from entering all tie, so a distant crowd is left out. */
static double find_horizon(double *risks, int64_t count, int64_t wanted) {
    count = shortlist(risks, count, wanted);
    const double last = lg_select_smallest(risks, count, wanted - 1), past = last * (1 + TIE);
    int64_t within = 0;
    for (int64_t i = 0; i < count; i++) {
        within += risks[i] <= past;
    }
    return within > CROWD * wanted && last > BRIEF ? last * (1 - TIE) : past;
}

typedef struct {
    double gradient, weight;
} typical_rates;

/* Over the working set's active features, and its others that are near their bounds. */
static typical_rates find_typical_rates(const lg_sweep *sweep) {
    const lg_position *at = &sweep->at;
    const double lambda = at->point.lambda;
    double gradient = 1, near = 1, weight = 1e-300, active = 1e-290;
    for (int64_t slot = 0; slot < sweep->set.count; slot++) {
        const int32_t j = sweep->set.features[slot];
        const lg_penalty p = lg_sweep_penalty(sweep, j);
        const double per_penalty = p.l1 > 0 ? 1 / p.l1 : 0;
        const double level = at->gradient[j] / lambda * per_penalty;
        const double is_active = lg_is_moving(p, at->w[j]) && p.l1 + p.l2 > 0;
        const double is_near = (at->w[j] == 0) * (fabs(lg_unbound(p, 0, 0, level)) > 0.5);
        gradient += is_near * fabs(level + at->gradient_rate[j] * per_penalty);
        near += is_near;
        weight += is_active * fabs(at->w_rate[j]);
        active += is_active;
    }
    return (typical_rates){gradient / near, lambda * weight / active};
}

LG_INLINE double time_to_cover(double distance, double speed, double typical, double drift) {
    return lg_max(distance, 0) / lg_max(speed + drift * typical, LEAST_DRIFT * typical);
}

LG_INLINE double time_to_move(lg_penalty p, double lambda, double w, double gradient, double rate,
                              double typical) {
    const double ridge = p.general ? p.l2 * w : 0;
    const lg_interval slopes = lg_slopes(p, p.general ? w : 0);
    const double speed = gradient + lambda * rate;
    /* Without an l1 term, the gradient is its own yardstick. */
    const double drift = p.general && p.l1 == 0 ? fabs(gradient) : typical * lambda * p.l1;
    return lg_min(
        time_to_cover(lambda * (slopes.high + ridge) - gradient, speed, drift, ENTRY_DRIFT),
        time_to_cover(gradient - lambda * (slopes.low + ridge), -speed, drift, ENTRY_DRIFT));
}

LG_INLINE double time_to_rest(lg_penalty p, double lambda, double w, double rate, double typical) {
    if (!p.general) {
        const double growth = w + lambda * rate;
        return time_to_cover(fabs(w), w < 0 ? growth : -growth, typical, EXIT_DRIFT);
    }
    const lg_interval interval = lg_smooth_interval(p, w);
    const double down = w - interval.low, up = interval.high - w;
    return lg_min(time_to_cover(down, -down - lambda * rate, typical, EXIT_DRIFT),
                  time_to_cover(up, lambda * rate - up, typical, EXIT_DRIFT));
}

LG_INLINE void assess_as(const lg_sweep *sweep, const int32_t *features, int64_t count,
                         typical_rates typical, double *restrict risks, bool general, bool is_all) {
    const lg_position at = sweep->at;
    const lg_problem problem = *sweep->problem;
    const double lambda = at.point.lambda;
#pragma omp simd
    for (int64_t i = 0; i < count; i++) {
        const int64_t j = is_all ? i : features[i];
        const lg_penalty p = lg_penalty_of(&problem, j, general);
        const double entry =
            time_to_move(p, lambda, at.w[j], at.gradient[j], at.gradient_rate[j], typical.gradient);
        const double exit = time_to_rest(p, lambda, at.w[j], at.w_rate[j], typical.weight);
        const double risk = lg_is_moving(p, at.w[j]) ? exit : entry;
        risks[i] = p.l1 < LG_EXCLUDED ? risk : INFINITY;
    }
}

LG_VECTORISED static void assess(const lg_sweep *sweep, const int32_t *features, int64_t count,
                                 typical_rates typical, double *restrict risks) {
    if (lg_is_general(sweep->problem)) {
        assess_as(sweep, features, count, typical, risks, true, false);
    } else if (features == sweep->every_feature) {
        assess_as(sweep, features, count, typical, risks, false, true);
    } else {
        assess_as(sweep, features, count, typical, risks, false, false);
    }
}

lg_span lg_forecast(lg_sweep *sweep, const lg_trust *trust, const int32_t *features, int64_t count,
                    int64_t wanted, bool with_active) {
    lg_span span = {.from = sweep->at.point.lambda, .changes = sweep->changes};
    double *risks = lg_host_room(&sweep->pool, &sweep->scratch.host, count, sizeof *risks);
    if (!risks) {
        return span;
    }
    assess(sweep, features, count, find_typical_rates(sweep), risks);
    int64_t ranked = 0, due = 0;
    const uint8_t *suspect = sweep->suspect;
    const double *w = sweep->at.w;
    double *by_feature = sweep->risk;
    for (int64_t i = 0; i < count; i++) {
        const int32_t j = features[i];
        const double risk = risks[i] > SHORTEST && !suspect[j] ? risks[i] : 0;
        const int counts = (int)(with_active || w[j] == 0);
        by_feature[j] = risks[ranked] = risk;
        ranked += counts & (int)(risk > 0) & (int)(risk < INFINITY);
        due += counts & (int)(risk == 0);
    }
    wanted <<= lg_imin(trust->stalls / 2, 30);
    wanted = lg_imax(wanted - due, wanted / 2);
    span.horizon = ranked > wanted ? find_horizon(risks, ranked, wanted) : DBL_MAX;
    span.horizon = lg_max(span.horizon, trust->least_horizon);
    const double length = ranked > wanted ? lg_min(trust->reach * span.horizon, LONGEST) : DBL_MAX;
    span.end = lg_max(sweep->last, span.from / (1 + lg_max(length, SHORTEST)));
    return span;
}

void lg_update_trust(const lg_sweep *sweep, lg_trust *trust, const lg_span *span) {
    const double kept = sweep->at.point.lambda, horizon = span->horizon;
    const double length = span->from / span->end - 1, covered = span->from / kept - 1;
    trust->stalls = kept < span->from ? 0 : trust->stalls + 1;
    trust->least_horizon /= 2;
    if (kept > span->end) {
        trust->reach = lg_max(0.6 * lg_min(trust->reach, length / horizon),
                              lg_min(trust->reach, PAST_FAILURE * covered / horizon));
    } else if (length > 0.8 * trust->reach * horizon) {
        trust->reach *= REACH_GROWTH;
        if (length < BRIEF && sweep->changes - span->changes < FEW_CHANGES) {
            trust->least_horizon = WIDENING * horizon;
        }
    }
    trust->reach = lg_min(lg_max(trust->reach, LEAST_REACH), MOST_REACH);
}

bool lg_move_to(lg_sweep *sweep, int64_t column, int64_t other) {
    lg_backend *backend = sweep->backend;
    const lg_window *window = &sweep->window;
    const int64_t slots = window->w.rows;
    const int32_t columns[2] = {(int32_t)column, (int32_t)other};
    const lg_matrix picked = lg_device_room(&sweep->pool, &sweep->scratch.device, slots, 4);
    double *values = lg_host_room(&sweep->pool, &sweep->scratch.host, 4 * slots, sizeof *values);
    if (!lg_healthy(backend)) {
        return false;
    }
    backend->ops->gather(backend, lg_columns(picked, 0, 2), window->w, NULL, columns);
    backend->ops->gather(backend, lg_columns(picked, 2, 2), window->gradients, NULL, columns);
    if (!backend->ops->download(backend, values, picked)) {
        return false;
    }
    lg_position *at = &sweep->at;
    at->point = window->points[column];
    const double fall = window->points[other].lambda - at->point.lambda;
    const bool has_rates = fabs(fall) > TOO_CLOSE * at->point.lambda;
    const double per_fall = has_rates ? 1 / fall : 0;
    for (int64_t slot = 0; slot < slots; slot++) {
        const int32_t j = sweep->set.features[slot];
        sweep->changes += (at->w[j] == 0) != (values[slot] == 0);
        at->w[j] = values[slot];
        at->gradient[j] = values[2 * slots + slot];
        if (has_rates) {
            at->w_rate[j] = (at->w[j] - values[slots + slot]) * per_fall;
            at->gradient_rate[j] = (at->gradient[j] - values[3 * slots + slot]) * per_fall;
        }
    }
    return true;
}
