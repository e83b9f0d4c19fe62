/* Checkpoints, and jobs that are stopped or killed. */
#include "tracer.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

TestSuite(resume, .init = enter_scratch, .fini = leave_scratch, .timeout = 200);

#define LONG_CV "cv x.npz --folds 120 --n-lambdas 40 --min-ratio 0.03 --threads 1"
#define RESUMING " --resume --save-every 0 --out r"

static int64_t size_of(const char *path) {
    struct stat status;
    return stat(path, &status) == 0 ? status.st_size : 0;
}

/* Returns once the job has saved more work, or is done. */
static pid_t start_and_let_save(const char *command) {
    const int64_t before = size_of("r.checkpoint");
    const pid_t child = start_program(command, -1);
    while (size_of("r.checkpoint") < before + 2000 && !exists("r")) {
        usleep(200);
    }
    return child;
}

static long pieces_taken_up(const char *err) {
    const char *at = strstr(err, "Going on from ");
    return at ? strtol(at + strlen("Going on from "), NULL, 10) : 0;
}

Test(resume, twenty_kills_lose_nothing_that_was_saved) {
    run(0, "generate --rows 120 --columns 600 --out x.npz");
    run(0, LONG_CV " --out whole");
    unsigned seed = 1;
    int kills = 0;
    for (; kills < 20 && !exists("r"); kills++) {
        const pid_t child = start_and_let_save(LONG_CV RESUMING);
        usleep((unsigned)rand_r(&seed) % 3000);
        kill(child, SIGKILL);
        cr_assert(waitpid(child, NULL, 0) == child);
    }
    const char *err = run(0, LONG_CV RESUMING).err;
    cr_expect(pieces_taken_up(err) >= kills || strstr(err, "complete already"), "%s", err);
    expect_same_result("r", "whole");
    cr_expect(!exists("r.checkpoint"));
}

Test(resume, each_signal_stops_the_job_and_keeps_its_work) {
    const int signals[] = {SIGINT, SIGTERM, SIGUSR1};
    run(0, "generate --rows 100 --columns 300 --out x.npz");
    long before = -1;
    for (int k = 0; k < 3; k++) {
        const pid_t child = start_and_let_save("stability x.npz --resamples 1000000" RESUMING);
        kill(child, signals[k]);
        const outcome stopped = finish_program(child);
        cr_expect(stopped.status == 128 + signals[k] && !exists("r"));
        expect_contains(stopped.err, "add --resume to go on");
        cr_expect(pieces_taken_up(stopped.err) > before);
        before = pieces_taken_up(stopped.err);
    }
}

Test(resume, another_family_goes_on_only_with_its_own_settings) {
#define CLASSES                                                                                    \
    "cv x.npz --family multinomial --folds 60 --n-lambdas 20 --min-ratio 0.2 --tol 1e-13 "         \
    "--threads 1"
    run(0, "generate --rows 120 --columns 200 --family multinomial --out x.npz");
    run(0, CLASSES " --measure error --out whole");
    const pid_t child = start_and_let_save(CLASSES " --measure error" RESUMING);
    kill(child, SIGTERM);
    cr_assert(finish_program(child).status == 128 + SIGTERM);
    expect_refusal(1, CLASSES RESUMING, "--measure error only there");
    expect_refusal(1, CLASSES " --family gaussian" RESUMING, "--family multinomial only there");
    cr_expect(pieces_taken_up(run(0, CLASSES " --measure error" RESUMING).err) > 0);
    expect_same_result("r", "whole");
}

Test(resume, groups_and_joint_targets_go_on_only_as_they_began) {
#define TARGETS "cv x.npz --folds 60 --n-lambdas 20 --min-ratio 0.2 --tol 1e-13 --threads 1"
#define GROUPS " --feature-groups @x.groups.txt"
    run(0, "generate --rows 120 --columns 200 --joint --targets 3 --group-size 5 --out x.npz");
    run(0, TARGETS GROUPS " --joint --out whole");
    const pid_t child = start_and_let_save(TARGETS GROUPS " --joint" RESUMING);
    kill(child, SIGTERM);
    cr_assert(finish_program(child).status == 128 + SIGTERM);
    expect_refusal(1, TARGETS GROUPS RESUMING, "--joint on only there");
    expect_refusal(1, TARGETS " --joint" RESUMING, "--feature-groups only there");
    expect_refusal(1, TARGETS " --feature-groups x1=a,x2=a --joint" RESUMING,
                   "the values of --feature-groups differ");
    cr_expect(pieces_taken_up(run(0, TARGETS GROUPS " --joint" RESUMING).err) > 0);
    expect_same_result("r", "whole");
}

Test(resume, it_starts_afresh_and_knows_when_it_is_done) {
    run(0, "cv b.csv --lambdas 0.5 --resume --out r");
    expect_model("show r", 10, 2.5, 0.5);
    expect_contains(run(0, "cv b.csv --lambdas 0.5 --resume --out r").err, "complete already");
    expect_refusal(1, "cv b.csv --lambdas 1 --resume --out r", "other data or settings");
    expect_refusal(2, "cv b.csv --resume", "--resume needs --out");
    write_text("s.checkpoint", "my own notes");
    expect_refusal(1, "cv b.csv --force --out s", "is not a checkpoint");
}

/* Too large to be hashed in a quick fit, or to get AIC and BIC unasked. */
#define LARGE "generate --rows 1300 --columns 900 --nonzeros 5 "
#define QUICK " --y a.y.npy --lambdas 1,0.5 --save-every 1000 --out r"

static void make_twins(void) {
    const struct timespec times[] = {{.tv_sec = 1000000000}, {.tv_sec = 1000000000}};
    run(0, LARGE "--seed 1 --out a.npy");
    run(0, LARGE "--seed 2 --out b.npy");
    cr_assert(utimensat(AT_FDCWD, "a.npy", times, 0) == 0 &&
              utimensat(AT_FDCWD, "b.npy", times, 0) == 0);
}

Test(resume, another_x_of_the_same_size_and_time_is_not_complete) {
    make_twins();
    run(0, "fit a.npy" QUICK);
    expect_contains(run(0, "fit a.npy --resume" QUICK).err, "complete already");
    expect_refusal(1, "fit b.npy --resume" QUICK, "other data or settings");
    cr_assert(system("cp -p b.npy a.npy") == 0);
    expect_refusal(1, "fit a.npy --resume" QUICK, "other data or settings");
}

static bool replace_x_once_mapped(long call, const uint64_t *arguments, void *context) {
    (void)context;
    if (call == SYS_mmap && arguments[3] == MAP_SHARED) {
        (void)rename("b.npy", "a.npy");
    }
    return true;
}

Test(resume, an_x_that_took_the_name_meanwhile_is_not_complete) {
    make_twins();
    cr_assert(trace("fit a.npy" QUICK, replace_x_once_mapped, NULL).status == 0);
    expect_refusal(1, "fit a.npy --resume" QUICK, "other data or settings");
}

Test(resume, a_result_without_the_criteria_now_asked_for_is_not_complete) {
    run(0, LARGE "--out a.npy");
    run(0, "fit a.npy" QUICK);
    expect_refusal(1, "fit a.npy --resume --criteria" QUICK, "lacks AIC and BIC; add --force");
    run(0, "fit a.npy --resume --criteria --force" QUICK);
    run(0, "show r --at bic");
    expect_contains(run(0, "fit a.npy --resume --criteria" QUICK).err, "complete already");
}

Test(resume, a_result_that_has_lost_a_file_is_not_complete) {
    run(0, "cv b.csv --target u,y --l1-ratio 0.5,1 --out r");
    cr_assert(remove("r/y/l1_ratio_1/folds.csv") == 0);
    expect_refusal(1, "cv b.csv --target u,y --l1-ratio 0.5,1 --out r --resume", "lacks folds.csv");
    run(0, "cv b.csv --target u,y --l1-ratio 0.5,1 --out r --resume --force");
    cr_expect(exists("r/y/l1_ratio_1/folds.csv"));
}

static void copy_checkpoint(const char *name, int64_t bytes, bool damaged) {
    lassogrid_error error = {0};
    lg_file file;
    char path[64], copy[1 << 16];
    (void)snprintf(path, sizeof path, "fixtures/checkpoint-1/%s", name);
    cr_assert(lg_file_open(&file, path, &error), "%s", error.message);
    bytes = lg_imin(lg_imin(bytes, sizeof copy), file.end - file.start);
    memcpy(copy, file.start, (size_t)bytes);
    copy[bytes / 2] ^= damaged ? 1 : 0;
    write_bytes("r.checkpoint", copy, (size_t)bytes);
    lg_file_close(&file);
}

#define FIXTURE " fixtures/checkpoint-1/data.csv --n-lambdas 8 --min-ratio 0.01"

/* The fixtures are never made again: every release must read them. */
Test(resume, format_1_is_taken_up_whole_cut_short_or_damaged) {
    need_fixtures();
    const char *const names[] = {"fit", "cv", "stability"};
    const char *const options[] = {"", "--folds 3", "--resamples 4"};
    for (int k = 0; k < 12; k++) {
        char line[200];
        const int length = snprintf(line, sizeof line, "%s" FIXTURE " %s --force --out whole",
                                    names[k % 3], options[k % 3]);
        run(0, line);
        (void)snprintf(line + length - strlen("whole"), 20, "r --resume");
        remove("r/summary.json"), remove("r/path.csv"), remove("r/coef.npz");
        remove("r/folds.csv"), remove("r/stability.csv"), remove("r/frequency.npz");
        copy_checkpoint(names[k % 3], k / 3 == 1 ? 1200 : k / 3 == 2 ? 9 : INT64_MAX, k / 3 == 3);
        cr_expect(pieces_taken_up(run(0, line).err) > 0 || k >= 3);
        expect_same_result("r", "whole");
    }
}

/* These hold all of a job's work, from a release that made a cv call for each target. A file in the
 * way of the result keeps the checkpoint, to show that nothing was solved again. */
Test(resume, format_1_of_many_targets_is_taken_up_whole) {
    need_fixtures();
    const char *const names[] = {"fit-targets", "cv-targets"};
    const char *const jobs[] = {"fit --y fixtures/checkpoint-1/targets.csv",
                                "cv --folds 3 --y fixtures/checkpoint-1/targets-9.csv"};
    const char *rest =
        "fixtures/checkpoint-1/data.csv --ignore y --n-lambdas 4 --min-ratio 0.01 --force";
    for (int k = 0; k < 2; k++) {
        run_formatted(0, "%s %s --out whole", jobs[k], rest);
        run(0, "fit b.csv --force --out r");
        write_text("r/t1", "mine");
        copy_checkpoint(names[k], INT64_MAX, false);
        const int64_t size = size_of("r.checkpoint");
        expect_contains(run_formatted(1, "%s %s" RESUMING, jobs[k], rest).err, "r/t1");
        cr_expect(size_of("r.checkpoint") < size + 100, "%s has more than a new plan", names[k]);
        cr_assert(remove("r/t1") == 0);
        cr_expect(pieces_taken_up(run_formatted(0, "%s %s" RESUMING, jobs[k], rest).err) >= 40);
        expect_same_result("r", "whole");
    }
    copy_checkpoint(names[1], INT64_MAX, false);
    expect_contains(run_formatted(1, "%s %s --keep min" RESUMING, jobs[1], rest).err,
                    "(--keep min only here)");
}

/* Lets so many batches be saved, and tears the next one's record after its heading. Only a batch
 * takes a write of this size. */
static bool until_batch(long call, const uint64_t *arguments, void *batches) {
    return call != SYS_pwrite64 || arguments[2] < 2000 || (*(int *)batches)-- > 0;
}

Test(resume, many_targets_go_on_after_a_kill) {
    const char *const jobs[] = {"cv --keep 1se --folds 3", "cv --folds 3"};
    for (int k = 0; k < 2; k++) {
        char line[200];
        run_formatted(0, "generate --rows 30 --columns 10 --targets %d --force --out x.npz",
                      k ? 600 : 3000);
        run_formatted(0, "%s x.npz --n-lambdas 5 --force --out whole", jobs[k]);
        (void)snprintf(line, sizeof line, "%s x.npz --n-lambdas 5 --threads 1" RESUMING, jobs[k]);
        cr_assert(trace(line, until_batch, &(int){0}).status == -1);
        cr_assert(trace(line, until_batch, &(int){1}).status == -1);
        const char *err = run(0, line).err;
        cr_expect(pieces_taken_up(err) == 1, "%s", err);
        expect_same_result("r", "whole");
        cr_assert(rename("r", k ? "second" : "first") == 0);
    }
}

Test(resume, other_data_or_settings_are_refused) {
    need_fixtures();
    copy_checkpoint("cv", INT64_MAX, false);
    const int64_t size = size_of("r.checkpoint");
    expect_refusal(1, "cv" FIXTURE " --folds 3 --out r", "add --resume to go on, or --force");
    expect_refusal(1, "cv" FIXTURE " --folds 4 --resume --out r", "--folds 3 there, and 4 here");
    char *text = strdup(read_text("fixtures/checkpoint-1/data.csv"));
    strchr(text, '\n')[1] = '7';
    write_text("changed.csv", text);
    free(text);
    expect_refusal(1, "cv changed.csv --n-lambdas 8 --min-ratio 0.01 --folds 3 --resume --out r",
                   "the values of X differ");
    cr_expect(size_of("r.checkpoint") == size);
}
