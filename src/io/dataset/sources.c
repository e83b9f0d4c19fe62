/* The files and arrays that supply each role, and the pairing of their rows. */
#include "io/dataset/reading.h"
#include "io/dataset/roles.h"
#include "io/frame/plink.h"
#include "io/frame/suspects.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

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
        return ok && lg_find_requested_key(r, whole, &r->covariates, &r->covariate_key);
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
    const bool y =
        role == LG_COLUMN_TARGET && ((!request->target && !request->targets.count) ||
                                     (request->targets_are_models && lg_npz_has(npz, "y")));
    return y ? "y" : NULL;
}

static bool open_own_target(reading *r) {
    lg_frame *own = &r->frames[0], *frame = &r->frames[LG_COLUMN_TARGET];
    const lg_data_request *request = r->request;
    const bool is_bed = own->plink.is_plink;
    const char *name = is_bed ? LG_PHENOTYPE_TITLE : "y";
    const char *asked =
        request->target || !request->targets.count ? request->target : request->targets.items[0];
    const bool is_other = asked && strcasecmp(asked, name) != 0;
    /* Every .fam has this column, whichever trait it holds. */
    if (is_other && is_bed && request->features) {
        return lg_refuse(
            r->error,
            "%.100s has no target '%.60s'; give its file with --y FILE, or with --validation-y in "
            "a fit. To score against the .fam's phenotype, give --target " LG_PHENOTYPE_TITLE,
            own->columns.path, asked);
    }
    if (is_other && !request->targets_are_models) {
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
    if (!lg_find_requested_key(r, request, &r->frames[role], &r->keys[role]) ||
        (role == LG_COLUMN_TARGET && !find_sides_with_y(r))) {
        return false;
    }
    /* The file may hold more than the targets. For a model, those alone may have any names. */
    const bool is_asked = request->target || request->targets.count;
    const bool some =
        role == LG_COLUMN_TARGET && is_asked &&
        (request->targets_are_models ? count_spare(columns) > lg_imax(1, request->targets.count)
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

bool lg_read_frames(reading *r) {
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
