/* Generated regression problems: Gaussian columns of unit variance, a few standard normal
 * coefficients at random places, and noise with a third of the signal's variance. Other families
 * draw their target from that y, standardised. */
#ifndef LG_CLI_PROBLEM_SIMULATION_H
#define LG_CLI_PROBLEM_SIMULATION_H

#include "cli/common/options.h"
#include "io/dataset/dataset.h"

typedef enum {
    LG_CORRELATION_UNSET = -1,
    LG_CORRELATION_DECAY, /* 0.5^distance */
    LG_CORRELATION_EQUAL, /* 0.5 between all columns */
    LG_CORRELATION_NONE
} lg_correlation;

/* A size of 0 is unset. */
typedef struct {
    int64_t rows, columns, nonzeros, seed;
    lg_correlation correlation;
    int64_t targets; /* each with coefficients and noise of its own */
    lassogrid_family family;
    int64_t group_size; /* y depends on whole runs of this many columns, which are the groups */
    bool joint;         /* the targets depend on the same features */
} lg_simulation;

#define LG_UNSET_SIMULATION ((lg_simulation){.correlation = LG_CORRELATION_UNSET})

extern const lg_option lg_simulation_options[];

/* Fills what is unset from the named workload, or from the smallest if `name` is NULL. */
bool lg_complete_simulation(lg_simulation *simulation, const char *name, lassogrid_error *error);

/* The values do not depend on `threads` (0 for the default), nor a target's on how many follow it.
 * Free `data` even after a failure. */
bool lg_simulate(const lg_simulation *simulation, int threads, lg_dataset *data,
                 lassogrid_error *error);

#endif
