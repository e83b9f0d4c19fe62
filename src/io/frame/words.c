#include "io/frame/frame.h"

#include "io/common/unicode.h"
#include "io/table/preview.h"
#include "io/table/spelling.h"

#include <math.h>
#include <stdlib.h>

/* With more levels than this, and fewer than two rows to each, a column only names its rows. */
enum { FEW_LEVELS = 20 };

static const char NOT_PLAIN[] = "is not a plain number; remove any unit or currency";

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

static bool fills(const resolving *s) {
    return s->column->role == LG_COLUMN_FEATURE && s->settings->missing == LG_MISSING_FILL;
}

static const char *key_of(const word *w) { return w->normal ? w->normal : w->text; }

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
    s->numbers = s->texts = s->truths = s->absent = (tally){0};
    s->has_unseen_levels = false;
    for (int64_t i = 0; i < s->rows; i++) {
        const double cell = s->cells[i * s->stride];
        word *w = isnan(cell) ? &s->words[lg_cell_word(cell)] : NULL;
        if (!w) {
            add_to(&s->numbers, 1, i, s->j, NULL);
        } else if (w->count++ == 0) {
            w->first_row = i;
            w->twin = NULL;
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
            add_word(&s->absent, s, w);
        }
    }
    return present;
}

/* Why a word cannot stand in the column at hand. */
static const char *fault_of_word(const resolving *s, const char *text) {
    const lg_variable *column = s->column;
    const char *unit = lg_unit_of(text);
    if (unit && (!*unit || strcmp(unit, "%") == 0) && !lg_is_digits_and_marks(lg_cell_of(text)) &&
        !s->numbers.count) {
        return NOT_PLAIN;
    }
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
    return refuse(s, words.row, words.text, fault_of_word(s, words.text));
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
        return refuse(s, amounts.row, amounts.text, NOT_PLAIN);
    }
    char cause[128];
    (void)snprintf(cause, sizeof cause,
                   "looks like an identifier: the column has %lld different values in %lld rows",
                   (long long)levels, (long long)cells);
    const bool identifier =
        (levels == cells && levels > 2) || (levels > FEW_LEVELS && 2 * levels > cells);
    return !identifier || refuse(s, s->used[0]->first_row, s->used[0]->text, cause);
}

static bool note_full_stop(const resolving *s, const lg_name_index *index, const word *w) {
    const size_t length = strlen(w->text);
    if (length < 2 || w->text[length - 1] != '.') {
        return true;
    }
    char *bare = strndup(w->text, length - 1);
    const bool ok =
        bare ? lg_find_name(index, bare) < 0 ||
                   lg_strings_add(
                       s->settings->notes, s->error,
                       "%s and '%.*s' are two levels, though only a full stop tells them apart",
                       place_of(s, w->first_row, s->j, w->text).text,
                       lg_cell_excerpt(lg_cell_of(bare)), bare)
             : lg_out_of_memory(s->error);
    free(bare);
    return ok;
}

/* Red and red may be one level or, as with genotypes, two. */
static bool check_letter_case(const resolving *s) {
    lg_name_index index;
    const int64_t notes = s->settings->notes->count;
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
        /* One note is enough, and finding its line takes a pass. */
        ok = ok && (s->settings->notes->count > notes || note_full_stop(s, &index, s->used[k]));
    }
    lg_name_index_free(&index);
    return ok;
}

static int compare_texts(const void *a, const void *b) {
    return strcmp(key_of(*(word *const *)a), key_of(*(word *const *)b));
}

static int compare_forms(const void *a, const void *b) {
    const word *first = *(word *const *)a, *second = *(word *const *)b;
    const int order = compare_texts(a, b);
    const int oddness =
        (strcmp(first->text, key_of(first)) != 0) - (strcmp(second->text, key_of(second)) != 0);
    return order ? order : oddness ? oddness : first->first_row < second->first_row ? -1 : 1;
}

static int compare_numbers(const void *a, const void *b) {
    const double first = (*(word *const *)a)->number, second = (*(word *const *)b)->number;
    return first == second ? compare_texts(a, b) : first < second ? -1 : 1;
}

/* Of the first `count` words, keeps first one form of each: the plain one, or else the earliest. */
static int64_t merge_forms(resolving *s, int64_t count) {
    bool any = false;
    for (int64_t k = 0; k < count; k++) {
        any |= s->used[k]->normal != NULL;
    }
    if (!any || s->column->role == LG_COLUMN_ID) {
        return count;
    }
    qsort(s->used, (size_t)count, sizeof(word *), compare_forms);
    int64_t kept = 0;
    for (int64_t k = 0; k < count; k++) {
        word *w = s->used[k];
        if (kept > 0 && strcmp(key_of(w), key_of(s->used[kept - 1])) == 0) {
            w->twin = s->used[kept - 1];
            w->twin->count += w->count;
        } else {
            s->used[k] = s->used[kept];
            s->used[kept++] = w;
        }
    }
    return kept;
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
            return lg_refuse(s->error, "%s the cell is not UTF-8; " LG_ENCODING_HINT,
                             place_of(s, w->first_row, s->j, NULL).text);
        }
        char *level = NULL;
        if ((s->column->role != LG_COLUMN_ID && !lg_normalise(w->text, LG_NFC, &level, s->error)) ||
            !lg_strings_take(&s->column->levels, level ? level : strdup(w->text), s->error)) {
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
        w->value = seen ? (double)level : fills(s) || s->column->is_idle ? LG_NO_LEVEL : NAN;
        if (!seen && !s->column->is_idle) {
            add_word(&here, s, w);
            ok = lg_strings_add(&unseen, s->error, "'%.*s'", lg_cell_excerpt(lg_cell_of(w->text)),
                                w->text);
        }
    }
    if (ok && unseen.count) {
        const place where = place_of(s, here.row, s->j, NULL);
        const char *some = unseen.count == 1 ? "the level" : "the levels";
        s->has_unseen_levels = s->settings->missing == LG_MISSING_ERROR;
        ok = s->has_unseen_levels
                 ? lg_refuse(s->error,
                             "%s the model has not seen %s %s (--missing drop leaves such rows "
                             "out; --missing fill gives them no indicator)",
                             where.text, some, lg_list_names(&unseen).text)
                 : lg_strings_add(s->settings->notes, s->error,
                                  "%s the model has not seen %s %s, so such rows %s (%lld in all)",
                                  where.text, some, lg_list_names(&unseen).text,
                                  fills(s) ? "get no indicator" : "count as missing",
                                  (long long)here.count);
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

/* Gives the column's gaps, which are its words from `first` on, a value if they can have one. A
 * number's mean is known only once the rows are settled. */
static bool settle_gaps(resolving *s, bool text, int64_t first) {
    lg_variable *column = s->column;
    const char *name = s->frame->columns.names.items[s->j];
    const int64_t count = s->absent.count;
    double value = column->is_idle ? (text ? LG_NO_LEVEL : 0) : NAN;
    bool ok = true;
    if (count == 0) {
        return true;
    }
    if (text && !column->is_idle && (fills(s) || (column->known && s->settings->has_gap_levels))) {
        const int64_t level =
            column->known ? lg_find_name(&s->known, LG_GAP_LEVEL) : column->levels.count;
        const bool is_level = level >= 0 && (!column->known || strcmp(column->known->items[level],
                                                                      LG_GAP_LEVEL) == 0);
        value = is_level ? (double)level : fills(s) ? LG_NO_LEVEL : NAN;
        ok = (column->known || lg_strings_add(&column->levels, s->error, LG_GAP_LEVEL)) &&
             (is_level ? lg_add_gaps(&s->gap_levels, name, count, s->error)
                       : !fills(s) || lg_strings_add(s->settings->notes, s->error,
                                                     "%s the model has seen no missing value here, "
                                                     "so such rows get no indicator (%lld in all)",
                                                     place_of(s, s->absent.row, s->j, NULL).text,
                                                     (long long)count));
    }
    for (int64_t k = first; k < s->used_count; k++) {
        s->used[k]->value = value;
    }
    if (ok && isnan(value)) {
        add_to(&s->missing, count, s->absent.row, s->j, s->absent.text);
        ok = lg_add_gaps(&s->gaps, name, count, s->error);
    }
    return ok;
}

static bool choose_levels(resolving *s, int64_t present) {
    const lg_variable *column = s->column;
    if (column->known) {
        return match_levels(s, present);
    }
    const int64_t levels = merge_forms(s, present);
    return column->as_text ? list_levels(s, levels) &&
                                 (column->role != LG_COLUMN_STRATUM || check_letter_case(s))
                           : (column->as_classes || check_categories(s, levels)) &&
                                 list_levels(s, levels) && check_letter_case(s);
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
        return fills(s) ? settle_gaps(s, true, 0) : refuse_empty(s);
    }
    return (text ? choose_levels(s, present)
                 : !column->as_classes || !s->truths.count || list_truths(s, present)) &&
           settle_gaps(s, text, present);
}

static bool resolve_column(resolving *s) {
    lassogrid_error *error = s->error, own = {0};
    survey(s);
    const lg_strings *known = s->column->known;
    s->error = &own;
    s->column->is_faulty =
        (known && !lg_index_names(&s->known, known, s->error)) || !choose_values(s);
    s->error = error;
    lg_name_index_free(&s->known);
    for (int64_t i = 0; i < s->rows; i++) {
        double *cell = &s->cells[i * s->stride];
        if (isnan(*cell)) {
            const word *w = &s->words[lg_cell_word(*cell)];
            *cell = (w->twin ? w->twin : w)->value;
        }
    }
    for (int64_t k = 0; k < s->used_count; k++) {
        s->used[k]->count = 0;
    }
    return !s->column->is_faulty ||
           lg_add_fault(s->settings->faults, &own,
                        is_free_feature(s) ? s->frame->columns.names.items[s->j] : NULL,
                        s->has_unseen_levels ? "fill" : NULL, error);
}

static bool report_gaps(resolving *s) {
    const tally *missing = &s->missing;
    const lg_frame_settings *settings = s->settings;
    if (s->gap_levels.total &&
        !(lg_strings_add(settings->notes, s->error,
                         "%s: %lld gap%s in text %s the level " LG_GAP_LEVEL,
                         s->frame->columns.path, (long long)s->gap_levels.total,
                         lg_plural(s->gap_levels.total), s->gap_levels.total == 1 ? "is" : "are") &&
          lg_append_gaps(settings->notes, &s->gap_levels, s->error))) {
        return false;
    }
    if (!missing->count || settings->missing != LG_MISSING_ERROR) {
        return true;
    }
    char count[48] = "the only one";
    if (missing->count > 1) {
        (void)snprintf(count, sizeof count, "the first of %lld", (long long)missing->count);
    }
    lassogrid_error cause = {0};
    lg_record_failure(&cause, LASSOGRID_INVALID, "%s is a missing value, %s",
                      place_of(s, missing->row, missing->column, missing->text).text, count);
    return lg_add_gap_fault(settings->faults, &cause, &s->gaps,
                            settings->for_model && !settings->has_gap_levels ? "drop" : "fill",
                            s->error);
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
        ok = lg_normalise(texts->items[w], LG_NFKC, &s.words[w].normal, error);
    }
    for (s.j = 0; ok && s.j < frame->columns.names.count; s.j++) {
        s.column = &frame->columns.items[s.j];
        if (s.column->has_words && !s.column->is_faulty) {
            const lg_held_matrix *matrix = &frame->values[s.column->role];
            s.rows = matrix->view.rows;
            s.stride = matrix->view.cols;
            s.cells = (double *)matrix->allocation + s.column->slot;
            ok = resolve_column(&s);
        }
    }
    ok = ok && report_gaps(&s);
    for (int64_t w = 0; s.words && w < texts->count; w++) {
        free(s.words[w].normal);
    }
    free(s.gaps.items);
    free(s.gap_levels.items);
    free(s.words);
    free(s.used);
    return ok;
}
