/* Ridge without bounds: from one decomposition, from Cholesky factors, or by Krylov methods.
 *
 * Let A be Z's penalised columns, less what the unpenalised ones explain, each times a factor that
 * makes the penalty ½λ‖u‖² and A's squares add up to 1. λ is on that scale in this header. Then
 * u = (K + λI)⁻¹Aᵀy with K = AᵀA, or u = Aᵀ(K + λI)⁻¹y with K = AAᵀ, whichever K is smaller.
 */
#ifndef LG_DECOMPOSITION_H
#define LG_DECOMPOSITION_H

#include "linalg/tridiagonal.h"
#include "problem/columns.h"
#include "problem/request.h"
#include "problem/ridge_cost.h"
#include "solvers/ridge/nodes.h"

typedef struct lg_ridge {
    lg_pool pool;
    lg_selection all, free, penalised; /* `all` is the unpenalised features and then the others */
    const double *rounding_units;      /* of `all` */
    double lambda_unit;                /* the user's λ is this × ours */
    bool by_rows;                      /* K = AAᵀ */
    lg_ridge_size size;
    int64_t sharers; /* the targets that would gain from a decomposition */

    /* For Krylov methods: the relative error to reach in u, and the nominal seconds to allow. */
    bool iterates;
    double accuracy, budget;
    bool is_at_floor;  /* no method rounds less, so each λ is a node and any answer stands */
    bool has_fallback; /* so they should give up if they are slow, or short of `tol` */

    /* The Cholesky factors of K + λI at a few λ, on the device. */
    struct {
        int64_t count;
        double lambdas[LG_MOST_FACTORS];
        lg_matrix factors[LG_MOST_FACTORS];
    } factored;

    bool is_decomposed;
    double only_lambda; /* above 0 if the vectors are from lg_invert_ridge */
    lg_matrix gram;     /* on the device: of `all` or, by rows, K beside any eigenvectors */
    /* On the host: the unpenalised features' factor R, and R⁻ᵀ times their products with K's side,
     * which is the penalised columns or the rows. */
    lg_matrix factor, coupling;
    /* K, on the host. Where its eigenvectors are found, this has only their eigenvalues. */
    lg_tridiagonal k;
    /* On the device, or without data. By rows they leave out those of weight 0. */
    lg_matrix vectors, spectrum; /* the latter as `shrink` takes it */
    const int32_t *live_rows;    /* the rows that they have, or NULL for all */
    double k_error;              /* bounds the norm of K's rounding */
    double low, high;            /* bound K's eigenvalues; low may be 0 */
    double least_lambda;         /* below this, K's rounding is too large for refinement to mend */
    lg_buffer feature_room, gram_room, k_room, coupling_room, projection_room;
    lg_buffer vector_room, spectrum_room, value_room, cholesky_room;
} lg_ridge;

/* Lists the features, for a target that is not constant. */
bool lg_list_ridge(lg_ridge *ridge, const lg_problem *problem);
/* Eigenvectors cost more than the tridiagonal form, but make every later solve a product. */
bool lg_decompose_ridge(lg_ridge *ridge, bool into_vectors);
/* At this one λ, √λ·R⁻¹ with eigenvalues of 0 does what eigenvectors would, for R the Cholesky
 * factor. Leaves it undecomposed unless K's rounding is within this share of K + λI. */
bool lg_invert_ridge(lg_ridge *ridge, double lambda, double most_error);
/* For at most LG_MOST_FACTORS λ. Leaves none factored if any is too small for that. */
bool lg_factor_ridge(lg_ridge *ridge, const double *lambdas, int64_t count);
/* Makes a borrowed one, with no decomposition, iterate. */
bool lg_prepare_krylov(lg_ridge *ridge);
/* The same, for another staging of its problem. Release its pool, which holds what is added. */
lg_ridge lg_borrow_ridge(const lg_ridge *ridge, const lg_problem *problem);

/* The features as the design takes them: NULL is quicker. */
static inline const int32_t *lg_listed_for_design(const lg_ridge *ridge) {
    return ridge->penalised.count == ridge->all.problem->cols ? NULL : ridge->all.features;
}

/* The factor at this λ, or one without data. */
static inline lg_matrix lg_factor_at(const lg_ridge *ridge, double lambda) {
    int64_t k = 0;
    while (k < ridge->factored.count && ridge->factored.lambdas[k] != lambda) {
        k++;
    }
    return k < ridge->factored.count ? ridge->factored.factors[k] : (lg_matrix){0};
}

/* K's eigenvalues, from their bounds. Those far below the least λ are as 0 is. */
static inline lg_eigenvalue_range lg_range_of(double low, double high, double least_lambda) {
    const double seen = lg_max(low, 1e-3 * lg_min(least_lambda, high));
    return (lg_eigenvalue_range){seen, high, .has_zero = seen > low};
}

/* What is known of the answer at a node. The error is √(2·gap). */
typedef struct {
    double objective, error;
    double rounding; /* the part of the error that is in rounding the weights */
    int64_t steps;   /* of Krylov methods, which the nodes share */
} lg_node_fit;

/* With room for the nodes' errors to add up between them. */
static inline bool lg_is_close_enough(const lg_node_fit *fit, double tol) {
    return isfinite(fit->error) && 0.5 * fit->error * fit->error <= 1e-2 * tol * fit->objective;
}

/* Writes the staged weights of `all` to the columns of w, which is dense on the host. There are at
 * most LG_MOST_NODES, and the λ rise from least_lambda or more. If Krylov methods give up, the
 * errors are infinite. */
bool lg_solve_nodes(const lg_ridge *ridge, const double *lambdas, lg_matrix w, lg_node_fit *fits);

/* Adds a row for each of the next `count` λ of the result, none of them below least_lambda.
 * Krylov methods with a fallback may leave some. */
bool lg_add_ridge_rows(lg_job *job, const lg_request *request, lassogrid_result *result,
                       const lg_ridge *ridge, int64_t count);

#endif
