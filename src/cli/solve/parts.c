#include "cli/solve/parts.h"

void lg_name_part(const lg_result_part *part) {
    const lg_strings *targets = &part->outcome->data->target;
    const bool mixes = lg_count_mixes(part->outcome) > 1;
    if (targets->count > 1) {
        fprintf(stderr, "%s%s ", targets->items[part->target], mixes ? "," : ":");
    }
    if (mixes) {
        fprintf(stderr, "l1-ratio %g: ", part->options.l1_ratio);
    }
}

void lg_print_work(const lg_result_part *part) {
    const char *source = part->outcome->held_out_by;
    if (part->held.fold) {
        fprintf(stderr, "Cross-validated on %lld folds%s%s", (long long)part->held.folds,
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
