#include "io/array/bed.h"

#include "io/array/tokens.h"
#include "io/common/disk.h"
#include "io/common/gather.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { HEADER_BYTES = 3, BY_MARKER = 1, FIELDS = 6 };
enum { CHROMOSOME, MARKER, MORGANS, POSITION, FIRST_ALLELE, SECOND_ALLELE };
enum { FAMILY, SAMPLE, FATHER, MOTHER, SEX, PHENOTYPE };

typedef bool line_reader(lg_bed *bed, const lg_cell fields[FIELDS], lassogrid_error *error);

static int length_of(lg_cell field) { return (int)lg_imin(field.end - field.start, INT_MAX); }

static bool add_field(lg_strings *list, lg_cell field, lassogrid_error *error) {
    return lg_strings_take(list, strndup(field.start, (size_t)length_of(field)), error);
}

/* A marker whose name is a dot has none, and is called as by --set-missing-var-ids @:#:$r:$a. */
static bool add_marker(lg_bed *bed, const lg_cell f[FIELDS], lassogrid_error *error) {
    const bool is_named = length_of(f[MARKER]) > 1 || *f[MARKER].start != '.';
    return (is_named ? add_field(&bed->markers, f[MARKER], error)
                     : lg_strings_add(&bed->markers, error, "%.*s:%.*s:%.*s:%.*s",
                                      length_of(f[CHROMOSOME]), f[CHROMOSOME].start,
                                      length_of(f[POSITION]), f[POSITION].start,
                                      length_of(f[SECOND_ALLELE]), f[SECOND_ALLELE].start,
                                      length_of(f[FIRST_ALLELE]), f[FIRST_ALLELE].start)) &&
           add_field(&bed->alleles.effect, f[FIRST_ALLELE], error) &&
           add_field(&bed->alleles.other, f[SECOND_ALLELE], error);
}

static bool add_sample(lg_bed *bed, const lg_cell f[FIELDS], lassogrid_error *error) {
    const int64_t row = bed->samples.count, room = bed->samples.capacity;
    if (!add_field(&bed->families, f[FAMILY], error) ||
        !add_field(&bed->samples, f[SAMPLE], error) ||
        (bed->samples.capacity > room &&
         !lg_resize(&bed->phenotypes.allocation, bed->samples.capacity, 1, sizeof(double),
                    error))) {
        return false;
    }
    double *values = bed->phenotypes.allocation;
    if (lg_cell_value(f[PHENOTYPE], '.', &values[row]) != LG_CELL_NUMBER) {
        values[row] = NAN;
    }
    bed->phenotypes = lg_hold_doubles(values, row + 1, 1);
    return true;
}

static bool is_utf8(const char *start, const char *end) {
    const char *at = start;
    while (at < end && (unsigned char)*at < 128) {
        at++;
    }
    char *text = at < end ? strndup(at, (size_t)(end - at)) : NULL;
    const bool is_valid = at == end || (text && lg_is_utf8(text));
    free(text);
    return is_valid;
}

static bool read_lines(const lg_file *file, line_reader *read, lg_bed *bed,
                       lassogrid_error *error) {
    bool ok = true;
    for (lg_cursor cursor = lg_file_cursor(file, ' '); ok && lg_next_line(&cursor, '\n');) {
        lg_cell fields[FIELDS];
        const char *start = cursor.at;
        long long count = 0;
        for (; ok && lg_next_token(&cursor, '\n'); count++) {
            const lg_cell field = fields[count % FIELDS] = lg_token_at(cursor.at, cursor.end);
            cursor.at = field.end;
            ok = (field.end > field.start && is_utf8(field.start, field.end)) ||
                 lg_refuse_at(error, file, start, "%s", "the line is not plain UTF-8 text");
        }
        ok =
            ok &&
            (count == FIELDS || lg_refuse_at(error, file, start,
                                             "the line has %lld fields, but must have 6", count)) &&
            read(bed, fields, error);
    }
    return ok;
}

static bool read_beside(const char *path, const char *ending, line_reader *read, lg_bed *bed,
                        lassogrid_error *error) {
    const char *dot =
        strstr(path + lg_imax(0, (int64_t)strlen(path) - (int)strlen(".bed.gz")), ".bed");
    lg_pathname name;
    lg_file file = {0};
    const bool ok = (dot || lg_refuse(error,
                                      "%s holds PLINK's calls, so it must be a file NAME.bed, "
                                      "beside NAME.bim and NAME.fam",
                                      path)) &&
                    lg_make_pathname(&name, error, "%.*s%s", (int)(dot - path), path, ending) &&
                    lg_file_open(&file, name.text, error) && read_lines(&file, read, bed, error);
    lg_file_close(&file);
    return ok;
}

static bool check_size(const lg_bed *bed, lassogrid_error *error) {
    const lg_file *file = &bed->calls.file;
    const long long size = file->end - file->start;
    const double due = HEADER_BYTES + lg_matrix_bytes(&bed->calls.view);
    if (bed->samples.count == 0 || bed->markers.count == 0) {
        return lg_refuse(error, "the %s beside %s is empty", bed->samples.count ? ".bim" : ".fam",
                         file->path);
    }
    return (double)size == due ||
           lg_refuse(error,
                     "%s has %lld bytes, but the %lld samples of its .fam and %lld markers of its "
                     ".bim take %.0f; it is cut short, or they do not belong together",
                     file->path, size, (long long)bed->samples.count, (long long)bed->markers.count,
                     due);
}

bool lg_read_bed(lg_file *file, lg_bed *bed, lassogrid_error *error) {
    *bed = (lg_bed){.calls.file = *file};
    *file = (lg_file){0};
    lg_held_matrix *calls = &bed->calls;
    if (calls->file.end - calls->file.start >= HEADER_BYTES &&
        calls->file.start[HEADER_BYTES - 1] != BY_MARKER) {
        return lg_refuse(error,
                         "%s is a .pgen, or a .bed that lies sample by sample; convert it with "
                         "plink2 --make-bed",
                         calls->file.path);
    }
    if (!read_beside(calls->file.path, ".fam", add_sample, bed, error) ||
        !read_beside(calls->file.path, ".bim", add_marker, bed, error)) {
        return false;
    }
    const int64_t rows = bed->samples.count, cols = bed->markers.count;
    calls->view = (lassogrid_matrix){
        NULL, LASSOGRID_BED, rows, cols, 1, .col_stride = lg_round_up(rows, LG_CALLS_PER_BYTE)};
    if (!check_size(bed, error)) {
        return false;
    }
    calls->view.data = calls->file.start + HEADER_BYTES;
    calls->view.fill = calls->fill = lg_allocate_zeroed(1, cols, sizeof *calls->fill, error);
    return calls->fill != NULL;
}

void lg_bed_free(lg_bed *bed) {
    lg_release_matrix(&bed->calls);
    lg_strings_free(&bed->markers);
    lg_alleles_free(&bed->alleles);
    lg_strings_free(&bed->families);
    lg_strings_free(&bed->samples);
    lg_release_matrix(&bed->phenotypes);
}

void lg_fill_calls(lg_held_matrix *calls, const bool *used) {
    for (int64_t j = 0; j < calls->view.cols; j++) {
        const lassogrid_matrix column = lg_matrix_column(&calls->view, j);
        if (!used || used[j]) {
            lassogrid_mean_calls(&column, &calls->fill[j]);
        }
        if (calls->memory > 0) {
            lg_forget_lines(calls, j + 1, column.col_stride / LG_CALLS_PER_BYTE);
        }
    }
}
