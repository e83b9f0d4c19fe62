/* Runs the program as a user would, in a scratch folder. */
#ifndef LG_CLI_HARNESS_H
#define LG_CLI_HARNESS_H

#include "io/dataset/dataset.h"

#include <criterion/criterion.h>
#include <sys/types.h>

/* At λ = 0.5 the coefficients are 2.5 and 0.5 and the intercept 10. λmax is 3. */
#define SMALL_TABLE "u,v,y\n1,1,14\n1,-1,12\n-1,1,8\n-1,-1,6\n"

/* The same features. At λ = 0.5, `a` has that model, and `b` has 0, 1.5 and the intercept −1. */
#define TWO_TARGETS "a,u,v,b\n14,1,1,1\n12,1,-1,-3\n8,-1,1,1\n6,-1,-1,-3\n"

/* A suite whose tests each start in an empty folder that holds only b.csv, the small table. */
#define SCRATCH_SUITE(name) TestSuite(name, .init = enter_scratch, .fini = leave_scratch)
void enter_scratch(void);
void leave_scratch(void);

/* An environment variable, or its default. A bundle says this way where things have moved to. */
const char *setting(const char *variable, const char *otherwise);

void write_bytes(const char *path, const void *bytes, size_t size);
void write_text(const char *path, const char *text);

/* The file's text, valid until the test ends. */
const char *read_text(const char *path);
bool exists(const char *path);
int count_entries(const char *folder); /* hidden ones too */

typedef struct {
    int status;
    const char *out, *err;
} outcome;

/* From now on the program is started by this command, such as "mpirun -n 2"; or by none for "". */
void launch_with(const char *command);

/* `arguments` are split at spaces. Standard error goes to `err`, or is captured if that is −1. */
pid_t start_program(const char *arguments, int err);
outcome finish_program(pid_t child);

/* Runs the program and asserts its exit status. */
outcome run(int status, const char *arguments);

__attribute__((format(printf, 2, 3))) outcome run_formatted(int status, const char *format, ...);

void expect_contains(const char *text, const char *part);
void expect_refusal(int status, const char *arguments, const char *message);

/* The number in cell `column`, from 0, of the CSV line that starts with the cell `key`. */
double csv_number(const char *text, const char *key, int column);

/* Two result folders, and their targets' subfolders, must have the same tables and coefficients, up
 * to rounding. */
void expect_same_result(const char *found, const char *expected);

/* Two CSV texts must have the same cells, and numbers the same up to rounding. */
void expect_same_table(const char *found, const char *expected);

/* Runs a `show` command on a result with the small table's features. */
void expect_model(const char *arguments, double intercept, double u, double v);

double matrix_element(const lassogrid_matrix *matrix, int64_t row, int64_t column);

/* Compares a dense or sparse matrix with its values, row by row. */
void expect_matrix(const lassogrid_matrix *matrix, int64_t rows, int64_t cols,
                   const double *values);

/* Compares a list with its items, joined by spaces. */
void expect_strings(const lg_strings *list, const char *joined);

/* Reads the data and asserts that this worked. */
lg_dataset read_dataset(lg_data_request request);

/* Moves the fixtures into reach as fixtures/. */
void need_fixtures(void);

/* Moves the shared data sets into reach as data/, or skips the test. */
void need_real_data(void);

#endif
