#include "harness.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

SCRATCH_SUITE(plot);

static const char *read_plot(const char *path) {
    const char *svg = read_text(path);
    cr_expect(strncmp(svg, "<svg ", 5) == 0 && strstr(svg, "</svg>\n"));
    cr_expect(!strstr(svg, "nan") && !strstr(svg, "inf"), "%s has a number that is not finite",
              path);
    cr_expect(strlen(svg) < 1000000, "%s has %zu bytes", path, strlen(svg));
    return svg;
}

/* The x or y of the text element that says `text`. */
static double place_of(const char *svg, const char *text, char axis) {
    const char *at = strstr(svg, text);
    cr_assert(at, "no %s in %s", text, svg);
    while (at && (at[0] != ' ' || at[1] != axis || at[2] != '=')) {
        at--;
    }
    return at ? strtod(at + 4, NULL) : 0;
}

Test(plot, paths_end_at_their_values_and_names) {
    run(0, "fit b.csv --lambdas 0.5,3,1 --out r");
    expect_contains(run(0, "plot r").err, "Wrote r/paths.svg.");
    const char *svg = read_plot("r/paths.svg");
    cr_expect(count_entries("r") == 4);
    cr_expect(fabs(place_of(svg, ">u<", 'y') - place_of(svg, "\"end\">2.5<", 'y')) < 0.2);
    cr_expect(fabs(place_of(svg, ">v<", 'y') - place_of(svg, "\"end\">0.5<", 'y')) < 0.2);
    char end[64];
    (void)snprintf(end, sizeof end, " %.1f %.1f\"/>", place_of(svg, "\"middle\">0.5<", 'x'),
                   place_of(svg, ">u<", 'y') - 4);
    expect_contains(svg, end);
}

static void expect_line_to(const char *name, const char *tick) {
    run(0, "plot r");
    const char *svg = read_plot("r/paths.svg");
    cr_expect(fabs(place_of(svg, name, 'y') - place_of(svg, tick, 'y')) < 0.2);
    cr_expect(!strstr(svg, ">v<"));
}

/* The standardised least-squares coefficients are −3 and 4. */
Test(plot, what_enters_together_is_drawn_as_its_norm) {
    write_text("t.csv", "u,v,y\n2,1,1\n2,-1,-7\n-2,1,7\n-2,-1,-1\n");
    run(0, "fit t.csv --feature-groups <g>,<g> --lambdas 4,1,0 --out r");
    expect_line_to(">&#60;g&#62;<", "\"end\">5<");
    expect_contains(read_plot("r/paths.svg"), ">1 of 1 groups enter<");
    write_text("t.csv", "u,p,q\n2,-3,4\n-2,3,-4\n");
    run(0, "fit t.csv --target p,q --joint --lambdas 6,1,0 --force --out r");
    expect_line_to(">u<", "\"end\">5<");
    expect_contains(read_plot("r/paths.svg"), "for 2 joint targets<");
}

Test(plot, each_kind_of_result_has_its_own) {
    run(0, "generate --rows 60 --columns 30 --nonzeros 3 --out d.npz");
    run(0, "cv d.npz --out cv");
    run(0, "stability d.npz --resamples 10 --out stable");
    run(0, "subset d.npz --max-size 4 --out best");
    cr_expect(*run(0, "plot cv --quiet").err == '\0');
    run(0, "plot stable");
    run(0, "plot best");
    expect_contains(read_plot("cv/cv.svg"), ">1se: ");
    expect_contains(read_plot("cv/paths.svg"), ">min: ");
    expect_contains(read_plot("stable/stability.svg"), "of 30 features reach 0.6, over 10 halves");
    expect_contains(read_plot("best/subsets.svg"), ">bic: ");
    expect_refusal(1, "plot absent", "cannot read absent/summary.json");
}

Test(plot, odd_grids_and_empty_models_are_drawn) {
    write_text("flat.csv", "u,y\n1,5\n2,5\n3,5\n");
    const char *const commands[] = {
        "cv b.csv --lambdas 1 --out r", "cv b.csv --lambdas 0 --out r --force",
        "cv b.csv --lambdas 0,1e-6,1e300,1,1 --out r --force",
        "cv b.csv --radii 0,1,9 --out r --force", "cv flat.csv --out r --force"};
    for (size_t k = 0; k < sizeof commands / sizeof *commands; k++) {
        run(0, commands[k]);
        run(0, "plot r");
        read_plot("r/paths.svg");
        read_plot("r/cv.svg");
    }
}

Test(plot, a_dense_path_stays_small) {
    run(0, "generate --rows 20 --columns 2000 --out d.npz");
    run(0, "fit d.npz --l1-ratio 0 --n-lambdas 400 --out r");
    run(0, "plot r");
    expect_contains(read_plot("r/paths.svg"), "1750 minor ones are shaded");
}

Test(plot, names_stay_text) {
    write_text("t.csv",
               "\"<b>&\"\"x\"\"\",ääääääääääää-middle-öööööööööööö,\"]]>\n\xEF\xBF\xBFy\"\n"
               "1,1,14\n1,-1,12\n-1,1,8\n-1,-1,6\n");
    run(0, "fit t.csv --target 3 --out r");
    run(0, "plot r");
    const char *svg = read_plot("r/paths.svg");
    expect_contains(svg, ">&#60;b&#62;&#38;\"x\"<");
    expect_contains(svg, ">ääääääääääää…öööööööööööö<");
    expect_contains(svg, "paths for ]]&#62;  y<");
}
