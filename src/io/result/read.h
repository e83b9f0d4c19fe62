/* Reading a result folder back. */
#ifndef LG_IO_RESULT_READ_H
#define LG_IO_RESULT_READ_H

#include "io/result/format.h"
#include "io/result/outcome.h"

/* Fails unless it is in a format that this version knows. Release it even after a failure. */
struct json_t;
bool lg_load_summary(const char *path, struct json_t **summary, lassogrid_error *error);

typedef enum {
    LG_SAVED_PATH,
    LG_SAVED_SUBSETS,
    LG_SAVED_STABILITY,
    LG_SAVED_KEPT,   /* a model for each target */
    LG_SAVED_FOLDERS /* a subfolder for each target; only `path`, `targets` and `folders` are set */
} lg_saved_kind;

/* The columns of path.csv, or targets.csv, that are read back. */
typedef enum {
    LG_SAVED_KEY, /* the row's value in the grid */
    LG_SAVED_INTERCEPT,
    LG_SAVED_CERTAIN, /* converged, or for a subset proven */
    LG_SAVED_CV_MEAN,
    LG_SAVED_CV_SE,
    LG_SAVED_SIZE,
    LG_SAVED_RSS,
    LG_SAVED_R2,
    LG_SAVED_COLUMNS
} lg_saved_column;

enum {
    LG_SAVED_START,
    LG_SAVED_FEATURE,
    LG_SAVED_VALUE,
    LG_SAVED_SD,
    LG_SAVED_INTERCEPTS,
    LG_SAVED_ARRAYS
};

/* What the models were fitted to. Any of the texts may be NULL. */
typedef struct {
    char *file, *y_file, *weights, *weights_file, *covariates_file, *encoding;
    bool is_transposed;
    int64_t rows, dropped_rows;
} lg_saved_data;

typedef struct {
    lg_pathname path; /* for several l1_ratios, the subfolder of the best */
    bool is_best_mix;
    lg_saved_kind kind;
    lg_strings features;
    lg_encodings encodings;
    lg_strings targets, folders;
    bool is_joint;               /* its outputs, which may be the targets, share their features */
    char *keep;                  /* the name of the choice that was kept, or NULL */
    const char *key;             /* what the grid is of: "lambda", "radius" or "size" */
    int64_t choices[LG_CHOICES]; /* rows, or −1 */
    char *no_criteria;           /* why it has no AIC and BIC, or NULL */
    lg_saved_data data;
    double l1_ratio;
    lassogrid_ties ties;
    lassogrid_measure measure;
    int64_t separated; /* λ that have no finite answer */
    int64_t folds;     /* 0 without cv, and 1 for validation data */
    int64_t resamples, entrants;
    double threshold;

    double *columns[LG_SAVED_COLUMNS]; /* NULL for those that it lacks */
    /* At least one row, with its intercept and coefficients, and feature_sd. After stability
     * selection the frequencies stand for the coefficients, and there is nothing else. */
    lassogrid_solutions models;
    lg_file bytes[LG_SAVED_ARRAYS];
} lg_saved_result;

static inline bool lg_outputs_are_targets(const lg_saved_result *result) {
    return result->is_joint && result->targets.count > 1;
}

/* Of a model that has several outputs. */
static inline const lg_strings *lg_output_names(const lg_saved_result *result) {
    return lg_outputs_are_targets(result) ? &result->targets : &result->encodings.response.classes;
}

/* Free the result even after a failure. */
bool lg_result_read(const char *path, lg_saved_result *result, lassogrid_error *error);
void lg_saved_result_free(lg_saved_result *result);

#endif
