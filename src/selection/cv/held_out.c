#include "selection/cv/held_out.h"

#include "selection/cv/curve.h"
#include "selection/cv/shared_gram.h"
#include "selection/partition.h"
#include "selection/prediction.h"
#include "selection/subsample.h"
#include "solvers/path/target.h"

#include <stdlib.h>
#include <string.h>

/* Which λ need out-of-fold predictions is known only at the end. Until then all the predictions,
 * or else the folds' paths, are kept if they fit in this many bytes or in half of X's. Paths go
 * first if they are sure to be the smaller, or to fit while predictions would cross a bus. A fold
 * that kept neither is solved again. */
static const double SMALL_BYTES = 64e6;
/* Folds whose errors are held at once. Processes must agree on it, whatever their threads. */
enum { FOLDS_PER_THREAD = 32, FOLDS_PER_PROCESS = 256 };

/* ---- Which rows ---- */

static bool deal_folds(lg_held_out *held, lassogrid_error *error) {
    const lassogrid_resampling *resampling = held->resampling;
    if (resampling->fold_labels) {
        held->folds = lg_number_labels(resampling->fold_labels, held->rows, held->fold, error);
        return held->folds > 1 || lg_fail(error, LASSOGRID_INVALID,
                                          "every row has fold label %ld, which leaves none to fit",
                                          resampling->fold_labels[0]);
    }
    lg_units units;
    const double *weights = held->call->options.weights;
    bool done = lg_find_units(&units, held->rows, resampling->groups, weights, error) &&
                lg_check_units(&units, resampling, "cross-validation", error);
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

bool lg_open_held_out(lg_held_out *held) {
    lg_job *job = &held->call->job;
    const lassogrid_matrix *x = held->resampling->validation_x, *y = held->resampling->validation_y;
    const lg_backend_config config = {
        .threads = 1, .error = &job->error, .poll = lg_report_progress, .poll_context = job};
    held->rows = x ? x->rows : held->call->x.rows;
    held->unit = lg_error_unit(held->call->y);
    if (x) {
        held->validation_x = *x;
        held->validation_y = *y;
        if (!lg_attach_reader(&held->call->reader, &held->validation_x, &job->error) ||
            !lg_attach_reader(&held->call->reader, &held->validation_y, &job->error)) {
            return false;
        }
        held->unit = lg_min(held->unit, lg_error_unit(&held->validation_y));
        return lg_open_rows(&held->validation_x, &held->transposed, &config) &&
               lg_check_finite(&held->validation_y, "y", &job->error);
    }
    held->fold = lg_allocate(&job->error, held->rows, sizeof *held->fold);
    return held->fold && deal_folds(held, &job->error) && list_folds(held, &job->error) &&
           lg_copy_rows(&held->call->x, &held->transposed, &config);
}

void lg_close_held_out(lg_held_out *held) {
    free(held->fold);
    free(held->by_fold);
    lg_free_sparse(&held->transposed);
}

/* ---- One fold ---- */

/* `grid` holds λ on the scale of all the rows, or radii. */
static lassogrid_result *solve_fold(const lg_held_out *held, const lg_problem *whole,
                                    const lassogrid_options *options, lg_worker *worker,
                                    int64_t fold, const double *grid, int64_t count) {
    const lg_sample held_out = lg_held_sample(held, fold);
    lg_subsample part;
    lassogrid_result *result = NULL;
    if (lg_begin_subsample(&part, options, held->rows, grid, count, worker)) {
        for (int64_t i = 0; i < held_out.count; i++) {
            part.weights[lg_sample_row(&held_out, i)] = 0;
        }
        part.whole_mass = held->resampling->same_lambda ? 0 : part.whole_mass;
        const bool own_gram =
            !whole && lg_gram_up_front(&worker->backend->rates, &held->call->size);
        if (lg_stage_subsample(&part, &held->call->x, held->call->y, own_gram) &&
            (!whole || lg_share_gram(&part.problem, whole, &held_out))) {
            result = lg_solve_target(worker->job, lg_request_of(&part.problem), NULL);
        }
    }
    lg_end_subsample(&part);
    return result;
}

/* `values` has `width` of them for each row of X. */
static bool serialise_by_row(const lg_held_out *held, int64_t fold, double *values, int64_t width,
                             lg_packet *packet) {
    const lg_sample sample = lg_held_sample(held, fold);
    for (int64_t i = 0; i < sample.count; i++) {
        lg_serialise(packet, values + lg_sample_row(&sample, i) * width, width, sizeof *values);
    }
    return packet->error->status == LASSOGRID_OK;
}

/* ---- The errors ---- */

/* A batch of tasks, which run through the folds of one curve after another. */
typedef struct {
    lg_held_out *held;
    const lg_problem *whole;
    lg_errors *curves;
    int64_t first;
    lg_matrix squares; /* a column for each task: its unconverged λ, then its errors */
} batch;

static lg_errors *curve_of(const batch *b, int64_t task) {
    return &b->curves[(b->first + task) / b->held->folds];
}

static int64_t fold_of(const batch *b, int64_t task) { return (b->first + task) % b->held->folds; }

static double room_to_keep(const lg_held_out *held) {
    return lg_max(SMALL_BYTES, 4 * held->call->size.values);
}

static double path_bytes(const lg_held_out *held, int64_t count, double coefficients) {
    return 12 * coefficients + 80 * (double)count + 8 * (double)held->call->x.cols;
}

static bool make_room_to_predict(const lg_held_out *held, lg_errors *errors) {
    if (!errors->predictions) {
        errors->predictions =
            lg_allocate(&held->call->job.error, errors->count * held->rows, sizeof(double));
    }
    return errors->predictions != NULL;
}

static int64_t key_of_fold(void *context, int64_t task) {
    return lg_piece_key(LG_PIECE_FOLD, curve_of(context, task)->group, fold_of(context, task));
}

static bool serialise_fold(void *context, int64_t task, lg_packet *packet) {
    const batch *b = context;
    const lg_held_out *held = b->held;
    lg_errors *errors = curve_of(b, task);
    lg_kept_fold *kept = &errors->kept[fold_of(b, task)];
    uint8_t has[2] = {kept->is_predicted, kept->path != NULL};
    double *column = lg_column(b->squares, task);
    if (!lg_serialise(packet, column, 1 + errors->count, sizeof *column) ||
        !lg_check_packet(packet, column[0] >= 0 && column[0] <= (double)errors->count) ||
        !lg_serialise_one(packet, &has)) {
        return false;
    }
    kept->is_predicted = has[0];
    if (kept->is_predicted) {
        return make_room_to_predict(held, errors) &&
               serialise_by_row(held, fold_of(b, task), errors->predictions, errors->count, packet);
    }
    return !has[1] || (lg_serialise_result(packet, &kept->path, held->call->x.cols) &&
                       lg_check_packet(packet, kept->path->count == errors->count));
}

static void measure_fold(const batch *b, lg_worker *worker, int64_t task, lassogrid_result *path) {
    const lg_held_out *held = b->held;
    const lg_errors *errors = curve_of(b, task);
    double *column = lg_column(b->squares, task);
    column[0] = (double)path->report.unconverged;
    lg_prediction predicting = {.config = &worker->backend->config,
                                .solutions = &path->view,
                                .models = {0, errors->count},
                                .sample = lg_held_sample(held, fold_of(b, task)),
                                .predictions = errors->predictions,
                                .y = held->call->y,
                                .weights = errors->options->weights,
                                .unit = held->unit,
                                .squares = column + 1,
                                .backend = worker->backend};
    predicting.mass = lg_sample_mass(&predicting.sample, predicting.weights);
    lg_predict(&predicting);
    const double bytes = path_bytes(held, errors->count, (double)path->coef_start[errors->count]);
    lg_kept_fold *kept = &errors->kept[fold_of(b, task)];
    kept->is_predicted = errors->predictions != NULL;
    kept->path =
        !kept->is_predicted && bytes * (double)held->folds <= room_to_keep(held) ? path : NULL;
    lg_finish_task(worker->round, worker->job, task, NULL);
    if (!kept->path || !lg_leads(worker->job)) {
        kept->path = NULL;
        lassogrid_result_free(path);
    }
}

static void measure_in_worker(lg_worker *worker, void *context) {
    const batch *b = context;
    for (int64_t task = 0; lg_next_task(worker, &task);) {
        const lg_errors *errors = curve_of(b, task);
        lassogrid_result *path = solve_fold(b->held, b->whole, errors->options, worker,
                                            fold_of(b, task), errors->grid, errors->count);
        if (path) {
            measure_fold(b, worker, task, path);
        }
    }
}

static bool open_errors(const lg_held_out *held, lg_errors *errors) {
    errors->kept = lg_allocate(&held->call->job.error, held->folds, sizeof *errors->kept);
    if (!errors->kept) {
        return false;
    }
    memset(errors->kept, 0, (size_t)held->folds * sizeof *errors->kept);
    memset(errors->mean, 0, (size_t)errors->count * sizeof(double));
    memset(errors->se, 0, (size_t)errors->count * sizeof(double));
    const double count = (double)errors->count;
    const double paths =
        (double)held->folds * path_bytes(held, errors->count, count * (double)held->call->x.cols);
    const bool would_cross = lg_resident(held->call->backend, &held->call->x) != NULL;
    return 8 * count * (double)held->rows > lg_min(paths, room_to_keep(held)) ||
           (would_cross && paths <= room_to_keep(held)) || make_room_to_predict(held, errors);
}

void lg_free_errors(const lg_held_out *held, lg_errors *errors) {
    for (int64_t fold = 0; errors->kept && fold < held->folds; fold++) {
        lassogrid_result_free(errors->kept[fold].path);
    }
    free(errors->kept);
    free(errors->predictions);
    *errors = (lg_errors){0};
}

/* Until the last, `se` holds the variance. */
static void add_fold(const batch *b, int64_t task) {
    lg_errors *errors = curve_of(b, task);
    const lg_sample sample = lg_held_sample(b->held, fold_of(b, task));
    const double mass = lg_sample_mass(&sample, errors->options->weights);
    const double *column = lg_column(b->squares, task), *squares = column + 1;
    errors->unconverged += (int64_t)column[0];
    errors->mass += mass;
    lg_add_fold(errors->mean, errors->se, squares, errors->count, mass / errors->mass);
    for (int64_t i = 0; errors->by_fold && i < errors->count; i++) {
        errors->by_fold[fold_of(b, task) * errors->count + i] =
            squares[i] / b->held->unit / b->held->unit;
    }
}

bool lg_measure_folds(lg_held_out *held, const lg_problem *whole, lg_errors *curves,
                      int64_t count) {
    lg_call *call = held->call;
    lg_job *job = &call->job;
    const int64_t processes = lg_processes(job), tasks = count * held->folds;
    const int64_t most = lg_imin(tasks, processes > 1 ? FOLDS_PER_PROCESS * processes
                                                      : (int64_t)FOLDS_PER_THREAD * call->threads);
    int64_t rows = 0;
    for (int64_t i = 0; i < count && open_errors(held, &curves[i]); i++) {
        rows = lg_imax(rows, 1 + curves[i].count);
    }
    double *room = lg_allocate(&job->error, rows * most, sizeof *room);
    batch b = {held, whole, curves, 0, lg_dense(room, rows, most)};
    bool going = room != NULL;
    for (; going && b.first < tasks; b.first += most) {
        lg_round round = {lg_imin(most, tasks - b.first),
                          &b,
                          key_of_fold,
                          .serialise = serialise_fold,
                          .are_sweeps = true,
                          .have_grams = whole != NULL};
        going = lg_run_round(call, &round, measure_in_worker);
        for (int64_t task = 0; going && lg_leads(job) && task < round.count; task++) {
            add_fold(&b, task);
        }
    }
    for (int64_t i = 0; going && i < count; i++) {
        lg_finish_errors(curves[i].mean, curves[i].se, curves[i].count, held->folds, held->unit);
    }
    free(room);
    return going;
}

bool lg_measure_validation(const lg_held_out *held, const lassogrid_solutions *path,
                           lg_errors *errors) {
    lg_prediction predicting = {.config = &held->call->backend->config,
                                .solutions = path,
                                .models = {0, errors->count},
                                .sample = lg_held_sample(held, 0),
                                .y = &held->validation_y,
                                .mass = (double)held->rows,
                                .unit = held->unit,
                                .squares = errors->mean,
                                .fourths = errors->se,
                                .backend = held->call->backend};
    if (!lg_predict(&predicting)) {
        return false;
    }
    for (int64_t i = 0; i < errors->count; i++) {
        errors->se[i] = lg_max(0, errors->se[i] - errors->mean[i] * errors->mean[i]);
    }
    lg_finish_errors(errors->mean, errors->se, errors->count, held->rows, held->unit);
    return true;
}

/* ---- The predictions ---- */

static bool predict_at(const lg_held_out *held, lg_backend *backend, int64_t fold,
                       const lassogrid_solutions *path, int64_t row, double *predictions) {
    lg_prediction predicting = {.config = &backend->config,
                                .solutions = path,
                                .models = {row, 1},
                                .sample = lg_held_sample(held, fold),
                                .predictions = predictions,
                                .backend = backend};
    return lg_predict(&predicting);
}

typedef struct {
    const lg_held_out *held;
    const lg_problem *whole;
    const lg_errors *errors;
    const int64_t *at;
    double *const *predictions;
    double chosen[2];
    int32_t *again; /* the folds that kept nothing */
    int64_t count;  /* of those */
} choice;

static void predict_from_kept(lg_worker *worker, void *context) {
    const choice *c = context;
    const lg_errors *errors = c->errors;
    for (int64_t fold = 0; lg_next_task(worker, &fold);) {
        const lg_kept_fold *kept = &errors->kept[fold];
        const lg_sample sample = lg_held_sample(c->held, fold);
        for (int i = 0; i < 2; i++) {
            if (kept->path) {
                predict_at(c->held, worker->backend, fold, &kept->path->view, c->at[i],
                           c->predictions[i]);
            }
            for (int64_t place = 0; kept->is_predicted && place < sample.count; place++) {
                const int64_t row = lg_sample_row(&sample, place);
                c->predictions[i][row] = errors->predictions[row * errors->count + c->at[i]];
            }
        }
    }
}

static void predict_again(lg_worker *worker, void *context) {
    const choice *c = context;
    for (int64_t task = 0; lg_next_task(worker, &task);) {
        lassogrid_result *path =
            solve_fold(c->held, c->whole, c->errors->options, worker, c->again[task], c->chosen, 2);
        for (int i = 0; path && i < 2; i++) {
            predict_at(c->held, worker->backend, c->again[task], &path->view, i, c->predictions[i]);
        }
        lassogrid_result_free(path);
        lg_finish_task(worker->round, worker->job, task, NULL);
    }
}

static int64_t key_of_predictions(void *context, int64_t task) {
    const choice *c = context;
    return lg_piece_key(LG_PIECE_PREDICTIONS, c->errors->group, c->again[task]);
}

static bool serialise_predictions(void *context, int64_t task, lg_packet *packet) {
    const choice *c = context;
    return serialise_by_row(c->held, c->again[task], c->predictions[0], 1, packet) &&
           serialise_by_row(c->held, c->again[task], c->predictions[1], 1, packet);
}

static bool serialise_choice(void *context, lg_packet *packet) {
    choice *c = context;
    bool fits = lg_serialise_one(packet, &c->chosen) &&
                lg_serialise_count(packet, &c->count, c->held->folds) &&
                lg_serialise(packet, c->again, c->count, sizeof *c->again);
    for (int64_t i = 0; fits && i < c->count; i++) {
        fits = (uint32_t)c->again[i] < c->held->folds;
    }
    return lg_check_packet(packet, fits);
}

static bool predict_folds(choice *c) {
    lg_call *call = c->held->call;
    lg_job *job = &call->job;
    if (lg_leads(job)) {
        for (int32_t fold = 0; fold < c->held->folds; fold++) {
            c->again[c->count] = fold;
            c->count += !c->errors->kept[fold].path && !c->errors->kept[fold].is_predicted;
        }
        c->chosen[0] = c->errors->grid[c->at[0]];
        c->chosen[1] = c->errors->grid[c->at[1]];
    }
    if (!lg_agree(job, lg_piece_key(LG_PIECE_CHOICE, c->errors->group, 0), serialise_choice, c)) {
        return false;
    }
    /* Copying is quick. */
    lg_round kept = {c->held->folds, c, .in_turn = c->errors->predictions != NULL};
    lg_round again = {c->count,           c,
                      key_of_predictions, .serialise = serialise_predictions,
                      .are_sweeps = true, .have_grams = c->whole != NULL};
    return (!lg_leads(job) || lg_run_round(call, &kept, predict_from_kept)) &&
           (c->count == 0 || lg_run_round(call, &again, predict_again));
}

bool lg_predict_held_out(lg_held_out *held, const lg_problem *whole, const lg_errors *errors,
                         const lassogrid_solutions *path, const int64_t at[2],
                         double *const predictions[2]) {
    lg_call *call = held->call;
    if (held->folds == 0) {
        return !lg_leads(&call->job) ||
               (predict_at(held, call->backend, 0, path, at[0], predictions[0]) &&
                predict_at(held, call->backend, 0, path, at[1], predictions[1]));
    }
    choice c = {held,        whole,
                errors,      at,
                predictions, .again = lg_allocate(&call->job.error, held->folds, sizeof(int32_t))};
    const bool done = c.again && predict_folds(&c);
    free(c.again);
    return done;
}
