/* The calls that give each target a whole result. */
#include "selection/targets/targets.h"

#include "base/quota.h"
#include "selection/cv/cv.h"
#include "selection/targets/curves.h"
#include "selection/targets/passes.h"
#include "solvers/batch/models.h"
#include "solvers/path/target.h"
#include "tasks/rounds.h"

#include <stdlib.h>
#include <string.h>

double lg_least_gpu_flops_for_targets(const lg_call *call, bool started) {
    return lg_least_gpu_flops_for_batch(call->threads, &call->size, &call->options,
                                        call->sweeps / call->size.targets, started);
}

/* What the workers shared is charged to the first target. */
static void charge_shared_work(lg_call *call, const lassogrid_result *first) {
    lassogrid_report shared;
    lg_describe_run(&shared, &call->job, call->backend);
    lg_add_costs((lassogrid_report *)&first->report, &shared);
}

/* Only solving tells how many coefficients the lasso has, so the paths so far forecast the rest. */
typedef struct {
    double limit; /* bytes */
    int64_t expected;
    _Atomic int64_t paths, bytes;
} forecast;

static forecast forecast_for(const lg_call *call, int64_t mixes) {
    return (forecast){(double)lg_memory_within(call->options.memory),
                      .expected = call->y->cols * mixes};
}

static bool still_fits(forecast *f, const lassogrid_result *path, lassogrid_error *error) {
    enum { ENOUGH_TO_TELL = 16, ENTRY = sizeof(double) + sizeof(int32_t) };
    const double doubt = 1.5;
    const int64_t own = ENTRY * path->coef_start[path->count];
    const double bytes = (double)(own + atomic_fetch_add(&f->bytes, own));
    const int64_t paths = ++f->paths;
    const double all = bytes / (double)paths * (double)f->expected;
    return (bytes <= f->limit && (paths < ENOUGH_TO_TELL || all <= doubt * f->limit)) ||
           lg_fail(error, LASSOGRID_NO_MEMORY,
                   "the %ld paths need about %.3g GiB of memory, but there is %.3g GiB; keep one "
                   "model for each target (keep), or ask for fewer λ",
                   f->expected, all / 0x1p30, f->limit / 0x1p30);
}

/* ---- Paths ---- */

typedef struct {
    lassogrid_result **results;
    int64_t features;
    forecast forecast;
} paths;

typedef struct {
    paths *all;
    const lg_batch *batch;
} taking;

static bool take_path(void *context, int64_t k, lassogrid_result *path) {
    const taking *t = context;
    t->all->results[lg_target_of(t->batch, k)] = path;
    return still_fits(&t->all->forecast, path, &t->batch->job->error);
}

static bool solve_paths(void *context, const lg_setting *setting, lg_batch *batch, int64_t task) {
    (void)task;
    return lg_stage_batch(batch, &setting->whole) &&
           lg_solve_batch_paths(batch, NULL, take_path, &(taking){context, batch});
}

static bool serialise_paths(void *context, lg_packet *packet, int64_t task, lg_range targets) {
    const paths *p = context;
    bool going = true;
    (void)task;
    for (int64_t t = targets.first; going && t < targets.first + targets.count; t++) {
        going = lg_serialise_result(packet, &p->results[t], p->features);
    }
    return going;
}

static void forget_paths(void *context, int64_t task, lg_range targets) {
    lassogrid_result **results = ((const paths *)context)->results;
    (void)task;
    for (int64_t t = targets.first; t < targets.first + targets.count; t++) {
        lassogrid_result_free(results[t]);
        results[t] = NULL;
    }
}

bool lg_solve_many_paths(lg_call *call, lassogrid_result **results) {
    paths p = {results, call->x.cols, forecast_for(call, 1)};
    lg_passes passes = {.setting = {.call = call}};
    const bool done =
        lg_set_up_passes(&passes, 0) &&
        lg_run_pass(&passes, &(lg_pass_steps){solve_paths, serialise_paths, forget_paths, &p});
    lg_close_setting(&passes.setting);
    if (!done) {
        forget_paths(&p, 0, (lg_range){0, call->y->cols});
    } else if (lg_leads(&call->job)) {
        charge_shared_work(call, results[0]);
    }
    return done;
}

/* ---- Cross-validation ---- */

typedef struct {
    const lg_held_out *held;
    lassogrid_curve *curves; /* by target, for the current l1_ratio */
    forecast forecast;
} curves;

static bool solve_curves(void *context, const lg_setting *setting, lg_batch *batch, int64_t task) {
    curves *c = context;
    lassogrid_curve *own = c->curves + batch->loaded.first;
    bool going = lg_validate_batch(setting, batch, true, own);
    (void)task;
    for (int64_t k = 0; going && k < batch->loaded.count; k++) {
        going = still_fits(&c->forecast, own[k].path, &batch->job->error);
    }
    return going;
}

static bool serialise_curve(const lg_held_out *held, lassogrid_curve *curve, lg_packet *packet) {
    if (!lg_serialise_result(packet, (lassogrid_result **)&curve->path, held->call->x.cols)) {
        return false;
    }
    const int64_t count = curve->path->count;
    if (packet->reading && !lg_open_curve(curve, held, count, held->rows, packet->error)) {
        return false;
    }
    lg_serialise(packet, (double *)curve->mean, 2 * (count + held->rows), sizeof(double));
    lg_serialise(packet, (double *)curve->by_fold, curve->by_fold ? held->folds * count : 0,
                 sizeof(double));
    lg_serialise_one(packet, &curve->l1_ratio);
    lg_serialise_one(packet, &curve->try_min_ratio);
    lg_serialise_count(packet, &curve->decades_added, INT32_MAX);
    lg_serialise_count(packet, &curve->unconverged, INT64_MAX);
    lg_serialise_count(packet, &curve->at_min, count - 1);
    return lg_serialise_count(packet, &curve->at_1se, count - 1);
}

static bool serialise_curves(void *context, lg_packet *packet, int64_t task, lg_range targets) {
    const curves *c = context;
    bool going = true;
    (void)task;
    for (int64_t t = targets.first; going && t < targets.first + targets.count; t++) {
        going = serialise_curve(c->held, &c->curves[t], packet);
    }
    return going;
}

static void forget_curves(void *context, int64_t task, lg_range targets) {
    (void)task;
    for (int64_t t = targets.first; t < targets.first + targets.count; t++) {
        lg_free_curve(&((const curves *)context)->curves[t]);
    }
}

/* Moves each target's curve into its result. */
static bool file_curves(const curves *c, int64_t mix, lassogrid_validation **validations) {
    lg_call *call = c->held->call;
    charge_shared_work(call, c->curves[0].path);
    for (int64_t t = 0; t < call->y->cols; t++) {
        validations[t] = mix > 0 ? validations[t] : lg_new_validation(c->held, &call->job.error);
        if (!validations[t]) {
            return false;
        }
        ((lassogrid_curve *)validations[t]->curves)[mix] = c->curves[t];
        c->curves[t] = (lassogrid_curve){0};
        if (mix == validations[t]->n_curves - 1) {
            lg_find_best_curve(validations[t]);
        }
    }
    return true;
}

bool lg_validate_many(const lg_held_out *held, lassogrid_validation **validations) {
    lg_call *call = held->call;
    const lg_range all = {0, call->y->cols};
    curves c = {held, lg_allocate(&call->job.error, all.count, sizeof *c.curves),
                forecast_for(call, lg_count_mixes_of(held))};
    if (!c.curves) {
        return false;
    }
    memset(c.curves, 0, (size_t)all.count * sizeof *c.curves);
    lg_passes passes = {.setting = {.call = call, .held = held}};
    const lg_pass_steps steps = {solve_curves, serialise_curves, forget_curves, &c};
    bool going = true;
    for (int64_t mix = 0; going && mix < lg_count_mixes_of(held); mix++) {
        going = lg_set_up_passes(&passes, mix) && lg_run_pass(&passes, &steps) &&
                (!lg_leads(&call->job) || file_curves(&c, mix, validations));
    }
    lg_close_setting(&passes.setting);
    forget_curves(&c, 0, all);
    free(c.curves);
    for (int64_t t = 0; !going && t < all.count; t++) {
        lassogrid_validation_free(validations[t]);
        validations[t] = NULL;
    }
    return going;
}
