#include "io/dataset/sides.h"

#include "io/dataset/classes.h"

#include <strings.h>

bool lg_ask_for_side(lg_data_request *request, lg_side side, bool same_rows,
                     lassogrid_error *error) {
    const lg_response *model = &request->encodings->response;
    lg_side_source *source = &request->sides[side];
    const char *name = lg_side_names[side];
    if (lg_has_source(source) || !model->has[side]) {
        const bool may_differ =
            model->family == LASSOGRID_COX && (side == LG_EVENT || side == LG_START);
        return !lg_has_source(source) || model->has[side] || may_differ ||
               lg_refuse(error, "the model was fitted with no --%s", name);
    }
    *source = model->sources[side];
    source->path = same_rows ? source->path : NULL;
    return lg_has_source(source) ||
           lg_refuse(error,
                     "the model needs the %s for the rows of %.200s, and its own came from no "
                     "column; give --%s COLUMN",
                     name, lg_file_title(request->path), name);
}

static bool check_events(const char *path, const char *name, lg_dataset *data,
                         lassogrid_error *error) {
    const lassogrid_matrix *events = &data->sides[LG_EVENT].view;
    for (int64_t i = 0; i < events->rows; i++) {
        const double event = lg_matrix_element(events, i, 0);
        if (event != 0 && event != 1) {
            return lg_refuse(error,
                             "%.100s, row %lld (counting from 1), column '%.80s': %g could mean an "
                             "event or none; " LG_EVENT_RULE,
                             path, lg_file_row(data->dropped, i), name, event);
        }
    }
    return strncasecmp(name, "censor", strlen("censor")) != 0 ||
           lg_strings_add(&data->notes, error,
                          "%s: in the column '%s', 1 is taken as an event, and 0 as censored", path,
                          name);
}

/* Columns that bear the classes' names go with those, and any others go by place. */
static bool order_offsets(const lg_response *response, lg_strings *names, lg_dataset *data,
                          lassogrid_error *error) {
    int64_t column_of[LASSOGRID_MAX_CLASSES];
    char *ordered[LASSOGRID_MAX_CLASSES] = {0};
    for (int64_t j = 0; j < names->count; j++) {
        const int64_t k = lg_find_class(response, names->items[j]);
        if (k < 0 || ordered[k]) {
            return lg_strings_add(
                &data->notes, error, "the offsets %s go with the classes %s, in that order",
                lg_list_names(names).text, lg_list_names(&response->classes).text);
        }
        ordered[k] = names->items[j];
        column_of[k] = j;
    }
    lg_held_matrix *offsets = &data->sides[LG_OFFSET], copy = {0};
    memcpy(names->items, ordered, (size_t)names->count * sizeof *ordered);
    const bool ok = lg_copy_columns(&offsets->view, column_of, names->count, &copy, error);
    lg_release_matrix(offsets);
    *offsets = copy;
    return ok;
}

bool lg_finish_side(const char *path, lg_side side, const lg_response *response, lg_strings *names,
                    lg_dataset *data, lassogrid_error *error) {
    const int64_t wanted = side == LG_OFFSET ? lg_count_outputs(response) : 1;
    if (names->count != wanted) {
        return lg_refuse(error, "--%s has %lld column%s, but needs one%s%s", lg_side_names[side],
                         (long long)names->count, lg_plural(names->count),
                         wanted > 1 ? " for each of the classes " : "",
                         wanted > 1 ? lg_list_names(&response->classes).text : "");
    }
    return lg_check_cells(path, &data->sides[side].view, names, data->dropped, error) &&
           (side != LG_EVENT || check_events(path, names->items[0], data, error)) &&
           (wanted == 1 || order_offsets(response, names, data, error));
}

void lg_describe_rows(const lg_dataset *data, const lg_response *response,
                      lassogrid_options *options) {
    options->family = response->family;
    options->n_classes = response->family == LASSOGRID_MULTINOMIAL ? response->classes.count : 0;
    options->weights = data->weights.view.data;
    options->offset = data->sides[LG_OFFSET].view.data;
    options->event = data->sides[LG_EVENT].view.data;
    options->start = data->sides[LG_START].view.data;
    options->strata = data->strata;
}
