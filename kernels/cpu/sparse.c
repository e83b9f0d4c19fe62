/* Products of a sparse matrix with a bundle of columns. Each entry costs one line of the bundle,
 * fetched from wherever it lies, so the loops are arranged to keep many such fetches in flight. */
#include "cpu/simd.h"

#include <string.h>

enum {
    SLICE = LANES < 4 ? LANES : 4, /* wider vectors would not fit a narrow bundle */
    MOST_SLICES = LG_WIDE / SLICE,
    LONG_COLUMN = 32,  /* entries; from here on, one chain of additions would set the pace */
    COLUMNS_AHEAD = 12 /* how early a listed column is asked for */
};

typedef double slice __attribute__((vector_size(SLICE * sizeof(double)), aligned(8), may_alias));

LG_INLINE slice *slices_at(const double *data) { return (slice *)data; }

LG_INLINE void transpose(slice p[SLICE]) {
#if defined(LG_ISA_AVX512) || defined(LG_ISA_AVX2)
    const slice a = {p[0][0], p[1][0], p[0][2], p[1][2]}, b = {p[0][1], p[1][1], p[0][3], p[1][3]};
    const slice c = {p[2][0], p[3][0], p[2][2], p[3][2]}, d = {p[2][1], p[3][1], p[2][3], p[3][3]};
    p[0] = (slice){a[0], a[1], c[0], c[1]};
    p[1] = (slice){b[0], b[1], d[0], d[1]};
    p[2] = (slice){a[2], a[3], c[2], c[3]};
    p[3] = (slice){b[2], b[3], d[2], d[3]};
#else
    const slice first = {p[0][0], p[1][0]};
    p[1] = (slice){p[0][1], p[1][1]};
    p[0] = first;
#endif
}

/* Copies between columns and lines, either way. A lane past the last column repeats that one. */
LG_INLINE void move_lines(lg_matrix columns, double *lines, int width, bool to_lines) {
    double *column[LG_WIDE];
    UNROLLED for (int k = 0; k < width; k++) {
        column[k] = lg_column(columns, lg_imin(k, columns.cols - 1));
    }
    int64_t i = 0;
    for (; i + SLICE <= columns.rows; i += SLICE) {
        UNROLLED for (int first = 0; first < width; first += SLICE) {
            slice block[SLICE];
            double *const corner = lines + i * width + first;
            UNROLLED for (int k = 0; k < SLICE; k++) {
                block[k] = *slices_at(to_lines ? column[first + k] + i : corner + k * width);
            }
            transpose(block);
            UNROLLED for (int k = 0; k < SLICE; k++) {
                *slices_at(to_lines ? corner + k * width : column[first + k] + i) = block[k];
            }
        }
    }
    for (; i < columns.rows; i++) {
        UNROLLED for (int k = 0; k < width; k++) {
            double *const in_line = lines + i * width + k;
            *(to_lines ? in_line : column[k] + i) = to_lines ? column[k][i] : *in_line;
        }
    }
}

LG_INLINE void add_line(slice *sums, double factor, const double *line, int width) {
    UNROLLED for (int v = 0; v < width / SLICE; v++) { sums[v] += factor * slices_at(line)[v]; }
}

LG_INLINE void interleave(lg_matrix from, double *lines, int width, const double *factors,
                          lg_line *sum) {
    for (int64_t first = 0; first < from.rows; first += LG_WINDOW) {
        const int64_t count = lg_imin(LG_WINDOW, from.rows - first);
        move_lines(lg_rows(from, first, count), lines + first * width, width, true);
        if (!factors) {
            continue;
        }
        slice sums[2][MOST_SLICES] = {{{0}}};
        for (int64_t i = first; i < first + count; i += 2) {
            add_line(sums[0], factors[i], lines + i * width, width);
            if (i + 1 < first + count) {
                add_line(sums[1], factors[i + 1], lines + (i + 1) * width, width);
            }
        }
        UNROLLED for (int v = 0; v < width / SLICE; v++) {
            slices_at(sum->lane)[v] += sums[0][v] + sums[1][v];
        }
    }
}

LG_INLINE double dot(const double *a, const double *b, int64_t count) {
    vector sums = {0};
    double rest = 0;
    int64_t i = 0;
    for (; i + LANES <= count; i += LANES) {
        sums += load(a + i) * load(b + i);
    }
    for (; i < count; i++) {
        rest += a[i] * b[i];
    }
    return sum_of_lanes(sums) + rest;
}

void LG_ISA(lg_interleave)(lg_matrix from, lg_bundle to, const double *factors, lg_line *sum) {
    if (to.width == 1) {
        memcpy(to.lines, from.data, (size_t)from.rows * sizeof(double));
        if (factors) {
            sum->lane[0] += dot(factors, to.lines, from.rows);
        }
    } else if (to.width == LG_WIDE) {
        interleave(from, to.lines, LG_WIDE, factors, sum);
    } else {
        interleave(from, to.lines, LG_NARROW, factors, sum);
    }
}

void LG_ISA(lg_deinterleave)(lg_bundle from, lg_matrix to) {
    if (from.width == 1) {
        memcpy(to.data, from.lines, (size_t)to.rows * sizeof(double));
    } else if (from.width == LG_WIDE) {
        move_lines(to, from.lines, LG_WIDE, false);
    } else {
        move_lines(to, from.lines, LG_NARROW, false);
    }
}

LG_INLINE void fetch_ahead(const lg_sparse *z, const int32_t *features, int64_t k, int64_t count) {
    if (k + 2 * COLUMNS_AHEAD < count) {
        __builtin_prefetch(z->start + features[k + 2 * COLUMNS_AHEAD]);
        __builtin_prefetch(z->offsets + features[k + 2 * COLUMNS_AHEAD]);
        const int64_t at = z->start[features[k + COLUMNS_AHEAD]];
        __builtin_prefetch(z->row + at);
        __builtin_prefetch(z->value + at);
        __builtin_prefetch(z->value + at + 8);
    }
}

LG_INLINE void add_column(slice *sums, const int32_t *row, const double *value, int64_t count,
                          const double *lines, int width, bool sorted) {
    int64_t at = 0;
    if (count >= LONG_COLUMN) {
        slice more[4][MOST_SLICES] = {{{0}}};
        for (; at + 4 <= count; at += 4) {
            UNROLLED for (int k = 0; k < 4; k++) {
                add_line(more[k], value[at + k], lines + (int64_t)row[at + k] * width, width);
            }
        }
        UNROLLED for (int v = 0; v < width / SLICE; v++) {
            sums[v] += (more[0][v] + more[1][v]) + (more[2][v] + more[3][v]);
        }
    }
    for (; at < count; at++) {
        if (sorted) {
            __builtin_prefetch(lines + (int64_t)row[at + LG_LOOKAHEAD] * width);
        }
        add_line(sums, value[at], lines + (int64_t)row[at] * width, width);
    }
}

LG_INLINE void gather(const lg_sparse_window *window, const double *lines, int width, bool sorted,
                      const lg_line *weighted_sum, double *out, lg_line *out_sum) {
    const lg_sparse z = *window->z;
    const lg_sparse_window w = *window;
    const bool listed = !sorted && w.features;
    slice total[MOST_SLICES] = {{0}};
    for (int64_t k = w.first; k < w.first + w.count; k++) {
        const int64_t j = listed ? w.features[k] : k, first = z.start[j];
        if (listed) {
            fetch_ahead(&z, w.features, k, w.listed);
        }
        slice sums[MOST_SLICES] = {{0}};
        const double offset = z.offsets[j];
        add_line(sums, -offset, weighted_sum->lane, width);
        add_column(sums, z.row + first, z.value + first, z.start[j + 1] - first, lines, width,
                   sorted);
        slice *to = slices_at(out + (sorted ? w.places[k] : k - w.first) * width);
        UNROLLED for (int v = 0; v < width / SLICE; v++) {
            to[v] = sums[v];
            total[v] += offset * sums[v];
        }
    }
    UNROLLED for (int v = 0; v < width / SLICE; v++) { slices_at(out_sum->lane)[v] += total[v]; }
}

/* For a bundle of one column, which then takes a quarter of the cache. */
static void gather_one(const lg_sparse_window *window, const double *in, double weighted_sum,
                       double *out, double *out_sum) {
    const lg_sparse z = *window->z;
    const lg_sparse_window w = *window;
    double total = 0;
    for (int64_t k = w.first; k < w.first + w.count; k++) {
        const int64_t j = w.features ? w.features[k] : k, end = z.start[j + 1];
        if (w.features) {
            fetch_ahead(&z, w.features, k, w.listed);
        }
        double sums[4] = {-z.offsets[j] * weighted_sum};
        int64_t at = z.start[j];
        for (; at + 4 <= end; at += 4) {
            UNROLLED for (int i = 0; i < 4; i++) { sums[i] += z.value[at + i] * in[z.row[at + i]]; }
        }
        UNROLLED for (int i = 0; i < 3; i++) {
            if (at + i < end) {
                sums[i] += z.value[at + i] * in[z.row[at + i]];
            }
        }
        const double sum = (sums[0] + sums[1]) + (sums[2] + sums[3]);
        out[w.places ? w.places[k] : k - w.first] = sum;
        total += z.offsets[j] * sum;
    }
    *out_sum += total;
}

void LG_ISA(lg_gather)(const lg_sparse_window *window, lg_bundle from, const lg_line *weighted_sum,
                       double *out, lg_line *out_sum) {
    if (from.width == 1) {
        gather_one(window, from.lines, weighted_sum->lane[0], out, out_sum->lane);
    } else if (from.width == LG_WIDE && window->places) {
        gather(window, from.lines, LG_WIDE, true, weighted_sum, out, out_sum);
    } else if (from.width == LG_WIDE) {
        gather(window, from.lines, LG_WIDE, false, weighted_sum, out, out_sum);
    } else if (window->places) {
        gather(window, from.lines, LG_NARROW, true, weighted_sum, out, out_sum);
    } else {
        gather(window, from.lines, LG_NARROW, false, weighted_sum, out, out_sum);
    }
}

LG_INLINE bool is_zero(const double *line, int width) {
    int used = 0;
    UNROLLED for (int k = 0; k < width; k++) { used |= line[k] != 0; }
    return !used;
}

LG_INLINE void scatter(const lg_sparse *matrix, const int32_t *features, lg_matrix w, double *lines,
                       int width) {
    const lg_sparse z = *matrix;
    _Alignas(64) double window[LG_WINDOW * LG_WIDE];
    lg_line centre = {{0}};
    for (int64_t first = 0; first < w.rows; first += LG_WINDOW) {
        const int64_t count = lg_imin(LG_WINDOW, w.rows - first);
        move_lines(lg_rows(w, first, count), window, width, true);
        for (int64_t k = first; k < first + count; k++) {
            const double *line = window + (k - first) * width;
            if (is_zero(line, width)) {
                continue;
            }
            if (features) {
                fetch_ahead(&z, features, k, w.rows);
            }
            const int64_t j = features ? features[k] : k, end = z.start[j + 1];
            add_line(slices_at(centre.lane), z.offsets[j], line, width);
            for (int64_t at = z.start[j]; at < end; at++) {
                add_line(slices_at(lines + (int64_t)z.row[at] * width), -z.value[at], line, width);
            }
        }
    }
    for (int64_t i = 0; i < z.rows; i++) {
        add_line(slices_at(lines + i * width), z.root_weights[i], centre.lane, width);
    }
}

static void scatter_one(const lg_sparse *matrix, const int32_t *features, lg_matrix w,
                        double *restrict out) {
    const lg_sparse z = *matrix;
    double centre = 0;
    for (int64_t k = 0; k < w.rows; k++) {
        const double weight = w.data[k];
        if (weight == 0) {
            continue;
        }
        if (features) {
            fetch_ahead(&z, features, k, w.rows);
        }
        const int64_t j = features ? features[k] : k, end = z.start[j + 1];
        centre += z.offsets[j] * weight;
        UNROLLED for (int64_t at = z.start[j]; at < end; at++) {
            out[z.row[at]] -= z.value[at] * weight;
        }
    }
    for (int64_t i = 0; i < z.rows; i++) {
        out[i] += z.root_weights[i] * centre;
    }
}

void LG_ISA(lg_scatter)(const lg_sparse *z, const int32_t *features, lg_matrix w, lg_bundle to) {
    if (to.width == 1) {
        scatter_one(z, features, w, to.lines);
    } else if (to.width == LG_WIDE) {
        scatter(z, features, w, to.lines, LG_WIDE);
    } else {
        scatter(z, features, w, to.lines, LG_NARROW);
    }
}
