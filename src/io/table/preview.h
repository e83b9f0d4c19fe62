/* A look at the first rows of a table, to find its separator and the shape of its data. */
#ifndef LG_IO_TABLE_PREVIEW_H
#define LG_IO_TABLE_PREVIEW_H

#include "io/common/cells.h"

enum { LG_PREVIEW_ROWS = 256, LG_MOST_CELLS = 10000000 /* in a row */ };

typedef struct {
    lg_cursor cursor; /* at the first cell; in a comment, past the "# " */
    bool comment;
    int64_t width;   /* cells */
    int64_t extent;  /* cells up to the last that is not empty */
    int64_t filled;  /* cells that are not empty */
    int64_t numbers; /* numbers and booleans; 0 in a comment */
    int64_t missing; /* NA and the like */
} lg_preview_row;

typedef struct {
    lg_preview_row rows[LG_PREVIEW_ROWS]; /* empty rows are left out */
    int count;
    int typical;  /* the row most likely to be clean data */
    int agreeing; /* how many rows like it are as wide */
} lg_preview;

/* Previews the file with the separator that suits it best. */
bool lg_preview_table(const lg_file *file, lg_preview *preview, lassogrid_error *error);

/* A comment, measured as a row whose first cell starts with "# ". */
lg_preview_row lg_as_data(const lg_preview_row *comment);

/* lg_cell_value with either decimal mark, and any separators of thousands. */
lg_cell_kind lg_cell_guess(lg_cell cell, double *value);

#endif
