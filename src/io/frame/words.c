#include "io/frame/frame.h"

#include "io/table/preview.h"
#include "io/table/spelling.h"

#include <math.h>
#include <stdlib.h>

/* With more levels than this, and fewer than two rows to each, a column only names its rows. */
enum { FEW_LEVELS = 20 };

/* A word, and its use in the column at hand. */
typedef struct {
    const char *text;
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
    tally missing;

    /* The column at hand. */
    int64_t j, rows, stride;
    lg_variable *column;
    lg_name_index known; /* its known levels, if it has any */
    double *cells;
    word **used;
    int64_t used_count;
    tally numbers, texts, truths;
} resolving;

static void add_to(tally *sum, int64_t count, int64_t row, int64_t column, const char *text) {
    if (sum->count == 0 || row < sum->row) {
        *sum = (tally){sum->count, row, column, text};
    }
    sum->count += count;
}

static void add_word(tally *sum, const resolving *s, const word *w) {
    add_to(sum, w->count, w->first_row, s->j, w->text);
}

typedef struct {
    char text[280];
} place;

/* The file, the line and the column, then the cell's text if there is one. */
static place place_of(const resolving *s, int64_t row, int64_t j, const char *text) {
    const lg_table *table = &s->frame->table;
    const lg_schema *columns = &s->frame->columns;
    const long long line = table->file
                               ? lg_line_number(table->file, lg_data_row(&table->body, row).at)
                               : row + !columns->in_memory;
    place where;
    const int length = snprintf(
        where.text, sizeof where.text, "%.100s, %s %lld%s, column '%.80s':", columns->path,
        table->file ? "line" : "row", line,
        table->file || columns->in_memory ? "" : " (counting from 1)", columns->names.items[j]);
    if (text) {
        (void)snprintf(where.text + length, sizeof where.text - (size_t)length, " '%.*s'",
                       lg_cell_excerpt(lg_cell_of(text)), text);
    }
    return where;
}

static bool is_free_feature(const resolving *s) {
    return s->column->role == LG_COLUMN_FEATURE && !s->settings->for_model;
}

static bool refuse(const resolving *s, int64_t row, const char *text, const char *cause) {
    const char *name = s->frame->columns.names.items[s->j];
    char hint[200] = "";
    if (is_free_feature(s)) {
        (void)snprintf(hint, sizeof hint,
                       " (--ignore '%.60s' leaves the column out; --categorical makes each of its "
                       "values a level)",
                       name);
    }
    return lg_refuse(s->error, "%s %s%s", place_of(s, row, s->j, text).text, cause, hint);
}

static void survey(resolving *s) {
    s->used_count = 0;
    s->numbers = s->texts = s->truths = (tally){0};
    for (int64_t i = 0; i < s->rows; i++) {
        const double cell = s->cells[i * s->stride];
        word *w = isnan(cell) ? &s->words[lg_cell_word(cell)] : NULL;
        if (!w) {
            add_to(&s->numbers, 1, i, s->j, NULL);
        } else if (w->count++ == 0) {
            w->first_row = i;
            s->used[s->used_count++] = w;
        }
    }
    for (int64_t k = 0; k < s->used_count; k++) {
        const word *w = s->used[k];
        if (w->kind >= LG_CELL_TEXT) {
            add_word(w->kind == LG_CELL_BOOLEAN ? &s->truths : &s->texts, s, w);
        }
    }
}

/* Puts first the words that are at least of this kind, or known levels, and counts the others as
 * missing. */
static int64_t set_aside_missing(resolving *s, lg_cell_kind least) {
    int64_t present = 0;
    for (int64_t k = 0; k < s->used_count; k++) {
        word *w = s->used[k];
        const int64_t level = s->known.names ? lg_find_name(&s->known, w->text) : -1;
        const bool is_value =
            w->kind >= least || (level >= 0 && strcmp(s->known.names->items[level], w->text) == 0);
        w->value = is_value ? w->number : NAN;
        if (is_value) {
            s->used[k] = s->used[present];
            s->used[present++] = w;
        } else {
            add_word(&s->missing, s, w);
        }
    }
    return present;
}

/* Why a word cannot stand in the column at hand. */
static const char *fault_of_word(const resolving *s) {
    const lg_variable *column = s->column;
    if (column->role == LG_COLUMN_EVENT) {
        return "could mean an event or none; " LG_EVENT_RULE;
    }
    if (column->role != LG_COLUMN_TARGET || s->settings->for_model) {
        return "is not a number";
    }
    if (s->numbers.count) {
        return column->as_classes ? "is not a number, as other classes are (--categorical takes "
                                    "each value of a target as a class)"
                                  : "is not a number";
    }
    int64_t classes = 0;
    for (int64_t k = 0; k < s->used_count; k++) {
        classes += s->used[k]->kind >= LG_CELL_DASH;
    }
    return classes > 2
               ? "is not a number; for a target of several classes, give --family multinomial"
               : "is not a number; for a target of two classes, give --family binomial";
}

static bool refuse_mixture(const resolving *s) {
    tally words = s->texts;
    if (s->truths.count) {
        add_to(&words, s->truths.count, s->truths.row, s->j, s->truths.text);
    }
    char cause[160];
    if (s->numbers.count > 0 && s->numbers.count < words.count && is_free_feature(s)) {
        (void)snprintf(cause, sizeof cause,
                       "the cell is a number, but %lld others are words, such as '%.*s'",
                       (long long)words.count, lg_cell_excerpt(lg_cell_of(words.text)), words.text);
        return refuse(s, s->numbers.row, NULL, cause);
    }
    words = s->numbers.count ? words : s->texts;
    return refuse(s, words.row, words.text, fault_of_word(s));
}

/* Text that is really dates, amounts or the rows' names would fit well and predict nothing. */
static bool check_categories(const resolving *s, int64_t levels) {
    tally dates = {0}, amounts = {0};
    const char *first_unit = NULL;
    int64_t cells = 0;
    for (int64_t k = 0; k < levels; k++) {
        const word *w = s->used[k];
        const char *unit = lg_unit_of(w->text);
        first_unit = first_unit ? first_unit : unit;
        if (lg_looks_like_date(lg_cell_of(w->text))) {
            add_to(&dates, 1, w->first_row, s->j, w->text);
        } else if (unit && (strcmp(unit, first_unit) == 0 || !*unit)) {
            add_to(&amounts, 1, w->first_row, s->j, w->text);
        }
        cells += w->count;
    }
    if (2 * dates.count > levels) {
        return refuse(s, dates.row, dates.text, "looks like a date or a time");
    }
    if (2 * amounts.count > levels) {
        return refuse(s, amounts.row, amounts.text,
                      "is not a plain number; remove any unit, currency or thousands separator");
    }
    char cause[128];
    (void)snprintf(cause, sizeof cause,
                   "looks like an identifier: the column has %lld different values in %lld rows",
                   (long long)levels, (long long)cells);
    const bool identifier =
        (levels == cells && levels > 2) || (levels > FEW_LEVELS && 2 * levels > cells);
    return !identifier || refuse(s, s->used[0]->first_row, s->used[0]->text, cause);
}

/* Red and red may be one level or, as with genotypes, two. */
static bool check_letter_case(const resolving *s) {
    lg_name_index index;
    bool ok = lg_index_names(&index, &s->column->levels, s->error);
    for (int64_t k = 0; ok && k < s->column->levels.count; k++) {
        const int64_t twin = lg_find_twin(&index, k);
        if (twin >= 0) {
            const bool rarer = s->used[k]->count < s->used[twin]->count;
            const word *odd = s->used[rarer ? k : twin], *usual = s->used[rarer ? twin : k];
            char cause[128];
            (void)snprintf(cause, sizeof cause,
                           "differs from '%.*s' only in letter case; spell them alike",
                           lg_cell_excerpt(lg_cell_of(usual->text)), usual->text);
            ok = refuse(s, odd->first_row, odd->text, cause);
        }
    }
    lg_name_index_free(&index);
    return ok;
}

static int compare_texts(const void *a, const void *b) {
    return strcmp((*(word *const *)a)->text, (*(word *const *)b)->text);
}

static int compare_numbers(const void *a, const void *b) {
    const double first = (*(word *const *)a)->number, second = (*(word *const *)b)->number;
    return first == second ? compare_texts(a, b) : first < second ? -1 : 1;
}

static bool list_levels(resolving *s, int64_t levels) {
    bool numbers = true;
    for (int64_t k = 0; k < levels; k++) {
        numbers &= s->used[k]->kind == LG_CELL_NUMBER;
    }
    if (s->column->role != LG_COLUMN_ID) {
        qsort(s->used, (size_t)levels, sizeof(word *), numbers ? compare_numbers : compare_texts);
    }
    for (int64_t k = 0; k < levels; k++) {
        word *w = s->used[k];
        w->value = (double)k;
        if (!lg_is_utf8(w->text)) {
            return lg_refuse(s->error, "%s the cell is not UTF-8; save the file as UTF-8",
                             place_of(s, w->first_row, s->j, NULL).text);
        }
        if (!lg_strings_take(&s->column->levels, strdup(w->text), s->error)) {
            return false;
        }
    }
    return true;
}

/* Each truth value is a level, under the spelling that comes first. */
static bool list_truths(resolving *s, int64_t count) {
    const word *first[2] = {0};
    for (int64_t k = 0; k < count; k++) {
        const word *w = s->used[k], **slot = &first[w->number != 0];
        *slot = *slot && (*slot)->first_row < w->first_row ? *slot : w;
    }
    bool ok = true;
    for (int truth = 0; ok && truth < 2; truth++) {
        ok = lg_strings_add(&s->column->levels, s->error, "%s",
                            first[truth] ? first[truth]->text : "");
    }
    return ok;
}

static bool match_levels(resolving *s, int64_t levels) {
    lg_strings unseen = {0};
    tally here = {0};
    bool ok = true;
    for (int64_t k = 0; ok && k < levels; k++) {
        word *w = s->used[k];
        const int64_t level = lg_find_name(&s->known, w->text);
        const bool seen = level >= 0 && lg_find_name_again(&s->known, w->text, level) < 0;
        w->value = seen ? (double)level : NAN;
        if (!seen) {
            add_word(&here, s, w);
            ok = lg_strings_add(&unseen, s->error, "'%.*s'", lg_cell_excerpt(lg_cell_of(w->text)),
                                w->text);
        }
    }
    if (ok && unseen.count) {
        const place where = place_of(s, here.row, s->j, NULL);
        const char *some = unseen.count == 1 ? "the level" : "the levels";
        ok =
            s->settings->missing == LG_MISSING_DROP
                ? lg_strings_add(s->settings->notes, s->error,
                                 "%s the model has not seen %s %s, so such rows count as missing",
                                 where.text, some, lg_list_names(&unseen).text)
                : lg_refuse(s->error,
                            "%s the model has not seen %s %s (--missing drop leaves such rows out)",
                            where.text, some, lg_list_names(&unseen).text);
    }
    lg_strings_free(&unseen);
    return ok;
}

static bool refuse_empty(const resolving *s) {
    const lg_schema *columns = &s->frame->columns;
    return lg_refuse(s->error, "%s: every value in column '%.80s' is missing%s", columns->path,
                     columns->names.items[s->j],
                     is_free_feature(s) ? " (--ignore leaves the column out)" : "");
}

static bool choose_values(resolving *s) {
    const lg_variable *column = s->column;
    const bool may_be_text = is_free_feature(s) || column->as_classes;
    const bool text = column->as_text || (may_be_text && s->texts.count && !s->numbers.count);
    if (!text && (s->texts.count || (s->truths.count && s->numbers.count))) {
        return refuse_mixture(s);
    }
    const int64_t present = set_aside_missing(s, column->role == LG_COLUMN_ID ? LG_CELL_EMPTY
                                                 : text                       ? LG_CELL_DASH
                                                                              : LG_CELL_BOOLEAN);
    if (present + s->numbers.count == 0 && !s->settings->for_model) {
        return refuse_empty(s);
    }
    if (!text) {
        return !column->as_classes || !s->truths.count || list_truths(s, present);
    }
    if (column->known) {
        return match_levels(s, present);
    }
    return column->as_text ? list_levels(s, present) &&
                                 (column->role != LG_COLUMN_STRATUM || check_letter_case(s))
                           : (column->as_classes || check_categories(s, present)) &&
                                 list_levels(s, present) && check_letter_case(s);
}

static bool resolve_column(resolving *s) {
    survey(s);
    const lg_strings *known = s->column->known;
    const bool ok = (!known || lg_index_names(&s->known, known, s->error)) && choose_values(s);
    lg_name_index_free(&s->known);
    if (!ok) {
        return false;
    }
    for (int64_t i = 0; i < s->rows; i++) {
        double *cell = &s->cells[i * s->stride];
        if (isnan(*cell)) {
            *cell = s->words[lg_cell_word(*cell)].value;
        }
    }
    for (int64_t k = 0; k < s->used_count; k++) {
        s->used[k]->count = 0;
    }
    return true;
}

static bool refuse_missing(const resolving *s) {
    const tally *missing = &s->missing;
    char count[48] = "the only one";
    if (missing->count > 1) {
        (void)snprintf(count, sizeof count, "the first of %lld", (long long)missing->count);
    }
    return lg_refuse(s->error, "%s is a missing value, %s (--missing drop leaves such rows out)",
                     place_of(s, missing->row, missing->column, missing->text).text, count);
}

bool lg_resolve_words(lg_frame *frame, const lg_frame_settings *settings, lassogrid_error *error) {
    const lg_strings *texts = &frame->words.words;
    resolving s = {frame, settings, .error = error};
    s.words = lg_allocate_zeroed(1, texts->count, sizeof *s.words, error);
    s.used = lg_allocate_zeroed(1, texts->count, sizeof(word *), error);
    bool ok = s.words && s.used;
    for (int64_t w = 0; ok && w < texts->count; w++) {
        s.words[w].text = texts->items[w];
        s.words[w].kind = lg_cell_guess(lg_cell_of(texts->items[w]), &s.words[w].number);
    }
    for (s.j = 0; ok && s.j < frame->columns.names.count; s.j++) {
        s.column = &frame->columns.items[s.j];
        if (s.column->has_words) {
            const lg_held_matrix *matrix = &frame->values[s.column->role];
            s.rows = matrix->view.rows;
            s.stride = matrix->view.cols;
            s.cells = (double *)matrix->allocation + s.column->slot;
            ok = resolve_column(&s);
        }
    }
    ok = ok && (!s.missing.count || settings->missing == LG_MISSING_DROP || refuse_missing(&s));
    free(s.words);
    free(s.used);
    return ok;
}
