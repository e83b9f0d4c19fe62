/* --feature-groups. On orthonormal columns, a group of s features is its least-squares answer with
 * the norm cut by λ√s. */
#include "harness.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

SCRATCH_SUITE(groups);

/* y is 10 + 3u + 4v + w, and z is 2w. */
#define THREE "u,w,v,y,z\n1,1,1,18,2\n1,-1,-1,8,-2\n-1,-1,1,10,-2\n-1,1,-1,4,2\n"
#define FIT "fit t.csv --ignore z --lambdas 0.5 --tol 1e-13 --force --out r --feature-groups "
#define SITES "site,x,kind,y\na,1,p,1\nb,2,q,5\nc,4,r,2\na,3,r,2\nb,1,p,7\nc,0,q,1\n"

static void expect_three(double pair_factor, double w) {
    const char *shown = run(0, "show r").out;
    const double shrink = 1 - 0.5 * sqrt(2) * pair_factor / 5;
    cr_expect(fabs(csv_number(shown, "u", 1) - 3 * shrink) < 1e-6 &&
                  fabs(csv_number(shown, "v", 1) - 4 * shrink) < 1e-6 &&
                  fabs(csv_number(shown, "w", 1) - w) < 1e-6,
              "%s", shown);
}

/* The last cells of the lines after the intercept's, each followed by a space. */
static void expect_groups(const char *expected) {
    const char *at = strchr(strstr(run(0, "show r").out, "(intercept)"), '\n');
    char found[200] = "";
    for (const char *end; (end = strchr(at + 1, '\n')); at = end) {
        const char *cell = (const char *)memrchr(at, ',', (size_t)(end - at)) + 1;
        const size_t used = strlen(found);
        (void)snprintf(found + used, sizeof found - used, "%.*s ", (int)(end - cell), cell);
    }
    cr_expect_str_eq(found, expected);
}

Test(groups, a_group_shrinks_as_one) {
    write_text("t.csv", THREE);
    const char *err = run(0, FIT "pair,7,pair").err;
    expect_contains(err, "3 features (2 groups)");
    expect_contains(err, "selects 3 features in 2 groups");
    expect_three(1, 0.5);
    expect_contains(run(0, "show r").out, "feature,coefficient,standardized,group\n(intercept),");
    expect_groups("pair 7 pair ");
    expect_contains(read_text("r/summary.json"), "\"format\": 3,");
    expect_contains(read_text("r/path.csv"), "lambda,intercept,nonzeros,groups,");
    cr_expect(csv_number(read_text("r/path.csv"), "0.5", 3) == 2);
    cr_expect(fabs(csv_number(run(0, "predict r t.csv").out, "1", 1) - (17.5 - 0.7 * sqrt(2))) <
              1e-6);
    expect_refusal(1, "show r --at bic", "not offered with --feature-groups");
}

Test(groups, labels_come_in_many_forms) {
    static const char *const FILES[][2] = {
        {"g\nw\ng\n", "g w g "},
        {"2.000000000000000000e+00\n1.0\n2\n", "2 1 2 "},
        {"g\nNA\ng\n", "g w g "},
        {"V = g\r\nu=g\r\n", "g w g "},
        {"u,g\nv,g\n", "g w g "},
        {"u g\nv g\n", "g w g "},
        {"g,u\ng,v\n", "g w g "},
        {"name,Group,remark\nu,g,a\nv,g,b\n", "g w g "},
        {"Groups;;\nfeature;group;\nv;g h;\nw;;\nu;g h;\n", "g h w g h "},
        {"\"\",\"name\",\"set\"\n\"1\",\"u\",\"g\"\n\"2\",\"v\",\"g\"\n", "g w g "},
        {"\t0\nu\t5\nw\t6\nv\t5\n", "5 6 5 "},
    };
    write_text("t.csv", THREE);
    for (size_t k = 0; k < sizeof FILES / sizeof *FILES; k++) {
        write_text("g.txt", FILES[k][0]);
        run(0, FIT "@g.txt");
        expect_groups(FILES[k][1]);
    }
    run(0, FIT "w=alone,rest");
    expect_groups("rest alone rest ");
    expect_contains(run(0, FIT "v=u").err, "does not put the feature 'u' in it");
    expect_model("show r", 10, 2.5, 3.5);
}

Test(groups, columns_groups_each_text_column) {
    write_text("t.csv", SITES);
    run(0, "fit t.csv --lambdas 0.5 --out r --feature-groups columns");
    expect_groups("site site site x kind kind kind ");
    run(0, "fit t.csv --lambdas 0.5 --force --out r --feature-groups columns,x=k,kind=k");
    expect_groups("site site site k k k k ");
    expect_refusal(1, "fit t.csv --feature-groups 1,2,3", "7 features, counting each indicator");
    expect_contains(run(0, "fit b.csv --feature-groups columns").err, "no two features");
}

Test(groups, a_group_has_a_factor) {
    write_text("t.csv", THREE);
    run(0, FIT "u=g,v=g --penalty-factor g=2,w=0");
    expect_three(2, 1);
    run(0, FIT "1,2,1 --penalty-factor 1=0,inf");
    expect_three(0, 0);
    run(0, FIT "u=u,v=u --penalty-factor u=3");
    expect_three(3, 0.5);
    run(0, FIT "u=g,v=g --penalty-factor v=inf,g=2");
    expect_model("show r", 10, 3 - sqrt(2), 0);
}

Test(groups, errors_name_features_and_groups) {
    write_text("t.csv", THREE);
    expect_refusal(1, FIT "u=g,v=g --penalty-factor v=2", "'u' and 'v' are in the group 'g', but");
    expect_refusal(1, FIT "u=pair,v=pair --penalty-factor pear=2",
                   "no feature or group named 'pear'");
    expect_refusal(1, FIT "u=w,v=w --penalty-factor w=2", "both a group and a feature outside it");
    expect_refusal(1, FIT "u=g,v=g,u=h", "gives 'u' the labels 'g' and 'h'");
    expect_refusal(1, FIT "m.csv", "for a file, @m.csv");
    expect_refusal(1, FIT "u=g,q=g", "no feature named 'q'");
    expect_refusal(1, FIT "group,1,2,1",
                   "4 labels, but there are 3 features; leave out any header");
    expect_refusal(1, FIT "groups.txt", "would make all the features one group");
    write_text("g.txt", "u,g,1\nv,g,1\nw,h,2\n");
    expect_refusal(1, FIT "@g.txt", "must have two columns");
    const char *const others[] = {"--lower 0", "--upper 1", "--solver fista", "--keep 0.5",
                                  "--criteria"};
    for (int k = 0; k < 5; k++) {
        expect_contains(run_formatted(2, FIT "1,2,1 %s", others[k]).err,
                        "cannot go with --feature-groups");
    }
    expect_refusal(2, "fit b.csv --feature-groups 1,1 --radii 1", "--radii cannot go with");
    cr_expect(!exists("r"));
}

Test(groups, separate_targets_show_their_groups) {
    write_text("t.csv", THREE);
    run(0, "fit t.csv --target y,z --lambdas 1.5 --tol 1e-13 --feature-groups g,h,g --out r");
    const double shrink = 1 - 1.5 * sqrt(2) / 5;
    char expected[300];
    (void)snprintf(expected, sizeof expected,
                   "target,feature,coefficient,standardized,group\ny,(intercept),10,,\n"
                   "y,u,%.9f,%.9f,g\ny,v,%.9f,%.9f,g\nz,(intercept),0,,\nz,w,0.5,0.5,h\n",
                   3 * shrink, 3 * shrink, 4 * shrink, 4 * shrink);
    expect_same_table(run(0, "show r --nonzero").out, expected);
}

Test(groups, a_damaged_list_is_refused) {
    write_text("t.csv", THREE);
    run(0, FIT "1,2,1");
    char *summary = (char *)read_text("r/summary.json");
    char *label = strstr(strstr(summary, "\"feature_groups\""), "\"2\",");
    memset(label, ' ', strlen("\"2\","));
    write_text("r/summary.json", summary);
    expect_refusal(1, "show r", "feature_groups do not fit its features");
}

Test(groups, selection_finds_the_generated_group) {
    expect_contains(run(0, "generate --rows 200 --columns 40 --nonzeros 3 --group-size 4 "
                           "--correlation none --out d.npz")
                        .err,
                    "depends on 4.\nTo fit their 10 groups, add --feature-groups @d.groups.txt\n");
    expect_contains(read_text("d.groups.txt"), "g1\ng1\ng1\ng1\ng2\n");
    run(0, "fit d.npz --lambdas 0.2 --out lasso");
    const char *strong = strstr(run(0, "show lasso --nonzero").out, "\nx");
    char name[16], text[64];
    (void)snprintf(name, sizeof name, "g%d", (int)(strtol(strong + 2, NULL, 10) + 3) / 4);

#define GROUPED " d.npz --feature-groups @d.groups.txt --n-lambdas 20 --force --out r"
    const char *err = run(0, "stability --resamples 20 --false-selections 0.6" GROUPED).err;
    (void)snprintf(text, sizeof text, "1 reaches a frequency of 0.6:\n  1.00  %s\n", name);
    expect_contains(err, "at most 1 group let into each");
    expect_contains(err, text);
    (void)snprintf(text, sizeof text, "\"selected_groups\": [\n      \"%s\"\n    ]", name);
    expect_contains(read_text("r/summary.json"), text);
    (void)snprintf(text, sizeof text, ",1,1,%s\n", name);
    expect_contains(read_text("r/stability.csv"), "feature,frequency,selected,group\n");
    expect_contains(read_text("r/stability.csv"), text);
    run(0, "plot r");
    expect_contains(read_text("r/stability.svg"), ">1 of 10 groups reach 0.6");

    expect_contains(run(0, "cv --folds 4" GROUPED).err, "features  groups");
    (void)snprintf(text, sizeof text, ",%s\n", name);
    expect_contains(run(0, "show r --at 1se --nonzero").out, text);
    expect_refusal(2, "generate --columns 3 --group-size 4", "more than the 3 columns");
}

Test(groups, nearly_dependent_features_are_blamed_if_unpenalised) {
    write_text("t.csv", "u,v,y\n1,1,0\n2,2.00000001,5\n3,3,1\n4,3.99999999,2\n5,5,7\n");
    expect_contains(
        run(3, "fit t.csv --family poisson --feature-groups 1,1 --lambdas 0.1 --relax").err,
        "nearly dependent, so remove some or leave out --relax");
    write_text("t.csv", "u,v,y\n1,2,no\n2,1,no\n4,3,yes\n7,3,yes\n");
    expect_contains(run(3, "fit t.csv --family binomial --feature-groups 1,1 --lambdas 0").err,
                    "; use lambdas above 0\n");
}
