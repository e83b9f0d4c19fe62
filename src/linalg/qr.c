#include "linalg/qr.h"

#include "backend/host_algebra.h"
#include "base/blas.h"
#include "base/vectors.h"
#include "linalg/reflections.h"

#include <string.h>

enum { BLOCK = 32, PANEL_ROWS = 256, NORM_PASSES = 3 };
static const double POLL_FLOPS = 5e9;
/* An estimated reciprocal condition number above this leaves no doubt of a full rank. */
static const double CLEARLY_FULL = 1e-10;

typedef struct {
    const lg_stream *m;
    lg_range rows; /* of this round */
    double *room;  /* for each part: a triangle and a panel */
    int64_t room_size;
    int apart; /* between the parts that merge */
} streaming;

static lg_matrix triangle_of(const streaming *s, int part) {
    return lg_dense(s->room + part * s->room_size, s->m->cols, s->m->cols);
}

static void stream_part(void *job, int part, int parts) {
    const streaming *s = job;
    const int64_t cols = s->m->cols;
    const lg_range mine = lg_share(s->rows.count, 1, part, parts);
    for (int64_t done = 0; done < mine.count; done += PANEL_ROWS) {
        const lg_matrix panel = lg_dense(s->room + part * s->room_size + cols * cols,
                                         lg_imin(PANEL_ROWS, mine.count - done), cols);
        s->m->read(s->m->context, s->rows.first + mine.first + done, panel);
        lg_fold_rows(triangle_of(s, part), panel);
    }
}

static void merge_part(void *job, int part, int parts) {
    (void)parts;
    const streaming *s = job;
    const int into = 2 * part * s->apart;
    const lg_matrix r = triangle_of(s, into), other = triangle_of(s, into + s->apart);
    for (int64_t first = 0; first < other.rows; first += PANEL_ROWS) {
        const int64_t left = other.rows - first;
        lg_fold_rows(lg_part(r, first, first, left, left),
                     lg_part(other, first, first, lg_imin(PANEL_ROWS, left), left));
    }
}

bool lg_stream_qr(lg_qr *t, lg_pool *pool, const lg_stream *m) {
    const int64_t cols = m->cols;
    const double row_flops = 2 * (double)cols * (double)cols;
    /* The threads' triangles must stay small beside M. */
    const int team = (int)lg_imin(lg_blas_team(pool->backend, row_flops * (double)m->rows),
                                  lg_imax(1, m->rows / (2 * cols)));
    streaming s = {.m = m, .room_size = cols * (cols + PANEL_ROWS)};
    s.room = lg_host_room(pool, &t->room, team * s.room_size, sizeof *s.room);
    if (!s.room) {
        return false;
    }
    for (int part = 0; part < team; part++) {
        memset(s.room + part * s.room_size, 0, (size_t)(cols * cols) * sizeof *s.room);
    }
    const int64_t round =
        team * lg_round_up((int64_t)(POLL_FLOPS / (row_flops + 500)) + 1, PANEL_ROWS);
    for (int64_t first = 0; first < m->rows && lg_poll(pool->backend); first += round) {
        s.rows = (lg_range){first, lg_imin(round, m->rows - first)};
        lg_run(team, stream_part, &s);
    }
    for (s.apart = 1; s.apart < team && lg_poll(pool->backend); s.apart *= 2) {
        lg_run((team + s.apart - 1) / (2 * s.apart), merge_part, &s);
    }
    pool->backend->flops += row_flops * (double)m->rows;
    t->r = lg_dense(s.room, cols, cols);
    return lg_healthy(pool->backend);
}

/* LAPACK's pivoted QR a block at a time, so that it can be cancelled, and stops at the rank. */
static void pivot(lg_qr *t, const lg_backend *backend) {
    const int size = (int)t->r.cols, ld = (int)t->r.ld;
    double *norms = t->work, *exact_norms = norms + size, *work = exact_norms + size;
    for (int j = 0; j < size; j++) {
        norms[j] = exact_norms[j] = lg_norm(j + 1, lg_column(t->r, j));
    }
    t->rank = 0;
    for (int done = 0; t->rank == done && done < size && lg_poll(backend);) {
        const int left = size - done, block = (int)lg_imin(BLOCK, left);
        int taken = 0;
        lg_hold_blas_threads(true);
        dlaqps_(&size, &left, &done, &block, &taken, lg_column(t->r, done), &ld, t->order + done,
                t->tau + done, norms + done, exact_norms + done, work, work + BLOCK, &left);
        lg_hold_blas_threads(false);
        done += taken;
        while (t->rank < done &&
               fabs(lg_column(t->r, t->rank)[t->rank]) > LG_RANK_CUT * fabs(t->r.data[0])) {
            t->rank++;
        }
    }
}

/* The norm of the mix of R's columns up to j that leaves only R(j, j). Over that, the pivot is the
 * strength of a direction. */
static double mix_norm(const lg_qr *t, int j) {
    double *shares = memcpy(t->work, lg_column(t->r, j), (size_t)j * sizeof *shares);
    lg_host_solve(t->r, false, lg_dense(shares, j, 1));
    return hypot(1, lg_norm(j, shares));
}

/* A dependence among many columns, as in a full set of indicators, gathers the rounding of all. */
static void cut_rounding(lg_qr *t) {
    for (int last = t->rank - 1; last > 0; t->rank = last--) {
        const double pivot = fabs(lg_column(t->r, last)[last] / t->r.data[0]);
        if (pivot > CLEARLY_FULL || pivot > LG_RANK_CUT * mix_norm(t, last)) {
            return;
        }
    }
}

/* With R = [R₁ R₂], the null space is spanned by [−R₁⁻¹R₂; I]. */
static bool factor_null_space(lg_qr *t, lg_pool *pool, const double *roots) {
    const int size = (int)t->r.cols, nullity = size - t->rank, work_size = BLOCK * size;
    t->null_rows = lg_part(t->r, 0, t->rank, t->rank, nullity);
    t->null = lg_dense(lg_host_room(pool, &t->null_room, (int64_t)size * nullity, sizeof(double)),
                       size, nullity);
    if (!lg_healthy(pool->backend) || nullity == 0) {
        return lg_healthy(pool->backend);
    }
    lg_host_solve(t->r, false, t->null_rows);
    for (int j = 0; j < nullity; j++) {
        double *shares = lg_column(t->null_rows, j);
        lg_rescale(t->rank, -1, shares);
        for (int i = 0; roots && i < t->rank; i++) { /* a large root would magnify their rounding */
            shares[i] = fabs(shares[i]) > LG_RANK_CUT ? shares[i] : 0;
        }
        for (int i = 0; i < size; i++) {
            const double value = i < t->rank ? shares[i] : i - t->rank == j;
            lg_column(t->null, j)[i] = value * (roots ? roots[t->order[i]] : 1);
        }
    }
    int info = 0;
    lg_hold_blas_threads(true);
    dgeqrf_(&size, &nullity, t->null.data, &size, t->tau, t->work, &work_size, &info);
    lg_hold_blas_threads(false);
    return true;
}

bool lg_reveal_rank(lg_qr *t, lg_pool *pool, const double *roots) {
    const int64_t size = t->r.cols, work_size = (BLOCK + 2) * size + BLOCK;
    t->tau = lg_host_room(pool, &t->vectors, 2 * size + work_size, sizeof *t->tau);
    if (!t->tau) {
        return false;
    }
    t->work = t->tau + size;
    t->order = (int *)(t->work + work_size);
    const int order = (int)size, ld = (int)t->r.ld;
    int info = 0;
    lg_hold_blas_threads(true);
    dtrcon_("1", "U", "N", &order, t->r.data, &ld, &t->rcond, t->work, t->order, &info, 1, 1, 1);
    lg_hold_blas_threads(false);
    for (int j = 0; j < size; j++) {
        t->order[j] = j;
    }
    t->rank = (int)size;
    if (!(t->rcond > CLEARLY_FULL)) {
        pivot(t, pool->backend);
        cut_rounding(t);
    }
    const int rank = t->rank;
    t->weakest = t->rcond > CLEARLY_FULL || rank == 0
                     ? t->rcond
                     : fabs(lg_column(t->r, rank - 1)[rank - 1] / t->r.data[0]);
    t->blur = rank > 0 && rank < size
                  ? fabs(lg_column(t->r, rank)[rank] / lg_column(t->r, rank - 1)[rank - 1])
                  : 0;
    return lg_healthy(pool->backend) && factor_null_space(t, pool, roots);
}

/* x = R⁻¹R⁻ᵀx, with R at the top of `r`. Returns ‖R⁻ᵀx‖². */
static double solve_twice(lg_matrix r, double *x) {
    lg_host_solve(r, true, lg_dense(x, r.cols, 1));
    const double squares = lg_dot(r.cols, x, x);
    lg_host_solve(r, false, lg_dense(x, r.cols, 1));
    return squares;
}

double lg_solve_normal(const lg_qr *t, double *b) {
    double *x = t->work;
    for (int i = 0; i < t->rank; i++) {
        x[i] = b[t->order[i]];
    }
    const double squares = solve_twice(lg_columns(t->r, 0, t->rank), x);
    for (int i = 0; i < t->r.cols; i++) {
        b[t->order[i]] = i < t->rank ? x[i] : 0;
    }
    return squares;
}

/* By the seminormal equations, in which a large weight that is outside the null space has no part.
 */
void lg_least_norm(const lg_qr *t, const double *roots, double *x) {
    const int size = (int)t->r.cols, nullity = size - t->rank, ld = (int)t->r.ld;
    double *basic = t->work, *along = basic + t->rank;
    for (int pass = 0; nullity > 0 && pass < NORM_PASSES; pass++) {
        for (int i = 0; i < size; i++) {
            const double root = roots ? roots[t->order[i]] : 1;
            t->work[i] = x[t->order[i]] * root * root;
        }
        lg_add_dots(along, 1, t->null_rows.data, t->rank, nullity, ld, basic);
        solve_twice(t->null, along);
        lg_rescale(t->rank, 0, basic);
        lg_add_mix(basic, 1, t->null_rows.data, t->rank, nullity, ld, along, 1);
        for (int i = 0; i < size; i++) {
            x[t->order[i]] -= t->work[i];
        }
    }
}
