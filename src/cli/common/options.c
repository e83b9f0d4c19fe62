#include "cli/common/options.h"

#include "io/common/cells.h"
#include "io/common/numbers.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { HELP_COLUMN = 26 };

bool lg_parse_real(const char *text, double *value) {
    const char *end = text + strlen(text);
    return lg_parse_double(text, end, '.', value) == end && isfinite(*value);
}

static bool split_items(lg_cursor cursor, lg_strings *items, lassogrid_error *error) {
    while (lg_find_row(&cursor)) {
        for (bool more = true; more;) {
            lg_cell cell;
            more = lg_read_cell(&cursor, &cell);
            if (cell.start != cell.end && !lg_strings_add_cell(items, cell, error)) {
                return false;
            }
        }
    }
    return true;
}

static bool parse_list(const char *text, bool may_be_data, lg_strings *items,
                       lassogrid_error *error) {
    if (*text != '@') {
        return split_items((lg_cursor){text, text + strlen(text), ','}, items, error);
    }
    lg_file file;
    bool ok = lg_file_open(&file, text + 1, error);
    const char *zero = ok && file.end > file.start
                           ? memchr(file.start, '\0', (size_t)(file.end - file.start))
                           : NULL;
    if (zero) {
        ok = may_be_data ||
             lg_refuse_at(error, &file, zero, "%s",
                          "there is a zero byte, so this is no list; save it as UTF-8 text");
    } else if (ok) {
        lg_cursor second_line = lg_file_cursor(&file, LG_NO_SEPARATOR);
        lg_find_row(&second_line);
        lg_skip_row(&second_line);
        const char separator = lg_find_row(&second_line) ? LG_NO_SEPARATOR : ',';
        ok = split_items(lg_file_cursor(&file, separator), items, error);
    }
    lg_file_close(&file);
    return ok;
}

bool lg_parse_list(const char *text, lg_strings *items, lassogrid_error *error) {
    return parse_list(text, false, items, error);
}

bool lg_parse_list_unless_binary(const char *text, lg_strings *items, lassogrid_error *error) {
    return parse_list(text, true, items, error);
}

static bool parse_in_range(const lg_option *option, const char *text, double *value,
                           lassogrid_error *error) {
    const bool whole = option->kind == LG_OPTION_COUNT;
    if (lg_parse_real(text, value) && (!whole || *value == floor(*value)) &&
        (option->open ? *value > option->low && *value < option->high
                      : *value >= option->low && *value <= option->high)) {
        return true;
    }
    char upper[64] = "";
    if (isfinite(option->high)) {
        (void)snprintf(upper, sizeof upper, " and %s %.15g", option->open ? "below" : "at most",
                       option->high);
    }
    return lg_refuse(error, "--%s: '%.60s' is not a %snumber %s %.15g%s", option->name, text,
                     whole ? "whole " : "", option->open ? "above" : "of at least", option->low,
                     upper);
}

static bool parse_names(const lg_option *option, const char *text, lg_strings *names,
                        lassogrid_error *error) {
    const int64_t before = names->count;
    if (!lg_parse_list(text, names, error)) {
        return false;
    }
    for (int64_t k = before; k < names->count; k++) {
        if (!lg_is_utf8(names->items[k])) {
            return lg_refuse(error, "--%s: item %lld is not UTF-8 text", option->name,
                             (long long)k + 1);
        }
    }
    return names->count > before ||
           lg_refuse(error, "--%s: the list '%s' is empty", option->name, text);
}

static bool parse_numbers(const lg_option *option, const char *text, lg_numbers *numbers,
                          lassogrid_error *error) {
    lg_strings items = {0};
    free(numbers->values);
    *numbers = (lg_numbers){0};
    bool ok = parse_names(option, text, &items, error) &&
              (numbers->values = lg_allocate_zeroed(1, items.count, sizeof(double), error));
    for (; ok && numbers->count < items.count; numbers->count++) {
        const int64_t k = numbers->count;
        lassogrid_error cause = {0};
        ok = parse_in_range(option, items.items[k], &numbers->values[k], &cause) ||
             lg_fail(error, cause.status, "%.400s (item %lld of the list)", cause.message,
                     (long long)k + 1);
    }
    lg_strings_free(&items);
    return ok;
}

static bool parse_choice(const lg_option *option, const char *text, int *index,
                         lassogrid_error *error) {
    for (*index = 0; option->choices[*index]; ++*index) {
        if (strcmp(option->choices[*index], text) == 0) {
            return true;
        }
    }
    return lg_refuse(error, "--%s: '%s' is not one of %s", option->name, text, option->value);
}

static bool set_value(const lg_option *option, const char *text, void *field,
                      lassogrid_error *error) {
    double number = 0;
    switch (option->kind) {
    case LG_OPTION_CHOICE:
        return parse_choice(option, text, field, error);
    case LG_OPTION_COUNT:
        if (!parse_in_range(option, text, &number, error)) {
            return false;
        }
        *(int64_t *)field = (int64_t)number;
        return true;
    case LG_OPTION_REAL:
        return parse_in_range(option, text, field, error);
    case LG_OPTION_NUMBERS:
        return parse_numbers(option, text, field, error);
    case LG_OPTION_NAMES:
        return parse_names(option, text, field, error);
    default:
        if (option->once && *(const char **)field) {
            return lg_refuse(error, "--%s is given twice, but takes one %s", option->name,
                             option->value);
        }
        *(const char **)field = text;
        return true;
    }
}

/* Applies the option at **next, and moves *next to the last argument that it used. */
static bool apply_option(const lg_option *option, void *field, char ***next,
                         lassogrid_error *error) {
    const char *equals = strchr(**next, '=');
    if (!option->value) {
        *(bool *)field = option->kind == LG_OPTION_ON;
        return !equals || lg_refuse(error, "--%s takes no value", option->name);
    }
    const char *text = equals ? equals + 1 : *++*next;
    if (!text || *text == '\0' || (!equals && strncmp(text, "--", 2) == 0)) {
        return lg_refuse(error, "--%s needs a value: --%s %s", option->name, option->name,
                         option->value);
    }
    return set_value(option, text, field, error);
}

static void *field_of(const lg_option_group *group, const lg_option *option, void *settings) {
    return (char *)settings + group->offset + option->offset;
}

typedef struct {
    char text[32];
} letters;

/* Of a name, which may go on with "=VALUE". */
static letters letters_of(const char *name) {
    letters kept = {{0}};
    for (size_t count = 0; *name && *name != '=' && count + 1 < sizeof kept.text; name++) {
        if (isalnum((unsigned char)*name)) {
            kept.text[count++] = (char)tolower((unsigned char)*name);
        }
    }
    return kept;
}

/* Suggests the option of the nearest length whose letters hold those given, or lie within them. */
static bool refuse_option(const lg_option_group *groups, const char *argument,
                          lassogrid_error *error) {
    enum { FEWEST_LETTERS = 3 };
    const letters given = letters_of(argument);
    const char *nearest = NULL;
    int64_t least = INT64_MAX;
    for (const lg_option_group *group = groups; group->title; group++) {
        for (const lg_option *option = group->options; option->name; option++) {
            const letters known = letters_of(option->name);
            const int64_t own = (int64_t)strlen(given.text), other = (int64_t)strlen(known.text);
            if (lg_imin(own, other) >= FEWEST_LETTERS && llabs(own - other) < least &&
                (strstr(known.text, given.text) || strstr(given.text, known.text))) {
                nearest = option->name;
                least = llabs(own - other);
            }
        }
    }
    const int length = (int)strcspn(argument, "=");
    if (strcmp(given.text, "alpha") == 0) {
        return lg_refuse(
            error,
            "unknown option %.*s; glmnet's alpha is --l1-ratio, and scikit-learn's is --lambdas",
            length, argument);
    }
    return nearest ? lg_refuse(error, "unknown option %.*s; did you mean --%s?", length, argument,
                               nearest)
                   : lg_refuse(error, "unknown option %.*s", length, argument);
}

static bool parse_option(const lg_option_group *groups, char ***next, void *settings,
                         lassogrid_error *error) {
    const char *argument = **next;
    const size_t length = strcspn(argument, "=");
    for (const lg_option_group *group = groups; group->title && argument[1] == '-'; group++) {
        for (const lg_option *option = group->options; option->name; option++) {
            if (strlen(option->name) + 2 == length &&
                strncmp(option->name, argument + 2, length - 2) == 0) {
                return apply_option(option, field_of(group, option, settings), next, error);
            }
        }
    }
    return refuse_option(groups, argument, error);
}

bool lg_parse_arguments(const lg_option_group *groups, char **arguments, void *settings,
                        const char **operands, int most, lassogrid_error *error) {
    bool options_ended = false;
    int count = 0;
    memset(operands, 0, (size_t)most * sizeof *operands);
    for (char **next = arguments; *next; next++) {
        if (!options_ended && strcmp(*next, "--") == 0) {
            options_ended = true;
        } else if (!options_ended && **next == '-' && (*next)[1]) {
            if (!parse_option(groups, &next, settings, error)) {
                return false;
            }
        } else if (count == most) {
            return lg_refuse(error, "unexpected argument '%s' after '%s'", *next,
                             operands[most - 1]);
        } else {
            operands[count++] = *next;
        }
    }
    return true;
}

void lg_free_options(const lg_option_group *groups, void *settings) {
    for (const lg_option_group *group = groups; group->title; group++) {
        for (const lg_option *option = group->options; option->name; option++) {
            if (option->kind == LG_OPTION_NAMES) {
                lg_strings_free(field_of(group, option, settings));
            } else if (option->kind == LG_OPTION_NUMBERS) {
                free(((lg_numbers *)field_of(group, option, settings))->values);
            }
        }
    }
}

static void print_option(const lg_option *option) {
    int column = printf("  --%s %s", option->name, option->value ? option->value : "");
    if (column >= HELP_COLUMN) {
        putchar('\n');
        column = 0;
    }
    for (const char *line = option->help; *line; column = 0) {
        const int length = (int)strcspn(line, "\n");
        printf("%*s%.*s\n", HELP_COLUMN - column, "", length, line);
        line += length + (line[length] == '\n');
    }
}

void lg_print_options(const lg_option_group *groups) {
    for (const lg_option_group *group = groups; group->title; group++) {
        if (*group->title) {
            printf("\n%s:\n", group->title);
        }
        for (const lg_option *option = group->options; option->name; option++) {
            print_option(option);
        }
    }
}
