#include "io/common/names.h"

#include <errno.h>
#include <jansson.h>
#include <stdlib.h>

bool lg_strings_take(lg_strings *list, char *item, lassogrid_error *error) {
    if (!item || !lg_make_room((void **)&list->items, list->count, &list->capacity, sizeof item,
                               &(lassogrid_error){0})) {
        free(item);
        return lg_out_of_memory(error);
    }
    list->items[list->count++] = item;
    return true;
}

bool lg_strings_add(lg_strings *list, lassogrid_error *error, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    char *item = NULL;
    const int length = vasprintf(&item, format, arguments);
    va_end(arguments);
    return lg_strings_take(list, length < 0 ? NULL : item, error);
}

bool lg_strings_extend(lg_strings *list, const lg_strings *more, lassogrid_error *error) {
    bool ok = true;
    for (int64_t k = 0; ok && k < more->count; k++) {
        ok = lg_strings_take(list, strdup(more->items[k]), error);
    }
    return ok;
}

static bool add_numbered(lg_strings *list, const char *stem, int64_t count,
                         lassogrid_error *error) {
    bool ok = true;
    while (ok && list->count < count) {
        ok = lg_strings_add(list, error, "%s%lld", stem, (long long)list->count + 1);
    }
    return ok;
}

bool lg_add_default_names(lg_strings *list, int64_t count, lassogrid_error *error) {
    return add_numbered(list, "x", count, error);
}

bool lg_name_targets(lg_strings *list, const char *stem, int64_t count, lassogrid_error *error) {
    return count == 1 ? lg_strings_add(list, error, "%s", stem)
                      : add_numbered(list, stem, count, error);
}

void lg_strings_free(lg_strings *list) {
    for (int64_t i = 0; i < list->count; i++) {
        free(list->items[i]);
    }
    free(list->items);
    *list = (lg_strings){0};
}

bool lg_is_utf8(const char *text) {
    errno = 0;
    json_t *string = json_string(text);
    const bool valid = string || errno == ENOMEM; /* whatever uses the text checks it again */
    json_decref(string);
    return valid;
}
