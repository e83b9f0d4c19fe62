/* The LAPACK routines in use. Debian's OpenBLAS has no LAPACKE to declare them. */
#ifndef LG_LAPACK_H
#define LG_LAPACK_H

void dpotrf_(const char *uplo, const int *n, double *a, const int *lda, int *info);
/* The inverse, from that factor. */
void dpotri_(const char *uplo, const int *n, double *a, const int *lda, int *info);
void dtrcon_(const char *norm, const char *uplo, const char *diag, const int *n, const double *a,
             const int *lda, double *rcond, double *work, int *iwork, int *info);

/* The eigenvalues and eigenvectors of a tridiagonal matrix, by divide and conquer. */
void dstedc_(const char *compz, const int *n, double *d, double *e, double *z, const int *ldz,
             double *work, const int *lwork, int *iwork, const int *liwork, int *info);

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
             const int *ldv, const double *tau, double *t, const int *ldt);
void dlarfb_(const char *side, const char *trans, const char *direct, const char *storev,
             const int *m, const int *n, const int *k, const double *v, const int *ldv,
             const double *t, const int *ldt, double *c, const int *ldc, double *work,
             const int *ldwork);

#endif
