/* How the columns of a file became X and y: what it takes to read new data alike. */
#ifndef LG_IO_DATASET_ENCODINGS_H
#define LG_IO_DATASET_ENCODINGS_H

#include "io/array/bed.h"
#include "io/array/sparse_text.h"
#include "io/dataset/grouping.h"
#include "io/dataset/response.h"

/* A text column. Each level has an indicator named column=level, but for any reference. */
typedef struct {
    char *column;
    lg_strings levels;
    int64_t first_feature;
    bool has_reference; /* it is the first level */
} lg_encoding;

static inline int64_t lg_count_indicators(const lg_encoding *encoding) {
    return encoding->levels.count - encoding->has_reference;
}

/* All zeros says that each feature is the column of its name. */
typedef struct {
    lg_encoding *items; /* in the order of the features */
    int64_t count;
    int64_t numbered_columns; /* how many columns the file had, if they had no names */
    lg_index_base index_base; /* of a LIBSVM file */
    double *means;            /* by feature, if missing values were filled; or NULL */
    lg_alleles alleles;       /* of the features that are the markers of a .bed */
    int64_t covariates;       /* how many of the last features came from a file of those */
    lg_response response;
    lg_grouping grouping;
} lg_encodings;

struct json_t;

void lg_encodings_free(lg_encodings *encodings);

/* An object of the keys that go in summary.json for X, or NULL when out of memory. */
struct json_t *lg_describe_encodings(const lg_encodings *encodings, int64_t features);

/* Reads those keys back, with the response's and the grouping's, and checks them against the
 * number of features. Free the encodings even after a failure. */
bool lg_read_encodings(const char *folder, const struct json_t *summary, int64_t features,
                       lg_encodings *encodings, lassogrid_error *error);

/* The same from the text of such an object. */
bool lg_parse_encodings(const char *folder, const char *text, int64_t features,
                        lg_encodings *encodings, lassogrid_error *error);

#endif
