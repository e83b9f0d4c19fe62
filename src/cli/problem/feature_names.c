#include "cli/problem/feature_names.h"

#include <stdlib.h>

bool lg_open_feature_names(lg_feature_names *names, const char *option, const lg_dataset *data,
                           lassogrid_error *error) {
    *names = (lg_feature_names){option, .data = data};
    bool ok = lg_strings_extend(&names->names, &data->features, error);
    for (int64_t k = 0; ok && k < data->encodings.count; k++) {
        ok = lg_strings_take(&names->names, strdup(data->encodings.items[k].column), error);
    }
    return ok && lg_strings_extend(&names->names, &data->encodings.grouping.labels, error) &&
           lg_index_names(&names->index, &names->names, error);
}

void lg_close_feature_names(lg_feature_names *names) {
    lg_name_index_free(&names->index);
    lg_strings_free(&names->names);
}

int64_t lg_find_feature_name(const lg_feature_names *names, const char *name,
                             lassogrid_error *error) {
    const int64_t place = lg_find_name(&names->index, name);
    if (place < 0) {
        const char *closest = lg_closest_name(&names->names, name);
        lg_record_failure(
            error, LASSOGRID_INVALID, "--%s: there is no feature%s named '%.100s%s%.100s'%s",
            names->option, names->data->encodings.grouping.count ? " or group" : "", name,
            closest ? "'; did you mean '" : "", closest ? closest : "", closest ? "?" : "");
    }
    return place;
}

lg_named_features lg_features_at(const lg_feature_names *names, int64_t place) {
    const lg_encodings *encodings = &names->data->encodings;
    const int64_t k = place - names->data->features.count;
    if (k < 0) {
        return (lg_named_features){place, 1, -1};
    }
    return k < encodings->count ? (lg_named_features){encodings->items[k].first_feature,
                                                      lg_count_indicators(&encodings->items[k]), -1}
                                : (lg_named_features){.label = k - encodings->count};
}

const char *lg_item_value(const char *item) {
    const char *equals = strrchr(item, '='), *start = equals ? equals + 1 : item;
    return start + strspn(start, " \t");
}

char *lg_item_name(const char *item, lassogrid_error *error) {
    size_t length = (size_t)(strrchr(item, '=') - item);
    while (length > 0 && strchr(" \t", item[length - 1])) {
        length--;
    }
    char *name = strndup(item, length);
    if (!name) {
        lg_record_failure(error, LASSOGRID_NO_MEMORY, "out of memory");
    }
    return name;
}

int64_t lg_count_bare_items(const lg_strings *items) {
    int64_t bare = 0;
    for (int64_t k = 0; k < items->count; k++) {
        bare += !lg_item_has_name(items->items[k]);
    }
    return bare;
}

bool lg_check_bare_items(const char *option, const lg_strings *items, lassogrid_error *error) {
    const int64_t bare = lg_count_bare_items(items);
    return bare <= 1 || bare == items->count ||
           lg_refuse(error, "--%s: beside NAME=V, only one value may have no name, but %lld do",
                     option, (long long)bare);
}
