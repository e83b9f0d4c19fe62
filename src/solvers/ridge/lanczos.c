/* The Lanczos process gives K·V = V·T with T tridiagonal, whatever λ is. With T + λI = L·D·Lᵀ, the
 * answer at λ is a sum of directions V·L⁻ᵀ, as in conjugate gradients. Only a block of V is held:
 * the answers and last directions are brought up to date from it by matrix products. */
#include "backend/host_algebra.h"
#include "base/vectors.h"
#include "solvers/ridge/krylov.h"

#include <string.h>

enum { BLOCK = 32, SHARES = BLOCK + 1 }; /* the last share is the direction's before the block */

/* The recurrences at one λ. */
typedef struct {
    double pivot;    /* the last of D */
    double residual; /* it is this times the next Lanczos vector */
    /* ‖λu‖², λu·direction and ‖direction‖², which spare forming u to judge it. */
    double squares, overlap, direction_squares;
} shift;

typedef struct {
    lg_krylov *krylov;
    const double *lambdas;
    shift shifts[LG_MOST_NODES];
    int64_t live; /* the λ that were unfinished as the block began */
    lg_matrix w, directions;
    double *image, *next_image;
    int64_t image_length;
    lg_matrix vectors;                    /* the one before the block, the block, and the next */
    lg_matrix w_shares, direction_shares; /* a column for each λ */
    double coupling;                      /* T's last element off the diagonal */
} process;

static void begin_block(process *p) {
    for (int64_t k = 0; k < p->live; k++) {
        memset(lg_column(p->w_shares, k), 0, SHARES * sizeof(double));
        memset(lg_column(p->direction_shares, k), 0, SHARES * sizeof(double));
        lg_column(p->direction_shares, k)[BLOCK] = 1;
    }
}

/* Takes in the block's vector `at`, given T's new elements on and beside the diagonal. */
static void advance_shift(process *p, int64_t k, int at, double diagonal, double coupling) {
    shift *s = &p->shifts[k];
    double *direction = lg_column(p->direction_shares, k);
    const double multiplier = p->coupling / s->pivot;
    s->pivot = diagonal + p->lambdas[k] - multiplier * p->coupling;
    const double length = s->residual / s->pivot, scaled = length * p->lambdas[k];
    lg_rescale(SHARES, -multiplier, direction);
    direction[at] = 1;
    lg_axpy(SHARES, length, direction, lg_column(p->w_shares, k));
    s->overlap *= -multiplier;
    s->direction_squares = 1 + multiplier * multiplier * s->direction_squares;
    s->squares += scaled * (2 * s->overlap + scaled * s->direction_squares);
    s->overlap += scaled * s->direction_squares;
    s->residual = -coupling * length;
}

static double excess_of(const process *p, int64_t k) {
    return lg_residual_excess(p->krylov, fabs(p->shifts[k].residual), sqrt(p->shifts[k].squares));
}

/* Of the u that these weights stand for. */
LG_VECTORISED static double norm_of(const lg_krylov *krylov, const double *w, int64_t size) {
    double squares = 0;
#pragma omp simd reduction(+ : squares)
    for (int64_t j = 0; j < size; j++) {
        squares += w[j] * krylov->penalties[j] * w[j];
    }
    return sqrt(squares);
}

LG_VECTORISED static bool take_step(process *p, int at) {
    lg_krylov *krylov = p->krylov;
    const int64_t size = p->w.rows;
    const double *before = lg_column(p->vectors, at), *vector = lg_column(p->vectors, at + 1);
    double *next = lg_column(p->vectors, at + 2), *image = p->next_image;
    if (!lg_find_images(krylov, lg_columns(p->vectors, at + 1, 1),
                        lg_dense(p->image, p->image_length, 1), p->coupling == 0)) {
        return false;
    }
    const double diagonal = lg_fit_squares(krylov, vector, p->image), last = p->coupling;
#pragma omp simd
    for (int64_t j = 0; j < size; j++) {
        next[j] = -diagonal * vector[j] - last * before[j];
    }
    lg_add_product(krylov, p->image, 1, krylov->squares, next, image);
    const double coupling = norm_of(krylov, next, size), unit = coupling > 0 ? 1 / coupling : 0;
    lg_rescale(size, unit, next);
    lg_rescale(krylov->holds_fits ? p->image_length : 0, unit, image);
    p->next_image = p->image;
    p->image = image;
    for (int64_t k = 0; k < p->live; k++) {
        advance_shift(p, k, at, diagonal, coupling);
    }
    p->coupling = coupling;
    lg_judge_progress(p->krylov, excess_of(p, 0), 1);
    return !p->krylov->gave_up;
}

static void add_block(const process *p, int steps, lg_matrix shares, lg_matrix to) {
    lg_host_add_product(to, 1, lg_part(p->vectors, 0, 1, to.rows, steps), LG_NEITHER,
                        lg_part(shares, 0, 0, steps, to.cols));
}

/* Only the λ that go on need their directions. */
static void end_block(process *p, int steps, int64_t going_on) {
    const int size = (int)p->w.rows;
    for (int64_t k = 0; k < p->live; k++) {
        double *direction = lg_column(p->directions, k);
        lg_axpy(size, lg_column(p->w_shares, k)[BLOCK], direction, lg_column(p->w, k));
        lg_rescale(k < going_on ? size : 0, lg_column(p->direction_shares, k)[BLOCK], direction);
    }
    add_block(p, steps, p->w_shares, lg_columns(p->w, 0, p->live));
    add_block(p, steps, p->direction_shares, lg_columns(p->directions, 0, going_on));
    memmove(p->vectors.data, lg_column(p->vectors, steps), 2 * (size_t)size * sizeof(double));
    p->krylov->pool->backend->flops += 2 * (double)(p->live + going_on) * steps * size;
}

static int64_t count_unfinished(const process *p) {
    int64_t count = p->live;
    while (count > 0 && excess_of(p, count - 1) <= 1) {
        count--;
    }
    return count;
}

int64_t lg_run_lanczos(lg_krylov *krylov, const double *lambdas, lg_matrix w, lg_matrix room,
                       int64_t spared) {
    const int64_t size = w.rows, length = lg_begin_method(krylov, 1);
    double *vectors =
        lg_host_room(krylov->pool, &krylov->vector_room, (BLOCK + 2) * size + 2 * length, 8);
    double *shares = lg_host_room(krylov->pool, &krylov->share_room, 2 * SHARES * w.cols, 8);
    if (!vectors || !shares || krylov->pull == 0) {
        return 0;
    }
    process p = {krylov,
                 lambdas,
                 .live = w.cols,
                 .w = w,
                 .image = vectors + (BLOCK + 2) * size,
                 .next_image = vectors + (BLOCK + 2) * size + length,
                 .image_length = length,
                 .directions = room,
                 .vectors = lg_dense(vectors, size, BLOCK + 2),
                 .w_shares = lg_dense(shares, SHARES, w.cols),
                 .direction_shares = lg_dense(shares + SHARES * w.cols, SHARES, w.cols)};
    for (int64_t j = 0; j < size; j++) {
        vectors[j] = 0;
        vectors[size + j] = room.data[j] * krylov->squares[j] / krylov->pull;
    }
    for (int64_t k = 0; k < w.cols; k++) {
        p.shifts[k] = (shift){.pivot = 1, .residual = krylov->pull};
    }
    for (bool going = true; going;) {
        int steps = 0;
        begin_block(&p);
        while (going && steps < BLOCK) {
            going = take_step(&p, steps++) && count_unfinished(&p) > spared;
        }
        const int64_t unfinished = count_unfinished(&p);
        end_block(&p, steps, going ? unfinished : 0);
        p.live = unfinished;
    }
    for (int64_t k = 0; k < p.live; k++) {
        for (int64_t j = 0; j < size; j++) {
            lg_column(room, k)[j] = p.shifts[k].residual * vectors[size + j] * krylov->penalties[j];
        }
    }
    return p.live;
}
