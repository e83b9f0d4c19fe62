/* Parses a table's rows in parallel, straight into the matrices. */
#include "io/common/numbers.h"
#include "io/table/chunks.h"
#include "io/table/spelling.h"

#include <math.h>
#include <stdlib.h>

enum { LONGEST_WORD = 100000 };

typedef enum { NO_FAULT, WIDTH, NOT_BLANK, NOT_TEXT, NO_MEMORY } fault_kind;

typedef struct {
    fault_kind kind;
    const char *row;
    int64_t column;
    lg_cell cell;
} fault;

/* Adjacent columns of numbers that go to adjacent places, or any one other column. */
typedef struct {
    int64_t first, count;
    double *values; /* the first column's place in row 0; NULL if it has none */
    int64_t stride;
    bool numeric;
} run;

typedef struct {
    const lg_table *table;
    lg_schema *columns;
    run *runs;
    int64_t run_count;
    lg_vocabulary *words;
    const char **spoilt; /* by column: where its first cell starts that is no number and no word */
} reading;

/* One thread at one chunk. It numbers words on its own, so as not to wait for the others. */
typedef struct {
    const reading *all;
    lg_cursor cursor;
    lg_vocabulary words;
    fault fault;
    lassogrid_error ignored; /* the fault tells */
} reader;

static bool plan_runs(reading *r, const lg_held_matrix *values, lassogrid_error *error) {
    const lg_schema *columns = r->columns;
    r->runs = lg_allocate_zeroed(1, columns->names.count, sizeof *r->runs, error);
    for (int64_t j = 0; r->runs && j < columns->names.count; j++) {
        const lg_variable *column = &columns->items[j];
        const bool used = column->role < LG_COLUMN_IGNORED, numeric = used && !column->as_text;
        if (j > 0 && numeric && r->runs[r->run_count - 1].numeric &&
            column[-1].role == column->role && column[-1].slot + 1 == column->slot) {
            r->runs[r->run_count - 1].count++;
        } else {
            double *place = used ? (double *)values[column->role].allocation + column->slot : NULL;
            r->runs[r->run_count++] =
                (run){j, 1, place, used ? columns->width[column->role] : 0, numeric};
        }
    }
    return r->runs != NULL;
}

static fault_kind put_word(reader *r, lg_variable *column, lg_cell cell, double *value) {
    if (column->as_text && column->role != LG_COLUMN_ID) {
        cell = lg_as_level(cell);
    }
    const size_t length = (size_t)(cell.end - cell.start);
    if (length > LONGEST_WORD || memchr(cell.start, '\0', length)) {
        return NOT_TEXT;
    }
    int64_t word = -1;
    if (cell.quoted && memchr(cell.start, '"', length)) {
        char *text = lg_cell_text(cell);
        word = text ? lg_vocabulary_add(&r->words, text, strlen(text), &r->ignored) : -1;
        free(text);
    } else {
        word = lg_vocabulary_add(&r->words, cell.start, length, &r->ignored);
    }
    *value = lg_word_cell(word);
    if (!__atomic_load_n(&column->has_words, __ATOMIC_RELAXED)) {
        __atomic_store_n(&column->has_words, true, __ATOMIC_RELAXED);
    }
    return word < 0 ? NO_MEMORY : NO_FAULT;
}

static void spoil(const reading *all, const lg_variable *column, lg_cell cell, double *value) {
    const char **first = &all->spoilt[column - all->columns->items];
    const char *start = cell.start - cell.quoted, *seen = __atomic_load_n(first, __ATOMIC_RELAXED);
    while ((!seen || start < seen) &&
           !__atomic_compare_exchange_n(first, &seen, start, true, __ATOMIC_RELAXED,
                                        __ATOMIC_RELAXED)) {
    }
    *value = 0;
}

static fault_kind put_cell(reader *r, lg_variable *column, lg_cell cell, double *value) {
    if (!value) {
        return column->role == LG_COLUMN_BLANK && cell.start != cell.end ? NOT_BLANK : NO_FAULT;
    }
    const lg_table *table = r->all->table;
    const bool is_number =
        !column->as_text &&
        lg_read_number(cell, table->decimal_mark, table->is_mark_certain, value) && !isnan(*value);
    /* A file with the wrong marks would otherwise add every one of its numbers to the words. */
    if (is_number ? isinf(*value) : !column->as_text && lg_is_digits_and_marks(cell)) {
        spoil(r->all, column, cell, value);
        return NO_FAULT;
    }
    return is_number ? NO_FAULT : put_word(r, column, cell, value);
}

/* Reads a run's cells of row i. Sets *more to whether the row goes on. */
static bool read_run(reader *r, const run *span, int64_t i, bool *more) {
    lg_cursor *cursor = &r->cursor;
    const char mark = r->all->table->decimal_mark;
    double *values = span->values ? span->values + i * span->stride : NULL;
    const bool bare = span->numeric && mark != cursor->separator;
    for (int64_t k = 0; k < span->count; k++) {
        if (*more && bare && cursor->separator != LG_NO_SEPARATOR) {
            k += lg_parse_doubles(&cursor->at, cursor->end, mark, cursor->separator,
                                  span->count - k, values + k);
            if (k == span->count) {
                break;
            }
        }
        lg_variable *column = &r->all->columns->items[span->first + k];
        if (*more) {
            *more = lg_read_cell(cursor, &r->fault.cell);
            r->fault.kind = put_cell(r, column, r->fault.cell, values ? values + k : NULL);
        } else if (column->role != LG_COLUMN_BLANK) {
            r->fault.kind = WIDTH;
        }
        if (r->fault.kind) {
            r->fault.column = span->first + k;
            return false;
        }
    }
    return true;
}

static bool read_row(reader *r, int64_t i) {
    lg_find_data_row(&r->all->table->body, &r->cursor);
    r->fault.row = r->cursor.at;
    bool more = true;
    for (int64_t k = 0; k < r->all->run_count; k++) {
        if (!read_run(r, &r->all->runs[k], i, &more)) {
            return false;
        }
    }
    while (more && !r->fault.kind) {
        more = lg_read_cell(&r->cursor, &r->fault.cell);
        r->fault.kind = r->fault.cell.start == r->fault.cell.end ? NO_FAULT : WIDTH;
    }
    lg_skip_line_break(&r->cursor);
    return !r->fault.kind;
}

/* Gives a chunk's words the numbers that they have in the whole table. */
static bool share_words(reader *r, const lg_chunk *chunk) {
    const lg_strings *own = &r->words.words;
    int64_t *shared = calloc((size_t)own->count, sizeof *shared);
    bool ok = shared != NULL;
#pragma omp critical(lg_table_words)
    for (int64_t w = 0; ok && w < own->count; w++) {
        shared[w] =
            lg_vocabulary_add(r->all->words, own->items[w], strlen(own->items[w]), &r->ignored);
        ok = shared[w] >= 0;
    }
    for (int64_t i = chunk->first_row; ok && i < chunk->first_row + chunk->rows; i++) {
        for (const run *at = r->all->runs; at < r->all->runs + r->all->run_count; at++) {
            for (int64_t k = 0; at->values && k < at->count; k++) {
                double *cell = at->values + i * at->stride + k;
                *cell = isnan(*cell) ? lg_word_cell(shared[lg_cell_word(*cell)]) : *cell;
            }
        }
    }
    free(shared);
    return ok;
}

static fault read_chunk(const reading *all, const lg_chunk *chunk) {
    reader r = {all, .cursor = all->table->body.cursor};
    r.cursor.at = chunk->start;
    for (int64_t i = 0; i < chunk->rows && read_row(&r, chunk->first_row + i); i++) {
    }
    if (!r.fault.kind && r.words.words.count > 0 && !share_words(&r, chunk)) {
        r.fault.kind = NO_MEMORY;
    }
    lg_vocabulary_free(&r.words);
    lg_file_forget(all->table->file, chunk->start, chunk->next);
    return r.fault;
}

static bool report_width(const reading *r, const char *row, lassogrid_error *error) {
    const lg_file *file = r->table->file;
    lg_cursor cursor = r->table->body.cursor;
    cursor.at = row;
    lg_cell cell;
    long long cells = 1;
    while (lg_read_cell(&cursor, &cell)) {
        cells++;
    }
    return lg_refuse_at(error, file, row, "the row has %lld cell%s, but the table has %lld columns",
                        cells, lg_plural(cells), (long long)r->columns->names.count);
}

static const char *describe_number(const lg_table *table, lg_cell cell) {
    double value = 0;
    if (lg_cell_number(cell, table->decimal_mark, &value)) {
        return "is not a finite number";
    }
    if (lg_cell_grouped_number(cell, table->decimal_mark, &value)) {
        return "could have decimals or thousands; save the file with no thousands separators";
    }
    if (lg_looks_like_date(cell)) {
        return "looks like a date";
    }
    return table->decimal_mark == '.' ? "is not a number with a decimal point"
                                      : "is not a number with a decimal comma";
}

static bool report_cell(const reading *r, int64_t j, lg_cell cell, const char *cause,
                        lassogrid_error *error) {
    const lg_file *file = r->table->file;
    const char *name = r->columns->names.items[j];
    char hint[128] = "";
    if (r->columns->items[j].role == LG_COLUMN_FEATURE) {
        (void)snprintf(hint, sizeof hint, " (--ignore '%.80s' leaves the column out)", name);
    }
    return lg_refuse(error, "%s, line %lld, column '%.80s': '%.*s' %s%s", file->path,
                     lg_line_number(file, cell.start), name, lg_cell_excerpt(cell), cell.start,
                     cause, hint);
}

static bool report_spoilt(const reading *r, lg_faults *faults, lassogrid_error *error) {
    bool ok = true;
    for (int64_t j = 0; ok && j < r->columns->names.count; j++) {
        lg_variable *column = &r->columns->items[j];
        if (r->spoilt[j]) {
            lg_cursor cursor = r->table->body.cursor;
            cursor.at = r->spoilt[j];
            lg_cell cell;
            lg_read_cell(&cursor, &cell);
            lassogrid_error cause = {0};
            column->is_faulty = !report_cell(r, j, cell, describe_number(r->table, cell), &cause);
            ok = lg_add_fault(faults, &cause, r->columns->names.items[j],
                              column->role == LG_COLUMN_FEATURE, NULL, error);
        }
    }
    return ok;
}

static bool report_fault(const reading *r, const fault *bad, lassogrid_error *error) {
    const lg_file *file = r->table->file;
    if (bad->kind == NO_MEMORY) {
        return lg_fail(error, LASSOGRID_NO_MEMORY, "out of memory for the text in %s", file->path);
    }
    if (bad->kind == WIDTH) {
        return report_width(r, bad->row, error);
    }
    const long long line = lg_line_number(file, bad->cell.start);
    if (bad->kind == NOT_BLANK) {
        return lg_refuse(error,
                         "%s, line %lld: '%.*s' stands in column %lld, which has no name and is "
                         "empty in other rows (--ignore %lld leaves the column out)",
                         file->path, line, lg_cell_excerpt(bad->cell), bad->cell.start,
                         (long long)bad->column + 1, (long long)bad->column + 1);
    }
    return report_cell(r, bad->column, bad->cell, "holds a zero byte, or is over 100 kB long",
                       error);
}

static bool read_chunks(const reading *r, const lg_chunks *chunks, lassogrid_error *error) {
    /* Only chunks after a faulty one are skipped, so the first fault is always found. */
    int64_t faulty = chunks->count;
    fault first = {0};
#pragma omp parallel for schedule(dynamic) num_threads(chunks->threads)
    for (int64_t c = 0; c < chunks->count; c++) {
        const bool wanted = c < __atomic_load_n(&faulty, __ATOMIC_RELAXED);
        const fault found = wanted ? read_chunk(r, &chunks->items[c]) : (fault){0};
        if (found.kind) {
#pragma omp critical(lg_table_fault)
            if (c < faulty) {
                __atomic_store_n(&faulty, c, __ATOMIC_RELAXED);
                first = found;
            }
        }
    }
    return !first.kind || report_fault(r, &first, error);
}

bool lg_table_read(lg_table *table, lg_schema *columns, int threads,
                   lg_held_matrix values[LG_USED_ROLES], lg_vocabulary *words, lg_strings *notes,
                   lg_faults *faults, lassogrid_error *error) {
    lg_chunks chunks;
    reading r = {table, columns, .words = words};
    bool ok = lg_cut_chunks(table, threads, &chunks, error) &&
              lg_find_empty_runs(table, &chunks, error) &&
              lg_find_decimal_mark(table, columns, &chunks, notes, error);
    for (int role = 0; ok && role < LG_USED_ROLES; role++) {
        const int64_t width = columns->width[role];
        if (width > 0) {
            double *cells = lg_allocate_zeroed(chunks.rows, width, sizeof *cells, error);
            values[role] = lg_hold_doubles(cells, chunks.rows, width);
            ok = cells != NULL;
        }
    }
    r.spoilt = ok ? lg_allocate_zeroed(1, columns->names.count, sizeof *r.spoilt, error) : NULL;
    ok = r.spoilt && plan_runs(&r, values, error) && read_chunks(&r, &chunks, error) &&
         report_spoilt(&r, faults, error);
    free(r.spoilt);
    free(r.runs);
    free(chunks.items);
    return ok;
}
