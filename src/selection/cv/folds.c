/* Which rows are held out, and what happened in them. */
#include "selection/cv/held_out.h"
#include "selection/measures/pairs.h"
#include "selection/subsample.h"

#include <stdlib.h>
#include <string.h>

static bool deal_folds(lg_held_out *held, lassogrid_error *error) {
    const lassogrid_resampling *resampling = held->resampling;
    if (resampling->fold_labels) {
        held->folds = lg_number_labels(resampling->fold_labels, held->rows, held->fold, error);
        return held->folds > 1 || lg_fail(error, LASSOGRID_INVALID,
                                          "every row has fold label %ld, which leaves none to fit",
                                          resampling->fold_labels[0]);
    }
    lg_units units;
    bool done = lg_find_units_to_split(&units, held->call, resampling->groups, "cross-validation");
    held->folds = lg_imin(resampling->folds, units.weighted);
    done = done && lg_deal_folds(&units, held->folds, resampling->seed, held->fold, error);
    lg_free_units(&units);
    return done;
}

static bool list_folds(lg_held_out *held, lassogrid_error *error) {
    held->by_fold = lg_allocate(error, held->rows + held->folds + 1, sizeof *held->by_fold);
    if (!held->by_fold) {
        return false;
    }
    int32_t *start = held->fold_start = held->by_fold + held->rows;
    memset(start, 0, (size_t)(held->folds + 1) * sizeof *start);
    for (int64_t i = 0; i < held->rows; i++) {
        start[held->fold[i]]++;
    }
    for (int64_t fold = 0; fold < held->folds; fold++) {
        start[fold + 1] += start[fold];
    }
    for (int32_t i = (int32_t)held->rows - 1; i >= 0; i--) {
        held->by_fold[--start[held->fold[i]]] = i;
    }
    const int64_t *labels = held->resampling->fold_labels;
    for (int64_t fold = 0; labels && fold < held->folds; fold++) {
        const lg_sample sample = lg_held_sample(held, fold);
        if (lg_sample_mass(&sample, held->call->options.weights) == 0) {
            return lg_fail(
                error, LASSOGRID_INVALID,
                "the rows with fold label %ld all have weight 0, so that fold has no error",
                labels[sample.list[0]]);
        }
    }
    return true;
}

static bool open_validation(lg_held_out *held, const lg_backend_config *config) {
    const lassogrid_resampling *resampling = held->resampling;
    lassogrid_matrix *y = &held->validation_y;
    held->validation_x = *resampling->validation_x;
    *y = *resampling->validation_y;
    if (!lg_attach_reader(&held->call->reader, &held->validation_x, config->error) ||
        !lg_attach_reader(&held->call->reader, y, config->error) ||
        !lg_open_rows(&held->validation_x, &held->transposed, config) ||
        !lg_check_finite(y, "y", config->error)) {
        return false;
    }
    if (held->call->options.family == LASSOGRID_GAUSSIAN && resampling->validation_offset) {
        held->offset_y = lg_take_off_offset(y, resampling->validation_offset, config->error);
        *y = lg_view_of(lg_dense(held->offset_y, y->rows, y->cols));
    }
    return config->error->status == LASSOGRID_OK;
}

bool lg_open_held_out(lg_held_out *held) {
    lg_job *job = &held->call->job;
    const lassogrid_matrix *x = held->resampling->validation_x;
    const lg_backend_config config = {
        .threads = 1, .error = &job->error, .poll = lg_report_progress, .poll_context = job};
    held->rows = x ? x->rows : held->call->x.rows;
    held->fold = x ? NULL : lg_allocate(&job->error, held->rows, sizeof *held->fold);
    return (x ? open_validation(held, &config)
              : held->fold && deal_folds(held, &job->error) && list_folds(held, &job->error) &&
                    lg_copy_rows(&held->call->x, &held->transposed, &config)) &&
           lg_aim_held_out(held);
}

/* Rows of different folds are never paired, as different models predicted them. */
static bool check_pairs(const lg_held_out *held, lassogrid_error *error) {
    for (int64_t fold = 0; fold < lg_imax(held->folds, 1); fold++) {
        const lg_sample sample = lg_held_sample(held, fold);
        lassogrid_error cause = {0};
        if (!lg_check_pairs(&held->outcomes, &sample, &cause)) {
            return held->folds == 0 || cause.status != LASSOGRID_INVALID
                       ? lg_fail(error, cause.status, "%s", cause.message)
                       : lg_fail(
                             error, LASSOGRID_INVALID,
                             "%.200s in each fold, but the fold of row %ld, with %ld row%s, falls "
                             "short; use fewer folds, or another measure",
                             cause.message, lg_sample_row(&sample, 0), sample.count,
                             sample.count > 1 ? "s" : "");
        }
    }
    return true;
}

static lassogrid_options options_of_held_rows(const lg_held_out *held) {
    const lassogrid_resampling *resampling = held->resampling;
    lassogrid_options options = held->call->options;
    if (held->folds == 0) {
        options.weights = NULL;
        options.offset = held->offset_y ? NULL : resampling->validation_offset;
        options.event = resampling->validation_event;
        options.start = resampling->validation_start;
        options.strata = resampling->validation_strata;
    }
    return options;
}

bool lg_aim_held_out(lg_held_out *held) {
    lassogrid_error *error = &held->call->job.error;
    const lg_range first = {0, lg_held_targets(held)};
    const lassogrid_matrix fitted = lg_targets_of(held->call->y, first);
    const lassogrid_matrix y = held->folds > 0 ? fitted : lg_targets_of(&held->validation_y, first);
    if (lg_holds_squares(held)) {
        held->unit = lg_error_unit(&fitted);
        held->unit = held->folds > 0 ? held->unit : lg_min(held->unit, lg_error_unit(&y));
        return true;
    }
    const lassogrid_options options = options_of_held_rows(held);
    held->unit = 1;
    free(held->outcomes.y);
    return lg_read_outcomes(&held->outcomes, &options, &y, error) &&
           (!lg_counts_pairs(held->resampling->measure) || check_pairs(held, error));
}

void lg_close_held_out(lg_held_out *held) {
    free(held->fold);
    free(held->by_fold);
    free(held->offset_y);
    free(held->outcomes.y);
    lg_free_sparse(&held->transposed);
}
