/* The names by which options speak of features: their own, their text columns' and their groups'.
 */
#ifndef LG_CLI_PROBLEM_FEATURE_NAMES_H
#define LG_CLI_PROBLEM_FEATURE_NAMES_H

#include "io/dataset/dataset.h"

typedef struct {
    const char *option; /* for messages */
    const lg_dataset *data;
    lg_strings names; /* in the order above */
    lg_name_index index;
} lg_feature_names;

/* It must not be moved. Close it even after a failure. */
bool lg_open_feature_names(lg_feature_names *names, const char *option, const lg_dataset *data,
                           lassogrid_error *error);
void lg_close_feature_names(lg_feature_names *names);

/* The first place of a name, or −1 with an error. lg_find_name_again gives any others. */
int64_t lg_find_feature_name(const lg_feature_names *names, const char *name,
                             lassogrid_error *error);

/* What the name at a place stands for: a run of features, or else a group. */
typedef struct {
    int64_t first, count;
    int64_t label; /* the group's, or −1 */
} lg_named_features;
lg_named_features lg_features_at(const lg_feature_names *names, int64_t place);

/* A list holds items V and NAME=V. A name may itself hold an equals sign. */
static inline bool lg_item_has_name(const char *item) { return strchr(item, '=') != NULL; }
const char *lg_item_value(const char *item);
char *lg_item_name(const char *item, lassogrid_error *error); /* from malloc, or NULL */
int64_t lg_count_bare_items(const lg_strings *items);

/* Refuses several items with no name beside any that has one. */
bool lg_check_bare_items(const char *option, const lg_strings *items, lassogrid_error *error);

#endif
