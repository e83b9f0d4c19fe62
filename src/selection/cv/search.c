#include "selection/cv/search.h"

#include "problem/results.h"

#include <stdlib.h>
#include <string.h>

/* At each end of an automatic grid. With a ridge term, that spans units 1e15 apart. */
enum { MOST_DECADES = 30 };
/* A minimum within this share of the grid from an end may not be the true one. A refit's error
 * moves in jumps, which can put a false minimum much farther in. */
static const double END_SHARE = 0.05, RELAXED_END_SHARE = 0.25;
/* A plateau is crossed to this far below the λ where the next step pays, to see the error fall. */
static const double PAST_ENTRY = 3;

/* Moves an end on by whole decades, and returns how many λ that adds: none at the limits. */
static int64_t advance_end(lg_growing_grid *grid, lg_growth g, int64_t count) {
    const lg_end end = g.end;
    const double wanted = lg_min(grid->decades[end] + ceil(g.decades), MOST_DECADES);
    for (int decades = (int)wanted; decades <= MOST_DECADES; decades++) {
        const double more = ceil(decades / grid->step - 1e-6) - (double)grid->added[end];
        if (more > 0 && more <= (double)(LASSOGRID_MAX_LAMBDAS - count)) {
            grid->decades[end] = decades;
            grid->added[end] += (int64_t)more;
            return (int64_t)more;
        }
    }
    return 0;
}

bool lg_grow_grid(lg_curve_search *search, lg_growth growth, lassogrid_error *error) {
    lg_growing_grid *grid = &search->grown;
    const lassogrid_solutions *path = &search->curve->path->view;
    if (growth.end == LG_NEITHER_END) {
        return false;
    }
    const int64_t count = path->n_lambdas;
    const double first = path->lambdas[0], last = path->lambdas[count - 1];
    grid->step = grid->lambdas ? grid->step : log10(first / last) / (double)(count - 1);
    const int64_t more = advance_end(grid, growth, count),
                  above = growth.end == LG_LARGE_END ? more : 0;
    double *lambdas = more > 0 ? lg_allocate(error, count + more, sizeof *lambdas) : NULL;
    if (!lambdas) {
        return false;
    }
    memcpy(lambdas + above, path->lambdas, (size_t)count * sizeof *lambdas);
    for (int64_t i = 1; i <= more; i++) {
        const double factor = pow(10, grid->step * (double)i);
        lambdas[above ? above - i : count - 1 + i] = above ? first * factor : last / factor;
    }
    free(grid->lambdas);
    grid->lambdas = lambdas;
    grid->count = count + more;
    return true;
}

static void find_range(const lassogrid_solutions *path, double *smallest, double *largest) {
    *smallest = *largest = path->lambdas[0];
    for (int64_t i = 1; i < path->n_lambdas; i++) {
        *smallest = lg_min(*smallest, path->lambdas[i]);
        *largest = lg_max(*largest, path->lambdas[i]);
    }
}

/* Whether there are other models beyond this end, and max_nonzeros does not bar them. */
static bool is_open(const lg_curve_search *search, lg_end end) {
    const lassogrid_result *result = search->curve->path;
    const lassogrid_solutions *path = &result->view;
    double smallest, largest;
    find_range(path, &smallest, &largest);
    return result->report.lambda_max > 0 &&
           (end == LG_SMALL_END ? smallest > 0 && path->n_lambdas == search->asked
                                : largest < result->report.lambda_max);
}

/* The open end, if any, where the error is still falling. */
static lg_end open_end(const lg_curve_search *search, double share) {
    const lassogrid_curve *curve = search->curve;
    const lassogrid_solutions *path = &curve->path->view;
    const lg_end end = path->radii
                           ? LG_NEITHER_END
                           : lg_falling_end(path, curve->mean, curve->at_min, share, LG_NEGLIGIBLE);
    return is_open(search, end) ? end : LG_NEITHER_END;
}

/* The power of ten that is one to two decades past the grid. */
static double ratio_to_try(const lassogrid_result *path) {
    double smallest, largest;
    find_range(&path->view, &smallest, &largest);
    const double top = isinf(path->report.lambda_max) ? largest : path->report.lambda_max;
    return pow(10, floor(log10(lg_min(smallest / top, 1)) + 1e-6) - 1);
}

void lg_read_curve(const lg_curve_search *search) {
    lassogrid_curve *curve = search->curve;
    const lassogrid_solutions *path = &curve->path->view;
    curve->at_min = lg_least_error(path, curve->mean);
    curve->at_1se = lg_within_one_se(path, curve->mean, curve->se, curve->at_min);
    curve->decades_added =
        search->grown.decades[LG_SMALL_END] + search->grown.decades[LG_LARGE_END];
    const lg_end end = open_end(search, END_SHARE);
    curve->try_min_ratio = end == LG_SMALL_END   ? ratio_to_try(curve->path)
                           : end == LG_LARGE_END ? INFINITY
                                                 : 0;
}

lg_growth lg_plan_growth(const lg_curve_search *search, bool relaxed) {
    const lassogrid_curve *curve = search->curve;
    const lassogrid_solutions *path = &curve->path->view;
    const int64_t last = path->n_lambdas - 1;
    const double near_end = relaxed ? RELAXED_END_SHARE : END_SHARE;
    const lg_end end = open_end(search, near_end);
    if (end != LG_NEITHER_END || last == 0 || !is_open(search, LG_SMALL_END)) {
        return (lg_growth){end, .decades = 1};
    }
    const bool is_falling =
        lg_falling_end(path, curve->mean, curve->at_min, near_end, 0) == LG_SMALL_END;
    return (lg_growth){
        .depends_on_outlook = true,
        .errors = {curve->mean[curve->at_min], curve->mean[last], curve->se[last], is_falling}};
}

lg_growth lg_growth_down_to(const lassogrid_curve *curve, double lambda) {
    const lassogrid_solutions *path = &curve->path->view;
    const double last = path->lambdas[path->n_lambdas - 1];
    return lambda > 0 ? (lg_growth){LG_SMALL_END, .decades = log10(PAST_ENTRY * last / lambda)}
                      : (lg_growth){.end = LG_NEITHER_END};
}
