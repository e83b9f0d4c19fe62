#include "solvers/newton/condensed.h"

#include "problem/kinks.h"

enum { MOST_TRIES = 6 }; /* eliminations for one solve; after that, wrong signs are cut off */
static const double OPEN_IN_PART = 400; /* weights, when a window is planned for this route */

static int64_t count_open(const lg_quadratic *q) {
    int64_t open = 0;
    for (int64_t v = 0; v < q->count; v++) {
        open += q->signs[v] == 0;
    }
    return open;
}

/* Wrong signs and new members call for several eliminations, unless the anchors have shown them.
 * Before the first plan, the fill is only a hope. */
double lg_condensed_nanoseconds(const lg_condensed *c, const lg_variables *set,
                                const lg_quadratic *q, double entries, int64_t anchors,
                                int64_t answers, bool may_split) {
    lg_backend *backend = set->pool.backend;
    const double count = (double)lg_count_term_variables(set), rows = (double)set->loss->length;
    const double all = (double)count_open(q), most = OPEN_IN_PART + (double)c->core / 3;
    const double parts = may_split ? lg_max(1, all / most) : 1, open = all / parts;
    const double growth = c->settled > 0 ? (count - all) / (double)c->settled : 0;
    const double left = open + (c->settled > 0 ? growth * (double)c->core : 0.05 * count);
    const double listed = 2 * (entries + rows) + LG_MOST_FILL * count;
    const double bytes = 32 * (listed + left * left), small = 32e6;
    const double held = (double)(c->elimination.room.capacity + 2 * c->rest_room.capacity);
    if (listed > INT32_MAX ||
        (bytes > small && bytes > held + (double)backend->ops->available(backend))) {
        return INFINITY;
    }
    const double work = lg_max(growth * c->elimination.work, 0.5 * entries * entries / rows);
    const double sparse = 2e4 + 3 * work + 20 * (entries + rows) + 150 * count;
    const double dense = left * left * (3 + 0.005 * left) + 0.02 * open * open * open;
    const double each = 0.08 * left * left + 20 * count + sqrt(count * work);
    const double times = (anchors > 1 ? 4 : 1.7) * (c->settled > 0 ? 1 : 2);
    return parts * times * (sparse + dense) + (double)(4 * anchors + answers) * each;
}

static void copy_weight(lg_quadratic *to, int64_t i, const lg_quadratic *from, int64_t j) {
    to->penalties[i] = from->penalties[j];
    to->start[i] = from->start[j];
    to->shifts[i] = from->shifts[j];
    to->ranks[i] = from->ranks[j];
    to->signs[i] = from->signs[j];
}

bool lg_plan_condensed(lg_condensed *c, const lg_variables *set, const lg_quadratic *q) {
    lg_quadratic *whole = &c->whole;
    c->set = set;
    if (!lg_find_terms(&c->elimination, q->pool, set) ||
        !lg_open_quadratic(whole, q->pool, c->elimination.count)) {
        return false;
    }
    for (int64_t v = 0; v < q->count; v++) {
        copy_weight(whole, v, q, v);
    }
    for (int64_t v = q->count; v < whole->count; v++) {
        lg_place_weight(whole, v, lg_penalty_of_variable(set, set->total), 0, 0);
        whole->shifts[v] = whole->ranks[v] = 0;
    }
    c->is_eliminated = false;
    c->is_planned = lg_plan_elimination(&c->elimination, q->pool, whole->signs);
    const int64_t open = count_open(q);
    c->settled = whole->count - open;
    c->core = c->elimination.left - open;
    return c->is_planned;
}

static bool eliminate(lg_condensed *c, const lg_quadratic *q) {
    lg_elimination *e = &c->elimination;
    lg_quadratic *rest = &c->rest;
    /* These intercepts are not the model's, so they cannot be held. */
    for (int64_t v = 0; v < q->count; v++) {
        c->whole.shifts[v] = v < c->set->intercepts ? 0 : q->shifts[v];
    }
    while (!c->is_eliminated) {
        if (!(c->is_planned || lg_plan_elimination(e, q->pool, c->whole.signs))) {
            return false;
        }
        rest->hessian = lg_device_room(q->pool, &c->rest_room, e->left, e->left);
        if (!lg_open_quadratic(rest, q->pool, e->left) || !lg_healthy(q->pool->backend)) {
            return false;
        }
        c->is_planned = false;
        c->is_eliminated = lg_take_out(e, q->pool, c->whole.shifts, lg_least_settled_pivot(q),
                                       c->whole.signs, rest->hessian);
    }
    q->pool->backend->ops->mirror(q->pool->backend, rest->hessian, 0);
    for (int64_t place = 0; place < e->left; place++) {
        copy_weight(rest, place, &c->whole, e->variable[place]);
    }
    rest->curvature = q->curvature;
    rest->scale = q->scale;
    rest->least_pivot = q->least_pivot;
    return true;
}

static lg_matrix bundle_of(lg_matrix m, int64_t first) {
    return lg_columns(m, first, lg_imin(LG_LANES, m.cols - first));
}

/* Leaves one bundle's sides in its lines, and the rest's linear terms and lagged weights. */
static void reduce(const lg_condensed *c, const double *lambdas, lg_matrix linear, lg_matrix w,
                   lg_lanes *lines, lg_matrix rest_linear, lg_matrix rest_w) {
    const lg_elimination *e = &c->elimination;
    lg_place_sides(e, c->set, linear, lines);
    for (int64_t v = 0; v < w.rows; v++) {
        for (int64_t l = 0; e->place[v] >= e->left && l < w.cols; l++) {
            lines[e->place[v]][l] += lg_settled_side(&c->whole, v, lambdas[l], lg_column(w, l)[v]);
        }
    }
    lg_reduce_sides(e, lines);
    for (int64_t place = 0; place < e->left; place++) {
        const int32_t v = e->variable[place];
        for (int64_t l = 0; l < w.cols; l++) {
            lg_column(rest_linear, l)[place] = lines[place][l];
            lg_column(rest_w, l)[place] = v < w.rows ? lg_column(w, l)[v] : 0;
        }
    }
}

/* Cuts off the eliminated weights that have left their pieces, and opens them. */
static void complete(lg_condensed *c, lg_matrix rest_w, const int8_t *signs, lg_lanes *lines) {
    const lg_elimination *e = &c->elimination;
    for (int64_t place = 0; place < e->left; place++) {
        for (int64_t l = 0; l < rest_w.cols; l++) {
            lines[place][l] = lg_column(rest_w, l)[place];
        }
        c->whole.signs[e->variable[place]] = c->rest.signs[place];
    }
    lg_complete_solutions(e, lines);
    for (int64_t place = e->left; place < e->count; place++) {
        const int32_t v = e->variable[place];
        const lg_interval piece = lg_smooth_interval(c->whole.penalties[v], signs[v]);
        for (int64_t l = 0; l < rest_w.cols; l++) {
            if (lines[place][l] < piece.low || lines[place][l] > piece.high) {
                lines[place][l] = lines[place][l] < piece.low ? piece.low : piece.high;
                c->whole.signs[v] = 0;
                c->is_eliminated = false;
            }
        }
    }
}

/* Returns the solutions' lines, bundle after bundle, or NULL on failure. */
static lg_lanes *solve_once(lg_condensed *c, const double *lambdas, lg_matrix linear, lg_matrix w) {
    const int64_t count = c->elimination.count, left = c->elimination.left;
    const int64_t values = count * lg_round_up(w.cols, LG_LANES);
    double *room =
        lg_host_room(c->whole.pool, &c->side_room, values + 2 * left * w.cols + count, 8);
    if (!room) {
        return NULL;
    }
    const lg_matrix rest_linear = lg_dense(room + values, left, w.cols);
    const lg_matrix rest_w = lg_dense(lg_column(rest_linear, w.cols), left, w.cols);
    const int8_t *signs = memcpy(lg_column(rest_w, w.cols), c->whole.signs, (size_t)count);
    for (int64_t j = 0; j < w.cols; j += LG_LANES) {
        reduce(c, lambdas + j, bundle_of(linear, j), bundle_of(w, j),
               (lg_lanes *)(room + j * count), bundle_of(rest_linear, j), bundle_of(rest_w, j));
    }
    if (!lg_solve_quadratic(&c->rest, lambdas, rest_linear, rest_w)) {
        return NULL;
    }
    for (int64_t j = 0; j < w.cols; j += LG_LANES) {
        complete(c, bundle_of(rest_w, j), signs, (lg_lanes *)(room + j * count));
    }
    int64_t strays = 0;
    for (int64_t v = 0; v < count; v++) {
        strays += signs[v] != c->whole.signs[v];
    }
    for (int64_t v = 0; lg_are_few_strays(strays, c->settled) && v < count; v++) {
        c->whole.start[v] = room[c->elimination.place[v] * LG_LANES];
    }
    return (lg_lanes *)room;
}

bool lg_solve_condensed(lg_condensed *c, const lg_quadratic *q, const double *lambdas,
                        lg_matrix linear, lg_matrix w) {
    lg_lanes *lines = NULL;
    for (int tries = 0; tries < MOST_TRIES && !(lines && c->is_eliminated); tries++) {
        lines = c->is_eliminated || eliminate(c, q) ? solve_once(c, lambdas, linear, w) : NULL;
        if (!lines) {
            return false;
        }
    }
    for (int64_t j = 0; j < w.cols; j += LG_LANES, lines += c->elimination.count) {
        lg_take_solutions(&c->elimination, c->set, lines, bundle_of(w, j));
    }
    return true;
}
