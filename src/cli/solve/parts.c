#include "cli/solve/parts.h"

void lg_name_part(const lg_result_part *part) {
    const lg_strings *targets = &part->outcome->data->target;
    const bool mixes = lg_count_mixes(part->outcome) > 1;
    if (lg_count_separate(part->outcome) > 1) {
        fprintf(stderr, "%s%s ", targets->items[part->target], mixes ? "," : ":");
    }
    if (mixes) {
        fprintf(stderr, "l1-ratio %g: ", part->options.l1_ratio);
    }
}

void lg_print_selected(const lg_result_part *part, int64_t row) {
    const lassogrid_solutions models = lg_part_models(part);
    const long long features = lg_count_selected(&models, row);
    fprintf(stderr, "%lld feature%s", features, lg_plural(features));
    if (lg_grouping_of(part)->count) {
        const long long groups = lg_count_selected_groups(&models, lg_grouping_of(part), row);
        fprintf(stderr, " in %lld group%s", groups, lg_plural(groups));
    }
}

void lg_print_work(const lg_result_part *part) {
    const char *source = part->outcome->held_out_by;
    if (part->held.fold) {
        fprintf(stderr, "Cross-validated on %lld %sfold%s%s%s", (long long)part->held.folds,
                part->outcome->resampling->forward ? "forward " : "", lg_plural(part->held.folds),
                source ? " by " : "", source ? source : "");
    } else if (part->held.rows > 0) {
        fprintf(stderr, "Validated on %lld row%s of %s", (long long)part->held.rows,
                lg_plural(part->held.rows), source);
    } else {
        fputs("Solved", stderr);
    }
    fprintf(stderr, " in %.3g s on %s (%s, %d thread%s).\n", part->outcome->solve_seconds,
            part->report->device, part->report->device_name, part->report->threads,
            lg_plural(part->report->threads));
}

static bool has_zero(const double *values, int64_t count) {
    for (int64_t i = 0; values && i < count; i++) {
        if (values[i] == 0) {
            return true;
        }
    }
    return false;
}

const char *lg_how_to_penalise(const lg_outcome *outcome) {
    const lassogrid_options *o = outcome->options;
    return o->relax                             ? "leave out --relax"
           : has_zero(o->lambdas, o->n_lambdas) ? "use lambdas above 0"
           : has_zero(o->penalty_factor, outcome->data->features.count)
               ? "use penalty factors above 0"
               : NULL;
}

lg_advice lg_advise_on_shortfalls(const lg_outcome *outcome) {
    static const lg_advice USUAL = {"try a larger --max-iter or --tol"};
    const char *remedy = lg_how_to_penalise(outcome);
    lg_advice advice = USUAL;
    if (remedy && (outcome->options->family != LASSOGRID_GAUSSIAN || lg_is_grouped(outcome))) {
        (void)snprintf(advice.text, sizeof advice.text,
                       "unpenalised features may be nearly dependent, so remove some or %s; "
                       "failing that, %.40s",
                       remedy, USUAL.text);
    }
    return advice;
}
