/* The cost model's figures for ridge, in nominal seconds. */
#ifndef LG_RIDGE_COST_H
#define LG_RIDGE_COST_H

#include "backend/backend.h"

enum { LG_MOST_FACTORS = 8 }; /* Cholesky factors, one for each λ, that are ever held at once */
/* Up to so many vectors each take a fused pass over X. More share two plain ones. */
enum { LG_FUSED_VECTORS = 2 };

typedef struct {
    int64_t rows, cols;
    double values;    /* X's entries */
    bool is_streamed; /* each pass reads it from a disk, or over the bus */
    bool has_gram;    /* that of its smaller side is there already */
    bool is_coarse;   /* steps read a copy in 16 bits */
} lg_ridge_size;

/* One step of conjugate gradients, for so many λ side by side. */
double lg_ridge_step_seconds(const lg_rates *rates, const lg_ridge_size *size, int64_t lambdas);

/* A gradient from X itself. */
double lg_ridge_gradient_seconds(const lg_rates *rates, const lg_ridge_size *size);

/* Whether steps cost less on the columns' Gram matrix, if it is there, than on X. */
bool lg_ridge_steps_on_gram(const lg_rates *rates, const lg_ridge_size *size);

/* The steps that independent columns would need. λ is on the scale where the trace is 1. */
double lg_fewest_ridge_steps(const lg_ridge_size *size, double lambda);

/* What the steps for so many λ may take, of each target, if they are to beat forming the Gram
 * matrix and factoring it so many times or, for 0, decomposing it. */
double lg_ridge_budget(const lg_rates *rates, const lg_ridge_size *size, int64_t lambdas,
                       int64_t factors, int64_t targets);

/* Whether a Cholesky factor for each λ beats the decomposition. `least` is on that same scale. */
bool lg_ridge_factors_pay(lg_backend *backend, const lg_ridge_size *size, int64_t lambdas,
                          double least);

/* Whether the eigenvalues at the ends of the automatic grid cost too much to find. That depends on
 * X alone, so that the grid is the same on any device. */
bool lg_estimates_ridge_grid(lg_ridge_size size);

/* Whether so many targets are likely to be solved sooner one by one, by steps or from one factor,
 * than in batches. */
bool lg_ridge_targets_go_alone(const lg_rates *rates, const lg_ridge_size *size, int64_t targets,
                               int64_t lambdas);

/* The least that the sweep would take over so many λ, by factors of the columns. */
double lg_swept_ridge_seconds(const lg_rates *rates, const lg_ridge_size *size, int64_t lambdas);

#endif
