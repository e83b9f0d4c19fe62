#include "io/table/preview.h"

#include <string.h>

/* Very wide tables are previewed by size: this much, and then LONG_ROWS more rows. */
enum { PREVIEW_BYTES = 1 << 15, LONG_ROWS = 3, SEARCHED_BYTES = 1 << 20 };
enum { COMMENT_MARK_BYTES = 2 };

/* Rarer characters first: a table split by semicolons is often full of commas and spaces. */
static const char SEPARATORS[] = {'\t', ';', '|', ',', ' ', LG_NO_SEPARATOR};
enum { CANDIDATES = sizeof SEPARATORS };

lg_cell_kind lg_cell_guess(lg_cell cell, double *value) {
    const lg_cell_kind kind = lg_cell_value(cell, '.', value);
    const bool number = kind == LG_CELL_TEXT && (lg_cell_number(cell, ',', value) ||
                                                 lg_cell_grouped_number(cell, '.', value) ||
                                                 lg_cell_grouped_number(cell, ',', value));
    return number ? LG_CELL_NUMBER : kind;
}

static bool is_too_wide(lg_cursor cursor) {
    int64_t width = 1;
    lg_cell cell;
    if (lg_line_end(cursor.at, cursor.end) - cursor.at >= LG_MOST_CELLS) {
        while (width <= LG_MOST_CELLS && lg_read_cell(&cursor, &cell)) {
            width++;
        }
    }
    return width > LG_MOST_CELLS;
}

static lg_preview_row measure_row(lg_cursor *cursor, bool comment) {
    cursor->at += comment ? COMMENT_MARK_BYTES : 0;
    lg_preview_row row = {.cursor = *cursor, .comment = comment};
    for (bool more = true; more;) {
        lg_cell cell;
        double value = 0;
        more = lg_read_cell(cursor, &cell);
        const lg_cell_kind kind = lg_cell_guess(cell, &value);
        row.width++;
        row.extent = kind == LG_CELL_EMPTY ? row.extent : row.width;
        row.filled += kind != LG_CELL_EMPTY;
        row.numbers += !comment && kind >= LG_CELL_BOOLEAN;
        row.missing += kind == LG_CELL_MISSING;
    }
    return row;
}

lg_preview_row lg_as_data(const lg_preview_row *comment) {
    lg_cursor cursor = comment->cursor;
    cursor.at -= COMMENT_MARK_BYTES;
    return measure_row(&cursor, false);
}

static bool counts(const lg_preview_row *row, bool words_too) {
    return words_too ? !row->comment : row->numbers > 0;
}

/* The typical row has the commonest width and, of those, the most numbers. Later rows win ties,
 * since titles and headers come first. */
static const lg_preview_row *choose_typical_row(lg_preview *preview, bool words_too) {
    const lg_preview_row *rows = preview->rows;
    preview->typical = preview->agreeing = 0;
    for (int i = 0; i < preview->count; i++) {
        int agreeing = 0;
        for (int k = 0; k < preview->count && counts(&rows[i], words_too); k++) {
            agreeing += counts(&rows[k], words_too) && rows[k].width == rows[i].width;
        }
        if (agreeing > preview->agreeing ||
            (agreeing == preview->agreeing && rows[i].numbers >= rows[preview->typical].numbers)) {
            preview->typical = i;
            preview->agreeing = agreeing;
        }
    }
    return preview->agreeing ? &rows[preview->typical] : NULL;
}

static bool occurs(const lg_file *file, char separator) {
    const size_t size = (size_t)lg_imin(file->end - file->start, SEARCHED_BYTES);
    return separator == LG_NO_SEPARATOR || memchr(file->start, separator, size) ||
           (separator == ' ' && memchr(file->start, '\t', size));
}

static bool take_preview(const lg_file *file, char separator, lg_preview *preview,
                         lassogrid_error *error) {
    lg_cursor cursor = lg_file_cursor(file, separator);
    int long_rows = occurs(file, separator) ? 0 : LONG_ROWS;
    int64_t width = 0; /* of the last row that could be a header or data */
    preview->count = 0;
    while (preview->count < LG_PREVIEW_ROWS && long_rows < LONG_ROWS && lg_find_row(&cursor)) {
        if (separator != LG_NO_SEPARATOR && is_too_wide(cursor)) {
            return lg_refuse_at(error, file, cursor.at,
                                "the row has more cells than the limit of %d", LG_MOST_CELLS);
        }
        lg_preview_row row = measure_row(&cursor, lg_at_comment(&cursor));
        /* Between spaces, "#" would be a whole cell, and any sentence a row. */
        row = row.comment && row.width == width && separator != ' ' ? lg_as_data(&row) : row;
        width = !row.comment && 2 * row.filled >= row.width ? row.width : width;
        preview->rows[preview->count++] = row;
        long_rows += cursor.at - file->start > PREVIEW_BYTES;
    }
    return true;
}

/* How well a separator does. */
typedef struct {
    int numeric;      /* the rows with numbers that it splits alike */
    int even;         /* the rows of any kind that it splits alike, if the last is among them */
    bool all_numbers; /* in the typical row */
} ballot;

static ballot count_votes(lg_preview *preview, char separator) {
    ballot votes = {0};
    const int64_t least = separator == LG_NO_SEPARATOR ? 1 : 2;
    const lg_preview_row *row = choose_typical_row(preview, true);
    /* Words are often split by spaces, so those must split every row alike. */
    if (row && row->width >= least && preview->rows[preview->count - 1].width == row->width &&
        (separator != ' ' || preview->agreeing == preview->count)) {
        votes.even = preview->agreeing;
    }
    row = choose_typical_row(preview, false);
    if (row && row->width >= least) {
        votes.numeric = preview->agreeing;
        votes.all_numbers = row->numbers == row->filled;
    }
    return votes;
}

/* Numbers tell best where cells end. A table with hardly any must go by its widths alone. */
static int elect(const ballot votes[CANDIDATES], int most, bool *words_too) {
    for (int i = 0; i < CANDIDATES; i++) {
        /* "1,5 2,5" is two numbers with decimal commas. Spaces are the next candidate. */
        const bool decimal_commas = SEPARATORS[i] == ',' && !votes[i].all_numbers &&
                                    votes[i + 1].all_numbers && 2 * votes[i + 1].numeric > most;
        *words_too = 2 * votes[i].numeric <= most;
        if (*words_too ? votes[i].even > 2 * most + 1 : !decimal_commas) {
            return i;
        }
    }
    return -1;
}

bool lg_preview_table(const lg_file *file, lg_preview *preview, lassogrid_error *error) {
    ballot votes[CANDIDATES];
    int most = 0;
    for (int i = 0; i < CANDIDATES; i++) {
        if (!take_preview(file, SEPARATORS[i], preview, error)) {
            return false;
        }
        votes[i] = count_votes(preview, SEPARATORS[i]);
        if (votes[i].all_numbers && most == 0 && 2 * votes[i].numeric > preview->count) {
            return true;
        }
        most = votes[i].numeric > most ? votes[i].numeric : most;
    }
    bool words_too = false;
    const int chosen = elect(votes, most, &words_too);
    if (chosen < 0) {
        return lg_refuse(error, "%s %s", file->path,
                         preview->count ? "has no rows of data" : "is empty");
    }
    return take_preview(file, SEPARATORS[chosen], preview, error) &&
           choose_typical_row(preview, words_too);
}
