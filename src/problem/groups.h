/* Features that enter or leave together. */
#ifndef LG_GROUPS_H
#define LG_GROUPS_H

#include "base/host.h"

/* They are numbered in the order of their first features, so the labels' values never matter. */
typedef struct {
    int64_t count, largest;
    int32_t *of;       /* by feature */
    int32_t *start;    /* count + 1 places in `features` */
    int32_t *features; /* rising within each group */
} lg_groups;

/* With NULL labels each feature is a group. Free them whether or not this worked. */
bool lg_find_groups(lg_groups *groups, const int64_t *labels, int64_t cols, lassogrid_error *error);
void lg_free_groups(lg_groups *groups);

static inline int64_t lg_group_size(const lg_groups *groups, int64_t group) {
    return groups->start[group + 1] - groups->start[group];
}

/* The rest hold for a call's own options, in which groups that change nothing are unset, and the
 * penalty factors include each group's √size. */

static inline bool lg_has_groups(const lassogrid_options *options) {
    return options->feature_groups || options->joint;
}

/* Whether the path is solvers/newton's, and not piecewise linear or ridge's. */
static inline bool lg_is_curved(const lassogrid_options *options) {
    return options->family != LASSOGRID_GAUSSIAN || lg_has_groups(options);
}

/* Joint targets are the outputs of one model. */
static inline int64_t lg_count_models(const lassogrid_options *options, const lassogrid_matrix *y) {
    return options->joint ? 1 : y->cols;
}

#endif
