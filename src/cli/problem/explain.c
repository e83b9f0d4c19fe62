#include "cli/problem/explain.h"

#include <ctype.h>
#include <stdlib.h>

typedef struct {
    const lg_dataset *data; /* that the message is about */
    const lg_strings *classes;
    const char *at; /* what is left of the message */
    char text[sizeof((lassogrid_error *)0)->message];
} rewriting;

static bool starts_with(const char *text, const char *prefix) {
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

/* Goes on at `rest`, having put this in place of what comes before. */
__attribute__((format(printf, 3, 4))) static bool replace(rewriting *r, const char *rest,
                                                          const char *format, ...) {
    const size_t used = strlen(r->text);
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(r->text + used, sizeof r->text - used, format, arguments);
    va_end(arguments);
    r->at = rest;
    return true;
}

/* Reads `word` and a number below `count`. */
static bool is_numbered(const char *at, const char *word, int64_t count, int64_t *number,
                        char **rest) {
    return starts_with(at, word) && isdigit((unsigned char)at[strlen(word)]) &&
           (*number = strtoll(at + strlen(word), rest, 10)) < count;
}

static bool rename_pair(rewriting *r) {
    static const char TOGETHER[] = " are in one group";
    const lg_strings *features = &r->data->features;
    int64_t j = 0, k = 0;
    char *rest = NULL;
    return is_numbered(r->at, "columns ", features->count, &j, &rest) &&
           is_numbered(rest, " and ", features->count, &k, &rest) && starts_with(rest, TOGETHER) &&
           replace(r, rest + strlen(TOGETHER), "'%.80s' and '%.80s' are in the group '%.80s'",
                   features->items[j], features->items[k],
                   lg_group_name(&r->data->encodings.grouping, features, j));
}

static bool rename_number(rewriting *r) {
    const lg_dataset *data = r->data;
    int64_t k = 0;
    char *rest = NULL;
    if (is_numbered(r->at, "column ", data->features.count, &k, &rest) &&
        starts_with(rest, " of X")) {
        return replace(r, rest + strlen(" of X"), "column '%.80s'", data->features.items[k]);
    }
    if (is_numbered(r->at, "column ", data->target.count, &k, &rest) &&
        starts_with(rest, " of y")) {
        return replace(r, rest + strlen(" of y"), "the target '%.80s'", data->target.items[k]);
    }
    if (is_numbered(r->at, "class ", r->classes->count, &k, &rest)) {
        return replace(r, rest, "class '%.80s'", r->classes->items[k]);
    }
    return is_numbered(r->at, "row ", data->x.view.rows, &k, &rest) &&
           !starts_with(rest, " of the solutions") && !starts_with(rest, ", column") &&
           replace(r, rest, "row %lld (counting from 1)", lg_file_row(data->dropped, k));
}

static bool rename_column(rewriting *r, const char *word, const char *title,
                          const lg_strings *names) {
    return names->count == 1 && starts_with(r->at, word) &&
           starts_with(r->at + strlen(word), " is ") &&
           replace(r, r->at + strlen(word), "the %s '%.80s'", title, names->items[0]);
}

bool lg_explain_failure(const lg_data_request *request, const lg_dataset *data,
                        const lg_dataset *validation, const lassogrid_error *cause,
                        lassogrid_error *error) {
    if (cause->status != LASSOGRID_INVALID) {
        return lg_fail(error, cause->status, "%s", cause->message);
    }
    if (!lg_dataset_check_finite(request, data, error)) {
        return false;
    }
    const lg_encodings *encodings = request->features ? request->encodings : &data->encodings;
    rewriting r = {validation && strstr(cause->message, "in the validation") ? validation : data,
                   &encodings->response.classes, .at = cause->message};
    const lg_strings *starts = &r.data->encodings.response.sources[LG_START].columns;
    while (*r.at) {
        const bool begins_word = r.at == cause->message || r.at[-1] == ' ';
        if (!begins_word || !(rename_number(&r) || rename_pair(&r) ||
                              rename_column(&r, "y", "target", &r.data->target) ||
                              rename_column(&r, "start", "start", starts))) {
            replace(&r, r.at + 1, "%c", *r.at);
        }
    }
    return lg_fail(error, cause->status, "cannot %s %.100s: %.390s",
                   request->features ? "use" : "fit",
                   request->path ? lg_file_title(request->path) : "the workload", r.text);
}
