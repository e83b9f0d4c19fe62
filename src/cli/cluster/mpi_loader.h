/* Loads the MPI module, from beside the library and nowhere else. */
#ifndef LG_CLI_CLUSTER_MPI_LOADER_H
#define LG_CLI_CLUSTER_MPI_LOADER_H

#include "cli/cluster/launcher.h"
#include "cli/cluster/mpi_module.h"
#include "lassogrid.h"

/* Returns NULL on failure, with the cause and its remedy in `error`. */
lg_mpi_entry *lg_load_mpi(lg_mpi_kind kind, lassogrid_error *error);

#endif
