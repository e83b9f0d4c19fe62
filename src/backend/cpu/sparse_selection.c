/* The copy of the working set that FISTA's iterations on a sparse X read. */
#include "backend/cpu/sparse.h"

#include <stdlib.h>
#include <string.h>

/* Columns this long count as equal: one wrong guess at their end is little beside their work. */
enum { LONGEST = 63 };

_Static_assert(LG_WINDOW <= UINT8_MAX + 1, "a place in a window is one byte");

void lg_sort_window(const lg_sparse *from, const int32_t *cols, lg_range window, uint8_t *places) {
    int next[LONGEST + 2] = {0};
    uint8_t lengths[LG_WINDOW];
    for (int64_t k = 0; k < window.count; k++) {
        const int64_t length = lg_column_entries(from, lg_listed(cols, window.first + k));
        lengths[k] = (uint8_t)lg_imin(length, LONGEST);
        next[lengths[k] + 1]++;
    }
    for (int length = 0; length < LONGEST; length++) {
        next[length + 1] += next[length];
    }
    for (int64_t k = 0; k < window.count; k++) {
        places[next[lengths[k]]++] = (uint8_t)k;
    }
}

/* offsets has one value for each listed column. */
static bool copy_sorted(lg_sorted_columns *to, const lg_sparse *from, const int32_t *cols,
                        int64_t count, const double *offsets, lassogrid_error *error) {
    lg_sparse *z = &to->z;
    const int64_t entries = lg_listed_entries(from, cols, count);
    lg_allocate_sparse(z, from->rows, count, entries + LG_LOOKAHEAD, error);
    z->offsets = lg_allocate(error, count, sizeof *z->offsets);
    to->places = lg_allocate(error, count, sizeof *to->places);
    if (error->status != LASSOGRID_OK) {
        return false;
    }
    memset(z->row + entries, 0, LG_LOOKAHEAD * sizeof *z->row);
    z->start[0] = 0;
    for (int64_t first = 0; first < count; first += LG_WINDOW) {
        const lg_range window = {first, lg_imin(LG_WINDOW, count - first)};
        lg_sort_window(from, cols, window, to->places + first);
        for (int64_t k = first; k < first + window.count; k++) {
            const int64_t listed = first + to->places[k], j = lg_listed(cols, listed);
            const size_t length = (size_t)lg_column_entries(from, j);
            memcpy(z->row + z->start[k], from->row + from->start[j], length * sizeof *z->row);
            memcpy(z->value + z->start[k], from->value + from->start[j], length * sizeof *z->value);
            z->start[k + 1] = z->start[k] + (int64_t)length;
            z->offsets[k] = offsets[listed];
        }
    }
    return true;
}

bool lg_select_features(lg_sparse_design *design, const int32_t *features, int64_t count) {
    const lg_backend_config *config = &design->panels.cpu->base.config;
    const lg_sparse *z = &design->z;
    lg_sparse_selection *s = &design->selection;
    if (s->features && s->count == count && lg_lists_same(s->features, features, count)) {
        return lg_healthy(&design->panels.cpu->base);
    }
    lg_free_selection(s);
    s->features = lg_allocate(config->error, count, sizeof *s->features);
    s->offsets = lg_allocate(config->error, count, sizeof *s->offsets);
    if (!s->features || !s->offsets) {
        return false;
    }
    s->count = count;
    for (int64_t k = 0; k < count; k++) {
        s->features[k] = (int32_t)lg_listed(features, k);
        s->offsets[k] = z->offsets[s->features[k]];
    }
    lg_sparse rows;
    const bool done = lg_transpose_sparse(&rows, z, features, count, config) &&
                      copy_sorted(&s->rows, &rows, NULL, z->rows, z->root_weights, config->error);
    lg_free_sparse(&rows);
    return done && copy_sorted(&s->columns, z, features, count, s->offsets, config->error);
}

void lg_free_selection(lg_sparse_selection *selection) {
    free(selection->features);
    free(selection->offsets);
    lg_free_sparse(&selection->columns.z);
    free(selection->columns.places);
    lg_free_sparse(&selection->rows.z);
    free(selection->rows.places);
    *selection = (lg_sparse_selection){0};
}
