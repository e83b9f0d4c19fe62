#include "selection/cv/held_out.h"

#include "selection/cv/curve.h"
#include "selection/cv/shared_gram.h"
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

/* ---- One fold ---- */

/* `grid` holds λ on the scale of all the rows, or radii. */
static lassogrid_result *solve_fold(const lg_held_out *held, const lg_problem *whole,
                                    const lassogrid_options *options, lg_worker *worker,
                                    int64_t fold, const double *grid, int64_t count) {
    const lg_sample held_out = lg_held_sample(held, fold);
    lg_subsample part;
    lassogrid_result *result = NULL;
    if (lg_begin_subsample(&part, options, held->rows, grid, count, worker)) {
        lg_leave_out(held, fold, part.weights);
        part.whole_mass = held->resampling->same_lambda ? 0 : part.whole_mass;
        const bool own_gram = !whole && options->family == LASSOGRID_GAUSSIAN &&
                              lg_gram_up_front(&worker->backend->rates, &held->call->size);
        if (lg_stage_subsample(&part, &held->call->x, held->call->y, own_gram) &&
            (!whole || lg_share_gram(&part.problem, whole, &held_out))) {
            result = lg_solve_target(worker->job, lg_request_of(&part.problem), NULL);
        }
    }
    lg_end_subsample(&part);
    if (!result && options->family != LASSOGRID_GAUSSIAN) {
        lg_blame(&worker->job->error, "without the fold of row %ld", lg_sample_row(&held_out, 0));
        lg_advise_on_rare_target(held->call, &worker->job->error);
    }
    return result;
}

/* `values` has the outputs of so many models for each row of X. */
static bool serialise_by_row(const lg_held_out *held, int64_t fold, double *values, int64_t models,
                             lg_packet *packet) {
    const int64_t width = models * lg_held_outputs(held);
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
    return 12 * coefficients + (double)(count * (64 + 16 * lg_held_outputs(held))) +
           8 * (double)held->call->x.cols;
}

static bool make_room_to_predict(const lg_held_out *held, lg_errors *errors) {
    if (!errors->predictions) {
        errors->predictions =
            lg_allocate(&held->call->job.error, errors->count * lg_held_outputs(held) * held->rows,
                        sizeof(double));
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
                       lg_check_packet(packet, kept->path->count == errors->count &&
                                                   kept->path->outputs == lg_held_outputs(held)));
}

static void measure_fold(const batch *b, lg_worker *worker, int64_t task, lassogrid_result *path) {
    const lg_held_out *held = b->held;
    const lg_errors *errors = curve_of(b, task);
    double *column = lg_column(b->squares, task);
    column[0] = (double)path->report.unconverged;
    lg_find_fold_errors(held, worker->backend, fold_of(b, task), &path->view, errors->predictions,
                        column + 1);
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
    const double count = (double)(errors->count * lg_held_outputs(held));
    const double paths =
        (double)held->folds * path_bytes(held, errors->count, count * (double)held->call->x.cols);
    const bool would_cross = lg_resident(held->call->backend, &held->call->x) != NULL;
    return held->overlaps || 8 * count * (double)held->rows > lg_min(paths, room_to_keep(held)) ||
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
    const int64_t outputs = lg_held_outputs(c->held);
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
                memcpy(c->predictions[i] + row * outputs,
                       errors->predictions + (row * errors->count + c->at[i]) * outputs,
                       (size_t)outputs * sizeof(double));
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
    if (held->overlaps) {
        return true;
    }
    choice c = {held,        whole,
                errors,      at,
                predictions, .again = lg_allocate(&call->job.error, held->folds, sizeof(int32_t))};
    const bool done = c.again && predict_folds(&c);
    free(c.again);
    return done;
}
