#include "io/common/cells.h"

#include "io/common/numbers.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum {
    SEARCH_WINDOW = 4096, /* bounds the search for LF in a file whose lines end in CR */
    LONGEST_LINE = 100000000,
    LONGEST_EXCERPT = 40
};

static const char BYTE_ORDER_MARK[] = "\xEF\xBB\xBF";
static const char MINUS_SIGN[] = "−";

static bool is_line_break(char c) { return c == '\n' || c == '\r'; }
static bool is_space(char c) { return c == ' ' || c == '\t'; }

static bool ends_cell(char c, char separator) {
    return c == separator || is_line_break(c) || (separator == ' ' && c == '\t');
}

static const char *skip_padding(const lg_cursor *cursor, const char *at) {
    while (at < cursor->end && (*at == ' ' || (*at == '\t' && cursor->separator != '\t'))) {
        at++;
    }
    return at;
}

lg_cursor lg_file_cursor(const lg_file *file, char separator) {
    const size_t skip = lg_file_starts_with(file, BYTE_ORDER_MARK) ? strlen(BYTE_ORDER_MARK) : 0;
    return (lg_cursor){file->start + skip, file->end, separator};
}

/* Returns the end of a well-formed quoted cell that opens at `at`, or NULL. */
static const char *scan_quoted(const lg_cursor *cursor, const char *at, lg_cell *cell) {
    if (at == cursor->end || *at != '"') {
        return NULL;
    }
    const char *quote = at + 1;
    while ((quote = memchr(quote, '"', (size_t)(cursor->end - quote))) && quote + 1 < cursor->end &&
           quote[1] == '"') {
        quote += 2;
    }
    if (!quote) {
        return NULL;
    }
    *cell = (lg_cell){at + 1, quote, .quoted = true};
    const char *stop = cursor->separator == ' ' ? quote + 1 : skip_padding(cursor, quote + 1);
    return stop == cursor->end || ends_cell(*stop, cursor->separator) ? stop : NULL;
}

bool lg_read_cell(lg_cursor *cursor, lg_cell *cell) {
    const char *start = skip_padding(cursor, cursor->at);
    const char *stop = scan_quoted(cursor, start, cell);
    if (!stop) {
        for (stop = start; stop < cursor->end && !ends_cell(*stop, cursor->separator); stop++) {
        }
        *cell = (lg_cell){start, stop, .quoted = false};
    }
    while (cell->start < cell->end && is_space(*cell->start)) {
        cell->start++;
    }
    while (cell->start < cell->end && is_space(cell->end[-1])) {
        cell->end--;
    }
    if (cursor->separator == ' ') {
        stop = skip_padding(cursor, stop);
    }
    const bool more = stop < cursor->end && !is_line_break(*stop);
    cursor->at = stop + (more && cursor->separator != ' ');
    return more;
}

bool lg_find_row(lg_cursor *cursor) {
    for (const char *at = cursor->at; at < cursor->end; at++) {
        if (is_line_break(*at)) {
            cursor->at = at + 1;
        } else if (!is_space(*at) && *at != cursor->separator) {
            lg_cell cell;
            const char *stop = scan_quoted(cursor, at, &cell);
            if (!stop || skip_padding(cursor, cell.start) < cell.end) {
                return true;
            }
            at = stop - 1;
        }
    }
    cursor->at = cursor->end;
    return false;
}

const char *lg_line_end(const char *at, const char *end) {
    while (at < end) {
        const size_t window = (size_t)lg_imin(end - at, SEARCH_WINDOW);
        const char *feed = memchr(at, '\n', window);
        const char *carriage = memchr(at, '\r', feed ? (size_t)(feed - at) : window);
        if (carriage || feed) {
            return carriage ? carriage : feed;
        }
        at += window;
    }
    return end;
}

/* A line over the limit takes in a multiple of the limit, so only those lines are measured. */
bool lg_check_line_lengths(const lg_file *file, lassogrid_error *error) {
    for (int64_t offset = LONGEST_LINE; offset < file->end - file->start; offset += LONGEST_LINE) {
        const char *probe = file->start + offset, *start = probe - LONGEST_LINE;
        for (const char *mark = "\n\r"; *mark; mark++) {
            const char *found = memrchr(start, *mark, (size_t)(probe - start));
            start = found ? found + 1 : start;
        }
        const char *end = lg_line_end(probe, start + lg_imin(LONGEST_LINE + 1, file->end - start));
        if (end - start > LONGEST_LINE) {
            return lg_refuse_at(error, file, start, "the line is longer than the limit of %d MB",
                                LONGEST_LINE / 1000000);
        }
        lg_file_forget(file, probe - LONGEST_LINE, probe);
    }
    return true;
}

void lg_skip_row(lg_cursor *cursor) {
    /* Only a quoted cell can carry a row past a line break, so cells are read only while a quote
     * lies ahead: in R's files, just the first. */
    const char *stop = lg_line_end(cursor->at, cursor->end);
    lg_cell cell;
    while (memchr(cursor->at, '"', (size_t)(stop - cursor->at)) && lg_read_cell(cursor, &cell)) {
        if (cursor->at > stop) {
            stop = lg_line_end(cursor->at, cursor->end);
        }
    }
    if (cursor->at < stop) {
        cursor->at = stop;
    }
}

void lg_skip_line_break(lg_cursor *cursor) {
    const char *at = cursor->at;
    while (at < cursor->end && *at == '\r' && at - cursor->at < 2) {
        at++;
    }
    cursor->at = at < cursor->end && *at == '\n' ? at + 1 : cursor->at + (cursor->at < cursor->end);
}

bool lg_at_comment(const lg_cursor *cursor) {
    return cursor->end - cursor->at >= 2 && cursor->at[0] == '#' && cursor->at[1] == ' ';
}

bool lg_cell_is_one_of(lg_cell cell, const char *const *words) {
    const size_t length = (size_t)(cell.end - cell.start);
    for (; *words; words++) {
        if (strlen(*words) == length && strncasecmp(cell.start, *words, length) == 0) {
            return true;
        }
    }
    return false;
}

lg_cell lg_cell_of(const char *text) { return (lg_cell){text, text + strlen(text), false}; }

bool lg_cell_number(lg_cell cell, char mark, double *value) {
    if (cell.start == cell.end) {
        return false;
    }
    const size_t minus = strlen(MINUS_SIGN);
    const bool negate =
        (size_t)(cell.end - cell.start) > minus && memcmp(cell.start, MINUS_SIGN, minus) == 0;
    const char *digits = cell.start + (negate ? minus : *cell.start == '+');
    if (digits == cell.end || (digits > cell.start && *digits == '-') ||
        lg_parse_double(digits, cell.end, mark, value) != cell.end) {
        return false;
    }
    *value = negate ? -*value : *value;
    return true;
}

/* How many bytes a separator of thousands takes at `at`, or 0. */
static size_t measure_grouper(const char *at, const char *end, char mark) {
    const char *const groupers[] = {
        mark == '.' ? "," : ".", " ", "'", "’", "\u00A0", "\u2009", "\u202F"};
    for (size_t k = 0; k < sizeof groupers / sizeof *groupers; k++) {
        const size_t length = strlen(groupers[k]);
        if ((size_t)(end - at) >= length && memcmp(at, groupers[k], length) == 0) {
            return length;
        }
    }
    return 0;
}

static const char *skip_digits(const char *at, const char *end) {
    while (at < end && *at >= '0' && *at <= '9') {
        at++;
    }
    return at;
}

bool lg_cell_grouped_number(lg_cell cell, char mark, double *value) {
    enum { GROUP = 3, LONGEST = 64 };
    const char *lead = cell.start;
    while (lead < cell.end && lead - cell.start < (int64_t)strlen(MINUS_SIGN) &&
           skip_digits(lead, cell.end) == lead) {
        lead++;
    }
    const char *first = skip_digits(lead, cell.end), *at = first;
    const size_t width =
        first > lead && first - lead <= GROUP && *lead != '0' && cell.end - cell.start < LONGEST
            ? measure_grouper(first, cell.end, mark)
            : 0;
    if (width == 0 || memchr(cell.start, mark, (size_t)(lead - cell.start))) {
        return false;
    }
    char plain[LONGEST], *end = mempcpy(plain, cell.start, (size_t)(first - cell.start));
    for (; (size_t)(cell.end - at) > width && memcmp(at, first, width) == 0; at += width + GROUP) {
        if (skip_digits(at + width, cell.end) != at + width + GROUP) {
            return false;
        }
        end = mempcpy(end, at + width, GROUP);
    }
    end = mempcpy(end, at, (size_t)(cell.end - at));
    return at > first &&
           (at == cell.end || (*at == mark && skip_digits(at + 1, cell.end) == cell.end)) &&
           lg_cell_number((lg_cell){plain, end, false}, mark, value);
}

/* As Excel, Google Sheets and LibreOffice write them, also in German, French and Spanish. */
static bool is_spreadsheet_error(lg_cell cell) {
    static const char *const ERRORS[] = {
        "#N/A",   "#DIV/0!", "#VALUE!",  "#REF!",    "#NAME?",  "#NUM!",  "#NULL!",   "#SPILL!",
        "#CALC!", "#ERROR!", "#NV",      "#WERT!",   "#BEZUG!", "#ZAHL!", "#VALEUR!", "#NOMBRE!",
        "#NOM?",  "#N/D",    "#¡DIV/0!", "#¡VALOR!", "#¡REF!",  "#¡NUM!", NULL};
    static const char NUMBERED[] = "Err:5";
    return *cell.start == '#' ? lg_cell_is_one_of(cell, ERRORS)
                              : cell.end - cell.start == sizeof "Err:502" - 1 &&
                                    memcmp(cell.start, NUMBERED, strlen(NUMBERED)) == 0;
}

lg_cell_kind lg_cell_value(lg_cell cell, char mark, double *value) {
    static const char *const yes[] = {"true", "t", NULL};
    static const char *const no[] = {"false", "f", NULL};
    static const char *const missing[] = {"n/a", "<na>", "null", "?", "\\n", NULL};
    static const char *const dashes[] = {"na", "none", "missing", ".", "-", "--", "–", "—", NULL};
    if (cell.start == cell.end) {
        return LG_CELL_EMPTY;
    }
    if (lg_cell_number(cell, mark, value)) {
        return isnan(*value) ? LG_CELL_MISSING : LG_CELL_NUMBER;
    }
    if (lg_cell_is_one_of(cell, yes) || lg_cell_is_one_of(cell, no)) {
        *value = lg_cell_is_one_of(cell, yes);
        return LG_CELL_BOOLEAN;
    }
    if (lg_cell_is_one_of(cell, dashes)) {
        /* Na is sodium. */
        return cell.end - cell.start == 2 && cell.start[1] == 'A' ? LG_CELL_MISSING : LG_CELL_DASH;
    }
    return lg_cell_is_one_of(cell, missing) || is_spreadsheet_error(cell) ? LG_CELL_MISSING
                                                                          : LG_CELL_TEXT;
}

char *lg_cell_text(lg_cell cell) {
    char *text = malloc((size_t)(cell.end - cell.start) + 1);
    if (text) {
        char *out = text;
        for (const char *at = cell.start; at < cell.end; at += 1 + (cell.quoted && *at == '"')) {
            *out++ = *at;
        }
        *out = '\0';
    }
    return text;
}

bool lg_strings_add_cell(lg_strings *list, lg_cell cell, lassogrid_error *error) {
    return lg_strings_take(list, lg_cell_text(cell), error);
}

int lg_cell_excerpt(lg_cell cell) {
    int length = 0;
    /* Past the limit, go on to the end of a UTF-8 character. */
    while (cell.start + length < cell.end && (unsigned char)cell.start[length] >= ' ' &&
           (length < LONGEST_EXCERPT ||
            (length < LONGEST_EXCERPT + 3 && (cell.start[length] & 0xC0) == 0x80))) {
        length++;
    }
    return length;
}

long long lg_line_number(const lg_file *file, const char *position) {
    long long line = 1;
    for (const char *at = file->start; (at = lg_line_end(at, position)) < position; at++) {
        line += *at == '\n' || at + 1 == file->end || at[1] != '\n';
    }
    return line;
}

void lg_write_next_number(FILE *stream, double value) {
    char cell[1 + LG_NUMBER_SIZE] = ",";
    fwrite_unlocked(cell, 1, (size_t)(lg_format_double(cell + 1, value) - cell), stream);
}

/* A number or a lone sign is none. */
static bool is_formula(const char *text) {
    const char *end = text + strlen(text);
    double number = 0;
    return text < end && strchr(text[1] ? "=+-@\t\r" : "=@\t\r", *text) &&
           lg_parse_double(text, end, '.', &number) != end;
}

const char *lg_unguarded(const char *text) {
    return text + (*text == '\'' && is_formula(text + 1));
}

void lg_write_text_cell(FILE *stream, const char *text) {
    lg_write_prefixed_cell(stream, "", text);
}

void lg_write_prefixed_cell(FILE *stream, const char *prefix, const char *text) {
    const bool formula = !*prefix && is_formula(text);
    if (!formula && !strpbrk(text, ",;\t\"\r\n")) {
        fputs(prefix, stream);
        fputs(text, stream);
        return;
    }
    fputs(formula ? "\"'" : "\"", stream);
    fputs(prefix, stream);
    for (; *text; text++) {
        if (*text == '"') {
            fputc('"', stream);
        }
        fputc(*text, stream);
    }
    fputc('"', stream);
}
