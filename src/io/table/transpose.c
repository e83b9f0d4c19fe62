#include "io/table/transpose.h"

#include "io/common/lookup.h"
#include "io/table/preview.h"
#include "io/table/rows.h"
#include "io/table/spelling.h"

#include <stdlib.h>

typedef struct {
    const lg_file *file;
    int64_t width;
    bool is_header_short; /* as R leaves it, above row names */
    lg_cursor *rows;      /* each at the next cell to write */
    int64_t count, capacity;
} turning;

static bool list_rows(turning *t, lg_cursor cursor, lassogrid_error *error) {
    const lg_body body = {cursor, t->width, t->width, false};
    for (lg_find_data_row(&body, &cursor); cursor.at < cursor.end;
         lg_next_data_row(&body, &cursor)) {
        long long cells = t->count == 0 && t->is_header_short, extent = 0;
        lg_cursor ahead = cursor;
        for (bool more = true; more;) {
            lg_cell cell;
            more = lg_read_cell(&ahead, &cell);
            cells++;
            extent = cell.start == cell.end ? extent : cells;
        }
        if (cells < t->width || extent > t->width) {
            return lg_refuse_at(error, t->file, cursor.at,
                                "the row has %lld cell%s, but the table has %lld columns", cells,
                                lg_plural(cells), (long long)t->width);
        }
        if (!lg_make_room((void **)&t->rows, t->count, &t->capacity, sizeof cursor, error)) {
            return false;
        }
        t->rows[t->count++] = cursor;
    }
    return true;
}

static bool is_title(const lg_preview_row *row, int64_t width) {
    return row->comment || row->width < width - 1 || (row->numbers == 0 && 2 * row->filled < width);
}

/* Numbers name the samples only in a row that has no name of its own. */
static bool check_header(const lg_preview_row *row, int64_t width, bool *is_header,
                         lassogrid_error *error) {
    lg_vocabulary names = {0};
    lg_cursor cursor = row->cursor;
    int64_t last = 0;
    bool numbers = false;
    for (int64_t j = 0; last >= 0 && j < row->extent; j++) {
        lg_cell cell;
        lg_read_cell(&cursor, &cell);
        numbers |= lg_cell_guess(cell, &(double){0}) == LG_CELL_NUMBER;
        last = lg_vocabulary_add(&names, cell.start,
                                 strnlen(cell.start, (size_t)(cell.end - cell.start)), error);
    }
    *is_header = (!numbers || (row->width < width && row->numbers == row->extent)) &&
                 names.words.count == row->extent;
    lg_vocabulary_free(&names);
    return last >= 0;
}

static bool note_total(const turning *t, lg_strings *notes, lassogrid_error *error) {
    lg_cursor last = t->rows[t->count - 1];
    lg_cell name;
    lg_read_cell(&last, &name);
    return !lg_names_a_total(name) ||
           lg_strings_add(
               notes, error,
               "%s: the last row, '%.*s', is read like the others (--ignore leaves it out)",
               t->file->path, lg_cell_excerpt(name), name.start);
}

static char *write_columns(const turning *t, char *out) {
    for (int64_t j = 0; j < t->width; j++) {
        for (int64_t i = 0; i < t->count; i++) {
            lg_cell cell = {"", "", true};
            cell.end = cell.start;
            if (i > 0 || j > 0 || !t->is_header_short) {
                lg_read_cell(&t->rows[i], &cell);
            }
            out = mempcpy(out, "\"", cell.quoted);
            out = mempcpy(out, cell.start, (size_t)(cell.end - cell.start));
            out = mempcpy(out, "\"", cell.quoted);
            *out++ = i + 1 < t->count ? t->rows->separator : '\n';
        }
    }
    return out;
}

bool lg_transpose_text(lg_file *file, bool *names_rows, lg_strings *notes, lassogrid_error *error) {
    lg_preview preview;
    if (!lg_preview_table(file, &preview, error)) {
        return false;
    }
    turning t = {file, .width = preview.rows[preview.typical].width};
    const lg_preview_row *top = preview.rows;
    while (top < preview.rows + preview.typical && is_title(top, t.width)) {
        top++;
    }
    bool ok = check_header(top, t.width, names_rows, error) &&
              (top == preview.rows ||
               lg_strings_add(notes, error, "%s: the lines above line %lld are skipped", file->path,
                              lg_line_number(file, top->cursor.at)));
    t.is_header_short = top->width < t.width && *names_rows;
    ok = ok && list_rows(&t, top->cursor, error) && (t.count == 0 || note_total(&t, notes, error));
    char *text =
        ok ? lg_allocate_zeroed(1, file->end - file->start + (int64_t)sizeof "\"\",\n", 1, error)
           : NULL;
    if (text) {
        const lg_file turned = {file->path, text, write_columns(&t, text), .mapped = false};
        lg_file_close(file);
        *file = turned;
    }
    free(t.rows);
    return text != NULL;
}
