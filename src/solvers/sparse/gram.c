#include "solvers/sparse/gram.h"

#include "problem/route_cost.h"
#include "solvers/sparse/order.h"

/* The strict upper triangle, by the columns as they were listed. */
typedef struct {
    const lg_sparse *s;
    const int32_t *features;
    int64_t count;
    const lg_gram_weights *by_row;
    double most_work;
    int64_t most;
    lg_pool pool;
    /* The columns so far, by rows. Row i has those from row_start[i] to row_end[i]. */
    int64_t *row_start, *row_end;
    int32_t *row_column;
    double *row_value;
    double *sums;
    int32_t *touched;
    int64_t *start;
    int32_t *other;
    double *value;
    lg_buffer row_room, by_row_room, column_room, entry_room;
} triangle;

/* Returns the multiplications that the triangle takes. */
static double count_rows(const triangle *t) {
    const lg_sparse *s = t->s;
    memset(t->row_end, 0, (size_t)s->rows * sizeof *t->row_end);
    for (int64_t k = 0; k < t->count; k++) {
        for (int64_t at = s->start[t->features[k]]; at < s->start[t->features[k] + 1]; at++) {
            t->row_end[s->row[at]]++;
        }
    }
    double pairs = 0;
    for (int64_t i = 0, at = 0; i < s->rows; i++) {
        const int64_t length = t->row_end[i];
        t->row_start[i] = t->row_end[i] = at;
        at += length;
        pairs += 0.5 * (double)(length * (length - 1));
    }
    return pairs;
}

/* Estimates the triangle's entries from those in 64 of its columns, each a bit in a row's mask;
 * and the work of a factor without fill, from those of them that will be in the head. */
static double estimate_entries(const triangle *t, double *least_work) {
    const lg_sparse *s = t->s;
    const int64_t samples = lg_imin(64, t->count);
    uint64_t *masks = memset(t->row_end, 0, (size_t)s->rows * sizeof *masks);
    for (int64_t bit = 0; bit < samples; bit++) {
        const int32_t j = t->features[(2 * bit + 1) * t->count / (2 * samples)];
        for (int64_t at = s->start[j]; at < s->start[j + 1]; at++) {
            masks[s->row[at]] |= (uint64_t)1 << bit;
        }
    }
    int64_t degrees[64] = {0}, met = -samples, dense = 0, in_head = 0;
    for (int64_t k = 0; k < t->count; k++) {
        uint64_t mask = 0;
        for (int64_t at = s->start[t->features[k]]; at < s->start[t->features[k] + 1]; at++) {
            mask |= masks[s->row[at]];
        }
        for (; mask != 0; mask &= mask - 1) {
            degrees[__builtin_ctzll(mask)]++;
        }
    }
    for (int64_t bit = 0; bit < samples; bit++) {
        met += degrees[bit];
        dense += degrees[bit] * LG_BORDER_SPARSITY > t->count;
    }
    const double each = (double)t->count / (double)lg_imax(samples, 1);
    const double border = lg_min((double)(dense + 1) * each, LG_MOST_IN_BORDER);
    for (int64_t bit = 0; bit < samples; bit++) {
        in_head += lg_imax(degrees[bit] - (int64_t)border, 0);
    }
    const double below =
        0.5 * lg_max((double)in_head / (double)lg_imax(samples, 1) - 2 * border, 0);
    *least_work = lg_max((double)t->count - border, 0) * below * (0.5 * below + border);
    return 0.5 * (double)met * each;
}

/* Adds column k's products with the earlier ones to `sums`, and then the column to the rows. Lists
 * the sums that it touched, unless they are so many that all are worth a look. */
static int64_t multiply_column(const triangle *t, int32_t k) {
    const lg_sparse *s = t->s;
    double *restrict sums = t->sums;
    int64_t touched = 0;
    for (int64_t at = s->start[t->features[k]]; at < s->start[t->features[k] + 1]; at++) {
        const int64_t first = t->row_start[s->row[at]], end = t->row_end[s->row[at]]++;
        const double value = s->value[at];
        for (int64_t other = first; other < end; other++) {
            sums[t->row_column[other]] += value * t->row_value[other];
        }
        if (touched + end - first < k) {
            memcpy(t->touched + touched, t->row_column + first,
                   (size_t)(end - first) * sizeof *t->touched);
        }
        touched += end - first;
        t->row_column[end] = k;
        t->row_value[end] = t->by_row ? value * t->by_row->weights[s->row[at]] : value;
    }
    return touched;
}

static bool fill_triangle(const triangle *t) {
    int64_t at = 0, unpolled = 0;
    memset(t->sums, 0, (size_t)t->count * sizeof *t->sums);
    for (int32_t k = 0; k < t->count; k++) {
        t->start[k] = at;
        const int64_t touched = multiply_column(t, k);
        for (int64_t i = 0; i < lg_imin(touched, k); i++) {
            const int32_t other = touched < k ? t->touched[i] : (int32_t)i;
            t->other[at] = other;
            t->value[at] = t->sums[other];
            at += t->sums[other] != 0;
            t->sums[other] = 0;
        }
        if (at > t->most || !lg_pace(&t->pool.backend->config, &unpolled, touched)) {
            return false;
        }
    }
    t->start[t->count] = at;
    return true;
}

static bool form_triangle(triangle *t, const lg_problem *problem) {
    const int64_t rows = t->s->rows, count = t->count;
    const int64_t entries = lg_listed_entries(t->s, t->features, count);
    t->row_start = lg_host_room(&t->pool, &t->row_room, 2 * rows, sizeof(int64_t));
    if (!t->row_start) {
        return false;
    }
    t->row_end = t->row_start + rows;
    double least_work = 0;
    const double likely = estimate_entries(t, &least_work);
    if (least_work > t->most_work) {
        return false;
    }
    t->most = lg_most_gram_entries(problem, entries, count_rows(t));
    if (t->most < 0 || likely > 1.25 * (double)t->most) {
        return false;
    }
    const int64_t room = t->most + count + 1;
    t->row_value = lg_host_room(&t->pool, &t->by_row_room, entries + 1, 8 + sizeof(int32_t));
    t->sums = lg_host_room(&t->pool, &t->column_room, count + 2, 16 + sizeof(int32_t));
    t->value = lg_host_room(&t->pool, &t->entry_room, room, 8 + sizeof(int32_t));
    if (!t->row_value || !t->sums || !t->value) {
        return false;
    }
    t->row_column = (int32_t *)(t->row_value + entries);
    t->start = (int64_t *)(t->sums + count);
    t->touched = (int32_t *)(t->start + count + 2);
    t->other = (int32_t *)(t->value + room);
    return fill_triangle(t);
}

/* The head's entries, by columns but in no order. A band needs none of this. */
typedef struct {
    int64_t *end;
    int32_t *place;
    double *value;
} unsorted;

static inline void put(const lg_sparse_gram *gram, const unsorted *u, int64_t row, int64_t col,
                       double value) {
    if (col >= gram->head) {
        lg_column(gram->border, col - gram->head)[row] = value;
    } else if (row < gram->head && gram->band > 0) {
        gram->value[gram->middle[col] + row - col] = value;
    } else if (row < gram->head) {
        u->place[u->end[col]] = (int32_t)row;
        u->value[u->end[col]++] = value;
    }
}

typedef struct {
    double squares, overlap; /* with itself and with the intercept's column */
} products;

/* Without weights, the intercept's column and each centred one have norm 1. */
static products multiply_own(const triangle *t, int32_t j) {
    const lg_sparse *s = t->s;
    if (!t->by_row) {
        const double mean = lg_centring_of(s, j);
        return (products){1 + mean * mean, mean};
    }
    const double *weights = t->by_row->weights, *roots = t->by_row->roots;
    products own = {DBL_MIN, 0};
    for (int64_t at = s->start[j]; at < s->start[j + 1]; at++) {
        const double weighted = s->value[at] * weights[s->row[at]];
        own.squares += weighted * s->value[at];
        own.overlap += roots ? weighted * roots[s->row[at]] : 0;
    }
    return own;
}

static double multiply_roots(const triangle *t) {
    if (!t->by_row || !t->by_row->roots) {
        return 1;
    }
    double squares = DBL_MIN;
    for (int64_t i = 0; i < t->s->rows; i++) {
        squares += t->by_row->roots[i] * t->by_row->weights[i] * t->by_row->roots[i];
    }
    return squares;
}

static void spread_entries(lg_sparse_gram *gram, const triangle *t, const int32_t *place,
                           const unsorted *u) {
    memset(gram->border.data, 0, (size_t)(gram->size * gram->border.cols) * sizeof(double));
    gram->scale = t->by_row ? 0 : 1;
    for (int64_t k = 0; k < t->count; k++) {
        const products own = multiply_own(t, t->features[k]);
        gram->scale = t->by_row ? lg_max(gram->scale, own.squares) : 1;
        gram->features[place[k]] = t->features[k];
        put(gram, u, place[k], place[k], own.squares);
        put(gram, u, place[k], t->count, own.overlap);
        put(gram, u, t->count, place[k], own.overlap);
        for (int64_t at = t->start[k]; at < t->start[k + 1]; at++) {
            put(gram, u, place[k], place[t->other[at]], t->value[at]);
            put(gram, u, place[t->other[at]], place[k], t->value[at]);
        }
    }
    gram->features[t->count] = -1;
    put(gram, u, t->count, t->count, multiply_roots(t));
}

/* Transposing sorts a symmetric matrix. Column k of `u` began at first[k]. */
static void sort_head(const lg_sparse_gram *gram, const unsorted *u, const int64_t *first) {
    gram->start[0] = 0;
    for (int64_t k = 0, at = 0; k < gram->head; k++) {
        gram->start[k + 1] = at;
        at += u->end[k] - first[k];
    }
    for (int32_t k = 0; k < gram->head; k++) {
        gram->middle[k] = gram->start[k + 1];
        for (int64_t at = first[k]; at < u->end[k]; at++) {
            const int64_t to = gram->start[u->place[at] + 1]++;
            gram->place[to] = k;
            gram->value[to] = u->value[at];
        }
    }
}

/* Vectors begin at multiples of their length where they can, so that one column's loads follow the
 * last one's stores without delay. */
static bool open_band(lg_sparse_gram *gram, lg_pool *pool) {
    gram->start[0] = 0;
    for (int64_t k = 0; k < gram->head; k++) {
        const int64_t end = lg_round_up(gram->bottom[k] + 1, LG_LANES);
        const int64_t length = end - gram->top[k] / LG_LANES * LG_LANES;
        gram->middle[k] = gram->start[k] + k - (lg_imin(end, gram->size) - length);
        gram->start[k + 1] = gram->start[k] + length;
    }
    const int64_t entries = gram->start[gram->head];
    gram->value = lg_host_room(pool, &gram->entry_room, entries, sizeof(double));
    return gram->value && memset(gram->value, 0, (size_t)entries * sizeof(double));
}

static bool open_head(lg_sparse_gram *gram, lg_pool *pool, triangle *t, unsorted *u) {
    const int64_t entries = 2 * t->start[t->count] + gram->size;
    u->value = lg_host_room(&t->pool, &t->by_row_room, entries, 8 + sizeof(int32_t));
    gram->value = lg_host_room(pool, &gram->entry_room, entries, 8 + sizeof(int32_t));
    if (!u->value || !gram->value) {
        return false;
    }
    u->place = (int32_t *)(u->value + entries);
    gram->place = (int32_t *)(gram->value + entries);
    return true;
}

static bool arrange(lg_sparse_gram *gram, lg_pool *pool, triangle *t) {
    const int64_t size = gram->size = t->count + 1;
    int64_t *degree = lg_host_room(&t->pool, &t->row_room, size, 16 + 4 * sizeof(int32_t));
    gram->start = lg_host_room(pool, &gram->place_room, size, 16 + 3 * sizeof(int32_t));
    if (!degree || !gram->start) {
        return false;
    }
    int64_t *first = degree + size;
    int32_t *place = (int32_t *)(first + size);
    gram->middle = gram->start + size;
    gram->features = (int32_t *)(gram->middle + size);
    gram->top = gram->features + size;
    gram->bottom = gram->top + size;
    lg_ordering order = {.top = gram->top, .bottom = gram->bottom};
    lg_order_columns(&order, &(lg_meetings){t->count, t->start, t->other}, degree, place);
    gram->head = order.head;
    gram->band = order.band;
    gram->has_islands = order.has_islands;
    const int64_t width = size - gram->head;
    gram->border =
        lg_dense(lg_host_room(pool, &gram->border_room, size * width, sizeof(double)), size, width);
    unsorted u = {.end = degree};
    if (!gram->border.data ||
        !(gram->band > 0 ? open_band(gram, pool) : open_head(gram, pool, t, &u))) {
        return false;
    }
    for (int64_t k = 0, at = 0; k < t->count; at += degree[k++]) {
        first[place[k]] = at;
    }
    memcpy(u.end, first, (size_t)t->count * sizeof *first);
    spread_entries(gram, t, place, &u);
    if (gram->band == 0) {
        sort_head(gram, &u, first);
    }
    return true;
}

bool lg_form_sparse_gram(lg_sparse_gram *gram, lg_pool *pool, const lg_problem *problem,
                         const int32_t *features, int64_t count, const lg_gram_weights *weights,
                         double most_work) {
    triangle t = {&problem->copy, features,  count,
                  weights,        most_work, .pool = {pool->backend, NULL}};
    const bool formed =
        problem->copy.start && form_triangle(&t, problem) && arrange(gram, pool, &t);
    lg_release_pool(&t.pool);
    return formed;
}

LG_VECTORISED void lg_subtract_gram_product(const lg_sparse_gram *gram, const double *w,
                                            double *restrict out) {
    enum { AT_ONCE = 512, AHEAD = 6 };
    for (int64_t first = 0; first < gram->head; first += AT_ONCE) {
        int32_t moving[AT_ONCE] = {0};
        int count = 0;
        for (int32_t k = (int32_t)first; k < lg_imin(first + AT_ONCE, gram->head); k++) {
            moving[count] = k;
            count += w[k] != 0;
        }
        for (int i = 0; i < count; i++) {
            const int32_t later = moving[i + AHEAD < count ? i + AHEAD : i];
            __builtin_prefetch(gram->value + gram->start[later]);
            __builtin_prefetch(gram->value + gram->start[later] + LG_LANES);
            __builtin_prefetch(gram->value + gram->middle[later]);
            __builtin_prefetch(gram->value + gram->start[later + 1] - 1);
            lg_subtract_column(gram, moving[i], w[moving[i]], out);
        }
    }
    for (int64_t k = gram->head; k < gram->size; k++) {
        const double *column = lg_column(gram->border, k - gram->head), own = w[k];
        double sum = 0;
#pragma omp simd reduction(+ : sum)
        for (int64_t i = 0; i < gram->head; i++) {
            out[i] -= own * column[i];
            sum += w[i] * column[i];
        }
        for (int64_t i = gram->head; i < gram->size; i++) {
            sum += w[i] * column[i];
        }
        out[k] -= sum;
    }
}

LG_VECTORISED void lg_multiply_gram_lanes(const lg_sparse_gram *gram, const lg_lanes *x,
                                          lg_lanes *restrict out) {
    for (int64_t k = 0; k < gram->head; k++) {
        lg_lanes sum = {0};
        for (int64_t i = gram->top[k]; gram->band > 0 && i <= gram->bottom[k]; i++) {
            sum += gram->value[gram->middle[k] + i - k] * x[i];
        }
        for (int64_t at = gram->start[k]; gram->band == 0 && at < gram->start[k + 1]; at++) {
            sum += gram->value[at] * x[gram->place[at]];
        }
        out[k] = sum;
    }
    for (int64_t k = gram->head; k < gram->size; k++) {
        const double *column = lg_column(gram->border, k - gram->head);
        lg_lanes sum = {0};
        for (int64_t i = 0; i < gram->size; i++) {
            sum += column[i] * x[i];
        }
        out[k] = sum;
        for (int64_t i = 0; i < gram->head; i++) {
            out[i] += column[i] * x[k];
        }
    }
}
