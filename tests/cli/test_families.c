/* Each family from fit to score. With one indicator and no penalty, a model has each group's own
 * proportions or rate. */
#include "harness.h"

#include "io/result/read.h"

#include <math.h>
#include <string.h>

SCRATCH_SUITE(families);

#define EXACT " --lambdas 0 --tol 1e-12 --force --out r"
#define CASES "x,y\n0,case\n0,control\n0,control\n0,control\n1,case\n1,case\n1,case\n1,control\n"
#define KINDS "x,y\n0,a\n0,a\n0,<b>\n0,=c\n1,a\n1,<b>\n1,<b>\n1,<b>\n1,=c\n1,=c\n"
#define TIMES "y,died,x\n9,1,0\n1,1,1\n1,0,1\n6,1,1\n6,1,0\n8,0,0\n"

static void expect_cell(const char *text, const char *key, int column, double expected) {
    cr_expect(fabs(csv_number(text, key, column) - expected) < 1e-6, "%s, cell %d, is not %g in %s",
              key, column, expected, text);
}

Test(families, binomial) {
    write_text("t.csv", CASES);
    expect_contains(run(0, "fit t.csv --family binomial" EXACT).err, "positive class is 'control'");
    expect_cell(run(0, "show r").out, "x", 1, -log(9));
    run(0, "fit t.csv --family binomial --positive-class case" EXACT);
    expect_contains(read_text("r/summary.json"), "\"format\": 3,");
    expect_contains(read_text("r/summary.json"), "\"positive_class\": \"case\"");
    const outcome predicted = run(0, "predict r t.csv");
    expect_contains(predicted.err, "positive class is 'case'");
    expect_cell(predicted.out, "1", 1, 0.25);
    expect_cell(run(0, "predict r t.csv --output link").out, "8", 1, log(3));
    expect_contains(run(0, "predict r t.csv --output class").out, "\n4,control\n5,case\n");
    const double deviance = -2 * (0.75 * log(0.75) + 0.25 * log(0.25));
    const char *scores = run(0, "score r t.csv").out;
    expect_contains(scores, "lambda,deviance,r2,error,auc\n");
    expect_cell(scores, "0", 1, deviance);
    expect_cell(scores, "0", 2, 1 - deviance / (2 * log(2)));
    expect_cell(scores, "0", 3, 0.25);
    expect_cell(scores, "0", 4, 0.75);
    expect_refusal(2, "predict r t.csv --times 1", "this one is binomial");
}

Test(families, new_data_is_scored_by_the_model_s_classes) {
    write_text("t.csv", CASES);
    run(0, "fit t.csv --family binomial" EXACT);
    write_text("n.csv", "y,x\ncontrol,0\nCONTROL,0\n");
    const outcome scored = run(0, "score r n.csv");
    expect_cell(scored.out, "0", 1, -2 * log(0.75));
    expect_contains(scored.err, "auc is left out");
    write_text("n.csv", "y,x\ncontrol,0\nother,0\n");
    expect_refusal(1, "score r n.csv",
                   "row 2 (counting from 1), column 'y': 'other' is not one of the model's "
                   "classes, case, control");
}

Test(families, separation_is_named) {
    write_text("t.csv", "x,y\n1,no\n2,no\n4,yes\n7,yes\n");
    const char *err = run(3, "fit t.csv --family binomial --lambdas 0.1,0 --out r").err;
    expect_contains(err, "separation leaves 1 lambda");
    cr_expect(!strstr(err, "--max-iter"), "%s", err);
    expect_contains(run(0, "show r --at 0").err, "separation");
    cr_expect(!strstr(run(0, "show r --at 0.1").err, "separation"));
    expect_contains(run(3, "fit t.csv --family binomial --lambdas 0.1 --relax").err,
                    "; leave out --relax, or give them bounds");
    write_text("t.csv", "x,y\n1,no\n2,no\n5,no\n4,yes\n7,yes\n8,yes\n");
    err = run(3, "cv t.csv --family binomial --lambdas 0.1,0 --folds 3").err;
    expect_contains(err, "in the folds; separation");
    cr_expect(!strstr(err, "0 lambdas"), "%s", err);
}

Test(families, poisson_asks_for_its_offset) {
    write_text("t.csv", "x,y,years\n0,1,0\n0,3,1\n1,6,0\n1,12,1\n");
    run(0, "fit t.csv --family poisson --offset 3" EXACT);
    write_text("n.csv", "years,x\n2,1\n");
    expect_cell(run(0, "predict r n.csv").out, "1", 1, exp(2) * 18 / (1 + M_E));
    write_text("n.csv", "span,x\n0,0\n");
    expect_refusal(1, "predict r n.csv", "the model needs the offset");
    expect_cell(run(0, "predict r n.csv --offset span").out, "1", 1, 4 / (1 + M_E));
    expect_contains(run(0, "score r t.csv").out, "lambda,deviance,r2,mae\n");
    write_text("o.txt", "0\n1\n0\n1\n");
    run(0, "fit t.csv --family poisson --ignore years --offset @o.txt" EXACT);
    expect_refusal(1, "predict r t.csv", "give --offset COLUMN");
    expect_cell(run(0, "predict r t.csv --offset @o.txt").out, "1", 1, 4 / (1 + M_E));
}

Test(families, only_what_earlier_releases_would_misread_has_format_3) {
    write_text("t.csv", "u,v,y,o\n1,1,15,1\n1,-1,14,2\n-1,1,8,0\n-1,-1,10,4\n");
    run(0, "fit t.csv --offset o --lambdas 0.5 --out r");
    expect_model("show r", 10, 2.5, 0.5);
    expect_cell(run(0, "predict r t.csv").out, "4", 1, 11);
    expect_contains(read_text("r/summary.json"), "\"format\": 3,");
    run(0, "cv b.csv --measure mae --force --out r");
    expect_contains(read_text("r/summary.json"), "\"format\": 3,");
    run(0, "fit b.csv --lambdas 0.5 --force --out r");
    expect_contains(read_text("r/summary.json"), "\"format\": 1,");
    cr_expect(count_entries("r") == 3);
    expect_refusal(1, "predict r t.csv --offset o", "fitted with no --offset");
    expect_refusal(2, "predict r t.csv --output class", "this one is gaussian");
}

Test(families, multinomial) {
    write_text("t.csv", KINDS);
    run(0, "fit t.csv --family multinomial --lambdas 9,0 --tol 1e-12 --out r");
    expect_cell(read_text("r/path.csv"), "0", 1, 1);
    const char *predicted = run(0, "predict r t.csv --at 0").out;
    expect_contains(predicted, "row,<b>,\"'=c\",a\n");
    expect_cell(predicted, "1", 3, 0.5);
    expect_cell(predicted, "5", 2, 1.0 / 3);
    expect_contains(run(0, "predict r t.csv --at 0 --output class").out, "\n4,a\n5,<b>\n");
    expect_cell(run(0, "score r t.csv --at 0").out, "0", 3, 0.5);
    expect_cell(run(0, "score r t.csv").out, "9", 3, 0.6);
    const char *shown = run(0, "show r --at 0").out;
    expect_contains(shown, "class,(intercept),x\n<b>,");
    expect_cell(shown, "a", 1, 2 * log(2) / 3);
    expect_cell(run(0, "show r --at 0 --class a").out, "x", 1,
                csv_number(shown, "<b>", 2) - log(6));
    run(0, "plot r");
    expect_contains(read_text("r/paths.svg"), ">&#60;b&#62;: x<");
}

Test(families, offsets_named_after_classes_go_with_them) {
    write_text("t.csv", "x,y,a,b\n0,a,1,0\n0,b,1,0\n1,a,0,0\n1,b,0,0\n");
    run(0, "fit t.csv --family multinomial --offset b,a --lambdas 9 --out r");
    const char *links = run(0, "predict r t.csv --output link").out;
    expect_cell(links, "1", 1, csv_number(links, "3", 1) + 1);
    expect_cell(links, "1", 2, csv_number(links, "3", 2));
}

Test(families, cox_gives_risks_and_survival) {
    const double r = (3 + sqrt(33)) / 2, by_1 = 1 / (3 * r + 3), by_6 = by_1 + 2 / (r + 3);
    write_text("t.csv", TIMES);
    write_text("n.csv", "x\n0\n1\n");
    expect_contains(run(0, "fit t.csv --family cox --event died --ties breslow" EXACT).err,
                    "an event in 4 rows, and censored in 2");
    expect_cell(run(0, "predict r n.csv").out, "2", 1, r);
    const char *survival = run(0, "predict r n.csv --times 7,0.5,1").out;
    expect_contains(survival, "row,survival_7,survival_0.5,survival_1\n");
    expect_cell(survival, "2", 1, exp(-r * by_6));
    expect_cell(survival, "2", 2, 1);
    expect_cell(survival, "1", 3, exp(-by_1));
    expect_contains(run(0, "score r t.csv").out, "lambda,deviance,r2,concordance\n");

    cr_assert(rename("t.csv", "moved.csv") == 0);
    expect_refusal(1, "predict r n.csv --times 7", "give it with --training DATA");
    expect_cell(run(0, "predict r n.csv --times 7 --training moved.csv").out, "1", 1, exp(-by_6));
    write_text("t.csv", "y,died,x\n9,1,0\n1,1,1\n1,0,1\n7,1,1\n6,1,0\n8,0,0\n");
    expect_refusal(1, "predict r n.csv --times 7", "has other rows or values");
}

/* The second stratum is the first at ten times the times, and x is far from 0. */
Test(families, each_stratum_has_its_baseline) {
    const double r = (3 + sqrt(33)) / 2, by_1 = 1 / (3 * r + 3), by_6 = by_1 + 2 / (r + 3);
    write_text(
        "t.csv",
        "y,died,x,site\n9,1,2000,n\n1,1,2001,n\n1,0,2001,n\n6,1,2001,n\n6,1,2000,n\n8,0,2000,n\n"
        "90,1,2000,s\n10,1,2001,s\n10,0,2001,s\n60,1,2001,s\n60,1,2000,s\n80,0,2000,s\n");
    run(0, "fit t.csv --family cox --event died --strata site --ties breslow" EXACT);
    write_text("n.csv", "x,site\n2000,s\n");
    const char *survival = run(0, "predict r n.csv --times 15,65").out;
    expect_cell(survival, "1", 1, exp(-by_1));
    expect_cell(survival, "1", 2, exp(-by_6));
    write_text("n.csv", "x,site\n2000,e\n");
    expect_refusal(1, "predict r n.csv --times 15", "no baseline for the stratum 'e'");
}

/* exp(η) is about e^±3000. Cross-validation must find what it does for x near 0. */
Test(families, risks_out_of_range_are_not_passed_off) {
#define CV "cv t.csv --family cox --event died --lambdas 0.01 --folds 2 --tol 1e-10 --out %s"
    for (int k = 0; k < 3; k++) {
        FILE *table = fopen("t.csv", "w");
        cr_assert(table);
        fputs("y,died,x\n", table);
        for (int i = 0; i < 24; i++) {
            fprintf(table, "%d,1,%d\n", 1 + i + (i % 2 ? 0 : 14),
                    i % 2 + (k == 2 ? -5000 : 5000 * k));
        }
        fclose(table);
        const char *err = run_formatted(0, CV " --force", k ? "r" : "near").err;
        cr_expect(!strstr(err, "underflows or overflows") == !k, "%s", err);
        if (k > 0) {
            const outcome refused = run(1, "predict r t.csv");
            expect_contains(refused.err, "every relative risk underflows or overflows");
            expect_contains(refused.err, "link output");
            cr_expect_str_empty(refused.out);
            cr_expect(fabs(csv_number(run(0, "predict r t.csv --output link").out, "1", 1)) > 800);
            lg_saved_result far, near;
            cr_assert(lg_result_read("r", &far, &(lassogrid_error){0}));
            cr_assert(lg_result_read("near", &near, &(lassogrid_error){0}));
            cr_expect(fabs(*far.columns[LG_SAVED_CV_MEAN] - *near.columns[LG_SAVED_CV_MEAN]) <
                      1e-6);
            lg_saved_result_free(&far);
            lg_saved_result_free(&near);
        }
    }
    write_text("n.csv", "x\n0\n5000\n-5000\n");
    expect_contains(run(0, "predict near n.csv").err, "in 2 rows the relative risk underflows");
    cr_expect(!strstr(run(0, "predict near n.csv --output link").err, "underflows"));
}

Test(families, cox_needs_two_rows_in_a_risk_set) {
#define COX "fit t.csv --family cox --event died --lambdas 0.1"
    write_text("t.csv", "y,died,x,id\n1,1,0,a\n2,1,1,b\n3,0,5,c\n");
    expect_refusal(1, COX " --strata id", "no risk set has two rows");
    write_text("t.csv", "y,died,x,from\n1,1,0,0\n2,1,1,1\n3,1,5,2\n");
    expect_refusal(1, COX " --start from", "no risk set has two rows");
    write_text("t.csv", "y,died,x,id\n1,1,0,a\n2,1,1,b\n3,0,5,b\n");
    run(0, COX " --strata id");
}

Test(families, likely_mistakes_are_noted) {
    write_text("t.csv", "y,died,x\n-9,1,0\n1,1,1\n-2,0,1\n6,1,1\n");
    expect_contains(run(0, COX).err, "the time 'y' is negative in 2 rows, down to -9");
    write_text("t.csv", TIMES);
    cr_expect(!strstr(run(0, COX).err, "negative"));
#define POISSON "fit t.csv --family poisson --offset days --lambdas 1000"
    write_text("t.csv", "x,y,days\n0,1,2\n0,3,30\n1,6,7\n1,12,29\n");
    expect_contains(run(0, POISSON).err, "from 2 to 30, which looks like an exposure");
    write_text("t.csv", "x,y,days\n0,1,2\n0,3,16\n1,6,7\n1,12,15\n");
    cr_expect(!strstr(run(0, POISSON).err, "exposure"));
}

Test(families, binomial_counts_get_advice) {
    write_text(
        "t.csv",
        "x,y,lost,won,kind\n1,0,3,0,a\n2,1,1,1,b\n3,4,0,1,c\n4,1,2,0,a\n5,0,1,1,b\n6,2,0,1,c\n");
    expect_refusal(1, "fit t.csv --family binomial", "successes / trials");
    expect_refusal(1, "fit t.csv --family binomial --target won,lost", "the trials as --weights");
    cr_expect(!strstr(run(1, "fit t.csv --family binomial --target kind").err, "trials"));
}

Test(families, predicted_classes_can_be_read_back) {
    write_text("t.csv", "x,y\n0,-\n0,-\n1,+\n1,+\n");
    run(0, "fit t.csv --family binomial --lambdas 0.1 --out r");
    expect_contains(run(0, "predict r t.csv --output class").out, "\n2,-\n3,+\n");
    write_text("t.csv", "x,y\n0,-a\n0,-a\n2,=b\n2,=b\n");
    run(0, "fit t.csv --family binomial --lambdas 0.1 --force --out r");
    const char *predicted = run(0, "predict r t.csv --output class").out;
    expect_contains(predicted, "\n2,\"'-a\"\n3,\"'=b\"\n");
    write_text("n.csv", "x,y\n0,\"'-a\"\n2,\"'=b\"\n");
    expect_cell(run(0, "score r n.csv").out, "0.1", 3, 0);
}

Test(families, a_bad_target_among_several_is_named) {
    static const char *const COMMANDS[] = {"fit", "cv --folds 2", "stability"};
    write_text("t.csv", "x,a,b,c\n1,1,2,0\n2,3,-1,0\n3,4,2,0\n4,1,1,0\n5,2,2,0\n6,1,0,0\n");
    for (int k = 0; k < 3; k++) {
        expect_contains(run_formatted(1, "%s t.csv --family poisson --target a,b", COMMANDS[k]).err,
                        "t.csv: in the target 'b', y is -1 in row 2");
        expect_contains(run_formatted(1, "%s t.csv --family poisson --target a,c", COMMANDS[k]).err,
                        "t.csv: in the target 'c', every count in y is 0");
    }
    cr_expect(!strstr(run(1, "cv t.csv --family poisson --target a,c --measure auc").err, "'a'"));
}

static const char *const FAMILIES[] = {"binomial", "poisson", "multinomial", "cox --event event"};

static void generate(const char *family, const char *more) {
    run_formatted(0, "generate --rows 120 --columns 8 --nonzeros 3 --family %.*s --force %s",
                  (int)strcspn(family, " "), family, more);
}

Test(families, validation_measures_what_score_does) {
    for (int k = 0; k < 4; k++) {
        generate(FAMILIES[k], "--out t.csv");
        generate(FAMILIES[k], "--rows 70 --out v.csv");
        const char *measure = k == 0   ? "auc"
                              : k == 1 ? "deviance"
                              : k == 2 ? "error"
                                       : "concordance";
        run_formatted(0,
                      "fit t.csv --family %s --offset %s --validation v.csv --measure %s --lambdas "
                      "0.1,0.01 --force --out r",
                      FAMILIES[k], k == 2 ? "x1,x2,x3,x4" : "x1", measure);
        lg_saved_result result;
        cr_assert(lg_result_read("r", &result, &(lassogrid_error){0}));
        expect_cell(run_formatted(0, "score r v.csv --measure %s", measure).out, "0.01", 1,
                    result.columns[LG_SAVED_CV_MEAN][1]);
        lg_saved_result_free(&result);
    }
}

Test(families, every_command_takes_every_family) {
    static const char *const FOLDS[] = {"observed,predicted_min,predicted_1se\n1,",
                                        "observed,predicted_min,",
                                        "predicted_min_3,predicted_1se_0,", "predicted_1se\n"};
    for (int k = 0; k < 4; k++) {
        generate(FAMILIES[k], "--out t.npz");
        run_formatted(0, "cv t.npz --family %s --n-lambdas 20 --folds 3 --force --out r",
                      FAMILIES[k]);
        expect_contains(read_text("r/folds.csv"), FOLDS[k]);
        run(0, "plot r");
        expect_contains(read_text("r/cv.svg"), "Mean deviance");
        run(0, "show r --at bic");
        expect_contains(run(0, "score r t.npz --at min").out, "lambda,deviance,r2,");
        run_formatted(0, "stability t.npz --family %s --n-lambdas 9 --resamples 4 --force --out r",
                      FAMILIES[k]);
        run(0, "plot r");
    }
}

Test(families, a_streamed_x_gives_the_same) {
#define STREAMED "fit x.npy --y x.y.npy --family cox --event @x.event.npy --n-lambdas 5 --tol 1e-10"
    run(0, "generate --rows 4000 --columns 80 --family cox --out x.npy");
    run(0, STREAMED " --out whole");
    run(0, STREAMED " --memory 4M --out r");
    expect_same_result("r", "whole");
}

Test(families, a_job_with_other_settings_is_not_complete) {
    static const char *const CHANGES[] = {"--ties breslow", "--measure concordance",
                                          "--strata site", "--offset site", "--start early"};
    write_text(
        "t.csv",
        "y,died,x,site,early\n9,1,0,1,0\n1,1,1,1,0\n1,0,1,2,0\n6,1,1,2,0\n6,1,0,2,0\n8,1,0,1,0\n");
#define JOB                                                                                        \
    "cv t.csv --family cox --event died --ignore site,early --lambdas 0.1 --folds 2 --resume "     \
    "--out r "
    run(0, JOB);
    expect_contains(run(0, JOB).err, "complete already");
    for (int k = 0; k < 5; k++) {
        expect_contains(run_formatted(1, JOB "%s", CHANGES[k]).err, "other data or settings");
    }
}

Test(families, generated_targets_have_their_families_means) {
    run(0, "generate --rows 20000 --columns 3 --family poisson --out p.npy");
    run(0, "generate --rows 20000 --columns 3 --family cox --out c.npy");
    lg_dataset counts = read_dataset((lg_data_request){"p.npy", .y_path = "p.y.npy"});
    lg_dataset times =
        read_dataset((lg_data_request){"c.npy", .y_path = "c.y.npy", .family = LASSOGRID_COX,
                                       .sides[LG_EVENT].path = "c.event.npy"});
    double count = 0, time = 0, censored = 0;
    for (int i = 0; i < 20000; i++) {
        count += matrix_element(&counts.y.view, i, 0) / 20000;
        time += matrix_element(&times.y.view, i, 0);
        censored += 1 - matrix_element(&times.sides[LG_EVENT].view, i, 0);
    }
    cr_expect(fabs(count - exp(0.7 * 0.7 / 2)) < 0.04, "%g", count);
    cr_expect(fabs(time / censored - 2) < 0.1, "%g", time / censored); /* the censoring's mean */
    lg_dataset_free(&counts);
    lg_dataset_free(&times);
}

/* R's glm and coxph. */
Test(families, real_data_matches_r) {
    need_real_data();
    run(0, "fit data/families/car_claims.npz --family poisson --offset offset" EXACT);
    expect_cell(run(0, "show r").out, "x1", 1, 0.0239798574017);
    expect_cell(run(0, "score r data/families/car_claims.npz").out, "0", 1, 25331.8077768 / 67856);
    run(0, "fit data/families/veteran.npz --family cox --target time --event event --strata strata "
           "--ignore 2,3,4" EXACT);
    expect_cell(run(0, "show r").out, "x1", 1, 0.285901649352);
}
