/* Threads on the host. */
#ifndef LG_TEAM_H
#define LG_TEAM_H

#include "base/support.h"

/* One for each processor in the affinity mask, unless a quota or OMP_NUM_THREADS allows fewer. */
int lg_default_threads(void);

/* Runs body(context) on the calling thread, with threads − 1 others standing by for its lg_run
 * calls. A BLAS that uses OpenMP runs on one thread for each of them. */
bool lg_with_crew(int threads, bool (*body)(void *context), void *context);

/* Runs task(job, part, parts) once for each part, in parallel, and waits. Results must not depend
 * on which thread takes which part. With 0 parts it does nothing. */
typedef void lg_task(void *job, int part, int parts);
void lg_run(int parts, lg_task *task, void *job);

/* One turn of a loop that waits for a part that is under way. Start *waits at 0. */
void lg_wait_a_moment(int *waits);

/* How many of `threads` are worth waking for this much work, in flops or their equivalent. */
static inline int lg_team(int threads, double work) {
    const double work_per_thread = 1.5e5; /* some 3 µs, against 1 µs to hand over a part */
    return (int)lg_imax(1, lg_imin(threads, (int64_t)(work / work_per_thread)));
}

typedef struct {
    int64_t first, count;
} lg_range;

/* Part `part` of `parts` nearly equal ranges of [0, total), cut at multiples of `unit`. */
static inline lg_range lg_share(int64_t total, int64_t unit, int64_t part, int64_t parts) {
    const int64_t units = (total + unit - 1) / unit;
    const int64_t first = lg_imin(units * part / parts * unit, total);
    return (lg_range){first, lg_imin(units * (part + 1) / parts * unit, total) - first};
}

#endif
