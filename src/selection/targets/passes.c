#include "selection/targets/passes.h"

#include "design/rows.h"
#include "tasks/workers.h"

int64_t lg_count_mixes_of(const lg_held_out *held) {
    return held && held->resampling->l1_ratios ? held->resampling->n_l1_ratios : 1;
}

static bool restages(const lg_setting *setting) {
    return setting->held && !setting->folds && !setting->closed_form.trained;
}

static bool serialise_plan(void *context, lg_packet *packet) {
    int64_t *per_task = context;
    return lg_serialise_count(packet, per_task, LASSOGRID_MAX_TARGETS) &&
           lg_check_packet(packet, *per_task > 0);
}

typedef struct {
    const lassogrid_matrix *y;
    atomic_bool has_fault;
} scanning;

static void scan_some(void *job, int part, int parts) {
    scanning *s = job;
    const lassogrid_matrix some = lg_targets_of(s->y, lg_share(s->y->cols, 1, part, parts));
    if (!lg_check_finite(&some, "y", &(lassogrid_error){0})) {
        s->has_fault = true;
    }
}

/* A batch finds its own NaN, but only once those before it are solved. So y is read first, unless
 * that would be a large share of the job. */
static bool check_targets(const lg_setting *setting) {
    enum { FEW_FEATURES = 256 }; /* the lasso at one λ then takes under some twenty such passes */
    lg_call *call = setting->call;
    const bool is_light = !setting->held && call->options.n_lambdas == 1 &&
                          (call->options.l1_ratio == 0 || call->x.cols <= FEW_FEATURES);
    scanning s = {call->y, false};
    if (!is_light && !call->y->device && lg_leads(&call->job)) {
        lg_run(lg_team(call->threads, 4 * (double)call->y->rows * (double)call->y->cols), scan_some,
               &s);
    }
    return !s.has_fault || lg_check_finite(call->y, "y", &call->job.error);
}

bool lg_set_up_passes(lg_passes *passes, int64_t mix) {
    lg_setting *setting = &passes->setting;
    lg_call *call = setting->call;
    const lg_held_out *held = setting->held;
    lassogrid_options options = call->options;
    options.l1_ratio =
        held && held->resampling->l1_ratios ? held->resampling->l1_ratios[mix] : options.l1_ratio;
    lg_close_setting(setting);
    *setting = (lg_setting){.call = call, .held = held};
    if ((mix == 0 && !check_targets(setting)) || !lg_open_setting(setting, &options)) {
        return false;
    }
    if (passes->tasks == 0) {
        passes->per_task = lg_targets_per_task(call->backend, &call->size, options.n_lambdas,
                                               lg_processes(&call->job), restages(setting));
        if (!lg_agree(&call->job, LG_PLAN_BATCHES, serialise_plan, &passes->per_task)) {
            return false;
        }
        passes->tasks = (call->y->cols + passes->per_task - 1) / passes->per_task;
    }
    return true;
}

lg_range lg_targets_of_task(const lg_passes *passes, int64_t task) {
    return lg_share(passes->setting.call->y->cols, 1, task, passes->tasks);
}

typedef struct {
    const lg_passes *passes;
    const lg_pass_steps *steps;
} pass;

static int64_t key_of(void *context, int64_t task) {
    return lg_piece_key(LG_PIECE_BATCH, ((const pass *)context)->passes->passes, task);
}

static bool serialise(void *context, int64_t task, lg_packet *packet) {
    const pass *p = context;
    return p->steps->serialise(p->steps->context, packet, task,
                               lg_targets_of_task(p->passes, task));
}

static void work(lg_worker *worker, void *context) {
    const pass *p = context;
    const lg_setting *setting = &p->passes->setting;
    lg_job *job = worker->job;
    lg_batch batch = {job, {worker->backend, NULL}, .y = setting->call->y};
    for (int64_t task = 0; lg_next_task(worker, &task);) {
        const lg_range targets = lg_targets_of_task(p->passes, task);
        const bool is_saved = job->task.is_saved;
        job->task.is_saved = false; /* the sweeps within it save no rows of their own */
        const bool done = lg_load_batch(&batch, targets) &&
                          p->steps->solve(p->steps->context, setting, &batch, task);
        job->task.is_saved = is_saved;
        job->progress->finished += targets.count * setting->whole.options.n_lambdas;
        if (done && lg_finish_task(worker->round, job, task, NULL) && !lg_leads(job)) {
            p->steps->forget(p->steps->context, task, targets);
        }
    }
    lg_close_batch(&batch);
}

bool lg_run_pass(lg_passes *passes, const lg_pass_steps *steps) {
    lg_call *call = passes->setting.call;
    passes->passes++;
    const bool in_turn = call->backend->rates.has_own_memory || restages(&passes->setting);
    lg_round round = {passes->tasks, &(pass){passes, steps}, key_of, serialise, .in_turn = in_turn};
    return lg_run_round(call, &round, work);
}
