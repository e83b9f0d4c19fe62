#include "cli/cluster/job.h"

#include "cli/cluster/ranks.h"

#include <malloc.h>
#include <math.h>
#include <stdlib.h>

#define FIELD(name) offsetof(lg_job_settings, name)

/* With --split grid. Twice the ranks, so that the cheap stretches fill in after the dear ones. */
enum { STRETCHES_PER_RANK = 2 };

static const char *const SPLITS[] = {"auto", "none", "work", "grid", "rows", "columns", NULL};
static const char *const LONE_SPLITS[] = {"auto", "none", NULL};

const lg_option lg_job_options[] = {
    {"resume", NULL, LG_OPTION_ON, FIELD(resume),
     .help = "go on from DIR.checkpoint, if there is one"},
    {"save-every", "SECONDS", LG_OPTION_REAL, FIELD(interval), .high = 1e9,
     .help = "the most work to leave unsaved (default 2)"},
    {"split", "WAY", LG_OPTION_CHOICE, FIELD(split), .choices = SPLITS,
     .help = "what ranks share under mpirun or srun: auto, work,\ngrid, rows, columns, or none "
             "for separate jobs"},
    {0},
};

const lg_option lg_lone_job_options[] = {
    {"split", "WAY", LG_OPTION_CHOICE, FIELD(split), .choices = LONE_SPLITS,
     .help = "under mpirun or srun: auto, where rank 0 does it\nall, or none for separate jobs"},
    {0},
};

lg_exit lg_start_job(lg_cluster_job *job, const lg_job_settings *settings, lg_exit status,
                     lassogrid_error *error) {
    job->settings = settings;
    job->leads = true;
    if (status == LG_EXIT_DONE && settings->resume && !settings->out) {
        status = lg_wrong_usage(error, "--resume needs --out");
    }
    if (settings->split != LG_SPLIT_NONE && !lg_start_ranks(&job->mpi, error)) {
        return status == LG_EXIT_DONE ? LG_EXIT_FAILED : status;
    }
    job->node_rank = job->mpi ? job->mpi->node_rank : lg_start_without_mpi();
    job->leads = !job->mpi || job->mpi->rank == 0;
    job->checkpointer = (lg_checkpointer){settings->out, settings->resume, settings->force,
                                          .interval = settings->interval};
    if (status == LG_EXIT_DONE && job->leads) {
        status = lg_exit_for(lg_open_checkpointer(&job->checkpointer, error));
    }
    return lg_end_step(job->mpi, status, error);
}

/* ---- Planning ---- */

static uint64_t hash_of_orders(const lg_cluster_job *job) {
    const lg_job_settings *s = job->settings;
    return lg_hash_text(job->checkpointer.settings.text) + 3 * lg_hash_text(s->out ? s->out : "") +
           s->split;
}

static bool check_same_job(const lg_cluster_job *job, lassogrid_error *error) {
    const lg_mpi *mpi = job->mpi;
    uint64_t own = hash_of_orders(job), *all = lg_room_for_ranks(mpi->count, sizeof own);
    mpi->gather(&own, all, sizeof own);
    int other = 1;
    while (other < mpi->count && all[other] == all[0]) {
        other++;
    }
    free(all);
    return other == mpi->count ||
           lg_refuse(error,
                     "rank %d has other data, settings or --out than rank 0; if they are meant as "
                     "separate jobs, add --split none",
                     other);
}

/* No rank reads more than its share of X. */
static void hash_together(lg_cluster_job *job) {
    lg_checkpointer *checkpointer = &job->checkpointer;
    const lg_mpi *mpi = job->mpi;
    const lassogrid_matrix *x = &checkpointer->data->x.view;
    const bool is_across =
        job->split == (x->col_stride <= x->row_stride ? LG_SPLIT_COLUMNS : LG_SPLIT_ROWS);
    const lg_hashing how = {mpi->rank, mpi->count,
                            .drop_pages = checkpointer->hashing.drop_pages || is_across};
    uint64_t own = 0, *all = lg_room_for_ranks(mpi->count, sizeof own);
    lg_hash_matrix(&checkpointer->data->x, &how, &own);
    mpi->gather(&own, all, sizeof own);
    for (int rank = 0; rank < mpi->count; rank++) {
        checkpointer->x_hash += all[rank];
    }
    checkpointer->has_x_hash = true;
    free(all);
}

static bool share_out(lg_cluster_job *job, const lg_problem_statement *statement,
                      lassogrid_error *error) {
    if (!check_same_job(job, error)) {
        return false;
    }
    job->split = job->is_lone ? LG_SPLIT_NONE : job->settings->split;
    if (job->split == LG_SPLIT_AUTO) {
        job->split = lg_choose_split(job->mpi, statement);
        job->mpi->broadcast(&job->split, sizeof job->split);
    }
    if (lg_splits_data(job->split) && statement->data->x.view.layout != LASSOGRID_DENSE) {
        return lg_refuse(error, "--split %s is for dense data, and X is sparse",
                         SPLITS[job->split]);
    }
    if (job->settings->out) {
        hash_together(job);
    }
    return true;
}

static void announce(const lg_cluster_job *job, const lassogrid_options *options, int64_t pieces) {
    static const char *const SHARES[] = {[LG_SPLIT_NONE] = "were started, and one does the work",
                                         [LG_SPLIT_WORK] = "share the work",
                                         [LG_SPLIT_GRID] = "share the work, and cut the grid",
                                         [LG_SPLIT_ROWS] = "share the rows of X",
                                         [LG_SPLIT_COLUMNS] = "share the columns of X"};
    if (pieces < 0) {
        fprintf(stderr, "%s is complete already.\n", job->settings->out);
        return;
    }
    if (job->mpi) {
        fprintf(stderr, "%d ranks %s.\n", job->mpi->count, SHARES[job->split]);
    }
    if (options->threads == 0 && lg_is_pinned()) {
        fputs(
            "lassogrid: note: the launcher has pinned this rank to one core; for more, use mpirun "
            "--bind-to none or srun --cpus-per-task\n",
            stderr);
    }
    if (pieces > 0) {
        fprintf(stderr, "Going on from %lld saved piece%s of work.\n", (long long)pieces,
                lg_plural(pieces));
    }
}

lg_exit lg_plan_job(lg_cluster_job *job, const lg_problem_statement *statement,
                    lassogrid_error *error) {
    const lg_exit status = lg_end_step(job->mpi, lg_exit_for(statement), error);
    if (status != LG_EXIT_DONE || !statement) {
        return status;
    }
    lg_checkpointer *checkpointer = &job->checkpointer;
    job->has_many_targets = statement->data->y.view.cols > 1;
    checkpointer->data = statement->data;
    checkpointer->hashing = (lg_hashing){0, 1, statement->options->memory > 0, &lg_stop_signal};
    if (job->mpi || job->settings->out) {
        checkpointer->settings = lg_fingerprint_settings(statement);
    }
    int64_t pieces = 0;
    const bool planned = (!job->mpi || share_out(job, statement, error)) &&
                         (!job->leads || lg_take_up_work(checkpointer, &pieces, error));
    if (planned && !job->settings->quiet) {
        announce(job, statement->options, pieces);
    }
    job->is_complete = pieces < 0;
    job->resumed_call = job->leads ? lg_first_saved_call(checkpointer->checkpoint) : -1;
    const lg_exit all = lg_end_step(job->mpi, lg_exit_for(planned), error);
    if (job->mpi) {
        job->mpi->broadcast(&job->is_complete, sizeof job->is_complete);
        job->mpi->broadcast(&job->resumed_call, sizeof job->resumed_call);
    }
    return all;
}

/* ---- Solving ---- */

static bool shares_work(const lg_cluster_job *job) {
    return job->split == LG_SPLIT_WORK || job->split == LG_SPLIT_GRID;
}

static bool go_on(int64_t done, int64_t total, void *context) {
    lg_cluster_job *job = context;
    if (job->leads) {
        lg_tend_checkpoint(&job->checkpointer);
    }
    return lg_progress_update(done, total, job->bar) && lg_ledger_goes_on(&job->ledger_state);
}

bool lg_begin_solving(lg_cluster_job *job, lassogrid_matrix *x, lassogrid_options *options,
                      lg_progress_bar *bar, lassogrid_error *error) {
    const lg_mpi *mpi = job->mpi;
    job->bar = bar;
    options->progress = go_on;
    options->progress_context = job;
    options->node_rank = job->node_rank;
    lg_open_ledger(&job->ledger_state, shares_work(job) ? mpi : NULL, &job->checkpointer);
    if (lg_splits_data(job->split) &&
        !lg_share_x(&job->shared, mpi, job->split, x, options, error)) {
        return false;
    }
    if ((shares_work(job) || job->has_many_targets) && options->memory == 0) {
        /* Each task's memory would go back to the system and be faulted in again. */
        mallopt(M_MMAP_THRESHOLD, 32 << 20);
        mallopt(M_TRIM_THRESHOLD, 256 << 20);
    }
    job->ledger = lg_ledger_of(&job->ledger_state);
    job->ledger.interval = job->settings->out ? job->settings->interval : INFINITY;
    job->ledger.stretches =
        job->split == LG_SPLIT_GRID ? STRETCHES_PER_RANK * job->ledger.processes : 0;
    options->ledger = job->settings->out || shares_work(job) ? &job->ledger : NULL;
    return job->leads || shares_work(job);
}

void lg_turn_to_call(const lassogrid_options *options, int64_t call) {
    if (options->ledger) {
        ((lg_ledger_state *)options->ledger->context)->call = call;
    }
}

bool lg_finish_solving(lg_cluster_job *job, lassogrid_matrix *x, lassogrid_error *error) {
    if (lg_splits_data(job->split)) {
        lg_unshare_x(&job->shared, x);
    }
    const lassogrid_error own = lg_close_ledger(&job->ledger_state, error->status != LASSOGRID_OK);
    if (own.status != LASSOGRID_OK) {
        *error = own;
    }
    lg_end_step(job->mpi, lg_exit_for(error->status == LASSOGRID_OK), error);
    job->is_solved = error->status == LASSOGRID_OK;
    if (job->is_solved && error->message[0]) {
        lg_warn("%s", error->message);
    }
    return job->is_solved;
}

lg_exit lg_end_job(lg_cluster_job *job, lg_exit status, lassogrid_error *error) {
    /* Work that bad data or settings ended would only stand in the way of the corrected job. */
    const lg_work_end end = error->status == LASSOGRID_OK ? LG_WORK_DELIVERED
                            : job->is_solved || error->status != LASSOGRID_INVALID
                                ? LG_WORK_STOPPED
                                : LG_WORK_REFUSED;
    if (lg_close_checkpointer(&job->checkpointer, end)) {
        fprintf(stderr, "The finished work is in %s; add --resume to go on.\n",
                job->checkpointer.path.text);
    }
    if (job->mpi) {
        job->mpi->finish();
    }
    if (!job->leads) {
        *error = (lassogrid_error){0};
    }
    return job->leads ? status : LG_EXIT_DONE;
}
