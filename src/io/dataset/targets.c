#include "io/dataset/targets.h"

#include "base/elements.h"
#include "io/dataset/twins.h"

#include <math.h>
#include <stdlib.h>

enum {
    FEWEST_ROWS = 4,        /* two columns of fewer may well be equal by chance */
    COLUMNS_RESIDENT = 256, /* of a mapped X that is laid out by columns */
    MANY_TARGETS = 8,
    PROBED = 64,
    BEYOND_CHANCE = 20 /* equal cells, even if each is one of two values */
};

/* The logs of real exposures span less: this is a ratio of 500 million. */
static const double WIDEST_LOG_EXPOSURE = 20;

static double first_value(const lassogrid_matrix *y, int64_t column) {
    int64_t i = 0;
    while (i + 1 < y->rows && isnan(lg_matrix_element(y, i, column))) {
        i++;
    }
    return lg_matrix_element(y, i, column);
}

/* How many different values, up to `most`, which is 2 or 3. */
static int count_values(const lassogrid_matrix *y, int64_t column, int most) {
    const double first = first_value(y, column);
    double second = first;
    for (int64_t i = 1; i < y->rows; i++) {
        const double cell = lg_matrix_element(y, i, column), value = isnan(cell) ? first : cell;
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
                                 names->items[k], first_value(y, k))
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
    const double *penalty_factor, *means;
    bool single; /* one of them was rounded to float32 */
} search;

static bool is_target(const search *s, int64_t row, double value) {
    const double target = lg_element(&s->y, row, 0);
    return s->single ? (float)value == (float)target : value == target;
}

static bool may_enter(const search *s, int64_t j) {
    return !s->penalty_factor || !isinf(s->penalty_factor[j]);
}

/* The row of the largest of the target's first values that are not 0 rules out nearly every column,
 * even among mostly zeros. */
static int64_t find_probe(const search *s) {
    int64_t probe = 0;
    double largest = 0;
    for (int64_t i = 0, seen = 0; i < s->y.rows && seen < PROBED; i++) {
        const double size = fabs(lg_matrix_element(&s->y, i, 0));
        seen += size > 0;
        probe = size > largest ? i : probe;
        largest = size > largest ? size : largest;
    }
    return probe;
}

/* A column against the target, in the rows that the target has. */
typedef struct {
    bool differs;
    int64_t gaps;     /* cells that are not the target's, but hold the mean that fills gaps */
    int64_t evidence; /* cells that are the target's, and cannot have been gaps */
} comparison;

static inline void compare(const search *s, int64_t i, int64_t j, double value,
                           comparison *so_far) {
    const bool may_be_gap = s->means && value == s->means[j];
    if (is_target(s, i, value)) {
        so_far->evidence += !may_be_gap;
    } else if (!isnan(lg_element(&s->y, i, 0))) {
        so_far->gaps += may_be_gap;
        so_far->differs |= !may_be_gap;
    }
}

/* A column that is mostly gaps may agree by chance in the few cells that it has. */
static bool is_copy(const search *s, comparison found) {
    int64_t rows = 0;
    for (int64_t i = 0; !found.differs && i < s->y.rows; i++) {
        rows += !isnan(lg_matrix_element(&s->y, i, 0));
    }
    return rows - found.gaps >= FEWEST_ROWS && found.evidence > 0 &&
           (2 * found.gaps <= rows || found.evidence >= BEYOND_CHANCE);
}

static int64_t find_dense_copy(const search *s) {
    const lassogrid_matrix *x = &s->x->view;
    const int64_t probe = find_probe(s);
    for (int64_t j = 0; j < x->cols; j++) {
        comparison probed = {0}, found = {0};
        compare(s, probe, j, lg_element(x, probe, j), &probed);
        if (!probed.differs && may_enter(s, j)) {
            for (int64_t i = 0; i < x->rows && !found.differs; i++) {
                compare(s, i, j, lg_matrix_element(x, i, j), &found);
            }
            if (is_copy(s, found)) {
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
    comparison *columns;
    int64_t *covered; /* by column: its entries in the rows where the target is not 0 */
} tally;

static bool compare_entry(void *context, int64_t i, int64_t j, double value) {
    const tally *t = context;
    if (value != 0) {
        compare(t->s, i, j, value, &t->columns[j]);
        t->covered[j] += fabs(lg_matrix_element(&t->s->y, i, 0)) > 0;
    }
    return !t->columns[j].differs;
}

static int64_t most_in_a_column(const lassogrid_matrix *x) {
    int64_t most = x->layout == LASSOGRID_CSC ? 0 : x->rows;
    for (int64_t j = 0, start = 0; x->layout == LASSOGRID_CSC && j < x->cols; j++) {
        const int64_t end = lg_imax(lg_index_at(x, x->start, j + 1), 0);
        most = lg_imax(most, end - start);
        start = end;
    }
    return most;
}

static bool find_sparse_copy(const search *s, int64_t *copy, lassogrid_error *error) {
    const lassogrid_matrix *x = &s->x->view;
    if (x->layout == LASSOGRID_CSR && !s->means && !csr_row_holds_target(s, find_probe(s))) {
        return true;
    }
    const int64_t most = most_in_a_column(x);
    int64_t nonzeros = 0;
    for (int64_t i = 0; i < x->rows && nonzeros <= most; i++) {
        nonzeros += fabs(lg_matrix_element(&s->y, i, 0)) > 0;
    }
    if (nonzeros > most) {
        return true;
    }
    tally t = {s, lg_allocate_zeroed(1, x->cols, sizeof *t.columns, error),
               lg_allocate_zeroed(1, x->cols, sizeof *t.covered, error)};
    const bool ok = t.columns && t.covered;
    if (ok) {
        lg_visit_values(x, compare_entry, &t);
    }
    for (int64_t j = 0; ok && *copy < 0 && j < x->cols; j++) {
        *copy = t.covered[j] == nonzeros && may_enter(s, j) && is_copy(s, t.columns[j]) ? j : -1;
    }
    free(t.columns);
    free(t.covered);
    return ok;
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
                                   const double *penalty_factor, const double *means,
                                   const lassogrid_matrix *y, const lg_strings *targets,
                                   lassogrid_error *error) {
    const bool many = y->cols >= MANY_TARGETS;
    if (y->rows < FEWEST_ROWS || (many && are_only_numbered(features))) {
        return true;
    }
    const bool single = x->view.type == LASSOGRID_FLOAT32 || y->type == LASSOGRID_FLOAT32;
    const bool hashes = many && !means; /* a gap would change the hash */
    bool *suspects = hashes ? lg_find_twins(y, &x->view, penalty_factor, single, error) : NULL;
    bool ok = !hashes || suspects;
    for (int64_t k = 0; ok && k < y->cols; k++) {
        ok = (suspects && !suspects[k]) || count_values(y, k, 2) == 1 ||
             check_target(&(search){x, lg_matrix_column(y, k), penalty_factor, means, single},
                          features, targets->items[k], error);
    }
    free(suspects);
    return ok;
}
