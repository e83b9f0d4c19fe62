/* Arithmetic on vectors of doubles in host memory. */
#ifndef LG_VECTORS_H
#define LG_VECTORS_H

#include <stdint.h>

double lg_dot(int64_t count, const double *x, const double *y);
/* The same, with a rounding that does not grow with the count. A NULL y is ones. */
double lg_careful_dot(int64_t count, const double *x, const double *y);
/* ‖x‖₂, also where the squares are out of range; and ‖x‖₁. */
double lg_norm(int64_t count, const double *x);
double lg_sum_of_sizes(int64_t count, const double *x);
/* The first i with the largest |x[i·step]|, or 0 if there is none. */
int64_t lg_place_of_largest(int64_t count, const double *x, int64_t step);

/* y += alpha·x. Neither is touched if alpha is 0. */
void lg_axpy(int64_t count, double alpha, const double *x, double *y);
/* y += alpha·A·x, where x has a step; and y += alpha·Aᵀ·x. A's columns are `ld` apart. */
void lg_add_mix(double *y, double alpha, const double *a, int64_t rows, int64_t cols, int64_t ld,
                const double *x, int64_t step);
void lg_add_dots(double *y, double alpha, const double *a, int64_t rows, int64_t cols, int64_t ld,
                 const double *x);
/* x = alpha·x. An alpha of 0 clears x, whatever it held. */
void lg_rescale(int64_t count, double alpha, double *x);
/* to[i] = from[i·step], for rising i. */
void lg_copy_values(int64_t count, const double *from, int64_t step, double *to);

#endif
