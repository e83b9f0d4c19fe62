#include "cli/solve/kept.h"

#include "cli/problem/keep.h"
#include "cli/solve/held_out.h"

#include <math.h>

static bool prepare(lg_solving_settings *settings, lg_outcome *outcome, lassogrid_error *error) {
    outcome->keep = settings->problem.keep;
    if (settings->holds_rows_out && lg_keeps_by_criterion(outcome->keep)) {
        lg_note("--keep %s chooses on all the rows, so none are held out",
                lg_keep_names[outcome->keep]);
        return true;
    }
    return lg_prepare_resampling(settings, outcome, error);
}

static lassogrid_status solve(const lg_solving_call *call, lassogrid_error *error) {
    lassogrid_models *kept = NULL;
    const lassogrid_status status =
        lassogrid_keep(call->x, call->y, call->options, call->outcome->resampling,
                       call->outcome->keep, &kept, error);
    call->outcome->kept = kept;
    return status;
}

static void print_model(const lg_result_part *part, int64_t target) {
    const lassogrid_solutions *m = part->path;
    fprintf(stderr, "  %11.4g %9lld %7.4f", (m->radii ? m->radii : m->lambdas)[target],
            (long long)(m->coef_start[target + 1] - m->coef_start[target]), m->r2[target]);
    if (part->kept->mean) {
        fprintf(stderr, " %14.5g", sqrt(part->kept->mean[target]));
    }
    fprintf(stderr, "  %s\n", part->outcome->data->target.items[target]);
}

static void summarise(const lg_outcome *outcome) {
    const lg_result_part part = lg_outcome_part(outcome, 0);
    const int64_t targets = part.path->n_lambdas;
    lg_print_work(&part);
    fprintf(stderr, "Kept the %s model%s:\n  %11s  features      R²%s  target\n",
            lg_keep_names[outcome->keep], targets > 1 ? " of each target" : "",
            part.path->radii ? "radius" : "lambda", part.kept->mean ? "  held-out RMSE" : "");
    for (int64_t target = 0; target < lg_imin(targets, LG_PARTS_LISTED); target++) {
        print_model(&part, target);
    }
    if (targets > LG_PARTS_LISTED) {
        fprintf(stderr, "  ... and %lld more.\n", (long long)(targets - LG_PARTS_LISTED));
    }
}

static lg_exit judge(const lg_outcome *outcome) {
    const lg_result_part part = lg_outcome_part(outcome, 0);
    const lassogrid_models *kept = outcome->kept;
    const int64_t targets = part.path->n_lambdas;
    int64_t unconverged = 0, open_ends = 0;
    for (int64_t target = 0; target < targets; target++) {
        unconverged += !part.path->converged[target];
        open_ends += kept->try_min_ratio && kept->try_min_ratio[target] > 0;
    }
    if (open_ends > 0) {
        lg_warn("for %lld of %lld targets, the error is still falling at an end of the grid; see "
                "the column try_min_ratio",
                (long long)open_ends, (long long)targets);
    }
    const int64_t others = lg_imax(0, part.report->unconverged - unconverged) + kept->unconverged;
    if (unconverged + others == 0) {
        return LG_EXIT_DONE;
    }
    lg_warn("%lld of %lld kept models did not reach --tol %g and have converged = 0, and %lld of "
            "the models that they were chosen by did not; try a larger --max-iter or --tol",
            (long long)unconverged, (long long)targets, outcome->options->tol, (long long)others);
    return LG_EXIT_UNCONVERGED;
}

const lg_solving_steps lg_kept_steps = {"lambdas", prepare, solve,
                                        summarise, judge,   .fewest_together = 1};
