/* The check of groups outside the working set. A group's tightness is kept at its leader. */
#include "solvers/newton/state.h"

/* Over the outputs that one leader speaks for. */
LG_VECTORISED static void sum_squares(const lg_variables *set, const double *gradient,
                                      const double *slope, double fall, double *restrict out) {
    const int64_t cols = set->problem->cols;
    memset(out, 0, (size_t)cols * sizeof *out);
    for (int64_t first = 0; first < set->shared * cols; first += cols) {
        for (int64_t j = 0; j < cols; j++) {
            const double pull = gradient[first + j] + fall * slope[first + j];
            out[j] += pull * pull;
        }
    }
}

void lg_tighten_groups(lg_newton *n, const double *gradient, const double *slope, double fall,
                       double inverse, double *tightness) {
    const lg_variables *set = &n->set;
    const lg_groups *groups = &set->groups;
    const int64_t cols = n->problem->cols;
    const double *l1 = n->problem->penalty;
    double *squares = lg_host_room(&n->pool, &n->references.list_room, cols, sizeof *squares);
    for (int64_t first = 0; squares && first < set->total; first += set->shared * cols) {
        sum_squares(set, gradient + first, slope + first, fall, squares);
        for (int64_t j = 0; j < cols; j++) {
            squares[j] = l1[j] > 0 ? squares[j] / (l1[j] * l1[j]) : 0;
        }
        for (int64_t group = 0; group < groups->count; group++) {
            double sum = 0, *own = tightness + first + set->leaders[group];
            for (int64_t at = groups->start[group]; at < groups->start[group + 1]; at++) {
                sum += squares[groups->features[at]];
            }
            *own = lg_max(*own, inverse * sqrt(sum));
        }
    }
}

/* Lists the features of the outside groups that the margin does not clear. */
static int64_t list_near(const lg_newton *n, int64_t first, double margin, int32_t *near) {
    const lg_groups *groups = &n->set.groups;
    const double *l1 = n->problem->penalty;
    int64_t count = 0;
    for (int64_t group = 0; group < groups->count; group++) {
        const int32_t leader = n->set.leaders[group],
                      *features = groups->features + groups->start[group];
        const int64_t size = lg_group_size(groups, group);
        if (n->set.slot[first + leader] >= 0 || !(l1[leader] > 0 && l1[leader] < LG_EXCLUDED)) {
            continue;
        }
        double reach = 0;
        for (int64_t i = 0; i < size; i++) {
            reach += 1 / (l1[features[i]] * l1[features[i]]);
        }
        if (!(1 - n->references.tightness[first + leader] > margin * sqrt(reach))) {
            memcpy(near + count, features, (size_t)size * sizeof *near);
            count += size;
        }
    }
    return count;
}

/* Each listed feature's squared gradient, summed over a point's outputs. */
LG_VECTORISED static void sum_outputs(lg_matrix gradients, double *restrict out) {
    memset(out, 0, (size_t)gradients.rows * sizeof *out);
    for (int64_t k = 0; k < gradients.cols; k++) {
        const double *g = lg_column(gradients, k);
        for (int64_t i = 0; i < gradients.rows; i++) {
            out[i] += g[i] * g[i];
        }
    }
}

bool lg_check_near_groups(lg_newton *n, const lg_points *points, int64_t output, double margin) {
    lg_references *r = &n->references;
    const lg_groups *groups = &n->set.groups;
    lg_design *design = n->problem->design;
    const int64_t first = output * design->cols, shared = n->set.shared;
    double *squares = lg_host_room(&n->pool, &r->list_room, design->cols, 8 + sizeof(int32_t));
    int32_t *near = squares ? (int32_t *)(squares + design->cols) : NULL;
    const int64_t count = near ? list_near(n, first, margin, near) : 0;
    if (count == 0) {
        return false;
    }
    const lg_matrix duals = shared > 1
                                ? lg_by_output(&n->loss, points->duals)
                                : lg_rows(points->duals, output * design->rows, design->rows);
    const lg_matrix room = lg_device_room(&n->pool, &r->near_room, count, duals.cols);
    design->ops->correlate(design, near, duals, room);
    const lg_matrix gradients = lg_host_view(&n->pool, &r->near_view, room);
    bool found = false;
    for (int64_t j = 0; gradients.data && j < points->count; j++) {
        sum_outputs(lg_columns(gradients, j * shared, shared), squares);
        for (int64_t at = 0; at < count;) {
            const int32_t group = groups->of[near[at]];
            double sum = 0, *own = r->tightness + first + n->set.leaders[group];
            for (const int64_t end = at + lg_group_size(groups, group); at < end; at++) {
                sum += squares[at] / pow(n->problem->penalty[near[at]], 2);
            }
            if (sum > pow(points->lambdas[j], 2)) {
                *own = lg_max(*own, sqrt(sum) / points->lambdas[j]);
                found = true;
            }
        }
    }
    return found;
}
