#include "io/dataset/new_targets.h"

#include <stdlib.h>

void lg_ask_for_targets(lg_data_request *request, const lg_strings *wanted) {
    if (!request->target) {
        request->target = wanted->count == 1 ? wanted->items[0] : NULL;
        request->targets = *wanted;
        request->targets_are_models = true;
    }
}

/* A name that is in its own place stays there, so names may recur. */
static int64_t find_target(const lg_name_index *index, const char *name, int64_t place) {
    const lg_strings *found = index->names;
    return place < found->count && strcmp(found->items[place], name) == 0
               ? place
               : lg_find_name(index, name);
}

static bool list_columns(const lg_data_request *request, const lg_name_index *index,
                         const lg_strings *wanted, int64_t *columns, lg_strings *notes,
                         lassogrid_error *error) {
    const char *path = lg_file_title(request->y_path ? request->y_path : request->path);
    int64_t absent = -1;
    bool is_moved = false;
    for (int64_t k = wanted->count - 1; k >= 0; k--) {
        const int64_t j = find_target(index, wanted->items[k], k);
        absent = j < 0 ? k : absent;
        is_moved |= j >= 0 && j != k;
        columns[k] = j < 0 ? k : j;
    }
    const long long count = index->names->count;
    if (absent >= 0 && (count != wanted->count || is_moved)) {
        return lg_refuse(
            error,
            "%.200s has no target named '%.80s', and its %lld target%s cannot be matched with "
            "the model's %lld by place",
            path, wanted->items[absent], count, lg_plural(count), (long long)wanted->count);
    }
    return absent < 0 || (count == 1 && !request->targets_are_models) ||
           lg_strings_add(notes, error,
                          "%.200s: '%.80s' is taken for the model's target '%.80s', by position",
                          path, index->names->items[absent], wanted->items[absent]);
}

bool lg_match_targets(const lg_data_request *request, lg_dataset *data, const lg_strings *wanted,
                      lg_held_matrix *y, lassogrid_error *error) {
    *y = (lg_held_matrix){.view = data->y.view};
    lg_name_index index = {0};
    int64_t *columns = lg_allocate_zeroed(1, wanted->count, sizeof *columns, error);
    const bool ok = columns && lg_index_names(&index, &data->target, error) &&
                    list_columns(request, &index, wanted, columns, &data->notes, error) &&
                    lg_keep_columns(y, columns, wanted->count, error);
    lg_name_index_free(&index);
    free(columns);
    return ok;
}
