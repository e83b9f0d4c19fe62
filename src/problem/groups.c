#include "problem/groups.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    int64_t label, feature;
} entry;

static int by_label(const void *left, const void *right) {
    const entry *a = left, *b = right;
    return a->label != b->label ? (a->label > b->label) - (a->label < b->label)
                                : (a->feature > b->feature) - (a->feature < b->feature);
}

/* first[j] is the first feature with j's label. */
static bool find_firsts(int32_t *first, const int64_t *labels, int64_t cols,
                        lassogrid_error *error) {
    entry *entries = lg_allocate(error, cols, sizeof *entries);
    if (!entries) {
        return false;
    }
    bool is_sorted = true;
    for (int64_t j = 0; j < cols; j++) {
        entries[j] = (entry){labels ? labels[j] : j, j};
        is_sorted = is_sorted && (j == 0 || entries[j].label >= entries[j - 1].label);
    }
    qsort(entries, is_sorted ? 0 : (size_t)cols, sizeof *entries, by_label);
    for (int64_t i = 0, head = 0; i < cols; i++) {
        head = entries[i].label == entries[head].label ? head : i;
        first[entries[i].feature] = (int32_t)entries[head].feature;
    }
    free(entries);
    return true;
}

bool lg_find_groups(lg_groups *groups, const int64_t *labels, int64_t cols,
                    lassogrid_error *error) {
    int32_t *of = lg_allocate(error, 3 * cols + 2, sizeof *of);
    *groups = (lg_groups){.of = of};
    if (!of || !find_firsts(of, labels, cols, error)) {
        return false;
    }
    groups->features = of + cols;
    int32_t *start = groups->start = memset(of + 2 * cols, 0, (size_t)(cols + 2) * sizeof *of);
    for (int64_t j = 0; j < cols; j++) {
        of[j] = of[j] == j ? (int32_t)groups->count++ : of[of[j]];
        groups->largest = lg_imax(groups->largest, ++start[of[j] + 2]);
    }
    for (int64_t g = 0; g < groups->count; g++) {
        start[g + 2] += start[g + 1];
    }
    for (int32_t j = 0; j < cols; j++) {
        groups->features[start[of[j] + 1]++] = j;
    }
    return true;
}

void lg_free_groups(lg_groups *groups) {
    free(groups->of);
    *groups = (lg_groups){0};
}
