/* A few short columns are often dependent, or nearly so, and passes slide their weights along for
 * thousands of steps. Those are then the only weights that still move much. They seldom meet each
 * other, so their own factor is sparse even where the working set's is not. */
#include "solvers/descent/batch.h"

#include "base/order.h"
#include "solvers/sparse/path.h"

enum { FEWEST_PASSES = 60 };
/* Shares of the weights: that the moves may amount to, if they were equal; and that are solved for.
 */
static const double FEW = 0.05, SETTLED = 0.03;
static const double WORK_EACH = 200; /* multiplications in their factor, for each working feature */

/* `moves` are by slot, and room for as many follows them. */
static void list_largest(lg_descent *d, int64_t place, double *moves) {
    lg_movers *m = &d->movers;
    double *negated = moves + d->working;
    for (int64_t slot = 0; slot < d->working; slot++) {
        negated[slot] = -moves[slot];
    }
    const double least = -lg_select_smallest(negated, d->working, m->most);
    int64_t size = 0;
    for (int64_t slot = 0; slot < d->working && size < m->most; slot++) {
        m->features[m->count * m->most + size] = d->features[slot];
        size += moves[slot] > least;
    }
    m->places[m->count] = place;
    m->sizes[m->count++] = size;
}

bool lg_find_movers(lg_descent *d, int blocks) {
    lg_movers *m = &d->movers;
    m->count = 0;
    m->most = (int64_t)(SETTLED * (double)d->working);
    if (!d->problem->copy.start || d->points[0].iterations < FEWEST_PASSES || m->most < 2) {
        return true;
    }
    m->features = lg_host_room(&d->pool, &m->feature_room, m->most * d->count, sizeof(int32_t));
    double *moves = lg_host_room(&d->pool, &m->room, 2 * d->working, sizeof *moves);
    if (!m->features || !moves) {
        return false;
    }
    memset(moves, 0, (size_t)d->working * sizeof *moves);
    for (int b = 0; b < blocks; b++) {
        const lg_correction *c = &d->blocks[b];
        const lg_range own = lg_share(d->count, 1, b, blocks);
        for (int64_t k = 0; k < own.count; k++) {
            double sum = 0, squares = 0;
            for (int64_t j = 0; j < d->z.count && c->gain[k] < 1; j++) {
                const double move = moves[d->z.slot[j]] = fabsf(c->delta[j * c->width + k]);
                sum += move;
                squares += move * move;
            }
            if (sum * sum < FEW * (double)d->z.count * squares) {
                list_largest(d, own.first + k, moves);
            }
        }
    }
    return true;
}

/* Some of the features may have left the working set. */
static bool settle(lg_descent *d, int64_t place, int32_t *features, int64_t size) {
    double *w = d->movers.room.data, *gradient = w + size;
    int32_t *slots = (int32_t *)(gradient + size), count = 0;
    for (int64_t i = 0; i < size; i++) {
        const int64_t slot = lg_count_below(d->features, d->working, features[i]);
        if (slot < d->working && d->features[slot] == features[i]) {
            w[count] = lg_column(d->w, place)[slot];
            gradient[count] = lg_column(d->gradients, place)[slot];
            slots[count] = (int32_t)slot;
            features[count++] = features[i];
        }
    }
    const lg_subproblem part = {features, lg_dense(w, count, 1), lg_dense(gradient, count, 1)};
    if (count < 2 ||
        lg_solve_by_factor(d->problem, part, d->lambdas + place, WORK_EACH * (double)d->working,
                           d->points + place) == LG_TOO_DENSE) {
        return false;
    }
    for (int64_t i = 0; i < count; i++) {
        lg_column(d->w, place)[slots[i]] = w[i];
    }
    return true;
}

bool lg_settle_movers(lg_descent *d) {
    lg_movers *m = &d->movers;
    for (int64_t i = 0; i < m->count; i++) {
        m->have_settled |= settle(d, m->places[i], m->features + i * m->most, m->sizes[i]);
    }
    m->count = 0;
    return m->have_settled;
}
