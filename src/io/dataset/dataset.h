/* X, y, the values that go with them and their names, from any file that docs/input.md describes.
 */
#ifndef LG_IO_DATASET_DATASET_H
#define LG_IO_DATASET_DATASET_H

#include "io/dataset/encodings.h"
#include "io/frame/frame.h"

#include <signal.h>

/* A column is a name or a number from 1. In a .npz file, an array of that name comes first. */
typedef struct {
    const char *path;
    const char *target;       /* a column; with neither this nor y_path, what is called y */
    lg_strings targets;       /* a list of columns, used unless one has `target`'s whole name */
    const char *y_path;       /* a file with a column for each target */
    const char *weights;      /* a column */
    const char *weights_path; /* a file with one column */
    const char *labels;       /* a column of groups or folds, read as text */
    const char *labels_path;  /* a file with one such column */
    const char *covariates;   /* a file with more features */
    bool shares_covariates;   /* with other data, so they cannot be matched by place */
    const char *id;           /* a column that identifies the rows */
    bool row_names; /* with no `id`, the identifiers are any row names, or else the rows' places */
    lg_strings ignore, categorical;
    lg_strings references;   /* COLUMN=LEVEL, or COLUMN for its first level */
    lg_strings names;        /* if not empty, one for each column of `path` */
    lassogrid_family family; /* not used in new data for a model */
    bool no_intercept;       /* so every level needs an indicator */
    const char *positive_class;
    lg_side_source sides[LG_SIDES]; /* columns that the data lacks are looked for in y's file */
    lg_missing missing;
    bool allows_own_rows; /* with LG_MISSING_FILL; else a row that lacks one target is dropped */
    bool transpose;       /* `path` has a feature in each row */
    const char *encoding; /* of text; NULL for UTF-8 */
    int64_t memory;       /* a limit on that, or 0 */
    int threads;          /* 0 for the default */

    /* To read new data for a model, set both: X then has these features, in this order. */
    const lg_strings *features;
    const lg_encodings *encodings;
    bool no_target;
    bool targets_are_models; /* nobody named them, so columns with other names may stand in */
    const bool *used;        /* by feature: the others may lack values in a table; NULL for all */
} lg_data_request;

typedef struct {
    lg_held_matrix x, y;
    lg_held_matrix weights;          /* doubles, one after another; or no data */
    lg_strings features;             /* the names of X's columns */
    lg_strings target;               /* the names of y's columns */
    lg_encodings encodings;          /* in new data for a model, only where the sides were */
    int64_t *labels;                 /* for each row of X, a place in label_names; or NULL */
    lg_strings label_names;          /* sorted, numbers by value */
    lg_held_matrix sides[LG_STRATA]; /* doubles, row by row; or no data */
    int64_t *strata;                 /* as the labels are */
    lg_strings stratum_names;

    bool has_own_rows; /* each target: y is NaN in the others */
    int64_t file_rows;
    bool *dropped;  /* for each row of the file, whether X lacks it; NULL if none is dropped */
    lg_strings ids; /* one for each row of the file, or none */
    char *id_name;

    lg_strings notes; /* what the reader decided, for the user to see */
    lg_faults faults; /* after a failure, any `lines` go before its message */
} lg_dataset;

/* Joint targets are the outputs of one result. */
static inline int64_t lg_count_results(const lg_dataset *data, const lassogrid_options *options) {
    return options->joint ? 1 : data->target.count;
}

/* The columns of y that one of those is for. */
static inline lassogrid_matrix lg_targets_of(const lassogrid_matrix *y,
                                             const lassogrid_options *options, int64_t result) {
    return options->joint ? *y : lg_matrix_column(y, result);
}

/* On success X has rows and columns, y as many rows, and any weights, classes, offsets and events
 * are valid. The request's paths must outlive the dataset. Free it even after a failure. */
bool lg_dataset_read(const lg_data_request *request, lg_dataset *data, lassogrid_error *error);
void lg_dataset_free(lg_dataset *data);

/* Names the first NaN or infinity by file, row and column. Reading leaves this pass over binary
 * files to the solver, so call it only to explain a refusal. */
bool lg_dataset_check_finite(const lg_data_request *request, const lg_dataset *data,
                             lassogrid_error *error);

/* The writers below need X and y as lg_hold_doubles makes them, and give up once *stop is not 0. */
typedef struct {
    const char *path; /* NULL for CSV on standard output */
    bool force;       /* replace files that exist */
    int threads;
    const volatile sig_atomic_t *stop;
} lg_data_output;

/* Whether lg_dataset_write would accept this output. */
bool lg_data_output_check(const lg_data_output *output, lassogrid_error *error);

#define LG_GROUPS_ENDING ".groups.txt"

/* Writes by the path's ending: .csv, .npz, or NAME.npy with y in NAME.y.npy and any events in
 * NAME.event.npy. Any groups' labels go in NAME.groups.txt. Each file is whole or absent. */
bool lg_dataset_write(const lg_dataset *data, const lg_data_output *output, lassogrid_error *error);

#endif
