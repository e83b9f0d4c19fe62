#include "io/dataset/grouping.h"
#include "io/common/json.h"
#include "io/common/lookup.h"

#include <stdlib.h>

bool lg_make_grouping(const char *const *labels, int64_t features, lg_grouping *grouping,
                      lassogrid_error *error) {
    int64_t *head = lg_allocate_zeroed(2, features, sizeof *head, error);
    int64_t *first_with = head ? lg_allocate_zeroed(1, features, sizeof *first_with, error) : NULL;
    *grouping = (lg_grouping){.head = head, .label = head ? head + features : NULL};
    lg_vocabulary seen = {0};
    bool ok = first_with != NULL;
    for (int64_t j = 0; ok && j < features; j++) {
        const int64_t known = seen.words.count;
        const int64_t label =
            labels[j] ? lg_vocabulary_add(&seen, labels[j], strlen(labels[j]), error) : -1;
        ok = label >= 0 || !labels[j];
        if (label == known) {
            first_with[label] = j;
        }
        grouping->label[j] = label;
        head[j] = label < 0 ? j : first_with[label];
        grouping->count += head[j] == j;
    }
    grouping->labels = seen.words;
    seen.words = (lg_strings){0};
    lg_vocabulary_free(&seen);
    free(first_with);
    return ok;
}

void lg_grouping_free(lg_grouping *grouping) {
    free(grouping->head);
    lg_strings_free(&grouping->labels);
    *grouping = (lg_grouping){0};
}

json_t *lg_describe_grouping(const lg_grouping *grouping, int64_t features) {
    if (!grouping->count) {
        return json_object();
    }
    json_t *labels = json_array();
    for (int64_t j = 0; labels && j < features; j++) {
        const int64_t k = grouping->label[j];
        labels =
            lg_json_append(labels, k < 0 ? json_null() : json_string(grouping->labels.items[k]));
    }
    return json_pack("{s:o}", "feature_groups", labels);
}

bool lg_read_grouping(const char *folder, const json_t *summary, int64_t features,
                      lg_grouping *grouping, lassogrid_error *error) {
    const json_t *listed = json_object_get(summary, "feature_groups");
    *grouping = (lg_grouping){0};
    if (!listed || json_is_null(listed)) {
        return true;
    }
    const char **labels = lg_allocate_zeroed(1, features, sizeof *labels, error);
    bool ok = labels && (int64_t)json_array_size(listed) == features;
    for (int64_t j = 0; ok && j < features; j++) {
        const json_t *label = json_array_get(listed, (size_t)j);
        labels[j] = json_string_value(label);
        ok = labels[j] || json_is_null(label);
    }
    ok = ok ? lg_make_grouping(labels, features, grouping, error)
            : lg_refuse(error, "%s is damaged: its feature_groups do not fit its features", folder);
    free(labels);
    return ok;
}
