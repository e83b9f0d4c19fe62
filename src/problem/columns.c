#include "problem/columns.h"

#include <string.h>

enum { STRIP = 256, AT_ONCE = 64 }; /* rows and columns of X */

void lg_read_columns(lg_selection columns, int64_t first_row, lg_matrix out, bool transposed) {
    const lg_staged z = lg_staged_of(columns.problem);
    lg_read_staged(&z, columns.factors,
                   (lg_reading){{NULL, first_row, transposed ? out.cols : out.rows},
                                {columns.features, 0, columns.count},
                                out.data,
                                transposed ? out.ld : 1,
                                transposed ? 1 : out.ld});
}

/* Some rows of column j of the selection, as X has them; j rises by 1 from 0, perhaps `again`. */
static const double *given_strip(lg_selection columns, lg_range rows, int64_t j, bool again,
                                 double *room) {
    const lg_matrix block = lg_dense(room, rows.count, AT_ONCE);
    if (j % AT_ONCE == 0 && (!again || columns.count > AT_ONCE)) {
        lg_read_block(columns.problem->x, (lg_picks){NULL, rows.first, rows.count},
                      (lg_picks){columns.features, j, lg_imin(AT_ONCE, columns.count - j)}, block);
    }
    return lg_column(block, j % AT_ONCE);
}

double lg_extended_gradient(lg_selection columns, const double *w, long double *sums,
                            double *gradient) {
    const lg_problem *problem = columns.problem;
    long double squares = 0, residual[STRIP];
    double room[STRIP * AT_ONCE];
    memset(sums, 0, (size_t)columns.count * sizeof *sums);
    for (int64_t first = 0; first < problem->rows; first += STRIP) {
        const int64_t rows = lg_imin(STRIP, problem->rows - first);
        lg_read_block(problem->targets, (lg_picks){NULL, first, rows},
                      (lg_picks){NULL, problem->target, 1}, lg_dense(room, rows, 1));
        for (int64_t i = 0; i < rows; i++) {
            residual[i] = (long double)room[i] - problem->y_centre;
        }
        for (int64_t j = 0; j < columns.count; j++) {
            const int64_t feature = columns.features[j];
            const long double centre = problem->centre[feature];
            const double coefficient = w[j] * problem->weight_unit[feature];
            const double *x = given_strip(columns, (lg_range){first, rows}, j, false, room);
            for (int64_t i = 0; i < rows; i++) {
                residual[i] -= (x[i] - centre) * coefficient;
            }
        }
        for (int64_t i = 0; i < rows; i++) {
            const long double root = lg_root_weight(problem, first + i);
            squares += residual[i] * root * residual[i] * root;
            residual[i] *= root * root;
        }
        for (int64_t j = 0; j < columns.count; j++) {
            const int64_t feature = columns.features[j];
            const long double centre = problem->centre[feature];
            const double *x = given_strip(columns, (lg_range){first, rows}, j, true, room);
            long double sum = 0;
            for (int64_t i = 0; i < rows; i++) {
                sum += (x[i] - centre) * residual[i];
            }
            sums[j] += sum;
        }
    }
    for (int64_t j = 0; j < columns.count; j++) {
        gradient[j] = (double)(sums[j] * problem->scale[columns.features[j]] / problem->y_norm);
    }
    return (double)(squares / problem->y_norm / problem->y_norm);
}

int64_t lg_spare_rows(const lg_problem *problem) {
    const double *weights = problem->options->weights;
    int64_t rows = 0;
    for (int64_t i = 0; i < problem->rows; i++) {
        rows += !weights || weights[i] > 0;
    }
    return rows - problem->options->intercept;
}

double lg_ridge_root(const lg_problem *problem, int64_t feature) {
    const double *factors = problem->options->penalty_factor;
    const double factor = factors ? factors[feature] : 1;
    return factor > 0 ? lg_norm_unit(problem, feature) / sqrt(factor) * problem->scale[feature] : 0;
}

double lg_rounding_unit(const lg_problem *problem, int64_t feature) {
    const double offset = feature >= 0          ? problem->centre[feature] * problem->scale[feature]
                          : problem->y_norm > 0 ? problem->y_centre / problem->y_norm
                                                : 0;
    return 2 + fabs(offset) * sqrt((double)problem->rows);
}
