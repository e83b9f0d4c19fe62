/* --joint. On orthonormal columns, a feature has its least-squares coefficients for all the
 * targets, with their norm cut by λ. */
#include "harness.h"

#include "io/result/read.h"

#include <math.h>
#include <string.h>

SCRATCH_SUITE(joint);

/* p is 10 + 3u + 0.3v, and q is −1 + 4u + 0.4v. */
#define PAIR "p,u,v,q\n13.3,1,1,3.4\n12.7,1,-1,2.6\n7.3,-1,1,-4.6\n6.7,-1,-1,-5.4\n"
#define FIT "fit t.csv --target p,q --joint --tol 1e-13 --force --out r "

Test(joint, targets_are_one_result) {
    write_text("t.csv", PAIR);
    expect_contains(run(0, FIT "--lambdas 6,1").err, "2 joint targets");
    cr_expect(count_entries("r") == 3);
    expect_contains(read_text("r/summary.json"), "\"format\": 3,");
    expect_contains(read_text("r/path.csv"), "lambda,nonzeros,");
    cr_expect(csv_number(read_text("r/path.csv"), "1", 1) == 1);
    expect_same_table(run(0, "show r --at 1").out,
                      "target,(intercept),u,v\np,10,2.4,0\nq,-1,3.2,0\n");
    expect_model("show r --at 1 --target q", -1, 3.2, 0);
    expect_same_table(run(0, "predict r t.csv --at 1").out,
                      "row,p,q\n1,12.4,2.2\n2,12.4,2.2\n3,7.6,-4.2\n4,7.6,-4.2\n");
    write_text("n.csv", "q,v,u,p\n3.4,1,1,13.3\n2.6,-1,1,12.7\n-4.6,1,-1,7.3\n-5.4,-1,-1,6.7\n");
    expect_same_table(run(0, "score r n.csv --measure mse").out,
                      "lambda,mse,r2\n6,25.25,0\n1,1.25,0.95049505\n");
    expect_same_table(run(0, "score r n.csv --at 1").out,
                      "lambda,rmse,r2\n1,1.118034,0.95049505\n");
    run(0, FIT "--lambdas 6,1 --validation n.csv");
    cr_expect(fabs(csv_number(read_text("r/path.csv"), "1", 8) - 1.25) < 1e-6);
}

Test(joint, groups_span_the_targets) {
    write_text("t.csv", PAIR);
    run(0, FIT "--lambdas 1 --feature-groups g,g");
    const double shrink = 1 - sqrt(2 / 25.25);
    expect_model("show r --target p", 10, 3 * shrink, 0.3 * shrink);
    expect_contains(run(0, "show r").out, "target,feature,coefficient,standardized,group\np,");
}

Test(joint, cv_predicts_each_target) {
    write_text("t.csv", PAIR);
    run(0, "cv t.csv --target p,q --joint --lambdas 99 --l1-ratio 0.5,1 --out r");
    const char *folds = read_text("r/l1_ratio_1/folds.csv");
    expect_contains(folds, "row,fold,observed_p,observed_q,predicted_min_p,predicted_min_q,"
                           "predicted_1se_p,predicted_1se_q\n");
    const double first[] = {13.3, 3.4, 26.7 / 3, -7.4 / 3, 26.7 / 3, -7.4 / 3};
    for (int k = 0; k < 6; k++) {
        cr_expect(fabs(csv_number(folds, "1", 2 + k) - first[k]) < 1e-9, "%s", folds);
    }
    expect_same_table(run(0, "show r --nonzero").out, "target,(intercept)\np,10\nq,-1\n");
    run(0, "plot r");
    expect_contains(read_text("r/l1_ratio_1/cv.svg"), "summed over targets");
}

Test(joint, binomial_targets_keep_their_labels) {
    write_text(
        "t.csv",
        "x,a,b\n0,no,yes\n0,no,yes\n0,no,yes\n0,yes,no\n1,no,yes\n1,yes,no\n1,yes,no\n1,yes,no\n");
    run(0, "fit t.csv --target a,b --family binomial --joint --lambdas 0 --tol 1e-13 --out r");
    const char *predicted = run(0, "predict r t.csv").out;
    cr_expect(fabs(csv_number(predicted, "1", 1) - 0.25) +
                  fabs(csv_number(predicted, "1", 2) - 0.75) <
              1e-6);
    expect_contains(run(0, "predict r t.csv --output class").out, "\n4,no,yes\n5,yes,no\n");
    cr_expect(csv_number(run(0, "score r t.csv").out, "0", 3) == 0.25);
}

Test(joint, classes_share_their_features) {
    run(0, "generate --rows 150 --columns 12 --nonzeros 3 --family multinomial --out d.npz");
    run(0, "fit d.npz --family multinomial --joint --n-lambdas 6 --min-ratio 0.2 --out r");
    lg_saved_result result;
    cr_assert(lg_result_read("r", &result, &(lassogrid_error){0}) && result.models.n_outputs == 4);
    const int64_t *start = result.models.coef_start;
    cr_expect(start[24] > start[20]);
    for (int64_t i = 0; i < 6; i++) {
        cr_expect(start[4 * i + 4] - start[4 * i] == 4 * lg_count_selected(&result.models, i));
    }
    lg_saved_result_free(&result);
    run(0, "plot r");
    expect_contains(read_text("r/paths.svg"), " of 12 features enter");
}

Test(joint, there_may_be_more_targets_than_classes) {
    run(0, "generate --rows 30 --columns 6 --nonzeros 2 --joint --targets 1200 --out x.npy");
    run(0, "fit x.npy --y x.y.npy --joint --lambdas 10 --out r");
    cr_expect(csv_number(read_text("r/path.csv"), "10", 1) == 2);
    expect_contains(run(0, "predict r x.npy").out, ",y1199,y1200\n");
    const double r2 = csv_number(run(0, "score r x.npy --y x.y.npy --at 10").out, "10", 2);
    cr_expect(fabs(r2 - csv_number(read_text("r/path.csv"), "10", 3)) < 1e-9);
}

Test(joint, stability_gives_one_table) {
    run(0, "generate --rows 100 --columns 30 --nonzeros 2 --joint --correlation none --out d.npz");
    const outcome found = run(0, "stability d.npz --joint --resamples 10 --n-lambdas 20");
    cr_expect(strncmp(found.out, "feature,", strlen("feature,")) == 0);
    expect_contains(found.err, "10 joint targets");
    expect_contains(found.err, " 2 reach a frequency");
}

Test(joint, what_cannot_be_joint) {
    expect_contains(run(0, "fit b.csv --joint --lambdas 0.5 --out r").err, "changes nothing");
    expect_contains(read_text("r/summary.json"), "\"format\": 1,");
    expect_refusal(2, "fit b.csv --joint --family cox --event u", "--family cox has neither");
    expect_refusal(2, "cv b.csv --joint --keep min", "--keep cannot go with --joint");
    write_text("t.csv", "x,a,b\n0,1,2\n1,2,-3\n2,0,1\n");
    expect_refusal(1, "fit t.csv --target a,b --joint --family poisson", "the target 'b'");
}
