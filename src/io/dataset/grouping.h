/* Which features enter or leave together, and what their groups are called. */
#ifndef LG_IO_DATASET_GROUPING_H
#define LG_IO_DATASET_GROUPING_H

#include "io/common/names.h"

/* All zeros says that there are no groups. */
typedef struct {
    int64_t count;
    int64_t *head;  /* by feature: the first one of its group, which stands for the group */
    int64_t *label; /* by feature: a place in `labels`, or −1 if it is a group of its own */
    lg_strings labels;
} lg_grouping;

/* From each feature's label, or NULL. Free the grouping even after a failure. */
bool lg_make_grouping(const char *const *labels, int64_t features, lg_grouping *grouping,
                      lassogrid_error *error);
void lg_grouping_free(lg_grouping *grouping);

static inline int64_t lg_head_of(const lg_grouping *grouping, int64_t feature) {
    return grouping->count ? grouping->head[feature] : feature;
}

/* Of the feature's group. One with no label goes by its feature's name. */
static inline const char *lg_group_name(const lg_grouping *grouping, const lg_strings *features,
                                        int64_t feature) {
    const int64_t label = grouping->count ? grouping->label[feature] : -1;
    return label < 0 ? features->items[feature] : grouping->labels.items[label];
}

/* What a penalty selects, for messages. */
static inline const char *lg_unit_name(const lg_grouping *grouping) {
    return grouping->count ? "group" : "feature";
}

struct json_t;

/* An object of the key that goes in summary.json, if any; or NULL when out of memory. */
struct json_t *lg_describe_grouping(const lg_grouping *grouping, int64_t features);

/* Reads that key back. Free the grouping even after a failure. */
bool lg_read_grouping(const char *folder, const struct json_t *summary, int64_t features,
                      lg_grouping *grouping, lassogrid_error *error);

#endif
