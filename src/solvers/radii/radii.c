/* The norm rises as λ falls, along straight segments, so a few sweeps bracket every radius between
 * two rows of one segment, and its answer is their blend. */
#include "solvers/radii/radii.h"

#include "problem/route_cost.h"
#include "solvers/grid/grid.h"
#include "solvers/grid/lambdas.h"
#include "solvers/radii/bracket.h"

#include <stdlib.h>
#include <string.h>

enum {
    MOST_DESCENTS = 10,
    MOST_REFINEMENTS = 12,
    RETRIES = 2,
    /* λ in a sweep. They cost the homotopy little, and other methods a solve each. */
    EXACT_POINTS = 2048,
    FISTA_POINTS = 64,
    DEAR_POINTS = 32,
    MOST_EITHER_SIDE = 128
};
/* Depths, as λ/λmax. The path is taken to be on its last segment at END. FISTA could not get there,
 * so sweeps that pass DEEP use the exact solver. */
static const double FIRST_DEPTH = 0.1, DEEP = 1e-4, END = 1e-9;
/* A gap is wanted against the loss, which is only part of the objective. */
static const double FIRST_LOSS_SHARE = 0.01, LEAST_TOL = 1e-14;
static const double NARROWEST = 1e-14;

typedef struct {
    lg_job *job;
    const lg_request *request;
    const lg_problem *problem;
    const double *radii;
    int64_t count; /* of the radii that max_nonzeros has not ruled out */
    double lambda_max;
    lg_bracket *brackets;
    lassogrid_result *results[MOST_DESCENTS + MOST_REFINEMENTS + 1];
    int kept;
    lg_pool pool;
    lg_buffer bracket_room, lambda_room, guess_room;
} search;

/* Whether a path that has had so many features will have left the homotopy. */
static bool is_dear(const search *s, int64_t active) {
    return !lg_traits_of(s->problem->x).has_cheap_blocks &&
           active >= lg_least_to_leave_sweep(s->problem);
}

static int64_t points_of(const search *s, int64_t active) {
    return s->problem->options->solver == LASSOGRID_SOLVER_FISTA ? FISTA_POINTS
           : is_dear(s, active)                                  ? DEAR_POINTS
                                                                 : EXACT_POINTS;
}

/* The coefficients of the deepest row so far that is above this λ, if they are worth having. */
static const double *find_guess(search *s, double lambda) {
    lg_row best = {0};
    for (int i = 0; i < s->kept; i++) {
        for (lg_row row = {s->results[i], 0}; row.index < row.result->count; row.index++) {
            const double own = lg_row_lambda(row);
            best = own >= lambda && (!best.result || own < lg_row_lambda(best)) ? row : best;
        }
    }
    if (!best.result || !is_dear(s, lg_nonzeros_at(best.result, best.index))) {
        return NULL;
    }
    double *guess = lg_host_room(&s->pool, &s->guess_room, s->problem->cols, sizeof *guess);
    if (guess) {
        memset(guess, 0, (size_t)s->problem->cols * sizeof *guess);
        const int64_t *start = best.result->coef_start + best.index;
        for (int64_t at = start[0]; at < start[1]; at++) {
            guess[best.result->coef_feature[at]] = best.result->coef_value[at];
        }
    }
    return guess;
}

static void narrow_brackets(search *s, lassogrid_result *result) {
    s->results[s->kept++] = result;
    for (int64_t i = 0; i < s->count; i++) {
        lg_bracket *b = &s->brackets[i];
        int64_t inner = -1, outer = result->count;
        while (b->retries >= 0 && outer - inner > 1) {
            const int64_t middle = (inner + outer) / 2;
            *(result->l1_norm[middle] <= lg_within_radius(s->radii[i]) ? &inner : &outer) = middle;
        }
        if (inner >= 0 && (!b->inner.result || result->lambdas[inner] <= lg_row_lambda(b->inner))) {
            b->inner = (lg_row){result, inner};
        }
        if (outer < result->count &&
            (!b->outer.result || result->lambdas[outer] >= lg_row_lambda(b->outer))) {
            b->outer = (lg_row){result, outer};
        }
    }
}

static const lassogrid_result *sweep(search *s, const double *lambdas, int64_t count,
                                     double loss_share, int64_t max_nonzeros) {
    lg_request trial = *s->request;
    trial.max_nonzeros = max_nonzeros;
    trial.guess = find_guess(s, lambdas[0]);
    trial.tol = lg_max(trial.tol * loss_share, lg_min(trial.tol, LEAST_TOL));
    if (lambdas[count - 1] < DEEP * s->lambda_max) {
        trial.solver = LASSOGRID_SOLVER_AUTO;
    }

    lassogrid_result *result = lg_solve_lambdas(s->job, &trial, lambdas, count);
    if (!result) {
        return NULL;
    }
    const bool counted = lg_recount_norms(result, s->problem, 0);
    narrow_brackets(s, result);
    return counted ? result : NULL;
}

/* A support may shrink again between radii, so descents go well past the limit. */
static int64_t most_in_descent(const search *s) {
    return 2 * lg_imin(s->request->max_nonzeros, s->problem->cols) + 16;
}

/* The norm is extended against log λ to the largest radius, but not trusted far. */
static double next_depth(const search *s, const lassogrid_result *last, double depth) {
    const double radius = s->radii[s->count - 1];
    if (depth <= (s->request->solver == LASSOGRID_SOLVER_FISTA ? 1 : 3) * DEEP ||
        (isinf(radius) && most_in_descent(s) >= s->problem->cols)) {
        return END;
    }
    const int64_t row = last->count - 1, before = row * 3 / 4;
    const double rate = (last->l1_norm[row] - last->l1_norm[before]) /
                        log(last->lambdas[before] / last->lambdas[row]);
    const double fall = rate > 0 ? exp((last->l1_norm[row] - radius) / rate) : 0;
    return lg_max(DEEP, depth * lg_max(0.02, lg_min(fall / 2, 0.3)));
}

/* Sweeps ever deeper, until the largest radius is passed or the path ends. */
static bool descend(search *s) {
    const int64_t count = s->lambda_max > 0 ? points_of(s, s->problem->cols) : 1;
    double *lambdas = lg_host_room(&s->pool, &s->lambda_room, count, sizeof *lambdas);
    for (double top = 1, depth = FIRST_DEPTH; lambdas;) {
        lg_fill_grid(lambdas, count, top * s->lambda_max, depth / top);
        lambdas[0] = top * s->lambda_max;
        const lassogrid_result *result =
            sweep(s, lambdas, count, depth > END ? FIRST_LOSS_SHARE : 1, most_in_descent(s));
        if (!result || s->brackets[s->count - 1].outer.result || s->lambda_max == 0) {
            return result != NULL;
        }
        if (result->most_nonzeros > most_in_descent(s)) {
            while (s->count > 0 && !s->brackets[s->count - 1].outer.result) {
                s->count--;
            }
            return true;
        }
        if (depth == END) {
            lassogrid_result *end =
                lg_find_path_end(s->problem, (lg_row){result, result->count - 1});
            if (end) {
                narrow_brackets(s, end);
            }
            return end != NULL;
        }
        top = depth;
        depth = next_depth(s, result, depth);
    }
    return false;
}

/* Whether a bracket is good enough, or cannot be better. */
static bool is_final(const lassogrid_options *options, const lg_bracket *b,
                     const lg_between *between) {
    if (!b->outer.result) {
        return true;
    }
    if (options->solver == LASSOGRID_SOLVER_FISTA) {
        return between->gap <= options->tol ||
               (b->outer.result->iterations[b->outer.index] >= options->max_iter &&
                !b->outer.result->converged[b->outer.index]);
    }
    return (between->gap <= options->tol && between->is_exact) ||
           lg_row_lambda(b->outer) >= (1 - NARROWEST) * lg_row_lambda(b->inner);
}

/* Closes the final brackets, and counts the others. */
static int64_t count_open(search *s, double *loss_share) {
    int64_t open = 0;
    for (int64_t i = 0; i < s->count; i++) {
        lg_bracket *b = &s->brackets[i];
        if (b->retries < 0) {
            continue;
        }
        const lg_between between = lg_blend_bracket(s->problem, b, s->radii[i]);
        b->retries =
            is_final(s->problem->options, b, &between) ? -1 : b->retries - between.is_exact;
        if (b->retries >= 0) {
            open++;
            const double objective = between.loss + between.lambda * s->radii[i];
            *loss_share = lg_min(*loss_share, 0.1 * between.loss / objective);
        }
    }
    return open;
}

static int compare_falling(const void *left, const void *right) {
    const double a = *(const double *)left, b = *(const double *)right;
    return (a < b) - (a > b);
}

/* λ within each open bracket, closest together about the interpolated one. Returns how many. */
static int64_t fill_brackets(const search *s, int64_t either_side, double *lambdas) {
    int64_t count = 0, distinct = 0;
    for (int64_t i = 0; i < s->count; i++) {
        const lg_bracket *b = &s->brackets[i];
        if (b->retries >= 0) {
            const double middle = lg_blend_bracket(s->problem, b, s->radii[i]).lambda;
            for (int64_t k = -either_side; k <= either_side; k++) {
                const double share = pow((double)llabs(k) / (double)(either_side + 1), 3);
                lambdas[count++] =
                    lg_mix(middle, lg_row_lambda(k < 0 ? b->inner : b->outer), share);
            }
        }
    }
    qsort(lambdas, (size_t)count, sizeof *lambdas, compare_falling);
    for (int64_t i = 0; i < count && lambdas[i] > 0; i++) {
        if (distinct == 0 || lambdas[i] < lambdas[distinct - 1]) {
            lambdas[distinct++] = lambdas[i];
        }
    }
    return distinct;
}

static bool refine(search *s) {
    for (int round = 0; round < MOST_REFINEMENTS; round++) {
        double loss_share = FIRST_LOSS_SHARE;
        const int64_t open = count_open(s, &loss_share);
        if (open == 0) {
            break;
        }
        const int64_t points = points_of(s, s->results[s->kept - 1]->most_nonzeros);
        const int64_t either_side = lg_imax(2, lg_imin(points / open, MOST_EITHER_SIDE));
        double *lambdas =
            lg_host_room(&s->pool, &s->lambda_room, open * (2 * either_side + 1), sizeof *lambdas);
        const int64_t count = lambdas ? fill_brackets(s, either_side, lambdas) : 0;
        if (!lambdas || (count > 0 && !sweep(s, lambdas, count, loss_share, INT64_MAX))) {
            return false;
        }
    }
    return true;
}

static bool add_rows(const search *s, lassogrid_result *result) {
    const int64_t max_nonzeros = s->request->max_nonzeros;
    lg_job *job = s->job;
    lg_enter_phase(job, LASSOGRID_PHASE_STORE);
    for (int64_t i = 0; i < s->count && result->most_nonzeros <= max_nonzeros; i++) {
        const lg_between between = lg_blend_bracket(s->problem, &s->brackets[i], s->radii[i]);
        lg_report_progress(job);
        if (!lg_healthy(s->pool.backend) ||
            !lg_add_between(result, s->problem, &s->brackets[i], &between)) {
            return false;
        }
    }
    if (result->count == 0 || result->coef_start[1] > max_nonzeros) {
        return lg_fail(&job->error, LASSOGRID_INVALID,
                       "max_nonzeros is %ld, but the path has more by the smallest radius, %g",
                       max_nonzeros, s->radii[0]);
    }
    return lg_recount_norms(result, s->problem, 0);
}

bool lg_add_radii(lg_job *job, const lg_request *request, lassogrid_result *result) {
    const lg_problem *problem = request->problem;
    search s = {.job = job,
                .request = request,
                .problem = problem,
                .radii = result->radii,
                .count = problem->options->n_lambdas,
                .lambda_max = request->start.point.lambda * problem->lambda_unit,
                .pool = {problem->backend, NULL}};
    s.brackets = lg_host_room(&s.pool, &s.bracket_room, s.count, sizeof *s.brackets);
    for (int64_t i = 0; s.brackets && i < s.count; i++) {
        s.brackets[i] = (lg_bracket){.retries = RETRIES};
    }
    const bool done = s.brackets && descend(&s) && refine(&s) && add_rows(&s, result);
    for (int i = 0; i < s.kept; i++) {
        lassogrid_result_free(s.results[i]);
    }
    lg_release_pool(&s.pool);
    return done;
}
