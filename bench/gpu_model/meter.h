/* Answers for "cuda:0" with a CPU back end that plans as for an H100, and charges the clock what
 * each operation would ask of the card. Launches and waits are those of src/backend/cuda. An array
 * that is said to be on the card is in the host's memory. */
#ifndef GPU_MODEL_METER_H
#define GPU_MODEL_METER_H

typedef struct {
    double flops, bytes, bus_bytes, launches, waits;
} tally;

/* Since the last reading. */
tally read_meter(void);

#endif
