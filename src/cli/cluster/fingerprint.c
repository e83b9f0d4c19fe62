#include "cli/cluster/fingerprint.h"

#include "io/common/hash.h"
#include "io/result/format.h"

#include <inttypes.h>
#include <string.h>

enum { BLOCK_VALUES = 1 << 17 };

/* ---- The hash ---- */

static uint64_t hash_reals(const double *values, int64_t count) {
    uint64_t hash = 0;
    for (int64_t i = 0; i < count; i++) {
        hash += lg_hash_term(values[i], i);
    }
    return hash;
}

static uint64_t hash_labels(const int64_t *labels, int64_t count) {
    uint64_t hash = labels != NULL;
    for (int64_t i = 0; labels && i < count; i++) {
        hash += lg_hash_term((double)labels[i], i);
    }
    return hash;
}

uint64_t lg_hash_text(const char *text) {
    uint64_t hash = 0;
    for (int64_t i = 0; text[i]; i++) {
        hash += lg_hash_term((unsigned char)text[i], i);
    }
    return hash;
}

static uint64_t hash_names(const lg_strings *names) {
    uint64_t hash = 0;
    for (int64_t i = 0; i < names->count; i++) {
        hash += lg_hash_term((double)(lg_hash_text(names->items[i]) >> 11), i);
    }
    return hash;
}

/* A dense matrix as lines of neighbouring values: its rows, or its columns. */
typedef struct {
    int64_t count, length;
    int64_t stride, step;             /* in memory: between lines, and along one */
    int64_t place_stride, place_step; /* likewise, in a matrix that is laid out by rows */
} lines;

static lines lines_of(const lassogrid_matrix *m) {
    return m->layout == LASSOGRID_DENSE && m->cols > 1 && m->col_stride <= m->row_stride
               ? (lines){m->rows, m->cols, m->row_stride, m->col_stride, m->cols, 1}
               : (lines){m->cols, m->rows, m->col_stride, m->row_stride, 1, m->cols};
}

static uint64_t hash_line(const lassogrid_matrix *m, const lines *l, int64_t line) {
    uint64_t hash = 0;
    int64_t at = line * l->stride, place = line * l->place_stride;
    if (m->layout != LASSOGRID_DENSE) {
        const int64_t *start = m->start, *row = m->index;
        for (at = start[line]; at < start[line + 1]; at++) {
            hash += lg_hash_term(((const double *)m->data)[at], place + row[at] * l->place_step);
        }
        return hash;
    }
    for (int64_t i = 0; i < l->length; i++, at += l->step, place += l->place_step) {
        hash += lg_hash_term(lg_value_at(m->data, m->type, at), place);
    }
    return hash;
}

/* Takes as many calls at a time as a double holds exactly. */
static uint64_t hash_calls(const lassogrid_matrix *storage, int64_t col) {
    enum { BYTES = 6 };
    const char *bytes = lg_address_of(storage, 0, col);
    uint64_t hash = 0;
    for (int64_t at = 0; at < storage->rows; at += BYTES) {
        int64_t word = 0;
        if (at + (int64_t)sizeof word <= storage->rows) {
            memcpy(&word, bytes + at, sizeof word);
        } else {
            memcpy(&word, bytes + at, (size_t)(storage->rows - at));
        }
        hash += lg_hash_term((double)(word & ((INT64_C(1) << 8 * BYTES) - 1)),
                             at * storage->cols + col);
    }
    return hash;
}

static uint64_t hash_covariates(const lassogrid_matrix *x) {
    uint64_t hash = 0;
    for (int64_t j = lg_array_columns(x); j < x->cols; j++) {
        hash += (uint64_t)(2 * j + 1) * hash_reals(lg_covariate_of(x, j), x->rows);
    }
    return hash;
}

bool lg_hash_matrix(const lg_held_matrix *matrix, const lg_hashing *how, uint64_t *hash) {
    const double began = lg_seconds();
    const lassogrid_matrix *x = &matrix->view, storage = lg_storage_of(x);
    const bool has_calls = x->type == LASSOGRID_BED;
    const lines l = has_calls ? (lines){storage.cols, .length = storage.rows} : lines_of(&storage);
    const int64_t first = l.count * how->part / how->parts;
    const int64_t end = l.count * (how->part + 1) / how->parts;
    const int64_t block = 1 + BLOCK_VALUES / l.length;
    *hash = how->part == 0 ? hash_covariates(x) : 0;
    for (int64_t line = first; line < end;) {
        for (const int64_t pause = lg_imin(line + block, end); line < pause; line++) {
            *hash += has_calls ? hash_calls(&storage, line) : hash_line(&storage, &l, line);
        }
        if (how->drop_pages) {
            lg_file_forget(&matrix->file, matrix->file.start, matrix->file.end);
        }
        if (how->stop && *how->stop && lg_seconds() - began > 1) {
            return false;
        }
    }
    return true;
}

/* ---- The text ---- */

__attribute__((format(printf, 2, 3))) static void add(lg_fingerprint *print, const char *format,
                                                      ...) {
    const size_t length = strlen(print->text);
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(print->text + length, sizeof print->text - length, format, arguments);
    va_end(arguments);
}

void lg_add_hash(lg_fingerprint *print, const char *name, uint64_t hash) {
    add(print, "%s #%016" PRIx64 "\n", name, hash);
}

/* With the fewest digits that give the value back. */
static void add_real(lg_fingerprint *print, const char *name, double value) {
    char text[32];
    double read = 0;
    (void)snprintf(text, sizeof text, "%.15g", value);
    add(print, "%s %.*g\n", name, sscanf(text, "%lf", &read) == 1 && read == value ? 15 : 17,
        value);
}

static void add_reals(lg_fingerprint *print, const char *name, const double *values,
                      int64_t count) {
    lg_add_hash(print, name, values ? 1 + hash_reals(values, count) : 0);
}

static uint64_t hash_all(const lg_problem_statement *statement, const lg_held_matrix *matrix) {
    uint64_t hash = 0;
    lg_hash_matrix(matrix, &(lg_hashing){.parts = 1, .drop_pages = statement->options->memory > 0},
                   &hash);
    return hash;
}

static void add_options(lg_fingerprint *print, const lassogrid_options *o,
                        const lassogrid_matrix *x) {
    add(print, "--n-lambdas %" PRId64 "\n", o->n_lambdas);
    add_reals(print, "--lambdas", o->lambdas, o->n_lambdas);
    add_reals(print, "--radii", o->radii, o->n_lambdas);
    add_real(print, "--min-ratio", o->min_ratio);
    add(print, "--max-nonzeros %" PRId64 "\n", lg_imin(o->max_nonzeros, x->cols));
    add(print, "--loss %s\n", o->loss == LASSOGRID_LOSS_SUM ? "sum" : "mean");
    add_real(print, "--l1-ratio", o->l1_ratio);
    add(print, "--no-intercept %s\n", o->intercept ? "off" : "on");
    add(print, "--no-standardize %s\n", o->standardize ? "off" : "on");
    add(print, "--relax %s\n", o->relax ? "on" : "off");
    add_reals(print, "--weights", o->weights, x->rows);
    add_reals(print, "--penalty-factor", o->penalty_factor, x->cols);
    add_reals(print, "--lower", o->lower, x->cols);
    add_reals(print, "--upper", o->upper, x->cols);
    add_real(print, "--tol", o->tol);
    add(print, "--max-iter %" PRId64 "\n", o->max_iter);
    add(print, "--solver %s\n", o->solver == LASSOGRID_SOLVER_FISTA ? "fista" : "auto");
}

static void add_resampling(lg_fingerprint *print, const lassogrid_resampling *r, int64_t rows) {
    add(print, "--seed %" PRIu64 "\n--folds %" PRId64 "\n", r->seed, r->folds);
    lg_add_hash(print, "--groups", hash_labels(r->groups, rows));
    lg_add_hash(print, "--fold-column", hash_labels(r->fold_labels, rows));
    add_reals(print, "--l1-ratio", r->l1_ratios, r->n_l1_ratios);
    add(print, "--resamples %" PRId64 "\n", r->resamples);
    add_real(print, "--threshold", r->threshold);
    add_real(print, "--false-selections", r->false_selections);
    if (r->forward) {
        add(print, "--forward %s\n", "on");
    }
    if (r->measure != LASSOGRID_MEASURE_DEVIANCE) {
        add(print, "--measure %s\n", lg_measure_names[r->measure]);
    }
}

static uint64_t hash_side(const lg_dataset *data, lg_side side) {
    const uint64_t names = hash_names(&data->encodings.response.sources[side].columns);
    if (side == LG_STRATA) {
        return names + hash_labels(data->strata, data->x.view.rows);
    }
    const lassogrid_matrix *values = &data->sides[side].view;
    return names + hash_reals(values->data, values->rows * values->cols);
}

/* The Gaussian with no offset has no lines. */
static void add_response(lg_fingerprint *print, const lg_problem_statement *statement) {
    const lg_response *response = &statement->data->encodings.response;
    if (response->family != LASSOGRID_GAUSSIAN) {
        add(print, "--family %s\n", lg_family_names[response->family]);
    }
    if (response->classes.count) {
        lg_add_hash(print, "classes", hash_names(&response->classes));
    }
    if (response->family == LASSOGRID_COX) {
        add(print, "--ties %s\n", lg_ties_names[statement->options->ties]);
    }
    for (lg_side side = 0; side < LG_SIDES; side++) {
        if (response->has[side]) {
            add(print, "--");
            lg_add_hash(
                print, lg_side_names[side],
                hash_side(statement->data, side) +
                    (statement->validation ? 3 * hash_side(statement->validation, side) : 0));
        }
    }
}

/* The labels count too, since the result has them. */
static void add_grouping(lg_fingerprint *print, const lg_problem_statement *statement) {
    const lg_grouping *grouping = &statement->data->encodings.grouping;
    if (grouping->count) {
        lg_add_hash(print, "--feature-groups",
                    hash_labels(grouping->label, statement->data->features.count) +
                        3 * hash_names(&grouping->labels));
    }
    if (statement->options->joint) {
        add(print, "--joint on\n");
    }
}

/* X may be known only by its file's times, and these come from other files. */
static void add_genotypes(lg_fingerprint *print, const lg_dataset *data) {
    const lg_alleles *alleles = &data->encodings.alleles;
    if (data->encodings.covariates) {
        lg_add_hash(print, "--covariates", hash_covariates(&data->x.view));
    }
    if (alleles->effect.count) {
        lg_add_hash(print, "alleles",
                    hash_names(&alleles->effect) + 3 * hash_names(&alleles->other));
    }
}

lg_fingerprint lg_fingerprint_settings(const lg_problem_statement *statement) {
    const lg_dataset *data = statement->data, *validation = statement->validation;
    const lassogrid_matrix *x = &data->x.view;
    lg_fingerprint print = {""};
    add(&print, "command %s\nrows %" PRId64 "\nfeatures %" PRId64 "\n", statement->command, x->rows,
        x->cols);
    lg_add_hash(&print, "names", hash_names(&data->features));
    lg_add_hash(&print, "targets", hash_names(&data->target));
    add_response(&print, statement);
    lg_add_hash(&print, "y", hash_all(statement, &data->y));
    lg_add_hash(&print, "--validation",
                validation ? hash_all(statement, &validation->x) +
                                 3 * hash_all(statement, &validation->y) +
                                 (uint64_t)validation->x.view.rows
                           : 0);
    add_grouping(&print, statement);
    add_genotypes(&print, data);
    add_options(&print, statement->options, x);
    add_resampling(&print, statement->resampling, x->rows);
    if (statement->keep) {
        add(&print, "--keep %s\n", statement->keep);
    }
    return print;
}

bool lg_same_fingerprint(const char *then, const char *now, char *difference, size_t size) {
    for (size_t line; *then || *now; then += line, now += line) {
        const int name = (int)strcspn(now, " \n");
        line = strcspn(now, "\n");
        line += now[line] != '\0';
        if (line > 0 && strncmp(then, now, line) == 0) {
            continue;
        }
        if (line == 0 || strncmp(then, now, (size_t)name + 1) != 0) {
            /* A setting at its default may have no line. */
            char opening[64];
            (void)snprintf(opening, sizeof opening, "\n%.*s ", name, now);
            const bool is_gone = line == 0 || strstr(then, opening);
            const char *only = is_gone ? then : now;
            const int length = (int)strcspn(only, "#\n");
            (void)snprintf(difference, size, "%.*s only %s",
                           length - (length > 0 && only[length] == '#'), only,
                           is_gone ? "there" : "here");
        } else if (now[name + 1] == '#') {
            (void)snprintf(difference, size, "the values of %.*s differ", name, now);
        } else {
            (void)snprintf(difference, size, "%.*s there, and %.*s here", (int)strcspn(then, "\n"),
                           then, (int)line - name - 2, now + name + 1);
        }
        return false;
    }
    return true;
}
