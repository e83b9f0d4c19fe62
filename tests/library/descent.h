/* The referee of the other families, and of groups. It descends from an answer to the optimum by
 * Newton's method, in extended precision and with nothing from the solver. X must be dense. */
#ifndef LIBRARY_DESCENT_H
#define LIBRARY_DESCENT_H

#include "measures.h"

/* On the scale of the options' loss. */
typedef struct {
    double objective, deviance, l1_norm; /* of the answer; the deviance is the weighted mean */
    double error;    /* what the descent gained, so the true error is at least this */
    double rounding; /* an error that doubles cannot resolve */
    double
        violation; /* of the conditions for the optimum where it ended, as a share of y's scale */
    bool is_feasible;
} finding;

finding descend_from(const problem *p, const lassogrid_solutions *s, int64_t row, double lambda);
/* With no penalty, and only the coefficients that are marked, output after output. */
finding descend_on(const problem *p, const lassogrid_solutions *s, int64_t row,
                   const bool *support);

/* Whether the coefficients that have no penalty at this λ grow without limit. */
bool runs_away(const problem *p, int64_t outputs, double lambda);

/* Whether a row is feasible, has the objective and norm that it states, and is no further from the
 * optimum than its gap. If not, the test fails, but goes on. */
bool expect_honest(const problem *p, const lassogrid_solutions *s, int64_t row, finding f,
                   const char *label);

/* Asserts that every λ converged, and that about `samples` of them are honest. */
void assert_optimal(const problem *p, const lassogrid_solutions *s, int64_t samples,
                    const char *label);

#endif
