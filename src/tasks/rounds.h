/* Tasks that the job's ledger shares between processes, and keeps for a later call.
 *
 * Every process goes through the same rounds. Each task goes to whichever asks first, and the lead
 * collects what others, or an earlier call, finished. Whatever steers a later round is worked out
 * by the lead and agreed. With no ledger there is one process, and nothing is saved. */
#ifndef LG_ROUNDS_H
#define LG_ROUNDS_H

#include "problem/job.h"
#include "tasks/packet.h"

/* Keys are in checkpoints, so these keep their values. */
typedef enum {
    LG_PIECE_PLAN = 0,
    LG_PIECE_STRETCH = 1, /* of a target's path, or all of it */
    LG_PIECE_RESAMPLE = 2,
    LG_PIECE_WHOLE = 3, /* cross-validation's path on all the rows */
    LG_PIECE_GRID = 4,
    LG_PIECE_FOLD = 5,
    LG_PIECE_GROWTH = 6,
    LG_PIECE_CHOICE = 7,
    LG_PIECE_PREDICTIONS = 8,
    LG_PIECE_BATCH = 9 /* of targets */
} lg_piece_kind;

/* The keys of plans. */
enum { LG_PLAN_STRETCHES, LG_PLAN_APART, LG_PLAN_BATCHES, LG_PLAN_POOLED };

/* `group` is under 2²⁴ and `member` under 2³². */
static inline int64_t lg_piece_key(lg_piece_kind kind, int64_t group, int64_t member) {
    return (int64_t)kind << 56 | group << 32 | member;
}

static inline bool lg_leads(const lg_job *job) { return !job->ledger || job->ledger->process == 0; }

static inline int lg_processes(const lg_job *job) {
    return job->ledger ? job->ledger->processes : 1;
}

/* Fill in the first eight fields, open it, and close it in any case. */
typedef struct {
    int64_t count;
    void *context;
    int64_t (*key)(void *context, int64_t task); /* NULL for tasks that stay in this process */
    /* Writes what a task found, or reads it and takes it in. */
    bool (*serialise)(void *context, int64_t task, lg_packet *packet);
    bool in_turn;    /* one worker takes them all, with all the threads */
    bool is_last;    /* the call ends with it, so a lone task is saved only if it took a while */
    bool are_sweeps; /* each is a chain of small operations, so a GPU can take several at once */
    bool have_grams; /* those sweeps are given their Gram matrices, and seldom need X */

    const lassogrid_ledger *ledger;
    int64_t number;
    _Atomic int64_t next;
    bool *is_here; /* by task: this process solved it */
} lg_round;

bool lg_open_round(lg_round *round, lg_job *job);
void lg_close_round(lg_round *round);

/* Takes the next task that nobody has finished, as job->task. Returns false when none is left or
 * something has failed. Any thread may call this and the next, each with a job of its own. */
bool lg_claim_task(lg_round *round, lg_job *job, int64_t *task);

void lg_drop_task(lg_job *job); /* when it takes no more */

/* Gives a result, which has its grid and no rows, those that the task saved before. From then on
 * its sweep saves more, in instalments. */
bool lg_restore_rows(lg_job *job, lassogrid_result *result);

/* Saves that result's first `rows`, if an instalment is due or the job has been cancelled. */
void lg_save_rows(lg_job *job, lassogrid_result *result, int64_t rows);

/* Records that job->task is done. It is serialised only if that is of use; unless `ready` is NULL,
 * that is its piece, which this frees. */
bool lg_finish_task(lg_round *round, lg_job *job, int64_t task, lg_packet *ready);

/* In the lead, waits for each task that was not solved here, in order, and takes it in. */
bool lg_collect_round(lg_round *round, lg_job *job);

/* Gives every process what the lead serialises, or what it did in an earlier call. */
bool lg_agree(lg_job *job, int64_t key, bool (*serialise)(void *context, lg_packet *packet),
              void *context);

#endif
