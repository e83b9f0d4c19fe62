/* Inputs that change while a command is using them. */
#include "tracer.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

SCRATCH_SUITE(changes);

#define GENERATE "generate --rows 200 --columns 30 --nonzeros 5 --force --out "
#define ON_X " x.npy --y x.y.npy --n-lambdas 10 --min-ratio 0.01 --threads 1"

/* Long ago, so that a change shows however coarse the clock is. */
static void set_time(const char *path) {
    const struct timespec times[] = {{.tv_sec = 1000000000}, {.tv_sec = 1000000000}};
    cr_assert(utimensat(AT_FDCWD, path, times, 0) == 0);
}

static void overwrite(const char *path) {
    static const char ZEROS[800];
    const int file = open(path, O_WRONLY);
    cr_assert(pwrite(file, ZEROS, sizeof ZEROS, 128) == sizeof ZEROS && close(file) == 0);
}

/* As cp -p does with a file from the same archive. */
static void overwrite_keeping_time(const char *path) {
    struct stat before, after;
    cr_assert(stat(path, &before) == 0);
    do {
        overwrite(path);
        set_time(path);
    } while (stat(path, &after) == 0 && after.st_ctim.tv_nsec == before.st_ctim.tv_nsec &&
             after.st_ctim.tv_sec == before.st_ctim.tv_sec);
}

static void cut_short(const char *path) { cr_assert(truncate(path, 0) == 0); }
static void restrict_access(const char *path) { cr_assert(chmod(path, 0400) == 0); }
static void move_away(const char *path) { cr_assert(rename(path, "moved") == 0); }

static void replace(const char *path) {
    write_text("new", "other data");
    cr_assert(rename("new", path) == 0);
}

enum { AFTER_MAPPING = -1 };

typedef struct {
    const char *path;
    void (*make)(const char *path);
    long call; /* it is made before the call of this kind that `skipped` others precede */
    int skipped;
    int maps; /* how many files are mapped before the one that AFTER_MAPPING means */
} change;

static bool make_change(long call, const uint64_t *arguments, void *context) {
    change *c = context;
    if ((c->call == AFTER_MAPPING ? c->maps < 0 : call == c->call) && c->skipped-- == 0) {
        c->make(c->path);
    }
    c->maps -= call == SYS_mmap && arguments[3] == MAP_SHARED;
    return true;
}

static outcome run_with(change c, const char *arguments) {
    set_time(c.path);
    const outcome result = trace(arguments, make_change, &c);
    cr_assert(c.skipped < 0, "'%s' ended before the change", arguments);
    return result;
}

static void expect_ending(change c, const char *arguments) {
    const outcome result = run_with(c, arguments);
    char message[80];
    (void)snprintf(message, sizeof message, "lassogrid: %s changed while it was in use", c.path);
    expect_contains(result.err, message);
    cr_expect(result.status == 1 && !*result.out && !exists("r"), "%s", arguments);
}

/* Once the first file is mapped. */
#define ONCE_MAPPED .call = AFTER_MAPPING
/* Once the checkpoint holds a few pieces. */
#define MIDWAY .call = SYS_pwrite64, .skipped = 8
#define SAVING "cv" ON_X " --save-every 0 --out r"

Test(changes, end_the_job_and_its_checkpoint_holds_only_earlier_work) {
    const change changes[] = {{"x.npy", overwrite, MIDWAY},
                              {"x.npy", overwrite_keeping_time, MIDWAY},
                              {"x.npy", cut_short, MIDWAY}};
    run(0, GENERATE "x.npy");
    run(0, "cv" ON_X " --out whole");
    for (int k = 0; k < 3; k++) {
        expect_ending(changes[k], SAVING);
        run(0, GENERATE "x.npy");
        expect_contains(run(0, SAVING " --resume").err, "Going on from");
        expect_same_result("r", "whole");
        cr_assert(rename("r", (char[]){(char)('a' + k), 0}) == 0);
    }
}

Test(changes, of_a_name_or_of_access_do_no_harm) {
    void (*const harmless[])(const char *) = {replace, move_away, restrict_access};
    for (int k = 0; k < 3; k++) {
        run(0, GENERATE "x.npy");
        run(0, "cv" ON_X " --out whole --force");
        cr_expect(run_with((change){"x.npy", harmless[k], MIDWAY}, SAVING " --force").status == 0);
        expect_same_result("r", "whole");
    }
}

Test(changes, are_seen_while_the_result_is_written) {
    run(0, GENERATE "x.npy");
    expect_ending((change){"x.npy", overwrite, .call = SYS_mkdir}, "cv" ON_X " --out r");
    cr_expect(count_entries(".") == 3);
}

Test(changes, are_seen_in_each_format_and_by_each_command) {
    const char *const paths[] = {"x.csv", "x.npz", "x.npy", "x.npy", "x.npy", "x.npy"};
    const char *const commands[] = {"fit x.csv --out r",
                                    "fit x.npz --out r",
                                    "fit" ON_X,
                                    "stability" ON_X " --resamples 2",
                                    "subset x.npy --y x.y.npy --max-size 2 --out r",
                                    "bench x.npy --y x.y.npy --device cpu --grids 2 --out r"};
    for (int k = 0; k < 12; k++) {
        char line[100];
        (void)snprintf(line, sizeof line, GENERATE "%s", paths[k / 2]);
        run(0, line);
        expect_ending((change){paths[k / 2], k % 2 ? cut_short : overwrite, ONCE_MAPPED},
                      commands[k / 2]);
    }
}

Test(changes, stop_predict_and_score_before_they_print) {
    run(0, GENERATE "x.npy");
    run(0, "fit x.npy --y x.y.npy --lambdas 0.1 --out s");
    /* The result's three files are mapped first. */
    expect_ending((change){"x.npy", overwrite, ONCE_MAPPED, .maps = 3}, "predict s x.npy");
    expect_ending((change){"x.npy", overwrite, ONCE_MAPPED, .maps = 3},
                  "score s x.npy --y x.y.npy");
}

static void solve_again(const char *path) {
    cr_assert(rename(path, "earlier") == 0 && rename("later", path) == 0);
}

Test(changes, a_result_that_is_cut_short_or_replaced_while_it_is_read_is_not_shown) {
    run(0, "fit b.csv --lambdas 2 --out s");
    run(0, "fit b.csv --lambdas 1 --out later");
    expect_ending((change){"s", solve_again, ONCE_MAPPED}, "show s");
    expect_ending((change){"s/summary.json", cut_short, ONCE_MAPPED}, "show s");
}
