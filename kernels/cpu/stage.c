/* Column statistics of X, and panels of X centred, scaled and converted. */
#include "cpu/reader.h"

#include <stdlib.h>

enum {
    SPAN = 512,       /* columns whose sums stay in L1 while rows go by */
    ROWS_AT_ONCE = 8, /* rows read side by side; as doubles they fill a cache line */
    PAIR = 2 * LANES, /* rows whose sums do not wait for each other */
    RUN = 2048        /* rows summed apart from the total, which keeps rounding small */
};

void LG_ISA(lg_shifts)(lg_region region, const int64_t *shift_rows, lg_moments *moments) {
    const lassogrid_matrix *x = region.x;
    for (int64_t j = 0; j < region.cols; j++) {
        double samples[LG_SHIFT_SAMPLES];
        UNROLLED for (int k = 0; k < LG_SHIFT_SAMPLES; k++) {
            samples[k] = lg_element(x, shift_rows[k], region.first_col + j);
        }
        moments[j] = (lg_moments){.shift = lg_shift_of(samples)};
    }
}

/* A weight of 0 silences any finite d, and turns any other into NaN. */
LG_INLINE lg_moments moments_of(double d, double root, double y, double probe) {
    const double e = root * d;
    return (lg_moments){0, root * e, e * e, fabs(e), e * y, e * probe};
}

/* The same for a vector of elements. The compiler's own vectors are slow for bytes. */
typedef struct {
    vector sum, squares, spread, with_y, with_probe;
} vector_moments;

LG_INLINE void add_terms(vector_moments *to, vector d, vector root, vector y, vector probe) {
    typedef int64_t bits __attribute__((vector_size(sizeof(vector))));
    const vector e = root * d;
    to->sum += root * e;
    to->squares += e * e;
    to->spread += (vector)((bits)e & INT64_MAX);
    to->with_y += e * y;
    to->with_probe += e * probe;
}

/* Of the region's rows in one column. The last vector overlaps the one before, with no weight. */
LG_INLINE lg_moments moments_of_vectors(lg_region r, lassogrid_type type, bool weighted,
                                        int64_t top, double shift, const double *y,
                                        const double *probe) {
    vector_moments halves[2] = {0};
    for (int64_t first = r.first_row; first + PAIR <= r.first_row + r.rows; first += PAIR) {
        UNROLLED for (int64_t k = 0; k < 2; k++) {
            const int64_t i = first + k * LANES;
            read_ahead(r.x->data, type, top + i + r.x->col_stride);
            add_terms(&halves[k], read_vector(r.x->data, type, top + i) - shift,
                      root_weights(r, weighted, i), load(y + i), load(probe + i));
        }
    }
    for (int64_t left = r.rows % PAIR; left > 0; left -= LANES) {
        const int64_t i = r.first_row + r.rows - lg_imax(left, LANES);
        add_terms(&halves[0], read_vector(r.x->data, type, top + i) - shift,
                  root_weights(r, weighted, i) * load(last_lanes(lg_imin(left, LANES))),
                  load(y + i), load(probe + i));
    }
    const vector_moments a = halves[0], b = halves[1];
    return (lg_moments){0,
                        sum_of_lanes(a.sum + b.sum),
                        sum_of_lanes(a.squares + b.squares),
                        sum_of_lanes(a.spread + b.spread),
                        sum_of_lanes(a.with_y + b.with_y),
                        sum_of_lanes(a.with_probe + b.with_probe)};
}

LG_INLINE void moments_down(lg_region r, lassogrid_type type, bool weighted, int64_t stride,
                            const double *y, const double *probe, lg_moments *moments) {
    const void *data = r.x->data;
    for (int64_t j = 0; j < r.cols; j++) {
        const int64_t top = place_of(r.x, 0, r.first_col + j);
        const double shift = moments[j].shift;
        lg_moments sums = {0};
        const bool has_vectors = stride == 1 && r.rows >= LANES;
        if (has_vectors) {
            sums = moments_of_vectors(r, type, weighted, top, shift, y, probe);
        }
        ROLLED for (int64_t i = has_vectors ? r.rows : 0; i < r.rows; i++) {
            const int64_t row = r.first_row + i;
            lg_add_moments(&sums, moments_of(read_one(data, type, top + row * stride) - shift,
                                             root_weight(r, weighted, row), y[row], probe[row]));
        }
        lg_add_moments(&moments[j], sums);
    }
}

typedef struct {
    double shift[SPAN], sum[SPAN], squares[SPAN], spread[SPAN], with_y[SPAN], with_probe[SPAN];
} span_sums;

LG_INLINE void add_rows(lg_region r, lassogrid_type type, bool weighted, int64_t row, int64_t rows,
                        const double *y, const double *probe, span_sums *restrict s) {
    const void *data = r.x->data;
    const int64_t corner = place_of(r.x, row, r.first_col), stride = r.x->row_stride;
    int64_t j = 0;
    for (const vector zero = {0}; j + LANES <= r.cols; j += LANES) {
        vector_moments sums = {0};
        UNROLLED for (int64_t i = 0; i < rows; i++) {
            add_terms(&sums, read_vector(data, type, corner + i * stride + j) - load(s->shift + j),
                      root_weight(r, weighted, row + i) - zero, y[row + i] - zero,
                      probe[row + i] - zero);
        }
        store(s->sum + j, load(s->sum + j) + sums.sum);
        store(s->squares + j, load(s->squares + j) + sums.squares);
        store(s->spread + j, load(s->spread + j) + sums.spread);
        store(s->with_y + j, load(s->with_y + j) + sums.with_y);
        store(s->with_probe + j, load(s->with_probe + j) + sums.with_probe);
    }
    ROLLED for (; j < r.cols; j++) {
        double sum = 0, squares = 0, spread = 0, with_y = 0, with_probe = 0;
        ROLLED for (int64_t i = 0; i < rows; i++) {
            const double d = read_one(data, type, corner + i * stride + j) - s->shift[j];
            const lg_moments terms =
                moments_of(d, root_weight(r, weighted, row + i), y[row + i], probe[row + i]);
            sum += terms.sum;
            squares += terms.squares;
            spread += terms.spread;
            with_y += terms.with_y;
            with_probe += terms.with_probe;
        }
        s->sum[j] += sum;
        s->squares[j] += squares;
        s->spread[j] += spread;
        s->with_y[j] += with_y;
        s->with_probe[j] += with_probe;
    }
}

LG_INLINE void moments_across(lg_region r, lassogrid_type type, bool weighted, const double *y,
                              const double *probe, lg_moments *moments) {
    span_sums s;
    for (int64_t j = 0; j < r.cols; j++) {
        s.shift[j] = moments[j].shift;
        s.sum[j] = s.squares[j] = s.spread[j] = s.with_y[j] = s.with_probe[j] = 0;
    }
    int64_t row = r.first_row;
    for (; row + ROWS_AT_ONCE <= r.first_row + r.rows; row += ROWS_AT_ONCE) {
        add_rows(r, type, weighted, row, ROWS_AT_ONCE, y, probe, &s);
    }
    for (; row < r.first_row + r.rows; row++) {
        add_rows(r, type, weighted, row, 1, y, probe, &s);
    }
    for (int64_t j = 0; j < r.cols; j++) {
        lg_add_moments(&moments[j], (lg_moments){0, s.sum[j], s.squares[j], s.spread[j],
                                                 s.with_y[j], s.with_probe[j]});
    }
}

LG_INLINE void add_moments(lassogrid_type type, lg_region r, bool weighted, const double *y,
                           const double *probe, lg_moments *moments) {
    if (runs_across(r.x)) {
        moments_across(r, type, weighted, y, probe, moments);
    } else if (r.x->row_stride == 1) {
        moments_down(r, type, weighted, 1, y, probe, moments);
    } else {
        moments_down(r, type, weighted, r.x->row_stride, y, probe, moments);
    }
}

LG_INLINE void add_typed_moments(lg_region r, bool weighted, const double *y, const double *probe,
                                 lg_moments *moments) {
    LG_FOR_TYPE(r.x->type, add_moments, r, weighted, y, probe, moments);
}

void LG_ISA(lg_moments)(lg_region region, const double *y, const double *probe,
                        lg_moments *moments) {
    /* Where both strides are long, a short run keeps its cache lines for the next column. */
    const bool scattered = region.x->row_stride != 1 && region.x->col_stride != 1 &&
                           llabs(region.x->col_stride) < llabs(region.x->row_stride);
    const int64_t run = scattered ? 64 : RUN;
    for (int64_t row = 0; row < region.rows; row += run) {
        for (int64_t col = 0; col < region.cols; col += SPAN) {
            const lg_region part = {region.x,
                                    region.first_row + row,
                                    lg_imin(run, region.rows - row),
                                    region.first_col + col,
                                    lg_imin(SPAN, region.cols - col),
                                    region.root_weights};
            if (region.root_weights) {
                add_typed_moments(part, true, y, probe, moments + col);
            } else {
                add_typed_moments(part, false, y, probe, moments + col);
            }
        }
    }
}

/* The rows of a column that begin at `top` in X's data, and at `first` in its weights. */
LG_INLINE void stage_bytes(lg_region r, lassogrid_type type, bool weighted, int64_t top,
                           int64_t stride, int64_t first, int64_t rows, double centre, double scale,
                           double *out) {
    const void *data = r.x->data;
    int64_t i = 0;
    for (; i + LANES <= rows; i += LANES) {
        store(out + i, (read_spaced_bytes(data, type, top + i * stride, stride) - centre) *
                           root_weights(r, weighted, first + i) * scale);
    }
    ROLLED for (int64_t left = rows % LANES; left > 0; left--, i++) {
        out[i] = (read_one(data, type, top + i * stride) - centre) *
                 root_weight(r, weighted, first + i) * scale;
    }
}

LG_INLINE void stage_rows(lg_region r, lassogrid_type type, bool weighted, int64_t stride,
                          int64_t row, int64_t rows, const int32_t *features, const double *centre,
                          const double *scale, lg_matrix out) {
    const void *data = r.x->data;
    for (int64_t j = 0; j < r.cols; j++) {
        const int64_t feature = features ? features[r.first_col + j] : r.first_col + j;
        const int64_t top = place_of(r.x, r.first_row + row, feature);
        const double middle = centre[feature], factor = scale[feature];
        double *to = lg_column(out, j) + row;
        /* A short run of each column is over before the hardware has begun to fetch ahead. */
        const int64_t later = r.first_col + lg_imin(j + 2, r.cols - 1);
        for (int64_t i = 0; stride == 1 && i < lg_imin(rows, RUN); i += 8) {
            read_ahead(data, type,
                       place_of(r.x, r.first_row + row + i, lg_listed(features, later)));
        }
        if (lg_type_bytes(type) == 1) {
            stage_bytes(r, type, weighted, top, stride, r.first_row + row, rows, middle, factor,
                        to);
            continue;
        }
#pragma omp simd
        for (int64_t i = 0; i < rows; i++) {
            to[i] = (read_one(data, type, top + i * stride) - middle) *
                    root_weight(r, weighted, r.first_row + row + i) * factor;
        }
    }
}

LG_INLINE void stage(lassogrid_type type, lg_region r, bool weighted, const int32_t *features,
                     const double *centre, const double *scale, lg_matrix out) {
    const int64_t stride = r.x->row_stride;
    if (stride == 1) {
        stage_rows(r, type, weighted, 1, 0, r.rows, features, centre, scale, out);
        return;
    }
    int64_t row = 0;
    if (llabs(r.x->col_stride) < llabs(stride)) {
        for (; row + ROWS_AT_ONCE <= r.rows; row += ROWS_AT_ONCE) {
            stage_rows(r, type, weighted, stride, row, ROWS_AT_ONCE, features, centre, scale, out);
        }
    }
    stage_rows(r, type, weighted, stride, row, r.rows - row, features, centre, scale, out);
}

void LG_ISA(lg_stage)(lg_region region, const int32_t *features, const double *centre,
                      const double *scale, lg_matrix out) {
    if (region.root_weights) {
        LG_FOR_TYPE(region.x->type, stage, region, true, features, centre, scale, out);
    } else {
        LG_FOR_TYPE(region.x->type, stage, region, false, features, centre, scale, out);
    }
}
