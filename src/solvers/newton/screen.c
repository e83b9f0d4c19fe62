/* The check of the variables outside the working set. Columns have norm 1, so no gradient differs
 * between two dual points by more than their distance. */
#include "base/order.h"
#include "solvers/newton/state.h"

/* With a violator come those within this share of their penalties. */
static const double NEARLY = 0.97;
/* Members whose square is so many times the columns have a Hessian that costs less than a pass. */
static const double PASS_SHARE = 6;
enum { FEWEST_ADMITTED = 64, FEWEST_REFERENCES = 4 };
/* Groups of dense columns soon make a dear Hessian, so those count by their features. */
enum { FEWEST_GROUPS = 3, FEWEST_IN_GROUPS = 40 };

lg_blend lg_blend_at(const double *lambdas, int64_t count, double lambda) {
    int32_t to = count > 1;
    while (to + 1 < count && lambdas[to] > lambda) {
        to++;
    }
    const int32_t from = to - (count > 1);
    const double t = from < to ? (lambdas[from] - lambda) / (lambdas[from] - lambdas[to]) : 0;
    return (lg_blend){from, to, lg_max(0, lg_min(1, t))};
}

static lg_matrix block_of(const lg_newton *n, lg_matrix m, int64_t output) {
    return lg_rows(m, output * n->problem->rows, n->problem->rows);
}

LG_VECTORISED static void tighten_output(const lg_problem *problem, const double *restrict g,
                                         const double *restrict slope, double fall, double inverse,
                                         double *restrict tightness) {
    const double *restrict lower = problem->lower, *restrict upper = problem->upper;
    const double *restrict penalty = problem->penalty;
    for (int64_t j = 0; j < problem->cols; j++) {
        const double at = g[j] + fall * slope[j];
        const double pull =
            lower ? lg_pull((lg_penalty){.lower = lower[j], upper[j]}, at) : fabs(at);
        tightness[j] = lg_max(tightness[j], penalty[j] > 0 ? pull * inverse / penalty[j] : 0);
    }
}

void lg_tighten(lg_newton *n, const double *gradient, const double *slope, double fall,
                double inverse, double *tightness) {
    if (n->set.has_groups) {
        lg_tighten_groups(n, gradient, slope, fall, inverse, tightness);
        return;
    }
    for (int64_t first = 0; first < n->set.total; first += n->problem->cols) {
        tighten_output(n->problem, gradient + first, slope + first, fall, inverse,
                       tightness + first);
    }
}

bool lg_refer_to(lg_newton *n, const lg_points *points) {
    lg_references *r = &n->references;
    lg_backend *backend = n->pool.backend;
    lg_design *design = n->problem->design;
    const int64_t total = n->set.total, outputs = n->loss.rows.outputs;
    const int64_t count =
        lg_imin(points->count, lg_imax(FEWEST_REFERENCES, LG_MOST_REFERENCES / outputs));
    lg_enter_phase(n->job, LASSOGRID_PHASE_SCREEN);
    const lg_matrix gradients =
        lg_dense(lg_device_room(&n->pool, &r->gradient_room, total, count).data, total, count);
    r->duals = lg_fit_room(&n->pool, &r->dual_room, &n->loss, count);
    r->tightness = lg_host_room(&n->pool, &r->tightness_room, total, sizeof(double));
    int32_t picks[LG_MOST_REFERENCES];
    for (int64_t i = 0; i < count; i++) {
        picks[i] = (int32_t)(i * (points->count - 1) / lg_imax(1, count - 1));
        r->lambdas[i] = points->lambdas[picks[i]];
    }
    backend->ops->gather(backend, r->duals, points->duals, NULL, picks);
    if (n->loss.linear && n->set.count == n->set.intercepts && points->lambdas[0] == 0) {
        r->gradients = lg_dense(n->loss.linear, total, 1);
    } else {
        design->ops->correlate(design, NULL, lg_by_output(&n->loss, r->duals),
                               lg_by_output(&n->loss, gradients));
        r->gradients = lg_host_view(&n->pool, &r->view_room, gradients);
    }
    if (lg_poll(backend)) {
        memset(r->tightness, 0, (size_t)total * sizeof(double));
    }
    for (int64_t i = 0; i < count && lg_healthy(backend); i++) {
        const double *g = lg_column(r->gradients, i);
        lg_tighten(n, g, g, 0, r->lambdas[i] > 0 ? 1 / r->lambdas[i] : 1, r->tightness);
    }
    return lg_healthy(backend);
}

/* They join in their own order, and of those that tie for the last place, the first. */
void lg_admit_tightest(lg_newton *n, const double *tightness, double threshold, int64_t most) {
    const int64_t total = n->set.total;
    double *values = lg_host_room(&n->pool, &n->references.pick_room, total, 8 + sizeof(int32_t));
    if (!values) {
        return;
    }
    int32_t *picks = (int32_t *)(values + total);
    int64_t count = 0;
    for (int32_t v = 0; v < total; v++) {
        if (tightness[v] > threshold && n->set.slot[v] < 0) {
            values[count] = -tightness[v];
            picks[count++] = v;
        }
    }
    const double last = count > most ? -lg_select_smallest(values, count, most - 1) : threshold;
    int64_t ties = most;
    for (int64_t i = 0; i < count; i++) {
        ties -= tightness[picks[i]] > last;
    }
    for (int64_t i = 0; i < count; i++) {
        if (tightness[picks[i]] > last || (tightness[picks[i]] == last && ties-- > 0)) {
            lg_add_group(&n->set, picks[i]);
        }
    }
    lg_order_slots(&n->set);
}

/* Where columns are alike, most that pull never enter, and must not bring in yet more. */
int64_t lg_most_admitted(const lg_newton *n) {
    const lg_matrix w = n->anchors.w;
    const int64_t members = lg_count_members(n);
    int64_t active = 0;
    for (int64_t i = 0; i < w.rows; i++) {
        active += lg_column(w, w.cols - 1)[i] != 0;
    }
    const int64_t growth =
        (lg_bears_many(&n->model) ? 4 : 2) * members * active / lg_imax(1, w.rows);
    const int64_t by_pass = n->set.has_groups && !lg_bears_many(&n->model)
                                ? 0
                                : (int64_t)sqrt(PASS_SHARE * (double)n->problem->cols);
    const int64_t fewest =
        n->set.has_groups && lg_traits_of(n->problem->x).has_cheap_blocks
            ? lg_imax(FEWEST_GROUPS, FEWEST_IN_GROUPS * n->set.groups.count / n->problem->cols)
            : FEWEST_ADMITTED;
    return lg_imax(lg_imax(fewest, by_pass), lg_imax(members / 2, growth));
}

/* Takes the points' own gradients of one output's variables that the margin does not clear. A
 * violator's tightness becomes its own. Returns whether there is one. */
static bool check_near(lg_newton *n, const lg_points *points, int64_t output, double margin) {
    lg_references *r = &n->references;
    lg_design *design = n->problem->design;
    const double *penalty = n->problem->penalty;
    double *tightness = r->tightness + output * design->cols;
    const int32_t *slots = n->set.slot + output * design->cols;
    int32_t *near = lg_host_room(&n->pool, &r->list_room, design->cols, sizeof *near), count = 0;
    for (int32_t j = 0; near && j < design->cols; j++) {
        if (!((1 - tightness[j]) * penalty[j] > margin) && slots[j] < 0 && penalty[j] > 0) {
            near[count++] = j;
        }
    }
    if (count == 0) {
        return false;
    }
    const lg_matrix room = lg_device_room(&n->pool, &r->near_room, count, points->count);
    design->ops->correlate(design, near, block_of(n, points->duals, output), room);
    const lg_matrix gradients = lg_host_view(&n->pool, &r->near_view, room);
    bool found = false;
    for (int64_t i = 0; gradients.data && i < count; i++) {
        const lg_penalty p = lg_penalty_of_variable(&n->set, near[i]);
        for (int64_t j = 0; j < points->count; j++) {
            const double pull = lg_pull(p, lg_column(gradients, j)[i]);
            if (pull > points->lambdas[j] * p.l1) {
                tightness[near[i]] = lg_max(tightness[near[i]], pull / (points->lambdas[j] * p.l1));
                found = true;
            }
        }
    }
    return found;
}

bool lg_admit_violators(lg_newton *n, const lg_points *points) {
    const lg_references *r = &n->references;
    bool found = false;
    if (lg_count_outside(n) == 0 || points->lambdas[0] == 0) {
        return false;
    }
    lg_enter_phase(n->job, LASSOGRID_PHASE_SCREEN);
    if (r->duals.cols == 0) {
        const int64_t total = lg_refer_to(n, points) ? n->set.total : 0;
        for (int64_t v = 0; v < total; v++) {
            found |= r->tightness[v] > 1 && n->set.slot[v] < 0;
        }
    } else {
        double margin = 0;
        for (int64_t j = 0; j < points->count; j++) {
            margin = lg_max(margin, sqrt(points->standings[j].sums.distance) / points->lambdas[j]);
        }
        for (int64_t k = 0; k < n->loss.rows.outputs; k += n->set.shared) {
            found |= (n->set.has_groups ? lg_check_near_groups : check_near)(n, points, k, margin);
        }
    }
    if (found) {
        lg_admit_tightest(n, r->tightness, NEARLY, lg_most_admitted(n));
    }
    return found && lg_healthy(n->pool.backend);
}
