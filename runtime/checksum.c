#include "runtime/checksum.h"

#include <string.h>

enum {
    CHECKSUM_LANES = 8, /* independent chains, enough to hide the multiplier's latency */
    CHECKSUM_BLOCK = CHECKSUM_LANES * sizeof(uint64_t)
};

/* One-to-one in either argument, so a single difference survives every later round. */
static inline uint64_t mix(uint64_t state, uint64_t word)
{
    uint64_t product = (state ^ word) * UINT64_C(0x9E3779B97F4A7C15);
    return product << 31 | product >> 33;
}

static inline void mix_block(uint64_t *lanes, const unsigned char *block)
{
#pragma GCC unroll 8
    for (size_t i = 0; i < CHECKSUM_LANES; i++) {
        uint64_t word;
        memcpy(&word, block + i * sizeof word, sizeof word);
        lanes[i] = mix(lanes[i], word);
    }
}

uint64_t aotc_checksum(const void *bytes, size_t size)
{
    const unsigned char *next = bytes;
    uint64_t lanes[CHECKSUM_LANES] = {1, 2, 3, 4, 5, 6, 7, 8};
    size_t left = size;
    for (; left >= CHECKSUM_BLOCK; left -= CHECKSUM_BLOCK, next += CHECKSUM_BLOCK)
        mix_block(lanes, next);
    if (left > 0) {
        unsigned char last[CHECKSUM_BLOCK] = {0};
        memcpy(last, next, left);
        mix_block(lanes, last);
    }
    uint64_t sum = size;
#pragma GCC unroll 8
    for (size_t i = 0; i < CHECKSUM_LANES; i++)
        sum = mix(sum, lanes[i]);
    return sum;
}
