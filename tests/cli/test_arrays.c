#include "harness.h"
#include "io/array/npz.h"

#include <math.h>
#include <string.h>
#include <unistd.h>

SCRATCH_SUITE(arrays);

static const volatile sig_atomic_t never;

/* Writes the header as NumPy does, without the code under test. */
static void write_npy(const char *path, const char *type, const char *order, const char *shape,
                      const void *data, size_t size) {
    FILE *stream = fopen(path, "w");
    char text[128];
    (void)snprintf(text, sizeof text, "{'descr': '%s', 'fortran_order': %s, 'shape': %s, }", type,
                   order, shape);
    fwrite("\x93NUMPY\1\0\x76\0", 1, 10, stream);
    fprintf(stream, "%-117s\n", text);
    fwrite(data, 1, size, stream);
    cr_assert(fclose(stream) == 0);
}

static void write_doubles(const char *path, const char *shape, const double *values, size_t count) {
    write_npy(path, "<f8", "False", shape, values, count * sizeof *values);
}

Test(arrays, every_numeric_type_is_read_and_floats_and_bytes_are_not_copied) {
    const struct {
        const char *type;
        const void *data;
        double first, second;
        bool mapped;
    } cases[] = {
        {"<f8", (const double[]){0.1, -2}, 0.1, -2, true},
        {"<f4", (const float[]){0.5F, -2}, 0.5, -2, true},
        {"<f2", (const uint16_t[]){0xC100, 1}, -2.5, 0x1p-24, false},
        {">f4", "\x3F\x80\0\0\xC0\0\0\0", 1, -2, false},
        {">i2", "\x01\x02\xFF\xFE", 258, -2, false},
        {"|b1", "\1\0", 1, 0, true},
        {"|i1", (const int8_t[]){127, -128}, 127, -128, true},
        {"|u1", (const uint8_t[]){255, 1}, 255, 1, true},
        {"<i4", (const int32_t[]){16777217, -2}, 16777217, -2, false},
        {"<u4", (const uint32_t[]){4294967295U, 1}, 4294967295.0, 1, false},
        {"<i8", (const int64_t[]){-5000000001, 2}, -5000000001.0, 2, false},
    };
    for (size_t k = 0; k < sizeof cases / sizeof *cases; k++) {
        const size_t size = 2 * (size_t)(cases[k].type[2] - '0');
        write_npy("a.npy", cases[k].type, "False", "(1, 2)", cases[k].data, size);
        lg_dataset data = read_dataset((lg_data_request){.path = "a.npy", .target = "1"});
        cr_expect(matrix_element(&data.y.view, 0, 0) == cases[k].first &&
                      matrix_element(&data.x.view, 0, 0) == cases[k].second,
                  "%s is misread", cases[k].type);
        cr_expect(data.x.file.mapped == cases[k].mapped && !data.x.allocation == cases[k].mapped);
        lg_dataset_free(&data);
    }
}

Test(arrays, every_layout_gives_the_table_s_answer) {
    const double by_row[] = {1, 1, 1, -1, -1, 1, -1, -1}, y[] = {14, 12, 8, 6};
    const double by_column[] = {1, 1, -1, -1, 14, 12, 8, 6, 7, 1, 2, 9, 1, -1, 1, -1};
    write_doubles("x.npy", "(4, 2)", by_row, 8);
    write_doubles("y.npy", "(4,)", y, 4);
    write_npy("all.npy", "<f8", "True", "(4, 4)", by_column, sizeof by_column);
    write_text("y.txt", "response\n14\n12\n8\n6\n");
    const lg_npz_entry entries[] = {
        {"X", {'f', 8, .dimensions = 2, .rows = 4, .cols = 2, .data = by_row}},
        {"y", lg_vector('f', 8, 4, y)}};
    lassogrid_error error = {0};
    cr_assert(lg_npz_write("both.npz", entries, 2, &never, &error));

    const char *const commands[] = {
        "fit x.npy --y y.npy --names u,v --lambdas 0.5 --out r --force",
        "fit x.npy --y y.txt --names u,v --lambdas 0.5 --out r --force",
        "fit x.npy --target @y.txt --names u,v --lambdas 0.5 --out r --force",
        "fit both.npz --names u,v --lambdas 0.5 --out r --force",
        "fit all.npy --names u,y,id,v --ignore id --lambdas 0.5 --out r --force",
        "fit b.csv --y both.npz --ignore y --lambdas 0.5 --out r --force",
    };
    for (size_t k = 0; k < sizeof commands / sizeof *commands; k++) {
        run(0, commands[k]);
        const char *shown = run(0, "show r").out;
        cr_expect(fabs(csv_number(shown, "u", 1) - 2.5) + fabs(csv_number(shown, "v", 1) - 0.5) <
                      1e-5,
                  "%s gave %s", commands[k], shown);
    }
}

Test(arrays, bad_headers_are_refused) {
    static const char *const cases[][3] = {
        {"<f8", "(2000000000, 2000000000)", "a.npy is cut short"},
        {"<f8", "(99999999999999999999999, 2)", "a.npy is cut short"},
        {"<f8", "(3, 2)", "promises 3 × 2 values, but only 32 bytes follow"},
        {"<f8", "(0, 2000000000)", "empty array"},
        {"<f8", "(-2, 2)", "damaged .npy header"},
        {"<f8", "(1, 2, 2)", "3 dimensions"},
        {"<c16", "(1, 2)", "type '<c16'"},
        {"|O", "(2, 2)", "type '|O'"},
    };
    for (size_t k = 0; k < sizeof cases / sizeof *cases; k++) {
        write_npy("a.npy", cases[k][0], "False", cases[k][1], (const double[4]){0}, 32);
        expect_refusal(1, "fit a.npy --target 1", cases[k][2]);
    }
    cr_assert(truncate("a.npy", 40) == 0);
    expect_refusal(1, "fit a.npy --target 1", "damaged .npy header");
}

Test(arrays, bad_values_and_sizes_are_placed) {
    write_doubles("x.npy", "(2, 2)", (const double[]){1, 2, 3, NAN}, 4);
    write_doubles("y.npy", "(2,)", (const double[]){1, 2}, 2);
    write_doubles("inf.npy", "(2,)", (const double[]){INFINITY, 2}, 2);
    expect_refusal(1, "fit x.npy --y y.npy --names a,b",
                   "x.npy, row 2 (counting from 1), column 'b': the value is NaN");
    expect_refusal(1, "fit y.npy --y inf.npy", "inf.npy, row 1 (counting from 1)");
    expect_refusal(1, "fit b.csv --y y.npy", "X in b.csv has 4 rows, but y in y.npy has 2");
    expect_refusal(1, "fit y.npy --y x.npy", "x.npy, row 2 (counting from 1), column 'y2'");
    expect_refusal(1, "fit x.npy --y y.npy --names a", "--names has 1 names, but x.npy has 2");
}

Test(arrays, rows_can_be_dropped_and_columns_made_categorical) {
    write_npy("a.npy", "<f4", "True", "(4, 3)",
              (const float[]){10, 2, 7, 2, 1, 2, NAN, 4, 5, 6, 7, 8}, 48);
    expect_refusal(1, "fit a.npy --target 3",
                   "row 3 (counting from 1), column 'x2': the value is "
                   "NaN, of 1 missing in all");
    lg_data_request request = {"a.npy", .target = "3", .missing = LG_MISSING_DROP};
    lg_dataset data = read_dataset(request);
    expect_matrix(&data.x.view, 3, 2, (const double[]){10, 1, 2, 2, 2, 4});
    expect_matrix(&data.y.view, 3, 1, (const double[]){5, 6, 8});
    lg_dataset_free(&data);
    request.categorical = (lg_strings){(char *[]){"x1"}, .count = 1};
    data = read_dataset(request);
    expect_strings(&data.features, "x1=10 x2");
    expect_matrix(&data.x.view, 3, 2, (const double[]){1, 1, 0, 2, 0, 4});
    lg_dataset_free(&data);
}

Test(arrays, bad_archives_are_refused) {
    need_fixtures();
    expect_refusal(1, "fit fixtures/format-1/coef.npz", "holds a sparse matrix");
    const lg_npz_entry other = {"arr_0", lg_vector('f', 8, 1, (const double[]){1})};
    lassogrid_error error = {0};
    cr_assert(lg_npz_write("a.npz", &other, 1, &never, &error));
    expect_refusal(1, "fit a.npz", "a.npz holds no array named X");

    run(0, "generate --rows 20 --columns 20 --out g.npz");
    FILE *stream = fopen("g.npz", "r+");
    cr_assert(fseek(stream, 1000, SEEK_SET) == 0 && fputs("spoilt", stream) >= 0 &&
              fclose(stream) == 0);
    expect_refusal(1, "fit g.npz", "array X of g.npz is damaged");
    cr_assert(truncate("g.npz", 2000) == 0);
    expect_refusal(1, "fit g.npz", "g.npz is damaged or cut short");
}

Test(arrays, real_compressed_archives_are_read) {
    need_real_data();
    expect_contains(run(0, "fit data/bench/wheat.npz --n-lambdas 5 --min-ratio 0.5").err,
                    "599 rows and 1279 features");
}
