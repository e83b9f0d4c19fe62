/* Twin columns give the lasso many solutions and singular Gram matrices. Fingerprints suggest
 * them, and the data confirms them. */
#include "problem/problem.h"

#include <string.h>

/* Fingerprints are rounded to this; twins' differ by some 1e-15. A pair that falls either side of
 * a boundary is missed here, and the solver breaks the tie instead. */
static const double CELL = 0x1p-30;
/* The rounding of staged columns, and of their penalties. */
static const double ROUNDING = 1e-13;

typedef struct {
    lg_problem *problem;
    double resolution;
    int64_t pairs;
    int32_t features[2 * LG_RESIDUALS]; /* each kept feature, then its twin */
    lg_buffer table, weights, differences;
} twin_search;

static uint64_t key_of(const lg_problem *problem, int64_t feature) {
    const uint64_t first = (uint64_t)(int64_t)(fabs(problem->fingerprint[feature]) / CELL + 0.5);
    const uint64_t second = (uint64_t)(int64_t)(fabs(problem->linear[feature]) / CELL + 0.5);
    return (first << 32 | second) * 0x9E3779B97F4A7C15U; /* one-to-one, and mixes the top bits */
}

static bool is_aligned(const lg_problem *problem, int32_t kept, int32_t twin) {
    return problem->fingerprint[kept] * problem->fingerprint[twin] >= 0;
}

/* Whether the kept feature is unbounded wherever its twin could go. */
static bool can_stand_for(const lg_problem *problem, int32_t kept, int32_t twin) {
    if (!lg_is_general(problem)) {
        return true;
    }
    const bool aligned = is_aligned(problem, kept, twin);
    const bool rises = aligned ? problem->upper[twin] > 0 : problem->lower[twin] < 0;
    const bool falls = aligned ? problem->lower[twin] < 0 : problem->upper[twin] > 0;
    return (!rises || isinf(problem->upper[kept])) && (!falls || isinf(problem->lower[kept]));
}

static bool is_candidate(const lg_problem *problem, int32_t feature) {
    return problem->penalty[feature] > 0 && problem->penalty[feature] < LG_EXCLUDED;
}

static bool is_better(const lg_problem *problem, int32_t feature, int32_t rival) {
    const double ratio = problem->penalty[feature] / problem->penalty[rival];
    return fabs(ratio - 1) > ROUNDING
               ? ratio < 1
               : problem->merit && problem->merit[feature] > problem->merit[rival] + CELL;
}

/* Returns whether the columns are near enough for that. */
static bool exclude(const twin_search *search, int32_t kept, int32_t twin, double distance) {
    lg_problem *problem = search->problem;
    distance += lg_max(problem->penalty[kept] / problem->penalty[twin] - 1, 0);
    if (distance <= search->resolution) {
        problem->twin_error = lg_max(problem->twin_error, distance);
        problem->penalty[twin] = LG_EXCLUDED;
    }
    return distance <= search->resolution;
}

/* Text has thousands of twins, each with a few entries. */
static bool exclude_by_entries(const twin_search *search, int32_t kept, int32_t twin) {
    const lg_staged z = lg_staged_of(search->problem);
    const double sign = is_aligned(search->problem, kept, twin) ? 1 : -1;
    return !lg_traits_of(z.x).has_cheap_blocks &&
           exclude(search, kept, twin, lg_distance_by_entries(&z, kept, twin, sign));
}

/* Excludes the waiting twins whose columns really are equal. */
static void confirm(twin_search *search, lg_pool *pool) {
    lg_problem *problem = search->problem;
    lg_backend *backend = problem->backend;
    const int64_t pairs = search->pairs;
    const int32_t *features = search->features;
    double signs[2 * LG_RESIDUALS * LG_RESIDUALS] = {0}, squares[LG_RESIDUALS];
    for (int64_t i = 0; i < pairs; i++) {
        signs[2 * pairs * i + 2 * i] = 1;
        signs[2 * pairs * i + 2 * i + 1] =
            is_aligned(problem, features[2 * i], features[2 * i + 1]) ? -1 : 1;
    }
    search->pairs = 0;
    const lg_matrix w = lg_device_room(pool, &search->weights, 2 * pairs, pairs);
    const lg_matrix differences = lg_device_room(pool, &search->differences, problem->rows, pairs);
    if (!lg_healthy(backend)) {
        return;
    }
    backend->ops->upload(backend, w, signs);
    lg_clear(backend, differences);
    problem->design->ops->subtract_fit(problem->design, features, w, differences);
    if (!lg_squared_norms(problem, differences, squares)) {
        return;
    }
    for (int64_t i = 0; i < pairs; i++) {
        exclude(search, features[2 * i], features[2 * i + 1], sqrt(squares[i]));
    }
}

/* The place in an open-addressed table of 2^bits features that holds this key, or is empty. */
static int32_t *find(int32_t *table, int bits, const lg_problem *problem, int64_t feature) {
    const uint64_t key = key_of(problem, feature), mask = ((uint64_t)1 << bits) - 1;
    uint64_t at = key >> (64 - bits);
    while (table[at] >= 0 && table[at] != feature && key_of(problem, table[at]) != key) {
        at = (at + 1) & mask;
    }
    return &table[at];
}

static int32_t *empty_table(lg_pool *pool, lg_buffer *room, int64_t cols, int *bits) {
    *bits = 66 - __builtin_clzll((unsigned long long)cols);
    int32_t *table = lg_host_room(pool, room, (int64_t)1 << *bits, sizeof *table);
    return table ? memset(table, -1, sizeof *table << *bits) : NULL;
}

static bool are_equals(const lg_problem *problem, int32_t first, int32_t j, double sign) {
    const lg_penalty a = lg_penalty_of(problem, first, true), b = lg_penalty_of(problem, j, true);
    const lg_staged z = lg_staged_of(problem);
    return a.l2 > 0 && fabs(a.l1 - b.l1) <= ROUNDING * a.l1 &&
           fabs(a.l2 - b.l2) <= ROUNDING * a.l2 && a.lower == (sign > 0 ? b.lower : -b.upper) &&
           a.upper == (sign > 0 ? b.upper : -b.lower) &&
           lg_distance_by_entries(&z, first, j, sign) <= ROUNDING;
}

bool lg_find_equals(const lg_problem *problem, int32_t *first) {
    lg_pool pool = {problem->backend, NULL};
    lg_buffer room = {0};
    int bits = 0;
    int32_t *table = empty_table(&pool, &room, problem->cols, &bits);
    for (int32_t j = 0; table && j < problem->cols; j++) {
        int32_t *found = find(table, bits, problem, j);
        *found = *found < 0 ? j : *found;
        const bool aligned = is_aligned(problem, *found, j);
        first[j] = *found == j || !are_equals(problem, *found, j, aligned ? 1 : -1) ? j
                   : aligned                                                        ? *found
                                                                                    : ~*found;
    }
    lg_release_pool(&pool);
    return table != NULL;
}

bool lg_exclude_twins(lg_problem *problem, double resolution) {
    twin_search search = {.problem = problem, .resolution = lg_min(resolution, ROUNDING)};
    lg_pool pool = {problem->backend, NULL};
    int bits = 0;
    int32_t *table = empty_table(&pool, &search.table, problem->cols, &bits);
    bool any = false;
    for (int32_t j = 0; table && j < problem->cols; j++) {
        if (is_candidate(problem, j)) {
            int32_t *best = find(table, bits, problem, j);
            any = any || *best >= 0;
            *best = *best < 0 || is_better(problem, j, *best) ? j : *best;
        }
    }
    /* Each pair takes a column of memory, which must stay small beside X. */
    const int64_t batch = lg_imax(1, lg_imin(LG_RESIDUALS, problem->cols / 4));
    for (int32_t j = 0; any && j < problem->cols; j++) {
        const int32_t best = is_candidate(problem, j) ? *find(table, bits, problem, j) : j;
        if (best != j && can_stand_for(problem, best, j) && !exclude_by_entries(&search, best, j)) {
            search.features[2 * search.pairs] = best;
            search.features[2 * search.pairs++ + 1] = j;
        }
        if (search.pairs == batch || (search.pairs > 0 && j == problem->cols - 1)) {
            confirm(&search, &pool);
        }
    }
    lg_release_pool(&pool);
    return lg_healthy(problem->backend);
}
