#include "api/groups.h"

#define REFUSE(...) lg_fail(&call->job.error, LASSOGRID_INVALID, __VA_ARGS__)

bool lg_refuse_groups(lg_call *call, const char *what) {
    return !lg_has_groups(&call->options) ||
           REFUSE("%s cannot be used with %s", what,
                  call->options.feature_groups ? "feature_groups" : "joint");
}

static bool has_bounds(const lassogrid_options *options, int64_t cols) {
    bool found = false;
    for (int64_t j = 0; j < cols; j++) {
        found = found || (options->lower && isfinite(options->lower[j])) ||
                (options->upper && isfinite(options->upper[j]));
    }
    return found;
}

/* A group has one factor, but any of its features may be excluded. */
static bool weigh_group(lg_call *call, const lg_groups *groups, int64_t group) {
    const double *given = call->options.penalty_factor;
    const double root = sqrt((double)lg_group_size(groups, group));
    int32_t first = -1;
    for (int64_t at = groups->start[group]; at < groups->start[group + 1]; at++) {
        const int32_t j = groups->features[at];
        call->group_factors[j] = root * (given ? given[j] : 1);
        if (given && isfinite(given[j])) {
            first = first < 0 ? j : first;
            if (given[j] != given[first]) {
                return REFUSE("columns %d and %d are in one group, but their penalty factors are "
                              "%g and %g; a group has one factor",
                              first, j, given[first], given[j]);
            }
        }
    }
    return true;
}

static bool weigh_groups(lg_call *call, int64_t cols) {
    lassogrid_options *options = &call->options;
    lg_groups groups;
    bool going = lg_find_groups(&groups, options->feature_groups, cols, &call->job.error) &&
                 (call->group_factors = lg_allocate(&call->job.error, cols, sizeof(double)));
    for (int64_t group = 0; going && group < groups.count; group++) {
        going = weigh_group(call, &groups, group);
    }
    if (groups.count == cols) {
        options->feature_groups = NULL;
    } else {
        options->penalty_factor = call->group_factors;
    }
    lg_free_groups(&groups);
    return going;
}

bool lg_take_groups(lg_call *call, const lassogrid_matrix *x, const lassogrid_matrix *y) {
    lassogrid_options *options = &call->options;
    if (options->joint && options->family == LASSOGRID_COX) {
        return REFUSE("joint is for several targets or classes, and the cox family has neither");
    }
    if (options->joint && y->cols > LASSOGRID_MAX_OUTPUTS) {
        return REFUSE("y has %ld columns; the limit with joint is %d", y->cols,
                      LASSOGRID_MAX_OUTPUTS);
    }
    options->joint = options->joint && (y->cols > 1 || options->family == LASSOGRID_MULTINOMIAL);
    if (options->feature_groups && !weigh_groups(call, x->cols)) {
        return false;
    }
    return !lg_has_groups(options) ||
           ((!has_bounds(options, x->cols) || lg_refuse_groups(call, "bounds")) &&
            (!options->radii || lg_refuse_groups(call, "radii")) &&
            (options->solver == LASSOGRID_SOLVER_AUTO || lg_refuse_groups(call, "solver fista")));
}
