/* Settled features keep their sign through a leg, so their weights are linear in λ and the
 * open weights. The factor of their Gram matrix is kept from leg to leg. */
#include "solvers/lasso/sweep.h"

#include <stdlib.h>
#include <string.h>

/* A feature closer than this to the span of the settled ones stays open. */
static const double MIN_PIVOT = 1e-9;
/* How many such features are skipped, at one factorisation each, before the rest wait. */
enum { MOST_SKIPS = 4 };

static bool is_safe(const lg_sweep *sweep, int32_t feature, double horizon) {
    return lg_is_moving(lg_sweep_penalty(sweep, feature), sweep->at.w[feature]) &&
           sweep->risk[feature] > horizon;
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

/* Extends the factor, from what the last leg computed for its open features. */
static bool settle_newcomers(lg_sweep *sweep, double horizon) {
    lg_backend *backend = sweep->backend;
    lg_reduction *r = &sweep->reduced;
    int32_t *places = lg_host_room(&sweep->pool, &sweep->scratch.list, r->open, sizeof *places);
    int64_t count = places ? list_newcomers(sweep, horizon, places) : 0, good = 0;
    const int64_t old = r->settled, most = most_settled(sweep->problem);
    r->factor.rows = r->factor.cols = old;
    const lg_matrix factor =
        lg_grow(&sweep->pool, &r->factor_room, r->factor, old + count, old + count, most, most);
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
        places[i] = r->members[old + places[i]];
        sweep->role[places[i]] = LG_SETTLED;
    }
    memcpy(r->members + old, places, (size_t)good * sizeof *places);
    r->settled += good;
    r->factor = lg_part(factor, 0, 0, r->settled, r->settled);
    return true;
}

static void unsettle_risky(lg_sweep *sweep, double horizon) {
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
        }
    }
    if (count > 0) {
        sweep->backend->ops->cholesky_drop(sweep->backend, r->factor, dropped, count);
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

/* Factors all the safe features afresh, the safest first: for new ridge terms, or for unpenalised
 * features, which are there before any leg. */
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
    add_ridge(sweep, r->factor, 0);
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
    /* Refinement takes every member as free to move. */
    const bool may_hold = lg_is_general(sweep->problem) && !sweep->refining;
    r->open = r->held = 0;
    for (int64_t slot = 0; slot < set->count; slot++) {
        const int32_t j = set->features[slot];
        const double w = sweep->at.w[j];
        const bool rests = may_hold ? !lg_is_moving(lg_sweep_penalty(sweep, j), w) : w == 0;
        if ((int)(sweep->role[j] == LG_IDLE) & ((int)(sweep->risk[j] <= horizon) | (int)!rests)) {
            sweep->role[j] = LG_OPEN;
            r->members[r->settled + r->open++] = j;
        }
    }
    for (int64_t slot = 0; may_hold && slot < set->count; slot++) {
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

/* Fills [G[members, open], linear, −sign·penalty] for a range of the members. */
static void load_rows(lg_sweep *sweep, lg_matrix to, int64_t first, lg_matrix linear,
                      double *slopes) {
    lg_backend *backend = sweep->backend;
    const lg_reduction *r = &sweep->reduced;
    for (int64_t i = 0; i < to.rows; i++) {
        const int32_t j = r->members[first + i];
        slopes[i] =
            first + i < r->settled ? -copysign(sweep->problem->penalty[j], sweep->at.w[j]) : 0;
    }
    backend->ops->gather(backend, lg_columns(to, 0, r->open), sweep->set.gram, r->slots + first,
                         r->slots + r->settled);
    backend->ops->gather(backend, lg_columns(to, r->open, 1), linear, r->slots + first, NULL);
    backend->ops->upload(backend, lg_columns(to, r->open + 1, 1), slopes);
}

bool lg_eliminate(lg_sweep *sweep, double horizon, double ridge_lambda) {
    lg_backend *backend = sweep->backend;
    lg_reduction *r = &sweep->reduced;
    const bool is_first = r->settled + r->open == 0 && sweep->problem->unpenalised > 0;
    const bool afresh = is_first || ridge_lambda != r->ridge_lambda;
    r->ridge_lambda = ridge_lambda;
    r->inverse = (lg_matrix){0};
    if (!(afresh ? settle_afresh(sweep, horizon) : settle_newcomers(sweep, horizon))) {
        return false;
    }
    unsettle_risky(sweep, horizon);
    list_open(sweep, horizon);
    r->coupling = lg_device_room(&sweep->pool, &r->coupling_room, r->settled, r->open + 2);
    r->lasso = lg_device_room(&sweep->pool, &r->lasso_room, r->open, r->open + 2);
    const lg_matrix linear = linear_terms(sweep);
    double *slopes =
        lg_host_room(&sweep->pool, &sweep->scratch.host, r->settled + r->open, sizeof *slopes);
    if (!lg_healthy(backend)) {
        return false;
    }
    load_rows(sweep, r->coupling, 0, linear, slopes);
    load_rows(sweep, r->lasso, r->settled, linear, slopes);
    if (ridge_lambda > 0) {
        add_ridge(sweep, r->lasso, r->settled);
    }
    backend->ops->solve(backend, r->factor, true, r->coupling);
    backend->ops->subtract_inner(backend, r->lasso, lg_columns(r->coupling, 0, r->open),
                                 r->coupling);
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
