/* Steps to the least squares of the features that are free to move, refined against the data.
 * With bounds, a step is cut back and clipped, and the features that it stops are held until the
 * others are optimal. Every step lowers the loss, so no set of free features comes round again. */
#include "solvers/least_squares/least_squares.h"

#include "base/vectors.h"

#include <string.h>

enum {
    REFINEMENTS = 10, /* each gains at least three digits, given LG_RANK_CUT */
    RESTARTS = 3,     /* each gains four, given the factor of an unpenalised column */
    HALVINGS = 20,
    ROUNDS_PER_FEATURE = 10 /* before rounding is taken to have closed a cycle */
};

/* Columns whose rcond is below this are refined in extended precision. */
static const double LEAST_RCOND = 1e-3;

/* Past this blur, the fit depends on which columns the rank leaves out. */
static const double CLEAR_RANK = 1e-6;

typedef struct {
    const lg_problem *problem;
    lg_pool pool;
    const int32_t *features;
    int64_t count;
    double *w, *from, *gradient, *trial; /* `from` is where w was before this step */
    double *residual, squares, rounding;
    double explained; /* by the free features, of the residual */

    lg_projection *projection;
    int64_t free;
    int32_t *free_features, *places;
    bool *held;
    double *step, *free_gradient;

    lg_matrix by_row, by_column;
    lg_buffer array_room, place_room, row_room, column_room, sum_room;
} regression;

static lg_penalty limits_of(const regression *s, int64_t place) {
    return lg_penalty_of(s->problem, s->features[place], lg_is_general(s->problem));
}

static double clip(const regression *s, int64_t place, double w) {
    const lg_penalty p = limits_of(s, place);
    return w < p.lower ? p.lower : w > p.upper ? p.upper : w;
}

static bool find_residual(regression *s, const double *w) {
    lg_backend *backend = s->pool.backend;
    backend->ops->upload(backend, s->by_column, w);
    lg_find_residuals(s->problem, s->features, s->by_column, s->by_row);
    if (!backend->ops->download(backend, s->residual, s->by_row)) {
        return false;
    }
    s->squares = lg_dot(s->problem->rows, s->residual, s->residual);
    return lg_poll(backend);
}

/* A gradient's rounding reaches the weights times the square of the condition number. */
static bool needs_extended(const regression *s) {
    const lg_projection *p = s->projection;
    return p->route == LG_BY_COLUMNS && s->free == s->count && s->count > 0 &&
           p->qr.rcond < LEAST_RCOND && lg_traits_of(s->problem->x).has_cheap_blocks;
}

static bool find_gradient(regression *s, bool extended) {
    if (extended) {
        long double *sums = lg_host_room(&s->pool, &s->sum_room, s->count, sizeof *sums);
        const lg_selection columns = {s->problem, s->features, NULL, s->count};
        s->squares = sums ? lg_extended_gradient(columns, s->w, sums, s->gradient) : 0;
        return lg_poll(s->pool.backend);
    }
    return find_residual(s, s->w) &&
           lg_fetch_gradients(s->problem, s->features, s->by_row, s->by_column, s->gradient);
}

/* The gradient at w, and the free features' step from there. */
static bool find_step(regression *s, bool extended) {
    if (!find_gradient(s, extended)) {
        return false;
    }
    s->rounding = DBL_EPSILON * lg_rounding_unit(s->problem, -1);
    for (int64_t j = 0; j < s->count; j++) {
        s->rounding += DBL_EPSILON * fabs(s->w[j]) * lg_rounding_unit(s->problem, s->features[j]);
    }
    for (int64_t i = 0; i < s->free; i++) {
        s->free_gradient[i] = s->gradient[s->places[i]];
    }
    return lg_project(s->projection, s->residual, s->free_gradient, s->step, &s->explained);
}

static void take_step(regression *s) {
    for (int64_t i = 0; i < s->free; i++) {
        s->w[s->places[i]] += s->step[i];
    }
}

/* An unpenalised column's factor is finite, so a little of its work falls to the others. Fitting
 * them again from where they were hands most of that back. */
static bool hand_back(regression *s) {
    const lg_projection *p = s->projection;
    for (int round = 0; p->has_free && p->route != LG_BY_COLUMNS && round < RESTARTS; round++) {
        for (int64_t i = 0; i < s->free; i++) {
            const int32_t j = s->places[i];
            s->w[j] = p->columns.factors[i] == 1 ? s->w[j] : s->from[j];
        }
        if (!find_step(s, false)) {
            return false;
        }
        take_step(s);
    }
    return true;
}

/* Factors the features that are not held, and finds their step. */
static bool begin_free(regression *s) {
    s->free = 0;
    for (int32_t j = 0; j < s->count; j++) {
        s->places[s->free] = j;
        s->free_features[s->free] = s->features[j];
        s->free += !s->held[j];
    }
    return lg_prepare_projection(s->projection, s->free_features, s->free) && find_step(s, false);
}

/* Moves w to the free features' least squares, whatever their bounds. */
static bool solve_free(regression *s) {
    if (!begin_free(s)) {
        return false;
    }
    take_step(s);
    if (!hand_back(s)) {
        return false;
    }
    double before = INFINITY;
    for (int pass = 0; find_step(s, needs_extended(s)); pass++) {
        const bool is_rounding = pass > 0 && s->explained <= s->rounding * s->rounding;
        if (is_rounding || !(s->explained < before / 4) || pass == REFINEMENTS) {
            return true;
        }
        before = s->explained;
        take_step(s);
    }
    return false;
}

/* The share of the way from `from` to w at which a bound is first met, or infinity. */
static double first_bound(const regression *s, int64_t *place) {
    const double *from = s->from;
    double first = INFINITY;
    for (int64_t j = 0; j < s->count; j++) {
        const double end = clip(s, j, s->w[j]);
        if (end != s->w[j] && (end - from[j]) / (s->w[j] - from[j]) < first) {
            first = (end - from[j]) / (s->w[j] - from[j]);
            *place = j;
        }
    }
    return first;
}

static void go_part_way(regression *s, double share) {
    for (int64_t j = 0; j < s->count; j++) {
        s->trial[j] = clip(s, j, lg_mix(s->from[j], s->w[j], share));
    }
}

/* Takes w back within the bounds, to a loss no higher than at `from`, and holds what they stop. */
static bool cut_back(regression *s, double first, int64_t stopped) {
    if (!find_residual(s, s->from)) {
        return false;
    }
    const double before = s->squares;
    bool lowered = false;
    for (int halving = 0; !lowered && halving < HALVINGS && ldexp(1, -halving) > first; halving++) {
        go_part_way(s, ldexp(1, -halving));
        if (!find_residual(s, s->trial)) {
            return false;
        }
        lowered = s->squares < before;
    }
    if (!lowered) {
        go_part_way(s, first);
        s->trial[stopped] = clip(s, stopped, s->w[stopped]);
    }
    for (int64_t j = 0; j < s->count; j++) {
        const double end = clip(s, j, s->w[j]);
        s->held[j] = s->held[j] || (end != s->w[j] && end == s->trial[j]);
        s->w[j] = s->trial[j];
    }
    return true;
}

/* Frees the held features that are pulled inward by more than rounding, or with `in_doubt` all that
 * are not pushed outward by more. Counts them. */
static int64_t release(regression *s, bool in_doubt) {
    const double noise = 4 * DBL_EPSILON * sqrt(s->squares) + sqrt(s->explained);
    int64_t freed = 0;
    for (int64_t j = 0; j < s->count; j++) {
        const bool is_inward = lg_unbound(limits_of(s, j), 0, s->w[j], s->gradient[j]) != 0;
        const bool is_clear = fabs(s->gradient[j]) > noise;
        if (s->held[j] && (in_doubt ? is_inward || !is_clear : is_inward && is_clear)) {
            s->held[j] = false;
            freed++;
        }
    }
    return freed;
}

static lg_fit judge(const regression *s) {
    /* Any one column explains its own gradient, whatever the factorisation made of it. */
    double pull = 0;
    for (int64_t i = 0; i < s->free; i++) {
        pull = lg_max(pull, fabs(s->free_gradient[i]));
    }
    /* The gradient's own rounding may hide so much in the weakest direction. */
    const lg_projection *p = s->projection;
    const bool is_factored = p->route == LG_BY_COLUMNS && s->free > 0 && p->qr.rank > 0;
    const double hidden = is_factored ? 0.5 * DBL_EPSILON * sqrt(s->squares) / p->qr.weakest : 0;
    const double distance = lg_max(sqrt(s->explained), pull) + s->rounding + hidden;
    lg_fit fit = {s->squares, s->rounding, distance * distance / s->squares};
    /* Columns whose weights in the norm are far apart can hide each other. */
    const bool may_hide = (p->route == LG_BY_ROWS && !p->is_even) ||
                          (p->route != LG_BY_ITERATION && s->free > 0 && p->qr.blur > CLEAR_RANK);
    fit.gap = lg_is_exact(&fit) ? 0 : fit.gap > 1 || may_hide ? 1 : fit.gap;
    return fit;
}

/* A held column that is close to the free ones can gain much from the slightest pull. So the gap is
 * what the free ones and all that are in doubt could explain. */
static bool certify(regression *s, lg_fit *fit) {
    *fit = judge(s);
    while (fit->gap > 0 && fit->gap < 1 && release(s, true) > 0) {
        if (!begin_free(s)) {
            return false;
        }
        fit->gap = lg_max(fit->gap, judge(s).gap);
    }
    return true;
}

static bool descend(regression *s, lg_fit *fit) {
    double lowest = INFINITY; /* of the losses at which the free features were optimal */
    *fit = (lg_fit){.gap = 1};
    memset(s->held, 0, (size_t)s->count * sizeof *s->held);
    for (int64_t round = 0; round <= ROUNDS_PER_FEATURE * s->count; round++) {
        memcpy(s->from, s->w, (size_t)s->count * sizeof *s->w);
        if (!solve_free(s)) {
            return false;
        }
        int64_t stopped = 0;
        const double first = first_bound(s, &stopped);
        if (first < INFINITY) {
            if (!cut_back(s, first, stopped)) {
                return false;
            }
            continue;
        }
        const lg_fit now = judge(s);
        /* If freeing them gained nothing, their pull was rounding. */
        if (lg_is_exact(&now) || !(s->squares < lowest) || release(s, false) == 0) {
            return certify(s, fit);
        }
        lowest = s->squares;
    }
    const bool found = find_residual(s, s->w);
    fit->squares = s->squares;
    return found;
}

static bool regress(regression *s, lg_fit *fit) {
    const int64_t count = s->count, rows = s->problem->rows;
    double *from = lg_host_room(&s->pool, &s->array_room, 5 * count + rows, sizeof *from);
    s->places = lg_host_room(&s->pool, &s->place_room, count, 2 * sizeof(int32_t) + sizeof(bool));
    s->by_row = lg_device_room(&s->pool, &s->row_room, rows, 1);
    s->by_column = lg_device_room(&s->pool, &s->column_room, count, 1);
    if (!from || !s->places || !lg_healthy(s->pool.backend)) {
        return false;
    }
    s->from = from;
    s->gradient = from + count;
    s->trial = from + 2 * count;
    s->step = from + 3 * count;
    s->free_gradient = from + 4 * count;
    s->residual = from + 5 * count;
    s->free_features = s->places + count;
    s->held = (bool *)(s->free_features + count);
    lg_projection *p = s->projection;
    const double tol = s->problem->options->tol;
    bool going = descend(s, fit);
    if (going && !(fit->gap <= tol) && p->route == LG_BY_ITERATION &&
        lg_imin(rows, count) <= LG_MAX_DECOMPOSED) {
        p->must_factor = true;
        going = descend(s, fit);
    }
    /* Where columns may have been hidden, the fit comes first, and the rest of the way is taken in
     * the staged norm. */
    if (going && !(fit->gap <= tol) && p->route != LG_BY_COLUMNS && !p->is_even) {
        p->unit_norm = true;
        going = descend(s, fit);
    }
    return going;
}

bool lg_fit_features(const lg_problem *problem, lg_projection *shared, const int32_t *features,
                     int64_t count, double *w, lg_fit *fit) {
    regression s = {.problem = problem,
                    .pool = {problem->backend, NULL},
                    .features = features,
                    .count = count,
                    .w = w};
    lg_projection own = {.problem = problem,
                         .pool = &s.pool,
                         .keep_whole = problem->options->lower || problem->options->upper};
    s.projection = shared ? shared : &own;
    const bool done = regress(&s, fit);
    lg_release_pool(&s.pool);
    return done;
}

int64_t lg_list_fitted(const lg_problem *problem, int32_t *features) {
    const lassogrid_options *options = problem->options;
    int64_t count = 0;
    for (int32_t j = 0; j < problem->cols; j++) {
        const double factor = options->penalty_factor ? options->penalty_factor[j] : 1;
        const bool pinned =
            options->lower && options->upper && options->lower[j] == options->upper[j];
        features[count] = j;
        count += problem->penalty[j] < LG_EXCLUDED ||
                 (problem->weight_unit[j] > 0 && factor > 0 && factor < LG_EXCLUDED && !pinned);
    }
    return count;
}

int64_t lg_list_unpenalised(const lg_problem *problem, int32_t *features) {
    int64_t count = 0;
    for (int32_t j = 0; problem->unpenalised > 0 && j < problem->cols; j++) {
        if (problem->penalty[j] + problem->ridge[j] == 0) {
            features[count++] = j;
        }
    }
    return count;
}

int64_t lg_list_support(const lassogrid_result *result, int64_t row, const int32_t *unpenalised,
                        int64_t count, int32_t *features) {
    int64_t listed = 0, next = 0;
    for (int64_t at = result->coef_start[row]; at < result->coef_start[row + 1]; at++) {
        const int32_t feature = result->coef_feature[at];
        for (; next < count && unpenalised[next] <= feature; next++) {
            features[listed] = unpenalised[next];
            listed += unpenalised[next] < feature;
        }
        features[listed++] = feature;
    }
    while (next < count) {
        features[listed++] = unpenalised[next++];
    }
    return listed;
}

bool lg_add_fit_row(lassogrid_result *result, const lg_problem *problem, const int32_t *features,
                    int64_t count, const double *w, const lg_fit *fit) {
    if (!lg_reserve_coefficients(result, count, problem->backend->config.error)) {
        return false;
    }
    const int64_t start = result->coef_start[result->count];
    int64_t at = start;
    long double centred_fit = 0;
    double norm = 0;
    for (int64_t j = 0; j < count; j++) {
        const double value = w[j] * problem->weight_unit[features[j]];
        result->coef_feature[at] = features[j];
        result->coef_value[at] = value;
        centred_fit += (long double)value * problem->centre[features[j]];
        norm += fabs(value) * lg_norm_unit(problem, features[j]);
        at += value != 0;
    }
    const lg_point point = {.squares = fit->squares, .method = LASSOGRID_METHOD_LEAST_SQUARES};
    lg_add_row(result, problem, &point, fit->gap, (double)centred_fit, at - start);
    result->l1_norm[result->count - 1] = norm;
    return true;
}

bool lg_add_least_squares(lassogrid_result *result, const lg_problem *problem, int64_t count) {
    lg_pool pool = {problem->backend, NULL};
    lg_buffer room = {0};
    double *w = lg_host_room(&pool, &room, problem->cols, sizeof(double) + sizeof(int32_t));
    bool done = w != NULL;
    if (done) {
        int32_t *features = (int32_t *)(w + problem->cols);
        const int64_t fitted = lg_list_fitted(problem, features);
        memset(w, 0, (size_t)fitted * sizeof *w);
        lg_fit fit;
        done = lg_fit_features(problem, NULL, features, fitted, w, &fit);
        for (int64_t row = 0; done && row < count; row++) {
            done = lg_add_fit_row(result, problem, features, fitted, w, &fit);
        }
    }
    lg_release_pool(&pool);
    return done;
}
