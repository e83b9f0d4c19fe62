/* Room for the solutions that are iterated together, as the set changes. */
#include "solvers/newton/state.h"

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

bool lg_trim_anchors(lg_newton *n) {
    lg_variables *set = &n->set;
    lg_points *points = &n->anchors;
    const lg_matrix old = points->w;
    int32_t *variables = lg_host_room(&n->pool, &n->ends_room, old.rows, sizeof *variables);
    if (!variables || n->references.duals.cols == 0) {
        return variables != NULL;
    }
    int64_t idle = 0;
    for (int64_t i = set->intercepts; i < old.rows; i++) {
        const int32_t v = variables[i] = set->variable[i], leader = lg_leader_of(set, v);
        bool stays =
            n->references.tightness[leader] > IDLE || lg_penalty_of_variable(set, v).l1 == 0;
        for (int64_t j = 0; !stays && j < old.cols; j++) {
            stays = lg_column(old, j)[set->slot[leader]] != 0;
        }
        n->marks[v] = stays;
        idle += !stays;
    }
    if (idle * FEW_IDLE <= old.rows) {
        return true;
    }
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
