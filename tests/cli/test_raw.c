/* Tables as they come from spreadsheets and other programs. */
#include "harness.h"

#include <string.h>

SCRATCH_SUITE(raw);

static void expect_read(lg_data_request request, const char *text, const char *features,
                        int64_t rows, const double *x) {
    write_text("t.csv", text);
    request.path = "t.csv";
    lg_dataset data = read_dataset(request);
    expect_strings(&data.features, features);
    expect_matrix(&data.x.view, rows, data.features.count, x);
    lg_dataset_free(&data);
}

Test(raw, thousands_are_read_where_a_number_shows_the_decimal_mark) {
    static const char *const TEXTS[] = {
        "a,y\n\"2,000\",1\n\"1,537.7\",2\n-987,4\n", "a;y\n2.000;1\n1.537,7;2\n-987;4\n",
        "a;y\n2\u202F000;1\n1 537,7;2\n-987;4\n", "a\ty\n2'000\t1\n1'537.7\t2\n-987\t4\n"};
    for (size_t k = 0; k < sizeof TEXTS / sizeof *TEXTS; k++) {
        expect_read((lg_data_request){0}, TEXTS[k], "a", 3, (const double[]){2000, 1537.7, -987});
    }
    write_text("t.csv", "a,y\n\"2,000\",1\n\"1,537\",2\n");
    expect_refusal(1, "fit t.csv", "could mark decimals or thousands");
    write_text("t.csv", "a;y\n1.537,7;1\n1,537.7;2\n");
    expect_refusal(1, "fit t.csv",
                   "line 3, column 'a': '1,537.7' is not a number with a decimal comma");
}

Test(raw, a_name_is_one_level_in_any_unicode_form) {
    const char *text = "g,y\nＡ1,1\nZoe\u0308,2\nA1,3\nZo\u00EB,4\n";
    expect_read((lg_data_request){0}, text, "g=Zo\u00EB", 4, (const double[]){0, 1, 0, 1});
    run(0, "fit t.csv --lambdas 0 --out m");
    write_text("new.csv", "ｇ,other\nZoe\u0308,1\nＡ１,2\n");
    expect_same_table(run(0, "predict m new.csv").out, "row,prediction\n1,3\n2,2\n");
}

Test(raw, readings_that_may_be_slips_get_a_note) {
    write_text("t.csv", "a\tg\ty\n31.770\tRL\t1\n950\tRL.\t2\n11.622\tRL\t4\n");
    const char *said = run(0, "fit t.csv").err;
    expect_contains(said, "'31.770' is read as a decimal, not as thousands");
    expect_contains(said, "'RL.' and 'RL' are two levels");
}

Test(raw, an_encoding_is_named_and_never_guessed) {
    expect_read((lg_data_request){.encoding = "windows-1252"}, "\x80,y\n1,2\n3,5\n", "€", 2,
                (const double[]){1, 3});
    expect_refusal(1, "fit t.csv", "--encoding");
    expect_refusal(1, "fit t.csv --encoding klingon", "'klingon' is not one of");
    write_text("t.csv", "a,y\n1,2\n\x80,5\n");
    expect_refusal(1, "fit t.csv --encoding ascii", "line 3: the text is not ascii");
}

Test(raw, a_transposed_table_names_its_rows_in_its_header) {
    const double x[] = {1, 0, 2, 1, 4, 0};
    const lg_data_request turned = {.transpose = true};
    expect_read(turned, "a,1,2,4\ng,p,\"q, r\",p\ny,5,6,8\n", "a g=q, r", 3, x);
    expect_read(turned, "# note\ne f g\na 1 2 4\nb 0 1 0\ny 5 6 8\n", "a b", 3, x);
    write_text("x.tsv", "gene\tp\tq\tr\ts\nu\t1\t1\t-1\t-1\nv\t1\t-1\t1\t-1\n");
    write_text("y.csv", "age,site,sample\n6,A,s\n8,A,r\n12,B,q\n14,B,p\n");
    run(0, "fit x.tsv --transpose --y y.csv --target age --lambdas 0.5 --out m");
    expect_model("show m", 10, 2.5, 0.5);
    write_text("t.csv", "a,1,2,4\nb,1,2\ny,5,6,8\n");
    expect_refusal(1, "fit t.csv --transpose", "line 2: the row has 3 cells");
}

Test(raw, other_formats_are_refused_by_name) {
    write_bytes("t",
                "\xFD"
                "7zXZ\0\0\4",
                8);
    expect_refusal(1, "fit t", "compressed with xz");
    write_text("t", "% a, b\n\n@RELATION r\n@data\n1,2\n3,4\n");
    expect_refusal(1, "fit t", "ARFF");
}

Test(raw, one_refusal_gives_the_options_that_get_past_it) {
    write_text("t.csv", "who's,day,PID,u,v,y\np,1.1.24,17,1,1,14\nq,2.1.24,42,1,-1,12\n"
                        "r,3.1.24,8,-1,1,8\ns,4.1.24,99,-1,-1,6\nt,5.1.24,5,#DIV/0!,,#N/A\n");
    const char *said = run(1, "fit t.csv").err;
    expect_contains(said, "column 'day': '1.1.24' looks like a date");
    expect_contains(said, "column 'who's': 'p' looks like an identifier");
    expect_contains(said, "the first of 3, in 'u' (1), 'v' (1), 'y' (1)");
    expect_contains(said, "add --ignore 'day,who'\\''s,PID' --missing fill\n");
    run(0, "fit t.csv --ignore day,who's,PID --missing fill --lambdas 0.5 --out m");
    expect_model("show m", 10, 2.5, 0.5);
}

Test(raw, gaps_take_the_training_mean_or_a_level) {
    expect_read((lg_data_request){.missing = LG_MISSING_FILL},
                "a,g,none,y\n1,p,,1\n,,,2\n5,q,,4\n90,p,,\n", "a g=p g=q g=NA", 3,
                (const double[]){1, 1, 0, 0, 32, 0, 0, 1, 5, 0, 1, 0});
    run(0, "fit b.csv --missing fill --lambdas 0.5 --out m");
    write_text("new.csv", "u,v\n,1\n1,NA\n");
    run(0, "predict m new.csv --out p.csv");
    expect_same_table(read_text("p.csv"), "row,prediction\n1,10.5\n2,12.5\n");
    expect_refusal(1, "predict m new.csv --out p.csv", "--force replaces it");
    expect_refusal(1, "predict m new.csv --missing error", "is a missing value");
    run(0, "fit b.csv --lambdas 0.5 --out m --force");
    expect_refusal(1, "predict m new.csv --missing fill", "column 'u' has a missing value");
}

Test(raw, a_lambda_is_taken_as_a_summary_prints_it) {
    run(0, "fit b.csv --lambdas 1,0.512345678 --out m");
    expect_model("show m --at 0.5123", 10, 3 - 0.512345678, 1 - 0.512345678);
    expect_refusal(1, "show m --at 0.51", "not on the grid");
    expect_refusal(2, "fit b.csv --alpha 0.5", "glmnet's alpha is --l1-ratio");
}
