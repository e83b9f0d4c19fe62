/* lassogrid_path and its baseline. */
#include "api/dispatch.h"
#include "api/footprint.h"
#include "selection/targets/targets.h"
#include "solvers/path/paths.h"

#include <string.h>

typedef struct {
    lg_call call;
    int64_t stretches;
    lassogrid_result **results;
} arguments;

static bool solve(void *context) {
    arguments *a = context;
    return a->call.least_gpu_flops ? lg_solve_many_paths(&a->call, a->results)
                                   : lg_solve_paths(&a->call, a->stretches, a->results);
}

static lassogrid_status answer(bool plain, const lassogrid_matrix *x, const lassogrid_matrix *y,
                               const lassogrid_options *options, lassogrid_result **result,
                               lassogrid_error *error) {
    arguments a = {.results = result};
    const bool valid = lg_begin_call(&a.call, x, y, options);
    if (!result) {
        lg_record_failure(&a.call.job.error, LASSOGRID_INVALID, "result is NULL");
    } else if (valid && (!plain || lg_refuse_families(&a.call, "plain FISTA"))) {
        const int64_t models = lg_count_models(&a.call.options, y);
        memset(result, 0, (size_t)models * sizeof(lassogrid_result *));
        a.call.plain = plain;
        a.stretches = lg_path_fits(&a.call) ? lg_count_stretches(&a.call) : 0;
        if (a.stretches == 1 && !lg_solves_targets_apart(&a.call)) {
            a.call.least_gpu_flops = lg_least_gpu_flops_for_targets;
        }
        if (a.call.job.error.status == LASSOGRID_OK) {
            lg_run_call(&a.call, solve, &a);
        }
        for (int64_t i = 0; a.call.job.error.status != LASSOGRID_OK && i < models; i++) {
            lassogrid_result_free(result[i]);
            result[i] = NULL;
        }
    } else {
        *result = NULL;
    }
    return lg_end_call(&a.call, error);
}

lassogrid_status lassogrid_path(const lassogrid_matrix *x, const lassogrid_matrix *y,
                                const lassogrid_options *options, lassogrid_result **result,
                                lassogrid_error *error) {
    return answer(false, x, y, options, result, error);
}

lassogrid_status lassogrid_plain_path(const lassogrid_matrix *x, const lassogrid_matrix *y,
                                      const lassogrid_options *options, lassogrid_result **result,
                                      lassogrid_error *error) {
    return answer(true, x, y, options, result, error);
}
