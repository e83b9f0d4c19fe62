/* lassogrid_cv and lassogrid_keep. */
#include "api/check.h"
#include "api/dispatch.h"
#include "api/footprint.h"
#include "selection/cv/cv.h"
#include "selection/subsample.h"
#include "selection/targets/targets.h"

#define REFUSE(...) lg_fail(&a->call.job.error, LASSOGRID_INVALID, __VA_ARGS__)

typedef struct {
    lg_call call;
    lassogrid_resampling resampling;
    lg_held_out held;
    lassogrid_validation **validations;
    lassogrid_choice choice;
    lassogrid_models *models;
} arguments;

static bool check_column(arguments *a, const void *training, const void *held, const char *name) {
    return !training || held ||
           REFUSE("the training data has %s, so the validation data needs that too", name);
}

static bool check_validation(arguments *a) {
    const lassogrid_resampling *r = &a->resampling;
    const lassogrid_options *options = &a->call.options;
    lassogrid_error *error = &a->call.job.error;
    if (!lg_check_validation(r, options, &a->call.x, error) ||
        !lg_check_measure(options->family, r->measure, error)) {
        return false;
    }
    return !r->validation_y ||
           ((r->validation_y->cols == a->call.y->cols ||
             REFUSE("in the validation data, y has %ld columns, but %ld in the training data",
                    r->validation_y->cols, a->call.y->cols)) &&
            check_column(a, a->call.offset_y ? a->call.offset_y : options->offset,
                         r->validation_offset, "an offset") &&
            check_column(a, options->event, r->validation_event, "event") &&
            check_column(a, options->start, r->validation_start, "start") &&
            check_column(a, options->strata, r->validation_strata, "strata"));
}

/* Validation data need not have every class. */
static bool count_classes(lg_call *call) {
    lg_outcomes outcomes = {0};
    if (call->options.family == LASSOGRID_MULTINOMIAL &&
        lg_read_outcomes(&outcomes, &call->options, call->y, &call->job.error)) {
        call->options.n_classes = outcomes.outputs;
    }
    free(outcomes.y);
    return call->job.error.status == LASSOGRID_OK;
}

/* Whether selection/targets can take its targets. */
static bool suits_batches(const arguments *a) {
    return lg_holds_squares(&a->held) && !lg_is_curved(&a->call.options);
}

static bool open_held_out(arguments *a) {
    lg_call *call = &a->call;
    a->held = (lg_held_out){.call = call, .resampling = &a->resampling};
    if (!lg_open_held_out(&a->held)) {
        return a->resampling.validation_x && lg_blame_validation(&call->job.error);
    }
    const int64_t curves = a->resampling.l1_ratios ? a->resampling.n_l1_ratios : 1;
    const int64_t models = lg_count_models(&call->options, call->y);
    call->sweeps = (a->held.folds + 1) * models;
    call->progress.total = call->options.n_lambdas * curves * call->sweeps;
    return !call->job.ledger || (suits_batches(a) && !a->held.overlaps) ||
           curves * models <= LG_MOST_SAVED_CURVES ||
           REFUSE("the targets have %ld curves in all; ranks and checkpoints take at most %d",
                  curves * models, LG_MOST_SAVED_CURVES);
}

/* One target is a batch too if ridge may have a closed form for leaving one row out. */
static bool is_batched(const arguments *a) {
    return suits_batches(a) && !a->held.overlaps &&
           (a->call.y->cols > 1 ||
            (!a->resampling.l1_ratios && lg_may_have_closed_form(&a->held, &a->call.options)));
}

static void drop_validations(lassogrid_validation **validations, int64_t count) {
    for (int64_t t = 0; t < count; t++) {
        lassogrid_validation_free(validations[t]);
        validations[t] = NULL;
    }
}

static bool validate_in_turn(arguments *a) {
    lg_call *call = &a->call;
    lassogrid_error *error = &call->job.error;
    const lassogrid_matrix *all = call->y, all_held = a->held.validation_y;
    bool going = lg_check_finite(all, "y", error);
    call->size.targets = 1;
    for (int64_t t = 0; going && t < all->cols; t++) {
        const lassogrid_matrix y = lg_targets_of(all, (lg_range){t, 1});
        call->y = &y;
        if (a->held.folds == 0) {
            a->held.validation_y = lg_targets_of(&all_held, (lg_range){t, 1});
        }
        if (lg_aim_held_out(&a->held) || (a->held.folds == 0 && lg_blame_validation(error))) {
            a->validations[t] = lg_cross_validate(&a->held, t);
        }
        going = error->status == LASSOGRID_OK || lg_blame(error, "in column %ld of y", t);
    }
    call->y = all;
    call->size.targets = all->cols;
    a->held.validation_y = all_held;
    drop_validations(a->validations, going ? 0 : all->cols);
    return going;
}

static bool validate(void *context) {
    arguments *a = context;
    lg_call *call = &a->call;
    if (!is_batched(a) && lg_count_models(&call->options, call->y) == 1) {
        *a->validations = lg_cross_validate(&a->held, 0);
        return call->job.error.status == LASSOGRID_OK;
    }
    return !is_batched(a) ||
                   (!call->job.ledger && lg_targets_take_turns(call->backend, &call->size,
                                                               &call->options, a->held.folds))
               ? validate_in_turn(a)
               : lg_validate_many(&a->held, a->validations);
}

lassogrid_status lassogrid_cv(const lassogrid_matrix *x, const lassogrid_matrix *y,
                              const lassogrid_options *options,
                              const lassogrid_resampling *resampling,
                              lassogrid_validation **validation, lassogrid_error *error) {
    arguments a = {.resampling = resampling ? *resampling : lassogrid_default_resampling(),
                   .validations = validation};
    lassogrid_error *failure = &a.call.job.error;
    const bool valid = lg_begin_call(&a.call, x, y, options);
    const int64_t count = !validation ? 0 : valid ? lg_count_models(&a.call.options, y) : 1;
    for (int64_t t = 0; t < count; t++) {
        validation[t] = NULL;
    }
    if (valid && lg_check_given(validation, "validation", failure) && check_validation(&a) &&
        count_classes(&a.call) && lg_cv_fits(&a.call, &a.resampling) && open_held_out(&a)) {
        a.call.least_gpu_flops = is_batched(&a) ? lg_least_gpu_flops_for_targets : NULL;
        lg_run_call(&a.call, validate, &a);
    }
    if (failure->status != LASSOGRID_OK) { /* a GPU can fail as it closes */
        drop_validations(validation, count);
    }
    const double *offset = a.resampling.validation_x ? a.resampling.validation_offset
                           : options                 ? options->offset
                                                     : NULL;
    for (int64_t t = 0; t < count && validation[t]; t++) {
        lg_present_validation(validation[t], &a.held, offset);
    }
    lg_close_held_out(&a.held);
    return lg_end_call(&a.call, error);
}

static bool check_choice(arguments *a) {
    const lassogrid_options *options = &a->call.options;
    if (!lg_refuse_families(&a->call, "keep")) {
        return false;
    }
    if (a->resampling.measure == LASSOGRID_MEASURE_MAE) {
        return REFUSE("keep chooses by the squared error, not by measure mae");
    }
    if ((unsigned)a->choice > LASSOGRID_KEEP_EACH) {
        return REFUSE("the choice to keep is %d, which is not a lassogrid_choice", (int)a->choice);
    }
    if (a->choice == LASSOGRID_KEEP_ONLY && options->n_lambdas != 1) {
        return REFUSE("the grid has %ld λ, so a choice must say which to keep", options->n_lambdas);
    }
    if (a->choice == LASSOGRID_KEEP_EACH) {
        return (options->lambdas && options->n_lambdas == a->call.y->cols) ||
               REFUSE("a λ for each target needs lambdas, with one for each of y's %ld columns",
                      a->call.y->cols);
    }
    return a->choice != LASSOGRID_KEEP_POOLED ||
           (options->lambdas && !a->resampling.l1_ratios &&
            options->max_nonzeros >= a->call.x.cols) ||
           REFUSE("one λ for all targets needs lambdas, and takes no l1_ratios or max_nonzeros");
}

static void deal_lambdas(lg_call *call) {
    const double *largest = call->own_lambdas = call->options.lambdas;
    for (int64_t t = 0; t < call->y->cols; t++) {
        largest = call->own_lambdas[t] > *largest ? &call->own_lambdas[t] : largest;
    }
    call->options.lambdas = largest;
    call->options.n_lambdas = 1;
    call->progress.total = call->y->cols;
}

static bool keep(void *context) {
    arguments *a = context;
    lassogrid_models_free(a->models);
    a->models = lg_keep_models(&a->call, a->held.call ? &a->held : NULL, a->choice);
    return a->call.job.error.status == LASSOGRID_OK;
}

lassogrid_status lassogrid_keep(const lassogrid_matrix *x, const lassogrid_matrix *y,
                                const lassogrid_options *options,
                                const lassogrid_resampling *resampling, lassogrid_choice choice,
                                lassogrid_models **models, lassogrid_error *error) {
    arguments a = {.resampling = resampling ? *resampling : lassogrid_default_resampling(),
                   .choice = choice};
    lassogrid_error *failure = &a.call.job.error;
    const bool holds_rows_out = choice >= LASSOGRID_KEEP_MIN && choice <= LASSOGRID_KEEP_POOLED;
    if (lg_begin_call(&a.call, x, y, options) && lg_check_given(models, "models", failure) &&
        check_choice(&a) && lg_keep_fits(&a.call) &&
        (!holds_rows_out || (check_validation(&a) && open_held_out(&a)))) {
        if (choice == LASSOGRID_KEEP_EACH) {
            deal_lambdas(&a.call);
        }
        a.call.least_gpu_flops = lg_least_gpu_flops_for_targets;
        lg_run_call(&a.call, keep, &a);
    }
    if (failure->status != LASSOGRID_OK) {
        lassogrid_models_free(a.models);
        a.models = NULL;
    }
    lg_close_held_out(&a.held);
    if (models) {
        *models = a.models;
    }
    return lg_end_call(&a.call, error);
}
