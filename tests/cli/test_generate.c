#include "harness.h"

#include <math.h>
#include <string.h>

SCRATCH_SUITE(generate);

static bool same_values(const lassogrid_matrix *a, const lassogrid_matrix *b) {
    return a->rows == b->rows && a->cols == b->cols &&
           memcmp(a->data, b->data, (size_t)(a->rows * a->cols) * sizeof(double)) == 0;
}

Test(generate, only_the_seed_changes_the_data) {
    run(0, "generate small --out g.csv --threads 2");
    run(0, "generate --out g.npz --threads 1");
    run(0, "generate --out g.npy --threads 3");
    run(0, "generate --out other.npz --seed 1");
    lg_dataset data[] = {read_dataset((lg_data_request){.path = "g.csv"}),
                         read_dataset((lg_data_request){.path = "g.npz"}),
                         read_dataset((lg_data_request){.path = "g.npy", .y_path = "g.y.npy"}),
                         read_dataset((lg_data_request){.path = "other.npz"})};
    cr_expect(data[0].x.view.rows == 200 && data[0].x.view.cols == 1000);
    for (int k = 3; k >= 0; k--) {
        cr_expect(same_values(&data[0].x.view, &data[k].x.view) == (k < 3));
        cr_expect(same_values(&data[0].y.view, &data[k].y.view) == (k < 3));
        lg_dataset_free(&data[k]);
    }
    cr_expect(strcmp(run(0, "generate").out, read_text("g.csv")) == 0);
}

static double mean_product(const lassogrid_matrix *x, int j, int k) {
    double sum = 0;
    for (int64_t i = 0; i < x->rows; i++) {
        sum += matrix_element(x, i, j) * matrix_element(x, i, k);
    }
    return sum / (double)x->rows;
}

Test(generate, has_the_stated_correlation_and_noise) {
    static const struct {
        const char *command;
        double by_distance[4];
    } cases[] = {
        {"generate tall --columns 4 --out g.npz --force", {1, 0.5, 0.25, 0.125}},
        {"generate equi --rows 20000 --columns 4 --out g.npz --force", {1, 0.5, 0.5, 0.5}},
        {"generate tall --columns 4 --correlation none --out g.npz --force", {1, 0, 0, 0}},
    };
    for (size_t c = 0; c < sizeof cases / sizeof *cases; c++) {
        run(0, cases[c].command);
        lg_dataset data = read_dataset((lg_data_request){.path = "g.npz"});
        for (int k = 0; k < 4; k++) {
            cr_expect(fabs(mean_product(&data.x.view, 3, k) - cases[c].by_distance[3 - k]) < 0.04);
        }
        lg_dataset_free(&data);
        const double r2 = csv_number(run(0, "fit g.npz --lambdas 0").out, "0", 4);
        cr_expect(fabs(r2 - 0.75) < 0.02);
    }
}

Test(generate, targets_differ_and_the_first_is_that_of_one_alone) {
    run(0, "generate tall --columns 4 --out one.npz");
    run(0, "generate tall --columns 4 --targets 3 --out g.npy --threads 2");
    run(0, "generate tall --columns 4 --targets 3 --out g.csv --threads 1");
    lg_dataset one = read_dataset((lg_data_request){.path = "one.npz"}),
               three = read_dataset((lg_data_request){.path = "g.npy", .y_path = "g.y.npy"});
    bool same = true;
    for (int64_t i = 0; i < one.y.view.rows; i++) {
        same &= matrix_element(&one.y.view, i, 0) == matrix_element(&three.y.view, i, 0) &&
                matrix_element(&three.y.view, i, 1) != matrix_element(&three.y.view, i, 2);
    }
    cr_expect(same);
    const char *table = run(0, "fit g.csv --target y1,y2,y3 --lambdas 0").out;
    cr_expect(strcmp(table, run(0, "fit g.npy --y g.y.npy --lambdas 0").out) == 0);
    cr_expect(fabs(csv_number(table, "y3", 5) - 0.75) < 0.02);
    lg_dataset_free(&one);
    lg_dataset_free(&three);
}

Test(generate, refuses_to_overwrite_or_to_exhaust_memory) {
    expect_refusal(1, "generate --out b.csv", "b.csv exists; --force replaces it");
    expect_refusal(1, "generate --out g.xlsx", "must end in .csv, .npy or .npz");
    expect_refusal(1, "generate --rows 2e9 --columns 2e9 --out g.npy", "not enough memory");
    cr_expect(strcmp(read_text("b.csv"), SMALL_TABLE) == 0 && count_entries(".") == 1);
}
