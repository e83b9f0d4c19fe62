/* Dense algebra in host memory, by the CPU's kernels. All of it runs on the calling thread, and
 * allocates nothing. No result may overlap an operand. */
#ifndef LG_HOST_ALGEBRA_H
#define LG_HOST_ALGEBRA_H

#include "operands.h"

/* c = a·b, or c += alpha·a·b, with one of them perhaps transposed. */
void lg_host_multiply(lg_matrix c, lg_matrix a, lg_transposed which, lg_matrix b);
void lg_host_add_product(lg_matrix c, double alpha, lg_matrix a, lg_transposed which, lg_matrix b);
/* The same, but elements over `below` rows under c's diagonal are left alone. */
void lg_host_add_upper(lg_matrix c, double alpha, lg_matrix a, lg_transposed which, lg_matrix b,
                       int64_t below);
/* As that for aᵀ·b. Meanwhile it draws b.rows rows of `upcoming` into cache. */
void lg_host_inner(lg_matrix c, double alpha, lg_matrix a, lg_matrix b, int64_t below,
                   lg_matrix upcoming);

/* b = R⁻¹·b, or R⁻ᵀ·b, where R is the upper triangle of r's first b.rows rows and columns. */
void lg_host_solve(lg_matrix r, bool transposed, lg_matrix b);

#endif
