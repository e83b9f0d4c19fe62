/* The answers, as they are gathered from the largest λ down, in the user's units. */
#ifndef LG_RESULTS_H
#define LG_RESULTS_H

#include "problem/certificate.h"

struct lassogrid_result {
    lassogrid_solutions view;
    lassogrid_report report;
    double tol;
    int64_t count; /* rows so far */
    int64_t most_nonzeros;
    bool has_radii;

    double *lambdas, *radii, *intercept, *l1_norm, *r2, *objective, *gap,
        *feature_sd; /* one block */
    int64_t *iterations, *coef_start;
    bool *converged;
    uint8_t *method; /* after `converged`, in its block */
    int32_t *coef_feature;
    double *coef_value;
    int64_t coef_capacity;

    /* With several, a row has so many intercepts, and its coefficients are numbered output ×
     * features + feature. The view then has starts and features of its own. */
    int64_t outputs;
    double *intercepts;
    int64_t *view_start;
    int32_t *view_feature;
};

/* A bound comes back from other units with the rounding of a division and a product. */
static const double LG_ON_BOUND = 1 - 4 * DBL_EPSILON;

lassogrid_result *lg_new_result(int64_t n_lambdas, int64_t n_features, double tol,
                                lassogrid_error *error);

/* For a result with no rows. */
bool lg_set_outputs(lassogrid_result *result, int64_t outputs, lassogrid_error *error);

/* An empty result with room for so many rows, and all that another has besides its rows. */
lassogrid_result *lg_new_result_like(const lassogrid_result *other, int64_t n_lambdas,
                                     lassogrid_error *error);

/* Makes room for `more` coefficients after those of the rows so far. */
bool lg_reserve_coefficients(lassogrid_result *result, int64_t more, lassogrid_error *error);

/* Makes room for the coefficients of the rows so far. If that takes more, it provides for the rows
 * to come too, since moving a large result is slow. */
bool lg_reserve_rows(lassogrid_result *result, lassogrid_error *error);

/* Bounds what the intercept's rounding adds to the staged residual. `terms` is the sum of
 * |coefficient × column centre|. */
static inline double lg_intercept_slack(const lg_problem *problem, double terms) {
    return DBL_EPSILON * sqrt((double)problem->rows) / problem->y_norm *
           (fabs(problem->y_centre) + terms);
}

/* Adds a row with `nonzeros` coefficients, which the caller writes. `centred_fit` is the sum of
 * coefficient × column centre. */
void lg_add_row(lassogrid_result *result, const lg_problem *problem, const lg_point *point,
                double gap, double centred_fit, int64_t nonzeros);

/* Staged weights of rising features, or of 0, 1, 2, ... if those are NULL. */
typedef struct {
    const int32_t *features;
    const double *values;
    int64_t count;
} lg_weights;

/* Their lg_intercept_slack. */
double lg_slack_of(const lg_problem *problem, lg_weights w);

bool lg_add_listed_row(lassogrid_result *result, const lg_problem *problem, const lg_point *point,
                       double gap, lg_weights w);

/* Adds a row from one staged weight per feature. */
static inline bool lg_add_dense_row(lassogrid_result *result, const lg_problem *problem,
                                    const lg_point *point, double gap, const double *w) {
    return lg_add_listed_row(result, problem, point, gap, (lg_weights){NULL, w, problem->cols});
}

static inline int64_t lg_nonzeros_at(const lassogrid_result *result, int64_t row) {
    return result->coef_start[row + 1] - result->coef_start[row];
}

/* Copies another result's row to a place whose start is set, and has room. Threads may do so at
 * once, unless the two share the memory of their coefficients. */
void lg_place_row(lassogrid_result *result, int64_t to, const lassogrid_result *from, int64_t row);

/* Adds a copy of another result's row, with its λ; or of all its rows. */
bool lg_copy_row(lassogrid_result *result, const lassogrid_result *from, int64_t row,
                 lassogrid_error *error);
bool lg_append_rows(lassogrid_result *result, const lassogrid_result *from, lassogrid_error *error);

/* Sets l1_norm from the coefficients, to full precision, in the rows from `first` on. */
bool lg_recount_norms(lassogrid_result *result, const lg_problem *problem, int64_t first);

/* Puts on its bound each coefficient that is there to rounding, in the rows from `first` on. */
void lg_snap_to_bounds(lassogrid_result *result, const lassogrid_options *options, int64_t first);

void lg_add_costs(lassogrid_report *to, const lassogrid_report *from); /* times and flops */

/* Gives an unsealed result the contents of another, which is freed. */
void lg_replace_result(lassogrid_result *result, lassogrid_result *with);

/* Gives back spare room, fills in the public view, and counts the rows for the report. Unless it is
 * NULL, `order` ranks the rows: it has a place for each λ that there was room for. */
bool lg_seal_result(lassogrid_result *result, const int64_t *order, lassogrid_error *error);

#endif
