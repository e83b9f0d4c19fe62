/* cv, and choosing by held-out data. */
#include "harness.h"

#include <math.h>
#include <string.h>

SCRATCH_SUITE(cv);

#define GENERATE "generate --rows 60 --columns 8 --nonzeros 3 --quiet --out d.csv"

Test(cv, writes_the_library_s_errors_and_folds) {
    run(0, GENERATE);
    run(0, "cv d.csv --folds 5 --seed 7 --lambdas 0.01,1,0.1 --relax --out r");
    lg_dataset data = read_dataset((lg_data_request){.path = "d.csv"});
    lassogrid_options options = lassogrid_default_options();
    options.lambdas = (double[]){0.01, 1, 0.1};
    options.n_lambdas = 3;
    options.relax = true;
    lassogrid_resampling resampling = lassogrid_default_resampling();
    resampling.folds = 5;
    resampling.seed = 7;
    lassogrid_validation *v = NULL;
    cr_assert(!lassogrid_cv(&data.x.view, &data.y.view, &options, &resampling, &v, NULL));
    const char *path = read_text("r/path.csv"), *folds = read_text("r/folds.csv");
    expect_contains(path, "converged,cv_mean,cv_se,aic,bic\n0.01,");
    cr_expect(fabs(csv_number(path, "0.1", 9) - v->curves->mean[2]) < 1e-12);
    cr_expect(fabs(csv_number(path, "1", 10) - v->curves->se[1]) < 1e-12);
    expect_contains(folds, "row,fold,observed,predicted_min,predicted_1se\n1,");
    cr_expect(csv_number(folds, "60", 1) == v->fold[59] + 1);
    cr_expect(csv_number(folds, "60", 2) == matrix_element(&data.y.view, 59, 0));
    cr_expect(fabs(csv_number(folds, "60", 3) - v->curves->predicted_min[59]) < 1e-12);
    cr_expect(fabs(csv_number(folds, "60", 4) - v->curves->predicted_1se[59]) < 1e-12);

    char command[64];
    (void)snprintf(command, sizeof command, "show r --at %g", options.lambdas[v->curves->at_min]);
    const outcome shown = run(0, "show r");
    expect_contains(shown.err, "using --at min");
    cr_expect_str_eq(shown.out, run(0, command).out);
    (void)snprintf(command, sizeof command, "show r --at %g", options.lambdas[v->curves->at_1se]);
    cr_expect_str_eq(run(0, "show r --at 1SE").out, run(0, command).out);
    lassogrid_validation_free(v);
    lg_dataset_free(&data);
}

Test(cv, grows_only_a_grid_that_the_user_left_open) {
    write_text("t.csv", "u,y\n1,2\n2,4\n3,6\n4,8.0001\n5,10\n6,12\n");
    const outcome grown = run(0, "cv t.csv --n-lambdas 40");
    expect_contains(grown.err, "the grid grew by");
    cr_expect(!strstr(grown.err, "warning"));
    expect_contains(run(0, "cv t.csv --n-lambdas 40 --min-ratio 0.1 --quiet").err,
                    "still falling at the smallest lambda of the grid; try --min-ratio 0.01\n");
    expect_contains(run(0, "cv t.csv --lambdas 2,1,0.5").err, "in place of --lambdas");
}

Test(cv, each_l1_ratio_gets_a_subfolder_and_the_best_is_followed) {
    run(0, GENERATE);
    /* At this λ the lasso keeps nothing, and ridge still something. */
    run(0, "cv d.csv --l1-ratio 1,0 --lambdas 20 --out r");
    const outcome best = run(0, "show r");
    expect_contains(best.err, "using r/l1_ratio_0,");
    cr_expect_str_eq(best.out, run(0, "show r/l1_ratio_0").out);
    expect_contains(read_text("r/l1_ratio_0/summary.json"), "\"l1_ratio\": 0.0,");
    cr_expect(csv_number(read_text("r/l1_ratio_1/path.csv"), "20", 2) == 0);
    expect_contains(run(0, "cv d.csv --l1-ratio 1,0.5 --target x1,y --lambdas 20").out,
                    "\ny,0.5,20,");
}

Test(cv, force_replaces_nested_results_and_their_plots) {
    run(0, GENERATE);
    run(0, "cv d.csv --target x1,y --l1-ratio 0.5,1 --n-lambdas 5 --out r");
    run(0, "plot r");
    cr_expect(count_entries("r/y") == 3 && count_entries("r/x1/l1_ratio_0.5") == 6);
    expect_contains(run(0, "show r/y").err, "using r/y/l1_ratio_");
    write_text("r/y/l1_ratio_1/notes.txt", "kept");
    run(0, "fit b.csv --lambdas 1 --out r --force");
    cr_expect(count_entries("r") == 4 && count_entries("r/y") == 1);
    cr_expect(count_entries("r/y/l1_ratio_1") == 1 && count_entries(".") == 3);
}

Test(cv, reports_lambdas_that_did_not_converge) {
    run(0, GENERATE);
    expect_contains(run(3, "cv d.csv --n-lambdas 5 --solver fista --max-iter 1 --out r").err,
                    "did not reach --tol 1e-06 in the folds");
    cr_expect(exists("r/folds.csv"));
}

Test(cv, refuses_options_that_conflict) {
    expect_refusal(2, "cv b.csv --folds 1", "--folds: '1' is not a whole number of at least 2");
    expect_refusal(2, "cv b.csv --l1-ratio 0.5,0.50", "--l1-ratio has 0.5 twice");
    expect_refusal(2, "cv b.csv --l1-ratio 1,0.5 --radii 1", "--radii is for the lasso");
    expect_refusal(2, "fit b.csv --l1-ratio 0.5,1", "--l1-ratio takes one value here");
}

Test(cv, a_fold_column_s_rows_do_not_leak_into_their_fit) {
    write_text("t.csv", "x,part,y\n-1,a,-2\n1,a,2\nNA,a,7\n-1,b,-2\n1,b,2\n100,=c,0\n");
    run(0, "cv t.csv --fold-column part --missing drop --lambdas 0.5 --out r");
    const char *folds = read_text("r/folds.csv");
    expect_contains(folds, "\n6,\"'=c\",0,");
    cr_expect(!strstr(folds, "\n3,") && fabs(csv_number(folds, "6", 3) - 150) < 1e-9);
    cr_expect(!strstr(run(0, "show r").out, "part"));
    expect_refusal(2, "cv t.csv --fold-column part --folds 2", "cannot go with --folds");
}

Test(cv, groups_stay_whole) {
    write_text("t.csv", "g,x,y\na,1,2\nb,2,3\nc,3,7\nd,4,8\na,5,9\nb,6,13\nc,7,15\nd,8,15\n");
    write_text("g.txt", "a\nb\nc\nd\na\nb\nc\nd\n");
    run(0, "cv t.csv --groups g --folds 3 --lambdas 1 --out r");
    run(0, "cv t.csv --groups @g.txt --ignore g --folds 3 --lambdas 1 --out s");
    const char *folds = read_text("r/folds.csv");
    cr_expect_str_eq(folds, read_text("s/folds.csv"));
    for (char row[] = "1", twin[] = "5"; *row < '5'; ++*row, ++*twin) {
        cr_expect(csv_number(folds, row, 1) == csv_number(folds, twin, 1));
    }
    write_text("g.txt", "1\n1\n1\n1\n1\n1\n1\n1\n");
    expect_refusal(1, "stability t.csv --groups @g.txt --ignore g", "at least 2 groups");
}

Test(cv, validation_data_chooses_for_each_target) {
    write_text("t.csv", "a,u,v,b\n14,1,1,1\n12,1,-1,-3\n8,-1,1,1\n6,-1,-1,-3\n");
    write_text("held.csv", "b,v,u,a\n0.5,1,1,11\n-2.5,-1,-1,9\n");
    run(0, "fit t.csv --target 1,4 --lambdas 2,1,0.5 --validation held.csv --out r");
    expect_model("show r/a", 10, 1, 0);
    expect_model("show r/b", -1, 0, 1.5);
    cr_expect(fabs(csv_number(read_text("r/a/path.csv"), "0.5", 9) - 4) < 1e-9);
    cr_expect(count_entries("r/a") == 3);

    write_text("held.csv", "v,u\n1,1\n-1,-1\n");
    write_text("y.txt", "11\n9\n");
    run(0, "fit b.csv --lambdas 2,1 --validation held.csv --validation-y y.txt --out s");
    expect_model("show s", 10, 1, 0);
    expect_refusal(1, "fit b.csv --validation held.csv", "held.csv has no column 'y'");
    expect_refusal(2, "fit b.csv --validation-y y.txt", "needs --validation");
}
