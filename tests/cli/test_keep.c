/* --keep, and show, predict and score on a folder of several targets. */
#include "harness.h"

#include <math.h>
#include <string.h>

SCRATCH_SUITE(keep);

/* The two targets' models at λ = 0.5, kept in k, and among others in subfolders of s. */
static const char *const FOLDERS[] = {"k", "k --at 0.5", "s --at 0.5"};

static void fit_both_ways(void) {
    write_text("t.csv", TWO_TARGETS);
    run(0, "fit t.csv --target a,b --keep 0.5 --out k");
    run(0, "fit t.csv --target a,b --lambdas 1,0.5 --out s");
}

Test(keep, writes_a_row_for_each_target) {
    fit_both_ways();
    const char *table = read_text("k/targets.csv");
    expect_contains(table, "target,lambda,intercept,nonzeros,l1_norm,r2,objective,gap,iterations,"
                           "converged,l1_ratio,lambda_max\n");
    const double expected[][2] = {{0.5, 0.5}, {10, -1},       {2, 1},
                                  {3, 1.5},   {0.95, 0.9375}, {1.75, 0.875}};
    for (int k = 0; k < 6; k++) {
        cr_expect(fabs(csv_number(table, "a", k + 1) - expected[k][0]) < 1e-9 &&
                      fabs(csv_number(table, "b", k + 1) - expected[k][1]) < 1e-9,
                  "column %d", k + 1);
    }
    cr_expect(count_entries("k") == 3);
    expect_contains(read_text("k/summary.json"), "\"format\": 2");
    expect_same_table(run(0, "fit t.csv --target a,b --lambdas 2,0.5 --keep 0.5").out, table);
}

Test(keep, show_gives_a_row_for_each_target_or_one_target_s_table) {
    fit_both_ways();
    for (int k = 0; k < 3; k++) {
        expect_same_table(run_formatted(0, "show %s", FOLDERS[k]).out,
                          "target,(intercept),u,v\na,10,2.5,0.5\nb,-1,0,1.5\n");
        expect_same_table(run_formatted(0, "show %s --target B --nonzero", FOLDERS[k]).out,
                          "feature,coefficient,standardized\n(intercept),-1,\nv,1.5,1.5\n");
    }
    run(0, "fit t.csv --target a,b --keep 2.5 --out r");
    expect_same_table(run(0, "show r --nonzero").out, "target,(intercept),u\na,10,0.5\nb,-1,0\n");
    expect_refusal(1, "show k --target c", "no target 'c'; it has a, b");
    expect_refusal(1, "show k --at 1", "leave out --at");
    expect_refusal(2, "show s", "--at must give");
    expect_refusal(1, "plot k", "no path to draw");
}

Test(keep, predict_gives_a_column_for_each_target) {
    fit_both_ways();
    write_text("new.csv", "v,id,u\nNA,p,1\n2,q,0\n0,r,-2\n1,s,NA\n");
    for (int k = 0; k < 3; k++) {
        expect_same_table(
            run_formatted(0, "predict %s new.csv --id id --missing drop", FOLDERS[k]).out,
            "id,a,b\np,,\nq,11,2\nr,5,-1\ns,,\n");
    }
}

Test(keep, score_matches_targets_by_name_or_else_by_place) {
    fit_both_ways();
    write_text("swapped.csv", "b,other,a\n1,0,14\n-3,1,12\n1,5,8\n-3,2,6\n");
    write_text("bare.txt", "14 1\n12 -3\n8 1\n6 -3\n");
    const char *const data[] = {"t.csv", "b.csv --y swapped.csv", "b.csv --y bare.txt"};
    for (int k = 0; k < 9; k++) {
        expect_same_table(run_formatted(0, "score %s %s", FOLDERS[k % 3], data[k / 3]).out,
                          "target,lambda,rmse,r2\na,0.5,0.70710678,0.95\nb,0.5,0.5,0.9375\n");
    }
    write_text("shifted.csv", "b,c\n1,0\n-3,1\n1,5\n-3,2\n");
    expect_refusal(1, "score k b.csv --y shifted.csv", "shifted.csv has no target named 'a'");
    expect_refusal(1, "score k b.csv", "b.csv has no column 'a'");
}

Test(keep, names_stay_text) {
    write_text("y.csv", "=1+1,\"a,\"\"b\"\"\nc\"\n14,1\n12,-3\n8,1\n6,-3\n");
    run(0, "fit b.csv --ignore y --y y.csv --keep 0.5 --out r");
    expect_contains(read_text("r/targets.csv"), "\n\"'=1+1\",0.5,");
    expect_contains(read_text("r/summary.json"), "\"=1+1\"");
    expect_contains(run(0, "predict r b.csv").out, "row,\"'=1+1\",\"a,\"\"b\"\"\nc\"\n");
    expect_model("show r --target =1+1", 10, 2.5, 0.5);
}

#define TARGETS "y1,y2,y3,y4,y5,y6,y7,y8,y9"

/* Each case's kept models must be those of the whole paths, and the last that of its target alone.
 */
Test(keep, each_choice_keeps_the_model_that_at_would_take) {
    static const struct {
        const char *job, *choice;
    } cases[] = {{"cv --folds 3", "min"},
                 {"cv --folds 4 --l1-ratio 0,0.5,1 --seed 3", "1se"},
                 {"cv --folds 3 --relax --lower -1", "min"},
                 {"fit --validation v.csv", "min"},
                 {"fit", "aic"},
                 {"cv --l1-ratio 0.5", "bic"}};
    run(0, "generate --rows 40 --columns 12 --nonzeros 3 --targets 9 --out t.csv");
    run(0, "generate --rows 60 --columns 12 --nonzeros 3 --targets 9 --out v.csv");
    for (size_t k = 0; k < sizeof cases / sizeof *cases; k++) {
        const char *job = cases[k].job, *at = cases[k].choice,
                   *rest = "t.csv --n-lambdas 15 --force";
        run_formatted(0, "%s %s --target " TARGETS " --keep %s --out k", job, rest, at);
        run_formatted(0, "%s %s --target " TARGETS " --out s", job, rest);
        run_formatted(0, "%s %s --target y9 --ignore 13,14,15,16,17,18,19,20 --out alone", job,
                      rest);
        expect_same_table(run(0, "show k").out, run_formatted(0, "show s --at %s", at).out);
        expect_same_table(run(0, "show k --target y9").out,
                          run_formatted(0, "show alone --at %s", at).out);
    }
}

Test(keep, cv_records_the_held_out_error_and_the_folds) {
    run(0, "generate --rows 30 --columns 5 --targets 2 --out t.csv");
    run(0, "cv t.csv --target y1,y2 --keep 0.25 --out k");
    const char *kept = read_text("k/targets.csv");
    const char *alone = run(0, "cv t.csv --target y2 --ignore y1 --lambdas 0.25").out;
    for (int column = 9; column <= 10; column++) {
        cr_expect(fabs(csv_number(kept, "y2", column + 1) - csv_number(alone, "0.25", column)) <
                  1e-9);
    }
    expect_contains(kept,
                    ",cv_mean,cv_se,l1_ratio,lambda_max,lambda_min,lambda_1se,try_min_ratio\n");
    expect_contains(read_text("k/folds.csv"), "row,fold\n1,");
    cr_expect(count_entries("k") == 4);
}

Test(keep, pooled_takes_the_lambda_with_the_least_total_error) {
    const char *const lambdas[] = {"1", "0.3", "0.01"}, *job = "cv x.npz --lambdas 1,0.3,0.01";
    run(0, "generate --rows 25 --columns 15 --nonzeros 2 --targets 3 --out x.npz");
    const char *paths = run(0, job).out, *kept = run_formatted(0, "%s --keep pooled", job).out;
    double totals[3] = {0};
    for (int k = 0; k < 9; k++) {
        char key[20];
        (void)snprintf(key, sizeof key, "y%d,%s", 1 + k / 3, lambdas[k % 3]);
        totals[k % 3] += csv_number(paths, key, 10);
    }
    const double total =
        csv_number(kept, "y1", 10) + csv_number(kept, "y2", 10) + csv_number(kept, "y3", 10);
    cr_expect(fabs(total - fmin(totals[0], fmin(totals[1], totals[2]))) < 1e-9);
    cr_expect(csv_number(kept, "y1", 1) == csv_number(kept, "y3", 1));
}

Test(keep, an_unconverged_model_is_flagged) {
    run(0, "generate --rows 30 --columns 9 --targets 3 --out x.npz");
    expect_contains(run(3, "fit x.npz --keep 0.01 --tol 1e-300 --out r").err, "3 of 3 kept models");
    expect_contains(run(0, "show r").err, "did not converge for 3 of 3 targets, such as 'y1'");
}

Test(keep, replaces_subfolders_and_is_replaced_by_them) {
    fit_both_ways();
    run(0, "cv t.csv --target a,b --keep min --force --out s");
    run(0, "fit t.csv --target a,b --lambdas 1 --force --out k");
    cr_expect(count_entries("s") == 4 && !exists("s/a") && count_entries("k") == 3 &&
              exists("k/a"));
    expect_contains(run(0, "cv t.csv --target a,b --keep min --resume --out s").err,
                    "complete already");
    expect_refusal(1, "cv t.csv --target a,b --keep 1se --resume --out s",
                   "other data or settings");
    expect_refusal(1, "cv t.csv --target a,b --resume --out s", "other data or settings");
}

Test(keep, a_folder_that_is_damaged_says_where) {
    fit_both_ways();
    run(0, "fit b.csv --lambdas 0.5 --force --out s/b");
    expect_refusal(1, "show s --at 0.5", "s/b does not hold the result for the target 'b'");
    write_text("k/targets.csv", "target,lambda,intercept,converged\na,0.5,10,1\n");
    expect_refusal(1, "show k", "its files disagree");
}

Test(keep, refuses_what_makes_no_sense) {
    expect_refusal(2, "fit b.csv --keep min", "needs held-out rows");
    expect_refusal(2, "cv b.csv --keep best", "'best' is not min, 1se");
    expect_refusal(2, "fit b.csv --keep -1", "a lambda of at least 0");
    expect_refusal(2, "fit b.csv --keep 0.3 --lambdas 1,0.5", "the nearest is 0.5");
    expect_refusal(2, "fit b.csv --keep 0.3 --n-lambdas 5", "cannot go with");
    expect_refusal(2, "fit b.csv --keep only", "a grid of one");
    expect_refusal(2, "cv b.csv --keep pooled", "needs --lambdas");
    expect_refusal(2, "cv b.csv --keep aic --l1-ratio 0.5,1", "one --l1-ratio");
    expect_refusal(2, "cv b.csv --keep min --criteria", "cannot go with --keep");
    expect_refusal(2, "stability b.csv --keep min", "unknown option");
}
