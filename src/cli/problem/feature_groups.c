#include "cli/problem/feature_groups.h"

#include "cli/common/command.h"
#include "cli/problem/feature_names.h"
#include "io/common/numbers.h"
#include "io/table/spelling.h"

#include <stdlib.h>

#define OPTION "feature-groups"

enum { MOST_CELLS = 32 }; /* columns of a table that are looked at */

typedef struct {
    lg_feature_names names;
    const char **labels; /* by feature; NULL until it is given one, and "" if that says none */
    lg_strings spelt;    /* owns them */
    lassogrid_error *error;
} labelling;

/* NumPy writes the label 2 as 2.000000000000000000e+00, and pandas as 2.0. NULL after a failure. */
static const char *spell_label(labelling *l, lg_cell cell) {
    double value = 0;
    const lg_cell_kind kind = lg_cell_value(cell, '.', &value);
    const bool is_scientific =
        kind == LG_CELL_NUMBER && memmem(cell.start, (size_t)(cell.end - cell.start), "e+", 2);
    if (kind <= LG_CELL_MISSING) {
        return "";
    }
    const bool ok = is_scientific
                        ? lg_strings_add(&l->spelt, l->error, "%s", lg_number_as_label(value).text)
                        : lg_strings_add_cell(&l->spelt, lg_as_level(cell), l->error);
    return ok ? l->spelt.items[l->spelt.count - 1] : NULL;
}

static bool label_named(labelling *l, const char *name, lg_cell cell) {
    const char *label = spell_label(l, cell);
    const int64_t first = label ? lg_find_feature_name(&l->names, name, l->error) : -1;
    for (int64_t k = first; k >= 0; k = lg_find_name_again(&l->names.index, name, k)) {
        const lg_named_features named = lg_features_at(&l->names, k);
        for (int64_t j = named.first; j < named.first + named.count; j++) {
            if (l->labels[j] && strcmp(l->labels[j], label) != 0) {
                return lg_refuse(l->error,
                                 "--" OPTION " gives '%.100s' the labels '%.100s' and '%.100s', "
                                 "but groups cannot overlap",
                                 l->names.data->features.items[j], l->labels[j], label);
            }
            l->labels[j] = label;
        }
    }
    return first >= 0;
}

/* ---- A table of names and labels ---- */

typedef struct {
    lg_cell cells[MOST_CELLS];
    int filled; /* how many are not empty */
} table_row;

static bool is_empty(lg_cell cell) { return cell.start == cell.end; }

static table_row split_line(const char *line, char separator) {
    table_row row = {.filled = 0};
    lg_cursor cursor = {line, line + strlen(line), separator};
    for (int k = 0; k < MOST_CELLS; k++) {
        lg_read_cell(&cursor, &row.cells[k]);
        row.filled += !is_empty(row.cells[k]);
    }
    return row;
}

static bool is_name(const labelling *l, lg_cell cell) {
    char *name = is_empty(cell) ? NULL : lg_cell_text(cell);
    const bool found = name && lg_find_name(&l->names.index, name) >= 0;
    free(name);
    return found;
}

/* That which most lines have, or 0. Labels often hold a space, so that must follow a name. */
static char find_separator(const labelling *l, const lg_strings *lines) {
    for (const char *separator = "\t;,| "; lines->count > 1 && *separator; separator++) {
        int64_t rows = 0;
        for (int64_t k = 0; k < lines->count; k++) {
            const char *line = lines->items[k];
            rows += strchr(lg_item_value(line), *separator) &&
                    (*separator != ' ' || is_name(l, split_line(line, ' ').cells[0]));
        }
        if (2 * rows > lines->count) {
            return *separator;
        }
    }
    return 0;
}

typedef struct {
    int name, label;
} table_columns;

/* The names are in the column that has the most. The labels are in the only other one, but for R's
 * and pandas' row numbers, which have no heading; or else under the heading "group". */
static bool find_columns(const labelling *l, const lg_strings *lines, char separator,
                         table_columns *found) {
    static const char *const HEADINGS[] = {"group", "groups", "label", NULL};
    int64_t names[MOST_CELLS] = {0};
    bool used[MOST_CELLS] = {false};
    table_row first = {.filled = 0};
    *found = (table_columns){0, -1};
    for (int64_t i = 0; i < lines->count; i++) {
        const table_row row = split_line(lines->items[i], separator);
        for (int k = 0; row.filled > 1 && *lines->items[i] != '#' && k < MOST_CELLS; k++) {
            used[k] |= !is_empty(row.cells[k]);
            names[k] += is_name(l, row.cells[k]);
        }
        first = first.filled > 1 || *lines->items[i] == '#' ? first : row;
    }
    for (int k = 0; k < MOST_CELLS; k++) {
        found->name = names[k] > names[found->name] ? k : found->name;
    }
    int others = 0;
    for (int k = is_empty(first.cells[0]); k < MOST_CELLS; k++) {
        if (used[k] && k != found->name) {
            found->label = k;
            others++;
            if (lg_cell_is_one_of(first.cells[k], HEADINGS)) {
                return true;
            }
        }
    }
    return others == 1 || lg_refuse(l->error, "--" OPTION ": a table must have two columns, the "
                                              "features and their labels, or one headed 'group'");
}

static bool read_table(labelling *l, const lg_strings *lines, char separator) {
    table_columns at;
    bool ok = find_columns(l, lines, separator, &at), has_begun = false;
    for (int64_t i = 0; ok && i < lines->count; i++) {
        const char *line = lines->items[i];
        const table_row row = split_line(line, separator);
        const bool is_known = is_name(l, row.cells[at.name]);
        if (!is_known && (*line == '#' || row.filled <= !has_begun)) {
            continue; /* a comment, a title or an empty row */
        }
        if (has_begun || is_known) {
            char *name = lg_cell_text(row.cells[at.name]);
            ok = name ? label_named(l, name, row.cells[at.label]) : lg_out_of_memory(l->error);
            free(name);
        } else {
            lg_note("--" OPTION ": '%.100s' names no feature, so it is taken as the header", line);
        }
        has_begun = true;
    }
    return ok;
}

/* ---- A list ---- */

static bool label_in_order(labelling *l, const lg_strings *items) {
    const lg_dataset *data = l->names.data;
    const int64_t features = data->features.count;
    bool ok = items->count == features ||
              lg_refuse(l->error, "--" OPTION " has %lld labels, but there are %lld features%s",
                        (long long)items->count, (long long)features,
                        data->encodings.count
                            ? ", counting each indicator; NAME=LABEL covers a whole text column"
                        : items->count == features + 1 ? "; leave out any header, and the target"
                                                       : "");
    for (int64_t j = 0; ok && j < features; j++) {
        ok = (l->labels[j] = spell_label(l, lg_cell_of(items->items[j]))) != NULL;
    }
    return ok;
}

static void label_run(const labelling *l, int64_t first, int64_t count, const char *label) {
    for (int64_t j = first; j < first + count; j++) {
        l->labels[j] = l->labels[j] ? l->labels[j] : label;
    }
}

static bool label_rest(labelling *l, const char *item, bool is_alone) {
    const lg_dataset *data = l->names.data;
    if (strcmp(item, "columns") == 0) {
        for (int64_t k = 0; k < data->encodings.count; k++) {
            const lg_encoding *text = &data->encodings.items[k];
            label_run(l, text->first_feature, lg_count_indicators(text), text->column);
        }
        return true;
    }
    /* It is far likelier to be a file without its @, a column or a slip of the pen. */
    if (is_alone && data->features.count > 1 && !lg_parse_real(item, &(double){0})) {
        return lg_refuse(l->error,
                         "--" OPTION ": the one label '%.100s' would make all the features one "
                         "group, as 1 does; give columns, a label for each feature, NAME=LABEL,... "
                         "or, for a file, @%.100s",
                         item, item);
    }
    const char *label = spell_label(l, lg_cell_of(item));
    label_run(l, 0, data->features.count, label);
    return label != NULL;
}

static bool read_list(labelling *l, const lg_strings *items) {
    if (!lg_check_bare_items(OPTION, items, l->error)) {
        return false;
    }
    if (lg_count_bare_items(items) > 1) {
        return label_in_order(l, items);
    }
    const char *rest = NULL;
    bool ok = true;
    for (int64_t k = 0; ok && k < items->count; k++) {
        const char *item = items->items[k];
        if (lg_item_has_name(item)) {
            char *name = lg_item_name(item, l->error);
            ok = name && label_named(l, name, lg_cell_of(lg_item_value(item)));
            free(name);
        } else {
            rest = item;
        }
    }
    return ok && (!rest || label_rest(l, rest, items->count == 1));
}

/* As in age2=age,age3=age, which leaves out age itself. */
static void note_namesake(const labelling *l, const lg_grouping *grouping) {
    for (int64_t k = 0; k < grouping->labels.count; k++) {
        const char *label = grouping->labels.items[k];
        const int64_t j = lg_find_name(&l->names.index, label);
        if (j >= 0 && j < l->names.data->features.count && grouping->label[j] < 0) {
            lg_note("--" OPTION " has a group '%s', but does not put the feature '%s' in it", label,
                    l->names.names.items[j]);
            return;
        }
    }
}

bool lg_group_features(const lg_strings *items, lg_dataset *data, lassogrid_error *error) {
    const int64_t features = data->features.count;
    lg_grouping *grouping = &data->encodings.grouping;
    labelling l = {.labels = lg_allocate_zeroed(1, features, sizeof *l.labels, error),
                   .error = error};
    bool ok = lg_open_feature_names(&l.names, OPTION, data, error) && l.labels;
    const char separator = ok ? find_separator(&l, items) : 0;
    ok = ok && (separator ? read_table(&l, items, separator) : read_list(&l, items));
    for (int64_t j = 0; ok && j < features; j++) {
        l.labels[j] = l.labels[j] && *l.labels[j] ? l.labels[j] : NULL;
    }
    ok = ok && lg_make_grouping(l.labels, features, grouping, error);
    if (ok && grouping->count == features) {
        lg_note("%s", "--" OPTION " puts no two features in one group");
    }
    if (ok) {
        note_namesake(&l, grouping);
    }
    lg_close_feature_names(&l.names);
    lg_strings_free(&l.spelt);
    free(l.labels);
    return ok;
}
