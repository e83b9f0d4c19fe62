#include "io/frame/samples.h"

#include "io/frame/plink.h"
#include "io/table/preview.h"
#include "io/table/spelling.h"

#include <stdlib.h>
#include <string.h>

enum {
    PEEKED_ROWS = 256, /* of a table that may also list samples that the .bed lacks */
    TELLING_ROWS = 10, /* fewer small numbers may all be names by chance */
    MOST_TRIES = 16    /* each passes over those rows, which may be very wide */
};

bool lg_samples_recur(const lg_frame *bed, bool *recur, lassogrid_error *error) {
    const lg_strings *names = &bed->row_names;
    lg_vocabulary seen = {0};
    int64_t number = 0;
    for (int64_t i = 0; number >= 0 && i < names->count; i++) {
        number = lg_vocabulary_add(&seen, names->items[i], strlen(names->items[i]), error);
    }
    *recur = seen.words.count < names->count;
    lg_vocabulary_free(&seen);
    return number >= 0;
}

bool lg_name_samples(const lg_frame *bed, lg_strings *names, char **title, lassogrid_error *error) {
    bool recur = false;
    bool ok = lg_samples_recur(bed, &recur, error) &&
              ((*title = strdup(recur ? "FID " LG_SAMPLE_TITLE : LG_SAMPLE_TITLE)) ||
               lg_out_of_memory(error));
    for (int64_t i = 0; ok && i < bed->row_names.count; i++) {
        ok = lg_strings_add(names, error, "%s%s%s", recur ? bed->families.items[i] : "",
                            recur ? " " : "", bed->row_names.items[i]);
    }
    return ok;
}

/* ---- Finding them in a table ---- */

typedef struct {
    const lg_frame *bed;
    lg_frame *table;
    lg_name_index samples;
} search;

/* Of the first rows of a column. */
typedef struct {
    int rows, hits, distinct; /* a hit names a sample */
} evidence;

static bool is_cell(lg_cell cell, const char *name) {
    const size_t length = (size_t)(cell.end - cell.start);
    return strlen(name) == length && memcmp(cell.start, name, length) == 0;
}

/* The sample that a row names in column j, perhaps after its family; or −1. */
static int64_t find_sample(const search *s, lg_cursor row, int64_t j, bool after_family) {
    lg_cell before = {0}, cell = {0};
    for (int64_t k = 0, more = true; k <= j; k++) {
        if (!more) {
            return -1;
        }
        before = cell;
        more = lg_read_cell(&row, &cell);
    }
    char name[256];
    cell = lg_as_level(cell);
    (void)snprintf(name, sizeof name, "%.*s", (int)(cell.end - cell.start), cell.start);
    int64_t i = lg_find_name(&s->samples, name);
    while (after_family && i >= 0 && !is_cell(before, s->bed->families.items[i])) {
        i = lg_find_name_again(&s->samples, name, i);
    }
    return i;
}

static evidence survey(const search *s, int64_t j, bool after_family) {
    const lg_body *body = &s->table->table.body;
    int64_t seen[PEEKED_ROWS];
    evidence e = {0};
    for (lg_cursor row = lg_data_row(body, 0); e.rows < PEEKED_ROWS && row.at < row.end;
         lg_next_data_row(body, &row), e.rows++) {
        const int64_t i = find_sample(s, row, j, after_family);
        int k = 0;
        while (k < e.distinct && seen[k] != i) {
            k++;
        }
        e.hits += i >= 0;
        if (i >= 0 && k == e.distinct) {
            seen[e.distinct++] = i;
        }
    }
    return e;
}

/* Ages, litters and sires can look like samples, but recur. A row that is there twice must not
 * hide the names, so that it is refused later. */
static bool may_be_names(evidence e) { return 4 * e.distinct > 3 * e.hits; }

/* Where FID and IID are alike, sample 45 at the age of 45 also looks like such a pair. */
static bool begins_with_families(const search *s) {
    const evidence pairs = survey(s, 1, true);
    return may_be_names(pairs) && 2 * pairs.distinct >= survey(s, 0, false).distinct;
}

/* The first column that holds samples. Numbers need a heading that says so, unless they come first
 * and are all samples. What may only number the rows is no rival to those. */
static int64_t find_names(const search *s, bool is_numbered) {
    const lg_schema *columns = &s->table->columns;
    lg_cursor row = lg_data_row(&s->table->table.body, 0);
    int tries = 0;
    for (int64_t j = 0, more = true; more && j < columns->names.count && tries < MOST_TRIES; j++) {
        lg_cell cell;
        more = lg_read_cell(&row, &cell);
        const bool is_word = lg_cell_guess(cell, &(double){0}) == LG_CELL_TEXT;
        const bool is_likely = is_word || lg_may_name_an_identifier(columns->names.items[j]);
        if (j == 0 ? is_numbered && !is_word : !is_likely) {
            continue;
        }
        const evidence e = survey(s, j, false);
        tries++;
        if (!is_likely ? e.distinct == e.rows && e.rows >= TELLING_ROWS
            : j == 0   ? e.hits > 0
                       : may_be_names(e)) {
            return j;
        }
    }
    return -1;
}

bool lg_find_sample_column(const lg_frame *bed, lg_frame *table, int64_t *j,
                           lassogrid_error *error) {
    lg_schema *columns = &table->columns;
    if (table->plink.is_plink || columns->names.count < 2) {
        return true;
    }
    search s = {.bed = bed, .table = table};
    int64_t families = -1;
    const bool ok = lg_index_names(&s.samples, &bed->row_names, error) &&
                    lg_schema_find_name(columns, "FID", &families, error);
    const char *first = columns->names.items[0];
    const bool is_numbered = columns->row_names || lg_names_a_counter(first);
    if (ok && (*j < 0 || *j == 1) && begins_with_families(&s)) {
        table->plink = (lg_plink_layout){true, .has_families = true};
        families = 0;
        *j = 1;
    }
    *j = ok && *j < 0 ? find_names(&s, is_numbered) : *j;
    *j = *j < 0 && (is_numbered || lg_may_name_an_identifier(first)) ? 0 : *j;
    if (*j >= 0 && families >= 0) {
        columns->items[families].role = LG_COLUMN_IGNORED;
    }
    if (*j > 0 && is_numbered) {
        columns->items[0].role = LG_COLUMN_IGNORED;
    }
    lg_name_index_free(&s.samples);
    return ok;
}
