#include "io/dataset/classes.h"

#include "io/common/numbers.h"
#include "io/table/preview.h"

#include <math.h>
#include <stdlib.h>
#include <strings.h>

static lg_cell_kind value_of(const char *label, double *value) {
    return lg_cell_guess(lg_cell_of(label), value);
}

int64_t lg_find_class(const lg_response *response, const char *label) {
    double wanted = 0, value = 0;
    const bool by_value =
        response->class_type != LG_CLASSES_TEXT && value_of(label, &wanted) >= LG_CELL_BOOLEAN;
    const char *unguarded = lg_unguarded(label); /* as when predictions are read back */
    int64_t found = -1;
    for (int64_t k = 0; k < response->classes.count; k++) {
        const char *name = response->classes.items[k];
        if (strcmp(name, label) == 0) {
            return k;
        }
        if (strcmp(name, unguarded) == 0) {
            found = k;
        }
        const bool alike = by_value ? value_of(name, &value) >= LG_CELL_BOOLEAN && value == wanted
                                    : strcasecmp(name, label) == 0;
        found = alike && found < 0 ? k : found;
    }
    return found;
}

/* One target's different cells, rising. A cell is a number, or a place in the column's levels. */
typedef struct {
    const lg_dataset *data;
    const char *path, *name;
    const lg_variable *column;
    lassogrid_matrix y;
    double cells[LASSOGRID_MAX_CLASSES];
    int64_t count;
    lg_strings labels; /* one for each of those */
} target;

static int64_t place_for(const target *t, double cell) {
    int64_t low = 0, high = t->count;
    while (low < high) {
        const int64_t middle = (low + high) / 2;
        *(t->cells[middle] < cell ? &low : &high) = middle + (t->cells[middle] < cell);
    }
    return low;
}

static bool list_labels(target *t, lassogrid_error *error) {
    for (int64_t i = 0; i < t->y.rows; i++) {
        const double cell = lg_matrix_element(&t->y, i, 0);
        const int64_t k = place_for(t, cell);
        if (isnan(cell) || (k < t->count && t->cells[k] == cell)) {
            continue;
        }
        if (t->count == LASSOGRID_MAX_CLASSES) {
            return lg_refuse(error,
                             "%.200s: the target '%.80s' has over %d different values, which are "
                             "too many to be classes",
                             t->path, t->name, LASSOGRID_MAX_CLASSES);
        }
        memmove(t->cells + k + 1, t->cells + k, (size_t)(t->count++ - k) * sizeof cell);
        t->cells[k] = cell;
    }
    const lg_strings *levels = &t->column->levels;
    bool ok = true;
    for (int64_t k = 0; ok && k < t->count; k++) {
        ok = lg_strings_add(&t->labels, error, "%s",
                            levels->count ? levels->items[(int64_t)t->cells[k]]
                                          : lg_number_as_label(t->cells[k]).text);
    }
    return ok;
}

/* For a binomial target that is refused, and may hold numbers of successes or failures. */
static const char *advice_for_counts(const target *t, lassogrid_family family) {
    bool counts = family == LASSOGRID_BINOMIAL && !t->column->levels.count;
    for (int64_t k = 0; k < t->count; k++) {
        counts &= t->cells[k] >= 0 && t->cells[k] == floor(t->cells[k]);
    }
    return counts ? ". For counts, give successes / trials as the one target, and the trials as "
                    "--weights"
                  : "";
}

static bool check_labels(const target *t, lassogrid_family family, lassogrid_error *error) {
    bool whole = true;
    for (int64_t k = 0; k < t->count; k++) {
        whole &= t->cells[k] == floor(t->cells[k]);
    }
    if (t->count == 1) {
        return lg_refuse(error, "%.200s: the target '%.80s' has only one class, '%.80s'", t->path,
                         t->name, t->labels.items[0]);
    }
    if (family == LASSOGRID_BINOMIAL && t->count > 2) {
        return lg_refuse(error,
                         "%.80s: the target '%.40s' has %lld values (%s), but the binomial takes "
                         "two classes, or proportions%s%s",
                         t->path, t->name, (long long)t->count, lg_list_names(&t->labels).text,
                         whole ? "; --family multinomial takes more" : "",
                         advice_for_counts(t, family));
    }
    return whole || t->count == 2 ||
           lg_refuse(error,
                     "%.100s: the target '%.80s' has fractions, which look like no classes "
                     "(--categorical '%.80s' takes each value as one)",
                     t->path, t->name, t->name);
}

static lg_class_type type_of(const target *t) {
    double value = 0;
    const bool truths = !t->column->as_text && t->count == 2 &&
                        value_of(t->labels.items[0], &value) == LG_CELL_BOOLEAN &&
                        value_of(t->labels.items[1], &value) == LG_CELL_BOOLEAN;
    return truths                    ? LG_CLASSES_TRUTHS
           : t->column->levels.count ? LG_CLASSES_TEXT
                                     : LG_CLASSES_NUMBERS;
}

static bool learn_classes(const target *t, const char *positive, lg_response *response,
                          lassogrid_error *error) {
    response->class_type = type_of(t);
    if (!check_labels(t, response->family, error) ||
        !lg_strings_extend(&response->classes, &t->labels, error)) {
        return false;
    }
    char **names = response->classes.items;
    const int64_t place = positive ? lg_find_class(response, positive) : 1;
    if (place == 0) {
        char *first = names[0];
        names[0] = names[1];
        names[1] = first;
    }
    return place >= 0 ||
           lg_refuse(error,
                     "--positive-class: the target '%.80s' has no class '%.80s', only '%.80s' and "
                     "'%.80s'",
                     t->name, positive, names[0], names[1]);
}

/* Writes the class of each row, `stride` apart. */
static bool write_classes(const target *t, const lg_response *response, const char *owner,
                          double *classes, int64_t stride, lassogrid_error *error) {
    int64_t class_of[LASSOGRID_MAX_CLASSES] = {0};
    for (int64_t k = 0; k < t->count; k++) {
        class_of[k] = lg_find_class(response, t->labels.items[k]);
    }
    for (int64_t i = 0; i < t->y.rows; i++) {
        const double cell = lg_matrix_element(&t->y, i, 0);
        const int64_t k = isnan(cell) ? -1 : place_for(t, cell);
        if (k >= 0 && class_of[k] < 0) {
            return lg_refuse(
                error,
                "%.80s, row %lld (counting from 1), column '%.40s': '%.40s' is not one "
                "of %s classes, %s%s",
                t->path, lg_file_row(t->data->dropped, i), t->name, t->labels.items[k], owner,
                lg_list_names(&response->classes).text, advice_for_counts(t, response->family));
        }
        classes[i * stride] = k < 0 ? NAN : (double)class_of[k];
    }
    return true;
}

bool lg_note_lone_labels(const char *path, const char *column, const char *kind,
                         const lassogrid_matrix *places, const lg_strings *labels, lg_dataset *data,
                         lassogrid_error *error) {
    int64_t *members = lg_allocate_zeroed(1, labels->count, sizeof *members, error);
    if (!members) {
        return false;
    }
    for (int64_t i = 0; i < places->rows; i++) {
        members[(int64_t)lg_matrix_element(places, i, 0)]++;
    }
    int64_t lone = 0, first = 0;
    for (int64_t i = places->rows - 1; i >= 0; i--) {
        const bool is_lone = members[(int64_t)lg_matrix_element(places, i, 0)] == 1;
        lone += is_lone;
        first = is_lone ? i : first;
    }
    free(members);
    return lone == 0 ||
           lg_strings_add(
               &data->notes, error,
               "%s, row %lld (counting from 1), column '%s': no other row has the %s '%s'%s", path,
               lg_file_row(data->dropped, first), column, kind,
               labels->items[(int64_t)lg_matrix_element(places, first, 0)],
               lone > 1 ? ", and more have only one row" : "");
}

static bool holds_proportions(const lassogrid_matrix *y) {
    for (int64_t i = 0; i < y->rows; i++) {
        for (int64_t j = 0; j < y->cols; j++) {
            const double value = lg_matrix_element(y, i, j);
            if (value > 0 && value < 1) {
                return true;
            }
        }
    }
    return false;
}

static bool encode(const lg_data_request *request, const lg_schema *columns, const int64_t *list,
                   lg_dataset *data, lassogrid_error *error) {
    const lassogrid_matrix y = data->y.view;
    lg_response *learnt = &data->encodings.response;
    const lg_response *response = request->features ? &request->encodings->response : learnt;
    double *classes = lg_allocate_zeroed(y.rows, y.cols, sizeof *classes, error);
    bool ok = classes != NULL;
    for (int64_t j = 0; ok && j < y.cols; j++) {
        target t = {data, columns->path, data->target.items[j], &columns->items[list[j]],
                    .y = lg_matrix_column(&y, j)};
        ok = list_labels(&t, error) &&
             (response->classes.count ||
              learn_classes(&t, request->positive_class, learnt, error)) &&
             write_classes(&t, response, request->features ? "the model's" : "the first target's",
                           classes + j, y.cols, error);
        lg_strings_free(&t.labels);
    }
    lg_release_matrix(&data->y);
    data->y = lg_hold_doubles(classes, y.rows, y.cols);
    return ok && (request->features || data->has_own_rows ||
                  lg_note_lone_labels(columns->path, data->target.items[0], "class", &data->y.view,
                                      &response->classes, data, error));
}

bool lg_encode_classes(const lg_data_request *request, const lg_schema *columns, lg_dataset *data,
                       lassogrid_error *error) {
    if (!data->has_own_rows &&
        !lg_check_cells(columns->path, &data->y.view, &data->target, data->dropped, error)) {
        return false;
    }
    if (!request->features && request->family == LASSOGRID_BINOMIAL &&
        holds_proportions(&data->y.view)) {
        bool words = false;
        for (int64_t j = 0; j < columns->names.count; j++) {
            words |= columns->items[j].role == LG_COLUMN_TARGET && columns->items[j].levels.count;
        }
        return (!words && !request->positive_class) ||
               lg_refuse(error, "%.200s: the target holds proportions, so it cannot go with %s",
                         columns->path, words ? "a target of classes" : "--positive-class");
    }
    int64_t *list = lg_schema_with_role(columns, LG_COLUMN_TARGET, error);
    const bool ok = list && encode(request, columns, list, data, error);
    free(list);
    return ok;
}
