#include "api/dispatch.h"

#include "api/check.h"
#include "api/footprint.h"
#include "api/groups.h"
#include "backend/select.h"
#include "design/local.h"
#include "selection/outcomes.h"
#include "solvers/grid/grid.h"

void lg_open_call(lg_call *call, const lassogrid_options *options) {
    const double now = lg_seconds();
    *call = (lg_call){.options = options ? *options : lassogrid_default_options(),
                      .admits = lg_ridge_fits};
    options = &call->options;
    call->job = (lg_job){.progress = &call->progress,
                         .report = options->progress,
                         .report_context = options->progress_context,
                         .last_report = now,
                         .ledger = options->ledger,
                         .phase_began = now};
    call->threads = options->threads ? options->threads : lg_default_threads();
}

lg_backend_config lg_call_config(lg_call *call) {
    return (lg_backend_config){.threads = call->threads,
                               .memory = call->options.memory,
                               .error = &call->job.error,
                               .poll = lg_report_progress,
                               .poll_context = &call->job,
                               .restaged = call->sweeps > call->size.targets ? &call->x : NULL};
}

/* Nothing after this sees a Gaussian offset. */
static bool take_y(lg_call *call) {
    lassogrid_options *options = &call->options;
    lassogrid_matrix *y = &call->given_y;
    lassogrid_error *error = &call->job.error;
    const double bytes = 8 * (double)y->rows * (double)y->cols;
    if (y->cols > 1 &&
        (options->family == LASSOGRID_MULTINOMIAL || options->family == LASSOGRID_COX)) {
        return lg_fail(error, LASSOGRID_INVALID, "y has %ld columns, but the %s family takes one",
                       y->cols, lassogrid_family_name(options->family));
    }
    if (options->family != LASSOGRID_GAUSSIAN || !options->offset) {
        return true;
    }
    if (y->cols > 1 && options->memory > 0 && bytes > (double)options->memory) {
        return lg_fail(error, LASSOGRID_NO_MEMORY,
                       "with an offset, y is copied, which needs %.1f MiB, but memory is %.1f MiB",
                       bytes / 0x1p20, (double)options->memory / 0x1p20);
    }
    call->offset_y = lg_take_off_offset(y, options->offset, error);
    *y = lg_view_of(lg_dense(call->offset_y, y->rows, y->cols));
    options->offset = NULL;
    return call->offset_y != NULL;
}

bool lg_refuse_families(lg_call *call, const char *what) {
    return call->options.family == LASSOGRID_GAUSSIAN
               ? lg_refuse_groups(call, what)
               : lg_fail(&call->job.error, LASSOGRID_INVALID,
                         "%s is for the gaussian family, not for %s", what,
                         lassogrid_family_name(call->options.family));
}

bool lg_begin_call(lg_call *call, const lassogrid_matrix *x, const lassogrid_matrix *y,
                   const lassogrid_options *options) {
    lg_open_call(call, options);
    options = &call->options;
    if (!lg_check_data(x, y, &call->job.error) || !lg_check_options(options, x, &call->job.error) ||
        !lg_take_groups(call, x, y)) {
        return false;
    }
    call->sweeps = y->cols;
    call->most_nonzeros = options->max_nonzeros;
    call->progress.total = options->n_lambdas * lg_count_models(options, y);
    const bool held_back = options->lower || options->upper || options->max_nonzeros < x->cols;
    call->size =
        (lg_job_size){x->rows,
                      x->cols,
                      y->cols,
                      lg_traits_of(x).entries,
                      lg_grid_depth(options, x),
                      .stored = lg_traits_of(x).is_serial,
                      .held_back = held_back,
                      .is_lone = options->n_lambdas == 1 && options->l1_ratio > 0 &&
                                 !options->radii && !lg_is_curved(options) && y->cols == 1};
    call->x = *x;
    call->given_y = *y;
    call->y = &call->given_y;
    const char *home = x->device ? x->device : y->device;
    const bool is_home = lg_check_home(home, options->device, &call->job.error);
    call->options.device = home ? home : options->device;
    return is_home && lg_attach_reader(&call->reader, &call->x, &call->job.error) &&
           lg_attach_reader(&call->reader, &call->given_y, &call->job.error) && take_y(call);
}

/* Streams X if it must. A GPU that was not asked for is left to the CPU where X is wide, since the
 * many passes over that would go at the speed of the bus. */
static bool run_streamed(lg_call *call, int threads, bool is_optional, bool (*body)(void *context),
                         void *context) {
    lassogrid_matrix *x = &call->x;
    const int64_t memory = call->options.memory;
    if (!lg_must_stream(x, memory, call->backend)) {
        return lg_with_crew(threads, body, context);
    }
    if (is_optional && x->cols > x->rows) {
        return lg_fail(&call->job.error, LASSOGRID_NO_MEMORY, "X is too large for the card");
    }
    lg_local local;
    const bool is_open = lg_open_local(&local, x, memory, &call->job.error);
    *x = lg_streamed(&local);
    call->size.stored = true;
    const bool done = is_open && lg_with_crew(threads, body, context);
    *x = local.mapped.x;
    lg_close_local(&local);
    call->size.stored = false;
    return done;
}

static bool run_on(lg_call *call, lg_device device, bool is_optional, bool (*body)(void *context),
                   void *context) {
    call->progress.finished = call->job.rounds = 0;
    call->progress.is_relied_on = false;
    call->backend = lg_open_backend(device, lg_call_config(call));
    if (!call->backend) {
        return false;
    }
    const double values =
        (double)call->sweeps * (call->size.values + 8 * (double)call->options.n_lambdas);
    const bool alone = values < LG_FEWEST_VALUES_TO_SHARE;
    const bool done = run_streamed(call, alone ? 1 : call->threads, is_optional, body, context);
    call->backend->ops->close(call->backend);
    lg_close_reader(&call->reader, &call->job.error);
    return done && call->reader.error.status == LASSOGRID_OK;
}

/* Records a failure if the GPU is wanted and there, but cannot be used. */
static bool picks_gpu(lg_call *call, bool started) {
    const double least = call->least_gpu_flops
                             ? call->least_gpu_flops(call, started)
                             : lg_least_gpu_flops(call->threads, &call->size, call->sweeps,
                                                  call->most_nonzeros, started);
    return isfinite(least) && lg_gpu_flops(call->options.node_rank, &call->job.error) > least;
}

bool lassogrid_starts_gpu(const lassogrid_matrix *x, const lassogrid_matrix *y,
                          const lassogrid_options *options) {
    lg_call call;
    const bool starts =
        lg_begin_call(&call, x, y, options) && (x->device || y->device || picks_gpu(&call, false));
    lg_end_call(&call, NULL);
    return starts;
}

bool lg_run_call(lg_call *call, bool (*body)(void *context), void *context) {
    lassogrid_error *error = &call->job.error;
    lg_device device;
    if (!lg_parse_device(call->options.device, &device, error)) {
        return false;
    }
    device.index = device.wraps ? call->options.node_rank : device.index;
    if (device.kind != LG_DEVICE_AUTO) {
        return run_on(call, device, false, body, context);
    }
    if (picks_gpu(call, lg_has_started_gpu()) &&
        run_on(call, (lg_device){LG_DEVICE_CUDA, device.index, true}, true, body, context)) {
        return true;
    }
    if (error->status != LASSOGRID_OK) {
        if ((error->status != LASSOGRID_DEVICE && error->status != LASSOGRID_NO_MEMORY) ||
            call->progress.is_relied_on) {
            return false;
        }
        lg_record_failure(&call->note, LASSOGRID_OK, "the CPU ran this, as the GPU could not: %s",
                          error->message);
        *error = (lassogrid_error){0};
    }
    return run_on(call, (lg_device){.kind = LG_DEVICE_CPU}, false, body, context);
}

lassogrid_status lg_end_call(lg_call *call, lassogrid_error *error) {
    lg_close_reader(&call->reader, &call->job.error);
    free(call->offset_y);
    free(call->group_factors);
    call->offset_y = call->group_factors = NULL;
    if (error) {
        *error = call->job.error.status != LASSOGRID_OK ? call->job.error : call->note;
    }
    return call->job.error.status;
}
