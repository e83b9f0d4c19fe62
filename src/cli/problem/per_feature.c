#include "cli/problem/per_feature.h"

#include "cli/problem/feature_names.h"

#include <math.h>
#include <stdlib.h>

static double value_of(const char *item) {
    double value = 0;
    return lg_cell_value(lg_cell_of(lg_item_value(item)), '.', &value) == LG_CELL_NUMBER ? value
                                                                                         : NAN;
}

bool lg_check_feature_values(const lg_feature_rule *rule, const lg_strings *items,
                             lassogrid_error *error) {
    for (int64_t k = 0; k < items->count; k++) {
        const double value = value_of(items->items[k]);
        if (!(value >= rule->low && value <= rule->high)) {
            return lg_refuse(error,
                             "--%s: '%.100s' (item %lld of the list) is not V or NAME=V, with V %s",
                             rule->option, items->items[k], (long long)k + 1, rule->rule);
        }
    }
    return lg_check_bare_items(rule->option, items, error);
}

/* A name that a group shares with a feature is clear only if that is one of its own. */
static bool check_one_meaning(const lg_feature_names *names, const char *name, int64_t first,
                              int64_t label, lassogrid_error *error) {
    const lg_grouping *grouping = &names->data->encodings.grouping;
    for (int64_t k = first; k >= 0; k = lg_find_name_again(&names->index, name, k)) {
        const lg_named_features named = lg_features_at(names, k);
        if (named.count > 0 && grouping->label[named.first] != label) {
            return lg_refuse(error,
                             "--%s: '%.100s' names both a group and a feature outside it; give the "
                             "group another label",
                             names->option, name);
        }
    }
    return true;
}

/* `named` has a value for each feature, and then one for each group's label. */
static bool set_named(const lg_feature_names *names, const char *item, double *named,
                      lassogrid_error *error) {
    char *name = lg_item_name(item, error);
    const int64_t first = name ? lg_find_feature_name(names, name, error) : -1;
    bool ok = first >= 0;
    for (int64_t k = first; ok && k >= 0; k = lg_find_name_again(&names->index, name, k)) {
        const lg_named_features found = lg_features_at(names, k);
        for (int64_t j = found.first; j < found.first + found.count; j++) {
            named[j] = value_of(item);
        }
        if (found.label >= 0) {
            named[names->data->features.count + found.label] = value_of(item);
            ok = check_one_meaning(names, name, first, found.label, error);
        }
    }
    free(name);
    return ok;
}

static bool set_all_named(const lg_feature_rule *rule, const lg_strings *items,
                          const lg_dataset *data, double *values, lassogrid_error *error) {
    const lg_grouping *grouping = &data->encodings.grouping;
    const int64_t features = data->features.count, count = features + grouping->labels.count;
    lg_feature_names names;
    double *named = lg_allocate_zeroed(1, count, sizeof *named, error);
    bool ok = lg_open_feature_names(&names, rule->option, data, error) && named;
    for (int64_t k = 0; ok && k < count; k++) {
        named[k] = NAN;
    }
    for (int64_t k = 0; ok && k < items->count; k++) {
        ok = !lg_item_has_name(items->items[k]) || set_named(&names, items->items[k], named, error);
    }
    for (int64_t j = 0; ok && j < features; j++) {
        const bool inherits = isnan(named[j]) && grouping->count && grouping->label[j] >= 0;
        const double value = named[inherits ? features + grouping->label[j] : j];
        values[j] = isnan(value) ? values[j] : value;
    }
    lg_close_feature_names(&names);
    free(named);
    return ok;
}

bool lg_resolve_feature_values(const lg_feature_rule *rule, const lg_strings *items,
                               const lg_dataset *data, double **values, lassogrid_error *error) {
    const lg_strings *features = &data->features;
    const int64_t bare = lg_count_bare_items(items);
    if (bare > 1 && bare != features->count) {
        return lg_refuse(error, "--%s has %lld values, but there are %lld features%s", rule->option,
                         (long long)bare, (long long)features->count,
                         data->encodings.grouping.count ? "; a group takes one as LABEL=V" : "");
    }
    double rest = rule->usual;
    for (int64_t k = 0; k < items->count; k++) {
        rest = lg_item_has_name(items->items[k]) ? rest : value_of(items->items[k]);
    }
    if (!(*values = lg_allocate_zeroed(1, features->count, sizeof **values, error))) {
        return false;
    }
    for (int64_t j = 0; j < features->count; j++) {
        const bool is_spared =
            rule->spares_covariates && j >= features->count - data->encodings.covariates;
        (*values)[j] = bare > 1 ? value_of(items->items[j]) : is_spared ? 0 : rest;
    }
    return bare == items->count || set_all_named(rule, items, data, *values, error);
}
