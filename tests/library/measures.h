/* For the tests of choosing a model in any family: seeded outcomes, and each measure by its
 * definition. */
#ifndef LIBRARY_MEASURES_H
#define LIBRARY_MEASURES_H

#include "selection.h"

enum { WEIGHTED = 1, OFFSET = 2, STARTS = 4, STRATA = 8, BRESLOW = 16 };
/* Of each seven columns, the groups are (0, 2, 4, 6), (1, 5) and (3). */
enum { IN_GROUPS = 32, JOINTLY = 64 };
enum { SEEDED_CLASSES = 3 }; /* and so many joint targets */

/* Gives a random problem outcomes of this family, drawn around its y, and these extras. Times have
 * many ties. Free the result, which the problem then points into. */
void *draw_outcomes(problem *p, lassogrid_family family, int extras, uint64_t seed);

static inline int64_t outputs_of(const lassogrid_solutions *s) {
    return s->n_outputs > 1 ? s->n_outputs : 1;
}

/* Only the multinomial has one for each output. */
double offset_at(const problem *p, int64_t outputs, int64_t row, int64_t output);

/* For a dense X, with the offset. */
double eta_at(const problem *p, const lassogrid_solutions *s, int64_t lambda, int64_t row,
              int64_t output);
double mean_at(const problem *p, const lassogrid_solutions *s, int64_t lambda, int64_t row,
               int64_t output);

bool suits(lassogrid_family family, lassogrid_measure measure);

/* With these weights in place of the problem's, and probabilities kept `clip` from 0 and 1. */
double measure_at(const problem *p, const double *weights, const lassogrid_solutions *s,
                  int64_t lambda, lassogrid_measure measure, double clip);

#endif
