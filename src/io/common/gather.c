#include "io/common/gather.h"

#include "io/common/disk.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum {
    RESIDENT_BYTES = 4 << 20, /* of a mapped file, that a pass keeps */
    LONGEST_RUN = 28          /* calls, which fit in a word beside a byte's worth */
};

void lg_forget_lines(const lg_held_matrix *matrix, int64_t done, int64_t line_bytes) {
    if (done % (1 + RESIDENT_BYTES / lg_imax(line_bytes, 1)) == 0) {
        lg_file_forget(&matrix->file, matrix->file.start, matrix->file.end);
    }
}

/* The disk's room is claimed first, since writing to a map cannot report that it is full. */
static char *map_temporary_file(lg_file *file, int64_t bytes, lassogrid_error *error) {
    const char *given = getenv("TMPDIR"), *folder = given && *given ? given : "/tmp";
    lg_pathname path;
    if (!lg_make_pathname(&path, error, "%s/lassogrid-XXXXXX", folder)) {
        return NULL;
    }
    const int descriptor = mkostemp(path.text, O_CLOEXEC);
    const bool has_room = descriptor >= 0 && unlink(path.text) == 0 &&
                          (errno = posix_fallocate(descriptor, 0, bytes)) == 0;
    char *start = has_room
                      ? mmap(NULL, (size_t)bytes, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0)
                      : MAP_FAILED;
    if (start == MAP_FAILED) {
        lg_fail_errno(error, "keep within --memory by copying the rows and columns in use to",
                      folder);
    } else {
        *file = (lg_file){"a temporary file", start, start + bytes, .mapped = true};
    }
    if (descriptor >= 0) {
        close(descriptor);
    }
    return (char *)file->start;
}

static int64_t listed(lg_lines_wanted lines, int64_t k) { return lines.list ? lines.list[k] : k; }

/* Each size is a constant, so no call is made. */
static void copy_value(char *to, const char *from, int64_t size) {
    if (size == sizeof(double)) {
        memcpy(to, from, sizeof(double));
    } else if (size == sizeof(float)) {
        memcpy(to, from, sizeof(float));
    } else {
        *to = *from;
    }
}

static void gather_values(char *to, const char *line, int64_t step, int64_t size,
                          lg_lines_wanted along) {
    for (int64_t k = 0; k < along.count; k++) {
        if (listed(along, k) >= 0) {
            copy_value(to + k * size, line + listed(along, k) * step * size, size);
        }
    }
}

/* Neighbouring rows, whose calls are moved together. The list ends with a count of 0. */
typedef struct {
    int64_t first;
    int count;
} run;

static run *list_runs(lg_lines_wanted rows, lassogrid_error *error) {
    run *runs = lg_allocate_zeroed(1, rows.count + 1, sizeof *runs, error), *last = runs;
    for (int64_t k = 0; runs && k < rows.count; k++) {
        last +=
            k > 0 && (listed(rows, k) != last->first + last->count || last->count == LONGEST_RUN);
        last->first = last->count++ ? last->first : listed(rows, k);
    }
    return runs;
}

/* Both columns have a word to spare at their ends. */
static void gather_calls(char *to, const char *from, const run *runs) {
    uint64_t pending = 0, word;
    for (uint64_t bits = 0; runs->count; runs++) {
        const uint64_t first = (uint64_t)runs->first;
        memcpy(&word, from + first / LG_CALLS_PER_BYTE, sizeof word);
        word >>= first % LG_CALLS_PER_BYTE * LG_CALL_BITS;
        pending |= (word & ((UINT64_C(1) << runs->count * LG_CALL_BITS) - 1)) << bits;
        memcpy(to, &pending, sizeof pending);
        bits += (uint64_t)runs->count * LG_CALL_BITS;
        to += bits / 8;
        pending >>= bits / 8 * 8;
        bits %= 8;
    }
}

static bool copy_calls(const lg_held_matrix *from, lg_lines_wanted rows, lg_lines_wanted columns,
                       lg_held_matrix *to, lassogrid_error *error) {
    const int64_t given = lg_storage_of(&from->view).rows, kept = lg_storage_of(&to->view).rows;
    const int64_t padded = given + (int64_t)sizeof(uint64_t);
    run *runs = list_runs(rows, error);
    char *room = lg_allocate_zeroed(2, padded, 1, error);
    to->view.fill = to->fill = lg_allocate_zeroed(1, columns.count, sizeof *to->fill, error);
    const bool ok = runs && room && to->fill;
    for (int64_t j = 0; ok && j < columns.count; j++) {
        if (listed(columns, j) >= 0) {
            memcpy(room, lg_address_of(&from->view, 0, listed(columns, j)), (size_t)given);
            gather_calls(room + padded, room, runs);
            memcpy((char *)lg_address_of(&to->view, 0, j), room + padded, (size_t)kept);
            to->fill[j] = from->view.fill[listed(columns, j)];
        }
        lg_forget_lines(from, j + 1, given);
        lg_forget_lines(to, j + 1, given);
    }
    free(runs);
    free(room);
    return ok;
}

static void copy_lines(const lg_held_matrix *from, lg_lines_wanted lines, lg_lines_wanted along,
                       bool by_rows, const lg_held_matrix *to) {
    const lassogrid_matrix *x = &from->view;
    const int64_t size = lg_value_bytes(x), pitch = by_rows ? x->row_stride : x->col_stride;
    for (int64_t k = 0; k < lines.count; k++) {
        if (listed(lines, k) >= 0) {
            gather_values((char *)to->view.data + k * along.count * size,
                          (const char *)x->data + listed(lines, k) * pitch * size,
                          by_rows ? x->col_stride : x->row_stride, size, along);
        }
        lg_forget_lines(from, k + 1, pitch * size);
        lg_forget_lines(to, k + 1, pitch * size);
    }
}

bool lg_gather_matrix(lg_held_matrix *matrix, lg_lines_wanted rows, lg_lines_wanted columns,
                      lassogrid_error *error) {
    const lassogrid_matrix *x = &matrix->view;
    const bool has_calls = x->type == LASSOGRID_BED;
    const bool by_rows = !has_calls && x->col_stride <= x->row_stride;
    const int64_t height = lg_round_up(rows.count, has_calls ? LG_CALLS_PER_BYTE : 1);
    lg_held_matrix copy = {{NULL, x->type, rows.count, columns.count,
                            .row_stride = by_rows ? columns.count : 1,
                            .col_stride = by_rows ? 1 : height},
                           .memory = matrix->memory};
    const int64_t bytes = (int64_t)lg_matrix_bytes(&copy.view);
    if (matrix->file.mapped && matrix->memory > 0 && bytes > matrix->memory / 2) {
        copy.view.data = map_temporary_file(&copy.file, bytes, error);
    } else {
        copy.view.data = copy.allocation = lg_allocate_zeroed(1, bytes, 1, error);
    }
    const bool ok =
        copy.view.data && (!has_calls || copy_calls(matrix, rows, columns, &copy, error));
    if (ok && !has_calls) {
        copy_lines(matrix, by_rows ? rows : columns, by_rows ? columns : rows, by_rows, &copy);
    }
    lg_release_matrix(matrix);
    *matrix = copy;
    return ok;
}
