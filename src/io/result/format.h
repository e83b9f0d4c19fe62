/* The result folder. docs/files.md describes the format. */
#ifndef LG_IO_RESULT_FORMAT_H
#define LG_IO_RESULT_FORMAT_H

#include "io/common/folder.h"

#include <math.h>

/* A folder states the earliest format that describes it. */
enum {
    LG_PATH_FORMAT = 1,
    LG_KEPT_FORMAT = 2,
    LG_FAMILY_FORMAT = 3, /* another family or measure, an offset, groups or joint */
    LG_LATEST_FORMAT = LG_FAMILY_FORMAT
};

#define LG_PATH_FILE "path.csv"
#define LG_TARGETS_FILE "targets.csv"
#define LG_COEF_FILE "coef.npz"
#define LG_FOLDS_FILE "folds.csv"
#define LG_STABILITY_FILE "stability.csv"
#define LG_FREQUENCY_FILE "frequency.npz"
#define LG_PATHS_PLOT "paths.svg"
#define LG_CV_PLOT "cv.svg"
#define LG_STABILITY_PLOT "stability.svg"
#define LG_SUBSETS_PLOT "subsets.svg"

#define LG_CHECKPOINT_ENDING ".checkpoint" /* added to the folder's own name */

/* The names that options and summaries use, in the order of the enums and ending in NULL. */
extern const char *const lg_loss_names[];
extern const char *const lg_solver_names[];
extern const char *const lg_keep_names[];
extern const char *const lg_ties_names[];
extern const char *const lg_measure_names[];

/* Whether a user's number names this value of a grid. R and spreadsheets keep 15 digits of a λ, and
 * C's %g family often 12. */
static inline bool lg_is_same_key(double value, double given) {
    return fabs(value - given) <= 1e-11 * given;
}

#endif
