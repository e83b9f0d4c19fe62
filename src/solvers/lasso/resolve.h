/* Exact solutions of a small lasso at a row of points, each with its own addition to the constant,
 * again and again as those change. Each thread keeps a homotopy near its own stretch of the points.
 */
#ifndef LG_RESOLVE_H
#define LG_RESOLVE_H

#include "problem/certificate.h"
#include "solvers/lasso/homotopy.h"

enum { LG_MOST_RESOLVERS = 32 };

/* Start it zeroed, and do not move it. */
typedef struct {
    lg_pool *pool;
    lg_small_lasso lasso;
    lg_point *points;
    int64_t count;
    int parts, passes;
    double lambda, *start; /* where every homotopy begins */
    lg_homotopy homotopies[LG_MOST_RESOLVERS];
    lg_buffer room;
} lg_resolver;

/* `start` solves the lasso at about this λ, which is above the points'. */
bool lg_begin_resolving(lg_resolver *resolver, lg_pool *pool, const lg_small_lasso *lasso,
                        double lambda, const double *start, lg_point *points, int64_t count);

/* w, on the host, has a column for each point from `first` on. Replaces those additions by the
 * solutions. The first pass covers all the points, and counts their changes of support. */
void lg_resolve(lg_resolver *resolver, int64_t first, lg_matrix w);

#endif
