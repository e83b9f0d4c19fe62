#include "io/array/npz.h"
#include "io/common/cells.h"
#include "io/common/disk.h"
#include "io/common/numbers.h"
#include "io/dataset/dataset.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

enum {
    BLOCK_VALUES = 1 << 16, /* formatted by one thread at a time: a few milliseconds */
    BLOCK_BYTES = 1 << 24   /* written between looks at the stop flag */
};

static bool has_ending(const char *path, const char *ending) {
    const char *dot = strrchr(path, '.');
    return dot && strcasecmp(dot, ending) == 0;
}

static lg_array array_of(const lassogrid_matrix *matrix, int dimensions) {
    lg_array array = lg_vector('f', sizeof(double), matrix->rows, matrix->data);
    array.dimensions = dimensions;
    array.cols = matrix->cols;
    return array;
}

/* Formats cells [first, last) of the table whose rows are X's with y at the end. */
static size_t format_cells(const lg_dataset *data, int64_t first, int64_t last, char *text) {
    const double *x = data->x.view.data, *y = data->y.view.data;
    const int64_t cols = data->x.view.cols, targets = data->y.view.cols, width = cols + targets;
    char *at = text;
    for (int64_t k = first; k < last; k++) {
        const int64_t i = k / width, j = k % width;
        at = lg_format_double(at, j < cols ? x[i * cols + j] : y[i * targets + j - cols]);
        *at++ = j + 1 < width ? ',' : '\n';
    }
    return (size_t)(at - text);
}

static bool write_csv(FILE *stream, const lg_dataset *data, const lg_data_output *output,
                      lassogrid_error *error) {
    for (int64_t j = 0; j < data->features.count; j++) {
        lg_write_text_cell(stream, data->features.items[j]);
        fputc(',', stream);
    }
    for (int64_t t = 0; t < data->target.count; t++) {
        lg_write_text_cell(stream, data->target.items[t]);
        fputc(t + 1 < data->target.count ? ',' : '\n', stream);
    }

    const int64_t cells = data->x.view.rows * (data->x.view.cols + data->y.view.cols);
    const int threads = (int)lg_imin(lg_file_threads(output->threads), cells / BLOCK_VALUES + 1);
    char *buffers = lg_allocate_zeroed(threads, BLOCK_VALUES, LG_NUMBER_SIZE, error);
    if (!buffers) {
        return false;
    }
    /* Blocks are written in order, so a buffer is free again `threads` blocks later. */
#pragma omp parallel for ordered schedule(static, 1) num_threads(threads)
    for (int64_t first = 0; first < cells; first += BLOCK_VALUES) {
        char *text = buffers + first / BLOCK_VALUES % threads * BLOCK_VALUES * LG_NUMBER_SIZE;
        const int64_t last = *output->stop ? first : lg_imin(first + BLOCK_VALUES, cells);
        const size_t length = format_cells(data, first, last, text);
#pragma omp ordered
        fwrite(text, 1, length, stream);
    }
    free(buffers);
    return true;
}

static void write_npy(FILE *stream, lg_array array, const lg_data_output *output) {
    char header[LG_NPY_HEADER_SIZE];
    lg_npy_header(&array, header);
    fwrite(header, 1, sizeof header, stream);
    const int64_t bytes = lg_array_bytes(&array);
    for (int64_t at = 0; at < bytes && !*output->stop; at += BLOCK_BYTES) {
        fwrite((const char *)array.data + at, 1, (size_t)lg_imin(BLOCK_BYTES, bytes - at), stream);
    }
}

static bool y_path_for(const char *npy_path, lg_pathname *y_path, lassogrid_error *error) {
    return lg_make_pathname(y_path, error, "%.*s.y.npy", (int)(strrchr(npy_path, '.') - npy_path),
                            npy_path);
}

static bool check_free(const char *path, bool force, lassogrid_error *error) {
    return force || !lg_exists(path) || lg_refuse(error, "%s exists; --force replaces it", path);
}

bool lg_data_output_check(const lg_data_output *output, lassogrid_error *error) {
    const char *path = output->path;
    if (!path) {
        return true;
    }
    lg_pathname y_path;
    if (has_ending(path, ".npy")) {
        return check_free(path, output->force, error) && y_path_for(path, &y_path, error) &&
               check_free(y_path.text, output->force, error);
    }
    if (has_ending(path, ".csv") || has_ending(path, ".npz")) {
        return check_free(path, output->force, error);
    }
    return lg_refuse(error, "%s must end in .csv, .npy or .npz", path);
}

static bool is_flushed(const lg_draft *draft, lassogrid_error *error) {
    return (fflush(draft->stream) == 0 && !ferror(draft->stream)) ||
           lg_fail_errno(error, "write", draft->path);
}

/* The earlier y goes first, so that a new X never lies beside it. */
static bool write_pair(lg_draft *x, const lg_npz_entry arrays[2], const lg_data_output *output,
                       lassogrid_error *error) {
    lg_pathname y_path;
    lg_draft y;
    if (!y_path_for(x->path, &y_path, error) || !lg_draft_begin(&y, y_path.text, error)) {
        return lg_draft_end(x, false, error);
    }
    write_npy(x->stream, arrays[0].array, output);
    write_npy(y.stream, arrays[1].array, output);
    lg_take_access(y.partial.text, y.path);
    const bool written =
        lg_not_stopped(output->stop, error) && is_flushed(x, error) && is_flushed(&y, error) &&
        (unlink(y.path) == 0 || errno == ENOENT || lg_fail_errno(error, "replace", y.path));
    return lg_draft_end(&y, lg_draft_end(x, written, error), error);
}

bool lg_dataset_write(const lg_dataset *data, const lg_data_output *output,
                      lassogrid_error *error) {
    const char *path = output->path;
    if (!path) {
        return write_csv(stdout, data, output, error) && lg_not_stopped(output->stop, error);
    }
    lg_draft draft;
    if (!lg_data_output_check(output, error) || !lg_draft_begin(&draft, path, error)) {
        return false;
    }
    const lg_npz_entry arrays[] = {{"X", array_of(&data->x.view, 2)},
                                   {"y", array_of(&data->y.view, data->y.view.cols > 1 ? 2 : 1)}};
    if (has_ending(path, ".npy")) {
        return write_pair(&draft, arrays, output, error);
    }
    const bool written = has_ending(path, ".npz")
                             ? lg_npz_write(draft.partial.text, arrays, 2, output->stop, error)
                             : write_csv(draft.stream, data, output, error);
    return lg_draft_end(&draft, written && lg_not_stopped(output->stop, error), error);
}
