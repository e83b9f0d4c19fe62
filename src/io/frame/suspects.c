#include "io/frame/suspects.h"

#include "io/table/preview.h"
#include "io/table/spelling.h"

#include <math.h>
#include <stdlib.h>

enum { FEWEST_ROWS = 4, FEWEST_COUNTED = 20 /* a shorter count may well be a dose or a day */ };
static const double SUM_TOLERANCE = 1e-6; /* a spreadsheet saves its cells as it shows them */

static double cell_of(const lg_frame *frame, const lg_variable *column, int64_t row) {
    return lg_matrix_element(&frame->values[column->role].view, row, column->slot);
}

static int64_t rows_of(const lg_frame *frame) { return frame->values[LG_COLUMN_FEATURE].view.rows; }

static bool counts_rows(const lg_frame *frame, const lg_variable *column) {
    const double first = cell_of(frame, column, 0);
    int64_t i = 0;
    while (i < rows_of(frame) && cell_of(frame, column, i) == first + (double)i) {
        i++;
    }
    return i == rows_of(frame);
}

/* As in 20240131. */
static bool holds_dates(const lg_frame *frame, const lg_variable *column) {
    bool differ = false;
    for (int64_t i = 0; i < rows_of(frame); i++) {
        const double value = cell_of(frame, column, i);
        const int date = value > 19000000 && value < 21000000 ? (int)value : 0;
        const int month = date / 100 % 100, day = date % 100;
        if (date != value || month < 1 || month > 12 || day < 1 || day > 31) {
            return false;
        }
        differ |= value != cell_of(frame, column, 0);
    }
    return differ;
}

static int compare_doubles(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

/* Whole numbers, no two alike. */
static bool check_identifier(const lg_frame *frame, const lg_variable *column, bool *identifier,
                             lassogrid_error *error) {
    const int64_t rows = rows_of(frame);
    double *values = lg_allocate_zeroed(rows, 1, sizeof *values, error);
    *identifier = values != NULL;
    for (int64_t i = 0; *identifier && i < rows; i++) {
        values[i] = cell_of(frame, column, i);
        *identifier = values[i] == floor(values[i]);
    }
    if (*identifier) {
        qsort(values, (size_t)rows, sizeof *values, compare_doubles);
    }
    for (int64_t i = 1; *identifier && i < rows; i++) {
        *identifier = values[i] != values[i - 1];
    }
    const bool ok = values != NULL;
    free(values);
    return ok;
}

static bool is_whole(const lg_frame *frame, const lg_variable *column) {
    int64_t i = 0;
    while (i < rows_of(frame) && cell_of(frame, column, i) == floor(cell_of(frame, column, i))) {
        i++;
    }
    return i == rows_of(frame);
}

/* As in g1 and g2. */
static bool are_numbered_alike(const char *a, const char *b) {
    const size_t stem = strcspn(a, "0123456789");
    return a[stem] && stem == strcspn(b, "0123456789") && b[stem] && strncmp(a, b, stem) == 0;
}

/* Of a transposed table whose first row was not clearly a header. */
static bool may_name_samples(const lg_frame *frame, int64_t j) {
    const lg_strings *names = &frame->columns.names;
    return frame->is_transposed && j == 0 && frame->columns.named && names->count > 1 &&
           !are_numbered_alike(names->items[0], names->items[1]);
}

/* A note is for what could also be a measurement. */
static bool check_feature(const lg_frame *frame, int64_t j, const lg_frame_settings *settings,
                          lassogrid_error *error) {
    const lg_variable *column = &frame->columns.items[j];
    const char *path = frame->columns.path, *name = frame->columns.names.items[j];
    const bool is_named = lg_names_an_identifier(name), counts = counts_rows(frame, column);
    bool differ = false;
    if ((is_named || may_name_samples(frame, j) || lg_may_name_an_identifier(name)) &&
        !check_identifier(frame, column, &differ, error)) {
        return false;
    }
    const bool is_header = differ && may_name_samples(frame, j);
    const bool identifier =
        is_header || (is_named && differ) || (counts && lg_names_a_counter(name));
    if (identifier || holds_dates(frame, column)) {
        lassogrid_error cause = {0};
        lg_record_failure(&cause, LASSOGRID_INVALID,
                          "%.100s, column '%.80s': '%.0f' looks like %s (--ignore '%.80s' leaves "
                          "the column out; to keep it, %s)",
                          path, name, cell_of(frame, column, 0),
                          identifier ? "an identifier" : "a date", name,
                          is_header    ? "put a row of the samples' names above it"
                          : identifier ? "rename it"
                                       : "turn it into a count of days");
        return lg_add_fault(settings->faults, &cause, name, true, NULL, error);
    }
    const bool numbers_rows = counts && cell_of(frame, column, 0) <= 1 &&
                              cell_of(frame, column, 0) >= 0 && rows_of(frame) >= FEWEST_COUNTED;
    const bool names_groups = (is_named || strcmp(name, "FID") == 0) && is_whole(frame, column);
    return !(differ || numbers_rows || names_groups) ||
           (lg_strings_add(settings->notes, error,
                           "%s: column '%.80s' may be an identifier, but is used as a number "
                           "(--ignore '%.80s' leaves the column out)",
                           path, name, name) &&
            (!settings->faults || !differ ||
             lg_strings_add(&settings->faults->ignore, error, "%s", name)));
}

bool lg_check_numeric_features(const lg_frame *frame, const lg_frame_settings *settings,
                               lassogrid_error *error) {
    const lg_schema *columns = &frame->columns;
    bool ok = true;
    for (int64_t j = 0; ok && rows_of(frame) >= FEWEST_ROWS && j < columns->names.count; j++) {
        const lg_variable *column = &columns->items[j];
        ok = column->role != LG_COLUMN_FEATURE || column->levels.count || column->is_faulty ||
             check_feature(frame, j, settings, error);
    }
    return ok;
}

static bool is_word(lg_cell cell) { return lg_cell_guess(cell, &(double){0}) == LG_CELL_TEXT; }

static bool last_row_has(const lg_frame *frame, const lg_strings *last_words,
                         bool (*is_wanted)(lg_cell)) {
    bool found = false;
    if (last_words) {
        for (int64_t k = 0; k < last_words->count; k++) {
            found |= is_wanted(lg_cell_of(last_words->items[k]));
        }
        return found;
    }
    lg_cursor cursor = lg_data_row(&frame->table.body, rows_of(frame) - 1);
    for (bool more = true; more;) {
        lg_cell cell;
        more = lg_read_cell(&cursor, &cell);
        found |= is_wanted(cell);
    }
    return found;
}

/* Of some columns: a sum of 0 is no evidence, as the centre point of a design shows. */
typedef enum { NO_NUMBERS, ONLY_GAPS, ONLY_ZEROS, SUMS, NOT_SUMS } ending;

static ending add_column(ending so_far, const lassogrid_matrix *matrix, int64_t column) {
    const double last = lg_matrix_element(matrix, matrix->rows - 1, column);
    if (so_far == NOT_SUMS || isnan(last)) {
        return so_far == NO_NUMBERS ? ONLY_GAPS : so_far;
    }
    double sum = 0, size = 0;
    for (int64_t i = 0; i + 1 < matrix->rows; i++) {
        const double value = lg_matrix_element(matrix, i, column);
        sum += isnan(value) ? 0 : value;
        size += isnan(value) ? 0 : fabs(value);
    }
    return !(fabs(sum - last) <= SUM_TOLERANCE * size) ? NOT_SUMS
           : last != 0 || so_far == SUMS               ? SUMS
                                                       : ONLY_ZEROS;
}

bool lg_find_totals(const lg_frame *frame, const lassogrid_matrix *y, const lg_strings *last_words,
                    bool fills, bool *found, lg_strings *notes, lassogrid_error *error) {
    const char *path = frame->columns.path;
    ending features = rows_of(frame) < FEWEST_ROWS ? NOT_SUMS : NO_NUMBERS;
    for (int64_t j = 0; j < frame->columns.names.count; j++) {
        const lg_variable *column = &frame->columns.items[j];
        if (column->role == LG_COLUMN_FEATURE && !column->levels.count && !column->known) {
            features = add_column(features, &frame->values[LG_COLUMN_FEATURE].view, column->slot);
        }
    }
    ending targets = features == NOT_SUMS ? NOT_SUMS : NO_NUMBERS;
    for (int64_t k = 0; k < y->cols; k++) {
        targets = add_column(targets, y, k);
    }
    *found =
        (features == SUMS || targets == SUMS) && last_row_has(frame, last_words, lg_names_a_total);
    if (*found) {
        return lg_strings_add(notes, error,
                              "%s: the last row is the sum of the others, and is left out", path);
    }
    /* Only where gaps are filled can a total count that is blank on one side. */
    const bool is_partial =
        fills &&
        (targets == SUMS ? features == ONLY_GAPS ||
                               (features == NO_NUMBERS && !last_row_has(frame, last_words, is_word))
                         : features == SUMS && targets == ONLY_GAPS);
    return !(is_partial || (features == SUMS && targets == SUMS)) ||
           lg_refuse(error,
                     "the last row of %s is the sum of the others; remove it if it is a total, or "
                     "move it up if it is data",
                     path);
}
