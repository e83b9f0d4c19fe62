/* Lets Python apply the command line's rules for columns to a table that it holds. _rules.py
 * mirrors the structs. Python keeps the numbers, and hands over each other column as its distinct
 * words. */
#include "base/support.h"
#include "io/dataset/fill.h"
#include "io/dataset/indicators.h"
#include "io/dataset/roles.h"
#include "io/dataset/targets.h"
#include "io/dataset/times.h"
#include "io/frame/frame.h"
#include "io/frame/suspects.h"
#include "io/table/spelling.h"

#include <math.h>
#include <stdlib.h>

static const char NULL_WORD[] = "<NA>";

static lassogrid_status status_of(bool ok, const lassogrid_error *error) {
    return ok ? LASSOGRID_OK : error->status;
}

static bool open_columns(lg_schema *columns, const lg_strings *names, lassogrid_error *error) {
    *columns =
        (lg_schema){"X", .named = true, .in_memory = true,
                    .items = lg_allocate_zeroed(1, names->count, sizeof(lg_variable), error)};
    return columns->items && lg_strings_extend(&columns->names, names, error);
}

LASSOGRID_API void lassogrid_free_strings(lg_strings *list) { lg_strings_free(list); }

LASSOGRID_API bool lassogrid_indicators_are_sparse(int64_t columns, int64_t features) {
    return lg_indicators_are_sparse(columns, features);
}

/* ---- Roles ---- */

typedef struct {
    lg_strings names, targets, ignore, categorical, references;
    const char *weights, *labels;
    lg_strings sides[LG_SIDES];
    lg_strings features;   /* of a model that the columns are new data for */
    const char *encodings; /* its text columns, as JSON in an object like summary.json; or NULL */

    /* Written for each column. */
    int64_t *role, *slot;
    bool *as_text;
    const char **reference;
    lg_strings notes; /* the caller's to free */
} casting;

LASSOGRID_API lassogrid_status lassogrid_choose_roles(casting *c, lassogrid_error *error) {
    lg_encodings encodings = {0};
    lg_data_request request = {.weights = c->weights,
                               .labels = c->labels,
                               .ignore = c->ignore,
                               .categorical = c->categorical,
                               .references = c->references,
                               .features = c->encodings ? &c->features : NULL,
                               .encodings = &encodings,
                               .no_target = true};
    for (lg_side side = 0; side < LG_SIDES; side++) {
        request.sides[side].columns = c->sides[side];
    }
    lg_schema columns;
    bool ok = open_columns(&columns, &c->names, error) &&
              lg_schema_find_row_names(&columns, &c->notes, error) &&
              (!c->encodings ||
               lg_parse_encodings("the model", c->encodings, c->features.count, &encodings, error));
    for (int64_t k = 0; ok && k < c->targets.count; k++) {
        ok = lg_schema_assign(&columns, c->targets.items[k], LG_COLUMN_TARGET, error);
    }
    ok = ok && lg_choose_roles(&request, (const bool[LG_USED_ROLES]){0}, &columns, error);
    for (int64_t j = 0; ok && j < c->names.count; j++) {
        const lg_variable *column = &columns.items[j];
        c->role[j] = column->role;
        c->slot[j] = column->slot;
        c->as_text[j] = column->as_text;
        c->reference[j] = column->reference;
    }
    lg_schema_free(&columns);
    lg_encodings_free(&encodings);
    return status_of(ok, error);
}

/* ---- Words ---- */

typedef struct {
    char *name;
    const char *reference;
    lg_variable_role role;
    lg_missing missing;
    bool as_text, as_classes, for_model, intercept, has_gap_levels, is_idle;
    lg_faults *faults;
    lg_strings known; /* its type's levels, or the model's; or none */
    lg_strings words;
    int64_t rows;
    const int64_t *codes; /* each row's word, or −1 */

    /* Written; the lists are the caller's to free. */
    double *cells; /* numbers, or places in the levels; NaN where missing */
    lg_strings levels, notes;
    bool has_reference, is_faulty;
} text_column;

/* What the reader of a table would have put in a cell with this text. */
static bool put_word(lg_vocabulary *words, const char *text, bool as_text, char mark, double *value,
                     lassogrid_error *error) {
    const lg_cell cell = as_text ? lg_as_level(lg_cell_of(text)) : lg_cell_of(text);
    if (!as_text && lg_read_number(cell, mark ? mark : '.', mark != 0, value) && !isnan(*value)) {
        return true;
    }
    const int64_t word =
        lg_vocabulary_add(words, cell.start, (size_t)(cell.end - cell.start), error);
    *value = lg_word_cell(word);
    return word >= 0;
}

/* The column's decimal mark, or 0 if no word leaves it certain. */
static char find_mark(const lg_strings *words) {
    for (int64_t k = 0; k < words->count; k++) {
        bool certain = false;
        const char mark = lg_decimal_mark_of(lg_cell_of(words->items[k]), &certain);
        if (mark && certain) {
            return mark;
        }
    }
    return 0;
}

static bool put_cells(const text_column *t, lg_vocabulary *words, lassogrid_error *error) {
    double *values = lg_allocate_zeroed(1, t->words.count + 1, sizeof *values, error);
    const char mark = t->as_text ? 0 : find_mark(&t->words);
    bool ok = values && put_word(words, NULL_WORD, true, 0, values, error);
    for (int64_t k = 0; ok && k < t->words.count; k++) {
        ok = put_word(words, t->words.items[k], t->as_text, mark, &values[k + 1], error);
    }
    for (int64_t i = 0; ok && i < t->rows; i++) {
        t->cells[i] = values[t->codes[i] + 1];
    }
    free(values);
    return ok;
}

/* A model's levels keep their places, even if two are spelt alike. */
static bool spell_known(const text_column *t, lg_vocabulary *known, lassogrid_error *error) {
    bool ok = true;
    for (int64_t k = 0; ok && k < t->known.count; k++) {
        const char *level = t->known.items[k];
        ok = t->for_model
                 ? lg_strings_add_cell(&known->words, lg_as_level(lg_cell_of(level)), error)
                 : put_word(known, level, true, 0, &(double){0}, error);
    }
    /* A type's levels do not list its gaps. */
    bool has_gaps = false;
    for (int64_t i = 0;
         t->known.count && !t->for_model && t->missing == LG_MISSING_FILL && i < t->rows; i++) {
        has_gaps |= t->codes[i] < 0;
    }
    return ok && (!has_gaps || put_word(known, LG_GAP_LEVEL, true, 0, &(double){0}, error));
}

static bool learn_levels(text_column *t, lg_frame *frame, const lg_strings *declared,
                         lassogrid_error *error) {
    lg_strings features = {0};
    lg_encodings encodings = {0};
    const bool ok = lg_strings_extend(&frame->columns.items->levels, declared, error) &&
                    lg_name_features(&frame->columns, &frame->values[t->role], t->intercept,
                                     &features, &encodings, error);
    if (ok && encodings.count) {
        t->levels = encodings.items->levels;
        t->has_reference = encodings.items->has_reference;
        encodings.items->levels = (lg_strings){0};
    }
    lg_encodings_free(&encodings);
    lg_strings_free(&features);
    return ok;
}

LASSOGRID_API lassogrid_status lassogrid_read_words(text_column *t, lassogrid_error *error) {
    const lg_frame_settings settings = {.missing = t->missing,
                                        .has_gap_levels = t->has_gap_levels,
                                        .faults = t->faults,
                                        .for_model = t->for_model,
                                        .notes = &t->notes};
    lg_frame frame = {0};
    lg_vocabulary known = {0};
    bool ok = open_columns(&frame.columns, &(lg_strings){&t->name, .count = 1}, error) &&
              spell_known(t, &known, error) && put_cells(t, &frame.words, error);
    if (ok) {
        *frame.columns.items = (lg_variable){t->role,
                                             t->as_text,
                                             t->as_classes,
                                             .has_words = true,
                                             .is_idle = t->is_idle,
                                             .known = t->known.count ? &known.words : NULL,
                                             .reference = t->reference};
        frame.values[t->role] = lg_hold_doubles(t->cells, t->rows, 1);
        ok = lg_resolve_words(&frame, &settings, error);
        t->is_faulty = frame.columns.items->is_faulty;
        ok = ok && (t->for_model || t->is_faulty || learn_levels(t, &frame, &known.words, error));
        frame.values[t->role].allocation = NULL;
    }
    lg_frame_close(&frame);
    lg_vocabulary_free(&known);
    return status_of(ok, error);
}

/* ---- Numbers ---- */

/* `names` are those of x's columns, which are dense. */
LASSOGRID_API lassogrid_status lassogrid_check_numbers(const lassogrid_matrix *x,
                                                       const lassogrid_matrix *y,
                                                       const lg_strings *names,
                                                       const lg_strings *last_words, bool fills,
                                                       bool *ends_in_totals, lg_strings *notes,
                                                       lg_faults *faults, lassogrid_error *error) {
    lg_frame frame = {.values[LG_COLUMN_FEATURE].view = *x};
    bool ok = open_columns(&frame.columns, names, error);
    if (ok) {
        lg_schema_assign_rest(&frame.columns, LG_COLUMN_FEATURE);
    }
    ok = ok &&
         lg_check_numeric_features(&frame, &(lg_frame_settings){.notes = notes, .faults = faults},
                                   error) &&
         lg_find_totals(&frame, y, last_words, fills, ends_in_totals, notes, error);
    lg_frame_close(&frame);
    return status_of(ok, error);
}

LASSOGRID_API lassogrid_status lassogrid_find_means(const lassogrid_matrix *x, double *means,
                                                    lassogrid_error *error) {
    return status_of(lg_find_column_means(x, means, error), error);
}

LASSOGRID_API lassogrid_status lassogrid_check_times(const lg_strings *names, const int64_t *labels,
                                                     int64_t rows, lassogrid_error *error) {
    return status_of(lg_check_times_rise(names, labels, rows, error), error);
}

/* Adds `text` to the list, followed by the columns that have gaps. */
LASSOGRID_API lassogrid_status lassogrid_list_gaps(const char *text, const lg_strings *names,
                                                   const int64_t *counts, lg_strings *list,
                                                   lassogrid_error *error) {
    lg_gaps gaps = {0};
    bool ok = lg_strings_add(list, error, "%s", text);
    for (int64_t j = 0; ok && j < names->count; j++) {
        ok = lg_add_gaps(&gaps, names->items[j], counts[j], error);
    }
    ok = ok && lg_append_gaps(list, &gaps, error);
    free(gaps.items);
    return status_of(ok, error);
}

LASSOGRID_API lassogrid_status lassogrid_check_targets(
    const lassogrid_matrix *x, const lg_strings *features, const lassogrid_options *options,
    const double *means, const lassogrid_matrix *y, const lg_strings *targets, lg_strings *notes,
    lassogrid_error *error) {
    return status_of(
        lg_check_target_is_no_feature(&(lg_held_matrix){.view = *x}, features,
                                      options->penalty_factor, means, y, targets, error) &&
            lg_note_targets(options->family, y, targets, options->offset, notes, error),
        error);
}

/* What is wrong with some of these, or NULL. */
LASSOGRID_API const char *lassogrid_check_risks(const double *risks, int64_t count) {
    return lg_count_lost_risks(risks, count) > 0 ? "relative risk " LG_LOST_RISKS : NULL;
}
