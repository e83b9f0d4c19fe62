/* Each command either recovers from a failed allocation or leaves an earlier result whole. A sample
 * of them fail, or with LASSOGRID_FAULT_STEP=1 each in turn. */
#include "../harness.h"

#include <stdlib.h>
#include <string.h>

SCRATCH_SUITE(allocations);

#define TABLE                                                                                      \
    "y,a,town,b\n1,2,Oslo,0\n3,1,Oslo,4\n2,7,Bern,1\n5,4,Bern,3\n4,NA,Oslo,2\n9,3,Bern,8\n7,5,"    \
    "Oslo,5\n"

static void fail_each(const char *first, const char *command) {
    write_text("t.csv", TABLE);
    run(0, first);
    cr_assert(system("cp -r r before") == 0);
    const char *printed = run(0, command).out;
    const int entries = count_entries(".");
    const long step = strtol(setting("LASSOGRID_FAULT_STEP", "23"), NULL, 10);
    long number = 1;
    for (bool reached = true; reached; number += step) {
        char text[24];
        (void)snprintf(text, sizeof text, "%ld", number);
        setenv("LASSOGRID_FAIL_ALLOCATION", text, 1);
        const outcome result = finish_program(start_program(command, -1));
        reached = strstr(result.err, "(an allocation failed)");
        cr_assert(result.status == 0
                      ? strcmp(result.out, printed) == 0
                      : reached && result.status == 1 && strstr(result.err, "lassogrid: "),
                  "allocation %ld of '%s': %s", number, command, result.err);
        expect_same_result("r", "before");
        (void)remove("r.checkpoint");
        cr_assert_eq(count_entries("."), entries, "allocation %ld left something behind", number);
    }
    cr_expect_gt(number, 1 + step);
}

#define REPLACING(command) command " t.csv --missing drop --force --out r"
#define EACH_IN(command) fail_each(REPLACING(command), REPLACING(command))

Test(allocations, fit) { EACH_IN("fit --lambdas 1,0.1,0 --lower a=0 --relax"); }
Test(allocations, fill) {
    fail_each("cv t.csv --target y,a --missing fill --forward --folds 2 --lambdas 1 --out r",
              "predict r t.csv --encoding latin1");
}
Test(allocations, radii) { EACH_IN("fit --radii 1,9 --penalty-factor b=0"); }
Test(allocations, cv) { EACH_IN("cv --l1-ratio 0,0.5 --lambdas 1,0.1 --folds 2"); }
Test(allocations, keep) { EACH_IN("cv --target y,b --lambdas 1,0.1 --folds 2 --keep min"); }
Test(allocations, score) {
    fail_each(REPLACING("cv --target y,b --lambdas 1 --folds 2"), "score r t.csv --missing drop");
}
Test(allocations, stability) { EACH_IN("stability --resamples 2 --n-lambdas 3"); }
Test(allocations, subset) { EACH_IN("subset"); }
Test(allocations, predict) { fail_each(REPLACING("cv"), "predict r t.csv --missing drop"); }
Test(allocations, classes) {
    EACH_IN("cv --family multinomial --target town --offset a,b --lambdas 0.1 --folds 2");
}
Test(allocations, survival) {
    write_text("e.txt", "1\n1\n0\n1\n1\n1\n1\n");
    fail_each(REPLACING("fit --family cox --event @e.txt --strata town --lambdas 0.1"),
              "predict r t.csv --missing drop --times 3");
}
Test(allocations, plot) { fail_each(REPLACING("cv"), "plot r"); }
