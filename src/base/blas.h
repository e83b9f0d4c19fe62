/* All that the library calls in BLAS and LAPACK, by the Fortran symbols, which every build of them
 * has. Integers have 32 bits. Each letter's length follows the other arguments, and is 1. Call them
 * within lg_hold_blas_threads. */
#ifndef LG_BLAS_H
#define LG_BLAS_H

#include <stddef.h>

/* Estimates the reciprocal of a triangle's condition number. */
void dtrcon_(const char *norm, const char *uplo, const char *diag, const int *n, const double *a,
             const int *lda, double *rcond, double *work, int *iwork, int *info, size_t, size_t,
             size_t);

void dgeqrf_(const int *m, const int *n, double *a, const int *lda, double *tau, double *work,
             const int *lwork, int *info);
/* Up to nb columns of a QR with pivoting. */
void dlaqps_(const int *m, const int *n, const int *offset, const int *nb, int *kb, double *a,
             const int *lda, int *jpvt, double *tau, double *vn1, double *vn2, double *auxv,
             double *f, const int *ldf);

/* OpenBLAS's own, which are NULL with any other BLAS. FlexiBLAS has the two that count threads. A
 * static OpenBLAS gives only those that the linker is asked for, with -u. */
enum { LG_OPENBLAS_SERIAL, LG_OPENBLAS_PTHREAD, LG_OPENBLAS_OPENMP };
__attribute__((weak)) int openblas_get_parallel(void);
__attribute__((weak)) int openblas_get_num_threads(void);
__attribute__((weak)) void openblas_set_num_threads(int threads);
__attribute__((weak)) char *openblas_get_config(void);
__attribute__((weak)) void *blas_memory_alloc(int processor);
__attribute__((weak)) void blas_memory_free(void *buffer);

#endif
