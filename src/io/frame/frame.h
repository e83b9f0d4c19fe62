/* One input file of any format, as columns. Open it, give its columns their roles, then fill it. */
#ifndef LG_IO_FRAME_FRAME_H
#define LG_IO_FRAME_FRAME_H

#include "io/array/npz.h"
#include "io/array/sparse_text.h"
#include "io/common/matrix.h"
#include "io/frame/markers.h"
#include "io/table/table.h"

typedef enum { LG_MISSING_ERROR = 0, LG_MISSING_DROP, LG_MISSING_FILL } lg_missing;

#define LG_GAP_LEVEL "NA"  /* what a gap in a text column is filled with */
enum { LG_NO_LEVEL = -1 }; /* a cell of a model's text column that sets no indicator */

#define LG_EVENT_RULE "an event must be 1 or true, and a censored row 0 or false"

/* Of a file that PLINK reads or writes. In a table, the samples' names come first. */
typedef struct {
    bool is_plink;
    bool has_families;  /* in a column before those names */
    int64_t first_call; /* the column of a .raw's first marker, or 0 */
} lg_plink_layout;

typedef struct {
    lg_file file;
    lg_table table; /* if the file is one */
    lg_npz npz;     /* if the file is one */
    lg_schema columns;
    /* Each role's columns, by slot. Until an array is filled, it is whole among the features. */
    lg_held_matrix values[LG_USED_ROLES];
    lg_vocabulary words;
    lg_held_matrix own_y; /* of a LIBSVM file or a .bed, whose target is no column */
    lg_index_base index_base;
    lg_strings row_names; /* of a .bed, which has them outside its columns */
    lg_plink_layout plink;
    lg_strings families; /* of a .bed, by row */
    lg_alleles alleles;  /* and by column, unless it was read for a model */
    bool is_transposed;  /* a table */
    char *title;         /* for messages, if the path would mislead */
} lg_frame;

typedef struct {
    const char *array;     /* the one to take from a .npz file */
    lg_libsvm_shape shape; /* to give a LIBSVM file */
    lg_header_hints header;
    int threads;          /* 0 for the default */
    const char *encoding; /* of text; NULL for UTF-8 */
    bool transpose;
    int64_t memory;          /* a limit on that, or 0 */
    lg_marker_model markers; /* for a .bed; without features, for no model */
    lg_missing missing;
    bool has_gap_levels; /* the known levels were found with LG_MISSING_FILL */
    lg_faults *faults;   /* if it gains any, the values are of no use */
    bool for_model;      /* features are numbers unless they have known levels */
    lg_strings *notes;   /* what was decided, for the user to see */
} lg_frame_settings;

/* The frame must not be moved. Close it even after a failure. */
bool lg_frame_open(lg_frame *frame, const char *path, const lg_frame_settings *settings,
                   lassogrid_error *error);
bool lg_frame_open_array(lg_frame *frame, const lg_npz *npz, const char *name,
                         lassogrid_error *error);
/* Takes over the matrix. */
bool lg_frame_open_matrix(lg_frame *frame, const char *path, lg_held_matrix *matrix,
                          lassogrid_error *error);
void lg_frame_close(lg_frame *frame);

/* Sets `values`. A text column then holds places in its `levels`, or in its `known` ones. A missing
 * value is NaN where it is no error. An array's numbers are not checked, nor even read. */
bool lg_frame_fill(lg_frame *frame, const lg_frame_settings *settings, lassogrid_error *error);

/* The last step of that. Decides what the words in each column are: levels, truth values, missing
 * values or mistakes. */
bool lg_resolve_words(lg_frame *frame, const lg_frame_settings *settings, lassogrid_error *error);

#endif
