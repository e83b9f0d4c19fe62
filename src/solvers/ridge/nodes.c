/* The products are long doubles for their range, and so that the shares are right to rounding. */
#include "solvers/ridge/nodes.h"

#include <math.h>

enum { SAMPLES = 512 };    /* of the eigenvalues' range: several between any two s_k */
enum { FEW_SAMPLES = 32 }; /* where all λ are nodes, so that no bound rests on the samples */
static const double BETWEEN_SAMPLES = 4;

static int64_t largest(const long double *values, int64_t count) {
    int64_t best = 0;
    for (int64_t i = 1; i < count; i++) {
        best = fabsl(values[i]) > fabsl(values[best]) ? i : best;
    }
    return best;
}

static void insert_node(lg_nodes *nodes, double lambda) {
    int64_t at = nodes->count++;
    for (; at > 0 && nodes->lambdas[at - 1] > lambda; at--) {
        nodes->lambdas[at] = nodes->lambdas[at - 1];
    }
    nodes->lambdas[at] = lambda;
}

static void find_barycentric(lg_nodes *nodes, const long double *eigenvalues) {
    for (int64_t k = 0; k < nodes->count; k++) {
        const long double lambda = nodes->lambdas[k];
        nodes->barycentric[k] = 1;
        for (int64_t i = 0; i < nodes->count; i++) {
            nodes->barycentric[k] *=
                (lambda + eigenvalues[i]) / (i == k ? 1 : lambda - nodes->lambdas[i]);
        }
    }
}

void lg_choose_nodes(lg_nodes *nodes, const double *lambdas, int64_t count,
                     lg_eigenvalue_range range, double tolerance) {
    const double low = range.low, high = range.high, least = range.has_zero ? 0 : low;
    const int64_t sampled = count > LG_FEW_NODES ? SAMPLES : FEW_SAMPLES;
    double samples[SAMPLES] = {0};
    long double by_sample[SAMPLES], eigenvalues[LG_MOST_NODES];
    for (int64_t i = 0; i < sampled; i++) { /* closer towards the ends, as the s_k are */
        const double place = 0.5 - 0.5 * cos(M_PI * (double)(i - 2) / (double)(sampled - 3));
        samples[i] = i > 1 ? low * pow(high / low, place) : least;
        by_sample[i] = 1;
    }
    samples[1] = range.has_infinity ? fmax(high, lambdas[0]) / (1e-3 * tolerance) : least;
    for (int64_t i = 0; i < count; i++) {
        nodes->by_lambda[i] = 1;
    }
    nodes->count = 0;
    for (int64_t row = count - 1, sample = 0; nodes->count < LG_MOST_NODES;) {
        const long double node = lambdas[row], eigenvalue = samples[sample];
        eigenvalues[nodes->count] = eigenvalue;
        insert_node(nodes, lambdas[row]);
        for (int64_t i = 0; i < count; i++) {
            nodes->by_lambda[i] *= (lambdas[i] - node) / (lambdas[i] + eigenvalue);
        }
        for (int64_t i = 0; i < sampled; i++) {
            by_sample[i] *= (samples[i] - eigenvalue) / (samples[i] + node);
        }
        row = largest(nodes->by_lambda, count);
        sample = largest(by_sample, sampled);
        nodes->by_eigenvalue = BETWEEN_SAMPLES * fabsl(by_sample[sample]);
        if (fabsl(nodes->by_lambda[row]) * nodes->by_eigenvalue <=
            (count > LG_FEW_NODES ? tolerance : 0)) {
            break;
        }
    }
    find_barycentric(nodes, eigenvalues);
}

double lg_node_shares(const lg_nodes *nodes, const double *lambdas, int64_t index, double *shares) {
    const long double product = nodes->by_lambda[index];
    for (int64_t k = 0; k < nodes->count; k++) {
        const long double distance = (long double)lambdas[index] - nodes->lambdas[k];
        shares[k] = distance == 0 ? 1 : (double)(product * nodes->barycentric[k] / distance);
    }
    return (double)(fabsl(product) * nodes->by_eigenvalue);
}
