/* The correction δ to the working set's weights at up to LG_FLOAT_LANES λ, found in single
 * precision. Its linear terms are exact gradients less penalties, so its errors shrink with it. */
#ifndef LG_CORRECTION_H
#define LG_CORRECTION_H

#include "solvers/descent/columns.h"

/* Each column has a line of lanes for each of these, in this order; the bounds only if it has any.
 * They are the net gradient if the weight is to be positive or negative, and the δ that would take
 * the weight to 0 or to a bound. */
enum { LG_IF_POSITIVE, LG_IF_NEGATIVE, LG_TO_ZERO, LG_TO_LOWER, LG_TO_UPPER, LG_BOUNDED_LINES };

/* Vectors of lanes that a method may use as it likes, by column and by row. */
enum { LG_SPARE_BY_COLUMN = 9, LG_SPARE_BY_ROW = 4 };

typedef struct {
    const lg_columns32 *z;
    int width;
    int lines; /* LG_TO_LOWER or LG_BOUNDED_LINES */
    float *terms;
    const float *ridge; /* by column */
    float lambda[LG_FLOAT_LANES];
    float gain[LG_FLOAT_LANES]; /* by which each lane's error should shrink */
    int most_passes;
    bool goes_on; /* from the last correction at these λ, whose room by rows is as it was left */

    float relaxation, most_relaxation; /* of coordinate descent, which adapts it */

    /* What it has yet to see along the intercept's column, before each pass of a cycle and after.
     */
    float unseen[LG_SPARE_BY_COLUMN + 1][LG_FLOAT_LANES];

    float *delta;
    float gained; /* by which the slowest lane's steps shrank, or 0 if that is not known */
    int passes;   /* over the columns and back, that it took */
    float *by_column, *by_row;
} lg_correction;

/* The δ that minimises ½·curvature·δ² − pull·δ and the column's own terms. */
LG_INLINE float lg_best_delta(const float *terms, bool bounded, int width, float pull,
                              float curvature) {
    const float inverse = 1 / curvature, zero = terms[LG_TO_ZERO * width];
    const float positive = (pull + terms[LG_IF_POSITIVE * width]) * inverse;
    const float negative = (pull + terms[LG_IF_NEGATIVE * width]) * inverse;
    float delta = positive > zero ? positive : zero;
    delta = negative < delta ? negative : delta;
    if (bounded) {
        delta = delta < terms[LG_TO_LOWER * width] ? terms[LG_TO_LOWER * width] : delta;
        delta = delta > terms[LG_TO_UPPER * width] ? terms[LG_TO_UPPER * width] : delta;
    }
    return delta;
}

/* Calls f(c, width, bounded) with both as constants. */
#define LG_FOR_SHAPE_OF(c, f)                                                                      \
    ((c)->width == 1            ? f(c, 1, (c)->lines > LG_TO_LOWER)                                \
     : (c)->lines > LG_TO_LOWER ? f(c, LG_FLOAT_LANES, true)                                       \
                                : f(c, LG_FLOAT_LANES, false))

/* By coordinate descent. Dense columns take one λ. */
void lg_correct_by_coordinates(lg_correction *c);

/* By conjugate gradients on the residual, where every column has a ridge term. */
void lg_correct_by_dual(lg_correction *c);

#endif
