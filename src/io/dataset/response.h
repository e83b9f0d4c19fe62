/* What a model predicts: its family, its classes, and the columns that go with its target. */
#ifndef LG_IO_DATASET_RESPONSE_H
#define LG_IO_DATASET_RESPONSE_H

#include "io/common/names.h"

/* Values for each row, beside X and y. */
typedef enum { LG_OFFSET, LG_EVENT, LG_START, LG_STRATA, LG_SIDES } lg_side;

/* The names that options and summaries use, in the order of the enums and ending in NULL. */
extern const char *const lg_side_names[];
extern const char *const lg_family_names[];

/* Where a side's values are: in columns or an array of the data, or in a file of their own. */
typedef struct {
    lg_strings columns;
    char *path;
} lg_side_source;

static inline bool lg_has_source(const lg_side_source *source) {
    return source->columns.count > 0 || source->path;
}

typedef enum { LG_CLASSES_TEXT, LG_CLASSES_NUMBERS, LG_CLASSES_TRUTHS } lg_class_type;

/* All zeros is the Gaussian with no offset. */
typedef struct {
    lassogrid_family family;
    lg_strings classes; /* y holds places in these; none if it holds numbers or proportions */
    lg_class_type class_type;
    bool has[LG_SIDES];
    lg_side_source sources[LG_SIDES]; /* a side that Python was handed as an array has none */
} lg_response;

static inline bool lg_has_classes(lassogrid_family family) {
    return family == LASSOGRID_BINOMIAL || family == LASSOGRID_MULTINOMIAL;
}

static inline int64_t lg_count_outputs(const lg_response *response) {
    return response->family == LASSOGRID_MULTINOMIAL ? response->classes.count : 1;
}

struct json_t;

void lg_response_free(lg_response *response);

/* An object of the keys that go in summary.json, less `family`; or NULL when out of memory. */
struct json_t *lg_describe_response(const lg_response *response, lassogrid_family family);

/* Reads those keys back. Free the response even after a failure. */
bool lg_read_response(const char *folder, const struct json_t *summary, lg_response *response,
                      lassogrid_error *error);

#endif
