#include "base/host.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

enum { LARGE_BLOCK = 2 * LG_HUGE_PAGE };
enum { KEPT_BLOCK = 30 << 20 }; /* just under the largest that glibc learns from */

/* First touches of small pages would cost more than the arithmetic done on them. */
static void ask_for_huge_pages(void *block, size_t bytes) {
    if (block && bytes >= LARGE_BLOCK) {
        const size_t skew = (uintptr_t)block % (size_t)sysconf(_SC_PAGESIZE);
        (void)madvise((char *)block - skew, bytes + skew, MADV_HUGEPAGE);
    }
}

/* glibc hands freed memory back to the system until it has seen one large block freed, and then
 * keeps twice that. Without this, a third of a small solve is spent faulting the same pages in. */
__attribute__((constructor)) static void keep_freed_pages(void) {
    void *volatile block = malloc(KEPT_BLOCK);
    free(block);
}

static size_t size_of(int64_t count, size_t item_size) {
    size_t bytes = 0;
    return __builtin_mul_overflow(lg_imax(count, 1), item_size, &bytes) || bytes > PTRDIFF_MAX
               ? PTRDIFF_MAX
               : bytes;
}

static void *checked(lassogrid_error *error, void *block, size_t bytes) {
    if (!block) {
        lg_record_failure(error, LASSOGRID_NO_MEMORY, "out of memory: cannot allocate %.1f MB",
                          (double)bytes / 1e6);
    }
    ask_for_huge_pages(block, bytes);
    return block;
}

void *lg_allocate(lassogrid_error *error, int64_t count, size_t item_size) {
    const size_t bytes = size_of(count, item_size);
    void *block = NULL;
    const size_t alignment = bytes >= LARGE_BLOCK ? LG_HUGE_PAGE : LG_CACHE_LINE;
    if (error->status != LASSOGRID_OK || posix_memalign(&block, alignment, bytes) != 0) {
        block = NULL;
    }
    return checked(error, block, bytes);
}

void *lg_reallocate(lassogrid_error *error, void *block, int64_t count, size_t item_size) {
    const size_t bytes = size_of(count, item_size);
    void *moved = realloc(block, bytes);
    if (!moved) {
        free(block);
    }
    return checked(error, moved, bytes);
}
