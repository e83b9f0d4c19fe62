/* The working set, and the products of X that a Newton step takes on it.
 *
 * A *variable* is a feature's weight for one output, numbered output × features + feature. The
 * intercepts follow those, each the weight of a column of roots. Members have *slots*, in the order
 * in which they joined, and the intercepts have the first. A group's are adjacent.
 *
 * Joint targets of the squared loss share one Hessian, with a row for each member feature, or
 * *unit*. Their slots are then a run of units for each target. Otherwise each slot is a unit. */
#ifndef LG_VARIABLES_H
#define LG_VARIABLES_H

#include "solvers/newton/loss.h"

/* Start it zeroed but for the first three fields. */
typedef struct {
    lg_pool pool;
    const lg_problem *problem;
    lg_loss *loss;

    int64_t total; /* variables, without the intercepts */
    int64_t intercepts, count;
    int32_t *variable; /* by slot */
    int32_t *slot;     /* by variable, or −1 */
    int64_t width;     /* runs of units */
    int64_t thinnings; /* so far; each may have changed the slots */

    /* A group's *leader* is its first feature that may have a weight, in the first output that the
     * group has. */
    bool has_groups;
    lg_groups groups;
    int32_t *leaders; /* their features */
    int64_t shared;   /* outputs in a group */

    /* The members' columns: any roots, and then the features. With one output, they are the slots.
     */
    int64_t roots, columns;
    int32_t *feature;   /* by column */
    int32_t *column_of; /* by feature, or −1 */
    lg_matrix kept;     /* the leading ones, where a copy is worth its room */
    int64_t most_kept;
    bool is_in_place; /* coordinate descent can read X's columns where they lie */
    bool is_sparing;  /* too few products are coming to repay a copy of more columns */

    lg_matrix hessian; /* ZᵀDZ, on the leading units */
    double *diagonal;  /* on the host, for every unit; D's mean stands in where it is not known */
    double curvature;  /* its largest element */

    lg_growing hessian_room;
    lg_buffer list_room, cell_room, kept_room, table_room, panel_room, identity_room, host_room,
        gram_room, diagonal_room, leader_room;
} lg_variables;

/* Leaves only the intercepts in it. The multinomial's last output has none, since only differences
 * between outputs count. */
bool lg_open_variables(lg_variables *set);
void lg_close_variables(lg_variables *set);

static inline int64_t lg_count_units(const lg_variables *set) { return set->count / set->width; }

static inline int32_t lg_leader_of(const lg_variables *set, int32_t variable) {
    const int32_t feature = variable % (int32_t)set->problem->cols;
    return set->has_groups
               ? (set->shared > 1 ? 0 : variable - feature) + set->leaders[set->groups.of[feature]]
               : variable;
}

/* Room on the device for columns by slot. lg_by_unit can take them apart, as it can the host's. */
static inline lg_matrix lg_slot_room(lg_pool *pool, lg_buffer *room, const lg_variables *set,
                                     int64_t count) {
    const lg_matrix padded = lg_device_room(pool, room, set->count, count);
    return set->width > 1 ? lg_dense(padded.data, set->count, count) : padded;
}

static inline lg_matrix lg_by_unit(const lg_variables *set, lg_matrix m) {
    return set->width > 1 ? lg_dense(m.data, m.rows / set->width, m.cols * set->width) : m;
}

static inline lg_penalty lg_penalty_of_variable(const lg_variables *set, int64_t variable) {
    const lg_problem *problem = set->problem;
    lg_penalty p = variable < set->total
                       ? lg_penalty_of(problem, (int32_t)variable % (int32_t)problem->cols,
                                       lg_is_general(problem))
                       : lg_plain_penalty(0);
    p.general = true;
    return p;
}

static inline int64_t lg_output_of(const lg_variables *set, int64_t slot) {
    return slot < set->intercepts ? slot : set->variable[slot] / (int32_t)set->problem->cols;
}

static inline int32_t lg_column_of(const lg_variables *set, int64_t slot) {
    return slot < set->intercepts
               ? 0
               : set->column_of[set->variable[slot] % (int32_t)set->problem->cols];
}

static inline lg_matrix lg_roots_of(const lg_loss_rows *rows) {
    return lg_dense((double *)lg_row_field(rows, LG_ROW_ROOT), rows->rows, 1);
}

/* The members' share of X's entries, each sparse one charged as a product costs. */
double lg_member_entries(const lg_variables *set);

/* out += these features' columns, through the design. */
void lg_add_columns(lg_variables *set, const int32_t *features, lg_matrix out);

/* Whether all the members' columns are kept, after reading any new ones. */
bool lg_keeps_columns(lg_variables *set);

/* After any of these, call lg_order_slots. */
void lg_add_variable(lg_variables *set, int64_t variable);
void lg_add_group(lg_variables *set, int64_t leader); /* without groups, the variable */
void lg_order_slots(lg_variables *set);
/* Drops the members for which `stays` is false. It is by variable, or NULL for all but the
 * intercepts. */
void lg_thin_variables(lg_variables *set, const bool *stays);

/* fits = −Z·w, for the leading w.rows slots. */
void lg_negated_fits(lg_variables *set, lg_matrix w, lg_matrix fits);
/* out = Zᵀ·columns, for the leading out.rows slots. */
void lg_correlate_members(lg_variables *set, lg_matrix columns, lg_matrix out);

/* ---- hessian.c ---- */

/* Brings the Hessian up to the first `count` units, with the loss's present D. */
bool lg_extend_hessian(lg_variables *set, int64_t count);
static inline bool lg_has_whole_hessian(const lg_variables *set) {
    return set->hessian.cols == lg_count_units(set);
}

/* class_hessian.c: sets the upper triangle from column `known` on. All on the host. */
void lg_extend_for_sparse_classes(lg_variables *set, int64_t known);

/* out = −H·w for all the members, through X where the Hessian is not whole or costs more. */
void lg_negated_bends(lg_variables *set, lg_matrix w, lg_matrix out);

#endif
