/* Many sweeps at once. Targets, folds and resamples are independent tasks, and a thread gets more
 * done on one of its own than on a share of each. */
#ifndef LG_WORKERS_H
#define LG_WORKERS_H

#include "tasks/call.h"
#include "tasks/rounds.h"

/* A lone worker has the caller's own job and back end. Otherwise each has its own, on the same
 * device and with one thread, and what the caller's back end holds can be read from all. */
typedef struct lg_worker {
    lg_job *job;
    lg_backend *backend;
    bool alone;
    lg_round *round;
    void (*work)(struct lg_worker *worker, void *context);
} lg_worker;

/* Runs work(worker, round->context) once in each worker, which takes the open round's tasks until
 * none is left.  A failure, recorded
 * in the worker's job, stops the others and ends up in the call's. Results must not depend on which
 * worker takes which task. */
typedef void lg_worker_work(lg_worker *worker, void *context);
bool lg_run_workers(lg_call *call, lg_round *round, lg_worker_work *work);

/* Opens the round, runs it, collects it and closes it. */
bool lg_run_round(lg_call *call, lg_round *round, lg_worker_work *work);

/* Hands out `count` tasks that need only the host, from within a worker: to itself if it is on the
 * CPU, and else to workers there, which a lone worker's threads provide. */
bool lg_run_on_host(const lg_worker *worker, int64_t count, lg_worker_work *work, void *context);

/* Returns false when none is left or something has failed. */
static inline bool lg_next_task(lg_worker *worker, int64_t *task) {
    return lg_claim_task(worker->round, worker->job, task);
}

#endif
