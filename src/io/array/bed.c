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

typedef struct {
    lg_bed *bed;
    lg_file file;
    lg_cell word; /* the first phenotype that is one */
    bool has_number;
} reading;

typedef bool line_reader(reading *r, const lg_cell fields[FIELDS], lassogrid_error *error);

static int length_of(lg_cell field) { return (int)lg_imin(field.end - field.start, INT_MAX); }

static bool add_field(lg_strings *list, lg_cell field, lassogrid_error *error) {
    return lg_strings_take(list, strndup(field.start, (size_t)length_of(field)), error);
}

/* A marker whose name is a dot has none, and is called as by --set-missing-var-ids @:#:$r:$a. */
static bool add_marker(reading *r, const lg_cell f[FIELDS], lassogrid_error *error) {
    lg_bed *bed = r->bed;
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

/* Words in every line name populations, and are no phenotypes. Among numbers, one is a mistake. */
static bool read_phenotype(reading *r, lg_cell field, double *value, lassogrid_error *error) {
    const lg_cell_kind kind = lg_cell_value(field, '.', value);
    *value = kind == LG_CELL_NUMBER ? *value : NAN;
    r->has_number |= kind == LG_CELL_NUMBER;
    r->word = kind == LG_CELL_TEXT && !r->word.start ? field : r->word;
    return !r->has_number || !r->word.start ||
           lg_refuse_at(error, &r->file, r->word.start,
                        "the phenotype '%.*s' is not a number, as others are; write -9 for none",
                        lg_cell_excerpt(r->word), r->word.start);
}

static bool add_sample(reading *r, const lg_cell f[FIELDS], lassogrid_error *error) {
    static const char *const HEADING[] = {"iid", NULL};
    lg_bed *bed = r->bed;
    const int64_t row = bed->samples.count, room = bed->samples.capacity;
    if (row == 0 && lg_cell_is_one_of(f[SAMPLE], HEADING)) {
        return true;
    }
    if (!add_field(&bed->families, f[FAMILY], error) ||
        !add_field(&bed->samples, f[SAMPLE], error) ||
        (bed->samples.capacity > room &&
         !lg_resize(&bed->phenotypes.allocation, bed->samples.capacity, 1, sizeof(double),
                    error))) {
        return false;
    }
    double *values = bed->phenotypes.allocation;
    bed->phenotypes = lg_hold_doubles(values, row + 1, 1);
    return read_phenotype(r, f[PHENOTYPE], &values[row], error);
}

/* R's write.table puts quotes round words. */
static lg_cell unquoted(lg_cell field) {
    const bool is_quoted = length_of(field) > 2 && *field.start == '"' && field.end[-1] == '"';
    return (lg_cell){field.start + is_quoted, field.end - is_quoted, false};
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

static bool read_lines(reading *r, line_reader *read, lassogrid_error *error) {
    const lg_file *file = &r->file;
    bool ok = true;
    for (lg_cursor cursor = lg_file_cursor(file, ' '); ok && lg_next_line(&cursor, '\n');) {
        lg_cell fields[FIELDS];
        const char *start = cursor.at;
        long long count = 0;
        for (; ok && lg_next_token(&cursor, '\n'); count++) {
            const lg_cell field = lg_token_at(cursor.at, cursor.end);
            fields[count % FIELDS] = unquoted(field);
            cursor.at = field.end;
            ok = (field.end > field.start && is_utf8(field.start, field.end)) ||
                 lg_refuse_at(error, file, start, "%s", "the line is not plain UTF-8 text");
        }
        ok = ok &&
             (count == FIELDS ||
              lg_refuse_at(error, file, start,
                           "the line has %lld field%s, but must have 6 between spaces or tabs",
                           count, lg_plural(count))) &&
             read(r, fields, error);
    }
    return ok;
}

static bool read_beside(const char *path, const char *ending, line_reader *read, lg_bed *bed,
                        lassogrid_error *error) {
    const char *dot =
        strstr(path + lg_imax(0, (int64_t)strlen(path) - (int)strlen(".bed.gz")), ".bed");
    lg_pathname name;
    reading r = {.bed = bed};
    const bool ok = (dot || lg_refuse(error,
                                      "%s holds PLINK's calls, so it must be a file NAME.bed, "
                                      "beside NAME.bim and NAME.fam",
                                      path)) &&
                    lg_make_pathname(&name, error, "%.*s%s", (int)(dot - path), path, ending) &&
                    lg_file_open(&r.file, name.text, error) && read_lines(&r, read, error);
    lg_file_close(&r.file);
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

/* Whether the first `markers` all have the same two bits in this row, which may be padding. */
static bool is_uniform(const lassogrid_matrix *calls, int64_t row, int64_t markers, int *code) {
    const uint8_t *bytes = (const uint8_t *)calls->data + row / LG_CALLS_PER_BYTE;
    const int64_t shift = 2 * (row % LG_CALLS_PER_BYTE),
                  step = calls->col_stride / LG_CALLS_PER_BYTE;
    *code = *bytes >> shift & 3;
    int64_t j = 1;
    while (j < markers && (bytes[j * step] >> shift & 3) == *code) {
        j++;
    }
    return j == markers;
}

/* The size misses a .fam that is out by less than a byte's samples, which shifts all that follow.
 * Then either the padding holds calls, or the last sample holds padding. A real sample can look
 * like that too, if it is the inbred line whose alleles are counted. */
static bool check_padding(const lg_bed *bed, lg_strings *notes, lassogrid_error *error) {
    enum { TELLING_MARKERS = 256, FEWEST_MARKERS = 32 /* with fewer, it may well be chance */ };
    const lassogrid_matrix *calls = &bed->calls.view;
    const int64_t rows = calls->rows, markers = lg_imin(calls->cols, TELLING_MARKERS);
    const char *path = bed->calls.file.path;
    int code = 0;
    if (rows < calls->col_stride && !is_uniform(calls, rows, markers, &code)) {
        return lg_refuse(error,
                         "%s has calls for more than the %lld samples of its .fam; a line of that "
                         "was removed, or they do not belong together",
                         path, (long long)rows);
    }
    return rows % LG_CALLS_PER_BYTE == 1 || markers < FEWEST_MARKERS ||
           !is_uniform(calls, rows - 1, calls->cols, &code) || code != 0 ||
           lg_strings_add(notes, error,
                          "%s: the last sample, '%.80s', has two copies of every effect allele, as "
                          "it would if the .fam had a line too many",
                          path, bed->samples.items[rows - 1]);
}

bool lg_read_bed(lg_file *file, lg_bed *bed, lg_strings *notes, lassogrid_error *error) {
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
    return calls->fill && check_padding(bed, notes, error);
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
