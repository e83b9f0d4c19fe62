#include "selection/stability/tally.h"

#include <stdlib.h>
#include <string.h>

/* Any output's coefficient counts. */
static int32_t group_at(const int32_t *group_of, const lassogrid_result *path, int64_t at) {
    const int32_t place = path->coef_feature[at];
    return group_of[path->outputs > 1 ? place % (int32_t)path->view.n_features : place];
}

bool lg_has_too_many(const lassogrid_result *path, void *context) {
    lg_entrants *e = context;
    while (e->room >= 0 && e->admitted < path->count) {
        const int64_t end = path->coef_start[e->admitted + 1];
        for (int64_t at = path->coef_start[e->admitted]; at < end; at++) {
            bool *is_free = &e->is_free[group_at(e->group_of, path, at)];
            if (!*is_free) {
                *is_free = true;
                e->room--;
            }
        }
        e->admitted += e->room >= 0;
    }
    return e->room < 0;
}

bool lg_open_tally(lg_tally *tally, int64_t rows, int64_t hidden, int64_t cols,
                   const int32_t *group_of, lassogrid_error *error) {
    *tally = (lg_tally){rows,
                        cols,
                        hidden,
                        group_of,
                        lg_allocate(error, cols, sizeof(int32_t *)),
                        PTHREAD_MUTEX_INITIALIZER};
    for (int64_t j = 0; tally->changes && j < cols; j++) {
        tally->changes[j] = NULL;
    }
    return tally->changes != NULL;
}

void lg_close_tally(lg_tally *tally) {
    for (int64_t j = 0; tally->changes && j < tally->cols; j++) {
        free(tally->changes[j]);
    }
    free(tally->changes);
    tally->changes = NULL;
}

typedef struct {
    int32_t group, row, step;
} change;

static void note(lg_tally *tally, change c, lassogrid_error *error) {
    int32_t **changes = &tally->changes[c.group];
    if (!*changes) {
        *changes = lg_allocate(error, tally->rows, sizeof **changes);
        if (!*changes) {
            return;
        }
        memset(*changes, 0, (size_t)tally->rows * sizeof **changes);
    }
    (*changes)[c.row] += c.step;
}

enum { OUT, IN, STAYING };

/* Writes who is in only one of this row and the one before. `states` is by group. */
static void compare_rows(const lg_tally *tally, const lassogrid_result *path, int64_t row,
                         uint8_t *states, lg_packet *packet) {
    const int64_t middle = path->coef_start[row], end = path->coef_start[row + 1];
    const int64_t old = row > 0 ? path->coef_start[row - 1] : middle;
    if (middle - old == end - middle &&
        (end == middle || memcmp(path->coef_feature + old, path->coef_feature + middle,
                                 (size_t)(end - middle) * sizeof(int32_t)) == 0)) {
        return;
    }
    const int32_t counted = (int32_t)lg_imax(row - tally->hidden, 0);
    for (int64_t at = middle; at < end; at++) {
        change c = {group_at(tally->group_of, path, at), counted, 1};
        if (states[c.group] == OUT) {
            lg_serialise_one(packet, &c);
        }
        states[c.group] = STAYING;
    }
    for (int64_t at = old; at < middle; at++) {
        change c = {group_at(tally->group_of, path, at), counted, -1};
        if (states[c.group] == IN) {
            lg_serialise_one(packet, &c);
            states[c.group] = OUT;
        }
    }
    for (int64_t at = middle; at < end; at++) {
        states[group_at(tally->group_of, path, at)] = IN;
    }
}

bool lg_write_changes(const lg_tally *tally, const lassogrid_result *path, int64_t admitted,
                      lg_packet *packet) {
    uint8_t *states = lg_allocate(packet->error, tally->cols, sizeof *states);
    if (states) {
        memset(states, OUT, (size_t)tally->cols);
    }
    for (int64_t row = 0; states && row < admitted; row++) {
        compare_rows(tally, path, row, states, packet);
    }
    free(states);
    return packet->error->status == LASSOGRID_OK;
}

bool lg_add_to_tally(lg_tally *tally, lg_packet *packet) {
    pthread_mutex_lock(&tally->lock);
    for (change c; packet->at < packet->size && lg_serialise_one(packet, &c) &&
                   lg_check_packet(packet, (uint32_t)c.group < tally->cols &&
                                               (uint32_t)c.row < tally->rows);) {
        note(tally, c, packet->error);
    }
    pthread_mutex_unlock(&tally->lock);
    return packet->error->status == LASSOGRID_OK;
}

/* A feature that some resample selected, and its count at the current row. */
typedef struct {
    const int32_t *changes;
    int32_t feature, count;
} counter;

static int64_t count_entries(const lg_tally *tally, counter *counters, int64_t *seen) {
    int64_t entries = 0;
    for (int32_t j = 0; j < tally->cols; j++) {
        const int32_t *changes = tally->group_of[j] < 0 ? NULL : tally->changes[tally->group_of[j]];
        for (int64_t row = 0, count = 0; changes && row < tally->rows; row++) {
            count += changes[row];
            entries += count > 0;
        }
        counters[*seen] = (counter){changes, j, 0};
        *seen += changes != NULL;
    }
    return entries;
}

static lassogrid_frequencies *new_frequencies(int64_t rows, int64_t cols, int64_t entries,
                                              int64_t seen, lassogrid_error *error) {
    const int64_t reals = rows + entries + cols,
                  words = reals + rows + 1 + (entries + seen + 1) / 2;
    lassogrid_frequencies *f = lg_allocate(error, 1, sizeof *f + 8 * (size_t)words);
    if (f) {
        const double *lambdas = (double *)(f + 1);
        const int64_t *start = (const int64_t *)(lambdas + reals);
        const int32_t *feature = (const int32_t *)(start + rows + 1);
        *f = (lassogrid_frequencies){.n_lambdas = rows,
                                     .n_features = cols,
                                     .lambdas = lambdas,
                                     .frequency = lambdas + rows,
                                     .max_frequency = lambdas + rows + entries,
                                     .start = start,
                                     .feature = feature,
                                     .selected = feature + entries};
    }
    return f;
}

static void fill_frequencies(lassogrid_frequencies *f, counter *counters, int64_t seen,
                             const lassogrid_resampling *resampling) {
    double *frequency = (double *)f->frequency, *most = (double *)f->max_frequency;
    int64_t *start = (int64_t *)f->start, at = 0;
    memset(most, 0, (size_t)f->n_features * sizeof *most);
    start[0] = 0;
    for (int64_t row = 0; row < f->n_lambdas; row++) {
        for (counter *c = counters; c < counters + seen; c++) {
            c->count += c->changes[row];
            if (c->count > 0) {
                frequency[at] = c->count / (double)resampling->resamples;
                most[c->feature] = lg_max(most[c->feature], frequency[at]);
                ((int32_t *)f->feature)[at++] = c->feature;
            }
        }
        start[row + 1] = at;
    }
    for (const counter *c = counters; c < counters + seen; c++) {
        if (most[c->feature] >= resampling->threshold) {
            ((int32_t *)f->selected)[f->n_selected++] = c->feature;
        }
    }
}

lassogrid_frequencies *lg_read_tally(const lg_tally *tally, const double *lambdas,
                                     const lassogrid_resampling *resampling,
                                     lassogrid_error *error) {
    counter *counters = lg_allocate(error, tally->cols, sizeof *counters);
    if (!counters) {
        return NULL;
    }
    int64_t seen = 0;
    const int64_t entries = count_entries(tally, counters, &seen);
    lassogrid_frequencies *f = new_frequencies(tally->rows, tally->cols, entries, seen, error);
    if (f) {
        memcpy((double *)f->lambdas, lambdas, (size_t)tally->rows * sizeof *lambdas);
        fill_frequencies(f, counters, seen, resampling);
    }
    free(counters);
    return f;
}
