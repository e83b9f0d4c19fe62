#include "selection/cv/cv.h"

#include "selection/cv/search.h"
#include "selection/cv/shared_gram.h"
#include "selection/measures/means.h"
#include "solvers/grid/grid.h"
#include "solvers/lasso/start.h"
#include "solvers/path/target.h"
#include "tasks/workers.h"

#include <stdlib.h>
#include <string.h>

enum { SWEEPS_PER_PROCESS = 4 }; /* underway at once, so that the last to end holds few others up */

typedef struct {
    lg_call *call;
    lg_held_out *held;
    lassogrid_options options; /* of the curve that `whole` is staged for */
    lg_problem whole;          /* zeroed until it is staged */
    bool is_gaussian, shares_gram;
    int64_t first_group;
    lassogrid_validation *validation;
} validator;

/* ---- The curves that are underway ---- */

typedef struct {
    validator *validator;
    lassogrid_curve *curve; /* only the lead's has a path */
    lassogrid_options options;
    lg_curve_search grid_search;
    bool has_grown; /* since it was last measured */
    int64_t group;  /* in its keys: which curve, and how often it has grown */
    double *grid;   /* the folds': the path's λ or radii */
    int64_t count;
} search;

typedef struct {
    validator *validator;
    search *searches;
    lg_errors *errors; /* one for each search */
    int64_t count;
} batch;

void lg_free_curve(lassogrid_curve *curve) {
    lassogrid_result_free((lassogrid_result *)curve->path);
    free((double *)curve->mean);
    *curve = (lassogrid_curve){0};
}

static void close_whole(validator *v) {
    lg_close_problem(&v->whole);
    v->whole = (lg_problem){0};
}

static bool stage_whole(validator *v, const lassogrid_options *options, bool form_gram) {
    if (form_gram && !v->whole.has_gram) {
        close_whole(v);
    }
    lg_enter_phase(&v->call->job, LASSOGRID_PHASE_STAGE);
    v->options = *options;
    return v->whole.backend ? lg_restage_options(&v->whole)
                            : lg_stage_problem(&v->whole, v->call->backend, &v->call->x, v->call->y,
                                               &v->options, form_gram || v->shares_gram);
}

/* A GPU needs the room for the folds. */
static void make_room_for_folds(validator *v) {
    if (!v->shares_gram && v->held->folds > 0) {
        close_whole(v);
    }
}

static void solve_wholes(lg_worker *worker, void *context) {
    const batch *b = context;
    validator *v = b->validator;
    const bool form_gram =
        v->is_gaussian && lg_gram_up_front(&worker->backend->rates, &v->call->size);
    for (int64_t i = 0; lg_next_task(worker, &i) &&
                        stage_whole(v, &b->searches[i].options, form_gram) &&
                        v->call->admits(v->call, &v->whole);) {
        b->searches[i].curve->path = lg_solve_target(worker->job, lg_request_of(&v->whole), NULL);
        lg_finish_task(worker->round, worker->job, i, NULL);
    }
    make_room_for_folds(v);
}

static int64_t key_of_whole(void *context, int64_t i) {
    return lg_piece_key(LG_PIECE_WHOLE, ((const batch *)context)->searches[i].group, 0);
}

static bool serialise_whole(void *context, int64_t i, lg_packet *packet) {
    const batch *b = context;
    return lg_serialise_result(packet, (lassogrid_result **)&b->searches[i].curve->path,
                               b->validator->call->x.cols);
}

/* Whether the folds can start before the path on all the rows is there to give them its grid. */
static bool can_foresee_grids(const batch *b) {
    const validator *v = b->validator;
    bool can = lg_processes(&v->call->job) > 1;
    for (const search *s = b->searches; s < b->searches + b->count; s++) {
        can = can && s->options.max_nonzeros >= v->call->x.cols * lg_held_outputs(v->held) &&
              (s->options.lambdas || (!lg_is_curved(&s->options) && s->options.l1_ratio > 0));
    }
    return can;
}

static bool find_grid(search *s) {
    validator *v = s->validator;
    const lassogrid_result *path = s->curve->path;
    const double *given = s->options.radii ? s->options.radii : s->options.lambdas;
    const double *known = !path ? given : path->view.radii ? path->view.radii : path->view.lambdas;
    s->count = path ? path->count : s->options.n_lambdas;
    if (known) {
        memcpy(s->grid, known, (size_t)s->count * sizeof *known);
        return true;
    }
    lg_start start;
    if (!stage_whole(v, &s->options, false) || !lg_find_start(&v->whole, &start)) {
        return false;
    }
    lg_fill_grid(s->grid, s->count, start.point.lambda * v->whole.lambda_unit,
                 lg_min_ratio(&s->options, &v->call->x));
    return true;
}

static bool serialise_lambdas(lg_packet *packet, double *lambdas, int64_t count) {
    bool valid = count > 0 && lg_serialise(packet, lambdas, count, sizeof *lambdas);
    for (int64_t i = 0; valid && i < count; i++) {
        valid = lambdas[i] >= 0;
    }
    return lg_check_packet(packet, valid);
}

static bool serialise_grid(void *context, lg_packet *packet) {
    search *s = context;
    return lg_serialise_count(packet, &s->count, s->options.n_lambdas) &&
           serialise_lambdas(packet, s->grid, s->count);
}

double *lg_open_curve(lassogrid_curve *curve, const lg_held_out *held, int64_t count, int64_t rows,
                      lassogrid_error *error) {
    const bool keeps_folds = rows > 0 && held->folds <= LASSOGRID_MAX_FOLDS_KEPT;
    const int64_t by_fold = keeps_folds ? held->folds * count : 0;
    const int64_t predicted = rows * lg_held_outputs(held);
    double *arrays = lg_allocate(error, 3 * count + 2 * predicted + by_fold, sizeof *arrays);
    if (arrays) {
        curve->mean = arrays;
        curve->se = arrays + count;
        curve->predicted_min = arrays + 2 * count;
        curve->predicted_1se = arrays + 2 * count + predicted;
        curve->by_fold = by_fold ? arrays + 3 * count + 2 * predicted : NULL;
    }
    return arrays ? arrays + 2 * (count + predicted) : NULL;
}

static bool open_curves(const batch *b) {
    validator *v = b->validator;
    for (int64_t i = 0; i < b->count; i++) {
        search *s = &b->searches[i];
        lg_free_errors(v->held, &b->errors[i]);
        lg_free_curve(s->curve);
        s->curve->l1_ratio = s->options.l1_ratio;
        s->grid = lg_open_curve(s->curve, v->held, s->options.n_lambdas, v->held->rows,
                                &v->call->job.error);
        if (!s->grid) {
            return false;
        }
    }
    return true;
}

static bool agree_on_grids(const batch *b) {
    lg_job *job = &b->validator->call->job;
    for (int64_t i = 0; i < b->count; i++) {
        search *s = &b->searches[i];
        if ((lg_leads(job) && !find_grid(s)) ||
            !lg_agree(job, lg_piece_key(LG_PIECE_GRID, s->group, 0), serialise_grid, s)) {
            return false;
        }
        job->progress->total -= (s->options.n_lambdas - s->count) * b->validator->held->folds;
        b->errors[i] = (lg_errors){&s->options,
                                   s->grid,
                                   s->count,
                                   s->group,
                                   (double *)s->curve->mean,
                                   (double *)s->curve->se,
                                   .by_fold = (double *)s->curve->by_fold};
    }
    return true;
}

static const lg_problem *gram_to_share(const validator *v) {
    return v->shares_gram ? &v->whole : NULL;
}

static bool measure_curves(batch *b) {
    validator *v = b->validator;
    lg_job *job = &v->call->job;
    const bool early = can_foresee_grids(b);
    lg_round wholes = {b->count, b, key_of_whole, serialise_whole, .in_turn = true};
    const bool done =
        open_curves(b) && (!early || agree_on_grids(b)) && lg_open_round(&wholes, job) &&
        lg_run_workers(v->call, &wholes, solve_wholes) &&
        (early || (lg_collect_round(&wholes, job) && agree_on_grids(b))) &&
        (v->held->folds == 0 || lg_measure_folds(v->held, gram_to_share(v), b->errors, b->count)) &&
        (!early || lg_collect_round(&wholes, job));
    lg_close_round(&wholes);
    return done;
}

/* Once classes are all but separated, a smaller λ only scales the coefficients up, and slowly. */
static bool is_saturated(const validator *v, const lassogrid_solutions *path) {
    const double separated = 0.99; /* of the deviance explained */
    const int64_t last = path->n_lambdas - 1;
    return !path->converged[last] ||
           (lg_classifies(v->call->options.family) && path->r2[last] > separated);
}

static lg_growth plan_growth(search *s) {
    validator *v = s->validator;
    const lassogrid_solutions *path = &s->curve->path->view;
    const lg_growth growth = lg_plan_growth(&s->grid_search, s->options.relax);
    if (!lg_holds_squares(v->held) ||
        lg_is_curved(&s->options)) { /* there is no outlook for these */
        return growth.end == LG_SMALL_END && is_saturated(v, path)
                   ? (lg_growth){.end = LG_NEITHER_END}
                   : growth;
    }
    double lambda = 0;
    if (growth.depends_on_outlook && stage_whole(v, &s->options, false)) {
        lg_look_below(&v->whole, path, path->n_lambdas - 1, NULL, growth.errors, &lambda);
        make_room_for_folds(v);
    }
    return growth.depends_on_outlook ? lg_growth_down_to(s->curve, lambda) : growth;
}

/* The lead's reading of the errors: the two choices, and whether the grid must grow. */
static bool judge_curve(search *s, lg_errors *errors) {
    validator *v = s->validator;
    lassogrid_error *error = &v->call->job.error;
    lassogrid_curve *curve = s->curve;
    const lassogrid_solutions *path = &curve->path->view;
    if (!lg_check_packet(&(lg_packet){.error = error},
                         path->n_lambdas == s->count &&
                             lg_outputs_of(path) == lg_held_outputs(v->held)) ||
        (v->held->folds == 0 &&
         !lg_find_validation_errors(v->held, path, errors->mean, errors->se))) {
        return false;
    }
    if (lg_counts_pairs(v->held->resampling->measure) ||
        v->held->resampling->measure == LASSOGRID_MEASURE_ERROR) {
        lg_restore_ties(errors->mean, s->count);
    }
    curve->unconverged = errors->unconverged;
    s->grid_search.asked = s->options.n_lambdas;
    lg_read_curve(&s->grid_search);
    s->has_grown = lg_grid_may_grow(&v->call->options) &&
                   s->group % LG_MOST_GRIDS < LG_MOST_GRIDS - 1 &&
                   lg_grow_grid(&s->grid_search, plan_growth(s), error);
    return error->status == LASSOGRID_OK;
}

static bool serialise_growth(void *context, lg_packet *packet) {
    search *s = context;
    lg_growing_grid *grid = &s->grid_search.grown;
    int64_t count = s->has_grown ? grid->count : 0;
    s->has_grown = lg_serialise_count(packet, &count, LASSOGRID_MAX_LAMBDAS) && count > 0;
    if (s->has_grown && packet->reading) {
        grid->count = count;
        grid->lambdas = lg_reallocate(packet->error, grid->lambdas, count, sizeof(double));
    }
    if (s->has_grown) {
        lg_serialise_one(packet, &grid->step);
        lg_serialise_one(packet, &grid->added);
        lg_serialise_one(packet, &grid->decades);
        serialise_lambdas(packet, grid->lambdas, count);
    }
    return packet->error->status == LASSOGRID_OK;
}

/* Gives the search its larger grid, or else finishes its curve. */
static bool settle_curve(search *s, lg_errors *errors) {
    validator *v = s->validator;
    lg_job *job = &v->call->job;
    const lassogrid_curve *curve = s->curve;
    if ((lg_leads(job) && !judge_curve(s, errors)) ||
        !lg_agree(job, lg_piece_key(LG_PIECE_GROWTH, s->group, 0), serialise_growth, s)) {
        return false;
    }
    if (!s->has_grown) {
        return lg_predict_held_out(
            v->held, gram_to_share(v), errors, curve->path ? &curve->path->view : NULL,
            (int64_t[]){curve->at_min, curve->at_1se},
            (double *[]){(double *)curve->predicted_min, (double *)curve->predicted_1se});
    }
    s->options.lambdas = s->grid_search.grown.lambdas;
    s->options.n_lambdas = s->grid_search.grown.count;
    s->group++;
    job->progress->total += s->grid_search.grown.count * (v->held->folds + 1);
    return true;
}

/* Keeps the searches that go on, unless `all` are to be dropped. */
static void drop_searches(batch *b, bool all) {
    const int64_t count = b->count;
    b->count = 0;
    for (int64_t i = 0; i < count; i++) {
        lg_free_errors(b->validator->held, &b->errors[i]);
        if (all || !b->searches[i].has_grown) {
            free(b->searches[i].grid_search.grown.lambdas);
        } else {
            b->searches[b->count++] = b->searches[i];
        }
    }
}

static search begin_search(validator *v, int64_t index) {
    search s = {v, (lassogrid_curve *)&v->validation->curves[index], v->call->options,
                .group = v->first_group + index * LG_MOST_GRIDS};
    s.grid_search.curve = s.curve;
    s.options.l1_ratio =
        v->held->resampling->l1_ratios ? v->held->resampling->l1_ratios[index] : s.options.l1_ratio;
    return s;
}

/* One curve at a time holds the least memory. Several processes take enough to keep all busy. */
static bool find_curves(validator *v) {
    lg_job *job = &v->call->job;
    const int64_t curves = v->validation->n_curves, processes = lg_processes(job);
    const int64_t most =
        lg_imin(curves, 1 + SWEEPS_PER_PROCESS * (processes - 1) / (v->held->folds + 1));
    batch b = {v, lg_allocate(&job->error, most, sizeof(search)),
               lg_allocate(&job->error, most, sizeof(lg_errors)), 0};
    bool going = b.searches && b.errors &&
                 (!v->shares_gram ||
                  stage_whole(v, (lassogrid_options[]){begin_search(v, 0).options}, true));
    for (int64_t next = 0; going && (next < curves || b.count > 0);) {
        for (; next < curves && b.count < most; b.count++) {
            b.searches[b.count] = begin_search(v, next++);
            b.errors[b.count] = (lg_errors){0};
        }
        going = measure_curves(&b);
        for (int64_t i = 0; going && i < b.count; i++) {
            going = settle_curve(&b.searches[i], &b.errors[i]);
        }
        drop_searches(&b, !going);
    }
    free(b.searches);
    free(b.errors);
    return going;
}

/* ---- The result ---- */

/* One block holds it, its curves and the folds. */
lassogrid_validation *lg_new_validation(const lg_held_out *held, lassogrid_error *error) {
    const int64_t curves = held->resampling->l1_ratios ? held->resampling->n_l1_ratios : 1;
    const size_t head = sizeof(lassogrid_validation) + (size_t)curves * sizeof(lassogrid_curve);
    const size_t folds = held->fold ? (size_t)held->rows * sizeof(int32_t) : 0;
    lassogrid_validation *v = lg_allocate(error, 1, head + folds);
    if (v) {
        memset(v, 0, head);
        *v = (lassogrid_validation){.n_curves = curves,
                                    .curves = (lassogrid_curve *)(v + 1),
                                    .n_rows = held->rows,
                                    .n_folds = held->folds};
        v->fold = held->fold ? memcpy((char *)v + head, held->fold, folds) : NULL;
    }
    return v;
}

static double least_error(const lassogrid_curve *curve) { return curve->mean[curve->at_min]; }

void lg_find_best_curve(lassogrid_validation *v) {
    for (int64_t i = 0; i < v->n_curves; i++) {
        v->best = least_error(&v->curves[i]) < least_error(&v->curves[v->best]) ? i : v->best;
    }
}

lassogrid_validation *lg_cross_validate(lg_held_out *held, int64_t target) {
    lg_call *call = held->call;
    validator r = {call, held, .is_gaussian = call->options.family == LASSOGRID_GAUSSIAN};
    r.shares_gram = r.is_gaussian && lg_trains_on_the_rest(held) &&
                    lg_folds_share_gram(call->backend, &call->x, call->size, held->folds);
    lassogrid_validation *v = r.validation = lg_new_validation(held, &call->job.error);
    r.first_group = v && call->job.ledger ? target * v->n_curves * LG_MOST_GRIDS : 0;
    call->progress.total = v ? call->options.n_lambdas * v->n_curves * call->sweeps : 0;
    const bool has_curves = v && find_curves(&r) && lg_leads(&call->job);
    close_whole(&r);
    if (!has_curves) {
        lassogrid_validation_free(v);
        return NULL;
    }
    lg_find_best_curve(v);
    return v;
}

static void complement(const double *errors, int64_t count) {
    for (int64_t i = 0; errors && i < count; i++) {
        ((double *)errors)[i] = 1 - errors[i];
    }
}

static void blank_unheld(const lg_held_out *held, const double *predictions, double blank) {
    const int64_t outputs = lg_held_outputs(held);
    for (int64_t k = 0; !lg_trains_on_the_rest(held) && k < held->rows * outputs; k++) {
        ((double *)predictions)[k] = held->fold[k / outputs] < 0 ? blank : predictions[k];
    }
}

static void present_predictions(const lg_held_out *held, lg_link link, const double *predictions) {
    blank_unheld(held, predictions, 0);
    lg_find_means(link, (double *)predictions, held->rows, 1, 1);
    blank_unheld(held, predictions, NAN);
}

void lg_present_validation(const lassogrid_validation *v, const lg_held_out *held,
                           const double *offset) {
    const lg_link link = {held->call->options.family, lg_held_outputs(held), offset, false};
    for (const lassogrid_curve *curve = v->curves; curve < v->curves + v->n_curves; curve++) {
        present_predictions(held, link, curve->predicted_min);
        present_predictions(held, link, curve->predicted_1se);
        if (lg_counts_pairs(held->resampling->measure)) {
            complement(curve->mean, curve->path->view.n_lambdas);
            complement(curve->by_fold, curve->path->view.n_lambdas * v->n_folds);
        }
    }
}

void lassogrid_validation_free(lassogrid_validation *validation) {
    for (int64_t i = 0; validation && i < validation->n_curves; i++) {
        lg_free_curve((lassogrid_curve *)&validation->curves[i]);
    }
    free(validation);
}
