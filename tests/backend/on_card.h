/* Arrays that a caller has put on the card, through the back end that is open. */
#ifndef BACKEND_ON_CARD_H
#define BACKEND_ON_CARD_H

#include "sweeps.h"

typedef enum { BY_COLUMNS, BY_ROWS, BACKWARDS_WITH_GAPS, ORDERS } order;

/* A copy of a dense matrix, with NaN in any gaps. It is still on its way, in its stream. */
lassogrid_matrix laid_on_card(const lassogrid_matrix *m, order how, lassogrid_type type);
/* The values that it has by now, on the host. */
lassogrid_matrix fetched(const lassogrid_matrix *on_card, order how);

/* With X and y on the card, and `auto` for its device. */
problem on_card(problem p, order how);

#endif
