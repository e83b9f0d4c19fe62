/* Which rows are at risk at each event. */
#include "families/cox.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    int64_t stratum;
    double time;
    int32_t row;
} entry;

static int by_stratum_and_time(const void *left, const void *right) {
    const entry *a = left, *b = right;
    return a->stratum != b->stratum ? (a->stratum > b->stratum) - (a->stratum < b->stratum)
           : a->time != b->time     ? (a->time > b->time) - (a->time < b->time)
                                    : a->row - b->row;
}

/* With equal η among the events and no other risk, a term's sum is what is left of their weight. */
static void add_slot(lg_risk_sets *sets, double time, int64_t terms, double weight) {
    for (int64_t l = 0; l < terms; l++) {
        const int64_t term = sets->terms++;
        sets->slot_of[term] = (int32_t)sets->slots;
        sets->share[term] = weight / (double)terms;
        sets->fraction[term] = (double)l / (double)terms;
        sets->constant += sets->share[term] * log(weight * (1 - sets->fraction[term]));
    }
    sets->time[sets->slots++] = time;
    sets->first_term[sets->slots] = (int32_t)sets->terms;
}

/* The last slot from `first` on whose time is at most this. */
static int32_t slot_at(const lg_risk_sets *sets, int64_t first, double time) {
    for (int64_t end = sets->slots; first + 1 < end;) {
        const int64_t middle = first + (end - first) / 2;
        *(sets->time[middle] <= time ? &first : &end) = middle;
    }
    return (int32_t)first;
}

static bool has_event(const lg_risk_sets *sets, const lassogrid_options *options, int32_t row) {
    return sets->weight[row] > 0 && (!options->event || options->event[row] != 0);
}

static void add_rows(lg_risk_sets *sets, const lassogrid_options *options, const entry *tied,
                     int64_t count, int64_t first_slot) {
    int64_t events = 0;
    double weight = 0;
    for (const entry *e = tied; e < tied + count; e++) {
        events += has_event(sets, options, e->row);
        weight += has_event(sets, options, e->row) ? sets->weight[e->row] : 0;
    }
    if (events > 0) {
        add_slot(sets, tied->time, options->ties == LASSOGRID_TIES_EFRON ? events : 1, weight);
    }
    const int32_t last = (int32_t)sets->slots - 1;
    for (const entry *e = tied; e < tied + count; e++) {
        const int32_t i = e->row;
        const int32_t before =
            options->start ? slot_at(sets, first_slot, options->start[i]) : (int32_t)first_slot;
        const bool is_live = before < last && sets->weight[i] > 0;
        sets->bucket[i] = is_live ? 2 * last + has_event(sets, options, i) : 0;
        sets->before[i] = is_live ? before : 0;
        sets->weight[i] = is_live ? sets->weight[i] : 0;
        sets->has_starts = sets->has_starts || (is_live && before > first_slot);
    }
}

static void number_components(lg_risk_sets *sets) {
    int32_t *component = memset(sets->component, 0, (size_t)(sets->slots + 2) * sizeof(int32_t));
    for (int64_t i = 0; i < sets->rows; i++) {
        if (sets->weight[i] > 0) { /* it joins these slots to the ones before them */
            component[sets->before[i] + 2]++;
            component[sets->bucket[i] / 2 + 1]--;
        }
    }
    for (int32_t slot = 0, joining = 0, number = -1; slot < sets->slots; slot++) {
        joining += component[slot];
        component[slot] = number += joining == 0;
    }
}

/* The node at a place in a heap of the slots, whose root is at 1. */
static int32_t node_at(const lg_risk_sets *sets, int64_t place) {
    return (int32_t)(place >= sets->slots ? place - sets->slots : 2 * sets->slots - 1 - place);
}

static void add_extra(lg_risk_sets *sets, int32_t row, int64_t place) {
    if (sets->extra_row) {
        sets->extra_row[sets->extras] = row;
        sets->extra_node[sets->extras] = node_at(sets, place);
    }
    sets->extras++;
}

/* Only counts them, until there is room. */
static void list_extras(lg_risk_sets *sets) {
    sets->extras = 0;
    for (int32_t i = 0; sets->has_starts && i < sets->rows; i++) {
        int64_t low = sets->slots + sets->before[i] + 1, end = sets->slots + sets->bucket[i] / 2;
        for (; low < end; low /= 2, end /= 2) {
            if (low % 2 == 1) {
                add_extra(sets, i, low++);
            }
            if (end % 2 == 1) {
                add_extra(sets, i, --end);
            }
        }
    }
}

static bool plant_tree(lg_risk_sets *sets, lassogrid_error *error) {
    list_extras(sets);
    sets->nodes = sets->has_starts ? 2 * sets->slots - 1 : sets->slots;
    sets->parent = lg_allocate(error, sets->nodes + 2 * sets->extras, sizeof(int32_t));
    if (!sets->parent) {
        return false;
    }
    sets->extra_row = sets->parent + sets->nodes;
    sets->extra_node = sets->extra_row + sets->extras;
    list_extras(sets);
    for (int64_t place = 1; sets->has_starts && place < 2 * sets->slots; place++) {
        sets->parent[node_at(sets, place)] = node_at(sets, place / 2);
    }
    for (int32_t slot = 0; !sets->has_starts && slot < sets->slots; slot++) {
        const bool goes_on = slot + 1 < sets->slots && isfinite(sets->time[slot + 1]);
        sets->parent[slot] = goes_on ? slot + 1 : (int32_t)sets->nodes;
    }
    return true;
}

bool lg_find_risk_sets(lg_risk_sets *sets, const lassogrid_options *options, const double *y,
                       int64_t rows, double unit, lassogrid_error *error) {
    const int64_t most_rows = INT32_MAX / 8, slots = 2 * rows + 2;
    *sets = (lg_risk_sets){.rows = rows};
    if (rows > most_rows) {
        return lg_fail(error, LASSOGRID_INVALID,
                       "there are %ld rows; the cox family's limit is %ld", rows, most_rows);
    }
    sets->weight = lg_allocate(error, 3 * rows + slots, sizeof(double));
    sets->bucket = lg_allocate(error, 3 * rows + 2 * slots, sizeof(int32_t));
    entry *entries = lg_allocate(error, rows, sizeof *entries);
    if (!entries || !sets->weight || !sets->bucket) {
        free(entries);
        return false;
    }
    sets->share = sets->weight + rows;
    sets->fraction = sets->share + rows;
    sets->time = sets->fraction + rows;
    sets->before = sets->bucket + rows;
    sets->slot_of = sets->before + rows;
    sets->first_term = sets->slot_of + rows;
    sets->component = sets->first_term + slots;
    sets->first_term[0] = 0;
    for (int32_t i = 0; i < rows; i++) {
        entries[i] = (entry){options->strata ? options->strata[i] : 0, y[i], i};
        sets->weight[i] = unit * (options->weights ? options->weights[i] : 1);
    }
    qsort(entries, (size_t)rows, sizeof *entries, by_stratum_and_time);
    for (int64_t at = 0, end = 0, first_slot = 0; at < rows; at = end) {
        if (at == 0 || entries[at].stratum != entries[at - 1].stratum) {
            first_slot = sets->slots;
            add_slot(sets, -INFINITY, 0, 0);
        }
        while (end < rows && entries[end].stratum == entries[at].stratum &&
               entries[end].time == entries[at].time) {
            end++;
        }
        add_rows(sets, options, entries + at, end - at, first_slot);
    }
    free(entries);
    number_components(sets);
    return plant_tree(sets, error);
}

bool lg_compares_rows(const lg_risk_sets *sets) {
    int64_t others = 0; /* the members of all risk sets, less an event of each */
    for (int64_t i = 0; i < sets->rows; i++) {
        others += sets->bucket[i] / 2 - sets->before[i];
    }
    for (int64_t slot = 0; slot < sets->slots; slot++) {
        others -= sets->first_term[slot + 1] > sets->first_term[slot];
    }
    return others > 0;
}

void lg_free_risk_sets(const lg_risk_sets *sets) {
    free(sets->weight);
    free(sets->bucket);
    free(sets->parent);
}
