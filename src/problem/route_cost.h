/* The part of the cost model that weighs the sweep against a sparse factor and against descent.
 * Both of those run on the host. Times are nominal, so that a path is repeatable. */
#ifndef LG_ROUTE_COST_H
#define LG_ROUTE_COST_H

#include "problem/problem.h"

/* Whether so few active features are always solved for exactly. */
bool lg_is_few(int64_t active);
/* The fewest active features at which a path may leave the sweep, or INT64_MAX. */
int64_t lg_least_to_leave_sweep(const lg_problem *problem);

typedef struct {
    double lambda;
    int64_t active;
    double growth;         /* of log active, as log λ falls */
    const double *lambdas; /* still to come; at least one */
    int64_t count;
    bool has_begun; /* or else the sweep also has the way here to go */
} lg_outlook;

bool lg_leave_sweep(const lg_problem *problem, const lg_outlook *outlook);

/* ---- A sparse factor ---- */

/* Whether a path should leave the sweep to look for one. */
bool lg_factor_may_pay(const lg_problem *problem, const lg_outlook *outlook);
/* Whether ridge should look for one, to use at so many λ. Never for more than this. */
enum { LG_MOST_SPARSE_FACTORS = 200 };
bool lg_may_factor_ridge(const lg_problem *problem, int64_t count);
/* What that takes at a few λ, or finding that there is none. */
double lg_sparse_ridge_seconds(const lg_problem *problem);
/* The most entries that are worth having in the triangle of some columns' Gram matrix, which takes
 * so many multiplications; or −1 if it is not worth forming. */
int64_t lg_most_gram_entries(const lg_problem *problem, int64_t entries, double multiplications);
/* The most multiplications for a factor that a path will find many times. */
double lg_most_factor_work(const lg_problem *problem);
/* And for those that stand in for the dense factor of so many columns; 0 if that is cheap. */
double lg_most_basis_work(int64_t count);

/* ---- Descent ---- */

/* Whether so many λ begin with descent, and not with the sweep. */
bool lg_descends_first(const lg_problem *problem, int64_t count);
/* The most inactive features in the working set of a batch of so many λ. */
int64_t lg_descent_candidates(const lg_problem *problem, int64_t active, int64_t count);
/* Solving on these features from their Gram matrix, which is known for so many of them. */
double lg_direct_seconds(const lg_problem *problem, const int32_t *features, int64_t count,
                         int64_t known);
/* How to solve on them at so many λ, if descent is likely to take so many more passes. */
typedef struct {
    bool is_direct;     /* or else by those passes */
    double factor_work; /* a sparse factor beats both if it takes at most this; or 0 */
} lg_round_plan;
lg_round_plan lg_plan_round(const lg_problem *problem, const int32_t *features, int64_t count,
                            int64_t known, int64_t lambdas, double passes);
bool lg_dual_pays(const lg_problem *problem, int64_t active);
/* How many of these neighbouring λ to solve together. */
int64_t lg_descent_batch(const lg_problem *problem, bool by_dual, int64_t near);
/* Taking all the gradients at so many λ. */
double lg_check_seconds(const lg_problem *problem, int64_t count);
/* One pass over some columns and back, for a block of this width. */
double lg_descent_pass_seconds(const lg_problem *problem, double entries, int64_t columns,
                               int width);
/* What descent may spend in all, by when so many features are active. */
double lg_descent_allowance(const lg_problem *problem, int64_t active);
/* For so many λ, from so many active features. */
double lg_likely_descent_seconds(const lg_problem *problem, int64_t active, int64_t count);
/* What the sweep would take from so many active features, if all the rest entered. */
double lg_most_sweep_seconds(const lg_problem *problem, int64_t active);
/* Whether the sweep too would only iterate, on so many features. */
bool lg_outgrows_gram(const lg_problem *problem, int64_t working);

#endif
