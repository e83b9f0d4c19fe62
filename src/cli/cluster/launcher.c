#include "cli/cluster/launcher.h"

#include "base/support.h"

#include <limits.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>

/* The variables that a launcher sets. "" is one that it lacks. */
typedef struct {
    const char *rank, *count, *node_rank, *node_count;
} launcher;

static const launcher OPEN_MPI = {"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE",
                                  "OMPI_COMM_WORLD_LOCAL_RANK", "OMPI_COMM_WORLD_LOCAL_SIZE"};
/* MPICH's and Intel's. With -pmi-port it gives the rank, and otherwise the count. */
static const launcher HYDRA = {"PMI_ID", "PMI_SIZE", "MPI_LOCALRANKID", "MPI_LOCALNRANKS"};
static const launcher PALS = {"PALS_RANKID", "PMI_SIZE", "PALS_LOCAL_RANKID", "PALS_LOCAL_SIZE"};
static const launcher PMI = {"PMI_RANK", "PMI_SIZE", "PMI_LOCAL_RANK", "PMI_LOCAL_SIZE"};
static const launcher PMIX = {"PMIX_RANK", "", "", ""};
/* A batch script has no step, and is one process. */
static const launcher SLURM = {"SLURM_PROCID", "SLURM_STEP_NUM_TASKS", "SLURM_LOCALID", ""};

static int number(const char *variable, int otherwise) {
    const char *text = getenv(variable);
    return text ? (int)lg_imax(0, lg_imin(strtol(text, NULL, 10), INT_MAX - 1)) : otherwise;
}

static bool begins(const char *variable, const char *start) {
    const char *text = getenv(variable);
    return text && strncmp(text, start, strlen(start)) == 0;
}

/* srun --pty makes its first task the leader of a terminal's session, and what that shell starts is
 * no rank. A step that is launched from the shell inherits the port, but leads no session. */
static bool is_in_slurms_terminal(void) {
    const pid_t task = number("SLURM_TASK_PID", getpid());
    return getenv("SLURM_PTY_PORT") && task != getpid() && getsid(task) == task;
}

/* The innermost: any other may run within a step of Slurm's, and srun can pose as the last three.
 */
static const launcher *find_launcher(void) {
    const int step = number(SLURM.count, 0);
    if (getenv(OPEN_MPI.count)) {
        return &OPEN_MPI;
    }
    if (getenv(HYDRA.node_rank) || getenv(HYDRA.rank)) {
        return &HYDRA;
    }
    if (getenv(PALS.rank) && step == 0) {
        return &PALS;
    }
    if (number(PMI.count, step) != step) {
        return &PMI;
    }
    /* Open MPI also sets the rank for the children of a program that has started it alone. */
    if (getenv(PMIX.rank) && !begins("PMIX_NAMESPACE", "slurm.") &&
        !begins("OMPI_MCA_ess", "singleton")) {
        return &PMIX;
    }
    return step > 0 && !is_in_slurms_terminal() ? &SLURM : NULL;
}

static int items_in(const char *list) {
    int count = 1;
    for (; list && *list; list++) {
        count += *list == ',';
    }
    return count;
}

lg_launch lg_read_launch(void) {
    const launcher *names = find_launcher();
    if (!names) {
        return (lg_launch){0};
    }
    const int rank = number(names->rank, 0);
    const int node_count =
        names == &SLURM ? items_in(getenv("SLURM_GTIDS")) : number(names->node_count, 1);
    const lg_mpi_kind mpi = names == &OPEN_MPI ? LG_OPEN_MPI
                            : names == &HYDRA  ? LG_MPICH
                                               : LG_ANY_MPI;
    return (lg_launch){number(names->count, (int)lg_imax(rank + 1, node_count)),
                       !getenv(names->count), number(names->node_rank, rank),
                       (int)lg_imax(node_count, 1), mpi};
}

/* A rank begins a process group, so the launcher is that group's parent, past any wrapper. */
int lg_launchers_processors(void) {
    char text[256];
    (void)snprintf(text, sizeof text, "/proc/%d/stat", getpgrp());
    FILE *file = fopen(text, "re");
    const char *name_end = file && fgets(text, sizeof text, file) ? strrchr(text, ')') : NULL;
    const pid_t parent = name_end ? (pid_t)strtol(name_end + strlen(") S"), NULL, 10) : 0;
    if (file) {
        fclose(file);
    }
    cpu_set_t processors;
    return parent > 0 && sched_getaffinity(parent, sizeof processors, &processors) == 0
               ? CPU_COUNT(&processors)
               : (int)sysconf(_SC_NPROCESSORS_ONLN);
}

/* OpenMP knows nothing of other ranks, and would bind all that share cores to the same few. It also
 * pins the first thread as it loads, which hides the rank's own cores. So this runs before any
 * library's constructor, even the one that sets `environ`. */
static void leave_binding_to_launcher(int count, char **arguments, char **environment) {
    (void)count;
    (void)arguments;
    environ = environ ? environ : environment;
    if (find_launcher()) {
        unsetenv("OMP_PROC_BIND");
        unsetenv("OMP_PLACES");
        unsetenv("GOMP_CPU_AFFINITY");
    }
}

__attribute__((used, section(".preinit_array"))) static void (*const before_libraries)(
    int, char **, char **) = leave_binding_to_launcher;
