#include "io/common/disk.h"
#include "tracer.h"

#include <fcntl.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mount.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

SCRATCH_SUITE(folder);

Test(folder, holds_three_files_and_describes_the_run) {
    run(0, "fit b.csv --n-lambdas 5 --loss sum --device cpu --out r/");
    cr_expect(count_entries("r") == 3 && count_entries(".") == 2 && exists("r/coef.npz"));
    const char *summary = read_text("r/summary.json");
    const char *const parts[] = {"\"format\": 1,",      "\"loss\": \"sum\"", "\"n_lambdas\": 5,",
                                 "\"device\": \"cpu\"", "\"solve\": ",       "\"fista\": ",
                                 "\"target\": \"y\"",   "\"u\",\n",          "squared residuals"};
    for (size_t k = 0; k < sizeof parts / sizeof *parts; k++) {
        expect_contains(summary, parts[k]);
    }
}

Test(folder, is_replaced_only_with_force_and_keeps_the_user_s_files) {
    cr_assert(mkdir("r", 0777) == 0);
    run(0, "fit b.csv --lambdas 2 --out r");
    cr_assert(mkdir("r/plots", 0777) == 0 && symlink("r", "link") == 0);
    write_text("r/plots/a.txt", "mine");
    write_text("r/.notes", "mine too");
    expect_refusal(1, "fit b.csv --lambdas 1 --out r", "--force replaces it");
    expect_contains(read_text("r/path.csv"), "\n2,");

    run(0, "fit b.csv --lambdas 1 --out link --force");
    expect_contains(read_text("r/path.csv"), "\n1,");
    expect_contains(read_text("r/plots/a.txt"), "mine");
    expect_contains(read_text("r/.notes"), "mine too");
    cr_expect(count_entries("r") == 5 && count_entries(".") == 3);
}

/* The data file is absent, which shows that the place is checked first. */
Test(folder, other_things_are_never_replaced) {
    cr_assert(mkdir("mine", 0777) == 0);
    write_text("mine/summary.json", "{\"format\": 1}");
    expect_refusal(1, "fit absent.csv --out mine --force", "mine exists and is not a result");
    expect_refusal(1, "fit absent.csv --out b.csv --force", "b.csv exists and is not a result");
    expect_refusal(1, "fit absent.csv --out . --force", ". exists and is not a result");
    expect_refusal(1, "fit absent.csv --out no/r", "cannot write no/r");
    cr_expect(strcmp(read_text("b.csv"), SMALL_TABLE) == 0 && count_entries("mine") == 1);
}

Test(folder, a_failed_write_leaves_what_was_there) {
    run(0, "fit b.csv --lambdas 2 --out r");
    const struct rlimit small = {8192, 8192};
    cr_assert(setrlimit(RLIMIT_FSIZE, &small) == 0);
    expect_refusal(1, "fit b.csv --out r --force", "File too large");
    expect_refusal(1, "generate --out g.npz", "cannot write g.npz");
    expect_refusal(1, "generate --out g.csv", "cannot write g.csv");
    expect_contains(read_text("r/path.csv"), "\n2,");
    cr_expect(count_entries("r") == 3 && count_entries(".") == 2);
}

/* ---- Access ---- */

static struct stat status_of(const char *path) {
    struct stat status;
    cr_assert(stat(path, &status) == 0, "there is no %s", path);
    return status;
}

static void expect_access(const char *path, mode_t mode, gid_t group) {
    const struct stat status = status_of(path);
    cr_expect((status.st_mode & 07777) == mode && status.st_gid == group,
              "%s has mode %o and group %u", path, status.st_mode & 07777, status.st_gid);
}

/* One that we may give to a file: other than our own, if there is one. */
static gid_t other_group(void) {
    gid_t groups[64];
    const int count = getgroups(64, groups);
    return geteuid() == 0 ? 4321 : count > 0 ? groups[count - 1] : getegid();
}

#define BENCH "bench b.csv --device cpu --solver auto --grids 2 --repeats 1"

Test(folder, keeps_its_mode_and_group_and_so_do_its_files) {
    const char *const commands[] = {"cv b.csv --out r --force", BENCH " --out r --force"};
    const char *const files[] = {"r/coef.npz", "r/runs.csv"};
    const gid_t group = other_group();
    umask(022);
    for (int k = 0; k < 2; k++) {
        cr_assert(mkdir("r", 0) == 0 && chown("r", (uid_t)-1, group) == 0 &&
                  chmod("r", 02750) == 0);
        run(0, commands[k]);
        expect_access("r", 02750, group);
        expect_access(files[k], 0644, group);
        cr_assert(chmod(files[k], 0600) == 0 && chown(files[k], (uid_t)-1, getegid()) == 0);
        run(0, commands[k]);
        expect_access("r", 02750, group);
        expect_access(files[k], 0600, getegid());
        cr_assert(rename("r", files[k] + 2) == 0);
    }
}

Test(folder, subfolders_and_single_files_keep_their_access) {
    const char *const commands[] = {
        "fit b.csv --target u,y --out r --force", "plot r", "generate --rows 9 --out g.npy --force",
        "generate --rows 9 --out g.npz --force", "generate --rows 9 --out g.csv --force"};
    const char *const paths[] = {"r/u", "r/y/paths.svg", "g.y.npy", "g.npz", "g.csv"};
    const gid_t group = other_group();
    for (int k = 0; k < 5; k++) {
        run(0, commands[k]);
        cr_assert(chown(paths[k], (uid_t)-1, group) == 0 && chmod(paths[k], 0740) == 0);
        run(0, commands[k]);
        expect_access(paths[k], 0740, group);
    }
}

/* As the kernel stores an ACL. The owner may do all, user 4321 may read, and nobody else may. */
static const struct {
    uint32_t version;
    struct {
        uint16_t tag, rights;
        uint32_t id;
    } entries[5];
} ONE_READER = {2, {{1, 7, ~0U}, {2, 4, 4321}, {4, 0, ~0U}, {16, 4, ~0U}, {32, 0, ~0U}}};

Test(folder, hands_down_its_default_acl_and_files_keep_their_own) {
    static const char ACCESS[] = "system.posix_acl_access", DEFAULT[] = "system.posix_acl_default";
    cr_assert(mkdir("r", 0777) == 0);
    if (setxattr("r", DEFAULT, &ONE_READER, sizeof ONE_READER, 0) != 0) {
        cr_skip_test("this file system has no ACLs");
    }
    run(0, "fit b.csv --out r");
    expect_access("r/path.csv", 0640, getegid());
    cr_assert(removexattr("r/path.csv", ACCESS) == 0);
    run(0, "fit b.csv --out r --force");
    cr_expect(getxattr("r/path.csv", ACCESS, NULL, 0) < 0);
    cr_assert(removexattr("r", DEFAULT) == 0);
    run(0, "fit b.csv --out r --force");
    cr_expect(getxattr("r/summary.json", ACCESS, NULL, 0) == sizeof ONE_READER);
}

static bool nothing_shows_beside(long call, const uint64_t *arguments, void *saw_checkpoint) {
    (void)call, (void)arguments;
    struct stat status;
    const bool is_there = stat("r.checkpoint", &status) == 0;
    *(bool *)saw_checkpoint |= is_there;
    cr_assert(count_entries(".") == 2 + is_there && !(is_there && status.st_mode & 077));
    return true;
}

Test(folder, a_private_one_has_a_private_draft_and_checkpoint) {
    umask(022);
    cr_assert(mkdir("r", 0700) == 0);
    bool saw_checkpoint = false;
    cr_expect(
        trace("cv b.csv --save-every 0 --threads 1 --out r", nothing_shows_beside, &saw_checkpoint)
            .status == 0);
    cr_expect(saw_checkpoint);
}

Test(folder, may_be_the_current_one) {
    cr_assert(mkdir("r", 0777) == 0 && chdir("r") == 0);
    run(0, "fit ../b.csv --lambdas 2 --out .");
    run(0, "fit ../b.csv --lambdas 0.5 --out . --force");
    expect_model("show .", 10, 2.5, 0.5);
}

Test(folder, may_be_a_mount_point) {
    cr_assert(mkdir("r", 0777) == 0);
    if (unshare(CLONE_NEWNS) != 0 || mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) != 0 ||
        mount("none", "r", "tmpfs", 0, NULL) != 0) {
        cr_skip_test("this user may not mount");
    }
    cr_assert(mkdir("r/lost+found", 0700) == 0);
    run(0, "fit b.csv --lambdas 2 --out r");
    run(0, "fit b.csv --lambdas 0.5 --out r --force");
    expect_model("show r", 10, 2.5, 0.5);
    cr_expect(count_entries("r") == 4 && umount("r") == 0);
}

/* ---- The user's files ---- */

Test(folder, force_removes_what_each_command_wrote_and_no_more) {
    const char *const commands[] = {"fit", "cv", "stability", "subset"};
    const char *const others[][3] = {{"r/folds.csv", "r/cv.svg", "r/frequency.npz"},
                                     {"r/stability.csv", "r/subsets.svg", "r/stability.svg"},
                                     {"r/folds.csv", "r/paths.svg", "r/cv.svg"},
                                     {"r/folds.csv", "r/paths.svg", "r/stability.csv"}};
    run(0, "generate --rows 30 --columns 6 --nonzeros 2 --out d.csv");
    for (int k = 0; k < 4; k++) {
        char line[64];
        (void)snprintf(line, sizeof line, "%s d.csv --out r", commands[k]);
        run(0, line);
        run(0, "plot r");
        for (int j = 0; j < 3; j++) {
            write_text(others[k][j], "<svg >mine");
        }
        run(0, "fit b.csv --out r --force");
        cr_expect_eq(count_entries("r"), 6, "after %s", commands[k]);
        for (int j = 0; j < 3; j++) {
            expect_contains(read_text(others[k][j]), "mine");
        }
        cr_assert(rename("r", commands[k]) == 0);
    }
}

Test(folder, force_knows_the_files_of_format_1) {
    need_fixtures();
    cr_assert(system("cp -r fixtures/format-1 r && chmod -R u+w r") == 0);
    write_text("r/folds.csv", "mine");
    run(0, "fit b.csv --target u,y --out r --force");
    cr_expect(count_entries("r") == 4 && exists("r/folds.csv") && !exists("r/coef.npz"));
}

Test(folder, a_name_that_the_user_has_taken_is_refused_and_no_work_is_lost) {
    run(0, "fit b.csv --lambdas 0.5 --out r");
    write_text("r/folds.csv", "my folds");
    write_text("r/paths.svg", "<svg >my drawing");
    expect_refusal(1, "plot r", "r/paths.svg is not a plot that lassogrid drew");
    expect_refusal(1, "cv b.csv --out r --force", "r/folds.csv is not part of the earlier result");
    expect_model("show r", 10, 2.5, 0.5);
    cr_expect(count_entries("r") == 5);
    expect_contains(read_text("r/folds.csv"), "my folds");

    cr_assert(rename("r/folds.csv", "r/mine.csv") == 0);
    expect_contains(run(0, "cv b.csv --out r --force --resume").err, "Going on from");
    expect_contains(read_text("r/paths.svg"), "my drawing");
}

Test(folder, another_job_s_result_in_a_target_s_subfolder_is_kept) {
    run(0, "fit b.csv --target u,y --out r");
    run(0, "fit b.csv --lambdas 0.5 --out r/u --force");
    run(0, "fit b.csv --out r --force");
    expect_model("show r/u", 10, 2.5, 0.5);
    cr_expect(!exists("r/y"));
}

/* ---- Kills and crashes ---- */

static bool until_step(long call, const uint64_t *arguments, void *steps_left) {
    (void)arguments;
    const bool is_step = is_rename(call) || call == SYS_unlink || call == SYS_unlinkat ||
                         call == SYS_rmdir || call == SYS_mkdir;
    return !is_step || (*(int *)steps_left)-- > 0;
}

#define EARLIER "fit b.csv --target u,v --lambdas 2 --threads 1 --out r --force"
#define LATER "fit b.csv --target u,y --lambdas 1 --threads 1 --out r --force"

Test(folder, a_kill_at_any_step_strands_nothing_and_mixes_nothing, .timeout = 200) {
    run(0, EARLIER);
    write_text("r/notes.txt", "mine");
    write_text("r/u/folds.csv", "mine");
    int step = 0;
    for (; trace(LATER, until_step, &(int){step}).status != 0; step++) {
        cr_assert(exists("r/notes.txt") && exists("r/u/folds.csv") && count_entries(".") == 2);
        if (exists("r/summary.json")) {
            const bool is_later = strstr(read_text("r/summary.json"), "\"y\"");
            run(0, is_later ? "show r/u --at 1" : "show r/u --at 2");
            run(0, is_later ? "show r/y --at 1" : "show r/v --at 2");
        }
        run(0, LATER " --resume");
        cr_assert(count_entries("r") == 4 && count_entries("r/u") == 4 && count_entries("r/y") == 3,
                  "after a kill at step %d", step);
        expect_contains(read_text("r/u/path.csv"), "\n1,");
        run(0, EARLIER);
    }
    cr_expect_gt(step, 15);
}

Test(folder, a_kill_while_an_empty_one_is_filled_blocks_nothing) {
    cr_assert(mkdir("r", 0777) == 0);
    for (int step = 0; trace("fit b.csv --out r", until_step, &(int){step}).status != 0; step++) {
        run(0, "fit b.csv --out r --resume");
        cr_assert(count_entries("r") == 3 && system("rm r/*") == 0);
    }
}

Test(folder, a_kill_never_leaves_a_new_x_beside_the_earlier_y) {
    for (int step = 0, status = -1; status != 0; step++) {
        run(0, "generate --rows 5 --out g.npy --force");
        status = trace("generate --rows 6 --out g.npy --force", until_step, &(int){step}).status;
        if (exists("g.y.npy")) {
            run(0, "fit g.npy --y g.y.npy --n-lambdas 2");
        }
    }
}

static void name_draft(lg_pathname *path, const char *inner) {
    (void)snprintf(path->text, sizeof path->text, "r/.lassogrid-draft-%u%s", geteuid(), inner);
}

Test(folder, a_draft_is_left_to_its_writer_and_removes_nothing_outside) {
    static const char LIST[] = "../b.csv\0up/b.csv";
    lg_pathname draft, ready, list;
    name_draft(&draft, ""), name_draft(&ready, "/ready"), name_draft(&list, "/earlier");
    run(0, "fit b.csv --out r");
    cr_assert(mkdir(draft.text, 0700) == 0 && mkdir(ready.text, 0700) == 0 &&
              symlink("..", "r/up") == 0);
    write_bytes(list.text, LIST, sizeof LIST);
    const int writer = open(draft.text, O_RDONLY | O_CLOEXEC);
    cr_assert(flock(writer, LOCK_EX) == 0);
    expect_refusal(1, "fit b.csv --out r --force", "another job is writing");
    close(writer);
    run(0, "fit b.csv --out r --force");
    cr_expect(exists("b.csv") && !exists(draft.text));
}

typedef struct {
    int syncs, before_rename, before_retiring;
} syncing;

static bool count_syncs(long call, const uint64_t *arguments, void *context) {
    (void)arguments;
    syncing *s = context;
    s->syncs += call == SYS_fsync ? 1 : call == SYS_syncfs ? 1000 : 0;
    if (is_rename(call) && !s->before_rename) {
        s->before_rename = s->syncs;
    }
    s->before_retiring = exists("r.checkpoint") ? s->syncs : s->before_retiring;
    return true;
}

static syncing syncs_of(const char *arguments) {
    syncing s = {0};
    cr_assert(trace(arguments, count_syncs, &s).status == 0);
    return s;
}

Test(folder, is_synced_before_a_checkpoint_or_an_earlier_result_goes_and_only_then) {
    const syncing retiring = syncs_of("cv b.csv --save-every 0 --threads 1 --out r");
    cr_expect(retiring.before_rename >= 5 && retiring.before_retiring > retiring.before_rename);
    cr_expect(syncs_of("fit b.csv --save-every 1000 --out r --force").before_rename >= 4);
    run(0, "generate --rows 4 --columns 20 --out d.npy");
    cr_expect(syncs_of("fit b.csv --y d.npy --save-every 1000 --out r --force").before_rename ==
              1000);
    cr_assert(rename("r", "s") == 0);
    cr_expect(syncs_of("fit b.csv --save-every 1000 --out r").syncs == 0);
}

/* The shell becomes the program, which so has the number of a job that was killed. */
Test(folder, a_stale_partial_file_blocks_nothing) {
    run(0, "fit b.csv --out r");
    write_text("stale.sh", "touch g.csv.$$.partial r/paths.svg.$$.partial; exec \"$@\"");
    launch_with("sh stale.sh");
    run(0, "generate --rows 9 --out g.csv");
    run(0, "plot r");
    cr_expect(exists("g.csv") && exists("r/paths.svg"));
}
