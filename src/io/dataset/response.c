#include "io/dataset/response.h"
#include "io/common/json.h"

#include <stdlib.h>

const char *const lg_side_names[] = {"offset", "event", "start", "strata", NULL};
const char *const lg_family_names[] = {"gaussian",    "binomial", "poisson",
                                       "multinomial", "cox",      NULL};
static const char *const CLASS_TYPES[] = {"text", "number", "boolean", NULL};

void lg_response_free(lg_response *response) {
    lg_strings_free(&response->classes);
    for (lg_side side = 0; side < LG_SIDES; side++) {
        lg_strings_free(&response->sources[side].columns);
        free(response->sources[side].path);
    }
    *response = (lg_response){0};
}

static json_t *describe_classes(const lg_response *response, lassogrid_family family) {
    const lg_strings *classes = &response->classes;
    json_t *described = json_pack("{s:o, s:s}", "classes", lg_json_strings(classes), "class_type",
                                  CLASS_TYPES[response->class_type]);
    return family != LASSOGRID_BINOMIAL
               ? described
               : lg_json_merge(described, json_pack("{s:s}", "positive_class",
                                                    classes->items[classes->count - 1]));
}

json_t *lg_describe_response(const lg_response *response, lassogrid_family family) {
    json_t *described =
        response->classes.count ? describe_classes(response, family) : json_object();
    for (lg_side side = 0; side < LG_SIDES; side++) {
        const lg_side_source *source = &response->sources[side];
        if (response->has[side]) {
            described =
                lg_json_merge(described, json_pack("{s:{s:o, s:s?}}", lg_side_names[side],
                                                   "columns", lg_json_strings(&source->columns),
                                                   "file", lg_printable(source->path)));
        }
    }
    return described;
}

static bool has_right_classes(const lg_response *response) {
    const int64_t count = response->classes.count;
    return response->family == LASSOGRID_MULTINOMIAL
               ? count >= 2 && count <= LASSOGRID_MAX_CLASSES
               : count == 0 || (count == 2 && response->family == LASSOGRID_BINOMIAL);
}

bool lg_read_response(const char *folder, const json_t *summary, lg_response *response,
                      lassogrid_error *error) {
    const int family = lg_json_choice(json_object_get(summary, "family"), lg_family_names);
    const int type = lg_json_choice(json_object_get(summary, "class_type"), CLASS_TYPES);
    *response = (lg_response){(lassogrid_family)family, .class_type = (lg_class_type)type};
    bool ok =
        family >= 0 && type >= 0 &&
        lg_json_read_strings(json_object_get(summary, "classes"), &response->classes, error) &&
        has_right_classes(response);
    for (lg_side side = 0; ok && side < LG_SIDES; side++) {
        const json_t *about = json_object_get(summary, lg_side_names[side]);
        lg_side_source *source = &response->sources[side];
        response->has[side] = json_is_object(about);
        ok = lg_json_read_strings(json_object_get(about, "columns"), &source->columns, error) &&
             lg_json_copy_text(json_object_get(about, "file"), &source->path, error);
    }
    return ok ||
           lg_refuse(error, "%s is damaged: its family, classes or columns are not valid", folder);
}
