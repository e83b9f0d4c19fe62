#include "linalg/tridiagonal.h"

#include "backend/gram.h"
#include "backend/host_algebra.h"
#include "base/vectors.h"
#include "linalg/reflections.h"
#include "linalg/spectrum.h"

#include <float.h>
#include <stdlib.h>
#include <string.h>

/* One thread adds up the multipliers' sums, so more of them would gain little. */
enum { BLOCK = LG_JOINED, MOST_MULTIPLIERS = 16 };

typedef struct {
    lg_matrix k, v, w;
} updating;

typedef struct {
    lg_matrix k;
    const double *v;
    lg_matrix sums; /* a column for each part */
} multiplying;

/* The share of K·v that a strip of K's upper triangle gives, in one reading of it. */
LG_VECTORISED static void multiply_part(void *job, int part, int parts) {
    const multiplying *m = job;
    const lg_range strip = lg_strip_of(m->k, part, part + 1, parts);
    const double *restrict v = m->v;
    double *restrict sums = memset(lg_column(m->sums, part), 0, (size_t)m->k.cols * sizeof *sums);
    int64_t j = strip.first;
    for (const int64_t end = j + strip.count; j < end;) {
        const int64_t first = j, ld = m->k.ld, shared = end - j >= 4 ? j : 0;
        const double *restrict a = lg_column(m->k, j);
        double dots[4] = {0};
        if (shared > 0) {
            double d0 = 0, d1 = 0, d2 = 0, d3 = 0;
#pragma omp simd reduction(+ : d0, d1, d2, d3)
            for (int64_t i = 0; i < shared; i++) {
                const double a0 = a[i], a1 = a[i + ld], a2 = a[i + 2 * ld], a3 = a[i + 3 * ld];
                sums[i] += a0 * v[j] + a1 * v[j + 1] + a2 * v[j + 2] + a3 * v[j + 3];
                d0 += a0 * v[i];
                d1 += a1 * v[i];
                d2 += a2 * v[i];
                d3 += a3 * v[i];
            }
            memcpy(dots, (double[]){d0, d1, d2, d3}, sizeof dots);
        }
        for (; j < lg_imin(first + 4, end); j++, a += ld) {
            double dot = dots[j - first];
#pragma omp simd reduction(+ : dot)
            for (int64_t i = shared; i < j; i++) {
                sums[i] += a[i] * v[j];
                dot += a[i] * v[i];
            }
            sums[j] += dot + a[j] * v[j];
        }
    }
}

/* y −= A·x, where x has a step. */
static void subtract_times(double *y, lg_matrix a, const double *x, int64_t step) {
    lg_add_mix(y, -1, a.data, a.rows, a.cols, a.ld, x, step);
}

/* y −= A·Bᵀ·v */
static void subtract_through(double *y, lg_matrix a, lg_matrix b, const double *v) {
    double inner[BLOCK] = {0};
    lg_add_dots(inner, 1, b.data, b.rows, b.cols, b.ld, v);
    subtract_times(y, a, inner, 1);
}

/* Reflects column j of a K that has yet to lose V·Wᵀ + W·Vᵀ, and gives W the column before it. */
static void reduce_column(lg_tridiagonal *t, lg_backend *backend, int j, updating u,
                          lg_matrix sums) {
    double *v = lg_column(u.k, j), *w = u.w.data - u.w.ld;
    subtract_times(v, lg_rows(u.v, 0, j + 1), u.w.data + j, u.w.ld);
    subtract_times(v, lg_rows(u.w, 0, j + 1), u.v.data + j, u.v.ld);
    if (j == 0) {
        return;
    }
    t->tau[j - 1] = lg_make_reflection(j - 1, v, v + j - 1);
    t->above[j - 1] = v[j - 1];
    v[j - 1] = 1;
    const int team = (int)lg_imin(sums.cols, lg_team(backend->config.threads, 4.0 * j * j));
    lg_run(team, multiply_part, &(multiplying){lg_part(u.k, 0, 0, j, j), v, sums});
    lg_copy_values(j, sums.data, 1, w);
    for (int part = 1; part < team; part++) {
        lg_axpy(j, 1, lg_column(sums, part), w);
    }
    subtract_through(w, lg_rows(u.v, 0, j), lg_rows(u.w, 0, j), v);
    subtract_through(w, lg_rows(u.w, 0, j), lg_rows(u.v, 0, j), v);
    lg_rescale(j, t->tau[j - 1], w);
    lg_axpy(j, -0.5 * t->tau[j - 1] * lg_dot(j, w, v), v, w);
}

/* K −= V·Wᵀ + W·Vᵀ, in one strip. */
static void update_part(void *job, int part, int parts) {
    const updating *u = job;
    const lg_range mine = lg_strip_of(u->k, part, part + 1, parts);
    const int64_t first = mine.first, end = first + mine.count;
    const lg_matrix strip = lg_part(u->k, 0, first, end, mine.count);
    lg_host_add_upper(strip, -1, lg_rows(u->v, 0, end), LG_SECOND, lg_rows(u->w, first, mine.count),
                      first);
    lg_host_add_upper(strip, -1, lg_rows(u->w, 0, end), LG_SECOND, lg_rows(u->v, first, mine.count),
                      first);
}

/* Neighbouring reflections as one: I − V·L·Vᵀ. */
typedef struct {
    lg_matrix v, l;
} block;

static int64_t count_blocks(const lg_tridiagonal *t) {
    return (t->reflections.cols + BLOCK - 2) / BLOCK;
}

static block block_at(const lg_tridiagonal *t, int64_t index) {
    const int64_t before = index * BLOCK, count = lg_imin(BLOCK, t->reflections.cols - 1 - before);
    return (block){lg_part(t->reflections, 0, before + 1, before + count, count),
                   lg_dense(t->blocks + BLOCK * before, count, count)};
}

/* Under each reflection there is still what was K's diagonal and lower triangle. */
static void finish_block(block b, const double *tau) {
    for (int64_t j = 0, under = b.v.cols - 1; under > 0; j++, under--) {
        lg_rescale(under, 0, lg_column(b.v, j) + b.v.rows - under);
    }
    lg_join_reflections(b.l, b.v, tau);
}

/* Column j is left holding its reflection, over rows 0 to j − 1, the last of which is 1. */
bool lg_tridiagonalise(lg_tridiagonal *t, lg_pool *pool, lg_matrix k) {
    const int size = (int)k.cols;
    const int threads = (int)lg_imin(pool->backend->config.threads, MOST_MULTIPLIERS);
    t->reflections = k;
    t->diagonal =
        lg_host_room(pool, &t->room, (int64_t)(3 + BLOCK + threads) * size, sizeof(double));
    if (!t->diagonal) {
        return false;
    }
    t->above = t->diagonal + size;
    t->tau = t->above + size;
    double *w = t->tau + size;
    for (int left = size; left > 0 && lg_poll(pool->backend);) {
        const int count = (int)lg_imin(BLOCK, left);
        for (int done = 0; done < count; done++) {
            const updating so_far = {k, lg_columns(k, left - done, done),
                                     lg_dense(w + (int64_t)(count - done) * size, size, done)};
            reduce_column(t, pool->backend, left - done - 1, so_far,
                          lg_dense(w + (int64_t)BLOCK * size, size, threads));
        }
        left -= count;
        updating job = {lg_part(k, 0, 0, left, left), lg_part(k, 0, left, left, count),
                        (lg_matrix){w, left, count, size}};
        lg_run(lg_blas_team(pool->backend, 2.0 * left * left * count), update_part, &job);
    }
    for (int j = 0; j < size; j++) {
        t->diagonal[j] = lg_column(k, j)[j];
    }
    t->blocks = w;
    for (int64_t i = 0; i < count_blocks(t) && lg_healthy(pool->backend); i++) {
        finish_block(block_at(t, i), t->tau + i * BLOCK);
    }
    pool->backend->flops += 4 * pow(size, 3) / 3;
    return lg_healthy(pool->backend);
}

/* As many as T − value·I has negative pivots. */
int64_t lg_eigenvalues_below(const lg_tridiagonal *t, double value) {
    int64_t below = 0;
    double pivot = 1;
    for (int64_t i = 0; i < t->reflections.cols; i++) {
        pivot = t->diagonal[i] - value - (i > 0 ? t->above[i - 1] * t->above[i - 1] / pivot : 0);
        pivot = pivot != 0 ? pivot : -DBL_MIN;
        below += pivot < 0;
    }
    return below;
}

double lg_eigenvalue(const lg_tridiagonal *t, int64_t index, double low, double high) {
    while (high > 1.01 * low) {
        const double middle = sqrt(low * high);
        *(lg_eigenvalues_below(t, middle) > index ? &high : &low) = middle;
    }
    return low;
}

typedef struct {
    const lg_tridiagonal *t;
    const double *shifts;
    lg_matrix b, work;
    bool all_equal; /* b's columns */
} solving;

/* b = Q·b, or Qᵀ·b. */
static void reflect(const lg_tridiagonal *t, bool transposed, lg_matrix b) {
    _Alignas(64) double room[2][BLOCK * LG_REFLECTED];
    for (int64_t first = 0; first < b.cols; first += LG_REFLECTED) {
        for (int64_t i = 0; i < count_blocks(t); i++) {
            const block h = block_at(t, transposed ? count_blocks(t) - 1 - i : i);
            const lg_matrix some =
                lg_part(b, 0, first, h.v.rows, lg_imin(LG_REFLECTED, b.cols - first));
            const lg_matrix along = lg_dense(room[0], h.v.cols, some.cols);
            const lg_matrix steps = lg_dense(room[1], h.v.cols, some.cols);
            lg_host_multiply(along, h.v, LG_FIRST, some);
            lg_host_multiply(steps, h.l, transposed ? LG_FIRST : LG_NEITHER, along);
            lg_host_add_product(some, -1, h.v, LG_NEITHER, steps);
        }
    }
}

void lg_reflect_rows(const lg_tridiagonal *t, lg_matrix b) {
    _Alignas(64) double room[2][BLOCK * LG_REFLECTED];
    for (int64_t first = 0; first < b.rows; first += LG_REFLECTED) {
        for (int64_t i = count_blocks(t) - 1; i >= 0; i--) {
            const block h = block_at(t, i);
            const lg_matrix some =
                lg_part(b, first, 0, lg_imin(LG_REFLECTED, b.rows - first), h.v.rows);
            const lg_matrix along = lg_dense(room[0], some.rows, h.v.cols);
            const lg_matrix steps = lg_dense(room[1], some.rows, h.v.cols);
            lg_host_multiply(along, some, LG_NEITHER, h.v);
            lg_host_multiply(steps, along, LG_NEITHER, h.l);
            lg_host_add_product(some, -1, steps, LG_SECOND, h.v);
        }
    }
}

static void solve_column(const lg_tridiagonal *t, double shift, double *b, double *ratios) {
    const int64_t size = t->reflections.cols;
    double pivot = t->diagonal[0] + shift;
    for (int64_t i = 1; i < size; i++) {
        ratios[i] = t->above[i - 1] / pivot;
        b[i] -= ratios[i] * b[i - 1];
        b[i - 1] /= pivot;
        pivot = t->diagonal[i] + shift - ratios[i] * t->above[i - 1];
    }
    b[size - 1] /= pivot;
    for (int64_t i = size - 1; i > 0; i--) {
        b[i - 1] -= ratios[i] * b[i];
    }
}

static void solve_part(void *job, int part, int parts) {
    const solving *s = job;
    const lg_range mine = lg_share(s->b.cols, 1, part, parts);
    const lg_matrix b = lg_columns(s->b, mine.first, mine.count);
    double *work = lg_column(s->work, mine.first);
    reflect(s->t, true, lg_columns(b, 0, s->all_equal ? 1 : b.cols));
    for (int64_t col = b.cols - 1; col >= 0; col--) {
        if (s->all_equal && col > 0) {
            lg_copy_values(b.rows, b.data, 1, lg_column(b, col));
        }
        solve_column(s->t, s->shifts[mine.first + col], lg_column(b, col), work);
    }
    reflect(s->t, false, b);
}

void lg_solve_shifted(const lg_tridiagonal *t, lg_backend *backend, const double *shifts,
                      lg_matrix b, double *work) {
    const double flops = 4 * (double)b.rows * (double)b.rows * (double)b.cols;
    solving job = {t, shifts, b, lg_dense(work, b.rows, b.cols), true};
    for (int64_t col = 1; job.all_equal && col < b.cols; col++) {
        job.all_equal = memcmp(b.data, lg_column(b, col), (size_t)b.rows * sizeof *work) == 0;
    }
    lg_run((int)lg_imin(lg_blas_team(backend, flops), b.cols), solve_part, &job);
    backend->flops += flops;
}

static void reflect_part(void *job, int part, int parts) {
    const solving *s = job;
    const lg_range mine = lg_share(s->b.cols, 1, part, parts);
    reflect(s->t, false, lg_columns(s->b, mine.first, mine.count));
}

bool lg_find_eigenvectors(const lg_tridiagonal *t, lg_backend *backend, lg_matrix vectors,
                          double *values) {
    enum { AT_ONCE = 3 * LG_REFLECTED }; /* columns for each thread, between polls */
    const int64_t size = vectors.cols;
    double *work = lg_allocate(backend->config.error, lg_spectrum_work(size), sizeof *work);
    if (!work) {
        return false;
    }
    memcpy(values, t->diagonal, (size_t)size * sizeof *values);
    lg_find_spectrum(values, t->above, vectors, work);
    free(work);
    if (!isfinite(lg_sum_of_sizes(size, values))) {
        return lg_fail(backend->config.error, LASSOGRID_INVALID,
                       "the eigenvalues of X's Gram matrix did not converge");
    }
    const int64_t team = lg_imin(lg_blas_team(backend, 2 * pow(size, 3)), size);
    for (int64_t first = 0; first < size && lg_poll(backend); first += AT_ONCE * team) {
        const lg_matrix some = lg_columns(vectors, first, lg_imin(AT_ONCE * team, size - first));
        lg_run((int)lg_imin(team, some.cols), reflect_part, &(solving){t, .b = some});
    }
    backend->flops += 3 * pow(size, 3);
    return lg_healthy(backend);
}
