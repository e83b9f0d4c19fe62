/* Cox's partial likelihood, on the host.
 *
 * Each stratum has a *slot* before its first event, and one for each time of an event. A slot has
 * one *term* of the likelihood or, with Efron's ties, one for each event. Rows are entered at the
 * *nodes* of a tree, so that a slot's risk set is the entries from its own node up to the root. If
 * every row starts before the first event, the tree is a chain of the slots, and a row has one
 * entry; otherwise it is a segment tree. No sum then subtracts, and each node has a scale of its
 * own, so that no η is too large. */
#ifndef LG_COX_H
#define LG_COX_H

#include "base/host.h"

typedef struct {
    int64_t rows, slots, terms, nodes, extras;
    bool has_starts;
    double constant; /* the saturated model's loss */

    /* By row. It is at risk in the slots after `before`, up to bucket/2; the bucket is odd for an
     * event. A row that is never at risk has weight 0 here, and is in slot 0. */
    double *weight;
    int32_t *bucket, *before;

    /* By slot. The first of a stratum has the time −∞, and strata are by rising label. Slots that
     * no chain of rows joins are in different components. */
    double *time;
    int32_t *first_term, *component;

    /* By term: its weight, how much of its slot's events has left, and that slot. */
    double *share, *fraction;
    int32_t *slot_of;

    /* The slots are the first nodes. A parent comes later, and a root's is `nodes`. Each row is
     * entered in its bucket's slot, and at its extra nodes. */
    int32_t *parent, *extra_row, *extra_node;
} lg_risk_sets;

/* For a y that lg_check_response has passed. The weights are the options' times `unit`. Free the
 * sets whether or not this worked. */
bool lg_find_risk_sets(lg_risk_sets *sets, const lassogrid_options *options, const double *y,
                       int64_t rows, double unit, lassogrid_error *error);
void lg_free_risk_sets(const lg_risk_sets *sets);

/* Whether any risk set has two rows. Otherwise the likelihood is the same at every η. */
bool lg_compares_rows(const lg_risk_sets *sets);

/* The risk sets at one η. */
typedef struct {
    const lg_risk_sets *sets;
    double *risk, *extra_risk; /* by row, and by extra: weight·exp(η − its node's top) */
    double *expected;          /* by row: its weighted number of events */
    double *top, *ratio;       /* by node: the scale, and exp(its parent's − its own) */
    double *inverse;           /* by term: 1 over its sum of risks */
} lg_risks;

/* Both count doubles. */
int64_t lg_risks_room(const lg_risk_sets *sets);
int64_t lg_risks_scratch(const lg_risk_sets *sets);

/* Returns half the weighted deviance. The risks live in `room`. */
double lg_find_risks(lg_risks *risks, const lg_risk_sets *sets, const double *eta, double *room,
                     double *scratch);

/* out = the loss's Hessian in η, times a. Returns the largest mean of a in a risk set, or 0. */
double lg_bend_risks(const lg_risks *risks, const double *a, double *out, double *scratch);

/* Nearly that Hessian's diagonal, and above 0. */
void lg_risk_diagonal(const lg_risks *risks, double *out, double *scratch);

#endif
