/* Takes variables out of a sparse symmetric matrix, those with the fewest neighbours first, for as
 * long as that costs less than a dense factor would. It leaves a dense Schur complement.
 *
 * The matrix is a sum of *terms*, each a weight times v·vᵀ for a sparse v. The rows of X give such
 * terms, and so does each variable that is taken out. Variables have *places*: first those that are
 * left, in their own order, and then the others, of which the last goes first. */
#ifndef LG_ELIMINATION_H
#define LG_ELIMINATION_H

#include "backend/buffers.h"
#include "base/lanes.h"

enum { LG_MOST_FILL = 128 }; /* new entries, for each variable */

/* A variable's part in a term. */
typedef struct {
    int32_t term, earlier; /* the variable's entry before this one, or −1 */
    int32_t at;            /* in the terms' lists */
} lg_entry;

/* Start it zeroed. */
typedef struct {
    int64_t count, left;
    int64_t given_terms, given_entries, most_entries;
    double work; /* multiplications that eliminating will take */

    double *weights; /* by term */
    int32_t *start;  /* of each term's list */
    int32_t *members;
    double *values;

    lg_entry *entries;
    double *given_values;
    int32_t *last_given, *last; /* entry, by variable */
    int32_t *place, *variable;
    lg_buffer room, scratch_room;
} lg_elimination;

/* Makes room for so many variables, and for the terms and entries that will be given. */
bool lg_open_elimination(lg_elimination *e, lg_pool *pool, int64_t count, int64_t terms,
                         int64_t entries);

LG_INLINE void lg_give_entry(lg_elimination *e, int64_t variable, int64_t term, double value) {
    e->entries[e->given_entries] = (lg_entry){(int32_t)term, e->last_given[variable], 0};
    e->given_values[e->given_entries] = value;
    e->last_given[variable] = (int32_t)e->given_entries++;
}

/* Sets the places and the work. Variables whose sign is 0 are left. */
bool lg_plan_elimination(lg_elimination *e, lg_pool *pool, const int8_t *signs);

/* Follows that plan, with `shifts` on the diagonal of the variables that go. Returns false on
 * failure, or after clearing the signs of those whose pivots are not over `least`. Otherwise
 * `rest`, on the host, has the upper triangle of what is left. */
bool lg_take_out(lg_elimination *e, lg_pool *pool, const double *shifts, double least,
                 int8_t *signs, lg_matrix rest);

/* For sides by place. The first leaves the sides of the rest. Once those are replaced by its
 * solutions, the second finds the others'. */
void lg_reduce_sides(const lg_elimination *e, lg_lanes *lines);
void lg_complete_solutions(const lg_elimination *e, lg_lanes *lines);

#endif
