#include "solvers/newton/elimination.h"

#include <string.h>

/* A variable goes if it meets at most this share of those that are left. A dense factor's
 * multiplications are faster by the square of it. */
static const double SPARSE_SHARE = 0.2;
static const double DEGREE_STEP = 1.15; /* from one round of candidates to the next */
static const double ENTRY_COST = 30;    /* of a multiplication here, in flops of a product */

bool lg_open_elimination(lg_elimination *e, lg_pool *pool, int64_t count, int64_t terms,
                         int64_t entries) {
    const int64_t most = entries + count * lg_imin(LG_MOST_FILL, count + 1),
                  all = terms + count + 1;
    const int64_t doubles = all + most + entries, integers = all + 4 * most + 4 * count;
    e->weights = lg_host_room(pool, &e->room, 2 * doubles + integers, sizeof(int32_t));
    if (!e->weights) {
        return false;
    }
    e->count = count;
    e->given_terms = terms;
    e->given_entries = 0;
    e->most_entries = most;
    e->given_values = e->weights + all;
    e->values = e->given_values + entries;
    e->start = (int32_t *)(e->values + most);
    e->last_given = memset(e->start + all, -1, (size_t)count * sizeof(int32_t));
    e->last = e->last_given + count;
    e->place = e->last + count;
    e->variable = e->place + count;
    e->members = e->variable + count;
    e->entries = (lg_entry *)(e->members + most);
    return true;
}

/* Lists each term's members as the variables come in `order`, or by their own if that is NULL. */
static void list_members(const lg_elimination *e, const int32_t *order, int64_t terms,
                         int32_t *next) {
    memcpy(next, e->start, (size_t)terms * sizeof *next);
    for (int32_t k = 0; k < e->count; k++) {
        for (int32_t i = e->last[lg_listed(order, k)]; i >= 0; i = e->entries[i].earlier) {
            e->members[e->entries[i].at = next[e->entries[i].term]++] = k;
        }
    }
}

/* ---- The order ---- */

typedef struct {
    lg_elimination *e;
    int32_t *fewest; /* neighbours that each variable can have */
    int32_t *seen, visit;
    int32_t *is_absorbed; /* by term: a later one has all that is left of its members */
    int64_t terms;
} ordering;

/* Lists them where the next term will be, and stops soon after `most`. Returns how many. */
static int64_t find_neighbours(ordering *o, int32_t v, int64_t most) {
    const lg_elimination *e = o->e;
    int32_t *restrict out = e->members + e->start[o->terms], *restrict seen = o->seen;
    const int32_t visit = seen[v] = ++o->visit;
    int64_t count = 0;
    for (int32_t i = e->last[v]; i >= 0 && count <= most; i = e->entries[i].earlier) {
        const int32_t term = e->entries[i].term, end = e->start[term + 1];
        for (int32_t at = o->is_absorbed[term] ? end : e->start[term]; at < end; at++) {
            const int32_t other = out[count] = e->members[at];
            count += seen[other] != visit;
            seen[other] = visit;
        }
    }
    return count;
}

static void choose(ordering *o, int32_t v, int32_t neighbours) {
    lg_elimination *e = o->e;
    const int32_t term = (int32_t)o->terms++, first = e->start[term];
    for (int32_t i = e->last[v]; i >= 0; i = e->entries[i].earlier) {
        o->is_absorbed[e->entries[i].term] = true;
    }
    for (int32_t at = first; at < first + neighbours; at++) {
        const int32_t other = e->members[at];
        e->entries[at] = (lg_entry){term, e->last[other], 0};
        e->last[other] = at;
        o->fewest[other] = (int32_t)lg_imax(o->fewest[other], neighbours) - 1;
    }
    e->start[term + 1] = first + neighbours;
    e->place[v] = (int32_t)--e->left;
}

static void take_round(ordering *o, const int8_t *signs, int64_t degree) {
    const lg_elimination *e = o->e;
    for (int32_t v = 0; v < e->count; v++) {
        if (o->fewest[v] <= degree && e->place[v] < 0 && signs[v] != 0 &&
            e->start[o->terms] + e->left <= e->most_entries) {
            o->fewest[v] = (int32_t)find_neighbours(o, v, 2 * degree);
            if (o->fewest[v] <= degree) {
                choose(o, v, o->fewest[v]);
            }
        }
    }
}

bool lg_plan_elimination(lg_elimination *e, lg_pool *pool, const int8_t *signs) {
    const int64_t count = e->count, all = e->given_terms + count;
    int32_t *room = lg_host_room(pool, &e->scratch_room, 2 * (count + all), sizeof *room);
    if (!room) {
        return false;
    }
    memset(room, 0, (size_t)(2 * count + all) * sizeof *room);
    ordering o = {e, room, room + count, 0, room + 2 * count, e->given_terms};
    memcpy(e->last, e->last_given, (size_t)count * sizeof *e->last);
    memset(e->place, -1, (size_t)count * sizeof *e->place);
    memset(e->start, 0, (size_t)(e->given_terms + 1) * sizeof *e->start);
    for (int64_t i = 0; i < e->given_entries; i++) {
        e->start[e->entries[i].term + 1]++;
    }
    for (int64_t term = 0; term < e->given_terms; term++) {
        e->start[term + 1] += e->start[term];
    }
    list_members(e, NULL, o.terms, o.is_absorbed + all);
    e->left = count;
    for (int64_t degree = 2;
         (double)degree <= SPARSE_SHARE * (double)e->left && lg_poll(pool->backend);
         degree = 1 + (int64_t)(DEGREE_STEP * (double)degree)) {
        take_round(&o, signs, degree);
    }
    for (int32_t v = 0, place = 0; v < count; v++) {
        e->place[v] = e->place[v] < 0 ? place++ : e->place[v];
        e->variable[e->place[v]] = v;
    }
    e->work = 0;
    for (int64_t term = 0; term < o.terms; term++) {
        e->work += 0.5 * pow(e->start[term + 1] - e->start[term] + 1, 2);
    }
    return lg_healthy(pool->backend);
}

/* ---- The numbers ---- */

static int64_t term_at(const lg_elimination *e, int64_t place) {
    return e->given_terms + e->count - 1 - place;
}

/* sums += the matrix's column at this place, down to the diagonal, as the terms so far have it. */
static void sum_column(const lg_elimination *e, int64_t place, double *restrict sums) {
    const int32_t *restrict members = e->members;
    const double *restrict values = e->values;
    for (int32_t i = e->last[e->variable[place]]; i >= 0; i = e->entries[i].earlier) {
        const lg_entry entry = e->entries[i];
        const double factor = e->weights[entry.term] * values[entry.at];
        for (int32_t at = e->start[entry.term]; at <= entry.at; at++) {
            sums[members[at]] += factor * values[at];
        }
    }
}

typedef struct {
    const lg_elimination *e;
    lg_matrix rest;
} job;

static void sum_part(void *context, int part, int parts) {
    const job *j = context;
    for (int64_t place = part; place < j->rest.cols; place += parts) {
        double *column = lg_column(j->rest, place);
        sum_column(j->e, place, memset(column, 0, (size_t)(place + 1) * sizeof *column));
    }
}

bool lg_take_out(lg_elimination *e, lg_pool *pool, const double *shifts, double least,
                 int8_t *signs, lg_matrix rest) {
    const int64_t terms = term_at(e, e->left - 1);
    double *sums = lg_host_room(pool, &e->scratch_room, e->count + terms, sizeof *sums);
    if (!sums) {
        return false;
    }
    list_members(e, e->variable, terms, (int32_t *)(sums + e->count));
    for (int64_t i = 0; i < e->given_entries; i++) {
        e->values[e->entries[i].at] = e->given_values[i];
    }
    memset(sums, 0, (size_t)e->count * sizeof *sums);
    bool are_strong = true;
    for (int64_t place = e->count - 1; place >= e->left; place--) {
        const int64_t term = term_at(e, place), v = e->variable[place];
        sum_column(e, place, sums);
        for (int32_t at = e->start[term]; at < e->start[term + 1]; at++) {
            e->values[at] = sums[e->members[at]];
            sums[e->members[at]] = 0;
        }
        const double pivot = sums[place] + shifts[v];
        e->weights[term] = pivot > least ? -1 / pivot : 0;
        signs[v] = (int8_t)(pivot > least ? signs[v] : 0);
        are_strong = are_strong && pivot > least;
    }
    if (!are_strong || !lg_poll(pool->backend)) {
        return false;
    }
    lg_run(lg_team(pool->backend->config.threads, ENTRY_COST * e->work), sum_part, &(job){e, rest});
    return true;
}

LG_VECTORISED void lg_reduce_sides(const lg_elimination *e, lg_lanes *lines) {
    for (int64_t place = e->count - 1; place >= e->left; place--) {
        const int64_t term = term_at(e, place);
        const lg_lanes step = e->weights[term] * lines[place];
        for (int32_t at = e->start[term], end = e->start[term + 1]; at < end; at++) {
            lines[e->members[at]] += e->values[at] * step;
        }
    }
}

LG_VECTORISED void lg_complete_solutions(const lg_elimination *e, lg_lanes *lines) {
    for (int64_t place = e->left; place < e->count; place++) {
        const int64_t term = term_at(e, place);
        lg_lanes sum = -lines[place];
        for (int32_t at = e->start[term], end = e->start[term + 1]; at < end; at++) {
            sum += e->values[at] * lines[e->members[at]];
        }
        lines[place] = e->weights[term] * sum;
    }
}
