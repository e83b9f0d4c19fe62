#include "harness.h"

#include <stdlib.h>
#include <string.h>

#define BENCH "bench --block-features 4 --block-columns 4 "
#define ON_CPU BENCH "--device cpu "
#define TINY "--rows 30 --columns 8 --min-ratio 0.1 "

/* Cells of runs.csv. */
enum { SECONDS = 5, SLOWEST = 6, GAP = 16, OVER_PLAIN = 19, OVER_CPU = 20, THREADS = 33 };

SCRATCH_SUITE(bench);

Test(bench, every_solver_and_grid_is_certified_and_recorded) {
    const char *table =
        run(0, ON_CPU TINY "--grids 1,20 --threads 1 --plain-limit 1e6 --out r").out;
    lassogrid_device_info cpu;
    cr_assert(lassogrid_describe_device("cpu", &cpu, NULL) == LASSOGRID_OK);
    expect_contains(table, cpu.name);
    expect_contains(table, cpu.libraries);
    expect_contains(table, ", 1 host thread\n");
    cr_expect(strcmp(table, read_text("r/bench.txt")) == 0);
    expect_contains(read_text("r/devices.csv"), "\ncpu,4,4,");

    const char *runs = read_text("r/runs.csv");
    const char *keys[] = {"cpu,plain,1,done,1", "cpu,plain,20,done,20", "cpu,fista,20,done,20",
                          "cpu,default,20,done,20"};
    for (int k = 0; k < 4; k++) {
        /* A gap of 0 would mean a grid that stayed at λmax. */
        cr_expect(csv_number(runs, keys[k], GAP) > 0 && csv_number(runs, keys[k], GAP) <= 1e-6);
        cr_expect(csv_number(runs, keys[k], SECONDS) <= csv_number(runs, keys[k], SLOWEST));
        cr_expect(csv_number(runs, keys[k], THREADS) == 1);
    }
    cr_expect(csv_number(runs, keys[3], OVER_PLAIN) ==
              csv_number(runs, keys[1], SECONDS) / csv_number(runs, keys[3], SECONDS));
}

Test(bench, fits_options_narrow_the_comparison) {
    const char *table = run(0, ON_CPU "b.csv --solver fista --lambdas 1,2,0.5 --plain-limit 0").out;
    expect_contains(table, "b.csv: 4 rows, 2 features");
    expect_contains(table, "fista          3");
    cr_expect(!strstr(table, " default ") && !strstr(table, "cpu    plain") &&
              !strstr(table, "cuda"));
}

Test(bench, other_forms_leave_out_the_baseline_that_cannot_solve_them) {
    const char *table = run(0, ON_CPU "b.csv --grids 1,4 --l1-ratio 0.5 --upper u=1").out;
    expect_contains(table, "plain: left out\n  plain FISTA solves only the lasso");
    expect_contains(table, "default        4");
    cr_expect(!strstr(table, "cpu    plain"));
    expect_contains(run(0, ON_CPU "b.csv --radii 1,2,3").out, "default        3");
    expect_contains(run(0, ON_CPU "b.csv --grids 1 --max-nonzeros 1").out, "default        1");
    run(0, ON_CPU "b.csv --target y,v --grids 4 --out r");
    expect_contains(read_text("r/runs.csv"), "\ncpu,default,4,done,8,");
}

Test(bench, other_jobs_state_themselves_and_have_no_baseline) {
    static const struct {
        const char *options, *title, *row, *job;
    } cases[] = {
        {"--job cv --folds 3 --l1-ratio 0.5", "; l1-ratio 0.5; 3-fold cv", "5,done,5,",
         ",cv,,1,0.5,3,,"},
        {"--job cv --targets 9", ", 9 targets; 10-fold cv", "5,done,45,", ",cv,,9,1,10,,"},
        {"--job cv --targets 9 --keep 1se", "cv; keep 1se", "5,done,9,", ",cv,1se,9,1,10,,"},
        {"--targets 9 --keep bic", "9 targets; keep bic", "5,done,9,", ",fit,bic,9,1,,,"},
        {"--family cox", "features; cox", "5,done,5,", ",fit,,1,1,,,cox,,0,"},
        {"--group-size 2", "8 features in 4 groups", "5,done,5,", ",fit,,1,1,,,gaussian,4,0,"},
        {"--joint", "10 targets; joint", "5,done,5,", ",fit,,10,1,,,gaussian,,1,"},
        {"--job stability --resamples 4", "on 4 halves", "5,done,", ",stability,,1,1,,4,"},
    };
    for (size_t k = 0; k < sizeof cases / sizeof *cases; k++) {
        char line[200];
        (void)snprintf(line, sizeof line,
                       ON_CPU TINY "--n-lambdas 5 --solver auto --repeats 1 --force --out r %s",
                       cases[k].options);
        expect_contains(run(0, line).out, cases[k].title);
        const char *runs = read_text("r/runs.csv");
        expect_contains(strstr(runs, "\ncpu,default,"), cases[k].row);
        expect_contains(runs, cases[k].job);
        cr_expect(!strstr(runs, "\ncpu,plain"));
    }
}

Test(bench, a_run_that_cannot_end_is_shown_as_capped) {
    /* No certificate is as small as this tolerance. */
    const char *table =
        run(3, ON_CPU TINY "--n-lambdas 3 --solver auto --tol 1e-300 --max-iter 1e15 "
                           "--plain-limit 1e-9 --out r")
            .out;
    expect_contains(table, "capped with 1 solved");
    expect_contains(table, "unconverged");
    expect_contains(read_text("r/runs.csv"), "\ncpu,plain,3,capped,1,");
}

Test(bench, a_files_name_stays_text_in_the_chart) {
    write_text("<b>&\001\377.csv", SMALL_TABLE);
    run(0, ON_CPU "<b>&\001\377.csv --grids 2 --out r");
    expect_contains(read_text("r/bench.svg"), ">&#60;b&#62;&#38;??.csv: 4 rows");
}

Test(bench, replaces_only_its_own_folder_and_only_when_forced) {
    run(0, ON_CPU "b.csv --grids 2 --out r");
    expect_refusal(1, ON_CPU "b.csv --out r", "--force replaces it");
    run(0, ON_CPU "b.csv --grids 3 --out r --force");
    expect_contains(read_text("r/runs.csv"), "\ncpu,default,3,");
    run(0, "fit b.csv --out f");
    expect_refusal(1, ON_CPU "b.csv --out f --force", "not a benchmark's folder");
}

Test(bench, refuses_what_makes_no_sense) {
    expect_refusal(2, "bench --grids 8,4", "rising whole numbers");
    expect_refusal(2, "bench --grids 1.5", "rising whole numbers");
    expect_refusal(2, "bench --block-features 1,2,3,4,5,6,7,8,9", "at most 8");
    expect_refusal(2, "bench --grids 4 --n-lambdas 4", "cannot go with");
    expect_refusal(2, "bench b.csv --rows 5", "not both");
    expect_refusal(2, "bench --folds 3", "needs --job cv");
    expect_refusal(2, "bench --keep min", "needs held-out rows");
    expect_refusal(2, "bench --job stability --keep aic", "cannot go with --job stability");
    expect_refusal(2, "bench --target y", "need DATA");
    expect_refusal(2, "bench --workload huge", "no workload named");
    expect_refusal(1, "bench absent.csv", "cannot read absent.csv");
}

/* These run only where the program loads the shim. */
SCRATCH_SUITE(bench_shim);

Test(bench_shim, compares_the_two_devices) {
    const char *table = run(0, BENCH TINY "--grids 1,6 --repeats 1 --plain-limit 1e6 --out r").out;
    expect_contains(table, "\ncuda:0: ");
    expect_contains(table, "Break-even");
    expect_contains(strstr(table, "auto picks"), "\ncpu    default        6");
    expect_contains(read_text("r/bench.svg"), ">plain, cuda:0<");
    const char *runs = read_text("r/runs.csv");
    cr_expect(csv_number(runs, "cuda:0,plain,6,done", GAP) <= 1e-6);
    cr_expect(csv_number(runs, "cuda:0,fista,6,done", OVER_CPU) ==
              csv_number(runs, "cpu,fista,6", SECONDS) /
                  csv_number(runs, "cuda:0,fista,6", SECONDS));
}

Test(bench_shim, compares_them_for_cv_of_many_targets) {
    run(0, BENCH TINY
        "--targets 9 --job cv --folds 2 --keep min --grids 3 --repeats 1 --solver auto --out r");
    const char *runs = read_text("r/runs.csv");
    cr_expect(csv_number(runs, "cuda:0,default,3,done,9", OVER_CPU) ==
              csv_number(runs, "cpu,default,3,done,9", SECONDS) /
                  csv_number(runs, "cuda:0,default,3", SECONDS));
}

Test(bench_shim, without_a_driver_the_cpu_is_reported_alone) {
    setenv("LASSOGRID_SHIM_DRIVER", "0", 1);
    const char *table = run(0, BENCH "b.csv --grids 2").out;
    expect_contains(table, "cuda: unavailable");
    expect_contains(table, "\ncpu    default        2");
    cr_expect(!strstr(table, "Break-even"));
    expect_refusal(1, BENCH "b.csv --device cuda", "no NVIDIA");
}

Test(bench_shim, a_card_that_is_too_small_fails_only_its_own_runs) {
    setenv("LASSOGRID_SHIM_MEMORY", "100000", 1);
    const outcome result = run(1, BENCH "--rows 20000 --columns 10 --grids 2 --out r");
    expect_contains(result.err, "plain on cuda:0: ");
    expect_contains(read_text("r/runs.csv"), "\ncuda:0,default,2,failed,0,,");
    expect_contains(read_text("r/runs.csv"), "\ncpu,default,2,done,");
}
