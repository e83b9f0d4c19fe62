#include "families/cox.h"

#include "families/elementary.h"

#include <float.h>

/* Scratch has these arrays: two places for each slot, one for each slot, and one for each term. */
typedef struct {
    double *buckets, *late, *terms;
} workspace;

static workspace workspace_of(const lg_risk_sets *sets, double *scratch) {
    return (workspace){scratch, scratch + 2 * sets->slots, scratch + 3 * sets->slots};
}

int64_t lg_risks_scratch(const lg_risk_sets *sets) { return 3 * sets->slots + sets->terms; }
int64_t lg_risks_room(const lg_risk_sets *sets) {
    return 3 * sets->rows + 2 * sets->slots + sets->terms;
}

/* Gives each term its risk set's sum of risk × a, or of risk if a is NULL. Returns the largest
 * ratio of what was taken off a slot's sum to what was left. */
LG_INLINE double collect(const lg_risks *risks, const double *a, workspace w) {
    const lg_risk_sets s = *risks->sets;
    memset(w.buckets, 0, (size_t)(3 * s.slots) * sizeof(double));
    for (int64_t i = 0; i < s.rows; i++) {
        w.buckets[s.bucket[i]] += risks->risk[i] * (a ? a[i] : 1);
    }
    for (int64_t i = 0; s.has_starts && i < s.rows; i++) {
        w.late[s.before[i]] += risks->early_risk[i] * (a ? a[i] : 1);
    }
    double sum = 0, taken = 0, cancellation = 0;
    for (int64_t slot = s.slots - 1; slot >= 0; slot--) {
        const double events = w.buckets[2 * slot + 1];
        sum = sum * risks->ratio[slot] + (w.buckets[2 * slot] + events - w.late[slot]);
        if (!a && s.has_starts && s.first_term[slot] < s.first_term[slot + 1]) {
            taken = taken * risks->ratio[slot] + w.late[slot];
            sum = lg_max(sum, lg_max(events, DBL_EPSILON * taken));
            cancellation = lg_max(cancellation, taken / sum);
        }
        for (int32_t term = s.first_term[slot]; term < s.first_term[slot + 1]; term++) {
            w.terms[term] = sum - s.fraction[term] * events;
        }
    }
    return cancellation;
}

/* Gives each bucket the sum of its terms so far, on its slot's scale to this power. */
LG_INLINE void spread(const lg_risks *risks, workspace w, int power) {
    const lg_risk_sets s = *risks->sets;
    double sum = 0, ratio = 0;
    for (int64_t slot = 0; slot < s.slots; slot++) {
        double own = 0, left = 0;
        for (int32_t term = s.first_term[slot]; term < s.first_term[slot + 1]; term++) {
            own += w.terms[term];
            left += s.fraction[term] * w.terms[term];
        }
        w.buckets[2 * slot] = sum = sum * ratio + own;
        w.buckets[2 * slot + 1] = sum - left;
        ratio = power == 1 ? risks->ratio[slot] : risks->ratio[slot] * risks->ratio[slot];
    }
}

/* After that, a row's risk times its terms. */
LG_INLINE double gathered(const lg_risks *risks, const double *buckets, int64_t i,
                          bool has_starts) {
    const lg_risk_sets *s = risks->sets;
    return risks->risk[i] * buckets[s->bucket[i]] -
           (has_starts ? risks->early_risk[i] * buckets[2 * (int64_t)s->before[i]] : 0);
}

LG_INLINE void find_scales(const lg_risks *risks, const double *eta) {
    const lg_risk_sets s = *risks->sets;
    double *top = risks->top;
    for (int64_t slot = 0; slot < s.slots; slot++) {
        top[slot] = -LG_HUGE;
    }
    for (int64_t i = 0; i < s.rows; i++) {
        top[s.bucket[i] / 2] = lg_max(top[s.bucket[i] / 2], eta[i]);
    }
    for (int64_t slot = s.slots - 2; slot >= 0; slot--) {
        top[slot] = isfinite(s.time[slot + 1]) ? lg_max(top[slot], top[slot + 1]) : top[slot];
    }
    for (int64_t slot = 0; slot < s.slots - 1; slot++) {
        risks->ratio[slot] = s.time[slot + 1] > -INFINITY ? lg_exp(top[slot + 1] - top[slot]) : 0;
    }
    risks->ratio[s.slots - 1] = 0;
}

LG_VECTORISED double lg_find_risks(lg_risks *risks, const lg_risk_sets *sets, const double *eta,
                                   double *room, double *scratch) {
    const lg_risk_sets s = *sets;
    double *by_slot = room + 3 * s.rows;
    lg_risks r = {&s,
                  room,
                  room + s.rows,
                  room + 2 * s.rows,
                  by_slot,
                  by_slot + s.slots,
                  .inverse = by_slot + 2 * s.slots};
    const workspace w = workspace_of(sets, scratch);
    find_scales(&r, eta);
    double loss = -s.constant;
#pragma omp simd reduction(+ : loss)
    for (int64_t i = 0; i < s.rows; i++) {
        const double below = eta[i] - r.top[s.bucket[i] >> 1];
        r.risk[i] = s.weight[i] * lg_exp(below);
        loss -= (s.bucket[i] & 1) * s.weight[i] * below;
    }
    for (int64_t i = 0; s.has_starts && i < s.rows; i++) {
        r.early_risk[i] = s.weight[i] * lg_exp(eta[i] - r.top[s.before[i]]);
    }
    r.cancellation = collect(&r, NULL, w);
#pragma omp simd reduction(+ : loss)
    for (int64_t term = 0; term < s.terms; term++) {
        loss += s.share[term] * lg_log(w.terms[term]);
        r.inverse[term] = 1 / w.terms[term];
        w.terms[term] = s.share[term] * r.inverse[term];
    }
    spread(&r, w, 1);
    for (int64_t i = 0; i < s.rows; i++) {
        r.expected[i] = lg_max(0, gathered(&r, w.buckets, i, s.has_starts));
    }
    *risks = r;
    risks->sets = sets;
    return loss;
}

LG_VECTORISED void lg_bend_risks(const lg_risks *risks, const double *a, double *out,
                                 double *scratch) {
    const lg_risk_sets s = *risks->sets;
    lg_risks r = *risks;
    r.sets = &s;
    const workspace w = workspace_of(&s, scratch);
    collect(&r, a, w);
    for (int64_t term = 0; term < s.terms; term++) {
        w.terms[term] = (w.terms[term] * r.inverse[term]) * (s.share[term] * r.inverse[term]);
    }
    spread(&r, w, 1);
    for (int64_t i = 0; i < s.rows; i++) {
        out[i] = r.expected[i] * a[i] - gathered(&r, w.buckets, i, s.has_starts);
    }
}

/* It overstates the squares of Efron's fractions, and of rows that start late. */
LG_VECTORISED void lg_risk_diagonal(const lg_risks *risks, double *out, double *scratch) {
    const lg_risk_sets s = *risks->sets;
    const workspace w = workspace_of(&s, scratch);
    const double least = s.has_starts ? 1 : 0.01;
    for (int64_t term = 0; term < s.terms; term++) {
        w.terms[term] = s.share[term] * risks->inverse[term] * risks->inverse[term];
    }
    spread(risks, w, 2);
    for (int64_t i = 0; i < s.rows; i++) {
        const double own = risks->risk[i] * risks->risk[i] * w.buckets[s.bucket[i]];
        out[i] = lg_max(risks->expected[i] - own, least * risks->expected[i]) + 1 / LG_HUGE;
    }
}
