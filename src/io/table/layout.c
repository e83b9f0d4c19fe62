/* Finds a table's header and its row names. */
#include "io/common/unicode.h"
#include "io/table/preview.h"
#include "io/table/table.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    lg_table *table;
    lg_schema *columns;
    lg_header_hints hints;
    lg_cell_kind *kinds; /* one per column: what the data holds there */
    bool only_words;
    lg_preview preview;
    const lg_preview_row *typical;
    const lg_preview_row *header; /* NULL if there is none */
    int first_data;               /* a row of the preview */
    lg_strings *notes;
    lassogrid_error *error;
} layout;

static long long line_of(const layout *l, const lg_preview_row *row) {
    return lg_line_number(l->table->file, row->cursor.at);
}

static lg_cell_kind read_kind(lg_cursor *cursor, double *value) {
    lg_cell cell;
    lg_read_cell(cursor, &cell);
    return lg_cell_guess(cell, value);
}

/* Names may be numbers, such as wavelengths, so a header is known by having a word in a column
 * where the data has none. */
static bool is_data(const layout *l, const lg_preview_row *row) {
    lg_cursor cursor = row->cursor;
    double value = 0;
    for (int64_t j = 0; j < lg_imin(row->width, l->typical->width); j++) {
        const lg_cell_kind kind = read_kind(&cursor, &value);
        const lg_cell_kind usual = l->kinds[j];
        if (kind >= LG_CELL_TEXT && kind < usual) {
            return false;
        }
    }
    return !row->comment && (row->numbers > 0 || row->missing == row->filled);
}

/* An F is a truth value, unless it stands among Ms. */
static void find_kinds(layout *l) {
    const int64_t width = l->typical->width;
    lg_cursor cursor = l->typical->cursor;
    double value = 0;
    bool truths = false;
    for (int64_t j = 0; j < width; j++) {
        l->kinds[j] = read_kind(&cursor, &value);
        truths |= l->kinds[j] == LG_CELL_BOOLEAN;
    }
    bool below_header = false;
    for (const lg_preview_row *row = l->preview.rows; row < l->preview.rows + l->preview.count;
         row++) {
        const bool whole = !row->comment && row->width == width && 2 * row->filled > width;
        cursor = row->cursor;
        for (int64_t j = 0; truths && whole && below_header && j < width; j++) {
            if (read_kind(&cursor, &value) == LG_CELL_TEXT && l->kinds[j] == LG_CELL_BOOLEAN) {
                l->kinds[j] = LG_CELL_TEXT;
            }
        }
        below_header |= whole;
    }
    l->only_words = true;
    for (int64_t j = 0; j < width; j++) {
        l->only_words &= l->kinds[j] < LG_CELL_BOOLEAN;
    }
}

/* In a first column of words, "# 1" may be one of them, above any header too. */
static void find_data_among_comments(layout *l) {
    for (lg_preview_row *row = l->preview.rows; row < l->preview.rows + l->preview.count; row++) {
        if (row->comment && l->kinds[0] == LG_CELL_TEXT) {
            const lg_preview_row whole = lg_as_data(row);
            *row = whole.width == l->typical->width && is_data(l, &whole) ? whole : *row;
        }
    }
}

/* pandas names unnamed columns 0, 1, 2 and so on, with a blank above the index. Without that
 * blank, such a row counts as a header only above data that is not all whole numbers. */
static bool is_numbered_header(const layout *l, const lg_preview_row *row) {
    lg_cursor cursor = row->cursor, data = l->typical->cursor;
    const bool index = *cursor.at == cursor.separator;
    bool fractions = false;
    for (int64_t j = 0; j < row->width; j++) {
        double name = 0, value = 0;
        if (read_kind(&cursor, &name) != LG_CELL_NUMBER ? j >= index : name != j - index) {
            return false;
        }
        fractions |= read_kind(&data, &value) == LG_CELL_NUMBER && value != floor(value);
    }
    return row != l->typical &&
           (index ? row->width >= 2 : l->hints.may_be_numbered || (row->width >= 3 && fractions));
}

/* Whether all its numbers, and at least three, are over 100 and rise in equal steps. */
static bool counts_upwards(const lg_preview_row *row) {
    lg_cursor cursor = row->cursor;
    double value = 0, last = 100, step = 0;
    int64_t count = 0;
    for (int64_t j = 0; j < row->width; j++) {
        if (read_kind(&cursor, &value) != LG_CELL_NUMBER) {
            continue;
        }
        step = count == 1 ? value - last : step;
        if (!(value > last) || (count++ > 0 && fabs(value - last - step) > 1e-9 * value)) {
            return false;
        }
        last = value;
    }
    return count >= 3;
}

/* Years or wavelengths. */
static bool is_scale_header(const layout *l, const lg_preview_row *row) {
    return row + 1 < l->preview.rows + l->preview.count && counts_upwards(row) &&
           !counts_upwards(row + 1);
}

/* A title fills the first few cells, and a header above row names only the last. */
static bool could_be_header(const layout *l, const lg_preview_row *row) {
    return row->width >= l->typical->extent - 1 && row->extent <= l->typical->width &&
           (2 * row->filled >= l->typical->filled || row->extent == l->typical->extent);
}

static bool agrees_with_names(const layout *l, const lg_preview_row *row) {
    const lg_strings *names = l->hints.names;
    lg_cursor cursor = row->cursor;
    bool agrees = !names || !names->count;
    for (int64_t j = 0; !agrees && j < lg_imin(row->width, names->count); j++) {
        lg_cell cell;
        lg_read_cell(&cursor, &cell);
        agrees = lg_cell_is_one_of(cell, (const char *const[]){names->items[j], NULL});
    }
    return agrees;
}

/* With no numbers to go by, the first row that could be the header is. */
static int find_first_data(const layout *l) {
    const lg_preview_row *rows = l->preview.rows;
    int i = 0;
    while (l->only_words ? rows[i].comment || !could_be_header(l, &rows[i]) ||
                               (rows[i].filled == 1 && l->typical->filled > 1)
                         : !is_data(l, &rows[i])) {
        i++;
    }
    l->table->is_numbered = is_numbered_header(l, &rows[i]);
    return i + ((l->only_words && agrees_with_names(l, &rows[i])) || l->table->is_numbered ||
                is_scale_header(l, &rows[i]));
}

static int64_t words_in(const lg_preview_row *row) {
    return row->filled - row->numbers - row->missing;
}

/* Of the rows above the data that are about as wide, the header has the most words. Of equals the
 * first wins, so that a second header or a spoilt first row is read as data and gets an error. */
static bool find_header(layout *l) {
    const lg_preview_row *rows = l->preview.rows, *typical = l->typical;
    l->first_data = find_first_data(l);
    for (const lg_preview_row *row = rows; row < rows + l->first_data; row++) {
        if (could_be_header(l, row) && (!l->header || l->header->comment ||
                                        (!row->comment && words_in(row) > words_in(l->header)))) {
            l->header = row;
        }
    }
    const lg_preview_row *above = l->first_data ? &rows[l->first_data - 1] : NULL;
    if (!l->header && above && l->first_data < l->preview.count && !above->comment &&
        2 * above->filled > typical->width) {
        return lg_refuse_at(l->error, l->table->file, above->cursor.at,
                            "the header has %lld names, but line %lld has %lld cells",
                            (long long)above->extent, line_of(l, above + 1),
                            (long long)above[1].width);
    }
    return true;
}

/* Row names are words or whole numbers, and differ from row to row. */
static bool first_column_holds_row_names(const layout *l) {
    lg_cell seen[LG_PREVIEW_ROWS];
    for (int i = l->first_data; i < l->preview.count; i++) {
        lg_cursor cursor = l->preview.rows[i].cursor;
        lg_read_cell(&cursor, &seen[i]);
        const int64_t length = seen[i].end - seen[i].start;
        double value = 0;
        bool name = lg_cell_guess(seen[i], &value) != LG_CELL_NUMBER || value == floor(value);
        for (int k = l->first_data; k < i; k++) {
            name &= seen[k].end - seen[k].start != length ||
                    memcmp(seen[k].start, seen[i].start, (size_t)length) != 0;
        }
        if (!name) {
            return false;
        }
    }
    return true;
}

static bool name_column(layout *l, lg_cell name) {
    lg_schema *columns = l->columns;
    const int64_t j = columns->names.count;
    if (name.start != name.end) {
        return lg_strings_add_cell(&columns->names, name, l->error) &&
               (lg_is_utf8(columns->names.items[j]) ||
                lg_refuse_at(l->error, l->table->file, l->header->cursor.at,
                             "the name of column %lld is not UTF-8; " LG_ENCODING_HINT,
                             (long long)j + 1));
    }
    if (l->kinds[j] == LG_CELL_EMPTY) {
        columns->items[j].role = LG_COLUMN_BLANK;
    } else if (j > 0 && l->header && !*columns->names.items[j - 1] &&
               columns->items[j - 1].role != LG_COLUMN_BLANK) {
        columns->items[j].role = LG_COLUMN_IGNORED; /* row names in several parts */
    } else if (j > 0 || !l->header) {
        return lg_add_default_names(&columns->names, j + 1, l->error);
    }
    return lg_strings_take(&columns->names, strdup(""), l->error);
}

static bool name_columns(layout *l) {
    lg_table *table = l->table;
    /* R's write.table leaves the header one name short. */
    const bool short_header = l->header && l->header->width == l->typical->extent - 1;
    if (short_header && !first_column_holds_row_names(l)) {
        return lg_refuse_at(l->error, l->table->file, l->header->cursor.at,
                            "the header has %lld names for %lld columns",
                            (long long)l->header->width, (long long)l->typical->extent);
    }
    lg_cursor cursor = l->header ? l->header->cursor : l->typical->cursor;
    l->columns->named = l->header != NULL;
    for (int64_t j = 0; j < l->typical->width; j++) {
        lg_cell name = {0};
        if (l->header && j >= short_header) {
            lg_read_cell(&cursor, &name);
        }
        if (!name_column(l, name)) {
            return false;
        }
        table->body.least_cells =
            l->columns->items[j].role == LG_COLUMN_BLANK ? table->body.least_cells : j + 1;
    }
    table->body.most_cells = l->typical->width;
    table->body.is_list_of_numbers = l->typical->width == 1 && l->kinds[0] == LG_CELL_NUMBER;
    return lg_schema_find_row_names(l->columns, l->notes, l->error);
}

static bool find_body(layout *l) {
    const char *path = l->table->file->path;
    const lg_preview_row *top = l->header ? l->header : &l->preview.rows[l->first_data];
    lg_cursor *start = &l->table->body.cursor;
    *start = !l->header && top == l->preview.rows
                 ? lg_file_cursor(l->table->file, top->cursor.separator)
                 : top->cursor;
    if (l->header) {
        lg_skip_row(start);
        lg_skip_line_break(start);
    }
    bool ok = top == l->preview.rows ||
              lg_strings_add(l->notes, l->error, "%s: the lines above line %lld are skipped", path,
                             line_of(l, top));
    if (ok && l->header && 2 * top->numbers >= top->filled) {
        ok = lg_strings_add(l->notes, l->error,
                            "%s: line %lld is taken as the header, though it holds numbers", path,
                            line_of(l, top));
    }
    if (ok && !l->header && l->typical->width > 1) {
        ok = lg_strings_add(l->notes, l->error, "%s: no header; the columns are named x1 to x%lld",
                            path, (long long)l->typical->extent);
    }
    return ok;
}

bool lg_table_open(lg_table *table, const lg_file *file, lg_header_hints hints, lg_schema *columns,
                   lg_strings *notes, lassogrid_error *error) {
    *table = (lg_table){.file = file};
    layout l = {table, columns, hints, .notes = notes, .error = error};
    if (!lg_preview_table(file, &l.preview, error)) {
        return false;
    }
    l.typical = &l.preview.rows[l.preview.typical];
    columns->items = lg_allocate_zeroed(1, l.typical->width, sizeof *columns->items, error);
    l.kinds = lg_allocate_zeroed(1, l.typical->width, sizeof *l.kinds, error);
    bool ok = columns->items && l.kinds;
    if (ok) {
        find_kinds(&l);
        find_data_among_comments(&l);
        ok = find_header(&l) && find_body(&l) && name_columns(&l);
    }
    free(l.kinds);
    return ok;
}
