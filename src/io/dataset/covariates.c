#include "io/dataset/covariates.h"

#include "io/dataset/fill.h"
#include "io/dataset/indicators.h"
#include "io/dataset/roles.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* ---- The request ---- */

static bool lend(lg_strings *list, char *item, lassogrid_error *error) {
    if (!lg_make_room((void **)&list->items, list->count, &list->capacity, sizeof item, error)) {
        return false;
    }
    list->items[list->count++] = item;
    return true;
}

/* An item is a column's name, or that and =LEVEL. */
static bool share_out(lg_strings items, lg_schema *columns, lg_strings *data,
                      lg_strings *covariates, lassogrid_error *error) {
    bool ok = true;
    for (int64_t k = 0; ok && k < items.count; k++) {
        int64_t whole = -1, stem = -1;
        char *name = strndup(items.items[k], strcspn(items.items[k], "="));
        ok = (name || lg_out_of_memory(error)) &&
             (!columns || (lg_schema_find_name(columns, items.items[k], &whole, error) &&
                           lg_schema_find_name(columns, name, &stem, error))) &&
             lend(whole >= 0 || stem >= 0 ? covariates : data, items.items[k], error);
        free(name);
    }
    return ok;
}

/* One file often holds the phenotypes and the covariates. */
static bool ignore_other_roles(const lg_data_request *whole, lg_schema *columns, lg_strings *ignore,
                               lassogrid_error *error) {
    lg_strings elsewhere = {0};
    bool ok = share_out(whole->targets, columns, &elsewhere, ignore, error);
    for (int role = LG_COLUMN_WEIGHT; ok && role < LG_USED_ROLES; role++) {
        ok = share_out(lg_columns_for(whole, role), columns, &elsewhere, ignore, error);
    }
    free(elsewhere.items);
    return ok;
}

/* Gives the part the model's features [first, end). */
static bool take_features(const lg_data_request *whole, int64_t first, int64_t end,
                          lg_request_part *part, lassogrid_error *error) {
    const lg_encodings *all = whole->encodings;
    lg_encodings *own = &part->encodings;
    *own = *all;
    own->items = lg_allocate_zeroed(1, all->count, sizeof *own->items, error);
    own->count = own->covariates = 0;
    own->means = all->means ? all->means + first : NULL;
    for (int64_t k = 0; own->items && k < all->count; k++) {
        const lg_encoding *text = &all->items[k];
        if (text->first_feature >= first && (text->first_feature < end || first > 0)) {
            own->items[own->count] = *text;
            own->items[own->count++].first_feature -= first;
        }
    }
    part->features = (lg_strings){whole->features->items + first, .count = end - first};
    part->request.features = &part->features;
    part->request.encodings = own;
    part->request.used = whole->used ? whole->used + first : NULL;
    return own->items != NULL;
}

bool lg_split_request(const lg_data_request *whole, lg_schema *columns, lg_request_part *data,
                      lg_request_part *covariates, lassogrid_error *error) {
    lg_data_request *ours = &data->request, *theirs = &covariates->request;
    *ours = *whole;
    ours->ignore = ours->categorical = ours->references = (lg_strings){0};
    *theirs = (lg_data_request){whole->covariates, .no_intercept = whole->no_intercept,
                                .missing = whole->missing, .no_target = true};
    const int64_t count = whole->features ? whole->features->count : 0;
    const int64_t first = count - (whole->features ? whole->encodings->covariates : 0);
    if (whole->features && columns && first == count) {
        return lg_refuse(error, "the model was fitted without --covariates, so it takes none");
    }
    const bool ok =
        share_out(whole->ignore, columns, &ours->ignore, &theirs->ignore, error) &&
        share_out(whole->categorical, columns, &ours->categorical, &theirs->categorical, error) &&
        share_out(whole->references, columns, &ours->references, &theirs->references, error) &&
        ignore_other_roles(whole, columns, &theirs->ignore, error) &&
        (!whole->features || (take_features(whole, 0, first, data, error) &&
                              take_features(whole, first, count, covariates, error)));
    covariates->encodings.numbered_columns = 0;
    return ok;
}

void lg_free_request_part(lg_request_part *part) {
    free(part->request.ignore.items);
    free(part->request.categorical.items);
    free(part->request.references.items);
    free(part->encodings.items);
}

/* ---- The values ---- */

/* Where gaps are filled, a row that the file lacks has no level. */
static void clear_absent_levels(const lg_held_matrix *x, const bool *is_text) {
    double *cells = x->allocation;
    for (int64_t j = 0; j < x->view.cols; j++) {
        for (int64_t i = 0; is_text[j] && i < x->view.rows; i++) {
            double *cell = &cells[i * x->view.cols + j];
            *cell = isnan(*cell) ? LG_NO_LEVEL : *cell;
        }
    }
}

static bool make_features(const lg_data_request *request, lg_frame *frame, const bool *dropped,
                          lg_dataset *own, lassogrid_error *error) {
    lg_schema *columns = &frame->columns;
    own->x = lg_move_matrix(&frame->values[LG_COLUMN_FEATURE]);
    bool *is_text = lg_allocate_zeroed(1, own->x.view.cols, sizeof *is_text, error);
    for (int64_t j = 0; is_text && j < columns->names.count; j++) {
        const lg_variable *column = &columns->items[j];
        if (column->role == LG_COLUMN_FEATURE) {
            is_text[column->slot] = column->levels.count || column->known;
        }
    }
    const bool ok =
        is_text && (request->features ? lg_strings_extend(&own->features, request->features, error)
                                      : lg_name_features(columns, &own->x, !request->no_intercept,
                                                         &own->features, &own->encodings, error) &&
                                            lg_note_encodings(columns->path, &own->encodings,
                                                              &own->notes, error));
    if (ok) {
        clear_absent_levels(&own->x, is_text);
    }
    free(is_text);
    return ok &&
           lg_expand_indicators(&own->x, request->features ? request->encodings : &own->encodings,
                                own->features.count, error) &&
           (request->missing != LG_MISSING_FILL || lg_fill_features(request, dropped, own, error));
}

/* A name must find one feature, in --penalty-factor and in new data. */
static bool check_names(const char *path, const lg_dataset *data, const lg_dataset *own,
                        lassogrid_error *error) {
    lg_name_index index = {0};
    bool ok = lg_index_names(&index, &own->features, error);
    for (int64_t j = 0; ok && j < data->features.count; j++) {
        ok = lg_find_name(&index, data->features.items[j]) < 0 ||
             lg_refuse(error, "%.200s: the covariate '%.80s' is a feature of the data too", path,
                       data->features.items[j]);
    }
    lg_name_index_free(&index);
    return ok;
}

static bool append_encodings(lg_dataset *data, lg_dataset *own, lassogrid_error *error) {
    lg_encodings *all = &data->encodings, *more = &own->encodings;
    const int64_t first = data->features.count, count = own->features.count;
    if (!lg_resize((void **)&all->items, all->count + more->count + 1, 1, sizeof *all->items,
                   error) ||
        (all->means && !lg_resize((void **)&all->means, first + count, 1, sizeof(double), error))) {
        return false;
    }
    for (int64_t k = 0; k < more->count; k++) {
        all->items[all->count] = more->items[k];
        all->items[all->count++].first_feature += first;
    }
    more->count = 0;
    if (all->means) {
        memcpy(all->means + first, more->means, (size_t)count * sizeof(double));
    }
    all->covariates = count;
    return true;
}

typedef struct {
    lg_sparse_builder builder;
    int64_t first;
} stacking;

static bool add_entry(void *context, int64_t i, int64_t j, double value) {
    const stacking *s = context;
    lg_sparse_add(&s->builder, i, s->first + j, value);
    return true;
}

static bool append_entries(lg_held_matrix *x, const lassogrid_matrix *more,
                           lassogrid_error *error) {
    const int64_t entries =
        x->view.entries +
        (more->layout == LASSOGRID_DENSE ? more->rows * more->cols : more->entries);
    lg_held_matrix both;
    stacking s = {lg_sparse_begin(&both, more->rows, x->view.cols + more->cols, entries, error), 0};
    if (!s.builder.value) {
        return false;
    }
    do {
        s.first = 0;
        lg_visit_values(&x->view, add_entry, &s);
        s.first = x->view.cols;
        lg_visit_values(more, add_entry, &s);
    } while (lg_sparse_end_pass(&s.builder));
    lg_release_matrix(x);
    *x = both;
    return true;
}

static bool add_covariate(void *context, int64_t i, int64_t j, double value) {
    const lg_held_matrix *x = context;
    x->covariates[i + j * x->view.rows] += value;
    return true;
}

static bool append_columns(lg_held_matrix *x, const lassogrid_matrix *more,
                           lassogrid_error *error) {
    if (!(x->covariates = lg_allocate_zeroed(more->rows, more->cols, sizeof(double), error))) {
        return false;
    }
    lg_visit_values(more, add_covariate, x);
    x->view.covariates = x->covariates;
    x->view.first_covariate = x->view.cols;
    x->view.covariate_stride = more->rows;
    x->view.cols += more->cols;
    return true;
}

bool lg_append_covariates(const lg_data_request *request, lg_frame *frame, const bool *dropped,
                          lg_dataset *data, lassogrid_error *error) {
    const char *path = frame->columns.path;
    lg_dataset own = {0};
    const bool ok = make_features(request, frame, dropped, &own, error) &&
                    lg_strings_extend(&data->notes, &own.notes, error) &&
                    lg_check_cells(path, &own.x.view, &own.features, data->dropped, error) &&
                    (request->features ||
                     (check_names(path, data, &own, error) && append_encodings(data, &own, error) &&
                      lg_strings_add(&data->notes, error, "%s: the covariates are %s", path,
                                     lg_list_names(&own.features).text))) &&
                    lg_strings_extend(&data->features, &own.features, error) &&
                    (data->x.view.layout == LASSOGRID_DENSE ? append_columns : append_entries)(
                        &data->x, &own.x.view, error);
    lg_release_matrix(&own.x);
    lg_strings_free(&own.features);
    lg_strings_free(&own.notes);
    lg_encodings_free(&own.encodings);
    return ok;
}
