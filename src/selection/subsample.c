#include "selection/subsample.h"

#include "selection/prediction.h"

#include <stdlib.h>
#include <string.h>

bool lg_begin_subsample(lg_subsample *part, const lassogrid_options *options, int64_t rows,
                        const double *grid, int64_t count, lg_worker *worker) {
    *part =
        (lg_subsample){.worker = worker,
                       .options = *options,
                       .weights = lg_allocate(&worker->job->error, rows + count, sizeof(double))};
    if (!part->weights) {
        return false;
    }
    for (int64_t i = 0; i < rows; i++) {
        part->weights[i] = options->weights ? options->weights[i] : 1;
    }
    part->whole_mass = lg_sample_mass(&(lg_sample){.count = rows}, options->weights);
    part->grid = memcpy(part->weights + rows, grid, (size_t)count * sizeof *grid);
    part->options.weights = part->weights;
    part->options.n_lambdas = count;
    part->options.max_nonzeros = INT64_MAX;
    *(options->radii ? &part->options.radii : &part->options.lambdas) = part->grid;
    return true;
}

bool lg_stage_subsample(lg_subsample *part, const lassogrid_matrix *x, const lassogrid_matrix *y,
                        bool form_gram) {
    const lassogrid_options *options = &part->options;
    if (!lg_stage_problem(&part->problem, part->worker->backend, x, y, options, form_gram)) {
        return false;
    }
    /* A summed loss shrinks with the rows, and the same model needs a penalty that does too. */
    if (options->loss == LASSOGRID_LOSS_SUM && !options->radii && part->whole_mass > 0) {
        for (int64_t i = 0; i < options->n_lambdas; i++) {
            part->grid[i] *= part->problem.mass / part->whole_mass;
        }
    }
    return true;
}

void lg_end_subsample(lg_subsample *part) {
    lg_close_problem(&part->problem);
    free(part->weights);
}

void lg_advise_on_rare_target(const lg_call *call, lassogrid_error *error) {
    if (error->status == LASSOGRID_INVALID && call->options.joint && call->y->cols > 1) {
        const size_t length = strlen(error->message);
        (void)snprintf(error->message + length, sizeof error->message - length,
                       "; leave out the rarest targets, or merge them");
    }
}

static bool find_classes(lg_units *units, lg_call *call, const char *purpose) {
    lassogrid_error *error = &call->job.error;
    lg_outcomes outcomes;
    const bool done = lg_read_outcomes(&outcomes, &call->options, call->y, error) &&
                      lg_check_members(&outcomes, purpose, error) &&
                      ((call->y->cols > 1 && !call->options.joint) ||
                       lg_stratify(units, lg_list_classes(&outcomes, error), error));
    free(outcomes.y);
    return done;
}

bool lg_find_units_to_split(lg_units *units, lg_call *call, const int64_t *groups,
                            const char *purpose) {
    lassogrid_error *error = &call->job.error;
    const bool going =
        lg_find_units(units, call->x.rows, groups, call->options.weights, error) &&
        (units->weighted > 1 ||
         lg_fail(error, LASSOGRID_INVALID, "%s needs at least 2 %s%s, and there is 1", purpose,
                 groups ? "groups" : "rows", units->count > 1 ? " of positive weight" : ""));
    return going &&
           (call->options.family == LASSOGRID_GAUSSIAN || find_classes(units, call, purpose));
}
