/* What words.c, which decides what each column is, shares with levels.c. */
#ifndef LG_IO_FRAME_RESOLVING_H
#define LG_IO_FRAME_RESOLVING_H

#include "io/frame/frame.h"

#define NOT_PLAIN "is not a plain number; remove any unit or currency"

/* A word, and its use in the column at hand. */
typedef struct word {
    const char *text;
    char *normal;      /* in NFKC, or NULL if that is the text */
    struct word *twin; /* another form of it, which stands for both; or NULL */
    lg_cell_kind kind;
    double number; /* if it is a number or a truth value */
    int64_t count, first_row;
    double value; /* what takes its place */
} word;

/* How many cells, and the first. */
typedef struct {
    int64_t count, row, column;
    const char *text;
} tally;

typedef struct {
    lg_frame *frame;
    const lg_frame_settings *settings;
    lassogrid_error *error;
    word *words;
    tally missing; /* in all the columns so far, and not filled */
    lg_gaps gaps;  /* the same by column */
    lg_gaps gap_levels;

    /* The column at hand. */
    int64_t j, rows, stride;
    lg_variable *column;
    lg_name_index known; /* its known levels, if it has any */
    double *cells;
    word **used;
    int64_t used_count;
    tally numbers, texts, truths, absent;
    bool has_unseen_levels; /* which is its fault */
} resolving;

static inline void add_to(tally *sum, int64_t count, int64_t row, int64_t column,
                          const char *text) {
    if (sum->count == 0 || row < sum->row) {
        *sum = (tally){sum->count, row, column, text};
    }
    sum->count += count;
}

static inline void add_word(tally *sum, const resolving *s, const word *w) {
    add_to(sum, w->count, w->first_row, s->j, w->text);
}

static inline bool is_free_feature(const resolving *s) {
    return s->column->role == LG_COLUMN_FEATURE && !s->settings->for_model;
}

static inline bool fills(const resolving *s) {
    return s->column->role == LG_COLUMN_FEATURE && s->settings->missing == LG_MISSING_FILL;
}

/* ---- words.c ---- */

typedef struct {
    char text[280];
} place;

/* The file, the line and the column, then the cell's text if there is one. */
place lg_place_of_cell(const resolving *s, int64_t row, int64_t j, const char *text);

/* What a model does with rows of the column at hand whose level it has not seen. */
place lg_fate_of_unseen(const resolving *s);

/* For a cell of the column at hand. */
bool lg_refuse_cell(const resolving *s, int64_t row, const char *text, const char *cause);

/* ---- levels.c ---- */

/* Each gives values to the column's first `present` words, and lists any new levels. */
bool lg_choose_levels(resolving *s, int64_t present);
bool lg_list_truths(resolving *s, int64_t present);

#endif
