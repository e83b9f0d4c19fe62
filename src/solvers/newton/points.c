/* Room for the solutions that are iterated together, as the set changes. */
#include "solvers/newton/state.h"

#include "base/order.h"

static const double IDLE = 0.95; /* the pull of a member that is dropped, over its penalty */
enum { FEW_IDLE = 32 };          /* one member in so many is not worth dropping */

bool lg_open_points(lg_newton *n, lg_points *points, int64_t count) {
    const int64_t rows = n->set.count;
    points->lambdas =
        lg_host_room(&n->pool, &points->column_room, count,
                     8 + sizeof(lg_standing) + sizeof(lg_pass_blends) + sizeof(lg_pass_sums));
    points->w = lg_dense(lg_host_room(&n->pool, points->rooms, rows * count, 8), rows, count);
    points->linear =
        lg_dense(lg_host_room(&n->pool, &points->linear_room, rows * count, 8), rows, count);
    points->duals = lg_fit_room(&n->pool, &points->dual_room, &n->loss, count);
    if (!lg_healthy(n->pool.backend)) {
        return false;
    }
    points->count = count;
    points->target = 0;
    points->bends.data = NULL;
    points->standings = memset(points->lambdas + count, 0, (size_t)count * sizeof(lg_standing));
    points->blends = (lg_pass_blends *)(points->standings + count);
    points->sums = (lg_pass_sums *)(points->blends + count);
    memset(points->w.data, 0, (size_t)(rows * count) * sizeof(double));
    return true;
}

void lg_cut_points(lg_points *points, int64_t count) {
    points->count = points->w.cols = points->linear.cols = count;
    points->responses.cols = points->duals.cols = count;
}

bool lg_widen_points(lg_newton *n, lg_points *points) {
    const lg_matrix old = points->w;
    points->bends.data = NULL;
    const int64_t rows = n->set.count, size = rows * points->count;
    lg_buffer *spare = &points->rooms[points->rooms[0].data == old.data];
    points->w = lg_dense(lg_host_room(&n->pool, spare, size, 8), rows, points->count);
    points->linear =
        lg_dense(lg_host_room(&n->pool, &points->linear_room, size, 8), rows, points->count);
    const lg_matrix from = lg_by_unit(&n->set, old), to = lg_by_unit(&n->set, points->w);
    for (int64_t j = 0; to.data && j < to.cols; j++) {
        memcpy(lg_column(to, j), lg_column(from, j), (size_t)from.rows * sizeof(double));
        memset(lg_column(to, j) + from.rows, 0, (size_t)(to.rows - from.rows) * sizeof(double));
    }
    return lg_healthy(n->pool.backend);
}

static bool is_idle(const lg_newton *n, int32_t variable) {
    const lg_matrix w = n->anchors.w;
    bool idle = lg_penalty_of_variable(&n->set, variable).l1 > 0;
    for (int64_t j = 0; idle && j < w.cols; j++) {
        idle = lg_column(w, j)[n->set.slot[lg_leader_of(&n->set, variable)]] == 0;
    }
    return idle;
}

/* Marks the members that stay, and counts the others. Where columns are alike, all the idle ones
 * are near their penalties, so only about as many stay as are active. */
static int64_t mark_members(lg_newton *n, double *negated) {
    const lg_variables *set = &n->set;
    const double *tightness = n->references.tightness;
    int64_t near = 0, most = FEW_IDLE * set->shared, dropped = 0;
    for (int64_t i = set->intercepts; i < set->count; i++) {
        const int32_t v = set->variable[i];
        const double own = tightness[lg_leader_of(set, v)];
        n->marks[v] = !is_idle(n, v);
        negated[near] = -own;
        near += !n->marks[v] && own > IDLE && own <= 1;
        most += n->marks[v];
    }
    const double least = near > most ? -lg_select_smallest(negated, near, most) : IDLE;
    for (int64_t i = set->intercepts; i < set->count; i++) {
        const int32_t v = set->variable[i];
        n->marks[v] |= tightness[lg_leader_of(set, v)] > least;
        dropped += !n->marks[v];
    }
    return dropped;
}

bool lg_trim_anchors(lg_newton *n) {
    lg_variables *set = &n->set;
    lg_points *points = &n->anchors;
    const lg_matrix old = points->w;
    double *room = lg_host_room(&n->pool, &n->ends_room, old.rows, sizeof *room);
    if (!room || n->references.duals.cols == 0) {
        return room != NULL;
    }
    const int64_t idle = mark_members(n, room);
    if (idle * FEW_IDLE <= old.rows) {
        return true;
    }
    const int32_t *variables = memcpy(room, set->variable, (size_t)old.rows * sizeof *variables);
    lg_thin_variables(set, n->marks);
    points->w = lg_dense(old.data, set->count, old.cols);
    points->linear = lg_dense(points->linear.data, set->count, old.cols);
    points->bends.data = NULL;
    double *to = old.data;
    for (int64_t j = 0; j < old.cols; j++) {
        for (int64_t i = 0; i < old.rows; i++) {
            if (i < set->intercepts || n->marks[variables[i]]) {
                *to++ = lg_column(old, j)[i];
            } else {
                n->now.w[variables[i]] = n->now.rate[variables[i]] = 0;
            }
        }
    }
    return true;
}
