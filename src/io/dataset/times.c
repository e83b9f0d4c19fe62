#include "io/dataset/times.h"

#include "io/table/preview.h"
#include "io/table/spelling.h"

#include <ctype.h>
#include <stdlib.h>
#include <time.h>

enum {
    MOST_PARTS = 6, /* from the year to the second */
    DATE_PARTS = 3,
    MONTHS = 12,
    FIRST_YEAR = 1000,
    LAST_YEAR = 2999
};

typedef struct {
    double parts[MOST_PARTS]; /* the one that counts most comes first */
    bool may_swap;            /* the two after the year could be month and day, or day and month */
} moment;

/* Moves a part forward, past the others. */
static void promote(double *parts, int from, int to) {
    const double part = parts[from];
    memmove(parts + to + 1, parts + to, (size_t)(from - to) * sizeof *parts);
    parts[to] = part;
}

/* As 7, 2024-01-31 12:30, 31.1.24, Jan 2024 or 2024Q1. False if the text is no time. */
static bool read_moment(const char *text, moment *when) {
    *when = (moment){0};
    if (lg_cell_guess(lg_cell_of(text), when->parts) == LG_CELL_NUMBER) {
        return true;
    }
    int count = 0, year = -1, month = -1;
    for (char *at = (char *)text; *at && count < MOST_PARTS;) {
        struct tm named;
        if (isdigit((unsigned char)*at)) {
            const double part = when->parts[count] = (double)strtoull(at, &at, 10);
            year = year < 0 && part >= FIRST_YEAR && part <= LAST_YEAR ? count : year;
            count++;
            continue;
        }
        if (isalpha((unsigned char)*at) && strptime(at, "%b", &named)) {
            month = count;
            when->parts[count++] = named.tm_mon + 1;
        }
        at++;
    }
    if (year < 0 && count >= DATE_PARTS && lg_looks_like_date(lg_cell_of(text))) {
        year = DATE_PARTS - 1;
    }
    if (year > 0) {
        promote(when->parts, year, 0);
        /* Such a date may be followed by a clock of twelve hours. */
        memset(when->parts + DATE_PARTS, 0, (MOST_PARTS - DATE_PARTS) * sizeof(double));
    }
    when->may_swap = year == DATE_PARTS - 1 && month < 0;
    if (month >= 0 && month < year) {
        promote(when->parts, month + 1, 1);
    }
    return year >= 0;
}

static bool is_before(moment a, moment b, bool swap) {
    if (swap && a.may_swap && b.may_swap) {
        promote(a.parts, 2, 1);
        promote(b.parts, 2, 1);
    }
    int k = 0;
    while (k + 1 < MOST_PARTS && a.parts[k] == b.parts[k]) {
        k++;
    }
    return a.parts[k] < b.parts[k];
}

bool lg_check_times_rise(const lg_strings *names, const int64_t *labels, int64_t rows,
                         lassogrid_error *error) {
    int64_t falls[2] = {0}; /* the first row that does, by each reading of days and months */
    bool is_impossible[2] = {0};
    moment last = {0}, next;
    for (int64_t i = 0; i < rows; i++) {
        if (i > 0 && labels[i] == labels[i - 1]) {
            continue;
        }
        if (!read_moment(names->items[labels[i]], &next)) {
            return true;
        }
        for (int swap = 0; i > 0 && swap < 2; swap++) {
            falls[swap] = !falls[swap] && is_before(next, last, swap) ? i : falls[swap];
        }
        for (int swap = 0; next.may_swap && swap < 2; swap++) {
            is_impossible[swap] |= next.parts[1 + swap] > MONTHS;
        }
        last = next;
    }
    const int64_t i = is_impossible[0] != is_impossible[1] ? falls[is_impossible[0]]
                                                           : lg_imin(falls[0], falls[1]);
    return i == 0 ||
           lg_refuse(error,
                     "forward folds need the rows in the order of time, but the label '%.60s' "
                     "comes after '%.60s'; sort the rows, the earliest first",
                     names->items[labels[i]], names->items[labels[i - 1]]);
}
