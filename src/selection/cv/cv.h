/* Cross-validation: for each l1_ratio, the path on all the rows and its held-out errors, on a grid
 * that grows until it holds the minimum. */
#ifndef LG_CV_H
#define LG_CV_H

#include "selection/cv/held_out.h"

/* Of all the targets together, in a call with a ledger: its keys have room for no more. */
enum { LG_MOST_SAVED_CURVES = 1 << 20 };

/* The call's y is that target's column, or the joint targets. NULL on failure, and in any process
 * but the lead. */
lassogrid_validation *lg_cross_validate(lg_held_out *held, int64_t target);

/* Turns a finished result's errors into its measure, and b + Xw into means. The offset is that of
 * the rows held out, or NULL. */
void lg_present_validation(const lassogrid_validation *validation, const lg_held_out *held,
                           const double *offset);

/* ---- The parts of a result ---- */

/* With zeroed curves. */
lassogrid_validation *lg_new_validation(const lg_held_out *held, lassogrid_error *error);
void lg_find_best_curve(lassogrid_validation *validation);

/* Gives a curve its arrays, for so many λ and predictions; with none of those it has no by_fold.
 * They are one block that begins with `mean`. Returns room in it for the grid, or NULL. */
double *lg_open_curve(lassogrid_curve *curve, const lg_held_out *held, int64_t count, int64_t rows,
                      lassogrid_error *error);
void lg_free_curve(lassogrid_curve *curve); /* and its path */

#endif
