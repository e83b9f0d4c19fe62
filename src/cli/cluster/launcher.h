/* What the launcher that started this process, such as mpirun or srun, tells of it without MPI. */
#ifndef LG_CLI_CLUSTER_LAUNCHER_H
#define LG_CLI_CLUSTER_LAUNCHER_H

#include <stdbool.h>

/* A binary interface. Intel MPI has MPICH's. */
typedef enum { LG_ANY_MPI, LG_OPEN_MPI, LG_MPICH } lg_mpi_kind;

/* All zero if no launcher started this process. */
typedef struct {
    int count;        /* of ranks, at the least */
    bool may_be_more; /* some launchers tell the number only to MPI */
    int node_rank;    /* or the rank among all, if only that is told */
    int node_count;   /* at the least */
    lg_mpi_kind mpi;  /* that the launcher belongs to */
} lg_launch;

lg_launch lg_read_launch(void);

/* How many processors the launcher has for all of this node's ranks. */
int lg_launchers_processors(void);

#endif
