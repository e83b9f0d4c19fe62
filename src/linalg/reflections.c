#include "linalg/reflections.h"

#include "backend/host_algebra.h"
#include "base/vectors.h"

#include <string.h>

double lg_make_reflection(int64_t count, double *x, double *pivot) {
    const double rest = lg_norm(count, x), old = *pivot;
    if (rest < DBL_MIN) {
        lg_rescale(count, 0, x);
        return 0;
    }
    *pivot = -copysign(hypot(rest, old), old);
    lg_rescale(count, 1 / (old - *pivot), x);
    return (*pivot - old) / *pivot;
}

void lg_join_reflections(lg_matrix l, lg_matrix v, const double *tau) {
    double products[LG_JOINED * LG_JOINED];
    const int64_t count = v.cols;
    lg_rescale(count * count, 0, products);
    lg_host_add_upper(lg_dense(products, count, count), 1, v, LG_FIRST, v, 0);
    for (int64_t j = count - 1; j >= 0; j--) {
        double *column = memset(lg_column(l, j), 0, (size_t)count * sizeof *column);
        column[j] = tau[j];
        lg_add_mix(column, -tau[j], lg_column(l, j + 1), count, count - j - 1, l.ld,
                   products + (j + 1) * count + j, count);
    }
}

/* One reflection at a time. `more` is left holding them. */
static void fold_block(lg_matrix r, lg_matrix more, double *tau) {
    for (int64_t k = 0; k < more.cols; k++) {
        double *v = lg_column(more, k), along[LG_JOINED] = {0};
        tau[k] = lg_make_reflection(more.rows, v, lg_column(r, k) + k);
        lg_add_dots(along + k + 1, 1, v + more.ld, more.rows, more.cols - k - 1, more.ld, v);
        for (int64_t j = k + 1; j < more.cols; j++) {
            const double step = -tau[k] * (along[j] + lg_column(r, j)[k]);
            lg_column(r, j)[k] += step;
            lg_axpy(more.rows, step, v, lg_column(more, j));
        }
    }
}

/* Reflects `top` with `more` under it, by a V that is an identity with v under it. */
static void reflect_rest(lg_matrix v, const double *tau, lg_matrix top, lg_matrix more) {
    _Alignas(64) double room[2][LG_JOINED * LG_REFLECTED], triangle[LG_JOINED * LG_JOINED];
    const lg_matrix l = lg_dense(triangle, v.cols, v.cols);
    lg_join_reflections(l, v, tau);
    for (int64_t first = 0; first < more.cols; first += LG_REFLECTED) {
        const lg_matrix some = lg_columns(more, first, lg_imin(LG_REFLECTED, more.cols - first));
        const lg_matrix along = lg_dense(room[0], v.cols, some.cols);
        const lg_matrix steps = lg_dense(room[1], v.cols, some.cols);
        for (int64_t j = 0; j < some.cols; j++) {
            lg_copy_values(v.cols, lg_column(top, first + j), 1, lg_column(along, j));
        }
        lg_host_add_product(along, 1, v, LG_FIRST, some);
        lg_host_multiply(steps, l, LG_NEITHER, along);
        lg_host_add_product(some, -1, v, LG_NEITHER, steps);
        for (int64_t j = 0; j < some.cols; j++) {
            lg_axpy(v.cols, -1, lg_column(steps, j), lg_column(top, first + j));
        }
    }
}

void lg_fold_rows(lg_matrix r, lg_matrix more) {
    for (int64_t first = 0; first < more.cols;) {
        /* A wide block makes better products, but needs many columns after it to repay itself. */
        const int64_t left = more.cols - first;
        const int64_t count = left <= 16 ? left : left < 128 ? 8 : left < 512 ? 16 : LG_JOINED;
        const lg_matrix v = lg_columns(more, first, count);
        double tau[LG_JOINED];
        fold_block(lg_part(r, first, first, count, count), v, tau);
        if (count < left) {
            reflect_rest(v, tau, lg_part(r, first, first + count, count, left - count),
                         lg_columns(more, first + count, left - count));
        }
        first += count;
    }
}
