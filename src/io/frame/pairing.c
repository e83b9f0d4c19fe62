#include "io/frame/pairing.h"

#include <math.h>
#include <stdlib.h>

/* A frame, and its rows that hold something. */
typedef struct {
    const lg_frame *frame;
    int64_t rows;
} side;

typedef struct {
    side data, other;
    lg_variable_role role;
    const lg_frame_settings *settings;
    lassogrid_error *error;
    int64_t *source; /* for each row of the data, the other's, or −1 */
} pairing;

static const char *path_of(side s) { return s.frame->columns.path; }

static bool refuse_counts(const pairing *p, int64_t data_rows, int64_t other_rows) {
    const bool any_empty =
        p->data.frame->table.empty_runs.count || p->other.frame->table.empty_runs.count;
    const int64_t spare = p->data.frame->columns.names.count - other_rows; /* columns of names */
    const bool is_turned = spare >= 0 && spare <= 1;
    return lg_refuse(
        p->error, "X in %s has %lld rows, but %s in %s ha%s %lld%s%s", path_of(p->data),
        (long long)data_rows,
        p->role == LG_COLUMN_TARGET    ? "y"
        : p->role == LG_COLUMN_FEATURE ? "the covariates"
        : p->role == LG_COLUMN_LABEL   ? "the labels"
                                       : lg_role_title(p->role),
        path_of(p->other), p->role == LG_COLUMN_TARGET ? "s" : "ve", (long long)other_rows,
        any_empty ? ", counting empty ones but for those at the end; write NA where a value "
                    "is missing, and remove other empty rows"
                  : "",
        is_turned ? "; if each row of X is a feature, give --transpose" : "");
}

static int64_t places_in(const lg_empty_run *run, lg_placing placing) {
    return placing == LG_COUNT_EMPTY_LINES ? run->lines : run->rows;
}

int64_t lg_count_places(const lg_frame *frame, int64_t rows, lg_placing placing) {
    const lg_empty_runs *empty_runs = &frame->table.empty_runs;
    int64_t count = rows;
    for (int64_t k = 0; k < empty_runs->count && empty_runs->items[k].row < rows; k++) {
        count += places_in(&empty_runs->items[k], placing);
    }
    return count;
}

int64_t *lg_list_places(const lg_frame *frame, int64_t rows, lg_placing placing, int64_t count,
                        lassogrid_error *error) {
    int64_t *row_at = lg_allocate_zeroed(count, 1, sizeof *row_at, error);
    const lg_empty_runs *empty_runs = &frame->table.empty_runs;
    for (int64_t place = 0, row = 0, k = 0, empty = 0; row_at && place < count; place++) {
        if (k < empty_runs->count && empty_runs->items[k].row == row) {
            empty = places_in(&empty_runs->items[k++], placing);
        }
        row_at[place] = empty-- > 0 || row == rows ? -1 : row++;
    }
    return row_at;
}

/* Empty rows at the end count only as far as the other file goes on. */
static bool reaches(side s, lg_placing placing, int64_t count) {
    const lg_empty_runs *empty_runs = &s.frame->table.empty_runs;
    const lg_empty_run *last = empty_runs->count ? &empty_runs->items[empty_runs->count - 1] : NULL;
    const int64_t spare = last && last->row == s.rows ? last->rows : 0;
    return lg_count_places(s.frame, s.rows, placing) + spare >= count;
}

static int64_t count_places(const pairing *p, lg_placing placing) {
    return lg_imax(lg_count_places(p->data.frame, p->data.rows, placing),
                   lg_count_places(p->other.frame, p->other.rows, placing));
}

static bool fits(const pairing *p, lg_placing placing) {
    const int64_t count = count_places(p, placing);
    return reaches(p->data, placing, count) && reaches(p->other, placing, count);
}

/* Whether empty lines can be skipped with no risk of a shift. */
static bool have_like_empty_runs(const pairing *p) {
    const lg_empty_runs *a = &p->data.frame->table.empty_runs,
                        *b = &p->other.frame->table.empty_runs;
    bool same = a->count == b->count;
    for (int64_t k = 0; same && k < a->count; k++) {
        same = a->items[k].row == b->items[k].row && a->items[k].lines == b->items[k].lines;
    }
    return p->data.rows == p->other.rows && (same || !a->count || !b->count);
}

static bool refuse_empty_row(const pairing *p, side empty, side full, int64_t rows_above) {
    const lg_table *table = &empty.frame->table;
    const lg_empty_run *run = table->empty_runs.items;
    while (run->row < rows_above) {
        run++;
    }
    return lg_refuse_at(p->error, table->file, run->start,
                        "the row is empty, so its values are missing, but %s has some in "
                        "that place (--missing drop leaves such rows out)",
                        path_of(full));
}

static bool match_places(const pairing *p, const int64_t *own, const int64_t *theirs,
                         int64_t count) {
    int64_t own_above = 0, theirs_above = 0, unmatched = 0;
    for (int64_t place = 0; place < count; place++) {
        const bool has_own = own[place] >= 0, has_theirs = theirs[place] >= 0;
        if (has_own != has_theirs && p->settings->missing == LG_MISSING_ERROR) {
            return has_own ? refuse_empty_row(p, p->other, p->data, theirs_above)
                           : refuse_empty_row(p, p->data, p->other, own_above);
        }
        if (has_own) {
            p->source[own_above++] = theirs[place];
        }
        theirs_above += has_theirs;
        unmatched += has_theirs && !has_own;
    }
    return !unmatched ||
           lg_strings_add(p->settings->notes, p->error,
                          "%s: dropped %lld empty row%s, with what %s has there", path_of(p->data),
                          (long long)unmatched, lg_plural(unmatched), path_of(p->other));
}

static bool pair_by_place(pairing *p, lg_placing *placing) {
    const lg_placing rule =
        fits(p, LG_COUNT_EMPTY_LINES) ? LG_COUNT_EMPTY_LINES : LG_COUNT_EMPTY_ROWS;
    if (!fits(p, rule)) {
        return refuse_counts(p, lg_count_places(p->data.frame, p->data.rows, rule),
                             lg_count_places(p->other.frame, p->other.rows, rule));
    }
    const int64_t count = count_places(p, rule);
    p->source = lg_allocate_zeroed(p->data.rows, 1, sizeof *p->source, p->error);
    int64_t *own = lg_list_places(p->data.frame, p->data.rows, rule, count, p->error);
    int64_t *theirs = lg_list_places(p->other.frame, p->other.rows, rule, count, p->error);
    const bool ok = p->source && own && theirs && match_places(p, own, theirs, count);
    *placing = rule > *placing ? rule : *placing;
    free(own);
    free(theirs);
    return ok;
}

static bool rearrange(const pairing *p, lg_held_matrix *values) {
    const int64_t rows = p->data.rows, width = values->view.cols;
    double *cells = lg_allocate_zeroed(rows, width, sizeof *cells, p->error);
    for (int64_t i = 0; cells && i < rows; i++) {
        for (int64_t j = 0; j < width; j++) {
            cells[i * width + j] =
                p->source[i] < 0 ? NAN : lg_matrix_element(&values->view, p->source[i], j);
        }
    }
    lg_release_matrix(values);
    *values = lg_hold_doubles(cells, rows, width);
    return cells != NULL;
}

bool lg_pair_rows(const lg_frame *data, lg_frame *other, lg_variable_role role, lg_key *key,
                  const lg_frame_settings *settings, lg_placing *placing, lassogrid_error *error) {
    pairing p = {{data, data->values[LG_COLUMN_FEATURE].view.rows},
                 {other, other->values[role].view.rows},
                 role,
                 settings,
                 .error = error};
    bool ok = lg_match_row_names(data, other, *key, &p.source, settings, error);
    if (ok && !p.source) {
        key->own = -1;
        ok = have_like_empty_runs(&p) || pair_by_place(&p, placing);
    }
    for (int each = LG_COLUMN_FEATURE; ok && p.source && each < LG_USED_ROLES; each++) {
        const bool is_key = each == LG_COLUMN_ID && role != LG_COLUMN_ID;
        ok = is_key || !other->columns.width[each] || rearrange(&p, &other->values[each]);
    }
    free(p.source);
    return ok;
}
