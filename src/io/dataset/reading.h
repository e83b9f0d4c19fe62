/* What the steps of lg_dataset_read share. */
#ifndef LG_IO_DATASET_READING_H
#define LG_IO_DATASET_READING_H

#include "io/dataset/covariates.h"
#include "io/frame/pairing.h"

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

static inline bool has_covariates(const reading *r) {
    return r->covariate_part.request.path != NULL;
}

static inline bool has_frame(const reading *r, int role) {
    return r->supplied[role] && !r->with_y[role];
}

static inline lg_frame *frame_of(reading *r, int role) {
    return &r->frames[r->with_y[role] ? LG_COLUMN_TARGET : r->supplied[role] ? role : 0];
}

static inline lg_held_matrix *values_of(reading *r, int role) {
    return &frame_of(r, role)->values[role];
}

/* The role's first column, or −1. */
static inline int64_t column_of(reading *r, int role) {
    const lg_schema *columns = &frame_of(r, role)->columns;
    for (int64_t j = 0; columns->width[role] > 0; j++) {
        if ((int)columns->items[j].role == role) {
            return j;
        }
    }
    return -1;
}

static inline bool has_calls(const reading *r) {
    return r->frames[0].values[LG_COLUMN_FEATURE].view.type == LASSOGRID_BED;
}

/* ---- keys.c ---- */

/* lg_find_key for the data and a second file, with what the request says of their columns. */
bool lg_find_requested_key(reading *r, const lg_data_request *request, lg_frame *other,
                           lg_key *key);

/* ---- sources.c ---- */

/* Opens and fills every frame, and gives them all the rows of the first. */
bool lg_read_frames(reading *r);

/* ---- dropping.c ---- */

/* Leaves out a row of totals, and those with gaps that are not to be filled. */
bool lg_drop_unfit_rows(reading *r);

/* Empty rows that keep their places are rows of the file that X lacks. */
bool lg_restore_empty_rows(reading *r);

#endif
