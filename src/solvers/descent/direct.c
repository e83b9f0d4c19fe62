/* A lone λ on a small working set is solved from that set's Gram matrix: coordinate descent gets
 * near the support, and the homotopy's active-set method settles it. */
#include "solvers/descent/batch.h"

#include "problem/route_cost.h"
#include "solvers/lasso/coordinates.h"

/* Coordinate descent may cost about as much as the factor, which is a pass for so many weights. */
enum { WEIGHTS_PER_PASS = 6, FEWEST_PASSES = 6 };
/* A larger working set is not factored while it lacks features, if the passes do well. */
enum { MOST_SETTLED_EARLY = 150 };
static const double FAIR_PROGRESS = 0.1;
/* Passes over X would be extrapolated, and so gain this many times as fast. */
static const double ANDERSON_GAIN = 2;
/* Columns whose pivots are over this are independent by a clear margin. */
static const double CLEAR_PIVOT = 1e-10;

/* Lists the slots whose features the Gram matrix has, and then the others. `kept` receives the
 * places that the first had there. Returns their number. */
static int64_t list_slots(const lg_descent *d, int32_t *slots, int32_t *kept, bool *is_known) {
    const lg_direct *direct = &d->direct;
    int64_t known = 0;
    memset(is_known, 0, (size_t)d->working * sizeof *is_known);
    for (int32_t place = 0; place < direct->gram.cols; place++) {
        const int64_t slot = lg_count_below(d->features, d->working, direct->features[place]);
        if (slot < d->working && d->features[slot] == direct->features[place]) {
            is_known[slot] = true;
            kept[known] = place;
            slots[known++] = (int32_t)slot;
        }
    }
    for (int64_t slot = 0, count = known; slot < d->working; slot++) {
        slots[count] = (int32_t)slot;
        count += !is_known[slot];
    }
    return known;
}

/* Returns the slot of each place in the new Gram matrix, or NULL. */
static const int32_t *renew_gram(lg_descent *d) {
    const lg_problem *problem = d->problem;
    lg_direct *direct = &d->direct;
    const int64_t size = d->working;
    int32_t *slots = lg_host_room(&d->pool, &direct->slot_room, 3 * size + 2, sizeof *slots);
    double *room = lg_host_room(&d->pool, &direct->gram_rooms[++direct->turn % 2],
                                size * (size + 1) + 1, sizeof *room);
    if (!slots || !room) {
        return NULL;
    }
    int32_t *kept = slots + size + 1, *features = (int32_t *)(room + size * size);
    const int64_t known = list_slots(d, slots, kept, (bool *)(kept + size));
    for (int64_t place = 0; place < size; place++) {
        features[place] = d->features[slots[place]];
    }
    const lg_matrix gram = lg_dense(room, size, size);
    if (problem->has_gram || known == 0) {
        lg_fill_gram(problem, features, gram);
    } else {
        problem->backend->ops->gather(problem->backend, lg_part(gram, 0, 0, known, known),
                                      direct->gram, kept, kept);
        problem->design->ops->extend_gram(problem->design, features, known, gram);
    }
    direct->features = features;
    direct->gram = gram;
    return lg_healthy(problem->backend) ? slots : NULL;
}

enum { GRADIENT, WEIGHT, SLOPE, PENALTY, LOWER, UPPER, DIAGONAL, STEP, VECTORS };

/* The lasso in the step from the present weights. */
static lg_small_lasso state_lasso(const lg_descent *d, const int32_t *slots, lg_matrix vectors) {
    const bool general = lg_is_general(d->problem);
    for (int64_t place = 0; place < d->working; place++) {
        const lg_penalty p = lg_penalty_of(d->problem, d->features[slots[place]], general);
        const double w = d->w.data[slots[place]], ridge = d->lambdas[0] * p.l2;
        const double values[STEP] = {
            d->gradients.data[slots[place]] - ridge * w, w, 0, p.l1, p.lower, p.upper, ridge};
        for (int i = 0; i < STEP; i++) {
            lg_column(vectors, i)[place] = values[i];
        }
    }
    return (lg_small_lasso){.size = d->working,
                            .gram = d->direct.gram.data,
                            .constant = lg_column(vectors, GRADIENT),
                            .slope = lg_column(vectors, SLOPE),
                            .penalty = lg_column(vectors, PENALTY),
                            .lower = general ? lg_column(vectors, LOWER) : NULL,
                            .upper = general ? lg_column(vectors, UPPER) : NULL,
                            .rank = d->direct.features,
                            .noise = lg_gram_noise(d->points[0].measures.size),
                            .diagonal = general ? lg_column(vectors, DIAGONAL) : NULL,
                            .least_pivot = CLEAR_PIVOT};
}

/* Until the support holds, unless the weights are converging faster than a factor is found.
 * Returns whether they have converged. */
static bool approach(lg_descent *d, const lg_small_lasso *lasso, double *w, double *gradient) {
    double first = 0, before = INFINITY; /* the longest steps of passes */
    for (int64_t passes = 1;; passes++) {
        const lg_small_pass made = lg_pass_over_lasso(lasso, d->lambdas[0], w, gradient);
        const int64_t left = FEWEST_PASSES + made.moves / (int)WEIGHTS_PER_PASS - passes;
        d->points[0].iterations++;
        first = passes == 2 ? made.longest : first;
        if (passes > 2) {
            d->progress = ANDERSON_GAIN * log(first / made.longest) / (double)(passes - 2);
        }
        if (made.longest <= lasso->noise || left <= 0 ||
            (made.changes == 0 &&
             made.longest * pow(made.longest / before, (double)left) > lasso->noise)) {
            return made.longest <= lasso->noise;
        }
        before = made.longest;
    }
}

bool lg_solve_directly(lg_descent *d, bool is_rough) {
    lg_direct *direct = &d->direct;
    const int64_t size = d->working;
    d->seconds += lg_direct_seconds(d->problem, d->features, size, direct->gram.cols);
    const int32_t *slots = renew_gram(d);
    const lg_matrix vectors =
        lg_dense(lg_host_room(&d->pool, &direct->vector_room, VECTORS * size + 1, sizeof(double)),
                 size, VECTORS);
    if (!slots || !vectors.data) {
        return false;
    }
    const lg_small_lasso lasso = state_lasso(d, slots, vectors);
    double *w = lg_column(vectors, WEIGHT);
    const bool has_converged = approach(d, &lasso, w, lg_column(vectors, GRADIENT));
    /* Only a factor shows that a lasso has no other solution. */
    const bool is_enough = (has_converged && lg_has_ridge(d->problem)) ||
                           (is_rough && size > MOST_SETTLED_EARLY && d->progress > FAIR_PROGRESS);
    if (!is_enough && !lg_homotopy_correct(&direct->homotopy, &d->pool, &lasso, d->lambdas[0], w,
                                           lg_column(vectors, STEP))) {
        return false;
    }
    for (int64_t place = 0; place < size; place++) {
        d->w.data[slots[place]] =
            lasso.lower ? lg_min(lasso.upper[place], lg_max(lasso.lower[place], w[place]))
                        : w[place];
    }
    d->points[0].method = LASSOGRID_METHOD_HOMOTOPY;
    return true;
}
