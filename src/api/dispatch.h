/* Begins a call, finds it a device and threads, and ends it. */
#ifndef LG_DISPATCH_H
#define LG_DISPATCH_H

#include "tasks/call.h"

/* The part of lg_begin_call that needs no data. */
void lg_open_call(lg_call *call, const lassogrid_options *options);
lg_backend_config lg_call_config(lg_call *call);

/* Checks the arguments; options may be NULL. Counts one sweep for each column of y. Data on a GPU
 * settles the device. End the call whether or not this worked. */
bool lg_begin_call(lg_call *call, const lassogrid_matrix *x, const lassogrid_matrix *y,
                   const lassogrid_options *options);

/* Passes only the Gaussian family, without groups. `what` begins the message. */
bool lg_refuse_families(lg_call *call, const char *what);

/* A job with fewer values ends before other threads would be awake. */
static const double LG_FEWEST_VALUES_TO_SHARE = 5e4;

/* Opens the options' device as call->backend, and runs body(context) with the threads standing by.
 * If `auto` chose a GPU that then failed or was too small, it runs it again on the CPU, so a body
 * that fails must leave nothing behind. */
bool lg_run_call(lg_call *call, bool (*body)(void *context), void *context);

/* Copies out the job's error, or else the note, unless `error` is NULL, and returns its status. */
lassogrid_status lg_end_call(lg_call *call, lassogrid_error *error);

#endif
