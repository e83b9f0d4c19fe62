/* Keeps each flavour of OpenBLAS safe to call from our threads. */
#include "base/blas.h"

#include "base/host.h"

#include <dlfcn.h>
#include <pthread.h>
#include <string.h>
#include <sys/mman.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

/* The thread that held it does not exist in a forked child. */
static void forget_holder(void) { lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER; }

__attribute__((constructor)) static void prepare_for_forks(void) {
    (void)pthread_atfork(NULL, NULL, forget_holder);
}

static bool is_openblas(int flavour) {
    return openblas_get_parallel && openblas_get_parallel() == flavour;
}

void lg_describe_blas(char *text, size_t size) {
    char version[32] = "";
    Dl_info file = {.dli_fname = "LAPACK"};
    if (openblas_get_config && sscanf(openblas_get_config(), "%*s %31s", version) == 1) {
        (void)snprintf(text, size, "OpenBLAS %s", version);
    } else {
        (void)dladdr(dlaqps_, &file);
        (void)snprintf(text, size, "%s", basename(file.dli_fname));
    }
}

void lg_hold_blas_threads(bool hold) {
    static int holds, threads;
    if (is_openblas(LG_OPENBLAS_SERIAL)) {
        hold ? pthread_mutex_lock(&lock) : pthread_mutex_unlock(&lock);
        return;
    }
    if (!openblas_get_num_threads || !openblas_set_num_threads || is_openblas(LG_OPENBLAS_OPENMP)) {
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
