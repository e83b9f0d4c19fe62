#include "backend/compressed.h"

#include <stdlib.h>

bool lg_allocate_sparse(lg_sparse *m, int64_t rows, int64_t cols, int64_t entries,
                        lassogrid_error *error) {
    *m = (lg_sparse){.rows = rows,
                     .cols = cols,
                     .start = lg_allocate(error, cols + 1, sizeof *m->start),
                     .row = lg_allocate(error, entries, sizeof *m->row),
                     .value = lg_allocate(error, entries, sizeof *m->value)};
    return m->start && m->row && m->value;
}

void lg_free_sparse(lg_sparse *m) {
    free(m->start);
    free(m->row);
    free(m->value);
    free(m->offsets);
    free(m->root_weights);
    *m = (lg_sparse){0};
}

int64_t lg_listed_entries(const lg_sparse *m, const int32_t *cols, int64_t count) {
    if (!cols) {
        return m->start[count];
    }
    int64_t entries = 0;
    for (int64_t k = 0; k < count; k++) {
        entries += lg_column_entries(m, cols[k]);
    }
    return entries;
}

bool lg_transpose_sparse(lg_sparse *to, const lg_sparse *from, const int32_t *cols, int64_t count,
                         const lg_backend_config *config) {
    enum { AHEAD = 12 }; /* entries between asking for a place and writing to it */
    const int64_t entries = lg_listed_entries(from, cols, count);
    int64_t unpolled = 0;
    if (!lg_allocate_sparse(to, count, from->rows, entries, config->error)) {
        return false;
    }
    memset(to->start, 0, (size_t)(to->cols + 1) * sizeof *to->start);
    for (int64_t k = 0; k < count; k++) {
        const int64_t j = cols ? cols[k] : k, end = from->start[j + 1];
        for (int64_t at = from->start[j]; at < end; at++) {
            to->start[from->row[at]]++;
        }
    }
    /* Each start begins at its column's end, and moves back as the column fills. */
    for (int64_t i = 0; i < to->cols; i++) {
        to->start[i + 1] += to->start[i];
    }
    for (int64_t k = count - 1; k >= 0; k--) {
        const int64_t j = cols ? cols[k] : k, first = from->start[j];
        for (int64_t at = from->start[j + 1] - 1; at >= first; at--) {
            const int64_t later = to->start[from->row[lg_imax(at - AHEAD, 0)]] - 1;
            __builtin_prefetch(to->row + lg_imax(later, 0), 1);
            __builtin_prefetch(to->value + lg_imax(later, 0), 1);
            const int64_t place = --to->start[from->row[at]];
            to->row[place] = (int32_t)k;
            to->value[place] = from->value[at];
        }
        if (!lg_pace(config, &unpolled, lg_column_entries(from, j))) {
            return false;
        }
    }
    return true;
}
