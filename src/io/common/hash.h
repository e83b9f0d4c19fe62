/* A hash of numbers in their places. Checkpoints hold such hashes, so it never changes. */
#ifndef LG_IO_COMMON_HASH_H
#define LG_IO_COMMON_HASH_H

#include <stdint.h>
#include <string.h>

static inline uint64_t lg_fold_product(uint64_t a, uint64_t b) {
    const __uint128_t product = (__uint128_t)a * b;
    return (uint64_t)product ^ (uint64_t)(product >> 64);
}

/* A hash is the sum of these, so any layout and any sharing give the same, and zeros add nothing.
 * It is for telling data apart, and would not stop a forger. */
static inline uint64_t lg_hash_term(double value, int64_t place) {
    const uint64_t key = ((uint64_t)place + 1) * 0x9e3779b97f4a7c15U;
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return lg_fold_product(bits, lg_fold_product(key, key ^ 0xd1b54a32d192ed03U) | 1);
}

#endif
