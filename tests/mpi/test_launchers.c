/* How the program reads each kind of launcher, from the variables that those set. */
#include "../cli/harness.h"

#include <stdlib.h>
#include <string.h>

TestSuite(launchers, .init = enter_scratch, .fini = leave_scratch, .timeout = 200);
TestSuite(launchers_shim, .init = enter_scratch, .fini = leave_scratch, .timeout = 200);

#define TWO_RANKS LG_MPIEXEC " -n 2 --bind-to none"
#define FIT "fit b.csv --lambdas 0.5"

/* Starts the program through a shell script, which has it as "$@". */
static outcome run_through(const char *launcher, const char *script, int status,
                           const char *arguments) {
    char line[200];
    write_text("launch", script);
    (void)snprintf(line, sizeof line, "%s sh launch", launcher);
    launch_with(line);
    return run(status, arguments);
}

static outcome run_with(const char *variables, int status, const char *arguments) {
    char script[400];
    (void)snprintf(script, sizeof script, "%s exec \"$@\"", variables);
    return run_through("", script, status, arguments);
}

static int threads_of(outcome result) {
    const char *end = strstr(result.err, " thread");
    cr_assert_not_null(end, "%s", result.err);
    while (end[-1] != ' ') {
        end--;
    }
    return (int)strtol(end, NULL, 10);
}

static int half_of_the_threads(void) {
    const int all = threads_of(run_with("", 0, FIT));
    return all > 1 ? all / 2 : 1;
}

Test(launchers, openmps_binding_takes_no_core_from_a_rank) {
    static const char *const BINDINGS[] = {"OMP_PROC_BIND=true", "OMP_PLACES=threads"};
    unsetenv("OMP_NUM_THREADS");
    const int half = half_of_the_threads();
    launch_with(TWO_RANKS);
    const bool is_pinned = strstr(run(0, FIT).err, "has pinned") != NULL;
    for (int k = 0; k < 2; k++) {
        char launcher[200];
        (void)snprintf(launcher, sizeof launcher, TWO_RANKS " env %s", BINDINGS[k]);
        launch_with(launcher);
        const outcome result = run(0, FIT);
        cr_expect_eq(threads_of(result), half);
        cr_expect_eq(strstr(result.err, "has pinned") != NULL, is_pinned, "%s", result.err);
    }
}

Test(launchers, ranks_are_joined_where_only_pmix_knows_their_number) {
    const char *script = "unset OMPI_COMM_WORLD_SIZE OMPI_COMM_WORLD_RANK; exec \"$@\"";
    expect_contains(run_through(TWO_RANKS, script, 0, FIT).err, "2 ranks share ");
    cr_expect_null(strstr(run_through(LG_MPIEXEC " -n 1", script, 0, FIT).err, "ranks"));
}

/* No such launcher is there, so MPI finds each process alone. */
Test(launchers, a_rank_that_mpi_cannot_join_does_not_do_the_whole_job) {
    static const char *const SECOND_RANKS[] = {"PALS_RANKID=1", "PALS_RANKID=0 PALS_LOCAL_SIZE=2",
                                               "PMI_ID=1", "PMI_ID=0 MPI_LOCALNRANKS=2"};
    for (int k = 0; k < 4; k++) {
        expect_contains(run_with(SECOND_RANKS[k], 1, FIT).err, "2 or more ranks were started");
    }
    run_with("PALS_RANKID=0 PALS_LOCAL_SIZE=1", 0, FIT);
}

#define FROM_HERE "shift; exec ./lassogrid \"$@\""

/* The manylinux wheel has a module for each interface, in place of the one. */
Test(launchers, a_wheel_loads_the_clusters_mpi_or_says_why_not) {
    run_through("", "cp \"$1\" \"${1%/*}\"/liblassogrid.so.* .", 0, "");
    expect_contains(run_through("", "export PMI_SIZE=2; " FROM_HERE, 1, FIT).err,
                    "build where MPI is installed");
    run_through("", "cp \"${1%/*}/liblassogrid_mpi.so\" liblassogrid_openmpi.so", 0, "");
    expect_contains(run_through(TWO_RANKS, FROM_HERE, 0, FIT).err, "2 ranks share ");
    setenv("LASSOGRID_MPI_LIBRARY", "libm.so.6", 1);
    expect_contains(run_through("", "export PMI_SIZE=2; " FROM_HERE, 1, FIT).err,
                    "neither Open MPI's nor MPICH's");
    setenv("LASSOGRID_MPI_LIBRARY", "/absent.so", 1);
    expect_contains(run_through("", "export PMI_SIZE=2; " FROM_HERE, 1, FIT).err,
                    "cannot load MPI (/absent.so: ");
    run_through("", "export PMIX_RANK=0; " FROM_HERE, 0, FIT);
}

/* srun --pty gives its task a session. Every step that begins within it inherits the port. */
#define STEP "export SLURM_STEP_NUM_TASKS=4 SLURM_PROCID=0 SLURM_TASK_PID=$$ SLURM_PTY_PORT=1; "

Test(launchers, what_is_typed_in_sruns_terminal_is_one_process) {
    run_through("setsid --wait", STEP "\"$@\"; exit $?", 0, FIT);
    run_through("setsid --wait", STEP "PMI_SIZE=4 PMI_RANK=0 \"$@\"; exit $?", 0, FIT);
    expect_contains(run_through("setsid --wait", STEP "exec \"$@\"", 1, FIT).err, "4 ranks");
    expect_contains(run_through("", STEP "\"$@\"; exit $?", 1, FIT).err, "4 ranks");
    expect_contains(run_through("setsid --wait", STEP TWO_RANKS " \"$@\"; exit $?", 0, FIT).err,
                    "2 ranks share ");
}

Test(launchers, separate_jobs_divide_the_nodes_cores) {
    unsetenv("OMP_NUM_THREADS");
    const int half = half_of_the_threads();
    cr_expect_eq(threads_of(run_through(TWO_RANKS, "\"$@\"; exit $?", 0, FIT " --split none")),
                 half);
    const char *slurm = "SLURM_STEP_NUM_TASKS=9 SLURM_GTIDS=4,5 exec setsid --wait \"$@\"";
    cr_expect_eq(threads_of(run_through("", slurm, 0, FIT " --split none")), half);
}

Test(launchers_shim, separate_jobs_take_the_nodes_cards_in_turn) {
    static const char *const THIRD_ON_THE_NODE[] = {
        "OMPI_COMM_WORLD_SIZE=9 OMPI_COMM_WORLD_RANK=7 OMPI_COMM_WORLD_LOCAL_RANK=2",
        "SLURM_STEP_NUM_TASKS=9 SLURM_PROCID=7 SLURM_LOCALID=2 PMI_SIZE=9 PMI_RANK=7",
        "SLURM_STEP_NUM_TASKS=1 SLURM_LOCALID=0 PMI_SIZE=9 MPI_LOCALRANKID=2",
        "PALS_RANKID=7 PMIX_RANK=7 PALS_LOCAL_RANKID=2", "PMIX_RANK=6"};
    setenv("LASSOGRID_SHIM_DEVICES", "4", 1);
    for (int k = 0; k < 5; k++) {
        expect_contains(run_with(THIRD_ON_THE_NODE[k], 0, FIT " --split none --device cuda").err,
                        " on cuda:2 ");
    }
}

/* The model takes this for a job worth starting a GPU for, but both λ are beyond λmax. */
Test(launchers_shim, a_card_that_auto_cannot_use_is_named_even_from_another_rank) {
    const char *command = "cv x.npy --y x.y.npy --lambdas 1e6,1e3 --threads 1 --quiet --split work";
    run(0, "generate --rows 1000 --columns 2000 --out x.npy");
    expect_contains(
        run_with("LASSOGRID_SHIM_CAPABILITY=61 LASSOGRID_SHIM_MULTIPROCESSORS=99", 0, command).err,
        "warning: the CPU ran this, as the GPU could not: this build has no kernels");
    const char *script = "LASSOGRID_SHIM_DRIVER=$((OMPI_COMM_WORLD_RANK * 11040)) exec \"$@\"";
    expect_contains(run_through(TWO_RANKS, script, 0, command).err,
                    "warning: rank 1: the CPU ran this, as the GPU could not: the NVIDIA driver");
}
