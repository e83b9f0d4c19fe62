/* Running out of memory, for the tests that reach inside. */
#ifndef LIBRARY_FAILING_H
#define LIBRARY_FAILING_H

#include "data.h"

/* Fails each allocation of the call in turn. The sanitised build also checks that nothing leaks. */
void fail_each_allocation(const problem *p);

#endif
