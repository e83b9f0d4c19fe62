/* Host memory and BLAS, for the CPU back end and the sweep's own host work. */
#ifndef LG_HOST_H
#define LG_HOST_H

#include "base/support.h"

#include <stddef.h>

enum { LG_CACHE_LINE = 64, LG_PAGE = 4096, LG_HUGE_PAGE = 2 << 20 };

/* Uninitialised room for `count` items, aligned for vectors; free() releases it. Returns NULL,
 * with the reason in *error, if there is no room or *error is set already. */
void *lg_allocate(lassogrid_error *error, int64_t count, size_t item_size);

/* As realloc, except that a failure frees the old block and is recorded. */
void *lg_reallocate(lassogrid_error *error, void *block, int64_t count, size_t item_size);

/* For the sweep's hottest host loops: one copy for each instruction set, chosen at load time. */
#if defined(__x86_64__) && !defined(__SANITIZE_THREAD__) && !defined(LG_NO_CLONES)
#define LG_VECTORISED __attribute__((target_clones("avx512f", "fma", "default")))
#else
#define LG_VECTORISED
#endif

/* OpenBLAS has buffers for this many simultaneous calls. */
enum { LG_BLAS_CALLERS = 64 };

/* Keeps an OpenBLAS that has threads of its own to one, until every hold has been let go. Keeps the
 * serial flavour to the holder, since it hands out its buffers with no lock. The OpenMP flavour
 * needs neither, but a process may have loaded another first. A thread has one hold at a time. */
void lg_hold_blas_threads(bool hold);

/* OpenBLAS maps a buffer for each thread that calls it, and tries for ever if that fails. Under a
 * limit on addresses, a call therefore has it map them first. It keeps them for the process. */
enum { LG_BLAS_BUFFER = 129 << 20 }; /* bytes, with its margin; some builds take less */

/* Returns how many of these threads have a buffer. Any but the first leave `spare` bytes free. */
int lg_map_blas_buffers(int threads, double spare);

/* Such as "OpenBLAS 0.3.21", or else the file that LAPACK is in. */
void lg_describe_blas(char *text, size_t size);

#endif
