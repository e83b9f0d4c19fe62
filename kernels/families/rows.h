/* The back ends' two operations on a run of at most LG_RUN rows, for any family but Cox's. */
#ifndef LG_FAMILY_ROWS_H
#define LG_FAMILY_ROWS_H

#include "families/multinomial.h"

LG_INLINE lg_pass_sums lg_weigh_rows(const lg_loss_rows *rows, lg_pass_column c, int64_t first,
                                     int64_t count, bool has_next) {
    return rows->family == LASSOGRID_MULTINOMIAL ? lg_weigh_classes(rows, c, first, count, has_next)
           : rows->family == LASSOGRID_BINOMIAL
               ? lg_weigh_singles(rows, c, first, count, LASSOGRID_BINOMIAL, has_next)
           : rows->family == LASSOGRID_POISSON
               ? lg_weigh_singles(rows, c, first, count, LASSOGRID_POISSON, has_next)
               : lg_weigh_singles(rows, c, first, count, LASSOGRID_GAUSSIAN, has_next);
}

LG_INLINE void lg_bend_rows(const lg_loss_rows *rows, double *column, int64_t first,
                            int64_t count) {
    const bool couples = rows->family == LASSOGRID_MULTINOMIAL;
    lg_class_means means;
    lg_find_class_means(&means, rows, column, first, couples ? count : 0);
    for (int64_t k = 0; k < rows->outputs; k++) {
        const double *curvatures = lg_row_curvatures(rows, k) + first;
        double *values = column + k * rows->rows + first;
        for (int64_t i = 0; i < count; i++) {
            values[i] =
                curvatures[i] * (couples ? lg_centred_fit(&means, i, values[i]) : values[i]);
        }
    }
}

#endif
