#include "design/sparse.h"

#include "base/lanes.h"

#include <float.h>

/* ---- From the user's arrays to columns whose rows rise ---- */

static int64_t integer_at(const lassogrid_matrix *x, const void *array, int64_t at) {
    return x->wide_indices ? ((const int64_t *)array)[at] : ((const int32_t *)array)[at];
}

static double value_at(const lassogrid_matrix *x, int64_t at) {
    return lg_value_at(x->data, x->type, at);
}

static bool check_starts(const lassogrid_matrix *x, int64_t lines, lassogrid_error *error) {
    for (int64_t line = 0, least = 0; line <= lines; line++) {
        const int64_t start = integer_at(x, x->start, line);
        if (start < least || start > x->entries) {
            return lg_fail(error, LASSOGRID_INVALID,
                           "sparse X has start[%ld] = %ld; it must be from %ld to %ld, as starts "
                           "never fall or pass the number of entries",
                           line, start, least, x->entries);
        }
        least = start;
    }
    return true;
}

static bool refuse_entry(const lassogrid_matrix *x, int64_t line, int64_t at, double value,
                         lassogrid_error *error) {
    const bool by_rows = x->layout == LASSOGRID_CSR;
    const int64_t index = integer_at(x, x->index, at);
    const int64_t row = by_rows ? line : index, col = by_rows ? index : line;
    if (row < 0 || row >= x->rows || col < 0 || col >= x->cols) {
        return lg_fail(error, LASSOGRID_INVALID,
                       "index[%ld] of sparse X puts an entry at row %ld, column %ld, outside its "
                       "%ld rows and %ld columns",
                       at, row, col, x->rows, x->cols);
    }
    return lg_fail(error, LASSOGRID_INVALID, "X is %s at row %ld, column %ld",
                   isnan(value) ? "NaN" : "infinite", row, col);
}

/* What copying found. */
typedef struct {
    int64_t faults;         /* indices out of range, and values that are not finite */
    int64_t falls, repeats; /* indices below, and equal to, the one before them in their line */
    int64_t zeros;
} findings;

/* Copies a run of entries from x's `first` on, as if they were all of one line. */
LG_VECTORISED static void copy_run(const lg_sparse *copy, const lassogrid_matrix *given,
                                   int64_t first, lg_range run, findings *found) {
    const lassogrid_matrix x = *given;
    const uint64_t length = (uint64_t)copy->rows;
    int32_t *restrict row = copy->row;
    double *restrict value = copy->value;
    int64_t faults = 0, falls = 0, repeats = 0, zeros = 0;
    for (int64_t at = run.first; at < run.first + run.count; at++) {
        const int64_t index = integer_at(&x, x.index, first + at);
        faults += (uint64_t)index >= length;
        row[at] = (int32_t)index;
    }
    for (int64_t at = run.first; at < run.first + run.count; at++) {
        value[at] = value_at(&x, first + at);
        faults += !(fabs(value[at]) <= DBL_MAX);
        zeros += value[at] == 0;
    }
    for (int64_t at = lg_imax(run.first, 1); at < run.first + run.count; at++) {
        falls += row[at] < row[at - 1];
        repeats += row[at] == row[at - 1];
    }
    *found = (findings){found->faults + faults, found->falls + falls, found->repeats + repeats,
                        found->zeros + zeros};
}

static bool refuse_first_fault(const lassogrid_matrix *x, int64_t length, lassogrid_error *error) {
    for (int64_t line = 0, at = integer_at(x, x->start, 0);; at++) {
        while (integer_at(x, x->start, line + 1) <= at) {
            line++;
        }
        const int64_t index = integer_at(x, x->index, at);
        if (index < 0 || index >= length || !isfinite(value_at(x, at))) {
            return refuse_entry(x, line, at, value_at(x, at), error);
        }
    }
}

/* Copies X if it is CSC, and Xᵀ if it is CSR. */
static bool copy_entries(lg_sparse *copy, const lassogrid_matrix *x, findings *found,
                         const lg_backend_config *config) {
    enum { RUN = 4096 }; /* entries, which stay in cache between its loops */
    const int64_t lines = x->layout == LASSOGRID_CSR ? x->rows : x->cols;
    const int64_t length = x->layout == LASSOGRID_CSR ? x->cols : x->rows;
    if (!check_starts(x, lines, config->error)) {
        return false;
    }
    const int64_t first = integer_at(x, x->start, 0);
    const int64_t entries = integer_at(x, x->start, lines) - first;
    if (!lg_allocate_sparse(copy, length, lines, entries, config->error)) {
        return false;
    }
    *found = (findings){0};
    for (int64_t at = 0, unpolled = 0; at < entries; at += RUN) {
        copy_run(copy, x, first, (lg_range){at, lg_imin(RUN, entries - at)}, found);
        if (found->faults > 0) {
            return refuse_first_fault(x, length, config->error);
        }
        if (!lg_pace(config, &unpolled, RUN)) {
            return false;
        }
    }
    copy->start[0] = 0;
    for (int64_t line = 1; line <= lines; line++) { /* a line's first entry follows none */
        const int64_t at = copy->start[line] = integer_at(x, x->start, line) - first;
        if (at > copy->start[line - 1] && at < entries) {
            found->falls -= copy->row[at] < copy->row[at - 1];
            found->repeats -= copy->row[at] == copy->row[at - 1];
        }
    }
    return true;
}

static bool transpose(lg_sparse *m, const lg_backend_config *config) {
    lg_sparse old = *m;
    const bool done = lg_transpose_sparse(m, &old, NULL, old.cols, config);
    lg_free_sparse(&old);
    return done;
}

bool lg_copy_sparse_rows(lg_sparse *rows, const lassogrid_matrix *x,
                         const lg_backend_config *config) {
    findings found;
    *rows = (lg_sparse){0};
    return copy_entries(rows, x, &found, config) &&
           (x->layout == LASSOGRID_CSR || transpose(rows, config));
}

static bool load(lg_sparse *s, const lassogrid_matrix *x, findings *found,
                 const lg_backend_config *config) {
    if (!copy_entries(s, x, found, config)) {
        return false;
    }
    const int transposes = x->layout == LASSOGRID_CSR ? 1 : found->falls == 0 ? 0 : 2;
    return (transposes < 1 || transpose(s, config)) && (transposes < 2 || transpose(s, config));
}

/* ---- Which entries are kept ---- */

/* Adds the entries at each place into the last of them, and leaves the others 0. */
static void merge_entries(const lg_sparse *s) {
    for (int64_t j = 0; j < s->cols; j++) {
        for (int64_t at = s->start[j] + 1; at < s->start[j + 1]; at++) {
            if (s->row[at] == s->row[at - 1]) {
                s->value[at] += s->value[at - 1];
                s->value[at - 1] = 0;
            }
        }
    }
}

/* Drops the entries that are 0 or have no weight. */
static bool drop_entries(const lg_sparse *staged, const lg_backend_config *config) {
    const lg_sparse s = *staged;
    for (int64_t j = 0, at = 0, kept = 0, unpolled = 0; j < s.cols; j++) {
        const int64_t end = s.start[j + 1];
        if (!lg_pace(config, &unpolled, end - at)) {
            return false;
        }
        for (; at < end; at++) {
            const int32_t row = s.row[kept] = s.row[at];
            const double value = s.value[kept] = s.value[at];
            kept += (value != 0) & (s.root_weights[row] > 0);
        }
        s.start[j + 1] = kept;
    }
    return true;
}

/* Whether the column's mean has over this share of its squares. Its entries then hold over that
 * share of the weight. */
static bool is_far_from_zero(const lg_sparse *s, int64_t col, double largest_weight, double share) {
    if (largest_weight * (double)lg_column_entries(s, col) < share * (double)s->rows) {
        return false;
    }
    double sum = 0, squares = 0;
    for (int64_t at = s->start[col]; at < s->start[col + 1]; at++) {
        const double root = s->root_weights[s->row[at]], weighted = root * s->value[at];
        sum += root * weighted;
        squares += weighted * weighted;
    }
    return sum * sum > share * squares * (double)s->rows;
}

/* Moves the columns, last first, to later starts. Those that grow gain a 0 in each weighted row. */
static void spread_columns(lg_sparse *s, const int64_t *start) {
    for (int64_t j = s->cols - 1; j >= 0 && start[j + 1] > s->start[j + 1]; j--) {
        const size_t count = (size_t)lg_column_entries(s, j);
        if (start[j + 1] - start[j] == (int64_t)count) {
            memmove(s->row + start[j], s->row + s->start[j], count * sizeof *s->row);
            memmove(s->value + start[j], s->value + s->start[j], count * sizeof *s->value);
            continue;
        }
        int64_t from = s->start[j + 1] - 1, row = s->rows;
        for (int64_t to = start[j + 1] - 1; to >= start[j]; to--) {
            do {
                row--;
            } while (s->root_weights[row] == 0);
            s->value[to] = from >= s->start[j] && s->row[from] == row ? s->value[from--] : 0;
            s->row[to] = (int32_t)row;
        }
    }
}

/* Gives the columns that are far from zero an entry in every weighted row. Those would lose over a
 * bit to centring afterwards; or, where only their deviation is wanted, over four of that. */
static bool fill_columns(lg_sparse *s, int64_t weighted_rows, double largest_weight, bool centred,
                         lassogrid_error *error) {
    int64_t *start = lg_allocate(error, s->cols + 1, sizeof *start);
    if (!start) {
        return false;
    }
    start[0] = 0;
    for (int64_t j = 0; j < s->cols; j++) {
        const bool is_filled = is_far_from_zero(s, j, largest_weight, centred ? 0.5 : 0.95);
        start[j + 1] = start[j] + (is_filled ? weighted_rows : lg_column_entries(s, j));
    }
    if (start[s->cols] > s->start[s->cols]) {
        s->row = lg_reallocate(error, s->row, start[s->cols], sizeof *s->row);
        s->value = lg_reallocate(error, s->value, start[s->cols], sizeof *s->value);
    }
    if (s->row && s->value) {
        spread_columns(s, start);
    }
    free(s->start);
    s->start = start;
    return s->row && s->value;
}

/* ---- Moments and scales ---- */

typedef struct {
    lg_sparse *s;
    int64_t weighted_rows;
    bool centred, weighted;
    const double *y, *probe;
    lg_moments *moments;
    lg_range round; /* the columns between two looks at the progress callback */
} scaling_job;

/* Of a full column: its mean, which for a constant column must be exact. */
static double shift_of(const lg_sparse *s, int64_t col) {
    const double first = s->value[s->start[col]];
    long double sum = 0;
    int64_t others = 0;
    for (int64_t at = s->start[col]; at < s->start[col + 1]; at++) {
        const double root = s->root_weights[s->row[at]];
        sum += root * (root * s->value[at]);
        others += s->value[at] != first;
    }
    return others > 0 ? (double)(sum / s->rows) : first;
}

typedef struct {
    lg_careful_lanes sum, squares, with_y;
    lg_lanes spread, with_probe;
} lane_moments;

/* Adds 1 to LG_LANES entries. The lanes after them repeat the last, with no weight. */
LG_INLINE void add_entries(const scaling_job *job, bool weighted, int64_t first, int64_t count,
                           double shift, lane_moments *to) {
    typedef int64_t bits __attribute__((vector_size(sizeof(lg_lanes))));
    static const double STEP[2 * LG_LANES] = {1, 1, 1, 1, 1, 1, 1, 1};
    const lg_sparse *s = job->s;
    lg_lanes root = *(const lg_lanes *)(STEP + LG_LANES - count), roots = root;
    lg_lanes value = {0}, y = {0}, probe = {0};
#pragma GCC unroll 8
    for (int k = 0; k < LG_LANES; k++) {
        const int64_t at = first + lg_imin(k, count - 1), row = s->row[at];
        value[k] = s->value[at];
        y[k] = job->y[row];
        probe[k] = job->probe[row];
        if (weighted) {
            roots[k] = s->root_weights[row];
        }
    }
    root *= roots;
    const lg_lanes d = root * (value - shift), terms[] = {root * d, d * d, d * y};
    lg_add_carefully(&to->sum, &terms[0]);
    lg_add_carefully(&to->squares, &terms[1]);
    lg_add_carefully(&to->with_y, &terms[2]);
    to->spread += (lg_lanes)((bits)d & INT64_MAX);
    to->with_probe += d * probe;
}

/* Counts and indicators repeat one term, whose rounding in a plain sum would not average out. */
LG_INLINE lg_moments moments_of(const scaling_job *job, bool weighted, int64_t col, double shift) {
    const int64_t end = job->s->start[col + 1];
    lane_moments m = {.spread = {0}};
    int64_t at = job->s->start[col];
    for (; at + LG_LANES <= end; at += LG_LANES) {
        add_entries(job, weighted, at, LG_LANES, shift, &m);
    }
    if (at < end) {
        add_entries(job, weighted, at, end - at, shift, &m);
    }
    return (lg_moments){shift,
                        lg_total_of(&m.sum.sum),
                        lg_total_of(&m.squares.sum),
                        lg_total_of(&m.spread),
                        lg_total_of(&m.with_y.sum),
                        lg_total_of(&m.with_probe)};
}

/* Without weights, every row has a root of 1. */
LG_INLINE void scale_column(const scaling_job *job, bool weighted, int64_t col) {
    const lg_sparse s = *job->s;
    const bool full = lg_column_entries(&s, col) == job->weighted_rows;
    const lg_moments m = moments_of(job, weighted, col, full ? shift_of(&s, col) : 0);
    const lg_scaling scaling = lg_scaling_of(&m, s.rows, job->centred);
    /* Taking the centre off in two steps leaves a sum of 0 even where the centre is large. */
    const bool in_place = full && job->centred;
    const double shift = in_place ? m.shift : 0, rest = in_place ? m.sum / (double)s.rows : 0;
    for (int64_t at = s.start[col], end = s.start[col + 1]; at < end; at++) {
        const double root = weighted ? s.root_weights[s.row[at]] : 1;
        s.value[at] = (s.value[at] - shift - rest) * root * scaling.scale;
    }
    s.offsets[col] = full ? 0 : scaling.centre * scaling.scale;
    job->moments[col] = m;
}

LG_VECTORISED static void scale_part(void *context, int part, int parts) {
    const scaling_job job = *(const scaling_job *)context;
    const lg_range cols = lg_share(job.round.count, 1, part, parts);
    for (int64_t j = cols.first; j < cols.first + cols.count; j++) {
        if (job.weighted) {
            scale_column(&job, true, job.round.first + j);
        } else {
            scale_column(&job, false, job.round.first + j);
        }
    }
}

static bool scale_columns(scaling_job *job, const lg_backend_config *config) {
    const double entry_cost = 100;         /* in the flops of a dense product */
    const int64_t round_entries = 1 << 23; /* some 50 ms of one thread */
    const int64_t *start = job->s->start;
    for (int64_t first = 0, end = 0, unpolled = 0; first < job->s->cols; first = end) {
        while (end < job->s->cols && start[end] - start[first] < round_entries) {
            end++;
        }
        const int64_t work = start[end] - start[first] + end - first;
        job->round = (lg_range){first, end - first};
        lg_run(lg_team(config->threads, entry_cost * (double)work), scale_part, job);
        if (!lg_pace(config, &unpolled, work)) {
            return false;
        }
    }
    return true;
}

bool lg_stage_sparse(lg_sparse *staged, const lassogrid_matrix *x, const lg_weighting *weighting,
                     const double *y, const double *probe, lg_moments *moments,
                     const lg_backend_config *config) {
    *staged = (lg_sparse){0};
    findings found;
    if (!load(staged, x, &found, config)) {
        return false;
    }
    staged->offsets = lg_allocate(config->error, x->cols, sizeof(double));
    staged->root_weights = lg_allocate(config->error, x->rows, sizeof(double));
    if (!staged->offsets || !staged->root_weights) {
        return false;
    }
    scaling_job job = {
        staged,  x->rows, weighting->centred, weighting->root_weights != NULL, y, probe,
        moments, {0, 0}};
    double root = job.weighted ? 0 : 1, *roots = staged->root_weights;
    for (int64_t i = 0; i < x->rows; i++) {
        roots[i] = job.weighted ? weighting->root_weights[i] : 1;
    }
    for (int64_t i = 0; job.weighted && i < x->rows; i++) {
        root = lg_max(root, roots[i]);
        job.weighted_rows -= !(roots[i] > 0);
    }
    const bool may_repeat = found.falls + found.repeats > 0;
    if (may_repeat) {
        merge_entries(staged);
    }
    const bool is_clean = !may_repeat && found.zeros == 0 && job.weighted_rows == x->rows;
    return (is_clean || drop_entries(staged, config)) &&
           fill_columns(staged, job.weighted_rows, root * root, job.centred, config->error) &&
           scale_columns(&job, config);
}

/* ---- The source ---- */

static bool check(const lassogrid_matrix *x, const char *name, lassogrid_error *error) {
    if (x->layout != LASSOGRID_CSC && x->layout != LASSOGRID_CSR) {
        return lg_fail(error, LASSOGRID_INVALID, "%s has layout %d; it must be dense, CSC or CSR",
                       name, (int)x->layout);
    }
    return (x->entries >= 0 && x->start && (x->entries == 0 || (x->data && x->index))) ||
           lg_fail(error, LASSOGRID_INVALID,
                   "sparse %s needs start, index, data and their number of entries", name);
}

/* Entries at one place are merged, so two copies may hold no more than one. */
static lg_traits traits(const lassogrid_matrix *x) {
    const int64_t end = integer_at(x, x->start, x->layout == LASSOGRID_CSR ? x->rows : x->cols);
    const double used = (double)lg_imax(0, lg_imin(end, x->entries));
    return (lg_traits){.entries = (double)x->entries,
                       .given_bytes = used * (double)(lg_value_bytes(x) + 4),
                       .copy_bytes = used * (sizeof(double) + sizeof(int32_t)),
                       .index_bytes = 8 * (double)(2 * x->cols + x->rows),
                       .rounding = x->type == LASSOGRID_FLOAT32 ? FLT_EPSILON : 0};
}

/* Visits every entry of the picked lines, which staging has checked. */
static void read_sparse(const lassogrid_matrix *x, const lg_reading *reading) {
    const lg_dimension down = {reading->rows, .step = reading->row_step};
    const lg_dimension across = {reading->cols, .step = reading->col_step};
    const lg_dimension lines = x->layout == LASSOGRID_CSR ? down : across;
    const lg_dimension along = x->layout == LASSOGRID_CSR ? across : down;
    for (int64_t k = 0; k < lines.picks.count; k++) {
        const int64_t line = lg_pick(lines.picks, k), end = integer_at(x, x->start, line + 1);
        double *out = reading->out + k * lines.step;
        for (int64_t i = 0; i < along.picks.count; i++) {
            out[i * along.step] = 0;
        }
        for (int64_t at = integer_at(x, x->start, line); at < end; at++) {
            const int64_t i = integer_at(x, x->index, at) - along.picks.first;
            if (i >= 0 && i < along.picks.count) {
                out[i * along.step] += value_at(x, at);
            }
        }
    }
}

const lg_source lg_sparse_source = {"sparse", check, traits, read_sparse, NULL};
