#include "io/table/chunks.h"

#include "io/table/spelling.h"

/* About a millisecond of parsing: enough to pay for handing it to a thread. */
enum { CHUNK_BYTES = 1 << 20 };

static void count_rows(const lg_table *table, lg_chunk *chunk) {
    lg_cursor cursor = table->body.cursor;
    cursor.at = chunk->start;
    chunk->has_empty_lines = false;
    lg_find_data_row(&table->body, &cursor);
    for (chunk->rows = 0; cursor.at < chunk->limit; chunk->rows++) {
        const lg_empty_run run = lg_next_data_row(&table->body, &cursor);
        chunk->has_empty_lines |= run.lines > 0;
    }
    chunk->next = cursor.at;
    /* Between commas, a decimal comma needs quotes. */
    const size_t size = (size_t)(chunk->next - chunk->start);
    chunk->doubtful = memchr(chunk->start, cursor.separator == ',' ? '"' : ',', size) ||
                      (cursor.separator == ';' && memchr(chunk->start, '.', size));
    lg_file_forget(table->file, chunk->start, chunk->next);
}

/* Guesses that the first line break from just before the chunk ends a row. */
static void guess_rows(const lg_table *table, int64_t c, lg_chunk *chunk) {
    lg_cursor cursor = table->body.cursor;
    chunk->limit = cursor.at + lg_imin((c + 1) * CHUNK_BYTES, cursor.end - cursor.at);
    if (c > 0) {
        cursor.at = lg_line_end(cursor.at + c * CHUNK_BYTES - 1, chunk->limit);
    }
    if (cursor.at < chunk->limit) {
        cursor.end = chunk->limit;
        lg_find_data_row(&table->body, &cursor);
        chunk->start = cursor.at < cursor.end ? cursor.at : NULL;
    }
    if (chunk->start) {
        count_rows(table, chunk);
    }
}

bool lg_cut_chunks(const lg_table *table, int threads, lg_chunks *chunks, lassogrid_error *error) {
    const int64_t count = (table->body.cursor.end - table->body.cursor.at) / CHUNK_BYTES + 1;
    lg_chunk *items = lg_allocate_zeroed(1, count, sizeof *items, error);
    *chunks = (lg_chunks){items, count, .threads = (int)lg_imin(lg_file_threads(threads), count)};
    if (!items) {
        return false;
    }
#pragma omp parallel for schedule(dynamic) num_threads(chunks->threads)
    for (int64_t c = 0; c < count; c++) {
        guess_rows(table, c, &items[c]);
    }
    for (int64_t c = 0; c < count; c++) {
        /* The guess was wrong if its line break lay inside a quoted cell. */
        const char *start = c > 0 ? items[c - 1].next : table->body.cursor.at;
        if (!items[c].start || (c > 0 && items[c].start != start)) {
            items[c].start = start;
            count_rows(table, &items[c]);
        }
        items[c].first_row = chunks->rows;
        chunks->rows += items[c].rows;
    }
    return chunks->rows > 0 ||
           lg_refuse(error, "%s has no rows below its header", table->file->path);
}

static bool add_empty_run(lg_empty_runs *empty_runs, lg_empty_run run, int64_t row,
                          lassogrid_error *error) {
    if (run.lines == 0) {
        return true;
    }
    if (!lg_make_room((void **)&empty_runs->items, empty_runs->count, &empty_runs->capacity,
                      sizeof run, error)) {
        return false;
    }
    run.row = row;
    empty_runs->items[empty_runs->count++] = run;
    return true;
}

bool lg_find_empty_runs(lg_table *table, const lg_chunks *chunks, lassogrid_error *error) {
    const lg_body *body = &table->body;
    lg_cursor cursor = body->cursor;
    bool ok = add_empty_run(&table->empty_runs, lg_find_data_row(body, &cursor), 0, error);
    for (const lg_chunk *chunk = chunks->items; chunk < chunks->items + chunks->count; chunk++) {
        if (!chunk->has_empty_lines) {
            continue;
        }
        cursor.at = chunk->start;
        lg_find_data_row(body, &cursor);
        for (int64_t i = 1; ok && i <= chunk->rows; i++) {
            ok = add_empty_run(&table->empty_runs, lg_next_data_row(body, &cursor),
                               chunk->first_row + i, error);
        }
        lg_file_forget(table->file, chunk->start, chunk->next);
    }
    return ok;
}

/* Sets the mark, and keeps the first number that leaves it in doubt. True once it is certain. */
static bool search_chunk(lg_table *table, const lg_schema *columns, const lg_chunk *chunk,
                         lg_cell *doubtful) {
    lg_cursor cursor = table->body.cursor;
    cursor.at = chunk->start;
    bool certain = false;
    for (int64_t i = 0; i < chunk->rows && !certain; i++) {
        lg_find_data_row(&table->body, &cursor);
        for (int64_t j = 0, more = true; more && !certain; j++) {
            lg_cell cell;
            more = lg_read_cell(&cursor, &cell);
            const lg_variable *column = j < columns->names.count ? &columns->items[j] : NULL;
            const bool numeric = column && column->role < LG_COLUMN_IGNORED && !column->as_text;
            const char mark = numeric ? lg_decimal_mark_of(cell, &certain) : 0;
            if (mark && (certain || !doubtful->start)) {
                table->decimal_mark = mark;
                *doubtful = cell;
            }
        }
    }
    lg_file_forget(table->file, chunk->start, chunk->next);
    return certain;
}

/* With only numbers such as 1,234 to go by, a comma is trusted only between semicolons, and a
 * point only elsewhere. Only between commas does that go without saying. */
static bool resolve_doubtful_mark(const lg_table *table, lg_cell cell, lg_strings *notes,
                                  lassogrid_error *error) {
    const char *path = table->file->path;
    const bool comma = table->decimal_mark == ',';
    if (comma == (table->body.cursor.separator == ';')) {
        const char separator = table->body.cursor.separator;
        return (!comma && (separator == ',' || separator == LG_NO_SEPARATOR)) ||
               lg_strings_add(notes, error,
                              "%s, line %lld: '%.*s' is read as a decimal, not as thousands", path,
                              lg_line_number(table->file, cell.start), lg_cell_excerpt(cell),
                              cell.start);
    }
    return lg_refuse_at(
        error, table->file, cell.start,
        "the %s in '%.*s' could mark decimals or thousands; save the "
        "file with commas between cells, decimal points and no thousands separators",
        comma ? "comma" : "point", lg_cell_excerpt(cell), cell.start);
}

bool lg_find_decimal_mark(lg_table *table, const lg_schema *columns, const lg_chunks *chunks,
                          lg_strings *notes, lassogrid_error *error) {
    /* Many files quote their text, so between commas only the first chunk is asked. */
    const int64_t count = table->body.cursor.separator == ',' ? 1 : chunks->count;
    const lg_chunk *first = chunks->items;
    bool any = table->body.cursor.separator != ',' &&
               memchr(first->start, '.', (size_t)(first->next - first->start));
    for (int64_t c = 0; c < chunks->count; c++) {
        any |= chunks->items[c].doubtful;
    }
    table->decimal_mark = '.';
    lg_cell doubtful = {0};
    for (int64_t c = 0; any && c < count; c++) {
        const lg_chunk *chunk = &chunks->items[c];
        if ((c == 0 || chunk->doubtful) && search_chunk(table, columns, chunk, &doubtful)) {
            table->is_mark_certain = true;
            return true;
        }
    }
    return !doubtful.start || resolve_doubtful_mark(table, doubtful, notes, error);
}
