/* The rows and cells of delimited text. LF, CRLF and CR all end a row. */
#ifndef LG_IO_COMMON_CELLS_H
#define LG_IO_COMMON_CELLS_H

#include "io/common/names.h"

/* As separators: a space stands for any run of spaces and tabs, and this for one cell a row. */
#define LG_NO_SEPARATOR '\n'

typedef struct {
    const char *at, *end;
    char separator;
} lg_cursor;

/* A cell's text, without its padding and its outer quotes. */
typedef struct {
    const char *start, *end;
    bool quoted;
} lg_cell;

typedef enum {
    LG_CELL_EMPTY,
    LG_CELL_MISSING, /* NA, NaN, ? and the like */
    LG_CELL_DASH,    /* -, . or None: missing among numbers, but a level among words */
    LG_CELL_TEXT,
    LG_CELL_BOOLEAN,
    LG_CELL_NUMBER /* perhaps infinite */
} lg_cell_kind;

/* Where the line at `at` ends, or `end`. */
const char *lg_line_end(const char *at, const char *end);

/* Refuses a file with a line too long for any real table. It reads little of any other file. */
bool lg_check_line_lengths(const lg_file *file, lassogrid_error *error);

/* A cursor on a whole file, past its byte-order mark. */
lg_cursor lg_file_cursor(const lg_file *file, char separator);

/* Reads a cell and returns whether its row has another. After the last one the cursor rests on
 * the line break. A cell with a stray quote is taken as it stands, to the next separator. */
bool lg_read_cell(lg_cursor *cursor, lg_cell *cell);

/* Moves to the start of the next row that holds something; false at the end of the text. */
bool lg_find_row(lg_cursor *cursor);

/* Moves from the start of a row to its line break. */
void lg_skip_row(lg_cursor *cursor);

/* Moves past the line break at the cursor, if the text has not ended. CR CR LF is one break: a CSV
 * writer leaves it where its output is translated for Windows a second time. */
void lg_skip_line_break(lg_cursor *cursor);

/* Whether the row at the cursor starts with "# ", as a comment does. */
bool lg_at_comment(const lg_cursor *cursor);

/* A string as a cell. */
lg_cell lg_cell_of(const char *text);

/* Whether all of a cell is a number, which may be NaN or infinite. */
bool lg_cell_number(lg_cell cell, char mark, double *value);

/* Whether it is one with separators of thousands, as in 1,537.7 or 1 537,7. */
bool lg_cell_grouped_number(lg_cell cell, char mark, double *value);

/* In any letter case. The list ends in NULL. */
bool lg_cell_is_one_of(lg_cell cell, const char *const *words);

/* What a cell holds, given the decimal mark. Sets `value` for numbers and booleans. */
lg_cell_kind lg_cell_value(lg_cell cell, char mark, double *value);

/* The cell's text with doubled quotes made single, from malloc; and the same appended to a list. */
char *lg_cell_text(lg_cell cell);
bool lg_strings_add_cell(lg_strings *list, lg_cell cell, lassogrid_error *error);

/* How many bytes of a cell to quote in a message, for "%.*s". */
int lg_cell_excerpt(lg_cell cell);

/* The line, from 1, that holds `position`. Takes time in proportion to the offset. */
long long lg_line_number(const lg_file *file, const char *position);

/* Writes one cell of comma-separated text, so that a spreadsheet will not run it as a formula. */
void lg_write_text_cell(FILE *stream, const char *text);

/* The same for a text that follows a prefix of plain letters. */
void lg_write_prefixed_cell(FILE *stream, const char *prefix, const char *text);

/* The text without the apostrophe that those put before a formula, if it has one. */
const char *lg_unguarded(const char *text);

/* Writes a comma and the number, exactly. */
void lg_write_next_number(FILE *stream, double value);

/* lg_refuse, after "FILE, line N: ". The format is a literal. */
#define lg_refuse_at(error, file, position, format, ...)                                           \
    lg_refuse(error, "%s, line %lld: " format, (file)->path, lg_line_number(file, position),       \
              __VA_ARGS__)

#endif
