#include "cli/cluster/ranks.h"

#include "base/quota.h"
#include "cli/cluster/launcher.h"
#include "cli/cluster/mpi_loader.h"
#include "cli/common/progress.h"

#include <math.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

void *lg_room_for_ranks(int count, size_t bytes) {
    void *room = calloc((size_t)count, bytes);
    if (!room) {
        dprintf(STDERR_FILENO, "lassogrid: out of memory\n");
        _exit(LG_EXIT_FAILED);
    }
    return room;
}

typedef struct {
    cpu_set_t processors;
    uint64_t group;
} allowance;

/* Ranks that are bound to a socket, or not at all, would each start a thread on every core. */
static void share_processors(const lg_mpi *mpi) {
    const lg_quota quota = lg_own_quota();
    allowance own = {.group = quota.group};
    if (sched_getaffinity(0, sizeof own.processors, &own.processors) != 0) {
        memset(&own.processors, -1, sizeof own.processors);
    }
    allowance *all = lg_room_for_ranks(mpi->node_count, sizeof own);
    mpi->gather_on_node(&own, all, sizeof own);
    int overlapping = 0, in_group = 0;
    for (int i = 0; i < mpi->node_count; i++) {
        CPU_AND(&all[i].processors, &all[i].processors, &own.processors);
        overlapping += CPU_COUNT(&all[i].processors) > 0;
        in_group += all[i].group == own.group;
    }
    free(all);
    lg_limit_threads(
        fmin(floor(CPU_COUNT(&own.processors) / (double)overlapping), quota.processors / in_group));
}

int lg_start_without_mpi(void) {
    const lg_launch launch = lg_read_launch();
    if (launch.node_count > 1) {
        lg_limit_threads(
            floor(fmin(lg_launchers_processors(), lg_own_quota().processors) / launch.node_count));
    }
    return launch.node_rank;
}

bool lg_start_ranks(lg_mpi **mpi, lassogrid_error *error) {
    const lg_launch launch = lg_read_launch();
    const char *const or_more = launch.may_be_more ? " or more" : "";
    *mpi = NULL;
    if (launch.count <= 1 && !launch.may_be_more) {
        return true;
    }
    /* Rank 0 may be alone for all that it knows. If it is not, the others object. */
    lassogrid_error cause = {0};
    lg_mpi_entry *start = lg_load_mpi(launch.mpi, &cause);
    if (!start) {
        return launch.count <= 1 ||
               lg_refuse(error,
                         "started as one of %d%s ranks, but %.360s, or add --split none for "
                         "separate jobs",
                         launch.count, or_more, cause.message);
    }
    *mpi = start();
    if (!*mpi) {
        return lg_refuse(error, "this MPI cannot be called from threads");
    }
    if ((*mpi)->count == 1) {
        (*mpi)->finish();
        *mpi = NULL;
        return launch.count <= 1 ||
               lg_refuse(
                   error,
                   "%d%s ranks were started, but MPI does not join them; try srun --mpi=pmix, "
                   "or the mpirun of the MPI that lassogrid loads",
                   launch.count, or_more);
    }
    share_processors(*mpi);
    /* The descriptors stay as they are, for MPI's own messages. */
    FILE *nowhere = (*mpi)->rank > 0 ? fopen("/dev/null", "we") : NULL;
    stderr = nowhere ? nowhere : stderr;
    return true;
}

bool lg_is_pinned(void) {
    cpu_set_t own;
    if (lg_read_launch().count == 0 || sched_getaffinity(0, sizeof own, &own) != 0) {
        return false;
    }
    FILE *file = fopen("/sys/devices/system/cpu/smt/active", "re");
    const int per_core = file && fgetc(file) == '1' ? 2 : 1;
    if (file) {
        fclose(file);
    }
    return CPU_COUNT(&own) <= per_core && CPU_COUNT(&own) < sysconf(_SC_NPROCESSORS_ONLN);
}

typedef struct {
    lg_exit status;
    int signal;
    lassogrid_error error;
} ending;

/* A rank that was only cancelled has nothing to tell, unless it was by a signal. One that has not
 * failed may have a note. */
static int weight_of(const ending *e) {
    return e->error.status == LASSOGRID_OK          ? e->error.message[0] != '\0'
           : e->error.status != LASSOGRID_CANCELLED ? 4
                                                    : 2 + (e->signal != 0);
}

lg_exit lg_end_step(const lg_mpi *mpi, lg_exit status, lassogrid_error *error) {
    if (!mpi) {
        return status;
    }
    ending *all = lg_room_for_ranks(mpi->count, sizeof *all);
    mpi->gather(&(ending){status, lg_stop_signal, *error}, all, sizeof *all);
    int first = 0;
    for (int rank = 1; rank < mpi->count; rank++) {
        first = weight_of(&all[rank]) > weight_of(&all[first]) ? rank : first;
    }
    const ending chosen = all[first];
    free(all);
    if (chosen.error.status != LASSOGRID_OK) {
        lg_stop_signal = chosen.signal;
    }
    *error = first > 0 ? (lassogrid_error){0} : chosen.error;
    if (first > 0) {
        lg_record_failure(error, chosen.error.status, "rank %d: %s", first, chosen.error.message);
    }
    return chosen.status;
}
