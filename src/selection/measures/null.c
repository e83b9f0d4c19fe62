/* The intercepts are found by iterative scaling: each moves by the log of its observed total over
 * its expected one. That never raises the deviance, and one step is exact unless classes have an
 * offset. Steps are stretched for as long as that helps. */
#include "families/cox.h"
#include "selection/measures/means.h"
#include "selection/measures/measures.h"

#include <string.h>

enum { MOST_STEPS = 1000 };
static const double LEAST_GAIN = 1e-15;   /* of the deviance, by a plain step */
static const double LEAST_TOTAL = 1e-100; /* for a class that is absent */

typedef struct {
    double deviance;
    double intercept[LASSOGRID_MAX_CLASSES], step[LASSOGRID_MAX_CLASSES];
} trial;

static double log_ratio(double a, double b) {
    return log(lg_max(a, LEAST_TOTAL)) - log(lg_max(b, LEAST_TOTAL));
}

static void evaluate(const lg_outcomes *o, trial *t) {
    const lg_assessment assessment = {.outcomes = o};
    const lassogrid_family family = o->options.family;
    const double mass = lg_sample_mass(&(lg_sample){.count = o->rows}, o->options.weights);
    double observed[LASSOGRID_MAX_CLASSES] = {0}, expected[LASSOGRID_MAX_CLASSES] = {0};
    double means[LASSOGRID_MAX_CLASSES];
    long double deviance = 0;
    for (int64_t i = 0; i < o->rows; i++) {
        const double weight = lg_weight_of(o, i) / mass;
        const double *offset = o->options.offset ? o->options.offset + i * o->outputs : NULL;
        double loss = 0;
        lg_find_losses(&assessment, i, t->intercept, 1, &loss);
        deviance += weight * loss;
        if (i == 0 || offset) {
            memcpy(means, t->intercept, (size_t)o->outputs * sizeof *means);
            lg_find_means((lg_link){family, o->outputs, offset, false}, means, 1, 1, 1);
        }
        for (int64_t k = 0; k < o->outputs; k++) {
            observed[k] +=
                weight * (family == LASSOGRID_MULTINOMIAL ? o->y[i] == (double)k : o->y[i]);
            expected[k] += weight * means[k];
        }
        if (family == LASSOGRID_BINOMIAL) {
            observed[1] += weight * (1 - o->y[i]);
            expected[1] += weight * (1 - means[0]);
        }
    }
    t->deviance = (double)deviance;
    for (int64_t k = 0; k < o->outputs; k++) {
        t->step[k] = log_ratio(observed[k], expected[k]);
    }
    t->step[0] -= family == LASSOGRID_BINOMIAL ? log_ratio(observed[1], expected[1]) : 0;
}

static double fit_intercepts(const lg_outcomes *o, int steps) {
    trial best = {0}, next = {0};
    evaluate(o, &best);
    double stretch = 1;
    for (int step = 0; step < steps; step++) {
        for (int64_t k = 0; k < o->outputs; k++) {
            next.intercept[k] = best.intercept[k] + stretch * best.step[k];
        }
        evaluate(o, &next);
        const bool gains = next.deviance < (1 - LEAST_GAIN) * best.deviance;
        if (!gains && stretch == 1) {
            break;
        }
        best = gains ? next : best;
        stretch = gains && o->options.offset ? 2 * stretch : 1;
    }
    return best.deviance;
}

static bool find_cox_deviance(const lg_outcomes *o, double *deviance, lassogrid_error *error) {
    const double mass = lg_sample_mass(&(lg_sample){.count = o->rows}, o->options.weights);
    lg_risk_sets sets;
    double *zeros =
        lg_find_risk_sets(&sets, &o->options, o->y, o->rows, 1 / mass, error)
            ? lg_allocate(error, o->rows + lg_risks_room(&sets) + lg_risks_scratch(&sets),
                          sizeof *zeros)
            : NULL;
    if (zeros) {
        double *room = zeros + o->rows;
        lg_risks risks;
        memset(zeros, 0, (size_t)o->rows * sizeof *zeros);
        *deviance = 2 * lg_find_risks(&risks, &sets, o->options.offset ? o->options.offset : zeros,
                                      room, room + lg_risks_room(&sets));
    }
    free(zeros);
    lg_free_risk_sets(&sets);
    return error->status == LASSOGRID_OK;
}

bool lg_find_null_deviance(const lg_outcomes *outcomes, bool intercept, double *deviance,
                           lassogrid_error *error) {
    if (outcomes->options.family == LASSOGRID_COX) {
        return find_cox_deviance(outcomes, deviance, error);
    }
    *deviance = 0;
    for (int64_t t = 0; t < outcomes->targets; t++) {
        const lg_outcomes own = lg_one_target_of(outcomes, t);
        *deviance += fit_intercepts(&own, intercept ? MOST_STEPS : 0);
    }
    return true;
}
