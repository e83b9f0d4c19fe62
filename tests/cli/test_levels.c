/* Text columns. */
#include "harness.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

SCRATCH_SUITE(levels);

static lg_dataset read_text_table(const char *text, lg_data_request request) {
    write_text("t.csv", text);
    request.path = "t.csv";
    return read_dataset(request);
}

Test(levels, become_indicators_in_the_column_s_place) {
    lg_dataset data = read_text_table("a,colour,sex,site,ok,y\n"
                                      "1,red,F,here,TRUE,1\n"
                                      "2,\"sky \"\"blue\"\"\",M,here,FALSE,2\n"
                                      "3, None ,F,here,true,4\n"
                                      "4,red,M,here,FALSE,3\n",
                                      (lg_data_request){0});
    expect_strings(&data.features, "a colour=None colour=red colour=sky \"blue\" sex=M ok");
    expect_matrix(&data.x.view, 4, 6, (const double[]){1, 0, 1, 0, 0, 1, 2, 0, 0, 1, 1, 0,
                                                       3, 1, 0, 0, 0, 1, 4, 0, 1, 0, 1, 0});
    expect_contains(data.notes.items[0], "'colour' has 3 levels");
    expect_contains(data.notes.items[1], "reference, 'F'");
    expect_contains(data.notes.items[2], "'site' is always 'here'");
    lg_dataset_free(&data);
}

Test(levels, numbers_are_levels_on_request_and_sort_by_value) {
    const lg_data_request request = {.categorical = {(char *[]){"dose"}, .count = 1},
                                     .missing = LG_MISSING_DROP};
    lg_dataset data = read_text_table("dose,y\n10,1\n2.0,2\n1,NA\n2,3\n,4\n9.0,5\n", request);
    expect_strings(&data.encodings.items[0].levels, "2 9 10");
    expect_matrix(&data.x.view, 4, 3, (const double[]){0, 0, 1, 1, 0, 0, 1, 0, 0, 0, 1, 0});
    lg_dataset_free(&data);
}

Test(levels, a_table_may_hold_only_words) {
    write_text("y.txt", "1\n2\n4\n");
    const char *const tables[] = {"city;kind\nNew York;a\nRoute 66;b\nNew York;b\n",
                                  "Survey\ncity,kind\nNew York,a\nRoute 66,b\nNew York,b\n"};
    for (int k = 0; k < 2; k++) {
        lg_dataset data = read_text_table(tables[k], (lg_data_request){.y_path = "y.txt"});
        expect_strings(&data.features, "city=Route 66 kind=b");
        expect_matrix(&data.x.view, 3, 2, (const double[]){0, 0, 1, 1, 0, 1});
        lg_dataset_free(&data);
    }
}

Test(levels, text_that_is_no_category_is_refused) {
    static const char *const cases[][2] = {
        {"1|2|oops|4", "line 4, column 'c': 'oops' is not a number (--ignore 'c'"},
        {"low|low|0.5|low", "line 4, column 'c': the cell is a number, but 3 others are words"},
        {"ann|bob|cy|di", "'ann' looks like an identifier"},
        {"2024-01-31|2024-01-31|2024-02-01|2024-02-01", "'2024-01-31' looks like a date"},
        {"1/31/24|1/31/24|2/1/24|2/1/24", "looks like a date"},
        {"31.01.2024|31.01.2024|1.2.2024|1.2.2024", "looks like a date"},
        {"5 Jan 24|5 Jan 24|Feb-24|Feb-24", "looks like a date"},
        {"20240131|20240131|20240201|20240201", "'20240131' looks like a date"},
        {"$5|$5|-$7.50|$5", "'$5' is not a plain number"},
        {"5 €|5 €|7 €|5 €", "is not a plain number"},
        {"5%|5%|7.5%|5%", "is not a plain number"},
        {"red|Red|blue|red", "line 3, column 'c': 'Red' differs from 'red' only in letter case"},
        {"red|r\xF6t|red|red", "line 3, column 'c': the cell is not UTF-8"},
        {"red|NA|red|blue", "line 3, column 'c': 'NA' is a missing value, the only one"},
    };
    for (size_t k = 0; k < sizeof cases / sizeof *cases; k++) {
        FILE *stream = fopen("t.csv", "w");
        fputs("y,c\n1,", stream);
        for (const char *at = cases[k][0]; *at; at++) {
            if (*at == '|') {
                fprintf(stream, "\n%d,", (int)(at - cases[k][0]));
            } else {
                fputc(*at, stream);
            }
        }
        cr_assert(fclose(stream) == 0);
        expect_refusal(1, "fit t.csv", cases[k][1]);
    }
    write_text("t.csv",
               "PatientID,index,valid,c,y\n7,0,1,AA,1\n3,1,2,Aa,5\n9,2,3,aa,2\n4,3,4,1,7\n");
    expect_refusal(1, "fit t.csv --ignore c", "column 'PatientID': '7' looks like an identifier");
    expect_refusal(1, "fit t.csv --ignore c,1", "column 'index': '0' looks like an identifier");
    expect_contains(run(0, "fit t.csv --ignore 1,2 --categorical c").err, "4 rows and 5 features");
    write_text("t.csv", "a,y\n1,yes\n2,no\n");
    expect_refusal(1, "fit t.csv",
                   "'yes' is not a number; for a target of two classes, give --family binomial");
}

Test(levels, a_column_s_name_covers_its_indicators) {
    write_text("t.csv", "c,y\na,1\na,3\nb,5\nb,7\nc,10\nc,12\n");
    run(0, "fit t.csv --penalty-factor c=0 --reference c --lambdas 100 --out r");
    const char *shown = run(0, "show r").out;
    cr_expect(fabs(csv_number(shown, "c=b", 1) - 4) + fabs(csv_number(shown, "c=c", 1) - 9) < 1e-9);
    run(0, "fit t.csv --penalty-factor c=0,c=b=inf --reference c --lambdas 100 --out r --force");
    cr_expect(fabs(csv_number(run(0, "show r").out, "c=c", 1) - 7) < 1e-9);
    expect_contains(read_text("r/summary.json"), "\"reference\": \"a\"");
}

/* The odd level's rows are 6 higher. With it as the reference, the lasso needs all the others. */
Test(levels, a_model_does_not_depend_on_their_names) {
    for (const char *odd = "az"; *odd; odd++) {
        char text[100], name[] = {'g', '=', *odd, '\0'};
        (void)snprintf(text, sizeof text, "g,y\n%c,5\n%c,7\nb,1\nb,-1\nc,1\nc,-1\nd,1\nd,-1\n",
                       *odd, *odd);
        write_text("t.csv", text);
        run(0, "fit t.csv --no-standardize --lambdas 0.1875 --out r --force");
        const char *shown = run(0, "show r").out;
        cr_expect(fabs(csv_number(shown, name, 1) - 5) < 1e-12); /* 6 − λ / var(indicator) */
        cr_expect(csv_number(shown, "g=b", 1) == 0 && csv_number(shown, "g=d", 1) == 0);
        expect_contains(read_text("r/summary.json"), "\"reference\": null");
    }
}

Test(levels, each_has_an_indicator_without_an_intercept) {
    write_text("t.csv", "g,y\na,9\na,11\nb,19\nb,21\n");
    run(0, "fit t.csv --no-intercept --lambdas 0 --out r");
    const char *predicted = run(0, "predict r t.csv").out;
    cr_expect(fabs(csv_number(predicted, "1", 1) - 10) + fabs(csv_number(predicted, "3", 1) - 20) <
              1e-9);
}

Test(levels, a_reference_is_chosen_by_name) {
    const char *const text = "a=b,n,y\n<=1,1,1\n=2,2,2\n>2,1,4\n=2,3,3\n";
    lg_dataset data = read_text_table(
        text, (lg_data_request){.references = {(char *[]){"a=b==2", "N=3.0"}, .count = 2},
                                .categorical = {(char *[]){"n"}, .count = 1}});
    expect_strings(&data.features, "a=b=<=1 a=b=>2 n=1 n=2");
    expect_matrix(&data.x.view, 4, 4,
                  (const double[]){1, 0, 1, 0, 0, 0, 0, 1, 0, 1, 1, 0, 0, 0, 0, 0});
    lg_dataset_free(&data);
    expect_refusal(1, "fit t.csv --reference a=b=3", "has no level '3', only <=1, =2, >2");
    expect_refusal(1, "fit t.csv --reference n=1", "column 'n' holds numbers (--categorical");
    expect_refusal(1, "fit t.csv --reference y=1", "column 'y' is not a feature");
    expect_refusal(1, "fit t.csv --reference m=1", "has no column 'm'");
}

enum { ROWS = 150000, LEVELS = 5000 };

/* Several chunks, each of which meets the levels in another order. */
Test(levels, thousands_are_stored_sparsely) {
    FILE *stream = fopen("t.csv", "w");
    fputs("shop,y\n", stream);
    for (int i = 0; i < ROWS; i++) {
        fprintf(stream, "shop number %04d,%d\n", i * 7 % LEVELS, i * 7 % LEVELS);
    }
    cr_assert(fclose(stream) == 0);
    lg_dataset data = read_dataset((lg_data_request){.path = "t.csv", .threads = 3});
    const lassogrid_matrix *x = &data.x.view;
    cr_assert(x->layout == LASSOGRID_CSC && x->cols == LEVELS && x->entries == ROWS);
    const int64_t *start = x->start, *row = x->index;
    bool right = true;
    for (int64_t j = 0; j < x->cols; j++) {
        right &= strtol(data.features.items[j] + strlen("shop=shop number"), NULL, 10) == j;
        for (int64_t k = start[j]; k < start[j + 1]; k++) {
            right &= matrix_element(&data.y.view, row[k], 0) == (double)j &&
                     ((const double *)x->data)[k] == 1;
        }
    }
    cr_expect(right);
    lg_dataset_free(&data);
}

Test(levels, groups_are_labels_and_no_features) {
    lg_dataset data = read_text_table("g,a,y\n10,1,1\n9,2,2\n8,NA,3\n10.0,4,5\n",
                                      (lg_data_request){.labels = "g", .missing = LG_MISSING_DROP});
    expect_strings(&data.features, "a");
    expect_strings(&data.label_names, "9 10");
    cr_expect(data.labels[0] == 1 && data.labels[1] == 0 && data.labels[2] == 1);
    lg_dataset_free(&data);
    const char *const lists[] = {"site\nq\np\np\nq\n", "q\np\np\nq\n", "7\n3\n3\n7\n"};
    for (int k = 0; k < 3; k++) {
        write_text("g.txt", lists[k]);
        data = read_dataset((lg_data_request){.path = "b.csv", .labels_path = "g.txt"});
        cr_expect(!memcmp(data.labels, (const int64_t[]){1, 0, 0, 1}, 4 * sizeof *data.labels));
        lg_dataset_free(&data);
    }
}
