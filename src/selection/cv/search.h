/* The search for the least held-out error: reading a curve, and growing its grid. */
#ifndef LG_SEARCH_H
#define LG_SEARCH_H

#include "selection/cv/curve.h"
#include "selection/cv/outlook.h"

enum { LG_MOST_GRIDS = 16 }; /* that one curve is measured on; saved pieces' keys depend on it */

typedef struct {
    double *lambdas;    /* NULL until it has grown; from malloc */
    int64_t count;      /* of those */
    double step;        /* in decades, between neighbours of the automatic grid */
    int64_t added[3];   /* λ, by lg_end */
    int32_t decades[3]; /* likewise */
} lg_growing_grid;

/* These read only the λ or radii of the curve's path, and its lambda_max. */
typedef struct {
    lassogrid_curve *curve;
    int64_t asked; /* λ, of which max_nonzeros may have cut some from the path */
    lg_growing_grid grown;
} lg_curve_search;

typedef struct {
    lg_end end;
    double decades; /* at least */
    /* Whether it is for lg_look_below to say, from these errors. */
    bool depends_on_outlook;
    lg_errors_so_far errors;
} lg_growth;

static inline bool lg_grid_may_grow(const lassogrid_options *options) {
    return !options->lambdas && !options->radii && options->min_ratio == 0;
}

/* Makes the curve's two choices from its errors, and says how it ends. */
void lg_read_curve(const lg_curve_search *search);

/* After that: a decade where the error is falling, or else as far as a feature that can still help.
 */
lg_growth lg_plan_growth(const lg_curve_search *search, bool relaxed);
/* From lg_look_below's λ. */
lg_growth lg_growth_down_to(const lassogrid_curve *curve, double lambda);

/* Returns false for neither end, at the limits, and on failure. */
bool lg_grow_grid(lg_curve_search *search, lg_growth growth, lassogrid_error *error);

#endif
