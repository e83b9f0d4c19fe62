/* Several targets, and their subfolders. */
#include "harness.h"

#include <math.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

SCRATCH_SUITE(targets);

Test(targets, each_gets_a_subfolder) {
    write_text("t.csv", TWO_TARGETS);
    write_text("names.txt", "a\nb\n");
    write_text("y.csv", "a;b\n14;1\n12;-3\n8;1\n6;-3\n");
    const char *const commands[] = {
        "fit t.csv --target a,b --lambdas 0.5 --out r",
        "fit t.csv --target @names.txt --lambdas 0.5 --out r --force",
        "fit b.csv --ignore y --y y.csv --lambdas 0.5 --out r --force",
        "fit b.csv --ignore y --target @y.csv --lambdas 0.5 --out r --force"};
    for (size_t k = 0; k < sizeof commands / sizeof *commands; k++) {
        run(0, commands[k]);
        expect_model("show r/a", 10, 2.5, 0.5);
        expect_model("show r/b", -1, 0, 1.5);
        cr_expect(count_entries("r") == 3 && count_entries("r/b") == 3);
    }
}

Test(targets, cv_of_many_in_one_call_gives_each_its_own_result) {
    run(0, "generate --rows 40 --columns 12 --nonzeros 3 --targets 9 --out t.csv");
    const char *all = "13,14,15,16,17,18,19,20,21",
               *job = "cv t.csv --folds 3 --n-lambdas 12 --l1-ratio 0,0.5,1";
    run_formatted(0, "%s --target %s --out r", job, all);
    run_formatted(0, "%s --target y9 --ignore 13,14,15,16,17,18,19,20 --out alone", job);
    expect_same_result("r/y9", "alone");
    expect_same_result("r/y9/l1_ratio_0", "alone/l1_ratio_0");
    expect_same_table(read_text("r/y9/l1_ratio_1/folds.csv"),
                      read_text("alone/l1_ratio_1/folds.csv"));
}

Test(targets, an_array_of_them_is_used_where_it_lies) {
    run(0, "generate --rows 6 --columns 3 --targets 5 --out x.npy");
    lg_dataset data = read_dataset((lg_data_request){.path = "x.npy", .y_path = "x.y.npy"});
    cr_expect(data.y.file.mapped && !data.y.allocation);
    expect_strings(&data.target, "y1 y2 y3 y4 y5");
    lg_dataset_free(&data);
}

#define EIGHT                                                                                      \
    "a,b,c,d,e,f,g,h\n1,2,3,4,5,6,1,8\n2,0,1,0,3,1,-1,2\n0,1,5,2,2,7,1,1\n3,3,0,1,0,2,-1,5\n"

Test(targets, one_of_many_may_equal_a_numbered_feature_but_not_a_named_one) {
    write_text("y.csv", EIGHT);
    write_text("atoms.txt", "1 1\n1 -1\n-1 1\n-1 -1\n");
    write_text("atoms.svm", "0 1:1 2:1\n0 1:1 2:-1\n0 1:-1 2:1\n0 1:-1 2:-1\n");
    run(0, "fit atoms.txt --y y.csv --keep 0.25 --out r");
    expect_same_table(run(0, "show r --target g --nonzero").out,
                      "feature,coefficient,standardized\n(intercept),0,\nx2,0.75,0.75\n");
    expect_refusal(1, "fit b.csv --y y.csv", "the feature 'v' equals the target 'g'");
    expect_refusal(1, "fit atoms.svm --names u,v --y y.csv",
                   "the feature 'v' equals the target 'g'");
    run(0, "fit b.csv --y y.csv --lambdas 1 --penalty-factor v=inf");
}

Test(targets, too_many_paths_are_refused_at_once_and_told_of_keep) {
    run(0, "generate --rows 4 --columns 2 --targets 100000 --out x.npy");
    const char *err = run(1, "fit x.npy --y x.y.npy --n-lambdas 1e7 --out r").err;
    expect_contains(err, "100000 paths need");
    expect_contains(err, "--keep");
    expect_refusal(1, "cv x.npy --y x.y.npy --n-lambdas 1e7", "--keep");
    cr_expect(count_entries(".") == 3);
}

/* The whole paths have about 3 MB of coefficients, and those that stop early almost none. */
Test(targets, a_sample_tells_whether_their_coefficients_fit) {
    run(0, "generate --rows 90 --columns 80 --targets 100 --out x.npz");
    expect_refusal(1, "fit x.npz --n-lambdas 50 --memory 1M",
                   "of memory, but there is room for 0.00105 GB; --keep");
    run(0, "fit x.npz --n-lambdas 50 --memory 1M --min-ratio 0.9");
    run(0, "fit x.npz --n-lambdas 50 --memory 1M --keep bic");
}

Test(targets, hundreds_get_criteria_only_if_asked) {
    run(0, "generate --rows 9 --columns 2 --targets 101 --out x.npz");
    cr_expect(!strstr(run(0, "fit x.npz --n-lambdas 2").out, ",aic"));
    expect_contains(run(0, "fit x.npz --n-lambdas 2 --criteria").out, ",aic");
}

Test(targets, share_one_table_on_standard_output) {
    write_text("t.csv", TWO_TARGETS);
    const char *table = run(0, "fit t.csv --target a,b --lambdas 0.5").out;
    expect_contains(table, "target,lambda,intercept,");
    cr_expect(fabs(csv_number(table, "a", 2) - 10) + fabs(csv_number(table, "b", 2) + 1) < 1e-9);
}

Test(targets, a_name_with_a_comma_is_one_target) {
    write_text("t.csv", "u,v,\"u,v\"\n1,1,14\n1,-1,12\n-1,1,8\n-1,-1,6\n");
    run(0, "fit t.csv --target u,v --lambdas 0.5 --out r");
    expect_model("show r", 10, 2.5, 0.5);
}

Test(targets, subfolders_have_safe_and_distinct_names) {
    write_text("y.csv", "../up,a b,A/b,summary.json,-größe\n1,1,1,1,1\n2,2,2,2,2\n3,4,5,6,7\n"
                        "0,0,0,0,0\n");
    run(0, "fit b.csv --y y.csv --n-lambdas 2 --out r");
    cr_expect(count_entries(".") == 3 && count_entries("r") == 6);
    cr_expect(exists("r/_._up/coef.npz") && exists("r/a_b") && exists("r/_größe"));
    cr_expect(exists("r/summary.json+2/coef.npz"));
    expect_contains(read_text("r/A_b+2/summary.json"), "\"target\": \"A/b\"");
}

Test(targets, force_drops_old_subfolders_and_keeps_the_user_s_files) {
    write_text("t.csv", TWO_TARGETS);
    run(0, "fit t.csv --target a,b,v --lambdas 1 --out r");
    run(0, "fit b.csv --lambdas 1 --out r/mine");
    write_text("r/a/notes.txt", "kept");
    write_text("r/b/notes.txt", "kept too");
    run(0, "fit t.csv --target a,u --lambdas 1 --out r --force");
    cr_expect(!exists("r/v") && count_entries("r/a") == 4 && count_entries("r/b") == 1);
    cr_expect(count_entries("r/mine") == 3 && count_entries(".") == 3);
}

Test(targets, force_removes_nothing_outside_the_folder) {
    write_text("t.csv", TWO_TARGETS);
    run(0, "fit t.csv --target a,b --lambdas 1 --out r");
    cr_assert(rename("r/a", "moved") == 0 && symlink("../moved", "r/a") == 0);
    run(0, "fit b.csv --lambdas 1 --out r --force");
    write_text("r/summary.json",
               "{\"program\": \"lassogrid\", \"format\": 1, \"folders\": [\"../moved\"]}");
    expect_refusal(1, "fit b.csv --out r --force", "never replaced");
    cr_expect(count_entries("moved") == 3);
}

Test(targets, a_failed_write_leaves_nothing) {
    write_text("t.csv", TWO_TARGETS);
    cr_assert(setrlimit(RLIMIT_FSIZE, &(struct rlimit){8192, 8192}) == 0);
    expect_refusal(1, "fit t.csv --target a,b --out r", "File too large");
    cr_expect(count_entries(".") == 2);
}
