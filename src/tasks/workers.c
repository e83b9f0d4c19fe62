#include "tasks/workers.h"

#include "backend/select.h"

struct lg_tasks {
    lg_worker caller;
    bool on_host;      /* or else on the caller's device, */
    int64_t allowance; /* with so much of its own memory for each */
    atomic_int running;
    atomic_flag failed;
    lassogrid_error error; /* the first failure */
};

static bool run_worker(void *context) {
    lg_worker *w = context;
    w->work(w, w->round->context);
    lg_drop_task(w->job);
    return true;
}

/* The stop comes after the record, so that the cancellations that it causes are never the first. */
static void pass_on_failure(struct lg_tasks *tasks, const lg_job *job) {
    if (job->error.status != LASSOGRID_OK && !atomic_flag_test_and_set(&tasks->failed)) {
        tasks->error = job->error;
        job->progress->stopped = true;
    }
}

static void worker_part(void *context, int part, int parts) {
    struct lg_tasks *tasks = context;
    const lg_job *own = tasks->caller.job;
    const lg_backend *backend = tasks->caller.backend;
    lg_job job = {.progress = own->progress,
                  .report = part == 0 ? own->report : NULL,
                  .report_context = own->report_context,
                  .ledger = own->ledger,
                  .phase = LASSOGRID_PHASE_STAGE,
                  .phase_began = lg_seconds(),
                  .last_report = own->last_report};
    const lg_backend_config config = {.threads = 1,
                                      .memory = backend->config.memory / parts,
                                      .error = &job.error,
                                      .poll = lg_report_progress,
                                      .poll_context = &job,
                                      .allowance = tasks->allowance,
                                      .is_lean = tasks->caller.round->have_grams};
    tasks->running++;
    lg_worker w = {&job,
                   tasks->on_host ? lg_open_backend((lg_device){.kind = LG_DEVICE_CPU}, config)
                                  : lg_open_another(backend, config),
                   false, tasks->caller.round, tasks->caller.work};
    if (w.backend) {
        lg_with_crew(1, run_worker, &w);
        w.backend->ops->close(w.backend);
    }
    pass_on_failure(tasks, &job);
    tasks->running--;
    /* Only the caller's thread can report progress and hear of a cancellation. */
    for (int waits = 0; part == 0 && tasks->running > 0; lg_wait_a_moment(&waits)) {
        lg_report_progress(&job);
        pass_on_failure(tasks, &job);
    }
}

static bool run_side_by_side(lg_worker caller, int workers, bool on_host) {
    lg_backend *backend = caller.backend;
    struct lg_tasks shared = {caller, on_host, .failed = ATOMIC_FLAG_INIT};
    if (!on_host && backend->rates.has_own_memory) {
        shared.allowance = backend->ops->available(backend) / workers;
    }
    if (lg_healthy(backend)) {
        lg_run(workers, worker_part, &shared);
        caller.job->error = shared.error;
        caller.job->phase_began = lg_seconds();
    }
    return lg_healthy(backend);
}

static int count_workers(const lg_call *call, const lg_round *round) {
    const int processes = round->ledger ? round->ledger->processes : 1;
    const int64_t share = (round->count + processes - 1) / processes;
    return round->in_turn ? 1
           : round->are_sweeps && !call->size.stored && lg_resident(call->backend, &call->x)
               ? lg_count_chains(call->backend, &call->size, share, round->have_grams)
               : lg_count_workers(call->backend, &call->size, share);
}

bool lg_run_workers(lg_call *call, lg_round *round, lg_worker_work *work) {
    lg_worker caller = {&call->job, call->backend, true, round, work};
    const int workers = count_workers(call, round);
    return workers > 1 ? run_side_by_side(caller, workers, false)
                       : run_worker(&caller) && call->job.error.status == LASSOGRID_OK;
}

bool lg_run_on_host(const lg_worker *worker, int64_t count, lg_worker_work *work, void *context) {
    lg_round round = {.count = count, .context = context};
    lg_worker helper = {worker->job, worker->backend, worker->alone, &round, work};
    const int64_t workers =
        lg_imin(lg_imin(worker->backend->config.threads, count), LG_BLAS_CALLERS);
    return worker->backend->rates.has_own_memory
               ? run_side_by_side(helper, (int)workers, true)
               : run_worker(&helper) && lg_healthy(worker->backend);
}

bool lg_run_round(lg_call *call, lg_round *round, lg_worker_work *work) {
    const bool done = lg_open_round(round, &call->job) && lg_run_workers(call, round, work) &&
                      lg_collect_round(round, &call->job);
    lg_close_round(round);
    return done;
}
