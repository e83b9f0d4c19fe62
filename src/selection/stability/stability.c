#include "selection/stability/stability.h"

#include "selection/prediction.h"
#include "selection/stability/surrogate.h"
#include "selection/stability/tally.h"
#include "selection/subsample.h"
#include "solvers/grid/grid.h"
#include "solvers/lasso/start.h"
#include "solvers/path/target.h"

#include <stdlib.h>
#include <string.h>

/* Half of the rows often have a larger λmax than all do, and may pass the cap before the grid has
 * begun. So every resample is led in along hidden λ, from this multiple of λmax. */
static const double LEAD_IN = 4;
enum { HIDDEN = 128 };

typedef struct {
    lg_call *call;
    const lassogrid_resampling *resampling;
    const lg_units *units;

    lassogrid_options options; /* of a resample */
    double *grid;              /* the hidden λ, then the others */
    /* Each feature's correlation with y on all rows. Columns that are twins only in some halves, as
     * indicators are without a rare third level, would otherwise split their vote by their order.
     */
    double *merit;
    lg_groups groups;
    int64_t entrants;      /* groups */
    int64_t most_features; /* that so many and the unpenalised ones can have */
    int64_t outputs;
    int64_t at_once; /* halves to a pass over X, or 0 where each is swept on X */
    lg_halving halving;
    lg_tally tally;
    _Atomic int64_t unconverged;
} selector;

static bool is_gaussian(const selector *r) { return r->options.family == LASSOGRID_GAUSSIAN; }

static bool is_unpenalised(const lassogrid_options *options, int64_t feature) {
    return options->penalty_factor && options->penalty_factor[feature] == 0;
}

/* The groups that have a feature which is penalised, and can enter. */
static int64_t count_candidates(const lg_groups *groups, const lg_problem *whole) {
    int64_t count = 0;
    for (int64_t group = 0; group < groups->count; group++) {
        bool has_one = false;
        for (int64_t at = groups->start[group]; at < groups->start[group + 1]; at++) {
            const double penalty = whole->penalty[groups->features[at]];
            has_one = has_one || (penalty > 0 && penalty < LG_EXCLUDED);
        }
        count += has_one;
    }
    return count;
}

/* Meinshausen and Bühlmann (2010) bound the expected false selections by q²/((2·threshold − 1)·p).
 * With q = 1 no two features can both pass a threshold above a half, whatever p is. */
static bool find_cap(selector *r, const lg_problem *whole) {
    const lassogrid_resampling *resampling = r->resampling;
    const double rounding = 1 + 1e-9; /* 2·0.6 − 1 is a little under 0.2 */
    const int64_t candidates = count_candidates(&r->groups, whole);
    for (int64_t j = 0; j < whole->cols; j++) {
        r->merit[j] = fabs(whole->linears[j]);
        for (int64_t t = 1; t < whole->targets->cols; t++) {
            r->merit[j] = hypot(r->merit[j], whole->linears[t * whole->cols + j]);
        }
        r->most_features += is_unpenalised(&r->options, j);
    }
    const double p = (double)lg_imax(candidates, 1), room = (2 * resampling->threshold - 1) * p;
    const double q = lg_min(floor(sqrt(resampling->false_selections * room * rounding)), p);
    if (q < 1 && resampling->false_selections < 1) {
        return lg_fail(&r->call->job.error, LASSOGRID_INVALID,
                       "with %ld %s and a threshold of %g, false_selections of %g lets none "
                       "enter; it must be at least %.3g",
                       candidates, r->options.feature_groups ? "feature groups" : "features",
                       resampling->threshold, resampling->false_selections, lg_min(1, 1.01 / room));
    }
    r->entrants = lg_imin((int64_t)lg_max(q, 1), r->options.max_nonzeros);
    r->most_features += r->entrants * r->groups.largest;
    return true;
}

static bool fill_grid(selector *r, double lambda_max) {
    double *shown = r->grid + HIDDEN;
    if (!lg_fill_lambdas(&r->options, &r->call->x, lambda_max, shown, NULL, &r->call->job.error)) {
        return false;
    }
    const double top = lg_max(LEAD_IN * lambda_max, shown[0]), least_ratio = 1e-4;
    lg_fill_grid(r->grid, HIDDEN, top, top > 0 ? lg_max(shown[0] / top, least_ratio) : 1);
    for (int64_t i = 0; i < HIDDEN; i++) {
        r->grid[i] = lg_max(r->grid[i], shown[0]);
    }
    return true;
}

/* Sums must cover every feature of the λ that passes the cap. A long step makes those many, and
 * then the forecasts cost more than they save. */
static bool has_fine_grid(const selector *r) {
    const bool is_very_tall = r->call->x.rows >= lg_imax(50000, 100 * r->call->x.cols);
    const double *middle = r->grid + HIDDEN + r->options.n_lambdas / 2;
    return r->options.n_lambdas == 1 || middle[0] >= (is_very_tall ? 0.3 : 0.6) * middle[-1];
}

static bool plan_halves(selector *r, lg_problem *whole) {
    const int64_t features = r->most_features;
    const bool suits = !lg_is_curved(&r->options) && r->options.solver == LASSOGRID_SOLVER_AUTO &&
                       has_fine_grid(r);
    r->at_once = suits ? lg_halves_at_once(whole->backend, &r->call->x, features) : 0;
    return r->at_once == 0 || ((lg_has_ridge(whole) || lg_exclude_twins(whole, INFINITY)) &&
                               lg_open_halving(&r->halving, whole, features));
}

/* A curved path's is known only by solving it, here at one λ. */
static bool find_lambda_max(selector *r, lg_problem *whole, double *lambda_max) {
    r->outputs = 1;
    if (!lg_is_curved(&r->options)) {
        lg_start start;
        const bool found = lg_find_start(whole, &start);
        *lambda_max = found ? start.point.lambda * whole->lambda_unit : 0;
        return found;
    }
    lg_request request = lg_request_of(whole);
    request.is_forecast = true;
    lassogrid_result *top = lg_solve_target(&r->call->job, request, NULL);
    if (!top) {
        return false;
    }
    *lambda_max = top->report.lambda_max;
    r->outputs = lg_outputs_of(&top->view);
    lassogrid_result_free(top);
    return true;
}

static bool plan(selector *r) {
    lassogrid_options top = r->options;
    top.lambdas = NULL;
    top.n_lambdas = 1;
    top.max_nonzeros = INT64_MAX;
    lg_problem whole;
    double lambda_max = 0;
    const bool done = lg_stage_problem(&whole, r->call->backend, &r->call->x, r->call->y,
                                       lg_is_curved(&top) ? &top : &r->options, false) &&
                      find_lambda_max(r, &whole, &lambda_max) && find_cap(r, &whole) &&
                      fill_grid(r, lambda_max) && plan_halves(r, &whole);
    lg_close_problem(&whole);
    return done;
}

/* ---- One resample ---- */

/* What a worker works with. */
typedef struct {
    selector *selector;
    lg_worker *worker;
    bool *drawn; /* by unit */
    lg_entrants entrants;
} resampler;

/* Leaves the rows that are within the cap in s->entrants. */
static lassogrid_result *solve_to_cap(resampler *s, lg_problem *problem, bool is_forecast) {
    const selector *r = s->selector;
    s->entrants = (lg_entrants){r->groups.of, s->entrants.is_free, r->entrants, 0};
    memset(s->entrants.is_free, 0, (size_t)r->groups.count * sizeof(bool));
    for (int64_t j = 0; j < r->call->x.cols; j++) {
        if (is_unpenalised(&r->options, j)) {
            s->entrants.is_free[r->groups.of[j]] = true;
        }
    }
    lg_request request = lg_request_of(problem);
    request.is_forecast = is_forecast;
    request.max_nonzeros = r->most_features * r->outputs;
    request.is_enough = lg_has_too_many;
    request.context = &s->entrants;
    lassogrid_result *path = lg_solve_target(s->worker->job, request, NULL);
    if (path) {
        lg_has_too_many(path, &s->entrants);
    }
    return path;
}

static lassogrid_result *solve_on_data(resampler *s, int64_t resample) {
    const selector *r = s->selector;
    /* A path that stops at its cap is shallow, wherever the grid ends. */
    lg_job_size size = r->call->size;
    size.depth = 4 * r->entrants < r->groups.count ? 1 : size.depth;
    const bool form_gram = is_gaussian(r) && lg_gram_up_front(&s->worker->backend->rates, &size);
    lg_subsample half;
    lassogrid_result *path = NULL;
    if (lg_begin_subsample(&half, &r->options, r->call->x.rows, r->grid,
                           HIDDEN + r->options.n_lambdas, s->worker)) {
        lg_draw_half(r->units, r->resampling->seed, resample, s->drawn);
        for (int64_t i = 0; i < r->call->x.rows; i++) {
            half.weights[i] *= s->drawn[r->units->of_row[i]];
        }
        if (lg_stage_subsample(&half, &r->call->x, r->call->y, form_gram)) {
            half.problem.merit = r->merit;
            path = solve_to_cap(s, &half.problem, false);
        }
    }
    lg_end_subsample(&half);
    if (!path && !is_gaussian(r)) {
        lg_blame(&s->worker->job->error, "in half of the rows");
        lg_advise_on_rare_target(r->call, &s->worker->job->error);
    }
    return path;
}

static int64_t key_of(void *context, int64_t resample) {
    (void)context;
    return lg_piece_key(LG_PIECE_RESAMPLE, 0, resample);
}

static bool count_resample(void *context, int64_t resample, lg_packet *packet) {
    (void)resample;
    selector *r = context;
    int64_t unconverged = 0;
    const bool done = lg_serialise_one(packet, &unconverged) && lg_add_to_tally(&r->tally, packet);
    r->unconverged += unconverged;
    return done;
}

/* A resample is counted from its piece, wherever it was solved. Frees the path. */
static lg_packet count_path(const resampler *s, int64_t resample, lassogrid_result *path) {
    selector *r = s->selector;
    lg_job *job = s->worker->job;
    lg_packet piece = {.error = &job->error};
    const int64_t admitted = s->entrants.admitted;
    int64_t unconverged = 0;
    for (int64_t row = HIDDEN; row < lg_imin(admitted + 1, path->count); row++) {
        unconverged += !path->converged[row];
    }
    if (lg_serialise_one(&piece, &unconverged) &&
        lg_write_changes(&r->tally, path, admitted, &piece) && lg_leads(job)) {
        count_resample(r, resample, &(lg_packet){piece.error, true, piece.bytes, 0, piece.at});
    }
    lassogrid_result_free(path);
    return piece;
}

static void resample_on_data(resampler *s, int64_t resample) {
    lassogrid_result *path = solve_on_data(s, resample);
    if (path) {
        lg_packet piece = count_path(s, resample, path);
        lg_finish_task(s->worker->round, s->worker->job, resample, &piece);
    }
}

/* The caller frees `drawn`, which is NULL on failure. */
static resampler open_resampler(selector *r, lg_worker *worker) {
    bool *flags =
        lg_allocate(&worker->job->error, r->units->count + r->call->x.cols, sizeof *flags);
    return (resampler){r, worker, flags, {.is_free = flags ? flags + r->units->count : NULL}};
}

/* ---- Many resamples to a pass over X ---- */

typedef struct {
    int64_t resample;
    lg_current_task task;
    bool needs_pass;
    lg_packet piece; /* with bytes, if the sums settled it */
} claim;

typedef struct batch {
    selector *selector;
    claim claims[LG_MOST_HALVES];
    lg_half halves[LG_MOST_HALVES];
    int64_t count;
    void (*step)(resampler *s, claim *c, lg_half *half);
} batch;

static lassogrid_result *solve_surrogate(resampler *s, const lg_surrogate *m) {
    const selector *r = s->selector;
    lg_subsample part;
    lassogrid_result *path = NULL;
    if (lg_begin_subsample(&part, &m->options, m->x.rows, r->grid, HIDDEN + r->options.n_lambdas,
                           s->worker)) {
        part.whole_mass = m->mass;
        if (lg_stage_subsample(&part, &m->x, &m->y, false)) {
            path = solve_to_cap(s, &part.problem, true);
        }
    }
    lg_end_subsample(&part);
    return path;
}

/* Returns the half's path if its sums settle that. Otherwise it lists the features that they lack,
 * or none if only the data can settle it. */
static lassogrid_result *solve_on_sums(resampler *s, lg_half *half) {
    const selector *r = s->selector;
    lg_surrogate m;
    lassogrid_result *path = lg_open_surrogate(&m, &r->halving, half, s->worker->backend)
                                 ? solve_surrogate(s, &m)
                                 : NULL;
    const int64_t rows = path ? lg_imin(s->entrants.admitted + 1, path->count) : 0;
    bool is_settled = path && !lg_list_selected(half, &r->halving, path->coef_feature,
                                                path->coef_start[rows], r->entrants + 1);
    for (int64_t row = 0; is_settled && row < rows; row++) {
        is_settled = lg_surrogate_certifies(&m, path, row);
    }
    lg_close_surrogate(&m);
    if (!is_settled) {
        lassogrid_result_free(path);
        return NULL;
    }
    s->worker->job->progress->finished += HIDDEN + r->options.n_lambdas;
    return path;
}

static void draw_half(resampler *s, claim *c, lg_half *half) {
    const selector *r = s->selector;
    lg_draw_half(r->units, r->resampling->seed, c->resample, s->drawn);
    lg_open_half(half, &r->halving, r->units, s->drawn, &s->worker->job->error);
}

static void judge_half(resampler *s, claim *c, lg_half *half) {
    const int64_t listed = half->listed;
    lassogrid_result *path = solve_on_sums(s, half);
    c->needs_pass = half->listed > listed;
    if (path) {
        c->piece = count_path(s, c->resample, path);
    }
}

static void step_in_worker(lg_worker *worker, void *context) {
    batch *b = context;
    resampler s = open_resampler(b->selector, worker);
    for (int64_t k = 0; s.drawn && lg_next_task(worker, &k);) {
        b->step(&s, &b->claims[k], &b->halves[k]);
    }
    free(s.drawn);
}

/* Between its passes a GPU has nothing to do for a half, so the host's threads share them out. */
static bool step_each(const resampler *s, batch *b, void (*step)(resampler *, claim *, lg_half *)) {
    b->step = step;
    return lg_run_on_host(s->worker, b->count, step_in_worker, b);
}

static void finish_half(resampler *s, claim *c, const lg_half *half) {
    lg_job *job = s->worker->job;
    job->task = c->task;
    c->piece.error = &job->error;
    if (job->error.status != LASSOGRID_OK) {
        free(c->piece.bytes);
    } else if (c->piece.bytes) {
        lg_finish_task(s->worker->round, job, c->resample, &c->piece);
    } else {
        resample_on_data(s, c->resample);
    }
    lg_drop_task(job);
    lg_close_half(half);
}

static bool claim_halves(resampler *s, batch *b, int64_t most) {
    lg_job *job = s->worker->job;
    for (int64_t resample = 0; b->count < most && lg_next_task(s->worker, &resample); b->count++) {
        b->claims[b->count] = (claim){resample, .task = job->task};
        b->halves[b->count] = (lg_half){0};
        job->task = (lg_current_task){0};
    }
    step_each(s, b, draw_half);
    return b->count > 0;
}

/* Every worker gets about the same number, in batches of about the same size. */
static int64_t batch_size(const resampler *s) {
    const selector *r = s->selector;
    const int64_t workers = (s->worker->alone ? 1 : r->call->threads) * lg_processes(&r->call->job);
    const int64_t each = (r->resampling->resamples + workers - 1) / workers;
    const int64_t batches = (each + r->at_once - 1) / r->at_once;
    return (each + batches - 1) / batches;
}

static void resample_in_batches(resampler *s) {
    lg_backend *backend = s->worker->backend;
    batch b = {.selector = s->selector};
    lg_passes passes = {.pool = {backend, NULL}};
    while (b.count > 0 || claim_halves(s, &b, batch_size(s))) {
        if (lg_healthy(backend) &&
            lg_sum_halves(&s->selector->halving, b.halves, b.count, &passes)) {
            step_each(s, &b, judge_half);
        }
        const int64_t summed = b.count;
        b.count = 0;
        for (int64_t k = 0; k < summed; k++) {
            if (b.claims[k].needs_pass && lg_healthy(backend)) {
                b.claims[b.count] = b.claims[k];
                b.halves[b.count++] = b.halves[k];
            } else {
                finish_half(s, &b.claims[k], &b.halves[k]);
            }
        }
    }
    lg_release_pool(&passes.pool);
}

/* ---- All resamples ---- */

static void resample_in_worker(lg_worker *worker, void *context) {
    selector *r = context;
    resampler s = open_resampler(r, worker);
    if (s.drawn && r->at_once > 0) {
        resample_in_batches(&s);
    }
    for (int64_t resample = 0; s.drawn && r->at_once == 0 && lg_next_task(worker, &resample);) {
        resample_on_data(&s, resample);
    }
    free(s.drawn);
}

static bool resample_all(selector *r) {
    lg_round round = {r->resampling->resamples, r, key_of, count_resample,
                      .are_sweeps = r->at_once == 0};
    return lg_run_round(r->call, &round, resample_in_worker);
}

/* An excluded feature is not selected with the rest of its group. */
static bool find_groups(selector *r) {
    const double *factors = r->options.penalty_factor;
    const int64_t cols = r->call->x.cols;
    const bool found =
        lg_find_groups(&r->groups, r->options.feature_groups, cols, &r->call->job.error);
    for (int64_t j = 0; found && factors && j < cols; j++) {
        r->groups.of[j] = isinf(factors[j]) ? -1 : r->groups.of[j];
    }
    return found;
}

lassogrid_frequencies *lg_select_stable(lg_call *call, const lassogrid_resampling *resampling,
                                        const lg_units *units) {
    lassogrid_error *error = &call->job.error;
    const int64_t count = call->options.n_lambdas;
    selector r = {call, resampling, units, call->options,
                  .grid = lg_allocate(error, HIDDEN + count + call->x.cols, sizeof(double))};
    r.merit = r.grid ? r.grid + HIDDEN + count : NULL;
    r.options.relax = false; /* it selects nothing else */
    call->progress.total = (HIDDEN + count) * resampling->resamples;
    const bool is_counted =
        r.grid && find_groups(&r) &&
        lg_open_tally(&r.tally, count, HIDDEN, call->x.cols, r.groups.of, error) && plan(&r) &&
        resample_all(&r) && lg_leads(&call->job);
    lassogrid_frequencies *frequencies =
        is_counted ? lg_read_tally(&r.tally, r.grid + HIDDEN, resampling, error) : NULL;
    if (frequencies) {
        frequencies->entrants = r.entrants;
        frequencies->unconverged = r.unconverged;
    }
    lg_close_halving(&r.halving);
    lg_close_tally(&r.tally);
    lg_free_groups(&r.groups);
    free(r.grid);
    return frequencies;
}
