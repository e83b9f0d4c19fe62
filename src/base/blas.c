/* Keeps OpenBLAS on the right kernels, and on one thread for each caller. */
#include "base/blas.h"

#include "base/host.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* A progress callback may make a call of its own. */
static pthread_mutex_t lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;

/* The thread that held it does not exist in a forked child. */
static void forget_holder(void) { lock = (pthread_mutex_t)PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP; }

__attribute__((constructor)) static void prepare_for_forks(void) {
    (void)pthread_atfork(NULL, NULL, forget_holder);
}

static bool is_openblas(int flavour) {
    return openblas_get_parallel && openblas_get_parallel() == flavour;
}

bool lg_blas_is_thread_safe(void) { return !is_openblas(LG_OPENBLAS_SERIAL); }

void lg_describe_blas(char *text, size_t size) {
    char version[32] = "";
    Dl_info file = {.dli_fname = "LAPACK"};
    if (openblas_get_config && sscanf(openblas_get_config(), "%*s %31s", version) == 1) {
        (void)snprintf(text, size, "OpenBLAS %s%s", version,
                       lg_blas_is_thread_safe() ? "" : " (one thread only)");
    } else {
        (void)dladdr(dstedc_, &file);
        (void)snprintf(text, size, "%s", basename(file.dli_fname));
    }
}

void lg_hold_blas_threads(bool hold) {
    static int holds, threads;
    if (!lg_blas_is_thread_safe()) {
        hold ? pthread_mutex_lock(&lock) : pthread_mutex_unlock(&lock);
    }
    if (!openblas_get_num_threads || !openblas_set_num_threads || is_openblas(LG_OPENBLAS_SERIAL) ||
        is_openblas(LG_OPENBLAS_OPENMP)) {
        return;
    }
    pthread_mutex_lock(&lock);
    if (hold && holds++ == 0) {
        threads = openblas_get_num_threads();
        openblas_set_num_threads(1);
    } else if (!hold && --holds == 0) {
        openblas_set_num_threads(threads);
    }
    pthread_mutex_unlock(&lock);
}

static bool can_map(double bytes) {
    void *trial = mmap(NULL, (size_t)bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return trial != MAP_FAILED && munmap(trial, (size_t)bytes) == 0;
}

int lg_map_blas_buffers(int threads, double spare) {
    static _Atomic int mapped;
    const int wanted = (int)lg_imin(threads, LG_BLAS_CALLERS), known = mapped;
    if (!blas_memory_alloc || !blas_memory_free || known >= wanted) {
        return threads;
    }
    void *held[LG_BLAS_CALLERS];
    int count = 0;
    lg_hold_blas_threads(true);
    /* Another thread also needs a stack and a heap, which a second buffer's worth covers. */
    while (count < wanted &&
           (count < known || can_map(count == 0 ? LG_BLAS_BUFFER : 2.0 * LG_BLAS_BUFFER + spare))) {
        held[count++] = blas_memory_alloc(0);
    }
    for (int i = 0; i < count; i++) {
        blas_memory_free(held[i]);
    }
    lg_hold_blas_threads(false);
    mapped = count;
    return count == wanted ? threads : count;
}

#ifdef __x86_64__
/* Present when OpenBLAS chooses its kernels at run time. */
__attribute__((weak)) char *openblas_get_corename(void);
__attribute__((weak)) void gotoblas_dynamic_init(void);
__attribute__((weak)) void gotoblas_dynamic_quit(void);

/* An OpenBLAS older than the processor falls back to its SSE3 kernels, which are six times slower.
 * It takes a choice only from the environment, so this shows it a copy with one more entry. The
 * copy is never freed, as another thread may be reading it. */
__attribute__((constructor)) static void correct_blas_kernels(void) {
    static char avx512[] = "OPENBLAS_CORETYPE=SkylakeX", avx2[] = "OPENBLAS_CORETYPE=Haswell";
    static char **volatile copy;
    __builtin_cpu_init();
    if (!gotoblas_dynamic_init || !gotoblas_dynamic_quit || !openblas_get_corename ||
        getenv("OPENBLAS_CORETYPE") || strcmp(openblas_get_corename(), "Prescott") != 0 ||
        !__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma")) {
        return;
    }
    char **const original = environ;
    size_t count = 0;
    while (original && original[count]) {
        count++;
    }
    copy = calloc(count + 2, sizeof *copy);
    if (!copy) {
        return;
    }
    copy[0] = __builtin_cpu_supports("avx512vl") ? avx512 : avx2;
    for (size_t i = 0; i < count; i++) {
        copy[i + 1] = original[i];
    }
    environ = copy;
    gotoblas_dynamic_quit();
    gotoblas_dynamic_init();
    environ = original;
}
#endif
