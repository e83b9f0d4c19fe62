#include "io/dataset/targets.h"

#include "io/dataset/twins.h"

#include <math.h>
#include <stdlib.h>

enum {
    FEWEST_ROWS = 4,        /* two columns of fewer may well be equal by chance */
    COLUMNS_RESIDENT = 256, /* of a mapped X that is laid out by columns */
    MANY_TARGETS = 8
};

/* The logs of real exposures span less: this is a ratio of 500 million. */
static const double WIDEST_LOG_EXPOSURE = 20;

/* How many different values, up to `most`, which is 2 or 3. */
static int count_values(const lassogrid_matrix *y, int64_t column, int most) {
    const double first = lg_matrix_element(y, 0, column);
    double second = first;
    for (int64_t i = 1; i < y->rows; i++) {
        const double value = lg_matrix_element(y, i, column);
        second = second == first ? value : second;
        if (value != first && (most == 2 || value != second)) {
            return most;
        }
    }
    return 1 + (second != first);
}

static bool note_few_values(const lassogrid_matrix *y, const lg_strings *names, lg_strings *notes,
                            lassogrid_error *error) {
    bool ok = true, noted[4] = {[3] = true};
    for (int64_t k = 0; ok && y->rows > 1 && k < y->cols && !(noted[1] && noted[2]); k++) {
        const int values = count_values(y, k, noted[2] ? 2 : 3);
        if (noted[values] || values == y->rows) {
            continue;
        }
        noted[values] = true;
        ok =
            values == 1
                ? lg_strings_add(notes, error,
                                 "the target '%s' is constant, always %g, so there is "
                                 "nothing to predict",
                                 names->items[k], lg_matrix_element(y, 0, k))
                : lg_strings_add(notes, error,
                                 "the target '%s' has only two values; the loss is squared "
                                 "error, so this is not logistic regression (--family binomial is)",
                                 names->items[k]);
    }
    return ok;
}

static bool note_exposure(const double *offset, int64_t rows, lg_strings *notes,
                          lassogrid_error *error) {
    double least = INFINITY, most = -INFINITY;
    for (int64_t i = 0; offset && i < rows; i++) {
        least = fmin(least, offset[i]);
        most = fmax(most, offset[i]);
    }
    return least < 0 || most - least <= WIDEST_LOG_EXPOSURE ||
           lg_strings_add(notes, error,
                          "the offset runs from %g to %g, which looks like an exposure; it is "
                          "added to the log of the mean, so give the exposure's logarithm",
                          least, most);
}

static bool note_negative_times(const lassogrid_matrix *y, const char *name, lg_strings *notes,
                                lassogrid_error *error) {
    long long count = 0;
    double least = 0;
    for (int64_t i = 0; i < y->rows; i++) {
        count += lg_matrix_element(y, i, 0) < 0;
        least = fmin(least, lg_matrix_element(y, i, 0));
    }
    return count == 0 ||
           lg_strings_add(notes, error,
                          "the time '%s' is negative in %lld row%s, down to %g; the fit uses only "
                          "the order of the times, but survival may be below 1 at time 0",
                          name, count, lg_plural(count), least);
}

bool lg_note_targets(lassogrid_family family, const lassogrid_matrix *y, const lg_strings *names,
                     const double *offset, lg_strings *notes, lassogrid_error *error) {
    switch (family) {
    case LASSOGRID_GAUSSIAN:
        return note_few_values(y, names, notes, error);
    case LASSOGRID_POISSON:
        return note_exposure(offset, y->rows, notes, error);
    case LASSOGRID_COX:
        return note_negative_times(y, names->items[0], notes, error);
    default:
        return true;
    }
}

/* One target against X. */
typedef struct {
    const lg_held_matrix *x;
    lassogrid_matrix y;
    const double *penalty_factor;
    bool single; /* one of them was rounded to float32 */
} search;

static bool is_target(const search *s, int64_t row, double value) {
    const double target = lg_matrix_element(&s->y, row, 0);
    return s->single ? (float)value == (float)target : value == target;
}

static bool may_enter(const search *s, int64_t j) {
    return !s->penalty_factor || !isinf(s->penalty_factor[j]);
}

/* The row of the target's largest value rules out nearly every column, even among mostly zeros. */
static int64_t find_probe(const search *s) {
    int64_t probe = 0;
    double largest = 0;
    for (int64_t i = 0; i < s->y.rows; i++) {
        const double size = fabs(lg_matrix_element(&s->y, i, 0));
        probe = size > largest ? i : probe;
        largest = size > largest ? size : largest;
    }
    return probe;
}

static int64_t find_dense_copy(const search *s) {
    const lassogrid_matrix *x = &s->x->view;
    const int64_t probe = find_probe(s);
    for (int64_t j = 0; j < x->cols; j++) {
        if (is_target(s, probe, lg_matrix_element(x, probe, j)) && may_enter(s, j)) {
            int64_t i = 0;
            while (i < x->rows && is_target(s, i, lg_matrix_element(x, i, j))) {
                i++;
            }
            if (i == x->rows) {
                return j;
            }
        }
        if (x->col_stride > x->row_stride && (j + 1) % COLUMNS_RESIDENT == 0) {
            lg_file_forget(&s->x->file, s->x->file.start, s->x->file.end);
        }
    }
    return -1;
}

static bool csr_row_holds_target(const search *s, int64_t row) {
    const lassogrid_matrix *x = &s->x->view;
    const int64_t end = lg_imin(lg_index_at(x, x->start, row + 1), x->entries);
    bool found = false;
    for (int64_t k = lg_imax(lg_index_at(x, x->start, row), 0); k < end; k++) {
        found |= is_target(s, row, lg_entry_at(x, k));
    }
    return found;
}

typedef struct {
    const search *s;
    int64_t *matches;
} tally;

/* Counts each column's entries that equal the target's; −1 for one that has any other. */
static bool count_match(void *context, int64_t i, int64_t j, double value) {
    const tally *t = context;
    int64_t *matches = &t->matches[j];
    *matches = *matches < 0 || value == 0  ? *matches
               : is_target(t->s, i, value) ? *matches + 1
                                           : -1;
    return *matches >= 0;
}

static bool find_sparse_copy(const search *s, int64_t *copy, lassogrid_error *error) {
    const lassogrid_matrix *x = &s->x->view;
    if (x->layout == LASSOGRID_CSR && !csr_row_holds_target(s, find_probe(s))) {
        return true;
    }
    int64_t nonzeros = 0;
    for (int64_t i = 0; i < x->rows; i++) {
        nonzeros += lg_matrix_element(&s->y, i, 0) != 0;
    }
    int64_t *matches = lg_allocate_zeroed(1, x->cols, sizeof *matches, error);
    if (!matches) {
        return false;
    }
    lg_visit_values(x, count_match, &(tally){s, matches});
    for (int64_t j = x->cols - 1; j >= 0; j--) {
        *copy = matches[j] == nonzeros && may_enter(s, j) ? j : *copy;
    }
    free(matches);
    return true;
}

static bool check_target(const search *s, const lg_strings *features, const char *target,
                         lassogrid_error *error) {
    int64_t copy = -1;
    if (s->x->view.layout == LASSOGRID_DENSE) {
        copy = find_dense_copy(s);
    } else if (!find_sparse_copy(s, &copy, error)) {
        return false;
    }
    if (copy < 0) {
        return true;
    }
    char numbered[32];
    (void)snprintf(numbered, sizeof numbered, "x%lld", (long long)copy + 1);
    const char *name = features->count ? features->items[copy] : numbered;
    return lg_refuse(error,
                     "the feature '%.80s' equals the target '%.80s' in every row, so it would "
                     "predict itself (--ignore '%.80s' leaves the column out)",
                     name, target, name);
}

static bool are_only_numbered(const lg_strings *features) {
    bool numbered = true;
    for (int64_t j = 0; numbered && j < features->count; j++) {
        const char *name = features->items[j];
        numbered = name[0] == 'x' && name[1] && !name[1 + strspn(name + 1, "0123456789")];
    }
    return numbered;
}

bool lg_check_target_is_no_feature(const lg_held_matrix *x, const lg_strings *features,
                                   const double *penalty_factor, const lassogrid_matrix *y,
                                   const lg_strings *targets, lassogrid_error *error) {
    const bool many = y->cols >= MANY_TARGETS;
    if (y->rows < FEWEST_ROWS || (many && are_only_numbered(features))) {
        return true;
    }
    const bool single = x->view.type == LASSOGRID_FLOAT32 || y->type == LASSOGRID_FLOAT32;
    bool *suspects = many ? lg_find_twins(y, &x->view, penalty_factor, single, error) : NULL;
    bool ok = !many || suspects;
    for (int64_t k = 0; ok && k < y->cols; k++) {
        ok = (suspects && !suspects[k]) || count_values(y, k, 2) == 1 ||
             check_target(&(search){x, lg_matrix_column(y, k), penalty_factor, single}, features,
                          targets->items[k], error);
    }
    free(suspects);
    return ok;
}
