/* One pass over all the targets, in batches. */
#ifndef LG_PASSES_H
#define LG_PASSES_H

#include "selection/targets/setting.h"
#include "solvers/batch/batch.h"
#include "tasks/packet.h"

/* What a pass does with each task's targets. Several threads may do so at once. */
typedef struct {
    /* The batch is loaded with them. */
    bool (*solve)(void *context, const lg_setting *setting, lg_batch *batch, int64_t task);
    bool (*serialise)(void *context, lg_packet *packet, int64_t task, lg_range targets);
    /* Frees what was found, in a process that has passed it on. */
    void (*forget)(void *context, int64_t task, lg_range targets);
    void *context;
} lg_pass_steps;

/* Start it zeroed but for the first two fields of its setting, and close that in any case. */
typedef struct {
    lg_setting setting;
    int64_t per_task, tasks; /* known once it has been set up */
    int64_t passes;          /* so far */
} lg_passes;

/* The call's l1_ratios, or else the options' own. */
int64_t lg_count_mixes_of(const lg_held_out *held);
/* Does the work on X for one of those, in place of the last. */
bool lg_set_up_passes(lg_passes *passes, int64_t mix);
bool lg_run_pass(lg_passes *passes, const lg_pass_steps *steps);

lg_range lg_targets_of_task(const lg_passes *passes, int64_t task);

#endif
