#include "io/frame/resolving.h"

#include "io/common/unicode.h"
#include "io/table/preview.h"
#include "io/table/spelling.h"

#include <math.h>
#include <stdlib.h>

place lg_place_of_cell(const resolving *s, int64_t row, int64_t j, const char *text) {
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

place lg_fate_of_unseen(const resolving *s) {
    const char *reference = s->column->reference;
    place fate = {"get no indicator"};
    if (reference) {
        (void)snprintf(fate.text, sizeof fate.text,
                       "get no indicator, and are predicted as '%.*s' is",
                       lg_cell_excerpt(lg_cell_of(reference)), reference);
    }
    return fate;
}

bool lg_refuse_cell(const resolving *s, int64_t row, const char *text, const char *cause) {
    const char *name = s->frame->columns.names.items[s->j];
    char hint[200] = "";
    if (is_free_feature(s)) {
        (void)snprintf(hint, sizeof hint,
                       " (--ignore '%.60s' leaves the column out; --categorical makes each of its "
                       "values a level)",
                       name);
    }
    return lg_refuse(s->error, "%s %s%s", lg_place_of_cell(s, row, s->j, text).text, cause, hint);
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
        return lg_refuse_cell(s, s->numbers.row, NULL, cause);
    }
    words = s->numbers.count ? words : s->texts;
    return lg_refuse_cell(s, words.row, words.text, fault_of_word(s, words.text));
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
             (is_level
                  ? lg_add_gaps(&s->gap_levels, name, count, s->error)
                  : !fills(s) || lg_strings_add(s->settings->notes, s->error,
                                                "%s the model has seen no missing value here, "
                                                "so such rows %s (%lld in all)",
                                                lg_place_of_cell(s, s->absent.row, s->j, NULL).text,
                                                lg_fate_of_unseen(s).text, (long long)count));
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
    return (text ? lg_choose_levels(s, present)
                 : !column->as_classes || !s->truths.count || lg_list_truths(s, present)) &&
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
           lg_add_fault(s->settings->faults, &own, s->frame->columns.names.items[s->j],
                        is_free_feature(s), s->has_unseen_levels ? "fill" : NULL, error);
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
                      lg_place_of_cell(s, missing->row, missing->column, missing->text).text,
                      count);
    return lg_add_gap_fault(settings->faults, &cause, &s->gaps,
                            settings->for_model && !settings->has_gap_levels ? "drop" : "fill",
                            s->error);
}

/* Features that hold only numbers and gaps are right as they stand, where gaps are no fault: a
 * word's cell is NaN. One pass along the rows finds them, in place of two down each column. */
static bool pass_over_gaps(const resolving *s) {
    const lassogrid_matrix *x = &s->frame->values[LG_COLUMN_FEATURE].view;
    const lg_schema *columns = &s->frame->columns;
    if (!s->frame->table.file || !s->frame->words.words.count ||
        s->settings->missing == LG_MISSING_ERROR) {
        return true;
    }
    int64_t *gaps = lg_allocate_zeroed(1, x->cols, sizeof *gaps, s->error);
    for (int64_t i = 0; gaps && i < x->rows; i++) {
        const double *row = (const double *)x->data + i * x->cols;
        for (int64_t j = 0; j < x->cols; j++) {
            if (isnan(row[j])) { /* another word counts as all the rows */
                gaps[j] += s->words[lg_cell_word(row[j])].kind <= LG_CELL_DASH ? 1 : x->rows;
            }
        }
    }
    for (int64_t j = 0; gaps && j < columns->names.count; j++) {
        lg_variable *column = &columns->items[j];
        if (column->role == LG_COLUMN_FEATURE && !column->as_text && !column->is_idle) {
            column->has_words &= gaps[column->slot] >= x->rows;
        }
    }
    const bool ok = gaps != NULL;
    free(gaps);
    return ok;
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
    ok = ok && pass_over_gaps(&s);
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
