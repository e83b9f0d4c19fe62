/* The program under mpirun. */
#include "../cli/harness.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

TestSuite(ranks, .init = enter_scratch, .fini = leave_scratch, .timeout = 200);
TestSuite(ranks_shim, .init = enter_scratch, .fini = leave_scratch, .timeout = 200);

static const char *const SPLITS[] = {"work", "grid", "rows", "columns"};
static const int COUNTS[] = {2, 3, 5};

static void use_ranks(int count) {
    char launcher[200] = "";
    if (count > 0) {
        (void)snprintf(launcher, sizeof launcher, "%s -n %d", LG_MPIEXEC, count);
    }
    launch_with(launcher);
}

static outcome run_on(int count, const char *command, const char *split, const char *out) {
    char line[256];
    (void)snprintf(line, sizeof line, "%s --split %s --force --out %s", command, split, out);
    use_ranks(count);
    const outcome result = run(0, line);
    use_ranks(0);
    return result;
}

static void expect_same_on_any_ranks(const char *command, const char *shape) {
    char line[100];
    (void)snprintf(line, sizeof line, "generate %s --nonzeros 4 --out x.npy", shape);
    run(0, line);
    run_on(0, command, "auto", "alone");
    run_on(1, command, "rows", "r");
    expect_same_result("r", "alone");
    for (int k = 0; k < 12; k++) {
        expect_contains(run_on(COUNTS[k % 3], command, SPLITS[k / 3], "r").err, " ranks share ");
        expect_same_result("r", "alone");
    }
}

Test(ranks, fit_is_the_same_however_it_is_split) {
    expect_same_on_any_ranks("fit x.npy --y x.y.npy --l1-ratio 0.7", "--rows 301 --columns 43");
}

Test(ranks, cv_is_the_same_however_it_is_split) {
    expect_same_on_any_ranks("cv x.npy --y x.y.npy --n-lambdas 60", "--rows 53 --columns 211");
}

Test(ranks, stability_is_the_same_however_it_is_split) {
    expect_same_on_any_ranks("stability x.npy --y x.y.npy --resamples 12 --n-lambdas 60",
                             "--rows 81 --columns 122");
}

Test(ranks, other_families_are_the_same_however_they_are_split) {
    const char *const families[][2] = {{"multinomial", ""}, {"cox", "--event @x.event.npy"}};
    for (int k = 0; k < 2; k++) {
        char command[128];
        (void)snprintf(command, sizeof command,
                       "cv x.npy --y x.y.npy --n-lambdas 20 --min-ratio 0.1 --folds 3 --tol 1e-13 "
                       "--family %s %s",
                       families[k][0], families[k][1]);
        run_formatted(0, "generate --rows 90 --columns 11 --family %s --force --out x.npy",
                      families[k][0]);
        run_on(0, command, "auto", "alone");
        for (int split = 0; split < 4; split++) {
            run_on(2, command, SPLITS[split], "r");
            expect_same_result("r", "alone");
        }
    }
}

Test(ranks, groups_and_joint_targets_are_the_same_however_they_are_split) {
    const char *const jobs[] = {"fit --joint", "cv --folds 3 --feature-groups @x.groups.txt",
                                "stability --resamples 6 --joint --feature-groups @x.groups.txt"};
    run(0, "generate --rows 90 --columns 21 --nonzeros 6 --joint --targets 2 --group-size 3 --out "
           "x.npy");
    for (int k = 0; k < 3; k++) {
        char command[160];
        (void)snprintf(command, sizeof command,
                       "%s x.npy --y x.y.npy --n-lambdas 20 --min-ratio 0.1 --tol 1e-13", jobs[k]);
        run_on(0, command, "auto", "alone");
        run_on(2, command, SPLITS[k == 0], "r");
        expect_same_result("r", "alone");
        run_on(2, command, SPLITS[2 + k % 2], "r");
        expect_same_result("r", "alone");
    }
}

Test(ranks, targets_and_mixes_are_shared) {
    const char *command = "cv t.csv --target y,x1 --l1-ratio 0,0.5,1 --n-lambdas 20 --relax";
    run(0, "generate --rows 60 --columns 12 --nonzeros 3 --out t.csv");
    run_on(0, command, "auto", "alone");
    run_on(3, command, "auto", "r");
    expect_same_result("r/y/l1_ratio_0", "alone/y/l1_ratio_0");
    expect_same_result("r/x1/l1_ratio_0.5", "alone/x1/l1_ratio_0.5");
    run_on(0, "fit t.csv --target 1,2,3,4", "auto", "alone");
    run_on(3, "fit t.csv --target 1,2,3,4", "work", "r");
    expect_same_result("r/x4", "alone/x4");
}

Test(ranks, many_targets_are_the_same_however_they_are_split) {
    const char *const jobs[] = {"fit", "cv --folds 3", "fit --keep bic", "cv --folds 3 --keep min"};
    run(0, "generate --rows 40 --columns 12 --nonzeros 3 --targets 150 --out x.npy");
    for (int k = 0; k < 4; k++) {
        char command[100];
        (void)snprintf(command, sizeof command, "%s x.npy --y x.y.npy --n-lambdas 6", jobs[k]);
        run_on(0, command, "auto", "alone");
        run_on(3, command, "auto", "r");
        expect_same_result("r", "alone");
        run_on(2, command, SPLITS[1 + k % 3], "r");
        expect_same_result("r", "alone");
    }
}

Test(ranks, idle_ranks_change_nothing) {
    for (int k = 0; k < 6; k++) {
        run_on(k < 4 ? 5 : COUNTS[k - 4], "fit b.csv --lambdas 0.5", SPLITS[k % 4], "r");
        expect_model("show r", 10, 2.5, 0.5);
    }
    run_on(2, "subset b.csv", "auto", "r");
    expect_model("show r --at 1", 10, 3, 0);
}

static void expect_one_message(const char *command, const char *message) {
    const char *err = run(1, command).err, *first = strstr(err, "lassogrid: ");
    expect_contains(err, message);
    cr_expect(first && !strstr(first + 1, "lassogrid: "), "%s", err);
    cr_expect(!exists("r"));
}

Test(ranks, an_error_on_one_rank_ends_all_with_one_message) {
    write_text("other.csv", "u,v,y\n1,1,14\n1,-1,12\n-1,1,8\n-1,-1,7\n");
    use_ranks(2);
    expect_one_message("cv b.csv --quiet --out r : -n 1 PROGRAM cv absent.csv --quiet --out r",
                       "rank 2: cannot read absent.csv");
    expect_one_message("cv b.csv --quiet --out r : -n 1 PROGRAM cv other.csv --quiet --out r",
                       "rank 2 has other data");
    expect_one_message("fit b.csv --quiet --split rows --out r : -n 1 PROGRAM fit b.csv --quiet "
                       "--split rows --out r --device cuda:99",
                       "rank 2: ");
    expect_one_message("cv b.csv --quiet --split work --out r : -n 1 PROGRAM cv b.csv --quiet "
                       "--split work --out r --device cuda:99",
                       "rank 2: ");
}

static void stop_and_go_on(const char *command, const char *split) {
    char line[200];
    run_on(0, command, "auto", "alone");
    (void)snprintf(line, sizeof line, "%s --save-every 0 --split work --out r", command);
    use_ranks(2);
    const pid_t launcher = start_program(line, -1);
    while (!exists("r.checkpoint") && !exists("r")) {
        usleep(500);
    }
    kill(launcher, SIGUSR1); /* which mpirun passes on */
    const outcome stopped = finish_program(launcher);
    cr_assert(stopped.status == 128 + SIGUSR1 || exists("r"), "%s", stopped.err);
    const char *expected = exists("r") ? "complete already" : "Going on from";
    expect_contains(run_on(3, command, split, "r").err, expected);
    expect_same_result("r", "alone");
    cr_expect(!exists("r.checkpoint"));
}

Test(ranks, other_ranks_go_on_from_a_checkpoint) {
    run(0, "generate --rows 200 --columns 1000 --out x.npz");
    stop_and_go_on("cv x.npz --folds 100 --n-lambdas 50 --min-ratio 0.02 --resume", "rows");
}

Test(ranks, other_ranks_go_on_with_kept_models) {
    run(0, "generate --rows 60 --columns 30 --nonzeros 4 --targets 3000 --out x.npz");
    stop_and_go_on("cv x.npz --folds 3 --n-lambdas 10 --keep min --resume", "work");
}

/* Each rank has a copy of X, as on nodes with disks of their own. */
static void expect_ending(const char *split, const char *changed, const char *message) {
    run(0, "generate --rows 100 --columns 300 --out x0.npy");
    run(0, "generate --rows 100 --columns 300 --out x1.npy");
    write_text("own.sh", "exec \"$@\" x${OMPI_COMM_WORLD_RANK:-$PMI_RANK}.npy");
    launch_with(LG_MPIEXEC " -n 2 sh own.sh");
    char line[100];
    (void)snprintf(line, sizeof line,
                   "stability --y x0.y.npy --resamples 1000000 --save-every 0 --split %s --out r",
                   split);
    const pid_t launcher = start_program(line, -1);
    while (!exists("r.checkpoint")) {
        usleep(500);
    }
    FILE *copy = fopen(changed, "r+");
    cr_assert(copy && fseek(copy, 128, SEEK_SET) == 0 && fputc(0, copy) == 0 && fclose(copy) == 0);
    const outcome ended = finish_program(launcher);
    expect_contains(ended.err, message);
    cr_expect(ended.status == 1 && !exists("r"));
}

Test(ranks, a_change_to_one_rank_s_input_ends_the_job_and_earlier_work_is_kept) {
    expect_ending("work", "x1.npy", "rank 1: x1.npy changed while it was in use");
    cr_expect(exists("r.checkpoint"));
}

Test(ranks, a_change_to_a_split_x_takes_the_checkpoint_with_it) {
    expect_ending("rows", "x0.npy", "x0.npy changed while it was in use");
    cr_expect(!exists("r.checkpoint"));
}

Test(ranks_shim, two_ranks_take_two_devices) {
    setenv("LASSOGRID_SHIM_DEVICES", "2", 1);
    run(0, "generate --rows 40 --columns 30 --nonzeros 3 --out t.csv");
    run_on(0, "cv t.csv --n-lambdas 12 --folds 3 --device cpu", "auto", "alone");
    for (int k = 0; k < 4; k++) {
        run_on(2, "cv t.csv --n-lambdas 12 --folds 3 --device cuda", SPLITS[k], "r");
        expect_same_result("r", "alone");
    }
    /* A rank names its device when that fails it. */
    use_ranks(1);
    expect_contains(run(1,
                        "fit t.csv --device cuda --split rows : -n 1 env LASSOGRID_SHIM_MEMORY=64 "
                        "PROGRAM fit t.csv --device cuda --split rows")
                        .err,
                    "cuda:1");
}
