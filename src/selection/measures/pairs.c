#include "selection/measures/pairs.h"

#include "base/host.h"

#include <stdlib.h>
#include <string.h>

/* Equal rows of X must tie, but a product's rounding depends on a row's place in it. So values tie
 * if they differ by less than this share of their own size and the usual one. */
static const double TIED = 0x1p-44;
enum { SHORT_RUN = 16 }; /* sorted by insertion */

/* ---- Ranks ---- */

bool lg_open_ranking(lg_ranking *ranking, int64_t count, lassogrid_error *error) {
    *ranking = (lg_ranking){
        lg_allocate(error, count, sizeof(lg_ranked)), lg_allocate(error, count, sizeof(lg_ranked)),
        lg_allocate(error, count, sizeof(int32_t)), lg_allocate(error, count + 1, sizeof(double))};
    for (int32_t i = 0; ranking->sorted && i < count; i++) {
        ranking->sorted[i].place = i;
    }
    return error->status == LASSOGRID_OK;
}

void lg_close_ranking(const lg_ranking *ranking) {
    free(ranking->sorted);
    free(ranking->spare);
    free(ranking->rank);
    free(ranking->tree);
}

static void sort_run(lg_ranked *items, int64_t count) {
    for (int64_t i = 1; i < count; i++) {
        const lg_ranked item = items[i];
        int64_t at = i;
        for (; at > 0 && items[at - 1].eta > item.eta; at--) {
            items[at] = items[at - 1];
        }
        items[at] = item;
    }
}

/* Moves only what overlaps, which along a path is little. */
static void merge_runs(lg_ranked *items, int64_t middle, int64_t end, lg_ranked *spare) {
    int64_t to = middle;
    while (to > 0 && items[to - 1].eta > items[middle].eta) {
        to--;
    }
    const int64_t moved = middle - to;
    memcpy(spare, items + to, (size_t)moved * sizeof *spare);
    for (int64_t left = 0, right = middle; left < moved;) {
        const bool takes_right = right < end && items[right].eta < spare[left].eta;
        items[to++] = *(takes_right ? items + right : spare + left);
        right += takes_right;
        left += !takes_right;
    }
}

void lg_rank(const lg_ranking *ranking, const double *eta, int64_t count, double intercept) {
    lg_ranked *sorted = ranking->sorted;
    for (int64_t i = 0; i < count; i++) {
        sorted[i].eta = eta[sorted[i].place];
    }
    for (int64_t first = 0; first < count; first += SHORT_RUN) {
        sort_run(sorted + first, lg_imin(SHORT_RUN, count - first));
    }
    for (int64_t width = SHORT_RUN; width < count; width *= 2) {
        for (int64_t first = 0; first + width < count; first += 2 * width) {
            merge_runs(sorted + first, width, lg_imin(2 * width, count - first), ranking->spare);
        }
    }
    const double usual = fabs(intercept) +
                         lg_max(fabs(sorted[count / 4].eta), fabs(sorted[(count - 1) * 3 / 4].eta));
    for (int32_t i = 0, rank = 1; i < count; i++) {
        const double last = sorted[i > 0 ? i - 1 : 0].eta;
        rank += sorted[i].eta - last > TIED * (usual + lg_min(fabs(last), fabs(sorted[i].eta)));
        sorted[i].rank = ranking->rank[sorted[i].place] = rank;
    }
}

/* ---- AUC ---- */

/* A proportion is a row of each class. */
static double area_under_curve(const lg_pairs *pairs, const lg_ranked *sorted,
                               const double *weights) {
    double zeros_below = 0, all_ones = 0, in_order = 0;
    for (int64_t i = 0; i < pairs->count;) {
        double zeros = 0, ones = 0;
        for (const int32_t rank = sorted[i].rank; i < pairs->count && sorted[i].rank == rank; i++) {
            const int32_t place = sorted[i].place;
            ones += weights[place] * pairs->y[place];
            zeros += weights[place] * (1 - pairs->y[place]);
        }
        in_order += ones * (zeros_below + zeros / 2);
        zeros_below += zeros;
        all_ones += ones;
    }
    return zeros_below > 0 && all_ones > 0 ? lg_min(in_order / (zeros_below * all_ones), 1) : NAN;
}

/* ---- Concordance ---- */

typedef struct {
    int64_t stratum;
    double time;
    lg_pair_step step;
} timed_step;

/* At one time, rows that start then have left, and those that are censored then have joined, before
 * any fails. */
static int turn_of(const timed_step *s) {
    return s->step.kind == LG_LEAVES ? 0 : s->step.kind == LG_JOINS ? 1 : 2;
}

static int compare_steps(const void *left, const void *right) {
    const timed_step *a = left, *b = right;
    return a->stratum != b->stratum ? (a->stratum > b->stratum) - (a->stratum < b->stratum)
           : a->time != b->time     ? (a->time < b->time) - (a->time > b->time)
                                    : turn_of(a) - turn_of(b);
}

static bool list_steps(lg_pairs *pairs, const lg_outcomes *outcomes, const lg_sample *sample,
                       lassogrid_error *error) {
    const lassogrid_options *o = &outcomes->options;
    const int64_t count = pairs->step_count = sample->count * (o->start ? 2 : 1);
    timed_step *timed = lg_allocate(error, count, sizeof *timed);
    pairs->steps = lg_allocate(error, count, sizeof *pairs->steps);
    if (!timed || !pairs->steps) {
        free(timed);
        return false;
    }
    for (int32_t place = 0; place < sample->count; place++) {
        const int64_t row = lg_sample_row(sample, place), stratum = o->strata ? o->strata[row] : 0;
        const bool fails = !o->event || o->event[row] != 0;
        timed[place] =
            (timed_step){stratum, outcomes->y[row], {place, .kind = fails ? LG_FAILS : LG_JOINS}};
        if (o->start) {
            timed[sample->count + place] =
                (timed_step){stratum, o->start[row], {place, .kind = LG_LEAVES}};
        }
    }
    qsort(timed, (size_t)count, sizeof *timed, compare_steps);
    for (int64_t i = 0; i < count; i++) {
        pairs->steps[i] = timed[i].step;
        pairs->steps[i].ends_stratum = i == count - 1 || timed[i + 1].stratum != timed[i].stratum;
        pairs->steps[i].ends_tie = i == count - 1 || compare_steps(&timed[i], &timed[i + 1]) != 0;
    }
    free(timed);
    return true;
}

/* The weight at risk, by rank, in a Fenwick tree. */
typedef struct {
    double *tree;
    int64_t ranks;
    double weight;
    int64_t members; /* with any weight, since rounding may leave some when all have gone */
} risk_tree;

static void add_weight(risk_tree *t, int64_t rank, double weight) {
    for (; rank <= t->ranks; rank += rank & -rank) {
        t->tree[rank] += weight;
    }
    t->weight += weight;
    t->members += (weight > 0) - (weight < 0);
}

/* The weight below this rank, and half of that at it. The two sums share all but a few nodes. */
static double weight_below(const risk_tree *t, int64_t rank) {
    const int64_t parent = rank & (rank - 1);
    double edge = t->tree[rank], shared = 0;
    for (int64_t at = rank - 1; at > parent; at &= at - 1) {
        edge += t->tree[at];
    }
    for (int64_t at = parent; at > 0; at &= at - 1) {
        shared += t->tree[at];
    }
    return shared + edge / 2;
}

/* Visits only the nodes that these steps have used, since there may be many strata. */
static void clear_tree(risk_tree *t, const lg_pair_step *first, const lg_pair_step *last,
                       const int32_t *ranks) {
    for (const lg_pair_step *s = first; s <= last; s++) {
        for (int64_t rank = ranks[s->place]; rank <= t->ranks; rank += rank & -rank) {
            t->tree[rank] = 0;
        }
    }
    *t = (risk_tree){t->tree, .ranks = t->ranks};
}

/* A row that fails is compared with those at risk then, but for any that fail with it. */
static double concordance(const lg_pairs *pairs, const lg_ranking *ranking, const double *weights) {
    risk_tree t = {ranking->tree, .ranks = ranking->sorted[pairs->count - 1].rank};
    memset(t.tree, 0, (size_t)(t.ranks + 1) * sizeof *t.tree);
    double in_order = 0, all = 0;
    const lg_pair_step *stratum = pairs->steps, *tie = stratum, *end = tie + pairs->step_count;
    for (const lg_pair_step *s = pairs->steps; s < end; s++) {
        if (s->kind == LG_FAILS && t.members > 0) {
            in_order += weights[s->place] * weight_below(&t, ranking->rank[s->place]);
            all += weights[s->place] * t.weight;
        }
        for (; s->ends_tie && tie <= s; tie++) {
            const double weight = weights[tie->place];
            add_weight(&t, ranking->rank[tie->place], tie->kind == LG_LEAVES ? -weight : weight);
        }
        if (s->ends_stratum && s + 1 < end) {
            clear_tree(&t, stratum, s, ranking->rank);
            stratum = s + 1;
        }
    }
    return all > 0 ? lg_max(0, lg_min(in_order / all, 1)) : NAN;
}

/* ---- Either ---- */

bool lg_open_pairs(lg_pairs *pairs, const lg_outcomes *outcomes, const lg_sample *sample,
                   lassogrid_error *error) {
    *pairs = (lg_pairs){.count = sample->count};
    if (outcomes->options.family == LASSOGRID_COX) {
        return list_steps(pairs, outcomes, sample, error);
    }
    pairs->y = lg_allocate(error, sample->count, sizeof *pairs->y);
    for (int64_t place = 0; pairs->y && place < sample->count; place++) {
        pairs->y[place] = outcomes->y[lg_sample_row(sample, place)];
    }
    return pairs->y != NULL;
}

void lg_close_pairs(const lg_pairs *pairs) {
    free(pairs->y);
    free(pairs->steps);
}

double lg_share_in_order(const lg_pairs *pairs, const lg_ranking *ranking, const double *weights) {
    return pairs->steps ? concordance(pairs, ranking, weights)
                        : area_under_curve(pairs, ranking->sorted, weights);
}

static bool check_target(const lg_outcomes *outcomes, const lg_sample *sample,
                         lassogrid_error *error) {
    lg_pairs pairs;
    lg_ranking ranking;
    lg_open_ranking(&ranking, sample->count, error);
    double *weights = lg_allocate(error, sample->count, sizeof *weights);
    if (lg_open_pairs(&pairs, outcomes, sample, error) && weights) {
        for (int64_t place = 0; place < sample->count; place++) {
            weights[place] = lg_weight_of(outcomes, lg_sample_row(sample, place)) > 0;
        }
        lg_rank(&ranking, weights, sample->count, 0); /* any η will do */
        if (isnan(lg_share_in_order(&pairs, &ranking, weights))) {
            lg_record_failure(
                error, LASSOGRID_INVALID, "%s",
                pairs.steps ? "concordance needs an event at which another row is still at risk"
                            : "auc needs rows of both classes");
        }
    }
    free(weights);
    lg_close_pairs(&pairs);
    lg_close_ranking(&ranking);
    return error->status == LASSOGRID_OK;
}

bool lg_check_pairs(const lg_outcomes *outcomes, const lg_sample *sample, lassogrid_error *error) {
    for (int64_t t = 0; t < outcomes->targets; t++) {
        const lg_outcomes own = lg_one_target_of(outcomes, t);
        if (!check_target(&own, sample, error)) {
            return outcomes->targets > 1 && lg_blame(error, "in column %ld of y", t);
        }
    }
    return true;
}
