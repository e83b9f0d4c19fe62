/* Which rows are held out, and what happened in them. */
#include "selection/cv/held_out.h"
#include "selection/measures/pairs.h"
#include "selection/subsample.h"

#include <stdlib.h>
#include <string.h>

/* Turns the units' numbers, which must not fall, into those of runs. */
static bool cut_runs(lg_held_out *held, const lg_units *units, lassogrid_error *error) {
    const bool is_labelled = held->resampling->fold_labels != NULL;
    held->folds =
        is_labelled ? units->count - 1 : lg_imin(held->resampling->folds, units->weighted - 1);
    const int64_t length = units->weighted / (held->folds + 1),
                  first = units->weighted - held->folds * length;
    for (int64_t i = 0, passed = 0; i < held->rows; i++) {
        const int32_t unit = units->of_row[i], before = i > 0 ? units->of_row[i - 1] : -1;
        if (unit < before) {
            return lg_fail(error, LASSOGRID_INVALID,
                           "forward folds need the rows in the order of time, but the label of row "
                           "%ld also came before another; sort the rows",
                           i);
        }
        passed += unit > before && units->size[unit] > 0;
        held->fold[i] = is_labelled       ? unit - 1
                        : passed <= first ? -1
                                          : (int32_t)((passed - first - 1) / length);
    }
    return true;
}

static bool deal_folds(lg_held_out *held, lassogrid_error *error) {
    const lassogrid_resampling *resampling = held->resampling;
    if (resampling->splits) {
        held->folds = resampling->folds;
        return true;
    }
    if (resampling->fold_labels && !resampling->forward) {
        held->folds = lg_number_labels(resampling->fold_labels, held->rows, held->fold, error);
        return held->folds > 1 || lg_fail(error, LASSOGRID_INVALID,
                                          "every row has fold label %ld, which leaves none to fit",
                                          resampling->fold_labels[0]);
    }
    lg_units units;
    const int64_t *labels = resampling->fold_labels ? resampling->fold_labels : resampling->groups;
    bool done = lg_find_units_to_split(&units, held->call, labels, "cross-validation");
    held->folds = lg_imin(resampling->folds, units.weighted);
    done = done && (resampling->forward
                        ? cut_runs(held, &units, error)
                        : lg_deal_folds(&units, held->folds, resampling->seed, held->fold, error));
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
        start[lg_imax(held->fold[i], 0)] += held->fold[i] >= 0;
    }
    for (int64_t fold = 0; fold < held->folds; fold++) {
        start[fold + 1] += start[fold];
    }
    for (int32_t i = (int32_t)held->rows - 1; i >= 0; i--) {
        if (held->fold[i] >= 0) {
            held->by_fold[--start[held->fold[i]]] = i;
        }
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

static bool count_tests(const lg_held_out *held, int64_t *count, lassogrid_error *error) {
    const double *weights = held->call->options.weights;
    for (int64_t fold = 0; fold < held->folds; fold++) {
        bool has[LASSOGRID_TESTS + 1] = {false};
        for (int64_t i = 0; i < held->rows; i++) {
            const lassogrid_use use = lg_use_of(held, fold, i);
            if (use > LASSOGRID_TESTS) {
                return lg_fail(error, LASSOGRID_INVALID,
                               "split %ld has %d for row %ld, which is not a lassogrid_use", fold,
                               (int)use, i);
            }
            has[use] |= !weights || weights[i] > 0;
            *count += use == LASSOGRID_TESTS;
        }
        if (!has[LASSOGRID_TRAINS] || !has[LASSOGRID_TESTS]) {
            return lg_fail(error, LASSOGRID_INVALID, "split %ld has no %s row of positive weight",
                           fold, has[LASSOGRID_TESTS] ? "training" : "test");
        }
    }
    return *count <= INT32_MAX ||
           lg_fail(error, LASSOGRID_INVALID,
                   "the splits have %ld test rows in all; they may have %d", *count, INT32_MAX);
}

static bool list_splits(lg_held_out *held, lassogrid_error *error) {
    int64_t count = 0;
    if (!count_tests(held, &count, error) ||
        !(held->by_fold = lg_allocate(error, count + held->folds + 1, sizeof *held->by_fold))) {
        return false;
    }
    int32_t *start = held->fold_start = held->by_fold + count;
    memset(held->fold, -1, (size_t)held->rows * sizeof *held->fold);
    start[0] = 0;
    for (int32_t fold = 0, next = 0; fold < held->folds; start[++fold] = next) {
        for (int32_t i = 0; i < held->rows; i++) {
            if (lg_use_of(held, fold, i) == LASSOGRID_TESTS) {
                held->overlaps |= held->fold[i] >= 0;
                held->fold[i] = fold;
                held->by_fold[next++] = i;
            }
        }
    }
    memset(held->fold, -1, held->overlaps ? (size_t)held->rows * sizeof *held->fold : 0);
    return true;
}

void lg_leave_out(const lg_held_out *held, int64_t fold, double *weights) {
    for (int64_t i = 0; i < held->rows; i++) {
        weights[i] = lg_use_of(held, fold, i) == LASSOGRID_TRAINS ? weights[i] : 0;
    }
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
              : held->fold && deal_folds(held, &job->error) &&
                    (held->resampling->splits ? list_splits : list_folds)(held, &job->error) &&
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
