/* The group penalty on the working set.
 *
 * A solution is `width` runs of `units` weights. A *cell* is some adjacent units, in every run: a
 * group, or one unit that has no l1 term. With v = a∘w on it, it costs λ·(kink·‖v‖ + ½·ridge·‖v‖²).
 */
#ifndef LG_CELLS_H
#define LG_CELLS_H

#include "solvers/newton/variables.h"

typedef struct {
    int32_t first, end;
    double kink; /* 1 or 0 */
    double ridge;
    double curvature; /* the loss's along one element of v, on average */
} lg_cell;

typedef struct {
    int64_t units, width, count;
    double reach; /* the largest dual norm of a group's gradient whose elements are 1 */
    bool has_kinks;
    lg_cell *cells;
    double *squares, *inverses; /* a² and 1/a², by unit */
    lg_buffer room;
} lg_cells;

/* The functions below take room for so many values for each unit. */
enum { LG_CELL_ROOM = 4 };
static const double LG_CELL_COST = 40; /* of a weight in one of them, in flops of a product */

/* The penalties are by unit. */
bool lg_find_cells(lg_cells *cells, lg_pool *pool, const lg_variables *set,
                   const lg_penalty *penalties);

static inline bool lg_is_free(const lg_cell *cell) { return cell->kink + cell->ridge == 0; }

/* out[c] = √Σ factors·x², over cell c. The factors are by unit, and `out` has room for as many. */
void lg_cell_norms(const lg_cells *cells, const double *x, const double *factors, double *out);
/* out[c] = Σ x·y, likewise. */
void lg_cell_dots(const lg_cells *cells, const double *x, const double *y, double *out);
/* From a value for each cell to one for each unit, in place. */
void lg_spread_cells(const lg_cells *cells, double *values);
/* out = x, with each cell times its factor. It spoils the factors, which have room for all units.
 */
void lg_scale_cells(const lg_cells *cells, const double *x, double *factors, double *out);

/* Over λ. */
double lg_group_penalty(const lg_cells *cells, const double *w, double *room);

/* As lg_measures, with a cell's norms in place of a weight's sizes. */
typedef struct {
    lg_measures measures;
    double violation; /* the largest distance of a group's gradient from its optimum, over λ */
} lg_group_measures;

/* Leaves each cell's ‖v‖ at the start of `room`, and its net gradient's dual norm `units` later. */
lg_group_measures lg_measure_groups(const lg_cells *cells, const double *w, const double *gradient,
                                    double lambda, double *room);

#endif
