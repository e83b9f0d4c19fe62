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
    MOST_ARRAYS = 3,        /* X, y and the events */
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

static int64_t width_of(const lg_dataset *data) {
    return data->x.view.cols + data->y.view.cols + data->sides[LG_EVENT].view.cols;
}

/* Formats cells [first, last) of the table whose rows are X's with y and any event at the end. */
static size_t format_cells(const lg_dataset *data, int64_t first, int64_t last, char *text) {
    const double *x = data->x.view.data, *y = data->y.view.data;
    const double *event = data->sides[LG_EVENT].view.data;
    const int64_t cols = data->x.view.cols, targets = data->y.view.cols, width = width_of(data);
    char *at = text;
    for (int64_t k = first; k < last; k++) {
        const int64_t i = k / width, j = k % width;
        const bool is_event = event && j == width - 1;
        at = lg_format_double(at, is_event   ? event[i]
                                  : j < cols ? x[i * cols + j]
                                             : y[i * targets + j - cols]);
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
        fputs(t + 1 < data->target.count        ? ","
              : data->sides[LG_EVENT].view.data ? ",event\n"
                                                : "\n",
              stream);
    }

    const int64_t cells = data->x.view.rows * width_of(data);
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

static bool path_beside(const char *npy_path, const char *array, lg_pathname *path,
                        lassogrid_error *error) {
    return lg_make_pathname(path, error, "%.*s.%s.npy", (int)(strrchr(npy_path, '.') - npy_path),
                            npy_path, array);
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
        return check_free(path, output->force, error) && path_beside(path, "y", &y_path, error) &&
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

/* Each array after X has a file beside it. The earlier such files go first, so that a new X never
 * lies beside them. */
static bool write_files(const lg_draft *x, const lg_npz_entry *arrays, int count,
                        const lg_data_output *output, lassogrid_error *error) {
    lg_pathname paths[MOST_ARRAYS];
    lg_draft drafts[MOST_ARRAYS] = {*x};
    int begun = 1;
    while (begun < count && path_beside(x->path, arrays[begun].name, &paths[begun], error) &&
           check_free(paths[begun].text, output->force, error) &&
           lg_draft_begin(&drafts[begun], paths[begun].text, error)) {
        begun++;
    }
    bool ok = begun == count;
    for (int k = 0; ok && k < count; k++) {
        write_npy(drafts[k].stream, arrays[k].array, output);
        ok = lg_not_stopped(output->stop, error) && is_flushed(&drafts[k], error);
    }
    for (int k = 1; ok && k < count; k++) {
        const char *path = drafts[k].path;
        lg_take_access(drafts[k].partial.text, path);
        ok = unlink(path) == 0 || errno == ENOENT || lg_fail_errno(error, "replace", path);
    }
    for (int k = 0; k < begun; k++) {
        ok = lg_draft_end(&drafts[k], ok, error);
    }
    return ok;
}

static bool write_values(const lg_dataset *data, const lg_data_output *output,
                         lassogrid_error *error) {
    const char *path = output->path;
    lg_draft draft;
    if (!lg_draft_begin(&draft, path, error)) {
        return false;
    }
    const lg_npz_entry arrays[] = {{"X", array_of(&data->x.view, 2)},
                                   {"y", array_of(&data->y.view, data->y.view.cols > 1 ? 2 : 1)},
                                   {"event", array_of(&data->sides[LG_EVENT].view, 1)}};
    const int count = MOST_ARRAYS - !data->sides[LG_EVENT].view.data;
    if (has_ending(path, ".npy")) {
        return write_files(&draft, arrays, count, output, error);
    }
    const bool written = has_ending(path, ".npz")
                             ? lg_npz_write(draft.partial.text, arrays, count, output->stop, error)
                             : write_csv(draft.stream, data, output, error);
    return lg_draft_end(&draft, written && lg_not_stopped(output->stop, error), error);
}

static bool write_with_groups(const lg_dataset *data, const lg_data_output *output,
                              lassogrid_error *error) {
    lg_pathname path;
    lg_draft draft;
    if (!lg_make_pathname(&path, error, "%.*s" LG_GROUPS_ENDING,
                          (int)(strrchr(output->path, '.') - output->path), output->path) ||
        !check_free(path.text, output->force, error) || !lg_draft_begin(&draft, path.text, error)) {
        return false;
    }
    for (int64_t j = 0; j < data->features.count; j++) {
        lg_write_text_cell(draft.stream,
                           lg_group_name(&data->encodings.grouping, &data->features, j));
        fputc('\n', draft.stream);
    }
    return lg_draft_end(&draft, is_flushed(&draft, error) && write_values(data, output, error),
                        error);
}

bool lg_dataset_write(const lg_dataset *data, const lg_data_output *output,
                      lassogrid_error *error) {
    if (!output->path) {
        return write_csv(stdout, data, output, error) && lg_not_stopped(output->stop, error);
    }
    return lg_data_output_check(output, error) &&
           (data->encodings.grouping.count ? write_with_groups : write_values)(data, output, error);
}
