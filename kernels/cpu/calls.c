/* Columns of two-bit calls. A column's four values, centred or staged, sit in a small table, and a
 * vector of codes picks among them. */
#include "cpu/calls.h"

#include <string.h>

#if defined(LG_ISA_AVX512) || defined(LG_ISA_AVX2)
#include <immintrin.h>
#endif

enum {
    WORD = 16,               /* calls that are loaded together */
    RUN = 512,               /* rows whose residuals stay in L1 while columns go by */
    SPAN = 192,              /* columns whose sums do too */
    WIDENED = 1024,          /* rows that stay in L1 as doubles, beside y and the probe */
    AHEAD = 4 * TILE_VECTORS /* columns between asking for a run and using it */
};

#if defined(LG_ISA_AVX512)

/* The values are there twice, since the permutation also reads a bit of the next code. */
typedef __m512d lookup;
LG_INLINE lookup lookup_of(lg_call_values v) {
    return _mm512_broadcast_f64x4(_mm256_loadu_pd(v.of));
}

/* The values of a word's calls from `first` on. */
LG_INLINE vector decode(const lookup *values, uint32_t word, int first) {
    const __m512i shifts = _mm512_setr_epi64(0, 2, 4, 6, 8, 10, 12, 14) + first * LG_CALL_BITS;
    return _mm512_permutexvar_pd(_mm512_srlv_epi32(_mm512_set1_epi32((int)word), shifts), *values);
}

#elif defined(LG_ISA_AVX2)

/* Only 32-bit halves can be permuted across a register: here are the low ones, then the high. */
typedef struct {
    __m256 low, high;
} lookup;
LG_INLINE lookup lookup_of(lg_call_values v) {
    const __m256 halves = _mm256_castpd_ps(_mm256_loadu_pd(v.of));
    return (lookup){_mm256_permutevar8x32_ps(halves, _mm256_setr_epi32(0, 2, 4, 6, 0, 2, 4, 6)),
                    _mm256_permutevar8x32_ps(halves, _mm256_setr_epi32(1, 3, 5, 7, 1, 3, 5, 7))};
}

LG_INLINE vector decode(const lookup *values, uint32_t word, int first) {
    const __m256i shifts = _mm256_add_epi32(_mm256_setr_epi32(0, 0, 2, 2, 4, 4, 6, 6),
                                            _mm256_set1_epi32(first * LG_CALL_BITS));
    const __m256i codes = _mm256_srlv_epi32(_mm256_set1_epi32((int)word), shifts);
    return _mm256_castps_pd(_mm256_blend_ps(_mm256_permutevar_ps(values->low, codes),
                                            _mm256_permutevar_ps(values->high, codes), 0xaa));
}

#else

/* Two lanes have so few pairs of codes that each has its vector, and decoding is one load. */
enum { PAIRS = LG_CALL_CODES * LG_CALL_CODES };
typedef struct {
    vector of[PAIRS];
} lookup;
LG_INLINE lookup lookup_of(lg_call_values v) {
    lookup values;
    for (int pair = 0; pair < PAIRS; pair++) {
        values.of[pair] = (vector){v.of[pair % LG_CALL_CODES], v.of[pair / LG_CALL_CODES]};
    }
    return values;
}

LG_INLINE vector decode(const lookup *values, uint32_t word, int first) {
    return values->of[(word >> first * LG_CALL_BITS) % PAIRS];
}

#endif

LG_INLINE uint32_t word_at(const char *bytes, int64_t call) {
    uint32_t word;
    memcpy(&word, bytes + (uint64_t)call / LG_CALLS_PER_BYTE, sizeof word);
    return word;
}

LG_INLINE lg_call_values staged_values(const lassogrid_matrix *x, int64_t col, double centre,
                                       double scale) {
    lg_call_values values = lg_call_values_of(x, col);
    UNROLLED for (int code = 0; code < LG_CALL_CODES; code++) {
        values.of[code] = (values.of[code] - centre) * scale;
    }
    return values;
}

/* Of some rows, those that fill whole words from the start of a byte. They count from the first. */
typedef struct {
    int64_t first, end;
} whole_words;

LG_INLINE whole_words whole_words_of(const lassogrid_matrix *x, int64_t first_row, int64_t rows) {
    const int64_t place = lg_offset_of(x, first_row, 0);
    const int64_t first = lg_imin(lg_round_up(place, LG_CALLS_PER_BYTE) - place, rows);
    return (whole_words){first, first + (rows - first) / WORD * WORD};
}

static void widen(const lassogrid_matrix *x, int64_t first_row, int64_t rows, int64_t col,
                  lg_call_values values, double *restrict out) {
    const whole_words body = whole_words_of(x, first_row, rows);
    const int64_t top = lg_offset_of(x, first_row, col);
    const char *bytes = x->data;
    const lookup table = lookup_of(values);
    for (int64_t i = 0; i < body.first; i++) {
        out[i] = values.of[lg_code_at(bytes, top + i)];
    }
    for (int64_t i = body.first; i < body.end; i += WORD) {
        const uint32_t word = word_at(bytes, top + i);
        UNROLLED for (int k = 0; k < WORD; k += LANES) {
            store(out + i + k, decode(&table, word, k));
        }
    }
    for (int64_t i = body.end; i < rows; i++) {
        out[i] = values.of[lg_code_at(bytes, top + i)];
    }
}

void LG_ISA(lg_stage_calls)(lg_region r, const int32_t *features, const double *centre,
                            const double *scale, lg_matrix out) {
    for (int64_t j = 0; j < r.cols; j++) {
        const int64_t feature = lg_listed(features, r.first_col + j);
        const int64_t later = lg_listed(features, r.first_col + lg_imin(j + AHEAD, r.cols - 1));
        double *to = lg_column(out, j);
        __builtin_prefetch(lg_address_of(r.x, r.first_row, later), 0, 2);
        widen(r.x, r.first_row, r.rows, feature,
              staged_values(r.x, feature, centre[feature], scale[feature]), to);
        if (r.root_weights) {
#pragma omp simd
            for (int64_t i = 0; i < r.rows; i++) {
                to[i] *= r.root_weights[r.first_row + i];
            }
        }
    }
}

void LG_ISA(lg_moments_of_calls)(lg_region r, const double *y, const double *probe,
                                 lg_moments *moments) {
    _Alignas(64) double values[WIDENED];
    for (int64_t first = 0; first < r.cols; first += SPAN) {
        for (int64_t row = r.first_row; row < r.first_row + r.rows; row += WIDENED) {
            const int64_t rows = lg_imin(WIDENED, r.first_row + r.rows - row);
            const lassogrid_matrix column = {values, .rows = rows, .cols = 1, .row_stride = 1};
            const lg_region all = {&column, 0, rows,
                                   0,       1, r.root_weights ? r.root_weights + row : NULL};
            for (int64_t j = first; j < lg_imin(first + SPAN, r.cols); j++) {
                const int64_t col = r.first_col + j;
                widen(r.x, row, rows, col, lg_call_values_of(r.x, col), values);
                LG_ISA(lg_moments)(all, y + row, probe + row, moments + j);
            }
        }
    }
}

/* ---- Products with residuals ---- */

/* Up to RUN rows of some residuals, weighted, in the order in which a tile reads them. */
typedef struct {
    vector of[RUN / LANES][TILE_COLS];
} packed_residuals;

/* Up to SPAN columns, padded to whole tiles by repeating the last. */
typedef struct {
    lookup values[SPAN];
    int64_t cols;
    const char *bytes[SPAN + AHEAD]; /* of the first whole word */
    double sums[SPAN][TILE_COLS];
} span;

static void pack(const double *root_weights, lg_matrix residuals, packed_residuals *to) {
    for (int64_t k = 0; k < TILE_COLS; k++) {
        const double *from = lg_column(residuals, lg_imin(k, residuals.cols - 1));
        for (int64_t i = 0; i < residuals.rows; i += LANES) {
            to->of[i / LANES][k] = load(from + i);
            if (root_weights) {
                to->of[i / LANES][k] *= load(root_weights + i);
            }
        }
    }
}

LG_INLINE void add_tile(span *restrict s, int64_t col, int64_t first, int64_t rows,
                        const packed_residuals *restrict residuals, int64_t count) {
    vector partial[TILE_VECTORS][TILE_COLS] = {{{0}}};
    for (int64_t i = 0; i < rows; i += WORD) {
        UNROLLED for (int lane = 0; lane < WORD; lane += LANES) {
            vector x[TILE_VECTORS];
            UNROLLED for (int64_t j = 0; j < TILE_VECTORS; j++) {
                x[j] = decode(&s->values[col + j], word_at(s->bytes[col + j], first + i), lane);
            }
            UNROLLED for (int64_t k = 0; k < count; k++) {
                const vector residual = in_register(residuals->of[(uint64_t)(i + lane) / LANES][k]);
                UNROLLED for (int64_t j = 0; j < TILE_VECTORS; j++) {
                    partial[j][k] += x[j] * residual;
                }
            }
        }
    }
    UNROLLED for (int64_t j = 0; j < TILE_VECTORS; j++) {
        UNROLLED for (int64_t k = 0; k < count; k++) {
            s->sums[col + j][k] += sum_of_lanes(partial[j][k]);
        }
    }
}

/* Decoding costs little, so few residuals are worth loops of their own. */
static void add_run(span *s, int64_t first, int64_t rows, const packed_residuals *residuals,
                    int64_t count) {
    for (int64_t col = 0; col < s->cols; col += TILE_VECTORS) {
        UNROLLED for (int64_t j = 0; j < TILE_VECTORS; j++) {
            for (int64_t at = 0; at <= RUN; at += RUN / 2) {
                __builtin_prefetch(s->bytes[col + j + AHEAD] + (first + at) / LG_CALLS_PER_BYTE);
            }
        }
        if (count <= 2) {
            add_tile(s, col, first, rows, residuals, 2);
        } else if (count <= 4) {
            add_tile(s, col, first, rows, residuals, 4);
        } else {
            add_tile(s, col, first, rows, residuals, TILE_COLS);
        }
    }
}

/* The rows before the first whole word, or after the last. */
static void add_loose_rows(lg_region r, const double *centre, int64_t first, int64_t end,
                           lg_matrix residuals, span *s) {
    for (int64_t j = 0; j < r.cols; j++) {
        const int64_t col = r.first_col + j;
        for (int64_t i = first; i < end; i++) {
            const double x = (lg_element(r.x, r.first_row + i, col) - (centre ? centre[col] : 0)) *
                             (r.root_weights ? r.root_weights[r.first_row + i] : 1);
            for (int64_t k = 0; k < residuals.cols; k++) {
                s->sums[j][k] += x * lg_column(residuals, k)[i];
            }
        }
    }
}

/* s->sums = the centred span's products with up to TILE_COLS residuals. */
static void correlate_span(lg_region r, const double *centre, lg_matrix residuals, span *s) {
    const whole_words body = whole_words_of(r.x, r.first_row, r.rows);
    _Alignas(64) packed_residuals packed;
    memset(s->sums, 0, sizeof s->sums);
    for (int64_t row = body.first; row < body.end; row += RUN) {
        const int64_t rows = lg_imin(RUN, body.end - row);
        pack(r.root_weights ? r.root_weights + r.first_row + row : NULL,
             lg_rows(residuals, row, rows), &packed);
        add_run(s, row - body.first, rows, &packed, residuals.cols);
    }
    add_loose_rows(r, centre, 0, body.first, residuals, s);
    add_loose_rows(r, centre, body.end, r.rows, residuals, s);
}

static void open_span(span *s, lg_region r, const double *centre) {
    const int64_t top = r.first_row + whole_words_of(r.x, r.first_row, r.rows).first;
    s->cols = r.cols;
    for (int64_t j = 0; j < SPAN + AHEAD; j++) {
        const int64_t col = r.first_col + lg_imin(j, r.cols - 1);
        s->bytes[j] = lg_address_of(r.x, top, col);
        if (j < SPAN) {
            s->values[j] = lookup_of(staged_values(r.x, col, centre ? centre[col] : 0, 1));
        }
    }
}

void LG_ISA(lg_correlate_calls)(lg_region region, const double *centre, const double *scale,
                                lg_matrix residuals, lg_matrix out) {
    span s;
    for (int64_t col = 0; col < region.cols; col += SPAN) {
        lg_region part = region;
        part.first_col += col;
        part.cols = lg_imin(SPAN, region.cols - col);
        open_span(&s, part, centre);
        for (int64_t first = 0; first < residuals.cols; first += TILE_COLS) {
            const int64_t count = lg_imin(TILE_COLS, residuals.cols - first);
            correlate_span(part, centre, lg_columns(residuals, first, count), &s);
            for (int64_t k = 0; k < count; k++) {
                double *to = lg_column(out, first + k) + col;
                for (int64_t j = 0; j < part.cols; j++) {
                    to[j] += s.sums[j][k] * (scale ? scale[part.first_col + j] : 1);
                }
            }
        }
    }
}
