/* The sweep has the path while few features are active. Then a sparse factor takes it over, if
 * there is one, or else descent. Whatever those leave goes back to the sweep. */
#include "solvers/grid/route.h"

#include "problem/route_cost.h"
#include "solvers/descent/descent.h"
#include "solvers/lasso/sweep.h"
#include "solvers/sparse/path.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    lg_job *job;
    const lg_request *request;
    lassogrid_result *result;
    const double *lambdas; /* that are left */
    int64_t count, rows;   /* of those, and of the result when they were counted */
    lg_handover at;        /* with an infinite λ, the sweep must begin from the request's start */
} route;

static double stage_weight(const lg_problem *problem, int64_t j, double coefficient) {
    const lg_penalty p = lg_penalty_of(problem, j, lg_is_general(problem));
    const double w = coefficient / problem->weight_unit[j], bound = w > 0 ? p.upper : p.lower;
    return p.l1 >= LG_EXCLUDED || coefficient == 0 ? 0
           : fabs(w) >= LG_ON_BOUND * fabs(bound)  ? bound
                                                   : w;
}

static void move_to_last_row(route *r) {
    const lassogrid_result *result = r->result;
    const lg_problem *problem = r->request->problem;
    const int64_t row = result->count - 1;
    memset(r->at.w, 0, (size_t)problem->cols * sizeof *r->at.w);
    for (int64_t at = result->coef_start[row]; at < result->coef_start[row + 1]; at++) {
        const int32_t j = result->coef_feature[at];
        r->at.w[j] = stage_weight(problem, j, result->coef_value[at]);
    }
    r->at.lambda = result->lambdas[row] / problem->lambda_unit;
}

/* Counts off the rows that a method has added, and says whether more are wanted. */
static bool goes_on(route *r) {
    r->lambdas += r->result->count - r->rows;
    r->count -= r->result->count - r->rows;
    r->rows = r->result->count;
    return r->job->error.status == LASSOGRID_OK && r->count > 0 &&
           !lg_has_enough(r->request, r->result);
}

static int64_t count_active(const route *r) {
    int64_t active = 0;
    for (int64_t j = 0; j < r->request->problem->cols; j++) {
        active += r->at.w[j] != 0;
    }
    return active;
}

static void try_method(route *r, bool (*method)(lg_job *, const lg_request *, lassogrid_result *,
                                                const double *, const double *, int64_t)) {
    const int64_t before = r->rows;
    method(r->job, r->request, r->result, r->at.w, r->lambdas, r->count);
    if (goes_on(r) && r->rows > before) {
        move_to_last_row(r);
    }
}

/* The sweep must then double the active features before they are tried again. */
static void leave_sweep(route *r) {
    if (r->at.may_factor) {
        try_method(r, lg_factor_path);
    }
    r->at.may_factor = false;
    if (goes_on(r) && r->at.may_descend) {
        try_method(r, lg_descend_path);
        r->at.least_active = lg_imax(r->at.least_active, 2 * count_active(r));
    }
}

/* Sets the weights to begin with, and says whether they are no place for the sweep. */
static bool begin(route *r, bool may_leave) {
    const lassogrid_result *result = r->result;
    const lg_problem *problem = r->request->problem;
    const lg_start *start = &r->request->start;
    const double *guess = r->request->guess;
    const bool is_resumed =
        result->count > 0 && result->method[result->count - 1] != LASSOGRID_METHOD_ZERO &&
        result->lambdas[result->count - 1] / problem->lambda_unit > r->lambdas[0];
    if (is_resumed) {
        move_to_last_row(r);
    }
    if (!may_leave) {
        return false;
    }
    for (int64_t j = 0; !is_resumed && j < problem->cols; j++) {
        r->at.w[j] = guess ? stage_weight(problem, j, guess[j]) : start->w ? start->w[j] : 0;
    }
    /* Only bounds hold any of ridge's weights at 0. */
    const int64_t active = problem->options->l1_ratio == 0 ? problem->cols / 2 : count_active(r);
    /* A lone guess may need no more than a check. */
    return (guess && r->count == 1) ||
           lg_hands_over(problem, &r->at,
                         &(lg_outlook){r->lambdas[0], active, 0, r->lambdas, r->count, false});
}

bool lg_route_path(lg_job *job, const lg_request *request, lassogrid_result *result,
                   const double *lambdas, int64_t count) {
    const lg_problem *problem = request->problem;
    const int64_t least =
        request->solver == LASSOGRID_SOLVER_AUTO ? lg_least_to_leave_sweep(problem) : INT64_MAX;
    const bool is_first =
        request->solver == LASSOGRID_SOLVER_AUTO && lg_descends_first(problem, count);
    route r = {
        job,
        request,
        result,
        lambdas,
        count,
        result->count,
        {INFINITY, lg_allocate(&job->error, problem->cols, sizeof(double)), least, true, true}};
    if (r.at.w && begin(&r, least != INT64_MAX || is_first) && !is_first) {
        leave_sweep(&r);
    }
    if (r.at.w && is_first) {
        try_method(&r, lg_descend_path);
    }
    while (r.at.w && goes_on(&r)) {
        /* A resumed sweep needs room to move before its first λ. */
        const bool resumes = isfinite(r.at.lambda) && r.at.lambda > r.lambdas[0];
        (resumes ? lg_resume_path : lg_sweep_path)(job, request, result, r.lambdas, r.count, &r.at);
        if (goes_on(&r)) {
            leave_sweep(&r);
        }
    }
    free(r.at.w);
    return job->error.status == LASSOGRID_OK;
}
