/* Sends each column of a region to the kernel for its kind: an array's, calls, or covariates. */
#include "cpu/calls.h"

/* The region's columns that are in X's array. */
static lg_region in_array(lg_region r) {
    r.cols = lg_imax(0, lg_imin(r.cols, lg_array_columns(r.x) - r.first_col));
    return r;
}

/* These rows of `count` covariates from column `first` of X on, as the first columns of *view. */
static lg_region covariates_of(lg_region r, int64_t first, int64_t count, lassogrid_matrix *view) {
    *view = lg_corner_of(r.x, 0, first);
    return (lg_region){view, r.first_row, r.rows, 0, count, r.root_weights};
}

void LG_ISA(lg_moments_of_any)(lg_region region, const double *y, const double *probe,
                               lg_moments *moments) {
    const lg_region own = in_array(region);
    (region.x->type == LASSOGRID_BED ? LG_ISA(lg_moments_of_calls)
                                     : LG_ISA(lg_moments))(own, y, probe, moments);
    if (own.cols < region.cols) {
        lassogrid_matrix view;
        const lg_region rest =
            covariates_of(region, own.first_col + own.cols, region.cols - own.cols, &view);
        LG_ISA(lg_moments)(rest, y, probe, moments + own.cols);
    }
}

void LG_ISA(lg_correlate_any)(lg_region region, const double *centre, const double *scale,
                              lg_matrix residuals, lg_matrix out) {
    const lg_region own = in_array(region);
    (region.x->type == LASSOGRID_BED ? LG_ISA(lg_correlate_calls)
                                     : LG_ISA(lg_correlate))(own, centre, scale, residuals, out);
    if (own.cols < region.cols) {
        const int64_t first = own.first_col + own.cols;
        lassogrid_matrix view;
        const lg_region rest = covariates_of(region, first, region.cols - own.cols, &view);
        LG_ISA(lg_correlate)
        (rest, centre ? centre + first : NULL, scale ? scale + first : NULL, residuals,
         lg_rows(out, own.cols, rest.cols));
    }
}

/* How many of the region's first columns, by way of `features`, are in X's array. */
static int64_t count_in_array(lg_region r, const int32_t *features) {
    int64_t count = r.x->covariates ? 0 : r.cols;
    while (count < r.cols && lg_listed(features, r.first_col + count) < r.x->first_covariate) {
        count++;
    }
    return count;
}

void LG_ISA(lg_stage_any)(lg_region region, const int32_t *features, const double *centre,
                          const double *scale, lg_matrix out) {
    for (int64_t done = 0; done < region.cols;) {
        lg_region run = region;
        run.first_col += done;
        run.cols -= done;
        run.cols = count_in_array(run, features);
        const lg_matrix to = lg_columns(out, done, lg_imax(run.cols, 1));
        if (run.cols > 0) {
            (region.x->type == LASSOGRID_BED ? LG_ISA(lg_stage_calls)
                                             : LG_ISA(lg_stage))(run, features, centre, scale, to);
        } else {
            const int64_t feature = lg_listed(features, run.first_col);
            lassogrid_matrix view;
            const lg_region one = covariates_of(region, feature, 1, &view);
            LG_ISA(lg_stage)(one, NULL, centre + feature, scale + feature, to);
        }
        done += to.cols;
    }
}
