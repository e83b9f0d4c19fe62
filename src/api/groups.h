/* Checks a call's feature groups and joint targets, and restates them as problem/groups.h says. */
#ifndef LG_API_GROUPS_H
#define LG_API_GROUPS_H

#include "tasks/call.h"

bool lg_take_groups(lg_call *call, const lassogrid_matrix *x, const lassogrid_matrix *y);

/* Passes only a call without them. `what` begins the message. */
bool lg_refuse_groups(lg_call *call, const char *what);

#endif
