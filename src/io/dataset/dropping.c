/* The rows of the file that are not fitted. */
#include "io/dataset/reading.h"
#include "io/frame/suspects.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static int64_t count_dropped(const lg_dataset *data) {
    int64_t count = 0;
    for (int64_t i = 0; i < data->file_rows; i++) {
        count += data->dropped[i];
    }
    return count;
}

/* Marks the rows in which a role lacks a value, unless `marked` is NULL, and counts them by column.
 */
static bool find_gaps(reading *r, const lg_frame *frame, int role, bool *marked, lg_gaps *gaps) {
    const lg_schema *columns = &frame->columns;
    const lassogrid_matrix *values = &frame->values[role].view;
    int64_t *counts = lg_allocate_zeroed(1, values->cols, sizeof *counts, r->error);
    bool ok = counts != NULL;
    if (ok) {
        lg_mark_missing_rows(values, marked, counts);
    }
    for (int64_t j = 0; ok && j < columns->names.count; j++) {
        const lg_variable *column = &columns->items[j];
        ok = (int)column->role != role ||
             lg_add_gaps(gaps, columns->names.items[j], counts[column->slot], r->error);
    }
    free(counts);
    return ok;
}

/* Where each target has its own rows, only those that none has are left out. */
static bool mark_rows_of_no_target(reading *r, lg_gaps *gaps) {
    lg_dataset *data = r->data;
    const lassogrid_matrix *y = &values_of(r, LG_COLUMN_TARGET)->view;
    for (int64_t i = 0; i < y->rows; i++) {
        int64_t absent = 0;
        for (int64_t k = 0; k < y->cols; k++) {
            absent += isnan(lg_matrix_element(y, i, k)) != 0;
        }
        data->dropped[i] |= absent == y->cols;
        data->has_own_rows |= absent > 0 && !data->dropped[i];
    }
    lg_gaps own = {0};
    const bool ok =
        find_gaps(r, frame_of(r, LG_COLUMN_TARGET), LG_COLUMN_TARGET, NULL,
                  data->has_own_rows ? &own : gaps) &&
        (!data->has_own_rows || (lg_strings_add(&data->notes, r->error,
                                                "%s: each target leaves out the rows that it lacks",
                                                frame_of(r, LG_COLUMN_TARGET)->columns.path) &&
                                 lg_append_gaps(&data->notes, &own, r->error)));
    free(own.items);
    return ok;
}

static bool mark_missing(reading *r) {
    lg_dataset *data = r->data;
    const bool fills = r->request->missing == LG_MISSING_FILL;
    const bool each =
        fills && r->request->allows_own_rows && values_of(r, LG_COLUMN_TARGET)->view.cols > 1;
    lg_gaps gaps = {0};
    bool ok = true;
    for (int role = fills ? LG_COLUMN_TARGET : LG_COLUMN_FEATURE; ok && role < LG_COLUMN_ID;
         role++) {
        ok = (each && role == LG_COLUMN_TARGET) ||
             find_gaps(r, frame_of(r, role), role, data->dropped, &gaps);
    }
    ok = ok && (fills || find_gaps(r, &r->covariates, LG_COLUMN_FEATURE, data->dropped, &gaps)) &&
         (!each || mark_rows_of_no_target(r, &gaps));
    const long long count = count_dropped(data);
    ok = ok &&
         (!count || (lg_strings_add(&data->notes, r->error,
                                    "%s: dropped %lld of %lld rows for missing values",
                                    r->frames[0].columns.path, count, (long long)data->file_rows) &&
                     lg_append_gaps(&data->notes, &gaps, r->error)));
    free(gaps.items);
    return ok;
}

/* Levels and means that are learnt from every row but the totals do not depend on the targets. */
static bool drop_features(reading *r, bool totals) {
    const int64_t rows = r->data->file_rows;
    const bool *dropped = r->data->dropped;
    lg_held_matrix *x = values_of(r, LG_COLUMN_FEATURE),
                   *covariates =
                       has_covariates(r) ? &r->covariates.values[LG_COLUMN_FEATURE] : NULL;
    if (r->request->missing != LG_MISSING_FILL || r->request->features) {
        return lg_drop_rows(x, dropped, r->error) &&
               (!covariates || lg_drop_rows(covariates, dropped, r->error));
    }
    if (!(r->unfitted = lg_allocate_zeroed(rows, 1, sizeof *dropped, r->error))) {
        return false;
    }
    r->unfitted[rows - 1] = totals;
    const bool ok =
        has_calls(r)
            ? lg_drop_rows(x, dropped, r->error)
            : !totals || (lg_drop_rows(x, r->unfitted, r->error) &&
                          (!covariates || lg_drop_rows(covariates, r->unfitted, r->error)));
    memcpy(r->unfitted, dropped, (size_t)rows * sizeof *dropped);
    return ok;
}

bool lg_drop_unfit_rows(reading *r) {
    lg_dataset *data = r->data;
    const lg_frame *own = &r->frames[0];
    const char *path = own->columns.path;
    const bool missing = r->request->missing != LG_MISSING_ERROR;
    const int64_t target = column_of(r, LG_COLUMN_TARGET);
    const bool has_sum =
        target >= 0 && !frame_of(r, LG_COLUMN_TARGET)->columns.items[target].levels.count;
    bool totals = false;
    bool ok = !own->table.file || r->request->no_target ||
              lg_find_totals(
                  own, has_sum ? &values_of(r, LG_COLUMN_TARGET)->view : &(lassogrid_matrix){0},
                  NULL, r->request->missing == LG_MISSING_FILL, &totals, &data->notes, r->error);
    if (!ok || (!missing && !totals)) {
        return ok;
    }
    data->dropped = lg_allocate_zeroed(data->file_rows, 1, sizeof *data->dropped, r->error);
    if (!data->dropped || (missing && !mark_missing(r))) {
        return false;
    }
    data->dropped[data->file_rows - 1] |= totals;
    const int64_t count = count_dropped(data);
    if (count == 0) {
        free(data->dropped);
        data->dropped = NULL;
    }
    ok = count < data->file_rows ||
         lg_refuse(r->error, "every row of %s has a missing value%s", path,
                   r->request->missing == LG_MISSING_DROP
                       ? " (--missing fill fills gaps in features)"
                       : "");
    for (int role = LG_COLUMN_TARGET; ok && count > 0 && role < LG_COLUMN_ID; role++) {
        lg_held_matrix *matrix = values_of(r, role);
        ok = !matrix->view.data || lg_drop_rows(matrix, data->dropped, r->error);
    }
    return ok && (count == 0 || drop_features(r, totals));
}

bool lg_restore_empty_rows(reading *r) {
    lg_dataset *data = r->data;
    const lg_frame *own = &r->frames[0];
    const bool numbered = r->request->row_names;
    const int64_t rows = data->file_rows, count = lg_count_places(own, rows, r->placing);
    if (count == rows || data->id_name) {
        return true;
    }
    int64_t *row_at = lg_list_places(own, rows, r->placing, count, r->error);
    bool *dropped = lg_allocate_zeroed(count, 1, sizeof *dropped, r->error);
    const bool ok = row_at && dropped;
    for (int64_t i = 0; ok && i < count; i++) {
        dropped[i] = row_at[i] < 0 || (data->dropped && data->dropped[row_at[i]]);
    }
    free(row_at);
    free(data->dropped);
    data->dropped = dropped;
    data->file_rows = count;
    return ok && (!numbered ||
                  lg_strings_add(&data->notes, r->error,
                                 "%s: %lld of %lld rows are empty, and get no prediction",
                                 own->columns.path, (long long)(count - rows), (long long)count));
}
