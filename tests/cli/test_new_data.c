/* Reading a file for a saved model. */
#include "harness.h"
#include "io/result/read.h"

#include <stdlib.h>
#include <string.h>

SCRATCH_SUITE(new_data);

#define TRAINING "a,colour,b,y\n1,red,5,1\n2,blue,3,2\n3,green,9,4\n4,red,1,3\n"

static lg_data_request request = {"new", .no_target = true, .row_names = true};
static lg_dataset data;
static lassogrid_error error;

static bool read_new(const char *text) {
    lg_dataset_free(&data);
    error = (lassogrid_error){0};
    write_text("new", text);
    lg_saved_result saved;
    cr_assert(lg_result_read("r", &saved, &error), "%s", error.message);
    request.features = &saved.features;
    request.encodings = &saved.encodings;
    const bool ok = lg_dataset_read(&request, &data, &error);
    request.features = NULL;
    request.encodings = NULL;
    lg_saved_result_free(&saved);
    return ok;
}

static void expect_x(const char *text, int64_t rows, int64_t cols, const double *values) {
    cr_assert(read_new(text), "%s", error.message);
    expect_matrix(&data.x.view, rows, cols, values);
}

static void expect_refused(const char *text, const char *message) {
    cr_expect(!read_new(text), "%s was read", text);
    expect_contains(error.message, message);
}

static void fit(const char *text, const char *options) {
    char command[100];
    (void)snprintf(command, sizeof command, "fit t --n-lambdas 2 --out r --force %s", options);
    write_text("t", text);
    run(0, command);
}

Test(new_data, columns_are_matched_by_name) {
    fit(TRAINING, "");
    const double x[] = {7, 0, 0, 1, 8, 1, 1, 0, 0, 2};
    expect_x("a,colour,b\n7,red,8\n1,blue,2\n", 2, 5, x);
    expect_x("7,red,8\n1,blue,2\n", 2, 5, x);
    expect_x(",B,y,Colour,when,a\np,8,NA,RED,1/2/24,7\nq,2,,blue,,1\n", 2, 5, x);
    expect_strings(&data.features, "a colour=blue colour=green colour=red b");
    expect_strings(&data.ids, "p q");
    expect_refused("colours,b\nred,8\n", "lacks 2 of the model's columns: a, colour");
    expect_refused("a,color,b\n7,red,8\n", "is 'color' meant to be 'colour'?");
    expect_refused("a,colour,b,a\n7,red,8,1\n", "several columns named 'a'");
    expect_refused("7,red,8,1\n", "has 4 columns with no names, but the model takes 3");
    expect_refused("a,colour,b\nlow,red,8\n", "line 2, column 'a': 'low' is not a number");
}

Test(new_data, unseen_levels_are_named) {
    fit(TRAINING, "");
    const char *text = "key,a,colour,b\n007,7,red,8\n1.0,1,pink,2\n,1,teal,2\n007,,red,2\n";
    expect_refused(text, "to get past these faults, add --missing drop");
    expect_contains(data.faults.lines.items[0],
                    "line 3, column 'colour': the model has not seen the levels 'pink', 'teal'");
    request.missing = LG_MISSING_DROP;
    request.id = "key";
    expect_x(text, 1, 5, (const double[]){7, 0, 0, 1, 8});
    expect_contains(data.notes.items[0], "'pink', 'teal'");
    expect_strings(&data.ids, "007 1.0  007");
    cr_expect(data.file_rows == 4 && !memcmp(data.dropped, (const bool[]){0, 1, 1, 1}, 4));
}

Test(new_data, columns_with_no_names_are_matched_by_place) {
    fit("1,5,6\n2,3,1\n4,9,2\n", "--target 1");
    expect_x("0,7,8\n", 1, 2, (const double[]){7, 8});
    expect_x("7,8\n", 1, 2, (const double[]){7, 8});
    expect_refused("0,7,8,9\n", "has 4 columns with no names");
    fit("y,x1,x2\n1,5,6\n2,3,1\n4,9,2\n", "");
    expect_refused("0,7,8\n", "has 3 columns with no names");
}

Test(new_data, a_libsvm_file_takes_the_model_s_shape) {
    fit("1 0:1 2:5\n2 1:3\n4 0:2\n", "");
    expect_x("0 1:7\n", 1, 3, (const double[]){0, 7, 0});
    expect_x("0 2:7 9:1\n", 1, 3, (const double[]){0, 0, 7});
    expect_contains(data.notes.items[0], "no index above 2");
    fit("1 1:1 3:5\n2 2:3\n4 1:2\n", "");
    request.no_target = false;
    request.target = "y";
    expect_x("5 1:7\n", 1, 3, (const double[]){7, 0, 0});
    expect_matrix(&data.y.view, 1, 1, (const double[]){5});
    expect_refused("5 0:7\n", "index 0, but the model's data counted from 1");
}

Test(new_data, damaged_encodings_are_refused) {
    fit(TRAINING, "");
    char *summary = strdup(read_text("r/summary.json"));
    strstr(summary, "\"first_feature\": 1")[strlen("\"first_feature\": ")] = '3';
    write_text("r/summary.json", summary);
    free(summary);
    expect_refusal(1, "show r", "its encodings do not fit its features");
}
