#include "io/table/spelling.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

#define DIGITS "0123456789"

static bool is_digit(char c) { return c >= '0' && c <= '9'; }
static bool is_among(char c, const char *set) { return c && strchr(set, c); }

bool lg_is_digits_and_marks(lg_cell cell) {
    bool digit = false;
    const bool sign = cell.start < cell.end && *cell.start == '-';
    for (const char *at = cell.start + sign; at < cell.end; at++) {
        if (!is_digit(*at) && !is_among(*at, "., '")) {
            return false;
        }
        digit |= is_digit(*at);
    }
    return digit;
}

char lg_decimal_mark_of(lg_cell cell, bool *certain) {
    double value = 0;
    const bool by_point =
        lg_cell_grouped_number(cell, '.', &value) && !lg_cell_number(cell, ',', &value);
    const bool by_comma =
        lg_cell_grouped_number(cell, ',', &value) && !lg_cell_number(cell, '.', &value);
    if (by_point != by_comma) {
        *certain = true;
        return by_point ? '.' : ',';
    }
    const char *digits = cell.start;
    while (digits < cell.end && !isalnum((unsigned char)*digits) && !strchr(".,", *digits)) {
        digits++;
    }
    const char *mark = digits;
    while (mark < cell.end && isdigit((unsigned char)*mark)) {
        mark++;
    }
    if (mark == cell.end || (*mark != '.' && *mark != ',') ||
        lg_cell_value(cell, *mark, &value) != LG_CELL_NUMBER) {
        return 0;
    }
    *certain = mark == digits || mark - digits > 3 || *digits == '0' || cell.end - mark != 4 ||
               !isdigit((unsigned char)mark[2]);
    return *mark;
}

bool lg_read_number(lg_cell cell, char mark, bool is_certain, double *value) {
    double other = 0;
    return lg_cell_number(cell, mark, value) ||
           (lg_cell_grouped_number(cell, mark, value) &&
            (is_certain || !lg_cell_number(cell, mark == '.' ? ',' : '.', &other)));
}

lg_cell lg_as_level(lg_cell cell) {
    const char *mark = cell.end;
    while (mark > cell.start && mark[-1] == '0') {
        mark--;
    }
    double value = 0;
    if (mark < cell.end && mark - cell.start > 1 && (mark[-1] == '.' || mark[-1] == ',') &&
        lg_cell_value(cell, mark[-1], &value) == LG_CELL_NUMBER) {
        cell.end = mark - 1;
    }
    return cell;
}

lg_cell lg_as_row_name(lg_cell cell, lg_number *room) {
    const size_t length = (size_t)(cell.end - cell.start);
    double value = 0;
    if (length < sizeof "1.e1" || cell.start[1] != '.' ||
        !(memchr(cell.start, 'e', length) || memchr(cell.start, 'E', length)) ||
        lg_cell_value(cell, '.', &value) != LG_CELL_NUMBER) {
        return lg_as_level(cell);
    }
    *room = lg_number_as_label(value);
    return lg_cell_of(room->text);
}

static bool is_month(const char *start, const char *end) {
    static const char *const MONTHS[] = {"january",   "february", "march",    "april",
                                         "may",       "june",     "july",     "august",
                                         "september", "october",  "november", "december"};
    for (size_t k = 0; k < sizeof MONTHS / sizeof *MONTHS; k++) {
        if (end - start >= 3 && strncasecmp(start, MONTHS[k], (size_t)(end - start)) == 0) {
            return true;
        }
    }
    return false;
}

/* The first of a cell's parts: n for a number of one or two digits, y for one of four, N for any
 * other, m for a month and w for another word. Other characters stand for themselves. */
static void outline(lg_cell cell, char *parts, size_t size) {
    size_t count = 0;
    for (const char *at = cell.start; at < cell.end && count + 1 < size;) {
        const char *start = at++;
        int (*const same)(int) = is_digit(*start) ? isdigit : isalpha;
        while (same((unsigned char)*start) && at < cell.end && same((unsigned char)*at)) {
            at++;
        }
        parts[count++] = is_digit(*start)                  ? "nnNyN"[lg_imin(at - start, 5) - 1]
                         : !isalpha((unsigned char)*start) ? *start
                         : is_month(start, at)             ? 'm'
                                                           : 'w';
    }
    parts[count] = '\0';
}

bool lg_looks_like_date(lg_cell cell) {
    static const char *const OPENINGS[] = {"y-n",   "y/n",   "n/y", "y.n.n", "n/n/", "n-n-",
                                           "n.n.n", "n.n.y", "n:n", "y-wn",  "ywn"};
    char parts[16];
    outline(cell, parts, sizeof parts);
    for (size_t k = 0; k < sizeof OPENINGS / sizeof *OPENINGS; k++) {
        if (strncmp(parts, OPENINGS[k], strlen(OPENINGS[k])) == 0) {
            return true;
        }
    }
    return strchr(parts, 'm') && strpbrk(parts, "ny");
}

/* Signs, brackets and currencies; the bytes above 127 take in €, £ and no-break spaces. */
static bool is_ornament(char c) { return is_among(c, "$+-( ") || (unsigned char)c > 127; }

const char *lg_unit_of(const char *word) {
    static const char *const CURRENCIES[] = {"USD", "EUR", "GBP", "CHF", "R$", "US$"};
    const char *at = word;
    for (size_t k = 0; k < sizeof CURRENCIES / sizeof *CURRENCIES; k++) {
        at += strncmp(at, CURRENCIES[k], strlen(CURRENCIES[k])) == 0 ? strlen(CURRENCIES[k]) : 0;
    }
    for (const char *start = at; is_ornament(*at) && at - start < 5;) {
        at++;
    }
    const char *last = at;
    for (; is_digit(*at) || is_among(*at, ".,'_ ") || (unsigned char)*at > 127; at++) {
        last = is_digit(*at) ? at + 1 : last;
    }
    const bool number = last > word && is_digit(last[-1]);
    return number && !strpbrk(last, DIGITS) ? last : NULL;
}

bool lg_names_an_identifier(const char *name) {
    const size_t length = strlen(name);
    if (length < 2 || strcasecmp(name + length - 2, "id") != 0) {
        return strncasecmp(name, "id_", 3) == 0;
    }
    return length == 2 || is_among(name[length - 3], "_.- ") ||
           (name[length - 2] == 'I' && islower((unsigned char)name[length - 3]));
}

bool lg_may_name_an_identifier(const char *name) {
    static const char *const NAMES[] = {"order",  "seq",     "seqn",   "serial",  "case",
                                        "record", "subject", "sample", "patient", "key",
                                        "nr",     "number",  NULL};
    const size_t length = strlen(name);
    return lg_cell_is_one_of(lg_cell_of(name), NAMES) || lg_names_a_counter(name) ||
           (length > 2 && strcasecmp(name + length - 2, "id") == 0);
}

bool lg_names_a_counter(const char *name) {
    static const char *const NAMES[] = {"index", "idx", "row", "rowid", "rownames", "row.names",
                                        "obs",   "no",  "no.", "#",     "...1",     NULL};
    return lg_cell_is_one_of(lg_cell_of(name), NAMES) || strncmp(name, "Unnamed: ", 9) == 0;
}

bool lg_names_a_total(lg_cell cell) {
    static const char *const NAMES[] = {"total", "totals", "total:", "grand total", "sum", NULL};
    return lg_cell_is_one_of(cell, NAMES);
}
