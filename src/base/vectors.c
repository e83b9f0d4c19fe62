#include "base/vectors.h"

#include "base/host.h"
#include "base/lanes.h"

#include <math.h>

/* Separate sums, so that an addition need not wait for the one before. */
enum { SUMS = 4, RUN = 8 };

LG_VECTORISED double lg_dot(int64_t count, const double *x, const double *y) {
    const int64_t part = count / (SUMS * RUN) * RUN;
    double sum = 0;
    if (part > 0) {
        double a = 0, b = 0, c = 0, d = 0;
#pragma omp simd reduction(+ : a, b, c, d)
        for (int64_t i = 0; i < part; i++) {
            a += x[i] * y[i];
            b += x[i + part] * y[i + part];
            c += x[i + 2 * part] * y[i + 2 * part];
            d += x[i + 3 * part] * y[i + 3 * part];
        }
        sum = (a + b) + (c + d);
    }
    for (int64_t i = SUMS * part; i < count; i++) {
        sum += x[i] * y[i];
    }
    return sum;
}

LG_VECTORISED double lg_careful_dot(int64_t count, const double *x, const double *y) {
    lg_careful_lanes sums = {{0}, {0}};
    int64_t i = 0;
    for (; i + SUMS * RUN <= count; i += SUMS * RUN) {
        lg_lanes terms[SUMS];
        for (int k = 0; k < SUMS; k++) {
            terms[k] = ((const lg_lanes *)(x + i))[k];
            if (y) {
                terms[k] *= ((const lg_lanes *)(y + i))[k];
            }
        }
        terms[0] = (terms[0] + terms[1]) + (terms[2] + terms[3]);
        lg_add_carefully(&sums, terms);
    }
    long double sum = 0;
    for (int k = 0; k < LG_LANES; k++) {
        sum += (long double)sums.sum[k] + sums.lost[k];
    }
    for (; i < count; i++) {
        sum += y ? x[i] * y[i] : x[i];
    }
    return (double)sum;
}

double lg_norm(int64_t count, const double *x) {
    const double squares = lg_dot(count, x, x);
    if (squares > DBL_MIN / DBL_EPSILON && squares < DBL_MAX) {
        return sqrt(squares);
    }
    double norm = 0;
    for (int64_t i = 0; i < count; i++) {
        norm = x[i] == 0 ? norm : hypot(norm, x[i]);
    }
    return norm;
}

LG_VECTORISED double lg_sum_of_sizes(int64_t count, const double *x) {
    double sum = 0;
#pragma omp simd reduction(+ : sum)
    for (int64_t i = 0; i < count; i++) {
        sum += fabs(x[i]);
    }
    return sum;
}

int64_t lg_place_of_largest(int64_t count, const double *x, int64_t step) {
    int64_t place = 0;
    double largest = 0;
    for (int64_t i = 0; i < count; i++) {
        if (fabs(x[i * step]) > largest) {
            largest = fabs(x[i * step]);
            place = i;
        }
    }
    return place;
}

LG_VECTORISED void lg_axpy(int64_t count, double alpha, const double *x, double *y) {
    if (alpha != 0) {
#pragma omp simd
        for (int64_t i = 0; i < count; i++) {
            y[i] += alpha * x[i];
        }
    }
}

LG_VECTORISED void lg_add_mix(double *y, double alpha, const double *a, int64_t rows, int64_t cols,
                              int64_t ld, const double *x, int64_t step) {
    for (; cols >= 4; cols -= 4, a += 4 * ld, x += 4 * step) {
        const double x0 = alpha * x[0], x1 = alpha * x[step];
        const double x2 = alpha * x[2 * step], x3 = alpha * x[3 * step];
#pragma omp simd
        for (int64_t i = 0; i < rows; i++) {
            y[i] += a[i] * x0 + a[i + ld] * x1 + a[i + 2 * ld] * x2 + a[i + 3 * ld] * x3;
        }
    }
    for (int64_t j = 0; j < cols; j++) {
        lg_axpy(rows, alpha * x[j * step], a + j * ld, y);
    }
}

LG_VECTORISED void lg_add_dots(double *y, double alpha, const double *a, int64_t rows, int64_t cols,
                               int64_t ld, const double *x) {
    for (; cols >= 4; cols -= 4, a += 4 * ld, y += 4) {
        double d0 = 0, d1 = 0, d2 = 0, d3 = 0;
#pragma omp simd reduction(+ : d0, d1, d2, d3)
        for (int64_t i = 0; i < rows; i++) {
            d0 += a[i] * x[i];
            d1 += a[i + ld] * x[i];
            d2 += a[i + 2 * ld] * x[i];
            d3 += a[i + 3 * ld] * x[i];
        }
        y[0] += alpha * d0;
        y[1] += alpha * d1;
        y[2] += alpha * d2;
        y[3] += alpha * d3;
    }
    for (int64_t j = 0; j < cols; j++) {
        y[j] += alpha * lg_dot(rows, a + j * ld, x);
    }
}

LG_VECTORISED void lg_rescale(int64_t count, double alpha, double *x) {
    for (int64_t i = 0; i < count; i++) {
        x[i] = alpha == 0 ? 0 : alpha * x[i];
    }
}

void lg_copy_values(int64_t count, const double *from, int64_t step, double *to) {
    for (int64_t i = 0; i < count; i++) {
        to[i] = from[i * step];
    }
}
