#include "io/frame/frame.h"

#include "io/array/scipy.h"
#include "io/common/gzip.h"
#include "io/common/numbers.h"
#include "io/common/unicode.h"
#include "io/frame/foreign.h"
#include "io/frame/plink.h"
#include "io/table/transpose.h"

#include <stdlib.h>
#include <string.h>

enum { BINARY_PROBE_BYTES = 4096 };

static bool hold_array(lg_held_matrix *matrix, const lg_array *array, lassogrid_error *error) {
    if (array->rows == 0 || array->cols == 0) {
        return lg_refuse(error, "%s holds an empty array, of %lld × %lld values", matrix->file.path,
                         (long long)array->rows, (long long)array->cols);
    }
    const bool ok = lg_array_to_matrix(array, &matrix->view, &matrix->allocation, error);
    if (matrix->allocation) {
        lg_file_close(&matrix->file);
    }
    return ok;
}

/* Moves `file` into the matrix. */
static bool read_npy(lg_file *file, lg_held_matrix *matrix, lassogrid_error *error) {
    matrix->file = *file;
    *file = (lg_file){0};
    lg_array array;
    return lg_npy_parse(&matrix->file, &array, error) && hold_array(matrix, &array, error);
}

static bool read_array(const lg_npz *npz, const char *name, lg_held_matrix *matrix,
                       lassogrid_error *error) {
    if (lg_npz_has(npz, name)) {
        lg_array array;
        return lg_npz_read(npz, name, &matrix->file, &array, error) &&
               hold_array(matrix, &array, error);
    }
    if (lg_npz_is_sparse(npz)) {
        return strcmp(name, "X") == 0
                   ? lg_npz_read_sparse(npz, matrix, error)
                   : lg_refuse(
                         error,
                         "%s holds a sparse matrix and no %s; give that in a file of its own%s",
                         npz->path, name, strcmp(name, "y") ? "" : ", with --y FILE");
    }
    return lg_refuse(
        error,
        "%s holds no array named %s; save arrays with numpy.savez(file, X=X, y=y), and "
        "spreadsheets (.xlsx, .ods) as CSV, and unpack other zip files",
        npz->path, name);
}

static bool number_columns(lg_frame *frame, lassogrid_error *error) {
    lg_schema *columns = &frame->columns;
    const int64_t count = frame->values[LG_COLUMN_FEATURE].view.cols;
    columns->items = lg_allocate_zeroed(1, count, sizeof *columns->items, error);
    return columns->items && lg_add_default_names(&columns->names, count, error);
}

static bool open_table(lg_frame *frame, const lg_frame_settings *settings, lassogrid_error *error) {
    lg_schema *columns = &frame->columns;
    bool names_rows = false;
    if (settings->transpose) {
        if (!lg_transpose_text(&frame->file, &names_rows, settings->notes, error)) {
            return false;
        }
        if (asprintf(&frame->title, "%s (transposed)", columns->path) < 0) {
            frame->title = NULL;
            return lg_out_of_memory(error);
        }
        columns->path = frame->file.path = frame->title;
        frame->is_transposed = true;
    }
    if (!lg_table_open(&frame->table, &frame->file, settings->header, columns, settings->notes,
                       error)) {
        return false;
    }
    if (names_rows && columns->named) {
        columns->row_names = true;
        columns->items[0].role = LG_COLUMN_IGNORED;
    }
    return lg_read_plink_header(frame, settings->notes, error);
}

/* Of a file's matrix, which has just been read. */
static bool finish_array(lg_frame *frame, const lg_frame_settings *settings,
                         lassogrid_error *error) {
    frame->values[LG_COLUMN_FEATURE].memory = settings->memory;
    return (!settings->transpose ||
            lg_transpose_matrix(&frame->values[LG_COLUMN_FEATURE], error)) &&
           number_columns(frame, error);
}

static bool open_text(lg_frame *frame, const lg_frame_settings *settings, lassogrid_error *error) {
    const lg_file *file = &frame->file;
    lg_held_matrix *whole = &frame->values[LG_COLUMN_FEATURE];
    if (!lg_check_not_foreign(file, error) ||
        (settings->encoding && !lg_decode(&frame->file, settings->encoding, error))) {
        return false;
    }
    if (memchr(file->start, '\0', (size_t)lg_imin(file->end - file->start, BINARY_PROBE_BYTES))) {
        return lg_refuse(error,
                         "%s is not a table in UTF-8 text, a .npy file or a .npz file; if it is "
                         "text, " LG_ENCODING_HINT,
                         file->path);
    }
    if (!lg_check_line_lengths(file, error)) {
        return false;
    }
    if (lg_is_matrix_market(file)) {
        return lg_read_matrix_market(file, whole, error) && finish_array(frame, settings, error);
    }
    if (lg_is_libsvm(file)) {
        lg_libsvm_shape shape = settings->shape;
        const bool ok = lg_read_libsvm(file, &shape, whole, &frame->own_y, settings->notes, error);
        frame->index_base = shape.base;
        return ok &&
               (!settings->transpose ||
                lg_refuse(error, "--transpose: %s is a LIBSVM file, whose lines are rows",
                          file->path)) &&
               number_columns(frame, error);
    }
    return open_table(frame, settings, error);
}

bool lg_frame_open(lg_frame *frame, const char *path, const lg_frame_settings *settings,
                   lassogrid_error *error) {
    *frame = (lg_frame){.columns.path = lg_file_title(path)};
    lg_file *file = &frame->file;
    lg_held_matrix *whole = &frame->values[LG_COLUMN_FEATURE];
    if (!lg_file_open(file, path, error) ||
        (lg_file_starts_with(file, LG_GZIP_MAGIC) && !lg_gunzip(file, error))) {
        return false;
    }
    if (lg_file_starts_with(file, LG_NPY_MAGIC)) {
        return read_npy(file, whole, error) && finish_array(frame, settings, error);
    }
    if (lg_file_starts_with(file, LG_NPZ_MAGIC)) {
        return lg_npz_open(&frame->npz, file, error) &&
               read_array(&frame->npz, settings->array, whole, error) &&
               finish_array(frame, settings, error);
    }
    return (lg_file_starts_with(file, LG_BED_MAGIC) ? lg_open_bed : open_text)(frame, settings,
                                                                               error);
}

bool lg_frame_open_array(lg_frame *frame, const lg_npz *npz, const char *name,
                         lassogrid_error *error) {
    *frame = (lg_frame){.columns.path = npz->path};
    return read_array(npz, name, &frame->values[LG_COLUMN_FEATURE], error) &&
           number_columns(frame, error);
}

bool lg_frame_open_matrix(lg_frame *frame, const char *path, lg_held_matrix *matrix,
                          lassogrid_error *error) {
    *frame = (lg_frame){.columns.path = path, .values[LG_COLUMN_FEATURE] = lg_move_matrix(matrix)};
    return number_columns(frame, error);
}

void lg_frame_close(lg_frame *frame) {
    for (int role = 0; role < LG_USED_ROLES; role++) {
        lg_release_matrix(&frame->values[role]);
    }
    lg_release_matrix(&frame->own_y);
    free(frame->table.empty_runs.items);
    lg_strings_free(&frame->row_names);
    lg_strings_free(&frame->families);
    lg_alleles_free(&frame->alleles);
    lg_vocabulary_free(&frame->words);
    lg_schema_free(&frame->columns);
    lg_npz_close(&frame->npz);
    lg_file_close(&frame->file);
    free(frame->title);
}

/* Turns the numbers of an array's column into words, as a table would have spelt them. */
static bool spell_column(lg_frame *frame, lg_variable *column, lassogrid_error *error) {
    const lg_held_matrix *matrix = &frame->values[column->role];
    for (int64_t i = 0; i < matrix->view.rows; i++) {
        double *cell = (double *)matrix->allocation + i * matrix->view.cols + column->slot;
        const lg_number number = lg_number_as_label(*cell);
        const int64_t word =
            lg_vocabulary_add(&frame->words, number.text, strlen(number.text), error);
        if (word < 0) {
            return false;
        }
        *cell = lg_word_cell(word);
    }
    column->has_words = true;
    return true;
}

static bool take_role(lg_frame *frame, lg_variable_role role, lassogrid_error *error) {
    const lg_schema *columns = &frame->columns;
    const int64_t count = columns->width[role];
    lg_held_matrix *whole = &frame->values[LG_COLUMN_FEATURE], copy = {0};
    int64_t *list = lg_schema_with_role(columns, role, error);
    bool text = false;
    for (int64_t k = 0; list && k < count; k++) {
        text |= columns->items[list[k]].as_text;
    }
    bool ok = list != NULL;
    if (ok && role == LG_COLUMN_FEATURE && !text) {
        ok = lg_keep_columns(whole, list, count, error);
    } else if (ok && role == LG_COLUMN_FEATURE && whole->view.layout != LASSOGRID_DENSE) {
        ok = lg_refuse(error, "%s holds a sparse matrix, whose columns cannot be categorical",
                       columns->path);
    } else if (ok && role == LG_COLUMN_TARGET && count > 1 && count == whole->view.cols &&
               whole->view.layout == LASSOGRID_DENSE) {
        frame->values[role] = lg_move_matrix(whole); /* they may be larger than memory */
    } else if (ok) {
        ok = lg_copy_columns(&whole->view, list, count, &copy, error);
        lg_release_matrix(&frame->values[role]);
        frame->values[role] = copy;
    }
    for (int64_t k = 0; ok && k < count; k++) {
        lg_variable *column = &columns->items[list[k]];
        ok = !column->as_text || spell_column(frame, column, error);
    }
    free(list);
    return ok;
}

static bool split_array(lg_frame *frame, lassogrid_error *error) {
    bool ok = true;
    for (int role = LG_USED_ROLES - 1; ok && role >= LG_COLUMN_FEATURE; role--) {
        ok = !frame->columns.width[role] || take_role(frame, role, error);
    }
    return ok;
}

bool lg_frame_fill(lg_frame *frame, const lg_frame_settings *settings, lassogrid_error *error) {
    const bool read =
        frame->table.file
            ? lg_table_read(&frame->table, &frame->columns, settings->threads, frame->values,
                            &frame->words, settings->notes, settings->faults, error)
            : split_array(frame, error);
    if (read) {
        lg_fill_raw_calls(frame, settings->for_model);
    }
    return read && lg_resolve_words(frame, settings, error);
}
