/* All that is wrong with a file's columns, so that one refusal can list it. */
#ifndef LG_IO_TABLE_FAULTS_H
#define LG_IO_TABLE_FAULTS_H

#include "io/common/names.h"

/* All zeros is none. Where a pointer to it is NULL, the first fault is a failure. */
typedef struct {
    lg_strings lines;    /* one for each fault */
    lg_strings columns;  /* that each is about, or "" */
    lg_strings ignore;   /* columns that are at fault or suspect, and may be left out */
    const char *missing; /* the value of --missing that gets past some, or NULL */
    int64_t remedied;    /* how many those two get past */
} lg_faults;

/* Keeps the `cause` if it is a refusal, and fails with it otherwise. The remedy `missing` may be
 * NULL. It also fails once there are too many to read. */
bool lg_add_fault(lg_faults *faults, const lassogrid_error *cause, const char *column,
                  bool may_ignore, const char *missing, lassogrid_error *error);

/* Puts them in the order of these columns, and any others last. */
void lg_order_faults(lg_faults *faults, const lg_strings *names);

/* Fails if there are any. One becomes the message. Several stay in `lines`, to be shown before
 * the message, which gives the options that get past them. */
bool lg_check_faults(lg_faults *faults, lassogrid_error *error);

void lg_faults_free(lg_faults *faults);

/* How many values each column lacks. All zeros is none. */
typedef struct {
    struct lg_gap_count {
        const char *column; /* borrowed */
        int64_t count, place;
    } * items;
    int64_t columns, capacity, total;
} lg_gaps;

bool lg_add_gaps(lg_gaps *gaps, const char *column, int64_t count, lassogrid_error *error);

/* Ends the last of the `texts` with the columns, the worst first: ", in 'a' (9), 'b' (2)". */
bool lg_append_gaps(lg_strings *texts, lg_gaps *gaps, lassogrid_error *error);

/* Adds a fault that begins with `first` and goes on with the columns, if there are several. */
bool lg_add_gap_fault(lg_faults *faults, const lassogrid_error *first, lg_gaps *gaps,
                      const char *missing, lassogrid_error *error);

#endif
