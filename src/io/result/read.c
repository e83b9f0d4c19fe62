#include "io/result/read.h"
#include "io/array/npz.h"
#include "io/common/json.h"
#include "io/common/numbers.h"
#include "io/common/watch.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

static bool fail_damaged(const char *path, const char *name, const char *cause,
                         lassogrid_error *error) {
    return lg_refuse(error, "%s/%s is damaged: %s", path, name, cause);
}

/* `full` must outlive the file. */
static bool open_file(const char *path, const char *name, lg_pathname *full, lg_file *file,
                      lassogrid_error *error) {
    *file = (lg_file){0};
    return lg_make_pathname(full, error, "%s/%s", path, name) &&
           lg_file_open(file, full->text, error);
}

static bool check_format(const char *path, json_t *summary, lassogrid_error *error) {
    const char *program = NULL;
    json_int_t format = 0;
    if (json_unpack(summary, "{s:s, s:I}", "program", &program, "format", &format) != 0 ||
        strcmp(program, "lassogrid") != 0 || format < 1) {
        return lg_refuse(error, "%s is not a lassogrid result folder", path);
    }
    return format <= LG_LATEST_FORMAT ||
           lg_refuse(error,
                     "%s has format %lld, but this lassogrid reads only up to %d; use a newer one",
                     path, (long long)format, LG_LATEST_FORMAT);
}

bool lg_load_summary(const char *path, json_t **summary, lassogrid_error *error) {
    lg_pathname full;
    lg_file file;
    json_error_t cause;
    *summary = NULL;
    bool ok = open_file(path, LG_SUMMARY_FILE, &full, &file, error);
    if (ok) {
        errno = 0;
        *summary = json_loadb(file.start, (size_t)(file.end - file.start), 0, &cause);
        ok = *summary          ? check_format(path, *summary, error)
             : errno == ENOMEM ? lg_out_of_memory(error)
                               : fail_damaged(path, LG_SUMMARY_FILE, cause.text, error);
    }
    lg_file_close(&file);
    return ok;
}

static const json_t *member(const json_t *summary, const char *section, const char *key) {
    return json_object_get(json_object_get(summary, section), key);
}

/* Loads the summary, or for several l1_ratios that of the best. */
static bool find_models(const char *path, lg_saved_result *result, json_t **summary,
                        lassogrid_error *error) {
    if (!lg_make_pathname(&result->path, error, "%s", path) ||
        !lg_load_summary(path, summary, error)) {
        return false;
    }
    const char *best = json_string_value(json_object_get(*summary, "best"));
    if (!best) {
        return true;
    }
    result->is_best_mix = true;
    if (!lg_make_pathname(&result->path, error, "%s/%s", path, best)) {
        return false;
    }
    json_decref(*summary);
    return lg_load_summary(result->path.text, summary, error);
}

static bool read_names(const lg_saved_result *result, const json_t *summary, const char *key,
                       lg_strings *names, lassogrid_error *error) {
    return lg_json_read_strings(json_object_get(summary, key), names, error) ||
           fail_damaged(result->path.text, LG_SUMMARY_FILE, "a name is not text", error);
}

static bool read_targets(lg_saved_result *result, const json_t *summary, lassogrid_error *error) {
    const char *one = json_string_value(member(summary, "data", "target"));
    const bool is_listed = result->kind == LG_SAVED_KEPT || result->kind == LG_SAVED_FOLDERS ||
                           (result->is_joint && !one);
    return (is_listed ? read_names(result, summary, "targets", &result->targets, error)
                      : !one || lg_strings_take(&result->targets, strdup(one), error)) &&
           (result->targets.count > 0 ||
            fail_damaged(result->path.text, LG_SUMMARY_FILE, "it names no target", error));
}

static bool read_folders(lg_saved_result *result, const json_t *summary, lassogrid_error *error) {
    result->kind = LG_SAVED_FOLDERS;
    return read_targets(result, summary, error) &&
           read_names(result, summary, "folders", &result->folders, error) &&
           (result->folders.count == result->targets.count ||
            fail_damaged(result->path.text, LG_SUMMARY_FILE, "it lacks a folder for each target",
                         error));
}

static bool read_problem(lg_saved_result *result, const json_t *summary, lassogrid_error *error) {
    const json_t *about = json_object_get(summary, "data");
    lg_saved_data *data = &result->data;
    const int ties = lg_json_choice(member(summary, "settings", "ties"), lg_ties_names);
    const int measure = lg_json_choice(member(summary, "validation", "measure"), lg_measure_names);
    result->ties = (lassogrid_ties)ties;
    result->measure = (lassogrid_measure)measure;
    result->separated = json_integer_value(member(summary, "solved_by", "separated"));
    data->rows = json_integer_value(json_object_get(about, "rows"));
    data->is_transposed = json_is_true(json_object_get(about, "transposed"));
    data->dropped_rows = json_integer_value(json_object_get(about, "dropped_rows"));
    const bool has_families = result->kind == LG_SAVED_PATH || result->kind == LG_SAVED_STABILITY;
    const lassogrid_family family = result->encodings.response.family;
    return ((ties >= 0 && measure >= 0 &&
             (has_families || (family == LASSOGRID_GAUSSIAN && !result->is_joint)) &&
             (family < LASSOGRID_MULTINOMIAL || !lg_outputs_are_targets(result))) ||
            fail_damaged(result->path.text, LG_SUMMARY_FILE,
                         "its family, ties, measure or joint cannot be", error)) &&
           lg_json_copy_text(json_object_get(about, "file"), &data->file, error) &&
           lg_json_copy_text(json_object_get(about, "covariates_file"), &data->covariates_file,
                             error) &&
           lg_json_copy_text(json_object_get(about, "encoding"), &data->encoding, error) &&
           lg_json_copy_text(json_object_get(about, "y_file"), &data->y_file, error) &&
           lg_json_copy_text(json_object_get(about, "weights"), &data->weights, error) &&
           lg_json_copy_text(json_object_get(about, "weights_file"), &data->weights_file, error);
}

static bool read_summary(lg_saved_result *result, const json_t *summary, lassogrid_error *error) {
    const char *command = lg_json_text(json_object_get(summary, "command"));
    const char *grid = lg_json_text(member(summary, "settings", "grid"));
    const json_t *keep = json_object_get(summary, "keep");
    result->kind = json_is_string(keep)                ? LG_SAVED_KEPT
                   : strcmp(command, "subset") == 0    ? LG_SAVED_SUBSETS
                   : strcmp(command, "stability") == 0 ? LG_SAVED_STABILITY
                                                       : LG_SAVED_PATH;
    result->key = strcmp(grid, "radii") == 0   ? "radius"
                  : strcmp(grid, "sizes") == 0 ? "size"
                                               : "lambda";
    result->is_joint = json_is_true(member(summary, "settings", "joint"));
    result->l1_ratio = json_number_value(member(summary, "settings", "l1_ratio"));
    result->folds = json_integer_value(member(summary, "validation", "folds"));
    result->resamples = json_integer_value(member(summary, "stability", "resamples"));
    result->entrants = json_integer_value(member(summary, "stability", "entrants"));
    result->threshold = json_number_value(member(summary, "stability", "threshold"));
    for (lg_choice choice = 0; choice < LG_CHOICES; choice++) {
        const json_t *row =
            member(json_object_get(summary, "choices"), lg_choice_names[choice], "row");
        result->choices[choice] = json_is_integer(row) ? json_integer_value(row) : -1;
    }
    return read_names(result, summary, "features", &result->features, error) &&
           lg_read_encodings(result->path.text, summary, result->features.count, &result->encodings,
                             error) &&
           lg_json_copy_text(member(summary, "criteria", "absent"), &result->no_criteria, error) &&
           lg_json_copy_text(keep, &result->keep, error) && read_targets(result, summary, error) &&
           read_problem(result, summary, error);
}

static int64_t count_outputs(const lg_saved_result *result) {
    return result->kind != LG_SAVED_PATH    ? 1
           : lg_outputs_are_targets(result) ? result->targets.count
                                            : lg_count_outputs(&result->encodings.response);
}

static const char *table_of(const lg_saved_result *result) {
    return result->kind == LG_SAVED_KEPT ? LG_TARGETS_FILE : LG_PATH_FILE;
}

/* Finds columns by name, so that their order and any others do not matter. */
static void find_columns(const lg_saved_result *result, lg_cursor *cursor,
                         int64_t places[LG_SAVED_COLUMNS]) {
    const char *const names[LG_SAVED_COLUMNS] = {
        result->key, "intercept", result->kind == LG_SAVED_SUBSETS ? "proven" : "converged",
        "cv_mean",   "cv_se",     "size",
        "rss",       "r2"};
    bool more = lg_find_row(cursor);
    for (int64_t place = 1; more; place++) {
        lg_cell cell;
        more = lg_read_cell(cursor, &cell);
        const size_t length = (size_t)(cell.end - cell.start);
        for (int k = 0; k < LG_SAVED_COLUMNS; k++) {
            if (strlen(names[k]) == length && memcmp(names[k], cell.start, length) == 0) {
                places[k] = place;
            }
        }
    }
}

static bool has_needed_columns(const lg_saved_result *result, const int64_t *places) {
    return places[LG_SAVED_KEY] && !places[LG_SAVED_CV_MEAN] == !places[LG_SAVED_CV_SE] &&
           (result->kind == LG_SAVED_STABILITY ||
            ((places[LG_SAVED_INTERCEPT] || count_outputs(result) > 1) &&
             places[LG_SAVED_CERTAIN])) &&
           (result->kind != LG_SAVED_SUBSETS || (places[LG_SAVED_SIZE] && places[LG_SAVED_RSS]));
}

/* `places` count from 1, with 0 for a column that is absent. */
static bool read_row(lg_saved_result *result, lg_cursor *cursor, const int64_t *places,
                     int64_t row) {
    int64_t place = 0;
    bool ok = true;
    for (bool more = true; more;) {
        lg_cell cell;
        more = lg_read_cell(cursor, &cell);
        place++;
        for (int k = 0; k < LG_SAVED_COLUMNS; k++) {
            ok &= places[k] != place ||
                  lg_parse_double(cell.start, cell.end, '.', &result->columns[k][row]) == cell.end;
        }
    }
    for (int k = 0; k < LG_SAVED_COLUMNS; k++) {
        ok &= places[k] <= place;
    }
    return ok && result->columns[LG_SAVED_KEY][row] >= 0;
}

static bool parse_rows(lg_saved_result *result, const lg_file *file, lassogrid_error *error) {
    lg_cursor cursor = lg_file_cursor(file, ',');
    int64_t places[LG_SAVED_COLUMNS] = {0}, rows = 0;
    find_columns(result, &cursor, places);
    for (lg_cursor ahead = cursor; lg_find_row(&ahead); lg_skip_row(&ahead)) {
        rows++;
    }
    bool ok = (rows > 0 && has_needed_columns(result, places)) ||
              fail_damaged(result->path.text, table_of(result), "it lacks rows or a column", error);
    for (int k = 0; ok && k < LG_SAVED_COLUMNS; k++) {
        ok =
            !places[k] || (result->columns[k] = lg_allocate_zeroed(rows, 1, sizeof(double), error));
    }
    for (int64_t row = 0; ok && row < rows && lg_find_row(&cursor); row++) {
        ok = read_row(result, &cursor, places, row) ||
             lg_refuse(error, "%s is damaged: line %lld lacks a valid number", file->path,
                       lg_line_number(file, cursor.at));
    }
    result->models.n_lambdas = rows;
    result->models.intercept = result->columns[LG_SAVED_INTERCEPT];
    return ok;
}

static bool read_rows(lg_saved_result *result, lassogrid_error *error) {
    lg_pathname full;
    lg_file file;
    const bool ok = open_file(result->path.text, table_of(result), &full, &file, error) &&
                    parse_rows(result, &file, error);
    lg_file_close(&file);
    return ok;
}

static bool indices_are_valid(const lassogrid_solutions *m, int64_t entries) {
    const int64_t rows = m->n_lambdas * m->n_outputs;
    bool ok = m->coef_start[0] == 0 && m->coef_start[rows] == entries;
    for (int64_t i = 0; i < rows; i++) {
        ok &= m->coef_start[i] <= m->coef_start[i + 1];
    }
    for (int64_t k = 0; k < entries; k++) {
        ok &= m->coef_feature[k] >= 0 && m->coef_feature[k] < m->n_features;
    }
    return ok;
}

static bool view_arrays(lg_saved_result *result, const lg_array *arrays, const char *name,
                        lassogrid_error *error) {
    lassogrid_solutions *m = &result->models;
    m->n_features = result->features.count;
    m->coef_start = arrays[LG_SAVED_START].data;
    m->coef_feature = arrays[LG_SAVED_FEATURE].data;
    m->coef_value = arrays[LG_SAVED_VALUE].data;
    m->feature_sd = arrays[LG_SAVED_SD].data;
    m->n_outputs = count_outputs(result);
    m->intercept = m->n_outputs > 1 ? arrays[LG_SAVED_INTERCEPTS].data : m->intercept;
    const int64_t rows = m->n_lambdas * m->n_outputs;
    bool agree =
        arrays[LG_SAVED_START].rows == rows + 1 &&
        (m->n_outputs == 1 || arrays[LG_SAVED_INTERCEPTS].rows == rows) &&
        arrays[LG_SAVED_FEATURE].rows == arrays[LG_SAVED_VALUE].rows &&
        (result->kind == LG_SAVED_STABILITY || arrays[LG_SAVED_SD].rows == m->n_features) &&
        (result->kind != LG_SAVED_KEPT || result->targets.count == m->n_lambdas);
    for (lg_choice choice = 0; choice < LG_CHOICES; choice++) {
        agree &= result->choices[choice] < m->n_lambdas;
    }
    if (!agree) {
        return lg_refuse(error,
                         "%s is damaged: its files disagree on the number of models or features",
                         result->path.text);
    }
    return indices_are_valid(m, arrays[LG_SAVED_FEATURE].rows) ||
           fail_damaged(result->path.text, name, "an index is out of range", error);
}

static bool read_arrays(lg_saved_result *result, lassogrid_error *error) {
    static const struct {
        const char *name;
        char kind;
        int size;
    } WANTED[LG_SAVED_ARRAYS] = {{"indptr", 'i', 8},
                                 {"indices", 'i', 4},
                                 {"data", 'f', 8},
                                 {"feature_sd", 'f', 8},
                                 {"intercept", 'f', 8}};
    const bool frequencies = result->kind == LG_SAVED_STABILITY;
    const char *name = frequencies ? LG_FREQUENCY_FILE : LG_COEF_FILE;
    lg_pathname full;
    lg_file file;
    lg_npz npz = {0};
    lg_array arrays[LG_SAVED_ARRAYS] = {{0}};
    bool ok =
        open_file(result->path.text, name, &full, &file, error) && lg_npz_open(&npz, &file, error);
    const int count = LG_SAVED_ARRAYS - frequencies - (count_outputs(result) == 1);
    for (int k = 0; ok && k < count; k++) {
        const lg_array *a = &arrays[k];
        ok = lg_npz_read(&npz, WANTED[k].name, &result->bytes[k], &arrays[k], error) &&
             ((a->kind == WANTED[k].kind && a->size == WANTED[k].size && !a->big_endian &&
               a->cols == 1 && (uintptr_t)a->data % (uintptr_t)a->size == 0) ||
              fail_damaged(result->path.text, name, "an array is of the wrong type", error));
        result->bytes[k].path = result->path.text;
    }
    lg_npz_close(&npz);
    lg_file_close(&file);
    return ok && view_arrays(result, arrays, name, error);
}

/* A writer removes the summary first and puts its own there last. All zeros if there is none. */
static struct stat summary_status(const char *path) {
    lg_pathname full;
    struct stat status = {0};
    if (lg_make_pathname(&full, &(lassogrid_error){0}, "%s/" LG_SUMMARY_FILE, path)) {
        (void)stat(full.text, &status);
    }
    return status;
}

bool lg_result_read(const char *path, lg_saved_result *result, lassogrid_error *error) {
    *result = (lg_saved_result){0};
    const struct stat before = summary_status(path);
    json_t *summary = NULL;
    bool ok =
        find_models(path, result, &summary, error) &&
        (json_object_get(summary, "folders") ? read_folders : read_summary)(result, summary, error);
    json_decref(summary);
    ok = ok && (result->kind == LG_SAVED_FOLDERS ||
                (read_rows(result, error) && read_arrays(result, error)));
    const struct stat after = summary_status(path);
    if (before.st_ino != after.st_ino || !lg_same_time(before.st_mtim, after.st_mtim)) {
        *error = (lassogrid_error){0};
        return lg_refuse(error, "%s" LG_CHANGED, path);
    }
    return lg_check_inputs(error) && ok;
}

void lg_saved_result_free(lg_saved_result *result) {
    lg_strings_free(&result->features);
    lg_encodings_free(&result->encodings);
    lg_strings_free(&result->targets);
    lg_strings_free(&result->folders);
    free(result->data.file);
    free(result->data.y_file);
    free(result->data.encoding);
    free(result->data.covariates_file);
    free(result->data.weights);
    free(result->data.weights_file);
    free(result->keep);
    free(result->no_criteria);
    for (int k = 0; k < LG_SAVED_COLUMNS; k++) {
        free(result->columns[k]);
    }
    for (int k = 0; k < LG_SAVED_ARRAYS; k++) {
        lg_file_close(&result->bytes[k]);
    }
}
