/* What a solver is asked for. A solver never changes its request: one that needs another solve
 * copies it, changes the copy, and gets a result of its own. */
#ifndef LG_REQUEST_H
#define LG_REQUEST_H

#include "problem/job.h"
#include "problem/products.h"

/* Where a path begins. Its arrays are the problem's. */
typedef struct {
    lg_point point;         /* at λmax: 0 if nothing more can be fitted, and infinite for ridge */
    const double *w;        /* by feature, or NULL if all are 0 */
    const double *gradient; /* by feature */
    /* Column `refused` is so nearly a combination of other unpenalised ones that only the
     * double-double solver can go on. Then nothing above is known but λmax. */
    bool is_ill_conditioned;
    int32_t refused;
} lg_start;

typedef struct {
    lg_problem *problem; /* staged for one target; its options hold for all that is not below */
    lg_start start;
    const double *guess; /* at the first λ's coefficients, or NULL */
    double tol;
    lassogrid_solver solver;
    bool plain;       /* solve by the baseline */
    bool is_forecast; /* the caller may throw the result away, so it is no progress */
    lg_range stretch; /* the rows of the sorted grid to solve, or none for all */

    /* The solver may stop once a row has more coefficients, or the test, unless NULL, passes. */
    int64_t max_nonzeros;
    bool (*is_enough)(const lassogrid_result *result, void *context);
    void *context;
} lg_request;

/* What the problem's options ask for. The start is yet to be found. */
static inline lg_request lg_request_of(lg_problem *problem) {
    const lassogrid_options *options = problem->options;
    return (lg_request){.problem = problem,
                        .guess = options->warm_start,
                        .tol = options->tol,
                        .solver = options->solver,
                        .max_nonzeros = options->max_nonzeros};
}

/* Whether no later row is wanted. */
static inline bool lg_has_enough(const lg_request *request, const lassogrid_result *result) {
    return result->most_nonzeros > request->max_nonzeros ||
           (request->is_enough && request->is_enough(result, request->context));
}

#endif
