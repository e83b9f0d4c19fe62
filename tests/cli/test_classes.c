/* Reading targets that are classes, and the columns that go with a family. */
#include "harness.h"

#include <string.h>

SCRATCH_SUITE(classes);

static void expect_classes(const char *table, const char *positive, const char *classes,
                           const double *y) {
    write_text("t.csv", table);
    lg_dataset data =
        read_dataset((lg_data_request){"t.csv", .family = LASSOGRID_BINOMIAL,
                                       .positive_class = positive, .missing = LG_MISSING_DROP});
    expect_strings(&data.encodings.response.classes, classes);
    expect_matrix(&data.y.view, 3, 1, y);
    lg_dataset_free(&data);
}

Test(classes, the_later_label_is_positive_unless_one_is_named) {
    const double y[] = {1, 0, 1}, flipped[] = {0, 1, 0};
    expect_classes("x,y\n5,control\n3,case\n4,control\n", NULL, "case control", y);
    expect_classes("x,y\n5,control\n3,case\n4,control\n", "Case", "control case", flipped);
    expect_classes("x,y\n5,M\n3,F\n4,M\n", NULL, "F M", y);
    expect_classes("x,y\n5,+1\n3,-1\n4,1.0\n", NULL, "-1 1", y);
    expect_classes("x,y\n5,10\n3,9\n4,1e1\n", NULL, "9 10", y);
    expect_classes("x,y\n5,2\n3,1\n4,2\n", "+1.0", "2 1", flipped);
    expect_classes("x,y\n5,TRUE\n3,false\n4,T\n", NULL, "false TRUE", y);
    expect_classes("x,y\n5,TRUE\n3,FALSE\n4,TRUE\n", "0", "TRUE FALSE", flipped);
    expect_classes("+1 1:5\n-1 2:3\n+1 1:4\n", NULL, "-1 1", y);
    expect_classes("x,y\n5,0.25\n3,0\n4,1\n", NULL, "", (double[]){0.25, 0, 1});
}

Test(classes, rows_that_are_left_out_give_no_class) {
    const double y[] = {1, 0, 1};
    expect_classes("x,y\n5,yes\nNA,maybe\n3,no\n2,NA\n4,yes\n", NULL, "no yes", y);
    expect_classes("x,y\n5,yes\n3,no\n4,yes\n12,Total\n", NULL, "no yes", y);
}

Test(classes, a_list_of_words_has_no_header_if_its_first_comes_again) {
    write_text("t.csv", "x\n1\n2\n5\n");
    const char *const lists[] = {"b\na\nb\n", "y\nb\na\nb\n"};
    for (int k = 0; k < 2; k++) {
        write_text("y.txt", lists[k]);
        lg_dataset data = read_dataset(
            (lg_data_request){"t.csv", .y_path = "y.txt", .family = LASSOGRID_MULTINOMIAL});
        expect_matrix(&data.y.view, 3, 1, (double[]){1, 0, 1});
        expect_strings(&data.target, "y");
        lg_dataset_free(&data);
    }
}

Test(classes, a_table_of_outcomes_brings_its_sides_in_the_data_s_order) {
    write_text("t.csv", "id,x\na,1\nb,2\nc,5\n");
    write_text("y.csv", "id,died,site,days\nc,true,north,30\na,false,south,10\nb,true,north,20\n");
    char *event = "died", *strata = "site";
    lg_dataset data = read_dataset((lg_data_request){
        "t.csv", .y_path = "y.csv", .family = LASSOGRID_COX,
        .sides = {[LG_EVENT].columns = {&event, 1, 1}, [LG_STRATA].columns = {&strata, 1, 1}}});
    expect_matrix(&data.y.view, 3, 1, (double[]){10, 20, 30});
    expect_matrix(&data.sides[LG_EVENT].view, 3, 1, (double[]){0, 1, 1});
    cr_expect(data.strata[0] == 1 && data.strata[1] == 0 && data.strata[2] == 0);
    expect_strings(&data.features, "x");
    expect_refusal(1, "fit t.csv --y y.csv --family cox --event dies",
                   "y.csv has no column 'dies'");
    lg_dataset_free(&data);
}

Test(classes, what_is_wrong_is_named) {
    static const struct {
        int status;
        const char *table, *options, *message;
    } cases[] = {
        {1, "x,y\n1,a\n2,b\n5,c\n", "", "give --family multinomial"},
        {1, "x,y\n1,a\n2,b\n5,c\n", "--family binomial", "has 3 values (a, b, c)"},
        {1, "x,y\n1,a\n2,a\n5,a\n", "--family binomial", "'y' has only one class, 'a'"},
        {1, "x,y\n1,yes\n2,no\n5,Yes\n", "--family multinomial", "only in letter case"},
        {1, "x,y\n1,1\n2,2\n5,3+\n", "--family multinomial", "line 4, column 'y': '3+' is not"},
        {0, "x,y\n1,a\n2,a.\n5,a\n", "--family multinomial",
         "row 2 (counting from 1), column 'y': no other row has the class 'a.'"},
        {0, "x,y\n1,1\n2,3+\n5,1\n", "--family binomial --categorical y", "positive class is '3+'"},
        {1, "x,y\n1,1.5\n2,2\n5,3\n", "--family multinomial", "has fractions"},
        {1, "x,y\n1,a\n2,b\n", "--family binomial --positive-class c", "only 'a' and 'b'"},
        {1, "x,y\n1,0.5\n2,1\n", "--family binomial --positive-class 1", "holds proportions"},
        {1, "x,y\n1,0.5\n2,3\n", "--family binomial",
         "the target 'y' is 3 in row 2 (counting from 1)"},
        {1, "x,y,z\n1,a,a\n2,b,c\n", "--family binomial --target y,z",
         "row 2 (counting from 1), column 'z': 'c'"},
        {1, "x,y\nNA,1\n1,2\n2,-1\n", "--family poisson --missing drop",
         "the target 'y' is -1 in row 3 (counting from 1)"},
        {1, "x,y,o\n1,a,0\n2,b,0\n", "--family multinomial --offset o",
         "for each of the classes a, b"},
        {1, "x,y,e\n1,4,1\n2,5,2\n", "--family cox --event e",
         "row 2 (counting from 1), column 'e': 2 could mean"},
        {1, "x,y,e\n1,4,dead\n2,5,alive\n", "--family cox --event e",
         "line 2, column 'e': 'dead' could mean"},
        {1, "x,y,e\n1,4,0\n2,5,0\n", "--family cox --event e", "event"},
        {1, "x,y,e,s\n1,4,1,0\n2,5,1,5\n", "--family cox --event e --start s",
         "the start 's' is 5 in row 2 (counting from 1)"},
        {1, "x,y,e\n1,4,1\n2,5,1\n", "--family cox --event y",
         "is the target, and cannot be the events"},
        {1, "x,y,e,s\n1,4,1,a\n2,5,1,A\n", "--family cox --event e --strata s", "letter case"},
        {0, "x,y,e,s\n1,4,1,a\n2,5,1,a\n0,3,1,a.\n",
         "--family cox --event e --strata s --lambdas 1", "no other row has the stratum 'a.'"},
        {2, "", "--family cox", "needs --event COLUMN"},
        {2, "", "--family poisson --strata s", "--strata is for --family cox, not poisson"},
        {2, "", "--ties efron", "--ties is for --family cox, not gaussian"},
        {2, "", "--positive-class a", "is for --family binomial"},
        {2, "", "--family binomial --measure auc", "--measure needs --validation"},
        {1, "x,y\n1,a\n2,b\n", "--family binomial --radii 1", "binomial"},
        {1, "x,y\n1,a\n2,b\n", "--family binomial --keep bic", "binomial"},
    };
    for (size_t k = 0; k < sizeof cases / sizeof *cases; k++) {
        write_text("t.csv", cases[k].table);
        expect_contains(run_formatted(cases[k].status, "fit t.csv %s", cases[k].options).err,
                        cases[k].message);
    }
    expect_refusal(2, "subset b.csv --family poisson",
                   "subset is for --family gaussian, not poisson");
}
