#include "io/frame/plink.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MISSING_PHENOTYPE = -9, CONTROL = 1, CASE = 2 };

static lg_strings move_strings(lg_strings *list) {
    const lg_strings moved = *list;
    *list = (lg_strings){0};
    return moved;
}

bool lg_open_bed(lg_frame *frame, const lg_frame_settings *settings, lassogrid_error *error) {
    lg_bed bed;
    bool ok = lg_read_bed(&frame->file, &bed, settings->notes, error) &&
              (!settings->transpose ||
               lg_refuse(error, "--transpose: %s is a .bed, whose markers are always the features",
                         frame->columns.path));
    bed.calls.memory = settings->memory;
    if (ok && settings->markers.features) {
        ok = lg_match_markers(&bed, settings->markers, settings->notes, error);
    } else if (ok) {
        lg_fill_markers(&bed.calls);
    }
    frame->values[LG_COLUMN_FEATURE] = lg_move_matrix(&bed.calls);
    frame->own_y = lg_move_matrix(&bed.phenotypes);
    frame->row_names = move_strings(&bed.samples);
    frame->families = move_strings(&bed.families);
    frame->alleles =
        (lg_alleles){move_strings(&bed.alleles.effect), move_strings(&bed.alleles.other)};
    frame->plink.is_plink = frame->columns.named = true;
    frame->columns.names = move_strings(&bed.markers);
    lg_bed_free(&bed);
    return ok && (frame->columns.items = lg_allocate_zeroed(1, frame->columns.names.count,
                                                            sizeof *frame->columns.items, error));
}

/* ---- Tables ---- */

/* Leaves the column out if it has this name, and moves on. */
static bool pass_over(lg_schema *columns, int64_t *j, const char *name) {
    const char *found = *j < columns->names.count ? columns->names.items[*j] : "";
    if (strcmp(found + (*j == 0 && *found == '#'), name) != 0) {
        return false;
    }
    columns->items[(*j)++].role = LG_COLUMN_IGNORED;
    return true;
}

bool lg_read_plink_header(lg_frame *frame, lg_strings *notes, lassogrid_error *error) {
    lg_schema *columns = &frame->columns;
    char *const *names = columns->names.items;
    const bool has_families = columns->names.count > 2 && strcmp(names[1], LG_SAMPLE_TITLE) == 0 &&
                              strcmp(names[0] + (*names[0] == '#'), "FID") == 0;
    if (!has_families && (columns->names.count < 2 || strcmp(names[0], "#" LG_SAMPLE_TITLE) != 0)) {
        return true;
    }
    int64_t j = 0;
    pass_over(columns, &j, "FID");
    pass_over(columns, &j, LG_SAMPLE_TITLE);
    pass_over(columns, &j, "SID");
    const bool has_parents = pass_over(columns, &j, "PAT") && pass_over(columns, &j, "MAT");
    const bool is_raw = has_parents && j + 2 < columns->names.count &&
                        strcmp(names[j + 1], LG_PHENOTYPE_TITLE) == 0;
    frame->plink = (lg_plink_layout){true, has_families, .first_call = is_raw ? j + 2 : 0};
    memmove(names[0], names[0] + (*names[0] == '#'), strlen(names[0]) + (*names[0] != '#'));
    return lg_strings_add(notes, error, "%s is PLINK's, so its identifiers are left out: %s",
                          columns->path,
                          lg_list_names(&(lg_strings){columns->names.items, .count = j}).text);
}

static bool is_missing_call(const lg_frame *frame, double cell) {
    return isnan(cell) && strcmp(frame->words.words.items[lg_cell_word(cell)], "NA") == 0;
}

void lg_fill_raw_calls(lg_frame *frame, bool for_model) {
    const lg_held_matrix *x = &frame->values[LG_COLUMN_FEATURE];
    const int64_t rows = x->view.rows, stride = x->view.cols;
    for (int64_t j = frame->plink.first_call; j > 0 && j < frame->columns.names.count; j++) {
        const lg_variable *column = &frame->columns.items[j];
        if (column->role != LG_COLUMN_FEATURE || !column->has_words || column->as_text) {
            continue;
        }
        double *cells = (double *)x->allocation + column->slot, sum = 0, count = 0;
        for (int64_t i = 0; i < rows; i++) {
            sum += isnan(cells[i * stride]) ? 0 : cells[i * stride];
            count += !isnan(cells[i * stride]);
        }
        for (int64_t i = 0; (count > 0 || !for_model) && i < rows; i++) {
            cells[i * stride] = is_missing_call(frame, cells[i * stride]) ? sum / fmax(count, 1)
                                                                          : cells[i * stride];
        }
    }
}

/* ---- Phenotypes ---- */

typedef struct {
    double *cells;
    int64_t rows, stride;
} numbers;

static bool holds_status(numbers column) {
    bool has_case = false, has_control = false, has_other = false;
    for (int64_t i = 0; i < column.rows; i++) {
        const double value = column.cells[i * column.stride];
        has_case |= value == CASE;
        has_control |= value == CONTROL;
        has_other |= !isnan(value) && value != CASE && value != CONTROL && value != 0 &&
                     value != MISSING_PHENOTYPE;
    }
    return has_case && has_control && !has_other;
}

lg_cleared lg_clear_minus_nines(const lg_held_matrix *values, int64_t slot, bool may_be_status) {
    const numbers column = {(double *)values->allocation + slot, values->view.rows,
                            values->view.cols};
    lg_cleared cleared = {.is_status = may_be_status && holds_status(column)};
    for (int64_t i = column.rows - 1; i >= 0; i--) {
        double *cell = &column.cells[i * column.stride];
        if (*cell == MISSING_PHENOTYPE || (cleared.is_status && *cell == 0) || isnan(*cell)) {
            *cell = NAN;
            cleared.count++;
            cleared.first = i;
        }
    }
    return cleared;
}

static bool check_cleared(const lg_frame *data, const lg_frame *frame, const char *name,
                          int64_t rows, lg_cleared cleared, const lg_frame_settings *settings,
                          lassogrid_error *error) {
    const long long count = cleared.count, first = cleared.first;
    if (count == rows) {
        return lg_refuse(error, "%.200s: every value of '%.80s' is -9 or %s", frame->columns.path,
                         name,
                         frame->table.file ? "otherwise missing"
                                           : "no number; give the phenotypes with --y FILE");
    }
    char place[128];
    (void)(data->row_names.count
               ? snprintf(place, sizeof place, "sample '%.80s'", data->row_names.items[first])
               : snprintf(place, sizeof place, "row %lld of the data", first + 1));
    return count == 0 || settings->missing != LG_MISSING_ERROR ||
           lg_refuse(error,
                     "%.100s: '%.60s' is missing for %lld sample%s, such as %s, since PLINK writes "
                     "-9%s for none " LG_MISSING_HINT,
                     frame->columns.path, name, count, lg_plural(count), place,
                     cleared.is_status ? ", or 0 beside cases and controls," : "");
}

bool lg_mark_minus_nines(const lg_frame *data, const lg_frame *frame, lg_variable_role role,
                         bool may_be_status, const lg_frame_settings *settings,
                         lassogrid_error *error) {
    const lg_held_matrix *values = &frame->values[role];
    bool ok = true;
    for (int64_t j = 0; ok && frame->plink.is_plink && j < frame->columns.names.count; j++) {
        const lg_variable *column = &frame->columns.items[j];
        if (column->role == role && !column->levels.count && !column->known && values->allocation) {
            ok = check_cleared(data, frame, frame->columns.names.items[j], values->view.rows,
                               lg_clear_minus_nines(values, column->slot, may_be_status), settings,
                               error);
        }
    }
    return ok;
}
