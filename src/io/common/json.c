#include "io/common/json.h"

json_t *lg_json_append(json_t *array, json_t *item) {
    if (json_array_append_new(array, item) != 0) {
        json_decref(array);
        return NULL;
    }
    return array;
}

json_t *lg_json_merge(json_t *object, json_t *more) {
    const bool merged = json_object_update(object, more) == 0;
    json_decref(more);
    if (!merged) {
        json_decref(object);
    }
    return merged ? object : NULL;
}

json_t *lg_json_strings(const lg_strings *strings) {
    json_t *array = json_array();
    for (int64_t i = 0; array && i < strings->count; i++) {
        array = lg_json_append(array, json_string(strings->items[i]));
    }
    return array;
}

bool lg_json_read_strings(const json_t *array, lg_strings *strings, lassogrid_error *error) {
    bool ok = true;
    for (size_t k = 0; ok && k < json_array_size(array); k++) {
        const char *text = json_string_value(json_array_get(array, k));
        ok = text && lg_strings_take(strings, strdup(text), error);
    }
    return ok;
}

const char *lg_json_text(const json_t *value) {
    return json_is_string(value) ? json_string_value(value) : "";
}

bool lg_json_copy_text(const json_t *value, char **copy, lassogrid_error *error) {
    return !json_is_string(value) || (*copy = strdup(json_string_value(value))) ||
           lg_out_of_memory(error);
}

int lg_json_choice(const json_t *value, const char *const *names) {
    int place = 0;
    while (value && names[place] && strcmp(names[place], lg_json_text(value)) != 0) {
        place++;
    }
    return names[place] ? place : -1;
}
