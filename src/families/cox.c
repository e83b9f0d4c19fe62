#include "families/cox.h"

#include "families/elementary.h"

/* Two places for each node and the roots' parent, and one for each term. */
typedef struct {
    double *buckets, *terms;
} workspace;

static workspace workspace_of(const lg_risk_sets *sets, double *scratch) {
    return (workspace){scratch, scratch + 2 * (sets->nodes + 1)};
}

int64_t lg_risks_scratch(const lg_risk_sets *sets) { return 2 * (sets->nodes + 1) + sets->terms; }
int64_t lg_risks_room(const lg_risk_sets *sets) {
    return 2 * sets->rows + sets->extras + 2 * (sets->nodes + 1) + sets->terms;
}

/* Gives each term its risk set's sum of risk × a, or of risk if a is NULL. */
LG_INLINE void collect(const lg_risks *risks, const double *a, workspace w) {
    const lg_risk_sets s = *risks->sets;
    memset(w.buckets, 0, 2 * (size_t)(s.nodes + 1) * sizeof(double));
    for (int64_t i = 0; i < s.rows; i++) {
        w.buckets[s.bucket[i]] += risks->risk[i] * (a ? a[i] : 1);
    }
    for (int64_t e = 0; e < s.extras; e++) {
        w.buckets[2 * (int64_t)s.extra_node[e]] +=
            risks->extra_risk[e] * (a ? a[s.extra_row[e]] : 1);
    }
    double sum = 0;
    for (int64_t node = s.nodes - 1; node >= 0; node--) {
        const double above = s.has_starts ? w.buckets[2 * (int64_t)s.parent[node]] : sum;
        sum = above * risks->ratio[node] + (w.buckets[2 * node] + w.buckets[2 * node + 1]);
        w.buckets[2 * node] = sum;
    }
    for (int64_t term = 0; term < s.terms; term++) {
        const double *own = w.buckets + 2 * (int64_t)s.slot_of[term];
        w.terms[term] = own[0] - s.fraction[term] * own[1];
    }
}

/* Gives each bucket the sum of the terms that its entries are in, on its node's scale to this
 * power. */
LG_INLINE void spread(const lg_risks *risks, workspace w, int power) {
    const lg_risk_sets s = *risks->sets;
    memset(w.buckets, 0, 2 * (size_t)(s.nodes + 1) * sizeof(double));
    for (int64_t term = 0; term < s.terms; term++) {
        double *own = w.buckets + 2 * (int64_t)s.slot_of[term];
        own[0] += w.terms[term];
        own[1] += s.fraction[term] * w.terms[term];
    }
    double carried = 0;
    for (int64_t node = 0; node < s.nodes; node++) {
        const double sum = w.buckets[2 * node] += carried, ratio = risks->ratio[node];
        w.buckets[2 * node + 1] = sum - w.buckets[2 * node + 1];
        const double passed = sum * (power == 1 ? ratio : ratio * ratio);
        if (s.has_starts) {
            w.buckets[2 * (int64_t)s.parent[node]] += passed;
        } else {
            carried = passed;
        }
    }
}

/* After that, gives each row its risks to that power times their buckets. */
LG_INLINE void gather(const lg_risks *risks, workspace w, int power, double *restrict out) {
    const lg_risk_sets s = *risks->sets;
    const double *risk = risks->risk, *extra = risks->extra_risk;
    for (int64_t i = 0; i < s.rows; i++) {
        out[i] = risk[i] * w.buckets[s.bucket[i]] * (power == 1 ? 1 : risk[i]);
    }
    for (int64_t e = 0; e < s.extras; e++) {
        out[s.extra_row[e]] +=
            extra[e] * w.buckets[2 * (int64_t)s.extra_node[e]] * (power == 1 ? 1 : extra[e]);
    }
}

LG_INLINE void find_scales(const lg_risks *risks, const double *eta) {
    const lg_risk_sets s = *risks->sets;
    double *restrict top = risks->top, *restrict ratio = risks->ratio;
    for (int64_t node = 0; node <= s.nodes; node++) {
        top[node] = -LG_HUGE;
    }
    for (int64_t i = 0; i < s.rows; i++) {
        top[s.bucket[i] >> 1] = lg_max(top[s.bucket[i] >> 1], eta[i]);
    }
    for (int64_t e = 0; e < s.extras; e++) {
        top[s.extra_node[e]] = lg_max(top[s.extra_node[e]], eta[s.extra_row[e]]);
    }
    for (int64_t node = s.nodes - 1; node >= 0; node--) {
        top[node] = lg_max(top[node], top[s.parent[node]]);
        ratio[node] = top[s.parent[node]] - top[node];
    }
    for (int64_t node = 0; node < s.nodes; node++) {
        ratio[node] = s.parent[node] < s.nodes ? lg_exp(ratio[node]) : 0;
    }
}

LG_VECTORISED double lg_find_risks(lg_risks *risks, const lg_risk_sets *sets, const double *eta,
                                   double *room, double *scratch) {
    const lg_risk_sets s = *sets;
    double *by_node = room + 2 * s.rows + s.extras;
    const lg_risks r = {&s,
                        room,
                        room + 2 * s.rows,
                        room + s.rows,
                        by_node,
                        by_node + s.nodes + 1,
                        .inverse = by_node + 2 * (s.nodes + 1)};
    const workspace w = workspace_of(sets, scratch);
    find_scales(&r, eta);
    double loss = -s.constant;
    for (int64_t i = 0; i < s.rows; i++) {
        r.risk[i] = eta[i] - r.top[s.bucket[i] >> 1];
    }
#pragma omp simd reduction(+ : loss)
    for (int64_t i = 0; i < s.rows; i++) {
        loss -= (s.bucket[i] & 1) * s.weight[i] * r.risk[i];
        r.risk[i] = s.weight[i] * lg_exp(r.risk[i]);
    }
#pragma omp simd
    for (int64_t e = 0; e < s.extras; e++) {
        r.extra_risk[e] =
            s.weight[s.extra_row[e]] * lg_exp(eta[s.extra_row[e]] - r.top[s.extra_node[e]]);
    }
    collect(&r, NULL, w);
#pragma omp simd reduction(+ : loss)
    for (int64_t term = 0; term < s.terms; term++) {
        loss += s.share[term] * lg_log(w.terms[term]);
        r.inverse[term] = 1 / w.terms[term];
        w.terms[term] = s.share[term] * r.inverse[term];
    }
    spread(&r, w, 1);
    gather(&r, w, 1, r.expected);
    *risks = r;
    risks->sets = sets;
    return loss;
}

LG_VECTORISED double lg_bend_risks(const lg_risks *risks, const double *a, double *out,
                                   double *scratch) {
    const lg_risk_sets *s = risks->sets;
    const workspace w = workspace_of(s, scratch);
    collect(risks, a, w);
    double largest = 0;
#pragma omp simd reduction(max : largest)
    for (int64_t term = 0; term < s->terms; term++) {
        const double mean = w.terms[term] * risks->inverse[term];
        largest = lg_max(mean, largest);
        w.terms[term] = mean * s->share[term] * risks->inverse[term];
    }
    spread(risks, w, 1);
    gather(risks, w, 1, out);
    for (int64_t i = 0; i < s->rows; i++) {
        out[i] = risks->expected[i] * a[i] - out[i];
    }
    return largest;
}

/* It overstates the squares of Efron's fractions. */
LG_VECTORISED void lg_risk_diagonal(const lg_risks *risks, double *out, double *scratch) {
    const double least = 0.01;
    const lg_risk_sets *s = risks->sets;
    const workspace w = workspace_of(s, scratch);
    for (int64_t term = 0; term < s->terms; term++) {
        w.terms[term] = s->share[term] * risks->inverse[term] * risks->inverse[term];
    }
    spread(risks, w, 2);
    gather(risks, w, 2, out);
    for (int64_t i = 0; i < s->rows; i++) {
        out[i] = lg_max(risks->expected[i] - out[i], least * risks->expected[i]) + 1 / LG_HUGE;
    }
}
