#include "design/dense.h"

#include <float.h>

/* Read side by side from lines that lie across the output; they fill a cache line of that. */
enum { ACROSS = 8, ALONG = 256 };
enum { FEW_LINES = 32 }; /* whose long strips stay in cache anyway */

lassogrid_matrix lg_lines_of(const lassogrid_matrix *x, lg_range lines) {
    const bool by_rows = lg_lies_by_rows(x);
    lassogrid_matrix part = lg_corner_of(x, by_rows ? lines.first : 0, by_rows ? 0 : lines.first);
    *(by_rows ? &part.rows : &part.cols) = lines.count;
    return part;
}

lg_addresses lg_addresses_of(const lassogrid_matrix *x) {
    const lassogrid_matrix s = lg_storage_of(x);
    const int64_t down = (s.rows - 1) * s.row_stride, across = (s.cols - 1) * s.col_stride;
    const int64_t low = lg_imin(down, 0) + lg_imin(across, 0);
    const int64_t high = lg_imax(down, 0) + lg_imax(across, 0) + 1;
    return (lg_addresses){(uintptr_t)x->data + (uintptr_t)(low * lg_value_bytes(x)),
                          (uintptr_t)x->data + (uintptr_t)(high * lg_value_bytes(x))};
}

static bool check_calls(const lassogrid_matrix *x, const char *name, lassogrid_error *error) {
    if (x->row_stride != 1 || x->col_stride < 0 || x->col_stride % LG_CALLS_PER_BYTE != 0 ||
        x->skipped_calls < 0 || x->skipped_calls >= LG_CALLS_PER_BYTE || !x->fill) {
        return lg_fail(error, LASSOGRID_INVALID,
                       "%s holds calls, so it needs a fill, a row_stride of 1, a col_stride of 0, "
                       "4, 8 or so on, and skipped_calls from 0 to 3",
                       name);
    }
    for (int64_t j = 0; j < lg_array_columns(x); j++) {
        if (!isfinite(x->fill[j])) {
            return lg_fail(error, LASSOGRID_INVALID, "the fill of %s is not finite at column %ld",
                           name, j);
        }
    }
    return true;
}

static bool check(const lassogrid_matrix *x, const char *name, lassogrid_error *error) {
    if (!x->data) {
        return lg_fail(error, LASSOGRID_INVALID, "the data of %s is NULL", name);
    }
    if (x->covariates && x->first_covariate < 1) {
        return lg_fail(error, LASSOGRID_INVALID,
                       "the first_covariate of %s is %ld; it must be at least 1", name,
                       x->first_covariate);
    }
    return x->type != LASSOGRID_BED || check_calls(x, name, error);
}

static lg_traits traits(const lassogrid_matrix *x) {
    const lg_addresses span = lg_addresses_of(x);
    return (lg_traits){.entries = (double)x->rows * (double)x->cols,
                       .given_bytes = lg_min((double)(span.high - span.low), lg_matrix_bytes(x)),
                       .rounding = x->type == LASSOGRID_FLOAT32 ? FLT_EPSILON : 0,
                       .has_cheap_blocks = true,
                       .by_columns = x->row_stride == 1};
}

/* Callers pass constants where they can, and so this expands once for each. */
LG_INLINE void read_strip(const void *data, lassogrid_type type, lg_dimension inner,
                          lg_dimension outer, int64_t first, int64_t count, double *out) {
    for (int64_t j = 0; j < outer.picks.count; j++) {
        const int64_t top = lg_pick(outer.picks, j) * outer.stride;
        double *restrict to = out + j * outer.step + first * inner.step;
#pragma omp simd
        for (int64_t i = 0; i < count; i++) {
            const int64_t at = top + lg_pick(inner.picks, first + i) * inner.stride;
            to[i * inner.step] = lg_value_at(data, type, at);
        }
    }
}

LG_INLINE void read_strips(lassogrid_type type, const void *data, lg_dimension inner,
                           lg_dimension outer, double *out) {
    const bool lies_across =
        outer.picks.count > FEW_LINES && llabs(outer.stride) < llabs(inner.stride);
    int64_t first = 0;
    for (; lies_across && inner.step == 1 && first + ACROSS <= inner.picks.count; first += ACROSS) {
        read_strip(data, type, (lg_dimension){inner.picks, inner.stride, 1}, outer, first, ACROSS,
                   out);
    }
    for (; first < inner.picks.count; first += ALONG) {
        read_strip(data, type, inner, outer, first, lg_imin(ALONG, inner.picks.count - first), out);
    }
}

/* Goes in the order in which the output lies. */
LG_VECTORISED static void read_array(const lassogrid_matrix *x, const lg_reading *reading) {
    const lg_dimension down = {reading->rows, x->row_stride, reading->row_step};
    const lg_dimension across = {reading->cols, x->col_stride, reading->col_step};
    const bool turned = across.step < down.step;
    LG_FOR_TYPE(x->type, read_strips, x->data, turned ? across : down, turned ? down : across,
                reading->out);
}

static void read_calls(const lassogrid_matrix *x, const lg_reading *reading) {
    /* Strips of rows keep an output that lies by rows in cache. */
    for (int64_t first = 0; first < reading->rows.count; first += ALONG) {
        const int64_t end = lg_imin(first + ALONG, reading->rows.count);
        for (int64_t j = 0; j < reading->cols.count; j++) {
            const int64_t col = lg_pick(reading->cols, j), top = lg_offset_of(x, 0, col);
            const lg_call_values values = lg_call_values_of(x, col);
            double *restrict to = reading->out + j * reading->col_step;
            for (int64_t i = first; i < end; i++) {
                to[i * reading->row_step] =
                    values.of[lg_code_at(x->data, top + lg_pick(reading->rows, i))];
            }
        }
    }
}

/* Takes the picked columns in runs that end at each covariate. */
static void read_dense(const lassogrid_matrix *x, const lg_reading *reading) {
    const int64_t count = reading->cols.count;
    for (int64_t first = 0, end; first < count; first = end + 1) {
        end = x->covariates ? first : count;
        while (end < count && lg_pick(reading->cols, end) < x->first_covariate) {
            end++;
        }
        lg_reading run = *reading;
        run.cols = (lg_picks){reading->cols.list, reading->cols.first + first, end - first};
        run.out += first * run.col_step;
        (x->type == LASSOGRID_BED ? read_calls : read_array)(x, &run);
        if (end < count) {
            const lassogrid_matrix covariate = lg_corner_of(x, 0, lg_pick(reading->cols, end));
            run.cols = (lg_picks){NULL, 0, 1};
            run.out = reading->out + end * run.col_step;
            read_array(&covariate, &run);
        }
    }
}

static lg_design *open_dense(lg_backend *backend, const lassogrid_matrix *x,
                             const lg_weighting *weighting) {
    return backend->ops->open_dense(backend, x, weighting);
}

const lg_source lg_dense_source = {"dense", check, traits, read_dense, open_dense};
