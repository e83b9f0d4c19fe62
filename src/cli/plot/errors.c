/* Plots of one error for each model: held out along a path, and RSS by subset size. */
#include "cli/plot/axes.h"

#include <math.h>

enum { RIGHT = LG_PLOT_WIDTH - 40, REMARK_SIZE = 160, MOST_MARKERS = 80 };

/* On a linear scale, errors that span more than this factor hide the minimum. */
static const double LOG_RATIO = 20;
static const char COLOUR[] = "#0072b2";

static lg_scale error_scale(const lg_axes *axes, const double *values, const double *lower,
                            const double *upper) {
    double least = INFINITY, most = 0, low = INFINITY, high = 0;
    for (int k = 0; k < axes->count; k++) {
        least = fmin(least, values[k]);
        most = fmax(most, isfinite(values[k]) ? values[k] : 0);
        low = fmin(low, lower[k]);
        high = fmax(high, isfinite(upper[k]) ? upper[k] : 0);
    }
    if (least > 0 && most > LOG_RATIO * least) {
        return lg_make_scale(fmax(low, 0.5 * least) / 1.1, 1.1 * high, LG_PLOT_BOTTOM, LG_PLOT_TOP,
                             true);
    }
    const double margin = 0.04 * (high - low);
    return lg_make_scale(fmax(low - margin, 0), high + margin, LG_PLOT_BOTTOM, LG_PLOT_TOP, false);
}

bool lg_plot_cv(FILE *stream, const lg_saved_result *result, lassogrid_error *error) {
    lg_axes axes;
    if (!lg_open_axes(&axes, stream, result, RIGHT, 0, error)) {
        return false;
    }
    double mean[LG_MOST_DRAWN], lower[LG_MOST_DRAWN], upper[LG_MOST_DRAWN];
    for (int k = 0; k < axes.count; k++) {
        const double se = result->columns[LG_SAVED_CV_SE][axes.rows[k]];
        mean[k] = result->columns[LG_SAVED_CV_MEAN][axes.rows[k]];
        lower[k] = fmax(mean[k] - se, 0);
        upper[k] = mean[k] + se;
    }
    axes.y = error_scale(&axes, mean, lower, upper);
    char remark[REMARK_SIZE] = "The mean over the validation rows, ± one standard error";
    if (result->folds > 1) {
        (void)snprintf(remark, sizeof remark, "The mean over %lld folds, ± one standard error",
                       (long long)result->folds);
    }
    static const char *const TITLES[LASSOGRID_MEASURE_COUNT] = {
        "Mean deviance",       "Mean squared error",       "Mean absolute error",
        "Share misclassified", "Area under the ROC curve", "Concordance"};
    const bool is_squared = result->encodings.response.family == LASSOGRID_GAUSSIAN &&
                            result->measure == LASSOGRID_MEASURE_DEVIANCE;
    char label[REMARK_SIZE];
    (void)snprintf(label, sizeof label, "%s%s%s",
                   TITLES[is_squared ? LASSOGRID_MEASURE_MSE : result->measure],
                   !lg_outputs_are_targets(result)             ? ""
                   : result->measure < LASSOGRID_MEASURE_ERROR ? ", summed over targets"
                                                               : ", averaged over targets",
                   axes.y.log ? ", on a log scale" : "");
    lg_draw_axes(&axes,
                 result->measure < LASSOGRID_MEASURE_AUC ? "Held-out error" : "Held-out ranking",
                 remark, label);
    lg_draw_band(&axes, lower, upper, COLOUR);
    lg_draw_series(&axes, mean, COLOUR, 2);
    lg_svg_end(stream);
    return true;
}

bool lg_plot_subsets(FILE *stream, const lg_saved_result *result, lassogrid_error *error) {
    lg_axes axes;
    if (!lg_open_axes(&axes, stream, result, RIGHT, 0, error)) {
        return false;
    }
    const double *proven = result->columns[LG_SAVED_CERTAIN];
    double rss[LG_MOST_DRAWN];
    bool all_proven = true;
    for (int k = 0; k < axes.count; k++) {
        rss[k] = result->columns[LG_SAVED_RSS][axes.rows[k]];
        all_proven &= proven[axes.rows[k]] != 0;
    }
    axes.y = error_scale(&axes, rss, rss, rss);
    lg_draw_axes(&axes, "Best subsets",
                 all_proven ? "Each is proven the best of its size"
                            : "A dot is proven the best of its size; a triangle is the best found",
                 axes.y.log ? "Residual sum of squares, on a log scale"
                            : "Residual sum of squares");
    lg_draw_series(&axes, rss, COLOUR, 2);
    for (int k = 0; k < axes.count; k += 1 + axes.count / MOST_MARKERS) {
        lg_svg_marker(stream, lg_axes_x(&axes, axes.rows[k]), lg_place(&axes.y, rss[k]), COLOUR,
                      proven[axes.rows[k]] != 0);
    }
    lg_svg_end(stream);
    return true;
}
