#include "linalg/tridiagonal.h"

#include "backend/gram.h"
#include "base/blas.h"
#include "base/vectors.h"

#include <float.h>
#include <stdlib.h>
#include <string.h>

/* One thread adds up the multipliers' sums, so more of them would gain little. */
enum { BLOCK = 32, MOST_MULTIPLIERS = 16 };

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
    lg_dgemv("N", (int)a.rows, (int)a.cols, -1, a.data, (int)a.ld, x, (int)step, 1, y, 1);
}

/* y −= A·Bᵀ·v */
static void subtract_through(double *y, lg_matrix a, lg_matrix b, const double *v) {
    double inner[BLOCK];
    lg_dgemv("T", (int)b.rows, (int)b.cols, 1, b.data, (int)b.ld, v, 1, 0, inner, 1);
    subtract_times(y, a, inner, 1);
}

/* Reflects column j of a K that has yet to lose V·Wᵀ + W·Vᵀ, and gives W the column before it. */
static void reduce_column(lg_tridiagonal *t, lg_backend *backend, int j, updating u,
                          lg_matrix sums) {
    const int step = 1;
    double *v = lg_column(u.k, j), *w = u.w.data - u.w.ld;
    subtract_times(v, lg_rows(u.v, 0, j + 1), u.w.data + j, u.w.ld);
    subtract_times(v, lg_rows(u.w, 0, j + 1), u.v.data + j, u.v.ld);
    if (j == 0) {
        return;
    }
    dlarfg_(&j, v + j - 1, v, &step, &t->tau[j - 1]);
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
    const int first = (int)mine.first, width = (int)mine.count;
    const int depth = (int)u->v.cols, ld = (int)u->k.ld, w_ld = (int)u->w.ld;
    double *strip = lg_column(u->k, first);
    lg_dgemm("N", "T", first, width, depth, -1, u->v.data, ld, u->w.data + first, w_ld, 1, strip,
             ld);
    lg_dgemm("N", "T", first, width, depth, -1, u->w.data, w_ld, u->v.data + first, ld, 1, strip,
             ld);
    lg_dsyr2k("U", "N", width, depth, -1, u->v.data + first, ld, u->w.data + first, w_ld, 1,
              strip + first, ld);
}

/* LAPACK's dsytrd would work on one thread, and could not be cancelled. Column j is left
 * holding its reflection, over rows 0 to j − 1, the last of which is 1. */
bool lg_tridiagonalise(lg_tridiagonal *t, lg_pool *pool, lg_matrix k) {
    const int size = (int)k.cols, ld = (int)k.ld;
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
        const int block = (int)lg_imin(BLOCK, left);
        for (int done = 0; done < block; done++) {
            const updating so_far = {k, lg_columns(k, left - done, done),
                                     lg_dense(w + (int64_t)(block - done) * size, size, done)};
            reduce_column(t, pool->backend, left - done - 1, so_far,
                          lg_dense(w + (int64_t)BLOCK * size, size, threads));
        }
        left -= block;
        updating job = {lg_part(k, 0, 0, left, left), lg_part(k, 0, left, left, block),
                        (lg_matrix){w, left, block, size}};
        lg_run(lg_blas_team(pool->backend, 2.0 * left * left * block), update_part, &job);
    }
    for (int j = 0; j < size; j++) {
        t->diagonal[j] = lg_column(k, j)[j];
    }
    t->blocks = w;
    for (int first = 1; first < size && lg_healthy(pool->backend); first += BLOCK) {
        const int count = (int)lg_imin(BLOCK, size - first), rows = first + count - 1;
        dlarft_("B", "C", &rows, &count, lg_column(k, first), &ld, t->tau + first - 1,
                t->blocks + (int64_t)BLOCK * (first - 1), &count, 1, 1);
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

/* b = Q·b, or Qᵀ·b. `work` has b's size. */
static void reflect(const lg_tridiagonal *t, bool transposed, lg_matrix b, double *work) {
    const int size = (int)b.rows, cols = (int)b.cols, blocks = (size + BLOCK - 2) / BLOCK;
    const int ld = (int)t->reflections.ld, b_ld = (int)b.ld;
    for (int i = 0; i < blocks; i++) {
        const int first = 1 + BLOCK * (transposed ? blocks - 1 - i : i);
        const int count = (int)lg_imin(BLOCK, size - first), rows = first + count - 1;
        dlarfb_("L", transposed ? "T" : "N", "B", "C", &rows, &cols, &count,
                lg_column(t->reflections, first), &ld, t->blocks + (int64_t)BLOCK * (first - 1),
                &count, b.data, &b_ld, work, &cols, 1, 1, 1, 1);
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
    reflect(s->t, true, lg_columns(b, 0, s->all_equal ? 1 : b.cols), work);
    for (int64_t col = b.cols - 1; col >= 0; col--) {
        if (s->all_equal && col > 0) {
            lg_copy_values(b.rows, b.data, 1, lg_column(b, col));
        }
        solve_column(s->t, s->shifts[mine.first + col], lg_column(b, col), work);
    }
    reflect(s->t, false, b, work);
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
    reflect(s->t, false, lg_columns(s->b, mine.first, mine.count), lg_column(s->work, mine.first));
}

bool lg_find_eigenvectors(lg_tridiagonal *t, lg_backend *backend, lg_matrix vectors,
                          double *values) {
    enum { AT_ONCE = 256 }; /* columns for each thread, between polls */
    const int size = (int)vectors.cols, ld = (int)vectors.ld;
    const int doubles = 1 + size * (4 + size), integers = 3 + 5 * size;
    double *work = lg_allocate(backend->config.error, doubles + integers, sizeof *work);
    int info = 0;
    if (work) {
        memcpy(values, t->diagonal, (size_t)size * sizeof *values);
        dstedc_("I", &size, values, t->above, vectors.data, &ld, work, &doubles,
                (int *)(work + doubles), &integers, &info, 1);
    }
    if (info != 0) {
        lg_record_failure(backend->config.error, LASSOGRID_INVALID,
                          "the eigenvalues of X's Gram matrix did not converge");
    }
    const int64_t team = lg_imin(lg_blas_team(backend, 2 * pow(size, 3)), size);
    for (int64_t first = 0; first < size && lg_poll(backend); first += AT_ONCE * team) {
        const lg_matrix some = lg_columns(vectors, first, lg_imin(AT_ONCE * team, size - first));
        lg_run((int)lg_imin(team, some.cols), reflect_part,
               &(solving){t, NULL, some, lg_dense(work, size, some.cols), false});
    }
    backend->flops += 3 * pow(size, 3);
    free(work);
    return lg_healthy(backend);
}
