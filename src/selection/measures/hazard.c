/* Breslow's estimate, or Efron's with his ties: each term of the likelihood adds its weight over
 * its sum of risks. */
#include "families/cox.h"
#include "selection/measures/measures.h"

static bool accumulate(const lg_risks *risks, double *by_slot, lassogrid_error *error) {
    const lg_risk_sets *sets = risks->sets;
    for (int64_t slot = 0; slot < sets->slots; slot++) {
        double rise = 0;
        for (int32_t term = sets->first_term[slot]; term < sets->first_term[slot + 1]; term++) {
            rise += sets->share[term] * risks->inverse[term];
        }
        by_slot[slot] = rise > 0 ? by_slot[slot - 1] + rise * exp(-risks->top[slot]) : 0;
        if (rise > 0 && !isnormal(by_slot[slot])) {
            return lg_fail(
                error, LASSOGRID_INVALID,
                "the log of a relative risk is %g, which puts the baseline hazard out of "
                "range; centre the features, or the offset",
                risks->top[slot]);
        }
    }
    return true;
}

static void look_up(const lg_risk_sets *sets, const double *by_slot, const double *times,
                    int64_t count, double *hazard) {
    for (int64_t first = 0, end = 1; first < sets->slots; first = end++) {
        while (end < sets->slots && isfinite(sets->time[end])) {
            end++;
        }
        for (int64_t i = 0; i < count; i++) {
            int64_t low = first;
            for (int64_t high = end; low + 1 < high;) {
                const int64_t middle = low + (high - low) / 2;
                *(sets->time[middle] <= times[i] ? &low : &high) = middle;
            }
            *hazard++ = by_slot[low];
        }
    }
}

bool lg_find_hazard(const lg_outcomes *o, const double *eta, const double *times, int64_t count,
                    double *hazard, lassogrid_error *error) {
    const double mass = lg_sample_mass(&(lg_sample){.count = o->rows}, o->options.weights);
    lg_risk_sets sets;
    double *room =
        lg_find_risk_sets(&sets, &o->options, o->y, o->rows, 1 / mass, error)
            ? lg_allocate(error, lg_risks_room(&sets) + lg_risks_scratch(&sets), sizeof *room)
            : NULL;
    if (room) {
        double *scratch = room + lg_risks_room(&sets);
        lg_risks risks;
        lg_find_risks(&risks, &sets, eta, room, scratch);
        if (accumulate(&risks, scratch, error)) {
            look_up(&sets, scratch, times, count, hazard);
        }
    }
    free(room);
    lg_free_risk_sets(&sets);
    return error->status == LASSOGRID_OK;
}
