/* A clock for measuring, which never goes back. */
#ifndef AOTC_BASE_CLOCK_H
#define AOTC_BASE_CLOCK_H

#include <stdint.h>
#include <time.h>

static inline int64_t aotc_clock_nanoseconds(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (int64_t)now.tv_sec * 1000000000 + now.tv_nsec;
}

static inline int64_t aotc_nanoseconds(void)
{
    return aotc_clock_nanoseconds(CLOCK_MONOTONIC);
}

static inline double aotc_milliseconds(void)
{
    return (double)aotc_nanoseconds() / 1e6;
}

#endif
