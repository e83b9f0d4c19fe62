/* Tables as people save them. docs/input.md lists what is understood. */
#ifndef LG_IO_TABLE_TABLE_H
#define LG_IO_TABLE_TABLE_H

#include "io/common/matrix.h"
#include "io/table/faults.h"
#include "io/table/rows.h"
#include "io/table/schema.h"

#include <string.h>

typedef struct {
    const lg_file *file; /* borrowed */
    lg_body body;
    char decimal_mark;
    bool is_mark_certain;     /* a number has shown it, so the other mark separates thousands */
    bool is_numbered;         /* its header is pandas' 0, 1, 2 and so on */
    lg_empty_runs empty_runs; /* found by reading */
} lg_table;

/* What tells a header from data where the file alone does not. */
typedef struct {
    const lg_strings *names; /* that the user gives, or NULL; then other words are no header */
    bool may_be_numbered;    /* a first row of 0, or of 0 and 1, is a header */
} lg_header_hints;

/* Finds the separator and the header, names the columns, and marks row names as ignored. Each
 * decision that the user should hear of is added to `notes`. */
bool lg_table_open(lg_table *table, const lg_file *file, lg_header_hints hints, lg_schema *columns,
                   lg_strings *notes, lassogrid_error *error);

/* Reads the columns of each used role into its matrix, on `threads` threads (0 for the default).
 * Each cell becomes a finite number or a word, unless its column is added to `faults`. Release the
 * matrices even after a failure. */
bool lg_table_read(lg_table *table, lg_schema *columns, int threads,
                   lg_held_matrix values[LG_USED_ROLES], lg_vocabulary *words, lg_strings *notes,
                   lg_faults *faults, lassogrid_error *error);

/* What a column is, is known only once all of it is read. Until then a word stands in its cell as a
 * NaN that carries its number in the vocabulary. */
#define LG_QUIET_NAN UINT64_C(0x7FF8000000000000)

static inline double lg_word_cell(int64_t word) {
    const uint64_t bits = LG_QUIET_NAN | (uint64_t)word;
    double cell = 0;
    memcpy(&cell, &bits, sizeof cell);
    return cell;
}

static inline int64_t lg_cell_word(double cell) {
    uint64_t bits = 0;
    memcpy(&bits, &cell, sizeof bits);
    return (int64_t)(bits & ~LG_QUIET_NAN);
}

#endif
