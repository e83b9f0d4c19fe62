#include "clock.h"

#include "tasks/rounds.h"

static elapsed now;
static double counted_to; /* this thread's processor time, as far as now.host has it */
static int pauses;

/* The tasks that the running part has taken, of the first round that it asked. */
typedef struct {
    int parts;
    const lg_round *round;
    int64_t claimed;
} claims;

static claims current = {.parts = 1};

static void count_host(void) {
    struct timespec time;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    const double seconds = (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
    now.host += pauses == 0 ? seconds - counted_to : 0;
    counted_to = seconds;
}

void reset_clock(void) {
    count_host();
    now = (elapsed){0};
}

elapsed read_clock(void) {
    count_host();
    return now;
}

void advance_clock(elapsed by) {
    now.bus += by.bus;
    now.card += by.card;
    now.latency += by.latency;
}

void pause_host(void) {
    count_host();
    pauses++;
}

void resume_host(void) {
    count_host();
    pauses--;
}

void __real_lg_run(int parts, lg_task *task, void *job);
bool __real_lg_with_crew(int threads, bool (*body)(void *context), void *context);
bool __real_lg_claim_task(lg_round *round, lg_job *job, int64_t *task);

/* One real crew serves the card's stand-ins, whichever worker calls them. */
bool __wrap_lg_with_crew(int threads, bool (*body)(void *context), void *context) {
    static bool has_crew;
    (void)threads;
    if (has_crew) {
        return body(context);
    }
    has_crew = true;
    const bool done = __real_lg_with_crew(lg_default_threads(), body, context);
    has_crew = false;
    return done;
}

void __wrap_lg_run(int parts, lg_task *task, void *job) {
    if (parts <= 1 || pauses > 0) {
        __real_lg_run(parts, task, job);
        return;
    }
    const claims outer = current;
    const elapsed before = read_clock();
    elapsed longest = before;
    for (int part = 0; part < parts; part++) {
        current = (claims){.parts = parts};
        task(job, part, parts);
        count_host();
        longest = now.latency + now.host > longest.latency + longest.host ? now : longest;
        now.latency = before.latency;
        now.host = before.host;
    }
    now.latency = longest.latency;
    now.host = longest.host;
    current = outer;
}

/* The first worker would take every task, so each stops at its share. */
bool __wrap_lg_claim_task(lg_round *round, lg_job *job, int64_t *task) {
    current.round = current.round ? current.round : round;
    if (current.parts > 1 && round == current.round &&
        current.claimed++ * current.parts >= round->count) {
        return false;
    }
    return __real_lg_claim_task(round, job, task);
}
