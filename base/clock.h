/* A clock for measuring, which never goes back. */
#ifndef AOTC_BASE_CLOCK_H
#define AOTC_BASE_CLOCK_H

#include <stdint.h>
#include <time.h>

static inline int64_t aotc_nanoseconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (int64_t)now.tv_sec * 1000000000 + now.tv_nsec;
}

static inline double aotc_milliseconds(void)
{
    return (double)aotc_nanoseconds() / 1e6;
}

#endif
