/* predict and score. */
#include "harness.h"

#include <math.h>
#include <string.h>

SCRATCH_SUITE(predict);

/* The models are 10 + 2.5u + 0.5v and 10 + u. */
#define FIT "fit b.csv --lambdas 0.5,2 --out r"

static void expect_cell(const char *text, const char *key, int column, double expected) {
    cr_expect(fabs(csv_number(text, key, column) - expected) < 1e-9, "%s, cell %d, is not %g in %s",
              key, column, expected, text);
}

Test(predict, predict_matches_columns_by_name) {
    run(0, FIT);
    write_text("n.csv", "y;note;v;lot;u\n?;12 kg;4;007;2\n;;0;\"a,b\";-1\n");
    const char *numbered = run(0, "predict r n.csv --at 0.5").out;
    expect_contains(numbered, "row,prediction\n1,");
    expect_cell(numbered, "1", 1, 17);
    expect_cell(numbered, "2", 1, 7.5);
    const char *named = run(0, "predict r n.csv --at 2 --id lot").out;
    expect_contains(named, "lot,prediction\n007,");
    expect_contains(named, "\n\"a,b\",");
    expect_cell(named, "007", 1, 12);
    write_text("n.csv", ",u,v\nfirst,0,2\nsecond,1,1\n");
    expect_cell(run(0, "predict r n.csv --at 0.5").out, "first", 1, 11);
}

Test(predict, predict_keeps_a_row_for_each_that_it_drops) {
    run(0, FIT);
    write_text("n.csv", "u,v\n1,NA\n2,4\n,1\n");
    expect_refusal(1, "predict r n.csv --at 0.5", "line 2");
    const char *out = run(0, "predict r n.csv --at 0.5 --missing drop").out;
    expect_contains(out, "prediction\n1,\n2,");
    expect_contains(out, "\n3,\n");
    expect_cell(out, "2", 1, 17);
}

Test(predict, predict_says_what_it_lacks) {
    run(0, FIT);
    write_text("n.csv", "u,y\n1,2\n");
    expect_refusal(1, "predict r n.csv --at 2", "the model's columns: v");
    expect_refusal(1, "predict r b.csv --at 1", "its neighbours are 2 and 0.5");
    expect_refusal(2, "predict r b.csv", "--at must give");
    expect_refusal(2, "predict r", "needs a result folder and a data file");
    expect_refusal(2, "predict r b.csv n.csv", "unexpected argument 'n.csv'");
}

Test(predict, score_gives_rmse_and_r2) {
    run(0, FIT);
    /* The residuals are (0.5, −1.5), and (2, −3). */
    write_text("n.csv", "v,y,u,w,z\n0,13,1,3,12.5\n0,6,-1,1,7.5\n");
    const char *all = run(0, "score r n.csv").out;
    expect_contains(all, "lambda,rmse,r2\n0.5,");
    expect_cell(all, "0.5", 1, sqrt(1.25));
    expect_cell(all, "2", 2, 1 - 6.5 / 12.25);
    const char *one = run(0, "score r n.csv --at 2 --weights w").out;
    expect_cell(one, "2", 1, sqrt(21.0 / 4));
    cr_expect(!strstr(one, "\n0.5,"));
    expect_cell(run(0, "score r n.csv --target z").out, "0.5", 1, 0);
    write_text("z.txt", "12.5\n7.5\n");
    expect_cell(run(0, "score r n.csv --y z.txt").out, "0.5", 2, 1);
}

Test(predict, score_notes_a_target_by_position_and_refuses_one_that_is_named_but_absent) {
    run(0, FIT);
    write_text("n.csv", "v,u\n0,1\n0,-1\n");
    write_text("z.csv", "z\n12.5\n7.5\n");
    expect_contains(run(0, "score r n.csv --y z.csv").err,
                    "'z' is taken for the model's target 'y'");
    cr_expect_null(strstr(run(0, "score r n.csv --y z.csv --target z").err, "is taken for"));
    expect_contains(run(1, "score r n.csv --y z.csv --target y").err, "'y'");
}

/* As after a fit with --split none. */
Test(predict, a_later_rank_applies_its_own_result) {
    run(0, FIT);
    launch_with("env OMPI_COMM_WORLD_SIZE=2 OMPI_COMM_WORLD_RANK=1");
    expect_contains(run(0, "predict r b.csv --at 2").out, "prediction");
}

Test(predict, subsets_predict_and_score_by_size) {
    run(0, "subset b.csv --out r");
    expect_cell(run(0, "predict r b.csv --at 1").out, "4", 1, 7);
    const char *scores = run(0, "score r b.csv").out;
    expect_contains(scores, "size,rmse,r2\n0,");
    expect_cell(scores, "1", 1, 1);
}

Test(predict, awkward_names_match_and_stay_text) {
    write_text("t.csv", "=1+1,\"<b>&\"\"x\"\"\",@y\n1,1,14\n1,-1,12\n-1,1,8\n-1,-1,6\n");
    write_text("n.csv", "\"<b>&\"\"x\"\"\",+id,=1+1\n4,=2+2,2\n");
    run(0, "fit t.csv --target 3 --lambdas 0.5 --out r");
    const char *out = run(0, "predict r n.csv --id +id").out;
    expect_contains(out, "\"'+id\",prediction\n");
    expect_cell(out, "\"'=2+2\"", 1, 17);
    expect_cell(run(0, "score r t.csv").out, "0.5", 1, sqrt(0.5));
    expect_contains(run(0, "stability t.csv --target 3").out, "\n\"'=1+1\",");
    expect_contains(run(0, "cv t.csv --target 1,3 --lambdas 1").out, "\n\"'@y\",1,");
}
