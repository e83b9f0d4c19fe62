#include "io/dataset/classes.h"
#include "io/dataset/covariates.h"
#include "io/dataset/fill.h"
#include "io/dataset/indicators.h"
#include "io/dataset/roles.h"
#include "io/dataset/sides.h"
#include "io/dataset/targets.h"
#include "io/frame/frame.h"
#include "io/frame/pairing.h"
#include "io/frame/plink.h"
#include "io/frame/samples.h"
#include "io/frame/suspects.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

typedef struct {
    const lg_data_request *request;
    lg_dataset *data;
    lg_frame_settings settings;
    /* The request's own file, then any other file or array that supplies a role. */
    lg_frame frames[LG_USED_ROLES];
    bool supplied[LG_USED_ROLES];
    bool with_y[LG_USED_ROLES]; /* supplied by the frame of the targets, with none of its own */
    lg_key keys[LG_USED_ROLES]; /* that match each other one to the first */
    lg_placing placing;         /* of the first one's rows, as they are numbered in any output */
    bool *unfitted; /* rows that the features keep until their levels and means are known */
    lassogrid_error *error;

    /* With covariates, `request` is the data's part of what was asked. */
    lg_request_part own_part, covariate_part;
    lg_frame covariates;
    lg_key covariate_key;
} reading;

static bool has_covariates(const reading *r) { return r->covariate_part.request.path != NULL; }

static bool has_frame(const reading *r, int role) { return r->supplied[role] && !r->with_y[role]; }

static lg_frame *frame_of(reading *r, int role) {
    return &r->frames[r->with_y[role] ? LG_COLUMN_TARGET : r->supplied[role] ? role : 0];
}

static lg_held_matrix *values_of(reading *r, int role) { return &frame_of(r, role)->values[role]; }

/* The role's first column, or −1. */
static int64_t column_of(reading *r, int role) {
    const lg_schema *columns = &frame_of(r, role)->columns;
    for (int64_t j = 0; columns->width[role] > 0; j++) {
        if ((int)columns->items[j].role == role) {
            return j;
        }
    }
    return -1;
}

static bool open_data(reading *r) {
    const lg_data_request *request = r->request;
    lg_frame_settings settings = r->settings;
    settings.array = "X";
    settings.transpose = request->transpose;
    settings.header.names = &request->names;
    settings.shape.columns = request->names.count;
    if (request->features) {
        const int64_t numbered = request->encodings->numbered_columns;
        settings.shape.base = request->encodings->index_base;
        settings.markers = (lg_marker_model){request->features, &request->encodings->alleles,
                                             request->encodings->means, request->used};
        if (!request->names.count) {
            settings.shape.columns = numbered ? numbered : lg_count_model_columns(request);
        }
    }
    return lg_frame_open(&r->frames[0], request->path, &settings, r->error);
}

static bool name_targets(lg_schema *columns, const char *stem, lassogrid_error *error) {
    lg_strings names = {0};
    const bool ok = lg_name_targets(&names, stem, columns->names.count, error) &&
                    lg_schema_rename(columns, &names, error);
    lg_strings_free(&names);
    return ok;
}

static void mark_columns(lg_schema *columns, lg_strings names, bool value, bool *marks) {
    for (int64_t k = 0; k < names.count; k++) {
        int64_t j = -1;
        if (lg_schema_find_name(columns, names.items[k], &j, &(lassogrid_error){0}) && j < 0) {
            j = strtoll(names.items[k], NULL, 10) - 1; /* a wrong name is refused later */
        }
        if (j >= 0 && j < columns->names.count) {
            marks[j] = value;
        }
    }
}

static lg_strings list_of_one(const char *const *name) {
    return (lg_strings){(char **)name, .count = *name != NULL};
}

/* A model has no use for any column that it does not name. */
static void mark_spare(const lg_data_request *request, lg_schema *own, bool *spare) {
    if (request->features && !request->encodings->numbered_columns) {
        memset(spare, true, (size_t)own->names.count);
        mark_columns(own, *request->features, false, spare);
        for (int64_t k = 0; k < request->encodings->count; k++) {
            mark_columns(own, (lg_strings){&request->encodings->items[k].column, .count = 1}, false,
                         spare);
        }
    }
    mark_columns(own, request->ignore, true, spare);
}

static bool find_key(reading *r, const lg_data_request *request, lg_frame *other, lg_key *key) {
    lg_frame *own = &r->frames[0];
    const int64_t count = own->columns.names.count;
    bool *spare =
        lg_allocate_zeroed(1, count + other->columns.names.count, sizeof *spare, r->error);
    if (!spare) {
        return false;
    }
    bool *wanted = spare + count;
    if (own->table.file && other->table.file) {
        mark_spare(request, &own->columns, spare);
        for (int role = LG_COLUMN_TARGET; role < LG_COLUMN_ID; role++) {
            const lg_strings names =
                role == LG_COLUMN_TARGET ? request->targets : lg_columns_for(request, role);
            mark_columns(&own->columns, names, false, spare);
            mark_columns(&other->columns, names, true, wanted);
        }
        mark_columns(&other->columns, list_of_one(&request->target), true, wanted);
        mark_columns(&own->columns, list_of_one(&request->id), true, spare);
    }
    const bool ok =
        lg_find_key(own, other, (lg_key_hints){spare, wanted}, key, &r->data->notes, r->error);
    free(spare);
    return ok;
}

/* New data that is a table may hold a model's covariates itself. */
static bool open_with_covariates(reading *r) {
    const lg_data_request *whole = r->request;
    lg_frame_settings settings = r->settings;
    settings.array = "covariates";
    if (!whole->covariates && !(whole->features && whole->encodings->covariates)) {
        return open_data(r);
    }
    r->request = &r->own_part.request;
    lg_schema *columns = whole->covariates ? &r->covariates.columns : NULL;
    const bool ok =
        (!columns || (lg_frame_open(&r->covariates, whole->covariates, &settings, r->error) &&
                      (columns->named || name_targets(columns, "covariate", r->error)))) &&
        lg_split_request(whole, columns, &r->own_part, &r->covariate_part, r->error) &&
        open_data(r);
    if (!ok || columns) {
        return ok && find_key(r, whole, &r->covariates, &r->covariate_key);
    }
    r->request = whole;
    return (r->frames[0].table.file && r->frames[0].columns.named) ||
           lg_refuse(r->error, "the model needs its covariates, with --covariates FILE: %s",
                     lg_list_names(&r->covariate_part.features).text);
}

/* The array of a .npz file that has a role, or NULL if a column has. */
static const char *array_for(reading *r, int role) {
    const lg_data_request *request = r->request;
    const lg_npz *npz = &r->frames[0].npz;
    const lg_strings listed =
        role == LG_COLUMN_TARGET ? (lg_strings){0} : lg_columns_for(request, role);
    const char *name = role == LG_COLUMN_TARGET ? request->target
                       : listed.count == 1      ? listed.items[0]
                                                : NULL;
    if (!npz->archive || (name && lg_npz_has(npz, name))) {
        return npz->archive ? name : NULL;
    }
    const bool y = role == LG_COLUMN_TARGET && ((!request->target && !request->targets.count) ||
                                                (request->features && lg_npz_has(npz, "y")));
    return y ? "y" : NULL;
}

static bool open_own_target(reading *r) {
    lg_frame *own = &r->frames[0], *frame = &r->frames[LG_COLUMN_TARGET];
    const char *asked = r->request->features ? NULL : r->request->target;
    const bool is_bed = own->plink.is_plink;
    const char *name = is_bed ? LG_PHENOTYPE_TITLE : "y";
    if (asked && strcasecmp(asked, name) != 0) {
        return lg_refuse(
            r->error, "%s is %s", own->columns.path,
            is_bed ? "a .bed, whose .fam has one phenotype; leave out --target, or take it from "
                     "--y FILE"
                   : "a LIBSVM file, whose target is its first field; leave out --target");
    }
    const bool ok = lg_frame_open_matrix(frame, own->columns.path, &own->own_y, r->error);
    frame->plink.is_plink = is_bed;
    return ok && name_targets(&frame->columns, name, r->error);
}

static bool open_supplier(reading *r, int role) {
    static const char *const ARRAYS[LG_USED_ROLES] = {
        NULL, "y", "weights", "groups", "offset", "event", "start", "strata", "id"};
    const lg_data_request *request = r->request;
    const char *paths[LG_USED_ROLES] = {NULL, request->y_path, request->weights_path,
                                        request->labels_path};
    for (lg_side side = 0; side < LG_SIDES; side++) {
        paths[LG_COLUMN_OFFSET + side] = request->sides[side].path;
    }
    lg_frame *frame = &r->frames[role], *own = &r->frames[0];
    lg_frame_settings settings = r->settings;
    settings.array = paths[role] ? ARRAYS[role] : array_for(r, role);
    settings.header.may_be_numbered = own->table.is_numbered;
    if (role == LG_COLUMN_TARGET && !paths[role] && own->own_y.view.data) {
        return r->supplied[role] = open_own_target(r);
    }
    r->supplied[role] = settings.array != NULL;
    if (!r->supplied[role]) {
        return true;
    }
    bool ok = paths[role] ? lg_frame_open(frame, paths[role], &settings, r->error)
                          : lg_frame_open_array(frame, &own->npz, settings.array, r->error);
    return ok && (frame->columns.named || name_targets(&frame->columns, settings.array, r->error));
}

static int64_t count_spare(const lg_schema *columns) {
    int64_t spare = 0;
    for (int64_t j = 0; j < columns->names.count; j++) {
        spare += columns->items[j].role == LG_COLUMN_FEATURE;
    }
    return spare;
}

/* A table of outcomes may hold the weights, labels and sides too, as with times and events. */
static bool find_sides_with_y(reading *r) {
    lg_frame *own = &r->frames[0];
    lg_schema *theirs = &r->frames[LG_COLUMN_TARGET].columns;
    bool ok = true;
    for (int role = LG_COLUMN_WEIGHT; ok && r->request->y_path && role <= LG_COLUMN_STRATUM;
         role++) {
        const lg_strings names = lg_columns_for(r->request, role);
        int64_t here = 0, there = -1;
        ok = !names.count || array_for(r, role) ||
             (lg_schema_find_name(&own->columns, names.items[0], &here, r->error) &&
              lg_schema_find_name(theirs, names.items[0], &there, r->error));
        /* Cox has one target, so a name that neither file has was meant for a spare column here. */
        const bool is_mistyped = here < 0 && r->request->family == LASSOGRID_COX &&
                                 count_spare(theirs) > 1 &&
                                 !isdigit((unsigned char)*names.items[0]);
        r->supplied[role] = r->with_y[role] = here < 0 && (there >= 0 || is_mistyped);
        ok = ok && (!r->with_y[role] || lg_assign_columns(r->request, role, theirs, r->error));
    }
    return ok;
}

static bool read_supplier(reading *r, int role) {
    const lg_data_request *request = r->request;
    lg_schema *columns = &r->frames[role].columns;
    if (!find_key(r, request, &r->frames[role], &r->keys[role]) ||
        (role == LG_COLUMN_TARGET && !find_sides_with_y(r))) {
        return false;
    }
    /* The file may hold more than the targets. For a model, those alone may have any names. */
    const bool is_asked = request->target || request->targets.count;
    const bool some = role == LG_COLUMN_TARGET && is_asked &&
                      (request->features ? count_spare(columns) > lg_imax(1, request->targets.count)
                                         : request->y_path != NULL);
    if (some && !lg_choose_targets(request, columns, r->error)) {
        return false;
    }
    lg_schema_assign_rest(columns, some ? LG_COLUMN_IGNORED : role);
    lg_mark_classes(request, columns);
    const long long width = columns->width[role];
    const int most = role == LG_COLUMN_TARGET   ? LASSOGRID_MAX_TARGETS
                     : role == LG_COLUMN_OFFSET ? LASSOGRID_MAX_CLASSES
                                                : 1;
    if (width < 1 || width > most) {
        return lg_refuse(r->error, "%s has %lld columns of values, but must have %s%d",
                         columns->path, width, most > 1 ? "from 1 to " : "", most);
    }
    return lg_frame_fill(&r->frames[role], &r->settings, r->error);
}

/* In a list of labels that are words, the first is no header if it comes again. */
static bool restore_first_label(reading *r, int role) {
    lg_frame *frame = &r->frames[role];
    lg_held_matrix *labels = &frame->values[role];
    const int64_t rows = labels->view.rows, j = column_of(r, role);
    const lg_strings *levels = &frame->columns.items[j].levels;
    for (int64_t k = 0; frame->table.file && frame->columns.names.count == 1 && k < levels->count;
         k++) {
        if (strcmp(levels->items[k], frame->columns.names.items[j]) == 0) {
            if (!lg_resize(&labels->allocation, rows + 1, 1, sizeof(double), r->error)) {
                return false;
            }
            double *cells = labels->allocation;
            memmove(cells + 1, cells, (size_t)rows * sizeof *cells);
            cells[0] = (double)k;
            *labels = lg_hold_doubles(cells, rows + 1, 1);
            for (int64_t run = 0; run < frame->table.empty_runs.count; run++) {
                frame->table.empty_runs.items[run].row++;
            }
            return name_targets(&frame->columns, role == LG_COLUMN_TARGET ? "y" : "label",
                                r->error);
        }
    }
    return true;
}

static bool pair_rows(reading *r, int role) {
    lg_key *key = &r->keys[role];
    bool ok = lg_pair_rows(&r->frames[0], &r->frames[role], role, key, &r->settings, &r->placing,
                           r->error);
    for (int earlier = LG_COLUMN_TARGET; ok && key->own < 0 && earlier < role; earlier++) {
        ok = !has_frame(r, earlier) || r->keys[earlier].own >= 0 ||
             lg_check_row_names(&r->frames[earlier], r->keys[earlier], &r->frames[role], *key,
                                r->error);
    }
    return ok;
}

static bool fill_covariates(reading *r) {
    static const bool none[LG_USED_ROLES];
    lg_frame *frame = &r->covariates;
    lg_read_key(&r->frames[0], &r->covariate_key);
    return lg_choose_roles(&r->covariate_part.request, none, &frame->columns, r->error) &&
           lg_frame_fill(frame, &r->settings, r->error) &&
           (!frame->table.file || r->request->features ||
            lg_check_numeric_features(frame, &r->settings, r->error));
}

static bool pair_covariates(reading *r) {
    const lg_frame *own = &r->frames[0];
    return lg_pair_rows(own, &r->covariates, LG_COLUMN_FEATURE, &r->covariate_key, &r->settings,
                        &r->placing, r->error) &&
           (r->covariate_key.own >= 0 || !r->request->shares_covariates ||
            lg_refuse(r->error,
                      "%s and %s must both name their rows, for those covariates to serve it too",
                      own->columns.path, r->covariates.columns.path)) &&
           (r->covariate_key.own >= 0 || !has_frame(r, LG_COLUMN_TARGET) ||
            r->keys[LG_COLUMN_TARGET].own >= 0 ||
            lg_check_row_names(&r->frames[LG_COLUMN_TARGET], r->keys[LG_COLUMN_TARGET],
                               &r->covariates, r->covariate_key, r->error)) &&
           lg_mark_minus_nines(own, &r->covariates, LG_COLUMN_FEATURE, false, &r->settings,
                               r->error);
}

/* Other families may have a use for 0 beside 1 and 2. */
static bool mark_missing_phenotypes(reading *r) {
    const lg_data_request *request = r->request;
    const lassogrid_family family =
        request->features ? request->encodings->response.family : request->family;
    return lg_mark_minus_nines(&r->frames[0], frame_of(r, LG_COLUMN_TARGET), LG_COLUMN_TARGET,
                               family <= LASSOGRID_BINOMIAL, &r->settings, r->error);
}

/* The samples of a .bed are its identifiers, though they are in no column. */
static bool choose_roles(reading *r) {
    const lg_data_request *request = r->request;
    lg_frame *own = &r->frames[0];
    lg_schema *columns = &own->columns;
    bool supplied[LG_USED_ROLES];
    memcpy(supplied, r->supplied, sizeof supplied);
    supplied[LG_COLUMN_ID] |=
        own->row_names.count && request->id && strcasecmp(request->id, LG_SAMPLE_TITLE) == 0;
    if (!lg_choose_roles(request, supplied, columns, r->error)) {
        return false;
    }
    const int64_t names = own->plink.has_families;
    if (request->row_names && !request->id &&
        (columns->row_names || (own->table.file && own->plink.is_plink)) &&
        columns->items[names].role == LG_COLUMN_IGNORED) {
        lg_schema_set_role(columns, names, LG_COLUMN_ID);
    }
    return true;
}

static bool read_frames(reading *r) {
    lg_frame *own = &r->frames[0];
    bool ok = open_with_covariates(r);
    for (int role = LG_COLUMN_TARGET + r->request->no_target; ok && role < LG_USED_ROLES; role++) {
        ok = r->with_y[role] ||
             (open_supplier(r, role) && (!r->supplied[role] || read_supplier(r, role)));
    }
    ok = ok && choose_roles(r) && (!has_covariates(r) || fill_covariates(r));
    for (int role = LG_COLUMN_TARGET; ok && role < LG_USED_ROLES; role++) {
        if (has_frame(r, role)) {
            lg_read_key(own, &r->keys[role]);
        }
    }
    ok = ok && lg_frame_fill(own, &r->settings, r->error) &&
         (!own->table.file || r->request->features ||
          lg_check_numeric_features(own, &r->settings, r->error));
    lg_order_faults(&r->data->faults, &own->columns.names);
    ok = ok && lg_check_faults(&r->data->faults, r->error);
    r->data->file_rows = own->values[LG_COLUMN_FEATURE].view.rows;
    for (int role = LG_COLUMN_TARGET; ok && role < LG_COLUMN_ID; role++) {
        ok = !has_frame(r, role) || restore_first_label(r, role);
    }
    for (int role = LG_COLUMN_TARGET; ok && role < LG_USED_ROLES; role++) {
        ok = !has_frame(r, role) || pair_rows(r, role);
    }
    return ok && (!has_covariates(r) || pair_covariates(r)) && mark_missing_phenotypes(r);
}

static bool check_weights(reading *r) {
    const lassogrid_matrix *weights = &values_of(r, LG_COLUMN_WEIGHT)->view;
    for (int64_t i = 0; i < weights->rows; i++) {
        const double weight = lg_matrix_element(weights, i, 0);
        if (isnan(weight) ? r->request->missing == LG_MISSING_ERROR : weight < 0 || isinf(weight)) {
            return lg_refuse(
                r->error,
                "%s, row %lld of the data (counting from 1): the weight is %g, but must "
                "be finite and not negative",
                frame_of(r, LG_COLUMN_WEIGHT)->columns.path, (long long)i + 1, weight);
        }
    }
    return true;
}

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

static bool has_calls(const reading *r) {
    return r->frames[0].values[LG_COLUMN_FEATURE].view.type == LASSOGRID_BED;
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

static bool drop_rows(reading *r) {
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

/* Empty rows that keep their places are rows of the file that X lacks. */
static bool restore_empty_rows(reading *r) {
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

static bool take_ids(reading *r) {
    const int64_t j = column_of(r, LG_COLUMN_ID);
    const lg_strings *samples = &r->frames[0].row_names;
    if ((j < 0 && !samples->count) || !(r->request->id || r->request->row_names)) {
        return true;
    }
    if (j < 0) {
        return lg_name_samples(&r->frames[0], &r->data->ids, &r->data->id_name, r->error);
    }
    const lg_schema *columns = &frame_of(r, LG_COLUMN_ID)->columns;
    const double *cells = values_of(r, LG_COLUMN_ID)->allocation;
    r->data->id_name = strdup(j == 0 && columns->row_names ? "row" : columns->names.items[j]);
    bool ok = r->data->id_name || lg_out_of_memory(r->error);
    for (int64_t i = 0; ok && i < r->data->file_rows; i++) {
        const char *id = columns->items[j].levels.items[(int64_t)cells[i]];
        ok = lg_strings_take(&r->data->ids, strdup(id), r->error);
    }
    return ok;
}

static bool take_labels(reading *r, int role, int64_t **labels, lg_strings *names) {
    const int64_t j = column_of(r, role);
    if (j < 0) {
        return true;
    }
    lg_held_matrix *matrix = values_of(r, role);
    lg_variable *column = &frame_of(r, role)->columns.items[j];
    *names = column->levels;
    column->levels = (lg_strings){0};
    *labels = lg_allocate_zeroed(matrix->view.rows, 1, sizeof **labels, r->error);
    const bool ok = *labels && lg_prune_levels(matrix, 0, names, r->error);
    for (int64_t i = 0; ok && i < matrix->view.rows; i++) {
        (*labels)[i] = (int64_t)lg_matrix_element(&matrix->view, i, 0);
    }
    return ok;
}

static bool take_names(reading *r, int role, lg_strings *names) {
    const lg_schema *columns = &frame_of(r, role)->columns;
    int64_t *list = lg_schema_with_role(columns, role, r->error);
    bool ok = list != NULL;
    for (int64_t k = 0; ok && k < columns->width[role]; k++) {
        const char *name = columns->names.items[list[k]];
        ok = lg_strings_take(names, strdup(*name ? name : "y"), r->error);
    }
    free(list);
    return ok;
}

static bool take_targets(reading *r) {
    const lg_data_request *request = r->request;
    lg_dataset *data = r->data;
    const lg_schema *columns = &frame_of(r, LG_COLUMN_TARGET)->columns;
    const int64_t first = column_of(r, LG_COLUMN_TARGET);
    data->y = lg_move_matrix(values_of(r, LG_COLUMN_TARGET));
    data->encodings.response.family = request->family;
    if (!take_names(r, LG_COLUMN_TARGET, &data->target)) {
        return false;
    }
    if (data->target.count > 1 && request->family >= LASSOGRID_MULTINOMIAL && !request->features) {
        return lg_refuse(r->error, "--family %s takes one target, but %.100s gives %lld: %s",
                         lg_family_names[request->family], columns->path,
                         (long long)data->target.count, lg_list_names(&data->target).text);
    }
    return first < 0 || !columns->items[first].as_classes ||
           lg_encode_classes(request, columns, data, r->error);
}

/* Records where the side was, so that it can be found in new data. */
static bool take_side(reading *r, lg_side side) {
    const lg_data_request *request = r->request;
    const int role = LG_COLUMN_OFFSET + (int)side;
    lg_dataset *data = r->data;
    lg_response *own = &data->encodings.response;
    const lg_side_source *asked = &request->sides[side];
    lg_side_source *found = &own->sources[side];
    own->has[side] = lg_has_source(asked);
    if (!own->has[side]) {
        return true;
    }
    bool ok = take_names(r, role, &found->columns);
    if (side == LG_STRATA) {
        ok = ok && take_labels(r, role, &data->strata, &data->stratum_names) &&
             (request->features ||
              lg_note_lone_labels(frame_of(r, role)->columns.path, found->columns.items[0],
                                  "stratum", &values_of(r, role)->view, &data->stratum_names, data,
                                  r->error));
    } else {
        data->sides[side] = lg_move_matrix(values_of(r, role));
        ok = ok && lg_finish_side(frame_of(r, role)->columns.path, side,
                                  request->features ? &request->encodings->response : own,
                                  &found->columns, data, r->error);
    }
    if (ok && has_frame(r, role)) {
        lg_strings_free(&found->columns);
        ok = lg_strings_extend(&found->columns, &asked->columns, r->error) &&
             (!asked->path || (found->path = strdup(asked->path)) || lg_out_of_memory(r->error));
    }
    return ok;
}

static bool take_alleles(reading *r) {
    const lg_frame *own = &r->frames[0];
    lg_alleles *alleles = &r->data->encodings.alleles;
    bool ok = true;
    for (int64_t j = 0; ok && j < own->alleles.effect.count; j++) {
        const lg_variable *column = &own->columns.items[j];
        ok = column->role != LG_COLUMN_FEATURE ||
             ((!column->as_text ||
               lg_refuse(r->error, "--categorical: the markers of %s are counts of an allele",
                         own->columns.path)) &&
              lg_strings_take(&alleles->effect, strdup(own->alleles.effect.items[j]), r->error) &&
              lg_strings_take(&alleles->other, strdup(own->alleles.other.items[j]), r->error));
    }
    return ok;
}

static bool take_features(reading *r) {
    const lg_data_request *request = r->request;
    lg_dataset *data = r->data;
    lg_frame *own = &r->frames[0];
    data->x = lg_move_matrix(&own->values[LG_COLUMN_FEATURE]);
    bool ok = !request->features || lg_strings_extend(&data->features, request->features, r->error);
    if (!request->features) {
        data->encodings.numbered_columns = own->columns.named ? 0 : own->columns.names.count;
        data->encodings.index_base = own->index_base;
        ok = take_alleles(r) &&
             lg_name_features(&own->columns, &data->x, !request->no_intercept, &data->features,
                              &data->encodings, r->error) &&
             lg_note_encodings(own->columns.path, &data->encodings, &data->notes, r->error);
    }
    return ok &&
           (data->features.count > 0 ||
            lg_refuse(r->error, "%s has no column left to use as a feature", own->columns.path)) &&
           lg_expand_indicators(&data->x, request->features ? request->encodings : &data->encodings,
                                data->features.count, r->error);
}

bool lg_dataset_read(const lg_data_request *request, lg_dataset *data, lassogrid_error *error) {
    *data = (lg_dataset){0};
    reading r = {request, data,
                 .settings = {.threads = request->threads,
                              .encoding = request->encoding,
                              .memory = request->memory,
                              .missing = request->missing,
                              .has_gap_levels = request->features && request->encodings->means,
                              .faults = &data->faults,
                              .for_model = request->features != NULL,
                              .notes = &data->notes},
                 .error = error};
    bool ok = read_frames(&r) && check_weights(&r) && drop_rows(&r) && take_ids(&r) &&
              restore_empty_rows(&r) &&
              take_labels(&r, LG_COLUMN_LABEL, &data->labels, &data->label_names) &&
              take_targets(&r);
    for (lg_side side = 0; ok && side < LG_SIDES; side++) {
        ok = take_side(&r, side);
    }
    const bool is_bed = has_calls(&r);
    ok = ok &&
         (request->features ||
          lg_note_targets(request->family, &data->y.view, &data->target,
                          data->sides[LG_OFFSET].view.data, &data->notes, error)) &&
         take_features(&r) &&
         (request->missing != LG_MISSING_FILL ||
          lg_fill_features(r.request, is_bed ? NULL : r.unfitted, data, error)) &&
         (!has_covariates(&r) ||
          lg_append_covariates(&r.covariate_part.request, &r.covariates, r.unfitted, data, error));
    free(r.unfitted);
    data->weights = lg_move_matrix(values_of(&r, LG_COLUMN_WEIGHT));
    for (int role = 0; role < LG_USED_ROLES; role++) {
        lg_frame_close(&r.frames[role]);
    }
    lg_frame_close(&r.covariates);
    lg_free_request_part(&r.own_part);
    lg_free_request_part(&r.covariate_part);
    return ok;
}

void lg_dataset_free(lg_dataset *data) {
    lg_release_matrix(&data->x);
    lg_release_matrix(&data->y);
    lg_release_matrix(&data->weights);
    lg_strings_free(&data->features);
    lg_strings_free(&data->target);
    lg_encodings_free(&data->encodings);
    free(data->labels);
    lg_strings_free(&data->label_names);
    for (lg_side side = 0; side < LG_STRATA; side++) {
        lg_release_matrix(&data->sides[side]);
    }
    free(data->strata);
    lg_strings_free(&data->stratum_names);
    free(data->dropped);
    lg_strings_free(&data->ids);
    free(data->id_name);
    lg_strings_free(&data->notes);
    lg_faults_free(&data->faults);
    *data = (lg_dataset){0};
}

bool lg_dataset_check_finite(const lg_data_request *request, const lg_dataset *data,
                             lassogrid_error *error) {
    const char *path = lg_file_title(request->path);
    return lg_check_cells(path, &data->x.view, &data->features, data->dropped, error) &&
           (data->has_own_rows ||
            lg_check_cells(request->y_path ? lg_file_title(request->y_path) : path, &data->y.view,
                           &data->target, data->dropped, error));
}
