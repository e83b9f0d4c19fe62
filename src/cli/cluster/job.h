/* One command's work, as all its ranks and its checkpoint see it. Every rank takes these steps in
 * order, and each step that can fail does so on all of them. */
#ifndef LG_CLI_CLUSTER_JOB_H
#define LG_CLI_CLUSTER_JOB_H

#include "cli/cluster/ledger.h"
#include "cli/cluster/split.h"
#include "cli/common/command.h"
#include "cli/common/progress.h"

typedef struct {
    const char *out;
    bool force, quiet, resume;
    double interval;
    lg_split_way split;
} lg_job_settings;

#define LG_DEFAULT_JOB_SETTINGS                                                                    \
    { .interval = 2 }

/* The first for commands that keep pieces of work, and the second for those that rank 0 does. */
extern const lg_option lg_job_options[], lg_lone_job_options[];

/* Start it zeroed but for `is_lone`, and do not move it. */
typedef struct {
    const lg_job_settings *settings;
    lg_mpi *mpi;
    int node_rank;
    bool leads;   /* it is rank 0, or alone */
    bool is_lone; /* the command has no pieces */
    bool is_complete, is_solved, has_many_targets;
    int64_t resumed_call; /* the first of which the checkpoint had work, or −1 */
    lg_split_way split;
    lg_checkpointer checkpointer;
    lg_ledger_state ledger_state;
    lassogrid_ledger ledger;
    lg_progress_bar *bar;
    lg_shared_x shared;
} lg_cluster_job;

/* `status` is that of reading the options. Call lg_end_job whatever this returns. */
lg_exit lg_start_job(lg_cluster_job *job, const lg_job_settings *settings, lg_exit status,
                     lassogrid_error *error);

/* `statement` is NULL if this rank failed to read it. It may find that the job is complete. */
lg_exit lg_plan_job(lg_cluster_job *job, const lg_problem_statement *statement,
                    lassogrid_error *error);

/* Makes `x` and `options` those to solve with. Returns whether this rank is to solve; if not, it
 * has served X to rank 0, has nothing to do, or has failed. In any case call lg_finish_solving. */
bool lg_begin_solving(lg_cluster_job *job, lassogrid_matrix *x, lassogrid_options *options,
                      lg_progress_bar *bar, lassogrid_error *error);

/* Each library call of a job has a number, under which its pieces are kept. */
void lg_turn_to_call(const lassogrid_options *options, int64_t call);

/* Gives `x` back, and returns whether every rank's work is done. */
bool lg_finish_solving(lg_cluster_job *job, lassogrid_matrix *x, lassogrid_error *error);

/* Rank 0 answers for the job, so the others end with no error. The data must still be there. */
lg_exit lg_end_job(lg_cluster_job *job, lg_exit status, lassogrid_error *error);

#endif
