/* Stability selection's counts: which groups enter a resample's path, and how often over all
 * resamples. Without feature groups, each feature is one. */
#ifndef LG_TALLY_H
#define LG_TALLY_H

#include "tasks/packet.h"

#include <pthread.h>

/* Follows one path from its first row. */
typedef struct {
    const int32_t *group_of; /* by feature */
    bool *is_free;           /* by group: it has entered already, or never counts */
    int64_t room;            /* how many more may enter; negative once too many have */
    int64_t admitted;        /* the rows before that */
} lg_entrants;

/* Reads the rows that are new, and says whether too many have entered. Its context is an
 * lg_entrants. */
bool lg_has_too_many(const lassogrid_result *path, void *context);

/* Counts are whole numbers, so the order of the resamples does not matter. */
typedef struct {
    int64_t rows, cols;
    int64_t hidden;          /* each path has this many rows before the first that is counted */
    const int32_t *group_of; /* by feature, or −1 for one that is never selected */
    int32_t **changes;       /* by group, or NULL: how its count changes at each row */
    pthread_mutex_t lock;
} lg_tally;

/* `group_of` outlives it. Close it whether or not this worked. */
bool lg_open_tally(lg_tally *tally, int64_t rows, int64_t hidden, int64_t cols,
                   const int32_t *group_of, lassogrid_error *error);
void lg_close_tally(lg_tally *tally);

/* Writes who enters and leaves along a path's admitted rows. The last of them stands for all later
 * ones. */
bool lg_write_changes(const lg_tally *tally, const lassogrid_result *path, int64_t admitted,
                      lg_packet *packet);

/* Reads those, which are the rest of the packet, and counts them. Any thread may call it. */
bool lg_add_to_tally(lg_tally *tally, lg_packet *packet);

/* Gives each feature its group's frequency. Returns one block, or NULL. `entrants` and
 * `unconverged` are left to the caller. */
lassogrid_frequencies *lg_read_tally(const lg_tally *tally, const double *lambdas,
                                     const lassogrid_resampling *resampling,
                                     lassogrid_error *error);

#endif
