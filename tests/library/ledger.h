/* A ledger in memory, and calls that use it. Threads stand in for the processes. */
#ifndef LIBRARY_LEDGER_H
#define LIBRARY_LEDGER_H

#include "family_fits.h"

#include <pthread.h>

enum { MOST_PIECES = 4096, MOST_ROUNDS = 256, MOST_PROCESSES = 5, BATCH = 20 };

typedef struct {
    pthread_mutex_t lock;
    lassogrid_piece pieces[MOST_PIECES];
    int64_t count, claims[MOST_ROUNDS];
    int64_t saves_left; /* then it cancels */
    int64_t repeats;    /* pieces that were saved though they were finished */
} book;

typedef enum { PATH, CV, STABILITY, KEEP } call_kind;

typedef struct {
    problem p;
    lassogrid_resampling resampling;
    lassogrid_ledger ledger;
    call_kind kind;

    lassogrid_status status;
    lassogrid_error error;
    lassogrid_choice choice;
    lassogrid_result *paths[BATCH];
    lassogrid_validation *validations[BATCH];
    lassogrid_models *models;
    lassogrid_frequencies *frequencies;
} call;

book *new_book(void);
void free_book(book *b);
call call_of(call_kind kind, problem p);
void *make_call(void *context);
void free_call(const call *c);

/* Returns the lead's. Only a lone process can be stopped this way. */
call share(call c, book *b, int processes, int64_t saves);
void assert_same_output(const call *a, const call *b);

/* Stops the call after every `saves` pieces, until it is done. */
call in_fits_and_starts(call c, book *b, int64_t saves);

/* Each way must give what a call with no ledger does. */
void try_every_way(call c);

#endif
