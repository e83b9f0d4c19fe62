/* A sweep makes thousands of parallel calls of a few µs. An OpenMP region for each would wait at
 * its barrier for every thread, which costs a whole time slice whenever another program holds a
 * core: sweeps ran 100 times slower on a busy machine. So one region spans the job, and its threads
 * claim parts. The caller does what nobody else has claimed, and waits only for parts under way. */
#include "base/team.h"

#include "base/quota.h"

#include <dlfcn.h>
#include <math.h>
#include <omp.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>

/* A waiting thread spins, then offers its core to others, and an idle one then sleeps. */
enum { SPINS = 2000, YIELDS = 2000 };

/* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): counters get a cache line each */
typedef struct {
    lg_task *task;
    void *job;
    int parts;
    atomic_int
        unclaimed; /* the call's parts, counting down; the fields above hold while it is > 0 */
    _Alignas(64) atomic_int unfinished;
    _Alignas(64) atomic_int sleepers;
    atomic_bool dismissed;
    pthread_mutex_t lock;
    pthread_cond_t wake;
} crew;

static _Thread_local crew *callers_crew;
/* GNU OpenMP's idle threads do not survive a fork, and a child would wait for them for ever. */
static _Thread_local bool has_lost_threads;

int lg_default_threads(void) {
    return (int)fmin(ceil(lg_own_quota().processors),
                     (double)lg_imin(omp_get_max_threads(), omp_get_num_procs()));
}

void lg_wait_a_moment(int *waits) {
    if (*waits >= SPINS) {
        sched_yield();
    } else {
#if defined(__x86_64__)
        __builtin_ia32_pause();
#elif defined(__aarch64__) /* where `yield` takes no time, and the spins would soon be over */
        __asm__ volatile("isb");
#endif
    }
    *waits += *waits < SPINS + YIELDS;
}

static bool do_a_part(crew *c) {
    int left = atomic_load_explicit(&c->unclaimed, memory_order_relaxed);
    while (left > 0 && !atomic_compare_exchange_weak(&c->unclaimed, &left, left - 1)) {
    }
    if (left > 0) {
        c->task(c->job, c->parts - left, c->parts);
        atomic_fetch_sub(&c->unfinished, 1);
    }
    return left > 0;
}

static void sleep_until_needed(crew *c) {
    pthread_mutex_lock(&c->lock);
    c->sleepers++;
    if (c->unclaimed == 0 && !c->dismissed) {
        pthread_cond_wait(&c->wake, &c->lock);
    }
    c->sleepers--;
    pthread_mutex_unlock(&c->lock);
}

static void wake_sleepers(crew *c) {
    if (c->sleepers > 0) {
        pthread_mutex_lock(&c->lock);
        pthread_cond_broadcast(&c->wake);
        pthread_mutex_unlock(&c->lock);
    }
}

static void serve(crew *c) {
    for (int waits = 0; !c->dismissed;) {
        if (do_a_part(c)) {
            waits = 0;
        } else if (waits < SPINS + YIELDS) {
            lg_wait_a_moment(&waits);
        } else {
            sleep_until_needed(c);
            waits = 0;
        }
    }
}

void lg_run(int parts, lg_task *task, void *job) {
    crew *c = callers_crew;
    if (parts <= 1 || !c) {
        for (int part = 0; part < parts; part++) {
            task(job, part, parts);
        }
        return;
    }
    c->task = task;
    c->job = job;
    c->parts = parts;
    c->unfinished = parts - 1;
    c->unclaimed = parts - 1;
    wake_sleepers(c);
    task(job, 0, parts);
    while (do_a_part(c)) {
    }
    for (int waits = 0; c->unfinished > 0;) {
        lg_wait_a_moment(&waits);
    }
}

static bool lead(crew *c, bool (*body)(void *context), void *context) {
    crew *const outer = callers_crew; /* a progress callback may start a job of its own */
    const int blas_threads = omp_get_max_threads();
    omp_set_num_threads(1);
    callers_crew = c;
    const bool done = body(context);
    callers_crew = outer;
    omp_set_num_threads(blas_threads);
    return done;
}

static bool lead_a_region(int threads, bool (*body)(void *context), void *context) {
    crew c = {.lock = PTHREAD_MUTEX_INITIALIZER, .wake = PTHREAD_COND_INITIALIZER};
    bool done = false;
#pragma omp parallel num_threads(threads)
    if (omp_get_thread_num() == 0) {
        done = lead(&c, body, context);
        c.dismissed = true;
        wake_sleepers(&c);
    } else {
        serve(&c);
    }
    return done;
}

bool lg_with_crew(int threads, bool (*body)(void *context), void *context) {
    if (threads == 1) {
        return lead(NULL, body, context);
    }
    if (!has_lost_threads) {
        return lead_a_region(threads, body, context);
    }
    /* A nested region starts threads of its own. */
    bool done = false;
#pragma omp parallel num_threads(1)
    done = lead_a_region(threads, body, context);
    return done;
}

/* NULL where the process has loaded a libgomp from before OpenMP 5, as PyTorch 2.6 does. */
static int (*pause_openmp)(omp_pause_resource_t kind);
static _Thread_local bool has_paused;

static void before_fork(void) {
    has_paused = !has_lost_threads && pause_openmp && pause_openmp(omp_pause_soft) == 0;
}

static void in_child(void) { has_lost_threads = !has_paused; }

__attribute__((constructor)) static void prepare_for_forks(void) {
    void *pause = dlsym(RTLD_DEFAULT, "omp_pause_resource_all");
    Dl_info its, ours; /* an old libgomp may be in use beside a new one */
    if (pause && dladdr(pause, &its) && dladdr(omp_get_thread_num, &ours) &&
        its.dli_fbase == ours.dli_fbase) {
        pause_openmp = pause;
    }
    (void)pthread_atfork(before_fork, NULL, in_child);
}
