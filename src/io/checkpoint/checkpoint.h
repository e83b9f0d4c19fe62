/* The pieces of an unfinished job, in a file that only grows. docs/maintainers/internals.md
 * describes it.
 *
 * Pieces stay in memory until lg_checkpoint_begin, so a short job never touches the disk. Any
 * thread may call the functions between open and close. */
#ifndef LG_IO_CHECKPOINT_CHECKPOINT_H
#define LG_IO_CHECKPOINT_CHECKPOINT_H

#include "io/common/memory.h"

typedef struct lg_checkpoint lg_checkpoint;

/* With a NULL path, pieces are only ever held in memory. A file that is there is locked, and
 * refused unless it is a checkpoint. If it `is_private`, only its owner may read it. Returns NULL
 * on failure. */
lg_checkpoint *lg_checkpoint_open(const char *path, bool is_private, lassogrid_error *error);

/* The text that the file was begun with, or NULL if there is no file or it holds nothing. */
const char *lg_checkpoint_identity(const lg_checkpoint *checkpoint);

/* Takes up the file's pieces, as far as they are whole, and counts those that hold work. */
bool lg_checkpoint_resume(lg_checkpoint *checkpoint, int64_t *pieces, lassogrid_error *error);

/* The call that the earliest piece is from, or −1 if there is none. */
int64_t lg_first_saved_call(lg_checkpoint *checkpoint);

/* Starts the file afresh, with the pieces so far. Later ones are written as they come. */
void lg_checkpoint_begin(lg_checkpoint *checkpoint, const char *identity);

/* As in lassogrid_ledger, for the job's call with this number. They fail only for want of memory,
 * or if the file cannot be read. With `last`, the piece will not be asked for again. */
bool lg_checkpoint_save(lg_checkpoint *checkpoint, int64_t call, lassogrid_piece piece,
                        lassogrid_error *error);
bool lg_checkpoint_load(lg_checkpoint *checkpoint, int64_t call, lassogrid_piece *piece,
                        bool finished, bool last, lassogrid_error *error);

typedef struct {
    bool is_waiting; /* pieces that hold work are waiting for lg_checkpoint_begin */
    bool is_written; /* the file holds every piece so far */
    /* A write that fails does not end the job: pieces stay in memory from then on, and this says
     * why. Otherwise it is NULL. */
    const char *trouble;
} lg_checkpoint_state;

lg_checkpoint_state lg_state_of_checkpoint(lg_checkpoint *checkpoint);

/* Accepts NULL. */
void lg_checkpoint_close(lg_checkpoint *checkpoint, bool remove);

#endif
