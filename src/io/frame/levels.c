/* The levels of a text column: found, checked, or matched with those that are known. */
#include "io/common/unicode.h"
#include "io/frame/resolving.h"
#include "io/table/spelling.h"

#include <math.h>
#include <stdlib.h>

/* With more levels than this, and fewer than two rows to each, a column only names its rows. */
enum { FEW_LEVELS = 20 };

static const char *key_of(const word *w) { return w->normal ? w->normal : w->text; }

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
        return lg_refuse_cell(s, dates.row, dates.text, "looks like a date or a time");
    }
    if (2 * amounts.count > levels) {
        return lg_refuse_cell(s, amounts.row, amounts.text, NOT_PLAIN);
    }
    char cause[128];
    (void)snprintf(cause, sizeof cause,
                   "looks like an identifier: the column has %lld different values in %lld rows",
                   (long long)levels, (long long)cells);
    const bool identifier =
        (levels == cells && levels > 2) || (levels > FEW_LEVELS && 2 * levels > cells);
    return !identifier || lg_refuse_cell(s, s->used[0]->first_row, s->used[0]->text, cause);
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
                       lg_place_of_cell(s, w->first_row, s->j, w->text).text,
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
            ok = lg_refuse_cell(s, odd->first_row, odd->text, cause);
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

static bool check_encoding(const resolving *s, const word *w) {
    return lg_is_utf8(w->text) || lg_refuse(s->error, "%s the cell is not UTF-8; " LG_ENCODING_HINT,
                                            lg_place_of_cell(s, w->first_row, s->j, NULL).text);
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
        if (!check_encoding(s, w)) {
            return false;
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
bool lg_list_truths(resolving *s, int64_t present) {
    const word *first[2] = {0};
    for (int64_t k = 0; k < present; k++) {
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
            ok = check_encoding(s, w) &&
                 lg_strings_add(&unseen, s->error, "'%.*s'", lg_cell_excerpt(lg_cell_of(w->text)),
                                w->text);
        }
    }
    if (ok && unseen.count) {
        const place where = lg_place_of_cell(s, here.row, s->j, NULL);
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
                                  fills(s) ? lg_fate_of_unseen(s).text : "count as missing",
                                  (long long)here.count);
    }
    lg_strings_free(&unseen);
    return ok;
}

bool lg_choose_levels(resolving *s, int64_t present) {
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
