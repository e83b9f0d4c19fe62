/* lassogrid_subset. */
#include "api/check.h"
#include "api/dispatch.h"
#include "api/footprint.h"
#include "backend/select.h"
#include "solvers/subset/subsets.h"

#define REFUSE(...) lg_fail(error, LASSOGRID_INVALID, __VA_ARGS__)

/* From so many on, a search keeps threads busy however few the values. */
enum { FEWEST_COLUMNS_TO_SHARE = 28 };

typedef struct {
    lg_call call;
    lassogrid_subsets *subsets;
} arguments;

static bool check_features(const lassogrid_options *options, int64_t cols, lassogrid_error *error) {
    for (int64_t j = 0; j < cols; j++) {
        const double factor = options->penalty_factor ? options->penalty_factor[j] : 1;
        if (factor != 1 && factor != INFINITY) {
            return REFUSE("penalty_factor[%ld] is %g; for subsets it must be 1, or infinity to "
                          "exclude the column",
                          j, factor);
        }
        if ((options->lower && isfinite(options->lower[j])) ||
            (options->upper && isfinite(options->upper[j]))) {
            return REFUSE("lower or upper bounds column %ld, but subsets take no bounds", j);
        }
    }
    return true;
}

static bool check_subset(const lg_call *call, const lassogrid_matrix *y, lassogrid_error *error) {
    const lassogrid_options *options = &call->options;
    lg_device device;
    if (!lg_parse_device(options->device, &device, error)) {
        return false;
    }
    if (call->x.device || y->device) {
        return REFUSE("the data is on %s, but subsets run only on the CPU", options->device);
    }
    if (device.kind == LG_DEVICE_CUDA) {
        return REFUSE("device is \"%s\", but subsets run only on the CPU", options->device);
    }
    const bool is_split = lg_traits_of(&call->x).is_remote;
    if (is_split || options->memory > 0) {
        return REFUSE("%s, but subsets need all of X in memory",
                      is_split ? "X is split across ranks" : "memory is set");
    }
    if (call->y->cols != 1) {
        return REFUSE("y has %ld columns, but subsets take one", call->y->cols);
    }
    if (options->l1_ratio != 1 || options->radii || options->max_nonzeros != INT64_MAX) {
        return REFUSE("%s is set, but does not apply to subsets", options->radii ? "radii"
                                                                  : options->l1_ratio != 1
                                                                      ? "l1_ratio"
                                                                      : "max_nonzeros");
    }
    if (options->max_size < 0 || lg_imin(options->max_size, call->x.cols) > LG_MAX_SUBSET) {
        return REFUSE("max_size is %ld; it must be from 1 to %d, or 0 for the default",
                      options->max_size, LG_MAX_SUBSET);
    }
    if (!(options->time_limit >= 0)) {
        return REFUSE("time_limit is %g; it must not be negative", options->time_limit);
    }
    return check_features(options, call->x.cols, error);
}

static bool search(void *context) {
    arguments *a = context;
    a->subsets = lg_find_subsets(&a->call);
    return a->subsets != NULL;
}

static void run(arguments *a) {
    lg_call *call = &a->call;
    if (call->size.values < LG_FEWEST_VALUES_TO_SHARE && call->x.cols < FEWEST_COLUMNS_TO_SHARE) {
        call->threads = 1;
    }
    const lg_device cpu = {.kind = LG_DEVICE_CPU};
    call->backend = lg_subset_fits(call) ? lg_open_backend(cpu, lg_call_config(call)) : NULL;
    if (call->backend) {
        lg_with_crew(call->threads, search, a);
        call->backend->ops->close(call->backend);
    }
}

lassogrid_status lassogrid_subset(const lassogrid_matrix *x, const lassogrid_matrix *y,
                                  const lassogrid_options *options, lassogrid_subsets **subsets,
                                  lassogrid_error *error) {
    arguments a = {0};
    lassogrid_error *failure = &a.call.job.error;
    if (lg_check_given(subsets, "subsets", failure)) {
        if (lg_begin_call(&a.call, x, y, options) && lg_refuse_families(&a.call, "subset") &&
            check_subset(&a.call, y, failure)) {
            run(&a);
        }
        *subsets = a.subsets;
    }
    return lg_end_call(&a.call, error);
}
