#include "io/dataset/roles.h"

#include <stdlib.h>
#include <string.h>

bool lg_choose_targets(const lg_data_request *request, lg_schema *columns, lassogrid_error *error) {
    const char *whole = request->target ? request->target : "y";
    int64_t j = -1;
    const bool is_listed = !request->target && request->targets.count > 0;
    bool ok = is_listed || lg_schema_find_name(columns, whole, &j, error);
    if (ok && j < 0 && !request->target && !is_listed) {
        return lg_refuse(
            error,
            "say what to predict, with --target COLUMN or --y FILE; the columns of %s are %s",
            columns->path, lg_list_names(&columns->names).text);
    }
    if (j >= 0 || !request->targets.count) {
        return ok && lg_schema_assign(columns, whole, LG_COLUMN_TARGET, error);
    }
    for (int64_t k = 0; ok && k < request->targets.count; k++) {
        ok = lg_schema_assign(columns, request->targets.items[k], LG_COLUMN_TARGET, error);
    }
    return ok;
}

void lg_mark_classes(const lg_data_request *request, lg_schema *columns) {
    const lg_response *model = request->features ? &request->encodings->response : NULL;
    const bool has_classes = model ? model->classes.count > 0 : lg_has_classes(request->family);
    for (int64_t j = 0; has_classes && j < columns->names.count; j++) {
        lg_variable *column = &columns->items[j];
        column->as_classes = column->role == LG_COLUMN_TARGET;
        column->as_text |= column->as_classes && model && model->class_type == LG_CLASSES_TEXT;
    }
}

lg_strings lg_columns_for(const lg_data_request *request, int role) {
    const char *const *one = role == LG_COLUMN_WEIGHT  ? &request->weights
                             : role == LG_COLUMN_LABEL ? &request->labels
                             : role == LG_COLUMN_ID    ? &request->id
                                                       : NULL;
    return one ? (lg_strings){(char **)one, .count = *one != NULL}
               : request->sides[role - LG_COLUMN_OFFSET].columns;
}

bool lg_assign_columns(const lg_data_request *request, int role, lg_schema *columns,
                       lassogrid_error *error) {
    const lg_strings names = lg_columns_for(request, role);
    lassogrid_error cause = {0};
    bool ok = true;
    for (int64_t k = 0; ok && k < names.count; k++) {
        ok = lg_schema_assign(columns, names.items[k], role, &cause);
    }
    if (!ok && request->features && role >= LG_COLUMN_OFFSET && role <= LG_COLUMN_STRATUM) {
        const char *option = lg_side_names[role - LG_COLUMN_OFFSET];
        return lg_fail(error, cause.status, "the model needs the %s (--%s COLUMN names it): %.400s",
                       option, option, cause.message);
    }
    return ok || lg_fail(error, cause.status, "%s", cause.message);
}

/* New data need not have the columns that were ignored in fitting. */
static bool ignore_columns(const lg_data_request *request, lg_schema *columns,
                           lassogrid_error *error) {
    bool ok = true;
    for (int64_t k = 0; ok && k < request->ignore.count; k++) {
        lassogrid_error tolerated = {0};
        ok = lg_schema_assign(columns, request->ignore.items[k], LG_COLUMN_IGNORED,
                              request->features ? &tolerated : error) ||
             request->features;
    }
    return ok;
}

static bool mark_categorical(const lg_data_request *request, lg_schema *columns,
                             lassogrid_error *error) {
    for (int64_t k = 0; k < request->categorical.count; k++) {
        int64_t j = -1;
        if (!lg_schema_find(columns, request->categorical.items[k], &j, error)) {
            return false;
        }
        if (columns->items[j].role != LG_COLUMN_FEATURE && !columns->items[j].as_classes) {
            return lg_refuse(error, "--categorical: column '%s' is not a feature",
                             request->categorical.items[k]);
        }
        columns->items[j].as_text = true;
    }
    return true;
}

/* Both a column's name and a level may hold an equals sign. */
static bool mark_reference(const char *item, lg_schema *columns, lassogrid_error *error) {
    char *name = strdup(item);
    int64_t j = -1;
    bool ok = name || lg_out_of_memory(error);
    while (ok && (ok = lg_schema_find_name(columns, name, &j, error)) && j < 0 &&
           strchr(name, '=')) {
        *strrchr(name, '=') = '\0';
    }
    ok = ok && (j >= 0 || lg_schema_find(columns, name, &j, error)) &&
         ((columns->items[j].role == LG_COLUMN_FEATURE && !columns->items[j].reference) ||
          lg_refuse(error, "--reference: column '%s' is %s", name,
                    columns->items[j].reference ? "given twice" : "not a feature"));
    if (ok) {
        columns->items[j].reference = item + strlen(name) + (item[strlen(name)] == '=');
    }
    free(name);
    return ok;
}

static bool mark_references(const lg_data_request *request, lg_schema *columns,
                            lassogrid_error *error) {
    bool ok = true;
    for (int64_t k = 0; ok && k < request->references.count; k++) {
        ok = mark_reference(request->references.items[k], columns, error);
    }
    return ok;
}

int64_t lg_count_model_columns(const lg_data_request *request) {
    int64_t count = request->features->count;
    for (int64_t k = 0; k < request->encodings->count; k++) {
        count -= lg_count_indicators(&request->encodings->items[k]) - 1;
    }
    return count;
}

/* Steps through the columns that a model is made from. */
typedef struct {
    const lg_data_request *request;
    int64_t feature, encoding;
    const char *name;
    const lg_strings *levels; /* NULL for numbers */
    const char *reference;    /* the level that has no indicator, or NULL */
    int64_t first;            /* of its features, which end at `feature` */
} model_column;

static bool next_model_column(model_column *at) {
    const lg_encodings *encodings = at->request->encodings;
    const lg_strings *features = at->request->features;
    at->first = at->feature;
    if (at->encoding < encodings->count &&
        encodings->items[at->encoding].first_feature == at->feature) {
        const lg_encoding *encoding = &encodings->items[at->encoding++];
        at->name = encoding->column;
        at->levels = &encoding->levels;
        at->reference = encoding->has_reference ? encoding->levels.items[0] : NULL;
        at->feature += lg_count_indicators(encoding);
        return true;
    }
    at->levels = NULL;
    at->reference = NULL;
    at->name = at->feature < features->count ? features->items[at->feature++] : NULL;
    return at->name != NULL;
}

static void claim(lg_schema *columns, int64_t j, const model_column *wanted) {
    lg_schema_set_role(columns, j, LG_COLUMN_FEATURE);
    columns->items[j].known = wanted->levels;
    columns->items[j].reference = wanted->reference;
    columns->items[j].as_text = wanted->levels != NULL;
    const bool *used = wanted->request->used;
    columns->items[j].is_idle =
        used && !memchr(used + wanted->first, true, (size_t)(wanted->feature - wanted->first));
}

static bool refuse_absent(const lg_schema *columns, const lg_strings *absent,
                          lassogrid_error *error) {
    lg_strings spare = {.items =
                            lg_allocate_zeroed(1, columns->names.count, sizeof(char *), error)};
    for (int64_t j = 0; spare.items && j < columns->names.count; j++) {
        if (columns->items[j].role == LG_COLUMN_IGNORED) {
            spare.items[spare.count++] = columns->names.items[j];
        }
    }
    const char *closest = lg_closest_name(&spare, absent->items[0]);
    char hint[160] = "";
    if (closest) {
        (void)snprintf(hint, sizeof hint, "; is '%.60s' meant to be '%.60s'?", closest,
                       absent->items[0]);
    }
    free(spare.items);
    return lg_refuse(error, "%s lacks %lld of the model's columns: %s%s", columns->path,
                     (long long)absent->count, lg_list_names(absent).text, hint);
}

/* Columns that share a name are matched in their order, and none may be left over. */
static bool check_unclaimed(const lg_data_request *request, lg_schema *columns,
                            lassogrid_error *error) {
    for (model_column at = {.request = request}; next_model_column(&at);) {
        for (int64_t j = lg_find_name(&columns->index, at.name); j >= 0;
             j = lg_find_name_again(&columns->index, at.name, j)) {
            if (columns->items[j].role == LG_COLUMN_IGNORED && !request->ignore.count) {
                return lg_refuse(error, "%s has several columns named '%s'", columns->path,
                                 at.name);
            }
        }
    }
    return true;
}

static bool match_by_name(const lg_data_request *request, lg_schema *columns,
                          lassogrid_error *error) {
    lg_schema_assign_rest(columns, LG_COLUMN_IGNORED);
    lg_strings absent = {0};
    bool ok = true;
    for (model_column at = {.request = request}; ok && next_model_column(&at);) {
        int64_t j = -1;
        ok = lg_schema_find_name(columns, at.name, &j, error);
        if (j >= 0 && columns->items[j].role == LG_COLUMN_ID) {
            ok = lg_refuse(
                error, "column '%s' is a feature of the model, and cannot be the identifier too",
                at.name);
        }
        while (j >= 0 && columns->items[j].role != LG_COLUMN_IGNORED) {
            j = lg_find_name_again(&columns->index, at.name, j);
        }
        if (j >= 0) {
            claim(columns, j, &at);
        } else {
            ok = ok && lg_strings_take(&absent, strdup(at.name), error);
        }
    }
    ok = ok && (!absent.count || refuse_absent(columns, &absent, error));
    lg_strings_free(&absent);
    return ok && check_unclaimed(request, columns, error);
}

/* Columns with no names must be laid out as the file that was fitted, or be just the model's. */
static bool match_model(const lg_data_request *request, lg_schema *columns,
                        lassogrid_error *error) {
    const int64_t count = columns->names.count, wanted = lg_count_model_columns(request);
    if (columns->named || count == request->encodings->numbered_columns) {
        return match_by_name(request, columns, error);
    }
    int64_t spare = 0;
    for (int64_t j = 0; j < count; j++) {
        spare += columns->items[j].role == LG_COLUMN_FEATURE;
    }
    if (spare != wanted) {
        return lg_refuse(error,
                         "%s has %lld columns with no names, but the model takes %lld; name them "
                         "with --names",
                         columns->path, (long long)spare, (long long)wanted);
    }
    model_column at = {.request = request};
    for (int64_t j = 0; j < count; j++) {
        if (columns->items[j].role == LG_COLUMN_FEATURE && next_model_column(&at)) {
            claim(columns, j, &at);
        }
    }
    return true;
}

bool lg_choose_roles(const lg_data_request *request, const bool supplied[LG_USED_ROLES],
                     lg_schema *columns, lassogrid_error *error) {
    bool ok = (!request->names.count || lg_schema_rename(columns, &request->names, error)) &&
              (request->no_target || supplied[LG_COLUMN_TARGET] ||
               lg_choose_targets(request, columns, error));
    for (int role = LG_COLUMN_WEIGHT; ok && role < LG_USED_ROLES; role++) {
        ok = supplied[role] || lg_assign_columns(request, role, columns, error);
    }
    lg_mark_classes(request, columns);
    if (!ok || !ignore_columns(request, columns, error)) {
        return false;
    }
    if (request->features) {
        ok = match_model(request, columns, error);
    } else {
        ok = mark_categorical(request, columns, error) && mark_references(request, columns, error);
        lg_schema_assign_rest(columns, LG_COLUMN_FEATURE);
    }
    return ok && (columns->width[LG_COLUMN_FEATURE] > 0 ||
                  lg_refuse(error, "%s has no column left to use as a feature", columns->path));
}
