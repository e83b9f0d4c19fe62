/* Answers for "cuda:0" with a CPU back end that plans as for an H100, and charges the clock what
 * each operation would ask of the card. Launches and waits are those of src/backend/cuda. An array
 * that is said to be on the card is in the host's memory. */
#ifndef GPU_MODEL_METER_H
#define GPU_MODEL_METER_H

#include "clock.h"

typedef struct {
    double flops, bytes, bus_bytes, launches, waits;
} tally;

typedef struct {
    tally work;
    elapsed time;
} outcome;

/* Since the last reading. *set_up is the part before the first batch of targets, or zeros. */
tally read_meter(outcome *set_up);

#endif
