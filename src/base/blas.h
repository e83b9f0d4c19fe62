/* All that the library calls in BLAS and LAPACK, by the Fortran symbols, which every build of them
 * has. Integers have 32 bits. Each letter's length follows the other arguments, and is 1. */
#ifndef LG_BLAS_H
#define LG_BLAS_H

#include <stddef.h>

void dgemm_(const char *transa, const char *transb, const int *m, const int *n, const int *k,
            const double *alpha, const double *a, const int *lda, const double *b, const int *ldb,
            const double *beta, double *c, const int *ldc, size_t, size_t);
static inline void lg_dgemm(const char *transa, const char *transb, int m, int n, int k,
                            double alpha, const double *a, int lda, const double *b, int ldb,
                            double beta, double *c, int ldc) {
    dgemm_(transa, transb, &m, &n, &k, &alpha, a, &lda, b, &ldb, &beta, c, &ldc, 1, 1);
}

void dsymm_(const char *side, const char *uplo, const int *m, const int *n, const double *alpha,
            const double *a, const int *lda, const double *b, const int *ldb, const double *beta,
            double *c, const int *ldc, size_t, size_t);
static inline void lg_dsymm(const char *side, const char *uplo, int m, int n, double alpha,
                            const double *a, int lda, const double *b, int ldb, double beta,
                            double *c, int ldc) {
    dsymm_(side, uplo, &m, &n, &alpha, a, &lda, b, &ldb, &beta, c, &ldc, 1, 1);
}

void dsyrk_(const char *uplo, const char *trans, const int *n, const int *k, const double *alpha,
            const double *a, const int *lda, const double *beta, double *c, const int *ldc, size_t,
            size_t);
static inline void lg_dsyrk(const char *uplo, const char *trans, int n, int k, double alpha,
                            const double *a, int lda, double beta, double *c, int ldc) {
    dsyrk_(uplo, trans, &n, &k, &alpha, a, &lda, &beta, c, &ldc, 1, 1);
}

void dsyr2k_(const char *uplo, const char *trans, const int *n, const int *k, const double *alpha,
             const double *a, const int *lda, const double *b, const int *ldb, const double *beta,
             double *c, const int *ldc, size_t, size_t);
static inline void lg_dsyr2k(const char *uplo, const char *trans, int n, int k, double alpha,
                             const double *a, int lda, const double *b, int ldb, double beta,
                             double *c, int ldc) {
    dsyr2k_(uplo, trans, &n, &k, &alpha, a, &lda, b, &ldb, &beta, c, &ldc, 1, 1);
}

void dtrsm_(const char *side, const char *uplo, const char *trans, const char *diag, const int *m,
            const int *n, const double *alpha, const double *a, const int *lda, double *b,
            const int *ldb, size_t, size_t, size_t, size_t);
static inline void lg_dtrsm(const char *side, const char *uplo, const char *trans, const char *diag,
                            int m, int n, double alpha, const double *a, int lda, double *b,
                            int ldb) {
    dtrsm_(side, uplo, trans, diag, &m, &n, &alpha, a, &lda, b, &ldb, 1, 1, 1, 1);
}

void dgemv_(const char *trans, const int *m, const int *n, const double *alpha, const double *a,
            const int *lda, const double *x, const int *incx, const double *beta, double *y,
            const int *incy, size_t);
static inline void lg_dgemv(const char *trans, int m, int n, double alpha, const double *a, int lda,
                            const double *x, int incx, double beta, double *y, int incy) {
    dgemv_(trans, &m, &n, &alpha, a, &lda, x, &incx, &beta, y, &incy, 1);
}

void dtrsv_(const char *uplo, const char *trans, const char *diag, const int *n, const double *a,
            const int *lda, double *x, const int *incx, size_t, size_t, size_t);
static inline void lg_dtrsv(const char *uplo, const char *trans, const char *diag, int n,
                            const double *a, int lda, double *x, int incx) {
    dtrsv_(uplo, trans, diag, &n, a, &lda, x, &incx, 1, 1, 1);
}

void dger_(const int *m, const int *n, const double *alpha, const double *x, const int *incx,
           const double *y, const int *incy, double *a, const int *lda);
static inline void lg_dger(int m, int n, double alpha, const double *x, int incx, const double *y,
                           int incy, double *a, int lda) {
    dger_(&m, &n, &alpha, x, &incx, y, &incy, a, &lda);
}

void dsyr2_(const char *uplo, const int *n, const double *alpha, const double *x, const int *incx,
            const double *y, const int *incy, double *a, const int *lda, size_t);
static inline void lg_dsyr2(const char *uplo, int n, double alpha, const double *x, int incx,
                            const double *y, int incy, double *a, int lda) {
    dsyr2_(uplo, &n, &alpha, x, &incx, y, &incy, a, &lda, 1);
}

void dpotrf_(const char *uplo, const int *n, double *a, const int *lda, int *info, size_t);
/* The inverse, from that factor. */
void dpotri_(const char *uplo, const int *n, double *a, const int *lda, int *info, size_t);
void dtrcon_(const char *norm, const char *uplo, const char *diag, const int *n, const double *a,
             const int *lda, double *rcond, double *work, int *iwork, int *info, size_t, size_t,
             size_t);

/* The eigenvalues and eigenvectors of a tridiagonal matrix, by divide and conquer. */
void dstedc_(const char *compz, const int *n, double *d, double *e, double *z, const int *ldz,
             double *work, const int *lwork, int *iwork, const int *liwork, int *info, size_t);

void dgeqrf_(const int *m, const int *n, double *a, const int *lda, double *tau, double *work,
             const int *lwork, int *info);
/* QR of a triangle with more rows under it, the last l of which are a triangle too. */
void dtpqrt_(const int *m, const int *n, const int *l, const int *nb, double *a, const int *lda,
             double *b, const int *ldb, double *t, const int *ldt, double *work, int *info);
/* Up to nb columns of a QR with pivoting. */
void dlaqps_(const int *m, const int *n, const int *offset, const int *nb, int *kb, double *a,
             const int *lda, int *jpvt, double *tau, double *vn1, double *vn2, double *auxv,
             double *f, const int *ldf);

/* A reflection that zeroes x. */
void dlarfg_(const int *n, double *alpha, double *x, const int *incx, double *tau);
/* A block of reflections as one, and its product with a matrix. */
void dlarft_(const char *direct, const char *storev, const int *n, const int *k, const double *v,
             const int *ldv, const double *tau, double *t, const int *ldt, size_t, size_t);
void dlarfb_(const char *side, const char *trans, const char *direct, const char *storev,
             const int *m, const int *n, const int *k, const double *v, const int *ldv,
             const double *t, const int *ldt, double *c, const int *ldc, double *work,
             const int *ldwork, size_t, size_t, size_t, size_t);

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
