#include "harness.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

SCRATCH_SUITE(tables);

#define COUNT(array) (sizeof(array) / sizeof *(array))

/* Each of these spells the table a,b,y / 1.5,1,-3 / 2,0,40 / -0.25,1,5. */
static const struct {
    const char *text, *note;
} SPELLINGS[] = {
    {"a,b,y\n1.5,1,-3\n2,0,40\n-0.25,1,5\n", NULL},
    {"a,b,y\n1.5,1,-3\n2,0,40\n-0.25,1,5", NULL},
    {"\xEF\xBB\xBFy,a,b\r\n-3,1.5,1\r\n40,2,0\r\n5,-0.25,1\r\n", NULL},
    {"a,b,y\r1.5,1,-3\r2,0,40\r-0.25,1,5\r", NULL},
    {"a\tb\tY\n1.5\t1\t-3\n2\t0\t 40\n-0.25\t1\t5\n", NULL},
    {"a;b;y\n1,5;1;-3\n2;0;40\n-0,25;1;5\n", NULL},
    {"a|b|y\n1.5|1|-3\n2|0|40\n-0.25|1|5\n", NULL},
    {"  a   b  y \n 1.5 1 -3 \n2     0 40\n-0.25 1  5\n", NULL},
    {"a b y\n1,5 1 -3\n2,0 0 40\n-0,25 1 5\n", NULL},
    {"a, b, y\n1.5, 1, -3\n2 , 0 , 40\n-0.25, 1, 5\n", NULL},
    {"\"a\",\"b\",\"y\"\n\"1,5\",\"1\",\"-3\"\n\"2\",\"0\",\"40\"\n\"-0,25\",\"1\",\"5\"\n", NULL},
    {"\na,b,y\n,,\n1.5,1,-3\n \n2,0,40\n# checked\n-0.25,1,5\n\n\"\",\"\",\"\"\n", NULL},
    {"a,b,y,\n1.5,1,-3,\n2,0,40,\n-0.25,1,5\n", NULL},
    {"a,,b,y\n1.5,,1,-3\n2,,0,40\n-0.25,,1,5\n", NULL},
    {"a,b,y\n1.5,TRUE,-3\n2,false,40\n-0.25,T,5\n", NULL},
    {"a,b,y\n+1.5,1.0,−3\n2.,0,4e1\n-.25,1,5\n", NULL},
    {"# a b y\n1.5 1 -3\n2 0 40\n-0.25 1 5\n", NULL},
    {"Trial 7; spring,,\nRows,3\n\na,b,y\n1.5,1,-3\n2,0,40\n-0.25,1,5\n", "above line 4"},
    {"sep=;\na;b;y\n1.5;1;-3\n2;0;40\n-0.25;1;5\n", "above line 2"},
    {",a,b,y\n0,1.5,1,-3\n1,2,0,40\n2,-0.25,1,5\n", "row names"},
    {"Unnamed: 0,a,b,y\n0,1.5,1,-3\n1,2,0,40\n2,-0.25,1,5\n", "row names"},
    {"\"\",a,b,y\n\"p,\nq\",1.5,1,-3\n\"r\"\"\",2,0,40\n5\" s,-0.25,1,5\n", "row names"},
    {"\"a\" \"b\" \"y\"\n\"1\" 1.5 1 -3\n\"2\" 2 0 40\n\"3\" -0.25 1 5\n", "row names"},
};

static bool has_the_spelled_values(const lg_dataset *data) {
    static const double x[] = {1.5, 1, 2, 0, -0.25, 1}, y[] = {-3, 40, 5};
    bool same = data->x.view.rows == 3 && data->x.view.cols == 2;
    for (int k = 0; same && k < 6; k++) {
        same = matrix_element(&data->x.view, k / 2, k % 2) == x[k] &&
               matrix_element(&data->y.view, k / 2, 0) == y[k / 2];
    }
    return same;
}

static void expect_note(const lg_dataset *data, const char *note) {
    cr_assert(data->notes.count == (note != NULL), "%d notes", (int)data->notes.count);
    if (note) {
        expect_contains(data->notes.items[0], note);
    }
}

Test(tables, every_spelling_gives_the_same_values) {
    for (size_t k = 0; k < COUNT(SPELLINGS); k++) {
        write_text("t.csv", SPELLINGS[k].text);
        lg_dataset data = read_dataset((lg_data_request){.path = "t.csv", .target = "y"});
        cr_assert(has_the_spelled_values(&data), "misread: %s", SPELLINGS[k].text);
        cr_expect(!strcmp(data.features.items[0], "a") && !strcmp(data.features.items[1], "b"));
        expect_note(&data, SPELLINGS[k].note);
        lg_dataset_free(&data);
    }
}

Test(tables, a_header_may_be_absent_or_numeric) {
    static const struct {
        const char *text, *target, *first_name, *note;
    } cases[] = {
        {"1.5,1,-3\n2,0,40\n-0.25,1,5\n", "3", "x1", "no header"},
        {"850,852,fat\n1.5,1,-3\n2,0,40\n-0.25,1,5\n", "fat", "850", "taken as the header"},
        {"0,1,2\n1.5,1,-3\n2,0,40\n-0.25,1,5\n", "2", "0", "taken as the header"},
    };
    for (size_t k = 0; k < COUNT(cases); k++) {
        write_text("t.csv", cases[k].text);
        lg_dataset data = read_dataset((lg_data_request){"t.csv", .target = cases[k].target});
        cr_assert(has_the_spelled_values(&data), "misread: %s", cases[k].text);
        cr_expect(strcmp(data.features.items[0], cases[k].first_name) == 0);
        expect_note(&data, cases[k].note);
        lg_dataset_free(&data);
    }
}

Test(tables, years_are_names_and_letters_are_data) {
    write_text("t.csv", "2019,2020,2021\n150,160,175\n4,5,7\n1,1,2\n");
    expect_contains(run(0, "fit t.csv --target 2021").err, "3 rows and 2 features");
    write_text("t.csv", "M,0.4,15\nM,0.3,7\nI,0.5,9\nF,0.4,10\n");
    expect_contains(run(0, "fit t.csv --target 3").err, "4 rows and 4 features");
}

Test(tables, doubtful_readings_get_a_note) {
    write_text("t.csv", "a;y\n1,234;1\n5,678;2\n");
    expect_contains(run(0, "fit t.csv").err, "line 2: '1,234' is read as a decimal");
    write_text("t.csv", "a,y\n1,0\n2,1\n4,1\n");
    expect_contains(run(0, "fit t.csv").err, "the target 'y' has only two values");
    write_text("t.csv", "a,y\n1,5\n2,5\n4,5\n");
    expect_contains(run(0, "fit t.csv").err, "the target 'y' is constant, always 5");
}

Test(tables, a_feature_that_is_the_target_is_refused) {
    write_text("y.txt", "14\n12\n8\n6\n");
    expect_refusal(1, "cv b.csv --y y.txt", "the feature 'y' equals the target 'y' in every row");
    run(0, "fit b.csv --y y.txt --penalty-factor y=inf --lambdas 0.5 --out r");
    expect_model("show r", 10, 2.5, 0.5);
    write_text("t.csv", "a,cost,price\n1,0,0\n5,2,2\n2,0,0\n3,7,7\n");
    expect_refusal(1, "subset t.csv --target price", "(--ignore 'cost' leaves the column out)");
    write_text("t.svm", "0 1:1\n2 1:5 2:2\n0 1:2\n7 2:7\n");
    expect_refusal(1, "fit t.svm", "the feature 'x2' equals the target");
    write_text("t.svm", "1 1:1\n2 1:5 2:2\n0 1:2\n7 2:7\n");
    run(0, "fit t.svm");
}

Test(tables, a_row_of_totals_is_left_out) {
    write_text("t.csv", "kind,a,y\np,1,2\nq,2,7\np,4,1\nTotal,7,10\n");
    const char *said = run(0, "fit t.csv").err;
    expect_contains(said, "the sum of the others, and is left out");
    expect_contains(said, "3 rows and 2 features");
    write_text("t.csv", "a,y\n1,2\n2,7\n4,1\n7,10\n");
    expect_refusal(1, "fit t.csv", "the sum of the others; remove it if it is a total");
    write_text("t.csv", "a,y\n1,2\n-2,7\n1,1\n0,10\n");
    expect_contains(run(0, "fit t.csv").err, "4 rows");
}

Test(tables, mistyped_names_get_a_suggestion) {
    write_text("t.csv", "height,weight (kg),price\n1,2,3\n");
    expect_refusal(1, "fit t.csv --target prcie", "no column 'prcie'; did you mean 'price'?");
    expect_refusal(1, "fit t.csv --target price --ignore kg)", "did you mean 'weight (kg)'?");
    expect_refusal(1, "fit t.csv --target cost", "its columns are height, weight (kg), price");
    expect_refusal(1, "fit t.csv --target 3 --lower hight=0", "did you mean 'height'?");
}

Test(tables, rows_with_missing_values_can_be_dropped) {
    write_text("t.csv", "u,v,w,y\n1,1,1,14\n?,1,1,2\n1,-1,1,12\n-1,1,1,8\n3,,1,NA\n5,5,-,5\n"
                        "-1,-1,1,6\n");
    expect_refusal(1, "fit t.csv", "line 3, column 'u': '?' is a missing value, the first of 4");
    expect_contains(run(0, "fit t.csv --weights w --missing drop --lambdas 0.5 --out r").err,
                    "dropped 3 of 7 rows");
    expect_model("show r", 10, 2.5, 0.5);
    write_text("y.txt", "14\n1\n12\n8\n1\nNA\n6\n");
    run(0, "fit t.csv --ignore w,y --y y.txt --missing drop --lambdas 0.5 --out r --force");
    expect_model("show r", 10, 2.5, 0.5);
    write_text("t.csv", "u,v,y\n1,NA,1\nNA,2,2\n");
    expect_refusal(1, "fit t.csv --missing drop", "every row of t.csv has a missing value");
}

static void write_gzip(const char *mode, const char *text, int copies) {
    gzFile stream = gzopen("t.gz", mode);
    for (int k = 0; k < copies; k++) {
        gzputs(stream, text);
    }
    cr_assert(gzclose(stream) == Z_OK);
}

Test(tables, gzip_and_standard_input_are_read) {
    write_gzip("w", "u,v,y\n1,1,14\n1,-1,", 1);
    write_gzip("a", "12\n-1,1,8\n-1,-1,6\n", 1);
    run(0, "fit t.gz --lambdas 0.5 --out r");
    expect_model("show r", 10, 2.5, 0.5);
    cr_assert(freopen("t.gz", "r", stdin));
    run(0, "fit - --lambdas 0.5 --out r --force");
    expect_model("show r", 10, 2.5, 0.5);
    expect_refusal(1, "fit -", "standard input is empty");
    cr_assert(truncate("t.gz", 60) == 0);
    expect_refusal(1, "fit t.gz", "t.gz is damaged: it is cut short");
}

static void write_repeated(const char *first, const char *bytes, size_t size, int copies) {
    FILE *stream = fopen("big", "w");
    fputs(first, stream);
    for (int k = 0; k < copies; k++) {
        fwrite(bytes, 1, size, stream);
    }
    cr_assert(fclose(stream) == 0);
}

Test(tables, input_beyond_the_limits_is_refused) {
    write_gzip("w9", "0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,", 1 << 14);
    lassogrid_error error = {0};
    lg_file member;
    cr_assert(lg_file_open(&member, "t.gz", &error));
    write_repeated("", member.start, (size_t)(member.end - member.start), 1000);
    lg_file_close(&member);
    expect_refusal(1, "fit big", "unpacks to over 250 MB and over 250 times its size");

    write_repeated("a,y\n1,2\n", "1,1,1,1,1,1,1,1,1,1,", 20, 1000001);
    expect_refusal(1, "fit big", "line 3: the row has more cells than the limit of 10000000");
    cr_assert(truncate("big", 1000000000) == 0);
    expect_refusal(1, "fit big", "line 3: the line is longer than the limit of 100 MB");
}

Test(tables, refusals_name_the_cause_and_the_place) {
    static const char *const cases[][2] = {
        {"", "t.csv is empty"},
        {"a,b,y\n", "t.csv has no rows of data"},
        {"y\n1\n2\n", "no column left"},
        {"a,b,y\n1,2,3\n\n4,red,6\n", "line 4, column 'b': 'red' is not a number (--ignore 'b'"},
        {"a,b,y\r\n1,oops,3\r\n4,5,6\r\n", "line 2, column 'b': 'oops'"},
        {",a,b,y\n0,1,oops,3\n1,4,5,6\n", "line 2, column 'b': 'oops'"},
        {"a,b,y\nkg,m,s\n1,2,3\n4,5,6\n", "line 2, column 'a': 'kg'"},
        {"a,b,y\n1,2,3\n4,,6\n", "line 3, column 'b': '' is a missing value"},
        {"a,b,y\n1,2,NA\n4,5,6\n", "line 2, column 'y': 'NA' is a missing value"},
        {"a,b,y\n1,2,3\nnan,5,6\n", "line 3, column 'a': 'nan' is a missing value"},
        {"a,b,y\n1,2,3\n1e999,5,6\n", "'1e999' is not a finite number"},
        {"a,b,y\n1,2,3\n4,F,6\n7,8,9\n", "line 3, column 'b': 'F' is not a number"},
        {"a,b,y\n1,2,3\n4,\"5,6\n7,8,9\n", "line 3, column 'b'"},
        {"a,b,y\n1,2,3\n4,5\n7,8,9\n", "line 3: the row has 2 cells, but the table has 3"},
        {"a,b,y\n1,2,3\n4,5,6,7\n7,8,9\n", "line 3: the row has 4 cells"},
        {"a,b,c,y\n1,2,3\n4,5,6\n", "line 1: the header has 4 names, but line 2 has 3"},
        {"a,y\n1.5,2,3\n4.5,5,6\n", "line 1: the header has 2 names for 3 columns"},
        {"a,y,\n1,2,\n3,4,x\n5,6,\n", "line 3: 'x' stands in column 3"},
        {"a\ty\n1,234\t1\n5,678\t2\n", "line 2: the comma in '1,234' could mark"},
        {"a;y\n987;1\n1.234;2\n", "line 3: the point in '1.234' could mark"},
        {"a,b,y\n1,NA,3\n4,,6\n", "every value in column 'b' is missing (--ignore"},
        {"a;y\n1,5;1\n2.5;2\n", "line 3, column 'a': '2.5' is not a number with a decimal comma"},
        {"a,y\n0.5,1\n\"1,23.5\",2\n", "'1,23.5' is not a number with a decimal point"},
        {"gr\xF6\xDF,y\n1,2\n3,4\n", "column 1 is not UTF-8"},
        {"y,a,y\n1,2,3\n", "several columns named 'y'"},
        {"a,b\n1,2\n", "--target COLUMN or --y FILE; the columns of t.csv are a, b"},
    };
    for (size_t k = 0; k < COUNT(cases); k++) {
        write_text("t.csv", cases[k][0]);
        expect_refusal(1, "fit t.csv", cases[k][1]);
    }
    write_bytes("t.csv", "\xFF\xFEy\0\n\0", 6);
    expect_refusal(1, "fit t.csv", "not a table in UTF-8 text");
    expect_refusal(1, "fit absent.csv", "cannot read absent.csv");
    expect_refusal(1, "fit .", "cannot read .");
}

enum { MANY_ROWS = 60000 };

/* Several megabytes, with most line breaks inside quoted cells that look like rows. */
static void write_long_table(const char *last_row) {
    FILE *stream = fopen("t.csv", "w");
    fputs("\"\",a,y\n", stream);
    for (int i = 0; i < MANY_ROWS; i++) {
        fprintf(stream, "\"name\n1,2,3\n4,5,6\n7,8,9\n1,2,3\n4,5,6\n7,8,9\n\",%d.5,%d\n", i, -i);
    }
    fputs(last_row, stream);
    cr_assert(fclose(stream) == 0);
}

Test(tables, threads_split_a_long_table_between_rows) {
    write_long_table("");
    for (int threads = 1; threads <= 3; threads += 2) {
        lg_dataset data = read_dataset((lg_data_request){.path = "t.csv", .threads = threads});
        bool same = data.x.view.rows == MANY_ROWS;
        for (int i = 0; same && i < MANY_ROWS; i++) {
            same = matrix_element(&data.x.view, i, 0) == i + 0.5 &&
                   matrix_element(&data.y.view, i, 0) == -i;
        }
        cr_expect(same);
        lg_dataset_free(&data);
    }
    write_long_table("last,x,1\n");
    expect_refusal(1, "fit t.csv --threads 3", "line 480002, column 'a'");
}

Test(tables, real_files_fit_as_they_were_saved) {
    need_real_data();
    expect_contains(run(0, "fit data/as_saved/winequality-red.csv --target Quality").err,
                    "1599 rows and 11 features");
    expect_contains(run(0, "fit data/as_saved/prostate.data --target lpsa").err,
                    "97 rows and 9 features");
    expect_contains(run(0, "fit data/as_saved/housing_scale").err, "506 rows and 13 ");
    expect_refusal(1, "fit data/as_saved/Auto.csv --target mpg", "--ignore 'name'");
    expect_refusal(1, "fit data/as_saved/Auto.csv --target mpg --ignore name",
                   "line 34, column 'horsepower': '?' is a missing value, the first of 5");
    expect_contains(
        run(0, "fit data/as_saved/Auto.csv --target mpg --ignore name --missing drop").err,
        "392 rows and 7 features");
    expect_contains(run(0, "fit data/as_saved/Hitters.csv --target Salary --missing drop").err,
                    "263 rows and 19 features");
}
