#include "io/table/faults.h"

#include "io/common/matrix.h"

#include <stdlib.h>

/* A screen or two. Finding a fault's line takes a pass over the file, too. */
enum { MOST_FAULTS = 50, MOST_GAPPY_COLUMNS = 40 };

bool lg_add_fault(lg_faults *faults, const lassogrid_error *cause, const char *column,
                  bool may_ignore, const char *missing, lassogrid_error *error) {
    if (!faults || cause->status != LASSOGRID_INVALID) {
        return lg_fail(error, cause->status, "%s", cause->message);
    }
    faults->remedied += may_ignore || missing;
    faults->missing = missing ? missing : faults->missing;
    return lg_strings_add(&faults->lines, error, "%s", cause->message) &&
           lg_strings_add(&faults->columns, error, "%s", column) &&
           (!may_ignore || lg_strings_add(&faults->ignore, error, "%s", column)) &&
           (faults->lines.count < MOST_FAULTS ||
            lg_refuse(error, "there may be more faults than these %d", MOST_FAULTS));
}

static int64_t place_of(const char *column, const lg_strings *names) {
    int64_t j = *column ? 0 : names->count;
    while (j < names->count && strcmp(names->items[j], column) != 0) {
        j++;
    }
    return j;
}

static void swap_with_next(char **items) {
    char *first = items[0];
    items[0] = items[1];
    items[1] = first;
}

void lg_order_faults(lg_faults *faults, const lg_strings *names) {
    char **columns = faults->columns.items;
    for (int64_t next = 1; next < faults->columns.count; next++) {
        const int64_t place = place_of(columns[next], names);
        for (int64_t k = next - 1; k >= 0 && place_of(columns[k], names) > place; k--) {
            swap_with_next(columns + k);
            swap_with_next(faults->lines.items + k);
        }
    }
}

/* As one word of a shell that is a list of cells. False if it is too long. */
static bool quote_list(const lg_strings *names, char *text, size_t size) {
    FILE *stream = fmemopen(text, size, "w");
    if (!stream) {
        return false;
    }
    bool is_plain = true;
    for (int64_t k = 0; k < names->count; k++) {
        const char *name = names->items[k];
        is_plain &=
            !name[strspn(name, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.")];
    }
    fputs(is_plain ? "" : "'", stream);
    for (int64_t k = 0; k < names->count; k++) {
        const bool is_quoted =
            strpbrk(names->items[k], ",\"\r\n") || strchr("@-", *names->items[k]);
        fprintf(stream, "%s%s", k ? "," : "", is_quoted ? "\"" : "");
        for (const char *at = names->items[k]; *at; at++) {
            fputs(*at == '\'' ? "'\\''" : *at == '"' ? "\"\"" : (char[]){*at, '\0'}, stream);
        }
        fputs(is_quoted ? "\"" : "", stream);
    }
    fputs(is_plain ? "" : "'", stream);
    const bool fits = ftell(stream) + 1 < (long)size;
    return fclose(stream) == 0 && fits;
}

bool lg_check_faults(lg_faults *faults, lassogrid_error *error) {
    const long long count = faults->lines.count;
    if (count == 0) {
        return true;
    }
    if (count == 1 && strlen(faults->lines.items[0]) < sizeof error->message) {
        lg_record_failure(error, LASSOGRID_INVALID, "%s", faults->lines.items[0]);
        lg_strings_free(&faults->lines);
        return false;
    }
    if (faults->remedied == 0) {
        return lg_refuse(error, "these %lld faults must be mended in the data", count);
    }
    char columns[400] = "", some[48] = "";
    if (faults->ignore.count && !quote_list(&faults->ignore, columns, sizeof columns)) {
        strcpy(columns, "@FILE");
    }
    if (faults->remedied < count) {
        (void)snprintf(some, sizeof some, "%lld of ", (long long)faults->remedied);
    }
    return lg_refuse(error, "to get past %s%s, add%s%s%s%s", some,
                     count > 1 ? "these faults" : "this", *columns ? " --ignore " : "", columns,
                     faults->missing ? " --missing " : "", faults->missing ? faults->missing : "");
}

void lg_faults_free(lg_faults *faults) {
    lg_strings_free(&faults->lines);
    lg_strings_free(&faults->columns);
    lg_strings_free(&faults->ignore);
    *faults = (lg_faults){0};
}

bool lg_add_gaps(lg_gaps *gaps, const char *column, int64_t count, lassogrid_error *error) {
    if (count == 0) {
        return true;
    }
    if (!lg_make_room((void **)&gaps->items, gaps->columns, &gaps->capacity, sizeof *gaps->items,
                      error)) {
        return false;
    }
    gaps->items[gaps->columns] = (struct lg_gap_count){column, count, gaps->columns};
    gaps->columns++;
    gaps->total += count;
    return true;
}

static int compare_gaps(const void *left, const void *right) {
    const struct lg_gap_count *a = left, *b = right;
    return a->count != b->count ? (a->count < b->count ? 1 : -1)
                                : (a->place > b->place) - (a->place < b->place);
}

/* Ends the last of the texts with more. */
__attribute__((format(printf, 3, 4))) static bool append(lg_strings *texts, lassogrid_error *error,
                                                         const char *format, ...) {
    char more[160];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(more, sizeof more, format, arguments);
    va_end(arguments);
    char *last = texts->items[--texts->count];
    const bool ok = lg_strings_add(texts, error, "%s%s", last, more);
    free(last);
    return ok;
}

bool lg_append_gaps(lg_strings *texts, lg_gaps *gaps, lassogrid_error *error) {
    if (gaps->columns > 1) {
        qsort(gaps->items, (size_t)gaps->columns, sizeof *gaps->items, compare_gaps);
    }
    bool ok = true;
    for (int64_t k = 0; ok && k < lg_imin(gaps->columns, MOST_GAPPY_COLUMNS); k++) {
        ok = append(texts, error, ", %s'%.80s' (%lld)", k ? "" : "in ", gaps->items[k].column,
                    (long long)gaps->items[k].count);
    }
    return ok && (gaps->columns <= MOST_GAPPY_COLUMNS ||
                  append(texts, error, " and %lld more",
                         (long long)(gaps->columns - MOST_GAPPY_COLUMNS)));
}

bool lg_add_gap_fault(lg_faults *faults, const lassogrid_error *first, lg_gaps *gaps,
                      const char *missing, lassogrid_error *error) {
    return lg_add_fault(faults, first, "", false, missing, error) &&
           (gaps->columns < 2 || lg_append_gaps(&faults->lines, gaps, error)) &&
           append(&faults->lines, error, " %s",
                  strcmp(missing, "fill") == 0 ? LG_MISSING_HINT
                                               : "(--missing drop leaves such rows out)");
}
