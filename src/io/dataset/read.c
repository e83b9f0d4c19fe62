#include "io/dataset/classes.h"
#include "io/dataset/fill.h"
#include "io/dataset/indicators.h"
#include "io/dataset/reading.h"
#include "io/dataset/sides.h"
#include "io/dataset/targets.h"
#include "io/frame/plink.h"
#include "io/frame/samples.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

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
    bool ok = lg_read_frames(&r) && check_weights(&r) && lg_drop_unfit_rows(&r) && take_ids(&r) &&
              lg_restore_empty_rows(&r) &&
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
