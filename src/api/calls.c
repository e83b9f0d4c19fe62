/* lassogrid_mean_calls. */
#include "base/elements.h"
#include "base/host.h"

#include <math.h>
#include <string.h>

enum { CALLS_PER_WORD = sizeof(uint64_t) * LG_CALLS_PER_BYTE };

typedef struct {
    int64_t missing, copies;
} tally;

/* Adds the calls whose low bits are set in `mask`. */
__attribute__((always_inline)) static inline void add_calls(tally *t, uint64_t word,
                                                            uint64_t mask) {
    const uint64_t low = word & mask, high = word >> 1 & mask;
    const uint64_t some = ~low & mask, both = some & ~high; /* one copy or two, and two */
    t->missing += __builtin_popcountll(low & ~high);
    t->copies += __builtin_popcountll(some | both << 1);
}

LG_VECTORISED static tally count_column(const char *bytes, int64_t first, int64_t end) {
    const uint64_t low_bits = UINT64_MAX / 3;
    tally t = {0};
    uint64_t word = 0, mask = low_bits << first * LG_CALL_BITS;
    for (; end >= CALLS_PER_WORD; end -= CALLS_PER_WORD, bytes += sizeof word, mask = low_bits) {
        memcpy(&word, bytes, sizeof word);
        add_calls(&t, word, mask);
    }
    memcpy(&word, bytes, (size_t)(end + LG_CALLS_PER_BYTE - 1) / LG_CALLS_PER_BYTE);
    add_calls(&t, word, mask & ((UINT64_C(1) << end * LG_CALL_BITS) - 1));
    return t;
}

void lassogrid_mean_calls(const lassogrid_matrix *x, double *means) {
    for (int64_t j = 0; x->type == LASSOGRID_BED && j < lg_array_columns(x); j++) {
        const tally t =
            count_column(lg_address_of(x, 0, j), x->skipped_calls, x->skipped_calls + x->rows);
        means[j] = t.missing < x->rows ? (double)t.copies / (double)(x->rows - t.missing) : NAN;
    }
}
