/* No row is lost, shifted, or paired with the wrong one of another file. */
#include "harness.h"

#include <math.h>
#include <string.h>

SCRATCH_SUITE(rows);

#define COUNT(array) (sizeof(array) / sizeof *(array))

/* In these tables y is ten times the last feature. Checks which values of that are read. */
static void expect_pairs(const char *x, const char *y, const char *values, int64_t file_rows) {
    write_text("x.csv", x);
    write_text("y.csv", y ? y : "");
    lg_dataset data = read_dataset((lg_data_request){
        .path = "x.csv", .y_path = y ? "y.csv" : NULL, .missing = LG_MISSING_DROP});
    char found[20] = "";
    for (int64_t i = 0; i < data.x.view.rows; i++) {
        const double value = matrix_element(&data.x.view, i, data.x.view.cols - 1);
        found[i] = matrix_element(&data.y.view, i, 0) == 10 * value ? (char)('0' + value) : '!';
    }
    cr_expect(strcmp(found, values) == 0, "read %s, not %s, from\n%s", found, values, x);
    cr_expect(data.file_rows == file_rows, "%d rows in\n%s", (int)data.file_rows, x);
    lg_dataset_free(&data);
}

static void expect_unpaired(const char *x, const char *y, const char *message) {
    write_text("x.csv", x);
    write_text("y.csv", y);
    expect_refusal(1, "fit x.csv --y y.csv", message);
}

Test(rows, a_line_with_the_table_s_cells_is_data) {
    static const char *const TABLES[] = {
        "g,a,y\n# 1,1,10\np,2,20\n# checked\n# 1,3,30\n# a, b, c, d\np,4,40\n",
        "g;a;y\n# 1;1;10\n# 2;2;20\n# 1;3;30\n# 2;4;40\n",
        "# g,a,y\n# 1,1,10\np,2,20\n# 1,3,30\np,4,40\n",
        "g a y\n# 1 10\np 2 20\n# 3 30\n# a longer remark\np 4 40\n",
        "g,a,y\n\"\np\",1,10\n\"\"\"\",2,20\n\"\np\",3,30\n\"\"\"\",4,40\n",
        ",a,y\nr0,NA,NA\n# r1,1,10\nr2,2,20\nr3,3,30\nr4,4,40\n",
    };
    for (size_t k = 0; k < COUNT(TABLES); k++) {
        expect_pairs(TABLES[k], NULL, "1234", k + 1 < COUNT(TABLES) ? 4 : 5);
    }
    expect_pairs("# 1,1\np,2\n# 1,3\np,4\n", "10\n20\n30\n40\n", "1234", 4);
    write_text("x.csv", "a,y\n1,10\n# 2,20\n3,30\n");
    expect_refusal(1, "fit x.csv", "line 3, column 'a': '# 2' is not a number");
}

Test(rows, an_empty_row_keeps_its_place_beside_another_file) {
    const char *const x = "b,a\n0,1\n,\n5,3\n0,4\n1,5\n";
    expect_pairs(x, "y\n10\n20\n30\n\"\"\n50\n", "135", 5);
    expect_pairs(x, "y\n10\n20\n30\n\n50\n", "135", 5);
    expect_pairs(x, "\n20\n30\n40\n50\n", "345", 5);
    expect_pairs(x, "NA\n20\n30\n40\n50\n", "345", 5);
    expect_pairs(x, "y\n10\n20\n30\n40\n\"\"\n", "134", 5);
    expect_pairs(x, "y\n10\n\n30\n40\n50\n", "1345", 5);
    expect_pairs("b,a\n0,1\n\n5,3\n0,4\n1,5\n", "y\n10\n20\n30\n\n50\n", "135", 5);
    expect_pairs("b,a\n0,1\n5,2\n0,3\n,\n", "y\n10\n\n30\n40\n", "13", 3);
    expect_unpaired(x, "y\n10\n20\n30\n\n50\n", "x.csv, line 3: the row is empty");
    expect_unpaired(x, "y\n\n20\n30\n40\n50\n", "y.csv, line 2: the row is empty");
    expect_unpaired(x, "y\n10\n20\n30\n40\n\n", "has 5 rows, but y in y.csv has 4, counting empty");
}

Test(rows, blank_lines_that_can_shift_nothing_are_harmless) {
    const char *const y = "y\n10\n20\n30\n";
    expect_pairs("b,a\n\n0,1\n,\n5,2\n0,3\n,\n\n", y, "123", 4);
    expect_pairs("b,a\n\n0,1\n5,2\n0,3\n", "y\n10\n20\n30\n\n", "123", 3);
    expect_pairs("b,a\n0,1\n5,2\n0,3\n", "y\n\n10\n20\n\n30\n", "123", 3);
    expect_pairs("b,a\r\r\n0,1\r\r\n5,2\r\r\n0,3\r\r\n", "y\r\r\n10\r\r\n20\r\r\n30\r\r\n", "123",
                 3);
    expect_pairs("a,y\n,\n1,10\n\n2,20\n,\n3,30\n,\n", NULL, "123", 5);
    expect_pairs("b,a\n0,1\n5,2\n0,3\n", "# y\n10\n20\n30\n# end\n", "123", 3);
}

Test(rows, weights_and_labels_keep_their_places_too) {
    write_text("x.csv", "a,y\n1,1\n,\n3,5\n4,2\n5,9\n");
    write_text("w.txt", "1\n2\n3\n\n5\n");
    write_text("g.txt", "p\np\nq\nq\nr\n");
    lg_dataset data = read_dataset((lg_data_request){
        "x.csv", .weights_path = "w.txt", .labels_path = "g.txt", .missing = LG_MISSING_DROP});
    expect_matrix(&data.weights.view, 3, 1, (const double[]){1, 3, 5});
    cr_expect(!memcmp(data.labels, (const int64_t[]){0, 1, 2}, 3 * sizeof *data.labels));
    cr_expect(!memcmp(data.dropped, (const bool[]){0, 1, 0, 1, 0}, 5));
    lg_dataset_free(&data);
}

Test(rows, predictions_are_numbered_by_place) {
    run(0, "fit b.csv --lambdas 0.5 --out r");
    write_text("new.csv", "u,v\n,\n1,1\n\n,\n-1,1\n,\n\n");
    const outcome said = run(0, "predict r new.csv");
    expect_contains(said.out, "row,prediction\n1,\n2,1");
    expect_contains(said.out, "\n3,\n4,");
    cr_expect(fabs(csv_number(said.out, "4", 1) - 8) < 1e-12 && !strstr(said.out, "\n5,"));
    expect_contains(said.err, "2 of 4 rows are empty");
    write_text("new.csv", ",u,v\n,,\np,1,1\n");
    expect_contains(run(0, "predict r new.csv").out, "row,prediction\np,1");
}

Test(rows, files_that_both_name_them_are_joined) {
    static const char *const PAIRS[][2] = {
        {",b,a\np,0,1\nq,5,2\nr,0,3\n", ",y\nr,30\np,10\nq,20\n"},
        {",b,a\np,0,1\nq,5,2\nr,0,3\n", "sample,y\nr,30\np,10\nq,20\n"},
        {",b,a\n2,0,1\n0,5,2\n1,0,3\n", ",0\n1,30\n0,20\n2,10\n"},
        {"b,ID,a\n0,7,1\n5,9,2\n0,4,3\n", "y,id\n30,4\n10,7\n20,9\n"},
        {",subject,a\n0,7,1\n1,9,2\n2,4,3\n", ",subject,y\n0,4,30\n1,7,10\n2,9,20\n"},
        {",b,a\np,0,1\np,5,2\nr,0,3\n", ",y\np,10\np,20\nr,30\n"},
        {",,a\np,0,1\np,5,2\nr,0,3\n", ",,y\np,0,10\np,5,20\nr,0,30\n"},
    };
    for (size_t k = 0; k < COUNT(PAIRS); k++) {
        expect_pairs(PAIRS[k][0], PAIRS[k][1], "123", 3);
    }
}

Test(rows, names_that_cannot_be_joined_are_refused) {
    const char *const x = ",b,a\np,0,1\nq,5,2\nr,0,3\n";
    expect_unpaired(x, ",y\nr,30\np,10\ns,20\n", "line 3: the row's name, 'q', is not in y.csv");
    expect_unpaired(x, ",y\nr,30\nr,10\nq,20\n", "y.csv, line 3: the row's name, 'r', recurs");
    expect_unpaired(x, ",y\nr,30\np,10\n", "'q', is not in y.csv; --missing drop");
    expect_unpaired(",a\n0,1\n1,2\n2,3\n", ",y\n1,10\n2,20\n3,30\n", "'0', is not in y.csv");
    expect_unpaired(",a\np,1\nq,2\np,3\n", ",y\nq,10\np,20\nr,30\n", "x.csv, line 4: the row's");
    expect_unpaired(",a\n2,1\n0,2\n1,3\n", ",y\n0,10\n1,20\n2,30\n",
                    "one file only counts its rows");
    expect_unpaired("year,a\n1,1\n1,2\n2,3\n", "year,y\n1,10\n1,20\n2,30\n", "'1', recurs");
    write_text("x.csv", "b,a\n0,1\n5,2\n0,3\n");
    write_text("y.csv", ",y\np,10\nq,20\nr,30\n");
    write_text("w.csv", ",w\np,1\nr,3\nq,2\n");
    expect_refusal(1, "fit x.csv --y y.csv --weights @w.csv",
                   "'q', is not in the same place in w.csv");
}

Test(rows, an_ignored_identifier_is_joined_if_it_has_the_other_s_row_names) {
    write_text("x.csv", "a,id\n1,p\n2,q\n4,r\n");
    const char *const files[] = {",y\nr,40\np,10\nq,20\n", ",y\n7,10\n3,20\n5,40\n"};
    for (size_t k = 0; k < COUNT(files); k++) {
        write_text("y.csv", files[k]);
        lg_dataset data = read_dataset((lg_data_request){"x.csv", .y_path = "y.csv",
                                                         .ignore = {(char *[]){"id"}, .count = 1}});
        expect_matrix(&data.y.view, 3, 1, (const double[]){10, 20, 40});
        lg_dataset_free(&data);
    }
}

Test(rows, the_first_is_not_mistaken_for_a_header_nor_a_header_for_it) {
    expect_pairs("0,1,2\n0.5,0.5,1\n0.1,0.2,2\n", "0\n10\n20\n", "12", 2);
    write_text("t.csv", "c,y\nu,1\nv,2\nw,4\nu,1\n");
    run(0, "fit t.csv --lambdas 0 --out r");
    const char *const files[] = {"u\nv\nw\n", "C\nu\nv\nw\n"};
    for (size_t k = 0; k < COUNT(files); k++) {
        write_text("new.txt", files[k]);
        cr_expect(fabs(csv_number(run(0, "predict r new.txt --names c").out, "3", 1) - 4) < 1e-9);
    }
    write_text("t.csv", "a,y\n1,1\n2,5\n3,2\n,\n");
    write_text("g.txt", "p\np\nq\nq\n");
    expect_refusal(1, "cv t.csv --groups @g.txt", "t.csv, line 5: the row is empty");
}

Test(rows, a_renamed_reference_is_other_data) {
    write_text("t.csv", "c,y\nno,1\nyes,2\nno,3\n");
    run(0, "fit t.csv --out r");
    expect_contains(run(0, "fit t.csv --out r --resume").err, "complete already");
    write_text("t.csv", "c,y\nnever,1\nyes,2\nnever,3\n");
    expect_refusal(1, "fit t.csv --out r --resume", "a result from other data");
}

enum { MANY_ROWS = 300000 };

Test(rows, places_hold_across_the_parts_that_threads_read) {
    FILE *x = fopen("x.csv", "w"), *y = fopen("y.csv", "w");
    fputs("g,a\n", x);
    fputs("y\n", y);
    for (int i = 0; i < MANY_ROWS; i++) {
        fprintf(x, i % 3 == 1 ? ",\n" : "%s,%d\n", i % 2 ? "# odd" : "even", i);
        fprintf(y, i % 5 == 2 ? "\n" : "%d\n", -i);
    }
    cr_assert(fclose(x) == 0 && fclose(y) == 0);
    lg_dataset data = read_dataset(
        (lg_data_request){"x.csv", .y_path = "y.csv", .missing = LG_MISSING_DROP, .threads = 3});
    bool right = data.file_rows == MANY_ROWS;
    for (int i = 0, row = 0; right && i < MANY_ROWS; i++) {
        right = data.dropped[i] == (i % 3 == 1 || i % 5 == 2) &&
                (data.dropped[i] || (matrix_element(&data.x.view, row, 1) == i &&
                                     matrix_element(&data.y.view, row++, 0) == -i));
    }
    cr_expect(right);
    lg_dataset_free(&data);
}

Test(rows, a_target_is_picked_from_a_table_that_names_more_rows_or_fewer) {
    write_text("x.csv", "id,u,v\np,1,1\nq,1,-1\nlost,9,9\nr,-1,1\ns,-1,-1\n");
    write_text("y.csv",
               "id,site,y,w,z\ns,A,6,1,0\nspare,B,0,1,1\nr,A,8,1,2\nq,B,12,1,NA\np,B,14,1,4\n");
    expect_refusal(1, "fit x.csv --y y.csv --target y", "'lost', is not in y.csv");
    expect_refusal(1, "fit x.csv --y y.csv --target height", "y.csv has no column 'height'");
    expect_contains(
        run(0, "fit x.csv --y y.csv --target y --weights w --missing drop --lambdas 0.5 --out m")
            .err,
        "4 of the 5 rows of y.csv are matched by name");
    expect_model("show m", 10, 2.5, 0.5);
}

#define PARCELS "101,1\n205,2\n309,3\n412,4\n517,5\n"
#define PRICES "parcel,y\n309,30\n101,10\n517,50\n205,20\n412,40\n"

static void expect_slope_of_ten(const char *x, const char *y, const char *options) {
    write_text("x.csv", x);
    write_text("y.csv", y);
    run_formatted(0, "fit x.csv --y y.csv --lambdas 0 --out m --force %s", options);
    cr_expect(fabs(csv_number(run(0, "show m").out, "a", 1) - 10) < 1e-6, "from\n%s\n%s", x, y);
}

Test(rows, numbers_name_rows_under_any_headings) {
    expect_slope_of_ten("id,a\n" PARCELS, PRICES, "--ignore id --target y");
    expect_slope_of_ten(",a\n" PARCELS, PRICES, "");
    expect_slope_of_ten("lot,a\n" PARCELS, PRICES, "--ignore lot --target y");
    cr_expect(csv_number(run(0, "score m x.csv --y y.csv").out, "0", 2) > 0.999);
    expect_slope_of_ten("id,a\n" PARCELS,
                        "id,y\n309.0,30\n101.0,10\n517.0,50\n205.0,20\n412.0,40\n", "");
    expect_slope_of_ten("id,a\n1.01e+02,1\n2.05e+02,2\n3.09e+02,3\n", PRICES, "--target y");
    /* The first name is lacking; and a target is no key, whatever its values. */
    expect_slope_of_ten("id,a\n7,9\n" PARCELS, PRICES "8,0\n", "--target y --missing drop");
    expect_slope_of_ten("id,a\n10,2\n20,1\n30,4\n40,3\n", "y,z\n20,0.5\n10,1\n40,1\n30,2\n",
                        "--ignore id --target y");
    expect_slope_of_ten("a,lot\n1,101\n2,205\n3,309\n", ",y\n309,30\n101,10\n205,20\n",
                        "--ignore lot");
}

Test(rows, numbers_may_name_transposed_samples) {
    const char *const x = "gene,101,205,309,412,517\na,1,2,3,4,5\n";
    expect_slope_of_ten(x, PRICES, "--transpose --target y");
    expect_slope_of_ten(x + strlen("gene"), PRICES, "--transpose --target y");
    expect_slope_of_ten(x + strlen("gene,"), PRICES, "--transpose --target y");
    expect_slope_of_ten(x, "y\n10\n20\n30\n40\n50\n", "--transpose --ignore gene");
    expect_refusal(1, "fit x.csv --y y.csv --transpose", "'101' looks like an identifier");
}
