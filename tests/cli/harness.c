#include "harness.h"

#include "io/result/read.h"

#include <dirent.h>
#include <ftw.h>
#include <math.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MOST_ARGUMENTS = 48 };

/* Criterion gives each test a process of its own. */
static char scratch[] = P_tmpdir "/lassogrid-test-XXXXXX";
static char launcher[256];
static lg_strings texts;
static int captured_out, captured_err;

const char *setting(const char *variable, const char *otherwise) {
    const char *value = getenv(variable);
    return value ? value : otherwise;
}

void enter_scratch(void) {
    cr_assert(mkdtemp(scratch) && chdir(scratch) == 0);
    write_text("b.csv", SMALL_TABLE);
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk) {
    (void)status, (void)type, (void)walk;
    return remove(path);
}

void leave_scratch(void) {
    nftw(scratch, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
    lg_strings_free(&texts);
}

void write_bytes(const char *path, const void *bytes, size_t size) {
    FILE *stream = fopen(path, "w");
    cr_assert(stream && fwrite(bytes, 1, size, stream) == size && fclose(stream) == 0);
}

void write_text(const char *path, const char *text) { write_bytes(path, text, strlen(text)); }

const char *read_text(const char *path) {
    lassogrid_error error = {0};
    lg_file file;
    cr_assert(lg_file_open(&file, path, &error), "%s", error.message);
    char *text = strndup(file.start, (size_t)(file.end - file.start));
    cr_assert(lg_strings_take(&texts, text, &error));
    lg_file_close(&file);
    return text;
}

bool exists(const char *path) { return access(path, F_OK) == 0; }

int count_entries(const char *folder) {
    DIR *listing = opendir(folder);
    int count = -2;
    while (listing && readdir(listing)) {
        count++;
    }
    cr_assert(listing && closedir(listing) == 0);
    return count;
}

void launch_with(const char *command) { (void)snprintf(launcher, sizeof launcher, "%s", command); }

pid_t start_program(const char *arguments, int err) {
    char *line = NULL, *rest = NULL;
    cr_assert(asprintf(&line, "%s PROGRAM %s", launcher, arguments) > 0);
    char *argv[MOST_ARGUMENTS] = {strtok_r(line, " ", &rest)};
    for (int k = 0; argv[k] && k + 2 < MOST_ARGUMENTS; k++) {
        if (strcmp(argv[k], "PROGRAM") == 0) {
            argv[k] = (char *)setting("LASSOGRID_TEST_PROGRAM", LG_PROGRAM);
        }
        argv[k + 1] = strtok_r(NULL, " ", &rest);
    }
    captured_out = memfd_create("out", MFD_CLOEXEC);
    captured_err = memfd_create("err", MFD_CLOEXEC);
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, captured_out, STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, err < 0 ? captured_err : err, STDERR_FILENO);
    /* A test run in the background inherits an ignored SIGINT, which the program respects. */
    signal(SIGINT, SIG_DFL);
    pid_t child = 0;
    cr_assert(argv[0] && posix_spawnp(&child, argv[0], &actions, NULL, argv, environ) == 0);
    posix_spawn_file_actions_destroy(&actions);
    free(line);
    return child;
}

static const char *collect(int descriptor) {
    char path[32];
    (void)snprintf(path, sizeof path, "/proc/self/fd/%d", descriptor);
    const char *text = read_text(path);
    close(descriptor);
    return text;
}

outcome finish_program(pid_t child) {
    int status = 0;
    cr_assert(waitpid(child, &status, 0) == child);
    const outcome result = {WEXITSTATUS(status), collect(captured_out), collect(captured_err)};
    /* The sanitizers exit with status 1, as a refusal does. */
    cr_assert(WIFEXITED(status) && !strstr(result.err, "Sanitizer") &&
                  !strstr(result.err, "runtime error"),
              "the program crashed: %s", result.err);
    return result;
}

outcome run(int status, const char *arguments) {
    const outcome result = finish_program(start_program(arguments, -1));
    cr_assert(result.status == status, "'%s' exited with %d, not %d: %s", arguments, result.status,
              status, result.err);
    return result;
}

outcome run_formatted(int status, const char *format, ...) {
    char line[400];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    return run(status, line);
}

void expect_contains(const char *text, const char *part) {
    cr_expect(strstr(text, part), "no \"%s\" in \"%.1000s\"", part, text);
}

void expect_refusal(int status, const char *arguments, const char *message) {
    const outcome result = run(status, arguments);
    expect_contains(result.err, message);
    cr_expect(*result.out == '\0', "'%s' printed %s", arguments, result.out);
}

double csv_number(const char *text, const char *key, int column) {
    char start[64];
    (void)snprintf(start, sizeof start, "\n%s,", key);
    const char *at = strstr(text, start);
    for (int k = 0; at && k < column; k++) {
        at = strchr(at + 1, ',');
    }
    cr_assert(at, "no cell %d of \"%s\" in \"%.1000s\"", column, key, text);
    return at ? strtod(at + 1, NULL) : 0;
}

void expect_same_table(const char *found, const char *expected) {
    bool same = true;
    while (same && (*found || *expected)) {
        const size_t own = strcspn(found, ",\n"), other = strcspn(expected, ",\n");
        char *own_end = NULL, *other_end = NULL;
        const double x = strtod(found, &own_end), y = strtod(expected, &other_end);
        const bool numbers =
            own > 0 && own_end == found + own && other > 0 && other_end == expected + other;
        same = found[own] == expected[other] &&
               ((own == other && strncmp(found, expected, own) == 0) ||
                (numbers && fabs(x - y) <= 1e-6 * (1 + fabs(y))));
        found += same ? own + (found[own] != '\0') : 0;
        expected += same ? other + (expected[other] != '\0') : 0;
    }
    cr_expect(same, "\"%.100s\" is in the place of \"%.100s\"", found, expected);
}

void expect_model(const char *arguments, double intercept, double u, double v) {
    const char *shown = run(0, arguments).out;
    const double error = fabs(csv_number(shown, "(intercept)", 1) - intercept) +
                         fabs(csv_number(shown, "u", 1) - u) + fabs(csv_number(shown, "v", 1) - v);
    cr_expect(error < 1e-6, "%s gave %s, not %g, %g and %g", arguments, shown, intercept, u, v);
}

static double largest_difference(const lassogrid_solutions *a, const lassogrid_solutions *b) {
    double *row = calloc((size_t)a->n_features + 1, sizeof *row), largest = 0;
    for (int64_t i = 0; row && i < a->n_lambdas * a->n_outputs; i++) {
        memset(row, 0, (size_t)a->n_features * sizeof *row);
        for (int64_t k = a->coef_start[i]; k < a->coef_start[i + 1]; k++) {
            row[a->coef_feature[k]] = a->coef_value[k];
        }
        for (int64_t k = b->coef_start[i]; k < b->coef_start[i + 1]; k++) {
            row[b->coef_feature[k]] -= b->coef_value[k];
        }
        for (int64_t j = 0; j < a->n_features; j++) {
            largest = fabs(row[j]) <= largest ? largest : fabs(row[j]);
        }
    }
    cr_assert(row);
    free(row);
    return largest;
}

void expect_same_result(const char *found, const char *expected) {
    lassogrid_error error = {0};
    lg_saved_result a, b;
    cr_assert(lg_result_read(found, &a, &error) & lg_result_read(expected, &b, &error), "%s",
              error.message);
    cr_assert(a.kind == b.kind && a.folders.count == b.folders.count);
    for (int64_t k = 0; k < a.folders.count; k++) {
        lg_pathname own, other;
        cr_assert(lg_make_pathname(&own, &error, "%s/%s", found, a.folders.items[k]) &&
                  lg_make_pathname(&other, &error, "%s/%s", expected, b.folders.items[k]));
        expect_same_result(own.text, other.text);
    }
    cr_assert(a.models.n_lambdas == b.models.n_lambdas &&
              a.models.n_features == b.models.n_features);
    for (int column = 0; column < LG_SAVED_COLUMNS; column++) {
        const double *x = a.columns[column], *y = b.columns[column];
        cr_assert(!x == !y);
        for (int64_t i = 0; x && y && i < a.models.n_lambdas; i++) {
            if (!(fabs(x[i] - y[i]) <= 1e-6 * (1 + fabs(y[i])))) {
                cr_assert_fail("%s, row %d, column %d: %g, not %g", found, (int)i, column, x[i],
                               y[i]);
            }
        }
    }
    const double difference = largest_difference(&a.models, &b.models);
    cr_expect(difference < 1e-5, "%s is %g from %s", found, difference, expected);
    lg_saved_result_free(&a);
    lg_saved_result_free(&b);
}

double matrix_element(const lassogrid_matrix *matrix, int64_t row, int64_t column) {
    const int64_t k = row * matrix->row_stride + column * matrix->col_stride;
    if (matrix->type == LASSOGRID_INT8 || matrix->type == LASSOGRID_UINT8) {
        const uint8_t byte = ((const uint8_t *)matrix->data)[k];
        return matrix->type == LASSOGRID_INT8 ? (int8_t)byte : byte;
    }
    return matrix->type == LASSOGRID_FLOAT32 ? ((const float *)matrix->data)[k]
                                             : ((const double *)matrix->data)[k];
}

static double sparse_element(const lassogrid_matrix *matrix, int64_t row, int64_t column) {
    const int64_t *start = matrix->start, *index = matrix->index;
    double sum = 0;
    for (int64_t k = start[column]; k < start[column + 1]; k++) {
        sum += index[k] == row ? ((const double *)matrix->data)[k] : 0;
    }
    return sum;
}

void expect_matrix(const lassogrid_matrix *matrix, int64_t rows, int64_t cols,
                   const double *values) {
    cr_assert(matrix->rows == rows && matrix->cols == cols, "the matrix is %d × %d",
              (int)matrix->rows, (int)matrix->cols);
    for (int64_t k = 0; k < rows * cols; k++) {
        const double value = (matrix->layout == LASSOGRID_DENSE ? matrix_element : sparse_element)(
            matrix, k / cols, k % cols);
        if (value != values[k]) {
            cr_assert_fail("element %d is %g, not %g", (int)k, value, values[k]);
        }
    }
}

void expect_strings(const lg_strings *list, const char *joined) {
    char text[1000] = "";
    for (int64_t k = 0; k < list->count; k++) {
        const size_t used = strlen(text);
        (void)snprintf(text + used, sizeof text - used, "%s%s", k ? " " : "", list->items[k]);
    }
    cr_expect(strcmp(text, joined) == 0, "the list is \"%s\", not \"%s\"", text, joined);
}

lg_dataset read_dataset(lg_data_request request) {
    lassogrid_error error = {0};
    lg_dataset data;
    cr_assert(lg_dataset_read(&request, &data, &error), "%s", error.message);
    return data;
}

void need_fixtures(void) {
    cr_assert(symlink(setting("LASSOGRID_TEST_FIXTURES", LG_FIXTURES), "fixtures") == 0);
}

void need_real_data(void) {
    const char *folder = getenv("LASSOGRID_DATA");
    if (folder && exists(folder)) {
        cr_assert(symlink(folder, "data") == 0);
    } else {
        cr_skip_test("LASSOGRID_DATA does not name the folder of real data sets");
    }
}
