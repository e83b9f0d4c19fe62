/* The columns by which the rows of two files are matched. */
#ifndef LG_IO_FRAME_KEY_H
#define LG_IO_FRAME_KEY_H

#include <stdbool.h>
#include <stdint.h>

/* The columns of names in the data and in a second file; −1 for none. Data that has `row_names`
 * gives those in place of its column. */
typedef struct {
    int64_t own, other;
    bool is_guess;  /* the data's column names the same rows only if it has the same values */
    bool by_family; /* the samples of a .bed need their families to be told apart */
} lg_key;

/* What the request says of the columns, by place. */
typedef struct {
    const bool *spare;  /* of the data: it has no use for them */
    const bool *wanted; /* of the second file: it has one */
} lg_key_hints;

#endif
