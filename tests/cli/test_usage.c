#include "harness.h"

#include <string.h>

SCRATCH_SUITE(usage);

Test(usage, help_and_version_go_to_standard_output) {
    expect_contains(run(0, "--help").out, "generate");
    expect_contains(run(0, "fit b.csv --help").out, "--min-ratio R");
    expect_contains(run(0, "help show").out, "--at CHOICE");
    expect_contains(run(0, "generate -h").out, "gpu-wide");
    expect_contains(run(0, "--version").out, lassogrid_version());
}

Test(usage, wrong_usage_exits_with_2_and_says_why) {
    static const char *const cases[][2] = {
        {"", "Usage: lassogrid COMMAND"},
        {"fits", "unknown command 'fits'"},
        {"fit", "fit needs a data file"},
        {"show", "show needs a result folder"},
        {"info cpu", "info takes no arguments"},
        {"fit b.csv c.csv", "unexpected argument 'c.csv'"},
        {"fit b.csv --lambda=1", "unknown option --lambda; did you mean --lambdas?\n"},
        {"cv b.csv --lambda.min.ratio 0.1", "did you mean --min-ratio?"},
        {"fit b.csv --gamma 3", "unknown option --gamma\n"},
        {"fit b.csv --out", "--out needs a value"},
        {"fit b.csv --out --force", "--out needs a value"},
        {"fit b.csv --force=no", "--force takes no value"},
        {"fit b.csv --n-lambdas 0", "'0' is not a whole number of at least 1 and at most 10000000"},
        {"fit b.csv --n-lambdas 2.5", "--n-lambdas: '2.5'"},
        {"fit b.csv --threads 1e30", "--threads: '1e30'"},
        {"fit b.csv --min-ratio 1", "'1' is not a number above 0 and below 1"},
        {"fit b.csv --tol nan", "--tol: 'nan'"},
        {"fit b.csv --lambdas 1,-2", "'-2' is not a number of at least 0 (item 2 of the list)"},
        {"fit b.csv --lambdas ,", "is empty"},
        {"fit b.csv --lambdas @absent", "cannot read absent"},
        {"fit b.csv --lambdas 1 --n-lambdas 5", "cannot go with"},
        {"fit b.csv --radii 1 --lambdas 1", "not both"},
        {"fit b.csv --radii 1 --min-ratio 0.1", "--radii is the whole grid"},
        {"fit b.csv --radii 1 --l1-ratio 0.5", "--radii is for the lasso"},
        {"fit b.csv --l1-ratio 2", "--l1-ratio: '2'"},
        {"fit b.csv --max-nonzeros -1", "--max-nonzeros: '-1'"},
        {"fit b.csv --lower u=1", "'u=1' (item 1 of the list) is not V or NAME=V"},
        {"fit b.csv --upper nan", "--upper: 'nan'"},
        {"fit b.csv --penalty-factor u", "--penalty-factor: 'u'"},
        {"fit b.csv --penalty-factor 1,2,u=0", "only one value may have no name"},
        {"subset", "subset needs a data file"},
        {"subset b.csv --max-size 0", "--max-size: '0'"},
        {"subset b.csv --lower 0", "unknown option --lower"},
        {"fit b.csv --loss max", "'max' is not one of mean|sum"},
        {"fit b.csv --device gpu", "'gpu' is not auto, cpu, cuda or cuda:N"},
        {"generate huge", "no workload named 'huge'"},
        {"generate --columns 3 --nonzeros 4", "--nonzeros 4 is more than the 3 columns"},
    };
    for (size_t k = 0; k < sizeof cases / sizeof *cases; k++) {
        expect_refusal(2, cases[k][0], cases[k][1]);
    }
}

/* The message may go on to name the module, by a path that depends on where the program is. */
static const char *start_of_reason(lassogrid_error *cause) {
    cause->message[strcspn(cause->message, "/")] = '\0';
    return cause->message;
}

Test(usage, info_and_fit_say_why_a_card_cannot_be_used) {
    lassogrid_device_info info;
    lassogrid_error cause = {0};
    const bool card = lassogrid_describe_device("cuda:0", &info, &cause) == LASSOGRID_OK;
    const char *listing = run(0, "info").out;
    expect_contains(listing, "\ncpu: ");
    expect_contains(listing, card ? info.name : start_of_reason(&cause));

    cr_assert(lassogrid_describe_device("cuda:99", &info, &cause) != LASSOGRID_OK);
    expect_refusal(1, "fit b.csv --device cuda:99 --out r", start_of_reason(&cause));
    cr_expect(!exists("r"));
}

Test(usage, a_zero_byte_does_not_cut_a_list_short) {
    static const char LIST[] = "0.5\n0.2\0005\n";
    write_bytes("l.txt", LIST, sizeof LIST - 1);
    expect_refusal(2, "fit b.csv --lambdas @l.txt", "l.txt, line 2: there is a zero byte");
    write_bytes("l.txt", "y\0z\n", 4);
    expect_refusal(1, "fit b.csv --target @l.txt", "l.txt");
}
