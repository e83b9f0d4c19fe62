/* Settled features keep their sign through a leg, so their weights are linear in λ and the
 * open weights. The factor of their Gram matrix is kept from leg to leg. Most open features stay
 * open, so their columns of the coupling follow the factor's as it gains and loses rows. */
#include "solvers/lasso/sweep.h"

#include <stdlib.h>
#include <string.h>

/* A feature closer than this to the span of the settled ones stays open. */
static const double MIN_PIVOT = 1e-9;
/* How many such features are skipped, at one factorisation each, before the rest wait. */
enum { MOST_SKIPS = 4 };
/* With fewer settled features, the copies that save arithmetic cost more than it does. */
enum { FEWEST_TO_SAVE = 32 };

static bool is_safe(const lg_sweep *sweep, int32_t feature, double horizon) {
    return lg_is_moving(lg_sweep_penalty(sweep, feature), sweep->at.w[feature]) &&
           sweep->risk[feature] > horizon;
}

/* Refinement takes every member as free to move. */
static bool may_hold(const lg_sweep *sweep) {
    return lg_is_general(sweep->problem) && !sweep->refining;
}

static bool should_open(const lg_sweep *sweep, int32_t feature, double horizon) {
    const double w = sweep->at.w[feature];
    const bool rests =
        may_hold(sweep) ? !lg_is_moving(lg_sweep_penalty(sweep, feature), w) : w == 0;
    return (int)(sweep->role[feature] == LG_IDLE) &
           ((int)(sweep->risk[feature] <= horizon) | (int)!rests);
}

typedef struct {
    double risk;
    int32_t place;
} newcomer;

static int safest_first(const void *left, const void *right) {
    const newcomer *a = left, *b = right;
    return a->risk != b->risk ? (a->risk < b->risk) - (a->risk > b->risk) : a->place - b->place;
}

/* The places of the open features that are now safe. Those likely to be dropped again go last,
 * where that costs least. */
static int64_t list_newcomers(lg_sweep *sweep, double horizon, int32_t *places) {
    const lg_reduction *r = &sweep->reduced;
    newcomer *list = lg_host_room(&sweep->pool, &sweep->scratch.by_feature, r->open, sizeof *list);
    int64_t count = 0;
    for (int32_t place = 0; list && place < r->open; place++) {
        const int32_t feature = r->members[r->settled + place];
        sweep->role[feature] = LG_IDLE;
        if (is_safe(sweep, feature, horizon)) {
            list[count++] = (newcomer){sweep->risk[feature], place};
        }
    }
    if (count > 0) {
        qsort(list, (size_t)count, sizeof *list, safest_first);
    }
    for (int64_t i = 0; i < count; i++) {
        places[i] = list[i].place;
    }
    return count;
}

static int64_t most_settled(const lg_problem *problem) {
    return lg_has_ridge(problem) ? problem->cols : lg_imin(problem->rows, problem->cols);
}

/* Returns square room that begins with the factor. The host pays for memory as it touches it, so a
 * factor that is half of the largest goes there at once. */
static lg_matrix grow_factor(lg_sweep *sweep, int64_t size, bool carrying) {
    lg_reduction *r = &sweep->reduced;
    const int64_t most = most_settled(sweep->problem) + (carrying ? 2 * r->open : 0);
    if (!sweep->backend->rates.has_own_memory && size > r->factor_room.room.rows &&
        2 * size > most) {
        size = lg_imax(size, most);
    }
    r->factor.rows = r->factor.cols = r->settled;
    return lg_grow(&sweep->pool, &r->factor_room, r->factor, size, size, most, most);
}

/* Puts the coupling of the features that stay open after a factor that has just gained the `count`
 * features at these places. */
static void carry_open(lg_sweep *sweep, double horizon, lg_matrix factor, const int32_t *places,
                       int64_t count) {
    lg_backend *backend = sweep->backend;
    lg_reduction *r = &sweep->reduced;
    const int64_t old = r->settled;
    int32_t *staying = lg_host_room(&sweep->pool, &r->carried_room, old + r->open, sizeof *staying);
    for (int32_t place = 0; staying && place < r->open; place++) {
        staying[r->carried] = place;
        r->carried += should_open(sweep, r->members[old + place], horizon);
    }
    const lg_matrix gained = lg_part(factor, old, old + count, count, r->carried);
    backend->ops->gather(backend, lg_part(factor, 0, old + count, old, r->carried), r->coupling,
                         NULL, staying);
    backend->ops->gather(backend, gained, r->lasso, places, staying);
    backend->ops->solve(backend, lg_part(factor, old, old, count, count), true, gained);
    for (int64_t i = 0; staying && i < r->carried; i++) {
        staying[i] = r->members[old + staying[i]];
    }
}

/* Extends the factor, from what the last leg computed for its open features. */
static bool settle_newcomers(lg_sweep *sweep, double horizon, bool carrying) {
    lg_backend *backend = sweep->backend;
    lg_reduction *r = &sweep->reduced;
    int32_t *places = lg_host_room(&sweep->pool, &sweep->scratch.list, r->open, sizeof *places);
    int64_t count = places ? list_newcomers(sweep, horizon, places) : 0, good = 0;
    const int64_t old = r->settled;
    int64_t following = carrying ? r->open - count : 0;
    for (int64_t place = 0; carrying && place < old; place++) {
        following += !is_safe(sweep, r->members[place], horizon);
    }
    const lg_matrix factor = grow_factor(sweep, old + count + following, carrying);
    for (int skips = 0; lg_healthy(backend) && good < count && skips <= MOST_SKIPS; skips++) {
        if (skips > 0) {
            memmove(places + good, places + good + 1, (size_t)(--count - good) * sizeof *places);
        }
        const lg_matrix corner = lg_part(factor, old, old, count, count);
        backend->ops->gather(backend, corner, r->lasso, places, places);
        backend->ops->cholesky(backend, corner, MIN_PIVOT, &good);
    }
    if (!places || !lg_healthy(backend)) {
        return false;
    }
    backend->ops->gather(backend, lg_part(factor, 0, old, old, good), r->coupling, NULL, places);
    for (int64_t i = 0; i < good; i++) {
        sweep->role[r->members[old + places[i]]] = LG_SETTLED;
    }
    if (carrying) {
        carry_open(sweep, horizon, factor, places, good);
    }
    for (int64_t i = 0; i < good; i++) {
        places[i] = r->members[old + places[i]];
    }
    memcpy(r->members + old, places, (size_t)good * sizeof *places);
    r->settled += good;
    r->factor = lg_part(factor, 0, 0, r->settled, r->settled);
    return lg_healthy(backend);
}

/* A settled feature's coupling is its column of the factor. */
static void carry_settled(lg_sweep *sweep, int64_t place) {
    lg_reduction *r = &sweep->reduced;
    const lg_matrix column = lg_columns(r->factor, r->settled + r->carried, 1);
    lg_clear(sweep->backend, column);
    sweep->backend->ops->gather(sweep->backend, lg_rows(column, 0, place + 1),
                                lg_columns(r->factor, place, 1), NULL, NULL);
    ((int32_t *)r->carried_room.data)[r->carried++] = r->members[place];
}

static void unsettle_risky(lg_sweep *sweep, double horizon, bool carrying) {
    lg_reduction *r = &sweep->reduced;
    int32_t *dropped =
        lg_host_room(&sweep->pool, &sweep->scratch.list, r->settled, sizeof *dropped);
    int64_t count = 0;
    for (int32_t place = 0; dropped && place < r->settled; place++) {
        const int32_t feature = r->members[place];
        if (is_safe(sweep, feature, horizon)) {
            r->members[place - count] = feature;
        } else {
            sweep->role[feature] = LG_IDLE;
            dropped[count++] = place;
            if (carrying && should_open(sweep, feature, horizon)) {
                carry_settled(sweep, place);
            }
        }
    }
    if (count > 0) {
        sweep->backend->ops->cholesky_drop(
            sweep->backend, lg_columns(r->factor, 0, r->settled + r->carried), dropped, count);
    }
    r->settled -= count;
    r->factor.rows = r->factor.cols = r->settled;
}

/* Adds the ridge terms of the members from `first` on to a matrix's diagonal. */
static void add_ridge(lg_sweep *sweep, lg_matrix matrix, int64_t first) {
    lg_backend *backend = sweep->backend;
    const lg_reduction *r = &sweep->reduced;
    const lg_matrix diagonal = {matrix.data, 1, matrix.rows, matrix.ld + 1};
    double *values = lg_host_room(&sweep->pool, &sweep->scratch.host, matrix.rows, sizeof *values);
    if (values && backend->ops->download(backend, values, diagonal)) {
        for (int64_t i = 0; i < matrix.rows; i++) {
            values[i] += r->ridge_lambda * sweep->problem->ridge[r->members[first + i]];
        }
        backend->ops->upload(backend, diagonal, values);
    }
}

/* Factors all the safe features afresh, the safest first: for new ridge terms, or for those that
 * are there before any leg. */
static bool settle_afresh(lg_sweep *sweep, double horizon) {
    lg_backend *backend = sweep->backend;
    lg_reduction *r = &sweep->reduced;
    const lg_working_set *set = &sweep->set;
    newcomer *list =
        lg_host_room(&sweep->pool, &sweep->scratch.by_feature, set->count, sizeof *list);
    if (!list) {
        return false;
    }
    int64_t count = 0;
    for (int32_t slot = 0; slot < set->count; slot++) {
        sweep->role[set->features[slot]] = LG_IDLE;
        if (is_safe(sweep, set->features[slot], horizon)) {
            list[count++] = (newcomer){sweep->risk[set->features[slot]], slot};
        }
    }
    qsort(list, (size_t)count, sizeof *list, safest_first);
    for (int64_t i = 0; i < count; i++) {
        r->slots[i] = list[i].place;
        r->members[i] = set->features[list[i].place];
    }
    const int64_t most = most_settled(sweep->problem);
    r->factor = lg_grow(&sweep->pool, &r->factor_room, (lg_matrix){0}, count, count, most, most);
    backend->ops->gather(backend, r->factor, set->gram, r->slots, r->slots);
    if (r->ridge_lambda > 0) {
        add_ridge(sweep, r->factor, 0);
    }
    if (!backend->ops->cholesky(backend, r->factor, MIN_PIVOT, &r->settled)) {
        return false;
    }
    r->factor.rows = r->factor.cols = r->settled;
    for (int64_t i = 0; i < r->settled; i++) {
        sweep->role[r->members[i]] = LG_SETTLED;
    }
    return true;
}

void lg_open_all(lg_sweep *sweep) {
    lg_reduction *r = &sweep->reduced;
    r->settled = r->held = 0;
    r->open = sweep->set.count;
    memcpy(r->members, sweep->set.features, (size_t)r->open * sizeof *r->members);
    memcpy(r->slots, sweep->every_feature, (size_t)r->open * sizeof *r->slots);
}

static void list_open(lg_sweep *sweep, double horizon) {
    lg_reduction *r = &sweep->reduced;
    const lg_working_set *set = &sweep->set;
    r->held = 0;
    for (r->open = 0; r->open < r->carried; r->open++) {
        const int32_t j = ((const int32_t *)r->carried_room.data)[r->open];
        sweep->role[j] = LG_OPEN;
        r->members[r->settled + r->open] = j;
    }
    for (int64_t slot = 0; slot < set->count; slot++) {
        const int32_t j = set->features[slot];
        if (should_open(sweep, j, horizon)) {
            sweep->role[j] = LG_OPEN;
            r->members[r->settled + r->open++] = j;
        }
    }
    for (int64_t slot = 0; may_hold(sweep) && slot < set->count; slot++) {
        const int32_t j = set->features[slot];
        if (sweep->role[j] == LG_IDLE && sweep->at.w[j] != 0) {
            r->members[r->settled + r->open + r->held++] = j;
        }
    }
    for (int64_t i = 0; i < r->settled + r->open + r->held; i++) {
        r->slots[i] = set->slot[r->members[i]];
    }
}

/* The held features' weights, in the device's scratch. */
static lg_matrix upload_held(lg_sweep *sweep) {
    const lg_reduction *r = &sweep->reduced;
    const lg_matrix column = lg_device_room(&sweep->pool, &sweep->scratch.device, r->held, 1);
    double *w = lg_host_room(&sweep->pool, &sweep->scratch.host, r->held, sizeof *w);
    for (int64_t i = 0; w && i < r->held; i++) {
        w[i] = sweep->at.w[r->members[r->settled + r->open + i]];
    }
    sweep->backend->ops->upload(sweep->backend, column, w);
    return column;
}

/* The working set's linear terms, less the held features' share. */
static lg_matrix linear_terms(lg_sweep *sweep) {
    const lg_reduction *r = &sweep->reduced;
    const lg_working_set *set = &sweep->set;
    if (r->held == 0) {
        return lg_columns(set->terms, LG_TERM_LINEAR, 1);
    }
    const lg_matrix linear = lg_device_room(&sweep->pool, &sweep->linear_room, set->count, 1);
    lg_repeat(sweep->backend, linear, lg_column(set->terms, LG_TERM_LINEAR));
    sweep->backend->ops->subtract_product(sweep->backend, linear, set->gram,
                                          r->slots + r->settled + r->open, upload_held(sweep));
    return linear;
}

lg_matrix lg_append_held(lg_sweep *sweep, lg_matrix solution) {
    const lg_reduction *r = &sweep->reduced;
    if (r->held > 0 && solution.data) {
        lg_repeat(sweep->backend, lg_rows(solution, r->settled + r->open, r->held),
                  upload_held(sweep).data);
    }
    solution.rows = r->settled + r->open + r->held;
    return solution;
}

/* Fills [G[members, open], linear, −sign·penalty] for a range of the members, but for the first
 * `known` columns. */
static void load_rows(lg_sweep *sweep, lg_matrix to, int64_t first, int64_t known, lg_matrix linear,
                      double *slopes) {
    lg_backend *backend = sweep->backend;
    const lg_reduction *r = &sweep->reduced;
    for (int64_t i = 0; i < to.rows; i++) {
        const int32_t j = r->members[first + i];
        slopes[i] =
            first + i < r->settled ? -copysign(sweep->problem->penalty[j], sweep->at.w[j]) : 0;
    }
    backend->ops->gather(backend, lg_columns(to, known, r->open - known), sweep->set.gram,
                         r->slots + first, r->slots + r->settled + known);
    backend->ops->gather(backend, lg_columns(to, r->open, 1), linear, r->slots + first, NULL);
    backend->ops->upload(backend, lg_columns(to, r->open + 1, 1), slopes);
}

/* Turns the loaded rows into T and the reduced lasso. Where a launch costs more than half a
 * product, that takes no notice of symmetry. */
static void couple(lg_sweep *sweep) {
    lg_backend *backend = sweep->backend;
    const lg_reduction *r = &sweep->reduced;
    const lg_matrix open = lg_columns(r->coupling, 0, r->open);
    const int64_t square =
                      backend->rates.has_own_memory || r->settled < FEWEST_TO_SAVE ? 0 : r->open,
                  rest = r->open + 2 - square;
    if (r->carried > 0) {
        backend->ops->gather(backend, lg_columns(open, 0, r->carried),
                             lg_columns(r->factor, r->settled, r->carried), NULL, NULL);
    }
    backend->ops->solve(backend, r->factor, true,
                        lg_columns(r->coupling, r->carried, r->open + 2 - r->carried));
    if (square > 0) {
        backend->ops->subtract_gram(backend, lg_columns(r->lasso, 0, square), open);
    }
    backend->ops->subtract_inner(backend, lg_columns(r->lasso, square, rest), open,
                                 lg_columns(r->coupling, square, rest));
}

bool lg_eliminate(lg_sweep *sweep, double horizon, double ridge_lambda) {
    lg_backend *backend = sweep->backend;
    lg_reduction *r = &sweep->reduced;
    const bool is_first = r->settled + r->open == 0 && sweep->at.point.measures.nonzeros > 0;
    const bool afresh = is_first || ridge_lambda != r->ridge_lambda;
    r->ridge_lambda = ridge_lambda;
    r->inverse = (lg_matrix){0};
    r->carried = 0;
    const bool carrying = !afresh && !backend->rates.refactors && r->settled >= FEWEST_TO_SAVE;
    if (!(afresh ? settle_afresh(sweep, horizon) : settle_newcomers(sweep, horizon, carrying))) {
        return false;
    }
    unsettle_risky(sweep, horizon, carrying);
    list_open(sweep, horizon);
    r->coupling = lg_device_room(&sweep->pool, &r->coupling_room, r->settled, r->open + 2);
    r->lasso = lg_device_room(&sweep->pool, &r->lasso_room, r->open, r->open + 2);
    const lg_matrix linear = linear_terms(sweep);
    double *slopes =
        lg_host_room(&sweep->pool, &sweep->scratch.host, r->settled + r->open, sizeof *slopes);
    if (!lg_healthy(backend)) {
        return false;
    }
    load_rows(sweep, r->coupling, 0, r->carried, linear, slopes);
    load_rows(sweep, r->lasso, r->settled, 0, linear, slopes);
    if (ridge_lambda > 0) {
        add_ridge(sweep, r->lasso, r->settled);
    }
    couple(sweep);
    return lg_healthy(backend);
}

void lg_invert_factor(lg_sweep *sweep) {
    lg_backend *backend = sweep->backend;
    lg_reduction *r = &sweep->reduced;
    const int64_t size = r->settled;
    r->inverse = lg_device_room(&sweep->pool, &r->inverse_room, size, size);
    double *ones = lg_host_room(&sweep->pool, &sweep->scratch.host, size, sizeof *ones);
    for (int64_t i = 0; ones && i < size; i++) {
        ones[i] = 1;
    }
    lg_clear(backend, r->inverse);
    backend->ops->upload(backend, (lg_matrix){r->inverse.data, 1, size, r->inverse.ld + 1}, ones);
    backend->ops->solve(backend, r->factor, false, r->inverse);
}

void lg_divide(lg_sweep *sweep, bool transposed, lg_matrix b) {
    lg_backend *backend = sweep->backend;
    lg_reduction *r = &sweep->reduced;
    if (!r->inverse.data) {
        backend->ops->solve(backend, r->factor, transposed, b);
        return;
    }
    const lg_matrix quotient = lg_device_room(&sweep->pool, &r->quotient_room, b.rows, b.cols);
    backend->ops->multiply(backend, quotient, r->inverse, transposed, b);
    backend->ops->gather(backend, b, quotient, NULL, NULL);
}

void lg_recover_settled(lg_sweep *sweep, lg_matrix solution, const lg_point *points, bool offset) {
    lg_backend *backend = sweep->backend;
    const lg_reduction *r = &sweep->reduced;
    double *terms =
        lg_host_room(&sweep->pool, &sweep->scratch.host, 2 * solution.cols, sizeof *terms);
    if (!terms || r->settled == 0) {
        return;
    }
    /* w[settled] = −R⁻¹·T·[w[open], −1, −λ]. R⁻¹ goes to whichever side has fewer columns. */
    for (int64_t j = 0; j < solution.cols; j++) {
        terms[2 * j] = -1;
        terms[2 * j + 1] = -points[j].lambda;
    }
    const lg_matrix settled = lg_rows(solution, 0, r->settled);
    const lg_matrix given = lg_rows(solution, r->settled, r->open + 2);
    backend->ops->upload(backend, lg_rows(given, r->open, 2), terms);
    if (!offset) {
        lg_clear(backend, settled);
    }
    if (!offset && solution.cols > given.rows) {
        const lg_matrix effect =
            lg_device_room(&sweep->pool, &sweep->scratch.device, r->settled, given.rows);
        backend->ops->gather(backend, effect, r->coupling, NULL, NULL);
        backend->ops->solve(backend, r->factor, false, effect);
        backend->ops->subtract_product(backend, settled, effect, NULL, given);
    } else {
        backend->ops->subtract_product(backend, settled, r->coupling, NULL, given);
        lg_divide(sweep, false, settled);
    }
}
