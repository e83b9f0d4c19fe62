/* Cuppen's divide and conquer. T is two halves and a term of rank one that joins them, so in the
 * halves' eigenvectors it is D + ρ·zzᵀ. Until the end, eigenvalues stay in no order. */
#include "linalg/spectrum.h"

#include "backend/host_algebra.h"
#include "base/vectors.h"
#include "linalg/secular.h"

#include <stdlib.h>
#include <string.h>

enum { STRIP = 256 };                              /* new vectors at once */
enum { TOP = 1, BOTTOM = 2, BOTH = TOP | BOTTOM }; /* the halves in which a vector is not 0 */

typedef struct {
    double value, z;
    int32_t col, halves;
    bool is_settled; /* the joining term leaves it as it is */
} pair;

/* For each row: a pair, the secular equation's four lists and a strip. */
enum { ROW_WORK = sizeof(pair) / sizeof(double) + 4 + STRIP };

typedef struct {
    lg_matrix q;
    double *values;
    int64_t half;
    double unit; /* of the pairs' values and of ρ */
    pair *pairs;
    lg_secular secular;
    double *strip, *copies;
} join;

int64_t lg_spectrum_work(int64_t size) { return size * (size + ROW_WORK); }

static int by_value(const void *a, const void *b) {
    const pair *x = a, *y = b;
    return x->value < y->value ? -1 : x->value > y->value ? 1 : x->col - y->col;
}

/* Turns two vectors so that the first has no z, if their values are too close for that to show. */
static bool settle_close(lg_matrix q, pair *first, pair *second, double tolerance) {
    const double z = sqrt(first->z * first->z + second->z * second->z);
    const double c = second->z / z, s = first->z / z, gap = second->value - first->value;
    if (fabs(gap * c * s) > tolerance) {
        return false;
    }
    double *restrict x = lg_column(q, first->col), *restrict y = lg_column(q, second->col);
    for (int64_t i = 0; i < q.rows; i++) {
        const double turned = c * x[i] - s * y[i];
        y[i] = s * x[i] + c * y[i];
        x[i] = turned;
    }
    first->value += s * s * gap;
    second->value -= s * s * gap;
    second->z = z;
    second->halves |= first->halves;
    return true;
}

/* Lists the pairs by value, and makes the secular equation of those that are not settled. */
static void deflate(join *j, double link) {
    const double tolerance = 4 * DBL_EPSILON;
    lg_secular *s = &j->secular;
    for (int32_t col = 0; col < j->q.cols; col++) {
        const double *column = lg_column(j->q, col);
        const double z = col < j->half ? column[j->half - 1] : copysign(1, link) * column[j->half];
        j->pairs[col] = (pair){j->values[col] / j->unit, M_SQRT1_2 * z, col,
                               .halves = col < j->half ? TOP : BOTTOM};
    }
    qsort(j->pairs, (size_t)j->q.cols, sizeof *j->pairs, by_value);
    s->rho = 2 * fabs(link) / j->unit;
    for (pair *p = j->pairs, *last = NULL; p < j->pairs + j->q.cols; p++) {
        p->is_settled = !(s->rho * fabs(p->z) > tolerance);
        if (p->is_settled) {
            continue;
        }
        if (last && settle_close(j->q, last, p, tolerance)) {
            last->is_settled = true;
            s->count--;
        }
        s->poles[s->count] = p->value;
        s->z[s->count++] = p->z;
        last = p;
    }
}

/* Copies the vectors, and puts the secular equation in the same order: those that are only in the
 * top half, those in both, those in the bottom half, and the settled. Counts the first three. */
static void copy_vectors(join *j, int64_t counts[BOTH + 1]) {
    lg_secular *s = &j->secular;
    const int64_t size = j->q.cols;
    for (int64_t i = 0; i < size; i++) {
        counts[j->pairs[i].halves] += !j->pairs[i].is_settled;
    }
    int64_t places[] = {
        [0] = s->count, [TOP] = 0, [BOTH] = counts[TOP], [BOTTOM] = counts[TOP] + counts[BOTH]};
    const double *z = memcpy(j->strip, s->z, (size_t)s->count * sizeof *z);
    for (const pair *p = j->pairs; p < j->pairs + size; p++) {
        const int64_t place = places[p->is_settled ? 0 : p->halves]++;
        memcpy(j->copies + place * size, lg_column(j->q, p->col), (size_t)size * sizeof(double));
        if (p->is_settled) {
            j->values[place] = p->value * j->unit;
        } else {
            s->poles[place] = p->value;
            s->z[place] = *z++;
        }
    }
}

static void mix_vectors(join *j) {
    const lg_secular *s = &j->secular;
    const int64_t size = j->q.cols, rest = size - j->half;
    int64_t counts[BOTH + 1] = {0};
    copy_vectors(j, counts);
    const lg_matrix old = lg_dense(j->copies, size, size);
    const lg_matrix top = lg_part(old, 0, 0, j->half, s->count - counts[BOTTOM]);
    const lg_matrix bottom = lg_part(old, j->half, counts[TOP], rest, s->count - counts[TOP]);
    for (int64_t first = 0; first < s->count; first += STRIP) {
        const lg_matrix u = lg_dense(j->strip, s->count, lg_imin(STRIP, s->count - first));
        for (int64_t k = 0; k < u.cols; k++) {
            lg_secular_vector(s, first + k, lg_column(u, k));
            j->values[first + k] = (s->origins[first + k] + s->offsets[first + k]) * j->unit;
        }
        lg_host_multiply(lg_part(j->q, 0, first, j->half, u.cols), top, LG_NEITHER,
                         lg_rows(u, 0, top.cols));
        lg_host_multiply(lg_part(j->q, j->half, first, rest, u.cols), bottom, LG_NEITHER,
                         lg_rows(u, counts[TOP], bottom.cols));
    }
    for (int64_t k = s->count; k < size; k++) {
        memcpy(lg_column(j->q, k), lg_column(old, k), (size_t)size * sizeof(double));
    }
}

/* q is an identity on entry. */
static void conquer(double *values, const double *above, lg_matrix q, double *work) {
    const int64_t size = q.cols, half = size / 2, rest = size - half;
    if (size < 2) {
        return;
    }
    const double link = above[half - 1];
    values[half - 1] -= fabs(link);
    values[half] -= fabs(link);
    conquer(values, above, lg_part(q, 0, 0, half, half), work);
    conquer(values + half, above + half, lg_part(q, half, half, rest, rest), work);
    const double largest = fabs(values[lg_place_of_largest(size, values, 1)]);
    double *lists = work + size * size;
    join j = {.q = q,
              .values = values,
              .half = half,
              .unit = ldexp(1, ilogb(fmax(fmax(largest, fabs(link)), DBL_MIN))),
              .pairs = (pair *)(lists + (4 + STRIP) * size),
              .secular = {0, 0, lists, lists + size, lists + 2 * size, lists + 3 * size},
              .strip = lists + 4 * size,
              .copies = work};
    deflate(&j, link);
    lg_solve_secular(&j.secular);
    mix_vectors(&j);
}

void lg_find_spectrum(double *values, const double *above, lg_matrix vectors, double *work) {
    const int64_t size = vectors.cols;
    const size_t bytes = (size_t)size * sizeof(double);
    for (int64_t j = 0; j < size; j++) {
        ((double *)memset(lg_column(vectors, j), 0, bytes))[j] = 1;
    }
    conquer(values, above, vectors, work);
    pair *pairs = (pair *)(work + size * size);
    for (int32_t j = 0; j < size; j++) {
        pairs[j] = (pair){values[j], .col = j};
        memcpy(work + j * size, lg_column(vectors, j), bytes);
    }
    qsort(pairs, (size_t)size, sizeof *pairs, by_value);
    for (int64_t j = 0; j < size; j++) {
        values[j] = pairs[j].value;
        memcpy(lg_column(vectors, j), work + pairs[j].col * size, bytes);
    }
}
