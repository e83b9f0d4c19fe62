/* Some neighbouring λ of the grid, which are solved together on one working set. */
#ifndef LG_DESCENT_BATCH_H
#define LG_DESCENT_BATCH_H

#include "problem/request.h"
#include "solvers/descent/correction.h"
#include "solvers/lasso/homotopy.h"

enum { LG_MOST_BLOCKS = 8, LG_MOST_IN_BATCH = LG_MOST_BLOCKS * LG_FLOAT_LANES };

/* The Gram matrix of the last working set that was solved directly. */
typedef struct {
    const int32_t *features;
    lg_matrix gram;
    unsigned turn; /* they are in one of two rooms by turns */
    lg_homotopy homotopy;
    lg_buffer gram_rooms[2], slot_room, vector_room;
} lg_direct;

/* The few features that the last correction moved, at each λ where it moved only a few. */
typedef struct {
    int64_t count, most; /* of those λ, and of features for one */
    int64_t places[LG_MOST_IN_BATCH], sizes[LG_MOST_IN_BATCH];
    bool have_settled; /* since the last check */
    int32_t *features; /* `most` apart, and rising */
    lg_buffer feature_room, room;
} lg_movers;

typedef struct {
    const lg_problem *problem;
    lg_pool pool;
    const double *lambdas;
    int64_t count;
    bool by_dual;

    int32_t *features; /* the working set, rising */
    int64_t working;
    bool is_far;            /* from the answer, before the last correction */
    bool is_complete;       /* no other feature should enter, at any of the λ */
    lg_matrix w, gradients; /* working × count */
    unsigned turn;          /* w is in one of its two rooms by turns */
    lg_point points[LG_MOST_IN_BATCH];
    double gaps[LG_MOST_IN_BATCH];

    /* For a lone λ: how far the residual has moved since all the gradients were taken. */
    double drift;
    double progress; /* by which the log of its error fell in each pass of the last correction */
    double refused_work; /* which was too little for a sparse factor */
    lg_direct direct;
    lg_movers movers;

    /* Passes are slow to share a weight out among equal columns, so z has only the first of each.
     */
    int32_t *first_equal; /* as lg_find_equals gives it, or NULL */
    int32_t *leader;      /* by slot: the slot of that feature, likewise */
    int32_t *copies;      /* by slot: how many it leads */
    lg_columns32 z;
    bool is_packed; /* z has this working set */
    lg_correction blocks[LG_MOST_BLOCKS];
    double most_seconds; /* that the batch may still take, if the sweep is not to be the cheaper */
    double seconds;      /* spent so far, at nominal rates */

    lg_buffer feature_room, w_rooms[2], gradient_room, whole_room, residual_rooms[2], score_room;
    lg_buffer term_room, scratch_room, ridge_room, equal_room, leader_room, by_column_room,
        by_row_room;
} lg_descent;

/* ---- check.c ---- */

/* Takes the exact gradients of all features, chooses the next working set, and certifies each λ on
 * that. If w has one column, every λ begins there. */
bool lg_check_batch(lg_descent *d);

/* ---- correct.c ---- */

/* Shrinks each λ's error by about its gain, within so many passes. */
bool lg_correct_batch(lg_descent *d, const double *gains, int most_passes, bool is_first);

/* ---- movers.c ---- */

/* After a correction in so many blocks. */
bool lg_find_movers(lg_descent *d, int blocks);
/* After the next check: solves for them, with the others held. Returns whether there were any. */
bool lg_settle_movers(lg_descent *d);

/* ---- direct.c ---- */

/* Solves a lone λ on the working set. */
bool lg_solve_directly(lg_descent *d, bool is_rough);

#endif
