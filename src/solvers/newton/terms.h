/* The working set's Hessian on a sparse X, as the terms of elimination.h.
 *
 * Centring would fill it in, so the columns are not centred, and the intercepts make up for that.
 * The first variables are the units. Any others have no penalty and no linear term, and the Hessian
 * is what minimising over them leaves. */
#ifndef LG_TERMS_H
#define LG_TERMS_H

#include "solvers/newton/elimination.h"
#include "solvers/newton/variables.h"

/* How many variables there are, or 0 if the Hessian has no such form. Groups have none. */
int64_t lg_count_term_variables(const lg_variables *set);

/* At the present D. */
bool lg_find_terms(lg_elimination *e, lg_pool *pool, const lg_variables *set);

/* From columns by unit to lines by place, and back. Spare lanes repeat the last column. */
void lg_place_sides(const lg_elimination *e, const lg_variables *set, lg_matrix sides,
                    lg_lanes *lines);
void lg_take_solutions(const lg_elimination *e, const lg_variables *set, lg_lanes *lines,
                       lg_matrix w);

#endif
