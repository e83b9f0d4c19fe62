/* Ridge's answers at many λ, as sums of its answers at a few of them, the nodes.
 *
 * Along an eigenvector with eigenvalue s, the answer is a multiple of 1/(s + λ). Interpolating that
 * from nodes λ_k, exactly at eigenvalues s_k, leaves the relative error
 *
 *     Π (s − s_k)/(s + λ_k) · Π (λ − λ_k)/(λ + s_k)
 *
 * Each pair (λ_k, s_k) goes where that is largest, so a few dozen take it down to rounding.
 */
#ifndef LG_NODES_H
#define LG_NODES_H

#include <stdbool.h>
#include <stdint.h>

enum { LG_FEW_NODES = 8 }; /* so few λ are all nodes */
enum { LG_MOST_NODES = 128, LG_NODE_SPAN = 1024 /* λ that one set of nodes may serve */ };

typedef struct {
    int64_t count;
    double lambdas[LG_MOST_NODES]; /* rising */
    long double barycentric[LG_MOST_NODES];
    long double by_lambda[LG_NODE_SPAN]; /* the error's second product */
    long double by_eigenvalue;           /* and a bound on its first */
} lg_nodes;

/* Eigenvalues between low > 0 and high, and perhaps 0. If the answers have a part that λ does not
 * change, it counts as an infinite one. */
typedef struct {
    double low, high;
    bool has_zero, has_infinity;
} lg_eigenvalue_range;

/* For `count` falling λ > 0, to about this relative error. */
void lg_choose_nodes(lg_nodes *nodes, const double *lambdas, int64_t count,
                     lg_eigenvalue_range range, double tolerance);

/* Writes each node's share in the answer at lambdas[index], and bounds the relative error. */
double lg_node_shares(const lg_nodes *nodes, const double *lambdas, int64_t index, double *shares);

#endif
