/* AUC and concordance: of the pairs of rows whose outcomes have an order, the weighted share that
 * η puts in that order. A tie in η counts half. */
#ifndef LG_PAIRS_H
#define LG_PAIRS_H

#include "selection/outcomes.h"

typedef struct {
    int32_t place;
    enum { LG_JOINS, LG_FAILS, LG_LEAVES } kind;
    bool ends_tie, ends_stratum;
} lg_pair_step;

/* What all models share. Places are those of the sample. */
typedef struct {
    int64_t count;
    double *y;           /* for AUC, by place */
    lg_pair_step *steps; /* for concordance: backwards through each stratum's time */
    int64_t step_count;
} lg_pairs;

/* For one target. Close it whether or not this worked. */
bool lg_open_pairs(lg_pairs *pairs, const lg_outcomes *outcomes, const lg_sample *sample,
                   lassogrid_error *error);
void lg_close_pairs(const lg_pairs *pairs);

typedef struct {
    double eta;
    int32_t place, rank; /* ties share a rank, and the first is 1 */
} lg_ranked;

/* One thread's ranking of the places by one model after another. */
typedef struct {
    lg_ranked *sorted, *spare;
    int32_t *rank; /* by place */
    double *tree;
} lg_ranking;

/* Close it whether or not this worked. */
bool lg_open_ranking(lg_ranking *ranking, int64_t count, lassogrid_error *error);
void lg_close_ranking(const lg_ranking *ranking);

/* Ranks by η, which is by place. It is quickest if the last model was much the same. */
void lg_rank(const lg_ranking *ranking, const double *eta, int64_t count, double intercept);

/* Weights are by place. NaN if no pair has any. */
double lg_share_in_order(const lg_pairs *pairs, const lg_ranking *ranking, const double *weights);

/* Refuses a sample that has no such pair, for any of the targets. */
bool lg_check_pairs(const lg_outcomes *outcomes, const lg_sample *sample, lassogrid_error *error);

#endif
